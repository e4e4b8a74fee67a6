"""A category's features: indicators of its frequent levels, and profiles that describe all its levels.

A profile is a level's shrunk mean of the target, of a numeric column, or of their product. The last two let a
level shift a measurement, or change its effect, however many levels there are.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from bayesreduce.core.state import State
from bayesreduce.core.types import Array
from bayesreduce.prepare.settings import LEAST_ROWS, MAX_LEVELS, MIN_EVIDENCE, MOST_STRATA
from bayesreduce.prepare.training import TrainingRows


@dataclass(frozen=True, eq=False)
class CategoryCoding(State):
    """A column's features: a row of ``table`` for each level, and a last for a blank or unknown one.

    NaN there leaves the features to be imputed. A feature's name is the column's and its suffix.
    """

    column: int
    table: Array
    suffixes: list[str]
    uses_labels: bool

    def apply(self, cells: Array) -> Array:
        return self.table[_positions(cells[:, self.column])]

    def mean(self, shares: Array) -> Array:
        """The mean features of the coded levels, as one row."""
        coded = shares * ~np.isnan(self.table[:-1]).any(axis=1)
        return (coded @ np.nan_to_num(self.table[:-1]) / coded.sum())[None]


def _positions(cells: Array) -> Array:
    return np.where(np.isnan(cells), -1, cells).astype(np.intp)


def code_categories(
    training: TrainingRows, cells: Any, names: list[str], levels: list[Any], most_indicators: int
) -> tuple[list[CategoryCoding], list[Array]]:
    """The categories' codings, and the training rows' features, none of which has seen its row's label."""
    columns = np.flatnonzero(~training.is_measured).tolist()

    def code(column: int, least_evidence: float) -> tuple[CategoryCoding, Array]:
        counts, own = _counts(training, column), levels[column]
        is_text = counts.sum() >= 10 and 2 * len(counts) > counts.sum()
        if training.target is None or (len(counts) <= most_indicators and not is_text):
            coding = _indicators(column, own, min(MAX_LEVELS, (counts > 1).sum() if is_text else len(counts)))
            return coding, coding.apply(training.cells)
        is_frequent = (counts >= max(LEAST_ROWS, counts.sum() / MAX_LEVELS)) & (not is_text)
        if training.groups is not None:  # the level of one group cannot recur in another
            pairs = np.unique(np.c_[_positions(training.cells[:, column]) + 1, training.groups], axis=0)
            is_frequent &= np.bincount(pairs[:, 0])[1:] > 1
        frequent = np.flatnonzero(is_frequent)
        table, held_out, suffixes = _profiles(training, column, cells, names, least_evidence, frequent)
        indicators = np.r_[np.arange(len(counts))[:, None] == frequent, np.full((1, len(frequent)), np.nan)]
        suffixes = [*(f"={own[level]}" for level in frequent), *suffixes]
        features = np.c_[indicators[_positions(cells[:, column])], held_out]
        return CategoryCoding(column, np.c_[indicators, table], suffixes, True), features

    coded = [code(column, MIN_EVIDENCE) for column in columns]
    if not training.is_measured.any() and not any(coding.suffixes for coding, _ in coded):
        coded = [code(column, -np.inf) for column in columns]  # there is nothing else to learn from
    return [coding for coding, _ in coded], [features for _, features in coded]


def level_shares(training: TrainingRows, column: int) -> Array:
    """Each level's share of the rows that have one."""
    counts = _counts(training, column)
    return counts / counts.sum()


def _counts(training: TrainingRows, column: int) -> Array:
    return np.bincount(_positions(training.cells[:, column]) + 1, training.weights)[1:]


def _indicators(column: int, levels: list[str], n_kept: int) -> CategoryCoding:
    """An indicator for each of the first levels but the commonest. The other levels count as missing."""
    table = np.full((len(levels) + 1, max(n_kept - 1, 0)), np.nan)
    table[:n_kept] = np.eye(n_kept)[:, 1:]
    return CategoryCoding(column, table, [f"={level}" for level in levels[1:n_kept]], False)


class _Levels:
    """Means by level of quantities that are given for the rows of the training folds."""

    def __init__(self, training: TrainingRows, column: int) -> None:
        self.folds = folds = training.folds
        self.codes = _positions(training.cells[folds.rows, column])
        self.weights = np.where(self.codes < 0, 0, folds.weights)
        n = len(self.codes)
        self.members = csc_array(
            (self.weights, self.codes.clip(0), np.arange(n + 1)), (self.codes.max() + 1, n)
        )
        self.sizes = self.members.sum(axis=1)

    def centred(self, values: Array) -> Array:
        return values - self.weights @ values / self.weights.sum()

    def variances(self, values: Array) -> tuple[Array, Array]:
        """Each centred column's variance within and between levels, by the analysis of variance."""
        n_rows, n_levels = self.sizes.sum(), len(self.sizes)
        between = (np.square(self.members @ values) / self.sizes[:, None]).sum(axis=0)
        within = np.maximum(self.weights @ np.square(values) - between, 0) / max(n_rows - n_levels, 1e-9)
        excess = (between - (n_levels - 1) * within) / (n_rows - self.sizes @ self.sizes / n_rows + 1e-9)
        return within, np.maximum(excess, 0)

    def strongest(self, values: Array, count: int) -> Array:
        """The columns with the greatest share of their variance between levels."""
        within, between = self.variances(values)
        return np.argsort(-between / (within + between + 1e-300), kind="stable")[:count]

    def profile(self, values: Array) -> tuple[Array, Array, float]:
        """Shrunk means by level; each row's, from the other folds; and how surely those fit the rows."""
        within, between = (part.sum() for part in self.variances(values))
        prior = float(np.clip(within / (between + 1e-300), 1e-9, self.sizes.sum()))
        counted = np.column_stack([np.ones(len(values)), values])

        def means(totals: Array) -> Array:
            sizes, sums = totals[:, :1], totals[:, 1:]
            deviations = (sums - sizes * sums.sum(axis=0) / max(sizes.sum(), 1e-9)) / (sizes + prior)
            return np.vstack([np.where(sizes > 0, deviations, np.nan), np.full(sums.shape[1], np.nan)])

        held_out = np.full(values.shape, np.nan)
        for train, test in self.folds.splits:
            in_training = np.bincount(train, minlength=len(values))[:, None]
            held_out[test] = means(self.members @ (counted * in_training))[self.codes[test]]
        agreement = np.nansum(held_out * values, axis=1)
        evidence = self.weights @ agreement / max(np.sqrt(2 * self.weights @ agreement**2), 1e-12)
        return means(self.members @ counted), held_out[self.folds.places], float(evidence)


def _profiles(
    training: TrainingRows,
    column: int,
    cells: Array,
    names: list[str],
    least_evidence: float,
    frequent: Array,
) -> tuple[Array, Array, list[str]]:
    """The profiles that hold on other rows: by level, for the training rows, and their names."""
    assert training.target is not None
    levels = _Levels(training, column)
    targets, labels = training.target.take(levels.folds.rows).profiled(MOST_STRATA)
    targets = levels.centred(targets)
    trials = [(targets, labels, least_evidence / np.sqrt(2))]

    measured = np.flatnonzero(training.is_measured)
    numbers = cells[np.ix_(levels.folds.rows, measured)].astype(np.float64)
    is_known = ~np.isnan(numbers)
    means = levels.weights @ np.nan_to_num(numbers) / (levels.weights @ is_known + 1e-300)
    numbers = np.where(is_known, numbers - means, 0)
    for j in levels.strongest(numbers, MOST_STRATA // 4):
        trials.append((numbers[:, [j]], [f"mean of {names[measured[j]]}"], MIN_EVIDENCE))
    within = is_known * (numbers - ((levels.members @ numbers) / levels.sizes[:, None])[levels.codes])
    for target, label in list(zip(targets.T, labels, strict=True))[: MOST_STRATA // 4]:
        products = levels.centred(within * target[:, None])
        for j in levels.strongest(products, max(MOST_STRATA // 4 // len(labels), 1)):
            trials.append((products[:, [j]], [f"{label} by {names[measured[j]]}"], MIN_EVIDENCE))

    tables, features, suffixes = [np.zeros((len(levels.sizes) + 1, 0))], [np.zeros((len(cells), 0))], []
    for values, own, least in trials:
        table, held_out, evidence = levels.profile(values)
        if values is targets:
            # Beside a level's indicator, the other folds' class shares would give away a row's own fold's.
            table[frequent], held_out[np.isin(cells[:, column], frequent)] = 0, 0
        if evidence > least and np.nan_to_num(table).any():
            tables, features = [*tables, table], [*features, held_out]
            suffixes += [f" ({name})" for name in own]
    return np.hstack(tables), np.hstack(features), suffixes
