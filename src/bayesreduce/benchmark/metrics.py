"""What is measured on the test rows of one split."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer

from bayesreduce.classify.base import BayesClassifier
from bayesreduce.core.types import Array
from bayesreduce.evaluation.metrics import log_loss, placements

LEAST_PROBABILITY = 1e-15  # keeps the log loss finite for classifiers that give exact zeros


def measure(model: Any, X: Any, truth: Array, classes: Array) -> dict[str, float]:
    """The built-in metrics that a fitted model allows. ``classes`` are the data set's, the rarest last."""
    posteriors = np.asarray(model.predict_proba(X.copy())) if hasattr(model, "predict_proba") else None
    if posteriors is not None and isinstance(model, BayesClassifier):
        predicted = model.classes_[posteriors.argmax(axis=1)]
    else:
        predicted = np.asarray(model.predict(X.copy()))
    if predicted.shape != truth.shape:
        raise ValueError(f"predict gave shape {predicted.shape} for {len(truth)} rows.")
    wrong, codes = predicted != truth, np.unique(truth, return_inverse=True)[1]
    if strangers := set(predicted[wrong].tolist()).difference(classes.tolist()):
        raise ValueError(f"predict gave {strangers.pop()!r}, which is not one of the classes.")
    scores = {
        "error": wrong.mean(),
        "balanced_error": np.mean(np.bincount(codes, wrong) / np.bincount(codes)),
    }
    if posteriors is not None:
        # A class that the training rows lack gets a posterior of 0.
        of_all_classes = posteriors @ (np.asarray(model.classes_)[:, None] == classes)
        scores |= _calibration(of_all_classes, (truth[:, None] == classes).argmax(axis=1))
        scores |= _ranking(posteriors, truth, np.asarray(model.classes_), classes)
    elif hasattr(model, "decision_function") and hasattr(model, "classes_"):
        margins = np.asarray(model.decision_function(X.copy()))
        margins = np.c_[-margins, margins] if margins.ndim == 1 else margins
        if margins.shape[1] == len(model.classes_):  # one-against-one margins have a column for each pair
            scores |= _ranking(margins, truth, np.asarray(model.classes_), classes)
    return {name: float(score) for name, score in scores.items()}


def measure_numbers(model: Any, X: Any, truth: Array) -> dict[str, float]:
    """The RMSE, and R² about the test rows' own mean if they vary."""
    predicted = np.asarray(model.predict(X.copy()), np.float64)
    if predicted.shape not in (truth.shape, (len(truth), 1)):
        raise ValueError(f"predict gave shape {predicted.shape} for {len(truth)} rows.")
    if not np.isfinite(mean_square := float(np.mean(np.square(predicted.ravel() - truth)))):
        raise ValueError("predict gave values that are not finite.")
    return {"rmse": mean_square**0.5} | (
        {"r2": 1 - mean_square / float(truth.var())} if np.ptp(truth) else {}
    )


def _calibration(posteriors: Array, codes: Array) -> dict[str, Any]:
    """The log loss and the Brier score, which is halved for two classes as in scikit-learn."""
    if not np.isfinite(posteriors).all():
        raise ValueError("predict_proba gave values that are not finite.")
    n_rows, n_classes = posteriors.shape
    squares = np.square(posteriors - np.eye(n_classes)[codes]).sum(axis=1)
    return {
        "log_loss": log_loss(np.maximum(posteriors, LEAST_PROBABILITY), codes, np.ones(n_rows)),
        "brier": squares.mean() / (2 if n_classes == 2 else 1),
    }


def _ranking(scores: Array, truth: Array, known: Array, classes: Array) -> dict[str, Any]:
    """Means over the classes, each against the rest. Of two classes, the rarer alone is the positive one."""
    areas, precisions = [], []
    for column, label in zip(scores.T, known, strict=True):
        inside = truth == label
        if inside.any() and not inside.all() and (len(classes) > 2 or label == classes[-1]):
            areas.append(placements(column, weights=~inside)[inside].mean())
            precisions.append(_average_precision(column, inside))
    return {"auc": np.mean(areas), "average_precision": np.mean(precisions)} if areas else {}


def _average_precision(scores: Array, is_positive: Array) -> float:
    """The mean precision at the positive rows' scores. Unlike scikit-learn's, it accepts infinite scores."""
    positives = np.sort(scores[is_positive])
    n_true = len(positives) - positives.searchsorted(positives)
    n_called = len(scores) - np.sort(scores).searchsorted(positives)
    return float(np.mean(n_true / n_called))


def named_scorers(scoring: Any, taken: list[str]) -> dict[str, Any]:
    """scikit-learn's scorers by name, from a name, a callable, a sequence of them or a mapping."""
    if not isinstance(scoring, Mapping):
        listed = (
            [] if scoring is None else [scoring] if isinstance(scoring, str) or callable(scoring) else scoring
        )
        # These of scikit-learn's are measured anyway.
        listed = [each for each in listed if each not in ("average_precision", "r2") or each not in taken]
        names = [each if isinstance(each, str) else getattr(each, "__name__", "score") for each in listed]
        if len(set(names)) < len(names):
            raise ValueError("Two scorers have the same name. Pass a mapping {name: scorer}.")
        scoring = dict(zip(names, listed, strict=True))
    for name in scoring:
        if not isinstance(name, str) or name in taken or name.endswith("_std"):
            raise ValueError(f"{name!r} cannot name a scorer: the results use that name, or it is no text.")
    return {name: get_scorer(scorer) for name, scorer in scoring.items()}
