"""``bayesreduce evaluate``."""

from typing import TYPE_CHECKING

from bayesreduce.cli import options as shared
from bayesreduce.cli.apply import saved_model
from bayesreduce.cli.console import check_outputs, collected_warnings, printable, say, show
from bayesreduce.cli.results import Outputs

if TYPE_CHECKING:
    from bayesreduce.io.tables import ReadOptions


@shared.reads_files
def evaluate(
    model: shared.Model,
    file: shared.File,
    target: shared.Target,
    metadata: shared.Metadata = None,
    report: shared.Report = None,
    json: shared.Json = None,
    features: shared.Features = None,
    predictions: shared.Predictions = None,
    groups: shared.Groups = None,
    classes: shared.Classes = None,
    positive: shared.Positive = None,
    drop: shared.Drop = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Test a saved model on a new cohort whose target is known.

    Nothing is refitted. Gives the verdict, figures and files of fit, and says in which columns the cohort
    has shifted.

    \b
    Example:
      bayesreduce evaluate wine.skops second_cellar.csv --target class --report second_cellar.html
    """
    outputs = Outputs(report, json, features, predictions)
    check_outputs(outputs, [model, file, metadata])
    outputs.check_names()
    fitted, column = saved_model(model, "predict"), shared.one_target(target)

    from bayesreduce.report.running import assess
    from bayesreduce.report.text import summary
    from bayesreduce.tabular.cohort import cohort_table
    from bayesreduce.tabular.new_rows import NewRows

    rows = NewRows(fitted, file, reading, drop or (), metadata, target=column)
    table = cohort_table(rows, fitted, column, groups or (), drop or (), classes or ())
    if positive is not None and table.task == "number":
        raise ValueError("--positive is for classes, but the model predicts a number.")
    say(*table.notes)
    with collected_warnings() as warned, rows.explaining_refusals():
        analysis = assess(table, fitted, positive)
    say(*warned)
    show(summary(analysis))
    outputs.write(analysis, printable(file.name), [*table.notes, *warned], {"model": printable(model.name)})
