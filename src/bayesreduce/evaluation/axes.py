"""Held-out coordinates from several fits, turned to common axes, and what each axis tells."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isqrt

import numpy as np

from bayesreduce.core.splits import stratified_subsample
from bayesreduce.core.types import Array

MAX_SCORED_ROWS = 600


@dataclass(frozen=True, eq=False)
class FoldCoordinates:
    """One fit's coordinates of its test rows, and of landmark rows that are the same for every fit."""

    test: Array
    landmarks: Array
    trained: Array  # whether each landmark was a training row


def aligned(folds: Sequence[FoldCoordinates], codes: Array, by_rows: bool) -> list[FoldCoordinates]:
    """Each fold's rows on the axes of a fold of the median dimension; ``codes`` are the landmarks'.

    A fold is shifted, rotated and scaled as a whole, to fit on its own training rows. Without ``by_rows``,
    only the class means are fitted: where axes hold mere noise, fitting row by row would turn each fold
    toward the direction that the reference learnt from that fold's test rows.
    """
    widths = [fold.test.shape[1] for fold in folds]
    width = sorted(widths)[(len(widths) - 1) // 2]
    reference = max((f for f in folds if f.test.shape[1] == width), key=lambda fold: fold.trained.sum())
    seen = reference.landmarks[reference.trained]
    centre, variances = seen.mean(axis=0), seen.var(axis=0)
    targets = reference.landmarks - centre
    if not by_rows:
        members = (codes[:, None] == np.unique(codes)) * 1.0
        trained = members[reference.trained]
        targets = members @ (trained.T @ (seen - centre) / np.maximum(trained.sum(axis=0), 1)[:, None])

    def turned(fold: FoldCoordinates) -> FoldCoordinates:
        own, kept = fold.landmarks[fold.trained], min(width, fold.test.shape[1])
        mean = own.mean(axis=0)
        agreement = (own - mean).T @ targets[fold.trained, :kept]
        agreement += 1e-9 * np.abs(agreement).max() * np.eye(*agreement.shape)  # axes left free stay put
        left, _, right = np.linalg.svd(agreement, full_matrices=False)
        rotation = left @ right
        spread = (own @ rotation).var(axis=0).sum()
        scale = np.sqrt(variances[:kept].sum() / spread) if spread > 0 else 1.0
        test, landmarks = (
            np.pad((rows - mean) @ rotation * scale + centre[:kept], ((0, 0), (0, width - kept)))
            for rows in (fold.test, fold.landmarks)
        )
        return replace(fold, test=test, landmarks=landmarks)

    return [fold if fold is reference else turned(fold) for fold in folds]


def stabilities(folds: Sequence[FoldCoordinates]) -> Array:
    """Each axis's mean absolute correlation between two `aligned` fits. One that a fit lacks counts as 0."""
    axes = np.array([fold.landmarks - fold.landmarks.mean(axis=0) for fold in folds])
    if len(folds) == 1:
        return np.full(axes.shape[2], np.nan)
    axes /= np.maximum(np.linalg.norm(axes, axis=1, keepdims=True), 1e-300)
    correlations = np.einsum("arx,brx->abx", axes, axes)[np.triu_indices(len(folds), 1)]
    return np.minimum(np.abs(correlations).mean(axis=0), 1)


def axis_shares(scores: Array, codes: Array, groups: Array) -> Array:
    """Each axis's share of what the held-out coordinates tell about the class, or a number's slice.

    An axis is credited with the fall in the Brier score of a nearest-neighbour rule when it is used alone,
    and when it is added to all the others. Neighbours from a row's own group do not count.
    """
    rows = stratified_subsample(codes, MAX_SCORED_ROWS, np.random.default_rng(0))
    scores, codes, groups = scores[rows], codes[rows], groups[rows]
    width, truth = scores.shape[1], (codes[:, None] == np.unique(codes)) * 1.0
    barred = np.where(groups[:, None] == groups, np.inf, 0.0)
    k = min(isqrt(len(rows)), len(rows) // truth.shape[1], int((barred == 0).sum(axis=1).min()))
    if width == 1 or k < 1:
        return np.full(width, 1 / width)

    def brier(squares: Array) -> float:
        neighbours = np.argpartition(squares + barred, k - 1, axis=1)[:, :k]
        return float(np.square(truth[neighbours].mean(axis=1) - truth).sum(axis=1).mean())

    def along(axis: int) -> Array:
        return np.square(scores[:, axis, None] - scores[:, axis])

    squares = sum(map(along, range(1, width)), along(0))
    blind, full = truth.var(axis=0).sum(), brier(squares)
    alone = np.array([blind - brier(along(axis)) for axis in range(width)])
    added = np.array([min(blind, brier(squares - along(axis))) - full for axis in range(width)])
    gains = np.maximum(alone, 0) + np.maximum(added, 0)
    return gains / gains.sum() if gains.any() else np.full(width, 1 / width)
