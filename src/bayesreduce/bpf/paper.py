"""The paper's loop: maximise the measure from many starts, and test a classifier on each result."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from bayesreduce.bpf.columns import shortlist
from bayesreduce.bpf.search import Candidate, Search, Views
from bayesreduce.bpf.views import View
from bayesreduce.core.splits import Split
from bayesreduce.core.threads import job_map
from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_n_components
from bayesreduce.core.whitening import Whitening
from bayesreduce.reduction.dependence.multistart import Measure, Peak, best_peaks, climb, distinct_peaks
from bayesreduce.reduction.dependence.starts import NAMED_STARTS, Starts

N_PEAKS = 5  # the most that are climbed to the top and tested, shared among the smoothings
SHORT_STEPS = 5
SHORT_STARTS = ("lda", "ida", "pca")  # a short ascent keeps much of its start, so these are unlike each other
TEST_ROWS = 500  # folds are held out in turn until there are this many
SEARCH_TOL = 1e-3  # of the ascents that are only tested; the refit has the reducer's own


@dataclass(frozen=True, eq=False)
class FoldStarts:
    """The reducer's starts on some rows. The screened ones are slow to find, so they wait to be asked for."""

    search: Search
    source: Starts
    whitening: Whitening
    d: int
    _known: dict[str, Array] = field(default_factory=dict, init=False)

    @cached_property
    def listed(self) -> list[tuple[str, Array]]:
        return self.search.reducer.starts(self.source, self.whitening, self.d, self.search.n_init)

    def named(self, name: str) -> Array:
        """The first start stands in for a screened one that these rows are too few for."""
        if name not in NAMED_STARTS:
            return dict(self.listed).get(name, self.listed[0][1])
        if name not in self._known:
            self._known[name] = self.source.named(name, self.d)
        return self._known[name]


@dataclass(frozen=True, eq=False)
class MeasureAscent:
    """Climbs a reducer's measure from a start."""

    reducer: Any
    measure: Measure
    max_iter: int

    def __call__(self, view: View, start: Array) -> Array:
        rows = view.train.thinned(self.reducer.row_limit(start.shape[1]), np.random.default_rng(0))
        measure = self.measure.on(rows)
        peak = climb(measure, Peak("", start, 0.0), self.max_iter, self.reducer.tol)
        return self.reducer.ordered(measure, peak.W)


@dataclass(frozen=True, eq=False)
class ShortAscent:
    """Takes a few steps from a start. That fits less of the noise than a maximum does."""

    ascent: MeasureAscent
    starts: FoldStarts
    start: str

    def __call__(self, view: View, tested: Array) -> Array:
        """It starts anew on these rows, since more steps from the tested map would go further than it did."""
        source = Starts(view.few, self.starts.whitening, self.starts.search.table.seed)
        return self.ascent(view, replace(self.starts, source=source).named(self.start))


def _test_folds(search: Search) -> list[Split]:
    """A quarter of a small table is too few rows to choose by, so the table's other folds follow.

    ``max_features`` chooses columns on the first fold's training rows, which then can test nothing.
    """
    folds = search.table.folds[: 1 if search.max_features else None]
    return folds[: 1 + np.searchsorted(np.cumsum([len(test) for _, test in folds]), TEST_ROWS)]


def _tested_peaks(
    search: Search, views: Views, measure: Measure, starts: list[FoldStarts], n_kept: int
) -> Iterator[Candidate]:
    """The highest maxima of the first fold, each tested by climbing from its start in every fold.

    A fold has its own start of that name, because the first fold's has seen the rows that the others test.
    """
    limits = search.max_iter, max(search.tol, SEARCH_TOL)
    peaks = best_peaks(measure, starts[0].listed, n_kept, *limits, search.n_jobs)
    ascent = MeasureAscent(search.reducer, measure, search.max_iter)

    def again(name: str, fold: int) -> Array:
        W = starts[fold].named(name)
        return climb(measure.on(views.folds[fold].few), Peak(name, W, 0.0), *limits).W

    for peak in distinct_peaks(peaks) if search.n_init == "auto" else peaks:
        maps = [peak.W, *job_map(partial(again, peak.start), range(1, len(starts)), search.n_jobs)]
        tested = search.candidate(peak.start, views, ascent, maps, learn=False)
        # The refit is to end at a maximum, so it starts from one map, and not from the folds' average.
        on_all = measure.on(views.whole.few).criterion(starts[0].d)
        highest = max(maps, key=lambda W: on_all(W)[0]) if len(maps) > 1 else peak.W
        yield replace(tested, maps=[highest], criterion=measure.value(peak.W))


def _tested_steps(
    search: Search, views: Views, measure: Measure, starts: list[FoldStarts], name: str
) -> Candidate:
    n_steps = min(SHORT_STEPS, search.max_iter)

    def steps(view: View, start: Array) -> Array:
        return climb(measure.on(view.few), Peak("", start, 0.0), n_steps, search.tol).W

    tested = search.candidate(f"{name}, {n_steps} steps", views, steps, [own.named(name) for own in starts])
    learner = ShortAscent(MeasureAscent(search.reducer, measure, n_steps), starts[0], name)
    return replace(tested, learner=learner, maps=tested.maps[:1], criterion=measure.value(tested.matrices[0]))


def _dimension(search: Search, views: Views, starts: list[FoldStarts]) -> list[Candidate]:
    """A candidate for each start and smoothing; with ``n_init``, for each start at its best smoothing."""
    names, maps = zip(*starts[0].listed, strict=True)
    smoothings = search.reducer.measure(views.folds[0].few).smoothings(list(maps))
    is_auto = search.n_init == "auto"
    n_kept = N_PEAKS // len(smoothings) if is_auto else len(names)
    short_starts = [name for name in names if name in SHORT_STARTS] or names[:1]
    by_start: dict[str, list[Candidate]] = {}
    for name, measure in smoothings.items():
        tested = list(_tested_peaks(search, views, measure, starts, n_kept))
        if name and is_auto:
            tested += [_tested_steps(search, views, measure, starts, start) for start in short_starts]
        for found in tested:
            label = f"{found.start}, {name}" if name else found.start
            by_start.setdefault(found.start, []).append(replace(found, start=label))
    if is_auto:
        return [found for own in by_start.values() for found in own]
    return [min(own, key=lambda found: (found.score.error, found.score.loss)) for own in by_start.values()]


def measure_maxima(search: Search) -> Search:
    """Maximise the measure from many starts and at each smoothing, and test each result on held-out rows."""
    table, reducer, folds = search.table, search.reducer, _test_folds(search)
    whitening = table.whitening(reducer, shortlist(search, folds[0]))
    check_n_components(search.n_components, whitening.rank, "the rank of X")
    views = Views(table, partial(table.whitened_view, whitening), folds)
    sources, found = [Starts(view.few, whitening, table.seed) for view in views.folds], []
    dimensions = search.dimensions(min(whitening.rank, reducer.max_dimension or whitening.rank))
    for done, d in enumerate(dimensions, 1):
        found += _dimension(search, views, [FoldStarts(search, source, whitening, d) for source in sources])
        search.progress("dimensions", done, len(dimensions))
    return search.adding(*found)
