"""The nearest rows in any table, by distances that are free of the columns' units."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from bayesreduce.core.blocks import row_blocks
from bayesreduce.core.settings import DOUBT, MIN_DIMENSION, N_PROBES
from bayesreduce.core.types import Array

Embedding: TypeAlias = Callable[[Any], Array]
"""From some rows of a table to points, which keep the rows' missing values."""

LEVEL_WIDTH, SKETCH_WIDTH = 8, 64  # of the random projections of levels, and of sparse rows


@dataclass(frozen=True, eq=False)
class Neighbours:
    """For each of the ``probes``, the ``positions`` of its nearest rows and their ``distances``, in order.

    ``typical`` is the median distance between two probes.
    """

    probes: Array
    positions: Array
    distances: Array
    typical: float


def draw_probes(n_rows: int, size: int = N_PROBES) -> Array:
    """The positions of the rows whose neighbours stand for those of all."""
    return np.sort(np.random.default_rng(0).choice(n_rows, min(n_rows, size), replace=False))


def nearest(
    X: Any, embed: Embedding, rows: Array, probes: Array, count: int, groups: Array | None = None
) -> Neighbours:
    """The ``count`` nearest to each probe, outside its own group. All positions count within ``rows``.

    The table is read once, in blocks. Where a probe has too few neighbours, the last distances are infinite.
    """
    points, groups = embed(X[rows[probes]]), np.arange(len(rows)) if groups is None else groups
    squares = squared_distances(points, points)
    typical = float(np.sqrt(max(np.median(squares[::4]), 1e-300)))
    squares[groups[probes, None] == groups[probes]] = np.inf
    squares = np.pad(squares, ((0, 0), (0, max(count - len(probes), 0))), constant_values=np.inf)
    kept = np.argpartition(squares, count - 1)[:, :count]
    best, positions = np.take_along_axis(squares, kept, 1), np.take(probes, kept, mode="clip")

    others = np.delete(np.arange(len(rows)), probes)
    for block in row_blocks(len(others), max(points.shape), min_rows=N_PROBES):
        squares = squared_distances(points, embed(X[rows[others[block]]]))
        # Few rows of a block are nearer than those found so far, so only they are sorted in.
        probe, other = np.divmod(np.flatnonzero(squares < best.max(axis=1, keepdims=True)), squares.shape[1])
        place = count + np.arange(len(probe)) - np.searchsorted(probe, probe)
        room = ((0, 0), (0, place.max(initial=count) + 1 - count))
        best, positions = np.pad(best, room, constant_values=np.inf), np.pad(positions, room)
        positions[probe, place] = new = others[block][other]
        best[probe, place] = np.where(groups[probes[probe]] == groups[new], np.inf, squares[probe, other])
        kept = np.argpartition(best, count - 1)[:, :count]
        best, positions = np.take_along_axis(best, kept, 1), np.take_along_axis(positions, kept, 1)
    order = np.argsort(best, axis=1)
    distances = np.sqrt(np.maximum(np.take_along_axis(best, order, 1), 0))
    return Neighbours(probes, np.take_along_axis(positions, order, 1), distances, typical)


def squared_distances(first: Array, second: Array) -> Array:
    """Between two sets of points. With missing values, it is scaled up from the columns that both have."""
    has_first, has_second = np.isfinite(first), np.isfinite(second)
    if has_first.all() and has_second.all():
        squares = first @ second.T
        squares *= -2
        squares += np.einsum("ij,ij->i", first, first)[:, None]
        squares += np.einsum("ij,ij->i", second, second)
        return squares
    first, second = np.where(has_first, first, 0.0), np.where(has_second, second, 0.0)
    squares = np.hstack([first**2, -2 * first, has_first]) @ np.hstack([has_second, second, second**2]).T
    shared = (has_first * 1.0) @ has_second.T
    either = has_first.sum(axis=1)[:, None] + has_second.sum(axis=1) - shared
    doubt = DOUBT * (1 - shared / np.maximum(either, 1))
    return first.shape[1] * (squares + 2 * doubt) / (shared + doubt)


def embeddings(X: Any, is_text: Array, distinct: Array) -> Iterator[Embedding]:
    """Ways to measure the distance between the rows of a `comparable_table`.

    One takes all columns, in standard deviations. Another, for tables with long tails or categories,
    takes the measurements alone with their tails drawn in: replicates may differ in a batch or an outlier.
    """
    rng = np.random.default_rng(0)
    if sparse.issparse(X):
        largest = abs(X).max(axis=0).toarray().ravel()
        sketch = rng.normal(size=(X.shape[1], SKETCH_WIDTH)) / np.where(largest > 0, largest, 1)[:, None]
        yield lambda block: _finite(block @ sketch)
        return
    low, high, mean, sd = _column_summary(X)
    probes = X[distinct[draw_probes(len(distinct))]].astype(np.float64, copy=False)
    is_flag = ~((probes > low) & (probes < high)).any(axis=0)
    # A flag counts 1 when it differs, however rare it is, or the rows of a rare level would seem close.
    scale = np.where((high > low) & ~is_text, np.where(is_flag, high - low, sd), np.inf)
    levels = rng.normal(size=(int(high[is_text].max(initial=0)) + 1, LEVEL_WIDTH)) / np.sqrt(LEVEL_WIDTH)

    def standardised(block: Array) -> Array:
        places = levels[block[:, is_text].astype(np.intp)].reshape(len(block), -1)
        points = block - mean
        points /= scale
        return np.hstack([points, places]) if places.size else points

    has_tails = (np.maximum(high - mean, mean - low) > min(6, 0.7 * np.sqrt(len(X))) * scale).any()
    if has_tails or is_text.any() or is_flag.any():
        yield from _of_measurements(probes, ~is_text & ~is_flag)
    yield standardised


def _of_measurements(probes: Array, is_candidate: Array) -> Iterator[Embedding]:
    ordered = np.sort(probes, axis=0)
    n_values = np.count_nonzero(ordered[1:] > ordered[:-1], axis=0) + 1
    measured = np.flatnonzero(is_candidate & (2 * n_values > len(probes)))
    if len(measured) >= MIN_DIMENSION:
        ordered = ordered[:, measured]
        ranks = np.outer([0.05, 0.5, 0.95], np.count_nonzero(np.isfinite(ordered), axis=0) - 1)
        lower, median, upper = np.take_along_axis(ordered, np.rint(ranks).astype(np.intp), axis=0)
        yield lambda block: np.arcsinh((block[:, measured] - median) * (3 / (upper - lower)))


def _finite(points: Array) -> Array:
    """The same array, with 0 for its missing values."""
    np.copyto(points, 0.0, where=~np.isfinite(points))
    return points


def _column_summary(X: Array) -> tuple[Array, Array, Array, Array]:
    """Each column's least and greatest value, mean and standard deviation, without its missing values."""
    blocks = row_blocks(*X.shape)
    low, high = np.full(X.shape[1], np.inf), np.full(X.shape[1], -np.inf)
    for rows in blocks:
        block = X[rows] if (finite := np.isfinite(X[rows])).all() else np.where(finite, X[rows], np.nan)
        low, high = np.fmin(low, np.fmin.reduce(block)), np.fmax(high, np.fmax.reduce(block))
    low, high = _finite(low), _finite(high)
    width = np.where(high > low, high - low, 1)
    count, total, squares = np.zeros((3, X.shape[1]))
    for rows in blocks:
        block = X[rows] - low
        block /= width
        count += np.isfinite(block).sum(axis=0)
        total += _finite(block).sum(axis=0)
        squares += np.einsum("ij,ij->j", block, block)
    mean, mean_square = total / np.maximum(count, 1), squares / np.maximum(count, 1)
    return low, high, low + width * mean, width * np.sqrt(np.maximum(mean_square - mean**2, 0))
