"""Weights for a table's ramps, learnt by automatic relevance determination in an additive model."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg.blas import strmm
from scipy.linalg.lapack import spotrf, strtri

from bayesreduce.bpf import settings
from bayesreduce.bpf.table import SearchTable
from bayesreduce.core.target import Target
from bayesreduce.core.types import Array

MOST_RAMPS = 200  # the time is cubic in them, so only those most associated with the target take part
LEAST_VARIANCE = 0.01  # a feature with less than this fraction of the greatest is dropped, which saves time
PSEUDO_COUNT = 0.1  # degrees of freedom that hold each factor where it is


def _places(table: SearchTable) -> Array:
    """Each ramp's position among those of its column, from 1; and 0 for the other features."""
    parents = table.parents[table.plain.width :]
    _, first, column = np.unique(parents, return_index=True, return_inverse=True)
    return np.r_[np.zeros(table.plain.width, np.intp), 1 + np.arange(len(parents)) - first[column]]


def _inverse_root(matrix: Array) -> Array:
    return strtri(spotrf(matrix.T, overwrite_a=True)[0], overwrite_c=True)[0]


def ridge_regression(X: Array, Y: Array, ridges: Array, gram: Array | None) -> tuple[Array, Array]:
    """The slopes, and the degrees of freedom that each feature uses. Without ``gram``, by the dual form."""
    if gram is not None:
        root = _inverse_root(gram + np.diag(ridges))
        return root @ (root.T @ (X.T @ Y)), 1 - ridges * np.einsum("ij,ij->i", root, root)
    root = _inverse_root((X / ridges) @ X.T + np.eye(len(X), dtype=X.dtype))
    whitened = strmm(1.0, root, X, trans_a=True)
    return whitened.T @ (root.T @ Y) / ridges[:, None], np.einsum("ij,ij->j", whitened, whitened) / ridges


def prior_variances(X: Array, Y: Array, groupings: Sequence[Array]) -> Array:
    """Of the slopes of a regression of Y on X, whose sums of squares are means over the rows.

    Each grouping of the features in turn gets one of MacKay's (1992) updates, which climb the marginal
    likelihood, of a factor for each group.
    """
    products, freedom = X.T @ Y, max(Y.shape[1] - 1, 1)
    gram = X.T @ X if len(X) > X.shape[1] else None
    priors, noise = np.full(X.shape[1], 0.5 / (np.vdot(X, X) + 1e-30), np.float64), 1.0
    for group in groupings:
        ridges = (noise / (len(X) * priors)).clip(1e-4, 1e6).astype(X.dtype)
        slopes, used = ridge_regression(X, Y, ridges, gram)
        sizes = np.square(slopes).sum(axis=1) / (freedom * priors)
        noise = max(1 - float(np.vdot(slopes, products)) / freedom, 0.01)
        seen, spent = (np.bincount(group, part) + PSEUDO_COUNT for part in (sizes, used.clip(0)))
        priors *= (seen / spent)[group]
    return priors


def additive_scales(table: SearchTable, rows: Array, target: Target, columns: Array) -> Array:
    """A scale for each of the table's features, from its training ``rows``; 0 outside ``columns``.

    A feature's prior variance is a factor for its column, times one for its place among the column's ramps,
    times one of its own. So columns that bend at the same quantile, as at the limit of a normal range, pool
    their evidence for it.
    """
    weights = table.sample.weights[rows]
    shares, X = (weights / weights.sum()).astype(np.float32), table.X[np.ix_(rows, columns)]
    X -= shares @ X
    X *= (roots := np.sqrt(shares)[:, None])
    Y, variances = roots * target.response(weights), np.einsum("ij,ij->j", X, X)
    explained = np.square(X.T @ Y).sum(axis=1) / (variances + 1e-12)
    n_plain = np.count_nonzero(columns < table.plain.width)
    kept = np.r_[:n_plain, n_plain + np.sort(np.argsort(-explained[n_plain:])[:MOST_RAMPS])]
    columns, X = columns[kept], X.take(kept, axis=1)
    pooled = _places(table)[columns], table.parents[columns]
    priors = prior_variances(X, Y, (*pooled, *pooled, columns)) ** settings.RELEVANCE_POWER
    spreads, scales = priors * variances[kept], np.zeros(table.width)
    if spreads.any():
        priors *= spreads.sum() / (spreads @ spreads)  # as for other weights, a typical feature's scale is 1
    scales[columns] = np.sqrt(priors) * (spreads >= LEAST_VARIANCE * spreads.max())
    return scales
