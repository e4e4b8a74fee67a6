"""Least trimmed squares, by the FAST search and by a genetic one."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from bayesreduce.core.seeds import generator
from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import check_count
from bayesreduce.regression.cutoff import flag_residuals
from bayesreduce.regression.elemental import fits_through, smallest_absolute, spare_rows
from bayesreduce.regression.kernels import independent_rows, subset_squares
from bayesreduce.regression.method import Finding, check_rows, method
from bayesreduce.regression.problem import Problem
from bayesreduce.regression.subsets import SubsetFit, clean_fit, completed
from bayesreduce.scatter.base import checked_fraction, mask_of
from bayesreduce.scatter.factors import BiasCurves, consistency_factor, small_sample_factor, subset_size
from bayesreduce.scatter.search import Evaluate, ScoredSubsets, concentrate, fast_search, nearest, polish

CUTOFF = float(ndtri(0.9875))
_POLISH_CELLS = 30_000
_GENETIC_ROWS, _CROSSOVER, _MUTATION = 300, 0.9, 0.05

# Pison, Van Aelst and Willems's curves for the scale, with and without an intercept.
_RAW_BIAS = {
    True: BiasCurves(
        {1: [(0.630869218, 0.650789250), (0.565065391, 1.030441990)]},
        [
            (0.746945887, 0.562649372, 0.535478049, 0.543323462),
            (0.458580154, 1.122360711, 0.267178168, 1.102247878),
        ],
        (3, 5),
    ),
    False: BiasCurves(
        {1: [(-0.018177745, 0.697629772), (-0.310122739, 1.062416159)]},
        [
            (0.487338282, 0.405511279, 0.340762058, 0.379723605),
            (0.251778730, 0.883966932, 0.146660023, 0.862929403),
        ],
        (3, 5),
    ),
}
_REWEIGHTED_BIAS = {
    True: BiasCurves(
        {1: [(1.586096542, 1.463401625), (0.391653959, 1.031674875)]},
        [
            (0.773365716, 2.020139964, 0.337571679, 2.020374675),
            (0.474174841, 1.396817157, 0.276640353, 1.425432423),
        ],
        (3, 5),
    ),
    False: BiasCurves(
        {1: [(0.632985239, 1.403618798), (-0.642240989, 0.926325453)]},
        [
            (0.417574780, 1.839588763, 0.175753709, 1.831380950),
            (0.267522856, 1.175599845, 0.161200683, 1.216750199),
        ],
        (3, 5),
    ),
}


def squares_objective(problem: Problem) -> Evaluate:
    """A subset's residual sum of squares and the absolute residuals, for the concentration steps."""
    rows = np.ascontiguousarray(np.column_stack([problem.design, problem.y]))
    spare = spare_rows(problem, 64, np.random.default_rng(0))  # fixed, as some callers take no seed

    def evaluate(subsets: Array, pool: Array | None) -> tuple[Array, Array]:
        subsets = np.ascontiguousarray(subsets)
        spanning = independent_rows(problem.columns, subsets, spare, subsets[:, 0] + subsets[:, -1])
        sums, fits = subset_squares(rows, subsets, spanning)
        residuals = fits @ (rows if pool is None else rows.take(pool, axis=0)).T
        return sums, np.abs(residuals, out=residuals)

    return evaluate


def subset_fit(problem: Problem, subset: Array, evaluate: Evaluate) -> SubsetFit:
    """The accurate fit to a subset that the concentration steps ended on."""
    return SubsetFit(
        problem, completed(problem, mask_of(subset, problem.n), evaluate(subset[None], None)[1][0])
    )


def trimmed_squares(fit: SubsetFit, h: int) -> float:
    """The sum of the h smallest squared residuals, in the user's units."""
    return float(np.sum((smallest_absolute(fit.residuals.copy(), h) * fit.problem.y_unit) ** 2))


class ScaledFit(NamedTuple):
    """A fit, and a scale for its residuals that is consistent for normal errors."""

    fit: SubsetFit
    scale: float

    @property
    def scaled_residuals(self) -> Array:
        return self.fit.problem.scaled(self.fit.residuals, self.scale)

    @property
    def scores(self) -> Array:
        return np.abs(self.scaled_residuals)


def _trimming_factor(problem: Problem, kept: int, curves: dict[bool, BiasCurves], fraction: float) -> float:
    n, table = problem.n, problem.table
    small_sample = small_sample_factor(curves[table.intercept], n, max(table.Z.shape[1], 1), fraction)
    return 1.0 if kept == n else consistency_factor(1, kept / n) ** 0.5 * small_sample


def raw_lts(
    problem: Problem,
    rng: np.random.Generator,
    h: int | None = None,
    fraction: float = 0.5,
    n_starts: int = 500,
) -> ScaledFit:
    """The fit to the h rows with the least sum of squares."""
    n, p, h = problem.n, problem.p, h or problem.half
    problem.require_rows(2 * p, f"trimmed squares with {p} coefficients")
    evaluate = squares_objective(problem)
    found = fast_search(evaluate, n, h, p, n_starts, rng)
    found = polish(evaluate, found, n, min(n_starts, _POLISH_CELLS // n) if n <= 600 else 0, rng)
    fit = subset_fit(problem, found.subsets[0], evaluate)
    root_mean_square = np.sqrt(np.mean(smallest_absolute(fit.residuals.copy(), h) ** 2))
    return ScaledFit(
        fit, max(root_mean_square * _trimming_factor(problem, h, _RAW_BIAS, fraction), fit.least_scale)
    )


def reweighted(raw: ScaledFit, fraction: float = 0.5) -> ScaledFit:
    """Least squares on the rows that the raw fit accepts."""
    problem = raw.fit.problem
    fit = clean_fit(problem, raw.scores, CUTOFF)
    spread = fit.scale * np.sqrt((fit.size - problem.p) / max(fit.size - 1, 1))
    return ScaledFit(fit, spread * _trimming_factor(problem, fit.size, _REWEIGHTED_BIAS, fraction))


@method
def lts(
    problem: Problem,
    *,
    h: int | None = None,
    support_fraction: float | None = None,
    reweight: bool = True,
    n_starts: int = 500,
    random_state: Seed = None,
) -> Finding:
    """Least trimmed squares (Rousseeuw and Van Driessen): minimise the sum of the h smallest squares.

    ``objective``, ``subset``, ``raw_coef``, ``raw_intercept`` and ``raw_scale`` belong to that minimum.
    ``coef``, ``scale`` and the flags belong to least squares on the rows that it accepts, which is far more
    precise.

    Parameters
    ----------
    h : int, default=None
        The number of samples that the trimmed criterion covers. The default is ``(n + p + 1) // 2``, which
        gives the highest breakdown point.
    support_fraction : float, default=None
        The approximate proportion of samples to cover, from 0.5 to 1. It is an alternative to ``h``.
    reweight : bool, default=True
        With False, ``coef``, ``scale`` and the flags are those of the raw fit.
    n_starts : int, default=500
        The number of random starting subsets.
    random_state : int, Generator or None, default=None
        The seed of the random draws. Pass an integer for a reproducible result.

    References
    ----------
    .. [1] Rousseeuw and Van Driessen (2000), in Data Analysis, Springer, 335-346.

    Examples
    --------
    >>> from bayesreduce.datasets import load_frame
    >>> fit = lts("calls ~ year", data=load_frame("phones"), random_state=0)
    >>> fit.outliers, fit.raw_coef.round(5), round(fit.objective, 5)
    (array([13, 14, 15, 16, 17, 18, 19, 20]), array([1.16488]), 3.43133)
    """
    n, p, half = problem.n, problem.p, problem.half
    fraction = checked_fraction(support_fraction)
    if h is None:
        h = subset_size(n, p, fraction)
    elif support_fraction is None:
        h = check_rows(h, "h", half, p + 1, n)
        fraction = 0.5 + max(h - half, 0) / (2 * (n - half))
    else:
        raise ValueError("Give h or support_fraction, not both.")
    raw = raw_lts(problem, generator(random_state), h, fraction, check_count(n_starts, "n_starts"))
    final = reweighted(raw, fraction) if reweight else raw
    raw_coef, raw_intercept = problem.user_coefficients(raw.fit.beta)
    details = {
        "h": h,
        "subset": np.flatnonzero(raw.fit.members),
        "raw_coef": raw_coef,
        "raw_intercept": float(raw_intercept),
        "raw_scale": float(raw.scale * problem.y_unit),
        "scaled_residuals": final.scaled_residuals,
    }
    objective = trimmed_squares(raw.fit, h)
    return Finding(
        final.scores, CUTOFF, "|residual| / scale", final.fit.beta, final.scale, objective, details
    )


class _Costs:
    """The objective that concentration reaches from a fit's p nearest rows, remembered by those rows."""

    def __init__(self, problem: Problem, evaluate: Evaluate, h: int, pool: Array) -> None:
        self.problem, self.evaluate, self.pool = problem, evaluate, pool
        self.h = -(-h * len(pool) // problem.n)
        self.reached: dict[bytes, tuple[float, Array]] = {}

    def __call__(self, betas: Array) -> Array:
        problem, pool = self.problem, self.pool
        starts = pool[nearest(np.abs(problem.y[pool] - betas @ problem.columns[:, pool]), problem.p)]
        if new := {start.tobytes(): start for start in starts if start.tobytes() not in self.reached}:
            found = concentrate(self.evaluate, np.array(list(new.values())), problem.n, self.h, pool)
            self.reached.update(zip(new, zip(*found, strict=True), strict=True))
        return np.array([self.reached[start.tobytes()][0] for start in starts])


def _next_generation(population: Array, costs: _Costs, rng: np.random.Generator) -> Array:
    """Tournaments of two, linear crossover and normal mutation; the best member survives unchanged."""
    size, p = population.shape
    cost = costs(population)
    rivals = rng.integers(size, size=(2, 2, size // 2))
    parents = population[np.where(cost[rivals[0]] <= cost[rivals[1]], rivals[0], rivals[1])]
    crossing = rng.random(size // 2) < _CROSSOVER
    if crossing.any():
        a, b = parents[:, crossing]
        children = np.stack([(a + b) / 2, 1.5 * a - 0.5 * b, 1.5 * b - 0.5 * a])
        fittest = np.argsort(costs(children.reshape(-1, p)).reshape(3, -1), axis=0, kind="stable")[:2]
        children = np.take_along_axis(children, fittest[..., None], axis=0)
        noise = (rng.random(children.shape) < _MUTATION) * rng.standard_normal(children.shape)
        parents[:, crossing] = children + noise
    return np.vstack([population[cost.argmin()], parents.reshape(-1, p)])[:size]


@method
def galts(
    problem: Problem,
    *,
    h: int | None = None,
    population: int = 30,
    generations: int = 100,
    random_state: Seed = None,
) -> Finding:
    """Satman's (2012) genetic search for least trimmed squares. The fit is the raw one.

    Beyond 300 rows, the population evolves on a sample and its best subsets are concentrated on all rows.

    Parameters
    ----------
    h : int, default=None
        The number of samples that the trimmed criterion covers. The default is ``(n + p + 1) // 2``, which
        gives the highest breakdown point.
    population : int, default=30
        The number of candidate fits in each generation.
    generations : int, default=100
        The number of generations.
    random_state : int, Generator or None, default=None
        The seed of the random draws. Pass an integer for a reproducible result.

    References
    ----------
    .. [1] Satman (2012), Communications in Statistics: Simulation and Computation 41, 644-652.

    Examples
    --------
    >>> from bayesreduce.datasets import load
    >>> round(galts(*load("phones"), random_state=0).objective, 5)
    3.43133
    """
    n, p, rng = problem.n, problem.p, generator(random_state)
    h, evaluate = check_rows(h, "h", problem.half, p + 1, n), squares_objective(problem)
    pool = np.sort(rng.choice(n, min(n, max(_GENETIC_ROWS, 5 * p)), replace=False))
    costs = _Costs(problem, evaluate, h, pool)
    betas = fits_through(problem, rng.choice(pool, (check_count(population, "population"), p)), rng)
    for _ in range(check_count(generations, "generations")):
        betas = _next_generation(betas, costs, rng)
    finalists = ScoredSubsets(*map(np.array, zip(*costs.reached.values(), strict=True))).best(3)
    subset = concentrate(evaluate, finalists.subsets, n, h).best(1).subsets[0]
    fit = subset_fit(problem, subset, evaluate)
    return flag_residuals(problem, fit.beta, trimmed_squares(fit, h), h=h, subset=subset)
