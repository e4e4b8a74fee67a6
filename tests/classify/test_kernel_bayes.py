import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import shifted_classes
from scipy.spatial.distance import cdist
from scipy.special import expit, logsumexp, softmax
from sklearn.datasets import load_digits, load_iris
from sklearn.utils.estimator_checks import check_estimator

from bayesreduce import KernelBayes, datasets
from bayesreduce.density.sums import BinnedSums

X, y = load_iris(return_X_y=True)
BANDWIDTHS = ["auto", "plugin", 0.5]


def exact_posteriors(table, labels, queries, h):
    exponents = -cdist(queries, table, "sqeuclidean") / (2 * h * h)
    return softmax(np.array([logsumexp(exponents[:, labels == k], 1) for k in np.unique(labels)]).T, axis=1)


def test_reference_values_with_a_fixed_bandwidth():
    model, scores = KernelBayes(0.5).fit(X, y), np.array([-27.881056, -3.543431, -3.694813])
    assert_allclose(model.predict_log_proba(X[70:71])[0], scores - logsumexp(scores), atol=2e-6)
    assert np.sum(model.predict(X) != y) == 4


def test_reference_values_with_the_plugin_rule():
    model = KernelBayes("plugin").fit(X, y)
    assert_allclose(model.bandwidth_, [0.361707, 0.471692, 0.594230], atol=1e-6)
    assert_allclose(model.predict_proba(X[70:71])[0], [0, 0.804751, 0.195249], atol=1e-6)
    assert model.score(X, y) == 1


def test_tails_decide_in_many_dimensions():
    digits, labels = load_digits(return_X_y=True)
    model = KernelBayes(1.0).fit(digits[::2], labels[::2])
    assert_allclose(
        model.predict_proba(digits[1::2]),
        exact_posteriors(digits[::2], labels[::2], digits[1::2], 1),
        atol=1e-9,
    )


def test_binned_posteriors_match_exact_ones_and_ignore_their_batch():
    table, labels = shifted_classes([4000, 3000, 1000], 2, 0)
    queries = np.random.default_rng(1).normal(size=(400, 2)) * [6, 4]
    model = KernelBayes(0.25).fit(table, labels)
    assert isinstance(model.estimate_.sums, BinnedSums)
    posteriors = model.predict_proba(queries)
    assert_allclose(posteriors, exact_posteriors(table, labels, queries, 0.25), atol=0.005)
    assert_array_equal(posteriors[:20], [model.predict_proba(row[None])[0] for row in queries[:20]])


@pytest.mark.parametrize("bandwidth", BANDWIDTHS)
def test_far_rows_get_finite_posteriors_and_a_flag(bandwidth):
    model = KernelBayes(bandwidth).fit(X[::2], y[::2])
    far = np.array([[100.0] * 4, [1e30, 0, 0, 0], [-1e200] * 4])
    assert_allclose(model.predict_proba(far).sum(axis=1), 1)
    assert model.is_novel(far).all()
    assert model.is_novel(X[1::2]).mean() < 0.06


@pytest.mark.parametrize("bandwidth", ["auto", "plugin"])
def test_units_do_not_matter(bandwidth):
    rescaled = X * [1e-6, 1, 1e3, 1e8]
    posteriors = [KernelBayes(bandwidth).fit(table, y).predict_proba(table) for table in (X, rescaled)]
    assert_allclose(*posteriors, atol=1e-4)


@pytest.mark.parametrize("bandwidth", BANDWIDTHS)
def test_priors_multiply_the_posteriors(bandwidth):
    plain = KernelBayes(bandwidth).fit(X, y).predict_proba(X) * [0.7, 0.2, 0.1]
    tilted = KernelBayes(bandwidth, priors=[0.7, 0.2, 0.1]).fit(X, y).predict_proba(X)
    assert_allclose(tilted, plain / plain.sum(axis=1, keepdims=True), atol=1e-9)


@pytest.mark.parametrize("bandwidth", BANDWIDTHS)
def test_a_flat_class_and_a_single_row_give_finite_scores(bandwidth):
    table, labels = shifted_classes([40, 40, 1], 2, 0, gap=5)
    table[:40, 1] = 2 * table[:40, 0]
    model = KernelBayes(bandwidth).fit(table, labels)
    assert np.isfinite(model.predict_log_proba(table)).all()
    assert model.score(table, labels) > 0.95


def test_on_gaussian_data_the_posteriors_approach_the_true_ones():
    model = KernelBayes().fit(*shifted_classes([500, 500], 6, 0, gap=2))
    queries, _ = shifted_classes([1000, 1000], 6, 1, gap=2)
    assert np.abs(model.predict_proba(queries)[:, 1] - expit(2 * queries[:, 0] - 2)).mean() < 0.04


def test_repeating_the_table_does_not_narrow_the_kernel():
    table, labels = shifted_classes([60, 60], 3, 0, gap=1)
    tripled = KernelBayes().fit(np.tile(table, (3, 1)), np.tile(labels, 3))
    assert_allclose(
        tripled.predict_proba(table), KernelBayes().fit(table, labels).predict_proba(table), atol=1e-6
    )


def test_bounds_equal_taking_logarithms_first():
    bounded = KernelBayes(bounds=(0, None)).fit(X, y)
    assert_allclose(
        bounded.predict_proba(X), KernelBayes().fit(np.log(X), y).predict_proba(np.log(X)), atol=1e-6
    )
    with pytest.raises(ValueError, match="outside its bounds"):
        bounded.predict(-X)


def test_columns_are_matched_by_name_even_numeric_ones():
    frame = pd.DataFrame(X, columns=[400, 500, 600, 700])
    model = KernelBayes().fit(frame, y)
    assert_array_equal(model.predict(frame.iloc[:, ::-1]), model.predict(frame))
    with pytest.raises(ValueError, match="seen in fit: 600"):
        model.predict(frame.drop(columns=600))


@pytest.mark.parametrize("bandwidth", BANDWIDTHS)
def test_scikit_learn_conventions(bandwidth):
    check_estimator(KernelBayes(bandwidth))


def test_a_direction_without_spread_does_not_draw_new_rows_to_the_centre():
    X, y = datasets.load("srbct")  # more columns than rows, so the last principal score is all but constant
    assert KernelBayes().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
