"""What a fitted model says about some rows, checked and in one form for every kind of model."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from bayesreduce.core.types import Array
from bayesreduce.evaluation.features import fitted_steps

Ask: TypeAlias = Callable[[Callable[[Any], Any]], Array]
"""Calls a method of the model on the rows."""


def predicted_numbers(fitted: Any, ask: Ask, n_rows: int) -> Array:
    """A finite number for each row."""
    predicted = ask(fitted.predict).astype(np.float64)
    if predicted.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"predict gave shape {predicted.shape} for {n_rows} rows.")
    if not np.isfinite(np.square(predicted).sum()):
        raise ValueError("predict gave values that are not finite.")
    return predicted.ravel()


def predicted_classes(fitted: Any, ask: Ask, n_rows: int, classes: Array) -> tuple[Array, Array, str]:
    """Each row's position among the sorted ``classes``, with the ``support`` and ``kind`` of `FoldOutput`."""
    predicted = ask(fitted.predict)
    if predicted.shape != (n_rows,):
        raise ValueError(f"predict gave shape {predicted.shape} for {n_rows} rows.")
    predicted, support = _positions(predicted, classes), np.zeros((n_rows, len(classes)))
    columns = _positions(np.asarray(getattr(fitted, "classes_", classes)), classes)
    if hasattr(fitted, "predict_proba"):
        support[:, columns] = ask(fitted.predict_proba)
        if not np.isfinite(support).all():
            raise ValueError("predict_proba gave values that are not finite.")
        return predicted, support, "posteriors"
    by_pairs = getattr(fitted_steps(fitted)[-1], "decision_function_shape", None) == "ovo"
    if hasattr(fitted, "decision_function") and not (by_pairs and len(columns) > 2):
        decisions = ask(fitted.decision_function)
        decisions = decisions if decisions.ndim == 2 else np.outer(decisions, [-1, 1])
        if decisions.shape[1] == len(columns):
            support[:] = -np.inf
            support[:, columns] = decisions
            return predicted, support, "decisions"
    support[np.arange(n_rows), predicted] = 1
    return predicted, support, "predictions"


def _positions(labels: Array, classes: Array) -> Array:
    if not (known := np.isin(labels, classes)).all():
        raise ValueError(f"The model gave {labels[~known].tolist()[0]!r}, which is not one of the classes.")
    return np.searchsorted(classes, labels)
