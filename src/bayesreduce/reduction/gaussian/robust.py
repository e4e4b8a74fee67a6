"""Class centres and scatter from a robust estimator.

Both must be robust: a robust scatter about ordinary class means still breaks down.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesreduce.core.moments import class_members
from bayesreduce.core.names import resolve, seed_estimator
from bayesreduce.core.seeds import draw_seed, generator
from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import Labelled
from bayesreduce.reduction.gaussian.spectrum import Spectrum, spectrum_of_matrices, within_spectrum
from bayesreduce.scatter import MRCD, SCATTERS, invertible_fit

FEWEST_ROWS = 4  # in a smaller class no majority can outvote an outlier and still have a spread
MOST_REPEATED_CELLS = 2**24


@dataclass(frozen=True, eq=False)
class RobustFit:
    """A centre for some rows, and an estimator fitted to their ``columns`` that vary, if there is one.

    A column that is mostly one value, such as an indicator, has next to no robust spread, and would outweigh
    all others. ``least_variances`` gives such columns the spread of their usual step off that value.
    """

    centre: Array
    columns: Array
    estimator: Any
    least_variances: Array | float = 0.0

    @property
    def covariance(self) -> Array:
        matrix = np.zeros((len(self.centre),) * 2)
        if self.estimator is not None:
            with np.errstate(over="ignore", invalid="ignore"):  # a column that overflows is named later
                matrix[np.ix_(self.columns, self.columns)] = self.estimator.covariance_
        np.fill_diagonal(matrix, np.maximum(matrix.diagonal(), self.least_variances))
        return matrix

    @property
    def support(self) -> Array | slice:
        """The rows on which the estimate rests."""
        return getattr(self.estimator, "support_", slice(None))


def robust_fit(rows: Array, scatter: Any) -> RobustFit:
    """Fit a copy of ``scatter``; MRCD stands in where it has too few rows or finds an exact fit."""
    centre = np.median(rows, axis=0).astype(np.float64)
    columns = np.flatnonzero((rows != rows[0]).any(axis=0))
    if len(rows) < FEWEST_ROWS or not len(columns):
        return RobustFit(centre, columns, None)
    estimator = invertible_fit(scatter, rows[:, columns], MRCD())
    if not (hasattr(estimator, "location_") and hasattr(estimator, "mahalanobis")):
        raise ValueError(f"scatter must estimate a location and a covariance, which {scatter!r} does not.")
    centre[columns] = estimator.location_
    return RobustFit(centre, columns, estimator)


def _variances_of_tied_columns(rows: Array) -> Array:
    variances, medians = np.zeros(rows.shape[1]), np.median(rows, axis=0)
    for column in np.flatnonzero(np.mean(rows == medians, axis=0) > 0.5):
        steps = np.abs(rows[:, column] - medians[column], dtype=np.float64)
        if steps.any():
            with np.errstate(over="ignore"):
                variances[column] = np.mean(steps > 0) * np.median(steps[steps > 0]) ** 2
    return variances


def repeat_rows(data: Labelled) -> Labelled:
    """Whole weights as copies of rows, which is how the robust estimators take them; others are left."""
    if (data.weights == 1).all() or (data.weights % 1).any():
        return data
    if data.weights.sum() * data.X.shape[1] > MOST_REPEATED_CELLS:
        return data
    rows = np.repeat(np.arange(len(data.X)), data.weights.astype(np.intp))
    return Labelled(data.X[rows], data.codes[rows], np.ones(len(rows)), data.n_classes)


def class_spectrum(data: Labelled, proportions: Array, per_class: bool, scatter: Any, seed: Seed) -> Spectrum:
    """`within_spectrum`, from the robust estimator ``scatter`` if one is given."""
    if scatter is None:
        return within_spectrum(data, proportions, per_class)
    scatter = seed_estimator(resolve(scatter, SCATTERS, "scatter estimator"), draw_seed(generator(seed)))
    return robust_spectrum(data, proportions, per_class, scatter)[0]


def robust_spectrum(
    data: Labelled, proportions: Array, per_class: bool, scatter: Any
) -> tuple[Spectrum, list[RobustFit]]:
    """The spectrum, and the fit to each class.

    For a wide table, or weights that cannot be repeated rows, the estimator only chooses the rows. Its
    support then gives ordinary weighted moments, and no matrix of the table's width is needed.
    """
    data = repeat_rows(data)
    members = class_members(data)
    fits = [robust_fit(data.X[rows], scatter) for rows in members]
    if len(data.X) <= data.X.shape[1] or (data.weights != 1).any():
        regular = np.concatenate([rows[fit.support] for rows, fit in zip(members, fits, strict=True)])
        return within_spectrum(data.take(regular), proportions, per_class), fits

    fits = [
        replace(fit, least_variances=_variances_of_tied_columns(data.X[rows]))
        if fit.estimator is not None
        else fit
        for rows, fit in zip(members, fits, strict=True)
    ]
    centres, sizeable = np.array([fit.centre for fit in fits]), data.counts >= FEWEST_ROWS
    if per_class and sizeable.any():
        covariances = np.array([fit.covariance for fit in fits])
        covariances[~sizeable] = within = np.average(covariances, axis=0, weights=proportions * sizeable)
        return spectrum_of_matrices(data.counts, centres, within, covariances), fits

    residuals = (data.X - centres[data.codes])[data.counts[data.codes] > 1]
    if len(residuals) < FEWEST_ROWS:
        return within_spectrum(data, proportions, per_class), fits
    least = sum(weight * fit.least_variances for weight, fit in zip(proportions, fits, strict=True))
    pooled = replace(robust_fit(residuals, scatter), least_variances=least)
    shared = np.array([pooled.covariance] * data.n_classes) if per_class else None
    return spectrum_of_matrices(data.counts, centres + pooled.centre, pooled.covariance, shared), fits
