"""A model together with the encoding of its table: what ``bayesreduce fit`` saves."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from bayesreduce.core.process import kept_warning_filters
from bayesreduce.core.routing import final_step, fit_with
from bayesreduce.core.tables import column_names, row_index
from bayesreduce.core.target import read_numbers
from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_same_index, frequency_weights
from bayesreduce.core.words import locate
from bayesreduce.prepare import Adjust
from bayesreduce.prepare.reading import as_table, matched_columns
from bayesreduce.prepare.spectra import Spectra
from bayesreduce.tabular.encoder import TableEncoder
from bayesreduce.tabular.pairing import Pairing
from bayesreduce.tabular.predictions import TablePredictionsMixin, inner_has


def _with_attrs(table: Any, given: Any) -> Any:
    """The table with the file's units, and its order of day and month."""
    if isinstance(given, pd.DataFrame) and isinstance(table, pd.DataFrame):
        table.attrs = given.attrs
    return table


class TableModel(TablePredictionsMixin, BaseEstimator):
    """A classifier or a regressor that takes tables with missing values, categories and extra columns.

    It acts as a pipeline of `TableEncoder` and ``estimator`` that also passes on ``groups``, ``is_novel``,
    ``loadings`` and the estimator's fitted attributes. Those refer to the columns of `encode`. An estimator
    that takes text and missing values itself, as `BPF` does, gets the columns as they are. For any other, the
    posteriors of a row are averaged over what its missing values and unknown levels could be.

    Parameters
    ----------
    estimator : classifier or regressor
        It is cloned at `fit`.
    preparation : transformer, optional
        Applied first, such as `Spectra`. It must keep the table's columns.
    target, file_columns : str and list of str, optional
        The training file's target and all its columns, by which the commands read a file without a header.
    paired : str, optional
        The column of subjects. Each subject's rows are then centred, here and in new rows, which must
        therefore come two or more to a subject. The column is no feature, and gives the default groups.
    adjust : list of str, optional
        Columns whose effect `Adjust` then takes out of the others. The estimator's ``required_features`` stay
        as they are; otherwise the named columns are no features.
    threshold : (class, float), optional
        `predict` gives this class from this posterior on, and the likeliest of the others below it.
    has_markers : bool
        Whether ``bayesreduce fit`` found that the other columns add to the required ones, for its reports.

    Attributes
    ----------
    estimator_, preparation_, pairing_, adjustment_ : the fitted parts, or None
    encoder_ : TableEncoder, or the estimator's own
    kept_, sources_ : ndarray
        The input column behind each column of `corrected`, and of `encode`.
    needed_ : ndarray or None
        Whether new rows need each input column; None if they need all.
    blank_posterior_ : ndarray or None
        The priors, which a wholly blank row gets; None leaves such rows to the estimator.

    Examples
    --------
    >>> from bayesreduce import LinearBayes
    >>> table = pd.DataFrame({"dose": [1, 2, None, 8, 9, 7], "site": list("abaabb")})
    >>> model = TableModel(LinearBayes()).fit(table, ["ill"] * 3 + ["cured"] * 3)
    >>> model.predict(pd.DataFrame({"site": ["b"], "note": ["new"], "Dose": [8.5]})).tolist()
    ['cured']
    """

    def __init__(
        self,
        estimator: Any,
        *,
        preparation: Any = None,
        target: str | None = None,
        file_columns: list[str] | None = None,
        paired: str | None = None,
        adjust: list[str] | None = None,
        threshold: tuple[Any, float] | None = None,
        has_markers: bool = False,
    ) -> None:
        self.estimator = estimator
        self.preparation = preparation
        self.target = target
        self.file_columns = file_columns
        self.paired = paired
        self.adjust = adjust
        self.threshold = threshold
        self.has_markers = has_markers

    @kept_warning_filters
    def fit(self, X: Any, y: Any, *, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit to a table. Weights and groups go by name only, so that neither is taken for the other.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            The training table.
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), optional
            The rows' frequencies.
        groups : array-like of shape (n_samples,), optional
            Rows with the same label are held out together.

        Returns
        -------
        TableModel
            The fitted model.
        """
        check_same_index(X, y=y, sample_weight=sample_weight, groups=groups)
        # The encoded table need not keep the index.
        y, sample_weight, groups = (
            part if row_index(part) is None else np.asarray(part) for part in (y, sample_weight, groups)
        )
        table, tags = as_table(X), get_tags(self.estimator).input_tags
        for name in ("encoder_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        self.n_features_in_, self.column_names_ = table.shape[1], column_names(table)
        if self.column_names_:
            self.feature_names_in_ = np.array(self.column_names_, object)
        if (self.paired or self.adjust) and not self.column_names_:
            raise ValueError("paired and adjust name columns, but X has no names. Pass a DataFrame.")
        self.preparation_ = None if self.preparation is None else clone(self.preparation)
        self.pairing_, self.adjustment_, given = None, None, table
        if self.preparation_ is not None:
            table = _with_attrs(self.preparation_.fit_transform(table, y), given)
        if self.paired:
            self.pairing_ = Pairing(self.paired).fit(table := table.set_axis(self.column_names_, axis=1), y)
            groups = self.pairing_.subjects(table) if groups is None else groups
            table = _with_attrs(self.pairing_.transform(table), given)
        if self.adjust:
            self.adjustment_ = Adjust(self.adjust).fit(table, sample_weight=sample_weight)
            table = _with_attrs(self._adjusted(table), given)
        self.kept_ = np.arange(self.n_features_in_)
        if self.paired or self.adjust:
            self.kept_ = np.array(locate(column_names(table) or [], self.column_names_ or []))
        if not (tags.string and tags.allow_nan):
            self.encoder_ = TableEncoder().set_output(transform="default")
            classes = y
            if is_regressor(self):  # the encoder relates levels and blanks to slices of a number
                classes = read_numbers(np.asarray(y), frequency_weights(sample_weight, len(y))).strata
            table = self._framed(self.encoder_.fit_transform(table, classes, sample_weight, groups), table)
        self.estimator_ = fit_with(
            clone(self.estimator), table, y, sample_weight=sample_weight, groups=groups
        )
        self.blank_posterior_ = (
            self._priors(y, sample_weight) if self._encodes and is_classifier(self) else None
        )
        return self

    def _adjusted(self, table: pd.DataFrame) -> pd.DataFrame:
        assert self.adjustment_ is not None
        adjusted = self.adjustment_.transform(table)
        required: Any = getattr(self.estimator, "required_features", None)
        names = [name for name in np.atleast_1d(required) if isinstance(name, str)]
        spared = table.columns[locate(names, list(table.columns))]
        joined = pd.concat([adjusted.drop(columns=spared, errors="ignore"), table[spared]], axis=1)
        return joined[table.columns[table.columns.isin(joined.columns)]]

    def _priors(self, y: Any, sample_weight: Any) -> Array:
        if (priors := getattr(final_step(self.estimator_), "priors_", None)) is not None:
            return np.array(priors)
        labels = np.asarray(y).ravel()
        weights = frequency_weights(sample_weight, len(labels))
        return np.array([weights @ (labels == label) for label in self.classes_]) / weights.sum()

    @property
    def sources_(self) -> Array:
        return self.kept_[self.encoder_.sources_] if self._encodes else self.kept_

    @property
    def needed_(self) -> Array | None:
        inner = getattr(getattr(self, "encoder_", None), "needed_", None)
        if inner is None or not isinstance(self.preparation_, Spectra | None):
            return None
        needed = np.ones(self.n_features_in_, bool)
        needed[self.kept_] = inner
        if self.preparation_ is not None:
            needed[self.preparation_.columns_] = True
        if self.adjustment_ is not None:
            named = self.adjustment_.feature_names_in_[self.adjustment_.covariates_]
            needed |= np.isin(self.feature_names_in_, named)
        return needed

    @kept_warning_filters
    def encode(self, X: Any) -> Any:
        """The table as the estimator sees it.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            Rows with the training table's columns.

        Returns
        -------
        DataFrame, array or sparse matrix
            The estimator's input.
        """
        table = self.corrected(X)
        return self._framed(self.encoder_.transform(table), table) if self._encodes else table

    def corrected(self, X: Any) -> Any:
        """The table after ``preparation``, ``paired`` and ``adjust``.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            Rows with the training table's columns.

        Returns
        -------
        array, DataFrame or sparse matrix
            The columns at the positions ``kept_``, corrected.
        """
        check_is_fitted(self, "estimator_")
        if self.preparation_ is None and not (self.pairing_ or self.adjustment_):
            return as_table(X)
        table = matched_columns(X, self, self.needed_)
        if self.column_names_:
            table = pd.DataFrame(table).set_axis(self.column_names_, axis=1)
        for step in (self.preparation_, self.pairing_):
            table = table if step is None else step.transform(table)
        return table if self.adjustment_ is None else self._adjusted(table)

    def _framed(self, features: Any, table: Any = None) -> Any:
        if issparse(features) or self.encoder_.is_sparse_:
            return features
        index = table.index if isinstance(table, pd.DataFrame) else None
        return pd.DataFrame(features, index, self.encoder_.get_feature_names_out(), copy=False)

    @available_if(inner_has("set_output"))
    def set_output(self, *, transform: str | None = None) -> Self:
        """Set the container of `transform`, which is the estimator's.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, optional
            As in scikit-learn.

        Returns
        -------
        TableModel
            The model itself.
        """
        for estimator in (self.estimator, vars(self).get("estimator_", self.estimator)):
            estimator.set_output(transform=transform)
        return self

    @available_if(inner_has("transform"))
    def transform(self, X: Any) -> Array:
        """Project rows on the estimator's axes.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            Rows with the training table's columns.

        Returns
        -------
        ndarray or DataFrame of shape (n_samples, n_components)
            The coordinates.
        """
        encoded = self.encode(X)
        return self.estimator_.transform(encoded)

    @available_if(inner_has("transform"))
    def fit_transform(self, X: Any, y: Any, *, sample_weight: Any = None, groups: Any = None) -> Array:
        """Fit to a table, and project its rows on the estimator's axes.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            The training table.
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), optional
            The rows' frequencies.
        groups : array-like of shape (n_samples,), optional
            Rows with the same label are held out together.

        Returns
        -------
        ndarray or DataFrame of shape (n_samples, n_components)
            The coordinates.
        """
        return self.fit(X, y, sample_weight=sample_weight, groups=groups).transform(X)

    @available_if(inner_has("get_feature_names_out"))
    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the columns of `transform`.

        Parameters
        ----------
        input_features : sequence of str, optional
            Ignored.

        Returns
        -------
        ndarray of str
            A name for each axis.
        """
        return self.estimator_.get_feature_names_out()

    @available_if(inner_has("loadings"))
    def loadings(self) -> pd.DataFrame:
        """The estimator's loadings.

        Returns
        -------
        DataFrame
            As the estimator gives them, for the columns of `encode`.
        """
        return self.estimator_.loadings()

    def __getattr__(self, name: str) -> Any:
        if name.endswith("_") and not name.startswith("_") and name != "feature_names_in_":
            fitted = vars(self).get("estimator_")
            if hasattr(fitted, name):
                return getattr(fitted, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.input_tags.sparse = get_tags(self.estimator).input_tags.sparse
        tags.transformer_tags = get_tags(self.estimator).transformer_tags
        if is_regressor(self.estimator):
            tags.estimator_type, tags.classifier_tags = "regressor", None
            tags.regressor_tags = get_tags(self.estimator).regressor_tags
        return tags
