"""Draws of what a row's missing values could be, over which its prediction is averaged.

A donor is a made-up complete row. Where a new row has missing values, the donor's are hidden and imputed,
and the errors of that imputation are added to the new row's. For normal features that is a draw from the
conditional distribution (Matheron's rule).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayesreduce.core.blocks import row_blocks
from bayesreduce.core.state import State
from bayesreduce.core.types import Array
from bayesreduce.prepare.imputation import GapModel
from bayesreduce.prepare.settings import MOST_STRATA, N_PAIRS, NARROWING
from bayesreduce.prepare.training import TrainingRows


@dataclass(frozen=True, eq=False)
class Donors(State):
    """Normal draws with each class's mean and covariance, and weights that restore the classes' shares.

    ``spreads`` are the factors of each feature's errors.
    """

    rows: Array
    weights: Array
    spreads: Array

    @classmethod
    def of(
        cls, features: Array, training: TrainingRows, rows: Array, counts: Array, known: Array
    ) -> "Donors":
        """Each is a random sum of those ``rows`` that are of its class. They come in opposite pairs.

        ``known`` is the share of the rows in which each feature was not imputed.
        """
        strata, rng, donors, shares = training.strata[rows] % MOST_STRATA, np.random.default_rng(0), [], []
        for stratum in (present := np.unique(strata)):
            own, weights = rows[strata == stratum], counts[strata == stratum]
            size, weights = weights.sum(), weights / weights.sum()
            centred = features[own] - (mean := weights @ features[own])
            ties = np.unique(training.keys[own], return_inverse=True)[1]
            mixes = rng.normal(size=(ties.max() + 1, max(N_PAIRS // len(present), 1)))[ties].T
            draws = (mixes * weights / np.sqrt(np.bincount(ties, weights)[ties])) @ centred
            # So few draws would miss the spread by chance.
            unit = np.abs(centred).max(axis=0).astype(np.float64) + 1e-300  # so that no square overflows
            draws *= np.sqrt(
                weights @ np.square(centred / unit) / (np.square(draws / unit).mean(axis=0) + 1e-300)
            )
            donors += [mean + draws, mean - draws]
            shares += [size / len(draws)] * 2 * len(draws)
        return cls(np.vstack(donors), np.array(shares) / sum(shares), known**NARROWING)

    def draws(self, filled: Array, is_missing: Array, model: GapModel) -> Iterator[tuple[float, Array]]:
        """For each donor, its weight and a completion of the rows."""
        packed = np.ascontiguousarray(np.packbits(is_missing, axis=1))
        _, first, pattern_of = np.unique(
            packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True
        )
        patterns = is_missing[first]
        blocks = row_blocks(len(patterns), len(self.rows) * patterns.shape[1])
        errors = np.vstack([model.errors(self.rows, patterns[block]) for block in blocks])
        cells, sizes = np.flatnonzero(is_missing), patterns.sum(axis=1)
        # A row's missing cells take the lines of errors of its pattern, in turn.
        shifts = sizes.cumsum()[pattern_of] - sizes[pattern_of].cumsum()
        lines = np.arange(len(cells)) + np.repeat(shifts, sizes[pattern_of])
        values, spreads = filled.take(cells), self.spreads[cells % filled.shape[1]]
        for own, weight in zip(np.ascontiguousarray(errors.T), self.weights.tolist(), strict=True):
            draw = np.array(filled, np.float64, order="C")
            draw.ravel()[cells] = values + spreads * own[lines]
            yield weight, draw
