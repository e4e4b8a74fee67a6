"""What is to be predicted, as the encoder, the splitter, the search and the evidence see it."""

from dataclasses import dataclass, replace
from typing import Protocol, Self, runtime_checkable

import numpy as np

from bayesreduce.core.types import Array
from bayesreduce.core.validation import encode_labels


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

    def take(self, rows: Array | slice) -> Self: ...

    def canonical(self, weights: Array, keys: Array) -> Self:
        """The same values, in strata that all have rows and whose numbers do not depend on any names.

        ``keys`` rank the rows, and break ties between strata.
        """

    def profiled(self, most: int) -> tuple[Array, list[str]]:
        """At most ``most`` columns, whose means over a category's level describe it; and their names."""

    def response(self, weights: Array) -> Array:
        """A matrix with a row for each value, centred, whose ``n_strata - 1`` directions have variance 1."""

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
