import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from bayesreduce import BPF, cross_validated_error, load, save
from bayesreduce.prepare import Adjust


def study(n=90, seed=0):
    rng = np.random.default_rng(seed)
    age, plate = rng.normal(50, 10, n), rng.integers(3, size=n)
    return pd.DataFrame(
        {
            "a": 100 + age / 5 + 3 * plate**2 + rng.normal(size=n),
            "age": age,
            "site": rng.choice(["north", "south"], n),
            "plate": np.array(["p", "q", "r"])[plate],
            "smokes": rng.random(n) < 0.4,
            "b": -age + rng.normal(size=n),
        },
        index=np.arange(n)[::-1],
    )


def design(table):
    return np.c_[np.ones(len(table)), table["age"], table["plate"] == "q", table["plate"] == "r"]


def test_new_rows_get_the_residuals_of_least_squares_on_the_measured_training_rows():
    train, new = study(), study(seed=1)
    train.loc[:20, "b"] = np.nan
    new.loc[3, "b"] = np.nan
    adjusted = Adjust(["plate", "age"]).fit(train).transform(new[new.columns[::-1]])
    assert list(adjusted) == ["a", "site", "smokes", "b"]
    pd.testing.assert_frame_equal(adjusted[["site", "smokes"]], new[["site", "smokes"]])
    for name in "ab":
        known = train[train[name].notna()]
        slopes = np.linalg.lstsq(design(known), known[name])[0]
        assert_allclose(adjusted[name], new[name] - design(new) @ slopes, atol=1e-9)


def test_weights_are_frequencies_and_units_do_not_matter():
    table, weights = study(), np.random.default_rng(0).integers(4, size=90)
    repeated = Adjust(["age", "plate"]).fit(table.iloc[np.repeat(np.arange(90), weights)]).transform(table)
    rescaled = table.assign(age=table["age"] * 1e12 + 1e15)
    weighted = Adjust([1, 3]).fit_transform(rescaled, sample_weight=weights)
    pd.testing.assert_frame_equal(weighted, repeated, atol=1e-8)


def test_an_unknown_or_missing_covariate_gets_the_mean_adjustment():
    table = study()
    step = Adjust("plate").fit(table)
    assert_allclose(step.transform(table.assign(plate=None))["a"], table["a"] - table["a"].mean())
    with pytest.warns(UserWarning, match="'plate'.*unknown.*'z'"):
        assert_allclose(step.transform(table.assign(plate="z"))["a"], table["a"] - table["a"].mean())


def test_a_column_that_the_covariates_determine_becomes_exactly_zero():
    table = study().assign(months=lambda t: 12 * t["age"], fixed=0.1)
    assert not Adjust(["age", "plate"]).fit_transform(table)[["months", "fixed"]].to_numpy().any()


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas, lambda t: t.to_numpy(object)])
def test_every_kind_of_table_gives_the_same_numbers(convert):
    table = study().reset_index(drop=True).drop(columns="smokes")
    adjusted = Adjust([1, 3]).fit_transform(convert(table))
    assert_allclose(adjusted.iloc[:, [0, 2]], Adjust([1, 3]).fit_transform(table)[["a", "b"]])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("batch", "batch"),
        ([], "names"),
        (9, "positions"),
        ("id", "every row"),
        (["a", "age", "b"], "nothing"),
    ],
)
def test_bad_covariates_are_refused(columns, message):
    with pytest.raises(ValueError, match=message):
        Adjust(columns).fit(study().assign(id=[f"sample {chr(200 + i)}" for i in range(90)]))


def test_markers_that_only_follow_age_lose_their_signal_inside_folds_and_the_model_is_saved(tmp_path):
    table = study(120)
    y = (table["age"] > 50).to_numpy()
    model = make_pipeline(Adjust(["age", "plate"]), BPF("lda", refine=False))
    assert cross_validated_error(model[-1], table.drop(columns="age"), y, random_state=0).mean < 0.15
    assert cross_validated_error(model, table, y, random_state=0).mean > 0.35
    save(model.fit(table, y), tmp_path / "model.skops")
    assert_allclose(load(tmp_path / "model.skops").predict_proba(table), model.predict_proba(table))
