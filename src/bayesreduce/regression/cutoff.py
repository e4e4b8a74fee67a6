"""The outlier cutoff on residuals, for the methods that give a fit but no rule of their own."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import chdtr

from bayesreduce.core.types import Array
from bayesreduce.regression.elemental import order_statistic
from bayesreduce.regression.method import Finding
from bayesreduce.regression.problem import Problem
from bayesreduce.regression.subsets import clean_fit, upper_t
from bayesreduce.scatter.factors import consistency_factor
from bayesreduce.scatter.scales import tightest_window

CUTOFF = 3.0
_REACH = 2.5
_MAD_TO_SD = 1.4826


def reweighted_moments(values: Array, n_fitted: int, least: float = 0.0) -> tuple[float, float]:
    """The mean and standard deviation of the values that lie within 2.5 such deviations of that mean.

    They are iterated from the tightest half, always rest on a majority, and the deviation is at least
    ``least``. That of the half alone is far too small after a trimmed fit, which chose half for being close.
    """
    half = (len(values) + n_fitted + 1) // 2
    factor = consistency_factor(1, float(chdtr(1, _REACH**2)))
    ordered = np.sort(values)
    centre = float(ordered[tightest_window(ordered, half) :][:half].mean())
    scale = max(least, _MAD_TO_SD * float(order_statistic(values - centre, half)))
    for _ in range(100):
        sizes = np.abs(values - centre)
        kept = values[sizes <= max(_REACH * scale, float(order_statistic(sizes.copy(), half)))]
        before = centre, scale
        centre, scale = float(kept.mean()), max(least, float(np.sqrt(factor * kept.var(ddof=n_fitted))))
        if (centre, scale) == before:
            break
    return centre, scale


def flag_residuals(problem: Problem, beta: Array, objective: float | None = None, **details: Any) -> Finding:
    """Flag the rows whose residual is more than three robust scales from the robust centre."""
    residuals = problem.residuals(beta)
    centre, scale = reweighted_moments(residuals, problem.p, problem.least_scale(residuals))
    scores = np.abs(problem.scaled(residuals - centre, scale))
    return Finding(scores, CUTOFF, "|residual - typical residual| / scale", beta, scale, objective, details)


def unless_clean(problem: Problem, finding: Finding) -> Finding:
    """For a rule that flags rows of any sample: flag none, unless one fails Bonferroni's test at 5%."""
    flagged = finding.scores > finding.cutoff
    scores = flag_residuals(problem, clean_fit(problem, finding.scores, finding.cutoff).beta).scores
    if not flagged.any() or scores[flagged].max() > upper_t(problem.n - problem.p, 0.025 / problem.n):
        return finding
    return replace(finding, cutoff=float(finding.scores.max()))


def confirmed(problem: Problem, finding: Finding, beta: Array) -> Finding:
    """Flag only those of a finding's rows whose residuals from ``beta`` also exceed the outlier cutoff."""
    second = flag_residuals(problem, beta)
    scores = np.minimum(finding.scores, second.scores * finding.cutoff / second.cutoff)
    return replace(finding, scores=scores, rule=f"the lesser of {finding.rule} and {second.rule}")
