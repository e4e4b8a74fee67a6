"""``bayesreduce predict`` and ``bayesreduce transform``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from bayesreduce.cli import options as shared
from bayesreduce.cli.console import check_outputs, say

if TYPE_CHECKING:
    from bayesreduce.cli.output import Columns
    from bayesreduce.io.tables import ReadOptions


@shared.reads_files
def predict(
    model: shared.Model,
    file: shared.File,
    out: shared.CsvOut = None,
    metadata: shared.Metadata = None,
    keep: shared.Keep = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Give one answer for each specimen: the mean of its rows'.")
    ] = None,
    drop: shared.Drop = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Predict the class or the number of each row.

    Writes CSV with a row for each input row: the prediction; each class's probability (p_...), or the ends
    of a 90% interval (low, high); and 'novel', which is True for a row unlike the training rows. Columns are
    matched by name; others are ignored.
    If many rows are novel, a warning names the columns that moved most.

    \b
    Example:
      bayesreduce predict wine.skops new.csv --keep sample_id --out predictions.csv
    """
    _apply("predict", model, file, out, metadata, keep or [], drop or [], reading, by)


@shared.reads_files
def transform(
    model: shared.Model,
    file: shared.File,
    out: shared.CsvOut = None,
    metadata: shared.Metadata = None,
    keep: shared.Keep = None,
    drop: shared.Drop = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Give each row's coordinates on the model's axes.

    Writes CSV with a row for each input row and the columns axis_1, axis_2 and so on.

    \b
    Example:
      bayesreduce transform wine.skops wine.csv --keep class --out axes.csv
    """
    _apply("transform", model, file, out, metadata, keep or [], drop or [], reading)


def saved_model(path: Path, method: str) -> Any:
    """The fitted model in a file, if it has the method."""
    from sklearn.utils.validation import check_is_fitted

    from bayesreduce import load

    model = load(path)
    if not hasattr(model, method):
        raise ValueError(f"{path} holds a model of type {type(model).__name__}, which cannot {method}.")
    check_is_fitted(model, msg="The saved %(name)s was never fitted.")
    return model


def _decision(model: Any) -> Any:
    """The function from posteriors to the model's classes, or None if it may have a rule of its own."""
    from bayesreduce.classify.base import BayesClassifier

    if not hasattr(model, "predict_proba") or not isinstance(
        getattr(model, "classifier_", model), BayesClassifier
    ):
        return None
    return getattr(model, "decide", lambda posteriors: model.classes_[posteriors.argmax(axis=1)])


def _predictions(model: Any, X: Any) -> "Columns":
    if hasattr(model, "predict_interval"):
        return [
            ("predicted", model.predict(X)),
            *zip(("low", "high"), model.predict_interval(X).T, strict=True),
        ]
    if not hasattr(model, "predict_proba"):
        return [("predicted", model.predict(X))]
    posteriors, decide = model.predict_proba(X), _decision(model)
    labels = model.predict(X) if decide is None else decide(posteriors)
    return [("predicted", labels), *zip((f"p_{c}" for c in model.classes_), posteriors.T, strict=True)]


def _coordinates(model: Any, X: Any) -> "Columns":
    import numpy as np

    return [(f"axis_{axis}", values) for axis, values in enumerate(np.asarray(model.transform(X)).T, 1)]


def _apply(
    method: str,
    model_path: Path,
    path: Path,
    out: Path | None,
    metadata: Path | None,
    keep: list[str],
    drop: list[str],
    reading: "ReadOptions",
    by: str | None = None,
) -> None:
    check_outputs([out], [model_path, path, metadata])
    model = saved_model(
        model_path, method
    )  # first, since skops searches all modules that were loaded before it

    from bayesreduce.cli.output import csv_output, kept_columns
    from bayesreduce.cli.specimens import Specimens
    from bayesreduce.tabular.new_rows import NewRows
    from bayesreduce.tabular.novel import NovelRows
    from bayesreduce.tabular.readers import readers

    rows = NewRows(model, path, reading, drop, metadata)
    file, results = rows.file, _predictions if method == "predict" else _coordinates
    judges = [NovelRows(part) for part in readers(model) if method == "predict" and hasattr(part, "is_novel")]
    specimens, kept = None if by is None else Specimens(file, by), set(file.positions(keep))
    if file.source.sample_column is not None and by is None:
        kept.add(file.source.sample_column)
    with csv_output(out, file) as writer, rows.explaining_refusals():
        for block, X in rows:
            answers = [*results(model, X), *(("novel", judge.flag(X)) for judge in judges[:1])]
            if specimens is not None:
                specimens.add(block, answers, kept_columns(file, block, kept - {specimens.position}))
            else:
                places = None if file.source.has_samples_in_columns else block.rows
                writer.write([*answers, *kept_columns(file, block, kept)], places)
        if specimens is not None:
            writer.write(specimens.merged(model, getattr(model, "decide", _decision(model))), None)
    say(*rows.notes(), *(note for judge in judges[:1] for note in judge.notes()))
