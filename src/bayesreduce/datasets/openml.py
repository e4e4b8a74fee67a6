"""Tables from OpenML."""

import math
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError, URLError

import pandas as pd
from scipy.sparse import issparse

_DENSE_CELLS = 50_000_000


def load_openml(name_or_id: str | int) -> tuple[Any, Any]:
    """Load the features and the default target of an OpenML data set.

    scikit-learn downloads the table once and keeps it in its data folder. A name means the oldest active
    version; an id always means the same table, so prefer it in work that others will repeat. A sparse
    table of more than 50 million cells stays a SciPy sparse matrix.

    Parameters
    ----------
    name_or_id : str or int
        The name of the data set on OpenML, or its numeric identifier.

    Returns
    -------
    X : DataFrame or sparse matrix of shape (n_samples, n_features)
        The features.
    y : Series of shape (n_samples,)
        The default target.

    Examples
    --------
    >>> X, y = load_openml(61)  # doctest: +SKIP
    """
    from sklearn import datasets

    text = str(name_or_id)
    which = {"data_id": int(text)} if text.isdigit() else {"name": text}
    try:
        table = datasets.fetch_openml(**which, as_frame="auto", n_retries=1)
    except HTTPError as error:
        raise ConnectionError(f"OpenML refused the request for {text!r}: {error}.") from error
    except (URLError, HTTPException, ConnectionError, TimeoutError) as error:
        raise ConnectionError(
            f"OpenML could not be reached to download {text!r} ({getattr(error, 'reason', error)}). "
            "If you are offline, use a bundled data set or a file."
        ) from error
    if table.target is None or table.target.ndim != 1:
        raise ValueError(f"The OpenML table {text!r} does not have exactly one default target.")
    if not issparse(table.data):
        return table.data, table.target
    labels = pd.Series(table.target, name=table.target_names[0]).infer_objects()
    if math.prod(table.data.shape) > _DENSE_CELLS:
        return table.data, labels
    return pd.DataFrame(table.data.toarray(), columns=table.feature_names), labels
