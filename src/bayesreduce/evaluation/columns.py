"""What each input column shows by itself: its ranks against the target, and against the held-out axes."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from bayesreduce.core.blocks import take_rows
from bayesreduce.core.matrices import dense
from bayesreduce.core.splits import stratified_subsample
from bayesreduce.core.types import Array
from bayesreduce.evaluation.chance import covariance_z
from bayesreduce.evaluation.features import as_numbers
from bayesreduce.evaluation.metrics import placements
from bayesreduce.evaluation.trial import Trial, ratio

MOST_CELLS, FEWEST_ROWS = 2_000_000, 1000  # a larger table is subsampled, but to no fewer rows
BLOCK_CELLS = 100_000


class RankedColumns:
    """The numeric columns of a trial's tested ``rows``. Each counts the rows in which it is known."""

    def __init__(self, trial: Trial) -> None:
        self.trial, X = trial, trial.study.X
        width, tested = X.nnz / X.shape[0] if sparse.issparse(X) else X.shape[1], np.flatnonzero(trial.tested)
        size = max(FEWEST_ROWS, int(MOST_CELLS / max(width, 1)))
        self.rows = tested[stratified_subsample(trial.study.codes[tested], size, np.random.default_rng(0))]
        self.weights = trial.study.weights[self.rows]
        self.names = X.columns if hasattr(X, "columns") else [f"x{column}" for column in range(X.shape[1])]

    @cached_property
    def _cells(self) -> tuple[Any, Any]:
        """The values, with 0 for those that are missing, and where those are."""
        table = take_rows(self.trial.study.X, self.rows)
        if not sparse.issparse(table):
            is_missing = ~np.isfinite(values := as_numbers(table))
            return np.where(is_missing, 0, values), is_missing
        values = sparse.csc_array(table, dtype=np.float64, copy=True)
        values.sum_duplicates()
        is_missing = values.copy()
        is_missing.data = ~np.isfinite(values.data)
        values.data[is_missing.data] = 0
        return values, is_missing

    @cached_property
    def totals(self) -> Array:
        """The weight of each column's known rows."""
        return self._known_sums(self.weights[:, None])[0]

    def _known_sums(self, by_row: Array) -> Array:
        """For each column of ``by_row``, its sum over each input column's known rows."""
        is_missing = self._cells[1]
        sums = by_row.sum(axis=0)[:, None] - dense(by_row.T @ is_missing)
        return np.where(np.abs(sums) > 1e-12 * np.abs(by_row).sum(axis=0)[:, None], sums, 0)

    @cached_property
    def _ranks(self) -> tuple[Any, Array]:
        """The columns' `placements`, less a constant that keeps sparse ones sparse; and their means.

        Missing values have the mean.
        """
        values, is_missing = self._cells
        n_rows, width = values.shape
        if not sparse.issparse(values):
            ranks, step = np.zeros(values.shape), max(1, BLOCK_CELLS // n_rows)
            for block in (slice(start, start + step) for start in range(0, width, step)):
                part, weights = values[:, block].T, self.weights * ~is_missing[:, block].T
                if weights.any():
                    found = placements(part.ravel(), weights.ravel(), np.arange(len(part)).repeat(n_rows))
                    ranks[:, block] = ((found.reshape(part.shape) - 0.5) * (weights > 0)).T
            return ranks, np.zeros(width)
        columns, weights = np.arange(width).repeat(np.diff(values.indptr)), self.weights[values.indices]
        of_zeros = np.maximum(self.weights.sum() - np.bincount(columns, weights, width), 0)
        found = placements(
            np.r_[np.zeros(width), values.data],
            np.r_[of_zeros, weights * ~is_missing.data],
            np.r_[np.arange(width), columns],
        )
        ranks = values.copy()
        ranks.data = np.where(is_missing.data, 0.5, found[width:]) - found[columns]
        return ranks, 0.5 - found[:width]

    def _products(self, by_row: Array) -> Array:
        """The weighted sums of each column of ``by_row`` times each input column's centred ranks."""
        (ranks, means), weighted = self._ranks, by_row * self.weights[:, None]
        return dense(weighted.T @ ranks) - np.outer(weighted.sum(axis=0), means)

    def correlations(self, others: Array) -> Array:
        """Spearman's, of the input columns (rows) with those of a matrix that has all the study's rows."""
        other = np.column_stack([placements(each, self.weights) - 0.5 for each in others[self.rows].T])
        (ranks, means), weighted = self._ranks, other * self.weights[:, None]
        own = dense(self.weights[None] @ (ranks * ranks))[0] - self.weights.sum() * means**2
        theirs = self._known_sums(weighted * other) - ratio(self._known_sums(weighted) ** 2, self.totals)
        scales = np.sqrt(np.where((own > 1e-9) & (theirs > 1e-9), own * theirs, 0))
        return np.clip(ratio(self._products(other), scales), -1, 1).T

    def contrasts(self, members: Array) -> tuple[Array, Array]:
        """For each set of rows against the rest, each column's AUC and the ratio of its means.

        A column that has negative values has no ratio.
        """
        values, weighted = self._cells[0], members * self.weights[:, None]
        inside, outside = self._known_sums(weighted), self._known_sums(self.weights[:, None] - weighted)
        areas = 0.5 + ratio(self._products(members) * self.totals, inside * outside)
        own, rest = dense(weighted.T @ values), dense((self.weights[:, None] - weighted).T @ values)
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = ratio(own, inside) / ratio(rest, outside)
        return np.clip(areas, 0, 1), np.where(dense(values.min(axis=0)) < 0, np.nan, ratios)

    def p_values(self, truth: Array) -> Array:
        """Two-sided, for the association of each column of ``truth`` (rows) with each input column."""
        trial, rows = self.trial, self.rows
        strata = None if trial.strata is None else trial.strata[rows]
        copies = trial.clusters if trial.is_series else trial.related.copies
        return 2 * ndtr(
            -np.abs(covariance_z(self._ranks[0], truth, trial.ranked[rows], copies[rows], strata))
        )


def false_discovery_rates(p_values: Array) -> Array:
    """Benjamini and Hochberg's adjusted p-values. NaN stands for a test that was not made.

    >>> false_discovery_rates(np.array([0.01, np.nan, 0.04, 0.03])).round(2).tolist()
    [0.03, nan, 0.04, 0.04]
    """
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))][::-1]
    rates = np.full(len(p_values), np.nan)
    rates[order] = np.minimum.accumulate(p_values[order] * len(order) / np.arange(len(order), 0, -1))
    return np.minimum(rates, 1)
