"""Paired tests of two models on the same held-out rows."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from bayesreduce.core.related import join_groups
from bayesreduce.core.types import Array
from bayesreduce.evaluation.metrics import Estimate, standard_error
from bayesreduce.evaluation.trial import Trial

if TYPE_CHECKING:
    import pandas as pd

COMPARED = ("error", "auc", "log_loss", "rmse")


class Difference(NamedTuple):
    difference: float
    low: float
    high: float
    p_value: float


def mean_loss(trial: Trial, losses: Sequence[Array]) -> Estimate:
    """The mean over the repeats of a loss, from its value for each of each repeat's rows."""
    value, influence = 0.0, np.zeros(trial.n_rows)
    for repeat, loss in zip(trial.repeats, losses, strict=True):
        weights = trial.study.weights[repeat.rows]
        value += (mean := np.average(loss, weights=weights))
        influence[repeat.rows] += weights * (loss - mean) / weights.sum()
    return Estimate(float(value / len(losses)), influence / len(losses), trial.clusters)


def difference(one: Estimate, other: Estimate, tested: Array, stretch: float) -> Difference:
    """A t test on the rows' effects on the difference, summed over the clusters of either estimate."""
    value = one.value - other.value
    clusters = join_groups(one.clusters, other.clusters)[tested]
    error, freedom = standard_error((one.influence - other.influence)[tested], clusters)
    error = stretch * np.hypot(error, one.grain)  # two models may agree on every one of a few rows by luck
    half = stdtrit(freedom, 0.975) * error
    p_value = 2 * stdtr(freedom, -abs(value) / max(error, 1e-12 * abs(one.value), 1e-300))
    return Difference(value, float(value - half), float(value + half), float(p_value))


def compared(one: Trial, other: Trial) -> "pd.DataFrame":
    """The `difference` in each metric that both trials have."""
    import pandas as pd

    for what, mine, theirs in [
        ("targets", one.study.target.values, other.study.target.values),
        ("weights", one.study.weights, other.study.weights),
        ("tested rows", one.tested, other.tested),
    ]:
        if not np.array_equal(mine, theirs):
            raise ValueError(f"The results are on other rows: their {what} differ.")
    judge = one.study.judge
    first, second = judge.estimates(one), judge.estimates(other)
    names = [name for name in COMPARED if name in first and name in second]
    stretch = max(judge.stretch(one), judge.stretch(other))
    rows = [difference(first[name], second[name], one.tested, stretch) for name in names]
    return pd.DataFrame(rows, pd.Index(names, name="metric"))
