"""The minimum covariance determinant estimator."""

import numpy as np

from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import check_choice
from bayesreduce.scatter.base import Estimate, checked_fraction
from bayesreduce.scatter.determinant import determinant_objective, polish_boundary
from bayesreduce.scatter.ellipsoid import Ellipsoid
from bayesreduce.scatter.factors import (
    MCD_RAW_BIAS,
    MCD_REWEIGHTED_BIAS,
    consistency_factor,
    small_sample_factor,
)
from bayesreduce.scatter.scales import tightest_window
from bayesreduce.scatter.search import concentrate, fast_search, joined, polish
from bayesreduce.scatter.starts import deterministic_starts, safeguarded
from bayesreduce.scatter.subset import REWEIGHTING_LEVEL, BestSubset

_LONG_TABLE = 30_000


class MCD(BestSubset):
    """Minimum covariance determinant (Rousseeuw and Van Driessen 1999), with the factors of R's ``covMcd``.

    The raw estimate is the mean and covariance of the h rows whose covariance has the least determinant,
    scaled to be consistent at the normal. The final one comes from all rows within its 97.5% ellipsoid. It
    needs more than p + 1 rows, and several times p to be of use.

    Parameters
    ----------
    support_fraction : float, default=None
        The approximate proportion of samples in the subset, from 0.5 to 1, which is ``alpha`` in R. The
        default of 0.5 gives ``h = (n + p + 1) // 2`` and the highest breakdown point.
    starts : "random", "deterministic" or mask of rows, default="random"
        FAST-MCD, or the six starts of DetMCD, which draw no random numbers but may stop at a higher
        determinant. Rows that are believed to be regular give FAST-MCD one more start.
    n_starts : int, default=500
        The number of random starting subsets of FAST-MCD.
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
        The log determinant of that subset's sample covariance, with the divisor h - 1.

    References
    ----------
    .. [1] Rousseeuw and Van Driessen (1999), Technometrics 41, 212-223.
    .. [2] Hubert, Rousseeuw and Verdonck (2012), Journal of Computational and Graphical Statistics 21,
           618-637.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> X[:5] += 10
    >>> MCD(random_state=0).fit(X).predict(X[:7])
    array([-1, -1, -1, -1, -1,  1,  1])
    """

    def __init__(
        self,
        support_fraction: float | None = None,
        *,
        starts: str | Array = "random",
        n_starts: int = 500,
        cutoff: str | float = "calibrated",
        random_state: Seed = None,
    ) -> None:
        self.support_fraction = support_fraction
        self.starts = starts
        self.n_starts = n_starts
        self.cutoff = cutoff
        self.random_state = random_state

    def _estimate(self, X: Array) -> tuple[Estimate, Estimate]:
        if np.shape(self.starts) != (len(X),):
            check_choice(self.starts, "starts", ("random", "deterministic"))
        return super()._estimate(X)

    def _search_name(self) -> str:
        return "detmcd" if isinstance(self.starts, str) and self.starts == "deterministic" else "mcd"

    def _search(self, Z: Array, h: int, rng: np.random.Generator) -> Array:
        n, p = Z.shape
        if p == 1:
            order = np.argsort(Z[:, 0], kind="stable")
            start = tightest_window(Z[order, 0], h)
            return order[start : start + h]
        evaluate = determinant_objective(Z)
        if self._search_name() == "detmcd":
            return concentrate(evaluate, deterministic_starts(Z, h), n, h).best(1).subsets[0]
        # On a long table late steps only move the subset's edge, and there are no deep minima to leave.
        steps, restarts = (4, 0) if n > _LONG_TABLE else (200, min(self.n_starts // 5, max(6, 20_000 // n)))
        found = safeguarded(evaluate, fast_search(evaluate, n, h, p + 1, self.n_starts, rng, steps), Z, rng)
        if np.shape(self.starts) == (n,):  # not so once the search has moved into an exact fit
            found = joined([found, concentrate(evaluate, np.flatnonzero(self.starts)[None], n, h)]).best(10)
        if n > 600:
            return polish_boundary(Z, found.subsets[0], restarts, rng)
        return polish(evaluate, found, n, restarts, rng).subsets[0]

    def _raw_factor(self, distances: Array, h: int, p: int) -> float:
        n, fraction = len(distances), checked_fraction(self.support_fraction)
        return consistency_factor(p, h / n) * small_sample_factor(MCD_RAW_BIAS, n, p, fraction)

    def _reweighted_factor(self, n: int, kept: int, p: int) -> float:
        fraction = checked_fraction(self.support_fraction)
        return consistency_factor(p, REWEIGHTING_LEVEL) * small_sample_factor(
            MCD_REWEIGHTED_BIAS, n, p, fraction
        )

    def _objective(self, subset: Ellipsoid, distances: Array, h: int) -> float:
        return subset.log_determinant()
