"""The stages that only a numeric target needs."""

import numpy as np

from bayesreduce.bpf import settings
from bayesreduce.bpf.refinement import Refinement
from bayesreduce.bpf.search import Search, best
from bayesreduce.bpf.starts import chernoff_start


def unrefined_axes(search: Search) -> Search:
    """The weighted columns' own distance, where a map of all of them would only overfit."""
    views = search.first.wide.views
    if search.n_components:
        return search
    d = min(views.rank, settings.MOST_AXES // 2)
    return search.adding(
        search.candidate("principal axes", views, lambda view, _: np.eye(view.train.X.shape[1], d))
    )


def sliced_axes(search: Search) -> Search:
    """Axes that separate the response's slices as if they were classes, and so see its spread too."""
    chosen, views = search.simplest(search.candidates), search.first.wide.views
    dimensions = [search.n_components] if search.n_components else [chosen.d, chosen.d + 1]
    for d in dimensions:
        if d > min(settings.FEW_AXES + 1, views.rank):
            break
        starts = [chernoff_start(view.few, d) for view in views.folds]
        learner = Refinement(settings.RIDGE, settings.STEPS[0], 1e-3)
        sliced = search.candidate("slices", views, learner, starts)
        search = search.adding(sliced)
        if sliced.score.loss < settings.HOPEFUL_RATIO * best(search.candidates).score.loss:
            search = search.adding(
                search.candidate("refined slices", views, search.refinement(d), sliced.maps)
            )
    return search
