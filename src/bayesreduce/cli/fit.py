"""``bayesreduce fit``."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option
from typer.core import TyperCommand

from bayesreduce.cli import options as shared
from bayesreduce.cli.console import check_outputs, collected_warnings, printable, progress, say, show

if TYPE_CHECKING:
    from bayesreduce.io.tables import ReadOptions
    from bayesreduce.report.analysis import Analysis
    from bayesreduce.tabular import LabelledTable, TableModel


class Warp(StrEnum):
    auto = "auto"
    always = "always"
    never = "never"


_WARPS = {Warp.auto: "auto", Warp.always: True, Warp.never: False, None: None}
_OPTIONAL_VALUES = {
    "--derivative": ("1", "2", "0"),
    "--warp": ("always", "auto", "never"),
}  # the first if none


class FitCommand(TyperCommand):
    """Adds what Typer cannot declare: options whose value may be left out, and help that loads when asked."""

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
        from bayesreduce.methods import method_names

        with formatter.section("Names"):
            formatter.write_dl([(kind, ", ".join(names)) for kind, names in method_names().items()])


@shared.reads_files
def fit(
    file: shared.File,
    target: Annotated[
        str,
        Option(
            "--target", "-t", metavar="COLUMN", help="The labels: a name, or a position (1 first, -1 last)."
        ),
    ],
    out: Annotated[Path | None, Option("--out", "-o", metavar="MODEL", help="Save the model here.")] = None,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Write a page of figures.")] = None,
    json: Annotated[Path | None, Option(metavar="FILE.json", help="Write the summary for programs.")] = None,
    features: Annotated[Path | None, Option(metavar="FILE.csv", help="Write the ranked features.")] = None,
    predictions: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Write each row's held-out prediction and coordinates.")
    ] = None,
    classes: shared.Classes = None,
    positive: Annotated[
        str | None, Option(metavar="CLASS", help="The class to be found.  [default: of two, a rare one]")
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
        Warp | None, Option(help="Transform skewed columns; alone, always.  [default: where it helps]")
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
    """Learn axes and a classifier, and test them on held-out rows.

    Prints a verdict in plain words, the error beside two baselines, the confusion matrix and the features
    that matter.

    \b
    Example:
      bayesreduce fit wine.csv --target class --out wine.skops --report wine.html
    """
    check_outputs([out, report, json, features, predictions], [file])

    from bayesreduce.cli.output import check_csv_name
    from bayesreduce.report.analysis import analyse
    from bayesreduce.report.design import Request
    from bayesreduce.report.text import summary
    from bayesreduce.tabular import labelled_table

    for path in filter(None, (features, predictions)):
        check_csv_name(path)
    choices = {"classes": classes or (), "use": use or (), "categorical": categorical or ()}
    table = labelled_table(file, target, groups, drop or (), batch=batch, options=reading, **choices)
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
        "seed": seed,
    }
    model = _model(table, snv, derivative, **settings)
    with progress() as bar, collected_warnings() as warned:
        analysis = analyse(table, model, Request(folds, repeats, permutations, ordered, positive, seed), bar)
    say(*(note for note in analysis.notes if note not in analysis.overruled_cells), *warned)
    show("\n\n".join(filter(None, [summary(analysis), "\n".join(table.cautions)])))

    notes += [*analysis.notes, *warned]
    given = {name: value for name, value in settings.items() if value is not None}
    if out:
        from bayesreduce import save

        save(analysis.model, out)
        say(f"Saved the model to {out}.")
    _write(analysis, printable(file.name), notes, given, report, json, features, predictions)


def _model(table: "LabelledTable", snv: bool, derivative: int, **settings: Any) -> "TableModel":
    from bayesreduce import BPF
    from bayesreduce.methods import make_classifier, make_reducer
    from bayesreduce.prepare.spectra import Spectra
    from bayesreduce.tabular import TableModel

    estimator = BPF(
        make_reducer(settings["reducer"]),
        n_components=settings["n_components"] or "auto",
        classifier=make_classifier(settings["classifier"]),
        max_features=settings["max_features"],
        priors=_priors(settings["priors"], table.labels),
        warp=_WARPS[settings["warp"]],
        scatter=settings["scatter"],
        random_state=settings["seed"],
    )
    spectra = Spectra(snv=snv, derivative=derivative) if snv or derivative else None
    return TableModel(estimator, preparation=spectra, target=table.target, file_columns=table.columns)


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


def _write(
    analysis: "Analysis",
    source: str,
    notes: list[str],
    settings: dict[str, Any],
    report: Path | None,
    json: Path | None,
    features: Path | None,
    predictions: Path | None,
) -> None:
    from bayesreduce.io.export import replacing, text_cells
    from bayesreduce.report import exports

    def page() -> str:
        from bayesreduce.report.page import render

        return render(analysis, source, notes, settings)

    for path, what, content in [
        (json, "summary", lambda: exports.json_summary(analysis, notes, settings)),
        (features, "features", lambda: text_cells(exports.feature_table(analysis)).to_csv(index=False)),
        (
            predictions,
            "predictions",
            lambda: text_cells(exports.prediction_table(analysis)).to_csv(index=False),
        ),
        (report, "report", page),
    ]:
        if path:
            with replacing(path) as stream:
                stream.write(content().encode())
            say(f"Wrote the {what} to {path}.")
