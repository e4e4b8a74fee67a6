from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from scipy.special import logit
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC

from bayesreduce import BPF, BPFRegressor, LinearBayes, explain
from bayesreduce.plots import plot_effect
from bayesreduce.prepare import Adjust
from bayesreduce.tabular import TableModel


def numbers(n, p):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(n, p))).add_prefix("c")
    return X, (np.sin(X["c0"] + X["c1"] + X["c2"]) + X.iloc[:, 3:].sum(axis=1) / p**0.5).to_numpy()


def mixed(n=200):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "dose": rng.normal(50, 10, n),
            "site": pd.Categorical(rng.choice(["north", "$south$", "east"], n)),
            "visits": pd.array(rng.integers(9, size=n), "Int64"),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D"),
            "sex": rng.choice(["f", "m"], n),
        },
        index=np.arange(n) + 1000,
    )
    y = (X["dose"] / 10 + 2 * (X["site"] == "east") + X["visits"] / 4).to_numpy(float) + rng.normal(size=n)
    return X.mask(rng.random(X.shape) < 0.1), y


def by_definition(function, row, background):
    p = background.shape[1]
    subsets = [subset for size in range(p + 1) for subset in combinations(range(p), size)]
    copies = row.iloc[[0] * len(background)].set_axis(background.index)
    tables = [background.assign(**{row.columns[j]: copies.iloc[:, j] for j in each}) for each in subsets]
    means = function(pd.concat(tables)).reshape(len(subsets), -1).mean(axis=1)
    worth = dict(zip(subsets, means, strict=True))
    return [
        sum(
            (worth[tuple(sorted((*subset, j)))] - worth[subset]) / (p * comb(p - 1, len(subset)))
            for subset in subsets
            if j not in subset
        )
        for j in range(p)
    ]


def output_of(model, code=1):
    if not hasattr(model, "predict_proba"):
        return model.predict
    return lambda X: logit(model.predict_proba(X)[:, code])


@pytest.mark.parametrize(
    "model",
    [
        BPF(random_state=0),
        BPFRegressor(random_state=0),
        TableModel(LinearBayes()),
        make_pipeline(Adjust("sex"), BPF("lda", refine=False)),
    ],
    ids=["BPF", "BPFRegressor", "TableModel", "Pipeline"],
)
def test_few_columns_get_exact_values_with_categories_dates_and_missing_values(model):
    X, y = mixed()
    model.fit(X, y > 7 if hasattr(model, "predict_proba") else y)
    rows, background = X[X["dose"].isna()][:2], X[-12:]
    values = explain(model, rows, background[background.columns[::-1]])
    assert values.index.equals(rows.index) and values.columns.equals(X.columns)
    assert_allclose(values.iloc[1], by_definition(output_of(model), rows[1:], background), atol=1e-4)


@pytest.mark.parametrize("model", [BPF(random_state=0), BPFRegressor(random_state=0)])
def test_sampled_values_are_near_the_exact_ones_on_the_axes_and_off_them(model):
    X, y = numbers(300, 8)
    model.fit(X, y > 0 if isinstance(model, BPF) else y)
    exact = by_definition(output_of(model), X[:1], X[-40:])
    for each in (model, make_pipeline(FunctionTransformer(), model)):
        values = explain(each, X[:1], X[-40:]).iloc[0]
        assert np.linalg.norm(values - exact) < 0.05 * np.linalg.norm(exact)
        assert values.sum() == pytest.approx(sum(exact), abs=1e-4)


def test_sampling_is_exact_for_a_quadratic():
    X = numbers(200, 12)[0].to_numpy()
    model = make_pipeline(PolynomialFeatures(), LinearRegression()).fit(X, X[:, 0] * X[:, 1] + X[:, 2])
    x, b = X[0], X[100:]
    expected = np.zeros(12)
    expected[:2] = ((x[:2] - b[:, :2]) * (x[1::-1] + b[:, 1::-1]) / 2).mean(axis=0)
    expected[2] = x[2] - b[:, 2].mean()
    values = explain(model, X[:1], b).to_numpy()[0]
    assert_allclose(values, expected, atol=1e-9)
    assert not values[3:].any()


def test_the_lesser_columns_of_a_wide_table_get_their_own_values():
    X, y = numbers(300, 70)
    model = BPF(random_state=0).fit(X, y > 0)
    slow = explain(make_pipeline(FunctionTransformer(), model), X[:2], X[-20:], n_evaluations=30_000)
    assert np.linalg.norm(explain(model, X[:2], X[-20:]) - slow) < 0.1 * np.linalg.norm(slow)


def test_sums_hold_with_missing_values_and_unused_columns_get_zero_in_any_order_or_company():
    X, y = numbers(300, 20)
    X = X.mask(np.random.default_rng(1).random(X.shape) < 0.05)
    X.iloc[1] = np.nan
    model = TableModel(BPF(max_features=12, random_state=0)).fit(X[2:], y[2:] > 0)
    values, output = explain(model, X[:5].assign(note="new"), X[-30:]), output_of(model)
    assert_allclose(values.sum(axis=1), output(X[:5]) - output(X[-30:]).mean(), atol=1e-4)
    assert list(values.any()) == [*model.needed_, False]
    alone = explain(model, pl.from_pandas(X.loc[[3], X.columns[model.needed_][::-1]]), X[-30:])
    assert_allclose(alone, values.loc[[3], alone.columns], atol=1e-5)


def test_of_many_classes_the_predicted_one_is_explained():
    X, y = numbers(200, 4)
    model = make_pipeline(StandardScaler(), LogisticRegression(C=0.1)).fit(X, np.digitize(y, [-0.5, 0.5]))
    values = explain(model, X[:6], X[-9:])
    for row, code in enumerate(model.predict(X[:6])):
        exact = by_definition(output_of(model, code), X[row : row + 1], X[-9:])
        assert_allclose(values.iloc[row], exact, atol=1e-5)


def test_a_forest_on_sparse_rows_has_finite_log_odds_and_its_posterior_can_be_divided():
    X = csr_array(numbers(100, 5)[0].clip(0).to_numpy())
    model = RandomForestClassifier(5, random_state=0).fit(X, X.toarray()[:, 0] > 0)
    assert np.isfinite(explain(model, X[:3], X[50:])).all(axis=None)
    posteriors, values = model.predict_proba(X)[:, 1], explain(model, X[:3], X[50:], log_odds=False)
    assert_allclose(values.sum(axis=1), posteriors[:3] - posteriors[50:].mean())


def test_bad_input_is_refused():
    X, y = numbers(40, 4)
    model = LinearRegression().fit(X, y)
    with pytest.raises(NotFittedError):
        explain(BPF(), X, X)
    with pytest.raises(ValueError, match="predict_proba"):
        explain(SVC().fit(X, y > 0), X, X)
    with pytest.raises(ValueError, match="c3"):
        explain(model, X, X.iloc[:, :3])
    with pytest.raises(ValueError, match="background has 3"):
        explain(model, X, X.to_numpy()[:, :3])
    with pytest.raises(ValueError, match="0 sample"):
        explain(model, X, X[:0])
    for column, message in [("dose", "no column 'dose'"), (4, "position")]:
        with pytest.raises(ValueError, match=message):
            plot_effect(model, X, column)


@pytest.mark.parametrize("model", [BPF("lda", refine=False), BPFRegressor(random_state=0)])
def test_the_effect_is_the_mean_prediction_at_each_value_level_and_missing_value(model):
    X, y = mixed()
    is_class = isinstance(model, BPF)
    model.fit(X, y > 7 if is_class else y)

    def mean(**cells):
        table = X.assign(**cells)
        return (model.predict_proba(table)[:, 1] if is_class else model.predict(table)).mean()

    line, missing = plot_effect(model, X, "Dose", ax=Figure().subplots()).lines
    assert_allclose(line.get_ydata()[::9], [mean(dose=value) for value in line.get_xdata()[::9]], atol=1e-5)
    assert_allclose(missing.get_ydata(), mean(dose=np.nan), atol=1e-5)
    ax = plot_effect(model, X, 1, ax=Figure().subplots())
    *levels, last = [label.get_text().replace("\\", "") for label in ax.get_xticklabels()]
    assert last == "missing"
    assert_allclose(ax.lines[0].get_ydata(), [mean(site=level) for level in levels], atol=1e-5)
    ax = plot_effect(model, X, "day", ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    assert "2021-01-01" in [label.get_text() for label in ax.get_xticklabels()]


def test_the_effects_on_many_classes_sum_to_one():
    X, y = numbers(300, 4)
    model = LinearBayes().fit(X.to_numpy(), np.digitize(y, [-0.5, 0.5]))
    lines = plot_effect(model, X.to_numpy(), 3, ax=Figure().subplots()).lines
    assert_allclose(sum(line.get_ydata() for line in lines), 1)
    (one,) = plot_effect(model, X.to_numpy(), "x3", positive=2, ax=Figure().subplots()).lines
    assert_allclose(one.get_ydata(), lines[2].get_ydata())


def test_an_adjusted_model_is_explained_by_its_input_columns_and_a_paired_one_is_refused():
    X, y = numbers(200, 8)
    X["c3"] += 3 * X["c7"]
    model = TableModel(BPF("lda"), adjust=["c7"]).fit(X, y > 0)
    exact = by_definition(output_of(model), X[:1], X[-40:])
    assert np.linalg.norm(explain(model, X[:1], X[-40:]).iloc[0] - exact) < 0.1 * np.linalg.norm(exact)
    X["subject"] = np.arange(200) // 4
    with pytest.raises(ValueError, match="paired"):
        explain(TableModel(BPF("lda"), paired="subject").fit(X, y > 0), X[:4], X)
