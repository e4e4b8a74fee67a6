"""What all scatter estimators share."""

import warnings
from abc import ABC, abstractmethod
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from bayesreduce.core.threads import one_blas_thread, serial_if_small
from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_between, check_fit_input, check_new_rows
from bayesreduce.scatter.calibration import LEVEL, calibrated_cutoff, deleted_distances
from bayesreduce.scatter.ellipsoid import Ellipsoid
from bayesreduce.scatter.factors import chi2_quantile
from bayesreduce.scatter.rounding import allowing_for_steps

# Rows off an exact fit are its outliers. On it, only those this many times beyond the usual cut-off are.
EXACT_FIT_MARGIN = 10
_MOST_COLUMNS_FOR_MATRICES = 5000


class ExactFitWarning(UserWarning):
    """The rows that a robust estimator keeps lie on a hyperplane, so its scatter matrix is singular."""


class Estimate(NamedTuple):
    """An ellipsoid, the mask of the rows that it rests on, and the weight of their covariance in it."""

    ellipsoid: Ellipsoid
    support: Array
    weight: float = 0.0


def mask_of(rows: Array, n: int) -> Array:
    mask = np.zeros(n, bool)
    mask[rows] = True
    return mask


def checked_fraction(fraction: Any, default: float = 0.5) -> float:
    if fraction is None:
        return default
    if not isinstance(fraction, Real) or not 0.5 <= float(fraction) <= 1:
        raise ValueError(f"support_fraction must be between 0.5 and 1; got {fraction!r}.")
    return float(fraction)


def check_matrix_fits(X: Array, method: str) -> None:
    """Refuse a table whose p x p matrices would take hours and gigabytes."""
    if X.shape[1] > _MOST_COLUMNS_FOR_MATRICES:
        raise ValueError(
            f"{method} takes at most {_MOST_COLUMNS_FOR_MATRICES} columns, and got {X.shape[1]}. Use MRCD."
        )


# Not an OutlierMixin: scikit-learn requires those to flag some rows of any table, even one with light tails.
class RobustScatter(BaseEstimator, ABC):
    """A robust location and scatter, and the outliers that they show, whatever the columns' units.

    Parameters
    ----------
    cutoff : "calibrated", "chi2" or float
        The squared distance above which a row is an outlier. "calibrated" flags about 2.5% of clean normal
        rows at any sample size. "chi2" is the 97.5% quantile of chi-square, as in R; it flags far more in a
        small sample, and next to none under strong regularisation.

    Attributes
    ----------
    location_, covariance_, support_
        The final estimate, and the mask of the training rows that it rests on. ``covariance_`` and
        ``precision_`` are built on request; `solve`, `whiten` and `mahalanobis` do without them.
    raw_location_, raw_covariance_, raw_support_
        The same before reweighting.
    dist_ : ndarray of shape (n_samples,)
        The squared robust distances of the training samples.
    cutoff_ : float
        The squared distance above which `predict` gives -1.
    log_determinant_ : float
        The log determinant of ``covariance_``.
    exact_fit_ : bool
        Whether ``covariance_`` is singular, because the support lies on a hyperplane.
    normals_ : ndarray
        The unit normals of that hyperplane, one in each row. There are none if the fit is not exact.
    """

    cutoff: str | float
    n_features_in_: int
    rows_per_column = 0  # with fewer, the estimate is unreliable

    @abstractmethod
    def _estimate(self, X: Array) -> tuple[Estimate, Estimate]:
        """The raw and the final estimate."""

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Estimate the robust location and scatter.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training samples.
        y : None, default=None
            Ignored. It is accepted for compatibility with scikit-learn.

        Returns
        -------
        self
            The fitted estimator.
        """
        self.fit_quietly(X).warn_of_doubts()
        return self

    def warn_of_doubts(self) -> None:
        """Warn of too few rows, and of an exact fit."""
        n, p = len(self.dist_), self.n_features_in_
        if n < self.rows_per_column * p:
            message = f"{type(self).__name__} is unreliable with {n} rows for {p} columns; MRCD suits them."
            warnings.warn(message, stacklevel=3)
        if self.exact_fit_:
            warnings.warn(
                f"Exact fit: {np.isfinite(self.dist_).sum()} of {n} rows lie on a flat of "
                f"{self.ellipsoid_.rank} dimensions in {p}, so the scatter is singular and any "
                "row off the flat is an outlier. MRCD gives an invertible scatter.",
                ExactFitWarning,
                stacklevel=3,
            )

    def fit_quietly(self, X: ArrayLike) -> Self:
        """Fit without issuing warnings, for a caller that checks ``exact_fit_`` itself.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training samples.

        Returns
        -------
        self
            The fitted estimator.
        """
        rows = np.asarray(check_fit_input(self, X, ensure_min_samples=2), dtype=np.float64)
        if not (isinstance(self.cutoff, str) and self.cutoff in ("calibrated", "chi2")):
            check_between(self.cutoff, "cutoff, unless 'calibrated' or 'chi2',", 0)
        with one_blas_thread, serial_if_small(rows.size // 20):
            raw, final = self._estimate(rows)
            final = final._replace(ellipsoid=allowing_for_steps(rows, final.ellipsoid))
            self.dist_ = final.ellipsoid.distances(rows)
            self.cutoff_ = self._cutoff(rows, final)
        self.raw_ellipsoid_, self.raw_support_ = raw.ellipsoid, raw.support
        self.ellipsoid_, self.support_ = final.ellipsoid, final.support
        self.raw_location_, self.location_ = raw.ellipsoid.location, final.ellipsoid.location
        self.log_determinant_ = final.ellipsoid.log_determinant()
        self.exact_fit_ = final.ellipsoid.is_flat
        return self

    def _deleted_distances(self, X: Array, final: Estimate) -> Array:
        """Each training row's distance from a fit that left it out."""
        return deleted_distances(self.dist_, final.support, final.weight)

    def _cutoff(self, X: Array, final: Estimate) -> float:
        if not isinstance(self.cutoff, str):
            return float(self.cutoff)
        rank = max(1, final.ellipsoid.rank)
        plain = chi2_quantile(rank, LEVEL)
        if self.cutoff == "chi2":
            return plain
        if np.isinf(self.dist_).any():
            return EXACT_FIT_MARGIN * plain
        calibrated = self._calibrated_cutoff(X, final)
        return calibrated if self._is_regularised() else max(plain, calibrated)

    def _calibrated_cutoff(self, X: Array, final: Estimate) -> float:
        return calibrated_cutoff(X, final.support, self._deleted_distances(X, final))

    def _is_regularised(self) -> bool:
        """Whether distances may be shrunk, so that the cut-off may lie below chi-square's."""
        return False

    def _ellipsoid(self) -> Ellipsoid:
        check_is_fitted(self, "ellipsoid_")
        return self.ellipsoid_

    @property
    def covariance_(self) -> Array:
        return self._ellipsoid().matrix()

    @property
    def raw_covariance_(self) -> Array:
        check_is_fitted(self, "raw_ellipsoid_")
        return self.raw_ellipsoid_.matrix()

    @property
    def precision_(self) -> Array:
        return self._ellipsoid().solve(np.eye(len(self.location_)))

    @property
    def normals_(self) -> Array:
        return self._ellipsoid().normals()

    def solve(self, vectors: ArrayLike) -> Array:
        """Multiply vectors by the inverse of the scatter matrix, without forming that inverse.

        Parameters
        ----------
        vectors : array-like of shape (n_features,) or (n_vectors, n_features)
            One vector, or one in each row. They are not centred.

        Returns
        -------
        ndarray
            ``vectors @ inverse(covariance_)``.
        """
        return self._ellipsoid().solve(np.asarray(vectors, dtype=np.float64))

    def whiten(self, vectors: ArrayLike) -> Array:
        """Apply a linear map that turns the scatter matrix into the identity.

        Parameters
        ----------
        vectors : array-like of shape (n_features,) or (n_vectors, n_features)
            One vector, or one in each row. They are not centred.

        Returns
        -------
        ndarray
            The whitened vectors.
        """
        return self._ellipsoid().whiten(np.asarray(vectors, dtype=np.float64))

    def mahalanobis(self, X: ArrayLike) -> Array:
        """Compute the squared robust Mahalanobis distances.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples, one in each row.

        Returns
        -------
        ndarray of shape (n_samples,)
            The squared distances. After an exact fit, they are infinite for samples outside its subspace.
        """
        return self._ellipsoid().distances(check_new_rows(self, X))

    def score_samples(self, X: ArrayLike) -> Array:
        """Score each sample, so that lower values are more outlying.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples, one in each row.

        Returns
        -------
        ndarray of shape (n_samples,)
            The negative squared robust distances.
        """
        return -self.mahalanobis(X)

    @property
    def offset_(self) -> float:
        return -self.cutoff_

    def decision_function(self, X: ArrayLike) -> Array:
        """Compute how far each sample is inside the outlier cutoff.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples, one in each row.

        Returns
        -------
        ndarray of shape (n_samples,)
            ``cutoff_`` minus the squared robust distance, which is negative for an outlier.
        """
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> Array:
        """Flag the samples whose squared robust distance exceeds the cutoff.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples, one in each row.

        Returns
        -------
        ndarray of shape (n_samples,)
            The label -1 for an outlier and 1 for an inlier.
        """
        return np.where(self.decision_function(X) < 0, -1, 1)

    def fit_predict(self, X: ArrayLike, y: Any = None) -> Array:
        """Fit the estimator and flag the outliers among the training samples.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training samples.
        y : None, default=None
            Ignored. It is accepted for compatibility with scikit-learn.

        Returns
        -------
        ndarray of shape (n_samples,)
            The label -1 for an outlier and 1 for an inlier.
        """
        return self.fit(X).predict(X)
