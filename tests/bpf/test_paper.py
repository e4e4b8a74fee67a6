import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import checkerboard, shifted_classes
from scipy.stats import ortho_group
from sklearn.datasets import load_wine
from sklearn.pipeline import make_pipeline

from bayesreduce import BPF, L2PDM, KernelBayes
from bayesreduce.bpf.classification import Classification, fit_to
from bayesreduce.core.sample import make_sample
from bayesreduce.core.validation import Labelled

X, y = load_wine(return_X_y=True)


def loop(reducer, d=2, **options):
    return BPF(reducer, d, KernelBayes("plugin"), refine=False, random_state=0, **options)


def smoothings(model):
    return [start.rpartition(", ")[2] if ", " in start else "" for start in model.search_results_["start"]]


def chosen(model):
    name, value = smoothings(model)[model.search_results_["kept"].argmax()].split()
    return {name: int(value) if name == "order" else float(value)}


@pytest.mark.parametrize(
    ("density", "expected"),
    [
        ("series", {"order 2", "order 4", "order 8", "order 16"}),
        ("parzen", {f"bandwidth {width}" for width in (0.24, 0.44, 0.97, 1.5)}),  # 133 ** (-1 / 6) is 0.443
    ],
)
def test_the_lowest_error_over_starts_and_smoothings_is_kept(density, expected):
    model = loop(L2PDM(density=density)).fit(X, y)
    errors, kept = model.search_results_["error"], model.search_results_["kept"]
    assert set(smoothings(model)) == expected
    assert errors[kept] == errors.min()


@pytest.mark.parametrize("density", ["series", "parzen"])
def test_the_axes_are_a_maximum_at_the_smoothing_that_is_named(density):
    model = loop(L2PDM(density=density, n_init=3)).fit(X, y)
    assert len(smoothings(model)) == 3
    again = L2PDM(2, density=density, init=model.components_, **chosen(model)).fit(X, y)
    assert_allclose(np.abs(again.transform(X)), np.abs(model.transform(X)), atol=0.05)


def test_a_short_ascent_is_named_and_refitted_as_it_was_tested():
    model = loop(L2PDM(density="series", init="lda"), 1)
    rows, labels = shifted_classes([40, 40], 25, 0, gap=1.0, informative=5)
    for seed in range(10):
        results = model.set_params(random_state=seed).fit(rows, labels).search_results_
        if results["start"][results["kept"]][0].startswith("lda, 5 steps, order "):
            break
    else:
        pytest.fail("No short ascent was kept.")
    again = L2PDM(1, density="series", init="lda", max_iter=5, **chosen(model)).fit(rows, labels)
    assert_allclose(np.abs(again.transform(rows)), np.abs(model.transform(rows)), atol=0.01)


@pytest.mark.parametrize("options", [{"density": "series", "order": 3}, {"bandwidth": 0.5}])
def test_a_given_smoothing_is_not_searched(options):
    assert set(smoothings(loop(L2PDM(**options)).fit(X, y))) == {""}


@pytest.mark.parametrize("density", ["series", "parzen"])
def test_a_fine_pattern_gets_little_smoothing(density):
    board, labels = checkerboard(3000, 6, 0)
    model = loop(L2PDM(density=density)).fit(board[:2000], labels[:2000])  # enough rows for a single fold
    assert chosen(model).get("order", 8) >= 8
    assert chosen(model).get("bandwidth", 0) < 0.4
    assert model.score(board[2000:], labels[2000:]) > 0.9


@pytest.mark.parametrize("density", ["series", "parzen"])
def test_on_rotated_rings_the_loop_is_as_good_as_the_reducer_in_it(density):
    """No start lies near the rings' plane, so the starts cannot tell that they need little smoothing."""
    rng = np.random.default_rng(0)
    rings = rng.integers(1, 5, 4000)
    points = (rings + 0.2 * rng.normal(size=4000)) * np.exp(2j * np.pi * rng.random(4000)) / 2
    table = np.c_[points.real, points.imag, rng.normal(size=(4000, 28))] @ ortho_group.rvs(
        30, random_state=rng
    )
    reducer = L2PDM(2, density=density, random_state=0)
    looped, alone = (
        1 - model.fit(table[:2000], rings[:2000] % 2).score(table[2000:], rings[2000:] % 2)
        for model in (loop(reducer), make_pipeline(reducer, KernelBayes("plugin")))
    )
    assert looped < min(0.03, alone + 0.005)
    assert alone < 0.07


@pytest.mark.parametrize(
    ("init", "expected"),
    [
        (None, {"lda", "ida", "pca"}),
        ("chernoff", {"chernoff"}),
        ("random", {"random 1"}),
        (np.eye(2, 13), {"init"}),
    ],
)
def test_short_ascents_set_out_from_three_starts_or_from_the_given_one(init, expected):
    starts = loop(L2PDM(init=init)).fit(X[::2], y[::2], X_val=X[1::2], y_val=y[1::2]).search_results_["start"]
    assert {start.split(", ")[0] for start in starts if "steps" in start} == expected


@pytest.mark.parametrize("max_features", [None, 5])
def test_no_test_row_has_shaped_the_axes_that_it_tests(max_features):
    noise, labels = shifted_classes([100, 100], 120, 0, gap=0)
    model = loop(L2PDM(), max_features=max_features).fit(noise, labels)
    assert model.search_results_["error"].mean() > 0.42


def test_validation_rows_choose_the_smoothing_too():
    model = loop(L2PDM(density="series")).fit(X[::2], y[::2], X_val=X[1::2], y_val=y[1::2])
    assert len(set(smoothings(model))) >= 3
    assert model.search_results_["error"].min() == pytest.approx(1 - model.score(X[1::2], y[1::2]))


def test_the_series_leaves_out_orders_that_many_axes_cannot_afford():
    assert set(smoothings(loop(L2PDM(density="series", n_init=1), 5).fit(X, y))) == {"order 1"}


def test_jobs_change_nothing():
    one, two = (loop(L2PDM(), n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    assert_array_equal(one.search_results_["start"], two.search_results_["start"])
    assert_allclose(one.components_, two.components_)


@pytest.mark.parametrize(
    "classifier", [KernelBayes("plugin"), KernelBayes(0.5, priors=[0.6, 0.2, 0.2])], ids=repr
)
def test_the_rule_alone_scores_as_the_whole_classifier_does(classifier):
    rows = make_sample(Labelled(X[:, :2], y, 1.0 + np.arange(len(y)) % 3, 3), None)
    train, test = rows.take(np.arange(0, len(rows.X), 2)), rows.take(np.arange(1, len(rows.X), 2))
    short = Classification(classifier, np.arange(3)).fold(train, test)
    whole = fit_to(classifier, train, train.codes).predict_proba(test.X).T
    assert_allclose(short, whole, atol=1e-4)
