"""The approximate pairwise accuracy criterion of Loog, Duin and Haeb-Umbach (2001)."""

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.special import erf

from bayesreduce.core.types import Array
from bayesreduce.reduction.gaussian.base import GaussianReducer, descending_eigenpairs
from bayesreduce.reduction.gaussian.lda import canonical_axes
from bayesreduce.reduction.gaussian.sphering import Sphering


def apac_axes(offsets: Array, priors: Array) -> tuple[Array, Array]:
    """Eigenvalues and axes of the weighted between-class scatter, for sphered and centred class means."""
    _, span = canonical_axes(offsets, priors)
    centres = offsets @ span
    distances = pdist(centres)
    distances[distances <= 1e-12 * distances.max()] = (
        np.inf
    )  # classes with one centre have no direction between them
    weights = squareform(erf(distances / np.sqrt(8)) / (2 * distances**2)) * np.outer(priors, priors)
    values, vectors = descending_eigenpairs(centres.T @ (np.diag(weights.sum(axis=1)) - weights) @ centres)
    return values, span @ vectors


class APAC(GaussianReducer):
    """Linear discriminant analysis with the approximate pairwise accuracy criterion (aPAC).

    Each pair of classes is weighted by its approximate accuracy, so that one distant class cannot dominate
    the axes. The fitted attributes are those of `LDA`.

    Parameters
    ----------
    n_components : int, default=None
        The number of axes. The default, which is also the maximum, is the number of classes minus one.
    shrinkage : "auto" or float in [0, 1], default="auto"
        How far the within-class covariance is shrunk toward its diagonal. A value of 0 gives the textbook
        method.
    scatter : str or estimator, default=None
        A robust estimator of the class centres and the scatter, such as ``"mcd"`` or ``MRCD()``.
    random_state : int, Generator or None, default=None
        The seed of the ``scatter`` estimator. Nothing else is random.

    References
    ----------
    .. [1] Loog, Duin and Haeb-Umbach (2001), IEEE Transactions on Pattern Analysis and Machine Intelligence
           23(7).

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> APAC(shrinkage=0).fit(*load_iris(return_X_y=True)).eigenvalues_.round(4)
    array([0.16  , 0.0046])
    """

    def _find_axes(self, sphering: Sphering, n_axes: int) -> Array:
        return self._keep_leading(*apac_axes(sphering.offsets, sphering.spectrum.priors), n_axes)
