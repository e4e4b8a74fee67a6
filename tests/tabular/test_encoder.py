import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from bayesreduce import KernelBayes, LinearBayes
from bayesreduce.tabular import TableEncoder, TableModel, needs_encoding

TRAINING = pd.DataFrame(
    {"dose": [1, 2, np.nan, 9], "site": ["n", "n", "s", "w"], 400: ["0.5", "?", "1.5", "4"]}
)


@parametrize_with_checks([TableEncoder(), TableModel(LinearBayes())])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_new_rows_are_filled_from_the_training_rows_alone():
    encoder = TableEncoder().fit(TRAINING)
    new = pd.DataFrame(
        {"400": [None, 100, 100], "other": 0, "SITE": ["S ", "new", None], "dose": [50, 60, None]}
    )
    assert list(encoder.get_feature_names_out()) == ["dose", "site=s", "site=w", "400"]
    assert_allclose(encoder.transform(new), [[50, 1, 0, 1.5], [60, 0.25, 0.25, 100], [2, 0.25, 0.25, 100]])


def test_a_missing_column_and_a_stray_word_are_named():
    encoder = TableEncoder().fit(TRAINING)
    with pytest.raises(ValueError, match="no column 'site'"):
        encoder.transform(TRAINING.drop(columns="site"))
    with pytest.raises(ValueError, match="'dose' holds numbers, but row 2 has 'high'"):
        TableEncoder().fit(TRAINING.assign(dose=[1, 2, "high", 4]))


def test_numeric_categories_match_however_they_are_typed():
    encoder = TableEncoder().fit(pd.DataFrame({"ward": pd.Categorical(["1", "1", "2"])}))
    assert_allclose(encoder.transform(pd.DataFrame({"ward": [2.0, 1.0, np.nan]})).ravel(), [1, 0, 1 / 3])


def test_columns_that_are_empty_in_a_fold_stay_finite():
    fold = pd.DataFrame({"a": [np.nan] * 2, "b": pd.Categorical([None] * 2, ["x"]), "c": [1, 2]})
    assert_array_equal(TableEncoder().fit(fold).transform(fold.assign(b="x")), [[0, 1], [0, 2]])


def test_only_gaps_and_text_need_encoding():
    assert not needs_encoding(np.eye(2))
    assert needs_encoding(TRAINING[["dose"]]) and needs_encoding(TRAINING[["site"]])


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.tuples(st.none() | st.floats(-9, 9), st.sampled_from(["n", "s", "e", None])), min_size=1))
def test_a_row_is_encoded_alike_whatever_rows_come_with_it(rows):
    encoder = TableEncoder().fit(TRAINING[["dose", "site"]])
    frame = pd.DataFrame(rows, columns=["dose", "site"])
    before = frame.copy()
    assert_array_equal(encoder.transform(frame)[-1:], encoder.transform(frame[-1:]))
    assert frame.equals(before)


def mixed(n=200):
    rng = np.random.default_rng(0)
    y = (rng.random(n) < 0.3).astype(int)
    return pd.DataFrame({"dose": rng.normal(3 * y), "site": rng.choice(list("nsw"), n)}, np.arange(n) + 5), y


def test_a_blank_row_gets_the_priors_and_is_novel():
    table, y = mixed()
    model, blank = TableModel(KernelBayes()).fit(table, y), pd.DataFrame({"dose": [None], "site": [None]})
    assert_allclose(model.predict_proba(blank), [[1 - y.mean(), y.mean()]])
    assert model.is_novel(blank).all() and model.predict(blank) == 0


@pytest.mark.parametrize("classifier", [LinearDiscriminantAnalysis(), KNeighborsClassifier(), KernelBayes()])
def test_posteriors_average_over_a_missing_value(classifier):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 2))
    model = TableModel(classifier).fit(X, X[:, 0] > 0.7)
    new = np.c_[np.full(50, np.nan), rng.normal(size=50)]
    posteriors = model.predict_proba(new)
    assert_allclose(posteriors[:, 1].mean(), np.mean(X[:, 0] > 0.7), atol=0.08)  # of 16 draws
    assert model.estimator_.predict_proba(model.encode(new))[:, 1].mean() < 0.1
    assert_allclose(model.predict_proba(new[:1]), posteriors[:1], atol=1e-6)
    assert_array_equal(model.predict(new), posteriors.argmax(axis=1))
    assert_array_equal(model.predict_proba(X[:9]), model.estimator_.predict_proba(model.encode(X[:9])))


def test_draws_vote_where_the_classifier_has_no_posteriors_or_its_own_threshold():
    X = np.random.default_rng(0).normal(size=(500, 3))
    y, new = X[:, 0] + 0.1 * X[:, 1] > 0, [[-0.5, np.nan, 0], [2, np.nan, 0]]
    assert TableModel(LinearSVC()).fit(X, y).predict(new).tolist() == [False, True]
    eager = FixedThresholdClassifier(LinearDiscriminantAnalysis(), threshold=0.001)
    assert TableModel(eager).fit(X, y).predict(new).tolist() == [True, True]


def test_weights_are_repeated_rows():
    (table, y), weights = mixed(), np.arange(200) % 3
    rows = np.repeat(np.arange(200), weights)
    weighted = TableModel(KNeighborsClassifier()).fit(table, y, sample_weight=weights)
    repeated = TableModel(KNeighborsClassifier()).fit(table.iloc[rows], y[rows])
    assert_allclose(weighted.predict_proba(table), repeated.predict_proba(table))


def test_a_pipeline_sets_the_output():
    table, y = mixed()
    pipeline = make_pipeline(TableModel(LinearDiscriminantAnalysis())).set_output(transform="pandas")
    assert clone(pipeline).fit_transform(table, y).index.equals(table.index)


def test_an_estimator_that_takes_tables_gets_them_as_they_are():
    table, y = mixed()
    model = TableModel(TableModel(LinearBayes())).fit(table, y)
    assert model.encode(table) is table and model.encoder_ is model.estimator_.encoder_
    assert model.sources_.tolist() == [0, 1] and model.estimator_.sources_.tolist() == [0, 1, 1]


def test_the_preparation_gets_the_training_columns():
    table, y = mixed()
    model = TableModel(LinearBayes(), preparation=FunctionTransformer(lambda X: X.assign(dose=-X.dose)))
    new = table.rename(columns=str.upper).iloc[:, ::-1].assign(extra=1)
    assert_allclose(model.fit(table, y).encode(new).dose, -table.dose)


@pytest.mark.parametrize("method", ["fit", "fit_transform"])
def test_weights_cannot_be_taken_for_groups(method):
    X, y = np.random.default_rng(0).normal(size=(20, 2)), np.arange(20) % 2
    with pytest.raises(TypeError, match="positional"):
        getattr(TableModel(LinearDiscriminantAnalysis()), method)(X, y, np.ones(20))


def test_labels_with_the_index_in_another_order_are_refused():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(20, 2)), rng.permutation(20))
    y = (X[0] > 0).astype(int)
    assert TableModel(LinearBayes()).fit(X.to_numpy(), y).score(X.to_numpy(), y) > 0.8
    with pytest.raises(ValueError, match="same index in different orders"):
        TableModel(LinearBayes()).fit(X, y.sort_index())
