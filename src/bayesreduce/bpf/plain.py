"""The stages for a reducer that is used as it is."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone

from bayesreduce.bpf.classification import fit_to
from bayesreduce.bpf.columns import shortlist
from bayesreduce.bpf.discriminant import TargetOf
from bayesreduce.bpf.search import Candidate, Search, Views
from bayesreduce.bpf.starts import at_start_scale
from bayesreduce.bpf.views import View
from bayesreduce.core.validation import NotApplicable
from bayesreduce.reduction.parts import dimension_parameter, takes_sparse


@dataclass(frozen=True, eq=False)
class ReducerFit:
    """Fits a reducer to a view of the features as they are."""

    reducer: Any
    target: TargetOf

    def __call__(self, view: View, start: object = None) -> Any:
        return fit_to(self.reducer, view.few, self.target(view.few).values)


def _fitted(search: Search, start: str, views: Views, reducer: Any) -> Candidate:
    candidate = search.candidate(start, views, ReducerFit(reducer, search.task.target))
    return replace(
        candidate, criterion=float(np.mean([getattr(m, "criterion_", np.nan) for m in candidate.maps]))
    )


def reducer_dimensions(search: Search) -> Search:
    """The reducer's own map at each dimension that it allows."""
    table, name, parameter = search.table, type(search.reducer).__name__, dimension_parameter(search.reducer)
    views, found = Views(table, lambda fold: table.plain_view(fold, shortlist(search, fold))), []
    if issparse(table.features) and not takes_sparse(search.reducer):
        raise ValueError(f"{name} takes no sparse X, and this one is too large to be made dense.")
    limit = min(table.n_rows - 1, table.width, search.max_features or table.width)
    dimensions = search.dimensions(limit) if parameter else [0]
    for done, d in enumerate(dimensions, 1):
        reducer = clone(search.reducer).set_params(**({parameter: d} if parameter else {}))
        try:
            found.append(_fitted(search, name, views, reducer))
        except ValueError:  # past the reducer's limit, or only past what a fold's rows allow
            if not found:  # it has no score then
                found.append(_fitted(search, name, replace(views, only=[table.whole]), reducer))
            break
        search.progress("dimensions", done, len(dimensions))
    return search.adding(*found)


def reducer_starts(search: Search) -> Search:
    """Fit a reducer that draws random numbers ``n_init`` times, at the chosen dimension."""
    first = search.simplest(search.candidates)
    fitted = cast(ReducerFit, first.learner).reducer
    seeds = [name for name in fitted.get_params() if name.rpartition("__")[2] == "random_state"]
    if search.n_init == "auto" or not seeds:
        return search
    found, rng = [], np.random.default_rng(search.table.seed)
    for number in range(2, search.n_init + 1):
        reducer = clone(fitted).set_params(**dict.fromkeys(seeds, int(rng.integers(2**31 - 1))))
        found.append(_fitted(search, f"{first.start} {number}", first.views, reducer))
        search.progress("starts", number, search.n_init)
    return search.adding(*found)


def refine_reducer(search: Search) -> Search:
    """Refine from the reducer's own map in each fold, in place of that map."""
    table, found = search.table, []
    views = Views(table, lambda fold: table.view(fold, 1.0 * shortlist(search, fold)))
    for candidate in search.candidates:
        if candidate.views.only:
            raise NotApplicable(
                f"{candidate.d} axes of {candidate.start} cannot be refined: the rows that a fold trains on "
                f"have rank {views.rank}, or lack a class. Ask for fewer axes, or set refine=False."
            )
        starts = []
        for view, (reduced, _) in zip(views.folds, candidate.splits, strict=True):
            W = np.linalg.lstsq(view.few.X - view.few.X.mean(axis=0), reduced.X - reduced.X.mean(axis=0))[0]
            starts.append(at_start_scale(view.few, W))
        found.append(search.candidate(candidate.start, views, search.refinement(candidate.d), starts))
    return replace(search, candidates=tuple(found))
