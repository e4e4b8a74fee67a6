"""The stages of the refined search. Each takes the search so far, and returns it further on."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from bayesreduce.bpf import settings
from bayesreduce.bpf.columns import column_views, worth_screening
from bayesreduce.bpf.curves import with_ramps
from bayesreduce.bpf.refinement import leading_axes
from bayesreduce.bpf.search import Candidate, FirstMaps, Search, Views, best, mapped, refined
from bayesreduce.bpf.starts import LeadingScores, at_start_scale, chernoff_start, filled_up, principal_start
from bayesreduce.core.validation import NotApplicable, check_n_components
from bayesreduce.reduction.dependence.starts import MAX_CHERNOFF_CLASSES

MOST_FEATURES = 1000  # of an additive model


def _linear_map(search: Search, views: Views, d: int) -> Candidate:
    """The axes of the first linear model, or of another that is better."""
    learners = search.task.linear_learners(views.folds, d)
    first, *others = [search.candidate(name, views, learner) for name, learner in learners.items()]
    errors = settings.CLEAR_LEAD if search.table.n_rows < settings.FEW_ROWS else 0
    return best([first, *(other for other in others if search.beats(other, first, errors))])


def wide_map(search: Search, views: Views) -> Candidate:
    """A refined map of many axes, from the plain distance between the rows."""
    d = max(search.dimensions(views.rank)[-1], min(settings.LEAST_WIDTH, views.rank))
    starts = [principal_start(view.few, d) for view in views.folds]
    first = mapped(views.folds[0].few, starts[0])
    zoom = max(settings.ZOOMS, key=lambda zoom: search.task.criterion(first.with_X(zoom * first.X)))
    ridge = settings.RIDGE / zoom**2 * (1 if views.table is views.table.plain else settings.CURVE_RIDGE)
    return search.candidate("principal", views, search.refinement(d, ridge), [zoom * W for W in starts])


def _first_linear(search: Search) -> Candidate | None:
    """A linear rule's axes for the search's form of the columns; None if their rank is too low."""
    views = column_views(search, search.table, search.is_screened)
    if (search.n_components or 0) > views.rank:
        return None
    d = min(search.task.linear_axes, views.rank, search.n_components or settings.MOST_AXES)
    return _linear_map(search, views, d)


def _with_wide(search: Search, linear: Candidate) -> Search:
    """A new search that holds a linear rule's axes and a map of many."""
    views = linear.views
    if search.task.refines_first:
        wide = wide_map(search, views)
    else:
        wide = search.candidate(
            "principal axes", views, LeadingScores(min(views.rank, settings.MOST_AXES // 2))
        )
    return replace(search, first=FirstMaps(linear, wide), candidates=(linear, wide))


def _is_better(rival: Search, search: Search, standard_errors: float) -> bool:
    new, old = best(rival.candidates), best(search.candidates)
    if search.table.n_rows < settings.FEW_ROWS:
        standard_errors = min(2 * standard_errors, settings.CLEAR_LEAD)
    return search.beats(new, old, standard_errors) if standard_errors else best([old, new]) is new


def _better(search: Search, changed: Search, standard_errors: float) -> Search:
    """The changed search if its first maps are better by so many standard errors, and otherwise this one."""
    if (linear := _first_linear(changed)) is None:
        return search
    return rival if _is_better(rival := _with_wide(changed, linear), search, standard_errors) else search


def first_maps(search: Search) -> Search:
    """Start from all the columns, weighted."""
    if (linear := _first_linear(search)) is None:
        rank = column_views(search, search.table).whole.train.X.shape[1]
        check_n_components(search.n_components, rank, "the rank of X")
        raise NotApplicable(f"n_components={search.n_components} is more than the rows of a fold allow.")
    return _with_wide(search, linear)


def screen_columns(search: Search) -> Search:
    """Drop the insignificant columns if that is better: clearly so, unless they look like mere noise."""
    if not worth_screening(search):
        return search
    errors = 0 if search.table.overall_relevance.rest_is_noise else search.task.clear_lead
    return _better(search, replace(search, is_screened=True), errors)


def undo_warp(search: Search) -> Search:
    """Leave skewed columns as they are if that is better, as it is where their sum or difference matters."""
    training = search.training
    if training.encoder.warp != "auto" or training.encoder.warp_ is None:
        return search
    table = search.table.of(training.encoded_with(warp=False))
    return _better(search, replace(search, table=table), 2 * search.task.clear_lead)


def learn_curves(search: Search) -> Search:
    """Let each axis be a sum of curves, one for each column, if that is better."""
    if not search.may_curve or (table := with_ramps(search)) is None:
        return search
    return _better(search, replace(search, table=table), search.task.clear_lead)


def additive_curves(search: Search) -> Search:
    """Curves on more columns and into their tails, weighted by an additive model, if that is better.

    Such weights find the few thresholds that matter, in far fewer rows than equal ones do.
    """
    most = 2 * settings.CURVED_COLUMNS
    changed = replace(
        search, is_additive=True, is_screened=search.is_screened and search.table.plain.width > most
    )
    table = with_ramps(changed, most, tails=True) if search.may_curve else None
    if table is None or table.width > MOST_FEATURES:
        return search
    linear = _first_linear(changed := replace(changed, table=table))
    if linear is None or not search.beats(linear, search.first.linear, search.task.clear_lead):
        return search
    rival = _with_wide(changed, linear := replace(linear, start="additive"))
    return rival if _is_better(rival, search, search.task.clear_lead) else search.adding(linear)


def unweighted_columns(search: Search) -> Search:
    """Add a linear model of the unweighted columns. Where each matters a little, weights are mostly noise."""
    table, d = search.table.plain, search.first.linear.d
    if table.overall_relevance.rest_is_noise or search.max_features:
        return search
    views = Views(table, lambda fold: table.view(fold, np.ones(table.width)))
    return search if views.rank < d else search.adding(_linear_map(search, views, d))


def _narrowed(search: Search, source: Candidate, wide: Candidate, d: int, learn: bool) -> Candidate:
    starts = [leading_axes(view.few, W, d) for view, W in zip(wide.views.folds, source.matrices, strict=True)]
    learner = search.refinement(d, wide.ridge, settings.NARROWING_EFFORT)
    return search.candidate(wide.start, wide.views, learner, starts, learn=learn)


def descent(search: Search, wide: Candidate, learn: bool = True) -> list[Candidate]:
    """Bisect for the fewest axes that cost nothing. Each try refines the leading axes of a wider map."""
    found, source, dimensions = [wide], wide, [d for d in search.dimensions(wide.d) if d < wide.d]
    while dimensions:
        d = dimensions[middle := len(dimensions) // 2]
        found.append(latest := _narrowed(search, source, wide, d, learn))
        if search.suffices(latest, found):
            source, dimensions = latest, dimensions[:middle]
        else:
            dimensions = dimensions[middle + 1 :]
        search.progress("dimensions", len(found) - 1, len(found) - 1 + len(dimensions).bit_length())
    return found[1:]


def narrow(search: Search) -> Search:
    """The descent from the wide map."""
    return search.adding(*descent(search, search.first.wide))


def one_axis(search: Search) -> Search:
    """One axis may do better than a few, which the bisection does not expect; so it is always tried."""
    if search.n_components or search.first.wide.d == 1:
        return search
    linear, wide = search.first
    if linear.d > 1:
        search = search.adding(
            search.candidate(linear.start, linear.views, replace(cast(Any, linear.learner), d=1))
        )
    descended = [c for c in refined(search.candidates) if c.start == wide.start]
    if (narrowest := min(descended, key=lambda candidate: candidate.d)).d > 1:
        search = search.adding(_narrowed(search, narrowest, wide, 1, learn=True))
    return search


def other_starts(search: Search) -> Search:
    """Few axes have many local optima, so refine from Fisher's and from Chernoff's axes too.

    Such a map may beat a wide one, unless a few axes have already proved far too few. On few rows it would
    more often win by luck.
    """
    (linear, wide), chosen = search.first, search.simplest(search.candidates)
    views, d = linear.views, search.n_components or min(settings.FEW_AXES, wide.d)
    if not search.n_components:
        few = best([c for c in search.candidates if c.d <= settings.FEW_AXES + 1])
        is_hopeful = few.score.loss <= settings.HOPEFUL_RATIO * chosen.score.loss
        if not is_hopeful or search.table.n_rows < settings.FEW_ROWS:
            return search
    folds = zip(views.folds, linear.matrices, wide.matrices, strict=True)
    filled = [filled_up(view.few, at_start_scale(view.few, F), W, d) for view, F, W in folds]
    starts = {f"refined {linear.start}": filled}
    if d <= settings.FEW_AXES and search.table.sample.n_classes <= MAX_CHERNOFF_CLASSES:
        starts["chernoff"] = [chernoff_start(view.few, d) for view in views.folds]
    found = [search.candidate(name, views, search.refinement(d), own) for name, own in starts.items()]
    if search.simplest((search := search.adding(*found)).candidates) in found and not search.n_components:
        search = search.adding(*descent(search, best(found)))
    return search


def tune_ridge(search: Search) -> Search:
    """Step the ridge of a map of few axes down, or else up, for as long as that clearly helps."""
    chosen = search.simplest(search.candidates)
    rivals = refined([c for c in search.candidates if c.d == chosen.d])
    if not rivals or not (search.n_components or (chosen in rivals and chosen.d <= settings.FEW_AXES)):
        return search
    first = leader = best(rivals)
    step, (lowest, highest) = settings.STEP, settings.RIDGE_RANGE
    for factor in (1 / step, step):
        while lowest <= (ridge := leader.ridge * factor) <= highest:
            trial = search.candidate(
                first.start, first.views, search.refinement(first.d, ridge), first.starts
            )
            search = search.adding(trial)
            leader, previous = best([leader, trial]), leader
            if not search.beats(trial, previous, settings.CLEAR_LEAD):
                break
        if leader is not first:
            break
    return search
