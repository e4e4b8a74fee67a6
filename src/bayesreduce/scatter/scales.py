"""Robust scales of single variables: MAD, Qn, tau and the univariate MCD.

The public functions take a vector, or a matrix whose columns are the variables. The ``sorted_*`` functions
take one sorted variable in each *row*, which is how the pairwise estimators call them.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from bayesreduce.core.jit import REORDER_SUMS, compiled
from bayesreduce.core.threads import thread_map
from bayesreduce.core.types import Array
from bayesreduce.scatter.factors import chi2_quantile

SortedScale = Callable[[Array], Array]

_QN_SMALL_SAMPLE = (
    0.399356,
    0.99365,
    0.51321,
    0.84401,
    0.6122,
    0.85877,
    0.66993,
    0.87344,
    0.72014,
    0.88906,
    0.75743,
)
_TAU_CONSISTENCY = 0.9247153922
_FALLBACK_LEVELS = np.r_[np.linspace(0.5, 0.95, 10), 0.9875, 1.0]
_CELLS_PER_BLOCK = 2**16
# Standardised values are clipped here, so that products of a few of them cannot overflow.
_LARGEST_SCORE = 1e50


@compiled()
def _kth_gaps(rows: Array) -> Array:
    """For each sorted row, find Qn's order statistic of the pairwise differences, in O(n) memory.

    The answer is bracketed by two actual differences. Each pass counts the differences up to a pivot, and
    moves one end of the bracket to the difference next to that pivot.
    """
    n = rows.shape[1]
    half = n // 2 + 1
    rank = half * (half - 1) // 2
    result = np.empty(len(rows))
    for index in range(len(rows)):
        x = rows[index]
        low, high = 0.0, np.inf
        for i in range(n - half + 1):
            high = min(high, x[i + half - 1] - x[i])
        count_low, count_high, passes = 0, 5 * rank // 2, 0
        while low < high:
            passes += 1
            fraction = 0.5 if passes % 4 == 0 else (rank - 0.5 - count_low) / (count_high - count_low)
            pivot = low + fraction * (high - low)
            if not pivot < high:
                pivot = low
            count, first, below, above = 0, 0, 0.0, np.inf
            for last in range(1, n):
                while x[last] - x[first] > pivot:
                    above = min(above, x[last] - x[first])
                    first += 1
                below = max(below, x[last] - x[first])
                if first:
                    above = min(above, x[last] - x[first - 1])
                count += last - first
            if count >= rank:
                high, count_high = below, count
            else:
                low, count_low = above, count
        result[index] = high
    return result


def sorted_qn(rows: Array) -> Array:
    n = rows.shape[1]
    if n == 1:
        return np.zeros(len(rows))
    if n <= 12:
        factor = _QN_SMALL_SAMPLE[n - 2]
    elif n % 2:
        factor = 1 / (1 + (1.60188 - 2.1284 / n - 5.172 / n**2) / n)
    else:
        factor = 1 / (1 + (3.67561 + 1.9654 / n + 6.987 / n**2 - 77 / n**3) / n)
    return 2.21914 * factor * _kth_gaps(rows)


@compiled()
def _kth_deviation(x: Array, centre: float, k: int) -> float:
    """The k-th smallest ``|x - centre|`` of sorted values, by bisection for the window of the k nearest."""
    low, high = 0, len(x) - k
    while low < high:
        middle = (low + high) // 2
        if centre - x[middle] > x[middle + k] - centre:
            low = middle + 1
        else:
            high = middle
    return max(centre - x[low], x[low + k - 1] - centre)


@compiled(fastmath=REORDER_SUMS)
def _tau(rows: Array) -> Array:
    """Median, bare MAD, tau location and tau scale of each sorted row."""
    n = rows.shape[1]
    result = np.zeros((4, len(rows)))
    for index in range(len(rows)):
        x = rows[index]
        median = 0.5 * (x[(n - 1) // 2] + x[n // 2])
        spread = 0.5 * (_kth_deviation(x, median, (n + 1) // 2) + _kth_deviation(x, median, n // 2 + 1))
        result[0, index], result[1, index], result[2, index] = median, spread, median
        if spread > 0:
            total = shift = clipped = 0.0
            for i in range(n):
                z = (x[i] - median) / (4.5 * spread)
                weight = (1 - z * z) ** 2 if z * z < 1 else 0.0
                total += weight
                shift += weight * (x[i] - median)
            location = median + shift / total
            for i in range(n):
                z = (x[i] - location) / spread
                clipped += z * z if z * z < 9 else 9.0
            result[2, index] = location
            result[3, index] = spread * np.sqrt(clipped / (n * _TAU_CONSISTENCY))
    return result


def sorted_mad(rows: Array) -> Array:
    return 1.4826 * _tau(rows)[1]


def sorted_tau(rows: Array) -> Array:
    return _tau(rows)[3]


def _by_column(statistic: SortedScale, x: ArrayLike) -> Any:
    """A statistic of sorted rows, applied to a vector or to the columns of a matrix."""
    values = np.asarray(x, dtype=np.float64)
    if values.ndim not in (1, 2) or not values.size or not np.isfinite(values).all():
        raise ValueError("A robust scale needs a non-empty vector or matrix without NaN or infinity.")
    variables = np.atleast_2d(values.T)
    step = max(1, _CELLS_PER_BLOCK // len(values))

    def block(start: int) -> Array:
        rows = np.array(variables[start : start + step], order="C")
        rows.sort()
        return statistic(rows)

    result = np.concatenate(thread_map(block, range(0, len(variables), step)), axis=-1)
    return result.T[0] if values.ndim == 1 else result


def mad(x: ArrayLike) -> Any:
    """Compute the median absolute deviation, times 1.4826 for consistency at the normal distribution.

    Parameters
    ----------
    x : array-like of shape (n_samples,) or (n_samples, n_features)
        A vector, or a matrix whose columns are treated separately.

    Returns
    -------
    float or ndarray of shape (n_features,)
        The scale of the vector, or of each column.

    Examples
    --------
    >>> print(round(mad([1, 2, 4, 7, 20]), 4))
    4.4478
    """
    return _by_column(sorted_mad, x)


def qn(x: ArrayLike) -> Any:
    """Compute the Qn estimator of scale, with its small-sample correction.

    It is 0 when about half of the values are tied; `location_and_scale` never is.

    Parameters
    ----------
    x : array-like of shape (n_samples,) or (n_samples, n_features)
        A vector, or a matrix whose columns are treated separately.

    Returns
    -------
    float or ndarray of shape (n_features,)
        The scale of the vector, or of each column.

    References
    ----------
    .. [1] Rousseeuw and Croux (1993).

    Examples
    --------
    >>> print(round(qn([1, 2, 4, 7, 20]), 4))
    5.6189
    """
    return _by_column(sorted_qn, x)


def tau(x: ArrayLike) -> tuple[Any, Any]:
    """Compute the tau estimators of location and scale, with the constants c1 = 4.5 and c2 = 3.

    Parameters
    ----------
    x : array-like of shape (n_samples,) or (n_samples, n_features)
        A vector, or a matrix whose columns are treated separately.

    Returns
    -------
    location : float or ndarray of shape (n_features,)
        The location of the vector, or of each column.
    scale : float or ndarray of shape (n_features,)
        The scale of the vector, or of each column.

    References
    ----------
    .. [1] Maronna and Zamar (2002).

    Examples
    --------
    >>> print(np.round(tau([1, 2, 4, 7, 20]), 4))
    [3.4917 4.6969]
    """
    location, scale = _by_column(_tau, x)[2:]
    return location, scale


def _scale_of_tied(deviations: Array) -> Array:
    """The first positive quantile of each row of absolute deviations, made consistent at the normal, or 0."""
    quantiles = np.quantile(deviations, _FALLBACK_LEVELS, axis=1)
    first = (quantiles > 0).argmax(axis=0)
    level = np.minimum(_FALLBACK_LEVELS[first], 0.9875)
    return quantiles[first, np.arange(len(deviations))] / ndtri((1 + level) / 2)


def location_and_scale(
    X: ArrayLike, scale: SortedScale = sorted_mad, constant: float = 1.0
) -> tuple[Any, Any]:
    """The median and a positive scale of a vector or of each column.

    Where ties make ``scale`` zero, the first positive quantile of ``|x - median|`` from 0.5 upward stands in,
    so that the result follows the units. A constant variable gets ``constant``.

    >>> print(np.round(location_and_scale([2, 2, 2, 2, 2, 3, 5]), 3))
    [2.    0.193]
    """

    def statistic(rows: Array) -> Array:
        n = rows.shape[1]
        median = 0.5 * (rows[:, (n - 1) // 2] + rows[:, n // 2])
        spread = scale(rows)
        rounding = 4 * np.spacing(np.abs(median))
        tied = spread <= rounding
        if tied.any():
            deviations = np.abs(rows[tied] - median[tied, None])
            spread[tied] = _scale_of_tied(np.where(deviations > rounding[tied, None], deviations, 0))
        return np.stack([median, np.where(spread > 0, spread, constant)])

    median, spread = _by_column(statistic, X)
    return median, spread


def standard_scores(X: Array, centre: Array, scale: Array) -> Array:
    """``(X - centre) / scale`` as a new C-ordered array whose squares are finite."""
    scores = np.subtract(X, centre, order="C")
    with np.errstate(over="ignore"):
        scores /= scale
    return np.clip(scores, -_LARGEST_SCORE, _LARGEST_SCORE, out=scores)


def standardise(X: Array, scale: SortedScale = sorted_mad) -> tuple[Array, Array, Array]:
    """The columns' robust standard scores, their medians and their scales."""
    centre, spread = location_and_scale(X, scale)
    return standard_scores(X, centre, spread), centre, spread


def pairwise_scatter(Z: Array, scale: SortedScale) -> Array:
    """The Gnanadesikan-Kettenring matrix ``(s(a + b)**2 - s(a - b)**2) / 4`` of standardised columns."""
    n, p = Z.shape
    variables = np.ascontiguousarray(Z.T)
    step = max(1, _CELLS_PER_BLOCK // (2 * n))
    matrix = np.eye(p)

    def fill(j: int) -> None:
        for start in range(0, j, step):
            stop = min(j, start + step)
            both = np.empty((2, stop - start, n))
            np.add(variables[j], variables[start:stop], out=both[0])
            np.subtract(variables[j], variables[start:stop], out=both[1])
            both.sort()
            of_sums, of_differences = scale(both.reshape(-1, n)).reshape(2, -1)
            matrix[j, start:stop] = matrix[start:stop, j] = (of_sums**2 - of_differences**2) / 4

    thread_map(fill, range(p - 1, 0, -1))
    return matrix


@compiled()
def tightest_window(x: Array, h: int) -> int:
    """Where the h consecutive sorted values of least variance begin; the middle one of tied windows.

    Sums run outward from the middle value, which every window holds, so no outlier spoils another's digits.
    """
    n = len(x)
    middle = min(n - h, h - 1)
    sums, squares = np.zeros(middle + 1), np.zeros(middle + 1)
    for i in range(middle - 1, -1, -1):
        sums[i] = sums[i + 1] + (x[i] - x[middle])
        squares[i] = squares[i + 1] + (x[i] - x[middle]) ** 2
    total = square = 0.0
    least, tied, starts = np.inf, 1, np.zeros(middle + 1, np.int64)
    for last in range(middle, middle + h):
        total += x[last] - x[middle]
        square += (x[last] - x[middle]) ** 2
        start = last - h + 1
        if start >= 0:
            variation = squares[start] + square - (sums[start] + total) ** 2 / h
            if variation < least * (1 - 1e-12):
                least, tied, starts[0] = variation, 1, start
            elif variation <= least * (1 + 1e-12):
                starts[tied] = start
                tied += 1
    return starts[(tied - 1) // 2]


@compiled(fastmath=REORDER_SUMS)
def _univariate_mcd(rows: Array, h: int, reach: float) -> Array:
    result = np.empty((2, len(rows)))
    for index in range(len(rows)):
        x = rows[index]
        start = tightest_window(x, h)
        centre = x[start]
        for i in range(start, start + h):
            centre += (x[i] - x[start]) / h
        radius = reach * _kth_deviation(x, centre, h)
        count = total = square = 0.0
        for i in range(len(x)):
            deviation = x[i] - centre
            if abs(deviation) <= radius:
                count += 1
                total += deviation
                square += deviation * deviation
        result[0, index] = centre + total / count
        result[1, index] = np.sqrt(max(0.0, square - total * total / count) / max(1.0, count - 1))
    return result


def univariate_mcd(x: ArrayLike, h: int) -> tuple[Any, Any]:
    """Reweighted MCD location and scale on h > n / 2 values, of a vector or of each column."""

    def statistic(rows: Array) -> Array:
        fraction = h / rows.shape[1]
        reach = np.sqrt(chi2_quantile(1, 0.975) / chi2_quantile(1, fraction)) if fraction < 0.975 else 1.0
        return _univariate_mcd(rows, h, reach)

    location, scale = _by_column(statistic, x)
    return location, scale
