"""What becomes of real columns on the way from a file to features and labels."""

import numpy as np
import pandas as pd
import pytest

from bayesreduce import datasets
from bayesreduce.io.tables.blocks import ReadOptions
from bayesreduce.tabular import labelled_table
from bayesreduce.tabular.target import MAX_CLASSES


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "x": rng.normal(size=60).round(3),
            "age": rng.integers(20, 90, 60),
            "kind": np.repeat(list("pqr"), 20),
        }
    )


@pytest.fixture
def read(tmp_path):
    def table(frame, target="kind", **options):
        frame.to_csv(tmp_path / "table.csv", index=False)
        return labelled_table(tmp_path / "table.csv", target, **options)

    return table


@pytest.mark.parametrize("target", ["kind", " KIND ", 3, "3", "-1", "last"])
def test_the_target_goes_by_name_or_position(read, frame, target):
    table = read(frame, target)
    assert list(table.features) == ["x", "age"] and table.labels.tolist() == frame["kind"].tolist()
    assert table.notes == []


IDENTIFIERS = {
    "counter": np.arange(60),
    "": np.random.default_rng(1).permutation(200)[:60],
    "with a gap": [np.nan, *range(59)],
    "Patient": [f"P{i // 3}" for i in range(60)],
    "shuffled": np.random.default_rng(1).permutation(60) + 1000,
    "rising": np.cumsum(np.random.default_rng(1).integers(1, 99, 60)),
    "patient_id": np.arange(60) // 3,
    "SampleID": np.random.default_rng(1).integers(10**8, size=60),
    "Sample code number": np.random.default_rng(1).integers(10**8, size=60),
    "name": [f"S{i}" for i in range(60)],
    "ID": [*map(str, range(59)), "17b"],
}


@pytest.mark.parametrize("name", IDENTIFIERS)
def test_identifiers_are_left_out_and_named(read, frame, name):
    frame.insert(0, name, IDENTIFIERS[name])
    table = read(frame)
    assert list(table.features) == ["x", "age"]
    assert f"'{name or 'column_1'}': identifiers" in table.notes[0]


def test_a_column_taken_for_an_identifier_can_be_used(read, frame):
    assert "day" in read(frame.assign(day=np.arange(60)), use=["day"]).features


def test_measurements_that_resemble_identifiers_are_kept(read, frame):
    frame = frame.assign(
        lipid=frame["age"] * 7, ID=frame["x"], NO=frame["age"] % 9, sorted=np.sort(frame["x"])
    )
    frame["counts"] = np.random.default_rng(2).permutation(10**5)[:60]
    assert list(read(frame).features) == ["x", "age", "lipid", "ID", "NO", "sorted", "counts"]


@pytest.mark.parametrize("name", ["wine", "pima", "glass", "breast_wisconsin", "cleveland", "vowel"])
def test_real_tables_keep_their_columns_and_classes(read, name):
    X, y = datasets.load(name, as_frame=True)
    table = read(X.assign(kind=y))
    assert np.array_equal(table.features, X) and list(map(str, table.labels)) == list(map(str, y))


def test_constants_and_dropped_columns(read, frame):
    frame = frame.assign(unit="mg", blank=np.nan, junk="n.d.")
    table = read(frame, drop=["AGE,junk"])
    assert list(table.features) == ["x"]
    assert table.notes == ["Left out 'unit': constant.", "Left out 'blank': empty."]


def test_rows_without_a_label_are_left_out_and_counted(read, frame):
    frame.loc[[3, 10], "kind"] = [None, "?"]
    table = read(frame)
    assert table.notes == ["Left out 2 rows without a label (rows 5, 12)."]
    assert np.array_equal(table.features["x"], frame["x"].drop([3, 10]))


def test_gaps_stay_for_the_training_folds_to_fill(read, frame):
    frame.loc[4, "x"] = np.nan
    table = read(frame.assign(doors=np.tile(["2", "3", "4", "5more"], 15)))
    assert np.isnan(table.features.loc[6, "x"]) and table.features["doors"].dtype == "category"
    assert "1 missing value in 'x'" in table.notes[0] and "'doors'" in table.notes[1]


@pytest.mark.parametrize("values", [np.linspace(0, 1, 60) ** 2, np.arange(60) % 3])
def test_a_stray_word_stops_the_fit_and_is_named(read, frame, values):
    frame["x"] = values.astype(object)
    frame.loc[7, "x"] = "high"
    with pytest.raises(ValueError, match="'x' holds numbers, but row 9 has 'high'"):
        read(frame)
    assert read(frame, options=ReadOptions(missing=["high"])).features["x"].isna().sum() == 1


def test_bounds_reach_the_model_as_text_in_one_notation(read, frame):
    cells = np.resize(["<LOD", "0,75", "< 0,5", "1,25", ">100", "", "3"], 60)
    handed = read(frame.assign(x=cells)).features["x"][:7]
    assert handed.fillna("gap").tolist() == ["<LOD", "0.75", "<0.5", "1.25", ">100", "gap", "3"]


@pytest.mark.parametrize("mark", ["yes", "1"])
def test_one_value_and_blanks_is_not_constant(read, frame, mark):
    table = read(frame.assign(smoker=np.resize([mark, ""], 60)))
    assert table.features["smoker"].isna().tolist() == [False, True] * 30


def test_text_that_is_often_digits_does_not_stop_the_fit(read, frame):
    tickets = [f"PC {17000 + i}" if i % 4 == 0 else str(113800 + 7 * i) for i in range(60)]
    assert "'ticket': identifiers" in read(frame.assign(ticket=tickets)).notes[0]


def test_many_levels_are_kept_and_replicates_are_groups(read):
    rng = np.random.default_rng(0)
    level = rng.integers(200, size=1500)
    frame = pd.DataFrame({"gene": [f"g{i}" for i in level], "tube": [f"t{i // 3}" for i in range(1500)]})
    table = read(frame.assign(kind=level % 2))
    assert table.features["gene"].nunique() == len(set(level)) and table.group_columns == ["tube"]


def test_a_class_named_na_can_be_kept(read, frame):
    frame["kind"] = np.repeat(["EU", "AS", "NA"], 20)
    assert "--not-missing NA" in read(frame).notes[0]
    assert read(frame, options=ReadOptions(not_missing=["NA"])).labels.tolist() == frame["kind"].tolist()


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["1", "2.0", "2"], [1, 2, 2]),
        (["01", "02", "1"], ["01", "02", "1"]),
        (["1E3", "2E3", "4E1"], ["1E3", "2E3", "4E1"]),
        (["9007199254740993", "9007199254740992", "+1"], [9007199254740993, 9007199254740992, 1]),
        (["1.000000e+00", "1.100000e+01", "1"], [1, 11, 1]),
        (["0.5", "1", "2"], ["0.5", "1", "2"]),
    ],
)
def test_numeric_labels(read, frame, labels, expected):
    assert read(frame.assign(kind=labels * 20)).labels[:3].tolist() == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "x", "task": "class"}, "identifiers or a measurement"),
        ({"target": "kind", "task": "number"}, "must hold numbers"),
        ({"target": "name"}, "60 different values in 60 rows"),
        ({"target": "unit"}, "only one class"),
        ({"target": "knd"}, "no column 'knd'. Its columns are 'x', 'age', 'kind'"),
        ({"target": 9}, "positions run from 1 to 6"),
        ({"groups": "kind"}, "groups cannot be the target"),
        ({"groups": "unit"}, "only one group"),
        ({"drop": ["x", "age", "far"]}, "No column is left"),
        ({}, "'far' has an infinite value in row 2"),
    ],
)
def test_what_cannot_be_learned_is_refused(read, frame, options, message):
    frame = frame.assign(name=[f"S{i}" for i in range(60)], unit="mg", far=[np.inf, *frame["x"][1:]])
    with pytest.raises(ValueError, match=message):
        read(frame, **options)


def test_the_limit_on_classes(read):
    labels = [f"c{i}" for i in range(MAX_CLASSES + 1)] * 3
    with pytest.raises(ValueError, match="501 classes, and the limit is 500"):
        read(pd.DataFrame({"x": np.linspace(0, 1, len(labels)), "kind": labels}))


def test_groups_are_not_features_and_a_copy_of_the_label_is_pointed_out(read, frame):
    table = read(frame.assign(ward=np.arange(60) % 6, code=np.repeat([3, 1, 2], 20)), groups="ward")
    assert list(table.features) == ["x", "age", "code"] and len(set(table.groups)) == 6
    assert "'code' gives the label away" in table.notes[0]


def test_an_identifier_that_repeats_is_the_groups_unless_the_user_says_otherwise(read, frame):
    frame = frame.assign(sample=[f"S{i // 2}" for i in range(60)], ward=np.arange(60) // 2 % 3)
    table = read(frame)
    assert table.group_columns == ["sample"] and table.groups.tolist() == (np.arange(60) // 2).tolist()
    assert "'sample' repeats" in table.notes[-1] and table.samples.tolist() == frame["sample"].tolist()
    assert read(frame, groups="ward").group_columns == ["ward"]
    assert all(read(frame, **way).groups is None for way in [{"groups": False}, {"drop": "sample"}])


def test_rows_that_share_either_column_are_held_out_together(read, frame):
    frame = frame.assign(who=np.arange(60) // 2, plate=(np.arange(60) + 1) // 2 + np.arange(60) // 20)
    for table in [read(frame, groups=["who", "plate"]), read(frame, groups="who", batch="plate")]:
        assert table.group_columns == ["who", "plate"] and list(table.features) == ["x", "age"]
        assert table.groups.tolist() == (np.arange(60) // 20).tolist()
    assert table.batch == "plate" and table.batches.tolist() == frame["plate"].astype(str).tolist()
    with pytest.raises(ValueError, match="linked to every other through 'who', 'plate'"):
        read(frame.assign(plate=np.arange(60) % 2), groups="who,plate")


def test_other_classes_are_left_out(read, frame):
    table = read(frame, classes=["P,r"])
    assert table.labels.tolist() == ["p"] * 20 + ["r"] * 20 and table.samples[20] == "row 42"
    assert table.notes == ["Left out 20 rows of other classes ('q')."]
    with pytest.raises(ValueError, match="no class 'QC'"):
        read(frame, classes=["p", "QC"])
