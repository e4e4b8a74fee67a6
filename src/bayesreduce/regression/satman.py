"""Satman's two deterministic starts for concentration steps."""

import numpy as np

from bayesreduce.core.types import Array
from bayesreduce.regression.cutoff import flag_residuals
from bayesreduce.regression.elemental import in_blocks
from bayesreduce.regression.hadi import leverage_space
from bayesreduce.regression.method import Finding, method
from bayesreduce.regression.problem import Problem
from bayesreduce.regression.subsets import fit_smallest, weighted_fit
from bayesreduce.regression.trimmed import squares_objective, subset_fit, trimmed_squares
from bayesreduce.scatter.search import concentrate, nearest

_DOMINANCE_ROWS = 50_000


def _concentrated(problem: Problem, keys: Array) -> Finding:
    """Concentration steps from the h rows of least key."""
    evaluate, h = squares_objective(problem), problem.half
    subset = concentrate(evaluate, nearest(keys[None], h), problem.n, h).subsets[0]
    fit = subset_fit(problem, subset, evaluate)
    return flag_residuals(problem, fit.beta, trimmed_squares(fit, h), subset=subset)


@method
def satman2013(problem: Problem) -> Finding:
    """Satman (2013): concentration steps from a fit weighted by distances under the comedian matrix.

    References
    ----------
    .. [1] Satman (2013), International Journal of Statistics and Probability 2(3), 101.

    Examples
    --------
    >>> from bayesreduce.datasets import load
    >>> satman2013(*load("stackloss")).outliers
    array([ 0,  2,  3, 20])
    """
    centred = leverage_space(problem).Z.T
    comedian = np.array([np.median(column * centred, axis=1) for column in centred])
    distances = np.sqrt(
        np.abs(np.einsum("ji,ji->i", np.linalg.pinv(comedian, hermitian=True) @ centred, centred))
    )
    positive = distances > problem.resolution
    weights = 1 / np.maximum(distances, distances[positive].min() if positive.any() else 1)
    return _concentrated(problem, np.abs(problem.residuals(weighted_fit(problem, weights))))


def dominance_counts(Z: Array) -> Array:
    """For each row, how many rows it dominates: at least as large in every column, and larger in one."""
    distinct, position, repeats = np.unique(Z, axis=0, return_inverse=True, return_counts=True)
    ranks = np.array([np.unique(column, return_inverse=True)[1] for column in distinct.T], np.uint16)
    everyone = np.repeat(ranks, repeats, axis=1)
    ends = np.cumsum(repeats)

    def count(block: Array) -> Array:
        earlier = everyone[:, : ends[block[-1]]]  # in lexicographic order, no row dominates a later one
        covers = ranks[0, block, None] >= earlier[0]
        for own, others in zip(ranks[1:], earlier[1:], strict=True):
            covers &= own[block, None] >= others
        return np.bitwise_count(np.packbits(covers, axis=1)).sum(axis=1, dtype=np.int64)

    return (in_blocks(count, np.arange(len(distinct)), len(Z) // 8) - repeats)[position]


@method
def satman2015(problem: Problem) -> Finding:
    """Satman (2015): concentration steps from the rows around the middle of a non-dominated sorting.

    The start ignores y, so the method fails when the outliers are central in X. At most 50,000 rows.

    References
    ----------
    .. [1] Satman (2015), International Journal of Advanced Statistics and Probability 3(1), 53.

    Examples
    --------
    >>> from bayesreduce.datasets import load
    >>> satman2015(*load("hbk")).outliers
    array([0, 1, 2, 3, 4, 5, 6, 7, 8, 9])
    """
    problem.limit_rows(_DOMINANCE_ROWS, "satman2015")
    space = leverage_space(problem)
    places = np.argsort(np.argsort(dominance_counts(space.Z), kind="stable"))
    middle = fit_smallest(space, np.abs(places - (space.n - 1) / 2), space.p + (space.n - space.p) % 2)
    return _concentrated(problem, middle.squared_distances)
