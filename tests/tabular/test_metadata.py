"""A table joined to its sample sheet."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bayesreduce.tabular import labelled_table

DATA = Path(__file__).parent / "data"
VALUES = pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (12, 4)).round(2), columns=list("abcd"))
NAMES = {
    "words": [f"S{j}" for j in range(12)],
    "numbers": list(range(1, 13)),
    "nested": [f"wt{'_1' * j}" for j in range(6)] + [f"ko {j}" for j in range(6)],
}


def sheet_of(names):
    return pd.DataFrame({"sample": names, "y": ["ill", "well"] * 6, "ph": np.arange(12) % 5 + 0.5})


def exported(form, names):
    def block(heading, factor=1):
        return (factor * VALUES.T).set_axis([heading.format(name) for name in names], axis=1)

    features = pd.Series(list("abcd"), list("abcd"))
    numbers = pd.DataFrame({"row ID": range(1, 5), "row m/z": [101.1, 202.2, 303.3, 404.4]}, features.index)
    parts = {
        "plain": [features.rename("gene"), block("{}"), features.rename("taxonomy")],
        "mzmine 2": [
            features.rename("name"),
            numbers,
            block("{}.mzML Peak height", 2),
            block("{}.mzML Peak area"),
        ],
        "mzmine 3": [features.rename("name"), block("datafile:{}.raw:rt", 2), block("datafile:{}.raw:area")],
        "maxquant": [
            features.rename("Protein IDs"),
            *(block(f"{what} {{}}", 2) for what in ("Peptides", "Intensity", "iBAQ")),
            block("LFQ intensity {}"),
            numbers["row ID"].rename("id"),
        ],
    }
    return VALUES.assign(tube=names) if form == "rows" else pd.concat(parts[form], axis=1)


@pytest.fixture
def joined(tmp_path):
    def read(table, sheet, sheet_format=None, **options):
        table.to_csv(tmp_path / "table.tsv", sep="\t", index=False)
        sheet.to_csv(tmp_path / "sheet.csv", index=False, **sheet_format or {})
        return labelled_table(tmp_path / "table.tsv", "y", metadata=tmp_path / "sheet.csv", **options)

    return read


@pytest.mark.parametrize("names", NAMES.values(), ids=NAMES)
@pytest.mark.parametrize("form", ["rows", "plain", "mzmine 2", "mzmine 3", "maxquant"])
def test_every_export_gives_the_same_table(joined, form, names):
    table = exported(form, names).rename(columns={"tube": "tube_id"})
    found = joined(table, sheet_of(names).sample(frac=1, random_state=0))
    assert list(found.features) == list("abcd") and found.samples.tolist() == list(map(str, names))
    assert_array_equal(found.features, VALUES)
    assert found.labels.tolist() == ["ill", "well"] * 6


def test_qiimes_files():
    table = labelled_table(DATA / "otu_counts.tsv", "site", metadata=DATA / "otu_samples.tsv")
    assert table.labels.tolist() == ["soil", "root"] * 8 and table.features["asv0"].iloc[1] == 76
    assert all(name.startswith("asv") for name in table.features)


def test_the_sheets_columns_are_used_only_if_named_and_keep_their_decimal_mark(joined):
    table, sheet = exported("rows", NAMES["words"]).assign(y="stale"), sheet_of(NAMES["words"])
    assert "ph" not in joined(table, sheet).features
    found = joined(table, sheet, {"sep": ";", "decimal": ","}, covariates="ph")
    assert found.features["ph"].tolist() == sheet["ph"].tolist() and set(found.labels) == {"ill", "well"}


def test_a_patient_of_the_sheet_is_held_out_whole(joined):
    sheet = sheet_of(NAMES["words"]).assign(patient_id=np.arange(12) // 3)
    assert joined(exported("plain", NAMES["words"]), sheet).group_columns == ["patient_id"]


@pytest.mark.parametrize("form", ["rows", "plain", "maxquant"])
def test_unmatched_names_are_reported_and_repeated_ones_refused(joined, form):
    names = NAMES["words"]
    found = joined(exported(form, ["blank", *names[1:]]), sheet_of(names))
    assert len(found.labels) == 11 and all(name in " ".join(found.notes) for name in ("blank'", "'S0'"))
    twice = ["S1", *names[1:]]
    for table, sheet in [(twice, names), (names, twice)]:
        with pytest.raises(ValueError, match="'S1' is repeated"):
            joined(exported(form, table), sheet_of(sheet))
    with pytest.raises(ValueError, match=r"No sample of sheet\.csv is in table\.tsv"):
        joined(exported(form, names), sheet_of([f"T{j}" for j in range(12)]))
