"""Iteratively reweighted least squares: three ways to choose the weights."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_between, check_count
from bayesreduce.regression.cutoff import CUTOFF, flag_residuals, unless_clean
from bayesreduce.regression.hadi import hadi_search, leverage_space
from bayesreduce.regression.method import Finding, method
from bayesreduce.regression.problem import Problem
from bayesreduce.regression.subsets import full_fit, weighted_fit


def _reweight(
    problem: Problem, weights: Array, weights_of: Callable[[Array], Array], tolerance: float, max_rounds: int
) -> tuple[Array, dict[str, object]]:
    """Alternate fits and weights until the fitted values settle, relative to the median residual."""
    beta, converged, rounds = weighted_fit(problem, weights), False, 1
    sizes = np.abs(problem.residuals(beta))
    while not converged and rounds < check_count(max_rounds, "max_rounds"):
        typical = max(np.median(sizes), problem.resolution)
        weights = weights_of(np.maximum(sizes, typical) / typical)
        before, beta, rounds = beta, weighted_fit(problem, weights), rounds + 1
        sizes = np.abs(problem.residuals(beta))
        converged = np.abs(beta - before).max() <= max(tolerance * typical, problem.resolution / 100)
    if not converged:
        warnings.warn(f"The weights did not settle in {max_rounds} rounds.", ConvergenceWarning, stacklevel=4)
    return beta, {"weights": weights / weights.sum(), "rounds": rounds, "converged": bool(converged)}


@method
def cm97(problem: Problem, *, max_rounds: int = 1000) -> Finding:
    """Chatterjee and Mächler's (1997) weighted least squares. Groups of leverage points defeat it.

    Parameters
    ----------
    max_rounds : int, default=1000
        The maximum number of reweighting iterations.

    References
    ----------
    .. [1] Chatterjee and Mächler (1997), Communications in Statistics: Theory and Methods 26, 1381-1394.

    Examples
    --------
    >>> from bayesreduce.datasets import load
    >>> cm97(*load("stackloss")).coef.round(4)
    array([ 0.8393,  0.6323, -0.1132])
    """
    fit = full_fit(problem)
    first = 1 / np.maximum(fit.leverage, problem.p / problem.n)
    damping = np.maximum(fit.variance_ratio, 1e-6) ** 2  # a level's only row must still count
    beta, details = _reweight(problem, first, lambda sizes: damping / sizes, 1.5e-8, max_rounds)
    return flag_residuals(problem, beta, None, **details)


@method
def bch(problem: Problem, *, alpha: float = 0.05, max_rounds: int = 1000) -> Finding:
    """Billor, Chatterjee and Hadi's (2006) least squares, reweighted by residuals and robust distances.

    ``residual_shares`` and ``distance_shares`` are the coordinates of ``plots.plot_bch``.

    Parameters
    ----------
    alpha : float, default=0.05
        The level of ``hadi1994``, which supplies the distances.
    max_rounds : int, default=1000
        The maximum number of reweighting iterations.

    References
    ----------
    .. [1] Billor, Chatterjee and Hadi (2006), American Journal of Mathematical and Management Sciences 26,
           229-252.

    Examples
    --------
    >>> from bayesreduce.datasets import load
    >>> bch(*load("phones")).outliers
    array([13, 14, 15, 16, 17, 18, 19, 20])
    """
    basic, _ = hadi_search(leverage_space(problem), alpha)
    squared = basic.squared_distances
    proportions = squared / squared.sum()
    first = 1 / np.maximum(squared, max(np.median(np.sqrt(squared)) ** 2, problem.resolution))
    beta, details = _reweight(
        problem, first, lambda sizes: ((1 - proportions) / sizes**2) ** 2, 1e-6, max_rounds
    )
    sizes = np.abs(problem.residuals(beta))
    details |= {
        "residual_shares": sizes**2 / (sizes @ sizes or 1),
        "distance_shares": proportions,
        "subset": np.flatnonzero(basic.members),
    }
    return flag_residuals(problem, beta, None, **details)


@method
def ccf(
    problem: Problem, *, multiplier: float = 3.0, clip: float | None = None, max_rounds: int = 100
) -> Finding:
    """Minimise a sum of clipped squares, ``min(r**2, clip)`` (Barratt, Angeris and Boyd 2020).

    A local method that starts from least squares, so leverage points defeat it.

    Parameters
    ----------
    multiplier : float, default=3.0
        Without ``clip``, that is this multiple of the mean squared residual of least squares. Such a clip
        cuts into any sample, so the clipped rows are flagged only if one of them is far from the fit.
    clip : float, default=None
        The value at which the squared residuals are clipped, in the squared units of y.
    max_rounds : int, default=100
        The maximum number of reweighting iterations.

    References
    ----------
    .. [1] Barratt, Angeris and Boyd (2020), Optimization Letters 14, 2443-2459.

    Examples
    --------
    >>> from bayesreduce.datasets import load
    >>> ccf(*load("phones"), multiplier=2).outliers
    array([14, 15, 16, 17, 18, 19])
    """
    multiplier = check_between(multiplier, "multiplier")
    if clip is None:
        fit = full_fit(problem)
        limit = max(np.sqrt(multiplier * np.mean(fit.residuals**2)), CUTOFF * fit.least_scale)
    else:
        limit = np.sqrt(check_between(clip, "clip")) / problem.y_unit
    tenths = np.full(problem.n, 5.0)  # the weights move in steps of a tenth
    for _ in range(check_count(max_rounds, "max_rounds")):
        beta = weighted_fit(problem, tenths)
        sizes = np.abs(problem.residuals(beta))
        before, tenths = tenths, np.clip(tenths + np.where(sizes > limit, -1, 1), 0, 10)
        if (tenths == before).all():
            break
    objective = np.sum((np.minimum(sizes, limit) * problem.y_unit) ** 2)
    details = {"weights": tenths / 10, "clip": float(limit * problem.y_unit) ** 2}
    found = Finding(
        problem.scaled(sizes, limit) ** 2, 1, "squared residual / clip", beta, None, objective, details
    )
    return unless_clean(problem, found) if clip is None else found
