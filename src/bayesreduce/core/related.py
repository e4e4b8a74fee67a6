"""Which rows of a table must be held out together: identical rows, replicates and groups."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from bayesreduce.core.replicates import replicate_ids
from bayesreduce.core.rows import comparable_table, duplicate_ids, repeats_by_chance
from bayesreduce.core.types import Array

USUAL_FOLDS = 5


@dataclass(frozen=True, eq=False)
class RelatedRows:
    """Numbers from 0, one a row, that say which rows belong together.

    Attributes
    ----------
    groups
        Shared by the rows that go into one fold.
    copies
        Shared by identical and near-identical rows. They lie within ``groups``, unless joining the user's
        groups through them would have left too few.
    by_chance
        Whether the row is of a pattern that recurs by chance, and so is nobody's copy.
    """

    groups: Array
    copies: Array
    by_chance: Array


def related_rows(
    X: Any,
    codes: Array | None = None,
    groups: Array | None = None,
    weights: Array | None = None,
    n_folds: int = USUAL_FOLDS,
    source: Any = None,
) -> RelatedRows:
    """The hold-out groups of an array, a sparse matrix or a DataFrame, even with missing values and text.

    ``codes`` and ``groups`` number the classes and the user's groups, and ``weights`` are frequencies. If X
    was encoded from a table, give that ``source``: curves and filled values part what was measured alike.

    >>> X = np.random.default_rng(0).normal(size=(8, 5))
    >>> related_rows(np.r_[X, X[:2], X[2:] + 1e-3]).groups.tolist()
    [0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7]
    """
    values, is_text = comparable_table(X)
    n_rows = values.shape[0]
    by_chance = repeats_by_chance(values, is_text, np.ones(n_rows) if weights is None else weights)
    copies = duplicate_ids(values)
    if not by_chance.all():
        values, is_text = (values, is_text) if source is None else comparable_table(source)
        copies = replicate_ids(values, is_text, copies, np.zeros(n_rows, np.intp) if codes is None else codes)
    copies = by_first_row(np.where(by_chance, n_rows + np.arange(n_rows), copies))
    if groups is None:
        return RelatedRows(copies, copies, by_chance)
    groups = by_first_row(groups)
    joined = by_first_row(join_groups(groups, copies))
    before, after = np.bincount(groups), np.bincount(joined)
    enough = len(after) >= max(min(len(before), n_folds), len(before) / 2)
    even = after.max() <= max(2 * before.max(), n_rows / n_folds)
    return RelatedRows(joined if enough and even else groups, copies, by_chance)


def by_first_row(labels: Array) -> Array:
    """Labels renumbered in the order in which they first occur, so that their names do not matter."""
    _, first, numbers = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[numbers]


def join_groups(first: Array, second: Array) -> Array:
    """The finest grouping that keeps together the rows that either numbering keeps together."""
    size = first.max() + second.max() + 2
    links = coo_array((np.ones(len(first)), (first, first.max() + 1 + second)), shape=(size, size))
    return connected_components(links, directed=False)[1][first]
