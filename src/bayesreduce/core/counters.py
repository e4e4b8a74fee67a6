"""Columns that only number the rows or the specimens, known by their values and not by their names.

Specimens are usually numbered class by class, so a model that learns from their numbers looks perfect on
noise. A dose or an age can be sorted too, but rows that share one differ in class, and the classes' shares
change smoothly along it.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import bdtrc, chdtr, chdtrc

from bayesreduce.core.types import Array
from bayesreduce.core.words import key

FEW_VALUES = 10  # in so few, distinct or ordered values are no sign of anything by themselves
_MOST_REPLICATES = 4  # many words that are each in no more rows than this name samples, and not categories
_ROWS_PER_LOG_COLUMNS = 3  # in fewer rows, some of a wide table's counts look like counters by chance
_LEVEL = 1e-3  # of the tests below
_LAX_LEVEL = 0.05  # for a column that is known to be a counter, which it costs nothing to do without
_NUMBERED = re.compile(r"\D*(\d{1,15})\D*")


@dataclass(frozen=True, eq=False)
class _Column:
    """The rows that have a value. ``codes`` number the ``distinct`` values in order of their first rows."""

    codes: Array
    distinct: Array

    @cached_property
    def is_many(self) -> bool:
        return len(self.distinct) > FEW_VALUES

    @cached_property
    def is_in_runs(self) -> bool:
        """Whether the rows of each value stand together."""
        return bool((self.codes[1:] >= self.codes[:-1]).all())

    @cached_property
    def is_even(self) -> bool:
        """Whether the values are repeated more equally than draws from any distribution would be."""
        counts = np.bincount(self.codes)
        dispersion = counts.var() / counts.mean()
        return bool(dispersion < 0.5 and chdtr(len(counts) - 1, len(counts) * dispersion) < _LEVEL)

    @cached_property
    def goes_by_one(self) -> bool:
        """Whether few numbers are skipped. Text counts by the one number in it, as in ``oil 7``."""
        numbers = self.distinct
        if numbers.dtype == object:
            if not all(found := [_NUMBERED.fullmatch(text) for text in numbers]):
                return False
            numbers = np.unique([int(match[1]) for match in found if match])
        return len(numbers) > 1 and bool(np.mean(np.diff(np.sort(numbers)) == 1) >= 0.8)

    @cached_property
    def is_serial(self) -> bool:
        """Whether the numbers only rise or only fall, and not by round steps such as a dose's."""
        steps = np.diff(self.distinct)
        return bool(steps.min() > 0 or steps.max() < 0) and np.gcd.reduce(steps.astype(np.int64)) == 1


def _column(values: Array) -> _Column:
    return _Column(*pd.factorize(values))


def may_count(values: Array) -> bool:
    """Whether some labels would make `is_counter` true of a table that begins with these numbers."""
    column = _column(values[~np.isnan(values)])
    if len(column.distinct) < 2 or (column.distinct % 1).any():
        return False
    return column.is_in_runs or (column.is_many and column.goes_by_one and column.is_even)


def is_counter(name: str, values: Array, classes: Array | None, n_columns: int = 1) -> bool:
    """Whether whole numbers, or text, number the rows or the specimens. ``classes`` are the labels' codes.

    >>> twice, halves = np.arange(60.0) // 2, np.arange(60) // 30
    >>> is_counter("oil", twice, halves), is_counter("dose", 5 * twice, halves)
    (True, False)
    """
    is_known = pd.notna(values)
    column, is_text = _column(values[is_known]), values.dtype == object
    if len(column.distinct) < 4 or 2 * is_known.sum() < len(values) or (key(name) == "year" and not is_text):
        return False
    is_short = not is_text and is_known.sum() < _ROWS_PER_LOG_COLUMNS * np.log(n_columns)
    if is_short and not (column.is_in_runs and column.is_serial and column.goes_by_one and column.is_even):
        return False
    if is_text and column.is_many and np.bincount(column.codes).max() <= _MOST_REPLICATES:
        return True
    if not is_text and len(column.distinct) == is_known.sum() >= max(FEW_VALUES, 0.9 * len(values)):
        steps = np.diff(column.distinct)
        if steps.min() > 0 or steps.max() < 0 or np.ptp(column.distinct) < 1.5 * len(column.distinct):
            return True
    is_regular = column.is_many and column.is_even
    if not is_text and is_regular and column.goes_by_one and len(column.distinct) >= 0.9 * is_known.sum():
        return True
    if classes is None:
        return is_regular and column.is_in_runs and column.goes_by_one
    classes = pd.factorize(classes[is_known])[0]
    if not is_text and column.is_many and _restarts_in_each_class(values[is_known], classes):
        return True
    if not (column.is_in_runs or (is_regular and not is_text)):
        return False
    counts = np.zeros((len(column.distinct), classes.max() + 1))
    np.add.at(counts, (column.codes, classes), 1)
    if not _has_one_class_a_value(counts):  # subjects, each seen in several classes
        return is_regular and column.is_in_runs and column.goes_by_one and not _changes_smoothly(counts)
    if not column.is_many:
        return column.goes_by_one and len(counts) >= 2 * counts.shape[1]
    return bool(column.goes_by_one or (column.is_in_runs and (is_regular if is_text else column.is_serial)))


def _restarts_in_each_class(numbers: Array, classes: Array) -> bool:
    """Whether every class numbers its own specimens from 0 or 1."""
    for code in range(classes.max() + 1):
        own = numbers[classes == code]
        if own[0] not in (0, 1) or not np.isin(np.diff(own), (0, 1)).all():
            return False
    return _column(numbers * (classes.max() + 1) + classes).is_even


def _has_one_class_a_value(counts: Array) -> bool:
    """Whether rows that share a value differ in class a tenth as often as any two rows do, or less."""
    sizes, shares = counts.sum(axis=1), counts.sum(axis=0) / counts.sum()
    pairs = sizes @ (sizes - 1)
    return bool(pairs and 1 - np.sum(counts * (counts - 1)) / pairs <= 0.1 * (1 - shares @ shares))


def _changes_smoothly(counts: Array) -> bool:
    """Whether the classes' shares at neighbouring values are correlated, by two standard errors."""
    shares = counts / counts.sum(axis=1, keepdims=True)
    shares -= shares.mean(axis=0)
    return bool(np.sum(shares[1:] * shares[:-1]) > 2 * np.sum(shares**2) / np.sqrt(len(shares)) + 1e-9)


def specimen_codes(values: Array) -> Array:
    """The values numbered from 0, with a number of its own for each missing value."""
    codes = pd.factorize(values)[0]
    missing = codes < 0
    codes[missing] = codes.max() + 1 + np.arange(missing.sum())
    return codes


def follows_the_rows(values: Array) -> bool:
    """Whether the rows are sorted by these numbers, or nearly so."""
    known = values[~np.isnan(values)]
    if len(known) <= FEW_VALUES or known.min() == known.max():
        return False
    ranks, places = pd.Series(known).rank().to_numpy(), np.arange(len(known))
    return bool(abs(np.corrcoef(ranks, places)[0, 1]) >= 0.98 * np.corrcoef(np.sort(ranks), places)[0, 1])


def classes_follow_the_rows(classes: Array, level: float = _LEVEL) -> bool:
    """Whether some classes come earlier than others, by the Kruskal-Wallis test of the rows' positions."""
    sizes, n = np.bincount(classes), len(classes)
    sums = np.bincount(classes, np.arange(n) - (n - 1) / 2)
    return bool(chdtrc(len(sizes) - 1, 12 / (n * (n + 1)) * np.sum(sums**2 / sizes)) < level)


def classes_follow_the_numbers(numbers: Array, classes: Array) -> bool:
    """Whether specimens were numbered class by class, in one stretch for each class or in many."""
    order = np.argsort(numbers)[: np.count_nonzero(~np.isnan(numbers))]
    classes, is_step = pd.factorize(classes[order])[0], np.diff(numbers[order]) > 0
    n_same, shares = np.sum(is_step & (np.diff(classes) == 0)), np.bincount(classes) / len(classes)
    return classes_follow_the_rows(classes, _LAX_LEVEL) or bool(
        bdtrc(n_same - 1, is_step.sum(), shares @ shares) < _LAX_LEVEL
    )
