import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.special import boxcox, erf, ndtri
from scipy.stats import zscore

from bayesreduce.prepare import ColumnEncoder, curves
from bayesreduce.prepare.quantiles import Quantiles
from bayesreduce.prepare.settings import LEVELS


@pytest.mark.parametrize("bend", [np.exp, lambda z: -np.exp(2 * z), lambda z: np.sinh(2 * z)])
@pytest.mark.parametrize("warp", ["auto", True])
def test_a_bent_normal_comes_out_straight(bend, warp):
    z = np.random.default_rng(0).normal(size=(1000, 1))
    assert abs(np.corrcoef(ColumnEncoder(warp).fit_transform(bend(z)).T, z.T)[0, 1]) > 0.98


@pytest.mark.parametrize("n", [300, 20_000])
def test_harmless_shapes_stay_linear(n):
    rng = np.random.default_rng(0)
    humps = rng.choice([-3, 3], n) + rng.normal(size=n)
    X = np.c_[rng.normal(size=(n, 20)), rng.random(n), humps, rng.random(n) < 0.05, rng.integers(5, size=n)]
    assert not ColumnEncoder("auto").fit(X).warped_.any()


@pytest.mark.parametrize("warp", ["auto", True])
def test_a_curve_rises_within_the_training_range_and_is_flat_beyond(warp):
    X = np.random.default_rng(0).lognormal(0, 1.5, (300, 1))
    encoder = ColumnEncoder(warp, repair=False).fit(X)
    inside = encoder.transform(np.geomspace(X.min(), X.max(), 500)[:, None]).ravel()
    assert encoder.warped_.all() and (np.diff(inside) > 0).all()
    beyond = encoder.transform([[-1e300], [0], [1.01 * X.max()], [1e300]]).ravel()
    assert_allclose(beyond, inside[[0, 0, -1, -1]])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_curve_interpolates_its_knots_and_keeps_missing_values(dtype):
    X = np.random.default_rng(0).gamma(1, size=(200, 1)).round(1).astype(dtype)
    curve, new = ColumnEncoder(True).fit(X).warp_, np.r_[X, X + 0.03, [[np.nan]]].astype(dtype)
    assert curve.apply(new).dtype == dtype
    assert_allclose(curve.apply(new), np.interp(new, curve.knots[0], curve.values[0]), atol=1e-6)


def lognormal_quantiles(sigma):
    shares = LEVELS.clip(0.003, 0.997)
    return Quantiles(np.exp(sigma * ndtri(shares))[None], shares[None], np.zeros((1, 2)), np.array([1000]))


@pytest.mark.parametrize("power", [0.25, 0.5, 0.75, 1])
def test_the_curves_of_a_lognormal_column_are_the_box_cox_family(power, monkeypatch):
    quantiles = lognormal_quantiles(0.8)
    monkeypatch.setattr(curves, "SKEW_RANGE", (0, curves._skew(quantiles.values)[0] / power))
    monkeypatch.setattr(curves, "_log_scale", lambda values, _: (values[:, :1], values[:, :1]))
    curve = curves.toward_normal(quantiles, np.ones(1, bool), fully=False)
    ratios = (np.diff(curve.values[0]) / np.diff(boxcox(curve.knots[0], 1 - power)))[1:-1]
    assert_allclose(ratios, ratios[0], rtol=1e-9)


@pytest.mark.parametrize("sigma", [0.5, 1, 2, 4])
@pytest.mark.parametrize(("factor", "shift"), [(1, 0), (1e-20, 0), (-3, 50)])
def test_the_shift_of_a_lognormal_column_is_recovered(sigma, factor, shift):
    values = lognormal_quantiles(sigma).values
    moved = np.sort(factor * values + shift)
    centre, scale = curves._log_scale(moved, ndtri(LEVELS.clip(0.003, 0.997))[None])
    assert_allclose(centre, factor * values[0, 0] + shift)
    assert_allclose(scale, abs(factor) * values[0, 0], rtol=0.03)


@pytest.mark.parametrize("warp", ["auto", True])
def test_only_normal_scores_close_the_valley_between_humps(warp):
    rng = np.random.default_rng(0)
    is_high = rng.random(1000) < 0.5
    z = ColumnEncoder(warp, repair=False).fit_transform(
        np.exp(3 * is_high + rng.normal(size=1000) / 2)[:, None]
    )
    separation = np.corrcoef(z[:, 0], is_high)[0, 1]  # 0.95 in the logarithm, and 0.80 in normal scores
    assert separation > 0.92 if warp == "auto" else separation < 0.82


def test_the_skew_is_the_l_skewness():
    sigma = 0.4
    exact = 6 / np.sqrt(np.pi) * quad(lambda x: erf(x / np.sqrt(3)) * np.exp(-x * x), 0, sigma / 2)[0]
    assert_allclose(curves._skew(lognormal_quantiles(sigma).values), exact / erf(sigma / 2), rtol=0.05)


def test_the_curve_changes_smoothly_with_the_skew():
    def shape(sigma):
        quantiles = lognormal_quantiles(sigma)
        curve = curves.toward_normal(quantiles, np.ones(1, bool), fully=False)
        return zscore((quantiles if curve is None else curve).values[0])

    shapes = np.array([shape(sigma) for sigma in np.arange(0.1, 2, 0.005)])
    assert_allclose(shapes[0], zscore(lognormal_quantiles(0.1).values[0]))
    assert_allclose(shapes[-1], zscore(ndtri(LEVELS.clip(0.003, 0.997))), atol=0.005)
    assert np.abs(np.diff(shapes, axis=0)).max() < 0.05


@pytest.mark.parametrize("n_values", [curves.FEWEST_VALUES - 1, curves.FEWEST_VALUES])
def test_a_column_of_few_values_is_left_as_it_is(n_values):
    X = np.repeat(2.0 ** np.arange(n_values), 2 ** np.arange(n_values, 0, -1))[:, None]
    assert ColumnEncoder("auto").fit(X).warped_[0] == (n_values == curves.FEWEST_VALUES)


def test_ramps_have_no_straight_part_and_span_every_broken_line():
    rng = np.random.default_rng(0)
    x, weights = rng.gamma(2, size=(400, 1)), rng.integers(1, 4, 400).astype(float)
    basis = curves.ramps(x, np.arange(1), weights)
    heights, line = basis.heights(x), np.c_[np.ones(400), x]
    assert_allclose((line.T * weights) @ heights, 0, atol=1e-8)
    wanted, design = np.interp(x[:, 0], basis.knots[0], rng.normal(size=13)), np.c_[line, heights]
    assert_allclose(design @ np.linalg.lstsq(design, wanted)[0], wanted, atol=1e-8)


def test_learnt_curves_are_further_features_of_their_column():
    X = np.random.default_rng(0).normal(size=(200, 3))
    basis, plain = curves.ramps(X, np.array([1]), np.ones(200)), ColumnEncoder().fit(X)
    encoder = plain.with_curves(basis).with_curves(basis.take(np.arange(2)))
    assert_allclose(encoder.transform(X), np.c_[X, basis.heights(X)[:, :2]])
    assert encoder.sources_.tolist() == [0, 1, 2, 1, 1] and plain.transform(X) is X
    assert encoder.get_feature_names_out()[-1] == "x1 (curve 2)" and len(encoder.notes_) == 1


def test_small_counts_are_neither_transformed_nor_far():
    X = np.random.default_rng(0).poisson(np.geomspace(0.001, 0.3, 500), (1500, 500))
    encoder = ColumnEncoder("auto").fit(X[:800])
    assert_allclose(encoder.transform(X[:800]), X[:800])
    assert not encoder.warped_.any()
    assert not encoder.is_unusual(X).any()
