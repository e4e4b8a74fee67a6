"""What the reducers that work from class means and covariances share."""

from typing import Any, Self

import numpy as np

from bayesreduce.core.moments import ClassMoments
from bayesreduce.core.threads import one_blas_thread
from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import check_n_components, check_shrinkage, check_training
from bayesreduce.reduction.base import SupervisedReducer
from bayesreduce.reduction.gaussian.robust import class_spectrum
from bayesreduce.reduction.gaussian.spectrum import Spectrum, pooling_shares
from bayesreduce.reduction.gaussian.sphering import Sphering, automatic_shrinkage, prescribed_moments


def inverse_root(matrices: Array) -> Array:
    """The symmetric inverse square root of a positive-definite matrix."""
    values, vectors = np.linalg.eigh(matrices)
    return (vectors / np.sqrt(values)) @ vectors.T


def descending_eigenpairs(matrix: Array) -> tuple[Array, Array]:
    """The eigenvalues of a symmetric matrix, largest first, and its eigenvectors as columns."""
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1], vectors[:, ::-1]


def check_n_axes(n_components: Any, spectrum: Spectrum, from_means: bool) -> int:
    """The number of axes: by default the classes less one, which is all that their means can give."""
    spanned = len(spectrum.counts) - 1
    if from_means and spanned < spectrum.rank:
        return check_n_components(n_components, spanned, "the number of classes less one")
    return check_n_components(n_components, spectrum.rank, "the rank of X", default=spanned)


class GaussianReducer(SupervisedReducer):
    """A reducer that finds its axes in coordinates where the within-class covariance is the identity."""

    classes_: Array
    _uses_class_covariances = False

    def __init__(
        self,
        n_components: int | None = None,
        *,
        shrinkage: float | str = "auto",
        scatter: Any = None,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.shrinkage = shrinkage
        self.scatter = scatter
        self.random_state = random_state

    def _find_axes(self, sphering: Sphering, n_axes: int) -> Array:
        """The axes as columns, in sphered coordinates. Sets ``criterion_``."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the discriminant axes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training samples.
        y : array-like of shape (n_samples,)
            The class label of each sample.
        sample_weight : array-like of shape (n_samples,), default=None
            Frequency weights: a weight of 3 is equivalent to three copies of the sample.

        Returns
        -------
        self
            The fitted estimator.
        """
        shrinkage = check_shrinkage(self.shrinkage)
        data = check_training(self, X, y, sample_weight)
        proportions, per_class = pooling_shares(data.counts, by_priors=True), self._uses_class_covariances
        with one_blas_thread:
            spectrum = class_spectrum(data, proportions, per_class, self.scatter, self.random_state)
            n_axes = check_n_axes(self.n_components, spectrum, from_means=not per_class)
            self.shrinkage_ = automatic_shrinkage(spectrum) if shrinkage is None else shrinkage
            sphering = Sphering(spectrum, self.shrinkage_)
            components = sphering.components(self._find_axes(sphering, n_axes))
        self.means_ = spectrum.means
        self._set_axes(spectrum.mean, components, spectrum.feature_sd)
        return self

    def _keep_leading(self, eigenvalues: Array, directions: Array, n_axes: int) -> Array:
        self.eigenvalues_ = np.maximum(eigenvalues[:n_axes], 0)
        self.criterion_ = float(self.eigenvalues_.sum())
        return directions[:, :n_axes]

    def _class_moments(self, sphering: Sphering) -> ClassMoments:
        """Positive-definite class moments. Sets ``pooling_``."""
        if check_shrinkage(self.shrinkage) is None:
            moments, self.pooling_ = sphering.denoised_moments()
        else:
            moments, self.pooling_ = prescribed_moments(sphering, self.classes_)
        return moments
