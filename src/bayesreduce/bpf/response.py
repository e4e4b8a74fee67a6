"""What a numeric response shows of itself: wild values, and the ends that no prediction may pass."""

from dataclasses import replace
from typing import cast

import numpy as np
from scipy.special import chdtrc
from scipy.stats import rankdata

from bayesreduce.bpf.training import LabelledInput
from bayesreduce.core.blocks import take_rows
from bayesreduce.core.matrices import dense
from bayesreduce.core.target import Numbers
from bayesreduce.core.types import Array
from bayesreduce.prepare import ColumnEncoder
from bayesreduce.prepare.quantiles import column_quantiles
from bayesreduce.prepare.settings import FAMILY_LEVEL, FEWEST_ROWS, FEWEST_VALUES

N_COMPARED, MOST_CELLS = 1000, 2_000_000  # ordinary rows, and their cells, beside which far rows are judged


def _are_explained(given: LabelledInput, far: Array) -> bool:
    """Whether some column sets the far rows apart, by a rank test with Bonferroni's adjustment."""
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
    """
    y, weights = given.target.values, given.weights
    inliers = column_quantiles(y[weights > 0, None], weights[weights > 0], True)
    low, high = inliers.values[0, [0, -1]]
    wild = np.flatnonzero(((y < low) | (y > high)) & (weights > 0))
    if len(wild) and (inliers.n_distinct[0] < FEWEST_VALUES or _are_explained(given, wild)):
        wild = wild[:0]
    weights = weights.copy()
    weights[wild] = 0
    y = _winsorised(y, weights)
    target = replace(cast(Numbers, given.target), values=y)
    return replace(given, target=target, weights=weights), wild, _bounds(y[weights > 0])


def _winsorised(y: Array, weights: Array) -> Array:
    """The response, with no lone value over a third of the sum of squares, since a fit would chase it."""
    deviations = (y - (mean := np.average(y, weights=weights))) * (weights > 0)
    is_farthest = np.abs(deviations) == np.abs(deviations).max()
    limit = np.sqrt(weights @ np.square(deviations * ~is_farthest) / 2)
    is_lone = weights @ is_farthest < FEWEST_ROWS and np.ptp(y[~is_farthest & (weights > 0)]) > 0
    return np.clip(y, mean - limit, mean + limit) if is_lone else y


def _bounds(y: Array) -> Array:
    """Half the range beyond each end, but not past zero, nor past an end at which rows pile up."""
    values, counts = np.unique(y, return_counts=True)
    ends, is_pile = values[[0, -1]], (counts[[0, -1]] >= FEWEST_ROWS) & (counts[[0, -1]] > counts[[1, -2]])
    bounds = np.where(is_pile, ends, ends + np.array([-0.5, 0.5]) * np.ptp(ends))
    return np.clip(bounds, 0 if ends[0] >= 0 else -np.inf, 0 if ends[1] <= 0 else np.inf)
