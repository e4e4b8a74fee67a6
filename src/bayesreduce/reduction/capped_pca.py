"""The PCA step of the tables' "with PCA" columns."""

from typing import Any

import numpy as np

from bayesreduce.core.validation import check_fit_input, check_training
from bayesreduce.core.whitening import fit_whitening
from bayesreduce.reduction.base import LinearReducer


class CappedPCA(LinearReducer):
    """The fewest principal components that hold ``variance``, but fewer than the smallest class has rows.

    Under that cap every class covariance can have full rank, which the Chernoff criterion, IDA and the
    quadratic classifier need in their textbook forms. The labels serve only to count the classes' rows.
    Without labels there is no cap.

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

    def fit(self, X: Any, y: Any = None) -> "CappedPCA":
        """Fit the principal components.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training samples.
        y : array-like of shape (n_samples,), optional
            The class labels, which are used only to find the size of the smallest class.

        Returns
        -------
        self
            The fitted estimator.
        """
        if not 0 < self.variance <= 1:
            raise ValueError(f"variance must be a proportion above 0 and at most 1; got {self.variance!r}.")
        data = None if y is None else check_training(self, X, y)
        X = check_fit_input(self, X) if data is None else data.X
        span = fit_whitening(X, np.ones(len(X)), shrinkage=0.0, scale=np.ones(X.shape[1]))
        held = np.cumsum(span.variances)
        enough = np.searchsorted(held, self.variance * held[-1]) + 1
        n_components = int(enough if data is None else max(1, min(enough, data.counts.min() - 1)))
        self._set_axes(span.mean, span.axes[:, :n_components].T, X.std(axis=0))
        return self
