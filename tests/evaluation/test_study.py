import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import brier_score_loss, roc_auc_score, root_mean_squared_error
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bayesreduce import BPF, LDA, LinearBayes, cross_validated_error, evaluate
from bayesreduce.evaluation import added_value
from bayesreduce.prepare import ColumnEncoder

LOGISTIC = LogisticRegression()


def table(n=200, seed=0, n_classes=2):
    rng, y = np.random.default_rng(seed), np.arange(n) % n_classes
    return pd.DataFrame(rng.normal(size=(n, 5)) + np.outer(y, [1.5, 0.7, 0, 0, 0]), columns=list("abcde")), y


@pytest.fixture(scope="module")
def result():
    return cross_validated_error(LOGISTIC, *table())


def test_calibration_against_reference_values(result):
    y, posteriors = result.labels, result.posteriors[:, 1]
    odds = np.log(posteriors / (1 - posteriors))[:, None]
    assert result.brier == pytest.approx(brier_score_loss(y, posteriors))
    assert result.calibration_slope == pytest.approx(
        LogisticRegression(C=1e9, tol=1e-9).fit(odds, y).coef_.item(), 1e-4
    )
    assert result.bayes_error == pytest.approx(np.minimum(posteriors, 1 - posteriors).mean())


def test_what_needs_posteriors_or_two_classes_says_so():
    decided = cross_validated_error(RidgeClassifier(), *table())
    assert decided.brier is decided.calibration_slope is decided.bayes_error is None
    with pytest.raises(ValueError, match="no posteriors"):
        decided.threshold(sensitivity=0.9)
    three = cross_validated_error(LOGISTIC, *table(n_classes=3))
    assert three.calibration_slope is None and 0 < three.threshold(sensitivity=0.9, positive=2) < 1
    with pytest.raises(ValueError, match="positive="):
        three.threshold(sensitivity=0.9)


@pytest.mark.parametrize(("sensitivity", "place"), [(0.95, 5), (0.951, 4), (1, 0), (0.5, 50)])
def test_the_threshold_is_the_largest_that_is_enough(result, sensitivity, place):
    for positive in (0, 1):
        cases = np.sort(result.posteriors[result.labels == positive, positive])
        assert result.threshold(sensitivity=sensitivity, positive=positive) == cases[place]


def test_the_rates_at_a_threshold_come_from_rows_that_did_not_choose_it(result):
    rates = result.threshold_rates(sensitivity=1)
    assert rates["low"]["sensitivity"] < 0.95 < rates["rate"]["sensitivity"] < 1  # the lowest case is missed
    with pytest.raises(ValueError, match="sensitivity"):
        result.threshold(sensitivity=95)


def test_the_intervals_at_a_threshold_count_the_error_of_the_cut(result):
    rates = result.threshold_rates(sensitivity=0.95)
    assert ((rates["low"] <= rates["rate"]) & (rates["rate"] <= rates["high"])).all()
    rate, low, high = rates.loc["specificity"]
    at_a_known_cut = stats.binomtest(round(100 * rate), 100).proportion_ci(method="wilson")
    assert high - low > 1.5 * (at_a_known_cut.high - at_a_known_cut.low)
    for sensitivity in (0.001, 1):
        rates = result.threshold_rates(sensitivity).loc[["sensitivity", "specificity"]]
        assert ((rates >= 0) & (rates <= 1)).all(axis=None)


def test_each_columns_own_statistics_are_scipys():
    X, y = table()
    X = np.exp(X).round(1).assign(e=lambda frame: frame["e"].where(np.arange(200) % 7 > 0))
    features = cross_validated_error(make_pipeline(ColumnEncoder(), LOGISTIC), X, y).features.loc[X.columns]
    p_values = []
    for name, row in features.iterrows():
        own, rest = (X[name][side].dropna() for side in (y == row["direction"], y != row["direction"]))
        test = stats.mannwhitneyu(own, rest, use_continuity=False)
        assert row["auc"] == pytest.approx(test.statistic / len(own) / len(rest))
        assert row["fold_change"] == pytest.approx(own.mean() / rest.mean())
        p_values.append(test.pvalue)
    np.testing.assert_allclose(features["fdr"], stats.false_discovery_control(p_values), rtol=0.01)


def test_replicates_add_no_evidence_for_a_column_or_a_comparison():
    (X, y), groups = table(60), np.arange(60).repeat(5)
    models = [model.fit(*table(seed=1)) for model in (LogisticRegression(), GaussianNB())]
    once, often = (
        [evaluate(m, *rows) for m in models] for rows in [(X, y), (X.iloc[groups], y[groups], groups)]
    )
    np.testing.assert_allclose(often[0].features["fdr"], once[0].features["fdr"])
    pd.testing.assert_frame_equal(often[0].compare(often[1])[1:], once[0].compare(once[1])[1:])


def test_the_second_axis_of_classes_on_a_line_is_unstable():
    X, y = table(300, n_classes=3)
    X = np.c_[X, np.random.default_rng(1).normal(size=(300, 30))]
    found = [cross_validated_error(make_pipeline(LDA(), LinearBayes()), X, y, cv=2).axes]
    assert found[0]["stability"]["Axis 1"] > 0.7 > 0.5 > found[0]["stability"]["Axis 2"]


def test_compare_is_antisymmetric_and_finds_a_worse_model(result):
    X, y = table()
    worse = cross_validated_error(LOGISTIC, X[["b", "c"]], y)
    ahead, behind = result.compare(worse), worse.compare(result)
    expected = [result.mean - worse.mean, result.auc - worse.auc, result.log_loss - worse.log_loss]
    np.testing.assert_allclose(ahead["difference"], expected)
    np.testing.assert_allclose(ahead["low"], -behind["high"])
    assert list(ahead.index) == ["error", "auc", "log_loss"] and (ahead["p_value"] < 0.01).all()
    assert (result.compare(pickle.loads(pickle.dumps(result)))["p_value"] == 1).all()


def test_on_a_cohort_the_test_of_the_auc_is_delongs():
    X, y = table(1000, seed=1)
    models = LogisticRegression().fit(*table(20)), LogisticRegression().fit(*table())
    scores = [model.decision_function(X) for model in models]
    wins = np.subtract(*((each[y == 1, None] > each[y == 0]) * 1.0 for each in scores))
    error = np.sqrt(sum(wins.mean(axis=axis).var(ddof=1) / 500 for axis in (0, 1)))
    row = evaluate(models[0], X, y).compare(evaluate(models[1], X, y)).loc["auc"]
    assert row["high"] - wins.mean() == pytest.approx(1.96 * error, rel=0.02)


def test_results_on_other_rows_are_refused(result):
    X, y = table()
    for other in [
        cross_validated_error(LOGISTIC, X[:100], y[:100]),
        cross_validated_error(LOGISTIC, X.to_numpy(), 1 - y),
        cross_validated_error(LOGISTIC, X.set_axis(X.index + 1), y),
        cross_validated_error(LOGISTIC, X, y, sample_weight=y + 1),
    ]:
        with pytest.raises(ValueError, match="other rows"):
            result.compare(other)
    with pytest.raises(ValueError, match="cannot be compared"):
        result.compare(cross_validated_error(Ridge(), X, y))


@pytest.mark.parametrize("model", [LOGISTIC, Ridge()])
def test_added_value_is_a_gain_on_the_same_folds(model):
    X, y = table(400)
    full = cross_validated_error(model, X, y)
    real, none = added_value(full, model, X[["b"]]), added_value(full, model, X[["a", "b"]])
    assert real.adds and real.low > 0 and not none.adds
    assert real.baseline + real.difference == pytest.approx(full.auc if model is LOGISTIC else full.r2)
    assert added_value(full, model, X).difference == 0
    with pytest.raises(ValueError, match="other rows"):
        added_value(full, model, X[::-1])


def test_added_value_of_a_table_of_counts():
    X, y = np.indices((2, 2, 2)).reshape(3, 8).T[:, :2], np.arange(8) % 2
    full = cross_validated_error(LOGISTIC, X, y, sample_weight=np.where(X[:, 1] == y, 40, 10))
    assert added_value(full, LOGISTIC, X[:, :1]).adds and not added_value(full, LOGISTIC, X[:, 1:]).adds


def test_evaluate_gives_the_models_own_answers():
    model, (X, y) = BPF("lda", random_state=0).fit(*table(n_classes=3)), table(seed=1, n_classes=3)
    found = evaluate(model, X[list("edcba")], y)
    np.testing.assert_allclose(found.scores, model.transform(X))
    assert found.mean == pytest.approx(1 - model.score(X, y)) and found.features.index[0] == "a"
    assert found.auc == pytest.approx(roc_auc_score(y, model.predict_proba(X), multi_class="ovr"))
    assert found.features["direction"]["a"] == 2 and found.novel < 0.05 and found.shifted.empty
    wilson = stats.binomtest(round(200 * found.mean), 200).proportion_ci(method="wilson")
    np.testing.assert_allclose(found.interval, wilson, atol=1e-3)
    assert 0.8 < found.threshold_rates(0.9, positive=2)["rate"]["sensitivity"] < 0.95

    moved = evaluate(model, X.assign(a=X["a"] + 30, b=X["b"] - 1.5), y)
    assert moved.novel > 0.9 and list(moved.shifted.index) == ["a", "b"] and "shifted in a, b" in repr(moved)
    for kept in (y > 0, y == 1):
        assert evaluate(model, X[kept], y[kept]).mean == pytest.approx(1 - model.score(X[kept], y[kept]))


def test_evaluate_of_a_pipeline_with_weights():
    (X, _), weights = table(seed=1), np.arange(200) % 3
    y = X["a"] + X["b"] ** 2
    model = make_pipeline(StandardScaler(), Ridge()).fit(X[:100], y[:100])
    found = evaluate(model, X[100:], y[100:], sample_weight=weights[100:])
    expected = root_mean_squared_error(y[100:], model.predict(X[100:]), sample_weight=weights[100:])
    assert found.mean == pytest.approx(expected) and found.novel is found.shifted is None


def test_evaluate_refuses_an_unfitted_model_and_unknown_classes():
    X, y = table()
    with pytest.raises(NotFittedError):
        evaluate(LogisticRegression(), X, y)
    with pytest.raises(ValueError, match="2, which the model never saw"):
        evaluate(LogisticRegression().fit(X, y), X, y + 1)
