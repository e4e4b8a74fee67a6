"""How a fitted `TableModel` answers for new rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin, is_regressor
from sklearn.utils.metaestimators import available_if

from bayesreduce.core.process import kept_warning_filters
from bayesreduce.core.types import Array
from bayesreduce.core.validation import CheckedClassifierMixin, check_same_index
from bayesreduce.evaluation.positive import class_code
from bayesreduce.prepare.answers import classify_rows
from bayesreduce.tabular.encoder import TableEncoder


def inner_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class TablePredictionsMixin(CheckedClassifierMixin):
    """The predictions of `TableModel`, which supplies these attributes."""

    estimator_: Any
    encoder_: TableEncoder
    classes_: Array
    blank_posterior_: Array | None
    threshold: tuple[Any, float] | None
    corrected: Callable[..., Any]
    encode: Callable[..., Any]
    _framed: Callable[..., Any]

    @property
    def _encodes(self) -> bool:
        return "encoder_" in vars(self)

    @kept_warning_filters
    def _answer(self, method: str, X: Any) -> Array:
        table = self.corrected(X)
        if not self._encodes:
            return getattr(self.estimator_, method)(table)
        if is_regressor(self):
            return self.estimator_.predict(self._framed(self.encoder_.transform(table), table))
        rows = self.encoder_.encode(table)
        return classify_rows(
            method, self.estimator_, self.encoder_, rows, self._framed, self.blank_posterior_
        )

    def predict(self, X: Any) -> Array:
        """The most probable class of each row, or that which ``threshold`` gives; or the expected number.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            Rows with the training table's columns.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted labels.
        """
        if self.threshold is None:
            return self._answer("predict", X)
        return self.decide(self.predict_proba(X))

    @available_if(inner_has("predict_proba"))
    def decide(self, posteriors: Array) -> Array:
        """The class for each row of posteriors: the likeliest, unless ``threshold`` says otherwise.

        Parameters
        ----------
        posteriors : ndarray of shape (n_samples, n_classes)
            As from `predict_proba`, or their means over a specimen's rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        if self.threshold is not None:
            code, posteriors = class_code(self.threshold[0], self.classes_), np.array(posteriors)
            posteriors[:, code] = np.where(posteriors[:, code] >= self.threshold[1], np.inf, -np.inf)
        return self.classes_[posteriors.argmax(axis=1)]

    @available_if(inner_has("predict_interval"))
    def predict_interval(self, X: Any, level: float = 0.9) -> Array:
        """The estimator's intervals for new responses.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            Rows with the training table's columns.
        level : float
            The proportion of new responses that the intervals are to hold.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The lower and upper ends.
        """
        encoded = self.encode(X)
        return self.estimator_.predict_interval(encoded, level)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The proportion of rows that are classified correctly, or a regressor's R².

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            Rows with the training table's columns.
        y : array-like of shape (n_samples,)
            Their targets.
        sample_weight : array-like of shape (n_samples,), optional
            The rows' frequencies.

        Returns
        -------
        float
            The weighted score.
        """
        if not is_regressor(self):
            return super().score(X, y, sample_weight)
        check_same_index(X, y=y, sample_weight=sample_weight)
        return RegressorMixin.score(self, X, y, sample_weight)

    @available_if(inner_has("predict_proba"))
    def predict_proba(self, X: Any) -> Array:
        """Posteriors, averaged over what a row's missing values and unknown levels could be.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            Rows with the training table's columns.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            A column for each of ``classes_``.
        """
        return self._answer("predict_proba", X)

    @available_if(inner_has("predict_log_proba"))
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithms of `predict_proba`.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            Rows with the training table's columns.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            A column for each of ``classes_``.
        """
        return self._answer("predict_log_proba", X)

    @available_if(inner_has("is_novel"))
    @kept_warning_filters
    def is_novel(self, X: Any) -> Array:
        """Whether the estimator finds each row novel, or the row is blank.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            Rows with the training table's columns.

        Returns
        -------
        ndarray of bool, of shape (n_samples,)
            True for a novel row.
        """
        table = self.corrected(X)
        if not self._encodes:
            return self.estimator_.is_novel(table)
        rows = self.encoder_.encode(table)
        is_blank = rows.is_blank & (self.blank_posterior_ is not None)
        return self.estimator_.is_novel(self._framed(rows.features)) | is_blank
