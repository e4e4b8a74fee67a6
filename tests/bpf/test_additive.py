"""The additive model that weighs the ramps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bayesreduce import BPF
from bayesreduce.bpf.additive import prior_variances, ridge_regression


@pytest.mark.parametrize("shape", [(40, 7), (7, 40)])
@pytest.mark.parametrize("is_dual", [False, True])
def test_both_forms_give_the_ridge_slopes_and_their_degrees_of_freedom(shape, is_dual):
    rng = np.random.default_rng(0)
    X, Y = (rng.normal(size=(shape[0], width)).astype(np.float32) for width in (shape[1], 3))
    ridges = rng.uniform(0.5, 20, shape[1]).astype(np.float32)
    slopes, used = ridge_regression(X, Y, ridges, None if is_dual else X.T @ X)
    smoother = np.linalg.solve(X.T @ X + np.diag(ridges).astype(float), X.T)
    assert_allclose(slopes, smoother @ Y, atol=1e-4)
    assert_allclose(used, np.diag(smoother @ X), atol=1e-4)


def test_prior_variances_find_those_of_the_groups():
    rng = np.random.default_rng(0)
    groups, X = np.arange(120) % 3, rng.normal(size=(3000, 120))
    slopes = rng.normal(size=120) * np.array([0.1, 0.05, 0.0])[groups]
    y = X @ slopes + 0.7 * rng.normal(size=3000)
    scaled = (part.astype(np.float32) / np.float32(np.sqrt(3000)) for part in (X, y[:, None] / y.std()))
    found = prior_variances(*scaled, [groups] * 12)[:3]
    assert_allclose(found, np.bincount(groups, slopes**2) / 40 / y.var(), rtol=0.15, atol=3e-5)


@pytest.mark.parametrize("seed", [0, 1])
def test_columns_that_each_matter_only_in_their_tail_are_found_together(seed):
    """Few pass a test of their own, and no curve that treats all quantiles alike sees them."""
    X = np.random.default_rng(seed).normal(size=(3000, 40))
    y = X.max(axis=1) > 2.1
    assert BPF(random_state=seed).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.85
