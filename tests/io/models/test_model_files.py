import json
import os
import pickle
import pkgutil
import subprocess
import sys
import threading
import zipfile
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import RFE, SelectKBest, mutual_info_classif
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import bayesreduce
from bayesreduce import ACC, BPF, LDA, MCD, HonestKFold, LinearBayes, Tuner, datasets, load, save
from bayesreduce.core.names import seed_estimator
from bayesreduce.io.models import FORMAT_VERSION
from bayesreduce.io.models.trust import own_classes
from bayesreduce.regression import RobustRegressor
from bayesreduce.tabular import TableEncoder, TableModel

X, y = (part[::2] for part in datasets.load("iris", as_frame=True))
STORED = Path(__file__).parent / "stored"
METHODS = ("predict", "predict_proba", "transform", "is_novel", "score_samples", "mahalanobis")

public = (getattr(bayesreduce, name) for name in bayesreduce.__all__ if name != "ProjectionPursuit")
MODELS = [
    *(kind() for kind in public if isinstance(kind, type) and issubclass(kind, BaseEstimator)),
    RobustRegressor(),
    bayesreduce.tune(reducers=["lda", ACC()], classifiers=["linear"], n_trials=2, cv=2),
    LDA(scatter=MCD()),
    LinearBayes(scatter="ogk", priors=dict.fromkeys(np.unique(y), 1)),
    TableModel(BPF("lda", n_components=2, warp="auto", random_state=np.random.RandomState(0))),
    make_pipeline(TableEncoder(), StandardScaler(), LDA(), LogisticRegression()),
    make_pipeline(make_column_transformer((StandardScaler(), [0]), remainder="passthrough"), LinearBayes()),
    GridSearchCV(LinearBayes(), {"priors": [None, "equal"]}, cv=2),
    BPF(PCA(), n_components=2, classifier=SVC()),
    *(
        BPF("lda", n_components=2, classifier=classifier)
        for classifier in (
            KNeighborsClassifier(),
            RandomForestClassifier(3),
            HistGradientBoostingClassifier(max_iter=2),
            CalibratedClassifierCV(SVC(), cv=2),
        )
    ),
]


@pytest.fixture
def path(tmp_path):
    save(LinearBayes().fit(X, y), tmp_path / "model.skops")
    return tmp_path / "model.skops"


@pytest.mark.parametrize("model", MODELS, ids=lambda model: repr(model)[:60])
def test_a_loaded_model_answers_identically(model, tmp_path):
    target = np.arange(len(y)) / 9 if is_regressor(model) else y
    model = seed_estimator(clone(model), 0).fit(X, target)
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    methods = [name for name in METHODS if hasattr(model, name)]
    assert methods and type(loaded) is type(model)
    for name in methods:
        assert_array_equal(getattr(loaded, name)(X + 0.03), getattr(model, name)(X + 0.03), strict=True)


@pytest.mark.parametrize("scoring", ["balanced_accuracy", "f1", "jaccard"])
@pytest.mark.parametrize("is_routed", [False, True])
def test_a_tuned_threshold_is_saved(scoring, is_routed, tmp_path):
    labels, inner, scorer = (y == y.iloc[-1]).astype(int), LinearBayes(), get_scorer(scoring)
    with config_context(enable_metadata_routing=is_routed):
        if is_routed:
            inner, scorer = (
                inner.set_fit_request(sample_weight=True),
                scorer.set_score_request(sample_weight=True),
            )
        model = TunedThresholdClassifierCV(inner, scoring=scorer, cv=2, store_cv_results=True).fit(X, labels)
        save(model, tmp_path / "model")
        loaded = load(tmp_path / "model")
        assert_array_equal(loaded.predict(X), model.predict(X))
        assert loaded.best_threshold_ == model.best_threshold_ == clone(loaded).fit(X, labels).best_threshold_


def test_scikit_learns_own_callbacks_are_not_saved(tmp_path):
    bar = pytest.importorskip("sklearn.callback").ProgressBar()
    model = LogisticRegression(solver="lbfgs").set_callbacks(bar)
    save(model.fit(X / 10, y), tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict(X), model.predict(X))


def test_a_progress_callback_is_not_saved(tmp_path):
    model = BPF("lda", verbose=lambda stage, done, total: None).fit(X, y)
    save(model, tmp_path / "model")
    assert callable(model.verbose) and load(tmp_path / "model").verbose == 0


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", ["bpf", "table"])
def test_the_first_files_still_predict_the_same(name):
    model = load(STORED / "format_1" / f"{name}.skops")
    rows = pd.read_csv(STORED / "format_1" / f"{name}.csv")
    assert model.predict(rows).tolist() == rows["predicted"].tolist()
    assert model.is_novel(rows).tolist() == rows["novel"].tolist()
    assert_allclose(model.predict_proba(rows), rows.filter(regex="^p_"), atol=1e-5)


class Homemade(LinearBayes):
    pass


def test_unknown_types_are_neither_saved_nor_loaded_unless_named(path):
    before, model = path.read_bytes(), Homemade().fit(X, y)
    with pytest.raises(ValueError, match=r"not trusted: .*Homemade"):
        save(model, path)
    assert path.read_bytes() == before
    trusted = [f"{Homemade.__module__}.Homemade"]
    save(model, path, trusted=trusted)
    with pytest.raises(ValueError, match=r"not trusted: .*Homemade"):
        load(path)
    assert_array_equal(load(path, trusted=trusted).predict(X), model.predict(X))


def test_the_packages_functions_are_not_trusted(tmp_path):
    model = LinearBayes().fit(X, y)
    model.hook_ = save
    with pytest.raises(ValueError, match=r"not trusted: bayesreduce\.io\.models\.save"):
        save(model, tmp_path / "model")


def test_a_failed_write_leaves_the_old_file_whole(path, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        save(LDA().fit(X, y), path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_saving_over_a_private_file_keeps_it_private(path):
    path.chmod(0o600)
    save(LDA().fit(X, y), path)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_truncated_file(path, share):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match="truncated or damaged"):
        load(path)


def test_a_changed_byte_gives_an_error_or_the_same_model(path):
    content, expected = path.read_bytes(), load(path).predict_proba(X)
    for position in [*range(4, len(content), len(content) // 40), *range(len(content) - 130, len(content))]:
        path.write_bytes(content[:position] + bytes([content[position] ^ 0x55]) + content[position + 1 :])
        try:
            assert_array_equal(load(path).predict_proba(X), expected)
        except ValueError as error:
            assert "damaged" in str(error) or "not a bayesreduce" in str(error)


@pytest.mark.parametrize("dump", [pickle.dumps, skops.io.dumps, lambda model: b"a,b\n1,2\n"])
def test_a_foreign_file(path, dump):
    path.write_bytes(dump(LogisticRegression()))
    with pytest.raises(ValueError, match="not a bayesreduce model file"):
        load(path)


def test_a_newer_file(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("bayesreduce.json", json.dumps({"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(ValueError, match=r"newer .* Upgrade"):
        load(path)


@pytest.mark.parametrize(
    "model",
    [
        Tuner(["pca"], ["svm"], n_trials=1, cv=2),
        Tuner(["none"], ["knn"], n_trials=1, cv=2),
        make_pipeline(LDA(), GaussianProcessClassifier()),
        make_pipeline(SelectKBest(k=2), LinearBayes()),
        make_pipeline(SelectKBest(mutual_info_classif, k=2), LinearBayes()),
        make_pipeline(RFE(LogisticRegression()), LinearBayes()),
        GridSearchCV(LinearBayes(), {"priors": ["equal"]}, scoring="f1_macro", cv=HonestKFold(2)),
    ],
    ids=lambda model: repr(model)[:60],
)
def test_common_parts_of_scikit_learn_are_saved(model, tmp_path):
    save(model.fit(X, y), tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict(X), model.predict(X))


@pytest.mark.parametrize("wrap", [clone, make_pipeline, lambda part: BPF("lda", classifier=part)])
def test_requests_for_metadata_are_saved(wrap, tmp_path):
    with config_context(enable_metadata_routing=True):
        part = LinearBayes().set_fit_request(sample_weight="counts")
        model = wrap(part).fit(X, y)
        requests = str(model.get_metadata_routing()), str(part.get_metadata_routing())
        save(model, tmp_path / "model")
        loaded = load(tmp_path / "model")
        assert (str(loaded.get_metadata_routing()), str(part.get_metadata_routing())) == requests
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    "keys", [(False, True), (np.False_, np.True_), ("false", "true"), (0, 1), (0.0, 2.0)]
)
def test_priors_keep_their_keys(keys, tmp_path):
    labels, priors = np.array(keys)[np.arange(len(X)) % 2], dict(zip(keys, (0.9, 0.1), strict=True))
    save(LinearBayes(priors=priors).fit(X, labels), tmp_path / "model")
    assert load(tmp_path / "model").priors == priors


def test_a_nested_progress_callback_is_not_saved(tmp_path):
    class Display:
        def __init__(self):
            self.lock = threading.Lock()

        def show(self, stage, done, total):
            pass

    save(make_pipeline(BPF("lda", verbose=Display().show)).fit(X, y), tmp_path / "model")
    assert load(tmp_path / "model")[0].verbose == 0


def test_a_file_names_no_module_of_the_package_and_holds_no_cache(tmp_path):
    model = TableModel(BPF("lda", random_state=0)).fit(X, y)
    save(model, tmp_path / "fresh")
    model.predict_proba(X), model.is_novel(X)
    save(model, tmp_path / "used")
    with zipfile.ZipFile(tmp_path / "fresh") as fresh, zipfile.ZipFile(tmp_path / "used") as used:
        assert b"bayesreduce." not in used.read("schema.json")
        assert len(used.namelist()) == len(fresh.namelist())


def test_a_new_process_finds_every_class_by_its_name_alone(tmp_path):
    modules = [
        import_module(module.name).__name__
        for module in pkgutil.walk_packages(bayesreduce.__path__, "bayesreduce.")
        if module.name.split(".")[1] not in ("__main__", "cli", "plots", "report")
    ]
    homes = [(kind.__name__, kind.__module__) for kind in set(own_classes()) if kind.__module__ in modules]
    save(TableModel(BPF(random_state=0)).fit(X, y), tmp_path / "model")
    code = f"""
import bayesreduce
from bayesreduce.io.models.trust import own_module
bayesreduce.load({str(tmp_path / "model")!r})
print([name for name, module in {homes} if own_module(name) != module])"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
