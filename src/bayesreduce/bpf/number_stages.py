"""The stages that only a numeric target needs."""

from dataclasses import dataclass, replace

import numpy as np

from bayesreduce.bpf import settings
from bayesreduce.bpf.columns import shortlist
from bayesreduce.bpf.refinement import log_posterior_criterion
from bayesreduce.bpf.search import Search, Views, best
from bayesreduce.bpf.stages import wide_map
from bayesreduce.bpf.starts import chernoff_start
from bayesreduce.bpf.views import View
from bayesreduce.core.optimise import maximise
from bayesreduce.core.target import Numbers
from bayesreduce.core.types import Array


def refine_wide(search: Search) -> Search:
    """The refined map from which narrower ones descend."""
    wide = wide_map(search, search.first.wide.views)
    return replace(search.adding(wide), first=search.first._replace(wide=wide))


@dataclass(frozen=True)
class DensityRefinement:
    """Climbs the leave-one-out kernel density of the response's rank, given the axes.

    It is the classes' criterion on thin slices, of which neighbouring ones count for each other.
    """

    ridge: float

    def __call__(self, view: View, start: Array) -> Array:
        slices = Numbers.of(view.few.values, view.few.weights, settings.N_SLICES)
        rows = replace(view.few, codes=slices.strata, n_classes=slices.n_strata)
        ranks = (np.cumsum(rows.counts) - rows.counts / 2) / rows.counts.sum()
        likeness = np.exp(-0.5 * np.square(np.subtract.outer(ranks, ranks) / settings.SLICE_WIDTH))
        criterion, conditioner = log_posterior_criterion(
            rows, start.shape[1], self.ridge, block_rows=settings.BLOCK_ROWS, likeness=likeness
        )
        return maximise(criterion, start * conditioner, settings.STEPS[0], 1e-4).point / conditioner


def density_axes(search: Search) -> Search:
    """Axes on which the response's whole distribution depends: its spread as well as its mean."""
    leader = best(search.candidates)
    if not search.n_components and leader.score.loss < settings.NOISY * leader.score.null_loss:
        return search
    table = search.table.plain
    views = Views(table, lambda fold: table.view(fold, 1.0 * shortlist(search, fold)))
    previous = None
    for d in [search.n_components] if search.n_components else range(1, settings.FEW_AXES + 1):
        if d > min(settings.FEW_AXES + 1, views.rank):
            break
        starts = [chernoff_start(view.few, d) for view in views.folds]
        found = search.candidate("density", views, DensityRefinement(settings.RIDGE / 2), starts)
        search = search.adding(found)
        if previous and not search.beats(found, previous):
            break
        previous = found
    if search.n_components and previous:
        d = previous.d
        search = search.adding(
            search.candidate("refined density", views, search.refinement(d), previous.maps)
        )
    return search
