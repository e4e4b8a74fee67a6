"""Missing values imputed by their conditional means under a shrunk normal model, or a mixture."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import issparse

from bayesreduce.core.blocks import row_blocks
from bayesreduce.core.state import State
from bayesreduce.core.types import Array
from bayesreduce.prepare.imputation_loops import condition, hidden_errors
from bayesreduce.prepare.settings import (
    FULL_RANK,
    LOW_RANK,
    MANY_MISSING,
    MAX_COMPONENTS,
    MIN_ROWS,
    MIXTURE_STEPS,
    ROWS_PER_FEATURE,
)

MAX_CELLS, ROW_LIMITS = 1_000_000, (400, 5000)  # bound the time of a fit
MAX_STEPS, TOLERANCE = 30, 0.004  # of EM


@dataclass(frozen=True, eq=False)
class GapComponent(State):
    """A component of a mixture. With F the ``factors``, its precision is ``(I - F F') / noise``."""

    share: float
    mean: Array
    factors: Array
    noise: float

    @cached_property
    def _log_height(self) -> float:
        width, rank = self.factors.shape
        log_determinant = np.linalg.slogdet(np.eye(rank) - self.factors.T @ self.factors)[1]
        return np.log(self.share) + 0.5 * (log_determinant - width * np.log(self.noise))

    def given(self, Z: Array) -> tuple[Array, Array]:
        """The imputed rows, and the log of its proportion times the observed cells' density."""
        filled = Z.copy()
        densities = condition(filled, self.mean, self.factors, self.noise, np.zeros(0), np.zeros((0, 0)))
        return filled, densities + self._log_height


@dataclass(frozen=True, eq=False)
class GapModel(State):
    """A mixture of normals for the ``varying`` features, less ``centre`` and over ``scale``.

    A missing value in any other feature gets its centre.
    """

    centre: Array
    scale: Array
    varying: Array
    components: list[GapComponent]

    @classmethod
    def constant(cls, centre: Array) -> "GapModel":
        """The model that fills each feature's missing values with one value."""
        return cls(centre, np.ones(len(centre)), np.zeros(0, np.intp), [])

    def fill(self, features: Any) -> None:
        """Replace each NaN, in place."""
        if issparse(features):
            is_missing = np.isnan(features.data)
            features.data[is_missing] = self.centre[features.indices[is_missing]]
            return
        incomplete = np.flatnonzero(np.isnan(features).any(axis=1))
        for block in row_blocks(len(incomplete), features.shape[1] * len(self.components)):
            rows = features[incomplete[block]]
            at, columns = np.divmod(np.flatnonzero(np.isnan(rows)), rows.shape[1])
            deviations = self._deviations(rows, at, columns) if self.components else 0
            features[incomplete[block][at], columns] = self.centre[columns] + self.scale[columns] * deviations

    def errors(self, rows: Array, is_hidden: Array) -> Array:
        """What `fill` would miss by, if each pattern of cells were hidden in each complete row.

        The result has a line for each hidden cell, in the order of the patterns, and a column for each row.
        """
        patterns, columns = np.divmod(np.flatnonzero(is_hidden), is_hidden.shape[1])
        Z = (rows - self.centre) / self.scale
        errors = Z.T[columns]
        if self.components:
            places = np.full(len(self.centre), -1)
            places[self.varying] = np.arange(len(self.varying))
            varies = places[columns] >= 0
            patterns, hidden, Z = patterns[varies], places[columns[varies]], Z[:, self.varying]
            edges = np.searchsorted(patterns, np.arange(len(is_hidden) + 1))
            found = [hidden_errors(edges, hidden, Z - c.mean, c.factors, c.noise) for c in self.components]
            shares = _posteriors(
                [logs + c._log_height for c, (_, logs) in zip(self.components, found, strict=True)]
            )
            errors[varies] = sum(own * share[patterns] for (own, _), share in zip(found, shares, strict=True))
        return errors * self.scale[columns, None]

    @cached_property
    def normal(self) -> tuple[Array, Array, Array, float]:
        """The commonest component for all features: their means, scales and factors, and the noise."""
        mean, factors, noise = self.centre.copy(), np.zeros((len(self.centre), 0)), 0.0
        if self.components:
            own = max(self.components, key=lambda component: component.share)
            mean[self.varying] += self.scale[self.varying] * own.mean
            factors, noise = np.zeros((len(mean), own.factors.shape[1])), float(own.noise)
            factors[self.varying] = own.factors
        return mean, self.scale, factors, noise

    def _deviations(self, rows: Array, at: Array, columns: Array) -> Array:
        """The expected standardised values of the cells ``rows[at, columns]``."""
        Z = rows.take(self.varying, axis=1) - self.centre[self.varying]
        Z /= self.scale[self.varying]
        fills, posteriors = _expectations(self.components, Z)
        places = np.searchsorted(self.varying, columns).clip(max=len(self.varying) - 1)
        expected = sum(fill[at, places] * share[at] for fill, share in zip(fills, posteriors, strict=True))
        return np.where(self.varying[places] == columns, expected, 0)


def _expectations(components: list[GapComponent], Z: Array) -> tuple[tuple[Array, ...], Array]:
    """Each component's filled rows, and its posterior for each row."""
    fills, densities = zip(*(component.given(Z) for component in components), strict=True)
    return fills, _posteriors(densities)


def _posteriors(densities: Any) -> Array:
    logs = np.nan_to_num(np.array(densities), nan=-1e300, posinf=-1e300, neginf=-1e300)
    odds = np.exp(logs - logs.max(axis=0))
    return odds / sum(odds)


def rows_to_fit(width: int) -> int:
    """How many rows are enough for the model of this many features."""
    return int(np.clip(MAX_CELLS // width, *ROW_LIMITS))


def fit_imputation(features: Any, rows: Array, weights: Array, typical: Array) -> GapModel:
    """The model of these rows' features, by EM. Sparse ones and very few rows get ``typical`` values."""
    if issparse(features) or weights.sum() < MIN_ROWS:
        return GapModel.constant(typical)
    Z = np.array(features[rows], np.float64, order="C")
    centre, scale, counts = _standardise(Z, weights)
    centre, varying = np.where(counts > 0, centre, typical), np.flatnonzero(scale > 0)
    if len(varying) < 2:
        return GapModel.constant(centre)
    components = _components(Z if len(varying) == len(scale) else Z.take(varying, axis=1), weights)
    return GapModel(centre, np.where(scale > 0, scale, 1), varying, components)


def _standardise(Z: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Standardise in place, passing over NaN. Returns the means, the deviations and the weights known."""
    is_missing = np.isnan(Z)
    has_missing = is_missing.any()
    counts = weights @ ~is_missing if has_missing else np.full(Z.shape[1], weights.sum())
    # A value of the column, so that a constant one has no spread at all.
    origin = Z[is_missing.argmin(axis=0) if has_missing else 0, np.arange(Z.shape[1])]
    with np.errstate(all="ignore"):
        Z -= origin
        known = np.where(is_missing, 0, Z) if has_missing else Z
        step = weights @ known / counts
        scale = np.sqrt(np.einsum("i,ij,ij->j", weights, known, known) / counts - step * step)
        Z -= step
        Z *= 1 / scale
    return origin + step, scale, counts


def _components(Z: Array, weights: Array) -> list[GapComponent]:
    """One normal for standardised features, or several given many missing values and enough rows."""
    is_missing, width, total = np.isnan(Z), Z.shape[1], weights.sum()
    has_missing, is_narrow = is_missing.any(), width <= FULL_RANK
    filled = np.where(is_missing, 0, Z) if has_missing else Z
    n_missing = weights @ is_missing if has_missing else np.zeros(width)
    # The summed covariance of the missing values given their rows, which a wide table does without.
    uncertainty = np.diag(n_missing) if is_narrow else np.zeros((0, 0))
    has_many = n_missing.mean() >= MANY_MISSING * total
    for step in range(MAX_STEPS):
        mean, centred = _centred(filled, weights)
        normal = GapComponent(1.0, mean, *_shrunk_factors(centred, uncertainty / total, total))
        if not has_missing or (not is_narrow and step == int(has_many)):
            return [normal]
        before, filled, uncertainty = filled, Z.copy(), np.zeros(uncertainty.shape)
        condition(filled, normal.mean, normal.factors, normal.noise, weights, uncertainty)
        if weights @ ((filled - before) ** 2).sum(axis=1) < TOLERANCE**2 * n_missing.sum():
            break
    n_components = int(min(MAX_COMPONENTS, total // (ROWS_PER_FEATURE * width)))
    if not (is_narrow and has_many) or n_components < 2:
        return [normal]
    whole = normal.noise * np.linalg.inv(np.eye(width) - normal.factors @ normal.factors.T)
    posteriors = _clusters(filled, weights, n_components)
    fills = (filled,) * len(posteriors)
    for step in range(MIXTURE_STEPS):
        components = [
            _component(fill, weights * posterior, uncertainty / total, whole)
            for fill, posterior in zip(fills, posteriors, strict=True)
            if weights @ posterior > 0
        ]
        if step + 1 < MIXTURE_STEPS:
            fills, posteriors = _expectations(components, Z)
    return [replace(component, share=component.share / total) for component in components]


def _centred(rows: Array, weights: Array) -> tuple[Array, Array]:
    """The mean, and deviations from it that are scaled so that their products are the covariance."""
    shares = weights / weights.sum()
    centred = rows - (mean := shares @ rows)
    centred *= np.sqrt(shares)[:, None]
    return mean, centred


def _clusters(rows: Array, weights: Array, count: int) -> Array:
    """Memberships from cutting the most scattered cluster across its principal axis, again and again."""
    members = [np.ones(len(rows))]
    spreads = [np.inf]
    while len(members) < count:
        inside = members.pop(widest := int(np.argmax(spreads)))
        spreads.pop(widest)
        mean, centred = _centred(rows, weights * inside)
        is_beyond = (rows - mean) @ np.linalg.eigh(centred.T @ centred)[1][:, -1] > 0
        for half in (inside * is_beyond, inside * ~is_beyond):
            size = weights @ half
            members.append(half)
            spreads.append(size * (_centred(rows, weights * half)[1] ** 2).sum() if size else -1)
    return np.array(members)


def _component(rows: Array, weights: Array, uncertainty: Array, whole: Array) -> GapComponent:
    """The covariance is shrunk toward that of the ``whole`` table, which counts as a row for each feature."""
    size, prior = weights.sum(), len(whole)
    mean, centred = _centred(rows, weights)
    values, vectors = np.linalg.eigh(
        (size * (centred.T @ centred + uncertainty) + prior * whole) / (size + prior)
    )
    return GapComponent(
        size, mean, np.ascontiguousarray(vectors * np.sqrt(1 - values[0] / values)), values[0]
    )


def _shrunk_factors(centred: Array, uncertainty: Array, n_rows: float) -> tuple[Array, float]:
    """The factors of the covariance ``centred' centred + uncertainty``, shrunk, and its least eigenvalue."""
    width = centred.shape[1]
    by_rows = not uncertainty.size and len(centred) < width
    products = centred @ centred.T if by_rows else centred.T @ centred
    if uncertainty.size:
        products += uncertainty
    level, squares = np.trace(products) / width, np.vdot(products, products)
    # Oracle approximating shrinkage (Chen, Wiesel, Eldar and Hero 2010).
    excess = (n_rows + 1) * (squares - width * level**2)
    shrinkage = (squares + (width * level) ** 2) / max(excess, squares + (width * level) ** 2)
    rank = width if uncertainty.size else min(LOW_RANK, int(n_rows) // 4, len(products))
    if uncertainty.size:
        values, vectors = np.linalg.eigh(products)
    else:
        values, vectors = eigh(products, subset_by_index=(len(products) - rank, len(products) - 1))
    values = np.maximum(values, 1e-12)
    if by_rows:
        vectors = centred.T @ (vectors / np.sqrt(values))
    rest = values[0] if rank == width else max(width * level - values.sum(), 0) / (width - rank)
    noise = (1 - shrinkage) * rest + shrinkage * level
    shares = 1 - noise / ((1 - shrinkage) * values + shrinkage * level)
    return np.ascontiguousarray(vectors * np.sqrt(np.maximum(shares, 0))), noise
