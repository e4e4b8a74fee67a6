"""The shared parts, each against a plain definition."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import linkage
from scipy.optimize import linprog, minimize
from scipy.spatial.distance import cdist

from bayesreduce import regression as rg
from bayesreduce.datasets import load
from bayesreduce.regression.clustering import spanning_tree
from bayesreduce.regression.cutoff import reweighted_moments
from bayesreduce.regression.depth import Projections, depth_directions
from bayesreduce.regression.inputs import variables_of
from bayesreduce.regression.kernels import recursive_residuals, weighted_grams
from bayesreduce.regression.problem import Problem, median_scaled, r_factor
from bayesreduce.regression.satman import dominance_counts
from bayesreduce.regression.subsets import SubsetFit
from bayesreduce.regression.theil_sen import spatial_median

quick = settings(max_examples=25, derandomize=True, deadline=None)
generators = st.integers(0, 2**32).map(np.random.default_rng)


def with_ones(X):
    return np.column_stack([np.ones(len(X)), X])


def test_weighted_grams():
    rng = np.random.default_rng(0)
    columns, weights = rng.normal(size=(4, 1100)), rng.random((3, 1100))
    assert_allclose(weighted_grams(columns, weights), np.einsum("ai,ki,bi->kab", columns, weights, columns))


def test_recursive_residuals():
    rows = np.random.default_rng(0).normal(size=(12, 4))
    X, y, found = rows[:, :3], rows[:, 3], recursive_residuals(rows)
    for i in range(3, 12):
        variance = 1 + X[i] @ np.linalg.solve(X[:i].T @ X[:i], X[i])
        assert_allclose(found[i], (y[i] - X[i] @ np.linalg.lstsq(X[:i], y[:i])[0]) / np.sqrt(variance))


def test_subset_fit_gives_deleted_scales_and_mahalanobis_distances():
    X, y = load("stackloss")
    problem, members = Problem(variables_of(X, y, None, True)), np.arange(21) % 3 > 0
    fit = SubsetFit(problem, members)
    without = SubsetFit(problem, members & (np.arange(21) != 4))
    assert_allclose([fit.deleted_scales[4], fit.adjusted[4]], [without.scale, without.adjusted[4]])
    precision = np.linalg.inv(np.cov(X[members].T))
    expected = cdist(X, X[members].mean(axis=0)[None], "mahalanobis", VI=precision)[:, 0] ** 2
    assert_allclose(fit.squared_distances, expected)


@quick
@given(generators, st.floats(0.001, 0.999), st.booleans())
def test_quantile_objective_equals_the_linear_programmes(rng, tau, tied):
    X, y = rng.standard_t(2, size=(40, 3)) * 2, rng.standard_cauchy(40)
    X, y = (X.round(), y.round()) if tied else (X, y)
    dual = linprog(-y, A_eq=with_ones(X).T, b_eq=np.zeros(4), bounds=(tau - 1, tau))
    assert_allclose(rg.quantileregression(X, y, tau=tau).objective, -dual.fun, rtol=1e-8)


@quick
@given(generators)
def test_lts_equals_the_best_of_all_subsets(rng):
    X, y = rng.normal(size=(10, 2)), rng.standard_cauchy(10)
    subsets = map(list, combinations(range(10), 7))
    best = min(np.linalg.lstsq(with_ones(X)[rows], y[rows])[1][0] for rows in subsets)
    assert_allclose(rg.lts(X, y, random_state=0).objective, best)


@quick
@given(generators, st.integers(1, 4), st.booleans())
def test_spatial_median_cannot_be_improved(rng, width, tied):
    points = rng.standard_t(2, size=(width, 31)) * 30.0 ** np.arange(width)[:, None]
    points[:, : 10 * tied] = points[:, -1:]

    def total(centre):
        return np.linalg.norm(points - centre[:, None], axis=0).sum()

    median = spatial_median(points)
    assert total(median) <= minimize(total, median, method="Nelder-Mead").fun * (1 + 1e-10)


@pytest.mark.parametrize("m", [2, 3])
def test_theilsen_is_the_spatial_median_of_all_subset_fits(m):
    X, y = load("phones")
    fits = np.array([np.polyfit(X[rows, 0], y[rows], 1) for rows in map(list, combinations(range(24), m))])
    result = rg.theilsen(X, y, m=m)
    assert result.exact
    assert_allclose([result.coef[0], result.intercept], spatial_median(fits.T), rtol=1e-7)


def test_theilsen_on_200_rows_of_a_line_does_not_depend_on_the_seed():
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    assert rg.theilsen(x, x + noise, random_state=0).coef == rg.theilsen(x, x + noise, random_state=1).coef


@quick
@given(generators, st.integers(1, 3))
def test_dominance_counts(rng, width):
    Z = rng.integers(4, size=(30, width))
    assert_array_equal(dominance_counts(Z), ((Z[:, None] >= Z).all(2) & (Z[:, None] > Z).any(2)).sum(1))


@quick
@given(generators, st.integers(2, 60), st.sampled_from([0, 1e-3, 1]))
def test_spanning_tree_has_the_heights_of_single_linkage(rng, n, thickness):
    points = rng.normal(size=(n, 2)) * [1, thickness]
    assert_allclose(spanning_tree(points)[1], linkage(points, "single")[:, 2])


@quick
@given(generators)
def test_depth_of_a_line_follows_its_definition(rng):
    x, y = rng.integers(6, size=15).astype(float), rng.integers(-3, 4, size=15).astype(float)
    problem = Problem(variables_of(x, y, None, True))
    depth = Projections(problem, depth_directions(problem, rng)).depths(
        problem.from_user(np.zeros(1), 0)[None]
    )
    sides = [np.where(x <= cut, y, -y) for cut in x]
    assert depth[0, 0] == min(min((side >= 0).sum(), (side <= 0).sum()) for side in sides)


def test_medsweep_is_as_deep_as_the_published_fit_of_stackloss():
    X, y = load("stackloss")
    problem, found = Problem(variables_of(X, y, None, True)), rg.deepestregression(X, y, random_state=0)
    printed = y - with_ones(X) @ [-35.37611, 0.825221, 0.442478, -0.079646]
    through = np.argsort(np.abs(printed))[:4]  # its rounded digits miss the rows that it passes through
    fits = [
        np.linalg.solve(problem.design[through], problem.y[through]),
        problem.from_user(found.coef, found.intercept),
    ]
    theirs, ours = Projections(problem, depth_directions(problem, np.random.default_rng(1))).depths(
        np.array(fits)
    )[:, 0]
    assert ours >= theirs


def test_reweighted_moments_are_consistent_and_ignore_a_distant_third():
    values = np.random.default_rng(0).normal(5, 2, size=60_000)
    values[:20_000] += 30
    assert_allclose(reweighted_moments(values, 1), [5, 2], rtol=0.015)


def test_longer_steps_flag_the_same_rows_as_single_ones(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 2))
    y = X.sum(axis=1) + rng.standard_t(3, size=1000)
    long_steps = rg.hs93(X, y).outliers
    monkeypatch.setattr("bayesreduce.regression.subsets._SINGLE_STEPS", 1000)
    assert len(long_steps) > 5
    assert_array_equal(long_steps, rg.hs93(X, y).outliers)


def test_data_image_holds_mahalanobis_distances_and_groups_the_outliers():
    X = load("hbk")[0]
    image = rg.dataimage(X)
    assert_allclose(image.distances, cdist(X, X, "mahalanobis", VI=np.linalg.inv(np.cov(X.T))), atol=1e-9)
    places = np.flatnonzero(rg.dataimage(X, distance="euclidean").order < 14)
    assert np.ptp(places) == 13


@pytest.mark.parametrize("n", [7, 8, 1001])
@pytest.mark.parametrize("noise", [1, 1e-9])
def test_shortcuts_for_medians_and_triangles_equal_the_library_s(n, noise):
    rng = np.random.default_rng(n)
    X = np.c_[rng.normal(size=n), rng.integers(3, size=n), np.arange(n) < 2]
    _, centres, spreads = median_scaled(X, True)
    assert_allclose(centres, np.median(X, axis=0))
    assert_allclose(spreads, [np.median(sizes[sizes > 0]) for sizes in np.abs(X - centres).T])
    X = np.c_[X, X[:, 0] + noise * rng.normal(size=n)]
    assert_allclose(np.abs(np.diag(r_factor(X))), np.abs(np.diag(np.linalg.qr(X, "r"))), rtol=1e-9)
