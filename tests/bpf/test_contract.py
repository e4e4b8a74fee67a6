"""What BPF promises about its parts, its selection and its output."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import shifted_classes
from sklearn.base import clone
from sklearn.datasets import load_iris, load_wine
from sklearn.decomposition import PCA, KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from bayesreduce import ACC, BPF, L2PDM, KernelBayes, cross_validated_error

X, y = load_wine(return_X_y=True)
PAPER = {"reducer": L2PDM(density="series"), "classifier": KernelBayes("plugin"), "refine": False}
VARIANTS = [
    {},
    PAPER,
    {"refine": False},
    {"reducer": "lda", "classifier": "linear"},
    {"reducer": "acc", "refine": True},
    {"reducer": "patrick_fisher", "classifier": "quadratic"},
    {"classifier": SVC()},
    {"reducer": LinearDiscriminantAnalysis(), "classifier": KNeighborsClassifier()},
    {"reducer": make_pipeline(StandardScaler(), PCA())},
    {"reducer": SelectKBest(k=5), "classifier": "quadratic"},
]


@pytest.mark.parametrize("options", VARIANTS, ids=str)
def test_any_reducer_pairs_with_any_classifier(options):
    model = BPF(**options, random_state=0).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.87
    Z = model.transform(X)
    assert_allclose(Z, (model.prepare(X) - model.mean_) @ model.components_.T, atol=1e-6)
    assert Z.shape[1] == model.n_components_ == len(model.get_feature_names_out())
    assert_array_equal(model.predict(X), model.classifier_.predict(Z))
    assert model.search_results_["kept"].sum() == 1


@pytest.mark.parametrize("options", VARIANTS[:4] + VARIANTS[6:7], ids=str)
def test_the_kept_error_is_the_score_on_the_validation_rows(options):
    table, labels = shifted_classes([90, 90, 90], 4, 0, gap=1)
    model = BPF(**options, random_state=0).fit(table[::2], labels[::2], X_val=table[1::2], y_val=labels[1::2])
    errors, kept = model.search_results_["error"], model.search_results_["kept"]
    assert errors[kept] == pytest.approx([1 - model.score(table[1::2], labels[1::2])])


@pytest.mark.parametrize("seed", range(3))
def test_the_search_finds_the_bayes_axis_among_noise(seed):
    """The classes differ by 3 standard deviations along one direction, so the Bayes error is 6.7%."""
    rng = np.random.default_rng(seed)
    axis = np.linalg.qr(rng.normal(size=(6, 1)))[0][:, 0]
    labels = np.arange(4400) % 2
    table = rng.normal(size=(4400, 6)) + 3 * np.outer(labels, axis)
    model = BPF(n_components=1, random_state=0).fit(table[:400], labels[:400])
    assert abs(np.corrcoef(model.transform(table)[:, 0], table @ axis)[0, 1]) > 0.98
    assert 1 - model.score(table[400:], labels[400:]) == pytest.approx(0.067, abs=0.015)


def test_a_named_reducer_stays_itself():
    assert_array_equal(BPF(ACC(), 2).fit(X, y).components_, ACC(2).fit(X, y).components_)
    assert BPF(PCA(4)).fit(X, y).n_components_ == 4


def test_a_reducer_that_is_not_linear_has_no_components():
    model = BPF(make_pipeline(StandardScaler(), KernelPCA(kernel="rbf")), 3, random_state=0).fit(X, y)
    assert model.transform(X).shape == (178, 3)
    assert not hasattr(model, "components_")


def test_the_papers_loop_tests_every_start():
    assert (
        len(BPF(n_components=2, n_init=7, refine=False, random_state=0).fit(X, y).search_results_["start"])
        == 7
    )


def test_units_row_order_and_label_names_do_not_matter():
    rng = np.random.default_rng(0)
    order, scales = rng.permutation(len(X)), 10.0 ** rng.integers(-6, 7, X.shape[1])
    plain = BPF(random_state=0).fit(X, y)
    other = BPF(random_state=0).fit((X * scales)[order], np.array(["a", "b", "c"])[y[order]])
    assert_allclose(other.loadings_, plain.loadings_, atol=1e-8)
    assert_allclose(other.predict_proba(X * scales), plain.predict_proba(X), atol=1e-4)


def test_the_order_of_the_columns_changes_nothing():
    order = np.random.default_rng(0).permutation(X.shape[1])
    plain, other = (BPF(n_components=5, random_state=0).fit(table, y) for table in (X, X[:, order]))
    assert_allclose(other.loadings_, plain.loadings_[:, order], atol=1e-9)
    assert_allclose(other.feature_importances_, plain.feature_importances_[order], atol=1e-6)


def test_whole_weights_equal_repeated_rows():
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    weighted = BPF(random_state=0).fit(X, y, sample_weight=weights)
    repeated = BPF(random_state=0).fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_allclose(weighted.components_, repeated.components_)


def test_frames_pipelines_and_grid_search():
    frame, labels = load_iris(return_X_y=True, as_frame=True)
    model = BPF(n_components=2, random_state=0).set_output(transform="pandas").fit(frame, labels)
    assert list(model.transform(frame).columns) == ["bpf0", "bpf1"]
    assert model.loadings()["bpf0"].abs().idxmax().startswith("petal")
    search = GridSearchCV(make_pipeline(clone(model), KernelBayes()), {"bpf__n_components": [1, 2]}, cv=2)
    assert search.fit(frame, labels).best_score_ > 0.9


def test_groups_never_span_a_split():
    """Each group is a tight cluster with a random label, so only a leak can beat chance.

    Columns of noise hide the clusters from the search for replicates, but not from the search for axes.
    """
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(12), 25)
    centres = rng.normal(size=(12, 2)).repeat(25, axis=0) + 0.02 * rng.normal(size=(300, 2))
    table, labels = np.c_[centres, rng.normal(size=(300, 8))], groups % 2
    model = BPF(random_state=0)
    assert model.fit(table, labels).search_results_["error"].max() < 0.1
    assert model.fit(table, labels, groups=groups).search_results_["error"].min() > 0.25
    assert float(cross_validated_error(model, table, labels, groups=groups.astype(str))) > 0.35


def test_progress_is_reported(capsys):
    stages = []
    BPF(verbose=lambda stage, done, total: stages.append(stage)).fit(X, y)
    assert {"dimensions", "refit"} <= set(stages)
    BPF(verbose=1).fit(X, y)
    assert "dimensions: 1/" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"n_components": 14}, {}, "the limit is 13"),
        ({"n_components": 0}, {}, "n_components must be a positive integer"),
        ({"reducer": "lda", "n_components": 3}, {}, "the limit is 2"),
        ({"reducer": "umap"}, {}, "Choose from lda"),
        ({"classifier": PCA()}, {}, "no predict method"),
        ({"warp": "log"}, {}, "warp must be one of"),
        ({}, {"y": 0 * y}, "only one class"),
        ({}, {"X": np.where(X > 1000, np.inf, X)}, "infinit"),
        ({}, {"X": 0 * X}, "constant"),
        ({}, {"X_val": X}, "given together"),
        ({}, {"X_val": X[:, :5], "y_val": y}, "X has 5 features"),
        ({}, {"X_val": X, "y_val": y + 1}, "labels that y does not: 3"),
        ({}, {"groups": y[:9]}, "groups has shape"),
        ({}, {"groups": 0 * y}, "single group"),
    ],
)
def test_bad_input_is_named(options, arguments, message):
    with pytest.raises(ValueError, match=message):
        BPF(**options).fit(**{"X": X, "y": y} | arguments)


def test_scikit_learn_conventions():
    check_estimator(BPF())
