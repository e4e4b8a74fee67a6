"""What is measured on the test rows of one split."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer

from bayesreduce.core.types import Array
from bayesreduce.evaluation.answers import Ask, predicted_classes, predicted_numbers
from bayesreduce.evaluation.metrics import brier_score, log_loss, placements

LEAST_PROBABILITY = 1e-15  # keeps the log loss finite for classifiers that give exact zeros


def measure(model: Any, X: Any, truth: Array, classes: Array) -> dict[str, float]:
    """The built-in metrics that a fitted model allows. ``classes`` are the data set's, the rarest last."""
    rarest, classes = classes[-1], np.sort(classes)
    predicted, support, kind = predicted_classes(model, _on_a_copy(X), len(truth), classes)
    codes, ones = np.searchsorted(classes, truth), np.ones(len(truth))
    wrong, sizes = predicted != codes, np.bincount(codes, minlength=len(classes))
    scores = {
        "error": wrong.mean(),
        "balanced_error": np.mean([wrong[codes == k].mean() for k in np.unique(codes)]),
    }
    if kind == "posteriors":
        scores["log_loss"] = log_loss(np.maximum(support, LEAST_PROBABILITY), codes, ones)
        scores["brier"] = brier_score(support, codes, ones)
    # Each class that was trained on stands against the rest. Of two classes, only the rarer does.
    is_ranked = np.isin(classes, getattr(model, "classes_", classes)) & (sizes > 0) & (sizes < len(truth))
    ranked = np.flatnonzero(is_ranked & ((classes == rarest) | (len(classes) > 2)))
    if kind != "predictions" and len(ranked):
        scores["auc"] = np.mean([placements(support[:, k], codes != k)[codes == k].mean() for k in ranked])
        scores["average_precision"] = np.mean([_average_precision(support[:, k], codes == k) for k in ranked])
    return {name: float(score) for name, score in scores.items()}


def measure_numbers(model: Any, X: Any, truth: Array) -> dict[str, float]:
    """The RMSE, and R² about the test rows' own mean if they vary."""
    mean_square = float(np.mean(np.square(predicted_numbers(model, _on_a_copy(X), len(truth)) - truth)))
    return {"rmse": mean_square**0.5} | (
        {"r2": 1 - mean_square / float(truth.var())} if np.ptp(truth) else {}
    )


def _on_a_copy(X: Any) -> Ask:
    """Other models get the same rows, so none may change them."""
    return lambda method: np.asarray(method(X.copy()))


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
