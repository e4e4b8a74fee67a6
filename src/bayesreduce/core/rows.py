"""The rows of any table: identical ones, and an order that rests on their values."""

from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from bayesreduce.core.blocks import indexable_table, row_blocks
from bayesreduce.core.process import kept_warning_filters
from bayesreduce.core.settings import CHANCE_COPIES
from bayesreduce.core.types import Array

MAX_DENSIFIED_CELLS = 2**21


def comparable_table(X: Any) -> tuple[Any, Array]:
    """Numbers that are equal where the table's cells are, and which columns hold the codes of categories.

    Columns that only name or count the rows are left out, as they would hide every duplicate. Large numeric
    tables are not copied, and stay sparse if they are.
    """
    X = indexable_table(X)
    if sparse.issparse(X):
        X = X.toarray() if X.shape[0] * X.shape[1] <= MAX_DENSIFIED_CELLS else _canonical(X)
    elif isinstance(X, np.ndarray) and X.dtype.kind in "fiub":
        X = X.reshape(len(X), -1)
    else:
        return _comparable_frame(X)
    return X, np.zeros(X.shape[1], bool)


def _canonical(X: Any) -> Any:
    X = sparse.csr_array(X, dtype=np.float64, copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    return X


@kept_warning_filters
def _comparable_frame(X: Any) -> tuple[Array, Array]:
    import pandas as pd

    frame = pd.DataFrame(X).infer_objects()
    kinds = np.array([dtype.kind for dtype in frame.dtypes], dtype=str)
    is_text = ~np.isin(kinds, list("fiub"))
    values = np.empty(frame.shape)
    values[:, ~is_text] = frame.iloc[:, ~is_text].to_numpy(np.float64, na_value=np.nan)
    for column in np.flatnonzero(is_text):
        values[:, column] = pd.factorize(frame.iloc[:, column].astype(str), use_na_sentinel=False)[0]
    names_rows = is_text | np.isin(kinds, list("iu"))  # codes rise in every row if no text repeats
    names_rows[names_rows] = (np.diff(values[:, names_rows], axis=0) > 0).all(axis=0)
    if names_rows.all() or not names_rows.any():
        return values, is_text
    return values[:, ~names_rows], is_text[~names_rows]


def duplicate_ids(X: Any) -> Array:
    """Numbers ``0, 1, ...`` shared by the identical rows of a `comparable_table`.

    Rows are told apart by a hash of 64 bits, so the table is read once, in blocks.
    """
    factors = np.random.default_rng(0).integers(2**64, size=X.shape[1], dtype=np.uint64) | np.uint64(1)
    if sparse.issparse(X):
        sums = np.r_[np.uint64(0), np.cumsum(_bits(X.data) * factors[X.indices])]
        hashes = np.diff(sums[X.indptr])
    else:
        hashes = np.concatenate([_bits(X[rows]) @ factors for rows in row_blocks(*X.shape)])
    return np.unique(hashes, return_inverse=True)[1]


def _bits(values: Array) -> Array:
    floats = np.add(values, 0.0, dtype=np.float64)  # -0.0 becomes 0.0
    floats[np.isnan(floats)] = np.nan
    bits = floats.view(np.uint64)
    bits ^= bits >> np.uint64(32)  # round numbers differ only in their highest bits
    return bits


def repeats_by_chance(X: Any, is_text: Array, weights: Array) -> Array:
    """Whether each row of a `comparable_table` would be expected to recur if the columns were independent.

    A column that takes very many values is a measurement, whose ties are the duplicates' own. Only a value
    that many different rows share, such as 0 or a limit of detection, recurs there by chance.
    """
    total = weights.sum()
    most_levels = np.where(is_text, max(total / 4, np.sqrt(total)), np.sqrt(total))
    expected = _expected_in_sparse if sparse.issparse(X) else _expected_in_dense
    return total * expected(X, most_levels, weights / total, CHANCE_COPIES / total) >= CHANCE_COPIES - 1e-9


def _expected_in_dense(X: Array, most_levels: Array, shares: Array, negligible: float) -> Array:
    chances, distinct = np.ones(len(X)), cache(lambda: np.unique(duplicate_ids(X), return_index=True)[1])
    for column, most in zip(X.T, most_levels, strict=True):
        levels, codes = np.unique(column, return_inverse=True)
        chances *= np.bincount(codes, shares)[codes]
        if len(levels) > most and chances.max() >= negligible / 2:
            chances *= np.bincount(codes[distinct()])[codes] > np.sqrt(len(distinct()))
        if chances.max() < negligible / 2:
            return np.zeros(len(X))
    return chances


def _expected_in_sparse(X: Any, most_levels: Array, shares: Array, negligible: float) -> Array:
    cells = X.tocoo()
    levels, codes = np.unique(cells.col + 1j * cells.data, return_inverse=True)
    if (np.bincount(levels.real.astype(np.intp), minlength=X.shape[1]) > most_levels).any():
        return np.zeros(X.shape[0])
    of_zero = np.log(np.maximum(1 - np.bincount(cells.col, shares[cells.row], X.shape[1]), negligible / 4))
    of_cells = np.log(np.bincount(codes, shares[cells.row]))[codes] - of_zero[cells.col]
    return np.exp(of_zero.sum() + np.bincount(cells.row, of_cells, X.shape[0]))


def row_ids(X: Array) -> Array:
    """Number the distinct rows ``0, 1, ...`` in lexicographic order; identical rows share a number.

    The order does not depend on the order of the rows, nor on the columns' units.
    """
    order = np.argsort(X[:, 0])
    first = X[order, 0]
    differs = first[1:] != first[:-1]
    if not differs.all():
        tied = np.flatnonzero(np.r_[False, ~differs] | np.r_[~differs, False])
        order[tied] = order[tied][np.lexsort(X[order[tied]].T[::-1])]
        pairs = np.flatnonzero(~differs)
        differs[pairs] = (X[order[pairs]] != X[order[pairs + 1]]).any(axis=1)
    ids = np.empty(len(X), np.intp)
    ids[order] = np.r_[0, np.cumsum(differs)]
    return ids


def central_first(X: Array) -> Array:
    """Positions by the length of the standardised row, which the columns' order and units do not change."""
    centred = X - X[0]
    centred -= centred.mean(axis=0)
    centred /= np.abs(centred).mean(axis=0) + 1e-300
    # In single precision, rows that tie but for rounding keep their order.
    return np.argsort(np.einsum("ij,ij->i", centred, centred).astype(np.float32), kind="stable")
