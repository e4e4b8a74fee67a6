"""Quantile regression and least absolute deviations, by a primal-dual interior point method."""

import numpy as np

from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_between
from bayesreduce.regression.cutoff import flag_residuals
from bayesreduce.regression.elemental import regular_grams
from bayesreduce.regression.method import Finding, method
from bayesreduce.regression.problem import Problem
from bayesreduce.regression.subsets import spanning_rows

_MAX_STEPS = 500
_GAP = 1e-11
_TO_BOUNDARY = 0.9995


def check_loss(residuals: Array, tau: float) -> float:
    return float(residuals @ (tau - (residuals < 0)))


def _step_length(values: Array, changes: Array) -> float:
    """The longest step, at most 1, that keeps ``values`` positive."""
    return _TO_BOUNDARY / max(float(-(changes / values).min()), _TO_BOUNDARY)


def _newton_direction(
    columns: Array, gram: Array, slack: Array, parts: Array, shortfall: Array, residuals: Array, aim: Array
) -> tuple[Array, Array, Array]:
    """Changes of the fit, the slacks and the residual parts that move ``slack * parts`` to ``aim``."""
    ratios, pulls = parts / slack, aim / slack
    weights = 1 / (ratios[0] + ratios[1])
    target = residuals + pulls[0] - pulls[1]
    change = np.linalg.solve(gram, columns @ (weights * target) - shortfall)
    slack_change = np.array([[1.0], [-1.0]]) * (weights * (target - change @ columns))
    return change, slack_change, pulls - parts - ratios * slack_change


def interior_point(columns: Array, y: Array, tau: float) -> Array:
    """Minimise the check loss by Mehrotra's predictor-corrector steps on the dual programme.

    The dual maximises y'a subject to X'a = (1 - tau) X'1 and 0 <= a <= 1. ``slack`` holds a and 1 - a,
    and ``parts`` the negative and positive parts of the residuals, which are their multipliers.
    """
    n = len(y)
    beta, residuals = np.zeros(len(columns)), y
    slack = np.repeat([[1 - tau], [tau]], n, axis=1)
    parts = np.maximum([-y, y], 0) + max(np.abs(y).mean(), _GAP)
    balance = columns @ slack[0]
    for _ in range(_MAX_STEPS):
        gap = np.vdot(slack, parts)
        # Measured against typical residuals: against their sum, one outlier would end the search early.
        if gap <= _GAP * n * min(tau, 1 - tau) * max(np.minimum(np.abs(residuals), 1).mean(), 1e-3):
            return beta
        gram = regular_grams(columns, 1 / (parts / slack).sum(axis=0, keepdims=True))[0]
        system = (columns, gram, slack, parts, balance - columns @ slack[0], residuals)
        _, slack_change, parts_change = _newton_direction(*system, np.zeros((2, 1)))
        predicted = np.vdot(
            slack + _step_length(slack, slack_change) * slack_change,
            parts + _step_length(parts, parts_change) * parts_change,
        )
        aim = (predicted / gap) ** 3 * gap / (2 * n) - slack_change * parts_change
        change, slack_change, parts_change = _newton_direction(*system, aim)
        length = _step_length(parts, parts_change)
        slack += _step_length(slack, slack_change) * slack_change
        parts += length * parts_change
        beta = beta + length * change
        residuals = y - beta @ columns
    raise ValueError(f"Quantile regression did not converge in {_MAX_STEPS} steps.")


def quantile_fit(problem: Problem, tau: float, rows: Array | slice = slice(None)) -> Array:
    """The regression quantile of some rows; exactly through p rows, unless the optimum is not unique."""
    columns, y = np.ascontiguousarray(problem.columns[:, rows]), problem.y[rows]
    beta = interior_point(columns, y, tau)
    residuals = problem.y - beta @ problem.columns
    nearest = spanning_rows(problem, np.argsort(np.abs(residuals)))
    vertex = np.linalg.solve(problem.design[nearest], problem.y[nearest])
    return vertex if check_loss(y - vertex @ columns, tau) <= check_loss(residuals[rows], tau) else beta


def _quantile_finding(problem: Problem, tau: float, loss_factor: float) -> Finding:
    beta = quantile_fit(problem, tau)
    return flag_residuals(
        problem, beta, loss_factor * check_loss(problem.residuals(beta), tau) * problem.y_unit
    )


@method
def quantileregression(problem: Problem, *, tau: float = 0.5) -> Finding:
    """Quantile regression: minimise the sum of ``r * (tau - (r < 0))``. Leverage points can break it.

    Parameters
    ----------
    tau : float, default=0.5
        The quantile, between 0 and 1.

    Examples
    --------
    >>> round(quantileregression([1, 2, 3, 4, 5], [2, 4, 6, 8, 30], tau=0.25).objective, 6)
    5.0
    """
    return _quantile_finding(problem, check_between(tau, "tau", 0, 1), 1)


@method
def lad(problem: Problem) -> Finding:
    """Least absolute deviations: minimise the sum of ``|r|``. Leverage points can break it.

    Examples
    --------
    >>> lad([1, 2, 3, 4, 5, 6], [2, 4, 30, 8, 10, 12]).outliers
    array([2])
    """
    return _quantile_finding(problem, 0.5, 2)
