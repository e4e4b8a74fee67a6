"""The minimum volume ellipsoid estimator."""

import numpy as np

from bayesreduce.core.types import Array, Seed
from bayesreduce.scatter.determinant import determinant_objective
from bayesreduce.scatter.ellipsoid import Ellipsoid
from bayesreduce.scatter.factors import chi2_quantile, consistency_factor
from bayesreduce.scatter.search import fast_search, polish
from bayesreduce.scatter.starts import safeguarded
from bayesreduce.scatter.subset import BestSubset


def log_volume(log_determinant: Array | float, distances: Array, h: int, p: int) -> Array:
    """Log volume, up to a constant, of each ellipsoid when inflated to cover h rows."""
    radius = np.partition(distances, h - 1)[..., h - 1]
    return 0.5 * (log_determinant + p * np.log(np.maximum(radius, 1e-12)))


class MVE(BestSubset):
    """Minimum volume ellipsoid (Rousseeuw 1985), scaled and reweighted as in R's ``CovMve``.

    The search looks for the h rows whose mean and covariance give the smallest ellipsoid that covers h rows.
    `MCD` resists as many outliers and is more precise. Both need more than p + 1 rows.

    Parameters
    ----------
    support_fraction : float, default=None
        The approximate proportion of samples in the subset, from 0.5 to 1, which is ``alpha`` in R. The
        default of 0.5 gives ``h = (n + p + 1) // 2`` and the highest breakdown point.
    n_starts : int, default=500
        The number of random starting subsets. A table of up to 300 entries gets up to eight times as many.
    cutoff : {"calibrated", "chi2"} or float, default="calibrated"
        How the cutoff on the squared distances is set. See `RobustScatter`, which also lists the shared
        attributes and methods.
    random_state : int, Generator or None, default=None
        The seed of the random draws. Pass an integer for a reproducible result.

    Attributes
    ----------
    h_ : int
        The size of the best subset, ``raw_support_``.
    objective_ : float
        ``log det(C) / 2 + p * log(h-th least squared distance) / 2``, where C is that subset's covariance.

    References
    ----------
    .. [1] Rousseeuw (1985).
    .. [2] Van Aelst and Rousseeuw (2009), WIREs Computational Statistics 1, 71-82.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> X[:5] += 10
    >>> MVE(random_state=0).fit(X).predict(X[:7])
    array([-1, -1, -1, -1, -1,  1,  1])
    """

    def __init__(
        self,
        support_fraction: float | None = None,
        *,
        n_starts: int = 500,
        cutoff: str | float = "calibrated",
        random_state: Seed = None,
    ) -> None:
        self.support_fraction = support_fraction
        self.n_starts = n_starts
        self.cutoff = cutoff
        self.random_state = random_state

    def _search_name(self) -> str:
        return "mve"

    def _search(self, Z: Array, h: int, rng: np.random.Generator) -> Array:
        n, p = Z.shape
        determinants = determinant_objective(Z)

        def evaluate(subsets: Array, pool: Array | None) -> tuple[Array, Array]:
            log_determinants, distances = determinants(subsets, pool)
            covered = -(-distances.shape[1] * h // n)
            return log_volume(log_determinants, distances, covered, p), distances

        # The objective is rough, and on a small table more starts cost next to nothing.
        n_starts = self.n_starts * int(np.clip(600 // (n * p), 1, 8))
        found = safeguarded(evaluate, fast_search(evaluate, n, h, p + 1, n_starts, rng), Z, rng)
        return polish(evaluate, found, n, min(self.n_starts, 40_000 // n), rng).subsets[0]

    def _raw_factor(self, distances: Array, h: int, p: int) -> float:
        fraction = h / len(distances)
        return float(np.quantile(distances, fraction)) / chi2_quantile(p, fraction) if fraction < 1 else 1.0

    def _reweighted_factor(self, n: int, kept: int, p: int) -> float:
        return consistency_factor(p, kept / n)

    def _objective(self, subset: Ellipsoid, distances: Array, h: int) -> float:
        return float(log_volume(subset.log_determinant(), distances, h, len(subset.scale)))
