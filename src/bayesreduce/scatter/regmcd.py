"""The regularised MCD: a penalised likelihood on the best subset."""

import math

import numpy as np
from scipy.sparse.csgraph import connected_components

from bayesreduce.core.jit import REORDER_SUMS, compiled
from bayesreduce.core.threads import thread_map
from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_between, check_choice
from bayesreduce.scatter.base import (
    Estimate,
    RobustScatter,
    check_matrix_fits,
    checked_fraction,
    mask_of,
)
from bayesreduce.scatter.ellipsoid import Ellipsoid, from_matrix, principal_axes
from bayesreduce.scatter.factors import chi2_quantile
from bayesreduce.scatter.scales import sorted_qn, standardise
from bayesreduce.scatter.search import concentrate
from bayesreduce.scatter.starts import deterministic_starts

_FOLDS = 10
_MOST_COLUMNS_FOR_LASSO = 250


@compiled(fastmath=REORDER_SUMS)
def _graphical_lasso(S: Array, alpha: float) -> Array:
    """The covariance of the graphical lasso with a penalised diagonal, by block coordinate descent."""
    p = len(S)
    W, coefficients, fitted = S.copy(), np.zeros((p, p)), np.empty(p)
    for j in range(p):
        W[j, j] += alpha
    for _ in range(200):
        change = 0.0
        for j in range(p):
            beta = coefficients[j]
            for i in range(p):
                fitted[i] = 0.0
            for k in range(p):
                if beta[k] != 0:
                    for i in range(p):
                        fitted[i] += beta[k] * W[k, i]
            for _ in range(1000):
                largest = 0.0
                for k in range(p):
                    free = S[j, k] - fitted[k] + beta[k] * W[k, k]
                    new = 0.0 if k == j or abs(free) <= alpha else (free - np.copysign(alpha, free)) / W[k, k]
                    step = new - beta[k]
                    if step != 0:
                        beta[k] = new
                        largest = max(largest, abs(step) * W[k, k])
                        for i in range(p):
                            fitted[i] += step * W[k, i]
                if largest < 1e-4 * alpha:
                    break
            for k in range(p):
                if k != j:
                    change = max(change, abs(W[j, k] - fitted[k]))
                    W[j, k] = W[k, j] = fitted[k]
        if change < 1e-3 * alpha:
            break
    return W


def sparse_precision_fit(rows: Array, alpha: float) -> tuple[float, Ellipsoid]:
    """Minus the L1-penalised log likelihood at its optimum, and the fit."""
    mean = rows.mean(axis=0)
    centred = rows - mean
    S = centred.T @ centred / len(rows)
    W = np.diag(np.diag(S) + alpha)
    labels = connected_components(np.abs(S) > alpha, directed=False)[1]  # the solution has these blocks
    for label in np.flatnonzero(np.bincount(labels) > 1):
        block = np.ix_(labels == label, labels == label)
        W[block] = _graphical_lasso(S[block], alpha)
    fit = from_matrix(mean, W)
    return (np.inf if fit.is_flat else fit.log_determinant() + len(S)), fit


def ridge_precision_fit(rows: Array, alpha: float) -> tuple[float, Ellipsoid]:
    """Minus the L2-penalised log likelihood at its optimum, and the fit, without a p x p matrix."""
    h, p = rows.shape
    mean, variances, axes = principal_axes(rows)
    spectrum = np.r_[variances * (h - 1) / h, np.zeros(p - len(axes))]
    fitted = (np.sqrt(spectrum**2 + 8 * alpha) + spectrum) / 2
    objective = np.sum(np.log(fitted) + spectrum / fitted + alpha / fitted**2)
    return float(objective), Ellipsoid(mean, np.ones(p), axes, fitted[: len(axes)], math.sqrt(2 * alpha))


_PENALISED_FITS = {"l1": sparse_precision_fit, "l2": ridge_precision_fit}


class RegularizedMCD(RobustScatter):
    """The regularised MCD (Gschwandtner and Filzmoser 2013): a penalised precision matrix on the best subset.

    On columns standardised by median and Qn, it maximises
    ``log det(P) - mean squared distance - alpha * penalty(P)`` over the precision P and subsets of h rows.
    The raw scatter is the inverse of P; the final one is scaled so that the median distance is chi-square's.
    There may be more columns than rows.

    Parameters
    ----------
    support_fraction : float, default=0.75
        From 0.5 to 1; the subset has ``floor(support_fraction * n)`` rows.
    alpha : float, default=0.5
        The penalty's weight. It shrinks correlations at any n, so lower it for outliers that only break a
        correlation.
    penalty : "auto", "l1" or "l2", default="auto"
        The sum of absolute entries (the graphical lasso; at most 5,000 columns), or of squared entries (a
        closed form with no p x p matrix). "auto" is "l1" up to 250 columns and "l2" beyond.
    cutoff : {"calibrated", "chi2"} or float, default="calibrated"
        How the cutoff on the squared distances is set. See `RobustScatter`, which also lists the shared
        attributes and methods.

    Attributes
    ----------
    h_ : int
        The size of the subset.
    penalty_ : str
        The penalty that was used.
    objective_ : float
        The negative of the criterion above.
    correction_ : float
        The ratio of the final scatter to the raw one.

    References
    ----------
    .. [1] Gschwandtner and Filzmoser (2013), "Outlier detection in high dimension using regularization".

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(40, 60))
    >>> X[:5] += 10
    >>> RegularizedMCD().fit(X).predict(X[:7])
    array([-1, -1, -1, -1, -1,  1,  1])
    """

    def __init__(
        self,
        support_fraction: float | None = 0.75,
        *,
        alpha: float = 0.5,
        penalty: str = "auto",
        cutoff: str | float = "calibrated",
    ) -> None:
        self.support_fraction = support_fraction
        self.alpha = alpha
        self.penalty = penalty
        self.cutoff = cutoff

    def _estimate(self, X: Array) -> tuple[Estimate, Estimate]:
        n, p = X.shape
        check_between(self.alpha, "alpha", 0)
        check_choice(self.penalty, "penalty", ("auto", *_PENALISED_FITS))
        self.penalty_ = self.penalty
        if self.penalty == "auto":
            self.penalty_ = "l1" if p <= _MOST_COLUMNS_FOR_LASSO else "l2"
        if self.penalty_ == "l1":
            check_matrix_fits(X, "The graphical lasso")
        self.h_ = h = max(2, math.floor(checked_fraction(self.support_fraction, 0.75) * n + 1e-9))
        Z, centre, scale = standardise(X, sorted_qn)
        known: dict[bytes, tuple[float, Array]] = {}

        def evaluate(subsets: Array, pool: Array | None) -> tuple[Array, Array]:
            for subset in subsets:  # the starts soon meet, and a fit is dear
                if subset.tobytes() not in known:
                    objective, fit = _PENALISED_FITS[self.penalty_](Z[subset], float(self.alpha))
                    known[subset.tobytes()] = objective, fit.distances(Z)
            objectives, distances = zip(*(known[subset.tobytes()] for subset in subsets), strict=True)
            return np.array(objectives), np.array(distances)

        subset = concentrate(evaluate, deterministic_starts(Z, h), n, h, max_steps=10).best(1).subsets[0]
        self.objective_, raw = _PENALISED_FITS[self.penalty_](Z[subset], float(self.alpha))
        self.correction_ = float(np.median(raw.distances(Z))) / chi2_quantile(p, 0.5) or 1.0
        raw, support = raw.in_units(centre, scale), mask_of(subset, n)
        return Estimate(raw, support), Estimate(raw.inflated(self.correction_), support)

    def _deleted_distances(self, X: Array, final: Estimate) -> Array:
        # A penalised fit has no deletion formula, so the support is left out a tenth at a time.
        deleted = self.dist_.copy()
        members = np.flatnonzero(final.support)
        members = members[np.argsort(deleted[members].astype(np.float32), kind="stable")]
        Z = standardise(X, sorted_qn)[0]

        def refit(fold: int) -> None:
            left_out = members[fold::_FOLDS]
            fit = _PENALISED_FITS[self.penalty_](Z[np.setdiff1d(members, left_out)], float(self.alpha))[1]
            deleted[left_out] = fit.distances(Z[left_out]) / self.correction_

        thread_map(refit, range(min(_FOLDS, len(members))))
        return deleted

    def _is_regularised(self) -> bool:
        return True
