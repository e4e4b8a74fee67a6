"""Dividing each row's prediction among the input columns."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from bayesreduce.core.blocks import take_rows
from bayesreduce.core.seeds import draw_seed, generator
from bayesreduce.core.threads import one_blas_thread, thread_map
from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import check_choice, check_count
from bayesreduce.explanation.axes import AxisMoves
from bayesreduce.explanation.inputs import Rows, answers, check_model
from bayesreduce.explanation.shapley import Games, are_few
from bayesreduce.prepare.reading import as_table

ROUNDING = 1e-6  # of the largest value in a row: models that work in single precision are no more exact


def explain(
    model: Any,
    X: Any,
    background: Any,
    *,
    log_odds: bool = True,
    n_evaluations: int = 6400,
    random_state: Seed = 0,
) -> pd.DataFrame:
    """Divide each row's prediction among the input columns, by their Shapley values.

    A column's value is the mean change in the prediction when the row's own cell takes the place of a
    background row's, over all orders in which the cells can be exchanged. A missing value is a cell like any
    other, and a column that the model does not use gets 0.

    Parameters
    ----------
    model : fitted classifier or regressor
        Any estimator or pipeline that predicts each row by itself. A classifier needs ``predict_proba``.
    X : table
        The rows to explain, in a form that the model takes.
    background : table
        The rows to compare with, such as 100 of the training rows. The time grows with their number.
    log_odds : bool
        False divides a classifier's posterior itself, which suits models whose posteriors can be 0 or 1.
    n_evaluations : int
        About how many predictions are made for each row. If that covers every subset of the columns for every
        background row, the values are exact. Otherwise orders are sampled, at least two for each.
    random_state : int, optional
        Draws the orders.

    Returns
    -------
    DataFrame of shape (n_samples, n_features)
        A row sums to its prediction less the mean over ``background``. For a classifier that is the log odds
        of the second of two classes, or else of the row's predicted class.

    References
    ----------
    Štrumbelj and Kononenko (2014). Explaining prediction models and individual predictions with feature
    contributions. Knowledge and Information Systems 41, 647-665.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> table = pd.DataFrame({"dose": [0, 1, 2, 5], "age": [30, 50, 40, 40]})
    >>> model = LinearRegression().fit(table, 2 * table["dose"] + table["age"] / 10)
    >>> explain(model, table[:2], table).round(6)
       dose  age
    0  -4.0 -1.0
    1  -2.0  1.0
    """
    check_model(model)
    check_choice(log_odds, "log_odds", (True, False))
    check_count(n_evaluations, "n_evaluations")
    X, seed = as_table(X), draw_seed(generator(random_state))
    rows, n = Rows.of(model, X, background), X.shape[0]
    others, everything = np.arange(n, len(rows.table)), answers(model, rows.table)
    columns = np.flatnonzero(rows.is_used)
    columns = columns[np.argsort([str(rows.names[j]) for j in columns])]  # so that their order plays no part
    outputs = _outputs(model, take_rows(rows.table, slice(n)), log_odds)
    on_axes = None if are_few(len(columns), len(others), n_evaluations) else AxisMoves.of(model, rows)

    def worth(row: int, games: Array, coalitions: Array) -> Array:
        is_own = np.zeros((len(games), X.shape[1]), bool)
        is_own[:, columns] = coalitions
        return outputs[row](answers(model, rows.mixed(np.array([row]), others[games], is_own)))

    def of_row(row: int) -> Array:
        output = outputs[row]
        empty, full = output(everything[n:]), output(everything[[row] * len(others)])
        if on_axes is None:
            games = Games(partial(worth, row), len(columns), empty, full, X.shape[1])
            found = games.shapley_values(n_evaluations, seed).mean(axis=0)
        else:
            found = on_axes.shapley_values(row, others, columns, output, n_evaluations, seed)
        return _summing_to(found, np.mean(full - empty))

    values = np.zeros(X.shape)
    with one_blas_thread:  # another library's model may not be safe to call from several threads
        values[:, columns] = list(map(of_row, range(n)) if on_axes is None else thread_map(of_row, range(n)))
    return pd.DataFrame(values, getattr(X, "index", None), rows.names)


def _outputs(model: Any, X: Any, log_odds: bool) -> list[Any]:
    """For each row, the function of the model's `answers` that is to be divided."""
    if not is_classifier(model):
        return [lambda predictions: predictions[:, 0]] * len(X)

    def of_class(code: int, logs: Array) -> Array:
        if not log_odds:
            return np.exp(logs[:, code])
        return logs[:, code] - np.logaddexp.reduce(np.delete(logs, code, axis=1), axis=1)

    classes = list(model.classes_)
    labels = [classes[1]] * len(X) if len(classes) == 2 else model.predict(X)
    return [partial(of_class, classes.index(label)) for label in labels]


def _summing_to(values: Array, total: float) -> Array:
    """Without rounding errors, and with what is left of the total shared out in proportion to their sizes.

    On the axes, what is left is the effect of averaging a prediction over what missing values could be.
    """
    sizes = np.abs(values)
    sizes[sizes <= ROUNDING * sizes.max(initial=0)] = 0
    values = np.where(sizes > 0, values, 0)
    return values + (total - values.sum()) * sizes / (sizes.sum() or 1)
