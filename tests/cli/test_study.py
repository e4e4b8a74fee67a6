"""Sample sheets, covariates, pairs, thresholds, specimens and cohorts, through the command."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from report_page import Page
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bayesreduce import BPF, load, save
from bayesreduce.cli.console import compilation_notice
from bayesreduce.report import baselines

QUICK = ("--reducer", "lda", "--classifier", "linear")


def summary(run, *arguments):
    result = run(*arguments, "--json", "out.json")
    result.json = json.loads(Path("out.json").read_text("utf-8"))
    return result


def fit(run, table, *options):
    table.to_csv("table.csv", index=False)
    return summary(run, "fit", "table.csv", "-t", "y", "-o", "m", *options)


def lipids(n, seed=0, width=5):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, width)).round(4)).add_prefix("lipid_")


def study(n, effect, seed=0, is_number=False):
    """lipid_0 only follows age; lipid_1 has an effect of its own."""
    rng, table = np.random.default_rng(seed + 100), lipids(n, seed)
    table["age"] = rng.normal(size=n).round(3)
    table["lipid_0"] += 2 * table["age"]
    risk = 1.5 * table["age"] + effect * table["lipid_1"] + rng.normal(size=n)
    return table.assign(y=risk.round(3) if is_number else np.where(risk > 0, "case", "control"))


@pytest.mark.parametrize("is_number", [False, True])
@pytest.mark.parametrize("effect", [0, 1.5])
def test_markers_are_named_only_if_they_add_to_the_covariates(run, effect, is_number):
    options = ("--covariates", "AGE", "--max-features", 2, "--folds", 3, "--features", "f.csv")
    table = study(200, effect, is_number=is_number)
    result = fit(run, table, *options, *(() if is_number else QUICK), "--report", "r.html")
    added, page = result.json["added_value"], Page("r.html")
    assert added["low"] < added["difference"] < added["high"] and result.json["beats_chance"]
    assert (added["p_value"] < 0.05) == bool(effect) == ("add nothing" not in result.out)
    everything = "".join([result.out, result.err, page.text, *page.images, Path("f.csv").read_text("utf-8")])
    assert ("lipid_" in everything) == ("lipid_1" in result.json["features"]) == bool(effect)
    assert "age" in result.json["features"]


def test_a_plate_is_adjusted_for_by_the_saved_model(run):
    table, plate = lipids(120).assign(y=np.arange(120) % 2), np.arange(120) // 2 % 3
    table["lipid_0"] += 3 * table["y"] + np.array([0, 40, 10])[plate]
    result = fit(run, table.assign(plate=plate + 1), "--adjust", "plate", *QUICK)
    assert result.json["auc"] > 0.95 and "each level of 'plate'" in result.err
    assert "plate" not in result.json["features"] and result.json["n_features"] == 5
    assert np.mean(run("predict", "m", "table.csv").table()["predicted"] == table["y"]) > 0.9
    table.assign(plate=9).to_csv("new.csv", index=False)
    assert "mean adjustment" in run("predict", "m", "new.csv").err
    table.to_csv("new.csv", index=False)
    assert "no column 'plate'" in run("predict", "m", "new.csv", status=1).err


def test_a_covariate_is_never_adjusted(run):
    fit(run, table := study(100, 1.5), "--covariates", "age", "--adjust", "age", *QUICK)
    corrected = load("m").corrected(table)
    assert corrected["age"].equals(table["age"]) and abs(corrected["lipid_0"].corr(table["age"])) < 1e-9


def pairs(n_subjects, seed=0):
    who = np.arange(2 * n_subjects) % n_subjects
    table = lipids(len(who), seed) + 20 * lipids(n_subjects, seed + 1).to_numpy()[who]
    table["lipid_0"] += 3 * (after := np.arange(len(who)) >= n_subjects)
    return table.assign(who=[f"P{j}" for j in who], y=np.where(after, "after", "before"))


def test_each_subject_is_its_own_control(run):
    result = fit(run, table := pairs(30), "--paired", "who", *QUICK, "--predictions", "p.csv")
    assert result.json["auc"] > 0.95 and result.json["groups"] == ["who"]
    assert pd.read_csv("p.csv").groupby(table["who"])["fold"].nunique().max() == 1
    pairs(300, seed=5).to_csv("new.csv", index=False)  # more rows than any sample of them that is looked at
    cohort = summary(run, "evaluate", "m", "new.csv", "-t", "y").json
    assert cohort["auc"] > 0.95 and cohort["n_groups"] == 300 and cohort["shifted"] == {}
    assert np.mean(run("predict", "m", "new.csv").table()["predicted"] != pairs(300)["y"]) == pytest.approx(
        cohort["error"]
    )
    table[1:].to_csv("new.csv", index=False)
    assert "'P0' of 'who' has only one (row 31)" in run("predict", "m", "new.csv", status=1).err
    table.drop(columns="who").to_csv("new.csv", index=False)
    assert "no column 'who'" in run("predict", "m", "new.csv", status=1).err
    table.assign(y=np.arange(60) % 2).to_csv("new.csv", index=False)
    assert "constant within" in run("fit", "new.csv", "-t", "y", "--paired", "who", status=1).err


def test_the_threshold_is_saved_and_applied(run):
    result = fit(run, study(300, 0), "--sensitivity", 0.95, *QUICK, "--predictions", "p.csv")
    cut, held_out = result.json["threshold"], pd.read_csv("p.csv").query("actual == 'case'")["p_case"]
    assert np.mean(held_out >= cut - 1e-12) >= 0.95 > np.mean(held_out > cut + 1e-12)
    assert 0.9 < result.json["threshold_rates"]["sensitivity"]["rate"] < 1 and cut < 0.4
    (new := study(400, 0, seed=1)).to_csv("new.csv", index=False)
    answers = run("predict", "m", "new.csv").table()
    assert (answers["predicted"] == "case").equals(answers["p_case"] >= cut)
    assert load("m").predict(new).tolist() == answers["predicted"].tolist()
    cohort = summary(run, "evaluate", "m", "new.csv", "-t", "y")
    found = np.mean(answers["predicted"][new["y"] == "case"] == "case")
    assert cohort.json["per_class"]["case"]["sensitivity"] == pytest.approx(found)
    assert "at its saved threshold" in cohort.out


@pytest.mark.parametrize("is_number", [False, True])
def test_a_specimen_gets_the_mean_of_its_rows(run, is_number):
    fit(
        run,
        study(80, 1, is_number=is_number),
        "--folds",
        2,
        *(() if is_number else ("--sensitivity", 0.9, *QUICK)),
    )
    new = study(30, 1, seed=1).assign(tube=np.resize(["c", "a", "b"], 30), site="x", scan=range(30))
    new.to_csv("new.csv", index=False)
    rows = run("predict", "m", "new.csv").table().groupby(new["tube"], sort=False)
    merged = run("predict", "m", "new.csv", "--by", "tube", "--keep", "site,scan").table().set_index("tube")
    numbers = ["predicted", "low", "high"] if is_number else ["p_case", "p_control"]
    assert list(merged.index) == ["c", "a", "b"] and merged["novel"].equals(rows["novel"].any())
    assert_allclose(merged[numbers], rows[numbers].mean())
    assert (merged["site"] == "x").all() and merged["scan"].isna().all()
    if not is_number:
        assert (merged["predicted"] == "case").equals(merged["p_case"] >= load("m").threshold[1])


@pytest.mark.parametrize("as_array", [False, True])
def test_a_cohort_gets_the_usual_metrics_and_its_shift_is_named(run, as_array):
    old, new = study(200, 1), study(150, 1, seed=1)
    new["lipid_1"] += 3
    X, rows = (table.iloc[:, :6].to_numpy() if as_array else table.iloc[:, :6] for table in (old, new))
    save(model := BPF("lda", random_state=0).fit(X, old["y"]), "m")
    new.assign(y=new["y"].str.upper(), patient_id=np.arange(150) // 2).to_csv("new.csv", index=False)
    options = ("--groups", "patient_id", "--drop", "patient_id") if as_array else ()
    result = summary(run, "evaluate", "m", "new.csv", "-t", "y", "--report", "r.html", *options)
    p_case, is_case = model.predict_proba(rows)[:, 0], new["y"] == "case"
    assert result.json["auc"] == pytest.approx(roc_auc_score(is_case, p_case))
    assert result.json["brier"] == pytest.approx(brier_score_loss(is_case, p_case))
    assert list(result.json["shifted"]) == ["x1" if as_array else "lipid_1"]
    assert result.json["groups"] == ["patient_id"] and "The cohort has shifted" in Page("r.html").text
    new.assign(y="other").to_csv("new.csv", index=False)
    assert (
        "'other', which the model does not know" in run("evaluate", "m", "new.csv", "-t", "y", status=1).err
    )


def test_a_number_has_its_verdict_and_intervals(run):
    table, new = study(150, 1, is_number=True), study(300, 1, seed=1, is_number=True)
    result = fit(run, table, "--folds", 3, "--predictions", "p.csv", "--features", "f.csv")
    rows = pd.read_csv("p.csv")
    assert result.json["rmse"] == pytest.approx(np.sqrt(np.mean((rows["predicted"] - table["y"]) ** 2)))
    assert result.json["interval"][0] < 1 < result.json["interval"][1] and result.json["r2"] > 0.6
    assert "PLS regression" in result.out and 0.85 < result.json["baseline"]["rmse"] < 1.2
    own = pd.read_csv("f.csv", index_col="feature").loc["age"]
    assert (
        own["correlation"] == pytest.approx(table["age"].corr(table["y"], "spearman")) and own["fdr"] < 1e-6
    )
    new.to_csv("new.csv", index=False)
    answers = run("predict", "m", "new.csv").table()
    assert 0.8 < new["y"].between(answers["low"], answers["high"]).mean() < 0.98
    cohort = summary(run, "evaluate", "m", "new.csv", "-t", "y", "--report", "r.html").json
    assert cohort["r2"] == pytest.approx(load("m").score(new, new["y"]))


def test_a_number_that_is_noise_names_nothing(run):
    result = fit(run, lipids(60).assign(y=lipids(60, 1)["lipid_0"]), "--folds", 3, "--report", "r.html")
    assert "no better than chance" in result.out.splitlines()[0] and result.json["features"] == []
    assert "lipid" not in result.out + Page("r.html").text


def test_a_target_that_could_be_either_is_named_as_such(run):
    table = lipids(80)
    table["y"] = table["lipid_0"].round().clip(-1, 1) + 2
    result = fit(run, table, *QUICK)
    assert "--task number" in result.err and result.json["task"] == "class"
    assert fit(run, table, "--task", "number", "--folds", 2).json["r2"] > 0.5


@pytest.mark.parametrize(
    ("cell", "options", "message"),
    [
        ("inf", "", "'y' has an infinite value in row 5"),
        ("high", "", "must hold numbers"),
        ("<0.1", "", "a bound such as <LOD, and no number, in row 5"),
        (1, "-t lipid_0", "one target"),
        (1, "--priors equal --sensitivity 0.9", "--priors and --sensitivity cannot be used"),
        (1, "--sensitivity 95", "such as 0.95"),
        (1, "--skip-rows 5-", "at least"),
        (1, "--covariates y", "'y' is the target"),
        (1, "--covariates age --drop age", "'age' is dropped"),
        (1, "--task number --classes 1", "--classes chooses among classes"),
    ],
)
def test_a_bad_number_or_option_is_named(run, cell, options, message):
    table = study(40, 1, is_number=True).astype({"y": object})
    table.loc[3, "y"] = cell
    table.to_csv("table.csv", index=False)
    assert message in run("fit", "table.csv", "-t", "y", *options.split(), status=1).err


def test_a_constant_or_a_text_is_no_number(run):
    lipids(40).assign(y=2.5).to_csv("table.csv", index=False)
    assert "constant (2.5)" in run("fit", "table.csv", "-t", "y", "--task", "number", status=1).err
    assert "must hold numbers" in run("fit", "iris.csv", "-t", "species", "--task", "number", status=1).err
    assert "one target" in run("fit", "iris.csv", "-t", "1,2", status=1).err


def test_the_terminal_and_the_page_give_one_account_of_the_axes_and_the_panel(run):
    options = ("--max-features", 3, "--report", "r.html", "--features", "f.csv")
    result = summary(run, "fit", "iris.csv", "-t", "species", *QUICK, "-o", "m", *options)
    first, page = result.json["axes"][0], Page("r.html").text
    words = ", ".join(f"{name} {value:+.2f}" for name, value in first["columns"].items())
    assert first["stability"] > 0.95 and abs(first["columns"]["petal length"]) > 0.9
    shared = [words, "The classes overlap by", "The panel to publish", load("m").method_]
    assert all(text in result.out and text in page for text in shared)
    assert set(pd.read_csv("f.csv").query("in_panel")["feature"]) == set(result.json["features"])


def test_the_baselines_are_the_usual_models():
    X, y = lipids(30, width=50).to_numpy() * np.arange(1, 51), np.arange(30) % 3
    fitted = baselines.LogisticBaseline().fit(X, y)
    usual = make_pipeline(StandardScaler(), LogisticRegression(C=fitted.regression_.C)).fit(X, y)
    assert_allclose(fitted.predict_proba(X + 1), usual.predict_proba(X + 1), atol=2e-3)
    for scale in (0, 1):
        slopes, intercepts = baselines._pls_path(X, X[:, 0] + y, scale)
        usual = PLSRegression(4, scale=bool(scale)).fit(X, X[:, 0] + y)
        assert_allclose((X + 1) @ slopes[:, 3] + intercepts[3], usual.predict(X + 1), atol=1e-8)


def test_the_command_says_once_why_it_waits_while_it_compiles(capsys):
    from numba import njit

    double = njit(lambda x: 2 * x)
    with compilation_notice():
        double(1), double(1.0)
    with compilation_notice():
        double(2)
    assert capsys.readouterr().err.count("Compiling") == 1
