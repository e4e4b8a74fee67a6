"""A short list of columns, by recursive elimination on the gradients of a kernel ridge regression."""

from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from bayesreduce.core.matrices import dense
from bayesreduce.core.types import Array
from bayesreduce.core.validation import Labelled
from bayesreduce.prepare.relevance import Relevance

FIRST_LIST, KEPT_SHARE = 400, 0.75
RIDGE = 1.0


def squared_gradients(X: Array, data: Labelled) -> Array:
    """For each column, the mean square of the slope of each row's own class score, under a Matern kernel."""
    X = X * np.float32(1 / (np.sqrt(2 * X.var(axis=0).sum()) + 1e-30))
    lengths = np.einsum("ij,ij->i", X, X)
    distances = np.sqrt(np.maximum(lengths[:, None] + lengths - 2 * X @ X.T, 0))
    decay = np.exp(-distances)
    kernel = decay * (1 + distances) + np.diag((RIDGE / data.weights).astype(np.float32))
    members = np.eye(data.n_classes, dtype=np.float32)[data.codes]
    duals = cho_solve(cho_factor(kernel, check_finite=False), members - members.mean(axis=0))
    pulls = decay * duals.T[data.codes]
    return np.average(np.square(pulls @ X - pulls.sum(axis=1)[:, None] * X), 0, data.weights)


def eliminate(
    X: Any, data: Labelled, relevance: Relevance, sources: Array, count: int, required: Any = ()
) -> Array:
    """Whether each feature belongs to one of the ``count`` input columns that last longest.

    ``sources`` gives each feature's input column. Unlike a ranking, this passes over columns that only repeat
    others, and keeps those that help others. The ``required`` columns stay, beside the ``count``.
    """

    def strongest(features: Array, scores: Array, size: int) -> Array:
        totals = np.bincount(sources[features], scores + 1e-30)
        totals[np.isin(np.arange(len(totals)), required)] = np.inf
        return np.isin(sources[features], np.argsort(-totals, kind="stable")[: size + n_required])

    n_required = len(np.intersect1d(required, sources))

    size = min(max(FIRST_LIST, 2 * count), len(np.unique(sources)) - n_required)
    features = np.flatnonzero(strongest(np.arange(len(sources)), relevance.ratios, size))
    X = dense(X[:, features])
    scales = relevance.strong_scales[features].astype(np.float32)
    while size > count:
        size = max(count, int(KEPT_SHARE * size))
        kept = strongest(features, squared_gradients(X * scales, data) * scales**2, size)
        features, scales, X = features[kept], scales[kept], X[:, kept]
    return np.isin(np.arange(len(sources)), features)
