"""What is to be predicted, as the encoder, the splitter, the search and the evidence see it."""

from dataclasses import dataclass, replace
from typing import Protocol, Self, runtime_checkable

import numpy as np

from bayesreduce.core.types import Array
from bayesreduce.core.validation import encode_labels

ROWS_PER_SLICE, MOST_SLICES = 20, 6  # of a number; more slices weaken the tests that rest on them
LEAST_ROWS = 8  # that leave two for each fold


@runtime_checkable
class Target(Protocol):
    """A value for each row, and the forms of it that are needed to learn and to judge a model."""

    @property
    def values(self) -> Array:
        """As an estimator's ``fit`` takes them."""

    @property
    def strata(self) -> Array:
        """Numbers from 0 for the kinds of row that folds and subsamples are to spread evenly."""

    @property
    def n_strata(self) -> int: ...

    @property
    def numeric(self) -> Array:
        """The values as numbers: a class's is its stratum."""

    @property
    def n_directions(self) -> int:
        """The rank of the `response`."""

    def take(self, rows: Array | slice) -> Self: ...

    def canonical(self, weights: Array, keys: Array) -> Self:
        """The same values, in strata that all have rows and whose numbers do not depend on any names.

        ``keys`` rank the rows, and break ties between strata.
        """

    def profiled(self, most: int) -> tuple[Array, list[str]]:
        """At most ``most`` columns, whose means over a category's level describe it; and their names."""

    def response(self, weights: Array) -> Array:
        """A matrix with a row for each value, centred, whose `n_directions` have variance 1."""

    def losses(self, predictions: Array) -> Array:
        """Each row's squared error, from predictions that have a row for each value."""

    def null_loss(self, weights: Array) -> float:
        """The mean of `losses` for the best constant prediction."""


@dataclass(frozen=True, eq=False)
class Classes:
    """Labels: ``strata`` has each row's position among the sorted ``classes``. Predictions are posteriors."""

    classes: Array
    strata: Array

    @classmethod
    def of(cls, y: Array) -> Self:
        return cls(*encode_labels(y))

    @property
    def values(self) -> Array:
        return self.classes[self.strata]

    @property
    def n_strata(self) -> int:
        return len(self.classes)

    @property
    def numeric(self) -> Array:
        return self.strata

    @property
    def n_directions(self) -> int:
        return self.n_strata - 1

    def take(self, rows: Array | slice) -> Self:
        return replace(self, strata=self.strata[rows])

    def canonical(self, weights: Array, keys: Array) -> Self:
        """The commonest class comes first."""
        counts = np.bincount(self.strata, weights)
        order = np.lexsort((np.bincount(self.strata, weights * keys), -counts))
        classes = self.classes[order[: np.count_nonzero(counts)]]
        return replace(self, classes=classes, strata=np.argsort(order)[self.strata])

    def profiled(self, most: int) -> tuple[Array, list[str]]:
        """Indicators of all classes but the first or, if they are too many, a random point for each class."""
        if self.n_strata <= most + 1:
            return np.eye(self.n_strata)[self.strata, 1:], [f"share of {label}" for label in self.classes[1:]]
        points = np.random.default_rng(0).normal(size=(self.n_strata, most))
        points /= np.linalg.norm(points, axis=1, keepdims=True)
        return points[self.strata], [f"class shares {index + 1}" for index in range(most)]

    def _proportions(self, weights: Array) -> Array:
        return np.bincount(self.strata, weights, self.n_strata) / (weights.sum() or 1)  # a fold may be empty

    def response(self, weights: Array) -> Array:
        proportions = self._proportions(weights)
        scales = np.sqrt(np.where(proportions > 0, proportions, np.inf))
        return ((np.eye(self.n_strata) - proportions) / scales).astype(np.float32)[self.strata]

    def losses(self, predictions: Array) -> Array:
        """Brier's score."""
        own = predictions[np.arange(len(self.strata)), self.strata]
        return np.square(predictions).sum(axis=1) - 2 * own + 1

    def null_loss(self, weights: Array) -> float:
        return float(1 - np.square(self._proportions(weights)).sum())


@dataclass(frozen=True, eq=False)
class Numbers:
    """A measured response: ``strata`` are slices of it that hold about equally many rows."""

    values: Array
    strata: Array
    n_strata: int

    @classmethod
    def of(cls, y: Array, weights: Array | None = None, n_slices: int | None = None) -> Self:
        """Equal values share a slice, and every slice has a row of positive weight."""
        values = np.asarray(y, np.float64)
        weights = np.ones(len(values)) if weights is None else weights
        distinct, codes = np.unique(values[weights > 0], return_inverse=True)
        masses = np.bincount(codes, weights[weights > 0])
        n_slices = n_slices or int(np.clip(len(distinct) // ROWS_PER_SLICE, 2, MOST_SLICES))
        slices = ((np.cumsum(masses) - masses / 2) * (n_slices / masses.sum()) + 1e-9).astype(np.intp)
        edges = distinct[1:][np.diff(slices) > 0]
        return cls(values, np.searchsorted(edges, values, "right"), len(edges) + 1)

    @property
    def numeric(self) -> Array:
        return self.values

    @property
    def n_directions(self) -> int:
        return 1

    def take(self, rows: Array | slice) -> Self:
        return replace(self, values=self.values[rows], strata=self.strata[rows])

    def canonical(self, weights: Array, keys: Array) -> Self:
        present, strata = np.unique(self.strata, return_inverse=True)
        return replace(self, strata=strata, n_strata=len(present))

    def profiled(self, most: int) -> tuple[Array, list[str]]:
        return self.response(np.ones(len(self.values))).astype(np.float64), ["mean response"]

    def response(self, weights: Array) -> Array:
        centred = self.values - np.average(self.values, weights=weights)
        return (centred / (np.sqrt(self.null_loss(weights)) or 1.0)).astype(np.float32)[:, None]

    def losses(self, predictions: Array) -> Array:
        return np.square(predictions - self.values)

    def null_loss(self, weights: Array) -> float:
        return float(np.average(self.losses(np.average(self.values, weights=weights)), weights=weights))


def read_numbers(y: Array, weights: Array) -> Numbers:
    """A user's response. One that is not numeric, not finite or constant is refused, as are too few rows."""
    try:
        values = np.asarray(y if y.dtype.kind in "fiubO" else None, np.float64).reshape(len(y))
    except (TypeError, ValueError) as error:
        raise ValueError(
            "y must hold numbers to be a regression's target. For classes, use a classifier."
        ) from error
    if len(wrong := np.flatnonzero(~np.isfinite(values))):
        raise ValueError(f"y holds NaN or infinity, first in row {wrong[0]}. Leave such rows out.")
    if (n := np.count_nonzero(weights)) < LEAST_ROWS:
        raise ValueError(f"A regression needs at least {LEAST_ROWS} rows; got n_samples={n}.")
    if not np.ptp(values[weights > 0]):
        raise ValueError(f"y is constant ({values[weights > 0][0]:g}), so there is nothing to predict.")
    return Numbers.of(values, weights)
