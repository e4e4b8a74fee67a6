"""The folds of a study with their outputs, and the units that its intervals and tests count."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesreduce.core.related import RelatedRows, join_groups
from bayesreduce.core.splits import Split
from bayesreduce.core.types import Array
from bayesreduce.evaluation.folds import FoldOutput, Study
from bayesreduce.evaluation.strata import strata_of

N_STRETCHES = 20  # of rows in time order, whose errors count as independent


@dataclass(frozen=True, eq=False)
class Trial:
    """An output for each split. ``origins`` are the user's rows, if a table of counts was written out."""

    study: Study
    related: RelatedRows
    ordered: bool
    splits: list[Split]
    outputs: list[FoldOutput]
    origins: Array | None = None

    @property
    def n_rows(self) -> int:
        return len(self.study.codes)

    @cached_property
    def repeats(self) -> list[FoldOutput]:
        return repeats_of(self.outputs, self.n_rows)

    @cached_property
    def folds(self) -> Array:
        """The first fold that tested each row, or -1."""
        folds = np.full(self.n_rows, -1)
        for fold in reversed(range(len(self.outputs))):
            folds[self.outputs[fold].rows] = fold
        return folds

    @property
    def tested(self) -> Array:
        return self.folds >= 0

    @cached_property
    def strata(self) -> Array | None:
        return strata_of(self.study.codes, self.folds, self.study.groups, self.study.batches)

    @property
    def is_series(self) -> bool:
        """Whether neighbouring rows depend on each other, with no groups to say how far."""
        return self.ordered and self.study.groups is None

    @property
    def clusters(self) -> Array:
        """Numbers shared by the rows whose errors may depend on each other."""
        return np.arange(self.n_rows) * N_STRETCHES // self.n_rows if self.is_series else self.related.groups

    @cached_property
    def ranked(self) -> Array:
        """The `clusters` of statistics that compare rows. Within batches, they are the subjects."""
        if self.strata is None or self.study.subjects is None:
            return self.clusters
        return join_groups(self.study.subjects, self.related.copies)

    def mean_by_row(self, values: Sequence[Array]) -> Array:
        """Each row's mean of a matrix for each repeat, or NaN."""
        return by_row(values, [repeat.rows for repeat in self.repeats], self.n_rows)

    def without_table(self) -> "Trial":
        """What a result keeps, which holds none of the user's columns."""
        outputs = [replace(output, coordinates=None, importances=None) for output in self.outputs]
        return replace(self, study=replace(self.study, X=None), outputs=outputs)


def repeats_of(outputs: Sequence[FoldOutput], n_rows: int) -> list[FoldOutput]:
    """Consecutive folds joined into repeats: a new one starts where a row is tested again."""
    repeats: list[list[FoldOutput]] = []
    tested = np.ones(n_rows, bool)
    for output in outputs:
        if tested[output.rows].any():
            repeats.append([])
            tested[:] = False
        repeats[-1].append(output)
        tested[output.rows] = True
    return [_joined(folds) for folds in repeats]


def _joined(folds: Sequence[FoldOutput]) -> FoldOutput:
    parts = zip(*((fold.rows, fold.predicted, fold.support) for fold in folds), strict=True)
    rows, predicted, support = map(np.concatenate, parts)
    return FoldOutput(rows, predicted, support, folds[0].kind)


def by_row(values: Sequence[Array], rows: Sequence[Array], n_rows: int) -> Array:
    """Each row's mean over the parts that hold it, or NaN."""
    sums, counts = np.zeros((n_rows, values[0].shape[1])), np.zeros((n_rows, 1))
    for part, positions in zip(values, rows, strict=True):
        sums[positions] += part
        counts[positions] += 1
    return ratio(sums, counts)


def ratio(numerators: Array, denominators: Array) -> Array:
    return numerators / np.where(denominators > 0, denominators, np.nan)


def mean_of_known(values: Array) -> Array:
    return ratio(np.nansum(values, axis=0), np.sum(~np.isnan(values), axis=0))
