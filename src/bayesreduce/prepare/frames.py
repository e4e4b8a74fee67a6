"""Columns that are not plain numbers: text, categories, dates, nullable types, and limits like ``<LOD``."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype, is_numeric_dtype

from bayesreduce.core.types import Array
from bayesreduce.core.words import quoted, tidy
from bayesreduce.prepare.column_types import ColumnTypes, column_ends
from bayesreduce.prepare.dates import days_since_1970, parse_dates
from bayesreduce.prepare.levels import TRUTHS, LevelIndex
from bayesreduce.prepare.numbers import MISSING, ParsedColumn, StrayWord, parse_column

_NUMERIC = ("integer", "floating", "mixed-integer-float", "boolean")


def learn_frame(table: Any, names: list[str] | None, weights: Array) -> tuple[ColumnTypes, Array]:
    """The types of the columns of a DataFrame or an array of objects, and its cells."""
    frame = _frame(table)
    cells, untyped = _typed_cells(frame, np.ones(frame.shape[1], bool))
    levels: list[list[str] | None] = [None] * frame.shape[1]
    is_date, numbers = np.zeros(frame.shape[1], bool), {}
    day_first: dict[int, bool | None] = {}
    for position in untyped:
        column = frame.iloc[:, position]
        if _is_temporal(column):
            is_date[position], cells[:, position] = True, _days(column)
            continue
        codes, texts = _texts(column)
        is_declared = isinstance(column.dtype, pd.CategoricalDtype)
        if not is_declared and (dates := parse_dates(_cells(codes, texts), column.name)):
            is_date[position], (cells[:, position], day_first[position]) = True, dates
        elif is_declared or (parsed := _parsed(column, codes, texts, False)).kind == "categories":
            missing = {""} if is_declared else MISSING
            levels[position], cells[:, position] = _merged_levels(codes, texts, missing)
        else:
            numbers[position], cells[:, position] = parsed, np.where(parsed.sides == 0, parsed.values, np.nan)
    ends = column_ends(cells)
    for position, parsed in numbers.items():
        cells[:, position] = _placed(parsed, ends[:, position])
    categories = np.flatnonzero([found is not None for found in levels])
    _sort_levels(cells, levels, weights)
    units = {position: parsed.unit for position, parsed in numbers.items() if parsed.unit}
    orders = (tuple(j for j, order in day_first.items() if order is which) for which in (True, False))
    return ColumnTypes(names, levels, is_date, ends, categories, units, (), *orders), cells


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
        day_first = position in types.day_first or (False if position in types.month_first else None)
        return _days(column) if _is_temporal(column) else _written_days(column, day_first)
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


def _is_temporal(column: pd.Series) -> bool:
    return infer_dtype(column).startswith(("date", "timedelta", "period"))


def _days(column: pd.Series) -> Array:
    """Durations in days, and dates in days since 1970."""
    if infer_dtype(column).startswith("timedelta"):
        return pd.to_timedelta(column).to_numpy("timedelta64[us]") / np.timedelta64(1, "D")
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    try:
        return days_since_1970(pd.to_datetime(column, utc=True, format="ISO8601"))
    except (ValueError, TypeError) as error:
        raise ValueError(f"Column '{column.name}' needs dates, written like 2020-12-31.") from error


def _written_days(column: pd.Series, day_first: bool | None) -> Array:
    if day_first is None:
        with suppress(ValueError):  # pandas reads ISO 8601 far faster
            return _days(column)
    dates = parse_dates(_cells(*_texts(column)), column.name, day_first, known=True)
    assert dates is not None
    return dates.days


def _texts(column: pd.Series) -> tuple[Array, list[str]]:
    """Codes, and the text that each stands for. The last text is empty, which is what the code -1 picks."""
    codes, values = pd.factorize(
        column.astype(str).where(column.notna()) if column.dtype == object else column
    )
    return codes, [*(tidy(str(value)) for value in values.tolist()), ""]


def _cells(codes: Array, texts: list[str]) -> Array:
    return np.array(texts, object)[codes]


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


def _merged_levels(codes: Array, texts: list[str], missing: Any) -> tuple[list[str], Array]:
    """The levels in alphabetical order, and the cells."""
    merged, levels = pd.factorize(
        np.array([None if text in missing else text for text in texts], object), sort=True
    )
    return levels.tolist(), np.where(merged < 0, np.nan, merged)[codes]


def _sort_levels(cells: Array, levels: list[list[str] | None], weights: Array) -> None:
    """Put each category's levels in order from the commonest down, and renumber its cells, in place.

    Of levels that are equally common, the one whose rows are more usual comes first. Only levels that tie in
    that too stay in the order of their names. The order of the rows plays no part.
    """
    codes = {j: np.nan_to_num(cells[:, j], nan=-1).astype(np.intp) + 1 for j, own in enumerate(levels) if own}
    counts = {j: np.bincount(own, weights) for j, own in codes.items()}
    oddness = None
    for j, own in codes.items():
        keys = [-_rounded(counts[j][1:])]
        if len(np.unique(keys[0])) < len(keys[0]):
            if oddness is None:
                oddness = _oddness(cells, [found is None for found in levels], weights)
                oddness += sum(np.log(weights.sum() / counts[k][codes[k]]) for k in codes)
            keys.insert(0, _rounded(np.bincount(own, weights * oddness)[1:]))
        order, names = np.lexsort(keys), levels[j] or []
        levels[j], cells[:, j] = [names[code] for code in order], np.r_[np.nan, np.argsort(order)][own]


def _oddness(cells: Array, is_measured: list[bool], weights: Array) -> Array:
    """How far each row's numbers lie from the means, whatever the columns' order and units."""
    total = np.zeros(len(cells))
    for j in np.flatnonzero(is_measured):
        if len(rows := np.flatnonzero(np.isfinite(cells[:, j]))):
            shifted = cells[rows, j] - cells[rows, j].min()
            distances = np.abs(shifted - np.average(shifted, weights=weights[rows]))
            total[rows] += distances / (np.average(distances, weights=weights[rows]) or 1)
    return total


def _rounded(sums: Array) -> Array:
    """In single precision, sums that differ only by the order of their terms are equal."""
    return (sums / (sums.max() or 1)).astype(np.float32)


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
