"""Principal axes of the standardised data, and whitening within their span."""

from dataclasses import dataclass

import numpy as np

from bayesreduce.core.blocks import project, row_blocks
from bayesreduce.core.matrices import column_moments as column_moments
from bayesreduce.core.types import Array

RANK_TOLERANCE = 1e-11  # variances below this share of the largest are rounding error
FEW_ROWS_RIDGE = 8.0


@dataclass(frozen=True, eq=False)
class Whitening:
    """The directions in which a table varies.

    ``axes`` (n_features x rank) is orthonormal for the standardised columns ``(X - mean) / scale``, and
    ``variances`` (descending, divisor n) are the variances along it. Whitening divides each principal score
    by its entry of ``spreads``.
    """

    mean: Array
    scale: Array
    axes: Array
    variances: Array
    spreads: Array

    @property
    def rank(self) -> int:
        return len(self.variances)

    def components(self, W: Array) -> Array:
        """The rows, in the units of X, that give the same scores as the map ``W`` of whitened data."""
        return (W.T / self.spreads) @ self.axes.T / self.scale

    def whitened_map(self, components: Array) -> Array:
        """The inverse of `components`, dropping what lies outside the span."""
        return ((components * self.scale) @ self.axes * self.spreads).T

    def scores(self, X: Array) -> Array:
        """The principal scores of the standardised rows."""
        return project(X, self.mean, self.axes.T / self.scale)

    def whiten(self, X: Array) -> Array:
        return project(X, self.mean, (self.axes / self.spreads).T / self.scale)


def ledoit_wolf_shrinkage(variances: Array, mean_fourth_power: float, n: float, n_features: int) -> float:
    """Ledoit and Wolf's (2004) weight for the identity, from the eigenvalues and the mean of ``|x|^4``."""
    squares = variances @ variances
    dispersion = squares - variances.sum() ** 2 / n_features
    noise = (mean_fourth_power - squares) / n
    return float(np.clip(noise / dispersion, 0, 1)) if dispersion > 1e-12 * squares else 0.0


def fit_whitening(
    X: Array, weights: Array, shrinkage: float | None = None, scale: Array | None = None
) -> Whitening:
    """Standardise and decompose: by the covariance for a tall table, by the Gram matrix for a wide one.

    ``shrinkage`` is the weight of the identity in whitening, which leaves the first axis with variance 1.
    None takes Ledoit and Wolf's, plus a ridge that grows as the rank nears the number of rows: there, some
    direction of little variance collapses each class to a point, even on noise. ``scale`` replaces the
    columns' standard deviations.
    """
    mean, sd = column_moments(X, weights)
    varies = sd > 0
    if not varies.any():
        raise ValueError("Every column of X is constant, so there is no direction to find.")
    scale = np.where(varies, sd if scale is None else scale, 1.0)
    share = weights / weights.sum()

    def weighted_rows(rows: slice) -> Array:
        block = X[rows] - mean
        block /= scale
        block *= np.sqrt(share[rows, None])
        return block

    tall = len(X) > X.shape[1]
    products, lengths = np.zeros((min(X.shape),) * 2), np.empty(len(X))
    for rows in row_blocks(len(X), X.shape[1], min_rows=1024) if tall else [slice(None)]:
        block = weighted_rows(rows)
        products += block.T @ block if tall else block @ block.T
        lengths[rows] = np.einsum("ij,ij->i", block, block)
    variances, vectors = np.linalg.eigh(products)
    kept = np.flatnonzero(variances > RANK_TOLERANCE * variances[-1])[::-1]
    variances, vectors = variances[kept], vectors[:, kept]
    axes = vectors if tall else block.T @ (vectors / np.sqrt(variances))
    axes[~varies] = 0
    axes *= leading_signs(axes.T)
    level, ridge = variances.sum() / varies.sum(), 0.0
    if shrinkage is None:
        fourth_power = float(np.sum(lengths**2 / share))
        shrinkage = ledoit_wolf_shrinkage(variances, fourth_power, weights.sum(), int(varies.sum()))
        ridge = FEW_ROWS_RIDGE * variances.mean() * (len(variances) / len(X)) ** 2
    shrunk = (1 - shrinkage) * variances + shrinkage * level + ridge
    return Whitening(mean, scale, axes, variances, np.sqrt(shrunk * (variances[0] / shrunk[0])))


def leading_signs(rows: Array) -> Array:
    """For each row, the sign that makes its largest entry positive; the first of entries that tie."""
    sizes = np.abs(rows)
    leading = np.argmax(sizes >= (1 - 1e-8) * sizes.max(axis=1, keepdims=True), axis=1)
    return np.where(rows[np.arange(len(rows)), leading] < 0, -1.0, 1.0)
