"""A test that the classes' means differ, which holds whether or not the rows have twins."""

import numpy as np

from bayesreduce.core.neighbours import squared_distances
from bayesreduce.core.types import Array


def shift_z(points: Array, codes: Array, strata: Array, n_near: int) -> float:
    """By how many standard deviations rows that lie on the same side of the mean share their class.

    The statistic sums the product of two rows' points and that of their centred class indicators, over the
    pairs in which neither row is among the other's ``n_near`` nearest. Twins add nothing to it, but they
    widen its spread, by as much as near rows share their class more than the next ones do. Rows are
    centred within their ``strata``.

    >>> rng, y = np.random.default_rng(0), np.arange(90) // 3 % 2
    >>> X = rng.normal(size=(30, 5)).repeat(3, axis=0) + rng.normal(0, 0.3, (90, 5))
    >>> shift_z(X, y, 0 * y, 9) < 2, shift_z(X + y[:, None] * 1.5, y, 0 * y, 9) > 3
    (True, True)
    """
    ranks = squared_distances(points, points).argsort(axis=1).argsort(axis=1)
    ranks = np.minimum(ranks, ranks.T)
    together = strata[:, None] == strata
    centring = np.eye(len(codes)) - together / together.sum(axis=1)
    is_known = np.isfinite(points)
    means = np.sum(points, axis=0, where=is_known) / np.maximum(is_known.sum(axis=0), 1)
    points = centring @ np.where(is_known, points, means)
    indicators = centring @ (codes[:, None] == np.unique(codes))
    indicators /= np.sqrt(np.sum(indicators**2) / len(codes)) or 1
    far, agreement = points @ points.T * (ranks > n_near), indicators @ indicators.T

    is_next = (ranks > n_near) & (ranks <= 2 * n_near)
    usual = max(np.sum(agreement * is_next), 0) / max(is_next.sum(), 1)
    by_rank = np.bincount(ranks.ravel(), agreement.ravel()) / np.maximum(np.bincount(ranks.ravel()), 1)
    by_rank = np.r_[1, np.maximum(by_rank[1 : n_near + 1] - usual, 0), 0]
    correlations = by_rank[np.minimum(ranks, len(by_rank) - 1)]
    # The moments of a quadratic form in normal variables with those correlations.
    form = centring @ far @ centring @ correlations
    variance = 2 * np.sum(form * form.T) * np.sum(np.square(indicators.T @ indicators / len(codes)))
    return float((np.sum(far * agreement) - np.trace(form)) / np.sqrt(variance)) if variance > 0 else 0.0
