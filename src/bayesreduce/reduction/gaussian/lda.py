"""Fisher's linear discriminant analysis."""

import numpy as np

from bayesreduce.core.moments import ClassMoments
from bayesreduce.core.types import Array
from bayesreduce.reduction.gaussian.base import GaussianReducer, descending_eigenpairs, inverse_root
from bayesreduce.reduction.gaussian.sphering import Sphering


def lda_directions(moments: ClassMoments) -> tuple[Array, Array]:
    """Solve ``Sb w = lambda Sw w``: all eigenvalues, descending, and directions with ``w' Sw w = 1``."""
    root = inverse_root(moments.within)
    values, vectors = descending_eigenpairs(root @ moments.between @ root)
    return values, root @ vectors


def canonical_axes(offsets: Array, priors: Array) -> tuple[Array, Array]:
    """The leading `lda_directions` of centred class means whose within-class covariance is the identity."""
    _, lengths, axes = np.linalg.svd(offsets * np.sqrt(priors[:, None]), full_matrices=False)
    return lengths**2, axes.T


class LDA(GaussianReducer):
    """Fisher's linear discriminant analysis, as a dimension reduction.

    The axes maximise the ratio of the between-class variance to the within-class variance.

    Parameters
    ----------
    n_components : int, default=None
        The number of axes. The default, which is also the maximum, is the number of classes minus one.
    shrinkage : "auto" or float in [0, 1], default="auto"
        How far the within-class covariance is shrunk toward its diagonal. A value of 0 gives the textbook
        method.
    scatter : str or estimator, default=None
        A robust estimator of the class centres and the scatter, such as ``"mcd"`` or ``MRCD()``.
    random_state : int, default=None
        The seed of the ``scatter`` estimator. Nothing else is random.

    Attributes
    ----------
    mean_, components_ : ndarray
        ``transform(X) == (X - mean_) @ components_.T``. Each axis has unit (shrunk) within-class variance.
    loadings_ : ndarray of shape (n_components_, n_features)
        ``components_`` times each feature's within-class standard deviation.
    eigenvalues_ : ndarray of shape (n_components_,)
        The ratio of between-class to within-class variance along each axis.
    criterion_ : float
        The sum of ``eigenvalues_``.
    means_ : ndarray of shape (n_classes, n_features)
        The class means.
    shrinkage_ : float
        The shrinkage that was used.

    References
    ----------
    .. [1] Fisher (1936), Annals of Eugenics 7.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> LDA(shrinkage=0).fit(*load_iris(return_X_y=True)).eigenvalues_.round(3)
    array([31.548,  0.28 ])
    """

    def _find_axes(self, sphering: Sphering, n_axes: int) -> Array:
        return self._keep_leading(*canonical_axes(sphering.offsets, sphering.spectrum.priors), n_axes)
