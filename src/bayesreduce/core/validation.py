"""Checks that every estimator applies to what users pass in."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import validation
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from bayesreduce.core.label_kinds import MOST_WHOLE_VALUES, check_classes, warn_of_doubtful
from bayesreduce.core.process import kept_warning_filters
from bayesreduce.core.tables import as_pandas, by_name, check_width, row_index
from bayesreduce.core.types import Array
from bayesreduce.core.words import quoted


class NotApplicable(ValueError):
    """The method cannot give what was asked on data of this shape, such as two LDA axes for two classes."""


@dataclass(frozen=True, eq=False)
class Labelled:
    """Training rows with class numbers ``0 .. n_classes - 1`` and positive frequency weights."""

    X: Array
    codes: Array
    weights: Array
    n_classes: int

    @property
    def counts(self) -> Array:
        """The total weight of each class."""
        return np.bincount(self.codes, self.weights, self.n_classes)

    def take(self, rows: Array) -> "Labelled":
        return Labelled(self.X[rows], self.codes[rows], self.weights[rows], self.n_classes)

    def with_X(self, X: Array) -> "Labelled":
        return Labelled(X, self.codes, self.weights, self.n_classes)


@kept_warning_filters
def check_array(array: Any, **options: Any) -> Any:
    """scikit-learn's ``check_array``, safe to call from several threads at once."""
    return validation.check_array(array, **options)


def check_same_index(X: Any, **others: Any) -> None:
    """Refuse labels, weights or groups that have the table's index in another order.

    Rows are paired by position, which is then surely a mistake. Call it on the arguments as they were given.
    """
    given = {
        name: part for name, part in {"X": X, **others}.items() if not isinstance(part, np.ndarray | None)
    }
    if len(given) < 2:
        return
    indexes = [(name, index) for name, part in given.items() if (index := row_index(part)) is not None]
    for (first, ours), (name, theirs) in combinations(indexes, 2):
        if len(ours) != len(theirs) or ours.equals(theirs) or Counter(ours) != Counter(theirs):
            continue
        if pair := next(((a, b) for a, b in zip(ours, theirs, strict=True) if a != b), None):
            raise ValueError(
                f"{first} and {name} have the same index in different orders: where {first} has row "
                f"{quoted(pair[:1])}, {name} has {quoted(pair[1:])}. Pass {name}.loc[{first}.index] to pair "
                f"the rows by the index, or {name}.to_numpy() to pair them by position."
            )


class CheckedClassifierMixin(ClassifierMixin):
    """scikit-learn's mixin, whose ``score`` checks the rows' index as ``fit`` does."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The proportion of rows that are classified correctly.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            Rows with the training table's columns.
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), optional
            The rows' frequencies.

        Returns
        -------
        float
            The weighted accuracy.
        """
        check_same_index(X, y=y, sample_weight=sample_weight)
        return super().score(X, as_pandas(y), sample_weight)


def _dtypes(X: Any) -> Any:
    # A mapped file is converted block by block where it is used, never as a whole.
    return "numeric" if isinstance(X, np.memmap) else (np.float64, np.float32)


@kept_warning_filters
def check_fit_input(estimator: Any, X: Any, y: Any = "no_validation", **options: Any) -> Any:
    """``validate_data`` for ``fit``, which also records headers that are not strings in ``column_names_``."""
    check_same_index(X, y=y)
    X, y = as_pandas(X), as_pandas(y)
    headers = list(getattr(X, "columns", ()))
    named = bool(headers) and all(isinstance(header, str) for header in headers)
    if headers:
        X = _plain_values(X if named else X.set_axis(range(len(headers)), axis=1))
    checked = validate_data(estimator, X, y, dtype=_dtypes(X), **options)
    if named:
        estimator.feature_names_in_ = np.array(headers, dtype=object)
    estimator.column_names_ = [str(header) for header in headers] or None
    return checked


def check_new_rows(estimator: Any, X: Any) -> Array:
    """Rows for a fitted estimator. A table's columns are matched by name, in any order and letter case."""
    check_is_fitted(estimator)
    if not isinstance(X, np.ndarray):
        with kept_warning_filters:
            X = _plain_values(by_name(as_pandas(X), estimator.column_names_))
    plain = type(X) is np.ndarray and X.ndim == 2 and X.dtype == np.float64 and 0 < X.size < 10_000
    if not (plain and np.isfinite(X).all()):
        X = check_array(X, dtype=_dtypes(X), estimator=estimator, input_name="X")
    check_width(X, estimator)
    return X


def _plain_values(table: Any) -> Any:
    """A table of numbers as an array, which scikit-learn checks far faster. Others stay as they are."""
    # Asked of the columns: as an array, a table with one column of flags or text would box every cell.
    dtypes = set(table.dtypes) if hasattr(table, "columns") else {None}
    return np.asarray(table) if all(isinstance(d, np.dtype) and d.kind in "fiu" for d in dtypes) else table


def feature_names(estimator: Any) -> list[str]:
    """The fitted columns' names, or ``x0, x1, ...``."""
    return estimator.column_names_ or [f"x{column}" for column in range(estimator.n_features_in_)]


def frequency_weights(sample_weight: Any, n_rows: int) -> Array:
    """Weights as counts of rows. Fractional ones are rescaled to sum to their effective sample size."""
    if sample_weight is None:
        return np.ones(n_rows)
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}; it needs one weight a row, ({n_rows},).")
    if weights.min() < 0:
        raise ValueError("sample_weight holds negative values; weights are frequencies.")
    if not weights.any():
        raise ValueError("All sample weights are zero; at least one weight must be positive.")
    if (weights == np.rint(weights)).all():
        return weights
    weights = weights / weights.max()
    return weights * (weights.sum() / (weights @ weights))


def check_training(estimator: Any, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Labelled:
    """Validate a labelled table, leave out rows of weight 0, and set ``classes_`` on the estimator."""
    check_same_index(X, y=y, sample_weight=sample_weight, groups=groups)
    X, y = check_fit_input(estimator, X, y)
    weights = frequency_weights(sample_weight, len(X))
    if not weights.all():
        X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
    classes, codes = encode_labels(y)
    if len(classes) < 2:
        raise ValueError(f"y holds only one class ({classes[0]}); at least two classes are needed.")
    estimator.classes_ = classes
    return Labelled(X, codes, weights, len(classes))


def encode_labels(y: Array) -> tuple[Array, Array]:
    """The sorted classes, and each row's position among them. A continuous target is refused."""
    classes, codes = _classes_and_codes(y)
    if len(classes) > MOST_WHOLE_VALUES:
        check_classes(y)
    warn_of_doubtful(classes, codes)
    return classes, codes


def _classes_and_codes(y: Array) -> tuple[Array, Array]:
    if y.dtype.kind == "i" and y.min() >= 0 and y.max() < len(y) // 2:  # counting beats sorting
        present = np.bincount(y) > 0
        return np.flatnonzero(present).astype(y.dtype), (np.cumsum(present) - 1)[y]
    try:
        classes = np.array(sorted(set(y.tolist())), dtype=object) if y.dtype == object else np.unique(y)
    except TypeError as error:
        raise ValueError("y mixes labels of different types, or has missing labels.") from error
    with kept_warning_filters:
        check_classification_targets(np.repeat(classes, 3))  # repeated, or many classes would draw a warning
    return classes, np.searchsorted(classes, y)


def check_priors(priors: Any, classes: Array, counts: Array) -> Array:
    """Class probabilities from None (the class shares), ``"equal"``, a sequence or a mapping by label."""
    if priors is None:
        return counts / counts.sum()
    if isinstance(priors, str):
        if priors != "equal":
            raise ValueError(f"priors is None, 'equal' or one number a class; got {priors!r}.")
        return np.full(len(classes), 1 / len(classes))
    if isinstance(priors, Mapping):
        if missing := [str(label) for label in classes if label not in priors]:
            raise ValueError(f"priors has no entry for these classes: {', '.join(missing)}.")
        priors = [priors[label] for label in classes]
    values = np.asarray(priors, dtype=np.float64)
    if values.shape != (len(classes),):
        raise ValueError(f"priors has {values.size} entries, but there are {len(classes)} classes.")
    if not (np.isfinite(values).all() and values.min() >= 0 and values.sum() > 0):
        raise ValueError(f"priors must be finite, non-negative and not all zero; got {values}.")
    return values / values.sum()


def check_count(value: Any, name: str, other: str = "") -> int:
    """A positive whole number. ``other`` names what else the parameter accepts."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a positive integer{other and ' or ' + other}; got {value!r}.")
    return int(value)


def check_between(
    value: Any, name: str, low: float = 0, high: float = np.inf, closed_above: bool = False
) -> float:
    """A number strictly between two bounds, or equal to the upper one if that is allowed."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and (low < value < high or (closed_above and value == high))):
        upper = "" if high == np.inf else f" and {'at most' if closed_above else 'below'} {high}"
        raise ValueError(f"{name} must be a number above {low}{upper}; got {value!r}.")
    return float(value)


def check_n_components(n_components: Any, limit: int, why: str, default: int | None = None) -> int:
    """The number of axes, at most ``limit``. None means ``default``, or the limit."""
    if n_components is None:
        return min(default or limit, limit)
    if check_count(n_components, "n_components") > limit:
        raise NotApplicable(f"n_components={n_components} is impossible: the limit is {limit}, {why}.")
    return int(n_components)


def check_shrinkage(shrinkage: Any) -> float | None:
    """A number in [0, 1], or None for ``"auto"``."""
    if isinstance(shrinkage, str) and shrinkage == "auto":
        return None
    if not isinstance(shrinkage, Real) or not 0 <= float(shrinkage) <= 1:
        raise ValueError(f"shrinkage must be 'auto' or a number from 0 to 1; got {shrinkage!r}.")
    return float(shrinkage)


def check_bandwidth(bandwidth: Any, rules: tuple[str, ...]) -> None:
    if isinstance(bandwidth, str) and bandwidth in rules:
        return
    if not isinstance(bandwidth, Real) or not 0 < float(bandwidth) < np.inf:
        raise ValueError(f"bandwidth must be a positive number or one of {rules}; got {bandwidth!r}.")


def check_choice(value: Any, name: str, choices: Any) -> None:
    value = bool(value) if isinstance(value, np.bool_) else value
    if not any(value is choice or (isinstance(value, str) and value == choice) for choice in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
