"""``bayesreduce outliers``."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from bayesreduce.cli import options as shared
from bayesreduce.cli.console import check_outputs, say

if TYPE_CHECKING:
    from bayesreduce.io.tables import ReadOptions

_METHODS = (
    "With a response: lts, lms, hs93, bacon or any other of bayesreduce.regression; repeat it for a vote. "
    "Without: mcd, mrcd, regmcd, mve or ogk."
)


@shared.reads_files
def outliers(
    file: shared.File,
    formula: Annotated[
        str | None, Option("--formula", "-f", metavar="'Y ~ X'", help="The regression that most rows follow.")
    ] = None,
    target: Annotated[
        str | None,
        Option("--target", "-t", metavar="COLUMN", help="A response to regress on all other columns."),
    ] = None,
    method: Annotated[list[str] | None, Option(metavar="NAME", help=_METHODS)] = None,
    out: shared.CsvOut = None,
    keep: shared.Keep = None,
    drop: shared.Drop = None,
    use: shared.Use = None,
    seed: shared.Seed = 0,
    *,
    reading: "ReadOptions",
) -> None:
    """Flag the rows that do not fit with the rest.

    With --formula or --target, robust regression methods vote. Otherwise each row gets a robust distance from
    most of the data, on all numeric columns. Writes CSV with a row for each input row.

    \b
    Examples:
      bayesreduce outliers phones.csv --formula 'calls ~ year'
      bayesreduce outliers measurements.xlsx --keep sample_id
    """
    check_outputs([out], [file])
    if formula and target:
        raise ValueError("Give --formula or --target, not both.")

    from bayesreduce.cli.output import csv_output, kept_columns
    from bayesreduce.io.tables.table import TableFile
    from bayesreduce.tabular.outliers import flag_rows

    table = TableFile(file, reading)
    block = table.whole()
    kept = kept_columns(table, block, set(table.positions(keep or [])))
    flags, notes = flag_rows(table, block, formula, target, method or [], drop or [], use or [], seed)
    with csv_output(out, table) as writer:
        writer.write([*flags.items(), *kept], block.rows)
    say(*table.notes, *notes)
