"""Each base learner against its formula in plain NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from bayesreduce.classify.local_kernels import Prototypes, fit_local_kernels
from bayesreduce.classify.normal_learners import NormalModel, product_sums
from bayesreduce.core.moments import class_moments
from bayesreduce.core.validation import Labelled
from bayesreduce.density.kernel_ridge import ridge_coefficients


def rows(n, d, n_classes, seed=0):
    rng = np.random.default_rng(seed)
    return Labelled(
        rng.normal(size=(n, d)), rng.permutation(n) % n_classes, rng.uniform(0.5, 2, n), n_classes
    )


@settings(max_examples=20)
@given(st.integers(1, 70), st.integers(1, 20), st.integers(1, 5))
def test_ridge_coefficients_solve_their_equations(n, d, n_lines):
    data, targets = rows(n, d, 1), rows(n_lines, n, 1, seed=1).X
    found = ridge_coefficients(data.X.astype(np.float32), targets, 2.0, 0.1 / data.weights)
    assert_allclose(
        found @ (np.exp(-cdist(data.X, data.X) / 2) + np.diag(0.1 / data.weights)), targets, atol=1e-3
    )


@pytest.mark.parametrize("n", [9, 203, 3000])  # the last is cut into cells
def test_local_kernels_sum_over_the_rows_of_the_nearest_cell(n):
    data, queries = rows(n, 3, 3), rows(21, 3, 1, seed=1).X
    local = fit_local_kernels(Prototypes.of(data), np.array([0.4, 1.0]), regress=True)
    assert (len(local.centres) > 1) == (n == 3000)
    for query, scores in zip(queries, local.scores(queries).transpose(2, 0, 1), strict=True):
        cell = cdist([query], local.centres).argmin()
        start, stop = local.edges[cell : cell + 2]
        members = local.members[start:stop]
        distances, masses = cdist([query], local.rows[members])[0], local.masses[members].toarray()
        for found, bandwidth in zip(scores, local.bandwidths, strict=False):
            expected = np.log(np.exp(-0.5 * (distances / bandwidth) ** 2) @ masses)
            assert_allclose(found - found.max(), expected - expected.max(), atol=1e-3)
        coefficients = local.coefficients[3 * start : 3 * stop].reshape(3, -1)
        fit = local.proportions[cell] + coefficients @ np.exp(-distances / local.lengths[cell])
        assert_allclose(np.exp(scores[-1]), np.maximum(fit, local.lowest_fit) + local.fit_offset, atol=1e-3)


def test_cells_of_one_class_keep_no_rows():
    data = rows(8000, 2, 2)
    data = Labelled(data.X, (data.X[:, 0] > 0).astype(np.intp), data.weights, 2)
    local = fit_local_kernels(Prototypes.of(data), np.array([0.2]), regress=True)
    assert len(local.rows) < 4000
    assert local.scores(np.array([[-2.0, 0], [2, 0]])).argmax(axis=1).tolist() == [[0, 1], [0, 1]]


def test_product_sums_give_the_class_moments():
    data = rows(50, 4, 3)
    found, expected = NormalModel.of(product_sums(data), 0.0).moments, class_moments(data)
    assert_allclose(found.means, expected.means)
    assert_allclose(found.covariances, expected.covariances)


@pytest.mark.parametrize("d", [1, 3, 18])
def test_mixtures_score_by_count_times_density(d):
    data, queries = rows(400, d, 2), 2 * rows(70, d, 1, seed=1).X
    mixtures = NormalModel.of(product_sums(data), 0.0).mixtures(data)
    spheres = mixtures.spheres.astype(np.float64)
    log_masses = mixtures.log_heights - np.linalg.slogdet(spheres)[1]
    assert len(spheres) > 4
    assert_allclose(np.bincount(mixtures.codes, np.exp(log_masses)), data.counts, rtol=1e-4)
    parts = zip(mixtures.means, np.linalg.inv(spheres @ spheres.transpose(0, 2, 1)), strict=True)
    logs = np.array([multivariate_normal(*part).logpdf(queries) for part in parts]) + log_masses[:, None]
    expected = [logsumexp(logs[mixtures.codes == k], axis=0) + d / 2 * np.log(2 * np.pi) for k in (0, 1)]
    assert_allclose(mixtures.scores(queries)[0], expected, rtol=1e-4, atol=1e-4)


def test_mixtures_find_two_humps_that_one_normal_misses():
    data, new = rows(3000, 2, 1), rows(1000, 2, 1, seed=1)
    for part in (data, new):
        part.X[:, 0] = 0.2 * part.X[:, 0] + np.arange(len(part.X)) % 2 * 2 - 1
    normal = NormalModel.of(product_sums(data), 0.0)
    gain = normal.mixtures(data).scores(new.X).mean() - normal.quadratic.scores(new.X).mean()
    assert gain == pytest.approx(np.log(np.sqrt(1.04) / 0.4), abs=0.12)
