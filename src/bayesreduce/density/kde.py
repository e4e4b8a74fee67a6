"""The kernel density estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, DensityMixin

from bayesreduce.core.blocks import map_rows
from bayesreduce.core.types import Array
from bayesreduce.core.validation import (
    Labelled,
    check_bandwidth,
    check_fit_input,
    check_new_rows,
    check_same_index,
    frequency_weights,
)
from bayesreduce.density.bandwidth import safe_plugin, scott_bandwidth
from bayesreduce.density.sums import fit_sums
from bayesreduce.density.support import fit_support, is_inside, log_jacobian, to_line

BANDWIDTH_RULES = {"plugin": safe_plugin, "scott": scott_bandwidth}


class KernelDensity(DensityMixin, BaseEstimator):
    """A density estimate with an isotropic Gaussian kernel, in any dimension and right in the tails.

    Parameters
    ----------
    bandwidth : "plugin", "scott" or float
        The kernel's standard deviation in the units of X, or a rule for it. See `plugin_bandwidth`.
    bounds : (low, high), or one such pair for each feature, optional
        The support; None leaves a side open. Bounded features are mapped onto the line by logarithms, and the
        bandwidth applies there.

    Attributes
    ----------
    bandwidth_ : float

    References
    ----------
    Silverman, B. W. (1986). Density Estimation for Statistics and Data Analysis. Chapman and Hall.

    Examples
    --------
    >>> KernelDensity(bandwidth=1).fit([[0.0]]).score_samples([[50.0]]).round(3).tolist()
    [-1250.919]
    """

    def __init__(self, bandwidth: float | str = "plugin", *, bounds: Any = None) -> None:
        self.bandwidth = bandwidth
        self.bounds = bounds

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Choose the bandwidth and store the rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), optional
            Frequencies: a weight of 3 equals three copies of the row.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_bandwidth(self.bandwidth, tuple(BANDWIDTH_RULES))
        check_same_index(X, sample_weight=sample_weight)
        X = check_fit_input(self, X)
        # On a long table, filling arrays with constants would take as long as the estimate.
        weights, total = np.broadcast_to(1.0, len(X)), float(len(X))
        if sample_weight is not None:
            weights = frequency_weights(sample_weight, len(X))
            X, weights, total = X[weights > 0], weights[weights > 0], weights.sum()
        self.support_ = fit_support(self.bounds, X)
        Z = np.ascontiguousarray(to_line(X, self.support_), np.float64)
        rule = self.bandwidth
        self.bandwidth_ = h = BANDWIDTH_RULES[rule](Z, weights) if isinstance(rule, str) else float(rule)
        if not h:
            raise ValueError(
                "X holds one sample, or identical ones, which suggest no bandwidth. Give a number."
            )
        self.sums_ = fit_sums(Labelled(Z, np.broadcast_to(np.intp(0), len(Z)), weights, 1), h**-2)
        self.log_norm_ = float(np.log(total) + Z.shape[1] * np.log(h * np.sqrt(2 * np.pi)))
        return self

    def score_samples(self, X: Any) -> Array:
        """Compute the log-density at each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, with the columns that the estimator was fitted on.

        Returns
        -------
        ndarray of shape (n_samples,)
            The log-densities; minus infinity outside the bounds.
        """
        return map_rows(self._log_density, check_new_rows(self, X))

    def score(self, X: Any, y: Any = None) -> float:
        """Compute the total log-likelihood of the rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, with the columns that the estimator was fitted on.
        y : None
            Ignored.

        Returns
        -------
        float
            The sum of the log-densities.
        """
        return float(self.score_samples(X).sum())

    def _log_density(self, X: Array) -> Array:
        if self.support_ is None:
            return self.sums_.logs(X)[0] - self.log_norm_
        logs, inside = np.full(len(X), -np.inf), is_inside(X, self.support_)
        if inside.any():
            on_line = self.sums_.logs(to_line(X[inside], self.support_))[0]
            logs[inside] = on_line + log_jacobian(X[inside], self.support_) - self.log_norm_
        return logs
