"""What ``bayesreduce fit`` says, draws and writes."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from report_page import Page
from sklearn.pipeline import make_pipeline

from bayesreduce import BPF, cross_validated_error, datasets, load
from bayesreduce.prepare.spectra import Spectra
from bayesreduce.report import design

QUICK = {"reducer": "lda", "classifier": "linear"}


@pytest.fixture
def fit(run):
    """Fit a table's column y by the quickest method; the result also has the JSON summary."""

    def command(table, *options):
        table.to_csv("table.csv", index=False)
        quick = [word for name, value in QUICK.items() for word in (f"--{name}", value)]
        result = run("fit", "table.csv", "-t", "y", *quick, "--json", "out.json", *options)
        result.json = json.loads(Path("out.json").read_text("utf-8"))
        return result

    return command


def shifted(labels, shift=2.0, width=6, seed=0):
    """Noise, with a marker that is higher in the last class."""
    values = np.random.default_rng(seed).normal(size=(len(labels), width)).round(4)
    table = pd.DataFrame(values).add_prefix("gene_").rename(columns={"gene_0": "marker"})
    table["marker"] += shift * np.unique(labels, return_inverse=True)[1]
    return table.assign(y=labels)


def test_the_files_hold_the_librarys_evidence(fit):
    table = shifted(np.resize(["a", "b", "c"], 90)).assign(sample_id=[f"S{row}" for row in range(90)])
    files = ("--features", "f.csv", "--predictions", "p.csv")
    summary = fit(table, "--repeats", 2, "--permutations", 4, *files).json
    model = BPF(**QUICK, random_state=0)
    expected = cross_validated_error(model, table.iloc[:, :6], table["y"], repeats=2)
    assert_allclose([summary["error"], summary["auc"]], [expected.mean, expected.auc])
    assert_allclose(summary["interval"], expected.interval)
    assert summary["beats_chance"] is True and summary["p_value"] == 1 / 5 and summary["groups"] == []
    features, rows = pd.read_csv("f.csv"), pd.read_csv("p.csv")
    assert summary["features"] == list(features["feature"]) == list(expected.features.index)
    assert features.loc[0, ["feature", "frequency", "direction"]].tolist() == ["marker", 1, "c"]
    assert rows["sample"].equals(table["sample_id"]) and rows["file_row"].tolist() == list(range(2, 92))
    assert_allclose(rows[["p_a", "p_b", "p_c"]], expected.posteriors, atol=1e-9)


def test_on_noise_nothing_is_named(fit):
    table = shifted(np.arange(60) % 2, shift=0, width=200)
    result = fit(table, "--warp", "--report", "r.html", "--features", "f.csv")
    page = Page("r.html")
    assert "no better than chance" in result.out.splitlines()[0] and "no better than chance" in page.text
    assert result.json["beats_chance"] is False and result.json["features"] == []
    assert pd.read_csv("f.csv").empty
    assert not re.search("gene_|marker", "".join([result.out, result.err, page.text, *page.images]))


def test_a_rare_class_is_the_subject_and_the_trade_at_equal_priors_is_real(fit):
    table = shifted(np.where(np.arange(1000) % 20, "alive", "died"), shift=1.8)
    result, equal = fit(table), fit(table, "--priors", "equal")
    rates, traded = (run.json["per_class"]["died"] for run in (result, equal))
    assert f"finds {rates['sensitivity']:.0%} of the 50 cases of 'died'" in result.out.splitlines()[0]
    promised = re.search(r"equal priors.* (\d+)% of 'died', with (\d+)% false", result.out).groups()
    assert_allclose(
        np.array(promised, float) / 100, [traded["sensitivity"], 1 - traded["specificity"]], atol=0.03
    )
    assert "equal priors" not in equal.out and "higher in 'died'" in result.out
    assert fit(table, "--priors", "DIED=2,alive=2").json["error"] == equal.json["error"]
    assert "950 cases of 'alive'" in fit(table, "--positive", "alive").out.splitlines()[0]


def test_the_models_options_reach_the_saved_model(fit):
    options = ("--max-features", 2, "--warp", "never", "--scatter", "ogk", "--classes", "a,b", "-o", "m")
    summary = fit(shifted(np.resize(["QC", "a", "b"], 90)), *options).json
    model = load("m")
    assert (model.estimator.warp, model.estimator.scatter, model.target) == (False, "ogk", "y")
    assert summary["n_rows"] == 60 and summary["classes"] == ["a", "b"] and summary["features"][0] == "marker"
    assert set(summary["features"]) == set(model.feature_names_in_[model.feature_importances_ > 0])
    assert len(summary["features"]) <= 2


def test_groups_are_held_out_whole_and_named(fit):
    patient = np.arange(120) // 4
    table = shifted(patient % 2).assign(who=patient, tube=np.arange(120) // 2)
    result = fit(table, "--groups", "who", "--groups", "tube", "--predictions", "p.csv")
    assert result.json["groups"] == ["who", "tube"]
    assert "120 rows in 30 groups by 'who', 'tube'; 6 features" in result.out
    assert pd.read_csv("p.csv").groupby(patient)["fold"].nunique().max() == 1


def test_a_batch_is_held_out_whole_drawn_and_never_learnt_from(fit):
    plate = np.arange(120) // 30
    table = shifted(np.arange(120) % 2).assign(plate=np.char.add("P", plate.astype(str)))
    result = fit(table, "--batch", "plate", "--predictions", "p.csv", "--report", "r.html")
    assert result.json["beats_chance"] and "plate" not in result.json["features"]
    assert pd.read_csv("p.csv").groupby(plate)["fold"].nunique().max() == 1
    assert "told apart" not in result.out and "P3" in Page("r.html").images[1]


@pytest.mark.parametrize(("n_batches", "is_evidence"), [(2, False), (20, True)])
def test_batches_of_one_class_each_are_pointed_out(fit, n_batches, is_evidence):
    plate = np.arange(120) * n_batches // 120
    result = fit(shifted(plate % 2).assign(plate=plate), "--batch", "plate")
    assert "Batch and class cannot be told apart" in result.json["verdict"] and result.json["confounded"]
    assert result.json["beats_chance"] == bool(result.json["features"]) == is_evidence


def test_a_class_alone_in_its_batch_is_named(fit):
    labels = np.r_[["lone"] * 30, np.resize(["a", "b"], 90)]
    result = fit(shifted(labels).assign(plate=np.arange(120) // 30), "--batch", "plate")
    assert "For 'lone', batch and class cannot be told apart" in result.json["verdict"]


def test_a_low_error_on_too_little_evidence_is_explained(fit):
    verdict = fit(shifted(np.arange(150) // 50, shift=6), "--ordered").json["verdict"]
    assert "no better than chance" in verdict and "too few runs of one class" in verdict


def test_categories_and_spreads_have_directions_too(fit):
    labels, rng = np.arange(300) % 2, np.random.default_rng(0)
    table = pd.DataFrame({"pulse": rng.normal(size=300) * (1 + 4 * labels), "y": labels})
    table["smoker"] = np.where(rng.random(300) < 0.05 + 0.6 * labels, "yes", "no")
    out = fit(table, "--reducer", "acc", "-d", 2, "--report", "r.html").out
    assert "'yes' points to '1'" in out and "more spread in '1'" in out
    assert re.search(r"Axis.\d\d+%[01]\.\d\dsmoker=no.[+-]0.[789]", Page("r.html").text)


def test_rows_in_time_order_are_held_out_in_blocks(fit):
    result = fit(shifted(np.arange(100) // 5 % 2), "--ordered", "--predictions", "p.csv")
    assert pd.read_csv("p.csv")["fold"].tolist() == list(1 + np.arange(100) // 20)
    assert "5 contiguous blocks" in result.out


@pytest.mark.parametrize("options", [("--snv", "--derivative"), ("--derivative", 1, "--snv")])
def test_spectra_are_corrected_by_the_saved_model(fit, run, options):
    rng, nm, labels = np.random.default_rng(0), np.arange(1100, 1180, 2), np.arange(60) % 2
    clean = np.sin(nm / 9) + 0.3 * np.outer(labels, np.exp(-(((nm - 1140) / 6) ** 2)))
    spectra = pd.DataFrame(clean + 0.02 * rng.normal(size=clean.shape), columns=nm.astype(str))
    assert fit(spectra.assign(y=labels), *options, "-o", "m").json["error"] == 0
    (5 * spectra + 0.1 * nm).iloc[:, ::-1].assign(note="x").to_csv("drifted.csv", index=False)
    expected = make_pipeline(Spectra(derivative=1), BPF(**QUICK, random_state=0)).fit(spectra, labels)
    predicted = run("predict", "m", "drifted.csv").table()
    assert_allclose(predicted[["p_0", "p_1"]], expected.predict_proba(spectra), atol=1e-6)


def test_a_long_table_is_tested_on_one_split_of_a_sample(fit, monkeypatch):
    monkeypatch.setattr(design, "MOST_ROWS", 2500)
    table = shifted(np.arange(3000) % 2)
    result = fit(table, "--predictions", "p.csv", "--report", "r.html")
    assert "one split is evidence enough: 500 rows" in result.out and "sample of 2,500" in result.out
    rows = pd.read_csv("p.csv")
    assert rows["actual"].tolist() == table["y"][rows["file_row"] - 2].tolist() and len(rows) == 500
    assert result.json["interval"][0] < 0.1587 < result.json["interval"][1]  # the Bayes error
    assert fit(table, "--folds", 3).json["n_held_out"] == 2500


def test_a_wild_cell_is_named(fit):
    table = shifted(np.arange(100) % 2)
    table.loc[7, "gene_3"] = 4100
    result = fit(table, "--reducer", "l2pdm", "-d", 1, "--folds", 2, "--report", "r.html")
    assert all("4100 in 'gene_3' (row 9)" in text for text in (result.out, Page("r.html").text))


def test_each_point_has_its_samples_name_on_top_of_it(fit):
    wine = datasets.load_frame("wine").rename(columns={"class": "y"})
    fit(wine.assign(sample_id=[f"cask {row}" for row in wine.index]), "--report", "r.html")
    page = Page("r.html")
    assert len(set(re.findall(r"cask \d+: class_\d", page.text))) == 178 and "details" in page.tags
    marks = np.array(re.findall(r'<use [^>]* x="([\d.]+)" y="([\d.]+)"', page.images[0]), float)
    assert np.abs(np.array(page.spots)[:, None] - marks).max(axis=2).min(axis=1).max() < 0.1


def test_labels_and_headers_stay_text_everywhere(fit, run):
    names = ["=1+1", "<script>x</script>", r'$\frac$ "a,b" 红']
    table = shifted(np.resize(names, 90)).rename(columns={"marker": "=<b>$_$</b>"})
    table = table.assign(id=[f"@<link>{row}" for row in range(90)], run=np.repeat(["<b>", r"$\x$"], 45))
    files = ("--report", "r.html", "--features", "f.csv", "--predictions", "p.csv")
    result = fit(table, "--batch", "run", "-o", "m", *files)
    page = Page("r.html")
    assert not page.tags & {"script", "b", "link"} and "Warning" not in result.err
    assert all(text in page.text for text in [*names, "=<b>$_$</b>", "@<link>7"])
    assert all(source.startswith("data:") for source in page.sources)
    assert r"$\frac$" in page.images[0] and not any("<script" in image for image in page.images)
    assert pd.read_csv("f.csv")["feature"][0] == "'=<b>$_$</b>"
    for rows in (pd.read_csv("p.csv"), run("predict", "m", "table.csv").table()):
        assert set(rows["predicted"]) == {"'=1+1", *names[1:]}
    assert pd.read_csv("p.csv")["sample"][0] == "'@<link>0"


@pytest.mark.parametrize("name", ["Sample Number:", "oil", "mouse"])
def test_numbered_specimens_do_not_make_noise_look_perfect(run, name):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 10))).add_prefix("x")
    table = noise.assign(**{name: np.arange(120) // 2 + 1}, kind=np.repeat(["a", "b"], 60))
    table.to_csv("noise.csv", index=False)
    summary = run("fit", "noise.csv", "-t", "kind", "--reducer", "lda", "--folds", 2).out
    assert "no better than chance" in summary and f"60 groups by '{name}'" in summary
    assert f"Left out '{name}': identifiers" in summary
