"""Rounded and discrete columns, in which most rows can agree exactly although the others are ordinary."""

from dataclasses import replace

import numpy as np

from bayesreduce.core.types import Array
from bayesreduce.scatter.ellipsoid import SINGULAR, Ellipsoid, from_matrix

DISCRETE_STEP = 0.25  # in robust scales
_TAIL = 0.03  # a value that only this fraction of the rows reach is no evidence of a level
_MOST_ROWS, _MOST_COLUMNS = 5000, 100


def rounding_steps(X: Array) -> Array:
    """Each column's step between neighbouring values: 1 for an indicator, and next to 0 for a measurement.

    >>> rounding_steps(np.array([[0, 2.5, 7], [1, 2.75, 7], [0, 4, 7]]))
    array([1.  , 0.25, 0.  ])
    """
    if len(X) > _MOST_ROWS:
        X = X[np.random.default_rng(0).integers(len(X), size=_MOST_ROWS)]
    ordered, tail = np.array(X.T, order="C"), int(_TAIL * len(X))
    ordered.sort()
    ordered = ordered[:, tail : len(X) - tail]
    spacings, size = np.diff(ordered), np.abs(ordered[:, [ordered.shape[1] // 4, -1 - ordered.shape[1] // 4]])
    error = 1e-12 * np.maximum(np.abs(ordered[:, 1:]), size.max(axis=1, keepdims=True))
    least = np.min(spacings, axis=1, where=spacings > error, initial=np.inf)
    return np.where(least < np.inf, least, 0.0)


def allowing_for_steps(X: Array, ellipsoid: Ellipsoid) -> Ellipsoid:
    """The ellipsoid, reaching at least half a step along each discrete column, and across any lattice plane.

    The central rows can all share one level of an indicator, or one difference of two rounded columns, which
    would make the other levels outliers. An exact fit, and a majority of identical rows, stay as they are.
    """
    if ellipsoid.is_flat:
        return ellipsoid
    halves, spreads = rounding_steps(X) / 2 / ellipsoid.scale, ellipsoid.relative_spreads()
    halves[len(X) * halves < 2 * spreads] = 0  # any few values have a least spacing
    if not halves.any() or np.median(ellipsoid.distances(X)) <= SINGULAR:
        return ellipsoid
    growth = np.maximum(1, halves / spreads)
    ellipsoid = replace(ellipsoid, scale=ellipsoid.scale * growth)
    if len(halves) > _MOST_COLUMNS:
        return ellipsoid
    moves, unscaled = np.diag(halves / growth), replace(ellipsoid, scale=np.ones(len(halves)))
    directions, lengths, _ = np.linalg.svd(unscaled.whiten(moves))
    if not (thin := lengths**2 > 3).any():  # thinner than rounding errors alone would make it
        return ellipsoid
    lacking = moves @ directions[:, thin] * np.sqrt(1 - lengths[thin] ** -2)
    wider = from_matrix(np.zeros(len(halves)), unscaled.matrix() + lacking @ lacking.T)
    return wider.in_units(ellipsoid.location, ellipsoid.scale)
