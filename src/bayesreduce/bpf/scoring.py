"""Scores on held-out rows, and the standard error of the difference between two."""

from dataclasses import dataclass

import numpy as np

from bayesreduce.core.types import Array


@dataclass(frozen=True, eq=False)
class HeldOutScore:
    """The error, and each row's loss and weight. A row that was never held out has weight 0.

    ``null_loss`` is the loss of the best constant prediction, and ``miss`` that of a row that is missed.
    """

    error: float
    losses: Array
    weights: Array
    null_loss: float
    miss: float

    @classmethod
    def of(
        cls, error: float, losses: Array, null_loss: float, weights: Array, rows: Array, n_rows: int
    ) -> "HeldOutScore":
        """From the losses of the given rows. A row that comes twice gets its mean loss."""
        weights = weights / weights.sum()
        totals = np.bincount(rows, weights, n_rows)
        means = np.bincount(rows, weights * losses, n_rows) / np.maximum(totals, 1e-300)
        return cls(float(error), means, totals, null_loss, null_loss)

    @classmethod
    def unknown(cls, n_rows: int) -> "HeldOutScore":
        """Where no row can be held out. It neither beats another score nor is beaten."""
        return cls(np.nan, np.full(n_rows, np.nan), np.ones(n_rows), np.nan, np.nan)

    @property
    def loss(self) -> float:
        return float(self.losses @ self.weights)

    @property
    def gain(self) -> float:
        """Over the null model."""
        return self.null_loss - self.loss

    @property
    def resolution(self) -> float:
        """What one more miss adds to the mean."""
        return self.miss / int(np.count_nonzero(self.weights))

    def lead(self, other: "HeldOutScore", groups: Array) -> tuple[float, float]:
        """By how much the loss is below the other's, on the rows that both saw, and the standard error.

        The rows of a group count as one observation. The error is never below the `resolution`.
        """
        weights = self.weights * (other.weights > 0)
        weights, gains = weights / weights.sum(), other.losses - self.losses
        lead = float(weights @ gains)
        noise = float(np.linalg.norm(np.bincount(groups, weights * (gains - lead))))
        return lead, max(noise, self.resolution)
