import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal

from bayesreduce.prepare import ColumnEncoder
from bayesreduce.prepare.imputation import GapComponent, GapModel


def correlated(rng, n, width, rank=2):
    return rng.normal(size=(n, rank)) @ rng.normal(size=(rank, width)) + 0.3 * rng.normal(size=(n, width))


@pytest.mark.parametrize("n_gaps", [1, 3, 6, 8])
def test_the_fill_is_the_conditional_mean(n_gaps):
    rng = np.random.default_rng(0)
    centre, scale, factors = rng.normal(size=8), rng.uniform(1, 5, 8), rng.normal(size=(8, 3)) / 6
    covariance = np.linalg.inv(np.eye(8) - factors @ factors.T) * np.outer(scale, scale)
    row, gaps, known = rng.normal(size=8), slice(n_gaps), slice(n_gaps, 8)
    expected = centre[gaps] + covariance[gaps, known] @ np.linalg.solve(
        covariance[known, known], (row - centre)[known]
    )
    row[gaps] = np.nan
    GapModel(centre, scale, np.arange(8), [GapComponent(1.0, np.zeros(8), factors, 1.0)]).fill(row[None])
    assert_allclose(row[gaps], expected)


@pytest.mark.parametrize(("n", "width"), [(500, 10), (60, 1000), (500, 150)])
@pytest.mark.parametrize("in_training", [True, False])
def test_gaps_are_filled_nearly_to_the_noise(n, width, in_training):
    rng = np.random.default_rng(0)
    X = correlated(rng, 2 * n, width)
    is_gap = rng.random(X.shape) < 0.2
    gappy = np.where(is_gap, np.nan, X)
    filled = ColumnEncoder(repair=False).fit((gappy if in_training else X)[:n]).transform(gappy[n:])
    assert_array_equal(filled[~is_gap[n:]], X[n:][~is_gap[n:]])
    assert np.std((filled - X[n:])[is_gap[n:]]) < 0.42


def test_gaps_that_depend_on_another_column_leave_no_bias():
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    X = np.c_[x, np.where(x > 0.3, np.nan, x + 0.5 * rng.normal(size=4000))]
    assert_allclose(ColumnEncoder().fit(X).transform([[1.5, np.nan]]), [[1.5, 1.5]], atol=0.1)


def test_being_blank_is_a_feature_only_where_it_tells():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 20)), np.arange(300) % 2
    X[rng.random(X.shape) < 0.15] = np.nan
    X[:, 4] = np.where(rng.random(300) < 0.1 + 0.5 * y, np.nan, rng.normal(size=300))
    assert_array_equal(ColumnEncoder().fit_transform(X, y)[:, 20:], np.isnan(X[:, [4]]))
    assert ColumnEncoder().fit(X.repeat(9, axis=0), y.repeat(9)).flagged_.tolist() == [4]


@pytest.mark.parametrize("tick", ["yes", 1, True])
def test_a_tick_or_blank_is_a_feature_and_a_row_without_ticks_is_an_answer(tick):
    ticks = pd.DataFrame({"cough": [tick, None, None, tick], "fever": [None, None, tick, tick]})
    encoder = ColumnEncoder()
    assert_array_equal(encoder.fit_transform(ticks)[:, -2:], ticks.isna())
    assert not encoder.is_blank(ticks).any()
    table = ticks.assign(age=[30, 40, 50, 60])
    assert encoder.fit(table).is_blank(table.assign(age=np.nan)).tolist() == [False, True, False, False]


def test_a_row_of_blanks_codes_and_unknown_levels_says_nothing():
    table = pd.DataFrame({"dose": np.r_[np.arange(36.0), [-999] * 4], "site": ["n", "s"] * 20})
    new = pd.DataFrame({"dose": [None, -999, None, 3], "site": [None, "w", "n", "w"]})
    encoder = ColumnEncoder().fit(table)
    assert encoder.is_blank(new).tolist() == encoder.is_unusual(new).tolist() == [True, True, False, False]


@pytest.mark.parametrize("n_gaps", [0, 2, 6])
def test_a_component_weighs_a_row_by_the_density_of_its_known_cells(n_gaps):
    rng = np.random.default_rng(0)
    normal, row = GapComponent(0.3, rng.normal(size=8), rng.normal(size=(8, 3)) / 6, 0.4), rng.normal(size=8)
    covariance = 0.4 * np.linalg.inv(np.eye(8) - normal.factors @ normal.factors.T)[n_gaps:, n_gaps:]
    density = multivariate_normal(normal.mean[n_gaps:], covariance).pdf(row[n_gaps:])
    row[:n_gaps] = np.nan
    assert_allclose(np.exp(normal.given(row[None])[1]), 0.3 * density * (2 * np.pi) ** (4 - n_gaps / 2))


def test_many_gaps_are_filled_along_a_curve():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 1000)
    X = np.c_[x, np.where(rng.random(1000) < 0.2, np.nan, x**2 + 0.1 * rng.normal(size=1000))]
    assert np.std((ColumnEncoder().fit_transform(X)[:, 1] - x**2)[np.isnan(X[:, 1])]) < 0.3 * np.std(x**2)
