"""Ordinary columns on their whole way: through BPF, and through the command."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from bayesreduce import BPF
from bayesreduce.bpf import training
from bayesreduce.cli import main

DATA = Path(__file__).parent / "data"


def command(*arguments):
    with pytest.raises(SystemExit, match="0"):
        main(list(map(str, arguments)))


def test_thirty_score_bands_are_learnt_from(tmp_path, capsys):
    command("fit", DATA / "bands.csv", "-t", "term", "--json", tmp_path / "result.json")
    assert json.loads((tmp_path / "result.json").read_text())["error"] < 0.09
    assert "say nothing" not in "".join(capsys.readouterr())


@pytest.mark.parametrize("as_text", [False, True])
def test_a_date_three_years_later_is_as_the_end_of_the_training_year(as_text):
    rng = np.random.default_rng(0)
    days, x = rng.integers(365, size=1000), rng.normal(size=1000)
    y = rng.random(1000) < expit(2 * x + (days - 182) / 100)

    def table(days, x):
        dates = pd.Timestamp("2021-01-01") + pd.to_timedelta(days, unit="D")
        return pd.DataFrame({"seen": dates.astype(str) if as_text else dates, "x": x})

    model = BPF(random_state=0).fit(table(days, x), y)
    end, later = (table(np.full(200, day), x[:200]) for day in (days.max(), days.max() + 3 * 365))
    assert_allclose(model.predict_proba(later), model.predict_proba(end), atol=1e-6)
    assert_allclose(model.predict_proba(later)[:, 1].mean(), expit(2 * x[:200] + 1.82).mean(), atol=0.06)
    assert model.is_novel(later).all()


@pytest.mark.parametrize("has_gaps", [False, True])
def test_shuffling_a_table_with_thirty_levels_changes_nothing(has_gaps):
    rng = np.random.default_rng(0)
    levels, x = rng.integers(30, size=1200), rng.normal(size=(1200, 3))
    y = rng.random(1200) < expit(x[:, 0] + 1.5 * rng.normal(size=30)[levels])
    x[rng.random(x.shape) < 0.1 * has_gaps] = np.nan
    table, order = (
        pd.DataFrame(x).add_prefix("x").assign(ward=[f"w{k}" for k in levels]),
        rng.permutation(1200),
    )
    first, second = (BPF(random_state=0).fit(table.iloc[rows], y[rows]) for rows in (slice(None), order))
    assert_allclose(first.predict_proba(table), second.predict_proba(table), atol=1e-6)


def test_a_count_from_a_sample_says_so(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    y, X[:200, 1] = X[:, 0] > 0, np.nan
    assert BPF("lda").fit(X, y).encoder_.notes_ == [
        "Filled 200 missing values in 'x1' from the other columns."
    ]
    monkeypatch.setattr(training, "LEAST_ROWS", 500)
    monkeypatch.setattr(training, "MOST_ROWS", 500)
    assert BPF("lda").fit(X, y).encoder_.notes_[0].endswith(", in a sample of 500 rows.")


def test_a_marker_beyond_its_range_beside_slips_and_codes(tmp_path, capsys):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(20, 30, (600, 3)).round(2), columns=["marker", "weight", "age"])
    y = np.where(
        table.marker + 0.5 * table.weight + 0.3 * table.age + rng.normal(size=600) > 46, "ill", "well"
    )
    table.loc[::40, "weight"] *= 100
    table.loc[5::10, "age"] = -999
    new = pd.DataFrame({"marker": [120, 26, 26, 26, 26], "weight": [25, 2500, None, 25, 25]})
    new["age"] = [25, 25, 25, -999, None]

    model = BPF(random_state=0).fit(table, y)
    posteriors = model.predict_proba(new)
    assert posteriors[0, 0] > 0.95
    assert_allclose(posteriors[[1, 3]], posteriors[[2, 4]], atol=1e-6)
    assert model.is_novel(table)[::40].all() and model.is_novel(table)[5::10].mean() < 0.1

    table.assign(state=y).to_csv(tmp_path / "table.csv", index=False)
    new.to_csv(tmp_path / "new.csv", index=False)
    command("fit", tmp_path / "table.csv", "-t", "state", "--folds", 2, "-o", tmp_path / "m.skops")
    assert "Took -999 in 'age' for a missing value" in " ".join("".join(capsys.readouterr()).split())
    command("predict", tmp_path / "m.skops", tmp_path / "new.csv", "-o", tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv")
    assert written["predicted"][0] == "ill"
    assert_array_equal(written["novel"], [True, True, False, False, False])
