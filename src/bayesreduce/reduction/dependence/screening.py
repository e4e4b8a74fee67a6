"""Screen many directions by contingency tables, for those that are jointly associated with the class."""

from itertools import combinations

import numpy as np

from bayesreduce.core.jit import compiled
from bayesreduce.core.types import Array
from bayesreduce.core.validation import Labelled

MAX_TRIPLE_DIRECTIONS = 32
ROWS_PER_CELL, MAX_BINS = 20, 8


@compiled()
def _dependence(bins: Array, n_bins: int, codes: Array, table: Array, subsets: Array, scores: Array) -> None:
    """For each subset of directions, Pearson's chi-square of cell against class, as a standard score."""
    n = len(codes)
    totals = np.zeros(table.shape[1])
    for i in range(n):
        totals[codes[i]] += 1
    cells = np.zeros(n, np.uint32)
    for s in range(len(subsets)):
        cells[:], table[:] = 0, 0
        for direction in subsets[s]:
            for i in range(n):
                cells[i] = cells[i] * n_bins + bins[direction, i]
        for i in range(n):
            table[cells[i], codes[i]] += 1
        statistic, freedom = -float(n), 1.0 - len(totals)
        for cell in range(len(table)):
            size = ratio = 0.0
            for c in range(len(totals)):
                size += table[cell, c]
                ratio += table[cell, c] ** 2 / max(totals[c], 1.0)
            if size:
                statistic += n * ratio / size
                freedom += len(totals) - 1
        scores[s] = (statistic - freedom) / np.sqrt(2 * max(freedom, 1.0))


class Screen:
    """Ranks subsets of the columns of ``directions`` by how the rows' classes depend on them jointly."""

    def __init__(self, data: Labelled, directions: Array) -> None:
        self.directions = directions
        self._codes, self._n_classes = data.codes.astype(np.uint32), data.n_classes
        self._projected = (directions.T @ data.X.T).astype(np.float32)
        self._sorted = np.sort(self._projected, axis=1)
        self._ranked: dict[int, tuple[Array, Array]] = {}

    def ranked(self, size: int) -> tuple[Array, Array]:
        """Subsets of 1, 2 or 3 directions, best first, and their scores."""
        if size not in self._ranked:
            count, n = self._projected.shape
            n_bins = int(np.clip((n / ROWS_PER_CELL) ** (1 / size), 2, MAX_BINS if size < 3 else 4))
            bins = np.zeros((count, n), np.uint8)
            for edge in range(1, n_bins):
                bins += self._projected > self._sorted[:, [edge * n // n_bins - 1]] + 1e-4
            subsets = self._subsets(size, count)
            scores, table = np.empty(len(subsets)), np.empty((n_bins**size, self._n_classes), np.int32)
            _dependence(bins, n_bins, self._codes, table, subsets, scores)
            order = np.argsort(-scores, kind="stable")
            self._ranked[size] = subsets[order], scores[order]
        return self._ranked[size]

    def _subsets(self, size: int, count: int) -> Array:
        if size < 3 or count <= MAX_TRIPLE_DIRECTIONS:
            return np.array(list(combinations(range(count), size)), np.intp).reshape(-1, size)
        pairs = self.ranked(2)[0][:4].tolist()
        triples = {
            tuple(sorted([*pair, third])) for pair in pairs for third in range(count) if third not in pair
        }
        return np.array(sorted(triples), np.intp)

    def leading(self, count: int) -> Array:
        """The directions in the best subsets: the best one alone, then those of the best pairs."""
        order = [*self.ranked(1)[0][:1].ravel(), *self.ranked(2)[0][:count].ravel()]
        return self.directions[:, list(dict.fromkeys(order))[:count]]
