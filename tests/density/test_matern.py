"""The Gaussian process against scikit-learn's, and its gradients."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import assert_gradient
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern

from bayesreduce.density import matern

rng = np.random.default_rng(0)
Z, NEW, Y, WEIGHTS = (
    rng.normal(size=(30, 3)),
    rng.normal(size=(5, 3)),
    rng.normal(size=30),
    rng.uniform(1, 3, 30),
)


def reference(variance=1.0):
    kernel = ConstantKernel(variance) * Matern(np.sqrt(3), nu=1.5)
    return GaussianProcessRegressor(kernel, alpha=variance * 0.2 / WEIGHTS, optimizer=None).fit(Z, Y)


def test_the_posterior_mean_is_scikit_learns():
    coefficients = matern.exact_coefficients(Z, Y, WEIGHTS, 0.2)
    assert_allclose(matern.kernel(NEW, Z) @ coefficients, reference().predict(NEW), atol=1e-7)


def test_all_rows_as_centres_give_the_exact_mean_from_any_blocks():
    sums = [
        matern.normal_equations(Z, Z[rows], Y[rows], WEIGHTS[rows]) for rows in (slice(7), slice(7, None))
    ]
    assert_allclose(
        matern.kernel(NEW, Z) @ matern.inducing_coefficients(Z, sums, 0.2),
        reference().predict(NEW),
        atol=1e-6,
    )


def test_the_likelihood_is_scikit_learns_at_the_best_variance():
    variance = matern.exact_coefficients(Z, Y, WEIGHTS, 0.2) @ Y / 30
    value = matern.log_likelihood(Z, Y, WEIGHTS, 0.2)[0] - 15 * (1 + np.log(2 * np.pi))
    assert value == pytest.approx(reference(variance).log_marginal_likelihood_value_)
    assert value > max(reference(variance * f).log_marginal_likelihood_value_ for f in (0.9, 1.1))


def test_gradients_of_the_likelihood():
    assert_gradient(lambda at: matern.log_likelihood(at, Y, WEIGHTS, 0.2)[:2], Z)

    def of_noise(at):
        value, _, slope = matern.log_likelihood(Z, Y, WEIGHTS, np.exp(at[0, 0]))
        return value, np.array([[slope]])

    assert_gradient(of_noise, np.array([[-1.0]]))


@pytest.mark.parametrize(("n", "n_centres", "d"), [(0, 3, 2), (1, 1, 1), (7, 16, 3), (9, 37, 20)])
@pytest.mark.parametrize("spread", [0.01, 1, 100])
def test_weighted_sums_are_those_of_the_kernel(n, n_centres, d, spread):
    rng = np.random.default_rng(n)
    A, B = np.split(spread * rng.normal(size=(n + n_centres, d)), [n])
    coefficients = rng.normal(size=n_centres)
    expected = Matern(3**0.5)(A, B) @ coefficients
    assert_allclose(matern.weighted_sums(A, B, coefficients), expected, atol=1e-12)


@pytest.mark.parametrize("n", [1, 2, 7, 8, 9, 15, 16, 17, 31, 32, 33, 47, 200])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-8), (np.float32, 2e-3)])
def test_the_compiled_likelihood_is_the_textbooks_at_every_edge_of_a_tile(n, dtype, tolerance):
    rng = np.random.default_rng(n)
    Z, y, weights = rng.normal(size=(n, 1 + n % 5)), rng.normal(size=n), rng.uniform(1, 3, n)
    offsets, ridges = Z[:, None] - Z, 0.05 / weights
    gram = Matern(3**0.5)(Z) + np.diag(ridges)
    duals = np.linalg.solve(gram, y)
    variance = duals @ y / n
    excess = np.linalg.inv(gram) - np.outer(duals, duals) / variance
    by_rows = np.einsum("ij,ijk->ik", excess * np.exp(-np.linalg.norm(offsets, axis=2)), offsets)
    expected = (
        -(n * np.log(variance) + np.linalg.slogdet(gram)[1]) / 2,
        by_rows,
        -excess.diagonal() @ ridges / 2,
    )

    given = [part.astype(dtype) for part in (Z, y, weights)]
    found = matern.log_likelihood(*given, 0.05)
    for own, textbook in zip(found, expected, strict=True):
        assert_allclose(own, textbook, rtol=tolerance, atol=tolerance)
    assert matern.log_likelihood(*given, 0.05, gradients=False)[0] == found[0]
    assert_allclose(matern.exact_coefficients(*given, 0.05), duals, rtol=tolerance, atol=tolerance)


def test_a_singular_kernel_matrix_is_refused():
    ones = np.ones(20, np.float32)
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        matern.log_likelihood(np.zeros((20, 2), np.float32), ones, ones, 1e-12)
