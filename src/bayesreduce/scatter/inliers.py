"""The rows of each class that are not gross outliers."""

import math
from typing import Any

import numpy as np
from sklearn.base import clone

from bayesreduce.core.names import resolve, seed_estimator
from bayesreduce.core.seeds import draw_seed, generator
from bayesreduce.core.threads import one_blas_thread
from bayesreduce.core.types import Array, Seed
from bayesreduce.scatter.base import RobustScatter, mask_of
from bayesreduce.scatter.calibration import deleted_distances
from bayesreduce.scatter.catalogue import SCATTERS
from bayesreduce.scatter.ellipsoid import Ellipsoid, principal_axes
from bayesreduce.scatter.factors import chi2_quantile
from bayesreduce.scatter.mrcd import MRCD
from bayesreduce.scatter.regmcd import RegularizedMCD
from bayesreduce.scatter.scales import location_and_scale, mad, standard_scores
from bayesreduce.scatter.search import nearest

_FEWEST_ROWS = 5
_MOST_ROWS_TO_FIT = 3000
_CORE_FRACTION = 0.7  # a larger group than the rest is a mode of the class, not outliers
_MOST_ROUNDS = 30


def invertible_fit(estimator: Any, X: Array, stand_in: MRCD) -> Any:
    """A fitted copy of the estimator, or ``stand_in`` where it has too few rows or meets an exact fit.

    The result serves for its estimates and distances; its cut-off is not calibrated.
    """
    if not isinstance(estimator, RobustScatter):
        return clone(estimator).fit(X)
    if len(X) >= estimator.rows_per_column * X.shape[1]:
        fitted = clone(estimator).set_params(cutoff="chi2").fit_quietly(X)
        if not fitted.exact_fit_:
            return fitted
    return stand_in.set_params(cutoff="chi2").fit_quietly(X)


def _lenient_scores(X: Array, ridge: float) -> Array:
    """Standard scores in which a usual step off a much-repeated value has length 1, given the ridge."""
    centre, scale = location_and_scale(X)
    for column in np.flatnonzero(np.mean(centre == X, axis=0) > 0.25):
        steps = np.abs(X[:, column] - centre[column])
        typical = np.median(steps[steps > 0])
        scale[column] = max(scale[column], typical / math.sqrt(ridge) if mad(X[:, column]) == 0 else typical)
    return standard_scores(X, centre, scale)


def _inliers(estimator: Any, X: Array, rng: np.random.Generator) -> Array:
    """Grow the robust core by every row that is not far from it, so that long tails rejoin step by step."""
    X = X[:, np.ptp(X, axis=0) > 0]
    n, p = X.shape
    if n < _FEWEST_ROWS or not p:
        return np.ones(n, bool)
    core = math.ceil(_CORE_FRACTION * n)
    sample = X if n <= _MOST_ROWS_TO_FIT else X[rng.choice(n, _MOST_ROWS_TO_FIT, replace=False)]
    stand_in, usable = (
        MRCD(_CORE_FRACTION),
        isinstance(estimator, MRCD | RegularizedMCD) or len(sample) > 2 * p,
    )
    fitted = invertible_fit(estimator if usable else stand_in, sample, stand_in)
    members = mask_of(nearest(fitted.mahalanobis(X)[None], core)[0], n)
    ridge = float(np.clip(p / core, 0.02, 1))
    Z = _lenient_scores(X, ridge)
    far = math.sqrt(chi2_quantile(p, 1 - 1e-6)) + 3
    for _ in range(_MOST_ROUNDS):
        mean, variances, axes = principal_axes(Z[members])
        squared = Ellipsoid(mean, np.ones(p), axes, variances + ridge, ridge).distances(Z)
        distances = np.sqrt(deleted_distances(squared, members, 1.0))
        centre, spread = location_and_scale(distances[members], constant=0.0)
        joining = ~members & (distances <= max(far, centre + 8 * spread))
        members |= joining
        if members.all() or not joining.any():
            break
    return members


def class_inliers(scatter: Any, X: Array, codes: Array, random_state: Seed = None) -> Array:
    """A mask that keeps every row but the gross outliers of each class.

    The robust estimator picks the central 70% of a class, which are always kept. Other rows join them unless
    they lie about three standard deviations beyond the one-in-a-million contour of the rows kept so far.
    Skewed, discrete and multimodal classes therefore keep nearly all their rows, and classes of under five
    rows keep all.

    Parameters
    ----------
    scatter : str or estimator
        A name in `SCATTERS`, or an estimator with ``fit`` and ``mahalanobis``. MRCD stands in for a class
        that has too few rows for it, or is an exact fit.
    X : array of shape (n_samples, n_features)
    codes : array of shape (n_samples,)
        Each row's class.
    random_state : int, generator or None

    Examples
    --------
    >>> X = np.random.default_rng(0).exponential(size=(200, 3))
    >>> X[:4] = 100
    >>> np.flatnonzero(~class_inliers("mcd", X, np.arange(200) % 2, random_state=0))
    array([0, 1, 2, 3])
    """
    rng = generator(random_state)
    estimator = seed_estimator(resolve(scatter, SCATTERS, "scatter estimator"), draw_seed(rng))
    if not hasattr(estimator, "mahalanobis"):
        raise ValueError(f"A scatter estimator needs a mahalanobis method, which {scatter!r} lacks.")
    if isinstance(scatter, str) and hasattr(estimator, "n_starts"):
        estimator.set_params(n_starts=100)  # a clean core is enough; it need not be the optimum
    keep = np.empty(len(X), bool)
    with one_blas_thread:
        for code in np.unique(codes):
            rows = np.flatnonzero(codes == code)
            keep[rows] = _inliers(estimator, np.asarray(X[rows], dtype=np.float64), rng)
    return keep
