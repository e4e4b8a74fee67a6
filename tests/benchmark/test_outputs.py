import csv
import io
import json
import shutil
import subprocess
from pathlib import Path

import matplotlib
import pytest
from markdown_it import MarkdownIt
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from bayesreduce import datasets
from bayesreduce.benchmark import Comparison, compare, storage
from bayesreduce.cli import main
from bayesreduce.plots import plot_critical_difference, plot_error_by_dimension

matplotlib.use("agg")
STORED = Path(__file__).parent / "data" / "format-1.json"
AWKWARD = ["a_b & 5% #1", r"[x] \input{y} $^~ <b>|*z* `q` -- é λ 中", "=1+1"]


@pytest.fixture(scope="module")
def result():
    data = dict(zip(AWKWARD, ["wine", "iris", "bupa"], strict=True))
    reducers = {"none": "none", AWKWARD[1]: "lda", "*pca": "pca"}
    return compare(data, reducers, {"linear": "linear", AWKWARD[0]: "quadratic"}, pca=True, cv=3, repeats=1)


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["benchmark", *map(str, arguments)])
    return stop.value.code


def test_latex_escapes_cells_headers_and_captions(result):
    text = result.to_latex(caption=AWKWARD[0])
    assert text.count(r"a\_b \& 5\% \#1") >= 3 and r"\input" not in text and text.isascii()
    text, frame = (three := result.select(dataset=AWKWARD[:2])).to_latex(), three.frame
    assert text.count(r"\textbf{") == frame["best"].sum()
    assert text.count(r"\rlap{$^\dagger$}") == frame["tied"].sum()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(result, tmp_path):
    result.save(tmp_path)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "document.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0 and "Float too large" not in done.stdout, done.stdout


def test_markdown_shows_names_as_they_are(result):
    tokens = MarkdownIt().enable("table").parse(result.to_markdown(table="overview"))
    cells = [token.children for token in tokens if token.type == "inline"]
    assert set(AWKWARD) <= {"".join(part.content for part in cell) for cell in cells}
    assert {part.type for cell in cells for part in cell} == {"text", "strong_open", "strong_close"}


def test_csv_keeps_formulas_as_text(result):
    rows = list(csv.DictReader(io.StringIO(result.to_csv())))
    assert {row["dataset"] for row in rows} == {*AWKWARD[:2], "'=1+1"}
    assert float(rows[0]["error"]) == result.frame["error"][0]


def test_a_narrow_terminal_loses_no_cell(result):
    narrow = result.select(reducer="*pca").to_text(width=70)
    assert narrow.count("±") == result.select(reducer="*pca").frame["error"].count() + 1
    assert "Seed 0; bayesreduce" in narrow


def test_saving_and_loading_changes_nothing(result, tmp_path):
    result.save(tmp_path)
    loaded = Comparison.load(tmp_path)
    assert_frame_equal(loaded.frame, result.frame)
    assert loaded.to_latex() == result.to_latex() and loaded.settings == result.settings


def test_a_stored_file_of_format_1_still_loads():
    stored = Comparison.load(STORED)
    assert list(stored.frame["status"]) == ["ok"] * 5 + ["not applicable"]
    assert_allclose(stored.frame["error"][:5], [0.020005, 0.020005, 0.020005, 0.330425, 0.341944], atol=1e-6)
    assert "‡: kept at" in stored.to_markdown() and stored.frame["auc"].isna().all()
    assert stored.ranks(n_components=2).frame["capped"].sum() == 1
    assert "not measured" in stored.to_text(metric="auc")


def test_other_files_are_refused(tmp_path):
    for text, message in [
        ("[1]", "not a saved"),
        (json.dumps({"kind": storage.KIND, "format": 2}), "format 2.*Upgrade"),
    ]:
        (tmp_path / "other.json").write_text(text)
        with pytest.raises(ValueError, match=message):
            Comparison.load(tmp_path / "other.json")


def test_ranks_leave_out_incomplete_methods(result):
    ranking = result.ranks()
    n_methods = len(ranking.frame)
    assert (n_methods, ranking.n_left_out) == (16, 4)  # LDA has no second axis on bupa
    assert ranking.frame["mean_rank"].sum() == pytest.approx(n_methods * (n_methods + 1) / 2)


def test_plots_show_the_frames_numbers(result):
    ax = plot_error_by_dimension(result, AWKWARD[0], "linear")
    expected = result.select(dataset=AWKWARD[0], reducer="*pca", classifier="linear", pca=False).frame[
        "error"
    ]
    assert_allclose(ax.containers[-1][0].get_ydata().astype(float), 100 * expected)
    ax = plot_critical_difference(result, most=6)
    expected = result.ranks(n_components=2).frame["mean_rank"][:6]
    assert_allclose([line.get_xdata()[0] for line in ax.lines[:6]], expected)
    with pytest.raises(ValueError, match="at least two data sets"):
        plot_critical_difference(result.select(dataset="=1+1"))


def test_the_command_writes_everything_and_resumes(tmp_path, capsys):
    datasets.load_frame("wine").to_csv(tmp_path / "cellar.csv", index=False)
    command = [
        tmp_path / "cellar.csv",
        "iris",
        "--target",
        "class",
        "--reducers",
        "lda,pca",
        "--classifiers",
        "linear",
    ]
    command += ["--repeats", 1, "--out", tmp_path / "out"]
    assert run(*command) == 0 and all((tmp_path / "out" / name).stat().st_size for name in storage.OUTPUTS)
    first = capsys.readouterr()
    assert run(*command) == 0
    second = capsys.readouterr()
    assert "cellar (K=3, D=13, N=178)" in first.out and first.out == second.out and "Reused 40" in second.err


def test_the_command_spares_files_that_it_did_not_write(tmp_path, capsys):
    (tmp_path / "tables.tex").write_text("my thesis")
    assert run("iris", "--out", tmp_path) == 1 and "tables.tex" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["my thesis"]


def test_quick_gives_an_overview_and_then_the_grid(capsys):
    assert run("iris", "--quick", "--folds", 2) == 0
    table = capsys.readouterr().out
    assert table.index("tuned SVM") < table.index("forest") < table.index("iris (K=3")
    assert all(name in table for name in ("LDA, d=2", "L2-PDM, d=2", "BPF, d chosen", "quadratic"))
    assert "failed" not in table
