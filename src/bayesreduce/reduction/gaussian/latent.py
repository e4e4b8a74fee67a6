"""Discriminants on a few latent directions, and the choice of how many by cross-validation.

The methods need only the class moments, so they run on a `Spectrum`, whatever the size of the table.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy.special import softmax

from bayesreduce.core.sample import Sample, draw_sample, held_out_splits
from bayesreduce.core.seeds import generator
from bayesreduce.core.splits import check_groups
from bayesreduce.core.threads import job_map
from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import Labelled, NotApplicable, check_choice, check_count, frequency_weights
from bayesreduce.reduction.base import SupervisedReducer
from bayesreduce.reduction.gaussian.spectrum import Spectrum, pooling_shares, within_spectrum

LatentAxes: TypeAlias = Callable[[Spectrum, list[int]], list[Array]]
"""For each number of latent directions, the axes (columns) on which to classify."""

CANDIDATES = (*range(1, 13), 14, 16, 18, 20, 23, 26, 30, 35, 40, 50, 60, 80, 100)
VALIDATION_CELLS = 2**23  # a larger table is cross-validated on a subsample of its rows
BRIER_MARGIN = 1e-3  # fewer directions are preferred when they cost less than this


def latent_spectrum(data: Labelled, scale: bool) -> Spectrum:
    proportions = pooling_shares(data.counts, by_priors=False)
    return within_spectrum(data, proportions, units="total" if scale else "raw")


def check_n_latent(size: Any, name: str, spectrum: Spectrum) -> int | None:
    """A number of latent directions, or None for ``"auto"``."""
    if isinstance(size, str) and size == "auto":
        return None
    if check_count(size, name, "'auto'") > spectrum.rank:
        raise NotApplicable(f"{name}={size} is impossible: the limit is {spectrum.rank}, the rank of X.")
    return int(size)


def pls2(X: Array, Y: Array, n_latent: int) -> tuple[Array, Array]:
    """Partial least squares without centring: ``X @ rotation`` are the scores, and the first ``a`` of them
    predict Y by ``rotation[:, :a] @ y_loadings[:, :a].T``.
    """
    X, Y = X.copy(), Y.copy()
    rotation, x_loadings = np.zeros((2, X.shape[1], n_latent))
    y_loadings, y_size = np.zeros((Y.shape[1], n_latent)), np.linalg.norm(Y)
    for step in range(n_latent):
        left, lengths, _ = np.linalg.svd(X.T @ Y, full_matrices=False)
        weight = left[:, 0]
        if lengths[0] <= 1e-12 * np.linalg.norm(X) * y_size:  # nothing left to explain: any direction will do
            weight = X[np.argmax(np.einsum("ij,ij->i", X, X))]
            weight = weight / np.linalg.norm(weight)
        scores = X @ weight
        rotation[:, step] = weight - rotation @ (x_loadings.T @ weight)
        x_loadings[:, step], y_loadings[:, step] = (scores @ block / (scores @ scores) for block in (X, Y))
        X -= np.outer(scores, x_loadings[:, step])
        Y -= np.outer(scores, y_loadings[:, step])
    return rotation, y_loadings


def linear_rule(spectrum: Spectrum, axes: Array) -> tuple[Array, Array]:
    """The linear Bayes rule on the scores of ``axes``: each class's direction and score at the mean."""
    spreads = np.sqrt(spectrum.floored_variances)[:, None]
    sphered = axes * spreads
    basis, lengths, _ = np.linalg.svd(sphered / np.maximum(np.linalg.norm(sphered, axis=0), 1e-300), False)
    basis = basis[:, lengths > 1e-10] / spreads
    centres = spectrum.offsets @ basis
    return basis @ centres.T, -np.square(centres).sum(axis=1) / 2


def cross_validated_brier(
    sample: Sample, splits: list[tuple[Array, Array]], method: LatentAxes, sizes: list[int], scale: bool
) -> Array:
    """For each number of latent directions, the Brier score of the linear rule on rows held out, if any."""

    def score_split(split: tuple[Array, Array]) -> tuple[Array, float]:
        train, test = map(sample.take, split)
        if not np.ptp(train.X, axis=0).any():
            return np.zeros(len(sizes)), 0.0
        present, codes = np.unique(train.codes, return_inverse=True)
        spectrum = latent_spectrum(Labelled(train.X, codes, train.weights, len(present)), scale)
        scores = spectrum.scores(test.X)
        truth, losses = test.codes[:, None] == present, []
        for axes in method(spectrum, [min(size, spectrum.rank) for size in sizes]):
            directions, at_mean = linear_rule(spectrum, axes)
            posteriors = softmax(scores @ directions + at_mean + np.log(spectrum.priors), axis=1)
            losses.append(test.weights @ np.square(posteriors - truth).sum(axis=1))
        return np.array(losses), test.weights.sum()

    if not splits:
        return np.full(len(sizes), np.nan)
    losses, weights = zip(*job_map(score_split, splits, None), strict=True)
    return np.sum(losses, axis=0) / (sum(weights) or 1)


class LatentReducer(SupervisedReducer):
    """A reducer built from a number of latent directions that cross-validation can choose."""

    scale: bool
    n_folds: int
    random_state: Seed

    def _spectrum(self, data: Labelled) -> Spectrum:
        check_choice(self.scale, "scale", (False, True))
        return latent_spectrum(data, self.scale)

    def _choose_size(
        self, data: Labelled, method: LatentAxes, least: int, most: int, sample_weight: Any, groups: Any
    ) -> int:
        """The fewest directions whose Brier score is within a margin of the best. Sets ``cv_results_``."""
        if check_count(self.n_folds, "n_folds") < 2:
            raise ValueError("n_folds must be at least 2.")
        if groups is not None:
            n_given = len(sample_weight) if np.ndim(sample_weight) else len(data.X)
            groups = check_groups(groups, n_given)[frequency_weights(sample_weight, n_given) > 0]
        rng = generator(self.random_state)
        sample = draw_sample(
            data, int(np.clip(VALIDATION_CELLS // data.X.shape[1], 200, 20_000)), rng, groups
        )
        sizes, splits = (
            np.unique(np.clip(CANDIDATES, least, most)),
            held_out_splits(sample, self.n_folds, rng),
        )
        brier = cross_validated_brier(sample, splits, method, sizes.tolist(), self.scale)
        self.cv_results_ = {"n_latent": sizes, "brier": brier}
        return int(sizes[np.argmax(brier <= brier.min() + BRIER_MARGIN)])
