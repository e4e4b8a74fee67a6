"""The stages that only a numeric target needs."""

from dataclasses import dataclass, replace

import numpy as np

from bayesreduce.bpf import settings
from bayesreduce.bpf.columns import shortlist
from bayesreduce.bpf.likelihood import Blocks, best_scales
from bayesreduce.bpf.refinement import log_posterior_criterion
from bayesreduce.bpf.search import Search, Views, best, mapped
from bayesreduce.bpf.stages import descent
from bayesreduce.bpf.starts import LeadingScores, chernoff_start
from bayesreduce.bpf.views import View
from bayesreduce.core.optimise import maximise
from bayesreduce.core.target import Numbers
from bayesreduce.core.threads import thread_map
from bayesreduce.core.types import Array


def _most_readable(search: Search) -> int:
    """As many axes as a refined map has, but no more than the table has features without its curves."""
    return search.n_components or min(settings.DIMENSIONS[-1], search.table.plain.width)


def refine_linear(search: Search) -> Search:
    """A curve of one index misleads least squares, but its axis is a good start, as on spectra."""
    linear = search.first.linear
    if search.n_components not in (None, 1):
        return search
    return search.adding(
        search.candidate(f"refined {linear.start}", linear.views, search.refinement(1), linear.maps)
    )


def _rescaled(view: View, W: Array) -> Array:
    """Each axis at the scale that the process gives it."""
    blocks = Blocks(mapped(view.few, W), settings.PROCESS_BLOCKS // 2)
    return W * best_scales(blocks, np.ones(W.shape[1]), settings.PROCESS_STEPS)[0]


def refine_wide(search: Search) -> Search:
    """The refined map from which narrower ones descend. It starts from the weighted columns' own distance.

    Where one axis does better than that distance, the largest scores are nuisances, like the drift of
    spectra, so the scores are weighted in turn.
    """
    principal, most = search.first.wide, _most_readable(search)
    views = principal.views
    d = min(max(settings.DIMENSIONS[-1], most), views.rank)
    starts = [LeadingScores(d)(view) for view in views.folds]
    if search.beats(best(search.candidates), principal):
        starts = thread_map(lambda job: _rescaled(*job), zip(views.folds, starts, strict=True))
    found = [search.candidate("principal", views, search.refinement(d), starts)]
    if not search.n_components:
        found += descent(replace(search, n_components=most), found[0])
    return replace(search.adding(*found), first=search.first._replace(wide=found[-1]))


def few_axes(search: Search) -> Search:
    """Drop the maps of more axes than can be read, unless one is surely better than all the others."""
    few = tuple(each for each in search.candidates if each.d <= _most_readable(search))
    if search.n_components or search.beats(best(search.candidates), best(few), settings.MANY_AXES_LEAD):
        return search
    return replace(search, candidates=few)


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
