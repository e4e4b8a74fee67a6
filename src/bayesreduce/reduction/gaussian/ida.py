"""Information discriminant analysis (Nenadic 2007)."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from bayesreduce.core.moments import ClassMoments
from bayesreduce.core.optimise import Criterion, maximise, orthonormalise
from bayesreduce.core.seeds import generator
from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import check_count
from bayesreduce.reduction.gaussian.acc import chernoff_directions, weighted_logarithms
from bayesreduce.reduction.gaussian.base import GaussianReducer, descending_eigenpairs, inverse_root
from bayesreduce.reduction.gaussian.lda import lda_directions
from bayesreduce.reduction.gaussian.sphering import Sphering


def ida_criterion(moments: ClassMoments) -> Criterion:
    """``mu(W) = (ln det W' St W - sum_k p_k ln det W' S_k W) / 2`` and its gradient."""
    matrices = np.concatenate([[moments.within + moments.between], moments.covariances])
    weights = np.r_[1, -moments.priors]
    stacked = matrices.reshape(-1, matrices.shape[2])

    def information(W: Array) -> tuple[float, Array]:
        products = (stacked @ W).reshape(len(weights), *W.shape)
        projected = W.T @ products
        value = weights @ np.linalg.slogdet(projected)[1] / 2
        gradient = weights @ (products @ np.linalg.inv(projected)).reshape(len(weights), -1)
        return float(value), gradient.reshape(W.shape)

    return information


def ida_starts(moments: ClassMoments, n_axes: int, random_state: Seed) -> Iterator[Array]:
    """Three closed forms, then random projections without end."""
    yield chernoff_directions(moments)[1][:, :n_axes]

    # Where the classes are narrowest beside all the rows: exact when their covariances commute.
    root = inverse_root(moments.within + moments.between)
    values, vectors = np.linalg.eigh(moments.projected(root).covariances)
    logarithms = weighted_logarithms(np.maximum(values, 1e-300), vectors, moments.priors)
    yield root @ descending_eigenpairs(-logarithms)[1][:, :n_axes]

    fisher = lda_directions(moments)[1]
    n_fisher = min(n_axes, len(moments.counts) - 1)
    start, rest = fisher[:, :n_fisher], fisher[:, n_fisher:]
    if n_fisher < n_axes:
        start = np.c_[start, rest @ chernoff_directions(moments.projected(rest))[1][:, : n_axes - n_fisher]]
    yield start

    rng = generator(random_state)
    while True:
        yield rng.normal(size=start.shape)


def ida_axes(moments: ClassMoments, n_axes: int, n_init: int, random_state: Seed) -> tuple[float, Array]:
    """The best of ``n_init`` ascents. The criterion fixes only a subspace, so Chernoff's orders its axes."""
    criterion = ida_criterion(moments)
    ascents = [
        maximise(criterion, orthonormalise(start), max_iter=500, tol=1e-12)
        for start in islice(ida_starts(moments, n_axes, random_state), n_init)
    ]
    highest = max(ascent.value for ascent in ascents)
    best = next(ascent for ascent in ascents if ascent.value >= highest - 1e-7 * abs(highest))
    basis = orthonormalise(best.point)
    return best.value, basis @ chernoff_directions(moments.projected(basis))[1]


class IDA(GaussianReducer):
    """Information discriminant analysis.

    The axes maximise a Gaussian approximation to the mutual information between the scores and the class.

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
    n_init : int, default=3
        The number of starting points. The first three are computed in closed form, and any others are random.
    random_state : int, default=None
        The seed of the random starting points and of the ``scatter`` estimator.

    Attributes
    ----------
    criterion_ : float
        The information reached, in nats. The rest are those of `ACC`, without ``eigenvalues_``.

    References
    ----------
    .. [1] Nenadic (2007), IEEE Transactions on Pattern Analysis and Machine Intelligence 29(8).

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> round(IDA(n_components=2, shrinkage=0).fit(*load_iris(return_X_y=True)).criterion_, 4)
    2.0448
    """

    _uses_class_covariances = True

    def __init__(
        self,
        n_components: int | None = None,
        *,
        shrinkage: float | str = "auto",
        scatter: Any = None,
        n_init: int = 3,
        random_state: Seed = None,
    ) -> None:
        super().__init__(n_components, shrinkage=shrinkage, scatter=scatter, random_state=random_state)
        self.n_init = n_init

    def _find_axes(self, sphering: Sphering, n_axes: int) -> Array:
        n_init, moments = check_count(self.n_init, "n_init"), self._class_moments(sphering)
        self.criterion_, axes = ida_axes(moments, n_axes, n_init, self.random_state)
        return axes
