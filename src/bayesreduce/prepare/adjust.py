"""Taking the effect of covariates, such as age or a plate, out of the other columns."""

import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from bayesreduce.core.blocks import take_rows
from bayesreduce.core.matrices import dense
from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_same_index, frequency_weights
from bayesreduce.core.words import locate, quoted
from bayesreduce.prepare.reading import as_table, check_finite, learn_types, matched_columns, read_cells


class Adjust(TransformerMixin, BaseEstimator):
    """Take from every other numeric column what a linear model of the named columns predicts.

    Each column's model is fitted by weighted least squares on the rows in which it was measured, and never
    sees the target. Missing values stay missing. The named columns are dropped, and text, dates and flags
    pass unchanged. A missing covariate gets the mean adjustment; so does an unknown level, with a warning.

    Parameters
    ----------
    columns : str, int, or a sequence of them
        The covariates' names or positions. A number or a date gets a slope, and text or a categorical gets an
        effect for each level. Plates that are numbered must therefore be given the type ``"category"``.

    Attributes
    ----------
    covariates_, adjusted_ : ndarray
        The positions of the named columns, and of those that are adjusted.
    coef_, intercept_ : ndarray of shape (n_terms, n_adjusted), and (n_adjusted,)
        The linear models. Their terms are the covariates' values and indicators, less ``means_``.

    Examples
    --------
    >>> table = pd.DataFrame({"plate": ["a", "a", "b", "b"], "lipid": [1.0, 3.0, 11.0, 13.0]})
    >>> Adjust("plate").fit_transform(table)["lipid"].round(9).tolist()
    [-1.0, 1.0, -1.0, 1.0]
    """

    def __init__(self, columns: Any) -> None:
        self.columns = columns

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn each column's linear model.

        Parameters
        ----------
        X : array or DataFrame
            The training table, with the covariates.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), optional
            The rows' frequencies.

        Returns
        -------
        Adjust
            The fitted transformer.
        """
        check_same_index(X, sample_weight=sample_weight)
        table = dense(as_table(X))
        weights = frequency_weights(sample_weight, table.shape[0])
        if not weights.all():
            table, weights = take_rows(table, np.flatnonzero(weights)), weights[weights > 0]
        self.types_, cells = learn_types(table, weights)
        self.n_features_in_, self.column_names_ = cells.shape[1], self.types_.names
        self.__dict__.pop("feature_names_in_", None)
        if self.column_names_:
            self.feature_names_in_ = np.array(self.column_names_, object)
        self.covariates_ = self._positions()
        is_adjusted = ~self.types_.is_date & ~np.isnan(cells).all(axis=0)
        is_adjusted[np.r_[self.covariates_, self.types_.categories]] = False
        if isinstance(table, pd.DataFrame):
            is_adjusted &= np.array([dtype.kind != "b" for dtype in table.dtypes])
        self.adjusted_ = np.flatnonzero(is_adjusted)
        if not len(self.adjusted_):
            raise ValueError(
                f"X has {self.n_features_in_} feature(s), and none besides the covariates is numeric, so "
                "there is nothing to adjust."
            )
        check_finite(cells, self.types_, table)
        terms = self._terms(cells)
        self.means_ = weights @ np.nan_to_num(terms) / np.maximum(weights @ ~np.isnan(terms), 1e-300)
        self._solve(np.nan_to_num(terms - self.means_), cells[:, self.adjusted_].astype(np.float64), weights)
        return self

    def _positions(self) -> Array:
        given = [self.columns] if np.ndim(self.columns) == 0 else list(self.columns)
        names, width = self.types_.named(range(self.n_features_in_)), self.n_features_in_
        for each in given or [[]]:
            is_position = isinstance(each, Integral) and not isinstance(each, bool) and 0 <= int(each) < width
            if not (is_position or isinstance(each, str)):
                raise ValueError(
                    f"columns holds names, or positions from 0 to {width - 1}; got {self.columns!r}."
                )
        return np.unique([locate([each], names)[0] if isinstance(each, str) else each for each in given])

    def _terms(self, cells: Array) -> Array:
        """Each covariate's values, or an indicator for each level. They are NaN where it is not known."""
        terms = []
        for position in self.covariates_:
            values, levels = cells[:, [position]].astype(np.float64), self.types_.levels[position]
            is_level = values == np.arange(len(levels or ()))
            terms.append(values if levels is None else np.where(values >= 0, is_level, np.nan))
        return np.hstack(terms)

    def _solve(self, terms: Array, values: Array, weights: Array) -> None:
        """One least-squares fit for each pattern of missing values."""
        self.coef_, self.intercept_ = np.zeros((terms.shape[1], values.shape[1])), np.zeros(values.shape[1])
        scales = np.where(np.ptp(terms, axis=0) > 0, np.ptp(terms, axis=0), np.inf)
        if np.linalg.matrix_rank(terms / scales) + 1 >= len(terms):
            raise ValueError(
                f"The covariates {quoted(self.types_.named(self.covariates_))} tell every row from every "
                f"other (n_samples={len(terms)}), so nothing would be left of the other columns."
            )
        patterns: dict[bytes, list[int]] = {}
        for column, is_known in enumerate(~np.isnan(values.T)):
            patterns.setdefault(is_known.tobytes(), []).append(column)
        for pattern, columns in patterns.items():
            rows = np.flatnonzero(np.frombuffer(pattern, bool))
            design, response, root = terms[rows], values[rows[:, None], columns], weights[rows, None] ** 0.5
            centre, mean = (np.average(part, axis=0, weights=weights[rows]) for part in (design, response))
            design = root * (design - centre) / scales * (np.ptp(design, axis=0) > 0)
            slopes = np.linalg.lstsq(design, root * (response - mean), rcond=1e-9)[0] / scales[:, None]
            self.coef_[:, columns], self.intercept_[columns] = slopes, mean - centre @ slopes
        self.rounding_ = 1e-13 * np.nanmax(np.abs(values), axis=0)

    def transform(self, X: Any) -> pd.DataFrame:
        """Adjust new rows by the models that were learnt at `fit`.

        Parameters
        ----------
        X : array or DataFrame
            Rows with the training table's columns.

        Returns
        -------
        DataFrame
            The columns other than the covariates, in their order, with residuals in place of the numbers.
        """
        check_is_fitted(self, "rounding_")
        table = dense(matched_columns(X, self))
        is_read = np.isin(np.arange(self.n_features_in_), np.r_[self.covariates_, self.adjusted_])
        cells = read_cells(table, self.types_, is_read)
        check_finite(cells, self.types_, table)
        frame = table if isinstance(table, pd.DataFrame) else pd.DataFrame(table).infer_objects()
        for position in np.intersect1d(self.covariates_, self.types_.categories):
            if len(unknown := frame.iloc[cells[:, position] < 0, position].astype(str).unique()):
                warnings.warn(
                    f"Column {quoted(self.types_.named([position]))} has levels that are unknown from "
                    f"training: {quoted(list(unknown))}. Their rows get the mean adjustment.",
                    stacklevel=3,
                )
        predicted = np.nan_to_num(self._terms(cells) - self.means_) @ self.coef_ + self.intercept_
        residuals = cells[:, self.adjusted_] - predicted
        # A column that the covariates determine must be constant, or a later step would magnify rounding.
        residuals[np.abs(residuals) <= self.rounding_] = 0
        others = np.flatnonzero(~is_read)
        result = pd.concat([pd.DataFrame(residuals, frame.index, copy=False), frame.iloc[:, others]], axis=1)
        result = result.iloc[:, np.argsort(np.r_[self.adjusted_, others])]
        result = result.set_axis(self.get_feature_names_out().tolist(), axis=1)
        result.attrs = frame.attrs
        return result

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns other than the covariates.

        Parameters
        ----------
        input_features : sequence of str, optional
            Names for the columns, if the training table had none.

        Returns
        -------
        ndarray of str
            The names, or ``x0, x1, ...`` by position in the training table.
        """
        check_is_fitted(self, "rounding_")
        return np.delete(np.array(self.types_.input_names(input_features), object), self.covariates_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = []
        return tags
