"""The stage that looks for structure which no smooth map finds, as maxima of the measure of dependence.

The maxima are too costly to find anew in each fold. So they are found without the first fold's test rows, and
must prove themselves on those before they join the candidates.
"""

from itertools import cycle

import numpy as np
from scipy.sparse import issparse

from bayesreduce.bpf import settings
from bayesreduce.bpf.account import MAXIMUM
from bayesreduce.bpf.columns import column_views
from bayesreduce.bpf.refinement import log_posterior
from bayesreduce.bpf.search import Candidate, Search, Views, best
from bayesreduce.bpf.stages import descent
from bayesreduce.bpf.starts import filled_up
from bayesreduce.core.sample import Sample
from bayesreduce.core.threads import thread_map
from bayesreduce.core.types import Array
from bayesreduce.core.whitening import Whitening
from bayesreduce.reduction.dependence.multistart import FIRST_STEPS, best_peaks, climb
from bayesreduce.reduction.dependence.starts import Starts

ROWS_PER_FEATURE, EXACT_ROWS = 160, 1500  # on which the measure is maximised, and its maxima compared


def _is_hopeful(search: Search, leader: Candidate) -> bool:
    """Whether starts were asked for, or much is left to explain and there are rows enough to find it."""
    table = search.table.plain
    if issparse(table.X) or not len(table.folds[0][1]):
        return False
    return (search.n_init != "auto" or search.reducer.init is not None) or (
        leader.score.loss > settings.UNEXPLAINED * leader.score.null_loss
        and table.n_rows >= max(settings.PATTERN_ROWS, settings.ROWS_PER_COLUMN * table.width)
    )


def _peak(search: Search, rows: Sample, starts: Starts, whitening: Whitening, d: int) -> tuple[str, Array]:
    """The maximum that classifies best, in bandwidths. The highest may only have a very dense core."""
    reducer, probes = search.reducer, rows.take(search.table.thinned(rows.rows, EXACT_ROWS))
    usual = settings.N_STARTS // (1 if search.table.n_rows >= settings.MANY_ROWS else 2)
    n_init = usual if search.n_init == "auto" else search.n_init
    named = reducer.starts(starts, whitening, d, n_init)
    measure = reducer.measure(rows if d <= 2 else probes).settled([W for _, W in named])
    tol, scale = max(search.tol, 1e-3), settings.PEAK_SCALE / measure.width(d)
    peaks = best_peaks(measure, named, len(named), min(FIRST_STEPS, search.max_iter), tol, search.n_jobs)
    values = thread_map(lambda peak: log_posterior(probes.with_X(probes.X @ (scale * peak.W))), peaks)
    peak = climb(measure, peaks[int(np.argmax(values))], search.max_iter, search.tol)
    return MAXIMUM + peak.start, scale * peak.W


def _carried(candidate: Candidate, views: Views) -> list[Array]:
    """A candidate's maps in other views of the same folds. A map of the first fold alone goes to all."""
    table, folds = candidate.views.table, zip(candidate.views.folds, candidate.matrices, strict=False)
    coordinates = [table.X @ view.lift(W, table.width) for view, W in folds]
    return [view.express(Z) for view, Z in zip(views.folds, cycle(coordinates))]


def _widened(search: Search, found: Candidate, wide: Candidate) -> list[Candidate]:
    """Add the smooth map's leading axes to a hidden structure, for as long as they help; then descend."""
    chain, views, smooth = [found], found.views, _carried(wide, found.views)
    for d in [d for d in search.dimensions(found.d + wide.d) if found.d < d <= views.rank]:
        if d - (last := chain[-1]).d > wide.d:
            break
        folds = zip(views.folds, last.matrices, smooth, strict=True)
        starts = [filled_up(view.few, W, more, d) for view, W, more in folds]
        chain.append(search.candidate(last.start, views, search.refinement(d, last.ridge), starts))
        if not search.beats(chain[-1], last):
            break
    return chain if (leader := best(chain)) is found else chain + descent(search, leader)


def hidden_structure(search: Search) -> Search:
    """Add the measure's best maximum in one, two and three dimensions, if it beats all other candidates.

    It may lie in all the columns, whichever of them the smooth maps have dropped.
    """
    if not _is_hopeful(search, best(search.candidates)):
        return search
    table = search.table.plain
    whitening, views = table.whitening(search.reducer), column_views(search, table)
    whitened = table.whitened_view(whitening, table.folds[0])
    size = int(np.clip(ROWS_PER_FEATURE * whitening.rank, *settings.PAIR_ROWS))
    rows = whitened.train.take(table.thinned(whitened.train.rows, size))
    starts = Starts(rows, whitening, table.seed)
    most = min(settings.FEW_AXES, search.n_components or whitening.rank, whitening.rank - 1)
    for d in range(1, most + 1):
        name, W = _peak(search, rows, starts, whitening, d)
        start = views.folds[0].express(table.X @ whitened.lift(W, table.width))
        # Structure in directions of little variance needs large weights, which the usual ridge would undo.
        ridge = np.clip(
            start.size / (2 * np.square(start).sum() + 1e-9), settings.RIDGE_RANGE[0], settings.RIDGE
        )
        probe = search.candidate(name, views, search.refinement(d, float(ridge)), [start])
        can_overfit = len(rows.X) < 20 * start.size
        if search.beats(probe, best(search.candidates), settings.CLEAR_LEAD * (2 if can_overfit else 1)):
            found = search.candidate(name, views, probe.learner, _carried(probe, views))
            search = search.adding(*_widened(search, found, search.first.wide))
        search.progress("starts", d, most)
    return search
