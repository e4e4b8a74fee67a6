"""Arguments and options that several commands take."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from bayesreduce.io.tables import ReadOptions

File = Annotated[Path, Argument(metavar="FILE", help="A CSV, Excel, Parquet, Stata, ARFF or such file.")]
Model = Annotated[Path, Argument(metavar="MODEL", help="A model file, from fit --out or bayesreduce.save.")]
CsvOut = Annotated[
    Path | None, Option("--out", "-o", metavar="FILE.csv", help="Write here, and not to standard output.")
]
Seed = Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same result.")]

Target = Annotated[
    list[str],
    Option(
        "--target",
        "-t",
        metavar="COLUMN",
        help="The class or number: a name, or a position (1 first, -1 last).",
    ),
]
Metadata = Annotated[
    Path | None, Option(metavar="FILE", help="A sample sheet, whose first column names the rows or columns.")
]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Write a page of figures.")]
Json = Annotated[Path | None, Option(metavar="FILE.json", help="Write the summary for programs.")]
Features = Annotated[Path | None, Option(metavar="FILE.csv", help="Write the ranked features.")]
Predictions = Annotated[
    Path | None, Option(metavar="FILE.csv", help="Write each row's held-out prediction and coordinates.")
]
Positive = Annotated[
    str | None, Option(metavar="CLASS", help="The class to be found.  [default: of two, a rare one]")
]
Groups = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="Hold out together the rows that share a value, such as a patient's."),
]
Batch = Annotated[
    str | None, Option(metavar="COLUMN", help="A plate, site or run: held out whole, and never learned from.")
]
Classes = Annotated[
    list[str] | None, Option(metavar="A,B", help="Keep only these classes, leaving out rows such as QC.")
]
Drop = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Leave a column out. Repeat it, or use commas.")
]
Use = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Use a column that looks like an identifier or a leak.")
]
Categorical = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Read a column's numbers as categories.")
]
Keep = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Copy a column, such as an id, to the end of the output.")
]

Missing = Annotated[
    list[str] | None, Option(metavar="WORD", help="A mark for a missing value, besides empty, NA and ?.")
]
Sheet = Annotated[
    str | None, Option(metavar="NAME", help="The workbook's sheet.  [default: the first table]")
]
Header = Annotated[
    bool | None, Option("--header/--no-header", help="Whether the columns have names.  [default: detected]")
]
Delimiter = Annotated[str | None, Option(metavar="CHAR", help="A character, or 'tab'.  [default: detected]")]
Decimal = Annotated[str | None, Option(metavar="CHAR", help="The decimal mark.  [default: detected]")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="Such as cp1251.  [default: detected]")]
SkipRows = Annotated[
    list[str] | None,
    Option(metavar="ROWS", help="Leave out rows by their numbers in the file, as in 1-3,7 or 90-."),
]
Transpose = Annotated[
    bool | None,
    Option("--transpose/--no-transpose", help="Whether the samples are in columns.  [default: detected]"),
]
NotMissing = Annotated[
    list[str] | None, Option(metavar="WORD", help="A word such as NA that is a value here, and not missing.")
]


def one_target(given: list[str]) -> str:
    """A repeated option would otherwise replace the earlier one in silence."""
    if len(set(given)) > 1:
        raise ValueError(
            f"A model has one target, but {' and '.join(given)} were given. Fit a model to each."
        )
    return given[0]


def read_options(
    sheet: Sheet = None,
    header: Header = None,
    delimiter: Delimiter = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    missing: Missing = None,
    not_missing: NotMissing = None,
    transpose: Transpose = None,
    skip_rows: SkipRows = None,
) -> "ReadOptions":
    """The options above, for the reader."""
    from bayesreduce.io.tables import ReadOptions

    return ReadOptions(
        sheet=sheet,
        header=header,
        delimiter="\t" if delimiter in ("tab", r"\t") else delimiter,
        decimal=decimal,
        encoding=encoding,
        missing=missing or (),
        not_missing=not_missing or (),
        transpose=transpose,
        skip_rows=",".join(skip_rows or ()),
    )


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `read_options`, which reach it as one argument, ``reading``."""
    added = inspect.signature(read_options).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]

    @functools.wraps(command)
    def with_reading(**given: Any) -> None:
        reading = read_options(**{name: given.pop(name) for name in added})
        command(**given, reading=reading)

    parameters = [*own, *added.values()]
    with_reading.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_reading.__annotations__ = {p.name: p.annotation for p in parameters}
    return with_reading
