"""Which of a table's cells are marked as best, as tied with the best, or as unlike the reference."""

import numpy as np
import pandas as pd

from bayesreduce.benchmark.names import Names
from bayesreduce.benchmark.summary import numbered
from bayesreduce.benchmark.tables import BETTER, TIED, WORSE


def is_tied(tests: pd.DataFrame, alpha: float) -> pd.Series:
    """Whether each cell of `summary.tests_within` is behind the best, but not significantly."""
    return ~tests["best"] & (tests["unadjusted"] >= alpha)


def against_best(
    cells: pd.DataFrame, tests: pd.DataFrame, family: list[str], metric: str, alpha: float
) -> pd.DataFrame:
    """The cells, with the best of each family and those tied with it."""
    cells = cells.assign(best=tests["best"], mark=np.where(is_tied(tests, alpha), TIED, ""), panel=0)
    return _scored(cells, family, metric)


def against_reference(
    pairs: pd.DataFrame, tests: pd.DataFrame, family: list[str], metric: str, alpha: float
) -> pd.DataFrame:
    """The cells of `reference.paired`, marked where they differ significantly from the reference.

    If the reference has several settings, each has its own best cell on a data set.
    """
    signs = np.where(pairs["lead"] > 0, WORSE, BETTER)
    pairs = pairs.assign(mark=np.where(pairs["p_value"] < alpha, signs, ""))
    if pairs["panel"].nunique() > 1:
        return _scored(pairs, ["dataset", "panel"], metric)
    return _scored(pairs.assign(best=tests["best"]), family, metric)


def unpaired(cells: pd.DataFrame, pairs: pd.DataFrame) -> list[str]:
    """The other reducers' methods that meet none of the reference's settings."""
    name = Names().method
    shown = set(map(name, pairs.itertuples()))
    others = cells[cells["reducer"] != pairs["reference"][0]]
    return [each for each in map(name, others.itertuples()) if each not in shown]


def _scored(cells: pd.DataFrame, family: list[str], metric: str) -> pd.DataFrame:
    """The cells with the metric as their score. A cell that has no rival is not the best."""
    number = numbered(cells, family)
    has_rival = np.bincount(number, cells[metric].notna())[number] > 1
    return cells.assign(best=cells["best"] & has_rival, score=cells[metric], spread=cells[f"{metric}_std"])
