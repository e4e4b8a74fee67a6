import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_validate

from bayesreduce import BPFRegressor
from bayesreduce.benchmark import Comparison, compare, method_names
from bayesreduce.cli import main
from bayesreduce.plots import plot_critical_difference, plot_error_by_dimension

X, Y = (part[:120] for part in load_diabetes(return_X_y=True))


def test_rmse_and_r2_are_scikit_learns():
    result = compare((X, Y), "pls", "linear", 2, cv=KFold(3), scoring=["r2", "neg_mean_absolute_error"])
    names = ["neg_root_mean_squared_error", "r2", "neg_mean_absolute_error"]
    theirs = cross_validate(PLSRegression(2), X, Y, cv=KFold(3), scoring=names)
    ours = result.folds[["rmse", "r2", names[2]]] * [-1, 1, 1]
    assert_allclose(ours.T, [theirs[f"test_{name}"] for name in names])


def test_every_name_runs_on_a_table_with_missing_values_text_and_groups():
    table, names = pd.DataFrame(X[:, :5]).assign(site=np.resize(list("abc"), 120)), method_names()
    table.iloc[::7, 0] = np.nan
    data = (table, Y, np.arange(120) // 2)
    reduced = compare(data, names["reducers for a number"], "linear", 2, pca=True, cv=2, repeats=1).frame
    whole = compare(data, names["regressors"], n_components="auto", cv=2, repeats=1).frame
    assert set(reduced["reason"]) == set(whole["reason"]) == {""}
    assert set(whole["classifier"]) == {"own"} and whole["rmse"].between(40, 90).all()


def test_a_regressor_says_that_few_whole_values_are_a_number():
    grades = np.digitize(Y, [80, 120, 200])
    assert compare((X, grades), "none", "linear", repeats=1).task == "class"
    assert compare((X, grades), "none", LinearRegression(), repeats=1).task == "number"
    frame = compare((X, grades), [BPFRegressor()], n_components=1, cv=2, repeats=1).frame
    assert frame[["classifier", "dimension", "status"]].to_numpy().tolist() == [["own", 1, "ok"]]


def test_marks_ranks_and_tables_do_not_depend_on_units_and_are_stored(tmp_path):
    data = {"plain": (X, Y), "molar": (X, 1e-15 * Y), "large": (X, 1e3 * Y)}
    result = compare(data, ["sir", "save"], "linear", 1, cv=4, repeats=1)
    assert result.frame["best"].tolist() == [True, False] * 3
    assert_allclose(result.frame["p_value"][1::2], result.frame["p_value"][1])
    assert result.against(reducer="sir")["wins"].tolist() == [3]
    assert (
        result.ranks().frame["reducer"].tolist()
        == result.ranks("r2").frame["reducer"].tolist()
        == ["sir", "save"]
    )
    assert result.ranks().frame["rmse"][0] == pytest.approx(1e-4 * result.frame["rmse"][0])
    assert rf"\textbf{{{result.frame['rmse'][0]:.1f} " in result.to_latex()
    result.save(tmp_path)
    assert Comparison.load(tmp_path).to_text() == result.to_text()
    text = (tmp_path / "tables.txt").read_text("utf-8")
    assert "Test RMSE" in text and "Test R²" in text and "class" not in text and "K=" not in text
    ax = plot_error_by_dimension(result, ax=Figure().subplots())
    assert ax.containers[0][0].get_ydata()[0] == pytest.approx(result.frame["rmse"][0])
    assert plot_critical_difference(result, ax=Figure().subplots()).lines[0].get_xdata()[0] == 1


def test_a_scorer_of_classes_that_is_named_rmse_is_still_higher_if_better():
    frame = compare("wine", ["lda", "pca"], "linear", 1, scoring={"rmse": "accuracy"}).summary("rmse")
    assert frame["best"].tolist() == [True, False]


def test_the_command_takes_a_numeric_target(tmp_path, capsys):
    pd.DataFrame(X).add_prefix("x").assign(y=Y / 7).to_csv(tmp_path / "table.csv", index=False)
    options = ["-t", "y", "--reducers", "pls,sir", "--metric", "r2", "--out", str(tmp_path / "out")]
    with pytest.raises(SystemExit) as stop:
        main(["benchmark", str(tmp_path / "table.csv"), *options])
    assert stop.value.code == 0 and "Test R²" in capsys.readouterr().out
    assert Comparison.load(tmp_path / "out").frame["r2"].min() > 0.1
