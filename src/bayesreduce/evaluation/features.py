"""The input columns that a fitted model rests on, traced back through pipelines and encoders."""

import re
from collections.abc import Sequence
from functools import partial
from numbers import Integral
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline

from bayesreduce.core.blocks import row_blocks
from bayesreduce.core.matrices import dense
from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_new_rows

if TYPE_CHECKING:
    import pandas as pd

N_LEADING = 10


def fitted_steps(model: Any) -> list[Any]:
    """The fitted estimators that a row passes through, with pipelines, searches and table models opened."""
    if isinstance(model, Pipeline):
        return [part for _, step in model.steps if hasattr(step, "fit") for part in fitted_steps(step)]
    if "best_estimator_" in vars(model):
        steps = fitted_steps(model.best_estimator_)
        if "column_names_" not in vars(model):
            return steps
        return [SimpleNamespace(transform=partial(check_new_rows, model)), *steps]  # a tuner passes on arrays
    if hasattr(model, "encode") and hasattr(model, "estimator_"):
        encoding = SimpleNamespace(transform=model.encode, sources_=model.sources_)
        return [encoding, *fitted_steps(model.estimator_)]
    return [model]


def n_leading(steps: Sequence[Any]) -> int:
    """How many columns count as a fit's most important: all that a reducer may keep, or else ten."""
    limits = [
        int(limit) + _n_required(step)
        for step in steps
        if hasattr(step, "transform") and isinstance(limit := getattr(step, "max_features", None), Integral)
    ]
    return min(limits, default=N_LEADING)


def _n_required(step: Any) -> int:
    """How many columns a reducer keeps outside its ``max_features``."""
    required = getattr(step, "required_features", None)
    if required is None:
        return 0
    return 1 if isinstance(required, str | Integral) else len(set(required))


def input_importances(steps: Sequence[Any], inputs: Sequence[Any], codes: Array) -> Array | None:
    """Shares for the columns of ``inputs[0]``, or None if the steps do not show which columns they use.

    ``inputs`` are some training rows as they enter each step, and ``codes`` their classes. The last step that
    has importances, loadings or a selection gives weights, which are then followed back. They are a matrix of
    signed loadings on standardised columns while the steps are linear, and a vector of squares once not.
    """
    weights = None
    for index in reversed(range(len(steps))):
        step, rows = steps[index], inputs[index]
        if weights is None:
            weights = _own_weights(step, rows, codes)
        elif (axes := _axes(step, rows)) is not None:
            weights = weights @ (axes[0] if weights.ndim == 2 else _normalised(axes[0] ** 2))
        elif (sources := _sources(step, rows.shape[1], weights.shape[-1])) is None:
            weights = _own_weights(step, rows, codes)  # what the later steps say cannot be followed further
        else:
            members = sparse.csr_array(
                (np.ones(len(sources)), (sources, np.arange(len(sources)))), (rows.shape[1], len(sources))
            )
            one_each = len(np.unique(sources)) == len(sources)
            weights = (members @ (weights if one_each else _squares(weights)).T).T
    return None if weights is None else _normalised(np.nan_to_num(_squares(weights)))


def _own_weights(step: Any, rows: Any, codes: Array) -> Array | None:
    """What a step by itself says about its input columns."""
    if np.shape(importances := getattr(step, "feature_importances_", ())) == rows.shape[1:]:
        return np.maximum(importances, 0.0)
    if (axes := _axes(step, rows)) is not None:
        loadings, scores = axes
        shares = getattr(step, "axis_importances_", None)
        shares = _separations(scores, codes) if shares is None else shares
        return loadings * np.sqrt(shares / np.maximum(np.square(loadings).sum(axis=1), 1e-300))[:, None]
    if hasattr(step, "get_support"):
        scores = np.nan_to_num(getattr(step, "scores_", 1.0), posinf=1e100)
        return step.get_support() * np.maximum(scores, 1e-12)
    return None


def _axes(step: Any, rows: Any) -> tuple[Array, Array] | None:
    """A linear step's loadings from standardised columns to standardised scores, and those scores."""
    name = next((name for name in ("components_", "coef_", "loadings_") if hasattr(step, name)), None)
    if name is None or hasattr(step, "component_indices_"):  # Nystroem's components are rows
        return None
    matrix = getattr(step, name)
    matrix = np.atleast_2d(dense(matrix))
    if matrix.shape[1:] != rows.shape[1:]:
        return None
    if sparse.issparse(rows):
        values = sparse.csr_array(rows, dtype=np.float64)
        sd = np.sqrt(np.maximum(values.power(2).mean(axis=0) - values.mean(axis=0) ** 2, 0))
    else:
        values = _centred(as_numbers(rows))
        sd = values.std(axis=0)
    if name == "loadings_":
        matrix = matrix / np.where(sd > 0, sd, np.inf)
    scores = values @ matrix.T
    spreads = np.where(scores.std(axis=0) > 0, scores.std(axis=0), np.inf)
    return matrix * sd / spreads[:, None], scores / spreads


def _separations(scores: Array, codes: Array) -> Array:
    """What each standardised axis tells about normal classes, by their means and spreads, from 0 to 1."""
    members = [scores[codes == code] for code in np.unique(codes)]
    variances, sizes = np.array([part.var(axis=0) for part in members]), np.array(list(map(len, members)))
    pooled = sizes @ variances / len(codes)
    shrunk = (sizes[:, None] * variances + 5 * pooled) / (sizes[:, None] + 5)  # a small class's is unsteady
    return np.maximum(1 - np.exp(sizes @ np.log(shrunk + 1e-12) / len(codes)), 1e-12)


def _sources(step: Any, n_inputs: int, n_outputs: int) -> Array | None:
    """The input column of each of a transformer's outputs, by its record or by the outputs' names."""
    if hasattr(step, "sources_"):
        return np.asarray(step.sources_)
    if not hasattr(step, "get_feature_names_out"):
        return np.arange(n_inputs) if n_inputs == n_outputs else None
    names = getattr(step, "feature_names_in_", [f"x{column}" for column in range(n_inputs)])
    position = {name: column for column, name in enumerate(names)}

    def source(name: str) -> int:
        """``encoder__site_north`` comes from ``site``."""
        starts = [0, *(match.end() for match in re.finditer("_", name))]
        ends = [len(name), *reversed([match.start() for match in re.finditer("[_=^]", name)])]
        parts = sorted((name[start:end] for start in starts for end in ends), key=len, reverse=True)
        return next((position[part] for part in parts if part in position), -1)

    sources = np.array(
        [position[name] if name in position else source(name) for name in step.get_feature_names_out()]
    )
    return sources if len(sources) == n_outputs and sources.min() >= 0 else None


def _squares(weights: Array) -> Array:
    return np.square(weights).sum(axis=0) if weights.ndim == 2 else weights


def _normalised(weights: Array) -> Array:
    return weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1e-300)


def as_numbers(rows: Any) -> Array:
    """A dense table as floats, with NaN for its missing values and in its columns of text."""
    import pandas as pd

    if isinstance(rows, np.ndarray) and rows.dtype.kind in "fiub":
        return np.asarray(rows, np.float64)
    frame = pd.DataFrame(rows).infer_objects()
    is_numeric = np.array([dtype.kind in "fiub" for dtype in frame.dtypes])
    values = np.full(frame.shape, np.nan)
    values[:, is_numeric] = frame.iloc[:, is_numeric].to_numpy(np.float64, na_value=np.nan)
    for place in np.flatnonzero([dtype.kind == "M" for dtype in frame.dtypes]):
        dates = frame.iloc[:, place]
        values[:, place] = (dates - pd.Timestamp(0, tz=dates.dt.tz)).dt.total_seconds()
    return values


def _means(values: Array) -> Array:
    known = np.isfinite(values)
    return np.sum(values, axis=0, where=known) / np.maximum(known.sum(axis=0), 1)


def _centred(values: Array) -> Array:
    return np.nan_to_num(values - _means(values), posinf=0, neginf=0)


def highest_classes(X: Any, codes: Array, weights: Array, landmarks: Array) -> Array:
    """For each column, the class with the highest mean, or -1 for a column of text or a constant one.

    Cells far beyond the range of most of the ``landmarks`` rows count as if they were at its edge.
    """
    members = sparse.csc_array((weights, (codes, np.arange(len(codes)))))
    if sparse.issparse(X):
        X = sparse.csr_array(X, dtype=np.float64, copy=True)
        X.data[~np.isfinite(X.data)] = 0
        sums, totals = (members @ X).toarray(), np.outer(members.sum(axis=1), np.ones(X.shape[1]))
    else:
        by_position = getattr(X, "iloc", X)
        sample = as_numbers(by_position[landmarks])
        centre, (low, high) = _means(sample), np.quantile(_centred(sample), [0.03, 0.97], axis=0)
        margin = np.where(high > low, 4 * (high - low), np.inf)
        sums, totals = np.zeros((2, members.shape[0], X.shape[1]))
        for rows in row_blocks(len(X), X.shape[1], min_rows=1024):
            block = np.clip(as_numbers(by_position[rows]) - centre, low - margin, high + margin)
            known = np.isfinite(block)
            sums += members[:, rows] @ np.where(known, block, 0)
            totals += members[:, rows] @ known
    means = np.ma.masked_where(totals == 0, sums / np.where(totals > 0, totals, 1))
    differs = np.ma.filled(np.ma.ptp(means, axis=0) > 1e-12 * abs(means).max(axis=0), False)
    return np.where(differs, means.argmax(axis=0), -1)


def feature_table(
    importances: Sequence[Array], n_leading: Sequence[int], described: dict[str, Array], names: Any
) -> "pd.DataFrame":
    """The columns by their mean importance over the fits, with how often each was among a fit's leading."""
    import pandas as pd

    counts = np.zeros(len(names))
    for shares, most in zip(importances, n_leading, strict=True):
        leading = np.argsort(-shares, kind="stable")[:most]
        counts[leading[shares[leading] > 0]] += 1
    table = pd.DataFrame(
        {
            "importance": _normalised(np.mean(importances, axis=0)),
            "frequency": counts / len(importances),
            **described,
        },
        index=names,
    )
    return table.sort_values("importance", ascending=False, kind="stable")
