"""The table of the methods' mean ranks."""

import numpy as np

from bayesreduce.benchmark.names import CAPPED_NOTE, Names
from bayesreduce.benchmark.render import Table
from bayesreduce.benchmark.summary import Ranking, describe


def rank_notes(ranking: Ranking, names: Names, most: int | None = None) -> list[str]:
    """What the ranked methods share, which are capped, and the name of each that is not shown."""
    unshown = {"Ranked lower": ranking.frame[most:] if most else ranking.frame[:0]}
    unshown["Left out, for lack of a score on every data set"] = ranking.left_out
    notes = [names.note] * bool(names.note) + [CAPPED_NOTE] * bool(ranking.frame["capped"].any())
    for why, methods in unshown.items():
        if len(methods):
            notes.append(f"{why}: {'; '.join(map(names.method, methods.itertuples()))}.")
    return notes


def rank_table(ranking: Ranking, digits: int | None = None) -> Table:
    """The methods by mean rank."""
    frame, metric = ranking.frame, ranking.metric
    names, described = Names.of(frame, ranking.task), describe(metric, ranking.task)
    rows = [
        (names.method(each), f"{each.mean_rank:.2f}", described.text(score, digits))
        for each, score in zip(frame.itertuples(), frame[metric], strict=True)
    ]
    notes = rank_notes(ranking, names)
    notes += [f"{described.title}: the geometric mean over the data sets."] * described.has_units
    if not np.isnan(ranking.p_value):
        notes.append(
            f"Friedman's test: chi-square {ranking.statistic:.2f} on {len(frame) - 1} degrees of freedom, "
            f"p = {ranking.p_value:.2g}. Nemenyi's critical difference at {ranking.alpha:g}: "
            f"{ranking.critical_difference:.2f}."
        )
    caption = f"The methods by mean rank over the data sets ({ranking.n_datasets}); rank 1 is the best."
    return Table.plain(caption, ["Method", "Mean rank", described.title], rows, *notes)
