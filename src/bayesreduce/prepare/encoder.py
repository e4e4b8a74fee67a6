"""The one path from a table as it is to the numeric features on which axes act."""

from collections.abc import Iterator
from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from bayesreduce.core.blocks import take_rows
from bayesreduce.core.matrices import count_missing, dense
from bayesreduce.core.process import kept_warning_filters
from bayesreduce.core.splits import check_groups, check_target
from bayesreduce.core.target import Target
from bayesreduce.core.threads import one_blas_thread
from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_choice, check_same_index, frequency_weights
from bayesreduce.core.words import quoted
from bayesreduce.density.support import to_line
from bayesreduce.prepare.curves import Curves
from bayesreduce.prepare.reading import (
    as_table,
    check_finite,
    learn_types,
    matched_columns,
    read_cells,
)
from bayesreduce.prepare.steps import STEPS, Encoding, start


class EncodedRows(NamedTuple):
    """What `ColumnEncoder.encode` makes of new rows. ``is_imputed`` is None if no feature was imputed."""

    features: Any
    is_blank: Array
    is_unusual: Array
    is_imputed: Array | None


class ColumnEncoder(Encoding, TransformerMixin, BaseEstimator):
    """Turn a table with missing values, categories, dates, cellwise outliers and skew into floats.

    Each column gives its features in place: one for a number or a date, and any number for a category.
    Missing indicators follow, and then learnt curves. A DataFrame's columns are matched by name, whatever
    their order or letter case. Sparse input stays sparse.

    Parameters
    ----------
    warp : False, "auto" or True
        Map numeric columns monotonically toward the normal: none, each as far as it is skewed, or all fully.
    repair : bool
        Treat far values as missing where the training rows show them to be errors, and hold other new values
        at the edge of the training range.
    bounds : (low, high), or one such pair for each column, optional
        As for `KernelDensity`, applied first. Values outside are refused.
    columns : sequence of int, optional
        The only columns that are read from new rows. The features of the others are 0.

    Attributes
    ----------
    sources_, warped_ : ndarray of shape (n_features_out,)
        Each feature's input column, and whether it is warped.
    column_names_ : list of str or None
    levels_, shares_ : list
        For each column, its levels from the commonest down and their shares; None unless it is a category.
    medians_ : ndarray of shape (n_features_in_,)
        With the shares, what fills missing values when there are too few rows for a model.
    flagged_ : ndarray
        The columns in which being blank is a feature.
    fences_, range_, donors_, curves_
        Where far values begin and which are errors; the limits of new features; the source of `draws`; and
        the curves that `with_curves` added. All but the first may be None.
    needed_ : ndarray of shape (n_features_in_,)
        Whether new rows must have each column. No other column can stop a prediction.
    notes_ : list of str
        What was done to the training table.
    note_topics_ : list of str
        What each note is about: "dates", "categories", "outliers", "missing", "transforms" or "curves".

    References
    ----------
    Micci-Barreca (2001). A preprocessing scheme for high-cardinality categorical attributes in classification
    and prediction problems. SIGKDD Explorations 3(1), 27-32.

    Chen, Wiesel, Eldar and Hero (2010). Shrinkage algorithms for MMSE covariance estimation. IEEE
    Transactions on Signal Processing 58, 5016-5029.

    Examples
    --------
    >>> X = np.c_[np.arange(20.0), 2 * np.arange(20.0)]
    >>> encoder = ColumnEncoder().fit(X)
    >>> encoder.transform([[9, 18], [9, np.nan], [9, 999]]).round()
    array([[ 9., 18.],
           [ 9., 18.],
           [ 9., 38.]])
    >>> encoder.is_unusual([[9, 18], [9, np.nan], [9, 999]]).tolist()
    [False, False, True]
    """

    most_indicators = 16  # a category of more levels gets profiles, and indicators for its frequent levels

    def __init__(
        self, warp: bool | str = False, repair: bool = True, bounds: Any = None, columns: Any = None
    ) -> None:
        self.warp = warp
        self.repair = repair
        self.bounds = bounds
        self.columns = columns

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn the encoding from the training rows.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            The training table.
        y : array-like of shape (n_samples,) or Target, optional
            The labels. Without them, nothing is judged by its association with the class.
        sample_weight : array-like of shape (n_samples,), optional
            The rows' frequencies.
        groups : array-like of shape (n_samples,), optional
            Rows with the same label are held out together when categories are coded.

        Returns
        -------
        ColumnEncoder
            The fitted encoder.
        """
        self._fit(X, y, sample_weight, groups)
        return self

    def fit_transform(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, *, rows: Any = None
    ) -> Any:
        """`fit`, and the training rows' features. Codings that use labels come from the other folds' rows.

        Parameters
        ----------
        X, y, sample_weight, groups : array-like
            As for `fit`.
        rows : ndarray of shape (n_samples,), optional
            If X is part of a longer array, its positions there, for the notes.

        Returns
        -------
        ndarray or sparse matrix of shape (n_samples, n_features_out)
            The features to train on.
        """
        return self._fit(X, y, sample_weight, groups, rows)

    @kept_warning_filters
    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any, rows: Any = None) -> Any:
        check_choice(self.warp, "warp", (False, "auto", True))
        check_choice(self.repair, "repair", (False, True))
        check_same_index(X, y=y, sample_weight=sample_weight, groups=groups)
        table = as_table(X)
        weights = frequency_weights(sample_weight, table.shape[0])
        y = None if y is None else _check_y(y, len(weights))
        groups = None if groups is None else check_groups(groups, len(weights))
        is_sample = rows is not None
        rows = getattr(table, "index", rows if is_sample else np.arange(len(weights)))
        with one_blas_thread:
            if weights.all():
                return self._learn(table, rows, weights, y, groups, is_sample)
            kept = np.flatnonzero(weights)
            y = None if y is None else y.take(kept) if isinstance(y, Target) else y[kept]
            groups = None if groups is None else groups[kept]
            learnt = self._learn(take_rows(table, kept), rows[kept], weights[kept], y, groups, is_sample)
        features = self.encode(table).features
        if self.codings_:
            features[kept] = learnt
        return features

    def _learn(self, table: Any, rows: Any, weights: Any, y: Any, groups: Any, is_sample: bool) -> Any:
        self.types_, raw = learn_types(table, weights)
        self._describe_input(raw)
        work = start(self, table, raw, weights, y, groups, np.asarray(rows), is_sample)
        for step in STEPS:
            step(self, work)
        return work.features

    def with_curves(self, curves: Curves) -> Self:
        """A copy that gives these curves of its features as further features, in place of any that it had.

        Parameters
        ----------
        curves : Curves
            Functions of the features that are not curves themselves.

        Returns
        -------
        ColumnEncoder
            The fitted copy.
        """
        other = copy(self)
        sources = self.sources_[: self.n_plain_]
        other.curves_, other.sources_ = curves, np.r_[sources, sources[curves.columns]]
        kept = [index for index, topic in enumerate(self.note_topics_) if topic != "curves"]
        other.notes_, other.note_topics_ = (
            [self.notes_[i] for i in kept],
            [self.note_topics_[i] for i in kept],
        )
        if names := self.types_.named(np.unique(sources[curves.columns])):
            other.notes_.append(f"Learnt curves for {quoted(names)}, which are further features.")
            other.note_topics_.append("curves")
        return other

    def _describe_input(self, cells: Any) -> None:
        self.n_features_in_, self.is_sparse_ = cells.shape[1], issparse(cells)
        self.__dict__.pop("feature_names_in_", None)
        if self.column_names_:
            self.feature_names_in_ = np.array(self.column_names_, object)
        self.used_ = None
        if self.columns is not None:
            self.used_ = np.isin(np.arange(self.n_features_in_), self.columns)
            if not 0 < self.used_.sum() == len(np.unique(self.columns)):
                raise ValueError(
                    f"columns holds positions from 0 to {cells.shape[1] - 1}; got {self.columns!r}."
                )

    @property
    def column_names_(self) -> list[str] | None:
        return self.types_.names

    @property
    def levels_(self) -> list[list[str] | None]:
        return self.types_.levels

    @property
    def needed_(self) -> Array:
        return self.types_.needed(self.sources_, self.used_)

    @property
    def warped_(self) -> Array:
        is_warped = np.isin(self.sources_, () if self.warp_ is None else self.warp_.columns)
        is_warped[self.n_plain_ - len(self.flagged_) :] = False
        is_warped[self.n_plain_ :] = True
        return is_warped

    def _read(self, X: Any) -> tuple[Any, bool]:
        """New rows as cells, and whether none is blank or far."""
        if not hasattr(self, "notes_"):
            check_is_fitted(self, "notes_")
        table = matched_columns(X, self, self.needed_)
        table = table if self.is_sparse_ else dense(table)
        raw = read_cells(table, self.types_, self.used_)
        if not (is_clean := self.fences_.hold(raw)) or self.support_ is not None:
            check_finite(raw, self.types_, table)
        if self.support_ is None:
            return raw, is_clean
        cells = to_line(raw, self.support_)
        return cells, self.fences_.hold(cells)

    def encode(self, X: Any, held: bool = True) -> EncodedRows:
        """`transform`, `is_blank` and `is_unusual` from one reading of the rows.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            Rows with the training table's columns.
        held : bool, default=True
            Whether values are held at the edge of the training range. They must pass it to show that a row
            is novel.

        Returns
        -------
        EncodedRows
            The features, with masks of the blank rows, the unusual rows and the imputed features.
        """
        cells, is_clean = self._read(X)
        known = cells if is_clean else self.fences_.blanked(cells)
        is_blank = self._blank_rows(known, is_clean)
        is_unusual = is_blank.copy()
        if not is_clean:
            is_unusual[self.fences_.alarming_rows(cells)] = True
        warped = known if self.warp_ is None else self.warp_.apply(known)
        features = self._assembled(warped, [coding.apply(known) for coding in self.codings_])
        if self.range_ is not None and held:
            features = self.range_.held(features, self.gaps_)
        is_imputed = None
        if not is_clean or self.codings_:
            features = features.copy() if features is cells else features
            is_imputed = None if self.donors_ is None else np.isnan(features)
            self.gaps_.fill(features)
        features = self._with_heights(features)
        if issparse(X) and not issparse(features):
            features = type(X)(features)
        return EncodedRows(features, is_blank, is_unusual, is_imputed)

    def _with_heights(self, features: Any) -> Any:
        return features if self.curves_ is None else np.hstack([features, self.curves_.heights(features)])

    def draws(self, rows: EncodedRows) -> tuple[Array, Iterator[tuple[float, Array]]]:
        """The positions of the rows with imputed features, and weighted draws of what those rows could be.

        Where being blank is a feature, the model has learnt what a blank implies, so nothing is drawn.

        Parameters
        ----------
        rows : EncodedRows
            From `encode`.

        Returns
        -------
        positions : ndarray
            The rows for which there are draws.
        draws : iterator of (float, ndarray)
            A weight, and the features of those rows.
        """
        if rows.is_imputed is None or self.donors_ is None:
            return np.zeros(0, np.intp), iter(())
        is_unknown, n_flags = rows.is_imputed.copy(), len(self.flagged_)
        uncertain = np.flatnonzero(is_unknown.any(axis=1) & ~rows.is_blank)
        filled = dense(rows.features[uncertain][:, : self.n_plain_])
        is_unknown = is_unknown[uncertain]
        for column, is_blank in zip(self.flagged_, filled[:, self.n_plain_ - n_flags :].T > 0, strict=True):
            is_unknown[np.ix_(is_blank, self.sources_[: self.n_plain_] == column)] = False
        kept = is_unknown.any(axis=1)
        draws = self.donors_.draws(filled[kept], is_unknown[kept], self.gaps_) if kept.any() else ()
        return uncertain[kept], ((weight, self._with_heights(draw)) for weight, draw in draws)

    def has_far_cell(self, X: Any) -> Array:
        """Whether each row has a value far beyond those of the training rows.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            Rows with the training table's columns.

        Returns
        -------
        ndarray of bool, of shape (n_samples,)
            True for a row with a cellwise outlier.
        """
        cells, is_clean = self._read(X)
        return np.isin(np.arange(cells.shape[0]), () if is_clean else self.fences_.far(cells)[0])

    def transform(self, X: Any) -> Any:
        """Encode new rows.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            Rows with the training table's columns.

        Returns
        -------
        ndarray or sparse matrix of shape (n_samples, n_features_out)
            The features, which are ``X`` itself if it is an array of floats that needs nothing.
        """
        return self.encode(X).features

    def is_blank(self, X: Any) -> Array:
        """Whether each row says nothing: every cell counts as missing or is an unknown level.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            Rows with the training table's columns.

        Returns
        -------
        ndarray of bool, of shape (n_samples,)
            True for a row without a usable value.
        """
        return self.encode(X).is_blank

    def is_unusual(self, X: Any) -> Array:
        """Whether each row has a far value or says nothing. A code that was frequent in training is usual.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            Rows with the training table's columns.

        Returns
        -------
        ndarray of bool, of shape (n_samples,)
            True for an unusual row.
        """
        return self.encode(X).is_unusual

    def _blank_rows(self, cells: Any, is_clean: bool) -> Array:
        n_used = self.n_features_in_ if self.used_ is None else self.used_.sum()
        n_flagged = len(self.flagged_) if self.used_ is None else self.used_[self.flagged_].sum()
        # Where every column's blanks are features, as in a checklist, a row of them is an answer.
        if (is_clean and not self.codings_) or n_flagged == n_used:
            return np.zeros(cells.shape[0], bool)
        if issparse(cells):
            return count_missing(cells, axis=1) == n_used
        is_empty = np.isnan(cells)
        is_empty[:, self.types_.categories] |= cells[:, self.types_.categories] < 0
        return is_empty.all(axis=1)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """A number's column name, ``column=level``, ``column (profile)``, ``column is blank`` or a curve.

        Parameters
        ----------
        input_features : sequence of str, optional
            Names for the columns, if the training table had none.

        Returns
        -------
        ndarray of str
            The features' names.
        """
        check_is_fitted(self, "notes_")
        names = self.types_.input_names(input_features)
        suffixes = {coding.column: coding.suffixes for coding in self.codings_}
        features = [name + suffix for j, name in enumerate(names) for suffix in suffixes.get(j, [""])]
        features += [f"{names[j]} is blank" for j in self.flagged_]
        curved = self.sources_[self.n_plain_ :].tolist()
        features += [f"{names[j]} (curve {curved[:at].count(j) + 1})" for at, j in enumerate(curved)]
        return np.array(features, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _check_y(y: Any, n_rows: int) -> Array | Target:
    if isinstance(y, Target):
        return check_target(y, n_rows)
    labels = np.asarray(y)
    if labels.shape[:1] != (n_rows,):
        raise ValueError(f"X and y have inconsistent numbers of samples: {n_rows} rows, y of {labels.shape}.")
    return labels[:, 0] if labels.shape[1:] == (1,) else labels
