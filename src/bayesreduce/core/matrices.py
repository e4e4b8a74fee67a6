"""Moments, scaling and entries of a matrix that is either dense or sparse, in compressed rows.

The entries of a dense matrix are the matrix itself, and those of a sparse one are its stored values. So
``entries(X) > by_entry(X, limits)`` is a mask of entries in both cases, which `positions` can locate.
"""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from bayesreduce.core.blocks import row_blocks
from bayesreduce.core.types import Array


def dense(X: Any) -> Any:
    """A sparse matrix as an array, and anything else as it is."""
    return X.toarray() if issparse(X) else X


def entries(X: Any) -> Array:
    """The stored values, without a copy."""
    return X.data if issparse(X) else X


def by_entry(X: Any, by_column: Array) -> Array:
    """A value for each column, in a form that broadcasts against the `entries`."""
    return by_column[X.indices] if issparse(X) else by_column


def positions(X: Any, mask: Array) -> tuple[Array, Array]:
    """The rows and columns of the `entries` under a mask, in the order of ``entries(X)[mask]``."""
    found = np.flatnonzero(mask)
    if issparse(X):
        return np.searchsorted(X.indptr, found, "right") - 1, X.indices[found]
    return np.divmod(found, X.shape[1])


def count_missing(X: Any, axis: int) -> Array:
    """The number of NaNs in each column (axis 0) or row (axis 1)."""
    if issparse(X):
        return np.bincount(positions(X, np.isnan(X.data))[1 - axis], minlength=X.shape[1 - axis])
    return np.isnan(X).sum(axis=axis)


def scaled(X: Any, factors: Array) -> Any:
    """The elementwise product with a factor for each column, or with a column of factors for the rows."""
    return X.multiply(factors).tocsr() if issparse(X) else X * factors


def column_ranges(X: Any) -> Array:
    """Each column's greatest value less its least."""
    return dense(X.max(axis=0) - X.min(axis=0)).ravel()


def column_moments(X: Any, weights: Array) -> tuple[Array, Array]:
    """Weighted means and standard deviations (divisor n). A constant column has exactly 0."""
    blocks, share = row_blocks(*X.shape), weights / weights.sum()
    if issparse(X):
        mean, squares = share @ X, share @ X.power(2)
        return mean, np.sqrt(np.where(squares - mean**2 > 1e-12 * squares, squares - mean**2, 0))
    origin = X[0].astype(np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        mean = origin + sum(share[rows] @ (X[rows] - origin) for rows in blocks)
        sd = np.sqrt(sum(share[rows] @ np.square(X[rows] - mean) for rows in blocks))
    if not np.isfinite(sd).all():
        raise ValueError(f"Column {np.argmin(np.isfinite(sd))} holds values too large to square; rescale it.")
    return mean, sd


def limits_around(Z: Array, origin: Array) -> Array:
    """The rows' least and greatest coordinates, each at least half a typical deviation from the origin.

    Otherwise a direction in which the rows hardly vary would put every new row far beyond them.
    """
    least = np.sqrt(np.mean(np.square(Z - origin))) / 2
    least += np.spacing(np.abs(origin)) + 1e-100  # apart from the origin even if the rows are all alike
    return np.array([np.minimum(Z.min(axis=0), origin - least), np.maximum(Z.max(axis=0), origin + least)])


def within_limits(Z: Array, origin: Array, limits: Array) -> Array:
    """The rows, with any beyond the lower or upper ``limits`` moved toward the origin to meet them."""
    if len(beyond := np.flatnonzero(((limits[0] > Z) | (limits[1] < Z)).any(axis=1))):
        Z, offsets, (low, high) = Z.copy(), Z[beyond] - origin, limits - origin
        Z[beyond] = origin + offsets / np.maximum(offsets / low, offsets / high).max(axis=1, keepdims=True)
    return Z
