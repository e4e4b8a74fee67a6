"""The one transformation of a numeric column: a broken line through its quantiles, flat beyond the ends."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.special import ndtri

from bayesreduce.core.jit import compiled
from bayesreduce.core.state import State
from bayesreduce.core.types import Array
from bayesreduce.prepare.quantiles import Quantiles
from bayesreduce.prepare.settings import (
    FEWEST_ROWS,
    FEWEST_VALUES,
    LEAST_LOG_SCALE,
    LEVELS,
    N_RAMPS,
    SKEW_RANGE,
    STEEPEST,
    TAIL_SHARES,
)

N_BISECTIONS = 9  # find a logarithm's scale to about 1%


@dataclass(frozen=True, eq=False)
class Curves(State):
    """Curve i takes column ``columns[i]`` from ``knots[i]`` to ``values[i]``, and is linear in between."""

    columns: Array
    knots: Array
    values: Array

    @cached_property
    def _slopes(self) -> Array:
        """After each knot."""
        runs, slopes = np.diff(self.knots), np.zeros(self.knots.shape)
        np.divide(np.diff(self.values), runs, out=slopes[:, :-1], where=runs > 0)
        return slopes

    def _write(self, cells: Array, out: Array, places: Array) -> None:
        scratch = np.empty(128), np.empty(128, np.intp)
        _evaluate(cells, self.columns, self.knots, self.values, self._slopes, *scratch, out, places)

    def heights(self, cells: Array) -> Array:
        """A column for each curve."""
        out = np.empty((len(cells), len(self.columns)), cells.dtype)
        self._write(cells, out, np.arange(out.shape[1]))
        return out

    def apply(self, cells: Any) -> Any:
        """A copy of the cells with each curve in its column's place. Sparse cells need `keeping_zero`."""
        out = cells.copy()
        if issparse(cells):
            curve_of = np.full(cells.shape[1], -1)
            curve_of[self.columns] = np.arange(len(self.columns))
            _evaluate_entries(out.data, curve_of[cells.indices], self.knots, self.values, self._slopes)
        else:
            self._write(cells, out, self.columns)
        return out

    def keeping_zero(self, width: int) -> "Curves":
        """The same curves, moved to pass through the origin."""
        return replace(self, values=self.values - self.heights(np.zeros((1, width))).T)

    def take(self, curves: Array) -> "Curves":
        return Curves(self.columns[curves], self.knots[curves], self.values[curves])


@compiled(inline="always")
def _to_heights(xs: Array, counts: Array, knots: Array, values: Array, slopes: Array) -> None:
    """In place, on one curve. Counting the knots under many values at once is faster than bisection."""
    counts[: len(xs)] = 0
    for knot in knots[1:]:
        for index in range(len(xs)):
            counts[index] += knot <= xs[index]
    for index in range(len(xs)):
        at = counts[index]
        run = xs[index] - knots[at]
        xs[index] = values[at] + (0.0 if run < 0 else run) * slopes[at]  # NaN stays NaN


@compiled(allocates=False)
def _evaluate(
    cells: Array,
    columns: Array,
    knots: Array,
    values: Array,
    slopes: Array,
    buffer: Array,
    counts: Array,
    out: Array,
    places: Array,
) -> None:
    for start in range(0, len(cells), len(buffer)):
        xs = buffer[: len(cells) - start]
        for curve, column in enumerate(columns):
            for index in range(len(xs)):
                xs[index] = cells[start + index, column]
            _to_heights(xs, counts, knots[curve], values[curve], slopes[curve])
            for index in range(len(xs)):
                out[start + index, places[curve]] = xs[index]


@compiled()
def _evaluate_entries(entries: Array, curves: Array, knots: Array, values: Array, slopes: Array) -> None:
    for index, curve in enumerate(curves):
        if curve >= 0:
            at = np.searchsorted(knots[curve, 1:], entries[index], "right")
            run = entries[index] - knots[curve, at]
            entries[index] = values[curve, at] + (0.0 if run < 0 else run) * slopes[curve, at]


def _skew(knots: Array) -> Array:
    """The greater of the absolute L-skewness and the L-kurtosis (Hosking 1990), from rows of quantiles."""
    u = (LEVELS[1:] + LEVELS[:-1]) / 2
    kernels = np.array([np.ones(len(u)), 2 * u - 1, 5 * u**2 - 5 * u + 1]) * u * (1 - u)
    scale, skewness, kurtosis = kernels @ np.diff(knots).T
    return np.maximum(np.abs(skewness), kurtosis) / (scale + 1e-300)


def _modulus(x: Array) -> Array:
    """A line near 0 and a logarithm far from it (John and Draper 1980)."""
    return np.copysign(np.log1p(np.abs(x)), x)


def _straightest(offsets: Array, scores: Array) -> tuple[Array, Array]:
    """The scale of `_modulus` at which each column correlates most with its scores, and a multiple of that.

    It is found by bisection on the sign of the correlation's derivative. The offsets are at most 1 in size.
    """
    sizes, signs = np.abs(offsets, dtype=np.float32), np.sign(offsets, dtype=np.float32)
    scores, dot = (scores - scores.mean(axis=0)).astype(np.float32), partial(np.einsum, "ij,ij->j")
    upper = np.ones(sizes.shape[1], np.float32)
    lower = LEAST_LOG_SCALE * np.where(sizes > 1e-30, sizes, 1).min(axis=0)
    for _ in range(N_BISECTIONS):
        scales = np.sqrt(lower) * np.sqrt(upper)
        ratios = 1 + sizes / scales
        heights, derivatives = signs * np.log(ratios), signs / ratios - signs
        heights -= heights.mean(axis=0)
        product, square = dot(heights, scores), dot(heights, heights)
        rises = dot(derivatives, scores) * square > dot(derivatives, heights) * product
        lower, upper = np.where(rises, scales, lower), np.where(rises, upper, scales)
    return scales, product / np.sqrt(square + 1e-30)


def _log_scale(values: Array, scores: Array) -> tuple[Array, Array]:
    """For rows of quantiles, the centre and scale under which `_modulus` best straightens their normal plot.

    Centred at the end of the shorter tail, it is a shifted logarithm; at the median, it shortens both tails.
    """
    low, median, high = values[:, [0, values.shape[1] // 2, -1]].T
    end, width = np.where(high - median > median - low, low, high), np.where(high > low, high - low, 1)
    values, scores = np.ascontiguousarray(values.T), np.ascontiguousarray(scores.T)
    (one, one_fit), (two, two_fit) = (_straightest((values - c) / width, scores) for c in (end, median))
    centres, scales = np.where(two_fit > one_fit, [median, two], [end, one])
    return centres[:, None], (scales * width)[:, None]


def toward_normal(
    quantiles: Quantiles,
    candidates: Array,
    fully: bool,
    inliers: Quantiles | None = None,
    informative: Any = False,
) -> Curves | None:
    """Monotone curves between the identity and a logarithm: the nearer to that, the more skewed the column.

    Each step of a curve is a weighted geometric mean of the column's step and the logarithm's, which gives
    the Box-Cox family. Unlike normal scores, that keeps a column's humps apart and does not follow the noise
    of its quantiles. With ``fully``, every column gets its normal scores.

    The skew is that of the ``inliers``. Far values are brought nearer, unless their column is marked as
    ``informative``: one in which they are associated with the target.
    """
    columns = np.flatnonzero(candidates & (quantiles.n_distinct >= (2 if fully else FEWEST_VALUES)))
    inliers = inliers or quantiles
    powers = np.ones(len(columns)) if fully else np.interp(_skew(inliers.values[columns]), SKEW_RANGE, (0, 1))
    is_capped = ~np.broadcast_to(informative, len(candidates))[columns]
    is_bent = (powers > 0) | (is_capped & (inliers.n_distinct < quantiles.n_distinct)[columns])
    columns, powers, limits = (
        columns[is_bent],
        powers[is_bent, None],
        np.where(is_capped, STEEPEST, 1e9)[is_bent, None],
    )
    if not len(columns):
        return None
    knots, scores = quantiles.values[columns], ndtri(quantiles.shares[columns])
    runs, rises = np.diff(knots), np.diff(scores)
    is_step = (runs > 0) & (rises > 0)
    if fully:
        runs = rises
    else:
        centres, scales = _log_scale(inliers.values[columns], ndtri(inliers.shares[columns]))
        runs = runs ** (1 - powers) * np.diff(_modulus((knots - centres) / scales)) ** powers
    slopes = np.divide(runs, rises, out=np.full(runs.shape, np.inf), where=is_step)
    middle = np.take_along_axis(np.sort(slopes), is_step.sum(axis=1, keepdims=True) // 2, axis=1)
    steps = np.minimum(slopes / middle, limits) * rises * is_step
    return Curves(columns, knots, scores[:, :1] + np.c_[np.zeros(len(knots)), steps.cumsum(axis=1)])


def ramps(features: Array, columns: Array, weights: Array, tails: bool = False) -> Curves:
    """A basis for any curve of these columns: ramps between quantiles, less their straight part.

    With ``tails``, the outermost ramps are halved for as long as they keep a few rows.
    """
    outer = TAIL_SHARES[(len(features) * TAIL_SHARES >= FEWEST_ROWS) & tails]
    levels, parts = np.sort(np.r_[np.linspace(0, 1, N_RAMPS + 1), outer, 1 - outer]), []
    for column in columns.tolist():
        x = features[:, column].astype(np.float64)
        knots = np.quantile(x, levels, weights=weights, method="inverted_cdf")
        values = np.array([knots > knot for knot in np.unique(knots)[:-1]], np.float64).reshape(
            -1, len(knots)
        )
        basis = Curves(np.zeros(len(values), np.intp), np.tile(knots, (len(values), 1)), values)
        heights, centre = basis.heights(x[:, None]), np.average(x, weights=weights)
        deviations = weights * (x - centre)
        slopes = deviations @ heights / (deviations @ (x - centre))
        values -= np.average(heights, 0, weights)[:, None] + np.outer(slopes, knots - centre)
        parts.append((np.full(len(values), column), basis.knots, values))
    return Curves(*map(np.concatenate, zip(*parts, strict=True)))
