"""The base of reducers that maximise a measure of dependence: whitening, starts and optimisation."""

from abc import ABC, abstractmethod
from itertools import islice
from typing import Any, Self

import numpy as np

from bayesreduce.core.optimise import orthonormalise
from bayesreduce.core.sample import Sample, draw_sample
from bayesreduce.core.seeds import draw_seed, generator
from bayesreduce.core.threads import one_blas_thread, serial_if_small
from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import (
    check_choice,
    check_count,
    check_n_components,
    check_shrinkage,
    check_training,
)
from bayesreduce.core.whitening import Whitening, fit_whitening
from bayesreduce.reduction.base import SupervisedReducer
from bayesreduce.reduction.dependence.multistart import Measure, best_peaks
from bayesreduce.reduction.dependence.starts import NAMED_STARTS, Starts, independent_columns
from bayesreduce.reduction.ordering import order_by_separation

MAX_ROWS = 20_000
N_FINISHED = 3


class DependenceReducer(SupervisedReducer, ABC):
    """A reducer that maximises a `Measure` of whitened rows, from many starts.

    `BPF` runs its own loop through the public methods and attributes here.
    """

    n_components: int | None
    shrinkage: float | str
    n_init: int | str
    init: Any
    max_iter: int
    tol: float
    n_jobs: int | None
    random_state: Seed

    refined_by_default = False

    @property
    def max_dimension(self) -> int | None:
        """The most axes that a search over dimensions should try, if the measure has a practical limit."""
        return None

    @property
    def rotation_invariant(self) -> bool:
        """Whether the measure is known to depend only on the span of the axes."""
        return False

    @abstractmethod
    def measure(self, whitened: Sample) -> Measure:
        """The measure on these rows."""

    @abstractmethod
    def row_limit(self, d: int) -> int:
        """The most rows that the measure should be given in d dimensions."""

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
        return fit_whitening(sample.X, sample.frequencies, check_shrinkage(self.shrinkage))

    def starts(self, starts: Starts, whitening: Whitening, d: int, n_init: Any) -> list[tuple[str, Array]]:
        """List the starting points: ``init`` first, if it is given, and then the standard ones.

        Parameters
        ----------
        starts : Starts
            The source of the standard starting points.
        whitening : Whitening
            The whitening transform of the training samples.
        d : int
            The number of axes.
        n_init : "auto" or int
            The number of starting points.

        Returns
        -------
        list of (str, ndarray)
            The name of each starting point, and its projection of the whitened data.
        """
        if n_init == "auto":
            n_init = 12 if self.init is None else 1
        n_init = check_count(n_init, "n_init", "'auto'")
        if self.init is None:
            return list(islice(starts.all(d), n_init))
        if isinstance(self.init, str):
            check_choice(self.init, "init", NAMED_STARTS)
            if self.init == "random":
                return [(f"random {k}", starts.named("random", d, k)) for k in range(1, n_init + 1)]
            first = self.init, starts.named(self.init, d)
        else:
            first = "init", _given_start(self.init, whitening, d)
        return [first, *islice(starts.all(d), n_init - 1)]

    def ordered(self, measure: Measure, W: Array) -> Array:
        """Order the axes so that those that separate the classes best come first.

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
        return order_by_separation(measure.data, W, rotate=self.rotation_invariant)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the axes by maximising the criterion from each starting point.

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
        data, rng = check_training(self, X, y, sample_weight), generator(self.random_state)
        max_iter = check_count(self.max_iter, "max_iter")
        with one_blas_thread, serial_if_small(len(data.X)):
            sample = draw_sample(data, max(MAX_ROWS, self.row_limit(1)), rng)
            whitening = self.whitening(sample)
            d = check_n_components(self.n_components, whitening.rank, "the rank of X", default=2)
            whitened = sample.with_X(whitening.whiten(sample.X))
            starts = self.starts(Starts(whitened, whitening, draw_seed(rng)), whitening, d, self.n_init)
            measure = self.measure(whitened.thinned(self.row_limit(d), rng)).settled([W for _, W in starts])
            peak = best_peaks(measure, starts, N_FINISHED, max_iter, self.tol, self.n_jobs)[0]
            W = self.ordered(measure, peak.W)
            self.criterion_ = measure.value(W)
        self.start_, self.n_iter_, self.stop_reason_ = peak.start, peak.n_iter, peak.reason
        self._set_axes(whitening.mean, whitening.components(W), whitening.scale)
        return self


def _given_start(init: Any, whitening: Whitening, d: int) -> Array:
    components = np.asarray(init, np.float64)
    if components.shape != (d, len(whitening.mean)) or not np.isfinite(components).all():
        raise ValueError(
            f"init must be one of {', '.join(NAMED_STARTS)}, or a finite array shaped like components_, "
            f"{(d, len(whitening.mean))}; got shape {components.shape}."
        )
    W = whitening.whitened_map(components)
    if not independent_columns(W, d)[:, -1].any():
        raise ValueError("The rows of init are not independent on this data.")
    return orthonormalise(W)
