"""Which class a column points to, in words, and which way it runs along an axis."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from bayesreduce.core.types import Array
from bayesreduce.core.words import quoted

_CLEAR = 2.5  # standard errors
_MOST_LEVELS = 5


def direction(column: pd.Series, labels: Array, highest: Any) -> tuple[Any, str]:
    """``highest``, the class of the highest mean, if the column really shifts, or else None; and the words.

    >>> labels = np.repeat(["ill", "well"], 20)
    >>> direction(pd.Series(np.r_[20:40, 0:20]), labels, "ill")
    ('ill', "higher in 'ill'")
    >>> direction(pd.Series(np.r_[0:10, 30:40, 10:30]), labels, "ill")
    (None, "more spread in 'ill'")
    """
    column, is_date = _dates_as_numbers(column), column.dtype.kind == "M"
    if not is_numeric_dtype(column):
        levels = (
            column.astype(object).map(lambda level: quoted([level])).where(column.notna(), "a missing value")
        )
        return None, _association(levels, labels)
    column = column.astype(float)
    if (ends := _ends(column, labels, highest)) is not None:
        high, low = (quoted([label]) for label in ends)
        is_pair = len(pd.unique(labels)) == 2
        if is_date:
            return ends[0], f"later in {high}" if is_pair else f"latest in {high}, earliest in {low}"
        return highest, f"higher in {high}" if is_pair else f"highest in {high}, lowest in {low}"
    if (ends := _ends((column - column.median()).abs(), labels)) is not None:
        return None, f"more spread in {quoted(ends[:1])}"
    return None, _association(column.isna().map({True: "a missing value"}), labels)


def trend(column: pd.Series, y: Array, sign: Any) -> tuple[Any, str]:
    """As `direction`, for a numeric target: ``sign`` if the target really rises or falls with the column.

    >>> x = np.linspace(-1, 1, 50)
    >>> trend(pd.Series(x), -x, "negative"), trend(pd.Series(x), x**2, "positive")
    (('negative', 'the target falls with it'), (None, 'the target is high at both ends'))
    """
    column, ranks = _dates_as_numbers(column), pd.Series(y, column.index).rank(pct=True)
    if not is_numeric_dtype(column):
        levels = ranks.groupby(column.astype(object).fillna("a missing value")).agg(["mean", "count"])
        excess = (levels["mean"] - 0.5) * np.sqrt(12 * levels["count"])
        is_clear = excess.max() - excess.min() > np.sqrt(2) * _CLEAR
        ends = f"the target is highest at {quoted([excess.idxmax()])}, lowest at {quoted([excess.idxmin()])}"
        return None, ends if is_clear else "no clear direction"
    column = column.astype(float)
    for values, found, words in [
        (column, sign, ("rises with it", "falls with it")),
        ((column - column.median()).abs(), None, ("is high at both ends", "is low at both ends")),
    ]:
        r = pd.DataFrame({"values": values, "ranks": ranks}).corr("spearman").iloc[0, 1]
        if abs(r) * np.sqrt(values.count()) > _CLEAR:
            return found, f"the target {words[int(r < 0)]}"
    return None, "no clear direction"


def _dates_as_numbers(column: pd.Series) -> pd.Series:
    return (column - column.min()).dt.total_seconds() if column.dtype.kind in "Mm" else column


def _ends(column: pd.Series, labels: Array, highest: Any = None) -> tuple[Any, Any] | None:
    """The highest class and that of the lowest mean rank, if their ranks clearly differ."""
    ranks = column.rank(pct=True)
    by_class = ranks.groupby(labels).agg(["mean", "count"]).dropna()
    if len(by_class) < 2:
        return None
    highest = highest if highest in by_class.index else by_class["mean"].idxmax()
    lowest = by_class["mean"].idxmin()
    (high, n_high), (low, n_low) = by_class.loc[highest], by_class.loc[lowest]
    return (highest, lowest) if high - low > _CLEAR * ranks.std() * np.sqrt(1 / n_high + 1 / n_low) else None


def _association(levels: pd.Series, labels: Array) -> str:
    """The level and the class that meet most in excess of chance. Rows without a level are the background."""
    cells = pd.DataFrame({"level": levels.to_numpy(), "label": labels})
    counts, shares = cells.value_counts(), cells["label"].value_counts(normalize=True)
    if len(counts):
        sizes = cells["level"].value_counts()[counts.index.get_level_values(0)].to_numpy()
        expected = sizes * shares[counts.index.get_level_values(1)].to_numpy()
        variances = expected * (1 - expected / sizes) * (1 - sizes / len(labels))
        excess = (counts - expected) / np.sqrt(variances + 1)  # the 1 keeps a rare level from counting
        if (is_clear := excess >= _CLEAR).any():  # of two that say the same, the rarer reads better
            level, label = ((counts - expected) / np.sqrt(expected))[is_clear].idxmax()
            return f"{level} points to {quoted([label])}"
    return "no clear direction"


def correlation(column: pd.Series, axis: Array) -> tuple[str, float]:
    """A column's name and its rank correlation with an axis. Of categories, the level that goes most with it.

    >>> correlation(pd.Series(list("aabbb"), name="site"), np.array([1, 1, 0, 0, 0]))[0]
    'site=b'
    """
    if is_numeric_dtype(column := _dates_as_numbers(column)):
        options = {str(column.name): column.astype(float)}
    else:
        levels = column.value_counts().index[:_MOST_LEVELS]
        options = {f"{column.name}={level}": column == level for level in levels}
    found = [(str(column.name), 0.0)]
    for name, values in options.items():
        ranks = pd.DataFrame({"values": values.to_numpy(float, na_value=np.nan), "axis": axis})
        found.append((name, round(float(np.nan_to_num(ranks.corr("spearman").iloc[0, 1])), 6)))
    return max(found, key=lambda pair: abs(pair[1]))
