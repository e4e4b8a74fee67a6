"""A regression in well-conditioned coordinates, which every method works in."""

from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpotrf

from bayesreduce.core.types import Array
from bayesreduce.regression.variables import Variables, first_few

# A column (or row) counts as dependent when less than this fraction of its length is its own.
RANK_TOLERANCE = 1e-7
_EXACT_FIT_TOLERANCE = 1e-11
_GRID_TOLERANCE = 1e-3
_LONG, _FAR_FROM_DEPENDENT = 500, 1e-3
ROUNDED_FRACTION = 0.05  # more rows than this, one step off an exact fit, show that the data are rounded


def _median_of_largest(values: Array, count: int) -> float:
    """The median of the ``count`` largest values, which it reorders. One pivot is much faster than two."""
    middle = len(values) - (count + 1) // 2
    values.partition(middle)
    return float(values[middle] if count % 2 else (values[middle] + values[:middle].max()) / 2)


def median_scaled(values: Array, centred: bool) -> tuple[Array, Array, Array]:
    """Columns less their medians, over their median non-zero deviation; then those centres and spreads."""
    columns = np.array(values.T, order="C")
    centres, spreads = np.zeros(len(columns)), np.ones(len(columns))
    for j, column in enumerate(columns):
        if centred:
            centres[j] = _median_of_largest(column.copy(), len(column))
            column -= centres[j]
        if count := int(np.count_nonzero(column != 0)):
            spreads[j] = _median_of_largest(np.abs(column), count)
            column /= spreads[j]
    return columns.T, centres, spreads


def r_factor(rows: Array) -> Array:
    """The triangle of a QR decomposition, of one matrix or of a stack.

    A long matrix whose columns are far from dependent takes the faster way through its cross products.
    """
    if rows.ndim == 2 and len(rows) > _LONG:
        products = rows.T @ rows
        triangle, failed = dpotrf(products)
        if not failed and (triangle.diagonal() ** 2 > _FAR_FROM_DEPENDENT * products.diagonal()).all():
            return triangle
    return np.asarray(np.linalg.qr(rows, mode="r"))


def _triangle(design: Array) -> tuple[Array, Array]:
    """The R factor with long rows shortened, so that no outlier dominates it; and the dependent columns."""
    lengths = np.sqrt(np.einsum("ij,ij->i", design, design))
    bounded = design / np.maximum(lengths / np.sqrt(design.shape[1]), 1)[:, None]
    triangle = np.zeros((design.shape[1],) * 2)
    triangle[: len(design)] = r_factor(bounded)
    dependent = np.zeros(len(triangle), bool)
    if (np.abs(np.diag(triangle)) <= RANK_TOLERANCE * np.linalg.norm(triangle, axis=0)).any():
        for column in range(len(triangle)):  # past a dependent column the diagonal is unreliable
            earlier, own = triangle[:, :column][:, ~dependent[:column]], triangle[:, column]
            rest = own - earlier @ np.linalg.lstsq(earlier, own)[0]
            dependent[column] = np.linalg.norm(rest) <= RANK_TOLERANCE * np.linalg.norm(own)
    return triangle, dependent


def _with_constant(Z: Array, intercept: bool) -> Array:
    return np.vstack([np.ones(len(Z)), Z.T]).T if intercept else Z


def dependent_columns(Z: Array, intercept: bool) -> Array:
    """Which columns are combinations of the intercept and the columns before them."""
    return _triangle(_with_constant(median_scaled(Z, intercept)[0], intercept))[1][int(intercept) :]


class Problem:
    """A full-rank design and its response, free of units.

    ``Z`` holds the standardised regressors. ``design`` (n by p, the intercept first and still 1) spans the
    same space with nearly orthogonal columns, and ``columns`` is its transpose. Coefficients inside the
    package refer to ``design`` and ``y``; ``user_coefficients`` maps them back.
    """

    def __init__(self, table: Variables) -> None:
        self.table = table
        self.n, self.p = len(table.Z), table.Z.shape[1] + table.intercept
        if self.p == 0:
            raise ValueError("The model has neither a regressor nor an intercept.")
        self.require_rows(self.p + 2, f"{self.p} coefficients and a test")
        self.Z, self._centres, self._spreads = median_scaled(table.Z, table.intercept)
        design = _with_constant(self.Z, table.intercept)
        triangle, dependent = _triangle(design)
        if dependent.any():
            names = [repr(table.names[column]) for column in np.flatnonzero(dependent[table.intercept :])]
            raise ValueError(
                f"The design is rank-deficient: {first_few(names)} is constant or collinear with earlier "
                "columns. Remove it (an intercept is added unless intercept=False)."
            )
        self._basis = np.linalg.inv(triangle / triangle[0, 0])
        self.columns = np.ascontiguousarray(self._basis.T @ design.T)
        self.design = self.columns.T

        response = np.zeros(self.n) if table.y is None else table.y
        y, (self._y_centre,), (self.y_unit,) = median_scaled(response[:, None], table.intercept)
        self.y = y[:, 0]
        offset = np.abs(np.append(self._centres / self._spreads, self._y_centre / self.y_unit)).max()
        # Residuals and scales below this are rounding error.
        self.resolution = _EXACT_FIT_TOLERANCE + 2 * np.finfo(float).eps * offset

    def take(self, rows: Array) -> "Problem":
        """Some of the rows, in the same coordinates; ``table`` and ``measured`` still describe them all."""
        part = copy(self)
        part.n, part.Z, part.y, part.columns = (
            len(rows),
            self.Z[rows],
            self.y[rows],
            self.columns.take(rows, 1),
        )
        part.design = part.columns.T
        for cached in ("_rounding", "_grids"):
            vars(part).pop(cached, None)
        return part

    @property
    def half(self) -> int:
        """The subset size of highest breakdown point."""
        return (self.n + self.p + 1) // 2

    def require_rows(self, least: int, purpose: str) -> None:
        if self.n < least:
            raise ValueError(f"Too few rows: {purpose} need at least {least}, but n_samples={self.n}.")

    def limit_rows(self, most: int, method: str) -> None:
        if self.n > most:
            raise ValueError(
                f"{method} compares every pair of rows, so its limit is {most:,} rows; there are {self.n:,}."
            )

    def residuals(self, beta: Array) -> Array:
        """``y - design @ beta``, exactly 0 for rows that lie on the fit."""
        residuals = self.y - beta @ self.columns
        residuals[np.abs(residuals) <= self._rounding] = 0
        return residuals

    @cached_property
    def _rounding(self) -> Array:
        return self.resolution + _EXACT_FIT_TOLERANCE * np.abs(self.y)

    @cached_property
    def _grids(self) -> list[tuple[float, Array]]:
        """The steps to which the response may have been rounded, each with the rows on its grid."""
        levels, counts = np.unique(self.y, return_counts=True)
        if len(levels) < 3:
            return []
        spacings = np.sort(np.append(0, np.diff(levels)))
        noise = _GRID_TOLERANCE * np.median(spacings[1:])
        grids = []
        for values in (levels[counts > 1], spacings):  # the second finds a step that no two values differ by
            steps = np.diff(values)
            if (steps > noise).any():
                step = steps[steps > noise].min()
                places = (self.y - levels[np.searchsorted(counts.cumsum(), self.n / 2)]) / step
                grids.append((step, np.abs(places - places.round()) < 50 * _GRID_TOLERANCE))
        return [(step, on_grid) for step, on_grid in grids if on_grid.mean() > 0.75]

    def least_scale(self, residuals: Array) -> float:
        """Half a step of a rounded response, if many rows lie one step off the fit; otherwise 0.

        Rounding can put most rows exactly on a fit, and the next value up or down is then no outlier. A few
        rows at that distance are not evidence of it, and rows on one side only are weaker evidence.
        """
        least = 0.0
        for step, on_grid in self._grids:
            off = residuals[on_grid & (np.abs(np.abs(residuals) - step) < step / 2)]
            fraction = ROUNDED_FRACTION * (1 if (off > 0).any() and (off < 0).any() else 3)
            if len(off) > max(fraction * self.n, 2):
                least = max(least, step / 2)
        return least

    def scaled(self, residuals: Array, scale: float | Array) -> Array:
        """Residuals over a scale. When the fit is exact, rows on it get 0 and the others a huge value."""
        return residuals / np.maximum(scale, self.resolution)

    def user_coefficients(self, beta: Array) -> tuple[Array, Array]:
        """Slopes and intercept in the user's units, of one fit or of one fit a row."""
        standard = beta @ self._basis.T * self.y_unit
        slopes = standard[..., self.table.intercept :] / self._spreads
        constant = standard[..., 0] + self._y_centre if self.table.intercept else 0.0
        return slopes, constant - slopes @ self._centres

    def from_user(self, slopes: Array, intercept: float) -> Array:
        """The inverse of ``user_coefficients``."""
        standard = slopes * self._spreads
        if self.table.intercept:
            standard = np.append(intercept + slopes @ self._centres - self._y_centre, standard)
        return np.linalg.solve(self._basis, standard / self.y_unit)

    @cached_property
    def measured(self) -> "Problem | None":
        """The regressors on which distances make sense, with a constant: not categorical, not two-valued."""
        table = self.table
        between = (table.Z.min(axis=0) < table.Z) & (table.Z.max(axis=0) > table.Z)
        keep = between.any(axis=0) & ~table.categorical
        if not keep.any():
            return None
        if keep.all() and table.intercept:
            return self
        names = [name for name, kept in zip(table.names, keep, strict=True) if kept]
        return Problem(
            replace(
                table, Z=table.Z[:, keep], names=names, categorical=table.categorical[keep], intercept=True
            )
        )
