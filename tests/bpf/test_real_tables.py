"""BPF on tables as people have them: irrelevant columns, skew, wild cells, gaps, text and sparse counts."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import shifted_classes
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.feature_selection import RFE, SelectFromModel

from bayesreduce import BPF

WINE, CULTIVAR = load_wine(return_X_y=True)


def fit(X, y, **options):
    return BPF(random_state=0, **options).fit(X, y)


def among_noise(Z, width, rng):
    """The table, and where the columns of Z went."""
    places = rng.choice(width, Z.shape[1], replace=False)
    X = rng.normal(size=(len(Z), width))
    X[:, places] = Z
    return X, places


def clinic(n, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n)
    table = pd.DataFrame(
        {
            "dose": np.where(rng.random(n) < 0.1, np.nan, np.exp(rng.normal(size=n) + 1.5 * y)),
            "site": np.where(rng.random(n) < 0.75, np.array(["north", "south"])[y], "east"),
            "smoker": rng.random(n) < 0.5,
            "ward": pd.Categorical(rng.integers(40, size=n)),
        }
    )
    return table, y


def test_five_markers_among_two_thousand_columns_lead():
    rng = np.random.default_rng(0)
    y = np.arange(600) % 2
    X, places = among_noise(rng.normal(size=(600, 5)) + 1.5 * y[:, None], 2000, rng)
    model = fit(X[:100], y[:100])
    assert set(np.argsort(-model.feature_importances_)[:5]) == set(places)
    assert model.n_components_ == 1
    assert model.score(X[100:], y[100:]) > 0.92  # the best possible is 0.953


def test_a_pair_of_columns_that_tell_nothing_alone_is_found():
    rng = np.random.default_rng(0)
    Z = rng.uniform(-1, 1, (1500, 2))
    (X, places), y = among_noise(Z, 300, rng), Z[:, 0] * Z[:, 1] > 0
    model = fit(X[:500], y[:500])
    assert model.score(X[500:], y[500:]) > 0.93
    assert model.feature_importances_[places].sum() > 0.99
    assert_allclose(model.axis_importances_, 0.5, atol=0.15)


@pytest.mark.parametrize("options", [{}, {"reducer": "lda"}, {"refine": False, "n_components": 2}], ids=str)
def test_predictions_depend_on_no_more_than_max_features(options):
    rng = np.random.default_rng(0)
    X = np.where(rng.random(WINE.shape) < 0.05, np.nan, WINE)
    model = fit(X[::2], CULTIVAR[::2], max_features=4, **options)
    used = model.feature_importances_ > 0
    assert used.sum() <= 4
    assert_array_equal(model.predict_proba(np.where(used, X, rng.permutation(X))), model.predict_proba(X))
    assert model.score(X[1::2], CULTIVAR[1::2]) > 0.85


def test_scikit_learns_selectors_read_the_importances():
    X, y = shifted_classes([100, 100], 8, 0, informative=2)
    assert RFE(BPF(random_state=0), n_features_to_select=2, step=3).fit(X, y).support_[:2].all()
    assert_array_equal(SelectFromModel(BPF(random_state=0)).fit(X, y).get_support(indices=True), [0, 1])


def test_an_axis_of_noise_has_no_importance():
    model = fit(*shifted_classes([300, 300], 6, 0), n_components=3)
    assert model.axis_importances_.sum() == pytest.approx(1)
    assert model.axis_importances_[0] > 0.9


def test_the_axes_are_the_whole_model_on_a_mixed_table():
    (table, y), (new, truth) = clinic(400, 0), clinic(1000, 1)
    model = fit(table, y)
    Z = model.transform(new)
    assert_allclose(Z, (model.prepare(new) - model.mean_) @ model.components_.T, atol=1e-9)
    is_complete = new.notna().all(axis=1)
    assert_allclose(model.predict_proba(new)[is_complete], model.classifier_.predict_proba(Z[is_complete]))
    assert model.score(new, truth) > 0.9
    assert list(model.feature_names_in_[np.argsort(-model.feature_importances_)[:2]]) == ["site", "dose"]
    assert len(model.loadings()) == model.prepare(new).shape[1]


def test_a_blank_row_gets_the_priors_and_a_wild_cell_is_novel():
    model = fit(WINE, CULTIVAR)
    rows = np.array([np.full(13, np.nan), np.r_[-999, WINE[0, 1:]], WINE[0]])
    assert_allclose(model.predict_proba(rows)[0], np.bincount(CULTIVAR) / len(CULTIVAR))
    assert model.predict(rows).tolist() == [1, 0, 0]
    assert model.is_novel(rows).tolist() == [True, True, False]


@pytest.mark.parametrize("options", [{"warp": False}, {"reducer": "lda"}, {"refine": False}], ids=str)
def test_without_the_warp_axes_are_linear_in_the_raw_columns(options):
    X = np.exp(WINE / WINE.std(axis=0))
    X[3, 2] = -1e9
    model = fit(X, CULTIVAR, **options)
    assert_array_equal(model.prepare(X), X)
    assert not model.warped_


def test_fifty_classes_keep_all_of_fishers_axes():
    rng = np.random.default_rng(0)
    centres, y = 0.45 * rng.normal(size=(50, 80)), np.arange(3000) % 50
    X = centres[y] + rng.normal(size=(3000, 80))
    means = np.array([X[k:1500:50].mean(axis=0) for k in range(50)])
    nearest = np.mean((X[1500:] @ means.T - np.square(means).sum(axis=1) / 2).argmax(axis=1) == y[1500:])
    model = fit(X[:1500], y[:1500])
    assert model.n_components_ == 49
    assert model.score(X[1500:], y[1500:]) > nearest - 0.02


def words(n, width, seed):
    """Counts of 30 words a row, a fifth of them from its class's own hundred."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    drawn = rng.integers(width, size=(n, 30))
    drawn = np.where(rng.random(drawn.shape) < 0.2, drawn % 100 + 100 * y[:, None], drawn)
    return sparse.csr_array((np.ones(drawn.size), (np.arange(n).repeat(30), drawn.ravel())), (n, width)), y


@pytest.mark.parametrize("width", [400, 20_000])
def test_a_sparse_table_stays_sparse(width):
    model, (X, y) = fit(*words(800, width, 0)), words(500, width, 1)
    assert sparse.issparse(model.prepare(X))
    assert_allclose(model.transform(X[:5]), (X[:5].toarray() - model.mean_) @ model.components_.T, atol=1e-6)
    assert model.score(X, y) > (0.85 if width == 400 else 0.98)
    assert model.feature_importances_[:200].sum() > 0.9
