from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from bayesreduce import LDA, BPFRegressor, cross_validated_error, plots
from bayesreduce.reduction.readable import weighted_loadings

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(200, 4)), columns=["age", "dose", "a", "b"])
Y = X["age"] ** 2 + X["dose"] + 0.2 * RNG.normal(size=200)


@pytest.mark.parametrize("n_axes", [1, 2])
def test_held_out_rows_are_coloured_by_the_response(n_axes):
    result = cross_validated_error(PLSRegression(n_axes), X, X["a"] + 0.3 * X["b"])
    (drawn,) = plots.plot_held_out(result).collections
    rows = np.abs(drawn.get_offsets()[:, :1] - result.scores[:, 0]).argmin(axis=1)
    assert np.corrcoef(drawn.get_facecolors()[:, 1], result.labels[rows])[0, 1] > 0.98
    assert len(plots.plot_held_out(result, colour_by=np.arange(200) % 3).get_legend().get_texts()) == 3
    assert plots.plot_held_out(result, colour_by=X["b"]).figure.axes[1].get_ylabel() == "b"


def test_predicted_against_measured():
    result = cross_validated_error(Ridge(), X, Y)
    places = np.asarray(plots.plot_predicted(result).collections[0].get_offsets())
    np.testing.assert_allclose(places[places[:, 0].argsort()], np.c_[Y, result.predictions][Y.argsort()])


@pytest.mark.parametrize("n_axes", [1, 2])
def test_the_model_plots_of_a_regressor(n_axes):
    model = BPFRegressor(n_axes, random_state=0).fit(X, Y)
    ax = plots.plot_projection(model, X, Y)
    assert (len(ax.lines), len(ax.images)) == (2 - n_axes, n_axes - 1) and "Training" in ax.get_title("left")
    assert plots.plot_dimension_curve(model).lines[0].get_label() == "RMSE"
    assert plots.plot_starts(model).get_xlabel().startswith("RMSE")
    names = [label.get_text() for label in plots.plot_loadings(model).get_yticklabels()]
    assert not any("curve " in name for name in names) and names[0].startswith(("age", "dose"))


def test_a_column_and_its_curves_make_one_bar():
    table = pd.DataFrame([-0.3, 2.0, 0.24, -0.32], ["age", "dose", "age (curve 1)", "age (curve 2)"])
    ax = plots.plot_loadings(SimpleNamespace(loadings=lambda: table))
    assert [label.get_text() for label in ax.get_yticklabels()] == ["dose", "age (curved)"]
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], [1, -0.15, -0.25])


def test_the_loadings_of_spectra_are_signed_curves():
    spectra = pd.DataFrame(RNG.normal(size=(200, 30)), columns=[f"{nm} nm" for nm in range(960, 900, -2)])
    model = LDA().fit(spectra, np.arange(200) % 4)
    lines = plots.plot_loadings(model).lines[:3]
    np.testing.assert_allclose(
        np.transpose([line.get_ydata() for line in lines]), weighted_loadings(model)[0][::-1]
    )
    assert lines[0].get_xdata()[0] == 902 and plots.plot_loadings(model, curve=False).images


def test_a_panel_has_a_bar_for_each_of_its_columns():
    wide = RNG.normal(size=(600, 30))
    result = cross_validated_error(
        make_pipeline(SelectKBest(f_regression, k=8), Ridge()), wide, wide[:, :8].sum(axis=1)
    )
    assert len(plots.plot_features(result).containers[0]) == 8
