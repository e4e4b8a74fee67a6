"""Columns that number the specimens, on which noise looks perfect. They give groups, and no evidence."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from bayesreduce.core.counters import classes_follow_the_numbers, is_counter, may_count, specimen_codes
from bayesreduce.core.related import join_groups
from bayesreduce.core.types import Array
from bayesreduce.core.words import quoted
from bayesreduce.evaluation.folds import Study

FIRST_ROWS = 1000  # on which most columns are seen to be no counters


def without_counters(study: Study) -> Study:
    """The study with the counters that follow the target made constant, and those that repeat as its groups.

    The columns stay in place, as a pipeline may name them.
    """
    X, classes = study.X, study.codes
    if len(X.shape) != 2 or X.shape[1] < 2 or not isinstance(X, np.ndarray | pd.DataFrame):
        return study
    names, constant, repeating = list(getattr(X, "columns", range(X.shape[1]))), {}, {}
    for position, values in _candidates(X):
        if not is_counter(str(names[position]), values, classes, len(names)):
            continue
        codes = specimen_codes(values)
        if study.groups is None and codes.max() + 1 < len(codes):
            repeating[position] = codes
        if values.dtype != object and classes_follow_the_numbers(values, classes):
            constant[position] = int(np.nanargmin(values))
    groups = reduce(join_groups, repeating.values()) if repeating else np.zeros(1, np.intp)
    if len(constant) == X.shape[1] or not (constant or groups.any()):
        return study

    advice = []
    if constant:
        X = X.copy()
        cells: Any = getattr(X, "iloc", X)
        for position, row in constant.items():
            cells[:, position] = cells[row, position]
        advice.append("It was not learnt from, as the target follows it; leave it out of your own fit too.")
    if groups.any():
        study = replace(study, groups=groups)
        advice.append("Rows that share a value are held out together.")
    found = quoted(names[position] for position in sorted({*constant, *repeating}))
    warnings.warn(
        f"Column {found} seems to number the rows or the specimens. {' '.join(advice)} "
        "If it is a measurement, pass use_counters=True.",
        stacklevel=4,
    )
    return replace(study, X=X)


def _candidates(X: Array | pd.DataFrame) -> Iterator[tuple[int, Array]]:
    """The position and values of each column of text, or of whole numbers that may count."""
    frame = pd.DataFrame(X, copy=False)
    if any(map(pd.api.types.is_object_dtype, set(frame.dtypes))):  # pandas 2 would copy any table
        frame = frame.infer_objects()
    kinds = np.array([dtype.kind for dtype in frame.dtypes])
    numeric: Array = np.flatnonzero(np.isin(kinds, list("fiu")))
    first = frame.head(FIRST_ROWS).iloc[:, numeric].to_numpy(np.float64, na_value=np.nan)
    is_whole = ~(np.isinf(first) | (first > np.floor(first))).any(axis=0)
    for position, head in zip(numeric[is_whole].tolist(), first.T[is_whole], strict=True):
        if may_count(head):
            yield position, frame.iloc[:, position].to_numpy(np.float64, na_value=np.nan)
    for position in np.flatnonzero(np.isin(kinds, list("OU"))).tolist():
        column = frame.iloc[:, position]
        texts = column.astype(str).mask(column.isna())
        if not texts.dropna().str.fullmatch(r" *[0-9]{1,15} *").all():
            yield position, texts.to_numpy(object)
        else:  # a model may read these as numbers
            yield position, texts.to_numpy(np.float64, na_value=np.nan)
