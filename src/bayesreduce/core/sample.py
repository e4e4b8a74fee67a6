"""Training rows in a form that can be held out honestly: duplicates merged, related rows grouped."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesreduce.core.related import by_first_row, related_rows
from bayesreduce.core.rows import central_first, row_ids
from bayesreduce.core.splits import Split, fold_splits, stratified_subsample
from bayesreduce.core.types import Array
from bayesreduce.core.validation import Labelled

MAX_PARTS = 10


@dataclass(frozen=True, eq=False)
class Sample(Labelled):
    """Labelled rows, with the ``groups`` and ``copies`` of `RelatedRows`: a group is left out together.

    ``weights`` average 1, so that repeating a table does not make it look more informative. ``frequencies``
    are the counts that the user gave. ``rows`` are the positions in the table that the sample was made from,
    where one row stands for all its duplicates. ``values`` are the target's, as numbers.
    """

    groups: Array
    frequencies: Array
    rows: Array
    copies: Array
    values: Array

    def take(self, rows: Array | slice) -> "Sample":
        by_row = {name: value[rows] for name, value in vars(self).items() if name != "n_classes"}
        return replace(self, **by_row)

    def with_X(self, X: Array) -> "Sample":
        return replace(self, X=X)

    def thinned(self, size: int, rng: np.random.Generator) -> "Sample":
        """At most about ``size`` of the rows, weighted to keep the class shares."""
        if len(self.codes) <= size:
            return self
        rows, weights = thin(self, size, rng)
        return replace(self.take(rows), weights=weights, frequencies=weights)


SampleSplit = tuple[Sample, Sample]
"""A fold's training rows and its test rows."""


def thin(data: Labelled, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """A stratified subsample's positions, and weights for it that keep the class shares."""
    rows = stratified_subsample(data.codes, size, rng)
    codes, weights, counts = data.codes[rows], data.weights[rows], data.counts
    drawn = np.bincount(codes, weights, data.n_classes)
    return rows, weights * (counts[codes] / drawn[codes]) * (drawn.sum() / counts.sum())


def make_sample(
    data: Labelled, groups: Array | None = None, source: Any = None, values: Array | None = None
) -> Sample:
    """Merge identical rows into weights and sort, so that the order of rows and columns hardly matters.

    A row that recurs by chance is dealt out again as several, since new rows repeat it too and leaving its
    pattern out would make it unlearnable. Replicates are sought in ``source``, the same rows before they were
    encoded, if it is given.
    """
    ids, related = row_ids(data.X), related_rows(data.X, data.codes, groups, data.weights, source=source)
    within = ids if groups is None else related.groups
    values = data.codes if values is None else values
    order = np.lexsort((within, values, ids))
    keys = np.array([values, ids, within])[:, order]
    starts = np.flatnonzero(np.r_[True, (keys[:, 1:] != keys[:, :-1]).any(axis=0)])
    rows, frequencies = order[starts], np.add.reduceat(data.weights[order], starts)
    turns = central_first(data.X[rows].astype(np.float64, copy=False))
    rows, frequencies = rows[turns], frequencies[turns]
    if groups is None:
        parts = np.where(related.by_chance[rows], np.clip(frequencies, 1, MAX_PARTS), 1).astype(np.intp)
        rows, frequencies = np.repeat(rows, parts), np.repeat(frequencies / parts, parts)
    copies = by_first_row(np.where(related.by_chance[rows], -1 - np.arange(len(rows)), related.copies[rows]))
    return Sample(
        X=data.X[rows].astype(np.float64, copy=False),
        codes=data.codes[rows],
        weights=frequencies / frequencies.mean(),
        n_classes=data.n_classes,
        groups=copies if groups is None else by_first_row(related.groups[rows]),
        frequencies=frequencies,
        rows=rows,
        copies=copies,
        values=values[rows],
    )


def draw_sample(data: Labelled, size: int, rng: np.random.Generator, groups: Array | None = None) -> Sample:
    """`make_sample` of at most about ``size`` of the rows; the others are never read."""
    if len(data.codes) <= size:
        return make_sample(data, groups)
    rows, weights = thin(data, size, rng)
    drawn = Labelled(data.X[rows], data.codes[rows], weights, data.n_classes)
    sample = make_sample(drawn, None if groups is None else groups[rows])
    return replace(sample, rows=rows[sample.rows])


def held_out_splits(sample: Sample, n_folds: int, rng: np.random.Generator) -> list[Split]:
    """The usable folds of `HonestKFold`. A row is tested only if its class, and another, was trained on.

    A sample that is too small for any such split has none.
    """
    splits = []
    for train, test in fold_splits(sample.codes, sample.groups, sample.copies, n_folds, rng):
        trained = np.bincount(sample.codes[train], minlength=sample.n_classes) > 0
        test = test[trained[sample.codes[test]]]
        if len(test) and trained.sum() > 1:
            splits.append((train, test))
    return splits
