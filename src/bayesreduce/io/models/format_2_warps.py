"""Monotone warps of columns toward the normal, for skew and heavy tails."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.special import ndtri

from bayesreduce.core.blocks import row_blocks
from bayesreduce.core.jit import REORDER_SUMS, compiled
from bayesreduce.core.state import State
from bayesreduce.core.types import Array
from bayesreduce.prepare.quantiles import Quantiles

EDGE = 0.02  # the lowest and highest rows get the normal scores of this share, whatever their number
MIN_GAIN = 0.06  # in the squared correlation of a column's quantiles with the normal's
MIN_CURE = 0.35  # the share of what that falls short of 1; humps are not cured by a bend
MIN_STEPS = 6.5  # a column that spans fewer of its least steps, as small counts do, has no tail
END_WEIGHT = 0.5
MAX_HALVINGS = 60


@dataclass(frozen=True, eq=False)
class AsinhWarp(State):
    """``asinh((x - centre) / scale) - offset`` for each of ``columns``: a line, then a logarithm."""

    columns: Array
    centre: Array
    scale: Array
    offset: Array

    def apply(self, cells: Any) -> Any:
        """A copy of the cells with these columns warped. Sparse cells need a warp that keeps 0."""
        warped = cells.copy()
        if issparse(cells):
            lines = _lines(self.columns, cells)
            entries = np.flatnonzero(lines >= 0)
            warped.data[entries] = self._curve(warped.data[entries], lines[entries])
        else:
            for rows in row_blocks(*cells.shape):
                block = warped[rows]
                _put(block, self.columns, self._curve(block.take(self.columns, axis=1), slice(None)))
        return warped

    def _curve(self, values: Array, lines: Any) -> Array:
        values -= self.centre[lines].astype(values.dtype)
        values /= self.scale[lines].astype(values.dtype)
        np.arcsinh(values, out=values)
        values -= self.offset[lines].astype(values.dtype)
        return values

    def keeping_zero(self, width: int) -> "AsinhWarp":
        """The same curves, moved to pass through the origin."""
        return replace(self, offset=np.arcsinh(-self.centre / self.scale))


@compiled()
def _put(cells: Array, columns: Array, values: Array) -> None:
    for row in range(len(cells)):
        for line, column in enumerate(columns):
            cells[row, column] = values[row, line]


def _lines(columns: Array, matrix: Any) -> Array:
    """For each stored entry, its column's position among ``columns``, or -1."""
    lines = np.full(matrix.shape[1], -1)
    lines[columns] = np.arange(len(columns))
    return lines[matrix.indices]


@dataclass(frozen=True, eq=False)
class RankWarp(State):
    """For each of ``columns``, the broken line from its ``values`` to its ``scores``.

    Past the first and last knots it goes on at the column's ``slopes``.
    """

    columns: Array
    values: Array
    scores: Array
    slopes: Array

    @cached_property
    def _gradients(self) -> Array:
        """The slope below the first knot, and after each."""
        runs = np.diff(self.values)
        inner = np.divide(np.diff(self.scores), runs, out=np.zeros(runs.shape), where=runs > 0)
        return np.column_stack([self.slopes, inner, self.slopes])

    def apply(self, cells: Any) -> Any:
        """A copy of the cells with these columns warped. Sparse cells need a warp that keeps 0."""
        warped = cells.copy()
        if issparse(cells):
            _warp_entries(warped.data, _lines(self.columns, cells), self.values, self.scores, self._gradients)
        else:
            _warp_columns(warped, self.columns, self.values, self.scores, self._gradients)
        return warped

    def keeping_zero(self, width: int) -> "RankWarp":
        """The same lines, moved to pass through the origin."""
        origin = self.apply(np.zeros((1, width)))[0, self.columns]
        return replace(self, scores=self.scores - origin[:, None])


@compiled(inline="always")
def _on_line(x: float, line: int, values: Array, scores: Array, gradients: Array) -> float:
    knot, span = 0, values.shape[1]
    while span > 1:
        half = span >> 1
        knot += half * (values[line, knot + half] <= x)
        span -= half
    return scores[line, knot] + (x - values[line, knot]) * gradients[line, knot + (x >= values[line, 0])]


@compiled()
def _warp_columns(cells: Array, columns: Array, values: Array, scores: Array, gradients: Array) -> None:
    for start in range(0, len(cells), 64):
        for line, column in enumerate(columns):
            for row in range(start, min(start + 64, len(cells))):
                cells[row, column] = _on_line(cells[row, column], line, values, scores, gradients)


@compiled()
def _warp_entries(entries: Array, lines: Array, values: Array, scores: Array, gradients: Array) -> None:
    for index, line in enumerate(lines):
        if line >= 0:
            entries[index] = _on_line(entries[index], line, values, scores, gradients)


def fit_rank_warp(quantiles: Quantiles, candidates: Array) -> RankWarp | None:
    """From the quantiles of every candidate column that varies to the normal scores of their ranks."""
    columns = np.flatnonzero(candidates & (quantiles.n_distinct > 1))
    values, scores = quantiles.values[columns], ndtri(EDGE + (1 - 2 * EDGE) * quantiles.shares[columns])
    slope = (scores[:, -1] - scores[:, 0]) / (values[:, -1] - values[:, 0])
    return RankWarp(columns, values, scores, slope) if len(columns) else None


def fit_asinh_warp(quantiles: Quantiles, candidates: Array) -> AsinhWarp | None:
    """A warp of the candidate columns whose normal quantile plot it straightens.

    The curve is centred at the end away from the longer tail, for skew, or at the median, for two long tails.
    """
    columns = np.flatnonzero(candidates & (quantiles.n_distinct > 2))
    values, scores = quantiles.values[columns], ndtri(quantiles.shares[columns]).astype(np.float32)
    width, median = values[:, -1] - values[:, 0], values[:, values.shape[1] // 2]
    plain = _straightness(((values - median[:, None]) / width[:, None]).astype(np.float32), scores)
    steps = np.diff(values)
    bent = (plain < 1 - MIN_GAIN) & ((steps > 0) & (steps * MIN_STEPS < width[:, None])).any(axis=1)
    columns, values, scores, width, median, plain = (
        part[bent] for part in (columns, values, scores, width, median, plain)
    )
    short_end = np.where(values[:, -1] - median > median - values[:, 0], values[:, 0], values[:, -1])
    (skewed, skewed_scale), (tailed, tailed_scale) = (
        _best_scale(((values - centre[:, None]) / width[:, None]).astype(np.float32), scores)
        for centre in (short_end, median)
    )
    centre, scale = np.where(tailed > skewed, [median, tailed_scale], [short_end, skewed_scale])
    gains = np.maximum(skewed, tailed) > plain + np.maximum(MIN_GAIN, MIN_CURE * (1 - plain))
    if not gains.any():
        return None
    return AsinhWarp(columns[gains], centre[gains], (scale * width)[gains], np.zeros(gains.sum()))


def _best_scale(offsets: Array, scores: Array) -> tuple[Array, Array]:
    """Each column's greatest straightness and its scale, found by halving from 1 while that helps."""
    # Far under the distance of the nearest other quantile, a scale would only pull one value from the rest.
    least = np.where(offsets != 0, np.abs(offsets), np.inf).min(axis=1, initial=np.inf) / 4
    best, scales, active = np.zeros(len(offsets)), np.ones(len(offsets)), np.arange(len(offsets))
    for scale in 0.5 ** np.arange(1, MAX_HALVINGS):
        if not len(active := active[least[active] <= scale]):
            break
        found = _straightness(np.arcsinh(offsets[active] / np.float32(scale)), scores[active])
        better = found > best[active]
        best[active[better]], scales[active[better]] = found[better], scale
        active = active[found > best[active] - 1e-3]
    return best, scales


@compiled(fastmath=REORDER_SUMS)
def _straightness(values: Array, scores: Array) -> Array:
    """The squared correlation of each row of values with its scores."""
    found, last = np.empty(len(values)), values.shape[1] - 1
    for line in range(len(values)):
        total = x = z = xx = zz = xz = 0.0
        for knot in range(last + 1):
            weight = END_WEIGHT if knot == 0 or knot == last else 1.0
            value, score = weight * values[line, knot], weight * scores[line, knot]
            total, x, z = total + weight, x + value, z + score
            xx, zz = xx + value * values[line, knot], zz + score * scores[line, knot]
            xz += value * scores[line, knot]
        found[line] = (xz - x * z / total) ** 2 / ((xx - x * x / total) * (zz - z * z / total))
    return found
