"""Inverse regression: axes from the means, or the covariances, of the rows in slices of the target."""

from typing import Any, Self

import numpy as np

from bayesreduce.core.label_kinds import looks_continuous
from bayesreduce.core.matrices import column_moments
from bayesreduce.core.target import Numbers
from bayesreduce.core.threads import one_blas_thread
from bayesreduce.core.types import Array
from bayesreduce.core.validation import (
    check_count,
    check_fit_input,
    check_n_components,
    check_same_index,
    encode_labels,
    frequency_weights,
)
from bayesreduce.core.whitening import fit_whitening
from bayesreduce.reduction.base import SupervisedReducer
from bayesreduce.reduction.gaussian.base import descending_eigenpairs

MOST_SHRINKAGE = 0.5
AXES_OF_A_NUMBER = 2


class SlicedReducer(SupervisedReducer):
    """The leading eigenvectors of a mean, over the slices, of a matrix of the whitened rows."""

    _usual_slices: int

    def __init__(self, n_components: int | None = None, *, n_slices: int | None = None) -> None:
        self.n_components = n_components
        self.n_slices = n_slices

    def _term(self, Z: Array, weights: Array, total: Array) -> Array:
        """One slice's matrix. ``total`` is the covariance of all rows."""
        raise NotImplementedError

    def _limit(self, rank: int, are_classes: bool) -> tuple[int, str]:
        """The most axes that there can be, and why."""
        return rank, "the rank of X"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Slice the target, and find the axes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training samples.
        y : array-like of shape (n_samples,)
            A number or a class label for each sample.
        sample_weight : array-like of shape (n_samples,), default=None
            Frequency weights: a weight of 3 is equivalent to three copies of the sample.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_same_index(X, y=y, sample_weight=sample_weight)
        X, y = check_fit_input(self, X, y)
        weights = frequency_weights(sample_weight, len(X))
        if not weights.all():
            X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
        slices, are_classes = self._slices(y, weights)
        self.n_slices_ = int(slices.max()) + 1
        if self.n_slices_ < 2:
            raise ValueError(f"y holds only one class or value ({y[0]}), so there is no direction to find.")
        sd = column_moments(X, weights)[1]
        self.shrinkage_ = MOST_SHRINKAGE * float(np.clip(2 * np.count_nonzero(sd) / weights.sum() - 1, 0, 1))
        with one_blas_thread:
            whitening = fit_whitening(X, weights, self.shrinkage_)
            default = self.n_slices_ - 1 if are_classes else AXES_OF_A_NUMBER
            d = check_n_components(self.n_components, *self._limit(whitening.rank, are_classes), default)
            Z, variances = whitening.whiten(X).astype(np.float64), whitening.variances / whitening.spreads**2
            total, matrix = np.diag(variances), np.zeros((whitening.rank,) * 2)
            for rows in np.split(np.argsort(slices, kind="stable"), np.cumsum(np.bincount(slices))[:-1]):
                matrix += weights[rows].sum() / weights.sum() * self._term(Z[rows], weights[rows], total)
            values, vectors = descending_eigenpairs(matrix)
        self.eigenvalues_, axes = np.maximum(values[:d], 0), vectors[:, :d]
        self._set_axes(whitening.mean, whitening.components(axes / np.sqrt(variances @ axes**2)), sd)
        return self

    def _slices(self, y: Array, weights: Array) -> tuple[Array, bool]:
        """Each row's slice, and whether the slices are classes."""
        if self.n_slices is not None and check_count(self.n_slices, "n_slices") < 2:
            raise ValueError(f"n_slices must be at least 2; got {self.n_slices}.")
        y = np.array(y.tolist()) if y.dtype == object and not any(isinstance(v, str) for v in y) else y
        if y.dtype.kind not in "iuf":
            return encode_labels(y)[1], True
        if not np.isfinite(y).all():
            raise ValueError("y holds NaN or infinity. Leave such rows out.")
        values, codes = np.unique(y, return_inverse=True)
        most = self.n_slices or int(np.clip(weights.sum() // 2, 2, self._usual_slices))
        repeats = np.median(np.bincount(codes, weights)) >= 2
        if len(values) <= most or (self.n_slices is None and repeats and not looks_continuous(y)):
            return codes, True
        return Numbers.of(y, weights, most).strata, False


class SIR(SlicedReducer):
    """Sliced inverse regression, for a number or a class.

    The axes are those along which the means of the target's slices differ most, relative to the total
    variance. They miss a direction in which the response is symmetric, which `SAVE` finds. For classes they
    span the axes of Fisher's discriminant.

    Parameters
    ----------
    n_components : int, default=None
        The number of axes, at most the number of slices minus one. The default is 2 for a number, and the
        most for classes.
    n_slices : int, default=None
        A number is cut into this many slices of about equal weight, and equal values share a slice. By
        default there are 10, and each class is a slice, even if its label is a number.

    Attributes
    ----------
    mean_, components_ : ndarray
        ``transform(X) == (X - mean_) @ components_.T``. Each axis has unit variance.
    loadings_ : ndarray of shape (n_components_, n_features)
        ``components_`` times each feature's standard deviation.
    eigenvalues_ : ndarray of shape (n_components_,)
        Without shrinkage, the proportion of each axis's variance that lies between the slices.
    n_slices_ : int
        The number of slices that was used.
    shrinkage_ : float
        The weight of the diagonal in the covariance: 0 up to half as many columns as rows, which is the
        textbook method, and rising to 0.5 at as many columns as rows.

    References
    ----------
    .. [1] Li (1991), Journal of the American Statistical Association 86, 316-342.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(2000, 3))
    >>> np.abs(SIR(1).fit(X, np.exp(3 * X[:, 0] + 4 * X[:, 1])).components_).round(1)
    array([[0.6, 0.8, 0. ]])
    """

    _usual_slices = 10

    def _term(self, Z: Array, weights: Array, total: Array) -> Array:
        mean = weights @ Z / weights.sum()
        return np.outer(mean, mean)

    def _limit(self, rank: int, are_classes: bool) -> tuple[int, str]:
        why = f"the number of {'classes' if are_classes else 'slices'} less one"
        return min((self.n_slices_ - 1, why), super()._limit(rank, are_classes))


class SAVE(SlicedReducer):
    """Sliced average variance estimation, for a number or a class.

    The axes are those along which the covariances of the target's slices differ most from the total one. They
    include directions in which the response is symmetric, but each slice needs several rows for each column.

    Parameters
    ----------
    n_components : int, default=None
        The number of axes. The default is 2 for a number, and the number of classes minus one for classes.
    n_slices : int, default=None
        A number is cut into this many slices of about equal weight, and equal values share a slice. By
        default there are 5, and each class is a slice, even if its label is a number.

    Attributes
    ----------
    mean_, components_, loadings_, n_slices_, shrinkage_
        As for `SIR`.
    eigenvalues_ : ndarray of shape (n_components_,)
        Those of the mean of ``(I - C) @ (I - C)``, where ``C`` is a slice's covariance after whitening.

    References
    ----------
    .. [1] Cook and Weisberg (1991), Journal of the American Statistical Association 86, 328-332.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(2000, 3))
    >>> np.abs(SAVE(1).fit(X, (3 * X[:, 0] + 4 * X[:, 1]) ** 2).components_).round(1)
    array([[0.6, 0.8, 0. ]])
    """

    _usual_slices = 5

    def _term(self, Z: Array, weights: Array, total: Array) -> Array:
        if weights.sum() < 2:  # one row has no covariance
            return np.zeros_like(total)
        centred = Z - weights @ Z / weights.sum()
        difference = total - (centred.T * weights) @ centred / (weights.sum() - 1)
        return difference @ difference
