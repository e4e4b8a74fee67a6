"""Dates as people, spreadsheets and instruments write them. Each is respelled as in ISO 8601 for pandas."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesreduce.core.types import Array
from bayesreduce.core.words import quoted, tidy
from bayesreduce.prepare.numbers import is_missing

_MONTHS = "january february march april may june july august september october november december"
_MONTH_OF = {name[:n]: str(i) for i, name in enumerate(_MONTHS.split(), 1) for n in (3, 4, len(name))}
_NAME = rf"(?P<month>{'|'.join(_MONTH_OF)})\.?"
_DAY, _YEAR = r"(?P<day>\d\d?)(st|nd|rd|th|\.)?", r"(?P<year>(1[6-9]|2[01])\d\d)"
_ANY_YEAR = r"(?P<year>(1[6-9]|2[01])?\d\d)"
_WEEKDAY = r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_TIME = (
    r"((t|,? | at |[:_])(?P<hour>\d\d?):(?P<rest>\d\d(:\d\d(\.\d+)?)?) ?((?P<half>[ap])\.?m\.?)?"
    r" ?[a-z]{0,4} ?(?P<offset>[+-]\d\d(:?\d\d)?)?)?"
)
# Which of ``first`` and ``second`` is the day is a matter for the whole column.
_SPELLINGS = [
    re.compile(_WEEKDAY + date + _TIME)
    for date in (
        rf"{_YEAR}[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?",
        rf"(?P<first>\d\d?)([-/]|\. ?)(?P<second>\d\d?)([-/]|\. ?){_YEAR}",
        r"(?P<first>\d\d?)/(?P<second>\d\d?)/(?P<year>\d\d)",
        r"(?P<first>\d\d)[-.](?P<second>\d\d)[-.](?P<year>\d\d)",
        rf"{_DAY}[-/ ]?{_NAME},?[-/ ]?{_ANY_YEAR}",
        rf"{_NAME}[-/ ]{_DAY},?[-/ ]{_ANY_YEAR}",
        rf"{_YEAR}[-/ ]{_NAME}[-/ ]{_DAY}",
        rf"{_NAME},?[-/ ]{_YEAR}",
        rf"{_YEAR}[-/](?P<month>\d\d)",
        rf"(?P<month>\d\d?)/{_YEAR}",
    )
]
_PROBED = 64
_LEAST_SHARE = 0.8  # of a column's cells that must be dates for the rest to be slips
_UNCLEAR_YEARS = range(50, 69)  # by the POSIX rule these would lie after 2049

Parts = dict[str, Any]


class Dates(NamedTuple):
    """A column of text, read as dates."""

    days: Array  # since 1970, in UTC if an offset is stated; NaN for a missing value
    day_first: bool | None  # whether 03/04/2021 is in April; None if no cell is written so


def parse_dates(
    cells: Sequence[Any] | Array | pd.Series, name: Any, day_first: bool | None = None, known: bool = False
) -> Dates | None:
    """Read a column of text as dates, or return None if it holds something else.

    ``known`` says that the column holds dates, as at prediction. A cell that is no date among cells that are,
    and an order of day and month that neither the cells nor ``day_first`` settle, raise a ValueError.

    >>> parse_dates(["13/01/1970", None, "2 Jan 1970 6:00 pm"], "sown")
    Dates(days=array([12.  ,   nan,  1.75]), day_first=True)
    >>> parse_dates(["1.2.3", "10-20"], "version") is None
    True
    """
    codes, distinct = pd.factorize(np.asarray(cells, object))
    probe = distinct[:: len(distinct) // _PROBED + 1]
    if not known and not any(_parts(_plain(cell)) for cell in probe):
        return None
    texts = [_plain(cell) for cell in distinct]
    parts = [_parts(text) for text in texts]
    is_filled = np.array(
        [bool(p) or not (is_missing(t) or t == "nat") for p, t in zip(parts, texts, strict=True)], bool
    )
    has_order = any("first" in each for each in parts)
    orders = [True, False] if has_order and day_first is None else [day_first]
    readings = [Dates(_days(parts, order), order) for order in orders]
    best, *others = sorted(readings, key=lambda reading: np.isnan(reading.days).sum())
    if (is_stray := is_filled & np.isnan(best.days)).any():
        counts = np.bincount(codes[codes >= 0])
        has_days = any("day" in each or "first" in each for each in parts)  # 2012-13 is a season
        if not (
            known or (has_days and counts[is_stray].sum() <= (1 - _LEAST_SHARE) * counts[is_filled].sum())
        ):
            return None
        order = {None: "", True: " with the day first", False: " with the month first"}[best.day_first]
        raise ValueError(
            f"Column '{name}' needs dates{order}, but has {quoted(distinct[is_stray], 3)}. "
            "Write them like 2020-12-31, or empty the cells."
        )
    if not known and is_filled.sum() < 2:
        return None
    if others and np.isnan(others[0].days).sum() == np.isnan(best.days).sum():
        if (differs := np.abs(best.days - others[0].days) > 0).any():
            raise _unclear(name, distinct[differs], "whether the day or the month comes first")
        best = best._replace(day_first=None)
    _check_short_years(name, distinct, parts, None if known else best.days)
    return best._replace(days=np.r_[best.days, np.nan][codes])


def days_since_1970(dates: Any) -> Array:
    """Of pandas's timestamps in UTC."""
    moments = np.asarray(pd.DatetimeIndex(dates).tz_localize(None), "datetime64[us]")
    return (moments - np.datetime64(0, "us")) / np.timedelta64(1, "D")


def _plain(cell: Any) -> str:
    text = str(cell)
    return (" ".join(text.split()) if text.isascii() else tidy(text)).lower()


def _parts(text: str) -> Parts:
    for spelling in _SPELLINGS:
        if found := spelling.fullmatch(text):
            return found.groupdict()
    return {}


def _days(parts: list[Parts], day_first: bool | None) -> Array:
    texts = [_iso(each, day_first) if each else None for each in parts]
    return days_since_1970(pd.to_datetime(texts, utc=True, format="ISO8601", errors="coerce"))


def _iso(parts: Parts, day_first: bool | None) -> str:
    year, month, day = parts["year"], parts.get("month", ""), parts.get("day", "1")
    if "first" in parts:
        day, month = (parts["first"], parts["second"])[:: 1 if day_first else -1]
    if len(year) == 2:
        year = ("19" if int(year) >= _UNCLEAR_YEARS.stop else "20") + year
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "p")
    time = f"{hour:02}:{parts['rest'] or '00'}{parts['offset'] or 'Z'}"
    return f"{year}-{_MONTH_OF.get(month, month):0>2}-{day:0>2}T{time}"


def _check_short_years(name: Any, cells: Array, parts: list[Parts], days: Array | None) -> None:
    """Refuse years of two digits whose century is in doubt, or that lie far closer together if read first."""
    short = [i for i, each in enumerate(parts) if len(each.get("year", "")) == 2]
    if doubtful := [i for i in short if int(parts[i]["year"]) in _UNCLEAR_YEARS]:
        raise _unclear(name, cells[doubtful], "the century")
    if days is not None and len(short := [i for i in short if "first" in parts[i]]) > 1:
        turned = [parts[i] | {"year": parts[i]["first"].zfill(2), "first": parts[i]["year"]} for i in short]
        if 3 * np.ptp(_days(turned, True)) < np.ptp(days[short]):
            raise _unclear(name, cells[short], "whether the year comes first or last")


def _unclear(name: Any, cells: Array, what: str) -> ValueError:
    return ValueError(
        f"Column '{name}' holds dates such as {quoted(cells[:1])}, and no cell tells {what}. Write them like "
        "2020-12-31, or convert the column with pandas.to_datetime and its format."
    )
