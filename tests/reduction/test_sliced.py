import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles
from sklearn.datasets import load_diabetes, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.utils.estimator_checks import parametrize_with_checks

from bayesreduce import BPF, SAVE, SIR

# statsmodels' fit(slice_n=55). Its SAVE weights a slice by its 55 rows, where ours has its share.
STATSMODELS = {
    SIR: (
        [0.48070602, 0.03622303],
        [
            [-0.00287155, 0.11623756, 0.01879363, 0.96577007],
            [0.01608737, -0.18951497, -0.0179338, 1.84620222],
        ],
    ),
    SAVE: (
        [14.94778302 / 55, 6.49130839 / 55],
        [
            [0.00194163, 0.11987586, 0.01161931, 1.03159019],
            [-0.04401425, 0.17688647, 0.01807987, -1.38723362],
        ],
    ),
}
both = pytest.mark.parametrize("reducer", [SIR, SAVE])


@parametrize_with_checks([SIR(), SAVE()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@both
def test_the_axes_and_eigenvalues_are_those_of_statsmodels(reducer):
    X, y = load_diabetes(return_X_y=True, scaled=False)
    model = reducer(n_slices=8).fit(X[:440, [0, 2, 3, 8]], y[:440] + np.arange(440) / 1000)
    assert_allclose(model.eigenvalues_, STATSMODELS[reducer][0], atol=1e-7)
    assert_allclose(model.components_, STATSMODELS[reducer][1], atol=1e-7)


def test_sir_of_classes_is_fishers_discriminant_and_serves_bpf():
    X, y = load_wine(return_X_y=True)
    assert (
        subspace_angles(SIR().fit(X, y).components_.T, LinearDiscriminantAnalysis().fit(X, y).scalings_).max()
        < 1e-7
    )
    for name in ("sir", "save"):
        assert BPF(name, random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.75


def test_only_save_finds_a_symmetric_direction():
    X = np.random.default_rng(0).normal(size=(1000, 5))
    assert SAVE(1).fit(X, X[:, 0] ** 2).components_[0, 0] > 0.95
    assert SIR(1).fit(X, X[:, 0] ** 2).eigenvalues_[0] < 0.05


@both
def test_weights_are_frequencies_and_only_the_order_of_a_number_matters(reducer):
    rng = np.random.default_rng(0)
    X, counts = rng.normal(size=(200, 4)), rng.integers(4, size=200)
    y = (X[:, 0] + X[:, 1] ** 2).round(1)
    weighted = reducer().fit(X, y, sample_weight=counts)
    repeated = reducer().fit(X.repeat(counts, axis=0)[::-1], np.exp(y).repeat(counts)[::-1])
    assert_allclose(weighted.components_, repeated.components_, atol=1e-10)


def test_numbered_classes_are_not_sliced_unless_that_is_asked():
    X, y = np.random.default_rng(0).normal(size=(150, 3)), np.arange(150) % 15
    assert [SIR(n_slices=n).fit(X, y).n_slices_ for n in (None, 3, 40)] == [15, 3, 15]


@pytest.mark.parametrize(("width", "shrinkage"), [(30, 0), (45, 0.25), (59, 0.4833), (500, 0.5)])
def test_sir_keeps_the_direction_on_new_rows_of_a_wide_table(width, shrinkage):
    rng = np.random.default_rng(0)
    y = rng.normal(size=260)
    X = np.outer(y, rng.normal(size=width)) + rng.normal(size=(260, width))
    model = SIR(1, n_slices=4).fit(X[:60], y[:60])
    assert model.shrinkage_ == pytest.approx(shrinkage, abs=1e-4)
    assert model.transform(X[:60]).std() == pytest.approx(1)
    assert abs(np.corrcoef(model.transform(X[60:])[:, 0], y[60:])[0, 1]) > 0.85


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (SIR(3, n_slices=3), np.arange(40) / 3, "slices less one"),
        (SAVE(6), np.arange(40) / 3, "rank"),
        (SIR(n_slices=1), np.arange(40) / 3, "at least 2"),
        (SAVE(), np.full(40, 2.5), "only one"),
        (SIR(), np.r_[np.inf, np.arange(39)], "infinity"),
    ],
)
def test_what_is_impossible_is_refused(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(np.random.default_rng(0).normal(size=(40, 5)), y)
