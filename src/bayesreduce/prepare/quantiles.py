"""One sort of each column, from which come its inliers and their quantiles."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from bayesreduce.core.blocks import row_blocks
from bayesreduce.core.jit import compiled, subroutine
from bayesreduce.core.types import Array
from bayesreduce.prepare.settings import LEVELS, TAIL

N_KNOTS = len(LEVELS)


@dataclass(frozen=True, eq=False)
class Quantiles:
    """Each column's values at the ranks `LEVELS`, and the shares of their mid-ranks.

    ``reach`` has the distances below and above at which a further value would no longer join them.
    """

    values: Array
    shares: Array
    reach: Array
    n_distinct: Array

    def replaced(self, columns: Array, others: "Quantiles", chosen: Array) -> "Quantiles":
        """A copy in which these columns are the ``chosen`` ones of ``others``."""
        parts = {name: part.copy() for name, part in vars(self).items()}
        for name, part in parts.items():
            part[columns] = getattr(others, name)[chosen]
        return Quantiles(**parts)


def column_quantiles(cells: Any, weights: Array, inliers_only: bool) -> Quantiles:
    """Quantiles of the cells that are not blank, or of their inliers. An empty column gets zeros."""
    width = cells.shape[1]
    found = (np.zeros((width, N_KNOTS)), np.zeros((width, N_KNOTS)), np.zeros((width, 2)))
    n_distinct = np.zeros(width, np.intp)
    if issparse(cells):
        _summarise(*_sorted_sparse(cells, weights), inliers_only, *found, n_distinct)
    else:
        for block in row_blocks(width, len(cells), min_rows=16):
            parts = (part[block] for part in (*found, n_distinct))
            _summarise(*_sorted_dense(cells[:, block], weights), inliers_only, *parts)
    return Quantiles(*found, n_distinct)


def _sorted_dense(cells: Array, weights: Array) -> tuple[Array, Array, Array]:
    """The columns one after another, each sorted; their weights, or none if these are equal; their starts."""
    columns, starts = np.array(cells.T, np.float64, order="C"), np.arange(cells.shape[1] + 1) * len(cells)
    if weights.min() == weights.max():
        columns.sort()
        return columns.ravel(), np.zeros(0), starts
    order = columns.argsort()
    return np.take_along_axis(columns, order, axis=1).ravel(), weights[order].ravel(), starts


def _sorted_sparse(cells: Any, weights: Array) -> tuple[Array, Array, Array]:
    """As `_sorted_dense`, with one entry for all the zeros that a column does not store."""
    by_column, width = cells.tocsc(), cells.shape[1]
    stored, sizes = weights[by_column.indices], np.diff(by_column.indptr)
    has_zeros = sizes < cells.shape[0]
    zeros = weights.sum() - np.bincount(np.repeat(np.arange(width), sizes), stored, width)
    values = np.insert(by_column.data.astype(np.float64), by_column.indptr[:-1][has_zeros], 0)
    stored = np.insert(stored, by_column.indptr[:-1][has_zeros], zeros[has_zeros])
    starts = np.r_[0, np.cumsum(sizes + has_zeros)]
    _sort_segments(values, stored, starts)
    return values, stored, starts


@compiled()
def _sort_segments(values: Array, weights: Array, starts: Array) -> None:
    for segment in range(len(starts) - 1):
        start = starts[segment]
        order = start + np.argsort(values[start : starts[segment + 1]])
        sorted_values, sorted_weights = values[order], weights[order]
        for index in range(len(order)):
            values[start + index], weights[start + index] = sorted_values[index], sorted_weights[index]


def _summarise(ordered: Array, weights: Array, starts: Array, inliers_only: bool, *found: Array) -> None:
    longest = np.diff(starts).max(initial=0)
    _summarise_columns(
        ordered, weights, starts, inliers_only, np.empty(longest), np.zeros(longest + 1), *found
    )


@compiled(allocates=False)
def _summarise_columns(
    ordered: Array,
    weights: Array,
    starts: Array,
    inliers_only: bool,
    distinct: Array,
    below: Array,
    values: Array,
    shares: Array,
    reach: Array,
    n_distinct: Array,
) -> None:
    """``distinct`` takes each column's distinct values in turn, and ``below`` the weight under each."""
    for column in range(len(values)):
        count, total, last = 0, 0.0, np.nan
        for index in range(starts[column], starts[column + 1]):
            value = ordered[index]
            if np.isnan(value):
                break
            count += value != last
            total += weights[index] if len(weights) else 1.0
            distinct[count - 1], below[count], last = value, total, value
        if not count:
            continue
        low, high = _inlier_range(distinct, below, count) if inliers_only and count > 2 else (0, count - 1)
        n_distinct[column] = high - low + 1
        mass, at = below[high + 1] - below[low], low
        for knot in range(N_KNOTS):
            rank = below[low] + mass * (LEVELS[knot] + 1e-12)
            while at < high and below[at + 1] <= rank:
                at += 1
            values[column, knot] = distinct[at]
            shares[column, knot] = (0.5 * (below[at] + below[at + 1]) - below[low]) / mass
            if at > low and rank - below[at] < 2e-12 * mass:  # the rank falls between two values
                values[column, knot] = 0.5 * (distinct[at - 1] + distinct[at])
                shares[column, knot] = LEVELS[knot]
        reach[column, 0], reach[column, 1] = _reach(distinct, low, high)


@subroutine()
def _reach(distinct: Array, low: int, high: int) -> tuple[float, float]:
    """How far below and above the values ``low .. high`` another may lie. Few values say little of that."""
    distance = (distinct[high] - distinct[low]) * (2 + 130 / (high - low + 1) ** 2)
    return distance, distance


@subroutine()
def _inlier_range(distinct: Array, below: Array, count: int) -> tuple[int, int]:
    """The first and last of the values that the middle third reaches, growing a value at a time."""
    total, heaviest, most, second = below[count], 0, 0.0, 0.0
    for index in range(count):
        weight = below[index + 1] - below[index]
        if weight > most:
            heaviest, most, second = index, weight, most
        elif weight > second:
            second = weight
    # The commonest value may be a code or a floor, so it counts for no more than the next.
    excess = most - second
    tail, low, high = (total - excess) * (0.35 - 1e-12), 0, count - 1
    while below[low + 1] - excess * (heaviest <= low) < tail:
        low += 1
    while total - below[high] - excess * (heaviest >= high) < tail:
        high -= 1
    if low >= high:
        low = high = min(max(high, 1), count - 2)
        if distinct[low] - distinct[low - 1] < distinct[high + 1] - distinct[high]:
            low -= 1
        else:
            high += 1
    if 2 * most > total:
        low, high = min(low, heaviest), max(high, heaviest)
    while True:
        down, up = _reach(distinct, low, high)
        first, last = low, high
        while first > 0 and distinct[low] - distinct[first - 1] <= down:
            first -= 1
        while last < count - 1 and distinct[last + 1] - distinct[high] <= up:
            last += 1
        if first == low and last == high:
            first -= _is_cluster(below, 0, low, total)
            last += _is_cluster(below, high + 1, count, total)
            if first == low and last == high:
                return low, high
        low, high = first, last


@subroutine()
def _is_cluster(below: Array, start: int, stop: int, total: float) -> bool:
    most = 0.0
    for index in range(start, stop):
        most = max(most, below[index + 1] - below[index])
    return below[stop] - below[start] - most > TAIL * total
