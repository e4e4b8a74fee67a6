"""Someone who copies ``method_`` into a paper is right about L2-PDM."""

import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from bayesreduce import BPF, L2PDM, BPFRegressor, KernelBayes, bpf, datasets
from bayesreduce.bpf import account

WITHOUT = "L2-PDM has no part in these axes."
IRIS = datasets.load("iris")


def kept(model, column):
    return model.search_results_[column][model.search_results_["kept"]][0]


def with_start(model, start, is_old=False):
    model.search_results_ = {"start": np.array([start]), "kept": np.array([True])}
    if not is_old:
        model.search_results_["by_measure"] = np.array([start.startswith(account.MAXIMUM)])
    return model.method_


def test_the_measure_is_named_only_where_its_maximum_won():
    ordinary = BPF(random_state=0).fit(*IRIS)
    assert ordinary.method_.endswith(WITHOUT) and f"'{kept(ordinary, 'start')}'" in ordinary.method_
    assert not ordinary.search_results_["by_measure"].any()

    rng = np.random.default_rng(0)
    Z = rng.uniform(0, 4, (1200, 8))
    X, y = Z @ np.linalg.qr(rng.normal(size=(8, 8)))[0], Z[:, :2].astype(int).sum(axis=1) % 2
    hidden = BPF(n_components=2, random_state=0).fit(X, y)
    assert kept(hidden, "by_measure") and kept(hidden, "start").startswith("maximum from ")
    assert "maximising L2-PDM (by Parzen windows)" in hidden.method_ and "then refined" in hidden.method_


def test_the_papers_loop_tells_its_smoothing_and_a_short_ascent_from_a_maximum():
    model = BPF(L2PDM(density="series"), 2, KernelBayes("plugin"), refine=False, random_state=0).fit(*IRIS)
    assert model.search_results_["by_measure"].all()
    assert "L2-PDM (by an orthogonal series)" in model.method_
    assert f"at {kept(model, 'start').rpartition(', ')[2]}," in model.method_
    assert "maximise L2-PDM" in with_start(model, "class ica 2, order 4")
    assert "one class's independent components" in model.method_
    assert "5 steps of an ascent" in with_start(model, "chernoff, 5 steps, order 1")
    assert "maximise" not in model.method_
    assert "Fisher's discriminant axes, and were not refined. That start was" in with_start(model, "lda")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"reducer": "acc"}, f"The axes are those of ACC. {WITHOUT}"),
        ({"reducer": "lda", "refine": True}, f"starting from those of LDA. {WITHOUT}"),
        ({"reducer": make_pipeline(PCA(3), L2PDM(n_init=1))}, "The axes are those of PCA then L2PDM."),
    ],
)
def test_a_named_reducer_is_named(options, words):
    model = BPF(n_components=2, classifier="linear", random_state=0, **options).fit(*IRIS)
    assert model.method_.endswith(words)


def test_another_measure_is_not_called_l2pdm():
    model = BPF("patrick_fisher", 1, "linear", n_init=1, random_state=0).fit(*IRIS)
    assert "the Patrick-Fisher distance" in model.method_ and "L2-PDM" not in model.method_


def test_an_older_file_claims_only_what_its_names_show():
    for start in ("lda", "chernoff"):
        assert with_start(BPF(), start, is_old=True).endswith("is not known.")
        assert with_start(BPF(), start).endswith(WITHOUT)
        assert "maximising L2-PDM" in with_start(BPF(), f"maximum from {start}")
    assert with_start(BPF(), "average", is_old=True).endswith("is not known.")
    assert with_start(BPF(), "principal", is_old=True).endswith(WITHOUT)
    assert "maximising L2-PDM" in with_start(BPF(), "ica", is_old=True)


def test_a_regressor_never_uses_the_measure():
    X = IRIS[0]
    model = BPFRegressor(random_state=0).fit(X[:, 1:], X[:, 0])
    assert model.method_.endswith(WITHOUT) and f"'{kept(model, 'start')}'" in model.method_
    assert "Gaussian process" in with_start(model, "principal")
    assert "conditional density" in with_start(model, "density")


def test_every_start_that_a_stage_names_is_described():
    source = "".join(path.read_text("utf-8") for path in Path(bpf.__file__).parent.glob("*.py"))
    names = set(re.findall(r'(?:\.candidate\(\s*|start=)"([^"]+)"', source))
    assert {"principal", "additive", "refined density"} <= names <= set(account._STARTS)


def test_an_unfitted_model_has_no_method():
    assert not hasattr(BPF(), "method_")
    with pytest.raises(NotFittedError):
        _ = BPF().method_
