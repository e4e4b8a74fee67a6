"""What a numeric response shows of itself: wild values, and the ends that no prediction may pass."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from bayesreduce.bpf.training import LabelledInput
from bayesreduce.core.blocks import take_rows
from bayesreduce.core.matrices import dense
from bayesreduce.core.types import Array
from bayesreduce.prepare import ColumnEncoder
from bayesreduce.prepare.quantiles import column_quantiles
from bayesreduce.prepare.settings import FAMILY_LEVEL, FEWEST_ROWS, FEWEST_VALUES

N_COMPARED, MOST_CELLS = 1000, 2_000_000  # ordinary rows, and their cells, beside which far rows are judged


def _are_explained(given: LabelledInput, far: Array) -> bool:
    """Whether some column sets the far rows apart, by a rank test with Bonferroni's adjustment."""
    from scipy.stats import rankdata

    others = np.setdiff1d(np.flatnonzero(given.weights), far)
    size = int(np.clip(MOST_CELLS // given.table.shape[1], 50, N_COMPARED))
    rows = np.union1d(far[:size], others[:: -(-len(others) // size)])
    is_far = np.isin(rows, far)
    features = dense(
        ColumnEncoder(repair=False)
        .set_output(transform="default")
        .fit_transform(take_rows(given.table, rows), is_far)
    )
    ranks = rankdata(features[:, np.ptp(features, axis=0) > 0], axis=0)
    ranks = np.hstack([ranks, np.abs(ranks - ranks.mean(axis=0))])
    correlations = (
        (is_far - is_far.mean()) @ (ranks - ranks.mean(axis=0)) / (is_far.std() * ranks.std(axis=0) + 1e-300)
    )
    return bool(
        ranks.size and chdtrc(1, np.square(correlations).max() / len(rows)) * ranks.shape[1] < FAMILY_LEVEL
    )


def checked_response(given: LabelledInput) -> tuple[LabelledInput, Array, Array]:
    """The input without its wild responses, the positions of those, and the bounds of predictions.

    A response is wild if it lies beyond the inliers, as a cellwise outlier does, and no column explains that.
    An end at which rows pile up, as at a cap, is a bound; so is zero, if no value crosses it.
    """
    y, weights = given.target.values, given.weights
    inliers = column_quantiles(y[weights > 0, None], weights[weights > 0], True)
    low, high = inliers.values[0, [0, -1]]
    wild = np.flatnonzero(((y < low) | (y > high)) & (weights > 0))
    if len(wild) and (inliers.n_distinct[0] < FEWEST_VALUES or _are_explained(given, wild)):
        wild = wild[:0]
    weights = weights.copy()
    weights[wild] = 0
    y = y[weights > 0]
    ends, next_values = np.array([y.min(), y.max()]), np.unique(y)[[1, -2]]
    piles, others = (y[:, None] == ends).sum(axis=0), (y[:, None] == next_values).sum(axis=0)
    bounds = np.where((piles >= FEWEST_ROWS) & (piles > others), ends, [-np.inf, np.inf])
    bounds = np.clip(bounds, 0 if ends[0] >= 0 else -np.inf, 0 if ends[1] <= 0 else np.inf)
    return replace(given, weights=weights), wild, bounds
