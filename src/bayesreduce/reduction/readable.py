"""A model's loadings as they should be read: named, and weighted by the importance of each axis."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from bayesreduce.core.types import Array

_MIN_IMPORTANCE = 0.05


def important_axes(importances: Array) -> Array:
    """Select the axes whose importance is at least 5%, or half the average importance if that is less."""
    return np.flatnonzero(importances >= min(_MIN_IMPORTANCE, 0.5 / len(importances)))


def weighted_loadings(model: Any) -> tuple[pd.DataFrame, Array]:
    """Return the standardised loadings, scaled so that the largest is 1, and the importance of each axis.

    The squared loadings of an axis are proportional to its importance, so that the largest loading of an
    uninformative axis does not rank with a real marker. The importances are a `BPF`'s ``axis_importances_``,
    or else the normalised eigenvalues or variances. In a model with none of these, they are equal.

    >>> from bayesreduce import LDA, datasets
    >>> weighted_loadings(LDA().fit(*datasets.load("iris")))[0].abs().max().round(1).tolist()
    [1.0, 0.1]
    """
    step, table = _last_with_loadings(model)
    known = (
        np.asarray(getattr(step, name, 0.0))
        for name in ("axis_importances_", "eigenvalues_", "explained_variance_")
    )
    equal = np.ones(table.shape[1])
    importances = next((s for s in known if s.shape == table.shape[1:] and np.any(s)), equal)
    importances = importances / importances.sum()
    table = table * np.sqrt(importances / np.maximum(np.square(table).sum(), np.finfo(float).tiny))
    return table / (table.abs().to_numpy().max() or 1), importances


def joined_curves(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Loadings with the rows of a column's learnt curves joined to its own; and the straight parts alone.

    A joined loading is the root of its parts' summed squares, signed as the straight one. The largest is 1.

    >>> table = pd.DataFrame({"Axis 1": [-0.3, 1.0, 0.4]}, ["age", "dose", "age (curve 1)"])
    >>> joined_curves(table)[0]["Axis 1"].to_dict()
    {'age': -0.5, 'dose': 1.0}
    """
    columns = table.index.astype(str).str.replace(r" \(curve \d+\)$", "", regex=True)
    is_curve = (columns != table.index.astype(str)) & columns.isin(table.index)
    straight = table[~is_curve]
    curved = np.square(table[is_curve]).groupby(columns[is_curve]).sum().reindex(straight.index, fill_value=0)
    joined = np.copysign(np.hypot(straight, np.sqrt(curved.to_numpy(float))), straight)
    largest = joined.abs().to_numpy().max() or 1
    return joined / largest, straight / largest


def _last_with_loadings(model: Any) -> tuple[Any, pd.DataFrame]:
    model = getattr(model, "best_estimator_", model)
    steps = [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]
    for place in reversed(range(len(steps))):
        if isinstance(step := steps[place], Pipeline) or hasattr(step, "loadings"):
            step, table = _last_with_loadings(step) if isinstance(step, Pipeline) else (step, step.loadings())
            before = [other for other in steps[:place] if hasattr(other, "fit")]
            if before and not step.column_names_:  # it got an array, so only the steps before know the names
                table.index = _names_out(before, table.index)
            return step, table
    raise ValueError(f"This {type(model).__name__} has no loadings: it needs a reducer of this package.")


def _names_out(steps: list[Any], fallback: Any) -> Any:
    names: Any = None
    for step in steps:
        if not hasattr(step, "get_feature_names_out"):
            return fallback
        names = step.get_feature_names_out(names)
    return names if len(names) == len(fallback) else fallback
