"""Records against a reference, ranks at one dimension, and tables that go into a paper unedited."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy.stats import wilcoxon

from bayesreduce import datasets
from bayesreduce.benchmark import Comparison, compare, corrected_t_test, holm, latex
from bayesreduce.plots import plot_critical_difference, plot_error_by_dimension

FIVE = ["Mine", "lda", "acc", "ida", "nca"]
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


def made_up(reducers=FIVE, dimensions=(2,), classifiers=("kernel",), seed=0):
    """Errors on twelve sets, which grow by three points from one reducer to the next."""
    levels = {"dataset": datasets.LOOG_DUIN, "split": range(10), "reducer": reducers}
    levels |= {"n_components": dimensions, "classifier": classifiers}
    folds = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    noise = np.random.default_rng(seed).uniform(0.1, 0.2, len(folds))
    folds["error"] = noise + 0.03 * folds["reducer"].map(list(reducers).index)
    folds = folds.assign(pca=False, n_train=80, n_test=20, test_ratio=0.25, status="ok")
    facts = pd.DataFrame({"dataset": datasets.LOOG_DUIN, "K": 4, "D": 9, "PC": 9, "N": 100, "groups": None})
    described = {"splits": "2 rounds of 5-fold stratified cross-validation", "seed": 0, "versions": {}}
    return Comparison(folds, facts.assign(notes=""), described | {"reducers": [], "classifiers": {}})


def compiled(body, folder):
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (folder / "a.tex").write_text(f"{preamble}\n{body}\n\\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "a.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def measured():
    reducers = {"lda": "lda", "pca": "pca", "none": "none", "Lone": "acc@1", "Wide": "acc@5"}
    return compare(["iris", "bupa", "wine"], reducers, "linear", 2, cv=3, repeats=1)


@settings(derandomize=True, deadline=None, max_examples=4)
@given(st.integers(0, 1000))
def test_records_are_signs_and_wilcoxons_test_with_holm(seed):
    result = made_up(seed=seed)
    means = result.frame["error"].to_numpy().reshape(12, 5)
    others, record = np.delete(means, 1, axis=1), result.against(reducer="lda")
    assert list(record["reducer"]) == ["Mine", "acc", "ida", "nca"] and not record["ties"].any()
    assert_array_equal(record["wins"], (means[:, [1]] < others).sum(axis=0))
    assert_array_equal(record["losses"], 12 - record["wins"])
    assert_allclose(record["p_value"], holm([wilcoxon(means[:, 1], each).pvalue for each in others.T]))


def test_records_count_ties_and_skip_missing_scores(measured):
    record = measured.against(reducer="lda").set_index("reducer")
    assert record[["wins", "ties", "losses"]].sum(axis=1).tolist() == [3, 3, 3, 2]
    twins = compare(["iris", "wine"], {"a": "lda", "b": "lda"}, "linear", 1, cv=2, repeats=1)
    assert twins.against(reducer="a")[["wins", "ties", "losses", "p_value"]].iloc[0].tolist() == [0, 2, 0, 1]


def test_the_reference_is_one_reducer():
    result = made_up(dimensions=(1, 2))
    with pytest.raises(ValueError, match=r"5 match.*reducer="):
        result.against(n_components=2)
    with pytest.raises(ValueError, match="No cell matches"):
        result.against(reducer="mine")
    assert len(result.against(reducer="Mine", n_components=2)) == 9


def test_a_table_with_a_reference_marks_differences_from_it():
    result = made_up()
    *rows, _, records, _, _ = (row for block in result.table(reference="acc").blocks for row in block.rows)
    marks = [{row[column].mark for row in rows} - {""} for column in (1, 3, 5)]
    assert marks == [{"◦"}, set(), {"•"}]
    assert [records[column].text for column in (1, 3, 5)] == ["0/0/12", "", "12/0/0"]
    assert "| Mine | 0 | 0 | 12 |" in result.to_markdown(table="against", reference="acc")


def test_more_cells_do_not_hide_a_clear_loss_behind_a_dagger():
    few, many = (made_up(FIVE, classifiers=["a", *more]) for more in ([], map(str, range(9))))
    for result in (few, many):
        differences = result.folds["error"].to_numpy().reshape(12, 10, -1).transpose(0, 2, 1)
        best = differences[np.arange(12), differences.mean(axis=2).argmin(axis=1)]
        alone = [corrected_t_test(each, 0.25).p_value for each in np.vstack(differences - best[:, None])]
        assert_array_equal(result.frame["tied"], (np.array(alone) >= 0.05) & ~result.frame["best"])


def test_lda_is_ranked_at_the_axes_that_it_can_have(measured, tmp_path):
    at_one = compare("bupa", "lda", "linear", 1, cv=3, repeats=1).frame["error"].item()
    lda = measured.select(reducer="lda").frame
    assert list(lda["status"]) == ["ok", "not applicable", "ok"]
    measured.save(tmp_path)
    for result in (measured, measured.select(n_components=[2, None]), Comparison.load(tmp_path)):
        ranked = result.ranks(n_components=2).frame.set_index("reducer")
        assert ranked["capped"].to_dict() == {"lda": True, "pca": False, "none": False}
        assert ranked["error"]["lda"] == pytest.approx(lda["error"].fillna(at_one).mean())


def test_the_diagram_has_one_dimension_and_names_the_rest(measured):
    ax = plot_critical_difference(measured, ax=Figure().add_subplot())
    assert "d=2" in ax.get_title() and any(text.get_text().startswith("LDA‡") for text in ax.texts)
    assert all(words in ax.get_xlabel() for words in ("min(d, K - 1)", "Lone, d=1", "Wide, d=5"))


def test_each_method_keeps_its_own_colour_and_marker(measured):
    def styles(ax):
        lines = [bars[0] for bars in ax.containers] + [line for line in ax.lines if line.get_markevery()]
        return [(line.get_color(), line.get_marker()) for line in lines]

    ax = plot_error_by_dimension(made_up([f"m{i}" for i in range(20)]), ax=Figure().add_subplot())
    assert [len(set(each)) for each in zip(*styles(ax), strict=True)] == [20, 20]
    assert "standard deviation" in ax.get_legend().get_title().get_text()
    every = styles(plot_error_by_dimension(measured, "wine", ax=Figure().add_subplot()))
    alone = styles(plot_error_by_dimension(measured.select(reducer="pca"), "bupa", ax=Figure().add_subplot()))
    assert alone == every[1:2]
    assert alone[0] in styles(plot_critical_difference(measured, ax=Figure().add_subplot()))


def test_what_the_headers_share_is_said_once_and_empty_columns_go(measured):
    text = made_up().to_latex()
    assert text.count("d=2") == text.count("kernel") == 1
    table = measured.select(dataset="iris").table("overview")
    assert not any("Wide" in name for name in table.header) and any(
        "n/a (Wide" in each for each in table.notes
    )


def test_digits_transposition_label_and_caption():
    result = made_up()
    table, turned = (
        result.table("overview", digits=3, transpose=each, average=None) for each in (False, True)
    )
    cells = [pd.DataFrame([row[1:] for row in each.blocks[0].rows], dtype=object) for each in (table, turned)]
    assert_frame_equal(cells[0].T, cells[1])
    assert turned.header[1:] == list(datasets.LOOG_DUIN)
    assert table.blocks[0].rows[0][1].text.startswith(f"{100 * result.frame['error'][0]:.3f} ± ")
    assert r"\caption{\$d\$}" + "\n" + r"\label{tab:a_1}" in result.to_latex(caption="$d$", label="tab:a_1")
    assert r"\caption{$d$}" in result.to_latex(caption="$d$", escape_caption=False)
    with pytest.raises(ValueError, match="A label"):
        result.to_latex(label=r"a}\input{b")


@needs_latex
def test_five_methods_on_twelve_sets_fit_one_page(tmp_path):
    three = ("linear", "quadratic", "kernel")
    results = [made_up(FIVE, d, c) for d in ((2,), (1, 2)) for c in (three[:1], three)]
    texts = [result.to_latex() for result in results] + [results[0].to_latex(reference="Mine")]
    assert [text.count(r"\begin{table}") for text in texts] == [1] * 5
    long = results[-1].to_latex(table="grid")
    assert not re.search("Float too large|Overfull", compiled(r"\clearpage".join([*texts, long]), tmp_path))


@needs_latex
def test_every_character_compiles(tmp_path):
    characters = "".join(map(chr, range(0x2600))) + "中😀"
    pieces = (latex.escape(characters[start : start + 50]) for start in range(0, len(characters), 50))
    assert "Missing character" not in compiled("\\par ".join(pieces), tmp_path)
