"""What a file declares of its columns is believed, and is never taken for data."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from bayesreduce.datasets import read_table
from bayesreduce.tabular import labelled_table

FILES = Path(__file__).with_name("files")


def test_qiimes_sample_sheet():
    frame = read_table(FILES / "otu_samples.tsv")
    assert frame.shape == (16, 3) and frame.iloc[0].tolist() == ["P09", "root", 7.0]
    table = labelled_table(FILES / "otu_samples.tsv", "site")
    assert (
        len(table.labels) == 16 and set(table.labels) == {"root", "soil"} and list(table.features) == ["ph"]
    )


@pytest.mark.parametrize("name", ["sample-id", "#SampleID", "#Sample ID"])
def test_qiimes_comments_types_and_missing_values(write, name):
    text = (
        f"# Sown in May\tby\thand\there\n{name}\tplot\tph\tsite\n#q2:types\tCategorical\tnumeric\n"
        "#q2:missing\t\tINSDC:missing\tblank\n"
        "001\t1\t7.5\troot\n#002\t1\t0.1\tlost\n003\t2\tnot collected\tmissing\n004\t2\t6.5\troot\n"
    )
    frame = read_table(write(text, "sheet.tsv"))
    assert frame["plot"].dtype == "category" and frame[name].tolist() == ["001", "003", "004"]
    assert frame["ph"].fillna(0).tolist() == [7.5, 0, 6.5] and frame["site"][1] == "missing"


def test_only_in_qiimes_sheets_is_a_row_that_starts_with_a_hash_a_comment(write):
    rows = "\tx\ty\n#1\t0.5\ta\nS2\t1.5\tb\nS3\t2.5\ta\n"
    assert [len(read_table(write(name + rows))) for name in ("id", "#SampleID")] == [3, 2]


ORANGE_ROWS = "".join(
    f"{'~' if i == 2 else i + 0.5}\t{i * 7 % 5}.25\t{'uv'[i // 4 % 2]}\t{'.' if i == 5 else 'ab'[i % 2]}\n"
    for i in range(9)
)


@pytest.mark.parametrize(
    "header",
    [
        "x\tz\tnote\ty\nc\tc\ts\td\nEntrez\\ ID=1\tmeta Entrez\\ ID=2\t\tclass\n",
        "x\tz\tnote\ty\ncontinuous\tcontinuous\ttext\ta b\nkind=not\\ meta\tignore\tk=\tclass unit=a\\ b\n",
        "x\tz\tnote\ty\n\t\t\t\nEntrez ID=1\tm\ti\tc\n",
        "x\tz\tnote\ty\n\t\t\ta b\n\tweight\tmeta\n",
        "C#x\tCm#z\tS#note\tDc#y\n",
        "x\tmC#z\tiDm#note\tc#y\n",
    ],
)
def test_oranges_roles_and_missing_values(write, header):
    table = labelled_table(write(header + ORANGE_ROWS, "table.tab"), "y")
    assert list(table.features) == ["x"] and table.labels.tolist() == list("ababaaba")
    assert table.features["x"].fillna(0).tolist() == [0.5, 1.5, 0, 3.5, 4.5, 6.5, 7.5, 8.5]


def test_a_level_that_orange_declares_is_a_value_in_its_own_column_only(write):
    text = "region\ty\nEU NA\td\n\tclass\nNA\ta\nEU\tNA\nEU\tb\n"
    frame = read_table(write(text, "table.tab")).astype(object).fillna("gap")
    assert frame.to_dict("list") == {"region": ["NA", "EU", "EU"], "y": ["a", "gap", "b"]}


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("table.arff", "@relation r\n@attribute x numeric\n@attribute y {a,b}\n@data\n"),
        ("table.tab", "x\ty\nc\td\n\tclass\n"),
        ("table.tsv", "id\tx\ty\n#q2:types\tnumeric\tcategorical\n"),
    ],
)
def test_declared_numbers_are_never_codes_or_words(write, name, header):
    def written(cells):
        rows = (
            f"s{i}\t" * (name == "table.tsv") + f"{cell}\t{'ab'[i % 2]}\n" for i, cell in enumerate(cells)
        )
        return write(header + "".join(rows), name)

    assert read_table(written(["1E3", "2E3"]))["x"].tolist() == [1000, 2000]
    assert read_table(written(["100000000000000000000", "5"]))["x"].tolist() == [1e20, 5]
    with pytest.raises(ValueError, match=r"holds numbers, but row \d has 'high'"):
        labelled_table(written(["1", "2", "3", "high", "low", "high"]), "y")


@pytest.mark.parametrize("name", ["train.txt", "train.svm"])
@pytest.mark.parametrize(
    "text",
    [
        "1,2 1:0.5 2:1.5\n2,3 1:2.5 2:3.5\n1,3 1:4.5 2:5.5\n",
        "1 1:0.5\n 2:1.5\n1,2,3 1:2.5 2:3.5\n",
        "1 1:0.5 2:1.5\n" * 30 + "1,2 1:2.5 2:3.5\n",
        "2 3 3\n1,2 1:0.5 2:1.5\n0 1:2.5 2:3.5\n",
    ],
)
def test_multilabel_svmlight_is_refused(write, text, name):
    with pytest.raises(ValueError, match=r"Line \d+ has several labels, '1,2.*multilabel"):
        read_table(write(text, name))


def test_times_are_not_svmlights_pairs(write):
    assert read_table(write("5,2024-01-05 10:30\n6,2024-01-06 11:30\n"), header=False).shape == (2, 2)


STATA = pd.DataFrame(
    {
        "x": [0.5, np.nan, 2.5, 3.5] * 3,
        "n": np.arange(12) % 5,
        "zip": ["01234", "NA", "01234", "75001"] * 3,
        "sown": pd.date_range("2024-01-01", periods=12),
        "state": pd.Categorical(["ill", "well"] * 6),
    }
)


@pytest.mark.parametrize(("name", "version"), [("a.dta", 114), ("a.DTA", 117), ("a", 118), ("a.dta.gz", 119)])
def test_stata(tmp_path, name, version):
    STATA.to_stata(tmp_path / name, write_index=False, version=version)
    assert_frame_equal(read_table(tmp_path / name), STATA, check_dtype=False, check_categorical=False)
    table = labelled_table(tmp_path / name, "state")
    assert table.labels.tolist() == ["ill", "well"] * 6 and table.features["zip"].dtype == "category"


def test_a_stata_label_on_one_code_does_not_turn_a_measurement_into_categories(tmp_path):
    frame = pd.DataFrame({"age": [*range(20, 33), 99, np.nan], "y": list("abc") * 5})
    frame.to_stata(path := tmp_path / "a.dta", write_index=False, value_labels={"age": {99: "Refused"}})
    with pytest.raises(ValueError, match=r"row 14 has 'Refused'.*--missing"):
        labelled_table(path, "y")
    assert read_table(path, missing="Refused")["age"].fillna(0).tolist() == [*range(20, 33), 0, 0]


@pytest.mark.parametrize("version", [114, 118])
def test_a_stata_file_that_was_cut_short_is_refused(tmp_path, write, version):
    STATA.drop(columns="state").to_stata(tmp_path / "a.dta", version=version)
    whole = (tmp_path / "a.dta").read_bytes()
    for end in range(12, len(whole) - 100, len(whole) // 25):
        with pytest.raises(ValueError, match="Stata file cannot be read"):
            read_table(write(whole[:end], "cut.dta"))


def test_text_named_like_stata_is_text(write):
    assert read_table(write("x y\n1 2\n3 5\n", "in.dta")).shape == (2, 2)


@pytest.mark.parametrize(
    ("name", "start", "named"),
    [
        ("a.sav", b"$FL2@(#) IBM SPSS STATISTICS 64-bit", "SPSS"),
        ("a.csv", b"$FL3@(#) SPSS DATA FILE", "SPSS"),
        ("a.por", b"\xc1" * 40 + b"ASCII SPSS PORT FILE", "SPSS"),
        ("a.sas7bdat", bytes(12) + b"\xc2\xea\x81\x60", "SAS"),
        ("a.xpt", b"HEADER RECORD*******LIBRARY HEADER RECORD", "SAS"),
        ("a.rds", b"\x1f\x8b\x08", "R data"),
        ("a.mat", b"MATLAB 5.0 MAT-file", "MATLAB"),
        ("a.h5ad", b"\x89HDF\r\n\x1a\n", "HDF5"),
        ("a.csv", b"PK\x03\x04", r"zip archive.*\.xlsx"),
        ("a.csv", b"\x1f\x8b\x08", r"gzip.*\.gz"),
    ],
)
def test_another_programs_file_is_refused_by_name(write, name, start, named):
    with pytest.raises(ValueError, match=f"This is .*{named}"):
        read_table(write(start + bytes(200), name))


@pytest.mark.parametrize(
    ("method", "named"), [("feather", "Feather"), ("pickle", "pickle"), ("parquet", "Parquet")]
)
def test_what_pandas_writes_is_known_under_any_name(tmp_path, method, named):
    getattr(STATA, f"to_{method}")(tmp_path / "table")
    with pytest.raises(ValueError, match=f"This is .*{named}"):
        read_table(tmp_path / "table")


def test_a_sample_sheet_that_was_edited_by_hand(write):
    text = (FILES / "otu_samples.tsv").read_text()
    expected = read_table(FILES / "otu_samples.tsv")
    assert_frame_equal(read_table(write(text.replace("root", "ROOT", 1))), expected)
    turned = "\n".join("\t".join(line.split("\t")[::-1]) for line in text.splitlines())
    assert_frame_equal(read_table(write(turned))[list(expected)], expected)
