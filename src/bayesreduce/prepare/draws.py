"""Draws of what a row's missing values could be, over which its prediction is averaged.

A donor is a made-up complete row. Where a new row has missing values, the donor's are hidden and imputed, and the
errors of that imputation are added to the new row's. For normal features that is a draw from the conditional
distribution (Matheron's rule).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayesreduce.core.state import State
from bayesreduce.core.types import Array
from bayesreduce.prepare.imputation import GapModel
from bayesreduce.prepare.training import TrainingRows

N_PAIRS, MOST_STRATA = 8, 32


@dataclass(frozen=True, eq=False)
class Donors(State):
    """Normal draws with each class's mean and covariance, and weights that restore the classes' shares."""

    rows: Array
    weights: Array

    @classmethod
    def of(cls, features: Array, training: TrainingRows, rows: Array, counts: Array) -> "Donors":
        """Each is a random sum of those ``rows`` that are of its class. They come in opposite pairs."""
        codes = np.zeros(len(rows), np.intp) if training.labels is None else training.labels[1][rows]
        strata, rng, donors, shares = codes % MOST_STRATA, np.random.default_rng(0), [], []
        for stratum in (present := np.unique(strata)):
            own, weights = rows[strata == stratum], counts[strata == stratum]
            size, weights = weights.sum(), weights / weights.sum()
            centred = features[own] - (mean := weights @ features[own])
            ties = np.unique(training.keys[own], return_inverse=True)[1]
            mixes = rng.normal(size=(ties.max() + 1, max(N_PAIRS // len(present), 1)))[ties].T
            draws = (mixes * weights / np.sqrt(np.bincount(ties, weights)[ties])) @ centred
            # So few draws would miss the spread by chance.
            draws *= np.sqrt(weights @ np.square(centred) / (np.square(draws).mean(axis=0) + 1e-300))
            donors += [mean + draws, mean - draws]
            shares += [size / len(draws)] * 2 * len(draws)
        return cls(np.vstack(donors), np.array(shares) / sum(shares))

    def draws(self, filled: Array, is_missing: Array, model: GapModel) -> Iterator[tuple[float, Array]]:
        """For each donor, its weight and a completion of the rows."""
        packed = np.packbits(is_missing, axis=1)
        _, first, pattern_of = np.unique(
            packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True
        )
        for donor, weight in zip(self.rows, self.weights.tolist(), strict=True):
            imputed = np.where(is_missing[first], np.nan, donor)
            model.fill(imputed)
            yield weight, filled + (donor - imputed)[pattern_of]
