"""The one refit: a candidate's way to learn axes applied to all rows, and the final model on the result."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone

from bayesreduce.bpf import settings
from bayesreduce.bpf.curves import condensed
from bayesreduce.bpf.plain import ReducerFit
from bayesreduce.bpf.refinement import average_metric
from bayesreduce.bpf.search import Candidate, Search, mapped, transformed
from bayesreduce.bpf.task import LinearLearner, Predictor, Reducer
from bayesreduce.bpf.training import Training
from bayesreduce.core.blocks import map_rows
from bayesreduce.core.routing import fit_with
from bayesreduce.core.sample import Sample, SampleSplit
from bayesreduce.core.target import Classes
from bayesreduce.core.types import Array
from bayesreduce.core.whitening import leading_signs
from bayesreduce.reduction.ordering import order_by_separation
from bayesreduce.reduction.parts import linear_axes


@dataclass(frozen=True, eq=False)
class Axes:
    """From features to coordinates: by a fitted reducer if there is one, else linearly."""

    reducer: Reducer | None
    mean: Any
    components: Any

    def __call__(self, features: Any) -> Array:
        if self.reducer is not None:
            return transformed(self.reducer, features)
        if issparse(features):
            return features @ self.components.T - self.components @ self.mean
        return (features - self.mean) @ self.components.T


@dataclass(frozen=True, eq=False)
class Refit:
    """``reduced`` is the sample on the axes. ``splits`` are folds of it, under maps that saw no test row."""

    training: Training
    axes: Axes
    predictor: Predictor
    reduced: Sample
    splits: list[SampleSplit]


def _linear_map(search: Search, candidate: Candidate) -> Array:
    """A map of the standardised features.

    The average of the folds' metrics overfits less than a fit to all rows, so it starts that fit and is half
    of the result. But folds of few axes may have reached different maxima, whose average is neither.
    """
    table, view = candidate.views.table, candidate.views.whole
    folds = zip(candidate.views.folds, candidate.matrices, strict=False)
    lifted = np.hstack([fold.lift(W, table.width) for fold, W in folds])
    maps = np.hsplit(view.express(table.X @ lifted).astype(np.float64), len(candidate.maps))
    start, agree = maps[0], len(maps) > 1
    if agree:
        start = average_metric(view.few, maps)
        if candidate.d <= settings.FEW_AXES:
            own, *values = (search.task.criterion(mapped(view.few, W)) for W in (start, *maps))
            start = start if (agree := own >= min(values)) else maps[np.argmax(values)]
    W = cast(LinearLearner, candidate.learner)(view, start)
    W = average_metric(view.few, [W, start]) if agree else W
    return view.lift(order_by_separation(view.few, W) if search.is_refined else W, table.width)


def _axes(search: Search, training: Training, candidate: Candidate) -> Axes:
    table = candidate.views.table
    mean, sd, scale = map(table.unsorted, table.moments)
    if not isinstance(candidate.learner, ReducerFit):
        components = table.unsorted(_linear_map(search, candidate).T) / scale
        return Axes(None, mean, components * leading_signs(components * sd)[:, None])
    rows = training.all_rows()
    y = cast(Classes, training.given.target).classes[rows.codes]
    reducer = fit_with(clone(candidate.learner.reducer), rows.X, y, sample_weight=rows.weights)
    linear = linear_axes(reducer, training.features, np.where(sd > 0, sd, 1.0))
    return Axes(reducer, *(linear or (None, None)))


def _at_proportions(rows: Sample, whole: Sample) -> Sample:
    """Some of the sample's rows, weighted to its class proportions again."""
    weights = rows.weights * (whole.counts / np.maximum(rows.counts, 1e-300))[rows.codes]
    return replace(rows, weights=weights / weights.mean())


def refit(search: Search, candidate: Candidate) -> Refit:
    table = candidate.views.table
    training = table.training
    if search.max_features:
        columns = np.unique(table.sources[candidate.views.whole.columns]).tolist()
        training, curves = training.encoded_with(columns=columns), training.encoder.curves_
        training = training if curves is None else training.with_curves(curves)
    axes = _axes(search, training, candidate)
    if training.encoder.curves_ is not None:
        training, *linear = condensed(training, axes.mean, axes.components)
        axes = Axes(None, *linear)
    reduced = replace(training.sample, X=map_rows(axes, training.features), rows=search.table.sample.rows)
    splits = [
        (_at_proportions(train, reduced), _at_proportions(test, reduced))
        for train, test in candidate.splits
        if len(test.X)
    ]
    passes = partial(training.passes, axes, reduced.X.shape[1]) if training.has_more else None
    return Refit(training, axes, search.task.fit(reduced, splits, passes), reduced, splits)
