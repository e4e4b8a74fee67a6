"""Tests of single columns, of pairs, and the short list."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse, stats

from bayesreduce.core.validation import Labelled
from bayesreduce.prepare.elimination import eliminate
from bayesreduce.prepare.patterns import pattern_evidence, rank_cosines
from bayesreduce.prepare.relevance import ColumnTests


def labelled(X, y):
    return Labelled(X.astype(np.float32), y.astype(np.intp), np.ones(len(y)), int(y.max()) + 1)


def relevance(data):
    return ColumnTests(data.X, data.codes, np.arange(len(data.X))).relevance(data.weights)


def test_the_statistic_has_the_level_of_the_f_test():
    rng, y = np.random.default_rng(0), np.arange(60) % 3
    X = rng.normal(size=(60, 50)).astype(np.float32)
    ratios = ColumnTests(sparse.csr_array(X), y, np.arange(60)).relevance(np.ones(60)).ratios
    assert_allclose(
        stats.chi2.sf(2 * ratios, 2), stats.f_oneway(*(X[y == k] for k in range(3))).pvalue, rtol=0.01
    )


def test_means_and_spreads_are_found_and_rows_of_weight_zero_are_not_seen():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    X = rng.normal(size=(400, 500)).astype(np.float32)
    X[:, 0] += y - 0.5
    X[:, 1] *= 0.5 + y
    X[300:, 2] += 9 * y[300:]
    found = ColumnTests(X, y, np.arange(400)).relevance(1.0 * (np.arange(400) < 300))
    assert np.flatnonzero(found.significant).tolist() == [0, 1]


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("subject_effect", [0, 1, 10])
def test_the_tests_count_groups_as_far_as_their_rows_are_alike(container, subject_effect):
    rng, groups = np.random.default_rng(0), np.arange(20).repeat(15)
    X = subject_effect * rng.normal(size=(20, 2000))[groups] + rng.normal(size=(300, 2000))
    X[:, 0] += 4 * X.std() * (groups % 2)
    found = ColumnTests(container(X.astype(np.float32)), groups % 2, groups).relevance(np.ones(300))
    assert np.mean(stats.chi2.sf(found.ratios[1:], 1) < 0.05) == pytest.approx(0.05, abs=0.025)
    assert found.significant[0] and found.significant.sum() <= 3


@given(st.integers(0, 1000), st.integers(2, 200))
def test_rank_cosines_ignore_monotone_maps_and_never_count_a_tie_twice(seed, n_levels):
    X = np.random.default_rng(seed).integers(n_levels, size=(200, 3)).astype(np.float32)
    terms = rank_cosines(X, 4)
    assert_allclose(rank_cosines(np.sqrt(X), 4), terms)
    assert np.linalg.eigvalsh(terms @ terms.transpose(0, 2, 1) / 200).max() < 1.05
    assert (np.square(terms).mean(axis=2).sum(axis=1) < n_levels - 0.95).all()


@pytest.mark.parametrize("kind", ["normal", "binary"])
def test_only_a_planted_pair_or_shape_passes(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 300))
    X = 1.0 * (X > 0) if kind == "binary" else X
    assert not pattern_evidence(labelled(X, rng.integers(3, size=600))).any()
    assert np.flatnonzero(pattern_evidence(labelled(X, (X[:, 7] > 0) ^ (X[:, 290] > 0)))).tolist() == [7, 290]
    assert np.flatnonzero(pattern_evidence(labelled(X, np.cos(7 * X[:, 5] + 2) > -0.6))).tolist() == [5]


def test_the_short_list_prefers_a_new_column_to_a_copy():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    X = rng.normal(size=(400, 30))
    X[:, :6] = (X[:, 0] + 1.5 * y)[:, None] + 0.05 * X[:, 6:12]
    X[:, 20] += 1.2 * y
    data = labelled((X - X.mean(axis=0)) / X.std(axis=0), y)
    kept = eliminate(data.X, data, relevance(data), np.arange(30), 2)
    assert kept[20] and kept[:6].sum() == 1
