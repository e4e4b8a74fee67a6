"""Several methods on one table, and their vote."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesreduce.core.types import Array, Seed
from bayesreduce.regression.catalogue import configured
from bayesreduce.regression.inputs import variables_of
from bayesreduce.regression.problem import Problem
from bayesreduce.regression.result import Flags, OutlierResult
from bayesreduce.regression.variables import Variables

REGRESSION_PANEL: dict[str, dict[str, Any]] = {
    "lts": {},
    "lms": {},
    "hs93": {"start": "lts"},
    "bacon": {"start": "median"},
    "bch": {},
}
MULTIVARIATE_PANEL = ("mcd", "mve", "hadi1994")
_SHOWN_ROWS = 40


@dataclass(frozen=True, eq=False, repr=False)
class Detection(Flags):
    """The outliers that several methods found in one data set, as returned by `detect`.

    Parameters
    ----------
    results : dict of str to OutlierResult
        The result of each method that ran, by its name.
    failures : dict of str to str
        The methods that could not run, with the reason. They have no vote.
    votes : ndarray of int, shape (n,)
        The number of methods that flag each row.
    is_outlier : ndarray of bool, shape (n,)
        Flagged by more than half of the methods that ran. See also ``outliers`` and ``outlier_labels``.
    table : Variables
        The numeric data that were analysed.
    """

    results: dict[str, OutlierResult]
    failures: dict[str, str]
    votes: Array
    is_outlier: Array
    table: Variables

    def to_frame(self) -> Any:
        """Tabulate the flags of every method.

        Returns
        -------
        DataFrame
            Each method's flag, the number of votes and the majority decision, under the data's row labels.
        """
        import pandas as pd

        flags = {name: result.is_outlier for name, result in self.results.items()}
        return pd.DataFrame({**flags, "votes": self.votes, "outlier": self.is_outlier}, self.table.labels)

    def summary(self) -> str:
        """Summarise the detection as text.

        Returns
        -------
        str
            The majority decision, the rows with the most votes, and any methods that failed.
        """
        lines = [self._headline(f"Majority of {len(self.results)}")]
        if any(result.scale == 0 for result in self.results.values()):
            lines.append("Most rows lie exactly on one fit, so any row off it counts as an outlier.")
        voted = np.flatnonzero(self.votes)
        if len(voted):
            shown = voted[np.argsort(-self.votes[voted], kind="stable")[:_SHOWN_ROWS]]
            marks = {name: np.where(result.is_outlier, "x", ".") for name, result in self.results.items()}
            lines.append(self.to_frame().assign(**marks).drop(columns="outlier").iloc[shown].to_string())
            if len(voted) > len(shown):
                lines.append(f"{len(voted) - len(shown)} more rows have votes.")
        return "\n".join(lines + [f"{name} failed: {reason}" for name, reason in self.failures.items()])

    __repr__ = summary


def detect(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    intercept: bool = True,
    methods: Iterable[str] | Mapping[str, Mapping[str, Any]] | None = None,
    random_state: Seed = None,
) -> Detection:
    """Run several methods and show, for each row, which of them flag it.

    Parameters
    ----------
    X : array-like, DataFrame or str
        The regressors, a DataFrame that also holds the response, or a formula such as ``"y ~ a + b"``.
    y : array-like or str, default=None
        The response, or the name of its column in X. Without a response, outliers are sought among the
        columns of X.
    data : DataFrame, default=None
        The table that a formula refers to.
    intercept : bool, default=True
        Whether to add an intercept.
    methods : names, or a mapping from names to their options, default=None
        By default ``lts``, ``lms``, ``hs93`` from the LTS subset, ``bacon`` from the medians, and ``bch``.
        Without a response, ``mcd``, ``mve`` and ``hadi1994``.
    random_state : int, Generator or None, default=None
        The seed of the random draws. Pass an integer for a reproducible result.

    Returns
    -------
    Detection
        Each method's result, and their majority vote.

    Examples
    --------
    >>> from bayesreduce.datasets import load
    >>> detect(*load("stackloss"), random_state=0).outliers
    array([ 0,  2,  3, 20])
    """
    problem = Problem(variables_of(X, y, data, bool(intercept)))
    if methods is None:
        methods = MULTIVARIATE_PANEL if problem.table.y is None else REGRESSION_PANEL
    options = methods if isinstance(methods, Mapping) else {}
    names = [methods] if isinstance(methods, str) else list(methods)
    if not names:
        raise ValueError("methods is empty; name at least one.")
    runs = {name: configured(name, options.get(name), random_state) for name in names}
    results, failures = {}, {}
    for name, run in runs.items():
        try:
            results[name] = run(problem)
        except ValueError as error:
            failures[name] = str(error)
    if not results:
        raise ValueError(
            "No method could run. " + " ".join(f"{name}: {why}" for name, why in failures.items())
        )
    votes = np.sum([result.is_outlier for result in results.values()], axis=0)
    return Detection(results, failures, votes, 2 * votes > len(results), problem.table)
