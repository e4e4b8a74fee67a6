"""A reducer as the reference at every dimension and classifier, on made-up scores."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import wilcoxon

from bayesreduce.benchmark import Comparison, holm

SETS, CLASSIFIERS = [f"set {i}" for i in range(7)], ["linear", "quadratic", "knn"]
LAYOUTS = ["overview", "grid", "stacked", "dimensions"]


def made_up(more=()):
    """Four reducers on seven sets. The first set has two classes, so LDA has one axis there."""
    methods = [(r, d, c) for r in ("Mine", "lda", "acc", "pca") for d in (1, 2, 3) for c in CLASSIFIERS]
    rows = [(name, split, *method) for name in SETS for split in range(4) for method in [*methods, *more]]
    folds = pd.DataFrame(rows, columns=["dataset", "split", "reducer", "n_components", "classifier"])
    folds["error"] = np.random.default_rng(0).uniform(0.1, 0.2, len(folds)) + 0.3 * (
        folds["reducer"] == "pca"
    )
    folds = folds.assign(pca=False, n_train=80, n_test=20, test_ratio=0.25, status="ok", reason="")
    refused = (folds["dataset"] == SETS[0]) & (folds["reducer"] == "lda") & (folds["n_components"] > 1)
    folds.loc[refused, ["error", "status", "reason"]] = np.nan, "not applicable", "See the number of classes."
    facts = pd.DataFrame({"dataset": SETS, "K": [2] + [4] * 6, "D": 9, "PC": 9, "N": 100, "groups": None})
    return Comparison(folds, facts.assign(notes=""), {"splits": "4 folds", "seed": 0, "versions": {}})


@pytest.fixture(scope="module")
def result():
    return made_up()


def errors(result, reducer, d, classifier):
    return (
        result.select(reducer=reducer, n_components=d, classifier=classifier)
        .folds.groupby("dataset")["error"]
        .mean()
    )


def rows_of(block):
    return {row[0].text: row[1:] for row in block.rows}


def test_each_setting_is_paired_with_the_same_setting(result):
    record = result.against(reducer="Mine")
    assert len(record) == 27 and set(record["reference"]) == {"Mine"}
    assert record["n_components"].equals(record["reference_n_components"])
    assert list(record["classifier"]) == list(record["reference_classifier"])
    assert_allclose(record["p_value"], holm(record["p_unadjusted"]))
    for row in record[record["classifier"] == "knn"].itertuples():
        other = errors(result, row.reducer, row.n_components, "knn").fillna(errors(result, "lda", 1, "knn"))
        lead = other - errors(result, "Mine", row.n_components, "knn")
        assert (row.wins, row.ties, row.losses) == ((lead > 0).sum(), 0, (lead < 0).sum())
        assert row.p_unadjusted == pytest.approx(wilcoxon(lead).pvalue)


def test_a_block_of_the_table_is_the_table_of_that_slice(result):
    whole = result.table(reference="Mine", average="rank")
    part = result.select(n_components=2, classifier="knn")
    sliced = part.table(reference="Mine", average="rank")
    found = rows_of(next(block for block in whole.blocks if block.heading == "5-NN, d=2"))
    expected = rows_of(sliced.blocks[0]) | rows_of(sliced.blocks[1])
    assert found.pop("Holm's p") != expected.pop("Holm's p")
    assert found == expected and whole.header == sliced.header
    assert found["Wins/ties/losses of Mine"][3].text == "7/0/0" and found[SETS[1]][3].mark == "•"
    assert found["Unadjusted p"][3].text == "0.016" and "‡" in found[SETS[0]][1].mark
    ranks = part.ranks().frame.set_index("reducer")["mean_rank"][["Mine", "lda", "acc", "pca"]]
    assert [entry.text for entry in found["Mean rank"]] == [f"{rank:.2f}" for rank in ranks]
    means = rows_of(part.table("overview", digits=4).blocks[1])["Mean"]
    assert means[0].text == f"{100 * errors(result, 'Mine', 2, 'knn').mean():.4f}"


def test_methods_without_a_setting_meet_each_and_no_layout_loses_a_cell():
    result = made_up([("none", None, "knn"), ("forest", None, "own"), ("nca", 5, "knn")])
    counts = result.against(reducer="Mine")["reducer"].value_counts()
    assert (counts["none"], counts["forest"], "nca" in counts) == (3, 9, False)
    for layout in LAYOUTS:
        for reference, cells in ((None, 39), ("Mine", 48)):
            table = result.table(layout, reference=reference)
            assert (
                sum("±" in e.text for block in table.blocks for row in block.rows for e in row) == 7 * cells
            )
    assert "no such pair: NCA" in result.to_markdown(table="against", reference="Mine")


def test_dimensions_go_into_columns_where_that_saves_floats(result):
    text = result.to_latex(caption="Errors")
    assert text.count(r"\begin{table}") == 1 < result.to_latex(table="grid").count(r"\begin{table}")
    assert text == result.to_latex(table="dimensions", caption="Errors")
    assert r"\caption{Errors}" in text and r"mean \ensuremath{\pm} standard deviation over 4 folds" in text
    with_spread, bare = (result.to_latex(reference="Mine", spread=each) for each in (True, False))
    assert (with_spread.count(r"\begin{table}"), bare.count(r"\begin{table}")) == (2, 1)
    assert with_spread.count(r"\pm") > 7 * 36 and "Wins/ties/losses of Mine" in with_spread


def test_showing_lda_at_one_axis_leaves_the_measurements_alone():
    result, untouched = made_up(), made_up()
    assert "n/a" not in result.to_text() and "‡" in result.to_text()
    assert_frame_equal(result.folds, untouched.folds)
    assert (result.frame["status"] == "not applicable").sum() == 6
    with pytest.raises(ValueError, match="average is"):
        result.table(average="median")
