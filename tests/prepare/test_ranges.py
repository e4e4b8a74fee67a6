import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayesreduce.prepare import ColumnEncoder
from bayesreduce.prepare.imputation import GapComponent, GapModel
from bayesreduce.prepare.ranges import FeatureRange
from bayesreduce.prepare.settings import EXPECTED_DEVIATIONS


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
def test_a_lone_value_beyond_the_range_is_held_at_its_edge(dtype, order):
    X = np.random.default_rng(0).normal(size=(500, 3)).astype(dtype)
    new = np.zeros((6, 3), dtype, order)
    new[:, 1] = -1e30, -40, -5, 5, 40, 1e30
    before, features = new.copy(), ColumnEncoder().fit(X).transform(new)
    assert_array_equal(features, new.clip(X.min(axis=0), X.max(axis=0)))
    assert_array_equal(new, before)
    assert features.dtype == dtype and ColumnEncoder(repair=False).fit(X).transform(new) is new


def test_a_value_passes_the_edge_as_far_as_the_conditional_normal_allows():
    rng = np.random.default_rng(0)
    centre, scale, factors = rng.normal(size=5), rng.uniform(1, 3, 5), np.full((5, 1), 0.44)
    model = GapModel(centre, scale, np.arange(5), [GapComponent(1.0, np.zeros(5), factors, 0.2)])
    precision = (np.eye(5) - factors @ factors.T) / 0.2
    limits = FeatureRange(centre - scale * [2, 9, 9, 9, 9], centre + scale * [2, 9, 9, 9, 9], reach=1.0)
    z = np.array([5.5, 3, 3, 3, 3])
    expected = -precision[0, 1:] @ z[1:] / precision[0, 0] + EXPECTED_DEVIATIONS / np.sqrt(precision[0, 0])
    assert 2 < expected < 5.5
    assert_allclose((limits.held(centre + scale * z[None], model) - centre) / scale, [[expected, 3, 3, 3, 3]])


@pytest.mark.parametrize("width", [40, 300])
def test_spectra_shifted_beyond_the_range_keep_their_contrast(width):
    rng = np.random.default_rng(0)
    peak = np.exp(-np.square(np.linspace(-6, 6, width)))

    def spectra(baselines, amounts):
        return baselines[:, None] + np.outer(amounts, peak) + 0.003 * rng.normal(size=(len(amounts), width))

    encoder = ColumnEncoder().fit(spectra(rng.uniform(0, 1, 200), rng.uniform(0, 0.1, 200)))
    amounts, contrast = rng.uniform(0, 0.1, 50), (peak - peak.mean()) / (peak @ (peak - peak.mean()))
    assert_allclose(encoder.transform(spectra(np.full(50, 1.4), amounts)) @ contrast, amounts, atol=0.01)


def test_a_held_value_never_turns_back():
    rng = np.random.default_rng(0)
    encoder = ColumnEncoder().fit(rng.normal(size=(300, 1)) + 0.1 * rng.normal(size=(300, 4)))
    for direction in ([1, 0, 0, 0], [1, 1, 0, 0], [1, 1, 1, 1], [1, 0.5, 0.2, 0.1]):
        features = encoder.transform(np.outer(np.geomspace(0.1, 1e6, 300), direction))
        assert (np.diff(features, axis=0) >= -1e-12).all() and features.max() < 12
