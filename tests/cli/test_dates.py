"""Dates in a file are dates, unless they only record the order of the rows."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from bayesreduce import load
from bayesreduce.tabular import labelled_table

QUICK = ("-t", "stage", "--reducer", "lda", "--folds", 2, "-o", "m", "--json", "s.json")


@pytest.fixture
def field():
    rng = np.random.default_rng(0)
    days = rng.integers(365, size=200)
    sown = pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D")
    table = pd.DataFrame({"sown": sown, "weight": rng.normal(size=200).round(2)})
    return table.assign(stage=np.where(days < 180, "ripe", "green"))


def error():
    return json.loads(Path("s.json").read_text("utf-8"))["error"]


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y %H:%M"])
@pytest.mark.parametrize("use", [(), ("--use", "sown")])
def test_text_dates_are_learnt_from_and_new_ones_are_read_alike(run, field, spelling, use):
    field.to_csv("field.csv", index=False, date_format=spelling)
    run("fit", "field.csv", *QUICK, *use)
    assert error() < 0.05
    new = field[field["sown"].dt.day <= 12]  # by themselves, these do not tell the day from the month
    new.to_csv("new.csv", index=False, date_format=spelling)
    assert_allclose(run("predict", "m", "new.csv").table().filter(regex="^p_"), load("m").predict_proba(new))


def test_corrected_spectra_keep_the_order_of_day_and_month_and_get_a_report(run, field):
    spectra = pd.DataFrame(np.random.default_rng(1).normal(size=(200, 12))).add_suffix(" nm")
    table = field.join(spectra)
    table.to_csv("field.csv", index=False, date_format="%d/%m/%Y")
    run("fit", "field.csv", *QUICK, "--snv", "--report", "r.html")
    new = table[table["sown"].dt.day <= 12]
    new.to_csv("new.csv", index=False, date_format="%d/%m/%Y")
    assert_allclose(run("predict", "m", "new.csv").table().filter(regex="^p_"), load("m").predict_proba(new))


@pytest.mark.parametrize("writer", ["to_csv", "to_excel", "to_parquet"])
def test_every_format_gives_the_same_dates(tmp_path, field, writer):
    field.loc[3, "sown"] = pd.NaT
    path = tmp_path / f"field.{writer[3:].replace('excel', 'xlsx')}"
    getattr(field, writer)(path, index=False)
    assert labelled_table(path, "stage").features["sown"].tolist() == field["sown"].tolist()


@pytest.mark.parametrize("step", [1, -1])
def test_a_date_in_the_order_of_the_rows_is_a_possible_leak(run, field, step):
    field.sort_values("sown")[::step].to_csv("field.csv", index=False)
    summary = run("fit", "field.csv", *QUICK).out
    assert "Left out 'sown'" in summary and "possible leak" in summary and "no better than chance" in summary
    assert "Possible leak" in run("fit", "field.csv", *QUICK, "--use", "sown").out and error() < 0.05


def test_ambiguous_dates_are_never_guessed(run, field):
    field[field["sown"].dt.day <= 12].to_csv("field.csv", index=False, date_format="%d/%m/%Y")
    assert "Left out 'sown': dates that cannot be read" in run("fit", "field.csv", *QUICK).err
    assert "day or the month" in run("fit", "field.csv", *QUICK, "--use", "sown", status=1).err


def test_dates_can_be_categories_and_are_no_part_of_a_robust_distance(run, field):
    field.assign(height=field["weight"][::-1].to_numpy()).to_csv("field.csv", index=False)
    assert labelled_table("field.csv", "stage", categorical="sown").features["sown"].dtype == "category"
    assert "Left out 'sown': dates." in run("outliers", "field.csv").err
