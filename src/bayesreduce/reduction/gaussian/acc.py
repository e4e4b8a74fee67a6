"""The Chernoff criterion of Loog and Duin (2004): LDA that also sees differences in covariance."""

import numpy as np

from bayesreduce.core.blocks import row_blocks
from bayesreduce.core.moments import ClassMoments
from bayesreduce.core.threads import one_blas_thread, thread_map
from bayesreduce.core.types import Array
from bayesreduce.reduction.gaussian.base import GaussianReducer, descending_eigenpairs, inverse_root
from bayesreduce.reduction.gaussian.sphering import Sphering

N_SHARDS = 16


def weighted_logarithms(values: Array, vectors: Array, weights: Array) -> Array:
    """``sum_k weights[k] logm(S_k)``, from the stacked eigendecompositions of the ``S_k``."""
    columns = vectors.transpose(1, 0, 2).reshape(values.shape[1], -1)
    return (columns * (weights[:, None] * np.log(values)).ravel()) @ columns.T


def chernoff_directions(moments: ClassMoments) -> tuple[Array, Array]:
    """All eigenvalues of the Chernoff matrix, descending, and directions with ``w' Sw w = 1``."""
    root = inverse_root(moments.within)
    sphered, priors, width = moments.projected(root), moments.priors, len(root)
    first, second = np.triu_indices(len(priors), 1)

    def sum_over_pairs(blocks: list[slice]) -> Array:
        total = np.zeros((width, width))
        for block in blocks:
            i, j = first[block], second[block]
            joint = priors[i] + priors[j]
            weight = (priors[i] / joint)[:, None, None]
            values, vectors = np.linalg.eigh(
                weight * sphered.covariances[i] + (1 - weight) * sphered.covariances[j]
            )
            differences = np.einsum("kab,ka->kb", vectors, sphered.means[i] - sphered.means[j]) / np.sqrt(
                values
            )
            differences = np.einsum("kab,kb->ka", vectors, differences)
            total += (differences.T * (priors[i] * priors[j])) @ differences + weighted_logarithms(
                values, vectors, joint**2
            )
        return total

    blocks = row_blocks(len(first), 4 * width**2, min_rows=1)
    with one_blas_thread:
        shards = thread_map(sum_over_pairs, [blocks[s::N_SHARDS] for s in range(min(N_SHARDS, len(blocks)))])
    # Over all its pairs, class k's own logarithm has the weight p_k sum_{j != k} (p_k + p_j).
    own_weights = priors * (1 + (len(priors) - 2) * priors)
    own = weighted_logarithms(*np.linalg.eigh(sphered.covariances), own_weights)
    values, vectors = descending_eigenpairs(sum(shards) - own)
    return values, root @ vectors


class ACC(GaussianReducer):
    """Axes that separate the classes by their covariances as well as their means (the Chernoff criterion).

    Parameters
    ----------
    n_components : int, default=None
        The number of axes, at most the rank of X. The default is the number of classes minus one.
    shrinkage : "auto" or float in [0, 1], default="auto"
        How far the within-class covariance is shrunk toward its diagonal, and each class covariance toward
        the within-class one. A value of 0 gives the textbook method, which refuses a class whose covariance
        is singular.
    scatter : str or estimator, default=None
        A robust estimator of the class centres and the scatter, such as ``"mcd"`` or ``MRCD()``.
    random_state : int, Generator or None, default=None
        The seed of the ``scatter`` estimator. Nothing else is random.

    Attributes
    ----------
    pooling_ : ndarray of shape (n_classes,)
        How far each class's covariance moved toward the within-class one. The rest are those of `LDA`.

    References
    ----------
    .. [1] Loog and Duin (2004), IEEE Transactions on Pattern Analysis and Machine Intelligence 26(6).

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> ACC(n_components=4, shrinkage=0).fit(*load_iris(return_X_y=True)).eigenvalues_.round(3)
    array([34.786,  0.555,  0.249,  0.149])
    """

    _uses_class_covariances = True

    def _find_axes(self, sphering: Sphering, n_axes: int) -> Array:
        return self._keep_leading(*chernoff_directions(self._class_moments(sphering)), n_axes)
