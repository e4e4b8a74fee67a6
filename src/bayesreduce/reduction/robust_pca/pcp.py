"""Principal component pursuit: a table as a low-rank part plus sparse corruptions (Candes et al. 2011)."""

import math
import warnings
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bayesreduce.core.types import Array
from bayesreduce.core.validation import (
    check_between,
    check_choice,
    check_count,
    check_fit_input,
    check_n_components,
)
from bayesreduce.reduction.robust_pca.orthogonal import OrthogonalReducer
from bayesreduce.scatter.ellipsoid import principal_axes
from bayesreduce.scatter.scales import location_and_scale


class DenseCorruptionWarning(UserWarning):
    """Most cells of the sparse part are not zero: the table is not low-rank plus sparse."""


class Pursuit(NamedTuple):
    low_rank: Array
    sparse: Array
    rank: int
    rounds: int
    converged: bool


def shrink_singular_values(A: Array, threshold: float) -> tuple[Array, int]:
    """A tall matrix with its singular values lowered by ``threshold``, and its rank.

    The cross product gives singular values to 1e-8 of the largest, which is below any threshold used here.
    """
    squares, vectors = np.linalg.eigh(A.T @ A)
    kept = squares > threshold**2
    vectors = vectors[:, kept]
    return A @ (vectors * (1 - threshold / np.sqrt(squares[kept]))) @ vectors.T, int(kept.sum())


def pursue(M: Array, alpha: float, tol: float, max_iter: int) -> Pursuit:
    """Minimise ``|L|_* + alpha |S|_1`` with ``L + S = M``, by the inexact augmented Lagrangian method."""
    if len(M) < M.shape[1]:
        found = pursue(np.ascontiguousarray(M.T), alpha, tol, max_iter)
        return found._replace(low_rank=found.low_rank.T, sparse=found.sparse.T)
    unit = np.abs(M).max()
    if not unit:
        return Pursuit(np.zeros_like(M), np.zeros_like(M), 0, 0, True)
    M = M / unit
    norm, goal = math.sqrt(np.linalg.eigvalsh(M.T @ M)[-1]), tol * np.linalg.norm(M)
    mu = 1.25 / norm
    largest_mu = 1e7 * mu
    low_rank, dual = np.zeros_like(M), M / (mu * max(norm, 1 / alpha))  # the multipliers divided by mu
    rounds, converged = 0, False
    while rounds < max_iter and not converged:
        rounds += 1
        target = M + dual
        sparse = target - low_rank
        sparse -= np.clip(sparse, -alpha / mu, alpha / mu)
        target -= sparse
        low_rank, rank = shrink_singular_values(target, 1 / mu)
        target -= low_rank
        converged = bool(np.linalg.norm(target - dual) < goal)
        before, mu = mu, min(1.5 * mu, largest_mu)
        dual = target * (before / mu)
    return Pursuit(unit * low_rank, unit * sparse, rank, rounds, converged)


class PCP(OrthogonalReducer):
    """Principal component pursuit: robust PCA for cellwise outliers. `ROBPCA` is for outlying rows.

    ``transform`` projects rows on the row space of the low-rank part, along that part's principal axes. It
    does not clean the rows that it is given; the cleaned training rows are ``low_rank_``.

    Parameters
    ----------
    n_components : int, default=None
        The number of axes. The default is the rank of the low-rank part.
    alpha : float, default=None
        The weight of the sparse part's L1 norm; by default ``1 / sqrt(max(n_samples, n_features))``.
    scale : bool, default=False
        Decompose the columns centred by median and divided by MAD, which makes the result independent of
        units.
    tol : float, default=1e-7
        Stop when the two parts add up to the table within this relative error.
    max_iter : int, default=1000
        The maximum number of iterations.

    Attributes
    ----------
    low_rank_, sparse_ : ndarray of shape (n_samples, n_features)
        The two parts, in the units of X. They add up to X.
    rank_ : int
        The rank of the low-rank part.
    sparse_share_ : float
        The proportion of the sparse part's entries that are not zero.
    mean_, components_, explained_variance_ : ndarray
        The mean, principal axes and variances of the low-rank part.
    n_iter_ : int
        The number of iterations that were run.
    converged_ : bool
        Whether the tolerance was reached.

    References
    ----------
    .. [1] Candès, Li, Ma and Wright (2011), Journal of the ACM 58(3), 11.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(80, 2)) @ rng.normal(size=(2, 60))
    >>> X[3, 7] += 50
    >>> model = PCP().fit(X)
    >>> model.rank_, round(float(model.sparse_[3, 7]), 3)
    (2, 50.0)
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        alpha: float | None = None,
        scale: bool = False,
        tol: float = 1e-7,
        max_iter: int = 1000,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.scale = scale
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any = None) -> Self:
        """Decompose ``X`` into a low-rank part and a sparse part.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training samples.
        y : None, default=None
            Ignored. It is accepted for compatibility with scikit-learn.

        Returns
        -------
        self
            The fitted estimator.
        """
        rows = np.asarray(check_fit_input(self, X, ensure_min_samples=2), dtype=np.float64)
        check_choice(self.scale, "scale", (False, True))
        alpha = max(rows.shape) ** -0.5 if self.alpha is None else check_between(self.alpha, "alpha", 0)
        tol, max_iter = check_between(self.tol, "tol", 0, 1), check_count(self.max_iter, "max_iter")
        median, spread = location_and_scale(rows)
        centre, self.scale_ = (median, spread) if self.scale else (0.0, np.ones(len(spread)))
        found = pursue((rows - centre) / self.scale_, alpha, tol, max_iter)
        self.low_rank_, self.sparse_ = centre + self.scale_ * found.low_rank, self.scale_ * found.sparse
        self.rank_, self.n_iter_, self.converged_ = found.rank, found.rounds, found.converged
        self.sparse_share_ = float(np.mean(found.sparse != 0))
        self._warn()

        k = check_n_components(self.n_components, found.rank, "the rank of the low-rank part")
        row_space = np.linalg.svd(found.low_rank, full_matrices=False)[2][: found.rank]
        _, variances, rotation = principal_axes(found.low_rank @ row_space.T)
        self._set_axes(self.low_rank_.mean(axis=0), rotation[:k] @ row_space / self.scale_, spread)
        self.explained_variance_ = variances[:k]
        return self

    def _warn(self) -> None:
        if not self.converged_:
            warnings.warn(f"PCP did not converge in {self.n_iter_} rounds.", ConvergenceWarning, stacklevel=3)
        elif self.sparse_share_ > 0.5:
            warnings.warn(
                f"{self.sparse_share_:.0%} of the sparse part's cells are not zero, so the table is not "
                "low-rank plus sparse. ROBPCA suits noisy data better.",
                DenseCorruptionWarning,
                stacklevel=3,
            )
