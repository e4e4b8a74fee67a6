"""The one account of the axes, which the terminal, the page and the JSON summary all give."""

from typing import Any, NamedTuple

import numpy as np
from pandas.api.types import is_numeric_dtype

from bayesreduce.report.analysis import Analysis
from bayesreduce.report.directions import correlation

STABLE = 0.8  # the correlation between the folds' versions of an axis, from which it is worth reading
_CLEAR, _MOST_COLUMNS, _MOST_CATEGORIES = 0.3, 4, 50


class Axis(NamedTuple):
    """``stability`` is NaN for a single fit. ``columns`` are those that correlate most with the axis."""

    name: str
    importance: float
    stability: float
    columns: dict[str, float]


def described_axes(analysis: Analysis) -> list[Axis]:
    """The held-out axes that are drawn, if they are evidence."""
    estimate = analysis.estimate
    if not analysis.is_evidence:
        return []
    tested, found = estimate.folds >= 0, []
    ranked = analysis.features.index.intersection(analysis.X.columns, sort=False)
    categories = [name for name in ranked if not is_numeric_dtype(analysis.X[name])][:_MOST_CATEGORIES]
    for axis in analysis.shown_axes():
        numeric = estimate.correlations.iloc[:, axis].dropna()
        pairs = list(numeric[analysis.may_name(numeric.index) & ~numeric.index.isin(categories)].items())
        pairs += [
            correlation(analysis.X.loc[tested, name], estimate.scores[tested, axis]) for name in categories
        ]
        clear = sorted((pair for pair in pairs if abs(pair[1]) >= _CLEAR), key=lambda pair: -abs(pair[1]))
        importance, stability = estimate.axes.iloc[axis][["importance", "stability"]]
        found.append(Axis(f"Axis {axis + 1}", importance, stability, dict(clear[:_MOST_COLUMNS])))
    return found


def table(axes: list[Axis]) -> list[list[str]]:
    """Rows of text, with the header first."""
    rows = [["", "Importance", "Stability", "Columns that go most with it (rank correlation)"]]
    for name, importance, stability, columns in axes:
        words = ", ".join(f"{column} {value:+.2f}" for column, value in columns.items())
        rows.append([name, f"{importance:.0%}", f"{stability:.2f}", words or "none by itself"])
    has_folds = any(np.isfinite(axis.stability) for axis in axes)
    return rows if has_folds else [[*row[:2], row[3]] for row in rows]


def _axes(count: Any) -> str:
    return f"{count} {'axis' if count == 1 else 'axes'}"


def account(analysis: Analysis, axes: list[Axis]) -> list[str]:
    """Which number of axes to publish, why another may be drawn, and how far to trust them."""
    estimate, saved = analysis.estimate, analysis.n_components
    if estimate.scores is None or saved is None:
        return []
    held_out, sentences = estimate.scores.shape[1], [f"The saved model has {_axes(saved)}."]
    if not axes:
        return sentences
    if held_out != saved or len(axes) < saved:
        sentences = [f"The saved model has {_axes(saved)}, and that is the number to publish."]
    if held_out != saved:
        sentences.append(
            f"Each fold chose its own number from fewer rows, typically {held_out}, and the axes described "
            "here are the folds'."
        )
    if len(axes) < held_out:
        share = sum(axis.importance for axis in axes)
        sentences.append(
            f"Only {len(axes)} of the {held_out} {'is' if len(axes) == 1 else 'are'} shown, with {share:.0%} "
            "of what they all tell."
        )
    if unstable := [axis.name for axis in axes if axis.stability < STABLE]:
        verb, them = ("changes", "it") if len(unstable) == 1 else ("change", "them")
        sentences.append(
            f"{' and '.join(unstable)} {verb} from fold to fold (stability under {STABLE}), so do not "
            f"interpret {them}."
        )
    if not analysis.is_number and estimate.bayes_error is not None:
        sentences.append(
            f"The classes overlap by {estimate.bayes_error:.1%} on these axes: that is the error which the "
            "model's own probabilities expect."
        )
    return sentences
