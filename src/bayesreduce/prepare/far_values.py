"""Cellwise outliers, which lie far beyond their column's inliers, and the test of whether they are errors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import issparse

from bayesreduce.core.matrices import by_entry, entries, positions
from bayesreduce.core.state import State
from bayesreduce.core.types import Array
from bayesreduce.prepare.quantiles import Quantiles, column_quantiles
from bayesreduce.prepare.ranges import is_within
from bayesreduce.prepare.settings import (
    CODE_SHARE,
    ERROR_ODDS,
    FAMILY_LEVEL,
    FEWEST_ROWS,
    FEWEST_VALUES,
    LEVELS,
    POPULATION,
    TAIL,
)
from bayesreduce.prepare.training import TrainingRows

_LARGEST = np.finfo(np.float64).max


@dataclass(frozen=True, eq=False)
class Fences(State):
    """Each column's inlier range, and the frequent value beyond each end, or NaN.

    ``are_errors`` and ``codes_are_missing`` say, for each end of each column, whether the far values and the
    code count as missing. A cell is alarming if it is no code and its `excess` is over ``usual_excess``.
    """

    low: Array
    high: Array
    codes: Array
    are_errors: Array
    codes_are_missing: Array
    usual_excess: float = 0.0

    @classmethod
    def open(cls, width: int) -> "Fences":
        """Fences that hold every finite value."""
        ends, never = np.full(width, _LARGEST), np.zeros((2, width), bool)
        return cls(-ends, ends, np.full((2, width), np.nan), never, never)

    def hold(self, cells: Any) -> bool:
        """Whether no cell is blank, infinite or far."""
        return is_within(cells, self.low, self.high)

    def outside(self, cells: Any) -> tuple[Array, Array, Array]:
        """The rows, columns and values of the cells beyond the fences."""
        is_outside = self._beyond(cells)
        return *positions(cells, is_outside), entries(cells)[is_outside]

    def far(self, cells: Any) -> tuple[Array, Array, Array]:
        """`outside`, without the codes."""
        rows, columns, values = self.outside(cells)
        is_far = ~self._is_code(columns, values)
        return rows[is_far], columns[is_far], values[is_far]

    def _is_code(self, columns: Array, values: Array) -> Array:
        return np.logical_or.reduce(np.isclose(self.codes[:, columns], values, rtol=1e-6, atol=0))

    def excess(self, columns: Array, values: Array) -> Array:
        """How far cells lie beyond the fences, in widths of these."""
        low, high = self.low[columns], self.high[columns]
        return np.maximum(low - values, values - high) / (high - low)

    def alarming_rows(self, cells: Any) -> Array:
        """The positions of the rows that have an alarming cell."""
        rows, columns, values = self.far(cells)
        return rows[self.excess(columns, values) > self.usual_excess]

    def blanked(self, cells: Any) -> Any:
        """The cells, or a copy with NaN for those that count as missing."""
        if not (self.are_errors.any() or self.codes_are_missing.any()):
            return cells
        _, columns, values = self.outside(cells)
        ends = (values > self.high[columns]).astype(np.intp), columns
        is_missing = np.where(
            self._is_code(columns, values), self.codes_are_missing[ends], self.are_errors[ends]
        )
        cells = cells.copy()
        entries(cells).flat[np.flatnonzero(self._beyond(cells))[is_missing]] = np.nan
        return cells

    def _beyond(self, cells: Any) -> Array:
        return (entries(cells) < by_entry(cells, self.low)) | (entries(cells) > by_entry(cells, self.high))


def _around(inliers: Quantiles, training: TrainingRows) -> Fences:
    fences = Fences.open(len(inliers.values))
    fenced = training.is_measured & (inliers.n_distinct > 1)
    fences.low[fenced] = np.maximum(inliers.values[:, 0] - inliers.reach[:, 0], -_LARGEST)[fenced]
    fences.high[fenced] = np.minimum(inliers.values[:, -1] + inliers.reach[:, 1], _LARGEST)[fenced]
    if issparse(training.cells):
        fences.low.clip(max=0, out=fences.low)
        fences.high.clip(min=0, out=fences.high)
    return fences


def without_shared_codes(training: TrainingRows, inliers: Quantiles) -> Quantiles:
    """The inliers, without numbers that are outliers in several other columns and stand apart here too."""
    if issparse(training.cells) or (fences := _around(inliers, training)).hold(training.cells):
        return inliers
    _, columns, values = fences.outside(training.cells)
    numbers, n_columns = np.unique(np.unique(columns + 1j * values).imag, return_counts=True)
    ends = inliers.values[:, [0, -1]]
    codes = np.where(np.isin(ends, numbers[n_columns > 1]), ends, np.nan)
    columns = np.flatnonzero(
        training.is_measured & (inliers.n_distinct >= FEWEST_VALUES) & ~np.isnan(codes).all(axis=1)
    )
    if not len(columns):
        return inliers
    cells, codes = training.cells[:, columns], codes[columns]
    rest = column_quantiles(
        np.where((cells[..., None] == codes).any(axis=2), np.nan, cells), training.weights, True
    )
    distances = np.abs(codes - rest.values[:, [0, -1]])
    apart = np.fmin.reduce(distances, axis=1) > np.ptp(rest.values, axis=1) / 2
    apart &= (inliers.values[columns, inliers.values.shape[1] // 2, None] != codes).all(axis=1)
    return inliers.replaced(columns[apart], replace(rest, reach=np.fmin(rest.reach, 0.9 * distances)), apart)


def fit_fences(training: TrainingRows, inliers: Quantiles) -> Fences:
    """Fences around each measured column's inliers, with the training rows' verdict on what lies beyond."""
    fences = _around(inliers, training)
    if fences.hold(training.cells) or not len((outside := fences.outside(training.cells))[0]):
        return fences
    rows, columns, values = outside
    sides = (values > fences.high[columns]).astype(np.intp)
    is_code = _are_codes(columns, values, training.weights[rows], training.weights.sum())
    fences.codes[sides[is_code], columns[is_code]] = values[is_code]
    if not issparse(training.cells):
        missing, ends = np.zeros(fences.codes.shape, bool), np.nonzero(~np.isnan(fences.codes))
        missing[ends] = ~training.is_associated(training.cells[:, ends[1]] == fences.codes[ends])
        fences = _sharing_codes(replace(fences, codes_are_missing=missing))
        if training.target is not None and len(fences.far(training.cells)[0]):
            fences = replace(fences, are_errors=_errors(training, inliers, fences))
    return replace(fences, usual_excess=_usual_excess(fences, training))


def informative_tails(training: TrainingRows, fences: Fences, cells: Any) -> Array:
    """Whether being beyond the fences is associated with the target, for each column of the cells."""
    (rows, columns, _), informative = fences.outside(cells), np.zeros(cells.shape[1], bool)
    if not issparse(cells):
        own, places = np.unique(columns, return_inverse=True)
        is_far = np.zeros((len(cells), len(own)), bool)
        is_far[rows, places] = True
        informative[own] = training.is_associated(is_far)
    return informative


def _sharing_codes(fences: Fences) -> Fences:
    """A number that stands for a missing value in several columns does so in any other where it is far."""
    codes, are_missing = fences.codes.copy(), fences.codes_are_missing.copy()
    numbers, n_columns = np.unique(codes[are_missing], return_counts=True)
    for number in numbers[n_columns > 1]:
        is_open = np.isnan(codes) & [number < fences.low, number > fences.high]
        codes[is_open], are_missing[is_open] = number, True
    return replace(fences, codes=codes, codes_are_missing=are_missing)


def _errors(training: TrainingRows, inliers: Quantiles, fences: Fences) -> Array:
    """For each end of each column, whether the training rows show its far values to be errors.

    A measurement far beyond the inliers implies what the outermost inliers do, or something of its own. An
    error implies nothing. Where most columns have far values, they have one cause and the evidence is pooled.
    """
    rows, columns, values = fences.far(training.cells)
    width, is_error = len(fences.low), np.zeros(fences.codes.shape, bool)
    tails, tail_of = np.unique((values > fences.high[columns]) * width + columns, return_inverse=True)
    (is_high, own), is_far = np.divmod(tails, width), np.zeros((len(training.cells), len(tails)), bool)
    is_far[rows, tail_of] = True
    cells, knots = training.cells[:, own], inliers.values[own]
    edge = np.searchsorted(LEVELS, TAIL)
    is_edge = np.where(is_high, cells >= knots[:, -1 - edge], cells <= knots[:, edge])
    is_edge &= (knots[:, 0] <= cells) & (cells <= knots[:, -1])
    odds = _log_odds_of_errors(training, is_far, is_edge)

    trends = np.zeros(is_far.shape)
    ties = np.unique(tail_of + 1j * values, return_inverse=True)[1]
    weights = training.evidence[rows]
    masses = np.bincount(ties, weights)
    ranks = (masses.cumsum() - masses / 2)[ties]
    trends[rows, tail_of] = (
        ranks - (np.bincount(tail_of, weights * ranks) / np.bincount(tail_of, weights))[tail_of]
    )
    trends[:, np.bincount(tail_of, weights) < POPULATION * training.evidence.sum()] = 0
    is_signal = training.is_associated(np.c_[is_far, trends]).reshape(2, -1).any(axis=0)
    if 2 * len(np.unique(own)) > (n_fenced := np.count_nonzero(fences.high < _LARGEST)):
        is_spiky = training.is_associated(np.c_[is_far[:, ~is_signal].any(axis=1)])[0]
        is_error[:] = odds[~is_signal].sum() > ERROR_ODDS and not is_spiky
        if np.exp(-weights.sum() / n_fenced) < FAMILY_LEVEL:  # no column was spared by chance
            is_error[:, np.bincount(own, minlength=width) == 0] = False
    is_error[is_high, own] = ~is_signal & (odds > np.where(is_error[is_high, own], -2, 1) * ERROR_ODDS)
    return is_error


def _log_odds_of_errors(training: TrainingRows, is_far: Array, is_edge: Array) -> Array:
    """For each column of the masks, the normal log likelihood ratio that the far rows' response has the mean
    of all rows, against that it has the mean of the rows at the edge."""
    response, far, edge = training.response, is_far.T * training.evidence, is_edge.T * training.evidence
    n_far, n_edge = far.sum(axis=1), edge.sum(axis=1) + 1e-9
    means = edge @ response / n_edge[:, None]
    along, lengths = means @ response.T, np.square(means).sum(axis=1)
    noise = (edge @ np.square(response).sum(axis=1) / n_edge - lengths) / np.maximum(n_edge - 1, 1)
    expected = np.maximum(lengths - noise, 0)
    variances = np.maximum(lengths, (edge * np.square(along)).sum(axis=1) / n_edge - lengths**2) + 1e-12
    return (n_far * expected / 2 - (far * along).sum(axis=1)) * expected / variances


def _usual_excess(fences: Fences, training: TrainingRows) -> float:
    """0, but among more columns than rows, where most rows break some column's record, what few exceed."""
    if len(fences.low) <= training.evidence.sum():
        return 0.0
    rows, columns, values = fences.far(training.cells)
    greatest = np.zeros(len(training.weights))
    np.maximum.at(greatest, rows, fences.excess(columns, values))
    return float(np.quantile(greatest, 1 - FAMILY_LEVEL, weights=training.weights, method="inverted_cdf"))


def _are_codes(columns: Array, values: Array, weights: Array, total: float) -> Array:
    same = np.unique(columns + 1j * values, return_inverse=True)[1]
    return np.bincount(same, weights)[same] >= max(FEWEST_ROWS, CODE_SHARE * total)
