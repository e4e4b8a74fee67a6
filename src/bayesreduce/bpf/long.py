"""The stage for tables with more rows than the other stages look at: it spends more only while that helps."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from bayesreduce.bpf import settings
from bayesreduce.bpf.columns import column_views
from bayesreduce.bpf.search import Candidate, Search, Views, best, refined
from bayesreduce.bpf.stages import descent
from bayesreduce.bpf.starts import principal_start
from bayesreduce.bpf.task import Refiner
from bayesreduce.bpf.training import MOST_COPIED
from bayesreduce.bpf.views import View, principal_basis
from bayesreduce.core.blocks import row_blocks
from bayesreduce.core.sample import Sample
from bayesreduce.core.splits import Split, balanced_subsample
from bayesreduce.core.types import Array


@dataclass(frozen=True, eq=False)
class OnMoreRows:
    """Applies a learner to about ``n_rows`` rows: a view's own, and others of the table outside its test."""

    learner: Refiner
    search: Search
    n_rows: int

    @property
    def ridge(self) -> float:
        return self.learner.ridge

    def _others(self, view: View) -> Array:
        """The positions in the table of the rows that join the view's."""
        training = self.search.training
        given, in_table = training.given, training.drawn[training.sample.rows]
        is_free = given.weights > 0
        is_free[training.searched] = False
        if given.groups is not None:
            is_free &= ~np.isin(given.groups, given.groups[in_table[view.test.rows]])
        strata = given.target.strata.astype(np.min_scalar_type(given.target.n_strata))[is_free]
        rng = np.random.default_rng(self.search.table.seed)
        chosen = balanced_subsample(strata, self.n_rows - len(view.train.X), rng)
        return np.flatnonzero(is_free)[chosen]

    def _extended(self, view: View) -> Sample:
        training, table, own = self.search.training, self.search.table, view.train
        given, in_table = training.given, training.drawn[training.sample.rows]
        if not len(rows := self._others(view)):
            return own.with_X(own.X.copy())

        X = np.empty((len(own.X) + len(rows), own.X.shape[1]), np.float32)
        X[: len(own.X)] = own.X
        for part in row_blocks(len(rows), table.width, min_rows=2000):
            features = table.standardise(training.features_of(rows[part]))
            X[len(own.X) :][part] = features[:, view.columns] @ view.basis - view.centre
        numbers = np.arange(len(X))
        weights = np.r_[own.weights, given.weights[rows] / given.weights[rows].mean()]
        groups = np.r_[own.groups, table.n_rows + numbers[: len(rows)]]
        if given.groups is not None:
            groups = given.groups[np.r_[in_table[own.rows], rows]]
        codes, values = (
            np.r_[own.codes, given.target.strata[rows]],
            np.r_[own.values, given.target.numeric[rows]],
        )
        return Sample(X, codes, weights, own.n_classes, groups, weights, numbers, numbers, values)

    def __call__(self, view: View, start: Array) -> Array:
        rows = self._extended(view)
        turn = principal_basis(rows.X, rows)
        mean = rows.weights.astype(np.float32) @ rows.X / rows.weights.sum()
        for part in row_blocks(*rows.X.shape):
            rows.X[part, : turn.shape[1]] = (rows.X[part] - mean) @ turn
        rows = rows.with_X(rows.X[:, : turn.shape[1]])
        return turn @ self.learner(replace(view, train=rows, few=rows), turn.T @ start)


@dataclass(frozen=True)
class PrincipalAxes:
    """The leading principal axes, half whitened, which leaves the rest to a classifier with many rows."""

    d: int

    def __call__(self, view: View, start: object = None) -> Array:
        W = principal_start(view.few, self.d)
        return W / np.sqrt((view.few.X @ W).std(axis=0) + 1e-30)


def _unthinned(views: Views) -> Views:
    """The same views, in which learners and the classifier get all the training rows."""
    table = views.table
    known = {id(fold): view for fold, view in zip(table.folds, views.folds, strict=True)}

    def make(fold: Split) -> View:
        view = known.get(id(fold)) or views.whole
        return replace(view, few=view.train)

    return Views(table, make)


def _more_axes(search: Search, leader: Candidate) -> list[Candidate]:
    """Several times the principal axes at each step, for as long as that helps."""
    views, found = leader.views, list[Candidate]()
    d, most = settings.DIMENSIONS[-1], min(views.rank, settings.MOST_AXES)
    while not found or (d < most and search.beats(found[-1], best([leader, *found[:-1]]))):
        d = min(round(settings.WIDENING * d), most)
        found.append(search.candidate("principal axes", views, PrincipalAxes(d)))
    # A classifier with more rows than the sample makes better use of many axes than the folds can show.
    return [best(found)] if search.training.has_more else found


def _grown(search: Search, latest: Candidate) -> list[Candidate]:
    """The same learner on several times the rows at each step, for as long as that helps."""
    views, learner, found = latest.views, latest.learner, []
    n_rows, most = search.table.n_rows, min(search.training.n_rows, MOST_COPIED // views.rank)
    while n_rows < most and not isinstance(learner, PrincipalAxes):
        n_rows = min(settings.STEP * n_rows, most)
        longer, previous = OnMoreRows(cast(Refiner, learner), search, n_rows), latest
        maps = list(map(longer, views.folds, latest.matrices))  # in this process, which has the table
        found.append(latest := search.candidate(latest.start, views, longer, maps, learn=False))
        if not search.beats(latest, previous):
            break
    return found


def more_rows(search: Search) -> Search:
    """Choose again on the whole sample, under the full classifier; then learn from the other rows."""
    candidates = search.candidates
    chosen = search.simplest(candidates)
    # Where a refined map can spare half of its axes, the plain distance along many has nothing to add.
    widest = min(settings.DIMENSIONS[-1], search.table.plain.width)
    needs_many = not chosen.is_refined or 2 * chosen.d > widest
    may_widen = not search.n_components and needs_many and settings.DIMENSIONS[-1] < chosen.views.rank
    least = settings.MANY_ROWS if may_widen else search.table.pair_rows
    if (
        len(chosen.views.folds[0].train.X) <= least
        or chosen.score.loss < settings.SOLVED * chosen.score.null_loss
    ):
        return search
    search = replace(search, task=search.task.thorough())
    found = [search.candidate(chosen.start, _unthinned(chosen.views), chosen.learner, chosen.maps)]
    # Curves are coarse, so with many rows the classifier may do better on the columns as they are.
    if (table := chosen.views.table) is not table.plain and search.training.has_more and needs_many:
        plain = _unthinned(column_views(search, table.plain, search.is_screened))
        if (d := search.dimensions(plain.rank)[-1]) <= plain.rank:
            found = [best([*found, search.candidate("principal axes", plain, PrincipalAxes(d))])]
    if (views := found[0].views).table is not table:
        chosen = found[0]
    search = replace(search, table=views.table)
    if not search.n_components:
        if wider := [c for c in refined(candidates) if c.d > chosen.d and c.views is chosen.views]:
            found.append(search.candidate(best(wider).start, views, best(wider).learner, best(wider).maps))
        if refined([leader := search.simplest(found)]):
            found += descent(search, leader, learn=False)  # idle axes have shrunk, now that rows are many
    if may_widen:
        found += _more_axes(search, best(found))
    found += _grown(search, search.simplest(found))
    narrower = [c for c in candidates if c.d < min(own.d for own in found)]
    return replace(search, candidates=(*narrower, *found))
