import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn.covariance
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from problems import assert_gradient
from scipy.optimize import rosen, rosen_der

from bayesreduce import LDA
from bayesreduce.core.matrices import limits_around, within_limits
from bayesreduce.core.optimise import maximise, maximise_projection, through_polar_factor
from bayesreduce.core.rows import row_ids
from bayesreduce.core.sample import held_out_splits, make_sample
from bayesreduce.core.splits import stratified_folds, stratified_subsample
from bayesreduce.core.validation import Labelled, frequency_weights
from bayesreduce.core.whitening import fit_whitening, ledoit_wolf_shrinkage

seeds = st.integers(0, 10**6)


def test_the_optimiser_reaches_the_bottom_of_rosenbrocks_valley():
    ascent = maximise(lambda x: (-1 - rosen(x), -rosen_der(x)), np.array([-1.2, 1.0]), 500, 1e-14)
    assert ascent.reason == "converged"
    assert_allclose(ascent.point, 1, atol=1e-4)


def test_maximising_a_trace_over_projections_gives_the_leading_eigenvalues():
    rng = np.random.default_rng(0)
    S = np.cov(rng.normal(size=(6, 20)))
    ascent = maximise_projection(
        lambda W: (np.sum(W * (S @ W)), 2 * S @ W), rng.normal(size=(6, 2)), tol=1e-13
    )
    assert ascent.value == pytest.approx(np.linalg.eigvalsh(S)[-2:].sum())
    assert_allclose(ascent.point.T @ ascent.point, np.eye(2), atol=1e-12)


def test_gradient_through_the_polar_factor():
    M, A = np.random.default_rng(0).normal(size=(2, 5, 3))
    assert_gradient(through_polar_factor(lambda W: (np.sum(M * W**3), 3 * M * W**2)), A)


@pytest.mark.parametrize("shape", [(60, 5), (12, 40)])
def test_whitening_tall_and_wide_tables(shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape) @ rng.normal(size=(shape[1], shape[1]))
    padded = np.c_[X, np.full(len(X), 0.1), X[:, 0] - X[:, 1]]
    span = fit_whitening(padded, np.ones(len(X)), 0.0)
    U = span.whiten(padded)
    assert span.rank == min(shape[0] - 1, shape[1])
    assert_allclose(U.T @ U / len(U), np.eye(span.rank), atol=1e-8)
    standardised = (X - X.mean(axis=0)) / X.std(axis=0)
    fourth_power = np.mean(np.square(standardised).sum(axis=1) ** 2)
    found = ledoit_wolf_shrinkage(fit_whitening(X, np.ones(len(X))).variances, fourth_power, *shape)
    assert found == pytest.approx(sklearn.covariance.ledoit_wolf_shrinkage(standardised))


def test_fractional_weights_sum_to_their_effective_sample_size():
    assert_allclose(frequency_weights(np.full(8, 1 / 8), 8), 1)
    assert frequency_weights([0.5, 0.25, 0.25], 3).sum() == pytest.approx(1 / 0.375)
    assert_array_equal(frequency_weights([2, 0, 5], 3), [2, 0, 5])


@given(seeds)
def test_row_ids_number_rows_as_a_full_sort_does(seed):
    X = np.random.default_rng(seed).integers(3, size=(30, 3)).astype(float)
    assert_array_equal(row_ids(X), np.unique(X, axis=0, return_inverse=True)[1].ravel())


@given(seeds)
def test_folds_are_stratified_and_keep_groups_whole(seed):
    rng = np.random.default_rng(seed)
    codes, groups = rng.integers(3, size=90), rng.integers(25, size=90)
    table = np.zeros((4, 3))
    np.add.at(table, (stratified_folds(codes, 4, rng), codes), 1)
    assert np.ptp(table, axis=0).max() <= 1
    folds = stratified_folds(codes, 4, rng, groups)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert len(set(folds)) == 4


def test_a_subsample_keeps_rare_classes():
    codes = np.repeat([0, 1], [100_000, 7])
    assert np.bincount(codes[stratified_subsample(codes, 1000, np.random.default_rng(0))])[1] == 7


def test_twins_merge_and_are_held_out_together_even_with_different_labels():
    X = np.random.default_rng(0).normal(size=(20, 3))
    codes = np.r_[np.arange(20) % 2, np.arange(20) % 2, 1 - np.arange(20) % 2]
    sample = make_sample(Labelled(np.tile(X, (3, 1)), codes, np.ones(60), 2))
    assert sorted(sample.frequencies) == [1] * 20 + [2] * 20
    for train, test in held_out_splits(sample, 4, np.random.default_rng(0)):
        assert not set(sample.X[train, 0]) & set(sample.X[test, 0])


def test_a_column_of_flags_does_not_box_every_cell():
    rng, y = np.random.default_rng(0), np.arange(20_000) % 2
    frame = pd.DataFrame(rng.normal(size=(20_000, 50))).add_prefix("x").assign(flag=rng.random(20_000) < 0.5)
    expected = LDA().fit(frame.astype(float), y).components_
    tracemalloc.start()
    model = LDA().fit(frame, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(model.components_, expected)
    assert peak < 3 * 8 * frame.size  # a boxed number alone takes 32 bytes


@pytest.mark.parametrize("place", [0.0, 1e-8, 3.0, -1e12])
def test_limits_stand_apart_from_rows_that_are_all_alike(place):
    rows, origin = np.full((5, 2), place), np.full(2, place)
    held = within_limits(rows + np.array([1.0, -2.0]), origin, limits_around(rows, origin))
    assert (np.linalg.norm(held - origin, axis=1) > 0).all()
    np.testing.assert_allclose(held, rows, rtol=1e-14, atol=1e-14)
