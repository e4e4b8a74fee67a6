"""The orthogonalised Gnanadesikan-Kettenring estimator."""

import numpy as np

from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_choice, check_count
from bayesreduce.scatter.base import Estimate, RobustScatter, check_matrix_fits, checked_fraction
from bayesreduce.scatter.ellipsoid import SINGULAR, Ellipsoid, from_matrix, from_rows
from bayesreduce.scatter.factors import chi2_quantile, consistency_factor
from bayesreduce.scatter.rounding import DISCRETE_STEP, rounding_steps
from bayesreduce.scatter.scales import location_and_scale, pairwise_scatter, sorted_tau, standardise, tau

_MOST_COLUMNS_IF_WIDE = 1000
_EXACT_FRACTION = 0.75
_REJOINING_LEVEL = 0.999


def orthogonalised(Z: Array, n_passes: int) -> Ellipsoid:
    """The OGK ellipsoid of standardised columns, before it is scaled to the median distance."""
    p = Z.shape[1]
    back, scale = np.eye(p), np.ones(p)
    for _ in range(n_passes):
        vectors = np.linalg.eigh(pairwise_scatter(Z / scale, sorted_tau))[1]
        Z, back = Z / scale @ vectors, back * scale @ vectors
        spread = location_and_scale(Z, sorted_tau, constant=0.0)[1]
        real = spread**2 > SINGULAR
        scale = np.where(real, spread, 1.0)
    root = back * np.where(real, spread, 0.0)
    return from_matrix(back @ tau(Z)[0], root @ root.T)


class OGK(RobustScatter):
    """The orthogonalised Gnanadesikan-Kettenring estimator (Maronna and Zamar 2002), with tau scales.

    It builds the scatter from robust scales of sums and differences of columns, with no search and no random
    numbers. Time grows with ``n * p**2``; the limit is 5,000 columns, or 1,000 if they outnumber the rows.

    Parameters
    ----------
    support_fraction : float, default=None
        The proportion of clean Gaussian samples that reweighting keeps, which is ``beta`` in R. The default
        is 0.9.
    n_passes : int, default=2
        The number of orthogonalisation steps.
    consistent : bool, default=True
        Scale the final covariance to be consistent at the normal. False gives R's ``CovOgk``, which is too
        small.
    cutoff : {"calibrated", "chi2"} or float, default="calibrated"
        How the cutoff on the squared distances is set. See `RobustScatter`, which also lists the shared
        attributes and methods.

    References
    ----------
    .. [1] Maronna and Zamar (2002).

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> X[:5] += 10
    >>> OGK().fit(X).predict(X[:7])
    array([-1, -1, -1, -1, -1,  1,  1])
    """

    rows_per_column = 2

    def __init__(
        self,
        support_fraction: float | None = None,
        *,
        n_passes: int = 2,
        consistent: bool = True,
        cutoff: str | float = "calibrated",
    ) -> None:
        self.support_fraction = support_fraction
        self.n_passes = n_passes
        self.consistent = consistent
        self.cutoff = cutoff

    def _estimate(self, X: Array) -> tuple[Estimate, Estimate]:
        level = checked_fraction(self.support_fraction, 0.9)
        check_choice(self.consistent, "consistent", (True, False))
        check_count(self.n_passes, "n_passes")
        check_matrix_fits(X, "OGK")
        if X.shape[1] > max(len(X), _MOST_COLUMNS_IF_WIDE):
            raise ValueError(
                f"OGK takes at most {_MOST_COLUMNS_IF_WIDE} columns when they outnumber the rows, and got "
                f"{X.shape[1]} for {len(X)} rows. Use MRCD."
            )
        Z, centre, scale = standardise(X, sorted_tau)
        raw = orthogonalised(Z, self.n_passes)
        distances = raw.distances(Z)
        kept, median = np.isfinite(distances), np.median(distances)
        if median < np.inf and raw.rank:
            factor = median / chi2_quantile(raw.rank, 0.5)
            kept = distances <= factor * chi2_quantile(raw.rank, level)
            raw = raw.inflated(factor if factor > SINGULAR else 1.0)
        # A tied column's scale comes from the rows off the tie, which therefore hide themselves.
        steps = rounding_steps(Z)
        discrete = steps > DISCRETE_STEP
        on_ties = ~Z[:, (np.mean(Z == 0, axis=0) >= _EXACT_FRACTION) & ~discrete].any(axis=1)
        if on_ties.mean() >= _EXACT_FRACTION:
            kept &= on_ties
        raw_estimate = Estimate(raw.in_units(centre, scale), kept)
        final = from_rows(Z[kept])
        if final.rank == raw.rank > 0:
            weight = consistency_factor(raw.rank, level) if self.consistent else 1 - 1 / kept.sum()
            return raw_estimate, Estimate(final.inflated(weight).in_units(centre, scale), kept, weight)
        if final.rank and kept.sum() <= raw.rank:
            return raw_estimate, raw_estimate
        if final.rank and discrete.any():  # the rows kept lie on a flat, which ordinary steps may leave
            wider = from_matrix(final.location, final.matrix() + np.diag(discrete * steps**2 / 4))
            kept = wider.distances(Z) <= chi2_quantile(wider.rank, _REJOINING_LEVEL)
            final = from_rows(Z[kept])
        return raw_estimate, Estimate(final.in_units(centre, scale), kept, 1.0)
