"""The regressor on the axes: a Gaussian process stacked with a linear model, and intervals around them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.optimize import nnls
from scipy.special import ndtri

from bayesreduce.bpf import settings
from bayesreduce.bpf.likelihood import Blocks, best_scales
from bayesreduce.bpf.spread import Spread, log_sizes
from bayesreduce.bpf.task import Passes
from bayesreduce.core.blocks import row_blocks
from bayesreduce.core.matrices import limits_around, within_limits
from bayesreduce.core.sample import Sample, SampleSplit
from bayesreduce.core.state import State
from bayesreduce.core.threads import thread_map
from bayesreduce.core.types import Array
from bayesreduce.density import matern

MOST_EXACT_ROWS = 4000
MOST_DOUBLE_ROWS = 1000  # up to which the final model can afford double precision, whatever its noise
MOST_WORK, LEAST_CENTRES = 5e10, 400  # rows times centres squared, and the centres that any table gets
SINGLE_NOISE = 4e-7  # times the rows: the least noise with which single precision can factorise their kernels


@dataclass(frozen=True, eq=False)
class BaseRegressors(State):
    """A linear model and a process, of the response less ``mean``, on the coordinates less ``origin``.

    The process acts on those times ``scales``. Beyond the ``limits`` it goes on along its last secant.
    """

    origin: Array
    limits: Array
    mean: float
    slopes: Array
    scales: Array
    centres: Array
    coefficients: Array
    spread: Spread | None = None

    @classmethod
    def fit(cls, rows: Sample, passes: Passes | None = None, is_final: bool = False) -> Self:
        origin, mean = (
            np.average(rows.X, 0, rows.weights),
            float(np.average(rows.values, weights=rows.weights)),
        )
        Z, y, roots = rows.X - origin, rows.values - mean, np.sqrt(rows.weights)
        slopes = np.linalg.lstsq(Z * roots[:, None], y * roots, rcond=1e-6)[0]
        n_blocks, steps = settings.PROCESS_BLOCKS // 4, settings.PROCESS_STEPS // 4
        scales, noise = best_scales(Blocks(rows, n_blocks), np.ones(Z.shape[1]), steps)
        if is_final:
            scales, noise = best_scales(Blocks(rows, settings.PROCESS_BLOCKS, Z * scales), scales, 3 * steps)
        weights = rows.weights / np.bincount(rows.copies)[rows.copies]
        centres = Z * scales
        enough = len(Z) if is_final else settings.CENTRES * Z.shape[1] ** 2  # few axes need few centres
        if passes is None and len(Z) <= min(MOST_EXACT_ROWS, 3 * enough):
            is_single = noise > SINGLE_NOISE * len(Z) and not (is_final and len(Z) <= MOST_DOUBLE_ROWS)
            coefficients = _exact(centres, y, weights, noise, np.float32 if is_single else np.float64)
            residuals = coefficients * noise / weights
        else:
            centres, coefficients = _inducing(
                centres, y, weights, noise, passes, enough, (origin, scales, mean)
            )
        model = cls(origin, limits_around(rows.X, origin), mean, slopes, scales, centres, coefficients)
        if len(centres) < len(Z):
            Z, y = (part[:: -(-len(y) // settings.MANY_ROWS)] for part in (Z, y))
            residuals = y - model._process(Z)
        return replace(model, spread=Spread.of(Z, y - residuals, residuals))

    def _process(self, offsets: Array) -> Array:
        return matern.weighted_sums(offsets * self.scales, self.centres, self.coefficients)

    def means(self, Z: Array) -> Array:
        """Each model's prediction less ``mean``, of shape (2, n)."""
        offsets, held = Z - self.origin, within_limits(Z, self.origin, self.limits) - self.origin
        fitted = self._process(held)
        if len(beyond := np.flatnonzero((held != offsets).any(axis=1))):
            excess = np.linalg.norm(offsets[beyond], axis=1) / np.linalg.norm(held[beyond], axis=1) - 1
            rise = fitted[beyond] - self._process((1 - settings.SECANT) * held[beyond])
            fitted[beyond] += excess * rise / settings.SECANT
        return np.array([offsets @ self.slopes, fitted])

    def outputs(self, Z: Array) -> Array:
        """Of shape (5, n): the mean, the two `means`, and the two estimates of the spread."""
        assert self.spread is not None
        means = self.means(Z)
        return np.vstack([np.full(len(Z), self.mean), means, self.spread.predict(Z - self.origin, means[1])])


def _exact(Z: Array, y: Array, weights: Array, noise: float, dtype: type) -> Array:
    unit = np.abs(y).max() + 1e-300
    try:
        return unit * matern.exact_coefficients(Z.astype(dtype), y / unit, weights, noise)
    except np.linalg.LinAlgError:
        return _exact(Z, y, weights, noise * (1 if dtype is np.float32 else 10), np.float64)


def _equations(centres: Array, units: tuple[Any, Any, float], Z: Array, y: Array, weights: Array) -> Array:
    origin, scales, mean = units
    blocks = row_blocks(len(Z), len(centres), min_rows=1000)
    sums = (
        matern.normal_equations(centres, (Z[rows] - origin) * scales, y[rows] - mean, weights[rows])
        for rows in blocks
    )
    return np.asarray(sum(sums))


def _inducing(
    Z: Array,
    y: Array,
    weights: Array,
    noise: float,
    passes: Passes | None,
    most: int,
    units: tuple[Any, Any, float],
) -> tuple[Array, Array]:
    """Some of the rows as centres, fitted to all of the table's. Far rows lie apart, so more are taken."""
    n_rows, total = (len(Z), weights.sum()) if passes is None else np.sum(list(passes(_counts)), axis=0)
    count = int(min(max(np.sqrt(MOST_WORK / n_rows), LEAST_CENTRES), len(Z) / 2, most))
    inward = np.argsort(-np.einsum("ij,ij->i", Z, Z), kind="stable")
    centres = Z[inward[np.arange(count) + (np.linspace(0, 1, count) ** 2 * (len(Z) - count)).astype(int)]]
    sums = (
        [_equations(centres, (0, 1, 0), Z, y, weights)]
        if passes is None
        else passes(partial(_equations, centres, units))
    )
    return centres, matern.inducing_coefficients(centres, sums, noise * total / n_rows)


def _counts(Z: Array, y: Array, weights: Array) -> tuple[float, float]:
    return len(Z), weights.sum()


def _stacking_weights(estimates: Array, targets: Array, weights: Array, prior: Array) -> Array:
    """Non-negative least squares, drawn toward the prior weights as if by a few rows."""
    roots = np.sqrt(weights / weights.mean())
    pull = (
        np.sqrt(settings.STACKING_ROWS * np.mean(np.square(roots * (targets - prior @ estimates)))) + 1e-300
    )
    design = np.vstack([(estimates * roots).T / pull, np.eye(len(prior))])
    return nnls(design, np.r_[roots * targets / pull, prior])[0]


@dataclass(frozen=True, eq=False)
class Stack(State):
    """The weights of the base regressors' ``outputs``: two for the mean, and two for the log spread."""

    of_means: Array
    of_spreads: Array

    @classmethod
    def fit(cls, outputs: Array, y: Array, weights: Array) -> Self:
        of_means = _stacking_weights(outputs[1:3], y - outputs[0], weights, np.array([0.0, 1.0]))
        sizes = log_sizes(y - outputs[0] - of_means @ outputs[1:3])
        spreads = outputs[3:] - outputs[3:].mean(axis=1, keepdims=True)
        return cls(of_means, _stacking_weights(spreads, sizes, weights, np.full(2, 0.25)))

    def mean(self, outputs: Array) -> Array:
        return outputs[0] + self.of_means @ outputs[1:3]

    def log_spread(self, outputs: Array) -> Array:
        return self.of_spreads @ outputs[3:]


@dataclass(frozen=True, eq=False)
class ProcessRegressor(State):
    """Predictions from coordinates on the axes.

    ``errors`` are the held-out rows' residuals over their spread, ascending, and ``ranks`` their cumulative
    weights. ``bounds`` hold every prediction.
    """

    base: BaseRegressors
    stack: Stack
    errors: Array
    ranks: Array
    bounds: Array
    are_hard: Array

    @classmethod
    def of(cls, rows: Sample, splits: Sequence[SampleSplit], passes: Passes | None, bounds: Array) -> Self:
        """``splits`` are folds under maps that saw none of their test rows."""
        base = BaseRegressors.fit(rows, passes, is_final=True)
        outputs = np.hstack(
            thread_map(lambda split: BaseRegressors.fit(split[0]).outputs(split[1].X), splits)
        )
        y, weights = (
            np.concatenate([getattr(test, name) for _, test in splits]) for name in ("values", "weights")
        )
        stack = Stack.fit(outputs, y, weights)
        errors = (y - np.clip(stack.mean(outputs), *bounds)) / np.exp(stack.log_spread(outputs))
        order, n = np.argsort(errors), min(len(y), len(rows.X))
        errors *= 1 + settings.CHOSEN_ROWS / n
        ranks = (np.cumsum(weights[order]) / weights.sum() * n + 0.5 - n / len(y) / 2) / (n + 1)
        return cls(base, stack, errors[order], ranks, bounds, (bounds == 0) | np.isin(bounds, rows.values))

    @property
    def support(self) -> Array:
        """Of new responses: the ``bounds`` where they are hard, as at zero or at a cap."""
        return np.where(self.are_hard, self.bounds, [-np.inf, np.inf])

    def predict(self, Z: Array) -> Array:
        """The expected response of each row."""
        return np.clip(self.base.mean + self.stack.of_means @ self.base.means(Z), *self.bounds)

    def distribution(self, Z: Array) -> tuple[Array, Array]:
        """Each row's prediction, and the factor by which the ``errors`` scatter about it."""
        outputs = self.base.outputs(Z)
        return np.clip(self.stack.mean(outputs), *self.bounds), np.exp(self.stack.log_spread(outputs))

    def error_quantiles(self, levels: Array) -> Array:
        """Beyond the held-out rows' extremes, they grow as a normal's would."""
        wanted, known = ndtri(levels), ndtri(self.ranks)
        inside = np.clip(wanted, known[0], known[-1])
        return np.interp(inside, known, self.errors) + (wanted - inside) * np.ptp(self.errors) / np.ptp(known)
