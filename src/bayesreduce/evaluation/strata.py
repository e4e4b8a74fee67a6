"""The sets of rows within which held-out posteriors may be compared.

A batch that is held out is scored by a model of the other batches. Where the classes' shares differ between
batches, pooling the posteriors therefore ranks the batches: too low, as a batch rich in cases leaves a prior
that is poor in them, or too high, where a drift from batch to batch goes with the shares.
"""

import numpy as np
from scipy.special import chdtrc

from bayesreduce.core.related import by_first_row
from bayesreduce.core.types import Array

MOST_BATCHES = 20  # more groups than this are subjects, whose differences are part of what is predicted


def strata_of(codes: Array, folds: Array, groups: Array | None, batches: Array | None) -> Array | None:
    """Each row's stratum, or None if all tested rows, those with a fold, can be ranked together.

    The strata are the batches. Without any, a few groups, or else the folds, stand in for them if their
    shares of the classes differ. Most rows must have another class in their stratum to be compared with.
    """
    strata = batches if batches is not None else folds if groups is None else groups
    codes, own = by_first_row(codes[folds >= 0]), by_first_row(strata[folds >= 0])
    if not own.any() or (batches is None and own.max() >= MOST_BATCHES):
        return None
    counts = np.zeros((own.max() + 1, codes.max() + 1))
    np.add.at(counts, (own, codes), 1)
    is_mixed = np.count_nonzero(counts, axis=1) > 1
    if is_mixed[own].mean() < 0.5 or not counts[is_mixed].any(axis=0).all():
        return None
    expected = np.outer(counts.sum(axis=1), counts.mean(axis=0)) / counts.mean(axis=0).sum()
    p_value = chdtrc(np.prod(np.subtract(counts.shape, 1)), np.sum((counts - expected) ** 2 / expected))
    return by_first_row(strata) if batches is not None or p_value < 0.05 else None
