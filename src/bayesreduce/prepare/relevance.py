"""Each column's association with the class, from its classes' means, spreads and patterns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from scipy.special import chdtrc

from bayesreduce.core.types import Array
from bayesreduce.prepare.settings import FALSE_DISCOVERY_RATE, OFFSET, POWER, RELIABLE


@dataclass(frozen=True, eq=False)
class Relevance:
    """``ratios`` are chi-squares over their degrees of freedom, about 1 for a column of noise."""

    ratios: Array
    significant: Array
    freedom: int
    n_rows: float

    @property
    def strong_scales(self) -> Array:
        """Factors for the standardised columns. They are still mild, since columns also help each other."""
        return (OFFSET + self.ratios) ** (POWER / 2)

    @property
    def scales(self) -> Array:
        """They fade where columns are few and mostly significant, since a map can then learn its own; and
        where the ratios differ no more than those of equally relevant columns would."""
        need = min(max(len(self.ratios) / self.n_rows, 1 - self.significant.mean()), 1)
        by_chance = 2 * max(2 * self.ratios.mean() - 1, 1) / self.freedom
        return self.strong_scales ** (
            need * np.clip(self.ratios.var() / by_chance - 1, 0, RELIABLE) / RELIABLE
        )

    @property
    def rest_is_noise(self) -> bool:
        """Whether the insignificant columns are, all together, no more associated than noise would be."""
        rest = self.ratios[~self.significant]
        return bool(rest.sum() <= len(rest) + 2 * np.sqrt(2 * len(rest) / self.freedom))


def _chi_squares(X: Any, squares: Any, members: Array) -> Array:
    """Bartlett's form of the one-way analysis of variance; ``members`` holds each class's row weights."""
    counts = members.sum(axis=1)
    n, sums = counts.sum(), np.asarray(members @ X)
    mean = sums.sum(axis=0) / n
    between = (np.square(sums - counts[:, None] * mean) / counts[:, None]).sum(axis=0)
    raw = members.sum(axis=0) @ squares
    share = between / (np.maximum(raw - n * mean**2, 0) + 1e-4 * raw + 1e-30)
    return -max(n - 1.5 - len(counts) / 2, 0.5) * np.log1p(-np.minimum(share, 0.999))


def _discoveries(statistics: Array, freedom: int) -> Array:
    """Benjamini and Hochberg's procedure."""
    hopeful = np.sort(statistics[statistics > freedom + 2 * np.sqrt(2 * freedom)])[::-1]
    passes = (
        chdtrc(freedom, hopeful) <= FALSE_DISCOVERY_RATE * np.arange(1, len(hopeful) + 1) / statistics.size
    )
    return statistics >= (hopeful[passes][-1] if passes.any() else np.inf)


def _shared_variance(X: Any, squares: Any, groups: Array) -> Array:
    """For each column, the mean over rows of its covariance with the other rows of the group, summed."""
    n, sizes = len(groups), np.bincount(groups)
    sums = csr_array((np.ones(n, np.float32), (groups, np.arange(n)))) @ X
    mean = np.ones(n) @ X / n
    totals = np.ones(len(sizes)) @ (sums * sums) - 2 * mean * (sizes @ sums) + mean**2 * (sizes @ sizes)
    return totals / n - (np.ones(n) @ squares / n - mean**2)


def design_effects(X: Any, squares: Any, codes: Array, groups: Array) -> Array:
    """By how much the rows' groups inflate each column's chi-square: Kish's ``1 + (m - 1) r_x r_y``.

    The correlations r are those of the column, and of the class, between rows of one group.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    if not (others := np.bincount(groups)[groups].mean() - 1):
        return np.ones(X.shape[1])
    n = len(groups)
    members = csr_array((np.ones(n), (np.arange(n), codes)))
    of_class = _shared_variance(members, members, groups).sum() / (1 - np.square(members.mean(axis=0)).sum())
    variances = np.ones(n) @ squares / n - np.square(np.ones(n) @ X / n)
    of_columns = _shared_variance(X, squares, groups) / np.maximum(variances, 1e-12)
    return 1 + np.clip(of_columns, 0, others) * np.clip(of_class, 0, others) / others


class ColumnTests:
    """Tests of standardised columns, dense or sparse, prepared once for many subsets of the rows.

    They count groups, not rows, as far as the rows of a group resemble each other.
    """

    def __init__(self, X: Any, codes: Array, groups: Array) -> None:
        X = csr_array(X) if issparse(X) else X
        squares, self._codes = X * X, codes
        self._terms = [(X, squares)] if issparse(X) else [(X, squares), (np.abs(X), squares)]
        self.design_effects = np.array([design_effects(*term, codes, groups) for term in self._terms])

    def relevance(self, weights: Array, patterns: Array | None = None) -> Relevance:
        """From the rows of positive weight. ``patterns`` is the `pattern_evidence` of the columns."""
        members = ((self._codes == np.unique(self._codes[weights > 0])[:, None]) * weights).astype(np.float32)
        statistics = np.array([_chi_squares(*term, members) for term in self._terms]) / self.design_effects
        freedom = max(len(members) - 1, 1)
        discovered = _discoveries(statistics, freedom)
        # Spreads are noisier than means and more seldom matter, so they count only where they are clear.
        best = np.maximum(statistics[0], statistics[-1] * discovered[-1])
        significant: Array = np.logical_or.reduce(discovered)
        if patterns is not None:
            best, significant = np.maximum(best, patterns), significant | (patterns > 0)
        return Relevance(best / freedom, significant, freedom, weights.sum())
