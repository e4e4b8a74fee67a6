"""Learnt curves: a basis of ramps for the search, and the few curves to which its result comes down."""

import numpy as np
from scipy.sparse import issparse

from bayesreduce.bpf import settings
from bayesreduce.bpf.search import Search
from bayesreduce.bpf.table import SearchTable
from bayesreduce.bpf.training import Training
from bayesreduce.core.types import Array
from bayesreduce.prepare.curves import Curves, ramps
from bayesreduce.prepare.settings import N_RAMPS, TAIL_SHARES

MOST_CELLS = 4_000_000  # of the ramps, which bounds the memory


def with_ramps(search: Search, most: int = 0, tails: bool = False) -> SearchTable | None:
    """The table with ramps for its ``most`` relevant numeric columns, if it has any."""
    table, most = search.table.plain, most or settings.CURVED_COLUMNS
    if issparse(table.features):
        return None
    relevance, sources = table.overall_relevance, table.sources
    is_candidate = ~np.isin(sources, table.training.encoder.types_.categories)
    most = min(most, MOST_CELLS // ((N_RAMPS + 2 * len(TAIL_SHARES) * tails) * table.n_rows))
    if search.is_screened or is_candidate.sum() > most:
        is_candidate &= relevance.significant
    ranked = [j for j in np.argsort(-relevance.ratios, kind="stable") if is_candidate[j]]
    columns = [j for j in ranked[: 2 * most] if len(np.unique(table.X[:, j])) > 2]
    if not columns:
        return None
    curves = ramps(table.features, table.order[columns[:most]], table.sample.weights, tails)
    return table.with_curves(curves)


def condensed(training: Training, mean: Array, components: Array) -> tuple[Training, Array, Array]:
    """The same axes on fewer features: for each column, the principal curves of what its ramps add up to."""
    basis, n_plain = training.encoder.curves_, training.encoder.n_plain_
    assert basis is not None
    centred, parts = training.features - mean, []
    for column in np.unique(basis.columns):
        own = np.flatnonzero(basis.columns == column)
        slopes = components[:, n_plain + own]
        added = centred[:, n_plain + own] @ slopes.T
        variances, turn = np.linalg.eigh(added.T @ added / len(added))
        for variance, direction in zip(variances[::-1], turn.T[::-1], strict=True):
            mix = direction @ slopes
            values = mix @ basis.values[own] - mix @ mean[n_plain + own]
            parts.append((variance, column, basis.knots[own[0]], values, direction))
    variances, columns, knots, values, directions = map(np.array, zip(*parts, strict=True))
    order = np.argsort(variances, kind="stable")
    negligible = settings.NEGLIGIBLE * (centred @ components.T).var(axis=0).sum()
    kept = np.sort(order[np.cumsum(variances[order]) > negligible])
    scales = np.sqrt(variances[kept]) * np.sign(values[kept, -1])
    curves = Curves(columns[kept], knots[kept], values[kept] / scales[:, None])
    mean = np.r_[mean[:n_plain], np.zeros(len(kept))]
    return training.with_curves(curves), mean, np.c_[components[:, :n_plain], directions[kept].T * scales]
