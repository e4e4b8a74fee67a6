import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from bayesreduce.benchmark import corrected_t_test, critical_difference, friedman_test, holm
from bayesreduce.evaluation.significance import wilcoxon_test

seeded = settings(derandomize=True, deadline=None, max_examples=30)


def test_corrected_t_matches_the_worked_example():
    differences = [0.01, 0.02, 0.03, 0.04, 0.05]
    assert_allclose(corrected_t_test(differences, 1 / 4), (2.828, 0.047), atol=5e-4)
    assert_allclose(corrected_t_test(differences, 0), (4.243, 0.013), atol=5e-4)


def test_differences_without_spread():
    assert corrected_t_test([0, 0.1 + 0.2 - 0.3, 0], 0.25) == (0, 1)
    assert corrected_t_test([0.25] * 4, 0.25).p_value == 0
    assert np.isnan(corrected_t_test([0.1], 0.25).p_value)


def test_holm_matches_the_worked_example_in_any_order():
    assert_allclose(holm([0.04, 0.01, 0.03]), [0.06, 0.03, 0.06])


@seeded
@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_holm_lies_between_no_adjustment_and_bonferroni(p_values):
    p_values, adjusted = np.array(p_values), holm(p_values)
    assert (p_values <= adjusted).all() and (adjusted <= np.minimum(1, len(p_values) * p_values)).all()
    assert (np.diff(adjusted[np.argsort(p_values)]) >= 0).all()


@seeded
@given(st.integers(0, 1000), st.integers(3, 9), st.integers(3, 6))
def test_friedman_equals_scipys_with_ties(seed, n_datasets, n_methods):
    scores = np.random.default_rng(seed).integers(5, size=(n_datasets, n_methods))
    assert_allclose(friedman_test(scores), stats.friedmanchisquare(*scores.T), atol=1e-12)


@pytest.mark.parametrize("n_datasets", [4, 25])
def test_two_methods_reduce_to_the_sign_test(n_datasets):
    assert friedman_test([[0, 1]] * n_datasets).statistic == pytest.approx(n_datasets)
    assert critical_difference(2, n_datasets) == pytest.approx(1.959964 / n_datasets**0.5)


def test_holm_does_not_count_tests_that_were_not_made():
    assert_allclose(holm([0.04, np.nan, 0.01]), [0.04, np.nan, 0.02])


@pytest.mark.parametrize("n_ties", [0, 1, 20])
@pytest.mark.parametrize("wins", [[1, 2, 3, 4, 5], [1, 1, 2, 2, 2]])
def test_five_wins_have_the_exact_p_value_whatever_the_ties(wins, n_ties):
    assert wilcoxon_test(wins + [0] * n_ties).p_value == pytest.approx(2 / 2**5)  # 0.0625


def test_one_win_among_ties_says_nothing():
    assert wilcoxon_test([0, 0.5, 0]).p_value == 1
