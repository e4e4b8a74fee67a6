"""Which of a file's columns are dates, and whether it is safe to learn from them."""

from typing import NamedTuple

import numpy as np

from bayesreduce.core.counters import follows_the_rows
from bayesreduce.core.types import Array
from bayesreduce.prepare.dates import parse_dates

ROW_ORDER = "dates that only follow the order of the rows are a possible leak (give --use to learn from one)"
UNCLEAR = "dates that cannot be read for certain (write them like 2020-12-31; --use names the cells)"
_MICROSECONDS_A_DAY = 86_400e6


class DateColumn(NamedTuple):
    """Text read as dates. It is read once for all folds, as one fold may not tell the day from the month."""

    moments: Array
    day_first: bool | None
    doubt: str | None  # a reason to leave it out


def date_column(name: str, texts: Array, is_asked_for: bool) -> DateColumn | None:
    """The column as dates, or None if it holds something else."""
    try:
        dates = parse_dates(texts, name)
    except ValueError:
        if is_asked_for:
            raise
        return DateColumn(texts, None, UNCLEAR)
    if dates is None:
        return None
    moments = np.rint(dates.days * _MICROSECONDS_A_DAY).astype("datetime64[us]")
    return DateColumn(moments, dates.day_first, ROW_ORDER if follows_the_rows(dates.days) else None)
