"""The ways to weigh and drop columns among which a search chooses. Each is learnt anew in every fold."""

from dataclasses import replace
from typing import cast

import numpy as np

from bayesreduce.bpf import settings
from bayesreduce.bpf.additive import additive_scales
from bayesreduce.bpf.search import FirstMaps, Search, Views
from bayesreduce.bpf.table import SearchTable
from bayesreduce.bpf.views import View
from bayesreduce.core.splits import Split
from bayesreduce.core.types import Array
from bayesreduce.prepare.elimination import eliminate


def column_views(search: Search, table: SearchTable, screened: bool = False) -> Views:
    """All columns, weighted; or only the significant ones. ``max_features`` keeps its own choice of them."""
    # The views outlive the search that asks for them, and must not keep its candidates in memory.
    plain, search = table.plain, replace(search, candidates=(), first=cast(FirstMaps, None))

    def view(fold: Split) -> View:
        relevance = plain.relevance(fold[0])
        kept = relevance.significant | (relevance.ratios == relevance.ratios.max()) | (not screened)
        kept |= np.isin(plain.sources, search.required)
        if (key := (id(fold), screened)) not in plain.known_scales:  # curves take their columns' weights
            scales = relevance.scales * kept * shortlist(search, fold) * (plain.moments[1] > 0)
            plain.known_scales[key] = search.task.column_scales(plain.X, plain.sample.take(fold[0]), scales)
        scales = table.inherited(plain.known_scales[key])
        if search.is_additive and table is not plain:
            target = search.task.target(table.sample.take(fold[0]))
            scales = additive_scales(table, fold[0], target, np.flatnonzero(scales))
        return table.scaled_view(fold, scales)

    return Views(table, view)


def worth_screening(search: Search) -> bool:
    """Whether the insignificant columns hold enough of the weight to matter."""
    overall = search.table.overall_relevance
    variances = np.square(overall.scales) * (search.table.moments[1] > 0)
    dropped = variances @ ~overall.significant / variances.sum()
    return not search.max_features and bool(overall.significant.any() and dropped > settings.SCREENED_WEIGHT)


def shortlist(search: Search, fold: Split) -> Array:
    """Whether ``max_features`` keeps each feature, by a fold's training rows."""
    table = search.table.plain
    if not search.max_features:
        return np.ones(table.width, bool)
    rows, relevance = (
        fold[0][table.thinned(fold[0], settings.MANY_ROWS)],
        table.relevance(fold[0]),
    )
    return eliminate(
        table.X[rows], table.sample.take(rows), relevance, table.sources, search.max_features, search.required
    )
