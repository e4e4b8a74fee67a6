"""Every kind of frame gives the answers of a pandas frame, and one rule matches columns and rows."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter

from bayesreduce import (
    BPF,
    ECVA,
    L2PDM,
    LDA,
    MCD,
    KernelDensity,
    LinearBayes,
    Tuner,
    load,
    plugin_bandwidth,
    save,
)
from bayesreduce.classify import CLASSIFIERS
from bayesreduce.prepare import ColumnEncoder
from bayesreduce.prepare.spectra import Spectra
from bayesreduce.regression import RobustRegressor, lad

WINE, CULTIVAR = load_wine(return_X_y=True, as_frame=True)


def arrow(frame):
    return pa.Table.from_pandas(frame, preserve_index=False)


def string_views(frame):
    views = {name: pa.array(frame[name]).cast(pa.string_view()) for name in frame if name == "text"}
    return frame.assign(**{name: pd.arrays.ArrowExtensionArray(view) for name, view in views.items()})


FRAMES = {
    "polars": lambda frame: pytest.importorskip("polars").from_pandas(frame),
    "lazy polars": lambda frame: pytest.importorskip("polars").from_pandas(frame).lazy(),
    "arrow table": arrow,
    "arrow batch": lambda frame: arrow(frame).to_batches()[0],
    "arrow dtypes": lambda frame: arrow(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "string views": string_views,
    "dask": lambda frame: pytest.importorskip("dask.dataframe").from_pandas(frame, npartitions=3),
    "xarray": lambda frame: pytest.importorskip("xarray").DataArray(frame),
}


def quick():
    return BPF("lda", classifier=LinearBayes(), random_state=0)


def mixed(n=120):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=n)
    table = pd.DataFrame(
        {
            "x": y + rng.normal(size=n),
            "dose": pd.Categorical(np.array(["10", "20", "30"])[(y + (rng.random(n) < 0.3)) % 3]),
            "text": rng.choice(["north", "south", None], n),
            "flag": pd.array(rng.choice([True, False, None], n), "boolean"),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(300, size=n), "D"),
        }
    )
    return table, y


@pytest.mark.parametrize("kind", FRAMES)
@pytest.mark.parametrize(
    ("model", "method"),
    [
        (quick(), "predict_proba"),
        (LinearBayes(), "predict_proba"),
        (LDA(), "transform"),
        (ColumnEncoder(), "transform"),
        (KernelDensity(), "score_samples"),
        (MCD(random_state=0), "mahalanobis"),
    ],
)
def test_columns_of_any_frame_are_matched_by_name(kind, model, method):
    X = WINE.iloc[:, :4]
    expected = getattr(clone(model).fit(X, CULTIVAR), method)(X)
    fitted = clone(model).fit(FRAMES[kind](X), CULTIVAR)
    assert list(fitted.feature_names_in_) == list(X)
    assert_allclose(
        getattr(fitted, method)(FRAMES[kind](WINE.iloc[:, ::-1].rename(columns=str.upper))), expected
    )
    with pytest.raises(ValueError, match="lacks columns that were seen in fit: alcohol"):
        getattr(fitted, method)(FRAMES[kind](X.iloc[:, 1:]))


@pytest.mark.parametrize("kind", [kind for kind in FRAMES if kind != "xarray"])
def test_types_of_any_frame_are_kept(kind):
    table, y = mixed()
    expected, model = quick().fit(table, y), quick().fit(FRAMES[kind](table), y)
    assert sorted(model.encoder_.levels_[1]) == ["10", "20", "30"]
    assert_array_equal(model.encoder_.get_feature_names_out(), expected.encoder_.get_feature_names_out())
    assert_allclose(model.predict_proba(FRAMES[kind](table.iloc[:, ::-1])), expected.predict_proba(table))


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        ([0.1, 0.2, 0.3], np.float32([0.1, 0.2, 0.3])),
        (np.float32([0.1, 0.2, 0.3]), [0.1, 0.2, 0.3]),
        ([False, True], [0, 1]),
        ([False, True], [0.0, 1.0]),
        ([0, 1], [False, True]),
        (["FALSE", "TRUE"], [False, True]),
        ([2**24, 2**24 + 1], [2.0**24, 2.0**24 + 1]),
    ],
)
def test_a_level_is_the_same_in_any_type(trained, given):
    rows = np.arange(30) % len(trained)
    table = pd.DataFrame({"level": pd.Categorical(np.array(trained)[rows])})
    encoder, new = ColumnEncoder().fit(table), pd.DataFrame({"level": np.array(given)[rows]})
    assert_array_equal(encoder.transform(new), encoder.transform(table))
    assert_array_equal(encoder.transform(new.astype("category")), encoder.transform(table))


@pytest.mark.parametrize(
    ("name", "codes"),
    [("text", [0, 1]), ("text", [1.0, None]), ("text", ["0", "1"]), ("text", [True, True]), ("dose", [0, 2])],
)
def test_the_codes_of_levels_are_refused(name, codes):
    table, y = mixed()
    with pytest.raises(ValueError, match=f"Column '{name}' holds .* not their codes"):
        quick().fit(table, y).predict(table[:2].assign(**{name: codes}))


@pytest.mark.parametrize(
    ("name", "new"),
    [("text", ["east", "7"]), ("text", [np.nan] * 2), ("dose", [40, 50]), ("dose", ["1", "2"])],
)
def test_new_levels_are_not_codes(name, new):
    table, y = mixed()
    encoder = ColumnEncoder().fit(table, y)
    assert_allclose(*(encoder.transform(table[:2].assign(**{name: cells})) for cells in (new, None)))


@pytest.mark.parametrize("trained", [None, np.nan, "", 5.0, "same", [f"s{i % 119}" for i in range(120)]])
def test_a_column_that_was_not_used_cannot_stop_a_prediction(trained):
    table, y = mixed()
    table["spare"] = trained
    model = quick().fit(table, y)
    expected = model.predict_proba(table)
    for new in ("Y", np.inf, "5 kg", 3, pd.Timestamp("2020-01-01")):
        assert_allclose(model.predict_proba(table.assign(spare=new)), expected, atol=1e-9)
    assert_allclose(model.predict_proba(table.drop(columns="spare")), expected, atol=1e-9)


def test_a_panel_predicts_from_all_columns_or_from_its_own(tmp_path):
    save(BPF(max_features=3, random_state=0).fit(WINE, CULTIVAR), tmp_path / "panel.skops")
    model = load(tmp_path / "panel.skops")
    panel = WINE.loc[:, model.encoder_.used_]
    assert panel.shape[1] <= 3 and model.score(WINE, CULTIVAR) > 0.9
    for table in (panel, panel.iloc[:, ::-1].rename(columns=str.upper), WINE.assign(y=CULTIVAR)):
        for method in (model.predict_proba, model.transform, model.is_novel):
            assert_allclose(method(table), method(WINE))
    with pytest.raises(ValueError, match=f"lacks columns that were seen in fit: {panel.columns[0]}"):
        model.predict(panel.iloc[:, 1:])


def test_one_header_does_not_serve_two_columns():
    model = LinearBayes().fit(WINE.iloc[:, :2].set_axis(["ab", "AB"], axis=1), CULTIVAR)
    with pytest.raises(ValueError, match="occur twice"):
        model.predict(pd.DataFrame({"Ab": [1.0]}))


@pytest.mark.parametrize("method", ["predict", "predict_proba", "transform", "prepare", "is_novel"])
def test_a_lazy_prediction_is_that_of_the_model_as_it_was(method):
    X = WINE.to_numpy()
    model = quick().fit(X, CULTIVAR)
    expected = getattr(model, method)(X)
    lazy = getattr(model, method)(pytest.importorskip("dask.array").from_array(X, chunks=50))
    model.set_params(warp=True).fit(X[:, ::-1], 2 - CULTIVAR)
    assert_allclose(lazy.compute(), expected)


def test_priors_reach_the_classifiers_of_other_libraries():
    lda = LinearDiscriminantAnalysis()
    for classifier in (lda, make_pipeline(StandardScaler(), lda)):
        model = BPF("lda", classifier=classifier, priors="equal").fit(WINE, CULTIVAR)
        fitted = model.classifier_ if classifier is lda else model.classifier_[-1]
        assert_allclose([fitted.priors_, model.priors_], 1 / 3)
    assert lda.priors is None
    with pytest.raises(ValueError, match="KNeighborsClassifier takes no priors"):
        BPF("lda", classifier=KNeighborsClassifier(), priors="equal").fit(WINE, CULTIVAR)


def test_numpy_truths_are_truths():
    X = WINE.iloc[::2, :4].copy()
    X.iloc[0, 0] = -999
    python, numpy = (
        BPF("lda", refine=truth(True), warp=truth(False), random_state=0).fit(X, CULTIVAR[::2]).transform(X)
        for truth in (bool, np.bool_)
    )
    assert_array_equal(numpy, python)


def test_subpackages_need_no_import_of_their_own():
    program = (
        "import bayesreduce as b; b.evaluation.CrossValidatedError, b.prepare.ColumnEncoder, b.scatter.MCD"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def shuffled(values):
    return pd.Series(np.asarray(values), WINE.index).sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    "kind",
    [BPF, ColumnEncoder, Tuner, RobustRegressor, KernelDensity, LDA, ECVA, L2PDM, *CLASSIFIERS.values()],
)
def test_the_same_index_in_another_order_is_refused(kind):
    others = {"y": CULTIVAR, "sample_weight": np.ones(178), "groups": np.arange(178) // 2}
    names = ["sample_weight"] if kind is KernelDensity else others  # it ignores y
    for name in (name for name in names if has_fit_parameter(kind(), name)):
        with pytest.raises(ValueError, match=f"X and {name} have the same index in different orders"):
            kind().fit(WINE, **{"y": CULTIVAR, name: shuffled(others[name])})


@pytest.mark.parametrize("kind", ["dask", "xarray", "arrow dtypes"])
def test_the_index_of_any_frame_is_checked(kind):
    with pytest.raises(ValueError, match="same index in different orders"):
        quick().fit(FRAMES[kind](WINE), shuffled(CULTIVAR))


@pytest.mark.parametrize("model", [quick(), LinearBayes()])
def test_any_other_pair_of_indexes_is_paired_by_position(model):
    expected = clone(model).fit(WINE, CULTIVAR).predict_proba(WINE)
    for X, index in [
        (WINE, WINE.index[::-1] + 1),
        (WINE, [f"s{i}" for i in range(178)]),
        (WINE, np.zeros(178, int)),
        (arrow(WINE), WINE.index[::-1]),
        (WINE.set_axis([np.nan, *range(177)]), [np.nan, *range(177)]),
    ]:
        assert_allclose(clone(model).fit(X, CULTIVAR.set_axis(index)).predict_proba(WINE), expected)


@pytest.mark.parametrize("kind", [kind for kind in FRAMES if kind != "string views"])
def test_labels_may_be_a_column_of_any_frame(kind):
    X = FRAMES[kind](WINE)
    labels = FRAMES["polars" if kind == "lazy polars" else kind](CULTIVAR.to_frame())
    y = labels[:, 0] if kind == "xarray" else labels["target"]
    for model in (quick(), LinearBayes()):
        assert_array_equal(clone(model).fit(X, y).predict(X), clone(model).fit(WINE, CULTIVAR).predict(WINE))


@pytest.mark.parametrize("kind", FRAMES)
def test_spectra_and_regressions_take_any_frame(kind):
    X, spectra = FRAMES[kind](WINE), Spectra().fit(FRAMES[kind](WINE))
    turned = FRAMES[kind](WINE.iloc[:, ::-1].rename(columns=str.upper))
    assert_allclose(spectra.transform(turned), Spectra().fit_transform(WINE))
    assert_allclose(lad("hue ~ ash", data=X).coef, lad("hue ~ ash", data=WINE).coef)
    assert plugin_bandwidth(X) == pytest.approx(plugin_bandwidth(WINE))
    assert_allclose(lad(X, "hue").coef, lad(WINE, "hue").coef)


@pytest.mark.parametrize("numbers", [True, False])
def test_levels_that_are_equally_common_are_ordered_by_their_rows(numbers):
    rng = np.random.default_rng(0)
    other = rng.normal(size=300) if numbers else rng.choice(list("abcdefg"), 300)
    table = pd.DataFrame({"level": [f"l{i % 30}" for i in range(300)], "other": other})
    levels = ColumnEncoder().fit(table).levels_[0]
    assert ColumnEncoder().fit(table.sample(frac=1, random_state=0)).levels_[0] == levels
    renamed = {level: f"m{code}" for level, code in zip(levels, rng.permutation(30), strict=True)}
    changed = table.assign(level=table.level.map(renamed), other=5 - 1000 * other if numbers else other)
    assert ColumnEncoder().fit(changed.iloc[:, ::-1]).levels_[1] == [renamed[level] for level in levels]


def test_levels_that_nothing_tells_apart_do_not_follow_the_rows():
    for cells in ("abab", "baba"):
        assert ColumnEncoder().fit(pd.DataFrame({"level": list(cells)})).levels_ == [["a", "b"]]


@pytest.mark.parametrize("model", [LinearBayes(), RobustRegressor("lad")])
def test_a_score_checks_the_index_too(model):
    with pytest.raises(ValueError, match="same index in different orders"):
        model.fit(WINE, CULTIVAR).score(WINE, shuffled(CULTIVAR))


def test_labels_may_be_string_views():
    y = string_views(pd.DataFrame({"text": CULTIVAR.astype(str)}))["text"]
    assert LinearBayes().fit(WINE, y).score(WINE, y) > 0.99


def test_a_series_is_no_table():
    with pytest.raises(ValueError, match="2-dimensional"):
        LDA().fit(WINE, CULTIVAR).transform(WINE.iloc[0])


def test_a_column_of_lists_is_left_out():
    X = WINE.assign(pairs=list(WINE.to_numpy()[:, :2]))
    assert not ColumnEncoder().fit(X, CULTIVAR).needed_[-1]
