"""Columns that are not plain numbers: text, categories, dates, nullable types, and limits like ``<LOD``."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype, is_numeric_dtype

from bayesreduce.core.process import kept_warning_filters
from bayesreduce.core.types import Array
from bayesreduce.core.words import quoted, tidy
from bayesreduce.prepare.column_types import ColumnTypes, column_ends
from bayesreduce.prepare.levels import TRUTHS, LevelIndex
from bayesreduce.prepare.numbers import MISSING, ParsedColumn, StrayWord, parse_column

_NUMERIC = ("integer", "floating", "mixed-integer-float", "boolean")


def learn_frame(table: Any, names: list[str] | None, weights: Array) -> tuple[ColumnTypes, Array]:
    """The types of the columns of a DataFrame or an array of objects, and its cells."""
    frame = _frame(table)
    cells, untyped = _typed_cells(frame, np.ones(frame.shape[1], bool))
    levels: list[list[str] | None] = [None] * frame.shape[1]
    is_date, numbers = np.zeros(frame.shape[1], bool), {}
    for position in untyped:
        column = frame.iloc[:, position]
        if infer_dtype(column).startswith(("date", "timedelta", "period")):
            is_date[position], cells[:, position] = True, _days(column)
            continue
        codes, texts = _texts(column)
        is_declared = isinstance(column.dtype, pd.CategoricalDtype)
        if is_declared or (parsed := _parsed(column, codes, texts, False)).kind == "categories":
            gaps = {""} if is_declared else MISSING
            levels[position], cells[:, position] = _learn_levels(codes, texts, gaps, weights)
        else:
            numbers[position], cells[:, position] = parsed, np.where(parsed.sides == 0, parsed.values, np.nan)
    ends = column_ends(cells)
    for position, parsed in numbers.items():
        cells[:, position] = _placed(parsed, ends[:, position])
    categories = np.flatnonzero([found is not None for found in levels])
    units = {position: parsed.unit for position, parsed in numbers.items() if parsed.unit}
    return ColumnTypes(names, levels, is_date, ends, categories, units), cells


@kept_warning_filters
def read_frame(table: Any, types: ColumnTypes, used: Array | None) -> Array:
    """New rows as cells. A level that training did not have gets the code -1."""
    frame = _frame(table)
    wanted = np.ones(frame.shape[1], bool) if used is None else used
    is_measured = wanted.copy()
    is_measured[types.categories] = False
    cells, untyped = _typed_cells(frame, is_measured)
    for position in [*untyped, *types.categories[wanted[types.categories]].tolist()]:
        try:
            cells[:, position] = _column_cells(frame.iloc[:, position], types, position)
        except ValueError:
            if position not in types.idle:
                raise
    return cells


def _column_cells(column: pd.Series, types: ColumnTypes, position: int) -> Array:
    if types.levels[position] is not None:
        return _known_levels(column, types.level_indexes[position])
    if types.is_date[position]:
        return _days(column)
    codes, texts = _texts(column)
    parsed = _parsed(column, codes, [TRUTHS.get(text.lower(), text) for text in texts], True)
    if parsed.unit and parsed.unit != (unit := types.units.get(position)):
        trained = f"was in '{unit}'" if unit else "had no unit"
        raise ValueError(f"Column '{column.name}' is in '{parsed.unit}', but in training it {trained}.")
    return _placed(parsed, types.ends[:, position])


def _frame(table: Any) -> pd.DataFrame:
    return table if isinstance(table, pd.DataFrame) else pd.DataFrame(table).infer_objects()


def _typed_cells(frame: pd.DataFrame, wanted: Array) -> tuple[Array, list[int]]:
    """Cells in which the wanted columns of a numeric type are read, and the other wanted positions."""
    dtypes = frame.dtypes.tolist()
    if any(dtype.kind == "c" for dtype in dtypes):
        raise ValueError("Complex data not supported.")
    is_typed = np.array([is_numeric_dtype(dtype) or dtype.kind == "b" for dtype in dtypes])
    cells, typed = np.full(frame.shape, np.nan, order="F"), np.flatnonzero(wanted & is_typed)
    cells[:, typed] = frame.take(typed, axis=1).to_numpy(np.float64, na_value=np.nan)
    return cells, np.flatnonzero(wanted & ~is_typed).tolist()


def _days(column: pd.Series) -> Array:
    """Durations in days, and dates in days since 1970."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    try:
        if infer_dtype(column).startswith("timedelta"):
            spans = pd.to_timedelta(column)
        else:
            dates = pd.to_datetime(column, utc=True, format="ISO8601")
            spans = dates.astype("datetime64[us, UTC]").dt.tz_localize(None) - np.datetime64(0, "s")
    except (ValueError, TypeError) as error:
        raise ValueError(f"Column '{column.name}' needs dates, written like 2020-12-31.") from error
    return spans.to_numpy("timedelta64[us]") / np.timedelta64(1, "D")


def _texts(column: pd.Series) -> tuple[Array, list[str]]:
    """Codes, and the text that each stands for. The last text is empty, which is what the code -1 picks."""
    codes, values = pd.factorize(
        column.astype(str).where(column.notna()) if column.dtype == object else column
    )
    return codes, [*(tidy(str(value)) for value in values.tolist()), ""]


def _parsed(column: pd.Series, codes: Array, texts: list[str], numeric: bool) -> ParsedColumn:
    parsed = parse_column(pa.array(texts, pa.string()).take(codes % len(texts)), numeric=numeric)
    if parsed.kind == "strays":
        raise StrayWord(str(column.name), list(column[parsed.is_word]), list(column.index[parsed.is_word]))
    return parsed


def _placed(parsed: ParsedColumn, ends: Array) -> Array:
    """The numbers, with a limit at its own value, or at the column's end if it has none or lies there."""
    values, near = parsed.values, np.abs(ends[1] - ends[0]) / 50
    below = np.where(values > ends[0] + near, values, np.fmin(values, ends[0]))
    above = np.where(values < ends[1] - near, values, np.fmax(values, ends[1]))
    return np.select([parsed.sides < 0, parsed.sides > 0], [below, above], values)


def _learn_levels(codes: Array, texts: list[str], gaps: Any, weights: Array) -> tuple[list[str], Array]:
    """The levels from the commonest down, ties in the order of their first rows, and the cells."""
    merged, levels = pd.factorize(np.array([None if text in gaps else text for text in texts], object))
    codes = merged[codes]
    order = np.argsort(-np.bincount(codes + 1, weights, len(levels) + 1)[1:], kind="stable")
    return levels[order].tolist(), np.r_[np.argsort(order), np.nan][codes]


def _known_levels(column: pd.Series, index: LevelIndex) -> Array:
    codes, texts = _texts(column)
    found = np.array([index.code(text) for text in texts], np.float64)
    if index.levels and not (found >= 0).any():
        is_category = isinstance(column.dtype, pd.CategoricalDtype)
        is_numeric = infer_dtype(column.cat.categories if is_category else column) in _NUMERIC
        if index.are_codes(texts, is_numeric, is_category):
            raise ValueError(
                f"Column '{column.name}' holds {quoted(texts[:-1], 4)}, but in training it had the levels "
                f"{quoted(index.levels, 4)}. Pass the levels themselves, not their codes."
            )
    return found[codes]


def level_codes(column: pd.Series, levels: list[str]) -> Array:
    """Each cell's position among the levels as `LevelIndex` finds it, or -1."""
    (codes, texts), index = _texts(column), LevelIndex(levels)
    return np.nan_to_num([index.code(text) for text in texts], nan=-1).astype(np.intp)[codes]
