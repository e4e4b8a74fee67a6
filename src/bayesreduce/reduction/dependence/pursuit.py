"""A reducer from a user's own index."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self, TypeAlias

import numpy as np

from bayesreduce.core.optimise import Criterion
from bayesreduce.core.sample import Sample
from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import check_count
from bayesreduce.core.whitening import Whitening, fit_whitening
from bayesreduce.reduction.dependence.base import DependenceReducer
from bayesreduce.reduction.dependence.multistart import Measure
from bayesreduce.reduction.ordering import order_by_separation

Index: TypeAlias = Callable[[Array, Array, Array], tuple[float, Array]]

ROWS_PER_COLUMN_TO_WHITEN = 10
DIFFERENCE_STEPS = (1e-4, 1e-6, 1e-2)  # for most indices, for sharp ones, and for those in single precision
GRADIENT_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class IndexMeasure(Measure):
    """A user's index of the projected rows."""

    index: Index

    def _evaluate(self, Z: Array) -> tuple[float, Array]:
        result = self.index(Z.copy(), self.data.codes.copy(), self.data.frequencies.copy())
        if not isinstance(result, tuple | list) or len(result) != 2 or np.size(result[0]) != 1:
            raise ValueError("index(Z, codes, weights) must return a pair: a number, and its gradient in Z.")
        value, gradient = (np.asarray(part, np.float64) for part in result)
        if gradient.shape != Z.shape:
            raise ValueError(f"The index's gradient has shape {gradient.shape}; it needs Z's, {Z.shape}.")
        return value.item(), gradient

    def criterion(self, d: int, widening: float = 1.0) -> Criterion:
        def of_projection(W: Array) -> tuple[float, Array]:
            value, gradient = self._evaluate(self.data.X @ W)
            with np.errstate(invalid="ignore"):
                return value, self.data.X.T @ gradient

        return of_projection

    def settled(self, starts: list[Array]) -> Self:
        """Raises ValueError unless the gradient agrees with the values. One start may lie on a kink."""
        comparisons = (self._slopes(W) for W in starts)
        last = None
        for last in islice((slopes for slopes in comparisons if np.isfinite(slopes).all()), 2):
            if _agree(*last):
                return self
        if last is None:
            return self  # finite nowhere, which the ascent reports
        claimed, measured = last[:, np.argmax(np.abs(last[0] - last[1]))]
        raise ValueError(
            f"The index's gradient disagrees with finite differences: along one change of Z it gives a slope "
            f"of {claimed:.4g}, but the value's is {measured:.4g}. The gradient must hold the "
            "derivative of the value by each entry of Z; check its sign, its factors and the weights."
        )

    def _slopes(self, W: Array) -> Array:
        """Slopes by the gradient, then by differences: along the gradient, and two turns of the axes."""
        Z = self.data.X @ W
        value, gradient = self._evaluate(Z)
        if not (np.isfinite(value) and np.isfinite(gradient).all()):
            return np.array([np.nan])
        turns = self.data.X @ np.random.default_rng(0).normal(size=(2, *W.shape))
        changes = [change / np.sqrt(np.mean(change**2)) for change in (gradient, *turns) if change.any()]
        claimed, tried = np.array([np.vdot(gradient, change) for change in changes]), []
        for step in DIFFERENCE_STEPS:
            rises = [self._evaluate(Z + step * by)[0] - self._evaluate(Z - step * by)[0] for by in changes]
            tried.append(np.array([claimed, np.array(rises) / (2 * step)]))
            if np.abs(tried[-1]).max() <= 1e-10 * abs(value):  # flat, but for rounding
                return np.zeros((2, 1))
            if _agree(*tried[-1]):
                return tried[-1]
        return tried[0]


def _agree(claimed: Array, measured: Array) -> bool:
    return bool(np.linalg.norm(claimed - measured) <= GRADIENT_TOLERANCE * np.linalg.norm(measured))


class ProjectionPursuit(DependenceReducer):
    """Axes that maximise your own index, with the starts and the optimiser of `L2PDM`, alone or in `BPF`.

    Parameters
    ----------
    index : callable
        ``index(Z, codes, weights)`` returns the value to maximise and its gradient in Z. Z holds the whitened
        rows on the current axes, ``codes`` their classes from 0, and ``weights`` their frequencies: identical
        rows come once. It may be called from several threads. A gradient that disagrees with finite
        differences raises ValueError.
    n_components : int, default=None
        The number of axes. The default is 2.
    shrinkage : "auto" or float in [0, 1], default="auto"
        The shrinkage of the covariance that whitens the data. ``"auto"`` applies none, so that Z has the
        identity covariance, unless there are fewer than ten samples per feature; then it is the Ledoit-Wolf
        value.
    max_rows : int, default=5000
        The index sees a stratified sample of about this many rows, so that it may hold an n-by-n matrix.
    n_init : "auto" or int, default="auto"
        The number of starting points. ``"auto"`` means 12, or 1 when ``init`` is given.
    init : {"lda", "chernoff", "ida", "pca", "random"} or ndarray, default=None
        The first starting point. An array must have the shape of ``components_``.
    max_iter : int, default=100
        The maximum number of iterations from each starting point.
    tol : float, default=1e-6
        The optimisation stops when the relative gain in the criterion is below this value.
    n_jobs : int, default=None
        The number of starts that joblib runs in parallel. It does not change the result.
    random_state : int, Generator or None, default=None
        The seed of the random draws. Pass an integer for a reproducible result.

    Attributes
    ----------
    mean_, components_, loadings_, criterion_, start_, stop_reason_
        As for `L2PDM`.

    Examples
    --------
    The spread of the class means gives Fisher's axes.

    >>> from sklearn.datasets import load_iris
    >>> def spread(Z, codes, weights):
    ...     members = np.eye(codes.max() + 1)[codes] * weights[:, None] / weights.sum()
    ...     means = members.T @ Z / members.sum(axis=0)[:, None]
    ...     return members.sum(axis=0) @ (means**2).sum(axis=1), 2 * members @ means
    >>> reducer = ProjectionPursuit(spread, n_components=1, random_state=0)
    >>> round(reducer.fit(*load_iris(return_X_y=True)).criterion_, 4)
    0.9699
    """

    def __init__(
        self,
        index: Index,
        n_components: int | None = None,
        *,
        shrinkage: float | str = "auto",
        max_rows: int = 5000,
        n_init: int | str = "auto",
        init: Any = None,
        max_iter: int = 100,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.index = index
        self.n_components = n_components
        self.shrinkage = shrinkage
        self.max_rows = max_rows
        self.n_init = n_init
        self.init = init
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.random_state = random_state

    def measure(self, whitened: Sample) -> IndexMeasure:
        """Build the criterion that the optimiser maximises.

        Parameters
        ----------
        whitened : Sample
            The whitened training samples, with their classes and weights.

        Returns
        -------
        IndexMeasure
            The criterion, as a function of the projection.
        """
        if not callable(self.index):
            raise ValueError(f"index must be a function of (Z, codes, weights); got {self.index!r}.")
        return IndexMeasure(whitened, self.index)

    def row_limit(self, d: int) -> int:
        """Return the size of the subsample on which the criterion is computed.

        Parameters
        ----------
        d : int
            The number of axes.

        Returns
        -------
        int
            The approximate maximum number of samples.
        """
        return check_count(self.max_rows, "max_rows")

    def whitening(self, sample: Sample) -> Whitening:
        """Fit the whitening transform, after which the axes are orthonormal.

        Parameters
        ----------
        sample : Sample
            The training samples, with their classes and weights.

        Returns
        -------
        Whitening
            The fitted transform.
        """
        if self.shrinkage == "auto" and len(sample.X) >= ROWS_PER_COLUMN_TO_WHITEN * sample.X.shape[1]:
            return fit_whitening(sample.X, sample.frequencies, 0.0)
        return super().whitening(sample)

    def ordered(self, measure: Measure, W: Array) -> Array:
        """Rotate or reorder the axes by class separation, provided that the index does not fall.

        Parameters
        ----------
        measure : Measure
            The criterion that was maximised.
        W : ndarray
            The axes at the maximum, in whitened coordinates.

        Returns
        -------
        ndarray
            The axes, in the shape of ``W``.
        """
        value = measure.value(W)
        options = (order_by_separation(measure.data, W, rotate) for rotate in (True, False))
        return next((V for V in options if measure.value(V) >= value - 1e-9 * abs(value)), W)
