"""Any of the methods as a scikit-learn regressor."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import check_fit_input, check_new_rows, check_same_index
from bayesreduce.regression.catalogue import configured
from bayesreduce.regression.problem import dependent_columns


class RobustRegressor(RegressorMixin, BaseEstimator):
    """A linear model fitted by any method of ``bayesreduce.regression``.

    Parameters
    ----------
    method : str, default="lts"
        A name in ``METHODS``. A method that only flags rows gives least squares on the others.
    options : dict, default=None
        That method's keyword arguments.
    fit_intercept : bool, default=True
        Whether to fit an intercept.
    random_state : int, RandomState, Generator or None, default=None
        The seed of a method that draws random numbers.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        A column that is constant or a combination of earlier ones, as after one-hot encoding, gets 0.
    intercept_ : float
        The constant term of the model.
    is_outlier_, scores_ : ndarray of shape (n_samples,)
        The training rows' flags and scores.

    Examples
    --------
    >>> X, y = [[1], [2], [3], [4], [5], [6], [7]], [3, 5, 7, 30, 11, 13, 15]
    >>> RobustRegressor("lts", random_state=0).fit(X, y).predict([[10]]).round(6)
    array([21.])
    """

    def __init__(
        self,
        method: str = "lts",
        options: Mapping[str, Any] | None = None,
        *,
        fit_intercept: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.method = method
        self.options = options
        self.fit_intercept = fit_intercept
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the linear model and flag the outliers among the training samples.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training samples.
        y : array-like of shape (n_samples,)
            The response.

        Returns
        -------
        self
            The fitted estimator.
        """
        run = configured(self.method, self.options, self.random_state)
        X, y = check_fit_input(self, X, y, y_numeric=True, ensure_min_samples=3)
        X = X.astype(np.float64, copy=False)
        if len(X) <= X.shape[1]:  # the surplus columns would pass for redundant ones
            raise ValueError(f"Too few rows: n_samples={len(X)} cannot determine {X.shape[1]} coefficients.")
        used = ~dependent_columns(X, bool(self.fit_intercept))
        result = run(X[:, used], y, intercept=self.fit_intercept)
        self.coef_ = np.zeros(X.shape[1])
        self.coef_[used], self.intercept_ = result.coef, result.intercept
        self.is_outlier_, self.scores_ = result.is_outlier, result.scores
        return self

    def predict(self, X: Any) -> Array:
        """Predict the response.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples, one in each row.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predictions, ``X @ coef_ + intercept_``.
        """
        return check_new_rows(self, X) @ self.coef_ + self.intercept_

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Compute the coefficient of determination of the predictions.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples, one in each row.
        y : array-like of shape (n_samples,)
            The true response.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each sample.

        Returns
        -------
        float
            The coefficient of determination, which is 1 for perfect predictions.
        """
        check_same_index(X, y=y, sample_weight=sample_weight)
        return super().score(X, y, sample_weight)
