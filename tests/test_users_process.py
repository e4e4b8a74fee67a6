"""Public calls leave warning filters and BLAS limits as they were, and take pyarrow tables."""

import os
import subprocess
import sys
import traceback
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import OpenBLASController, threadpool_info, threadpool_limits

import bayesreduce
from bayesreduce import BPF, LDA, HonestKFold, LinearBayes, Tuner, box_m, cross_validated_error, datasets
from bayesreduce.benchmark import CappedPCA, Dataset, compare
from bayesreduce.core import process, threads
from bayesreduce.core.names import seed_estimator
from bayesreduce.regression import RobustRegressor, detect
from bayesreduce.tabular import TableEncoder, TableModel

PACKAGE = str(Path(bayesreduce.__file__).parent)
X, y = datasets.load("iris", as_frame=True)
PIMA = tuple(part[:450] for part in datasets.load("pima"))
RESPONSE = X.to_numpy() @ [1.0, 2, 3, 4] + np.sin(np.arange(len(X)))

public = (getattr(bayesreduce, name) for name in bayesreduce.__all__)
ESTIMATORS = [
    *(
        kind()
        for kind in public
        if isinstance(kind, type)
        and issubclass(kind, BaseEstimator)
        and kind not in (Tuner, bayesreduce.ProjectionPursuit)
    ),
    Tuner(["lda"], ["linear"], n_trials=2, cv=2),
    CappedPCA(),
    RobustRegressor(),
    TableEncoder(),
    TableModel(LinearBayes()),
]
CALLS = {
    "robpca": lambda: BPF("robpca", n_components=2).fit(*PIMA),
    "mcd": lambda: BPF(LDA(scatter="mcd"), n_jobs=2).fit(*PIMA),
    "foreign parts": lambda: BPF(PCA(), 2, KNeighborsClassifier()).fit(*PIMA),
    "folds": lambda: cross_validated_error(BPF("lda"), X, y, cv=3, n_jobs=2),
    "compare": lambda: compare("iris", ["lda+mcd", "pca"], ["knn"], 2, cv=2, repeats=1, n_jobs=2),
    "detect": lambda: detect(X, RESPONSE, methods=["lts", "bacon", "mcd", "lad"]),
}


def blas_limits():
    return [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]


def settings():
    return list(warnings.filters), warnings.showwarning, warnings._showwarnmsg_impl, blas_limits()


@pytest.fixture
def busy_threads(monkeypatch):
    """Two threads in the pool and in BLAS, and an interpreter that switches between threads very often."""
    monkeypatch.setattr(threads, "_thread_budget", lambda: 2)
    limiter, interval = threadpool_limits(2, "blas"), sys.getswitchinterval()
    OpenBLASController.clear_controlling_thread()
    sys.setswitchinterval(1e-4)
    yield
    sys.setswitchinterval(interval)
    with limiter:
        pass


def answers(model, table):
    target = RESPONSE if is_regressor(model) else y
    fitted = seed_estimator(clone(model), 0).fit(table, target)
    methods = ("predict_proba", "transform", "score_samples", "predict")
    return getattr(fitted, next(name for name in methods if hasattr(fitted, name)))(table)


@pytest.mark.parametrize("name", CALLS)
def test_work_on_threads_leaves_the_process_as_it_was(name, busy_threads):
    with joblib.parallel_config(backend="threading"):
        CALLS[name]()  # libraries add filters of their own when they are first imported
        before = settings()
        CALLS[name]()
    assert settings() == before


def test_fits_on_the_users_threads_leave_the_limits_and_their_control(busy_threads):
    def limited():
        with threadpool_limits(1, "blas"):
            return set(blas_limits())

    before = blas_limits()
    with joblib.parallel_config(backend="threading"):
        for _ in range(2):
            cross_val_score(BPF("lda"), X, y, n_jobs=2)
    BPF("lda").fit(X, y)
    with ThreadPoolExecutor(1) as pool:
        assert blas_limits() == before and pool.submit(limited).result() == {1}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("model", ESTIMATORS, ids=lambda model: type(model).__name__)
def test_no_estimator_touches_the_users_own_filters(model, monkeypatch):
    """Two threads that did so at once could leave them changed. Only the shared copy may be worked on."""
    answers(model, X)
    enter, outside = warnings.catch_warnings.__enter__, []

    def watched(self):
        caller = sys._getframe(1).f_code
        if not process.kept_warning_filters._holders and caller.co_filename != process.__file__:
            ours = [frame for frame in traceback.extract_stack() if PACKAGE in frame.filename]
            outside.extend(f"{Path(frame.filename).name}: {frame.name}" for frame in ours[-1:])
        return enter(self)

    table = X.to_numpy()
    monkeypatch.setattr(warnings.catch_warnings, "__enter__", watched)
    answers(model, table), answers(model, X)
    assert not set(outside)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("model", ESTIMATORS, ids=lambda model: type(model).__name__)
def test_estimators_take_a_pyarrow_table(model):
    assert_allclose(answers(model, pa.table(X)), answers(model, X))


@pytest.mark.parametrize(
    "call",
    [
        lambda table: cross_validated_error(LinearBayes(), table, y).mean,
        lambda table: next(HonestKFold(random_state=0).split(table, y))[1],
        lambda table: compare(Dataset(table, y), "lda", "linear", 1, cv=2, repeats=1).frame["error"],
        lambda table: box_m(table, y).statistic,
        lambda table: detect(table, RESPONSE, methods=["bacon"]).is_outlier,
    ],
    ids=["cross_validated_error", "HonestKFold", "compare", "box_m", "detect"],
)
def test_functions_take_a_pyarrow_table(call):
    assert_allclose(call(pa.table(X)), call(X))


def test_without_compilation_a_model_works_or_names_the_cause():
    code = """
from bayesreduce import KernelBayes, LinearBayes, datasets
X, y = datasets.load("iris")
print(LinearBayes().fit(X, y).score(X, y), flush=True)
KernelBayes().fit(X, y).predict(X)"""
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    run = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert float(run.stdout) > 0.9 and (
        not run.returncode or "NUMBA_DISABLE_JIT" in run.stderr.splitlines()[-1]
    )
