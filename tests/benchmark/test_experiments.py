"""The arithmetic behind the studies' Bayes errors and verdicts."""

import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import norm

from bayesreduce import datasets
from bayesreduce.benchmark import compare


@pytest.fixture
def module(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    return lambda name: import_module(f"uci_experiments.{name}")


def test_bayes_errors_match_the_closed_form_and_the_samples(module):
    simulation = module("studies.simulation")
    equal, unequal = (simulation.PROBLEMS[f"{kind} covariances"] for kind in ("equal", "unequal"))
    assert simulation.bayes_error(equal, step=0.05) == pytest.approx(norm.cdf(-1), abs=1e-4)
    sample = simulation.draw(unequal, 20_000, np.random.default_rng(0))
    error = compare(sample, "none", "quadratic", cv=2, repeats=1).frame["error"].item()
    assert error == pytest.approx(simulation.bayes_error(unequal, step=0.05), abs=0.01)


def test_margins_on_a_table_with_known_effects(module):
    findings = module("findings")
    handicap = {"lda": 3, "acc": 2, "ida": 4, "l2pdm": 1, "linear": 5, "quadratic": 2, "kernel": 0}
    rows = [
        (reducer, d, pca, classifier, 20 + handicap[reducer] + handicap[classifier] - d - pca * 2 / d)
        for reducer in findings.REDUCERS
        for d in (1, 2)
        for pca in (False, True)
        for classifier in ("linear", "quadratic", "kernel")
    ]
    rows += [("none", 0, False, name, 23 + handicap[name]) for name in ("linear", "quadratic", "kernel")]
    rows += [("bpf", d, False, "own", error) for d, error in ((0, 12), (1, 18), (2, 16))]
    cells = pd.DataFrame(rows, columns=["reducer", "d", "pca", "classifier", "error"])
    assert findings.linear_is_worst(cells) == pytest.approx(3)
    assert findings.pca_helps(cells) == pytest.approx(1.5)
    assert findings.pca_helps_most_at_one(cells) == pytest.approx(1)
    # Under the kernel classifier and without PCA, as BPF is, ACC errs 21 and 20, and IDA 23 and 22.
    assert findings.lead("bpf", "acc")(cells) == pytest.approx(3.5)
    assert findings.lead("bpf", "ida")(cells) == pytest.approx(5.5)
    assert findings.lead("bpf", "acc")(cells.query("not (reducer == 'acc' and d == 2)")) == pytest.approx(3)
    assert findings.is_level("bpf")(cells) == pytest.approx(12)
    assert findings.every_reducer_improves(cells) == pytest.approx(1)


@pytest.mark.parametrize(
    ("margins", "verdict"),
    [([1, 1, -1], "borne out"), ([1, -1], "mixed"), ([1, 0, -1], "not borne out"), ([np.nan], "not tested")],
)
def test_verdicts_follow_the_rule_and_reach_the_page(module, tmp_path, margins, verdict):
    findings, page = module("findings"), tmp_path / "README.md"
    page.write_text("before\n<!-- verdicts -->\nstale\n<!-- end -->\nafter")
    findings.publish([findings.Finding("1", "A claim", "", pd.Series(margins))], page)
    text = page.read_text(encoding="utf-8")
    assert f"| {verdict} |" in text and "stale" not in text and text.endswith("<!-- end -->\nafter")


def test_a_method_that_cannot_run_is_not_tested_and_the_defaults_stand_apart(module):
    findings, uci = module("findings"), module("studies.uci")
    X, y = datasets.load("srbct")
    data, splits = {"srbct": (X[:, :80], y)}, {"cv": 2, "repeats": 1}
    reducers = {name: uci.PAPER_REDUCERS[name] for name in ("none", *findings.REDUCERS)}
    paper = compare(data, reducers, uci.PAPER_CLASSIFIERS, [1, 2], pca=True, **splits)
    assert all(reducers[name].shrinkage == 0 for name in findings.REDUCERS)
    found = findings.assess(paper, compare(data, ["none", "lda", "bpf"], "kernel", 2, **splits))
    margins = {each.number: each.margins for each in found}
    assert np.isnan(margins["11"]["IDA"]) and np.isfinite(margins["11"]["L2-PDM"])
    assert re.search(r"\| IDA \|.*not tested", findings.evidence(found))
    apart = findings.verdicts(found).partition("This package's defaults")[2]
    assert re.findall(r"\| (\d+)[abc]?\. ", apart) == ["5", "5", "5", "7", "10"]
    assert np.isfinite([margins[number]["srbct"] for number in ("2", "3", "5a", "7")]).all()
    assert np.isfinite(margins["10"]["LDA"]) and np.isnan(margins["10"]["ACC"])


def test_wrong_labels_stay_out_of_the_test_rows(module):
    (X, y), tables = datasets.load("wine"), module("studies.dirty").spoilt("wine", 5, 1)
    data = tables["wine, wrong labels"]
    for (train, test), (clean_train, clean_test) in zip(
        data.splits, tables["wine, clean"].splits, strict=True
    ):
        assert_array_equal(data.y[test], y[clean_test])
        assert_array_equal(data.X[train], X[clean_train])
        assert 0.05 < np.mean(data.y[train] != y[clean_train]) < 0.25


def test_a_table_says_when_its_kernel_classifier_is_the_stack(module):
    def table(classifiers):
        return compare("iris", "lda", classifiers, 1, cv=2, repeats=1).to_markdown()

    assert "kernel: a stack of" in table(["linear", "kernel"])
    assert "a stack of" not in table(module("studies.uci").PAPER_CLASSIFIERS)
