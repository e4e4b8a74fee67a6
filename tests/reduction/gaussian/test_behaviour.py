"""What each method is for, and the faults that users meet in similar tools."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.base import clone
from sklearn.covariance import MinCovDet
from sklearn.datasets import load_iris, load_wine
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bayesreduce as br
from bayesreduce import datasets
from bayesreduce.benchmark import CappedPCA
from bayesreduce.core.moments import class_moments, means_and_pooled_covariance
from bayesreduce.core.validation import Labelled, NotApplicable
from bayesreduce.reduction.gaussian.spectrum import pooling_shares, within_spectrum
from bayesreduce.reduction.gaussian.sphering import expected_errors
from bayesreduce.scatter import SCATTERS

TWO = np.repeat([0, 1], 50)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_moments_in_blocks_keep_their_digits_far_from_the_origin(rng):
    X, codes, weights = (
        rng.normal(size=(30_000, 20)),
        rng.integers(3, size=30_000),
        rng.integers(1, 4, 30_000),
    )
    data = Labelled(X + 1e8, codes, weights.astype(float), 4)
    moments = class_moments(data)
    for code in range(3):
        rows = codes == code
        assert_allclose(moments.covariances[code], np.cov(X[rows].T, fweights=weights[rows]), atol=1e-8)
        assert_allclose(moments.means[code] - 1e8, np.average(X[rows], 0, weights[rows]), atol=1e-7)
    assert not moments.covariances[3].any()
    assert_allclose(means_and_pooled_covariance(data, moments.priors)[1], moments.within, atol=1e-12)


@pytest.mark.parametrize("width", [5, 60])
def test_shrunk_rules_equal_their_formulas_in_all_dimensions(rng, width):
    y = np.repeat([0, 1, 2], [8, 10, 14])
    X, new = rng.normal(size=(32, width)) + 0.5 * y[:, None], rng.normal(size=(9, width))
    moments = class_moments(Labelled(X, y, np.ones(32), 3))
    own = 0.7 * moments.covariances + 0.3 * moments.pooled
    for model, covariances in [(br.LinearBayes, [moments.pooled] * 3), (br.QuadraticBayes, own)]:
        scores = [
            multivariate_normal(mean, 0.7 * covariance + 0.3 * np.diag(np.diag(moments.pooled))).logpdf(new)
            for mean, covariance in zip(moments.means, covariances, strict=True)
        ]
        expected = softmax(np.transpose(scores) + np.log(moments.priors), axis=1)
        assert_allclose(model(shrinkage=0.3).fit(X, y).predict_proba(new), expected, rtol=1e-7)


@pytest.mark.parametrize("reducer", [br.LDA, br.APAC, br.ACC, br.IDA, br.ECVA, br.MRCDFisher])
def test_collinear_centres_give_the_width_asked_for(rng, reducer):
    y = np.repeat([0, 1, 2], 30)
    X = np.tile(rng.normal(size=(30, 2)), (3, 1)) + 3 * y[:, None]
    frame = reducer(n_components=2).set_output(transform="pandas").fit_transform(X, y)
    assert frame.shape == (90, 2)
    assert (frame.std() > 0.5).all()


@pytest.mark.parametrize("reducer", [br.LDA, br.APAC, br.ACC, br.IDA, br.ECVA])
def test_axes_are_centred_and_do_not_depend_on_the_order_of_rows(rng, reducer):
    X, y = load_iris(return_X_y=True)
    order, model = rng.permutation(150), reducer().fit(X, y)
    assert_allclose(model.transform(X).mean(axis=0), 0, atol=1e-10)
    assert_allclose(reducer().fit(X[order], y[order]).components_, model.components_, atol=1e-6)
    assert (model.loadings_.max(axis=1) == np.abs(model.loadings_).max(axis=1)).all()


def test_loadings_are_standardised_and_named():
    first = br.LDA(shrinkage=0).fit(*load_wine(return_X_y=True, as_frame=True)).loadings().iloc[:, 0].abs()
    assert first["proline"] == pytest.approx(0.464, abs=2e-3)
    assert first.rank(ascending=False)["proline"] == 4


def test_the_reduction_reaches_the_classifier():
    X, y = load_wine(return_X_y=True)
    for model in (make_pipeline(br.LDA(1, shrinkage=0), br.LinearBayes()), br.MRCDFisher(1, rule="linear")):
        assert 0.85 < model.fit(X, y).score(X, y) < 0.96


def test_automatic_shrinkage_keeps_a_difference_between_near_copies(rng):
    y = np.tile([0, 0, 1, 1], 40)
    X = rng.normal(size=(160, 1)) + 1e-3 * rng.normal(size=(160, 8))
    X[:, 0] += 8e-3 * y
    for reducer in (br.LDA(), br.ACC(), br.IDA()):
        assert make_pipeline(reducer, br.LinearBayes()).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.97


def test_a_distant_class_does_not_hide_near_ones(rng):
    y = np.repeat([0, 1, 2], 100)
    X = rng.normal(size=(300, 3)) + np.array([[0, 0, 0], [7, 0, 0], [1e6, 1e6, 0]])[y]
    for model in (make_pipeline(br.LDA(), br.LinearBayes()), br.QuadraticBayes()):
        assert model.fit(X, y).score(X, y) > 0.99


@pytest.mark.parametrize("reducer", [br.ACC, br.IDA])
def test_classes_that_differ_only_in_spread(rng, reducer):
    y = np.repeat([0, 1], 300)
    X = rng.normal(size=(600, 10))
    X[y == 1, 3] *= 5
    axis = reducer().fit(X, y).loadings_[0]
    assert axis[3] / np.linalg.norm(axis) > 0.9


def test_a_flat_class_is_regularised_aloud_or_refused_by_name(rng):
    X, y = rng.normal(size=(100, 2)), np.repeat(["line", "cloud"], 50)
    X[:50, 1] = 2 * X[:50, 0]
    with pytest.warns(UserWarning, match="Class line is flat"):
        model = br.QuadraticBayes().fit(X, y)
    assert model.pooling_[0] == 0 < model.pooling_[1]
    assert model.score(X, y) > 0.8
    for textbook in (br.QuadraticBayes, br.ACC, br.IDA):
        with pytest.raises(NotApplicable, match="class line is singular"):
            textbook(shrinkage=0).fit(X, y)


@pytest.mark.parametrize("classifier", [br.QuadraticBayes, br.MRCDFisher])
def test_distances_show_a_row_far_from_all_classes(classifier):
    X, y = load_iris(return_X_y=True)
    model = classifier().fit(X, y)
    assert model.mahalanobis([[100] * 4]).min() > 100 * model.mahalanobis(X).min(axis=1).max()
    assert_allclose(model.predict_proba([[100] * 4, [1e120] * 4]).sum(axis=1), 1)


@pytest.mark.parametrize(
    "classifier", [br.LinearBayes, br.QuadraticBayes, br.PCALDA, br.PLSDA, br.MRCDFisher]
)
def test_priors_multiply_the_odds(rng, classifier):
    X = rng.normal(size=(100, 3)) + TWO[:, None]
    even, tilted = (classifier(priors=p).fit(X, TWO).predict_log_proba(X) for p in ("equal", {0: 1, 1: 3}))
    assert_allclose(np.diff(tilted) - np.diff(even), np.log(3))
    assert not classifier(priors=[1, 0]).fit(X, TWO).predict(X).any()


def test_coefficients_give_the_posteriors():
    X, y = load_wine(return_X_y=True)
    for model in (br.LinearBayes().fit(X, y), br.PLSDA().fit(X, y)):
        assert_allclose(softmax(X @ model.coef_.T + model.intercept_, axis=1), model.predict_proba(X))


@pytest.mark.parametrize("scatter", [*SCATTERS, MinCovDet()], ids=str)
def test_centres_are_robust_as_well_as_scatter(rng, scatter):
    X = rng.normal(size=(100, 2)) + 4 * TWO[:, None]
    X[:5] = 100
    for method in (br.LinearBayes, br.QuadraticBayes, br.LDA, br.APAC, br.ACC, br.IDA):
        model = method(scatter=scatter, random_state=0).fit(X, TWO)
        assert_allclose(model.means_[0], [-0.1, 0.3], atol=0.35)
        if hasattr(model, "transform"):
            model = br.LinearBayes().fit(scores := model.transform(X[5:]), TWO[5:])
            assert model.score(scores, TWO[5:]) > 0.97
        else:
            assert model.score(X[5:], TWO[5:]) > 0.97
    assert not hasattr(scatter, "location_")


@pytest.mark.parametrize(
    "model", [br.MRCDFisher(), br.LinearBayes(scatter="mrcd"), br.LinearBayes(scatter="mcd")]
)
@pytest.mark.parametrize("weight", [None, "fractional"])
@pytest.mark.parametrize("width", [10, 300])
def test_outliers_in_tall_wide_and_weighted_tables(rng, model, width, weight):
    X, clean = rng.normal(size=(2, 100, width)) + (7 / np.sqrt(width)) * TWO[:, None]
    X[:7] += 20
    weights = weight and rng.uniform(0.5, 1, 100)
    assert clone(model).fit(X, TWO, weights).score(clean, TWO) > 0.95


def test_whole_weights_are_repeated_rows_for_a_robust_scatter(rng):
    X, weights = rng.normal(size=(100, 3)) + TWO[:, None], rng.integers(0, 3, 100)
    model = br.LinearBayes(scatter="mcd", random_state=0)
    repeated = clone(model).fit(X.repeat(weights, axis=0), TWO.repeat(weights))
    assert_allclose(model.fit(X, TWO, weights).coef_, repeated.coef_)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scatter", SCATTERS)
def test_a_mostly_constant_column_is_not_taken_for_a_separator(rng, scatter):
    X = np.c_[rng.normal(size=(400, 2)), rng.random(400) < 0.15]
    y = np.repeat([0, 1], 200)
    X[:, 0] += 5 * y
    assert br.LinearBayes(scatter=scatter, random_state=0).fit(X, y).score(X, y) > 0.97


def test_bad_scatter_is_refused():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(ValueError, match="Choose from mcd"):
        br.LDA(scatter="mdc").fit(X, y)
    with pytest.raises(ValueError, match="must estimate a location"):
        br.LDA(scatter=br.KernelDensity()).fit(X, y)


def test_the_distance_rule_takes_the_nearest_class_by_its_own_mrcd():
    X, y = load_wine(return_X_y=True)
    distances = np.transpose(
        [br.MRCD(target="equicorrelation").fit(X[y == k]).mahalanobis(X) for k in range(3)]
    )
    model = br.MRCDFisher(rule="distance").fit(X, y)
    assert_allclose(model.mahalanobis(X), distances)
    assert_array_equal(model.predict(X), distances.argmin(axis=1))
    with pytest.raises(NotApplicable, match="class 2 has fewer"):
        br.MRCDFisher(rule="distance").fit(X[:132], y[:132])


def test_cross_validation_finds_a_signal_behind_larger_components(rng):
    X = rng.normal(size=(100, 20)) * np.r_[30, 20, 10, np.full(17, 0.3)]
    X[:, 3] += 3 * TWO
    model = br.PCALDA().fit(X, TWO)
    assert model.n_components_ == 4
    assert model.cv_results_["brier"][2] > 0.4 > 0.01 > model.cv_results_["brier"][3]


@pytest.mark.parametrize("method", [br.PCALDA, br.PLSDA, br.ECVA])
def test_near_copies_in_one_group_do_not_flatter_the_choice(rng, method):
    groups = np.repeat(np.arange(20), 5)
    X = rng.normal(size=(20, 30))[groups] + 0.3 * rng.normal(size=(100, 30))
    weights = np.r_[0, np.ones(99)]
    leaky = br.PLSDA(n_components=10).fit(X[::2], TWO[::2])  # this split runs through the groups
    assert leaky.score(X[1::2], TWO[1::2]) > 0.9
    for declared in (groups, None):  # undeclared, they are found
        assert method().fit(X, TWO, weights, groups=declared).cv_results_["brier"].min() > 0.3


@pytest.mark.parametrize("scatter", ["mcd", "mrcd", "ogk"])
def test_a_rare_indicator_keeps_its_spread_under_a_robust_scatter(scatter):
    """Its robust variance is 0, which would let it outweigh the column that tells the classes apart."""
    rng, y = np.random.default_rng(0), np.arange(1200) % 2
    X = np.c_[rng.normal(size=1200) + 2 * y, rng.random(1200) < np.where(y, 0.3, 0.1), rng.normal(size=1200)]
    model = br.LinearBayes(scatter=scatter, random_state=0).fit(X, y)
    weights = np.abs(model.coef_[1] - model.coef_[0])
    assert weights[1] < 2 * weights[0]
    assert model.score(X, y) > 0.82


def error(model, X, y):
    return 1 - cross_val_score(model, X, y, cv=StratifiedKFold(5, shuffle=True, random_state=0)).mean()


@pytest.mark.parametrize("name", ["pima", "breast_wisconsin", "new_thyroid"])
def test_the_automatic_rule_is_no_worse_than_the_linear_one(name):
    X, y = datasets.load(name)
    assert error(br.MRCDFisher(), X, y) <= error(br.MRCDFisher(rule="linear"), X, y) + 0.01


@pytest.mark.parametrize("weight", [None, 2, 0.5])
def test_the_automatic_rule_uses_distances_where_only_the_shapes_differ(rng, weight):
    y = np.arange(400) % 2
    X = rng.normal(size=(400, 2)) * np.where(y[:, None], [5, 1], [1, 5])
    X[:20] += 100
    model = br.MRCDFisher().fit(X, y, weight and weight * (1 + (np.arange(400) % 3 == 0)))
    assert model.rule_ == "distance" and model.score(X[20:], y[20:]) > 0.8


def test_the_constant_of_the_target_can_be_given(rng):
    X = rng.normal(size=(100, 30)) + rng.normal(size=(100, 1))
    estimated = br.MRCD(target="equicorrelation").fit(X)
    given = br.MRCD(target=estimated.target_correlation_).fit(X)
    assert estimated.target_correlation_ == pytest.approx(np.sin(np.pi / 2 * 0.5), abs=0.1)
    assert_allclose(given.covariance_, estimated.covariance_)
    assert_allclose(
        br.MRCDFisher(target=0).fit(X, TWO).coef_, br.MRCDFisher(target="identity").fit(X, TWO).coef_
    )
    assert br.MRCDFisher(target=0.3).fit(X, TWO).estimators_[0].target_correlation_ == 0.3
    for bad in (1, -0.5, "equal", None):
        with pytest.raises(ValueError, match="target"):
            br.MRCDFisher(target=bad).fit(X, TWO)


@pytest.mark.parametrize("reducer", [br.LDA, br.APAC, br.ACC, br.IDA])
def test_shrinkage_does_not_blur_the_discriminant_of_principal_scores(reducer):
    X, y = datasets.load("wdbc")
    assert error(make_pipeline(StandardScaler(), CappedPCA(), reducer(1), br.KernelBayes()), X, y) < 0.04


def test_expected_errors_are_those_of_new_rows(rng):
    mixing, y = np.eye(30) + rng.normal(size=(30, 30)) / 6, np.arange(10_000) % 2
    shrinkages, estimates, errors = np.array([0.9, 0.3, 0]), [], []
    X = (rng.normal(size=(10_000, 30)) + 0.4 * y[:, None]) @ mixing
    for rows in np.split(np.arange(2000), 20):
        data = Labelled(X[rows], y[rows], np.ones(100), 2)
        spectrum = within_spectrum(data, pooling_shares(data.counts, True))
        estimates.append(expected_errors(spectrum, shrinkages) / 2)  # the pair counts from both sides
        models = [br.LinearBayes(shrinkage=each).fit(X[rows], y[rows]) for each in shrinkages]
        errors.append([1 - model.score(X[2000:], y[2000:]) for model in models])
    assert_allclose(np.mean(estimates, axis=0), np.mean(errors, axis=0), atol=0.02)


@pytest.mark.parametrize("method", [br.PCALDA, br.PLSDA, br.ECVA])
def test_no_score_comes_from_training_rows_when_none_can_be_held_out(rng, method):
    assert np.isnan(method().fit(rng.normal(size=(3, 5)), [0, 1, 2]).cv_results_["brier"]).all()
