import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import assert_gradient, checkerboard, shifted_classes
from scipy.linalg import sqrtm
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from bayesreduce import L2PDM, KernelBayes, PatrickFisher
from bayesreduce.density.overlap import ParzenOverlap
from bayesreduce.density.series import SeriesOverlap, reference_order
from bayesreduce.reduction.dependence.criteria import dependence_criterion, restore_constant

X, y = load_iris(return_X_y=True)
U = (X - X.mean(axis=0)) @ np.linalg.inv(sqrtm(np.cov(X.T, ddof=0)))
W = np.array([[0, 0, 1, 1], [1, -1, 0, 0], [1, 1, 0, 0]]).T / np.sqrt(2)
WEIGHTINGS = ("root", "linear", "qmi", "patrick_fisher")


def measure(density, weighting, d, rows=slice(None)):
    codes = y[rows] - y[rows].min()
    shape = codes, np.ones(len(codes)), codes.max() + 1, d
    overlap = ParzenOverlap(*shape, 0.5) if density == "parzen" else SeriesOverlap(*shape, 4)
    return dependence_criterion(
        U[rows], overlap, np.bincount(codes) / len(codes), weighting
    ), overlap.log_constant


@pytest.mark.parametrize(
    ("rows", "d", "values"),
    [
        (slice(None), 1, (0.44008462, 0.19957453, 0.06652484)),
        (slice(None), 2, (0.24849210, 0.06377940, 0.02125980)),
        (slice(50, 150), 1, (0.28096616, 0.07894198, 0.03947099, 0.28096616)),
        (slice(50, 130), 1, (0.25330131, 0.06843899, 0.03208078, 0.32593317)),
    ],
)
def test_reference_values_on_iris(rows, d, values):
    for weighting, expected in zip(WEIGHTINGS, values, strict=False):
        criterion, constant = measure("parzen", weighting, d, rows)
        assert restore_constant(criterion(W[:, :d])[0], constant, weighting) == pytest.approx(
            expected, abs=1e-7
        )


def test_reference_gradients():
    criterion, constant = measure("parzen", "linear", 1)
    expected = 0.189926, -0.115281, 0.162408, -0.103824
    assert_allclose(criterion(W[:, :1])[1][:, 0] * np.exp(constant), expected, atol=1e-6)


@pytest.mark.parametrize("weighting", WEIGHTINGS)
@pytest.mark.parametrize("d", [1, 3])
def test_gradients_equal_finite_differences(weighting, d):
    assert_gradient(measure("series", weighting, d, slice(20, 140))[0], W[:, :d])
    assert_gradient(
        measure("parzen", weighting, d, slice(20, 140))[0], W[:, :d], step=2e-3, rtol=1e-3
    )  # float32


def fejer_measure(Z, order):
    """The measure of iris's classes, integrated on a grid from Fejér's kernel in closed form."""
    d, size = Z.shape[1], 4 * order + 2
    grid = (np.indices((size,) * d).reshape(d, -1).T + 0.3) * 8 / size
    halves = np.pi / 8 * (grid[:, None] - Z)
    kernels = (np.square(np.sin((order + 1) * halves) / np.sin(halves)) / (8 * (order + 1))).prod(axis=2)
    densities = kernels.reshape(len(grid), 3, 50).mean(axis=2)
    return densities.var(axis=1).mean() * 8**d


@pytest.mark.parametrize("d", [1, 2, 3])
def test_the_series_is_the_estimate_with_fejers_kernel(d):
    criterion, constant = measure("series", "linear", d)
    value = restore_constant(criterion(W[:, :d])[0], constant, "linear")
    assert value == pytest.approx(fejer_measure(U @ W[:, :d], 4), rel=1e-9)


def test_the_series_is_the_same_where_its_factors_are_too_many_to_keep(monkeypatch):
    criterion = measure("series", "linear", 3)[0]
    value, gradient = criterion(W)
    monkeypatch.setattr("bayesreduce.density.series.MAX_KEPT_FACTORS", 0)
    assert criterion(W)[0] == pytest.approx(value)
    assert_allclose(criterion(W)[1], gradient)


@pytest.mark.parametrize(("n", "d"), [(50, 1), (1000, 1), (50, 2), (200, 2), (2000, 2), (100, 3)])
def test_the_series_order_is_near_the_optimal_one_for_normal_data(n, d):
    def risk(order):
        t = np.abs(np.indices((61,) * d).reshape(d, -1).T - 30)
        squares = np.exp(-np.square(np.pi / 4 * t).sum(axis=1))  # of the standard normal's coefficients
        damping = np.maximum(1 - t / (order + 1), 0).prod(axis=1)
        return np.sum((1 - damping) ** 2 * squares + damping**2 * (1 - squares) / n)

    assert risk(reference_order(n, d)) < 1.05 * min(map(risk, range(1, 26)))


def test_the_series_finds_a_fine_pattern():
    rng = np.random.default_rng(0)
    table = rng.uniform(0, 9, (2000, 5))
    labels = table[:, :2].astype(int).sum(axis=1) % 2
    loadings = L2PDM(2, density="series", random_state=0).fit(table, labels).loadings_
    assert np.abs(loadings[:, 2:]).max() < 0.03


@pytest.mark.parametrize("kind", [L2PDM, PatrickFisher])
@pytest.mark.parametrize("order", [1, 4])
def test_a_given_order_is_the_one_that_is_maximised(kind, order):
    reducer = kind(2, density="series", order=order, shrinkage=0, random_state=0).fit(X, y)
    weighting, series = (
        getattr(reducer, "weighting", "patrick_fisher"),
        SeriesOverlap(y, np.ones(150), 3, 2, order),
    )
    value = dependence_criterion(reducer.transform(X), series, np.full(3, 1 / 3), weighting)(np.eye(2))[0]
    assert reducer.criterion_ == pytest.approx(restore_constant(value, series.log_constant, weighting))


@pytest.mark.parametrize(("d", "maximum"), [(1, 0.270358), (2, 0.095606)])
@pytest.mark.parametrize("init", [None, "random"])
def test_reference_maxima(d, maximum, init):
    reducer = L2PDM(d, bandwidth=0.5, shrinkage=0, init=init, random_state=0).fit(X, y)
    assert reducer.criterion_ == pytest.approx(maximum, abs=2e-6)
    assert_allclose(np.cov(reducer.transform(X).T, ddof=0).reshape(d, d), np.eye(d), atol=1e-9)


@pytest.mark.parametrize("reducer", [L2PDM(2), L2PDM(2, density="series"), PatrickFisher(1)], ids=repr)
def test_units_do_not_matter(reducer):
    rescaled = X * [1e-6, 1, 1e3, 1e8] + [0, 5, 0, 1e8]
    scores = [reducer.set_params(random_state=0).fit(table, y).transform(table) for table in (X, rescaled)]
    assert_allclose(*scores, atol=1e-5)


def test_a_start_at_the_answer_stays_there():
    first = L2PDM(2, random_state=0).fit(X, y)
    again = L2PDM(2, init=first.components_).fit(X, y)
    assert again.start_ == "init"
    assert_allclose(again.transform(X), first.transform(X), atol=0.02)


@pytest.mark.parametrize("density", ["parzen", "series"])
def test_finds_a_checkerboard_that_means_and_covariances_miss(density):
    board, labels = checkerboard(3000, 15, 0)
    model = make_pipeline(L2PDM(2, density=density, random_state=0), KernelBayes()).fit(
        board[:1500], labels[:1500]
    )
    assert model.score(board[1500:], labels[1500:]) > 0.88


def test_a_perfect_separator_is_kept():
    table, labels = shifted_classes([50, 50], 2, 0, gap=0)
    table[:, 0] = labels
    assert make_pipeline(L2PDM(1, random_state=0), KernelBayes()).fit(table, labels).score(table, labels) == 1


def test_more_columns_than_rows():
    table, labels = shifted_classes([60, 60], 500, 0, gap=1.5, informative=30)
    model = make_pipeline(L2PDM(1, random_state=0), KernelBayes()).fit(table[::3], labels[::3])
    assert model.score(table[1::3], labels[1::3]) > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 5}, "the limit is 4"),
        ({"density": "wavelet"}, "density must be one of"),
        ({"weighting": "none"}, "weighting must be one of"),
        ({"init": np.ones((3, 4))}, "shaped like components_"),
        ({"density": "series", "order": 0}, "order must be"),
        ({"density": "series", "order": 2.5}, "order must be"),
        ({"density": "series", "order": "best"}, "order must be"),
        ({"density": "series", "order": 100}, "a lower order"),
        ({"bandwidth": -1}, "bandwidth must be a positive number"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        L2PDM(**options).fit(X, y)


@pytest.mark.parametrize("reducer", [L2PDM(), L2PDM(density="series", n_init=2), PatrickFisher()], ids=repr)
def test_scikit_learn_conventions(reducer):
    check_estimator(reducer)
