"""Scores on held-out rows, and the one rule for whether a difference between two is more than noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from bayesreduce.core.routing import fit_with
from bayesreduce.core.sample import Sample
from bayesreduce.core.types import Array


@dataclass(frozen=True, eq=False)
class HeldOutScore:
    """The error, and each row's Brier loss and weight. A row that was never held out has weight 0.

    ``chance`` is the Brier score of predicting the class shares.
    """

    error: float
    losses: Array
    weights: Array
    chance: float

    @classmethod
    def of(cls, posteriors: Array, codes: Array, weights: Array, rows: Array, n_rows: int) -> "HeldOutScore":
        """From posteriors (K, n) of the given rows. A row that comes twice gets its mean loss."""
        losses = np.square(posteriors).sum(axis=0) - 2 * posteriors[codes, np.arange(len(codes))] + 1
        shares = weights / weights.sum()
        totals = np.bincount(rows, shares, n_rows)
        return cls(
            error=float(shares @ (posteriors.argmax(axis=0) != codes)),
            losses=np.bincount(rows, shares * losses, n_rows) / np.maximum(totals, 1e-300),
            weights=totals,
            chance=float(1 - np.square(np.bincount(codes, shares)).sum()),
        )

    @classmethod
    def unknown(cls, n_rows: int) -> "HeldOutScore":
        """Where no row can be held out. It neither beats another score nor is beaten."""
        return cls(np.nan, np.full(n_rows, np.nan), np.ones(n_rows), np.nan)

    @property
    def brier(self) -> float:
        return float(self.losses @ self.weights)

    @property
    def gain(self) -> float:
        """Over the null model."""
        return self.chance - self.brier

    def lead(self, other: "HeldOutScore", groups: Array) -> tuple[float, float]:
        """By how much the loss is below the other's, on the rows that both saw, and the standard error.

        The rows of a group count as one observation. The error is never below the `resolution`.
        """
        shares = self.weights * (other.weights > 0)
        shares, gains = shares / shares.sum(), other.losses - self.losses
        lead = float(shares @ gains)
        noise = np.linalg.norm(np.bincount(groups, shares * (gains - lead)))
        return lead, float(max(noise, self.resolution))

    @property
    def resolution(self) -> float:
        """What one row's loss under the null model adds to the mean."""
        return self.chance / np.count_nonzero(self.weights)


def class_posteriors(classifier: Any, Z: Array, classes: Array) -> Array:
    """Posteriors of shape (K, n) over all ``classes``, whichever of them the classifier saw."""
    posteriors = np.zeros((len(classes), len(Z)))
    if hasattr(classifier, "predict_proba"):
        posteriors[np.searchsorted(classes, classifier.classes_)] = classifier.predict_proba(Z).T
    else:
        posteriors[np.searchsorted(classes, classifier.predict(Z)), np.arange(len(Z))] = 1
    return posteriors


def fit_to(estimator: Any, rows: Sample, classes: Array) -> Any:
    """A fitted copy of any reducer or classifier."""
    weights = None if (rows.frequencies == 1).all() else rows.frequencies
    return fit_with(clone(estimator), rows.X, classes[rows.codes], sample_weight=weights, groups=rows.groups)


@dataclass(frozen=True, eq=False)
class FoldScorer:
    """Applies the user's classifier to each fold.

    A classifier that ``pools`` has weights of its own to learn on held-out rows. Rather than nest folds, it
    returns its experts' evidence, and the weights are learnt once across all folds.
    """

    classifier: Any
    classes: Array
    thorough: bool = False

    @property
    def pools(self) -> bool:
        return getattr(self.classifier, "pools", False)

    def fold(self, train: Sample, test: Sample) -> Array:
        if self.pools:
            return self.classifier.fold_evidence(train, test.X, self.thorough)
        return class_posteriors(fit_to(self.classifier, train, self.classes), test.X, self.classes)

    def posteriors(self, outputs: Sequence[Array], codes: Array, weights: Array) -> Array:
        """From what `fold` gave for each fold, the posteriors (K, n) of all held-out rows."""
        output = np.concatenate(outputs, axis=-1)
        return self.classifier.pooled_posteriors(output, codes, weights) if self.pools else output
