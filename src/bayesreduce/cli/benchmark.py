"""``bayesreduce benchmark``: a table of test errors for reducers and classifiers."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from bayesreduce.cli import options as shared
from bayesreduce.cli.console import check_outputs, progress, say, show

if TYPE_CHECKING:
    from bayesreduce.benchmark import Comparison
    from bayesreduce.io.tables import ReadOptions

# All have three or more classes, so that LDA has two axes. Vowel has groups, and srbct has N < D.
QUICK_DATA = ["wine", "new_thyroid", "glass", "vowel", "srbct"]
QUICK_NOISE = 300
QUICK = {
    "reducers": ["bpf@auto", "bpf", "none", "lda", "acc", "ida", "l2pdm", "svm", "forest"],
    "n_components": [2],
    "repeats": 1,
}
Names = list[str] | None


@shared.reads_files
def benchmark(
    data: Annotated[
        Names,
        Argument(
            metavar="[NAME or FILE ...]",
            help="Bundled names, files, openml:NAME or OpenML ids. Default: Loog and Duin's twelve sets.",
        ),
    ] = None,
    target: Annotated[
        str | None, Option("--target", "-t", metavar="COLUMN", help="The files' column to predict.")
    ] = None,
    task: Annotated[
        str | None,
        Option(metavar="class|number", help="What the targets hold. Default: what they look like."),
    ] = None,
    quick: Annotated[
        bool, Option("--quick", help="BPF beside an SVM and a forest, on seven small tables.")
    ] = False,
    out: Annotated[
        Path | None,
        Option(
            "--out",
            "-o",
            metavar="DIR",
            help="Write every table and figure here. Run again to resume a stopped run.",
        ),
    ] = None,
    reducers: Annotated[
        Names, Option(metavar="NAMES", help="With commas between. Default: none,lda,acc,ida,l2pdm,bpf.")
    ] = None,
    classifiers: Annotated[
        Names, Option(metavar="NAMES", help="Default: linear,quadratic,kernel; for a number, ridge,knn.")
    ] = None,
    dimensions: Annotated[Names, Option(metavar="D,D", help="Numbers, or auto. Default: 1,2.")] = None,
    pca: Annotated[bool, Option("--pca", help="Also run each reducer after PCA.")] = False,
    folds: Annotated[int, Option(min=2, help="Folds of the cross-validation.")] = 5,
    repeats: Annotated[int | None, Option(min=1, help="Rounds of folds. Default: 2.")] = None,
    groups: shared.Groups = None,
    ignore_groups: Annotated[bool, Option("--ignore-groups", help="Split a bundled set's groups.")] = False,
    metric: Annotated[
        str,
        Option(
            metavar="NAME",
            help="error, balanced_error, log_loss, auc, average_precision, brier, rmse, r2, fit_time "
            "or any scorer.",
        ),
    ] = "error",
    jobs: Annotated[int | None, Option(help="Worker processes; -1 is one for each core.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
    seed: shared.Seed = 0,
    show_names: Annotated[bool, Option("--list", help="List the methods and data sets.")] = False,
    drop: shared.Drop = None,
    use: shared.Use = None,
    categorical: shared.Categorical = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Compare reducers and classifiers on the same splits."""
    from sklearn.metrics import get_scorer_names

    from bayesreduce import datasets
    from bayesreduce.benchmark import compare, method_names, ranks, render, storage
    from bayesreduce.benchmark.cells import OK
    from bayesreduce.benchmark.summary import METRICS_OF

    if show_names:
        for kind, names in (method_names() | {"data sets": datasets.names("classification")}).items():
            print(f"{kind}: {', '.join(names)}")
        print("lda+mcd sets a scatter, robpca>lda puts one step before another, and nca@2 fixes a dimension.")
        return
    metrics = METRICS_OF["class"] | METRICS_OF["number"]
    if metric not in (*metrics, *get_scorer_names()):
        raise ValueError(f"--metric is one of {', '.join(metrics)} or a scikit-learn scorer; got {metric!r}.")
    if groups and ignore_groups:
        raise ValueError("Give --groups or --ignore-groups, not both.")
    if out is not None:
        storage.check_folder(out)
        if out.is_dir():
            check_outputs([out / name for name in storage.OUTPUTS], map(Path, data or []))

    lists = {"reducers": reducers, "classifiers": classifiers, "n_components": dimensions}
    options: dict[str, Any] = dict(QUICK) if quick else {}
    options |= {name: ",".join(given).split(",") for name, given in lists.items() if given}
    options |= {"task": task}
    options |= {"repeats": repeats} if repeats else {}
    with progress() as report:
        result = compare(
            data or (_quick_data() if quick else datasets.LOOG_DUIN),
            pca=pca,
            cv=folds,
            scoring=None if metric in metrics else metric,
            target=target,
            groups=False if ignore_groups else groups,
            file_options={
                "drop": drop or (),
                "use": use or (),
                "categorical": categorical or (),
                "options": reading,
            },
            cache=out,
            n_jobs=jobs,
            scheduler=scheduler,
            verbose=report,
            random_state=seed,
            **options,
        )
    if result.n_reused:
        say(f"Reused {result.n_reused:,} finished fits from {out}.")
    width = shutil.get_terminal_size((110, 24)).columns
    if has_overview := quick and not (reducers or classifiers or dimensions):
        show(_overview(result, metric, width))
    if has_overview and not data:  # the demo keeps to one screen
        last = result.select(dataset=result.datasets["dataset"].iloc[-1])
        show(last.to_text(metric=metric, width=width, within="dataset").removesuffix("\n"))
    else:
        show(result.to_text(metric=metric, width=width).removesuffix("\n"))
        ranking = result.ranks(metric, n_components="auto")
        if ranking.n_datasets > 1 and len(ranking.frame) > 1:
            show("\n" + render.to_text(ranks.rank_table(ranking), width).removesuffix("\n"))
    if out is not None:
        from bayesreduce.plots.comparison import save_figures

        result.save(out)
        save_figures(result, out)
        say(f"Wrote the tables and figures to {out}.")
    if not (result.frame["status"] == OK).any():
        raise ValueError("No method gave a result; the reasons are under the table.")


def _quick_data() -> dict[str, Any]:
    """The real sets, one again among irrelevant columns, and a pattern that no single column shows."""
    import numpy as np

    from bayesreduce import datasets
    from bayesreduce.benchmark.data import with_irrelevant_columns

    rng, (X, y) = np.random.default_rng(0), datasets.load(QUICK_DATA[0])
    cube, rotation = rng.uniform(0, 3, (600, 8)), np.linalg.qr(rng.normal(size=(8, 8)))[0]
    return {name: name for name in QUICK_DATA} | {
        f"{QUICK_DATA[0]} + {QUICK_NOISE} irrelevant columns": (
            with_irrelevant_columns(X, QUICK_NOISE, rng),
            y,
        ),
        "chessboard rotated into 8 columns": (cube @ rotation, cube[:, :2].astype(int).sum(axis=1) % 2),
    }


def _overview(result: "Comparison", metric: str, width: int) -> str:
    """The means of BPF and its usual rivals, and the number of axes that BPF chose."""
    from bayesreduce.benchmark.names import CAPPED, CAPPED_NOTE
    from bayesreduce.benchmark.plan import OWN_CLASSIFIER
    from bayesreduce.benchmark.render import Entry, to_text

    few = result.select(
        reducer=["bpf", "lda", "svm", "forest"], classifier=["linear", OWN_CLASSIFIER], pca=False
    )
    table = few.table("overview", metric, within="dataset", spread=False)
    chosen = few.select(reducer="bpf", n_components=None).frame.set_index("dataset")["dimension"]
    rows = [
        [
            *(replace(entry, mark=CAPPED * (CAPPED in entry.mark)) for entry in row),
            Entry(f"{chosen[row[0].text]:.1f}"),
        ]
        for row in table.blocks[0].rows
    ]
    titles = {"BPF, d chosen": "BPF", "BPF": "BPF, d=2", "LDA": "LDA, d=2"}
    header = [*(titles.get(name, name) for name in table.header), "BPF's axes"]
    blocks = [replace(table.blocks[0], rows=rows)]
    notes = [note for note in table.notes if note == CAPPED_NOTE]
    return to_text(replace(table, header=header, blocks=blocks, notes=notes, provenance=[]), width)
