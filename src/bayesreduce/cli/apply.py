"""``bayesreduce predict`` and ``bayesreduce transform``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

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
    keep: shared.Keep = None,
    drop: shared.Drop = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Predict the class of each row.

    Writes CSV with a row for each input row: the predicted label, each class's probability (p_...), and
    'novel', which is True for a row unlike any class. Columns are matched by name; others are ignored.
    If many rows are novel, a warning names the columns that moved most.

    \b
    Example:
      bayesreduce predict wine.skops new.csv --keep sample_id --out predictions.csv
    """
    _apply("predict", model, file, out, keep or [], drop or [], reading)


@shared.reads_files
def transform(
    model: shared.Model,
    file: shared.File,
    out: shared.CsvOut = None,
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
    _apply("transform", model, file, out, keep or [], drop or [], reading)


def _predictions(model: Any, X: Any) -> "Columns":
    from bayesreduce.classify.base import BayesClassifier

    if not hasattr(model, "predict_proba"):
        return [("predicted", model.predict(X))]
    posteriors = model.predict_proba(X)
    is_bayes = isinstance(getattr(model, "classifier_", model), BayesClassifier)
    labels = model.classes_[posteriors.argmax(axis=1)] if is_bayes else model.predict(X)
    return [("predicted", labels), *zip((f"p_{c}" for c in model.classes_), posteriors.T, strict=True)]


def _coordinates(model: Any, X: Any) -> "Columns":
    import numpy as np

    return [(f"axis_{axis}", values) for axis, values in enumerate(np.asarray(model.transform(X)).T, 1)]


def _apply(
    method: str,
    model_path: Path,
    path: Path,
    out: Path | None,
    keep: list[str],
    drop: list[str],
    reading: "ReadOptions",
) -> None:
    check_outputs([out], [model_path, path])

    from sklearn.utils.validation import check_is_fitted

    from bayesreduce import load
    from bayesreduce.cli.output import csv_output, kept_columns
    from bayesreduce.tabular.new_rows import NewRows
    from bayesreduce.tabular.readers import readers
    from bayesreduce.tabular.shift import NovelRows

    model = load(model_path)
    if not hasattr(model, method):
        raise ValueError(f"{model_path} holds a model of type {type(model).__name__}, which cannot {method}.")
    check_is_fitted(model, msg="The saved %(name)s was never fitted.")
    rows = NewRows(model, path, reading, drop)
    results = _predictions if method == "predict" else _coordinates
    judges = [NovelRows(part) for part in readers(model) if method == "predict" and hasattr(part, "is_novel")]
    with csv_output(out, rows.file) as writer, rows.explaining_refusals():
        for block, X in rows:
            columns = [*results(model, X), *(("novel", judge.flag(X)) for judge in judges[:1])]
            writer.write([*columns, *kept_columns(rows.file, block, keep)], block.rows)
    say(*rows.notes(), *(note for judge in judges[:1] for note in judge.notes()))
