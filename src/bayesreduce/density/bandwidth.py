"""Bandwidth rules for an isotropic Gaussian kernel. A bandwidth is the kernel's standard deviation."""

from typing import Any

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.special import chdtri

from bayesreduce.core.moments import class_members
from bayesreduce.core.rows import row_ids
from bayesreduce.core.tables import as_pandas
from bayesreduce.core.types import Array
from bayesreduce.core.validation import Labelled, check_array, check_same_index, frequency_weights
from bayesreduce.core.whitening import column_moments

MAX_PLUGIN_ROWS, MAX_NEIGHBOUR_ROWS = 1000, 16_000


def normal_reference(n: float, d: int) -> float:
    """The best bandwidth for n rows from the standard normal density in d dimensions."""
    return float((4 / ((d + 2) * n)) ** (1 / (d + 4)))


def scott_bandwidth(Z: Array, weights: Array) -> float:
    """Scott's factor times the columns' root mean variance; 0 if all rows agree."""
    n, d = weights.sum(), Z.shape[1]
    return float(np.sqrt(_mean_variance(Z, weights)) * n ** (-1 / (d + 4)))


def _mean_variance(Z: Array, weights: Array) -> float:
    n = weights.sum()
    return float(np.mean(column_moments(Z, weights)[1] ** 2) * n / max(n - 1, 1e-12))


def _weighted_median(values: Array, weights: Array) -> float:
    if weights.min() == weights.max():
        middle = len(values) // 2
        parted = np.partition(values, middle)  # faster than np.median, which pivots thrice
        return float(parted[middle] if len(values) % 2 else (parted[:middle].max() + parted[middle]) / 2)
    order = np.argsort(values)
    cumulative = np.cumsum(weights[order])
    half = cumulative[-1] / 2
    return float(values[order[np.searchsorted(cumulative, [half * (1 - 1e-12), half * (1 + 1e-12)])]].mean())


def _hermite(order: int, d: int) -> list[float]:
    """The polynomial in ``|u|^2`` by which the Laplacian, applied ``order`` times, multiplies the kernel."""
    if order == 2:
        return [1, -2 * (d + 2), d * (d + 2)]
    return [1, -3 * (d + 4), 3 * (d + 2) * (d + 4), -d * (d + 2) * (d + 4)]


def safe_plugin(Z: Array, weights: Array, max_rows: int = MAX_PLUGIN_ROWS) -> float:
    """The two-stage plug-in bandwidth; 0 if all rows agree.

    Beyond ``max_rows`` distinct rows, the rule runs on that many and is carried to n at its asymptotic rate.
    """
    total, d = weights.sum(), Z.shape[1]
    if len(Z) > 20 * max_rows:
        rows = np.random.default_rng(0).choice(len(Z), 20 * max_rows, replace=False)
        Z, weights = Z[rows], weights[rows]
    ids = row_ids(Z)
    Z, weights = Z[np.unique(ids, return_index=True)[1]].astype(np.float64), np.bincount(ids, weights)
    if len(Z) > max_rows:
        rows = np.random.default_rng(0).choice(len(Z), max_rows, replace=False)
        Z, weights = Z[rows], weights[rows]
    n, variance = weights.sum(), _mean_variance(Z, weights)
    squares = pdist(Z, "sqeuclidean")
    pair_weights = squareform(np.outer(weights, weights), checks=False)
    distinct = squares > 1e-18 * variance
    if not distinct.any():
        return 0.0

    def roughness(order: int, s: float) -> float:
        t, polynomial = squares / s**2, _hermite(order, d)
        off_diagonal = pair_weights @ (np.polyval(polynomial, t) * np.exp(-t / 2)) / polynomial[-1]
        return float(max(weights @ weights + 2 * off_diagonal, 1e-6 * n) / n)

    typical = _weighted_median(squares[distinct], pair_weights[distinct]) / (2 * chdtri(d, 0.5))
    s3 = np.sqrt(2 * min(variance, typical)) * (2 / ((d + 6) * n)) ** (1 / (d + 8))
    s2 = s3 * (2 / ((d + 4) * roughness(3, s3))) ** (1 / (d + 6))
    h = s2 / np.sqrt(2) * (4 / ((d + 2) * roughness(2, s2)) * n / total) ** (1 / (d + 4))

    # The kernel must not resolve the grid to which the data was rounded.
    apart = squareform(np.where(distinct, squares, np.inf))
    np.fill_diagonal(apart, np.inf)
    return float(max(h, _weighted_median(np.sqrt(apart.min(axis=1)), weights) / np.sqrt(12 * d)))


def class_bandwidths(sphered: Labelled) -> Array:
    """Each class's plug-in bandwidth, or the normal reference for a class without two distinct rows."""
    d = sphered.X.shape[1]
    return np.array(
        [
            (len(rows) and safe_plugin(sphered.X[rows], sphered.weights[rows]))
            or normal_reference(max(count, 1), d)
            for rows, count in zip(class_members(sphered), sphered.counts, strict=True)
        ]
    )


def plugin_bandwidth(X: Any, sample_weight: Any = None) -> float:
    """The plug-in bandwidth of an isotropic Gaussian kernel, in the units of X.

    It minimises the asymptotic mean integrated squared error, with the density's roughness estimated by a
    two-stage pilot. It works in any dimension and on tied or rounded data. The kernel is isotropic, so the
    columns need comparable scales.

    Parameters
    ----------
    X : array-like of shape (n_samples,) or (n_samples, n_features)
        The rows.
    sample_weight : array-like of shape (n_samples,), optional
        Frequencies: a weight of 3 equals three copies of the row.

    Returns
    -------
    float
        The kernel's standard deviation.

    References
    ----------
    Wand, M. P. and Jones, M. C. (1995). Kernel Smoothing. Chapman and Hall.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> round(plugin_bandwidth(load_iris().data[:, 2]), 4)
    0.297
    """
    check_same_index(X, sample_weight=sample_weight)
    X = check_array(as_pandas(X), ensure_2d=False, dtype=np.float64, input_name="X")
    weights = frequency_weights(sample_weight, len(X))
    bandwidth = safe_plugin(X.reshape(len(X), -1)[weights > 0], weights[weights > 0])
    if not bandwidth:
        raise ValueError("All rows of X are identical, so they suggest no bandwidth.")
    return bandwidth


def neighbour_bandwidth(Z: Array) -> float:
    """The width at which a typical row's ``sqrt(n)``-th neighbour weighs 1/e of its nearest.

    Unlike the plug-in rule it ignores coordinates that hardly vary, which a learnt metric has many of.
    """
    Z = Z[:: max(1, len(Z) // MAX_NEIGHBOUR_ROWS)].astype(np.float64)
    probes = Z[:: max(1, len(Z) // 40)]
    squares = np.einsum("ij,ij->i", Z, Z) - 2 * probes @ Z.T
    squares.sort(axis=1)
    rank = min(len(Z) - 1, max(4, int(np.sqrt(len(Z)))))
    gaps = np.sort(squares[:, rank] - squares[:, min(1, rank - 1)])
    widest = squares[0, -1] - squares[0, 0]
    gap = gaps[len(gaps) // 2]
    return float(np.sqrt((gap if gap > 1e-9 * widest else widest / 16) / 2)) or 1.0
