"""Which columns of a file are worth learning from, and what to tell the user about them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from bayesreduce.core.counters import FEW_VALUES, is_counter
from bayesreduce.core.types import Array
from bayesreduce.core.words import locate, quoted
from bayesreduce.io.tables.blocks import Block
from bayesreduce.io.tables.table import TableFile, as_objects, is_whole
from bayesreduce.prepare.numbers import ParsedColumn, StrayWord
from bayesreduce.prepare.reading import refuse_infinite
from bayesreduce.tabular.dates import date_column

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uid|uuid|identifier|mrn)([\W_]|$))|[a-z](Id|ID)$")
_SUBJECT_NAME = re.compile(
    r"(?i)(subject|patient|participant|sample|specimen|donor|individual|person|animal|mouse|speaker)"
    r"[\W_]*(id|no|nr|num|number|code|name)?[\W_]*"
)
_COUNTER_NAME = re.compile(
    r"(?i)^(#|rownames?|index|idx|obs|(row|record|case)(id)?|column_1|unnamed: \d+)$"
    r"|(^|[\W_])(no|nr|num|number|code)\.?$"
)

IDENTIFIER = "identifiers or row numbers (give --use to learn from one)"
_DECLARED = "the file marks them as row names or as no features (give --use to learn from one)"
_OF_SHEET = "they are the sample sheet's (give --covariates or --use to learn from one)"


def reason_to_leave_out(
    name: str, values: Array, classes: Array | None = None, n_columns: int = 1
) -> str | None:
    """Why a column should not be learned from, if there is a reason. ``classes`` are the labels' codes."""
    if values.dtype == float and 0 < (float(values[0]) - float(values[-1])) % 1 < 1:
        return None  # a measurement, as most columns are, and quickly seen
    codes, distinct = pd.factorize(values)
    if len(distinct) < 2:  # one value and blanks make two: "yes" or nothing
        return "empty" if not len(distinct) else "constant" if codes.min() == 0 else None
    is_many, counts = len(distinct) > FEW_VALUES, np.bincount(codes[codes >= 0])
    if values.dtype == object:
        are_numbered = len(distinct) > 2 and all(re.search(r"\d", text) for text in distinct[:20])
        is_named = _ID_NAME.search(name) or (_SUBJECT_NAME.fullmatch(name) and (is_many or are_numbered))
        is_mostly_distinct = FEW_VALUES <= len(values) < 2 * len(distinct)
        is_identifier = is_named or is_mostly_distinct or is_counter(name, values, classes)
        return IDENTIFIER if is_identifier else None
    if not np.all(distinct == np.round(distinct)):
        return None
    if _ID_NAME.search(name) or (_SUBJECT_NAME.fullmatch(name) and is_many):
        return IDENTIFIER
    if _COUNTER_NAME.search(name) and len(distinct) > max(FEW_VALUES, 0.9 * counts.sum()):
        return IDENTIFIER
    return IDENTIFIER if is_whole(distinct) and is_counter(name, values, classes, n_columns) else None


def read_features(
    file: TableFile,
    block: Block,
    positions: Iterable[int],
    use: Collection[int] = (),
    categorical: Collection[int] = (),
    classes: Array | None = None,
) -> tuple[dict[int, Array | pd.Categorical], dict[str, list[int]], dict[str, bool]]:
    """The usable columns among ``positions``, the others by reason, and which dates had the day first.

    A column is floats, dates, categories, or text if it holds bounds such as ``<LOD`` among its numbers.
    """
    columns, left_out, day_first = {}, defaultdict(list), {}
    plain = file.plain(block, (position for position in positions if position not in categorical))
    for position in positions:
        name = file.names[position]
        is_asked_for = position in use or position in categorical
        is_marked = position in file.source.metadata and not is_asked_for
        marking = _OF_SHEET if position in file.source.from_sheet else _DECLARED
        marking = IDENTIFIER if position == file.source.sample_column else marking
        try:
            if position in plain:
                column = ParsedColumn.of(plain[position])
            else:
                column = (
                    file.coded(block, position, unify=True)
                    if position in categorical
                    else file.column(block, position)
                )
        except StrayWord as stray:
            if is_asked_for or not (is_marked or _ID_NAME.search(name) or _SUBJECT_NAME.fullmatch(name)):
                raise ValueError(
                    f"{stray} To do without the column, or read it as categories, give "
                    "--drop or --categorical."
                ) from None
            column = file.coded(block, position)
        values = column.values if isinstance(column, ParsedColumn) else as_objects(column)
        may_be_dates = values.dtype == object and position not in categorical and not is_marked
        if may_be_dates and (dates := date_column(name, values, is_asked_for)):
            if dates.doubt and not is_asked_for:
                left_out[dates.doubt].append(position)
                continue
            columns[position] = dates.moments
            if dates.day_first is not None:
                day_first[name] = dates.day_first
        elif isinstance(column, ParsedColumn) and column.sides.any() and not is_marked:
            columns[position] = column.as_text()
        elif not is_asked_for and (
            reason := reason_to_leave_out(name, values, classes, len(file.names)) or marking * is_marked
        ):
            left_out[reason].append(position)
        elif values.dtype == object:
            columns[position] = pd.Categorical(values)
        else:
            refuse_infinite(name, values, block.rows)
            columns[position] = values
    return columns, left_out, day_first


def left_out_notes(file: TableFile, left_out: dict[str, list[int]]) -> list[str]:
    """A sentence for each reason."""
    return [
        f"Left out {quoted(file.names[j] for j in which)}: {reason}."
        for reason, which in left_out.items()
        if which
    ]


def as_frame(file: TableFile, block: Block, columns: dict[int, Array | pd.Categorical]) -> pd.DataFrame:
    """The columns under their names, indexed by their rows in the file."""
    named = {file.names[position]: values for position, values in columns.items()}
    if len(named) < len(columns):
        locate([file.names[position] for position in columns], file.names)
    return pd.DataFrame(named, index=pd.Index(block.rows, name="row"))
