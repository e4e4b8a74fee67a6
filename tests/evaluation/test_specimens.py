"""A column that numbers the specimens never makes noise look good."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from bayesreduce import BPF, LinearBayes, cross_validated_error, datasets
from bayesreduce.tabular import labelled_table

ROW = np.arange(120)
NOISE = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 4))).add_prefix("x")
TREE = DecisionTreeClassifier(random_state=0)
COUNTERS = {
    "rows": (ROW + 1, ROW // 60, 120),
    "pairs": (ROW // 2 + 1, ROW // 60, 60),
    "with missing values": (pd.array(np.where(ROW == 0, None, ROW), "Int64"), ROW // 60, 120),
    "serial numbers": (1000 + np.cumsum(1 + ROW % 5), ROW // 60, 120),
    "classes in short stretches": (ROW * 1.0, ROW // 10 % 2, 120),
}


@pytest.mark.parametrize(
    ("name", "form"), [*product(COUNTERS, ["sorted", "array"]), ("rows", "shuffled"), ("pairs", "shuffled")]
)
def test_noise_beside_a_counter_does_not_pass(name, form):
    counter, y, n_groups = COUNTERS[name]
    X = NOISE.assign(oil=counter)
    if form == "shuffled":
        X = X.sample(frac=1, random_state=0)
        y = y[X.index]
    X = X.to_numpy(float, na_value=np.nan) if form == "array" else X
    before = X.copy()
    with pytest.warns(UserWarning, match="Column '(oil|4)' seems to number the rows"):
        result = cross_validated_error(TREE, X, y)
    assert not result.beats_chance and result.auc < 0.62 and len(set(result.groups)) == n_groups
    assert pd.DataFrame(X).equals(pd.DataFrame(before))
    assert cross_validated_error(TREE, X, y, use_counters=True).beats_chance


@pytest.mark.parametrize(
    "numbers",
    [ROW // 2, (ROW // 2).astype(str), [f"oil {row // 2}" for row in ROW]],
    ids=["numbers", "digits", "text"],
)
def test_the_default_model_learns_nothing_from_specimens(numbers):
    with pytest.warns(UserWarning, match="held out together"):
        result = cross_validated_error(BPF(random_state=0), NOISE.assign(oil=numbers), ROW // 60, cv=3)
    assert not result.beats_chance and result.auc < 0.62


def test_a_pipeline_may_name_the_counter_and_real_effects_stay():
    X = NOISE.assign(x0=NOISE["x0"] + 2 * (ROW // 60), oil=ROW)
    model = make_pipeline(make_column_transformer(("passthrough", ["x0", "oil"])), LinearBayes())
    with pytest.warns(UserWarning, match="leave it out of your own fit"):
        result = cross_validated_error(model, X, ROW // 60)
    assert result.auc == pytest.approx(
        cross_validated_error(LinearBayes(), X[["x0"]], ROW // 60).auc, abs=0.01
    )


def test_a_counter_is_a_trend_only_in_ordered_rows():
    X, y = NOISE.assign(day=ROW), ROW / 10 + np.random.default_rng(1).normal(size=120)
    assert cross_validated_error(Ridge(), X, y, ordered=True).r2 > 0.8
    with pytest.warns(UserWarning, match="'day'"):
        assert cross_validated_error(Ridge(), X, y).r2 < 0.05


@pytest.mark.filterwarnings("error")
def test_measurements_and_harmless_counters_are_left_alone():
    ages = np.sort(np.random.default_rng(0).integers(20, 80, 120))
    y = ages + np.random.default_rng(1).normal(0, 10, 120) > 50
    assert cross_validated_error(LinearBayes(), NOISE.assign(age=ages), y).auc > 0.85
    assert cross_validated_error(LinearBayes(), NOISE.assign(dose=ROW // 10 * 5), ROW // 60).auc > 0.95
    cross_validated_error(LinearBayes(), NOISE.assign(row=ROW), ROW % 2)
    cross_validated_error(LinearBayes(), *datasets.load("pima"))


@pytest.mark.parametrize("n_rows", [12, 16, 24])
def test_among_many_counts_in_few_rows_only_the_true_counter_is_found(n_rows, tmp_path):
    rng, row = np.random.default_rng(0), np.arange(n_rows)
    X = (
        pd.DataFrame(rng.poisson(rng.uniform(5, 30, 3000), (n_rows, 3000)))
        .add_prefix("g")
        .assign(oil=row + 1)
    )
    X.assign(y=2 * row // n_rows).to_csv(tmp_path / "counts.csv", index=False)
    table = labelled_table(tmp_path / "counts.csv", "y")
    assert list(table.features) == list(X)[:-1] and table.groups is None
    with pytest.warns(UserWarning, match="Column 'oil' seems"):
        assert len(set(cross_validated_error(TREE, X, table.labels, cv=2).groups)) == n_rows
