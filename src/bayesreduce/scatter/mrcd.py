"""The minimum regularised covariance determinant estimator."""

import math

import numpy as np
from scipy.linalg import qr

from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_between, check_choice
from bayesreduce.scatter.base import Estimate, RobustScatter, checked_fraction, mask_of
from bayesreduce.scatter.calibration import deleted_distances
from bayesreduce.scatter.determinant import determinant_objective
from bayesreduce.scatter.ellipsoid import Ellipsoid, equicorrelation_power, principal_axes
from bayesreduce.scatter.factors import consistency_factor
from bayesreduce.scatter.scales import sorted_qn, standardise
from bayesreduce.scatter.search import concentrate
from bayesreduce.scatter.starts import average_ranks, deterministic_starts, unit_columns

_LEAST_RHO = 1e-6


def mean_correlation(Z: Array) -> float:
    """The mean over pairs of columns of ``sin(pi / 2 * Spearman)``, kept where the target is invertible."""
    p = Z.shape[1]
    if p == 1:
        return 0.0
    columns = unit_columns(average_ranks(Z)).T
    total, step = 0.0, max(1, 2**20 // p)
    for start in range(0, p, step):
        correlations = columns[start : start + step] @ columns[start:].T
        total += np.sin(np.pi / 2 * np.triu(correlations, 1)).sum()
    return float(np.clip(total / math.comb(p, 2), min(0, 0.01 - 1 / (p - 1)), 1 - 1e-6))


def helmert_coordinates(U: Array) -> Array:
    """The rows in the orthonormal basis whose first vector is constant."""
    sums, j = np.cumsum(U, axis=1), np.arange(1, U.shape[1])
    return np.c_[sums[:, -1] / np.sqrt(U.shape[1]), (sums[:, :-1] - j * U[:, 1:]) / np.sqrt(j * (j + 1))]


def span_coordinates(U: Array) -> Array:
    """At most n coordinates with the same Gram matrix as the rows of U."""
    n, p = U.shape
    return U if p <= n else np.ascontiguousarray(qr(U.T, mode="raw", check_finite=False)[1].T)


def least_rho(rows: Array, p: int, factor: float, max_condition: float) -> float:
    """The least weight of the identity that brings the rows' scatter down to ``max_condition``."""
    centred = rows - rows.mean(axis=0)
    values = factor * np.linalg.eigvalsh(centred.T @ centred) / (len(rows) - 1)
    excess = values[-1] - max_condition * (max(0, values[0]) if p < len(rows) else 0)
    return max(_LEAST_RHO, excess / (excess + max_condition - 1) if excess > 0 else 0)


class MRCD(RobustScatter):
    """Minimum regularised covariance determinant (Boudt, Rousseeuw, Vanduffel and Verdonck 2020).

    On columns standardised by median and Qn, the scatter is ``rho * target + (1 - rho) * c * S`` for the
    subset covariance S that gives the least determinant. It is always invertible, needs no random numbers,
    and holds no p x p matrix when there are more columns than rows. There is no reweighting: raw and final
    attributes agree, except in the spread of a discrete column.

    Parameters
    ----------
    support_fraction : float, default=0.75
        From 0.5 to 1; the subset has ``ceil(support_fraction * n)`` rows, and resists as many outliers as it
        omits.
    target : "identity", "equicorrelation" or float, default="identity"
        A number is the constant c of the target ``(1 - c) I + c 11'``, above ``-1 / (p - 1)`` and below 1.
        "equicorrelation" estimates it by the columns' mean robust correlation.
    rho : float, default=None
        The target's weight, above 0 and at most 1. By default the least that meets ``max_condition``.
    max_condition : float, default=50.0
        The largest condition number of the standardised scatter, relative to the target.
    cutoff : {"calibrated", "chi2"} or float, default="calibrated"
        How the cutoff on the squared distances is set. See `RobustScatter`, which also lists the shared
        attributes and methods.

    Attributes
    ----------
    h_ : int
        The size of the subset.
    rho_ : float
        The weight of the target.
    target_correlation_ : float
        The constant c of the target.
    objective_ : float
        The log determinant of ``raw_covariance_``.

    References
    ----------
    .. [1] Boudt, Rousseeuw, Vanduffel and Verdonck (2020), Statistics and Computing 30, 113-128.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(40, 500))
    >>> X[:5] += 10
    >>> MRCD().fit(X).predict(X[:7])
    array([-1, -1, -1, -1, -1,  1,  1])
    """

    def __init__(
        self,
        support_fraction: float | None = 0.75,
        *,
        target: str | float = "identity",
        rho: float | None = None,
        max_condition: float = 50.0,
        cutoff: str | float = "calibrated",
    ) -> None:
        self.support_fraction = support_fraction
        self.target = target
        self.rho = rho
        self.max_condition = max_condition
        self.cutoff = cutoff

    def _estimate(self, X: Array) -> tuple[Estimate, Estimate]:
        n, p = X.shape
        check_between(self.max_condition, "max_condition", 1)
        rho = None if self.rho is None else check_between(self.rho, "rho", 0, 1, closed_above=True)
        self.h_ = h = max(2, math.ceil(checked_fraction(self.support_fraction, 0.75) * n - 1e-9))
        factor = consistency_factor(p, h / n)
        U, centre, scale = standardise(X, sorted_qn)
        correlation = self._target_correlation(U)
        U = equicorrelation_power(U, correlation, -0.5)
        starts = deterministic_starts(helmert_coordinates(U) if correlation else U, h)
        coordinates = span_coordinates(U)
        if rho is None:
            needed = np.array(
                [least_rho(coordinates[rows], p, factor, self.max_condition) for rows in starts]
            )
            usable = needed <= max(0.1, np.median(needed))
            rho, starts = float(needed[usable].max()), starts[usable]
        weight = (1 - rho) * factor
        subset = concentrate(determinant_objective(coordinates, weight, rho), starts, n, h).best(1).subsets[0]
        mean, variances, axes = principal_axes(U[subset])
        location = centre + scale * equicorrelation_power(mean, correlation, 0.5)
        ellipsoid = Ellipsoid(location, scale, axes, rho + weight * variances, rho, correlation)
        self.rho_, self.objective_ = rho, ellipsoid.log_determinant()
        estimate = Estimate(ellipsoid, mask_of(subset, n), weight)
        return estimate, estimate

    def _target_correlation(self, U: Array) -> float:
        if not isinstance(self.target, str):
            return check_between(self.target, "target, as a correlation,", -1 / max(U.shape[1] - 1, 1), 1)
        check_choice(self.target, "target", ("identity", "equicorrelation"))
        return mean_correlation(U) if self.target == "equicorrelation" else 0.0

    @property
    def target_correlation_(self) -> float:
        return self.raw_ellipsoid_.correlation

    def left_out_distances(self) -> Array:
        """Compute the leave-one-out squared distances of the training samples.

        Returns
        -------
        ndarray of shape (n_samples,)
            ``dist_``, with each sample of the support measured as if it had been left out of the scatter.
        """
        factor = consistency_factor(self.n_features_in_, self.h_ / len(self.dist_))
        return deleted_distances(self.dist_, self.support_, (1 - self.rho_) * factor)

    def _is_regularised(self) -> bool:
        return self.rho_ > _LEAST_RHO
