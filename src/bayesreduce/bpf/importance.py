"""What each axis, and each input column, contributes to a fitted model."""

import numpy as np

from bayesreduce.bpf import settings
from bayesreduce.bpf.refinement import log_posterior
from bayesreduce.core.sample import Sample, SampleSplit
from bayesreduce.core.splits import balanced_subsample
from bayesreduce.core.types import Array
from bayesreduce.density.bandwidth import normal_reference


def _proportions(values: Array) -> Array:
    values = np.maximum(np.nan_to_num(values), 0)
    return values / values.sum() if values.sum() > 0 else np.full(len(values), 1 / len(values))


def _held_out(reduced: Sample, splits: list[SampleSplit]) -> Sample:
    """Each row as a fold that held it out saw it, after fitting that fold's axes to the final ones."""
    Z, seen = np.zeros_like(reduced.X), np.zeros(len(reduced.X), bool)
    for train, test in splits:
        if not seen[test.rows].all():
            mean, target = train.X.mean(axis=0), reduced.X[train.rows]
            Z[test.rows] = (test.X - mean) @ np.linalg.lstsq(train.X - mean, target - target.mean(axis=0))[0]
            seen[test.rows] = True
    rows = np.flatnonzero(seen)
    return reduced.with_X(Z).take(
        rows[balanced_subsample(reduced.codes[rows], settings.MANY_ROWS, np.random.default_rng(0))]
    )


def axis_importances(reduced: Sample, splits: list[SampleSplit]) -> Array:
    """Shares of held-out rows' log posterior: the mean of what an axis gains alone and beside the rest."""
    d = reduced.X.shape[1]
    if d == 1 or not splits:
        return np.full(d, 1 / d)
    rows = _held_out(reduced, splits)
    spreads = rows.X.std(axis=0)
    Z = (rows.X - rows.X.mean(axis=0)) / (
        np.maximum(spreads, 0.5 * np.median(spreads)) + 1e-9 * reduced.X.std()
    )

    def criterion(axes: Array) -> float:
        width = 0.7 * normal_reference(len(Z), axes.shape[1])
        return log_posterior(rows.with_X(axes / width))

    nothing, everything = criterion(0 * Z[:, :1]), criterion(Z)
    gains = [
        (criterion(Z[:, [j]]) - nothing, everything - criterion(np.delete(Z, j, axis=1))) for j in range(d)
    ]
    return _proportions(np.maximum(gains, 0).mean(axis=1))


def column_importances(by_feature: Array, sources: Array, n_columns: int) -> Array:
    """Shares of the input columns, from those of their features."""
    return _proportions(np.bincount(sources, by_feature, n_columns))


def loading_importances(loadings: Array, axis_proportions: Array) -> Array:
    """Each axis hands its share to the features, in proportion to their squared loadings."""
    squares = np.square(loadings)
    return axis_proportions @ (squares / np.maximum(squares.sum(axis=1, keepdims=True), 1e-300))
