import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayesreduce.prepare import ColumnEncoder, draws


def drawn(encoder, new):
    """The uncertain rows' positions, the draws' weights, and the draws."""
    positions, completions = encoder.draws(encoder.encode(new))
    return positions, *map(np.array, zip(*completions, strict=True))


@pytest.mark.parametrize("n_classes", [1, 3])
def test_draws_follow_the_conditional_normal(n_classes, monkeypatch):
    monkeypatch.setattr(draws, "N_PAIRS", 1500)
    rng = np.random.default_rng(0)
    covariance = 0.6 ** np.abs(np.subtract.outer(np.arange(4), np.arange(4)))
    X = rng.multivariate_normal(np.zeros(4), covariance, 4000)
    encoder = ColumnEncoder().fit(X, np.digitize(X[:, 0], [-0.5, 1]) % n_classes)
    _, weights, rows = drawn(encoder, [[np.nan, np.nan, 1.0, -0.5]])
    slopes = np.linalg.solve(covariance[2:, 2:], covariance[2:, :2]).T
    assert_allclose(weights @ rows[:, 0, :2], slopes @ [1.0, -0.5], atol=0.05)
    spread = np.cov(rows[:, 0, :2].T, aweights=weights)
    assert_allclose(spread, covariance[:2, :2] - slopes @ covariance[2:, :2], atol=0.06)
    assert (rows[:, 0, 2:] == [1.0, -0.5]).all()


@pytest.mark.parametrize("n_classes", [2, 8, 9, 32, 33])
def test_the_few_draws_have_the_columns_mean_and_variance(n_classes):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=900)
    X = rng.normal(size=(900, 3)) + y[:, None] % 3
    donors = ColumnEncoder().fit(X, y).donors_
    assert len(donors.rows) <= 2 * max(draws.N_PAIRS, min(n_classes, draws.MOST_STRATA))
    assert_allclose(donors.weights @ donors.rows, X.mean(axis=0))
    assert_allclose(donors.weights @ np.square(donors.rows - X.mean(axis=0)), X.var(axis=0))


def test_only_rows_with_something_unknown_are_drawn_and_each_as_if_alone():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"dose": rng.normal(size=200), "site": rng.choice(list("nse"), 200)})
    encoder = ColumnEncoder().fit(table, table.dose > 0)
    new = pd.DataFrame({"dose": [0.5, None, 0.5, None], "site": ["n", "n", "west", None]})
    positions, _, rows = drawn(encoder, new)
    assert positions.tolist() == [1, 2]
    assert_array_equal(rows[:, 1:], drawn(encoder, new[2:3])[2])
    assert_array_equal(np.ptp(rows, axis=0) > 0, [[True, False, False], [False, True, True]])


def test_nothing_is_drawn_where_being_blank_is_a_feature():
    y = np.arange(300) % 2
    X = np.random.default_rng(0).normal(size=(300, 2))
    X[(y == 1) & (np.arange(300) < 200), 0] = np.nan
    encoder = ColumnEncoder().fit(X, y)
    assert drawn(encoder, [[np.nan, 0], [0, np.nan]])[0].tolist() == [1]


@pytest.mark.parametrize(
    ("n", "width"), [(8, 3), (400, 6), (60, 150)], ids=["constant", "mixture", "factors"]
)
def test_the_donors_errors_are_those_of_imputing_their_hidden_cells(n, width):
    rng = np.random.default_rng(0)
    X = np.c_[np.square(rng.normal(size=(n, 2)) @ rng.normal(size=(2, width))), np.ones(n)]
    encoder = ColumnEncoder().fit(np.where(rng.random(X.shape) < 0.1 * X.std(axis=0).astype(bool), np.nan, X))
    is_hidden = rng.random((5, width + 1)) < np.array([[0], [0.05], [0.3], [0.7], [1]])
    donors = encoder.donors_.rows
    for donor, errors in zip(donors, encoder.gaps_.errors(donors, is_hidden).T, strict=True):
        imputed = np.where(is_hidden, np.nan, donor)
        encoder.gaps_.fill(imputed)
        assert_allclose(errors, (donor - imputed)[is_hidden], atol=1e-8)


def test_draws_are_narrower_in_a_column_that_training_rows_lacked():
    X = np.random.default_rng(0).normal(size=(1000, 2))
    X[:15, 0] = np.nan
    assert_allclose(ColumnEncoder().fit(X).donors_.spreads, [0.985**draws.NARROWING, 1])
