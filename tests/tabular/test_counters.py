"""Columns that number the specimens are known by their values, and sorted measurements are not lost."""

import numpy as np
import pandas as pd
import pytest

from bayesreduce.tabular import labelled_table, spool

ROWS = np.arange(120)
HALVES = ROWS // 60


def uneven(rng):
    specimens = np.repeat(np.arange(40), rng.integers(1, 7, 40))
    return specimens + 1, specimens // 20


def shuffled(rng):
    order = rng.permutation(120)
    return order // 3, HALVES[order]


# Each gives a column and the classes.
COUNTERS = {
    "duplicates": lambda rng: (ROWS // 2 + 1, HALVES),
    "falling": lambda rng: (900 - ROWS // 3, HALVES),
    "uneven": uneven,
    "shuffled": shuffled,
    "few": lambda rng: (ROWS // 15, HALVES),
    "a series a class": lambda rng: (ROWS // 5 + 100 * HALVES, HALVES),
    "anew in each class": lambda rng: (np.r_[ROWS[:80], ROWS[:40]] // 2 + 1, ROWS // 80),
    "in two rounds": lambda rng: (ROWS % 60, ROWS % 60 // 30),
    "barcodes": lambda rng: (np.cumsum(rng.integers(1, 500, 40)).repeat(3), HALVES),
    "random classes": lambda rng: (ROWS // 4, rng.integers(3, size=30).repeat(4)),
    "one wrong label": lambda rng: (ROWS // 2, np.r_[1, HALVES[1:]]),
    "some blank": lambda rng: (np.where(ROWS % 17, ROWS // 4, np.nan), HALVES),
    "before and after": lambda rng: (ROWS // 2, ROWS % 2),
    "text": lambda rng: ([f"oil {i // 6}" for i in ROWS], HALVES),
}


def rising(values, rng):
    return values, (rng.logistic(size=len(values)) < 2 * (values - values.mean()) / values.std()).astype(int)


MEASUREMENTS = {
    "dose": lambda rng: rising(ROWS // 6 + 1, rng),
    "dose in round steps": lambda rng: (5 * (ROWS // 6), HALVES),
    "few doses": lambda rng: rising(ROWS // 24, rng),
    "doubling doses": lambda rng: (2 ** (ROWS // 15), HALVES),
    "sorted age": lambda rng: rising(np.sort(rng.integers(20, 70, 200)), rng),
    "an age that decides": lambda rng: (age := rng.integers(20, 70, 300), (age > 50).astype(int)),
    "hour": lambda rng: (np.arange(240) % 24, rng.integers(2, size=240)),
    "a specimen's age": lambda rng: (rng.integers(20, 70, 40).repeat(3), HALVES),
    "bands": lambda rng: ([f"{5 * (i // 6)}-{5 * (i // 6) + 4}" for i in ROWS], rising(ROWS // 6, rng)[1]),
}


@pytest.fixture
def read(tmp_path):
    def table(make, seed=0, **options):
        rng = np.random.default_rng(seed)
        values, classes = make(rng)
        frame = pd.DataFrame({"x": rng.normal(size=len(classes)), "oil": values, "kind": classes})
        frame.to_csv(tmp_path / "table.csv", index=False)
        return labelled_table(tmp_path / "table.csv", "kind", **options), frame

    return table


@pytest.mark.parametrize("kind", COUNTERS)
def test_a_column_that_counts_specimens_gives_the_groups(read, kind):
    for seed in range(3):
        table, frame = read(COUNTERS[kind], seed)
        assert list(table.features) == ["x"] and table.group_columns == ["oil"]
        assert (pd.Series(table.groups).groupby(frame["oil"]).nunique() == 1).all()
        assert "'oil': identifiers" in table.cautions[0] and "held out together" in table.cautions[1]


@pytest.mark.parametrize("kind", MEASUREMENTS)
def test_a_measurement_stays(read, kind):
    for seed in range(3):
        table, _ = read(MEASUREMENTS[kind], seed)
        assert list(table.features) == ["x", "oil"] and table.groups is None


def test_a_feature_in_the_order_of_the_classes_is_a_possible_leak(read):
    assert "Possible leak" in read(COUNTERS["duplicates"], use="oil")[0].cautions[0]
    assert "Possible leak" in read(lambda rng: (ROWS / 7, HALVES))[0].cautions[0]
    assert not read(lambda rng: (ROWS / 7, ROWS % 2))[0].cautions
    assert not read(lambda rng: (rng.normal(9 * HALVES), HALVES))[0].cautions


def test_a_file_too_large_to_hold_is_judged_alike(read, monkeypatch):
    monkeypatch.setattr(spool, "HELD_CELLS", 100)
    for kind in ("duplicates", "uneven", "shuffled", "few", "anew in each class"):
        assert read(COUNTERS[kind])[0].group_columns == ["oil"], kind
    assert "oil" in read(MEASUREMENTS["dose"])[0].features
