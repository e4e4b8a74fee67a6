"""The six deterministic starts of Hubert, Rousseeuw and Verdonck (2012)."""

import numpy as np
from scipy.special import ndtri

from bayesreduce.core.threads import thread_map
from bayesreduce.core.types import Array
from bayesreduce.scatter.scales import (
    location_and_scale,
    pairwise_scatter,
    sorted_qn,
    sorted_tau,
    standardise,
)
from bayesreduce.scatter.search import Evaluate, ScoredSubsets, concentrate, joined, nearest

_MOST_COLUMNS_FOR_PAIRS = 100
_MOST_ROWS_FOR_QN = 999
_FEWEST_COLUMNS_TO_SAFEGUARD = 6


def average_ranks(Z: Array) -> Array:
    """Ranks from 1 within each column; tied values share their mean rank."""
    variables = np.ascontiguousarray(Z.T)
    order = np.argsort(variables, axis=1)
    ordered = np.take_along_axis(variables, order, axis=1)
    opens_run = np.ones(ordered.shape, bool)
    opens_run[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    first = np.flatnonzero(opens_run)
    lengths = np.diff(first, append=ordered.size)
    shared = np.repeat(first % len(Z) + (lengths + 1) / 2, lengths).reshape(ordered.shape)
    np.put_along_axis(ordered, order, shared, axis=1)
    return ordered.T


def unit_columns(A: Array) -> Array:
    """Centred columns of length 1 (0 if constant), whose cross products are correlations."""
    centred = A - A.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    centred /= np.where(lengths > 0, lengths, 1)
    return centred


def _eigenvectors_of_cross_products(A: Array) -> Array:
    """Eigenvectors of ``A'A``, as columns. A wide A gives only those with a non-zero eigenvalue."""
    if len(A) > A.shape[1]:
        return np.linalg.eigh(A.T @ A)[1]
    values, vectors = np.linalg.eigh(A @ A.T)
    real = values > 1e-12 * values[-1]
    return A.T @ (vectors[:, real] / np.sqrt(values[real]))


def deterministic_starts(X: Array, h: int, pairwise: bool = True) -> Array:
    """Six subsets of h central rows; five without the costly pairwise start, as always above 100 columns."""
    n, p = X.shape
    scale = sorted_qn if n <= _MOST_ROWS_FOR_QN else sorted_tau
    Z = standardise(X, scale)[0]
    ranks = average_ranks(Z)
    norms = np.linalg.norm(Z, axis=1)
    central = nearest(norms[None], (n + 1) // 2)[0]
    normal_scores = ndtri((np.arange(2, 2 * n + 1) / 2 - 1 / 3) / (n + 1 / 3))
    factors = [
        lambda: unit_columns(np.tanh(Z)),
        lambda: unit_columns(ranks),
        lambda: unit_columns(normal_scores[(2 * ranks - 2).astype(np.intp)]),
        lambda: Z / np.where(norms > 0, norms, 1)[:, None],
        lambda: Z[central] - Z[central].mean(axis=0),
    ]

    def sphered_norms(vectors: Array) -> Array:
        if not vectors.size:
            return norms
        scores = Z @ vectors
        sphered = (scores / np.maximum(location_and_scale(scores, scale)[1], 1e-6)) @ vectors.T
        sphered -= location_and_scale(sphered)[0]
        return np.einsum("ij,ij->i", sphered, sphered)

    distances = thread_map(lambda factor: sphered_norms(_eigenvectors_of_cross_products(factor())), factors)
    if pairwise and p <= _MOST_COLUMNS_FOR_PAIRS:
        distances.append(sphered_norms(np.linalg.eigh(pairwise_scatter(Z, scale))[1]))
    return nearest(np.array(distances), h)


def safeguarded(
    evaluate: Evaluate, found: ScoredSubsets, Z: Array, rng: np.random.Generator
) -> ScoredSubsets:
    """The result of a random search, joined by that of the deterministic starts on a sample of the rows.

    With many columns, hardly any random start of p + 1 rows is free of outliers.
    """
    (n, p), h = Z.shape, found.subsets.shape[1]
    if p < _FEWEST_COLUMNS_TO_SAFEGUARD:
        return found
    pool = np.sort(rng.choice(n, min(n, max(300, 10 * p)), replace=False))
    subset_size = -(-len(pool) * h // n)
    starts = pool[deterministic_starts(Z[pool], subset_size, pairwise=False)]
    rival = concentrate(
        evaluate, concentrate(evaluate, starts, n, subset_size, pool).best(1).subsets, n, h, max_steps=2
    )
    if rival.objectives[0] < found.objectives[0]:
        rival = concentrate(evaluate, rival.subsets, n, h)
    return joined([found, rival]).best(len(found.subsets))
