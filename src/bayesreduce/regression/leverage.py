"""Robust distances of the regressors by MCD and MVE, alone and beside LTS residuals."""

from typing import Any

import numpy as np

from bayesreduce.core.seeds import draw_seed, generator
from bayesreduce.core.types import Seed
from bayesreduce.core.validation import check_between, check_choice
from bayesreduce.regression.hadi import DISTANCE_RULE, beyond_rounding, measured_space
from bayesreduce.regression.method import Finding, method, multivariate_method
from bayesreduce.regression.problem import Problem
from bayesreduce.regression.trimmed import raw_lts, reweighted
from bayesreduce.scatter import MCD, MVE
from bayesreduce.scatter.factors import chi2_quantile

RESIDUAL_CUTOFF = 2.5


def _scatter_finding(problem: Problem, estimator: Any, alpha: float | None) -> Finding:
    space = measured_space(problem)
    table = space.table
    level = None if alpha is None else 1 - check_between(alpha, "alpha", 0, 1)
    estimator.fit_quietly(table.Z)
    details = {
        "columns": table.names,
        "subset": np.flatnonzero(estimator.raw_support_),
        "location": estimator.location_,
        "covariance": estimator.covariance_,
    }
    cutoff = estimator.cutoff_ if level is None else chi2_quantile(len(table.names), level)
    found = Finding(estimator.dist_, cutoff, DISTANCE_RULE, objective=estimator.objective_, details=details)
    if (widened := beyond_rounding(space, found)) is found:
        estimator.warn_of_doubts()
    return widened


@multivariate_method
def mcd(
    problem: Problem,
    *,
    support_fraction: float | None = None,
    alpha: float | None = None,
    random_state: Seed = None,
) -> Finding:
    """Outliers among the regressors by the minimum covariance determinant, whose log is the objective.

    y is optional. See :class:`bayesreduce.MCD`.

    Parameters
    ----------
    support_fraction : float, default=None
        The approximate proportion of samples in the subset, from 0.5 (the default) to 1.
    alpha : float, default=None
        The tail probability of a chi-square cutoff. By default the scatter estimator's own cutoff is used.
    random_state : int, Generator or None, default=None
        The seed of the random draws. Pass an integer for a reproducible result.

    References
    ----------
    .. [1] Rousseeuw and Van Driessen (1999), Technometrics 41, 212-223.

    Examples
    --------
    >>> from bayesreduce.datasets import load
    >>> len(mcd(load("hbk")[0], random_state=0).outliers)
    14
    """
    return _scatter_finding(problem, MCD(support_fraction=support_fraction, random_state=random_state), alpha)


@multivariate_method
def mve(
    problem: Problem,
    *,
    support_fraction: float | None = None,
    alpha: float | None = None,
    random_state: Seed = None,
) -> Finding:
    """Outliers among the regressors by the minimum volume ellipsoid, whose log volume is the objective.

    y is optional. See :class:`bayesreduce.MVE`.

    Parameters
    ----------
    support_fraction : float, default=None
        The approximate proportion of samples in the subset, from 0.5 (the default) to 1.
    alpha : float, default=None
        The tail probability of a chi-square cutoff. By default the scatter estimator's own cutoff is used.
    random_state : int, Generator or None, default=None
        The seed of the random draws. Pass an integer for a reproducible result.

    References
    ----------
    .. [1] Van Aelst and Rousseeuw (2009), WIREs Computational Statistics 1, 71-82.

    Examples
    --------
    >>> from bayesreduce.datasets import load
    >>> len(mve(load("hbk")[0], random_state=0).outliers)
    14
    """
    return _scatter_finding(problem, MVE(support_fraction=support_fraction, random_state=random_state), alpha)


@method
def mveltsplot(
    problem: Problem, *, scatter: str = "mve", alpha: float | None = None, random_state: Seed = None
) -> Finding:
    """Sort the rows by LTS residual and robust distance; ``plots.plot_mve_lts`` draws the result.

    The positions are in ``regular``, ``vertical``, ``good_leverage`` and ``bad_leverage``. The outliers are
    the vertical ones and the bad leverage points.

    Parameters
    ----------
    scatter : {"mve", "mcd"}, default="mve"
        The estimator that gives the robust distances of the regressors.
    alpha : float, default=None
        The tail probability of a chi-square cutoff. By default the scatter estimator's own cutoff is used.
    random_state : int, Generator or None, default=None
        The seed of the random draws. Pass an integer for a reproducible result.

    References
    ----------
    .. [1] Van Aelst and Rousseeuw (2009), WIREs Computational Statistics 1, 71-82.

    Examples
    --------
    >>> from bayesreduce.datasets import load
    >>> mveltsplot(*load("hbk"), random_state=0).good_leverage
    array([10, 11, 12, 13])
    """
    check_choice(scatter, "scatter", ("mve", "mcd"))
    rng = generator(random_state)
    leverage = _scatter_finding(
        problem, (MVE if scatter == "mve" else MCD)(random_state=draw_seed(rng)), alpha
    )
    final = reweighted(raw_lts(problem, rng))
    is_far, is_off = leverage.scores > leverage.cutoff, final.scores > RESIDUAL_CUTOFF
    details = {
        "regular": np.flatnonzero(~is_far & ~is_off),
        "vertical": np.flatnonzero(~is_far & is_off),
        "good_leverage": np.flatnonzero(is_far & ~is_off),
        "bad_leverage": np.flatnonzero(is_far & is_off),
        "scaled_residuals": final.scaled_residuals,
        "distances": np.sqrt(leverage.scores),
        "distance_cutoff": float(np.sqrt(leverage.cutoff)),
    }
    return Finding(
        final.scores, RESIDUAL_CUTOFF, "|LTS residual| / scale", final.fit.beta, final.scale, None, details
    )
