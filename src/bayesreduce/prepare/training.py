"""The training rows as the encoder's steps see them, and the one test of association with the target."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.special import chdtrc

from bayesreduce.core.blocks import take_rows
from bayesreduce.core.jit import compiled
from bayesreduce.core.label_kinds import looks_continuous
from bayesreduce.core.related import by_first_row
from bayesreduce.core.rows import comparable_table, duplicate_ids, repeats_by_chance
from bayesreduce.core.splits import HonestKFold, Split
from bayesreduce.core.target import Classes, Numbers, Target
from bayesreduce.core.types import Array
from bayesreduce.prepare.settings import FAMILY_LEVEL

MAX_REPEATS = 200_000


@compiled(allocates=False)
def _add_roots(keys: Array, cells: Array, columns: Array, low: Array, high: Array) -> None:
    """Roots, so that rows whose cells have the same sum still differ."""
    for row in range(len(keys)):
        for column in columns:
            share = (cells[row, column] - low[column]) / (high[column] - low[column])
            keys[row] += -0.3 if np.isnan(share) else np.sqrt(share + 0.5)


def _as_target(y: Array | Target) -> Target | None:
    """The one place in the encoder where the kind of target matters. A ``y`` of no known kind is ignored."""
    if isinstance(y, Target):
        return y
    if y.ndim != 1:
        return None
    if looks_continuous(y) or (y.dtype.kind == "f" and (y != np.rint(y)).any()):
        return Numbers.of(y) if np.isfinite(y).all() else None
    return Classes.of(y)


@dataclass(frozen=True, eq=False)
class Folds:
    """Splits of ``rows``, which stand for the training rows: row i is at ``places[i]`` among them."""

    rows: Array
    weights: Array
    splits: list[Split]
    places: Array


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """A table and its cells, with positive frequency weights. ``y`` and ``groups`` may be None."""

    table: Any
    cells: Any
    is_measured: Array
    weights: Array
    y: Array | Target | None
    groups: Array | None

    @cached_property
    def keys(self) -> Array:
        """A rank for each row that rests on its values, whatever their units and the order of the table."""
        keys = np.zeros(len(self.weights))
        if not issparse(self.cells) and self.is_measured.any():
            low, high = (end.reduce(self.cells).astype(np.float64) for end in (np.fmin, np.fmax))
            _add_roots(keys, self.cells, np.flatnonzero(self.is_measured & (high > low)), low, high)
        for levels in (
            np.nan_to_num(self.cells[:, ~self.is_measured].T + 1) if not self.is_measured.all() else ()
        ):
            codes = levels.astype(np.intp)
            keys += np.log(np.bincount(codes, self.weights)[codes] / self.weights.sum())
        return np.unique(keys.astype(np.float32), return_inverse=True)[1]

    @cached_property
    def target(self) -> Target | None:
        """What is to be predicted; or None if there is no ``y``, or if it is constant."""
        target = None if self.y is None else _as_target(self.y)
        if target is None or not np.ptp(target.strata):
            return None
        return target.canonical(self.weights, self.keys)

    @cached_property
    def strata(self) -> Array:
        """The target's strata. Without a target, all rows are in one."""
        return np.zeros(len(self.weights), np.intp) if self.target is None else self.target.strata

    def thinned(self, size: int) -> tuple[Array, Array]:
        """At most ``size`` of the rows that the weights stand for, evenly spaced in `keys`, with counts."""
        if (total := self.weights.sum()) <= size or issparse(self.cells):
            return np.arange(len(self.weights)), self.weights
        order = np.lexsort((*self.cells[:, ~self.is_measured].T, self.strata, self.keys))
        ranks = (np.arange(size) + 0.5) * (total / size)
        drawn = order[np.searchsorted(np.cumsum(self.weights[order]), ranks, "right")]
        rows, counts = np.unique(drawn, return_counts=True)
        return rows, counts.astype(np.float64)

    @cached_property
    def response(self) -> Array:
        """The target as a centred matrix, with variance 1 in each of its directions."""
        assert self.target is not None
        return self.target.response(self.evidence)

    @cached_property
    def _copies(self) -> tuple[Array, Array]:
        """Numbers shared by identical rows, and whether a row recurs by chance and so is nobody's copy."""
        cells = comparable_table(self.cells)[0]
        by_chance = repeats_by_chance(cells, ~self.is_measured, self.weights) | (cells.shape[1] == 1)
        return np.where(
            by_chance, len(by_chance) + np.arange(len(by_chance)), duplicate_ids(cells)
        ), by_chance

    @cached_property
    def evidence(self) -> Array:
        """Weights under which a row counts once, however many copies it has."""
        copies, by_chance = self._copies
        return self.weights / np.where(by_chance, 1, np.bincount(copies, self.weights)[copies])

    @cached_property
    def folds(self) -> "Folds":
        """Honest folds, which are the same for weighted rows as for repeated ones, and in any order."""
        assert self.target is not None
        (copies, by_chance), codes = self._copies, self.strata
        kinds = by_first_row(copies * (codes.max() + 1) + codes)
        if self.groups is not None:
            kinds = by_first_row(kinds * (self.groups.max() + 1) + self.groups)
        first = np.unique(kinds, return_index=True)[1]
        order = np.lexsort((*self.cells[first][:, ~self.is_measured].T, codes[first], self.keys[first]))
        first, kinds = first[order], np.argsort(order)[kinds]
        wanted = np.ceil(self.weights[first] * min(1, MAX_REPEATS / self.weights.sum()))
        repeats = np.where(by_chance[first], wanted, 1).astype(np.intp)
        rows = np.repeat(first, repeats)
        groups = None if self.groups is None else self.groups[rows]
        # One cell cannot show that a row is a copy, and holding out its equals would hide every level.
        table = take_rows(self.table, rows) if self.cells.shape[1] > 1 else np.zeros((len(rows), 1))
        try:
            splits = list(HonestKFold(10, random_state=0).split(table, self.target.take(rows), groups))
        except ValueError:  # no row can be held out, so none can vouch for a coding
            splits = []
        weights = np.repeat(np.bincount(kinds, self.evidence) / repeats, repeats)
        return Folds(rows, weights, splits, (np.cumsum(repeats) - repeats)[kinds])

    def is_associated(self, contrasts: Array) -> Array:
        """Whether each column of ``contrasts`` is correlated with the target, by Bonferroni's rule."""
        if self.target is None:
            return np.zeros(contrasts.shape[1], bool)
        weights = self.evidence
        centred = contrasts - weights @ contrasts / weights.sum()
        squares = weights @ np.square(centred)
        statistics = np.square((centred.T * weights) @ self.response).sum(axis=1) / (squares + 1e-12)
        is_tested = weights @ (contrasts != 0) > 1.5
        return is_tested & (chdtrc(self.target.n_directions, statistics) * is_tested.sum() < FAMILY_LEVEL)
