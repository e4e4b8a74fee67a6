"""Missing values imputed and categories coded, by rules learned from training rows only."""

from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype

from bayesreduce.prepare.encoder import ColumnEncoder
from bayesreduce.prepare.settings import MAX_LEVELS


def needs_encoding(features: Any) -> bool:
    """Whether the table has a missing value or a column that is not numeric.

    Parameters
    ----------
    features : array or DataFrame
        The table.

    Returns
    -------
    bool
        True if an estimator for complete numeric tables would need an encoder before it.
    """
    frame = pd.DataFrame(features)
    return not all(map(is_numeric_dtype, frame.dtypes)) or bool(frame.isna().any(axis=None))


class TableEncoder(ColumnEncoder):
    """Turn a table with missing values and categories into floats. Put it first in a pipeline.

    This is `ColumnEncoder` without transformations or repairs: numbers stay as they are. A missing value is
    imputed from the other columns, and being blank is a feature where it is associated with the class. A
    category becomes an indicator for each level but the commonest or, past 50 levels, profiles of them.
    Columns are matched by name, whatever their order or letter case. `TableModel` also
    averages posteriors over what was imputed.

    Examples
    --------
    >>> table = pd.DataFrame({"age": [30, None, 50, 70], "site": ["north", "south", "north", None]})
    >>> TableEncoder().set_output(transform="pandas").fit_transform(table).round(2)
        age  site=south
    0  30.0        0.00
    1  50.0        1.00
    2  50.0        0.00
    3  70.0        0.33
    """

    warp, repair, bounds, columns, most_indicators = False, False, None, None, MAX_LEVELS

    def __init__(self) -> None:
        pass
