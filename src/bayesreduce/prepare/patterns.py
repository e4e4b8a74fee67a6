"""Tests for columns that are associated with the class by their shape or in pairs, not by mean or spread.

A column is expanded in cosines of its ranks. Single columns are tested on many cosines. The products of the
first few test every pair of columns, in one matrix product for each class.
"""

from functools import reduce

import numpy as np
from scipy.special import chdtri

from bayesreduce.core.blocks import row_blocks
from bayesreduce.core.moments import class_members
from bayesreduce.core.threads import thread_map
from bayesreduce.core.types import Array
from bayesreduce.core.validation import Labelled

SINGLE_TERMS, PAIR_TERMS = 12, 4
FAMILY_LEVEL = 1e-3  # the chance that any column of a table of noise passes
COLUMNS_AT_ONCE = 256


def rank_cosines(X: Array, n_terms: int) -> Array:
    """Cosines of each column's mid-ranks, of shape (columns, n_terms, rows), orthonormal within a column.

    Terms that tied values leave without variance of their own are 0, and no term exceeds 2.
    """
    columns = np.ascontiguousarray(X.T)
    order = np.argsort(columns, axis=1)
    ordered, n = np.take_along_axis(columns, order, 1), len(X)
    steps = np.arange(n, dtype=np.float32)
    rises = np.diff(ordered, axis=1, prepend=-np.inf, append=np.inf) > 0
    first = np.maximum.accumulate(rises[:, :-1] * steps, axis=1)
    after = np.maximum.accumulate(rises[:, :0:-1] * steps, axis=1)[:, ::-1]
    terms = np.ones((len(columns), n_terms + 1, n), np.float32)
    np.put_along_axis(terms[:, 1], order, np.cos((first + n - after) * np.float32(np.pi / 2 / n)), 1)
    for term in range(2, n_terms + 1):
        terms[:, term] = 2 * terms[:, 1] * terms[:, term - 1] - terms[:, term - 2]
    roots = np.linalg.cholesky(terms @ terms.transpose(0, 2, 1) / n + 1e-3 * np.eye(n_terms + 1))
    terms = np.linalg.inv(roots)[:, 1:].astype(np.float32) @ terms
    return np.clip(terms, -2, 2, out=terms)


def _between_classes(sums: list[Array], sizes: Array) -> Array:
    """The sum of squares between classes, from each class's sum of terms whose variance is 1."""
    total = sum(sums) / np.float32(sizes.sum())
    squares = (np.square(own - size * total) / size for own, size in zip(sums, sizes.tolist(), strict=True))
    return reduce(np.add, squares)


def _excess(statistics: Array, freedom: int, n_tests: float) -> Array:
    return np.where(statistics > chdtri(freedom, FAMILY_LEVEL / n_tests), statistics - freedom, 0)


def pattern_evidence(data: Labelled, design_effect: float = 1.0) -> Array:
    """For each column, by how much its best significant chi-square exceeds its degrees of freedom; or 0.

    Rows count alike, whatever their weights. Each chi-square is first divided by the ``design_effect``.
    """
    members = [rows for rows in class_members(data) if len(rows)]
    sizes, width = np.array([len(rows) for rows in members]), data.X.shape[1]
    X, ends, freedom = data.X[np.concatenate(members)], np.cumsum(sizes)[:-1], len(members) - 1

    def expand(columns: slice) -> tuple[Array, Array]:
        terms = rank_cosines(X[:, columns], SINGLE_TERMS)
        sums = [own.sum(axis=2) for own in np.split(terms, ends, axis=2)]
        return _between_classes(sums, sizes).sum(axis=1), terms[:, :PAIR_TERMS].reshape(-1, len(X))

    singles, leading = zip(*thread_map(expand, row_blocks(width, 4 * len(X), min_rows=8)), strict=True)
    evidence = _excess(np.concatenate(singles) / design_effect, SINGLE_TERMS * freedom, width)
    by_class = np.split(np.concatenate(leading), ends, axis=1)

    def test_pairs(starts: tuple[int, int]) -> Array:
        left, right = (slice(PAIR_TERMS * at, PAIR_TERMS * (at + COLUMNS_AT_ONCE)) for at in starts)
        squares = _between_classes([own[left] @ own[right].T for own in by_class], sizes)
        pairs = sum(squares[a::PAIR_TERMS, b::PAIR_TERMS] for a, b in np.ndindex(PAIR_TERMS, PAIR_TERMS))
        pairs = np.divide(pairs, np.float32(design_effect))
        return _excess(np.triu(pairs, starts[0] - starts[1] + 1), PAIR_TERMS**2 * freedom, width**2 / 2)

    tiles = [(a, b) for a in range(0, width, COLUMNS_AT_ONCE) for b in range(a, width, COLUMNS_AT_ONCE)]
    for starts, pairs in zip(tiles, thread_map(test_pairs, tiles), strict=True):
        for start, best in zip(starts, (pairs.max(axis=1), pairs.max(axis=0)), strict=True):
            own = evidence[start : start + len(best)]
            np.maximum(own, best, out=own)
    return evidence
