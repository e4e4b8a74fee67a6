"""A classifier's answers for encoded rows, which carry the uncertainty of what was imputed."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from bayesreduce.core.blocks import BLOCK_CELLS
from bayesreduce.core.routing import final_step
from bayesreduce.core.types import Array
from bayesreduce.prepare.encoder import ColumnEncoder, EncodedRows


def classify_rows(
    method: str,
    classifier: Any,
    encoder: ColumnEncoder,
    rows: EncodedRows,
    as_input: Callable[[Any], Any],
    priors: Array | None,
) -> Array:
    """What ``predict``, ``predict_proba`` or ``predict_log_proba`` gives for these rows.

    The classifier takes ``as_input(features)``. Its posteriors for a row with missing values are averaged
    over the encoder's draws, and a row with no value at all gets the ``priors``, if there are any.
    """
    answers = getattr(classifier, method)(as_input(rows.features))

    def put(positions: Array, posteriors: Array) -> None:
        if method == "predict":
            answers[positions] = np.asarray(classifier.classes_)[posteriors.argmax(axis=-1)]
        else:
            with np.errstate(divide="ignore"):
                answers[positions] = posteriors if method == "predict_proba" else np.log(posteriors)

    def posteriors(features: Array) -> Array:
        if method == "predict" and not _predicts_by_posteriors(classifier):
            return np.asarray(classifier.predict(as_input(features)))[:, None] == classifier.classes_
        return classifier.predict_proba(as_input(features))

    uncertain, draws = encoder.draws(rows)
    if len(uncertain):
        put(uncertain, _mean(posteriors, draws, len(uncertain) * rows.features.shape[1]))
    if priors is not None and rows.is_blank.any():
        put(rows.is_blank, np.asarray(priors))
    return answers


def _predicts_by_posteriors(classifier: Any) -> bool:
    """If it has none, or a decision threshold of its own, the draws vote."""
    has_threshold = any(hasattr(final_step(classifier), name) for name in ("threshold", "best_threshold_"))
    return hasattr(classifier, "predict_proba") and not has_threshold


def _mean(function: Callable[[Array], Array], draws: Iterator[tuple[float, Array]], n_cells: int) -> Array:
    """The weighted mean of the function over the draws. Small draws share a call."""
    total: Any = 0.0
    while batch := list(islice(draws, BLOCK_CELLS // n_cells + 1)):
        weights, tables = zip(*batch, strict=True)
        values = np.split(function(np.vstack(tables) if len(tables) > 1 else tables[0]), len(tables))
        for weight, value in zip(weights, values, strict=True):
            total = total + weight * value
    return total
