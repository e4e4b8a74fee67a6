"""A location and a scatter matrix, held in a factored form that needs no p x p matrix."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigh

from bayesreduce.core.blocks import map_rows
from bayesreduce.core.state import State
from bayesreduce.core.types import Array
from bayesreduce.core.whitening import leading_signs
from bayesreduce.scatter.scales import standard_scores

# On standardised columns, a variance below this fraction of the largest (or of 1) is an exact fit.
SINGULAR = 1e-12


def equicorrelation_power(U: Array, correlation: float, power: float) -> Array:
    """``U @ T**power``, where T has a unit diagonal and ``correlation`` elsewhere."""
    if not correlation:
        return U
    across, along = (1 - correlation) ** power, (1 + (U.shape[-1] - 1) * correlation) ** power
    return across * U + (along - across) * U.mean(axis=-1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Ellipsoid(State):
    """The scatter ``D R K R D`` about ``location``.

    D is ``diag(scale)``, and R the root of an equicorrelation matrix (usually I). K has the ``variances``
    along the orthonormal rows of ``axes``, and ``floor`` in every other direction. With fewer than p axes and
    no floor, the ellipsoid is flat.
    """

    location: Array
    scale: Array
    axes: Array
    variances: Array
    floor: float = 0.0
    correlation: float = 0.0

    @property
    def is_flat(self) -> bool:
        return not self.floor and len(self.axes) < len(self.scale)

    @property
    def rank(self) -> int:
        return len(self.scale) if self.floor else len(self.axes)

    def inflated(self, factor: float) -> "Ellipsoid":
        return replace(self, variances=factor * self.variances, floor=factor * self.floor)

    def in_units(self, centre: Array, scale: Array) -> "Ellipsoid":
        """From an ellipsoid of ``(X - centre) / scale`` to that of X."""
        return replace(self, location=centre + scale * self.location, scale=scale * self.scale)

    def _core_power(self, U: Array, power: float) -> Array:
        """``U @ K**power``, by the pseudo-inverse if K is singular."""
        elsewhere = self.floor**power if self.floor and len(self.axes) < len(self.scale) else 0.0
        return (U @ self.axes.T * (self.variances**power - elsewhere)) @ self.axes + elsewhere * U

    def whiten(self, V: Array) -> Array:
        return self._core_power(equicorrelation_power(V / self.scale, self.correlation, -0.5), -0.5)

    def solve(self, V: Array) -> Array:
        halfway = self._core_power(self.whiten(V), -0.5)
        return equicorrelation_power(halfway, self.correlation, -0.5) / self.scale

    def matrix(self) -> Array:
        core = self._core_power(equicorrelation_power(np.diag(self.scale), self.correlation, 0.5), 1)
        full = equicorrelation_power(core, self.correlation, 0.5) * self.scale
        return (full + full.T) / 2

    def relative_spreads(self) -> Array:
        """Each column's standard deviation, over its ``scale``."""
        axes = equicorrelation_power(self.axes, self.correlation, 0.5)
        return np.sqrt((self.variances - self.floor) @ axes**2 + self.floor)

    def normals(self) -> Array:
        """Orthonormal rows, in the units of X, along which a flat ellipsoid has no extent."""
        if not self.is_flat:
            return np.empty((0, len(self.scale)))
        across = np.linalg.qr(self.axes.T, mode="complete")[0][:, self.rank :]
        normals = np.linalg.qr(across / self.scale[:, None])[0].T
        return normals * leading_signs(normals)[:, None]

    def log_determinant(self) -> float:
        p = len(self.scale)
        if self.is_flat:
            return -np.inf
        target = (p - 1) * np.log1p(-self.correlation) + np.log1p((p - 1) * self.correlation)
        rest = (p - len(self.axes)) * np.log(self.floor) if self.floor else 0.0
        return float(2 * np.log(self.scale).sum() + target + np.log(self.variances).sum() + rest)

    def distances(self, X: Array) -> Array:
        """Squared Mahalanobis distances; infinite for rows off a flat ellipsoid."""
        return map_rows(self._distances, X)

    def _distances(self, X: Array) -> Array:
        U = equicorrelation_power(standard_scores(X, self.location, self.scale), self.correlation, -0.5)
        scores = U @ self.axes.T
        distances = scores**2 @ (1 / self.variances)
        if len(self.axes) == len(self.scale):
            return distances
        U -= scores @ self.axes
        off = np.einsum("ij,ij->i", U, U)
        if self.floor:
            return distances + off / self.floor
        tolerance = 100 * SINGULAR * self.variances.max(initial=1.0) * np.maximum(len(self.scale), distances)
        return np.where(off > tolerance, np.inf, distances)


def from_spectrum(location: Array, variances: Array, axes: Array) -> Ellipsoid:
    """An ellipsoid of standardised columns, without the axes whose variance vanishes."""
    real = variances > SINGULAR * variances.max(initial=1.0)
    return Ellipsoid(location, np.ones(len(location)), axes[real], variances[real])


def from_matrix(location: Array, scatter: Array) -> Ellipsoid:
    """The ellipsoid of a scatter matrix of standardised columns."""
    scale = np.sqrt(np.maximum(1, np.diag(scatter)))  # one wide column must not make the others look flat
    variances, vectors = np.linalg.eigh(scatter / np.outer(scale, scale))
    return replace(from_spectrum(location, variances, vectors.T), scale=scale)


def principal_axes(rows: Array, most: int | None = None) -> tuple[Array, Array, Array]:
    """Mean, descending variances (divisor rows - 1) and axes (as rows), from the smaller cross products."""
    mean = rows.mean(axis=0)
    centred, is_tall, size = rows - mean, len(rows) > rows.shape[1], min(rows.shape)
    products = centred.T @ centred if is_tall else centred @ centred.T
    if most is None or most >= size:
        squares, vectors = np.linalg.eigh(products)
    else:
        squares, vectors = eigh(products, subset_by_index=(size - most, size - 1), check_finite=False)
    vectors = vectors[:, ::-1] if is_tall else np.linalg.qr(centred.T @ vectors[:, ::-1])[0]
    return mean, np.maximum(squares[::-1], 0) / max(1, len(rows) - 1), np.ascontiguousarray(vectors.T)


def from_rows(rows: Array) -> Ellipsoid:
    """The mean and covariance (divisor rows - 1) of standardised rows."""
    if len(rows) <= rows.shape[1]:
        return from_spectrum(*principal_axes(rows))
    mean = rows.mean(axis=0)
    centred = rows - mean
    return from_matrix(mean, centred.T @ centred / (len(rows) - 1))
