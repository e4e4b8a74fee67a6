"""The paper's loop: maximise the measure from many starts, and test a classifier on each result."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from bayesreduce.bpf.columns import shortlist
from bayesreduce.bpf.search import Candidate, Search, Views
from bayesreduce.bpf.views import View
from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_n_components
from bayesreduce.reduction.dependence.multistart import Measure, Peak, best_peaks, climb
from bayesreduce.reduction.dependence.starts import Starts

N_PEAKS = 5  # of the paper's loop, those that are climbed to the top and tested


@dataclass(frozen=True, eq=False)
class Ascent:
    """Climbs a reducer's measure from a start."""

    reducer: Any
    measure: Measure

    def __call__(self, view: View, start: Array) -> Array:
        rows = view.train.thinned(self.reducer.row_limit(start.shape[1]), np.random.default_rng(0))
        measure = self.measure.on(rows)
        peak = climb(measure, Peak("", start, 0.0), self.reducer.max_iter, self.reducer.tol)
        return self.reducer.ordered(measure, peak.W)


def measure_maxima(search: Search, candidates: list[Candidate]) -> list[Candidate]:
    """Maximise the measure from many starts on the first fold's training rows, and test each result."""
    table, reducer, fold = search.table, search.reducer, search.table.folds[0]
    whitening = table.whitening(reducer, shortlist(search, fold))
    check_n_components(search.n_components, whitening.rank, "the rank of X")
    views = Views(table, partial(table.whitened_view, whitening), [fold])
    rows, found = views.folds[0].few, []
    starts = Starts(rows, whitening, table.seed)
    dimensions = search.dimensions(min(whitening.rank, reducer.max_dimension or whitening.rank))
    for done, d in enumerate(dimensions, 1):
        named = reducer.starts(starts, whitening, d, search.n_init)
        measure = reducer.measure(rows).settled([W for _, W in named])
        n_kept = N_PEAKS if search.n_init == "auto" else len(named)
        for peak in best_peaks(measure, named, n_kept, search.max_iter, search.tol, search.n_jobs):
            tested = search.candidate(peak.start, views, Ascent(reducer, measure), [peak.W], learn=False)
            found.append(replace(tested, criterion=measure.value(peak.W)))
        search.progress("dimensions", done, len(dimensions))
    return candidates + found
