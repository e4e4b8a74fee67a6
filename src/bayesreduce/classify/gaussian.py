"""Bayes' rule for normal classes: with one covariance (linear) or one for each class (quadratic)."""

import warnings
from typing import Any, Self

import numpy as np

from bayesreduce.classify.base import BayesClassifier, log_priors
from bayesreduce.core.blocks import map_rows
from bayesreduce.core.threads import one_blas_thread
from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import (
    Labelled,
    check_new_rows,
    check_priors,
    check_shrinkage,
    check_training,
)
from bayesreduce.reduction.gaussian.robust import class_spectrum
from bayesreduce.reduction.gaussian.spectrum import Spectrum, pooling_shares
from bayesreduce.reduction.gaussian.sphering import (
    Sphering,
    automatic_shrinkage,
    flat_classes,
    prescribed_moments,
)

ROWS_PER_DIMENSION = 2  # with fewer degrees of freedom, the inverse of a covariance is twice too large


def small_classes(spectrum: Spectrum) -> Array:
    """Which classes have too few rows for a covariance of their own."""
    return spectrum.counts - 1 < ROWS_PER_DIMENSION * spectrum.rank


def sphere_as_needed(spectrum: Spectrum, shrinkage: float | None) -> Sphering:
    """Without a given ``shrinkage``, shrink only if some covariance rests on too few rows."""
    if shrinkage is None:
        well_posed = spectrum.freedom >= max(ROWS_PER_DIMENSION * spectrum.rank, spectrum.n_varying)
        if spectrum.covariances is not None:
            well_posed &= not small_classes(spectrum).any()
        shrinkage = 0.0 if well_posed else automatic_shrinkage(spectrum)
    return Sphering(spectrum, shrinkage)


class GaussianClassifier(BayesClassifier):
    """The parameters of the two normal rules, and the steps that they share."""

    def __init__(
        self,
        *,
        priors: Any = None,
        shrinkage: float | str = "auto",
        scatter: Any = None,
        random_state: Seed = None,
    ) -> None:
        self.priors = priors
        self.shrinkage = shrinkage
        self.scatter = scatter
        self.random_state = random_state

    def _sphere(self, data: Labelled, per_class: bool) -> Sphering:
        shrinkage = check_shrinkage(self.shrinkage)
        self.priors_ = check_priors(self.priors, self.classes_, data.counts)
        shares = pooling_shares(data.counts, by_priors=False)
        spectrum = class_spectrum(data, shares, per_class, self.scatter, self.random_state)
        sphering = sphere_as_needed(spectrum, shrinkage)
        self.mean_, self.means_, self.shrinkage_ = spectrum.mean, spectrum.means, sphering.shrinkage
        return sphering


class LinearScores(BayesClassifier):
    """A classifier whose log scores are ``X @ coef_.T + intercept_``, evaluated about ``mean_``."""

    mean_: Array

    def _set_rule(self, coef: Array, scores_at_mean: Array) -> None:
        self.coef_ = coef
        self.scores_at_mean_ = scores_at_mean
        self.intercept_ = scores_at_mean - coef @ self.mean_

    def _log_scores(self, X: Array) -> Array:
        return (X - self.mean_) @ self.coef_.T + self.scores_at_mean_


class LinearBayes(GaussianClassifier, LinearScores):
    """Bayes' rule for normal classes that share the pooled covariance (divisor N - K).

    Parameters
    ----------
    priors : "equal", sequence or mapping, optional
        The class probabilities. The default is their shares of the training rows.
    shrinkage : "auto" or float in [0, 1]
        How far the covariance moves toward its diagonal. ``"auto"`` is 0, the textbook rule, unless there are
        fewer than two degrees of freedom for each dimension.
    scatter : str or estimator, optional
        A robust estimator of the centres and the scatter, such as ``"mcd"`` or ``MRCD()``.
    random_state : int, optional
        Seeds ``scatter``; nothing else is random.

    Attributes
    ----------
    coef_, intercept_ : ndarray of shape (n_classes, n_features) and (n_classes,)
        The posteriors are the softmax of ``X @ coef_.T + intercept_``.
    means_ : ndarray of shape (n_classes, n_features)
    priors_ : ndarray of shape (n_classes,)
    shrinkage_ : float

    References
    ----------
    Hastie, T., Tibshirani, R. and Friedman, J. (2009). The Elements of Statistical Learning, 2nd edition,
    section 4.3. Springer.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> LinearBayes().fit(X, y).predict_proba(X[[70]]).round(3)
    array([[0.   , 0.253, 0.747]])
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Estimate the class means and the pooled covariance.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            The class labels.
        sample_weight : array-like of shape (n_samples,), optional
            Frequencies: a weight of 3 equals three copies of the row.

        Returns
        -------
        self
            The fitted estimator.
        """
        data = check_training(self, X, y, sample_weight)
        with one_blas_thread:
            sphering = self._sphere(data, per_class=False)
            offsets = sphering.offsets
            self._set_rule(
                sphering.components(offsets.T), log_priors(self.priors_) - (offsets**2).sum(axis=1) / 2
            )
        return self


class QuadraticBayes(GaussianClassifier):
    """Bayes' rule for normal classes, each with its own covariance (divisor n - 1).

    Parameters
    ----------
    priors : "equal", sequence or mapping, optional
        As for `LinearBayes`.
    shrinkage : "auto" or float in [0, 1]
        How far each class's covariance moves toward the pooled one, and that toward its diagonal. ``"auto"``
        is the textbook rule, unless a class is flat or has fewer than two degrees of freedom for each
        dimension. 0 refuses a class whose covariance is singular.
    scatter : str or estimator, optional
        As for `LinearBayes`.
    random_state : int, optional
        Seeds ``scatter``; nothing else is random.

    Attributes
    ----------
    pooling_ : ndarray of shape (n_classes,)
        How far each class's covariance moved toward the pooled one.
    means_, priors_, shrinkage_
        As for `LinearBayes`.

    References
    ----------
    Friedman, J. H. (1989). Regularized discriminant analysis. Journal of the American Statistical
    Association 84, 165-175.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> QuadraticBayes().fit(X, y).predict_proba(X[[70]]).round(3)
    array([[0.   , 0.336, 0.664]])
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Estimate each class's mean and covariance.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            The class labels.
        sample_weight : array-like of shape (n_samples,), optional
            Frequencies: a weight of 3 equals three copies of the row.

        Returns
        -------
        self
            The fitted estimator.
        """
        data = check_training(self, X, y, sample_weight)
        with one_blas_thread:
            sphering = self._sphere(data, per_class=True)
            if check_shrinkage(self.shrinkage) is None:
                moments, self.pooling_ = sphering.denoised_moments(self._ill_posed_classes(sphering.spectrum))
            else:
                moments, self.pooling_ = prescribed_moments(sphering, self.classes_)
            variances, axes = np.linalg.eigh(moments.covariances)
            self.sphering_ = sphering.components(np.eye(sphering.spectrum.rank))
        self.centres_ = moments.means
        self.whiteners_ = axes / np.sqrt(variances[:, None, :])
        self.peak_scores_ = log_priors(self.priors_) - np.log(variances).sum(axis=1) / 2
        return self

    def _ill_posed_classes(self, spectrum: Spectrum) -> Array:
        small = small_classes(spectrum)
        flat = flat_classes(Sphering(spectrum, 0.0).moments()) & ~small
        if flat.any():
            warnings.warn(
                f"Class {', '.join(map(str, self.classes_[flat][:10]))} is flat in some direction, so its "
                "covariance was regularised: moved toward the pooled one, by the share in pooling_.",
                stacklevel=3,
            )
        return small | flat

    def _distances(self, X: Array) -> Array:
        scores = np.clip((X - self.mean_) @ self.sphering_.T, -1e100, 1e100)  # squares must not overflow
        distances = np.empty((len(X), len(self.classes_)))
        for code, (centre, whitener) in enumerate(zip(self.centres_, self.whiteners_, strict=True)):
            whitened = (scores - centre) @ whitener
            distances[:, code] = np.einsum("ij,ij->i", whitened, whitened)
        return distances

    def mahalanobis(self, X: Any) -> Array:
        """Squared distances to each class centre, within the span of the training rows.

        Posteriors only compare the classes; these show a row that is far from all of them.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, with the columns that the estimator was fitted on.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The squared distances, in the order of ``classes_``.
        """
        return map_rows(self._distances, check_new_rows(self, X))

    def _log_scores(self, X: Array) -> Array:
        return self.peak_scores_ - self._distances(X) / 2
