"""A user's rows in a form whose cells can be exchanged, and a model's answers for them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from bayesreduce.core.matrices import dense
from bayesreduce.core.routing import pipeline_steps
from bayesreduce.core.tables import by_name, column_names
from bayesreduce.core.types import Array
from bayesreduce.core.words import match
from bayesreduce.prepare.reading import as_table

LOG_OF_ZERO = np.log(1e-16)  # a posterior is rounded to 0 at about this size, when taken from 1


def check_model(model: Any) -> None:
    """Refuse what is not a fitted regressor, or a fitted classifier with posteriors."""
    if not hasattr(model, "predict_proba" if is_classifier(model) else "predict"):
        raise ValueError(
            f"{type(model).__name__} is neither a regressor nor a classifier that has predict_proba."
        )
    check_is_fitted(model)
    if vars(model).get("pairing_") is not None:
        raise ValueError(
            "A paired model's prediction depends on the subject's other rows. Pass model.estimator_, and the "
            "centred rows of model.encode(X)."
        )


def answers(model: Any, X: Any) -> Array:
    """A classifier's log posteriors, or a regressor's predictions as one column."""
    if not is_classifier(model):
        predictions = np.asarray(model.predict(X), np.float64).reshape(X.shape[0], -1)
        if predictions.shape[1] > 1:
            raise ValueError(f"The model predicts {predictions.shape[1]} targets; only one can be explained.")
        return predictions
    with np.errstate(divide="ignore"):
        has_logs = hasattr(model, "predict_log_proba")
        logs = np.asarray(model.predict_log_proba(X) if has_logs else np.log(model.predict_proba(X)), float)
    return np.where(np.isneginf(logs), LOG_OF_ZERO, logs)


@dataclass(frozen=True, eq=False)
class Rows:
    """Tables stacked under the first one's columns.

    ``names`` are those of the columns, and ``is_used`` is False for one that the model is known not to read.
    """

    table: Any
    names: list[Any]
    is_used: Array

    @classmethod
    def of(cls, model: Any, X: Any, *others: Any) -> Self:
        """``X`` is from `as_table`."""
        first = pipeline_steps(model)[0]
        fitted = getattr(first, "column_names_", None) or list(getattr(first, "feature_names_in_", ()))
        headers, width = column_names(X), X.shape[1]
        if (needed := _needed(first)) is None:
            is_used = np.ones(width, bool)
        elif fitted and headers:
            found = match(fitted, headers)
            is_used = np.isin(np.arange(width), [at for j in np.flatnonzero(needed) for at in found[j]])
        else:
            is_used = needed if len(needed) == width else np.ones(width, bool)
        names = list(X.columns) if headers else fitted or [f"x{j}" for j in range(width)]
        tables = [dense(by_name(as_table(each), headers or fitted, is_used)) for each in others]
        if wrong := [each.shape[1] for each in tables if each.shape[1] != width]:
            raise ValueError(f"X has {width} columns, but background has {wrong[0]}.")
        if not headers:
            return cls(np.vstack([dense(X), *tables]), names, is_used)
        return cls(_stacked(X, tables), names, is_used)

    @cached_property
    def _cells(self) -> Array | None:
        """The table as one array, if that keeps every column's type."""
        if isinstance(self.table, np.ndarray):
            return self.table
        dtype, *others = set(self.table.dtypes)
        is_plain = not others and isinstance(dtype, np.dtype) and dtype.kind in "fiub"
        return np.ascontiguousarray(self.table) if is_plain else None

    @cached_property
    def _columns(self) -> list[Any]:
        return [column.array for _, column in self.table.items()]

    def mixed(self, donors: Array, rows: Array, is_donated: Array) -> Any:
        """``rows``, in which the flagged cells are those of the ``donors``."""
        if self._cells is not None:
            cells = np.where(is_donated, self._cells[donors], self._cells[rows])
            if isinstance(self.table, np.ndarray):
                return cells
            return pd.DataFrame(cells, columns=self.table.columns, copy=False)
        sources = np.where(is_donated.T, donors, rows)
        columns = {j: column.take(sources[j]) for j, column in enumerate(self._columns)}
        return pd.DataFrame(columns, copy=False).set_axis(self.table.columns, axis=1)


def _needed(estimator: Any) -> Array | None:
    if hasattr(estimator, "get_support"):
        return estimator.get_support()
    owner = estimator if hasattr(estimator, "needed_") else getattr(estimator, "encoder_", None)
    return getattr(owner, "needed_", None)


def _stacked(X: pd.DataFrame, others: list[Any]) -> pd.DataFrame:
    """Categories stay categories, even if the tables declare different levels."""
    frames = [pd.DataFrame(each).infer_objects().set_axis(X.columns, axis=1) for each in others]
    table = pd.concat([X, *frames], ignore_index=True)
    for j, dtype in enumerate(X.dtypes):
        if isinstance(dtype, pd.CategoricalDtype):
            table.isetitem(j, table.iloc[:, j].astype("category"))
    return table
