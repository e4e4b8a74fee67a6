"""What BPFRegressor promises, on data whose answer is known."""

from importlib import import_module
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.linalg import subspace_angles
from scipy.stats import ortho_group

from bayesreduce import BPF, BPFRegressor, load, save
from bayesreduce.bpf.search import Search

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    cliffs = import_module("number_cliffs")


def fit(X, y, **options):
    return BPFRegressor(random_state=0, **options).fit(X, y)


def wave(n, seed=0, width=5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, width))
    return X, np.sin(X[:, 0] + X[:, 1]) + 0.1 * rng.normal(size=n)


def clinic(n, seed):
    rng = np.random.default_rng(seed)
    dose, site, day = rng.lognormal(size=n), rng.integers(3, size=n), rng.integers(365, size=n)
    table = pd.DataFrame(
        {
            "dose": np.where(rng.random(n) < 0.05, np.nan, dose),
            "site": np.array(["north", "south", "east"])[site],
            "seen": (np.datetime64("2024-01-01") + day).astype(str),
            "height": rng.normal(size=n),
        }
    )
    return table, np.log(dose) + site + day / 100 + 0.2 * rng.normal(size=n)


@pytest.mark.parametrize(
    ("k", "response"),
    [
        (2, lambda z, e: np.cos(2 * z[0]) + np.cos(z[1]) + 0.2 * e),
        (1, lambda z, e: np.exp(z[0]) * e),
        (2, lambda z, e: z[0] + (0.3 + z[1] ** 2) * e),
    ],
    ids=["mean", "spread", "both"],
)
def test_the_true_directions_and_their_number_are_found(k, response):
    rng = np.random.default_rng(0)
    X, basis = rng.normal(size=(500, 8)), ortho_group.rvs(8, random_state=rng)[:, :k]
    model = fit(X, response((X @ basis).T, rng.normal(size=500)), warp=False)
    assert model.n_components_ == k
    assert subspace_angles(model.components_.T, basis).max() < 0.25


def test_the_axes_are_the_whole_model_of_a_mixed_table_also_once_saved(tmp_path):
    (table, y), (new, truth) = clinic(300, 0), clinic(500, 1)
    model, is_complete = fit(table, y), new.notna().all(axis=1)
    Z = model.transform(new)
    assert_allclose(Z, (model.prepare(new) - model.mean_) @ model.components_.T, atol=1e-9)
    assert_allclose(model.predict(new)[is_complete], model.regressor_.predict(Z[is_complete]))
    assert model.score(new, truth) > 0.93 and model.feature_importances_[3] < 0.02
    widths = np.ptp(model.predict_interval(new), axis=1)
    assert widths[~is_complete].mean() > 2 * widths[is_complete].mean()
    assert model.is_novel(new).mean() < 0.05 and model.is_novel(new.assign(height=50)).all()
    save(model, tmp_path / "model.skops")
    assert_array_equal(load(tmp_path / "model.skops").predict_interval(new), model.predict_interval(new))


def test_intervals_cover_and_follow_the_spread():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (4600, 3))
    y = X[:, 0] + 0.3 * np.exp(X[:, 1]) * rng.normal(size=4600)
    model, X, y = fit(X[:600], y[:600]), X[600:], y[600:]
    for level in (0.5, 0.9):
        low, high = model.predict_interval(X, level).T
        for side in (X[:, 1] < -0.3, X[:, 1] > 0.3):
            assert np.mean(((low <= y) & (y <= high))[side]) == pytest.approx(
                level, abs=(1 - level) / 5 + 0.03
            )
    assert (high - low)[X[:, 1] > 0.5].mean() > 2.5 * (high - low)[X[:, 1] < -0.5].mean()


@pytest.mark.parametrize("warp", [None, False])
def test_predictions_never_turn_back_beyond_the_training_range(warp):
    X = np.random.default_rng(0).uniform(size=(200, 3))
    model = fit(X, X[:, 0] ** 2 + 0.02 * np.random.default_rng(1).normal(size=200), warp=warp)
    path = model.predict(np.c_[[0.9, 1, 1.5, 4, 100, 1e6], np.full((6, 2), 0.5)])
    assert (np.diff(path) > -0.01).all() and path[-1] < 2


def test_units_and_orders_do_not_matter_and_weights_are_repeated_rows():
    (X, y), rng = wave(120), np.random.default_rng(0)
    rows, columns, scales = rng.permutation(120), rng.permutation(5), 10.0 ** rng.integers(-5, 6, 5)
    other = fit((X * scales)[rows][:, columns], 1000 * y[rows] - 7)
    assert_allclose((other.predict((X * scales)[:, columns]) + 7) / 1000, fit(X, y).predict(X), atol=2e-3)
    weights = rng.integers(0, 4, 120)
    weighted = BPFRegressor(random_state=0).fit(X, y, sample_weight=weights)
    assert_allclose(
        weighted.predict(X), fit(X.repeat(weights, axis=0), y.repeat(weights)).predict(X), atol=2e-3
    )


def test_groups_are_held_out_whole():
    rng, groups = np.random.default_rng(0), np.arange(15).repeat(12)
    X = np.c_[rng.normal(size=(15, 2))[groups] + 0.02 * rng.normal(size=(180, 2)), rng.normal(size=(180, 6))]
    y = rng.normal(size=15)[groups] + 0.1 * rng.normal(size=180)
    leaky, honest = (BPFRegressor(random_state=0).fit(X, y, groups=g) for g in (None, groups))
    assert (
        leaky.search_results_["error"].max()
        < 0.4 * y.std()
        < 0.7 * y.std()
        < honest.search_results_["error"].min()
    )


@pytest.mark.parametrize("kind", [BPF, BPFRegressor])
@pytest.mark.parametrize("required", [["x7"], [7]], ids=str)
def test_required_features_are_kept_beside_max_features(kind, required):
    X, y = wave(200, width=10)
    X, y = pd.DataFrame(X).add_prefix("x"), y > 0 if kind is BPF else y
    model = kind(max_features=2, required_features=required, random_state=0).fit(X, y)
    assert np.flatnonzero(model.encoder_.used_).tolist() == [0, 1, 7]
    assert_array_equal(model.predict(X[["x7", "x1", "x0"]]), model.predict(X))
    for wrong in (["x77"], [10]):
        with pytest.raises(ValueError, match=r"x77|positions from 0 to 9"):
            kind(required_features=wrong).fit(X, y)


def test_wild_responses_are_left_out_unless_a_column_explains_them():
    X, y = wave(200)
    y[:6] += 500
    assert fit(X, y).wild_rows_.tolist() == list(range(6))
    X[:6, 4] += 6
    model = fit(X, y)
    assert not len(model.wild_rows_) and (model.predict(X[:6]) > 300).all()


def test_a_sparse_table():
    rng = np.random.default_rng(0)
    X = sparse.random_array((900, 15_000), density=0.002, random_state=rng, format="lil")
    X[:, :3] = rng.random((900, 3)) * (rng.random((900, 3)) < 0.5)
    X, y = X.tocsr(), X.tocsr()[:, :3].sum(axis=1)
    assert fit(X[:700], y[:700]).score(X[700:], y[700:]) > 0.95


def test_a_long_dask_array_is_learnt_from_every_row():
    X, y = wave(60_000, width=4)
    model = fit(da.from_array(X, chunks=(25_000, 4)), y, n_components=1)
    new = wave(1000, 1, 4)[0]
    errors = model.predict(da.from_array(new)).compute() - np.sin(new[:, 0] + new[:, 1])
    assert np.median(np.abs(errors)) < 0.0055  # 100 degrees of freedom on the sample alone would leave 0.007


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.ones(40), "constant"),
        (np.array(list("ab") * 20), "must hold numbers"),
        (np.r_[np.arange(39.0), np.inf], "infinity"),
        (np.r_[np.arange(39.0), np.nan], "NaN"),
        (np.arange(80.0).reshape(40, 2), "1d array"),
        (np.arange(5.0), "at least 8 rows"),
    ],
)
def test_a_bad_response_is_named(y, message):
    with pytest.raises(ValueError, match=message):
        fit(wave(len(y))[0], y)


QUICK = [
    ("levels", 17, "sign", 500),
    ("postcodes", 100, 600),
    ("beyond", "uniform", 100),
    ("spikes", 300, 10),
    ("far_values", "slips"),
    ("unknown", "number", 0),
    ("few_rows", 12, 300),
    ("replicates", 0.1),
    ("rules", 300),
    ("heavy_tails", 3),
    ("spectra", 40, "straight"),
    *(("response", kind, 60) for kind in ("skewed", "count", "capped", "zeros", "wild", "slips")),
]


@pytest.mark.parametrize("problem", QUICK, ids=str)
def test_no_ordinary_problem_is_far_behind_ridge_or_a_forest(problem):
    family = next(family for family in cliffs.SWEEPS if family.__name__ == problem[0])
    own, peer, _ = cliffs.errors(*family(np.random.default_rng([0, 0]), *problem[1:]))
    assert own < peer + cliffs.MOST_BEHIND


def test_curved_spectra_are_predicted_clearly_better_than_by_a_linear_model():
    spectra = next(family for family in cliffs.SWEEPS if family.__name__ == "spectra")
    own, peer, _ = cliffs.errors(*spectra(np.random.default_rng(0), 120, "curved"))
    assert own < 0.5 * peer


def test_the_wide_map_is_narrowed_to_one_axis_even_where_the_bisection_stops_short(monkeypatch):
    tried, candidate = [], Search.candidate
    monkeypatch.setattr(Search, "candidate", lambda *a, **k: tried.append(candidate(*a, **k)) or tried[-1])
    X = np.random.default_rng(0).normal(size=(250, 8))
    assert fit(X, np.square(X[:, :5]).sum(axis=1), warp=False).n_components_ >= 4
    assert ("principal", 1) in [(each.start, each.d) for each in tried]
