"""The principal axes of the within-class covariance: the coordinates in which every Gaussian method works.

A tall table goes through its covariance matrix and a wide one through its Gram matrix, with the same result.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Literal, TypeAlias

import numpy as np

from bayesreduce.core.blocks import project, row_blocks
from bayesreduce.core.moments import (
    class_members,
    class_moments,
    covariance_divisors,
    means_and_pooled_covariance,
    summaries,
)
from bayesreduce.core.threads import one_blas_thread, thread_map
from bayesreduce.core.types import Array
from bayesreduce.core.validation import Labelled, NotApplicable
from bayesreduce.core.whitening import RANK_TOLERANCE

Units: TypeAlias = Literal["within", "total", "raw"]
"""What each column is divided by: its within-class standard deviation, its overall one, or nothing."""

# Unscaled columns may honestly differ by many orders of magnitude, so less is put down to rounding there.
TOLERANCES = {"within": RANK_TOLERANCE, "total": RANK_TOLERANCE, "raw": 1e-14}
# A direction in which no class varies, but their centres do, is given this fraction of the centres' variance.
SEPARATOR_VARIANCE = 1e-8
MOST_COVARIANCE_CELLS = 2**28


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Class moments on orthonormal axes of the scaled columns, which span all the training rows.

    The within-class covariance is ``diag(variances)``. Axes of variance 0 come last: on them only the class
    centres differ. ``offsets`` are the centres about `mean`, and ``covariances`` the classes' own, where
    asked for. ``lift`` turns directions (columns) into rows of weights on the original features, and
    ``scores`` gives new rows' coordinates.
    """

    counts: Array
    means: Array
    feature_sd: Array
    variances: Array
    offsets: Array
    covariances: Array | None
    lift: Callable[[Array], Array]
    scores: Callable[[Array], Array]

    @property
    def priors(self) -> Array:
        return self.counts / self.counts.sum()

    @property
    def mean(self) -> Array:
        return weighted_centre(self.means, self.counts)

    @property
    def rank(self) -> int:
        return len(self.variances)

    @property
    def freedom(self) -> float:
        """The degrees of freedom of the within-class covariance."""
        return float(np.maximum(self.counts - 1, 0).sum())

    @property
    def n_varying(self) -> int:
        """How many columns are not constant."""
        return int(np.count_nonzero(self.feature_sd))

    @property
    def floored_variances(self) -> Array:
        """``variances``, made positive on the axes that separate the classes perfectly."""
        between = self.priors @ self.offsets**2
        return np.where(self.variances > 0, self.variances, SEPARATOR_VARIANCE * between)


def weighted_centre(means: Array, counts: Array) -> Array:
    """The overall mean; exactly the common value in a column where all classes agree."""
    return means[0] + counts @ (means - means[0]) / counts.sum()


def pooling_shares(counts: Array, by_priors: bool) -> Array:
    """Each class's weight in the within-class covariance. A single row has no spread to contribute."""
    proportions = np.where(counts > 1, counts if by_priors else counts - 1, 0.0)
    return proportions / (proportions.sum() or 1)


def within_spectrum(
    data: Labelled, proportions: Array, per_class: bool = False, units: Units = "within"
) -> Spectrum:
    """Decompose the weighted mean of the class covariances. ``per_class`` also gives each class's own."""
    if per_class and data.n_classes * min(data.X.shape) ** 2 > MOST_COVARIANCE_CELLS:
        raise NotApplicable(
            f"{data.n_classes} class covariances of {min(data.X.shape):,} dimensions would take over 2 GB. "
            "Reduce the columns first, or use a method with one covariance, such as LDA or LinearBayes."
        )
    if len(data.X) <= data.X.shape[1]:
        return _spectrum_of_wide_table(data, proportions, per_class, units)
    if not per_class:
        return spectrum_of_matrices(data.counts, *means_and_pooled_covariance(data, proportions), None, units)
    moments = class_moments(data)
    with np.errstate(invalid="ignore"):  # a column that overflows is named later
        within = np.tensordot(proportions, moments.covariances, 1)
    return spectrum_of_matrices(moments.counts, moments.means, within, moments.covariances, units)


def spectrum_of_matrices(
    counts: Array, means: Array, within: Array, covariances: Array | None, units: Units = "within"
) -> Spectrum:
    """The `Spectrum` of given centres and covariance matrices."""
    centre = weighted_centre(means, counts)
    offsets = means - centre
    feature_sd, factors = _column_scales(np.diag(within), offsets, counts, units)
    _check_columns(feature_sd)
    varies = np.flatnonzero(feature_sd)
    variances, vectors = np.linalg.eigh((within * factors * factors[:, None])[np.ix_(varies, varies)])
    axes = np.zeros((len(factors), len(varies)))
    axes[varies] = vectors[:, ::-1] * factors[varies, None]
    variances = variances[::-1]
    n_spread = np.count_nonzero(variances > TOLERANCES[units] * variances[0])
    if n_spread < len(varies):
        _, lengths, separators = np.linalg.svd(offsets @ axes[:, n_spread:], full_matrices=False)
        noise = max(TOLERANCES[units] * variances[0], 1e-20 * np.square(offsets * factors).sum())
        axes = np.c_[axes[:, :n_spread], axes[:, n_spread:] @ separators[lengths**2 > noise].T]
    return Spectrum(
        counts,
        means,
        feature_sd,
        np.r_[variances[:n_spread], np.zeros(axes.shape[1] - n_spread)],
        offsets @ axes,
        None if covariances is None else axes.T @ covariances @ axes,
        lambda W: (axes @ W).T,
        lambda rows: project(rows, centre, axes.T),
    )


def _gram_matrix(
    data: Labelled, blocks: list[slice], row_factors: Array, units: Units
) -> tuple[Array, Array, Array, Array]:
    """The products of the scaled residuals and centres, one block of columns at a time.

    Also the class means, and each column's `_column_scales`.
    """
    X, codes, counts = data.X, data.codes, data.counts
    origins = np.array([members[0] for members in class_members(data)])
    averaging = (codes == np.arange(data.n_classes)[:, None]) * data.weights / counts[:, None]
    means, (feature_sd, factors) = np.empty((data.n_classes, X.shape[1])), np.empty((2, X.shape[1]))

    @np.errstate(over="ignore", invalid="ignore")
    def products(columns: slice) -> Array:
        origin = X[origins, columns].astype(np.float64)
        stacked = np.empty((len(X) + len(origin), origin.shape[1]))
        residuals, offsets = stacked[: len(X)], stacked[len(X) :]
        np.subtract(X[:, columns], origin[codes], out=residuals)
        shifts = averaging @ residuals
        residuals -= shifts[codes]
        residuals *= row_factors
        means[:, columns] = origin + shifts
        offsets[:] = means[:, columns] - weighted_centre(means[:, columns], counts)
        within = np.einsum("ij,ij->j", residuals, residuals)
        feature_sd[columns], factors[columns] = _column_scales(within, offsets, counts, units)
        stacked *= factors[columns]
        return stacked @ stacked.T

    with one_blas_thread:
        gram = reduce(np.add, summaries(products, blocks, X))
    _check_columns(feature_sd)
    return gram, means, feature_sd, factors


def _spectrum_of_wide_table(data: Labelled, proportions: Array, per_class: bool, units: Units) -> Spectrum:
    """Axes are held as combinations of the rows, so nothing of the table's size is ever built."""
    X, codes, counts = data.X, data.codes, data.counts
    n_rows, blocks = len(X), row_blocks(X.shape[1], len(X), min_rows=512)
    row_factors = np.sqrt(data.weights * (proportions / covariance_divisors(counts))[codes])[:, None]
    gram, means, feature_sd, factors = _gram_matrix(data, blocks, row_factors, units)

    # The residuals' principal axes, then the axes of what those leave of the centres.
    variances, vectors = np.linalg.eigh(gram[:n_rows, :n_rows])
    kept = np.flatnonzero(variances > RANK_TOLERANCE * variances[-1])[::-1]
    variances, vectors = variances[kept], vectors[:, kept]
    spread_axes = vectors / np.sqrt(variances)
    offsets_on_axes = gram[n_rows:, :n_rows] @ spread_axes
    squares, vectors_left = np.linalg.eigh(gram[n_rows:, n_rows:] - offsets_on_axes @ offsets_on_axes.T)
    left = squares > RANK_TOLERANCE * max(np.trace(gram[n_rows:, n_rows:]), variances.max(initial=0))
    separators = vectors_left[:, left] / np.sqrt(squares[left])
    from_residuals = np.c_[spread_axes, -spread_axes @ (offsets_on_axes.T @ separators)] * row_factors
    centre = weighted_centre(means, counts)
    offsets = means - centre

    def lift(W: Array) -> Array:
        components, mixture = (separators @ W[len(kept) :]).T @ offsets, (from_residuals @ W).T

        def add_residuals(columns: slice) -> None:
            components[:, columns] += mixture @ (X[:, columns] - means[codes, columns])

        thread_map(add_residuals, blocks)
        components *= factors
        components *= factors
        return components

    def scores(rows: Array) -> Array:
        with_residuals, with_offsets = np.zeros((len(rows), n_rows)), np.zeros((len(rows), data.n_classes))
        for columns in blocks:
            weighted = (rows[:, columns] - centre[columns]) * factors[columns] * factors[columns]
            with_residuals += weighted @ (X[:, columns] - means[codes, columns]).T
            with_offsets += weighted @ offsets[:, columns].T
        return with_residuals @ from_residuals + np.pad(with_offsets @ separators, ((0, 0), (len(kept), 0)))

    covariances = None
    if per_class:
        spreads = vectors * np.sqrt(variances) / np.where(row_factors > 0, row_factors, np.inf)
        covariances = class_moments(data.with_X(np.pad(spreads, ((0, 0), (0, left.sum()))))).covariances
    return Spectrum(
        counts,
        means,
        feature_sd,
        np.r_[variances, np.zeros(left.sum())],
        np.c_[offsets_on_axes, separators * squares[left]],
        covariances,
        lift,
        scores,
    )


def _column_scales(within: Array, offsets: Array, counts: Array, units: Units) -> tuple[Array, Array]:
    """Each column's within-class standard deviation, and what to multiply it by; both 0 if it is constant."""
    with np.errstate(over="ignore", invalid="ignore"):
        total = within + counts @ offsets**2 / counts.sum()
        # A column that is constant in every class must stand out among any number of others.
        feature_sd = np.sqrt(np.where(within > 1e-24 * total, within, 1e-6 * total))
        scale = {"within": feature_sd, "total": np.sqrt(total), "raw": 1.0}[units]
        return feature_sd, np.divide(1, scale, out=np.zeros(len(total)), where=feature_sd > 0)


def _check_columns(feature_sd: Array) -> None:
    if not np.isfinite(feature_sd).all():
        column = np.argmin(np.isfinite(feature_sd))
        raise ValueError(f"Column {column} holds values too large to square; rescale it.")
    if not feature_sd.any():
        raise ValueError("Every column of X is constant, so there is no direction to find.")
