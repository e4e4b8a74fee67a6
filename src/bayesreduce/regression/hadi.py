"""Forward searches for outliers among the regressors alone: Hadi's two methods and BACON's first stage."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_between
from bayesreduce.regression.method import Finding, multivariate_method
from bayesreduce.regression.problem import ROUNDED_FRACTION, Problem
from bayesreduce.regression.quantile import quantile_fit
from bayesreduce.regression.subsets import (
    SubsetFit,
    fit_smallest,
    full_fit,
    grow,
    grow_until_gap,
    iterate_to_fixed_subset,
)
from bayesreduce.scatter.calibration import LEVEL
from bayesreduce.scatter.ellipsoid import SINGULAR, from_matrix, from_rows
from bayesreduce.scatter.factors import chi2_quantile
from bayesreduce.scatter.rounding import rounding_steps

DISTANCE_RULE = "squared robust distance"


def measured_space(problem: Problem) -> Problem:
    """The columns on which a multivariate method measures distances."""
    if problem.measured is None:
        raise ValueError("Distances need a numeric column with more than two values; X has none.")
    return problem.measured


def leverage_space(problem: Problem) -> Problem:
    """The columns in which a regression method looks for central rows.

    With indicators alone, these are the residuals from the median regression. Rows that are central in the
    response itself would represent a high or low level by its most extreme rows.
    """
    table = problem.table
    if problem.measured is not None or table.y is None:
        return measured_space(problem)
    residuals = problem.residuals(quantile_fit(problem, 0.5))
    column = residuals if np.ptp(residuals) else table.y
    only = replace(table, Z=column[:, None], names=[table.response], categorical=np.zeros(1, bool))
    return Problem(replace(only, intercept=True))


def beyond_rounding(space: Problem, finding: Finding) -> Finding:
    """Distances under a wider scatter, where the rows kept are flat only because the columns are rounded."""
    Z, kept = space.Z, finding.scores <= finding.cutoff
    if kept.mean() > 1 - ROUNDED_FRACTION or kept.sum() < 2:
        return finding
    covariance, rounding = np.atleast_2d(np.cov(Z[kept].T)), np.diag(rounding_steps(Z) ** 2)
    if np.linalg.eigvalsh(covariance - rounding / 12)[0] > -SINGULAR:
        return finding
    cutoff = max(chi2_quantile(Z.shape[1], LEVEL), min(finding.cutoff, chdtri(Z.shape[1], 0.05 / len(Z))))
    near = from_matrix(Z[kept].mean(axis=0), covariance + rounding / 4).distances(Z) <= cutoff
    if np.count_nonzero(near & ~kept) <= max(ROUNDED_FRACTION * len(Z), 2):
        return finding
    inside = space.table.Z[near | kept]
    details = {"location": inside.mean(axis=0), "covariance": np.atleast_2d(np.cov(inside.T))}
    scores = from_rows(Z[near | kept]).distances(Z)
    cutoff = max(cutoff, float(scores[near].max()))
    return replace(finding, scores=scores, cutoff=cutoff, details=finding.details | details)


def _distances(fit: SubsetFit) -> Array:
    return fit.squared_distances


def _half(space: Problem) -> int:
    return (space.n + space.p) // 2


def _basic_subset(space: Problem) -> SubsetFit:
    """Rank the rows about the medians, rank them again about the nearer half, and grow q + 1 rows to half."""
    about_medians = np.linalg.qr(space.Z)[0]
    central = fit_smallest(space, np.einsum("ij,ij->i", about_medians, about_medians), _half(space))
    return grow(space, central.squared_distances, _distances, space.p, _half(space))


def _bonferroni_cutoff(space: Problem, alpha: float, inflation: float = 0.0) -> float:
    n, q = space.n, space.p - 1
    space.require_rows(3 * q + 2, f"distances in {q} columns")
    correction = 1 + (q + 1) / (n - q) + 2 / (n - 1 - 3 * q) + inflation
    return correction**2 * chdtri(q, check_between(alpha, "alpha", 0, 1) / n)


def hadi_search(space: Problem, alpha: float) -> tuple[SubsetFit, float]:
    """The final subset of Hadi (1994), and the cut-off for squared distances."""
    cutoff = _bonferroni_cutoff(space, alpha)
    return grow_until_gap(_basic_subset(space), _distances, lambda _: cutoff), cutoff


def bacon_distances(space: Problem, m: int, start: str, alpha: float) -> Array:
    """Squared distances from the subset at which multivariate BACON settles."""
    half = (space.n + space.p) / 2
    keys = full_fit(space).squared_distances if start == "mahalanobis" else (space.Z**2).sum(axis=1)
    return iterate_to_fixed_subset(
        fit_smallest(space, keys, m),
        _distances,
        lambda size: _bonferroni_cutoff(space, alpha, max(0, (half - size) / (half + size))),
    ).squared_distances


def _finding(fit: SubsetFit, factor: float, cutoff: float) -> Finding:
    table = fit.problem.table
    inside = table.Z[fit.members]
    details = {
        "columns": table.names,
        "subset": np.flatnonzero(fit.members),
        "location": inside.mean(axis=0),
        "covariance": factor * np.atleast_2d(np.cov(inside, rowvar=False)),
    }
    found = Finding(fit.squared_distances / factor, cutoff, DISTANCE_RULE, details=details)
    return beyond_rounding(fit.problem, found)


@multivariate_method
def hadi1992(problem: Problem, *, alpha: float = 0.025) -> Finding:
    """Hadi's (1992) outliers among the regressors, from a subset grown to half the rows. y is optional.

    Parameters
    ----------
    alpha : float, default=0.025
        The tail probability of the cut-off, for each row.

    References
    ----------
    .. [1] Hadi (1992), Journal of the Royal Statistical Society B 54, 761-771.

    Examples
    --------
    >>> from bayesreduce.datasets import load
    >>> hadi1992(load("hbk")[0]).outliers
    array([ 0,  1,  2,  3,  4,  5,  6,  7,  8,  9, 10, 11, 12, 13])
    """
    space = measured_space(problem)
    fit, h, q = _basic_subset(space), _half(space), space.p - 1
    edge = max(np.partition(fit.squared_distances, h - 1)[h - 1], space.resolution)
    factor = (1 + h / (space.n - q)) ** 2 * edge / chdtri(q, 0.5)
    return _finding(fit, factor, chdtri(q, check_between(alpha, "alpha", 0, 1)))


@multivariate_method
def hadi1994(problem: Problem, *, alpha: float = 0.05) -> Finding:
    """Hadi's (1994) forward search for outliers among the regressors. y is optional.

    A clean subset grows until the distance of the next row exceeds the cutoff.

    Parameters
    ----------
    alpha : float, default=0.05
        The chance of flagging anything in a clean normal sample.

    References
    ----------
    .. [1] Hadi (1994), Journal of the Royal Statistical Society B 56, 393-396.

    Examples
    --------
    >>> from bayesreduce.datasets import load
    >>> len(hadi1994(load("hbk")[0]).outliers)
    14
    """
    fit, cutoff = hadi_search(measured_space(problem), alpha)
    return _finding(fit, 1.0, cutoff)
