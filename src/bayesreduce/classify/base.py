"""What all Bayes classifiers share: from log scores to posteriors and labels."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator

from bayesreduce.core.blocks import map_rows
from bayesreduce.core.types import Array
from bayesreduce.core.validation import CheckedClassifierMixin, check_new_rows


def log_posteriors(scores: Array) -> Array:
    """Normalise each row of log scores, without leaving log space."""
    shifted = scores - scores.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def log_priors(priors: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(priors)


class BayesClassifier(CheckedClassifierMixin, BaseEstimator):
    """A classifier defined by ``_log_scores``: log prior plus log density, up to a constant in each row."""

    classes_: Array

    def _log_scores(self, X: Array) -> Array:
        raise NotImplementedError

    def _decisive_scores(self, X: Array) -> Array:
        """`_log_scores`, except that a class of negligible probability may score too low."""
        return self._log_scores(X)

    def predict_log_proba(self, X: Any) -> Array:
        """Compute the log of each class's posterior probability.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, with the columns that the estimator was fitted on.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The log posteriors, in the order of ``classes_``.
        """
        return map_rows(lambda block: log_posteriors(self._log_scores(block)), check_new_rows(self, X))

    def predict_proba(self, X: Any) -> Array:
        """Compute each class's posterior probability.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, with the columns that the estimator was fitted on.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The posteriors, in the order of ``classes_``.
        """
        rows = check_new_rows(self, X)
        return map_rows(lambda block: softmax(self._decisive_scores(block), axis=1), rows)

    def predict(self, X: Any) -> Array:
        """Predict the most probable class of each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, with the columns that the estimator was fitted on.

        Returns
        -------
        ndarray of shape (n_samples,)
            The class labels.
        """
        codes = map_rows(lambda block: self._decisive_scores(block).argmax(axis=1), check_new_rows(self, X))
        return self.classes_[codes]
