"""Whether held-out predictions are associated with the target: a quick verdict, and permutations."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri

from bayesreduce.core.matrices import dense
from bayesreduce.core.related import by_first_row
from bayesreduce.core.types import Array
from bayesreduce.evaluation.metrics import placements

MOSTLY = 0.8


def critical_z(n_fits: int) -> float:
    """The `association_z` that is significant, one-sided at 5%.

    Two rows in different folds each help to predict the other, so their chance agreement counts twice, which
    can double the variance that holds for the posteriors of a single fit.
    """
    return float(ndtri(0.95) * np.sqrt(min(n_fits, 2)))


def association_z(
    posteriors: Array, codes: Array, groups: Array, copies: Array, strata: Array | None = None
) -> float:
    """By how many standard deviations the true classes rank higher in the posteriors than by chance.

    Chance exchanges the labels of whole groups, and those of the rows within each group; copies count as one
    row. The mean and variance under those permutations are exact (Hoeffding 1951). For independent rows of
    two classes, this is the test of Mann and Whitney. With ``strata``, rows are ranked within their own.
    """
    if strata is not None:
        groups = _cells(groups, strata)
    units = _cells(groups, copies, codes)
    first = np.unique(units, return_index=True)[1]
    ranks = np.column_stack([placements(column, np.ones(len(codes)), strata) for column in posteriors.T])
    ranks, codes, groups = _means(ranks - 0.5, units), codes[first], by_first_row(groups[first])
    # Each class counts by the root of its size, so that neither rare nor common ones drown the rest.
    ranks /= np.sqrt(np.maximum(np.bincount(codes, minlength=ranks.shape[1]), 1))
    truth = codes[:, None] == np.arange(ranks.shape[1])
    group_ranks, group_shares, sizes = _means(ranks, groups), _means(truth, groups), np.bincount(groups)

    deviations, shares = ranks - group_ranks[groups], group_shares[groups]
    spreads = (shares * deviations**2).sum(axis=1) - (shares * deviations).sum(axis=1) ** 2
    total, variance = deviations[truth].sum(), spreads @ (sizes / np.maximum(sizes - 1, 1))[groups]

    homes = np.zeros_like(sizes)
    homes[groups] = 0 if strata is None else strata[first]
    for home in np.unique(homes):
        A, C = group_ranks[homes == home], group_shares[homes == home]
        A, C = (A - A.mean(axis=0)) * sizes[homes == home].mean(), C - C.mean(axis=0)
        total += np.sum(A * C)
        variance += np.sum((A.T @ A) * (C.T @ C)) / max(len(A) - 1, 1)
    return float(total / np.sqrt(variance)) if variance > 1e-20 else 0.0


def covariance_z(values: Any, truth: Array, groups: Array, copies: Array, strata: Array | None) -> Array:
    """As `association_z`, for the covariance of each column of ``truth`` (rows) with each one of ``values``.

    The values may be sparse. For ranks of independent rows, this is Spearman's test, or Mann and Whitney's.
    """
    strata = np.zeros_like(groups) if strata is None else strata
    groups = _cells(groups, strata)
    units = _cells(groups, copies)
    first = np.unique(units, return_index=True)[1]
    values, truth, groups = _means(values, units), _means(truth, units), groups[first]
    homes = _cells(strata[first][np.unique(groups, return_index=True)[1]])
    total, variance = _permuted_moments(values, truth, groups)
    sizes = np.bincount(homes[groups]) / np.bincount(homes)
    between = _permuted_moments(_means(values, groups), _means(truth, groups) * sizes[homes, None], homes)
    total, variance = total + between[0], variance + between[1]
    return total / np.sqrt(np.where(variance > 1e-12, variance, np.inf))


def _permuted_moments(values: Any, truth: Array, cells: Array) -> tuple[Array, Array]:
    """The sums of products less their mean, and their variance, when rows are exchanged within cells."""
    sizes, deviations = np.bincount(cells), truth - _means(truth, cells)[cells]
    spreads = _means(deviations**2, cells) * (sizes**2 / np.maximum(sizes - 1, 1))[:, None]
    means = _means(values, cells)
    return dense(deviations.T @ values), dense(spreads.T @ (_means(values * values, cells) - means * means))


def permuted_rows(
    codes: Array, groups: Array | None, held_out: Array, copies: Array, rng: np.random.Generator
) -> Array:
    """For each row, the row whose target it gets in a permutation.

    Targets are exchanged between whole groups if each lies in one stratum, and within groups otherwise.
    ``groups`` are the user's; ``held_out`` and ``copies`` are those of `RelatedRows`. Copies keep a common
    label. If only a few groups have several labels, the others are still exchanged whole.
    """
    units, strata = _cells(held_out, codes), np.zeros_like(codes)
    if groups is not None:
        groups = by_first_row(groups)
        is_pure = np.bincount(groups[np.unique(_cells(groups, codes), return_index=True)[1]]) == 1
        whole = is_pure[groups] & (is_pure.mean() >= MOSTLY)
        strata = np.where(whole, 0, 1 + groups)
        units = _cells(strata, np.where(whole, held_out, copies), codes)
    first = np.unique(units, return_index=True)[1]
    donors, strata = first.copy(), strata[first]
    donors[np.argsort(strata, kind="stable")] = first[np.lexsort((rng.random(len(first)), strata))]
    return donors[units]


def _cells(*numberings: Array) -> Array:
    """Numbers shared by the rows that agree in every numbering."""
    cells = np.zeros_like(numberings[0])
    for numbers in numberings:
        cells = np.unique(cells * (numbers.max() + 1) + numbers, return_inverse=True)[1]
    return cells


def _means(values: Array, numbers: Array) -> Array:
    return csr_array((1 / np.bincount(numbers)[numbers], (numbers, np.arange(len(numbers))))) @ values
