import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.signal import lfilter
from sklearn.cross_decomposition import PLSRegression
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsRegressor

from bayesreduce import BPFRegressor, HonestKFold, cross_validated_error


def table(n=120, p=6, noise=0.5, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, 2 * X[:, 0] - X[:, 1] + noise * rng.normal(size=n)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("form", [np.asarray, np.rint, lambda y: (y > 0).astype(int)])
def test_metrics_are_scikit_learns_on_the_same_folds(form, weighted):
    X, y = table()
    y, weights = form(y), np.arange(120) % 3 + 1 if weighted else None
    result = cross_validated_error(Ridge(), X, y, sample_weight=weights)
    said = cross_val_predict(
        Ridge(), X, y, cv=PredefinedSplit(result.folds), params={"sample_weight": weights}
    )
    np.testing.assert_allclose(result.predictions, said)
    for mine, metric in [
        (result.mean, root_mean_squared_error),
        (result.r2, r2_score),
        (result.mae, mean_absolute_error),
    ]:
        assert mine == pytest.approx(metric(y, said, sample_weight=weights))
    assert result.bias == pytest.approx(np.average(said - y, weights=weights))
    assert result.interval[0] < float(result) < result.interval[1] and result.beats_chance


def test_the_result_follows_the_units_of_the_response():
    X, y = table()
    one, other = (cross_validated_error(Ridge(), X, values, repeats=2) for values in (y, 1e-6 * y + 3))
    np.testing.assert_allclose(other.interval, 1e-6 * np.array(one.interval), rtol=1e-6)
    assert other.r2 == pytest.approx(one.r2)


def test_features_and_axes_of_a_linear_model():
    X, y = table()
    result = cross_validated_error(PLSRegression(2), X, y, permutations=19)
    features = result.features
    assert features["direction"][:2].to_dict() == {"x0": "positive", "x1": "negative"}
    assert result.p_value == 0.05 and result.axes["stability"].iloc[0] > 0.95
    for column, values in enumerate(X.T):
        assert features["correlation"][f"x{column}"] == pytest.approx(stats.spearmanr(values, y).statistic)
        expected = [stats.spearmanr(values, axis).statistic for axis in result.scores.T]
        np.testing.assert_allclose(result.correlations.iloc[column], expected)


def test_a_sparse_table_is_described_as_a_dense_one():
    X, y = table()
    X[np.abs(X) < 0.8] = 0
    X[:, 2] = np.abs(X[:, 2])
    one, other = (
        cross_validated_error(Ridge(), form(X), y).features for form in (np.array, sparse.csr_array)
    )
    names = ["correlation", "fold_change", "fdr"]
    pd.testing.assert_frame_equal(one[names].sort_index(), other[names].sort_index())
    assert one["fold_change"].dropna().to_dict() == {
        "x2": pytest.approx(X[y > np.median(y), 2].mean() / X[y < np.median(y), 2].mean())
    }


def test_noise_seldom_passes_and_a_constant_prediction_never():
    passed = [cross_validated_error(Ridge(), table(seed=s)[0], table(seed=s + 50)[1]) for s in range(20)]
    assert sum(result.beats_chance for result in passed) <= 2
    assert not cross_validated_error(DummyRegressor(), *table()).beats_chance


@pytest.mark.parametrize("whole", [False, True])
def test_replicates_of_noise_are_held_out_together(whole):
    rng, sample = np.random.default_rng(0), np.arange(60).repeat(3)
    X = rng.normal(size=(60, 8))[sample] + rng.normal(0, 0.01, (180, 8))
    result = cross_validated_error(
        KNeighborsRegressor(1), X, sample if whole else rng.normal(size=60)[sample]
    )
    assert np.ptp(result.folds.reshape(60, 3), axis=1).max() == 0 and result.r2 < 0


def test_groups_widen_the_interval_and_reach_a_search():
    (X, y), groups = table(20), np.arange(20).repeat(8)
    X = X[groups] + np.random.default_rng(1).normal(0, 0.05, (160, 6))
    search = GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [8, 24]})
    result = cross_validated_error(search, X, y[groups], groups)
    assert result.interval[1] / result.mean > np.exp(2 * np.sqrt(0.5 / 20))


def test_random_walks_pass_only_if_they_move_together():
    passed = np.zeros(2, int)
    for seed in range(10):
        walks = lfilter([1], [1, -1], np.random.default_rng(seed).normal(size=(200, 4)), axis=0)
        responses = walks[:, 0], walks[:, 0] + 2 * walks[:, 1]
        passed += [
            cross_validated_error(Ridge(), walks[:, 1:], y, ordered=True).beats_chance for y in responses
        ]
    assert passed[0] <= 1 and passed[1] >= 9


@pytest.mark.parametrize("y", [table()[1], np.arange(120), np.arange(120) % 4 / 2])
def test_the_splitter_spreads_numbers_evenly(y):
    X, folds = table()[0], HonestKFold(random_state=0)
    assert np.std([y[test].mean() for _, test in folds.split(X, y)]) < 0.15 * y.std()
    assert np.isfinite(cross_val_score(Ridge(), X, y, cv=folds)).all()


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.ones(120), "constant"),
        (np.r_[np.inf, np.arange(119.0)], "infinity"),
        (np.array(["a", "b"] * 60), "must hold numbers"),
        (np.ones((120, 2)), "1d array"),
    ],
)
def test_a_bad_response_is_refused(y, message):
    with pytest.raises(ValueError, match=message):
        cross_validated_error(Ridge(), table()[0], y)


def test_the_regressor_on_a_table_with_text_and_missing_values():
    X, y = table(100, 3)
    frame = pd.DataFrame(X, columns=list("abc")).assign(site=list("pq") * 50)
    frame.loc[::9, "c"] = np.nan
    result = cross_validated_error(BPFRegressor(random_state=0), frame, y, cv=3)
    assert result.r2 > 0.85 and result.beats_chance and list(result.features.index[:2]) == ["a", "b"]
    assert list(result.correlations.index) == list("abc") and np.isnan(result.features["fdr"]["site"])
