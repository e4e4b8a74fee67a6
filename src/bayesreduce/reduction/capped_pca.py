"""The PCA step of the tables' "with PCA" columns."""

from typing import Any

import numpy as np

from bayesreduce.core.validation import check_training
from bayesreduce.core.whitening import fit_whitening
from bayesreduce.reduction.base import SupervisedReducer


class CappedPCA(SupervisedReducer):
    """The fewest principal components that hold ``variance``, but fewer than the smallest class has rows.

    Under that cap every class covariance can have full rank, which the Chernoff criterion, IDA and the
    quadratic classifier need in their textbook forms. The labels serve only to count the classes' rows.

    Parameters
    ----------
    variance : float, default=0.99
        The proportion of the variance that the components should explain, above 0 and at most 1.

    Examples
    --------
    >>> from bayesreduce import datasets
    >>> CappedPCA().fit(*datasets.load("srbct")).n_components_
    10
    """

    def __init__(self, variance: float = 0.99):
        self.variance = variance

    def fit(self, X: Any, y: Any) -> "CappedPCA":
        """Fit the principal components.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training samples.
        y : array-like of shape (n_samples,)
            The class labels, which are used only to find the size of the smallest class.

        Returns
        -------
        self
            The fitted estimator.
        """
        if not 0 < self.variance <= 1:
            raise ValueError(f"variance must be a proportion above 0 and at most 1; got {self.variance!r}.")
        data = check_training(self, X, y)
        span = fit_whitening(data.X, data.weights, shrinkage=0.0, scale=np.ones(data.X.shape[1]))
        held = np.cumsum(span.variances)
        enough = np.searchsorted(held, self.variance * held[-1]) + 1
        n_components = max(1, min(enough, int(data.counts.min()) - 1))
        self._set_axes(span.mean, span.axes[:, :n_components].T, data.X.std(axis=0))
        return self
