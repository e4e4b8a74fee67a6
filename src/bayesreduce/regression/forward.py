"""Forward searches in regression: a clean subset grows until only outliers are left outside."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from bayesreduce.core.seeds import generator
from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import check_between, check_choice, check_count
from bayesreduce.regression.cutoff import confirmed
from bayesreduce.regression.elemental import (
    best_fits,
    elemental_fits,
    in_blocks,
    order_statistic,
    regular_grams,
)
from bayesreduce.regression.hadi import bacon_distances, leverage_space
from bayesreduce.regression.method import Finding, check_rows, method
from bayesreduce.regression.problem import Problem
from bayesreduce.regression.subsets import (
    SubsetFit,
    completed,
    fit_smallest,
    full_fit,
    grow,
    grow_until_gap,
    iterate_to_fixed_subset,
    next_size,
    smallest,
    upper_t,
)
from bayesreduce.regression.trimmed import raw_lts

_STUDENTISED_RULE = "|studentised residual from the clean subset|"
_ATKINSON_RESIDUALS, _ATKINSON_LEAST_STARTS = 10_000_000, 5


def _adjusted(fit: SubsetFit) -> Array:
    return fit.adjusted


def _studentised(fit: SubsetFit) -> Array:
    return fit.studentised


def _cutoffs(problem: Problem, alpha: float) -> Callable[[int], float]:
    """The Bonferroni bound for the next row to join a subset, by the subset's size."""
    alpha = check_between(alpha, "alpha", 0, 1)
    return lambda m: upper_t(m - problem.p, alpha / (2 * (m + 1)))


def _finding(fit: SubsetFit, cutoff: float, **details: Any) -> Finding:
    details |= {
        "subset": np.flatnonzero(fit.members),
        "scaled_residuals": np.sign(fit.residuals) * fit.studentised,
    }
    return Finding(fit.studentised, cutoff, _STUDENTISED_RULE, scale=fit.scale, details=details)


def _given_subset(problem: Problem, start: Any) -> SubsetFit:
    rows = np.unique(start)
    if rows.dtype.kind not in "iu" or len(rows) <= problem.p or rows[0] < 0 or rows[-1] >= problem.n:
        raise ValueError(
            f"start must hold more than {problem.p} distinct row positions from 0 to {problem.n - 1}."
        )
    return SubsetFit(
        problem, completed(problem, np.isin(np.arange(problem.n), rows), full_fit(problem).adjusted)
    )


@method
def hs93(problem: Problem, *, alpha: float = 0.05, start: Any = "ols", random_state: Seed = None) -> Finding:
    """Hadi and Simonoff's (1993) forward search, with a t test for each row that would join.

    Parameters
    ----------
    alpha : float, default=0.05
        The nominal chance of flagging anything in a clean sample.
    start : "ols", "lts" or row positions, default="ols"
        The paper grows the basic subset from the rows that least squares fits best, which a group of leverage
        points can mislead. ``"lts"`` takes the LTS subset instead.
    random_state : int, Generator or None, default=None
        Used by ``start="lts"`` only.

    References
    ----------
    .. [1] Hadi and Simonoff (1993), Journal of the American Statistical Association 88, 1264-1272.

    Examples
    --------
    >>> from bayesreduce.datasets import load
    >>> hs93(*load("stackloss")).outliers
    array([ 0,  2,  3, 20])
    """
    cutoff_at, first = _cutoffs(problem, alpha), problem.p + 1
    if not isinstance(start, str):
        basic = _given_subset(problem, start)
    elif start == "lts":
        basic = raw_lts(problem, generator(random_state)).fit
    else:
        check_choice(start, "start", ("ols", "lts"))
        basic = grow(problem, full_fit(problem).adjusted, _adjusted, first, max(problem.half - 1, first))
    fit = grow_until_gap(basic, _studentised, cutoff_at)
    return _finding(fit, cutoff_at(fit.size))


@method
def bacon(
    problem: Problem, *, m: int | None = None, alpha: float = 0.05, start: str = "mahalanobis"
) -> Finding:
    """BACON (Billor, Hadi and Velleman 2000): from rows that are central in X, admit whole blocks at a time.

    Parameters
    ----------
    m : int, default=None
        The size of the first subset of both stages; by default four rows a column, within n / 20 to n / 2.
        Fewer of the central rows of a long table are too close together to show the slopes.
    alpha : float, default=0.05
        The significance level of the cutoffs.
    start : {"mahalanobis", "median"}, default="mahalanobis"
        Rank rows first by classical distance, or by the more robust distance from the medians.

    References
    ----------
    .. [1] Billor, Hadi and Velleman (2000), Computational Statistics and Data Analysis 34, 279-298.

    Examples
    --------
    >>> from bayesreduce.datasets import load
    >>> bacon(*load("hbk")).outliers
    array([0, 1, 2, 3, 4, 5, 6, 7, 8, 9])
    """
    check_choice(start, "start", ("mahalanobis", "median"))
    n, p, space, cutoff_at = problem.n, problem.p, leverage_space(problem), _cutoffs(problem, alpha)
    first_m, second_m = (
        check_rows(m, "m", max(min(4 * columns, n // 2), columns + 1, n // 20), p + 1, n)
        for columns in (space.p - 1, p)
    )
    squared = bacon_distances(space, first_m, start, alpha)
    basic = grow(problem, fit_smallest(problem, squared, second_m).adjusted, _adjusted, p + 1, second_m)
    fit = iterate_to_fixed_subset(basic, _studentised, cutoff_at)
    return _finding(fit, cutoff_at(fit.size), distances=np.sqrt(squared))


def _search_sizes(problem: Problem) -> list[int]:
    sizes = [problem.p]
    while sizes[-1] < problem.n:
        sizes.append(next_size(sizes[-1], problem.n))
    return sizes


def _searches(problem: Problem, betas: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Searches from several fits at once: at each size, the fits, their sigmas and adjusted residuals."""
    columns = problem.columns
    residuals = problem.y - betas @ columns
    keys = np.abs(residuals)
    for m in _search_sizes(problem):
        members = smallest(keys, m)
        inverse_roots = np.linalg.inv(np.linalg.cholesky(regular_grams(columns, members)))
        whitened = inverse_roots @ columns
        betas = betas + np.einsum(
            "kji,kj->ki", inverse_roots, np.einsum("kji,ki->kj", whitened, members * residuals)
        )
        residuals = problem.y - betas @ columns
        leverage, sizes = np.einsum("kji,kji->ki", whitened, whitened), np.abs(residuals)
        adjusted = sizes / np.sqrt(np.maximum(1 + np.where(members, -leverage, leverage), 1e-6))
        keys = np.where(members, sizes, adjusted)
        # A singular subset, whose leverages sum to less than p, would hide the rows outside its span.
        is_regular = np.einsum("ki,ki->k", leverage, members) > problem.p - 0.5
        yield betas, np.where(is_regular, order_statistic(sizes, problem.half), np.inf), adjusted


@method
def atkinson94(
    problem: Problem,
    *,
    crit: float = 3.0,
    confirm: bool = True,
    n_starts: int | None = None,
    random_state: Seed = None,
) -> Finding:
    """Atkinson's (1994) forward searches from random starts, judged at the step of least median residual.

    ``objective`` is that h-th smallest absolute residual, sigma. ``stalactite`` holds the winning search's
    scaled residuals, one row for each of ``sizes``; ``plots.plot_stalactite`` draws it.

    Parameters
    ----------
    crit : float, default=3.0
        The cut-off for adjusted residuals over sigma.
    confirm : bool, default=True
        Three sigmas are only two standard deviations of the errors, and fewer in small samples. By default, a
        flagged row must therefore also lie more than three robust scales from the centre of the residuals.
        False gives the paper's flags.
    n_starts : int, default=None
        By default min(500 p, 3000). Where that is costly, fewer are run: the best by their first sigma.
    random_state : int, Generator or None, default=None
        The seed of the random draws. Pass an integer for a reproducible result.

    References
    ----------
    .. [1] Atkinson (1994), Journal of the American Statistical Association 89, 1329-1339.

    Examples
    --------
    >>> from bayesreduce.datasets import load
    >>> atkinson94(*load("hbk"), n_starts=100, random_state=0).outliers
    array([0, 1, 2, 3, 4, 5, 6, 7, 8, 9])
    """
    crit, rng, sizes = check_between(crit, "crit"), generator(random_state), _search_sizes(problem)
    if n_starts is None:
        affordable = max(_ATKINSON_RESIDUALS // (len(sizes) * problem.n * problem.p), _ATKINSON_LEAST_STARTS)
        starts = elemental_fits(problem, min(500 * problem.p, 3000), rng)
        starts = best_fits(problem, starts, order_statistic, problem.half, affordable, rng)
    else:
        starts = elemental_fits(problem, check_count(n_starts, "n_starts"), rng)

    def least_sigmas(block: Array) -> Array:
        return np.min([sigmas for _, sigmas, _ in _searches(problem, block)], axis=0)

    winner = starts[in_blocks(least_sigmas, starts, problem.n * problem.p // 2).argmin()]
    betas, sigmas, adjusted = (
        np.concatenate(part) for part in zip(*_searches(problem, winner[None]), strict=True)
    )
    best = int(np.maximum(sigmas, problem.resolution).argmin())
    stalactite = problem.scaled(adjusted, sigmas[:, None])
    details = {
        "stalactite": stalactite,
        "sizes": np.array(sizes),
        "best_size": sizes[best],
        "n_starts": len(starts),
    }
    rule, sigma = "|adjusted residual| / sigma", sigmas[best]
    found = Finding(stalactite[best], crit, rule, betas[best], sigma, sigma * problem.y_unit, details)
    return confirmed(problem, found, betas[best]) if confirm else found
