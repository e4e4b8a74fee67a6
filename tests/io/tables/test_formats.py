"""The field's formats are read as they declare themselves."""

import gzip
import os
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from bayesreduce.datasets import read_table
from bayesreduce.io.tables.table import TableFile
from bayesreduce.tabular import labelled_table

FILES = Path(__file__).with_name("files")
STATES = ["healthy", "ill"] * 6


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("r_row_names_empty_last.txt", ["column_1", "dose", "weight", "state", "remark"]),
        ("keel.dat", ["dose", "weight", "age", "state"]),
        ("orange.tab", ["dose", "weight", "state"]),
        ("comment.arff", ["dose", "weight", "state"]),
    ],
)
def test_names_stand_over_their_own_columns(name, columns):
    frame = read_table(FILES / name)
    assert list(frame) == columns and frame["state"].tolist() == STATES
    assert frame["dose"][:3].tolist() == [5.1, 7.8, 5.9] and frame["weight"][:3].tolist() == [4.7, 3.8, 5.6]


@pytest.mark.parametrize("row", ['"{0}" {0}.5 ""', "s{0}\t{0}.5\t{1}", '"{0}",{0}.5,""'])
def test_row_names_before_a_last_column_that_is_mostly_empty(write, row):
    delimiter = row[row.index("{0}.5") - 1]
    rows = [row.format(i, "late" * (i == 4)) for i in range(1, 8)]
    frame = read_table(write("\n".join([f"x{delimiter}remark", *rows]), "table.txt"))
    assert list(frame) == ["column_1", "x", "remark"] and frame["x"][0] == 1.5


def test_row_names_that_cannot_be_told_from_trailing_separators_are_refused(write):
    path = write("dose,remark\n" + "".join(f"{i},{i}.5,\n" for i in range(1, 8)))
    with pytest.raises(ValueError, match=r"one cell shorter.*--header"):
        read_table(path)
    assert read_table(path, header=True)["dose"].tolist() == list(range(1, 8))


def test_libsvm(write):
    frame = read_table(FILES / "pairs.libsvm")
    assert frame[:2].to_dict("list") == {"label": [-1, 1], "feature_1": [3.4, 7.1], "feature_2": [5.7, 6.7]}
    path = write("# by hand\n2 qid:1 0:1.5 3:2 # first\n1\n2 1:-4\n", "train.txt")
    assert read_table(path).to_numpy().tolist() == [[2, 1.5, 0, 0, 2], [1, 0, 0, 0, 0], [2, 0, -4, 0, 0]]
    assert TableFile(write("1 2:3\n", "new.svm"), names=["feature_1", "feature_4"]).names[-1] == "feature_4"


@pytest.mark.parametrize(
    "header",
    ["x\tgrade\tnote\ty\nc\t1 2 3\tstring\td\n\t\tmeta\tclass\n", "C#x\tD#grade\tmS#note\tcD#y\n"],
)
def test_oranges_types_and_roles(write, header):
    rows = "".join(f"{i}.5\t{i % 3 + 1}\t0{i % 2}\t{'ab'[i % 2]}\n" for i in range(8))
    table = labelled_table(write(header + rows, "table.tab"), "y")
    assert table.features.dtypes.astype(str).to_dict() == {"x": "float64", "grade": "category"}
    assert len(table.labels) == 8 and read_table(write(header + rows, "table.tab"))["note"][1] == "01"


def test_arff_as_weka_defines_it(write):
    levels = ", ".join(f"level{i}" for i in range(300))
    text = f"""% a comment
        @RELATION 'all kinds'
        @attribute\tn\tinteger
        @attribute 'in range' real [0,1]
        @attribute when date "yyyy-MM-dd HH:mm"
        @attribute code string
        @attribute fat{{'5% fat', "it\\'s, so", '?', NA, {levels}}} % comment
        @data
        0.4, 0.5, "2024-01-05 10:00", 007, '5% fat' % comment
        1.7\t?\t?\tNA\t'it\\'s, so'
        {{1 0.25, 2 ?, 3 'a b'}}, {{2}}
        2,1,?,?,'?'
        3,1,?,x,NA
        """
    frame = read_table(write(text, "table.arff")).astype(object).fillna("gap")
    assert frame.to_dict("list") == {
        "n": [0.4, 1.7, 0, 2, 3],
        "in range": [0.5, "gap", 0.25, 1, 1],
        "when": ["2024-01-05 10:00", *["gap"] * 4],
        "code": ["007", "NA", "a b", "gap", "x"],
        "fat": ["5% fat", "it's, so", "5% fat", "?", "NA"],
    }
    assert set(labelled_table(FILES / "class_named_NA.arff", "region").labels) == {"EU", "NA"}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,'5% fat'", r"Row 2 \(line 6\) has '5% fat', which is not among the levels of 'y'"),
        ("1,a,2", "has 3 values, but 2 attributes"),
        ("{2 a}", "has '2' where an attribute's index"),
        ("1,'a", "Line 6 opens a quote"),
    ],
)
def test_a_bad_row_of_arff_is_named(write, row, message):
    with pytest.raises(ValueError, match=message):
        read_table(write(f"@relation r\n@attribute x real\n@attribute y {{a,b}}\n@data\n1,a\n{row}\n"))


def test_samples_in_columns(write):
    path = FILES / "samples_in_columns.csv"
    frame = read_table(path, transpose=True)
    assert frame.shape == (12, 8) and frame["Label"].tolist() == STATES and frame["compound2"][2] == 4.4
    lines = path.read_text().splitlines(keepends=True)
    layouts = [lines, lines[1:], [lines[0], *lines[2:], lines[1]], ["Plasma, May\n\n", *lines]]
    for layout in [*layouts, [lines[0].removeprefix("Sample,"), *lines[1:]]]:
        table = labelled_table(write("".join(layout)), "label")
        assert np.array_equal(table.features, frame.iloc[:, 2:]) and table.labels.tolist() == STATES
    assert table.samples.tolist() == frame["Sample"].tolist()


def test_a_second_row_of_wavelengths_is_no_sample(write):
    path = FILES / "two_axis_rows.csv"
    assert read_table(path)["wavenumber"].tolist() == [f"jar {i}" for i in range(1, 13)]
    unnamed = write(path.read_text().replace("wavelength", "other"))
    with pytest.raises(ValueError, match="--skip-rows 2"):
        read_table(unnamed)
    assert_frame_equal(read_table(unnamed, skip_rows=2), read_table(path))


@pytest.mark.parametrize("rows", ["1,4-5", [1, 4, 5]])
def test_any_row_can_be_skipped(write, rows):
    path = write("p,q,r\nx,y,z\n1,2,3\n4,5\n6,7,8,9\n3,2,1\n")
    assert read_table(path, skip_rows=rows).to_dict("list") == {"x": [1, 3], "y": [2, 2], "z": [3, 1]}
    with pytest.raises(ValueError, match="numbers from 1"):
        read_table(path, skip_rows=[0])


def test_points_that_may_group_thousands(write):
    rows = "950;a\n1.200;b\n12.500;a\n"
    for text in [f"x;y\n{rows}", f"x;y\n{rows}".replace(";", "\t")]:
        with pytest.raises(ValueError, match=r"Row 3 of column 'x' has '1.200'.*--decimal"):
            read_table(write(text))
    late = "x;y;z\n" + 100 * rows.replace("\n", ";1\n")
    assert read_table(write(f"{late}3;b;0,5\n"))["x"][:3].tolist() == [950, 1200, 12500]
    assert read_table(write(f"{late}3;b;0.5\n"))["x"][:3].tolist() == [950, 1.2, 12.5]


def test_the_first_visible_table_of_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    hidden, data, notes = book.active, book.create_sheet("Data"), book.create_sheet("Notes")
    for row in [["x", "y"], [1.5, 2], [2.5, 3], [3.5, 4]]:
        data.append(row)
        hidden.append([*row, "hidden"])
    hidden.sheet_state, notes["A1"], notes["T100"] = "hidden", "Notes", "End"
    book.active = 1
    book.save(tmp_path / "book.xlsx")
    assert read_table(tmp_path / "book.xlsx").to_dict("list") == {"x": [1.5, 2.5, 3.5], "y": [2, 3, 4]}
    assert read_table(tmp_path / "book.xlsx", sheet="Sheet").shape[1] == 3


def test_parquet_is_believed(tmp_path):
    frame = pd.DataFrame(
        {
            "dose": pd.Categorical([10, 20, 30, 10]),
            "zip": ["01234", "NA", "01234", "NA"],
            "x": [1.0, 2.0, 3.0, 5.0],
            "grade": pd.Categorical(["a", "A.", "a", "a"], ordered=True),
            "ill": [True, False, True, False],
        },
        pd.Index([7.5, 3.25, 9.0, 1.0], name="stamp"),
    )
    frame.to_parquet(tmp_path / "table.parquet")
    assert_frame_equal(read_table(tmp_path / "table.parquet"), frame)
    table = labelled_table(tmp_path / "table.parquet", "ill")
    assert list(table.features.select_dtypes("category")) == ["dose", "zip", "grade"]
    assert "stamp" not in table.features and table.labels.tolist() == ["True", "False"] * 2
    assert table.features["zip"].tolist() == frame["zip"].tolist()


def test_a_latin_1_name_of_the_file_or_late_in_it(tmp_path):
    path = tmp_path / os.fsdecode(b"donn\xe9es.csv")
    try:
        path.write_bytes(b"x,who\n" + b"1.5,Ann\n" * 50_000 + b"2.5,Jos\xe9\n")
    except OSError:
        pytest.skip("the file system takes only Unicode names")
    assert read_table(path)["who"].iloc[-1] == "José"


def test_compressed_text(tmp_path):
    (tmp_path / "table.dat.gz").write_bytes(packed := gzip.compress((FILES / "keel.dat").read_bytes()))
    assert_frame_equal(read_table(tmp_path / "table.dat.gz"), read_table(FILES / "keel.dat"))
    (tmp_path / "table.dat.gz").write_bytes(packed[:-20])
    with pytest.raises(ValueError, match="ended before"):
        read_table(tmp_path / "table.dat.gz")


def test_measurements_lose_their_unit_but_levels_and_codes_stay_text(write):
    rows = [f"{i}.1 cm,{10 * (i % 3)} mg,{i}A,{i % 3 + 1}E{i}\n" for i in range(12)]
    frame = read_table(write("length,dose,well,plate\n" + "".join(rows)))
    assert frame.iloc[1].tolist() == [1.1, "10 mg", "1A", "2E1"]
    with pytest.raises(ValueError, match=r"row 5 has '31 mm'.*one unit"):
        labelled_table(write("length,dose,well,plate\n" + "".join(rows).replace("3.1 cm", "31 mm")), "dose")


@pytest.mark.parametrize(
    "cells",
    [
        ["Ann Lee", "Bo Diaz", "Cy Young", "Di Marco"],
        ["Ann Lee", "Bo", "Cy de Young", "Di Marco", "Ed Wood"],
        ["Iris setosa", "Iris virginica"] * 3,
        [f"Patient {i}" for i in range(6)],
        ["10 mg", "20 mg"] * 3,
    ],
)
def test_one_column_of_two_words_is_not_split(write, cells):
    assert read_table(write("\n".join(["name", *cells]))).to_dict("list") == {"name": cells}


def test_two_words_under_two_words_are_columns_only_if_something_shows_it(write):
    assert list(read_table(write("colour class\n" + "red yes\nblue no\n" * 3))) == ["colour", "class"]
    assert list(read_table(write("Trial\nstate x\nill 1\nill 2\nwell 4\n"))) == ["state", "x"]
    path = write("full name\nAnn Lee\nBo Diaz\nCy Young\n")
    with pytest.raises(ValueError, match="--delimiter"):
        read_table(path)
    assert list(read_table(path, delimiter=",")) == ["full name"]


@pytest.mark.parametrize("row", ['"{0}" {1}', "{0} {1}", '"s{0}"\t{1}', '"{0}",{1}'])
@pytest.mark.parametrize("values", [[0.5, 2.5, 1.5, 4.5], ["ill", "well", "ill", "well"]])
def test_one_column_written_by_r_keeps_its_name(write, row, values):
    lines = ['"x"' if '"' in row else "x", *(row.format(i, value) for i, value in enumerate(values, 1))]
    frame = read_table(write("\n".join(lines), "table.txt"))
    assert list(frame) == ["column_1", "x"] and frame["x"].tolist() == values


@pytest.mark.parametrize(
    ("names", "n_rows"),
    [
        (["S1", "S1", "S2", "S10"], 4),
        (["Patient 1", "Patient 2", "Patient 3", "Patient 4"], 4),
        (["ann", "bo", "cy", "di"], 4),
        (["ann", "bo", "cy", "Measured by hand"], 3),
        (["ill", "well", "ill", "Notes"], 3),
    ],
)
def test_a_last_row_with_only_a_name_is_a_sample_if_it_goes_on_with_the_names(write, names, n_rows):
    text = "id,x,y\n" + "".join(f"{name},1.5,2\n" for name in names[:3]) + f"{names[3]},,\n"
    assert read_table(write(text))["id"].tolist() == names[:n_rows]


def test_spaces_within_names_do_not_part_the_columns_of_spectra(write):
    path = write("Spectra May\n" + (FILES / "two_axis_rows.csv").read_text())
    assert_frame_equal(read_table(path), read_table(FILES / "two_axis_rows.csv"))
