"""Frames of every library as pandas frames, and the one rule that matches their columns with a model's."""

from collections import Counter
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import get_pandas, get_pyarrow, is_dask_dataframe

from bayesreduce.core.process import kept_warning_filters
from bayesreduce.core.types import Array
from bayesreduce.core.words import locate, match, quoted


def as_pandas(X: Any) -> Any:
    """A frame of any library as a pandas DataFrame, computed if it is lazy. Anything else stays as it is."""
    return X if isinstance(X, np.ndarray) else _converted(X)


@kept_warning_filters
def _converted(X: Any) -> Any:
    if is_dask_dataframe(X):  # narwhals leaves Dask to a plugin
        X = X.compute()
    elif is_xarray(X):
        has_headers = not hasattr(X, "ndim") or (X.ndim == 2 and X.dims[1] in X.indexes)
        X = X.to_pandas() if has_headers else X.to_numpy()
    if (pd := get_pandas()) and isinstance(X, pd.DataFrame):  # its headers may repeat, which narwhals refuses
        return _without_arrow_objects(X, pd)
    if pd and isinstance(X, pd.Series) and isinstance(X.dtype, pd.ArrowDtype):
        return _without_arrow_objects(X.to_frame(), pd).iloc[:, 0].rename(X.name)
    if (pa := get_pyarrow()) and isinstance(X, pa.RecordBatch):
        X = pa.Table.from_batches([X])
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        return X
    table = frame.to_pandas()
    flags = [name for name, dtype in frame.schema.items() if dtype == nw.Boolean and name in table]
    return table.astype({name: "boolean" for name in flags if table[name].dtype == object})


def is_xarray(X: Any) -> bool:
    return type(X).__module__.startswith("xarray.")


def _without_arrow_objects(frame: Any, pd: Any) -> Any:
    """Arrow's dictionaries as categories, and its text and dates in the types that all of pandas knows."""
    dtypes = frame.dtypes.tolist()
    if not any(issubclass(kind, pd.ArrowDtype) for kind in set(map(type, dtypes))):
        return frame
    positions = [
        position
        for position, dtype in enumerate(dtypes)
        if isinstance(dtype, pd.ArrowDtype) and dtype.kind not in "fiub"
    ]
    if positions:
        frame = frame.copy(deep=False)
    for position in positions:
        frame.isetitem(
            position, get_pyarrow().array(frame.iloc[:, position]).to_pandas().set_axis(frame.index)
        )
    return frame


def column_names(table: Any) -> list[str] | None:
    """A DataFrame's headers as text."""
    return [str(header) for header in table.columns.tolist()] if hasattr(table, "columns") else None


def by_name(table: Any, names: list[str] | None, needed: Array | None = None) -> Any:
    """A DataFrame with these columns, so named and in this order. A table without headers stays as it is.

    Headers match as in `words.match`. A column that is not ``needed`` may be absent, and is then blank.

    >>> import pandas as pd
    >>> by_name(pd.DataFrame({"note": ["new"], "AGE": [30]}), ["id", "age"], np.array([False, True]))
       id  age
    0 NaN   30
    """
    if not names or (headers := column_names(table)) is None or headers == names:
        return table
    found = match(names, headers)
    needs = range(len(names)) if needed is None else np.flatnonzero(needed).tolist()
    if missing := [names[j] for j in needs if not found[j]]:
        raise ValueError(
            f"X lacks columns that were seen in fit: {quoted(missing, 10).replace(chr(39), '')}. It has no "
            f"column {quoted(missing[:1])} among {quoted(headers, 20)}."
        )
    if doubled := [names[j] for j in needs if len(found[j]) > 1]:
        locate(doubled, headers)
    claims = Counter(positions[0] for positions in found if positions)
    if shared := [names[j] for j in needs if claims[found[j][0]] > 1]:
        raise ValueError(
            f"Columns cannot be matched by name, because some names occur twice: {quoted(shared)}."
        )
    present = {j: positions[0] for j, positions in enumerate(found) if len(positions) == 1}
    with kept_warning_filters:
        table = table.iloc[:, list(present.values())].set_axis(list(present), axis=1)
        return table.reindex(columns=range(len(names))).set_axis(names, axis=1)


def check_width(table: Any, estimator: Any) -> None:
    """Refuse a table that has not as many columns as the fitted estimator."""
    if table.shape[1] != estimator.n_features_in_:
        raise ValueError(
            f"X has {table.shape[1]} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )


def row_index(values: Any) -> Any:
    """The labels of the rows of a frame or series as a pandas index, or None if they have none."""
    if is_xarray(values):
        return values.indexes.get(next(iter(values.dims), None))
    if not hasattr(values, "loc"):
        return None
    return values.index.compute() if hasattr(values, "__dask_graph__") else values.index
