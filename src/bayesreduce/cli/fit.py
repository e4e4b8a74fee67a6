"""``bayesreduce fit``."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option
from typer.core import TyperCommand

from bayesreduce.cli import options as shared
from bayesreduce.cli.console import (
    check_outputs,
    collected_warnings,
    compilation_notice,
    printable,
    progress,
    say,
    show,
)
from bayesreduce.cli.results import Outputs

if TYPE_CHECKING:
    from bayesreduce.io.tables import ReadOptions
    from bayesreduce.tabular import LabelledTable, TableModel


class Warp(StrEnum):
    auto = "auto"
    always = "always"
    never = "never"


Task = StrEnum("Task", ["class", "number"])
_CLASS_DEFAULTS = {"reducer": "l2pdm", "classifier": "kernel"}
_FOR_CLASSES = ("reducer", "classifier", "priors", "scatter", "positive", "sensitivity")
_WARPS = {Warp.auto: "auto", Warp.always: True, Warp.never: False, None: None}
_OPTIONAL_VALUES = {
    "--derivative": ("1", "2", "0"),
    "--warp": ("always", "auto", "never"),
}  # the first if none
# Written out, since the methods themselves take a second to import.
_NAMES = {
    "reducers": "none lda acc apac ida ecva sir save l2pdm patrick_fisher robpca pcp pca nca",
    "classifiers": (
        "kernel linear quadratic pcalda plsda mrcd_fisher bpf bpf_paper knn svm lasso forest boosting"
    ),
    "scatters": "mcd mrcd regmcd mve ogk",
}


class FitCommand(TyperCommand):
    """Adds what Typer cannot declare: options whose value may be left out, and a section of names."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        completed = []
        for word, following in zip(args, [*args[1:], "-"], strict=False):
            values = _OPTIONAL_VALUES.get(word)
            is_bare = (
                values and following not in values and (following[:1] == "-" or Path(following).exists())
            )
            completed += [word, values[0]] if values and is_bare else [word]
        return super().parse_args(ctx, completed)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Names"):
            formatter.write_dl([(kind, ", ".join(names.split())) for kind, names in _NAMES.items()])


@shared.reads_files
def fit(
    file: shared.File,
    target: shared.Target,
    metadata: shared.Metadata = None,
    out: Annotated[Path | None, Option("--out", "-o", metavar="MODEL", help="Save the model here.")] = None,
    report: shared.Report = None,
    json: shared.Json = None,
    features: shared.Features = None,
    predictions: shared.Predictions = None,
    task: Annotated[Task | None, Option(help="What the target holds.  [default: what it looks like]")] = None,
    classes: shared.Classes = None,
    positive: shared.Positive = None,
    sensitivity: Annotated[
        float | None, Option(metavar="S", help="Save a threshold of this sensitivity, such as 0.95.")
    ] = None,
    covariates: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Always keep these, and test whether the others add to them."),
    ] = None,
    adjust: Annotated[
        list[str] | None, Option(metavar="A,B", help="Take these columns' effect out of the others.")
    ] = None,
    paired: Annotated[
        str | None, Option(metavar="COLUMN", help="Centre each subject's rows, and hold subjects out whole.")
    ] = None,
    groups: shared.Groups = None,
    batch: shared.Batch = None,
    ordered: Annotated[
        bool, Option("--ordered", help="The rows are in time order: hold out contiguous blocks.")
    ] = False,
    drop: shared.Drop = None,
    use: shared.Use = None,
    categorical: shared.Categorical = None,
    snv: Annotated[bool, Option("--snv", help="Give each spectrum mean 0 and standard deviation 1.")] = False,
    derivative: Annotated[
        int,
        Option(
            min=0, max=2, metavar="[1|2]", show_default=False, help="Differentiate each spectrum; alone, 1."
        ),
    ] = 0,
    reducer: Annotated[str, Option(metavar="NAME", help="What finds the axes; see below.")] = "l2pdm",
    classifier: Annotated[str, Option(metavar="NAME", help="What classifies on them.")] = "kernel",
    n_components: Annotated[
        int | None,
        Option("--n-components", "-d", min=1, metavar="N", help="Number of axes.  [default: chosen]"),
    ] = None,
    max_features: Annotated[int | None, Option(min=1, metavar="N", help="Use at most N columns.")] = None,
    priors: Annotated[
        str | None,
        Option(metavar="PRIORS", help="'equal', or as in ill=1,well=9.  [default: class proportions]"),
    ] = None,
    warp: Annotated[
        Warp | None,
        Option(
            help="always (or the option alone): map every numeric column to its normal scores. never: keep "
            "the axes linear in the columns. auto: held-out rows decide whether to transform skewed "
            "columns and to learn curves.  [default: auto, but never with another --reducer]"
        ),
    ] = None,
    scatter: Annotated[
        str | None, Option(metavar="NAME", help="Fit without the gross outliers that this estimator finds.")
    ] = None,
    folds: Annotated[
        int | None,
        Option(min=2, max=100, metavar="N", help="Folds.  [default: 5, or one split of a long table]"),
    ] = None,
    repeats: Annotated[int, Option(min=1, metavar="N", help="Draw the folds N times.")] = 1,
    permutations: Annotated[
        int, Option(min=0, metavar="N", help="Redo it all N times on permuted labels, for a p-value.")
    ] = 0,
    seed: shared.Seed = 0,
    *,
    reading: "ReadOptions",
) -> None:
    """Learn axes and a model of a class or a number, and test them on held-out rows.

    Prints a verdict in plain words, the error beside two baselines, and the features and axes that matter.

    \b
    Example:
      bayesreduce fit wine.csv --target class --out wine.skops --report wine.html
    """
    outputs = Outputs(report, json, features, predictions)
    check_outputs([out, *outputs], [file, metadata])
    outputs.check_names()
    if sensitivity is not None and not 0 < sensitivity <= 1:
        raise ValueError(f"--sensitivity is a share above 0 and up to 1, such as 0.95; got {sensitivity:g}.")

    from bayesreduce.report.design import Request
    from bayesreduce.report.running import analyse
    from bayesreduce.report.text import summary
    from bayesreduce.tabular import labelled_table

    lists = {
        "classes": classes,
        "use": use,
        "categorical": categorical,
        "covariates": covariates,
        "adjust": adjust,
    }
    choices: dict[str, Any] = {name: given or () for name, given in lists.items()}
    choices |= {"batch": batch, "task": task and task.value, "metadata": metadata, "paired": paired}
    table = labelled_table(file, shared.one_target(target), groups, drop or (), options=reading, **choices)
    notes = [note for note in table.notes if note not in table.encoding_notes]  # the model says those
    say(*notes)
    settings: dict[str, Any] = {
        "reducer": reducer,
        "classifier": classifier,
        "n_components": n_components,
        "max_features": max_features,
        "priors": priors,
        "warp": warp and warp.value,
        "scatter": scatter,
        "positive": positive,
        "sensitivity": sensitivity,
        "covariates": table.covariates or None,
        "adjust": table.adjust or None,
        "paired": table.paired,
        "seed": seed,
    }
    if table.task == "number":
        refused = [f"--{name}" for name in _FOR_CLASSES if settings.pop(name) != _CLASS_DEFAULTS.get(name)]
        if refused:
            raise ValueError(
                f"'{table.target}' is read as a number, so {' and '.join(refused)} cannot be used. If it "
                "holds classes, give --task class."
            )
    model = _model(table, snv, derivative, **settings)
    request = Request(folds, repeats, permutations, ordered, positive, seed, sensitivity)
    with compilation_notice(), progress() as bar, collected_warnings() as warned:
        analysis = analyse(table, model, request, bar)
    say(*(note for note in analysis.notes if note not in analysis.overruled_cells), *warned)
    show("\n\n".join(filter(None, [summary(analysis), "\n".join(table.cautions)])))

    notes += [*analysis.notes, *warned]
    given = {name: value for name, value in settings.items() if value is not None}
    if out:
        from bayesreduce import save

        save(analysis.model, out)
        say(f"Saved the model to {out}.")
    outputs.write(analysis, printable(file.name), notes, given)


def _model(table: "LabelledTable", snv: bool, derivative: int, **settings: Any) -> "TableModel":
    from bayesreduce import BPF, BPFRegressor
    from bayesreduce.methods import make_classifier, make_reducer
    from bayesreduce.prepare.spectra import Spectra
    from bayesreduce.tabular import TableModel

    common = {
        "n_components": settings["n_components"] or "auto",
        "max_features": settings["max_features"],
        "required_features": settings["covariates"],
        "warp": _WARPS[settings["warp"]],
        "random_state": settings["seed"],
    }
    estimator = (
        BPFRegressor(**common)
        if table.task == "number"
        else BPF(
            make_reducer(settings["reducer"]),
            classifier=make_classifier(settings["classifier"]),
            priors=_priors(settings["priors"], table.labels),
            scatter=settings["scatter"],
            **common,
        )
    )
    return TableModel(
        estimator,
        preparation=Spectra(snv=snv, derivative=derivative) if snv or derivative else None,
        target=table.target,
        file_columns=table.columns,
        paired=table.paired,
        adjust=settings["adjust"],
    )


def _priors(text: str | None, labels: Any) -> Any:
    """``equal``; ``ill=1,well=9``; or just the numbers, in the order of the sorted classes."""
    import numpy as np
    import pandas as pd

    from bayesreduce.core.words import quoted
    from bayesreduce.evaluation.positive import class_code

    if text is None or text == "equal":
        return text
    classes, entries = np.sort(pd.unique(labels)), [entry.rpartition("=") for entry in text.split(",")]
    codes = [class_code(name, classes) if name else code for code, (name, _, _) in enumerate(entries)]
    try:
        numbers = np.array([float(number) for _, _, number in entries])
    except ValueError:
        numbers = np.array([np.nan])
    if sorted(codes) != list(range(len(classes))) or not np.all(np.isfinite(numbers) & (numbers > 0)):
        raise ValueError(
            f"--priors takes 'equal', or a positive number for each of {quoted(classes, 20)}, as in "
            f"{classes[0]}=1,{classes[1]}=9; got '{text}'."
        )
    return dict(zip(classes[codes].tolist(), (numbers / numbers.sum()).tolist(), strict=True))
