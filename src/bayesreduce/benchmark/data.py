"""From what a user names as data to checked tables and their splits."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy.sparse import issparse
from sklearn.utils.validation import column_or_1d

from bayesreduce import datasets
from bayesreduce.core.label_kinds import looks_continuous
from bayesreduce.core.related import related_rows
from bayesreduce.core.splits import HonestKFold, Split, check_groups, check_n_folds, given_splits
from bayesreduce.core.target import Classes, Numbers, read_numbers
from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_array, check_same_index, encode_labels
from bayesreduce.methods import Task
from bayesreduce.prepare.reading import as_table
from bayesreduce.tabular import labelled_table

OPENML = "openml:"


@dataclass(frozen=True, eq=False)
class Dataset:
    """A labelled table for `compare`.

    Parameters
    ----------
    X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
        The table.
    y : array-like of shape (n_samples,)
        The class labels, or the numbers to predict.
    groups : array-like of shape (n_samples,), optional
        Rows with the same value, such as one patient's, are held out together.
    splits : sequence of (training rows, test rows), optional
        Row positions that replace the cross-validation.
    notes : list of str, optional
        Sentences to print under the tables.
    task : {"class", "number"}, optional
        What ``y`` holds. By default `compare` decides.
    """

    X: Any
    y: Any
    groups: Any = None
    splits: Sequence[tuple[Any, Any]] | None = None
    notes: list[str] = field(default_factory=list)
    task: Task | None = None

    @cached_property
    def classes(self) -> Array:
        """The classes, from the commonest to the rarest."""
        classes, codes = encode_labels(np.asarray(self.y))
        return classes[np.argsort(-np.bincount(codes), kind="stable")]

    @cached_property
    def needs(self) -> tuple[str, ...]:
        """The input tags that a model needs to take this table as it is."""
        cells = pd.DataFrame(self.X.data if issparse(self.X) else self.X, copy=False)
        has_text = not all(map(is_numeric_dtype, set(cells.dtypes)))
        found = {"sparse": issparse(self.X), "allow_nan": cells.isna().to_numpy().any(), "string": has_text}
        return tuple(tag for tag, is_needed in found.items() if is_needed)


def gather(
    sources: Any, target: Any, groups: Any, file_options: Mapping[str, Any], task: Task | None
) -> dict[str, Dataset]:
    """Load and check every data set, by name."""
    if not isinstance(sources, Mapping):
        is_one = isinstance(sources, str | int | os.PathLike | Dataset) or _is_arrays(sources)
        sources = _by_name([sources] if is_one else list(sources))
    if not sources:
        raise ValueError("Give at least one data set.")
    if target is None and isinstance(groups, list | tuple):  # without a file, these are the rows' labels
        groups = np.asarray(groups)
    gathered = {}
    for name, source in sources.items():
        try:
            gathered[str(name)] = _checked(_load(source, target, groups, file_options, task), task)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from error
    if len(by_task := {data.task: name for name, data in gathered.items()}) > 1:
        raise ValueError(
            f"{by_task['class']} seems to have classes, but the target of {by_task['number']} looks "
            "continuous. Compare the two kinds separately, or say which they all are with task= or --task."
        )
    names_columns = target is not None or _are_columns(groups) or file_options.get("drop")
    if names_columns and not any(_is_file(source, target) for source in sources.values()):
        raise ValueError("A column was named, but no data set is a file. For arrays, pass (X, y, groups).")
    return gathered


def _are_columns(groups: Any) -> bool:
    """Whether ``groups`` names columns. Labels of rows would repeat."""
    names = groups if isinstance(groups, list | tuple) else [groups]
    return all(isinstance(name, str) for name in names) and len(set(names)) == len(names)


def _is_arrays(source: Any) -> bool:
    is_table = isinstance(source, tuple) and len(source) in (2, 3) and not isinstance(source[0], tuple)
    return is_table and (hasattr(source[0], "shape") or isinstance(source[0], list))


def _by_name(sources: list[Any]) -> dict[str, Any]:
    def name(source: Any, position: int) -> str:
        if isinstance(source, int):
            return f"{OPENML}{source}"
        if isinstance(source, str | os.PathLike):
            return Path(source).stem if Path(source).is_file() else str(source)
        return f"data {position}" if len(sources) > 1 else "data"

    names = [name(source, position) for position, source in enumerate(sources, 1)]
    return {
        str(source) if names.count(short) > 1 else short: source
        for short, source in zip(names, sources, strict=True)
    }


def _is_bundled(source: Any) -> bool:
    return isinstance(source, str) and source.lower().replace("-", "_") in map(str.lower, datasets.names())


def _is_file(source: Any, target: Any) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    return Path(source).is_file() and (target is not None or not _is_bundled(source))


def _load(
    source: Any, target: Any, groups: Any, file_options: Mapping[str, Any], task: Task | None
) -> Dataset:
    if _is_file(source, target):
        if target is None:
            raise ValueError("Name the column to predict, with target= or --target.")
        table = labelled_table(
            source, target, groups if _are_columns(groups) else None, task=task, **file_options
        )
        data = Dataset(table.features, table.labels, table.groups, notes=table.notes, task=table.task)
    else:
        data = _load_other(source, task)
    if groups is False:
        ignored = ["Its groups were ignored, so these errors are not those on new groups."]
        return replace(data, groups=None, notes=data.notes + ignored * (data.groups is not None))
    return data if groups is None or groups is True or _are_columns(groups) else replace(data, groups=groups)


def _load_other(source: Any, task: Task | None) -> Dataset:
    if isinstance(source, Dataset):
        return source
    if isinstance(source, tuple | list) and len(source) in (2, 3):
        return Dataset(*source)
    if not isinstance(source, str | int | os.PathLike):
        raise ValueError(
            f"A data set is a name, a file, (X, y) or (X, y, groups); got {type(source).__name__}."
        )
    name = str(source)
    if name.startswith(OPENML) or name.isdigit():
        return Dataset(*datasets.load_openml(name.removeprefix(OPENML)))
    if not _is_bundled(name):
        known = ", ".join(datasets.names("classification"))
        raise ValueError(
            f"There is no such file or bundled data set. Choose from {known}, "
            f"or write {OPENML}NAME for a table on OpenML."
        )
    (X, y), has_classes = datasets.load(name), datasets.info(name).kind == "classification"
    if y is None or (task == "class" and not has_classes):
        raise ValueError("This table has no classes to predict.")
    return Dataset(X, y, datasets.groups(name), task="class" if has_classes else "number")


def _checked(data: Dataset, task: Task | None) -> Dataset:
    """The table as floats, unless it is a DataFrame, has text or is sparse; the groups as numbers."""
    check_same_index(data.X, y=data.y, groups=data.groups)
    X = as_table(data.X)
    if isinstance(X, np.ndarray):
        check_array(X, dtype=None, ensure_all_finite="allow-nan", input_name="X")
        X = X.astype(np.float64, copy=False) if X.dtype.kind in "fiub" else pd.DataFrame(X).infer_objects()
    labels = column_or_1d(np.asarray(data.y))
    if len(labels) != X.shape[0]:
        raise ValueError(f"X has {X.shape[0]} rows, but y has {len(labels)} labels.")
    if (missing := pd.isna(labels)).any():
        raise ValueError(
            f"The label is missing in {missing.sum()} rows, first at position {missing.argmax()}."
        )
    groups = None if data.groups is None else check_groups(data.groups, len(labels))
    task = data.task or task or ("number" if looks_continuous(labels) else "class")
    data = replace(data, X=X, y=labels, groups=groups, task=task)
    if task == "number":
        return replace(data, y=read_numbers(labels, np.ones(len(labels))).values)
    if len(data.classes) < 2:
        raise ValueError(f"y holds only one class ({data.classes[0]}); at least two classes are needed.")
    return data


def make_splits(data: Dataset, cv: Any, repeats: int, seed: int) -> list[Split]:
    """Repeated stratified folds; or the data set's own splits or a splitter's, without the rows that leak."""
    X, y, groups = data.X, data.y, data.groups
    target = Numbers.of(y) if data.task == "number" else Classes.of(y)
    if data.splits is None and isinstance(cv, Number):
        return list(HonestKFold(check_n_folds(cv, "cv"), repeats, seed).split(X, target, groups))
    given = cv if data.splits is None else data.splits
    given = (
        list(given.split(X, y, groups)) if hasattr(given, "split") and not isinstance(given, str) else given
    )
    splits = given_splits(given, X, y, None, related_rows(X, target.strata, groups))
    if groups is not None and any(np.isin(groups[test], groups[train]).any() for train, test in splits):
        raise ValueError("A split parts a group. Use a splitter for groups, or pass groups=False.")
    return splits


def with_irrelevant_columns(X: Array, n_columns: int, rng: np.random.Generator) -> Array:
    """The table's columns among shuffled copies of them, which are independent of the class."""
    copies = rng.permuted(X[:, rng.integers(X.shape[1], size=n_columns)], axis=0)
    return rng.permutation(np.c_[X, copies], axis=1)
