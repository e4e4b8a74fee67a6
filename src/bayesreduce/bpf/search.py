"""What every stage of a search works with: candidates, and the folds on which they are learnt and scored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np

from bayesreduce.bpf import settings
from bayesreduce.bpf.likelihood import LikelihoodRefinement
from bayesreduce.bpf.refinement import Refinement
from bayesreduce.bpf.scoring import HeldOutScore
from bayesreduce.bpf.table import SearchTable
from bayesreduce.bpf.task import Learner, Map, Reducer, Refiner, Task
from bayesreduce.bpf.training import Training
from bayesreduce.bpf.views import View
from bayesreduce.core.matrices import dense
from bayesreduce.core.progress import Progress
from bayesreduce.core.sample import Sample, SampleSplit
from bayesreduce.core.splits import Split
from bayesreduce.core.threads import job_map, thread_map
from bayesreduce.core.types import Array
from bayesreduce.reduction.parts import takes_sparse


@dataclass(frozen=True, eq=False)
class Views:
    """One way to look at the table, applied to each fold and to all rows."""

    table: SearchTable
    make: Callable[[Split], View]
    only: Sequence[Split] = ()  # in place of the table's folds

    @cached_property
    def folds(self) -> list[View]:
        return thread_map(self.make, self.only or self.table.folds)

    @property
    def rank(self) -> int:
        return min(view.train.X.shape[1] for view in self.folds)

    @cached_property
    def whole(self) -> View:
        return self.make(self.table.whole)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A way to learn axes, the map that it gave in each fold, and how those did on the held-out rows."""

    start: str
    views: Views
    learner: Learner
    starts: Sequence[Any]
    maps: list[Map]
    splits: list[SampleSplit]
    score: HeldOutScore
    criterion: float = np.nan

    @property
    def d(self) -> int:
        return self.splits[0][0].X.shape[1]

    @property
    def is_refined(self) -> bool:
        return isinstance(self.learner, Refinement | LikelihoodRefinement)

    @property
    def complexity(self) -> tuple[int, bool]:
        """More axes are less simple, and so is a refined map beside a linear model's of as many."""
        return self.d, self.is_refined

    @property
    def ridge(self) -> float:
        return getattr(self.learner, "ridge", np.nan)

    @property
    def matrices(self) -> list[Array]:
        """The maps of a linear learner."""
        return cast(list[Array], self.maps)


def mapped(rows: Sample, map_: Map) -> Sample:
    if isinstance(map_, np.ndarray):
        return rows.with_X((rows.X @ map_.astype(rows.X.dtype)).astype(np.float64))
    return rows.with_X(transformed(map_, rows.X))


def transformed(reducer: Reducer, features: Any) -> Array:
    """A fitted reducer's output as an array. A small sparse table was fitted as a dense one."""
    return np.asarray(
        dense(reducer.transform(features if takes_sparse(reducer) else dense(features))), np.float64
    )


def _run_fold(task: Task, learner: Learner | None, job: tuple[View, Any]) -> tuple[Map, SampleSplit, Array]:
    view, start = job
    map_ = learner(view, start) if learner else start
    train = mapped(view.few, map_)
    if not len(view.test.rows):
        return map_, (train, view.test), np.empty(0)
    test = mapped(view.test, map_)
    return map_, (train, test), task.fold(train, test)


class FirstMaps(NamedTuple):
    """A linear model's axes, and the refined map of many axes from which narrower ones descend."""

    linear: Candidate
    wide: Candidate


@dataclass(frozen=True, eq=False)
class Search:
    """What stages hand on: the ``table`` whose features did best, and the candidates so far."""

    table: SearchTable
    reducer: Any
    task: Task
    n_components: int | None
    n_jobs: int | None
    progress: Progress
    max_features: int | None
    required: Array  # the input columns that are always kept
    may_curve: bool
    is_refined: bool = True
    n_init: Any = "auto"
    max_iter: int = 100
    tol: float = 0.0
    is_screened: bool = False
    is_additive: bool = False
    first: FirstMaps = field(default=None)  # type: ignore[assignment]  # set by the first stage
    candidates: tuple[Candidate, ...] = ()

    @property
    def training(self) -> Training:
        return self.table.training

    def adding(self, *candidates: Candidate) -> "Search":
        return replace(self, candidates=(*self.candidates, *candidates))

    def run(self, stages: Sequence["Stage"]) -> "Search":
        search = self
        for stage in stages:
            search = stage(search)
        return search

    def candidate(
        self, start: str, views: Views, learner: Learner, starts: Sequence[Any] = (), *, learn: bool = True
    ) -> Candidate:
        """Learn a map from each fold's start, in as many folds as there are starts, and score the maps.

        Without ``learn`` the starts themselves are the maps.
        """
        jobs = list(zip(views.folds, starts or [None] * len(views.folds), strict=False))
        work = partial(_run_fold, self.task, learner if learn else None)
        maps, splits, outputs = map(list, zip(*job_map(work, jobs, self.n_jobs), strict=True))
        return Candidate(start, views, learner, starts, maps, splits, self.score(views, outputs))

    def score(self, views: Views, outputs: Sequence[Array]) -> HeldOutScore:
        rows = np.concatenate([view.test.rows for view in views.folds[: len(outputs)]])
        if not len(rows):
            return HeldOutScore.unknown(self.table.n_rows)
        return self.task.score(
            np.concatenate(outputs, axis=-1), self.table.sample.take(rows), self.table.n_rows
        )

    def _lead(self, one: Candidate, other: Candidate) -> tuple[float, float]:
        """By how much more than a negligible amount ``one`` has the lower loss, and the standard error."""
        lead, noise = one.score.lead(other.score, self.table.sample.groups)
        return lead - settings.NEGLIGIBLE * min(one.score.loss, max(one.score.gain, 0)), noise

    def beats(self, one: Candidate, other: Candidate, least_errors: float = 0.0) -> bool:
        """Whether held-out rows prefer ``one`` by more than noise. With many rows, a lead must be surer."""
        lead, noise = self._lead(one, other)
        errors = np.interp(settings.MANY_ROWS / self.training.n_rows, (0, 1), settings.LEAD_ERRORS[::-1])
        return lead > noise * max(errors, least_errors)

    def suffices(self, candidate: Candidate, others: Sequence[Candidate]) -> bool:
        """Whether it costs nothing beside the others that are less simple.

        K - 1 axes suffice unless the others are shown to be better, and clearly so if the axes are a linear
        rule's. Fewer must be shown to be as good; but ordered classes lie on one axis, so that is spared the
        margin where the rows are enough to tell.
        """
        if not (rivals := [other for other in others if other.complexity > candidate.complexity]):
            return True
        lead, noise = self._lead(rival := best(rivals), candidate)
        can_tell = noise < settings.PRECISE * rival.score.gain
        spared = settings.SPARED_MISSES * rival.score.resolution
        if candidate.d < min(rival.d, self.task.linear_axes):
            if can_tell and candidate.d == 1:
                return not self.beats(rival, candidate)
            return lead + noise <= can_tell * spared
        errors = self.task.widening_lead if candidate.is_refined else settings.CLEAR_LEAD
        return lead <= spared or not self.beats(rival, candidate, errors)

    def refinement(self, d: int, ridge: float | None = None, effort: float = 1.0) -> Refiner:
        """The reducer's ``max_iter`` and ``tol`` bound it, as they do every other ascent."""
        return self.task.refiner(d, ridge or settings.RIDGE, effort, self.max_iter, max(1e-3, self.tol))

    def dimensions(self, limit: int) -> list[int]:
        """The dimensions to try, ascending."""
        if self.n_components:
            return [self.n_components]
        fisher = min(self.task.linear_axes, settings.MOST_AXES)
        return sorted({min(d, limit) for d in (*settings.DIMENSIONS, fisher)})

    def simplest(self, candidates: Sequence[Candidate]) -> Candidate:
        """The best of the simplest candidates that suffice."""
        allowed = [c for c in candidates if self.n_components in (None, c.d)]
        own = [
            best([c for c in allowed if c.complexity == k]) for k in sorted({c.complexity for c in allowed})
        ]
        enough = [c for c in own if c.d >= self.task.linear_axes] or [c for c in own if c.d == own[-1].d]
        chosen = next(c for c in enough if self.suffices(c, own))
        return next(c for c in own if c is chosen or self.suffices(c, [chosen]))

    def finalists(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """The candidates of the chosen dimension: one for each start, or if refined the best few that tie."""
        chosen = self.simplest(candidates)
        own = [c for c in candidates if c.complexity == chosen.complexity]
        if not self.is_refined:
            return own
        tied = [c for c in own if not self.beats(chosen, c)]
        return sorted(tied, key=lambda c: c.score.loss)[: settings.N_FINALISTS]


Stage: TypeAlias = Callable[[Search], Search]


def best(candidates: Sequence[Candidate]) -> Candidate:
    return min(candidates, key=lambda candidate: candidate.score.loss)


def refined(candidates: Sequence[Candidate]) -> list[Candidate]:
    return [candidate for candidate in candidates if candidate.is_refined]


def by_dimension(candidates: Sequence[Candidate]) -> dict[int, Candidate]:
    """The best candidate of each dimension, ascending."""
    return {d: best([c for c in candidates if c.d == d]) for d in sorted({c.d for c in candidates})}
