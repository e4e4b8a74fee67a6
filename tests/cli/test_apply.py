"""predict, transform and outliers as a user runs them."""

import csv
import io
import signal
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from bayesreduce import BPF, LDA, LinearBayes, datasets, load, save
from bayesreduce.cli.output import CsvWriter
from bayesreduce.io.tables import delimited
from bayesreduce.tabular import TableEncoder, TableModel

X, y = datasets.load("iris", as_frame=True)
X = X.set_axis(["sepal length", "sepal width", "petal length", "petal width"], axis=1)
IRIS = X.assign(species=y)
QUICK = ("--reducer", "lda", "--classifier", "linear")


def test_predict_and_transform_match_the_library_across_blocks(run, model, monkeypatch):
    monkeypatch.setattr(delimited, "PIECE_CHARACTERS", 128)
    new = IRIS.copy()
    new.iloc[7, 0], new.iloc[9, :4] = np.nan, 100
    new.iloc[:, ::-1].rename(columns=str.upper).assign(id="007").to_csv("new.csv", index=False)
    result = run("predict", model, "new.csv", "--keep", "id")
    table = result.table()
    assert list(table) == ["predicted", "p_setosa", "p_versicolor", "p_virginica", "novel", "id"]
    assert table["predicted"].tolist() == load(model).predict(new).tolist()
    assert_allclose(table.filter(regex="^p_"), load(model).predict_proba(new), atol=1e-12)
    assert table["novel"][9] and table["novel"].sum() < 10
    assert result.out.endswith(",007\n") and "1 missing value in 'SEPAL LENGTH'" in result.err
    assert run("transform", model, "new.csv", "--out", "axes.csv").out == ""
    assert_allclose(pd.read_csv("axes.csv")[["axis_1", "axis_2"]], load(model).transform(new))


def test_output_lines_up_with_an_input_that_has_empty_rows(run, model, tmp_path):
    lines = IRIS[::50].to_csv(index=False).splitlines()
    (tmp_path / "new.csv").write_text("\n".join([*lines[:2], ",,,,", *lines[2:], ",,,,"]))
    labels = [line.split(",")[0] for line in run("predict", model, "new.csv").out.splitlines()]
    assert labels == ["predicted", "setosa", "", "versicolor", "virginica"]


def test_gaps_and_categories_from_fit_to_predict(run):
    table = IRIS.assign(site=np.resize(["north", "south", "NA"], 150))
    table.iloc[::30, 1] = np.nan
    table.to_parquet("train.parquet")
    assert (
        "5 missing values in 'sepal width'"
        in run("fit", "train.parquet", "-t", "species", *QUICK, "-o", "m").err
    )
    new = table.assign(site=np.resize(["North", "east"], 150))
    new.to_excel("new.xlsx", index=False)
    result = run("predict", "m", "new.xlsx")
    assert_allclose(result.table().filter(regex="^p_"), load("m").predict_proba(new))
    assert "does not know 'east'" in result.err


def test_a_file_without_a_header_predicts_with_or_without_its_target(run):
    IRIS[["species", *X]].to_csv("iris.data", index=False, header=False)
    X.to_csv("new.data", index=False, header=False)
    run("fit", "iris.data", "--target", 1, *QUICK, "--out", "m")
    assert run("predict", "m", "iris.data").out == run("predict", "m", "new.data").out


@pytest.mark.parametrize("rows", [X, X.to_numpy()], ids=["names", "no names"])
@pytest.mark.parametrize("estimator", [BPF("lda", random_state=0), make_pipeline(LDA(), SVC())], ids=str)
def test_a_model_saved_from_python_predicts(run, estimator, rows):
    save(estimator.fit(rows, y), "m")
    assert run("predict", "m", "iris.csv").table()["predicted"].tolist() == estimator.predict(rows).tolist()


@pytest.mark.parametrize(
    "options", [("--formula", "STACK.LOSS ~ ."), ("--target", "last", "--method", "lts")]
)
def test_outliers_of_a_regression(run, options):
    datasets.load_frame("stackloss").to_csv("stackloss.csv", index=False)
    table = run("outliers", "stackloss.csv", *options).table()
    assert table["observation"][table["outlier"]].tolist() == [1, 3, 4, 21]


def test_outliers_on_all_columns(run):
    hbk = datasets.load_frame("hbk").iloc[:, :3].assign(site=np.resize(["a", "b"], 75))
    hbk.iloc[40, 0] = np.nan
    hbk.to_csv("hbk.csv")
    result = run("outliers", "hbk.csv")
    verdicts = result.table()["outlier"]
    assert verdicts[:14].all() and verdicts[14:].sum() <= 1 and pd.isna(verdicts[40])
    assert "No verdict on 1 row with missing values (row 42)" in result.err


@pytest.fixture
def clinic(run):
    rng = np.random.default_rng(0)
    is_ill = np.arange(120) % 3 == 0
    marker = rng.lognormal(2 * is_ill, 0.5).round(2)
    table = pd.DataFrame(
        {
            "marker": np.where(marker < 1.5, "<LOD", marker.astype(str)),
            "age": pd.Series(rng.normal(50 + 5 * is_ill, 9).round(1)).mask(rng.random(120) < 0.1),
            "region": pd.Categorical(np.where(is_ill ^ (rng.random(120) < 0.2), "NA", "EU")),
            "smoker": rng.random(120) < 0.2 + 0.4 * is_ill,
            "seen": pd.date_range("2024-01-01", periods=120),
        }
    )
    table.assign(id=[f"S{i}" for i in range(120)]).to_csv("clinic.csv", index=False)
    return table, np.where(is_ill, "ill", "well")


@pytest.mark.parametrize(
    "estimator",
    [
        BPF("lda"),
        TableModel(LinearBayes()),
        make_pipeline("passthrough", TableEncoder(), LinearBayes()),
        FixedThresholdClassifier(BPF("lda", max_features=2), threshold=0.9),
        TunedThresholdClassifierCV(BPF("lda"), cv=2),
        CalibratedClassifierCV(BPF("lda"), cv=2),
        VotingClassifier(
            [("a", BPF("lda", max_features=1)), ("b", TableModel(LinearBayes()))], voting="soft"
        ),
        GridSearchCV(FixedThresholdClassifier(BPF("lda")), {"threshold": [0.3]}, cv=2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_a_model_of_mixed_columns_predicts_from_a_file_as_from_the_table(run, clinic, estimator):
    save(estimator.fit(*clinic), "m")
    answers = run("predict", "m", "clinic.csv").table()
    assert_allclose(answers.filter(regex="^p_"), estimator.predict_proba(clinic[0]), atol=1e-9)
    assert answers["predicted"].tolist() == estimator.predict(clinic[0]).tolist()


@pytest.mark.parametrize("estimator", [LinearBayes(), make_pipeline(StandardScaler(), SVC())], ids=str)
def test_a_model_without_a_rule_for_missing_values_names_the_cell(run, estimator):
    save(estimator.fit(X, y), "m")
    X.assign(**{"petal width": X["petal width"].mask(X.index == 3)}).to_csv("new.csv", index=False)
    assert "'petal width' has no value in row 5" in run("predict", "m", "new.csv", status=1).err


@pytest.mark.parametrize("rows", [X, X.to_numpy()], ids=["names", "no names"])
@pytest.mark.parametrize("factor", [18, 0.01])
def test_a_cohort_in_other_units_is_counted_and_its_column_named(run, monkeypatch, rows, factor):
    monkeypatch.setattr(delimited, "PIECE_CHARACTERS", 512)
    save(BPF("lda", random_state=0).fit(rows, y), "m")
    assert "Warning" not in run("predict", "m", "iris.csv").err
    X.assign(**{"sepal width": factor * X["sepal width"]}).to_csv("new.csv", index=False)
    result, name = run("predict", "m", "new.csv"), "sepal width" if rows is X else "x1"
    assert f"Warning: {result.table()['novel'].sum()} of 150 rows are novel" in result.err
    assert f"moved most: '{name}' (median {3 * factor:g}, and 3 in training)" in result.err


def test_a_panel_predicts_from_its_own_columns_whatever_the_others_hold(run):
    wine = datasets.load_frame("wine")
    wine.to_csv("wine.csv", index=False)
    run("fit", "wine.csv", "-t", "last", "--max-features", 3, "--folds", 2, "-o", "m")
    panel = wine.columns[:-1][load("m").feature_importances_ > 0]
    wine[panel[::-1]].to_csv("panel.csv", index=False)
    wine.assign(**dict.fromkeys(wine.columns.difference(panel), "lost")).to_csv("spoilt.csv", index=False)
    for command in ("predict", "transform"):
        whole = run(command, "m", "wine.csv")
        assert len(whole.table()) == 178 and len(panel) == 3
        assert whole.out == run(command, "m", "panel.csv").out == run(command, "m", "spoilt.csv").out


def test_a_row_of_blanks_gets_the_priors_and_is_flagged(run, clinic, tmp_path):
    clinic[0].assign(state=clinic[1]).to_csv("train.csv", index=False)
    run("fit", "train.csv", "-t", "state", "--not-missing", "NA", *QUICK, "--folds", 2, "-o", "m")
    (tmp_path / "new.csv").write_text(
        "id,marker,age,region,smoker\nS1,<LOD,50,EU,False\nS2,9,55,NA,True\nS3,<LOD,45,EU,False\nS4,,,,\n"
    )
    table = run("predict", "m", "new.csv").table()
    assert table["predicted"][:2].tolist() == ["well", "ill"] and table["novel"].tolist() == [False] * 3 + [
        True
    ]
    assert_allclose(table.filter(regex="^p_").iloc[3], [1 / 3, 2 / 3], atol=0.01)


def test_samples_in_columns_predict_as_samples_in_rows(run, model):
    IRIS.rename(index="S{}".format).T.to_csv("turned.csv")
    expected = run("predict", model, "iris.csv").out
    assert run("predict", model, "turned.csv").out == expected
    assert run("predict", model, "turned.csv", "--transpose").out == expected


def test_kept_cells_stay_as_typed(run, model):
    cells = ["-3,25", "-5%", "+1 234,5", "1E3", "007", "NA", " a;b "]
    X[:7].assign(note=cells).to_csv("new.csv", index=False)
    rows = list(csv.reader(io.StringIO(run("predict", model, "new.csv", "--keep", "note").out)))
    assert [row[-1] for row in rows[1:]] == cells


def test_outliers_take_bounds_and_leave_out_a_column_of_one_value_and_blanks(run):
    hbk = datasets.load_frame("hbk").iloc[:, :3].astype(object).assign(checked=np.resize(["1", ""], 75))
    hbk.iloc[[20, 30], 0] = ["<LOD", "<0.5"]
    hbk.to_csv("hbk.csv", index=False)
    verdicts = run("outliers", "hbk.csv").table()["outlier"]
    assert verdicts[:14].all() and verdicts[14:].sum() <= 1 and verdicts.notna().all()


@pytest.mark.skipif(sys.platform == "win32", reason="SIGTERM cannot be caught there")
def test_a_terminated_command_leaves_nothing_behind(run, model, tmp_path, monkeypatch):
    def terminate(*_):
        assert len(list(tmp_path.glob(".*.part"))) == 1 and signal.getsignal(signal.SIGTERM) != signal.SIG_DFL
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(CsvWriter, "write", terminate)
    run("predict", model, "iris.csv", "--out", "out.csv", status=143)
    assert [path.name for path in tmp_path.iterdir()] == ["iris.csv"]


def test_outliers_do_not_take_rounding_for_an_exact_fit(run):
    rng = np.random.default_rng(0)
    x = rng.integers(1, 6, 100)
    rounded = np.round(x + rng.normal(0, 0.5, 100))
    rounded[7] += 6
    pd.DataFrame({"x": x, "y": rounded}).to_csv("rounded.csv", index=False)
    verdicts = run("outliers", "rounded.csv").table()["outlier"]
    assert verdicts[7] and verdicts.sum() <= 6


@pytest.mark.parametrize("blank", ["Cy Young,,,,", ",NA,NA,NA,NA", 'Cy Young,"",?, ,'])
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_sample_without_values_keeps_its_place_however_it_is_spelled(run, model, tmp_path, blank, place):
    rows = ["Ann Lee,5.1,3.5,1.4,0.2", "Bo Diaz,6.3,3.0,5.6,2.1"]
    rows.insert(place, blank)
    (tmp_path / "new.csv").write_text("\n".join([",".join(["who", *IRIS.columns[:4]]), *rows]))
    table = run("predict", model, "new.csv").table()
    assert table["novel"].tolist() == [row == blank for row in rows]
    assert_allclose(table.filter(regex="^p_").iloc[place], 1 / 3, atol=0.01)


@pytest.mark.parametrize("rows", [lambda table: table, np.asarray], ids=["names", "no names"])
def test_a_column_that_was_empty_in_training_cannot_stop_a_prediction(run, rows):
    save(BPF("lda", random_state=0).fit(rows(X.assign(coated=np.nan)), y), "m")
    X.assign(coated=np.nan).to_csv("empty.csv", index=False)
    X.assign(coated="Y").to_csv("filled.csv", index=False)
    assert run("predict", "m", "filled.csv").out == run("predict", "m", "empty.csv").out
