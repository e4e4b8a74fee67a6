"""What ``bayesreduce fit`` says of batches and twins."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd


def fitted(run, table, *options):
    table.to_csv("table.csv", index=False)
    result = run("fit", "table.csv", "-t", "y", "--reducer", "lda", "--json", "out.json", *options)
    return result.out, json.loads(Path("out.json").read_text("utf-8"))


def test_unequal_plates_are_shown_and_compared_within(run):
    rng, row = np.random.default_rng(0), np.arange(200)
    y = (row % 4 > 0) == (row < 100)
    table = pd.DataFrame(rng.normal(size=(200, 4)) + 0.5 * y[:, None]).add_prefix("m")
    table = table.assign(plate=np.where(row < 100, "A", "B"), y=np.where(y, "case", "control"))
    text, summary = fitted(run, table, "--batch", "plate", "--report", "r.html")
    assert summary["beats_chance"] and summary["auc"] > 0.68 and summary["auc_interval"][0] > 0.55
    assert re.search(r"Classes by batch\n +plate +case +control\n +A +75 +25\n +B +25 +75", text)
    assert "same batch only" in summary["method"] and "under the others' priors" in summary["verdict"]


def test_a_date_has_a_direction(run):
    rng = np.random.default_rng(0)
    day = rng.integers(365, size=120)
    table = pd.DataFrame(
        {"sown": pd.Timestamp("2021") + pd.to_timedelta(day, "D"), "x": rng.normal(size=120)}
    )
    text, _ = fitted(run, table.assign(y=np.where(day > 200, "young", "ripe")))
    assert "later in 'young'" in text


def test_a_result_that_rests_on_twins_says_so(run):
    rng, sample = np.random.default_rng(0), np.arange(40).repeat(3)
    table = pd.DataFrame(rng.normal(size=(40, 200))[sample] + rng.normal(0, 2, (120, 200))).add_prefix("m")
    _, summary = fitted(run, table.assign(y=np.where(sample % 2, "a", "b")))
    assert summary["twins"] == "replicates" and not summary["beats_chance"] and not summary["features"]
    assert "rests on twins" in summary["verdict"] and "--groups" in summary["verdict"]
