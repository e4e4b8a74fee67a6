"""From a table of any type to its cells: floats, with NaN for a blank and a code for a level."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import issparse

from bayesreduce.core.matrices import dense, entries, positions
from bayesreduce.core.process import kept_warning_filters
from bayesreduce.core.tables import as_pandas, by_name, check_width, column_names
from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_array
from bayesreduce.core.words import rows_named
from bayesreduce.prepare.column_types import ColumnTypes, column_ends, idle_columns

_FLOATS = (np.float64, np.float32)


@kept_warning_filters
def read_cells(table: Any, types: ColumnTypes, used: Array | None) -> Any:
    """The cells of a table from `matched_columns`. Those of columns that are not ``used`` are blank."""
    if issparse(table):
        return table if used is None else only_columns(table, used)
    if not len(types.categories) and (numbers := _numbers(table)) is not None:
        return _without_idle_cells(numbers if used is None else np.where(used, numbers, np.nan), types)
    from bayesreduce.prepare.frames import read_frame

    return _without_idle_cells(read_frame(table, types, used), types)


def _without_idle_cells(cells: Array, types: ColumnTypes) -> Array:
    """Blank what a column that was empty in training holds now, and infinities in one that was constant."""
    if idle := list(types.idle):
        part = cells[:, idle]
        if (is_ignored := np.isinf(part) | (np.isnan(types.ends[0, idle]) & ~np.isnan(part))).any():
            cells = np.array(cells)
            cells[:, idle] = np.where(is_ignored, np.nan, part)
    return cells


def matched_columns(X: Any, owner: Any, needed: Array | None = None) -> Any:
    """`as_table` with a fitted estimator's columns in their order. A frame may lack any not ``needed``."""
    table = by_name(as_table(X), owner.column_names_, needed)
    check_width(table, owner)
    return table


def as_table(X: Any) -> Any:
    """A DataFrame, a two-dimensional array or a CSR matrix of floats, without copying one that is already."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub":
        return X
    return _converted(X)


@kept_warning_filters
def _converted(X: Any) -> Any:
    X = as_pandas(X)
    if hasattr(X, "iloc") and X.ndim == 2 and X.size:
        return X
    if issparse(X):
        X = check_array(X, accept_sparse="csr", dtype=_FLOATS, ensure_all_finite=False, input_name="X")
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        return X
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(float if X.dtype.kind in "fiub" else object), np.nan)
    cells = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    return np.array(X, object) if cells.dtype.kind == "U" else cells


def _numbers(table: Any) -> Array | None:
    """The table as floats, if the type of every column says that it holds plain numbers."""
    if isinstance(table, np.ndarray):
        if table.dtype.kind not in "fiub":
            return None
        return table if table.dtype in _FLOATS else table.astype(np.float64)
    return _frame_numbers(table)


def _frame_numbers(table: Any) -> Array | None:
    dtypes = set(table.dtypes.tolist())
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes):
        return None
    return table.to_numpy(np.float32 if dtypes == {np.dtype(np.float32)} else np.float64)


def only_columns(matrix: Any, used: Array) -> Any:
    """A CSR matrix without the entries of other columns."""
    matrix = matrix.copy()
    matrix.data[~used[matrix.indices]] = 0
    matrix.eliminate_zeros()
    return matrix


def learn_types(table: Any, weights: Array) -> tuple[ColumnTypes, Any]:
    """The types of a training table's columns, and its cells."""
    names, cells = column_names(table), table if issparse(table) else _numbers(table)
    if cells is None:
        from bayesreduce.prepare.frames import learn_frame

        types, cells = learn_frame(table, names, weights)
    else:
        width = cells.shape[1]
        ends = np.zeros((2, width)) if issparse(cells) else column_ends(cells)
        types = ColumnTypes(names, [None] * width, np.zeros(width, bool), ends, np.zeros(0, np.intp), {})
    if not issparse(cells):
        types = replace(types, idle=tuple(idle_columns(cells).tolist()))
    # The reader of a file cuts the units off its numbers, and leaves them here.
    if names and isinstance(declared := table.attrs.get("units"), dict):
        units = {j: declared[name] for j, name in enumerate(names) if name in declared}
        types = replace(types, units=units | types.units)
    # It also parses dates, and leaves whether each column had the day first.
    if names and isinstance(orders := table.attrs.get("day_first"), dict):
        day, month = ([j for j, name in enumerate(names) if orders.get(name) is way] for way in (True, False))
        types = replace(types, day_first=(*types.day_first, *day), month_first=(*types.month_first, *month))
    return types, cells


def refuse_infinite(name: Any, values: Array, rows: Any) -> None:
    """Raise an error that names the column's infinite cells, if it has any."""
    if (is_infinite := np.isinf(values)).any():
        where = "" if rows is None else f" in {rows_named(rows[is_infinite])}"
        raise ValueError(f"Column '{name}' has an infinite value{where}. Correct the cell, or empty it.")


def check_finite(cells: Any, types: ColumnTypes, table: Any) -> None:
    """Refuse the first column that has an infinite cell. An array may be a block, so its rows go unnamed."""
    if (is_infinite := np.isinf(entries(cells))).any():
        column = positions(cells, is_infinite)[1].min()
        values = dense(cells[:, [column]]).ravel()
        refuse_infinite(types.named([column])[0], values, getattr(table, "index", None))
