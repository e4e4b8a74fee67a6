"""Least median of squares and least trimmed absolute deviations: searches among fits through p rows."""

from math import comb

import numpy as np

from bayesreduce.core.seeds import generator
from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import check_count
from bayesreduce.regression.cutoff import flag_residuals
from bayesreduce.regression.elemental import (
    Loss,
    all_if_cheap,
    best_fits,
    elemental_fits,
    fits_through,
    losses,
    order_statistic,
    smallest_absolute,
)
from bayesreduce.regression.method import Finding, check_rows, method
from bayesreduce.regression.problem import Problem
from bayesreduce.regression.quantile import quantile_fit
from bayesreduce.regression.subsets import completed, smallest

_MAX_EXACT_SUBSETS = 2_000_000
_SURVIVORS, _TRIALS, _ROUNDS = 20, 400, 25
_START_RESIDUALS, _SURVIVOR_RESIDUALS = 8_000_000, 200_000
_LTA_FINALISTS, _LTA_STEPS = 3, 10


def _window_widths(residuals: Array, h: int) -> Array:
    """Sort each fit's residuals in place, and measure every run of h of them."""
    residuals.sort(axis=-1)
    return residuals[..., h - 1 :] - residuals[..., : residuals.shape[-1] - h + 1]


def _shortest_half_width(residuals: Array, h: int) -> Array:
    return _window_widths(residuals, h).min(axis=-1) / 2


def _centred_on_shortest_window(problem: Problem, beta: Array, h: int) -> Array:
    if not problem.table.intercept:
        return beta
    residuals = problem.residuals(beta)
    first = _window_widths(residuals, h).argmin()
    return np.append(beta[0] + (residuals[first] + residuals[first + h - 1]) / 2, beta[1:])


def _improve(problem: Problem, betas: Array, loss: Loss, h: int, rng: np.random.Generator) -> Array:
    """Move the best fits part of the way to fits through rows that they cover, and keep what gains.

    With several regressors, the optimum is not among the fits through p rows.
    """
    for _ in range(_ROUNDS):
        leader = _centred_on_shortest_window(problem, betas[0], h)
        covered = np.flatnonzero(smallest(np.abs(problem.residuals(leader)), h))
        targets = fits_through(problem, rng.choice(covered, (_TRIALS, problem.p)), rng)
        origins = betas[rng.integers(len(betas), size=len(targets))]
        trials = origins + 10 ** rng.uniform(-2, 0, (len(targets), 1)) * (targets - origins)
        rivals = np.vstack([betas, best_fits(problem, trials, loss, h, len(betas), rng)])
        betas = rivals[
            np.argsort(losses(problem.columns, problem.y, rivals, loss, h), kind="stable")[: len(betas)]
        ]
    return betas


@method
def lms(
    problem: Problem, *, h: int | None = None, n_starts: int | None = None, random_state: Seed = None
) -> Finding:
    """Least median of squares (Rousseeuw 1984): minimise the h-th smallest squared residual.

    Parameters
    ----------
    h : int, default=None
        The rank of the squared residual that is minimised. The default is ``(n + 1) // 2``, and at least ``p
        + 1``.
    n_starts : int, default=None
        Fits through p rows to try: by default all where that is cheap, and otherwise 3,000 to 30,000.
    random_state : int, Generator or None, default=None
        The seed of the random draws. Pass an integer for a reproducible result.

    References
    ----------
    .. [1] Rousseeuw (1984), Journal of the American Statistical Association 79, 871-880.

    Examples
    --------
    >>> from bayesreduce.datasets import load
    >>> round(lms(*load("phones")).objective, 6)
    0.400056
    """
    n, p, rng = problem.n, problem.p, generator(random_state)
    h = check_rows(h, "h", max((n + 1) // 2, p + 1), p + 1, n)
    default = all_if_cheap(problem, int(np.clip(_START_RESIDUALS // (n * p), 3000, 30_000)))
    count = default if n_starts is None else check_count(n_starts, "n_starts")
    loss = _shortest_half_width if problem.table.intercept else order_statistic
    survivors = int(np.clip(_SURVIVOR_RESIDUALS // n, 4, _SURVIVORS))
    betas = best_fits(problem, elemental_fits(problem, count, rng), loss, h, survivors, rng)
    is_exact = problem.table.intercept and p <= 2 and count >= comb(n, p)
    beta = _centred_on_shortest_window(
        problem, (betas if is_exact else _improve(problem, betas, loss, h, rng))[0], h
    )
    return flag_residuals(
        problem, beta, (order_statistic(problem.residuals(beta), h) * problem.y_unit) ** 2, h=h
    )


def _trimmed_absolute_sum(residuals: Array, h: int) -> Array:
    return smallest_absolute(residuals, h).sum(axis=-1)


def _concentrate_absolute(problem: Problem, beta: Array, h: int) -> Array:
    """Refit by least absolute deviations on the h rows of least residual, while that gains."""
    for _ in range(_LTA_STEPS):
        sizes = np.abs(problem.residuals(beta))
        refit = quantile_fit(problem, 0.5, completed(problem, smallest(sizes, h), sizes))
        if _trimmed_absolute_sum(problem.residuals(refit), h) >= _trimmed_absolute_sum(sizes, h):
            break
        beta = refit
    return beta


@method
def lta(problem: Problem, *, h: int | None = None, exact: bool = False, random_state: Seed = None) -> Finding:
    """Least trimmed absolute deviations (Hawkins and Olive 1999): minimise the sum of the h smallest ``|r|``.

    Parameters
    ----------
    h : int, default=None
        The number of samples that the trimmed criterion covers. The default is ``(n + p + 1) // 2``, which
        gives the highest breakdown point.
    exact : bool, default=False
        Try every fit through p rows, one of which is the optimum; refused beyond 2,000,000 fits. This is done
        anyway where it is cheap. Otherwise 3,000 p random ones are tried and the best are concentrated.
    random_state : int, Generator or None, default=None
        The seed of the random draws. Pass an integer for a reproducible result.

    References
    ----------
    .. [1] Hawkins and Olive (1999), Computational Statistics and Data Analysis 32, 119-134.

    Examples
    --------
    >>> from bayesreduce.datasets import load
    >>> round(lta(*load("phones")).objective, 6)
    5.7
    """
    n, p, rng = problem.n, problem.p, generator(random_state)
    h = check_rows(h, "h", problem.half, p + 1, n)
    total = comb(n, p)
    if exact and total > _MAX_EXACT_SUBSETS:
        raise ValueError(
            f"exact=True would try every {p} of {n} rows; the limit is {_MAX_EXACT_SUBSETS:,} fits."
        )
    count = total if exact else all_if_cheap(problem, 3000 * min(p, 10))
    betas = best_fits(
        problem, elemental_fits(problem, count, rng), _trimmed_absolute_sum, h, _LTA_FINALISTS, rng
    )
    if count < total:
        betas = np.array([_concentrate_absolute(problem, beta, h) for beta in betas])
    beta = best_fits(problem, betas, _trimmed_absolute_sum, h, 1, rng)[0]
    objective = float(_trimmed_absolute_sum(problem.residuals(beta), h)) * problem.y_unit
    return flag_residuals(problem, beta, objective, h=h, exact=count >= total)
