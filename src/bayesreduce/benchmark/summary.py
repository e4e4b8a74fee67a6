"""From the scores on each split to means, marks of significance, and ranks."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesreduce.benchmark.cells import FAILED, NOT_APPLICABLE, OK
from bayesreduce.core.types import Array
from bayesreduce.evaluation.significance import (
    corrected_t_test,
    critical_difference,
    friedman_test,
    holm,
    ranks,
    rounded,
)


class Metric(NamedTuple):
    """How a metric is headed and printed. Its ``sign`` makes a loss of it: -1 where higher is better.

    One that ``has_units``, those of each data set's target, is compared by its ratios.
    """

    title: str
    sign: int = 1
    unit: int = 1
    has_units: bool = False

    def losses(self, scores: Array) -> Array:
        return np.log(np.maximum(scores, 1e-300)) if self.has_units else self.sign * scores

    def text(self, value: float, digits: int | None = None, beside: float | None = None) -> str:
        """By default a metric with units has three significant digits, or the decimals of its mean."""
        if digits is None and self.has_units:
            digits = max(2 - int(np.floor(np.log10((value if beside is None else beside) or 1))), 0)
        return f"{self.unit * value:.{(1 if self.unit == 100 else 3) if digits is None else digits}f}"


METRICS = {
    "error": Metric("Test error (%)", unit=100),
    "balanced_error": Metric("Balanced test error (%)", unit=100),
    "log_loss": Metric("Test log loss"),
    "auc": Metric("Test AUC", sign=-1),
    "average_precision": Metric("Test average precision", sign=-1),
    "brier": Metric("Test Brier score"),
    "fit_time": Metric("Fit time (s)"),
}
METRICS_OF = {
    "class": METRICS,
    "number": {
        "rmse": Metric("Test RMSE", has_units=True),
        "r2": Metric("Test R²", sign=-1),
        "fit_time": METRICS["fit_time"],
    },
}
ROLES = {"class": "classifier", "number": "regressor"}
METHOD = ["reducer", "n_components", "pca", "classifier"]
CELL = ["dataset", *METHOD]
FAMILIES = {"dimension": ["dataset", "n_components"], "dataset": ["dataset"]}
ALPHA = 0.05
_COUNTS, _TEXTS = ["split", "n_train", "n_test"], ["status", "reason", "warning"]
_DERIVED = ["test_ratio", "dimension", "best", "p_value", "tied", "mean_rank", "capped"]
_DERIVED += ["is_capped", "is_reference", "lead", "unadjusted", "panel", "reference", "mark"]
RESERVED = [*CELL, "error", *_COUNTS, *_TEXTS, *_DERIVED]


def describe(metric: str, task: str) -> Metric:
    """A built-in metric, or else a scikit-learn scorer, for which higher is better."""
    return METRICS_OF[task].get(metric) or Metric(f"Test {metric}", sign=-1)


def typed(folds: pd.DataFrame, metrics: list[str]) -> pd.DataFrame:
    """The scores on each split, with every column in its place and of its type."""
    types = {
        **dict.fromkeys(["dataset", "reducer"], object),
        **{"n_components": "Int64", "pca": bool, "classifier": object},
        **dict.fromkeys(_COUNTS, np.int64),
        **dict.fromkeys(["test_ratio", *metrics, "dimension"], np.float64),
        **dict.fromkeys(_TEXTS, object),
    }
    table = folds.reindex(columns=list(types)).reset_index(drop=True)
    table = table.astype({name: types[name] for name, kind in table.dtypes.items() if kind != types[name]})
    return table.fillna({"reason": "", "warning": ""})


def numbered(table: pd.DataFrame, columns: list[str]) -> Array:
    """A number for each combination of the columns, in order of first appearance."""
    return table.groupby(columns, sort=False, dropna=False).ngroup().to_numpy()


def summarise(folds: pd.DataFrame, metrics: list[str]) -> pd.DataFrame:
    """A row for each cell. One that missed a split has no scores, which would not be comparable."""
    cell = numbered(folds, CELL)
    severity = folds["status"].map({FAILED: 0, NOT_APPLICABLE: 1, OK: 2}).to_numpy()
    worst = np.lexsort((folds["warning"] == "", severity, cell))
    worst = folds.iloc[worst[np.unique(cell[worst], return_index=True)[1]]].reset_index(drop=True)

    counts, columns = np.bincount(cell), {}
    for name in [*metrics, "dimension"]:
        scores = folds[name].to_numpy()
        columns[name] = means = np.bincount(cell, scores) / counts
        squares = np.bincount(cell, np.square(scores - means[cell]))
        columns[f"{name}_std"] = np.sqrt(squares / np.where(counts > 1, counts - 1, np.nan))
    del columns["dimension_std"]
    return pd.concat([worst[CELL], pd.DataFrame(columns), worst[_TEXTS]], axis=1)


def tests_within(
    folds: pd.DataFrame,
    frame: pd.DataFrame,
    metric: str,
    task: str,
    family: list[str],
    reference: Array | None = None,
) -> pd.DataFrame:
    """Each cell against the best of its family, or against the one that the mask ``reference`` picks.

    ``lead`` is that cell's lead over it, ``unadjusted`` the p-value of that one test, and ``p_value`` is
    adjusted within the family.
    """
    described, means = describe(metric, task), frame[metric].to_numpy()
    cell, losses = numbered(folds, CELL), described.losses(means)
    scores, ratios = np.full((len(frame), folds["split"].max() + 1), np.nan), np.zeros(len(frame))
    scores[cell, folds["split"]], ratios[cell] = folds[metric], folds["test_ratio"]
    best, leads, unadjusted, p_values = np.zeros(len(frame), bool), *np.full((3, len(frame)), np.nan)
    families = np.where(np.isnan(losses), -1, numbered(frame, family))
    for number in set(families) - {-1}:
        rivals = np.flatnonzero(families == number)
        best[rivals] = rounded(losses[rivals]) == rounded(losses[rivals]).min()
        for base in rivals[(best if reference is None else reference)[rivals]][:1]:
            others = rivals[rivals != base]
            differences = (scores[others] - scores[base])[:, ~np.isnan(scores[base])]
            differences /= (means[base] or 1) if described.has_units else 1
            leads[others] = losses[others] - losses[base]
            unadjusted[others] = [corrected_t_test(each, ratios[base]).p_value for each in differences]
            p_values[others] = holm(unadjusted[others])
    return pd.DataFrame({"best": best, "lead": leads, "unadjusted": unadjusted, "p_value": p_values})


def _by_method(frame: pd.DataFrame, metric: str) -> tuple[pd.DataFrame, Array]:
    """The methods, and their scores as data sets by methods."""
    method, dataset = numbered(frame, METHOD), numbered(frame, ["dataset"])
    scores = np.full((dataset.max() + 1, method.max() + 1), np.nan)
    scores[dataset, method] = frame[metric]
    return frame[METHOD].drop_duplicates(ignore_index=True), scores


def averages(cells: pd.DataFrame, described: Metric, by_rank: bool) -> pd.DataFrame:
    """The mean ``score``, or mean rank, of each method that has one on every data set."""
    methods, scores = _by_method(cells, "score")
    complete = ~np.isnan(scores).any(axis=0)
    losses = described.losses(scores[:, complete])
    means = np.exp(losses.mean(axis=0)) if described.has_units else scores[:, complete].mean(axis=0)
    return methods[complete].assign(average=ranks(losses).mean(axis=0) if by_rank else means)


def is_capped(cells: pd.DataFrame, datasets: pd.DataFrame) -> Array:
    """Which cells asked a method such as LDA for more axes than the classes allow it."""
    too_many = cells["n_components"].astype(float) > most_axes(cells, datasets)
    refused = (cells["status"] == NOT_APPLICABLE) & cells["reason"].str.contains("number of classes")
    return (too_many & refused).to_numpy(bool)


def most_axes(cells: pd.DataFrame, datasets: pd.DataFrame) -> pd.Series:
    """K - 1 for each cell, or NaN if its target is a number."""
    return cells["dataset"].map(datasets.set_index("dataset")["K"].astype(float) - 1)


@dataclass(frozen=True, eq=False)
class Ranking:
    """Mean ranks over the data sets, best first, with Friedman's test and Nemenyi's critical difference.

    Only methods with a score on every data set are ranked, and ``left_out`` lists the others. In a ranking at
    one dimension, ``n_components``, the column ``capped`` marks the methods that are kept at min(d, K - 1).
    """

    frame: pd.DataFrame
    n_datasets: int
    left_out: pd.DataFrame
    statistic: float
    p_value: float
    critical_difference: float
    alpha: float
    n_components: int | None
    metric: str = "error"
    task: str = "class"

    @property
    def n_left_out(self) -> int:
        return len(self.left_out)


def rank_methods(
    frame: pd.DataFrame, metric: str, task: str, alpha: float, n_components: int | None
) -> Ranking:
    """Rank the cells at this dimension with those that have none set, or else all of them."""
    elsewhere = frame[:0]
    if n_components is not None:
        here = frame["n_components"].fillna(n_components) == n_components
        frame, elsewhere = frame[here], frame[~frame["reducer"].isin(frame["reducer"][here])]
    methods, scores = _by_method(frame, metric)
    complete = ~np.isnan(scores).any(axis=0)
    left_out = pd.concat([methods[~complete], elsewhere[METHOD].drop_duplicates()], ignore_index=True)
    capped = np.bincount(numbered(frame, METHOD), frame["capped"]) > 0
    described = describe(metric, task)
    losses = described.losses(scores[:, complete])
    means = averages(frame.assign(score=frame[metric]), described, by_rank=False)["average"]
    columns = {"mean_rank": ranks(losses).mean(axis=0), metric: means}
    ranked = methods[complete].assign(**columns, capped=capped[complete])
    difference = critical_difference(len(ranked), len(losses), alpha) if min(losses.shape) > 1 else np.nan
    ordered = ranked.sort_values("mean_rank", kind="stable", ignore_index=True)
    return Ranking(
        ordered, len(losses), left_out, *friedman_test(losses), difference, alpha, n_components, metric, task
    )
