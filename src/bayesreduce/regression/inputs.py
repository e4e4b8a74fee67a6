"""From what a user passes (arrays, a DataFrame or a formula) to numbers with names."""

from typing import Any

import numpy as np

from bayesreduce.core.tables import as_pandas
from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_same_index
from bayesreduce.regression.variables import Variables, check_width, first_few, refuse_missing


def variables_of(X: Any, y: Any, data: Any, intercept: bool) -> Variables:
    """The variables behind any of the ways to call a method."""
    if isinstance(X, str):
        from bayesreduce.regression.formula import formula_variables

        if (y is None) == (data is None):
            raise ValueError("A formula takes one table and no y, as in lts('y ~ x', data=frame).")
        return formula_variables(X, as_pandas(y if data is None else data), intercept)
    if data is not None:
        raise ValueError("data= goes with a formula, as in lts('y ~ x', data=frame).")
    check_same_index(X, y=y)
    if _is_pandas(X := as_pandas(X)):
        return _frame_variables(X.to_frame() if X.ndim == 1 else X, y, intercept)
    Z = _numbers(X, "X")
    Z = Z[:, None] if Z.ndim == 1 else Z
    if Z.ndim != 2:
        raise ValueError(f"X must have one or two dimensions; it has shape {Z.shape}.")
    names = [f"x{column}" for column in range(Z.shape[1])]
    labels = y.index if _is_pandas(y) else np.arange(len(Z))
    return Variables(Z, _response(y, len(Z)), intercept, names, np.zeros(len(names), bool), labels)


def formula_columns(formula: str, data: Any) -> list[str]:
    """List the columns that a formula uses.

    Parameters
    ----------
    formula : str
        A formula such as ``"y ~ a + b"``.
    data : DataFrame
        The table that the formula refers to.

    Returns
    -------
    list of str
        The names of those columns of ``data``.

    Examples
    --------
    >>> formula_columns("log(y) ~ a", {"a": [1], "b": [2], "y": [3]})
    ['a', 'y']
    """
    from bayesreduce.regression.formula import columns_in

    return columns_in(formula, as_pandas(data))


def _is_pandas(values: Any) -> bool:
    return hasattr(values, "iloc")


def _frame_variables(frame: Any, y: Any, intercept: bool) -> Variables:
    import pandas as pd

    if isinstance(y, str):
        if y not in frame.columns:
            raise ValueError(f"There is no column {y!r}; the columns are {first_few(frame.columns)}.")
        frame, y = frame.drop(columns=y), frame[y]
    response = _response(y, len(frame))
    refuse_missing(frame.isna().to_numpy(), [str(name) for name in frame.columns], frame.index)

    blocks, names, categorical = [np.empty((len(frame), 0))], [], []
    for name, column in frame.items():
        column = column.infer_objects()
        if column.dtype.kind in "biufcmM":
            blocks.append(_numbers(column, f"Column {name!r}")[:, None])
            names.append(str(name))
            categorical.append(False)
            continue
        codes, levels = pd.factorize(column, sort=True)
        check_width(len(names) + len(levels) - 1)
        first = int(intercept or any(categorical))  # the first level is absorbed by a constant
        blocks.append(codes[:, None] == np.arange(first, len(levels)))
        names += [f"{name}[{level}]" for level in levels[first:]]
        categorical += [True] * (len(levels) - first)
    title = str(getattr(y, "name", None) or "y")
    return Variables(
        np.hstack(blocks), response, intercept, names, np.array(categorical, bool), frame.index, title
    )


def _numbers(values: Any, what: str) -> Array:
    if hasattr(values, "toarray"):
        raise ValueError(f"{what} is sparse; pass a dense array.")
    try:
        if np.asarray(values).dtype.kind in "cmM":
            raise TypeError("found dates, durations or complex numbers")
        if _is_pandas(values):
            return values.to_numpy(dtype=np.float64, na_value=np.nan)
        return np.ma.filled(np.asanyarray(values, dtype=np.float64), np.nan).view(np.ndarray)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must hold real numbers: {error}.") from error


def _response(y: Any, n_rows: int) -> Array | None:
    if y is None:
        return None
    values = _numbers(y, "The response")
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"y must hold one value for each of the {n_rows} rows; it has shape {values.shape}.")
    return values.ravel()
