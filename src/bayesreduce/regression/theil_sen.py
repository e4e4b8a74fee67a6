"""The multiple Theil-Sen estimator: the spatial median of least squares fits to small subsets."""

from math import comb

import numpy as np

from bayesreduce.core.seeds import generator
from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import check_count
from bayesreduce.regression.cutoff import flag_residuals
from bayesreduce.regression.elemental import subset_fits
from bayesreduce.regression.method import Finding, check_rows, method
from bayesreduce.regression.problem import Problem

_ALL_SUBSETS_UP_TO = 200_000
_RANDOM_SUBSETS = 10_000
_TOLERANCE = 1e-10


def _offsets(points: Array, centre: Array) -> tuple[Array, Array]:
    offsets = points - centre[:, None]
    return offsets, np.sqrt(np.einsum("ji,ji->i", offsets, offsets))


def _weiszfeld_terms(offsets: Array, distances: Array, same: float) -> tuple[Array, Array, float]:
    """Return the inverse distances, the negative gradient, and Vardi and Zhang's damping of the step."""
    apart = distances > same
    inverse = np.divide(1, distances, out=np.zeros_like(distances), where=apart)
    descent = offsets @ inverse
    norm, n_at_centre = float(np.linalg.norm(descent)), int(np.count_nonzero(~apart))
    return inverse, descent, 1 - n_at_centre / norm if norm > n_at_centre else 0.0


def spatial_median(points: Array) -> Array:
    """The point with the least sum of distances to the columns of ``points``.

    Each round takes the better of Newton's step and Weiszfeld's, as Vardi and Zhang guard it. Weiszfeld's
    alone crawls when coordinates differ in scale, as an intercept and a slope do.
    """
    centre = np.median(points, axis=1)
    offsets, distances = _offsets(points, centre)
    same = _TOLERANCE * np.median(distances) + 1e-13 * np.linalg.norm(centre)
    for _ in range(200):
        nearest = points[:, distances.argmin()]
        if not _weiszfeld_terms(*_offsets(points, nearest), same)[2]:
            return nearest
        inverse, descent, damping = _weiszfeld_terms(offsets, distances, same)
        units = offsets * inverse
        hessian = inverse.sum() * np.eye(len(points)) - (units * inverse) @ units.T
        newton = np.linalg.lstsq(hessian, descent)[0]
        step = damping * descent / inverse.sum()
        moved = _offsets(points, centre + step)
        for length in (1, 0.25, 0.05):
            trial = _offsets(points, centre + length * newton)
            if (trial[1] - moved[1]).sum() < 0:
                step, moved = length * newton, trial
                break
        centre, (offsets, distances) = centre + step, moved
        if np.linalg.norm(step) <= same:
            break
    return centre


@method
def theilsen(
    problem: Problem, *, m: int | None = None, n_subsets: int | None = None, random_state: Seed = None
) -> Finding:
    """The multiple Theil-Sen estimator (Dang, Peng, Wang and Zhang 2008). It depends on the columns' units.

    Parameters
    ----------
    m : int, default=None
        Rows in a subset, from p (the default, and the most robust) to n.
    n_subsets : int, default=None
        By default all subsets if there are at most 200,000, and otherwise 10,000 random ones.
    random_state : int, Generator or None, default=None
        The seed of the random draws. Pass an integer for a reproducible result.

    References
    ----------
    .. [1] Dang, Peng, Wang and Zhang (2008), "Theil-Sen estimators in a multiple linear regression model".

    Examples
    --------
    >>> fit = theilsen(range(11), [100, 100, 5, 7, 9, 11, 13, 15, 17, 19, 21])
    >>> round(fit.intercept, 6), fit.coef.round(6), fit.outliers
    (1.0, array([2.]), array([0, 1]))
    """
    m, rng = check_rows(m, "m", problem.p, problem.p, problem.n), generator(random_state)
    total = comb(problem.n, m)
    default = total if total * m <= _ALL_SUBSETS_UP_TO * problem.p else _RANDOM_SUBSETS
    count = default if n_subsets is None else check_count(n_subsets, "n_subsets")
    betas = subset_fits(problem, m, count, rng)
    slopes, intercepts = problem.user_coefficients(betas)
    median = spatial_median(np.ascontiguousarray(np.vstack([intercepts, slopes.T])))
    beta = problem.from_user(median[1:], median[0])
    return flag_residuals(problem, beta, n_subsets=len(betas), exact=count >= total)
