"""Files as people save them give the clean file's table, or a message that names the cause."""

import gc
import re
import threading
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from bayesreduce import datasets
from bayesreduce.datasets import read_table
from bayesreduce.io import limits
from bayesreduce.io.tables import delimited
from bayesreduce.io.tables.table import TableFile
from bayesreduce.prepare.numbers import number
from bayesreduce.tabular import labelled_table

HEADER = "Länge,width,dose,site,species\n"
BODY = """\
5.1,3.5,1200,north,setosa
4.9,-3.25,15000,Zürich,versicolor
4.7,,250,Zürich,virginica
1234.5,3.1,1300,north,setosa
5.125,3.6,12,Zürich,versicolor
5.4,3.9,7,north,virginica
6.4,2.9,70,north,setosa
"""
CLEAN = HEADER + BODY
EXPECTED = pd.DataFrame(
    {
        "Länge": [5.1, 4.9, 4.7, 1234.5, 5.125, 5.4, 6.4],
        "width": [3.5, -3.25, np.nan, 3.1, 3.6, 3.9, 2.9],
        "dose": [1200, 15000, 250, 1300, 12, 7, 70],
        "site": ["north", "Zürich", "Zürich", "north", "Zürich", "north", "north"],
        "species": ["setosa", "versicolor", "virginica"] * 2 + ["setosa"],
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def last(text, old, new):
    return new.join(text.rsplit(old, 1))


SAME = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "double spaced": CLEAN.replace("\n", "\r\r\n"),
    "no final newline": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",,", ",?,").replace(",", "   "),
    "decimal commas": EUROPEAN,
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "thousands points": EUROPEAN.replace("1234,5", "1.234,5")
    .replace("1200", "1.200")
    .replace("15000", "15.000"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"').replace("1200", '"1,200"'),
    "single quotes": re.sub(r"[^,\n]+", lambda cell: f"'{cell[0]}'", CLEAN),
    "thousands spaces": EUROPEAN.replace("15000", "15\xa0000"),
    "quoted": re.sub(r"[^,\n]+", lambda cell: f'"{cell[0]}"', CLEAN),
    "quoted after a space": re.sub(r"[^,\n]+", lambda cell: f'"{cell[0]}"', CLEAN).replace(",", ", "),
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "title": "Irises, measured in May\n\n" + CLEAN,
    "title with commas": "Irises, May, 2024, by A, B, and C\n" + CLEAN,
    "title as wide as the table": "Irises, May, June, by A, B\n\n" + CLEAN,
    "padded title": "Irises;;;;\n;;;;\n" + EUROPEAN,
    "export details": "sep=,\nOperator,AB\nRows,7\n" + CLEAN,
    "group names": "Size,,Trial,,\n" + CLEAN,
    "repeated group names": "Size,Size,Trial,Trial,Trial\n" + CLEAN,
    "units": HEADER + "cm,cm,mg,,\n" + BODY,
    "units in brackets": HEADER + "[cm],[mm],[mg],[-],[name]\n" + BODY,
    "types": HEADER + "numeric,numeric,Numeric,text,factor\n" + BODY,
    "a comment under the header": HEADER + "#unit,#unit,#unit,none,none\n" + BODY,
    "dashes for units": HEADER + "-,-,-,,\n" + BODY,
    "empty rows": CLEAN.replace("4.7", "\n,,,,\n  \n4.7") + ",,,,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + BODY.replace("\n", ",\n"),
    "one trailing separator": CLEAN.replace("virginica\n", "virginica,\n", 1),
    "totals": CLEAN + "Total,13.75,17839,,\n",
    "footnote": CLEAN + ",,,,\nMeasured by hand,,,,\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "label case": last(CLEAN, "setosa", "SETOSA"),
    "label period": last(CLEAN, "north", "north."),
    "decomposed accent": last(CLEAN, "ü", "u\u0308"),
    "minus sign": CLEAN.replace("-3.25", "\N{MINUS SIGN}3.25"),
    "brackets": CLEAN.replace("-3.25", "(3.25)"),
    "exponent": CLEAN.replace("1200", "1.2E+03"),
    **{
        f"missing as {gap}": CLEAN.replace(",,", f",{gap},")
        for gap in ("NA", "?", "n/a", "#DIV/0!", "-", " ")
    },
}


@pytest.mark.parametrize("variant", SAME)
def test_untidy_text_gives_the_clean_table(write, variant):
    assert_frame_equal(read_table(write(SAME[variant])), EXPECTED, check_exact=True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_encodings(write, encoding):
    assert_frame_equal(read_table(write(EUROPEAN, encoding=encoding)), EXPECTED)


def test_another_code_page_can_be_named(write):
    path = write("x,вид\n1,да\n2,нет\n", encoding="cp1251")
    assert read_table(path, encoding="cp1251")["вид"].tolist() == ["да", "нет"]
    assert "--encoding" in TableFile(path).notes[0]


def test_parquet_and_arff(write, tmp_path):
    EXPECTED.to_parquet(tmp_path / "table.parquet")
    assert_frame_equal(read_table(tmp_path / "table.parquet"), EXPECTED, check_exact=True)
    declarations = (
        "% a comment\n@RELATION irises\n@ATTRIBUTE 'Länge' REAL\n@attribute width numeric\n"
        "@attribute dose integer\n@attribute site string\n"
        "@attribute species {setosa, versicolor, virginica}\n"
    )
    path = write(f"{declarations}@data\n{BODY.replace(',,', ',?,')}", "table.arff")
    assert_frame_equal(read_table(path), EXPECTED, check_exact=True)


def test_workbook_with_a_cover_sheet_a_title_and_numbers_as_text(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About these data"])
    sheet = book.create_sheet("Data")
    for row in [[], ["Irises"], [], list(EXPECTED), *EXPECTED.replace(np.nan, None).to_numpy().tolist()]:
        sheet.append([None, *row])
    sheet["B5"] = "5,1"
    book.save(tmp_path / "table.XLSX")
    assert_frame_equal(read_table(tmp_path / "table.XLSX"), EXPECTED, check_exact=True)
    with pytest.raises(ValueError, match=r"No sheet is named 'Raw'.*'Data'"):
        read_table(tmp_path / "table.XLSX", sheet="Raw")


def test_a_label_merged_over_rows_labels_each_of_them(tmp_path):
    book = openpyxl.Workbook()
    for row in [["group", "x"], ["ill", 1.5], [None, 2.5], ["well", 3.5], [None, 4.5]]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.active.merge_cells("A4:A5")
    book.save(tmp_path / "merged.xlsx")
    assert read_table(tmp_path / "merged.xlsx")["group"].tolist() == ["ill", "ill", "well", "well"]


@pytest.mark.parametrize("name", ["table.data", "table.csv"])
def test_a_file_without_a_header_keeps_its_first_row(write, name):
    names = [f"column_{place}" for place in range(1, 6)]
    assert_frame_equal(read_table(write(BODY, name)), EXPECTED.set_axis(names, axis=1))


@pytest.mark.parametrize("name", datasets.names())
def test_real_tables_keep_every_row_with_and_without_a_header(write, name):
    frame = datasets.load_frame(name).iloc[:150, -30:]
    assert list(read_table(write(frame.to_csv(index=False)))) == list(frame)
    assert read_table(write(frame.to_csv(index=False, header=False), "table.data")).shape == frame.shape


@pytest.mark.parametrize("header", ["400,500,600,class", "400,500,600,700", "0,1,2,3"])
def test_numbers_can_be_a_header(write, header):
    rows = "".join(f"0.{i},1.{i},0.{9 - i},{i % 2}\n" for i in range(10))
    assert list(read_table(write(f"{header}\n{rows}"))) == header.split(",")


def test_row_names_written_by_r(write):
    frame = read_table(write('"x" "y"\n"1" 0.5 "a"\n"2" 1.5 "b"\n"3" 2.5 "a"\n', "table.txt"))
    assert list(frame) == ["column_1", "x", "y"] and frame["x"].tolist() == [0.5, 1.5, 2.5]


@pytest.mark.parametrize(
    "labels",
    [["AA"] * 9 + ["Aa"], ["hid", "hId"] * 5, ["a", "A"] * 5, ["none", "Na", "-", "+", "None of it"] * 2],
)
def test_labels_that_only_look_like_slips_are_kept(write, labels):
    path = write("x,label\n" + "".join(f"{i}.5,{label}\n" for i, label in enumerate(labels)))
    assert read_table(path)["label"].tolist() == labels


def test_a_last_row_is_not_taken_for_a_total_when_its_label_recurs(write):
    assert len(read_table(write("removal,x\ntotal,1\npartial,2\npartial,4\ntotal,3\n"))) == 4


@pytest.mark.parametrize("text", ["a,b\nhigh,2\n1,2\n3,3\n5,4\n7,5\n", "a,b\nhigh,z\n1,y\n3,x\n5,y\n7,x\n"])
def test_a_word_in_the_first_row_does_not_make_it_the_header(write, text):
    with pytest.warns(UserWarning, match="'a' holds numbers, but row 2 has 'high'"):
        read_table(write(text))


def test_commas_among_semicolons_mark_decimals_and_truth_values_are_booleans(write):
    file = write("x;ill\n1,234;TRUE\n2,345;FALSE\n")
    assert_frame_equal(read_table(file), pd.DataFrame({"x": [1.234, 2.345], "ill": [True, False]}))
    assert TableFile(file).notes == []


def test_a_number_can_mark_missing_values(write):
    assert read_table(write("x,y\n-999.0,1\n2.5,-999\n"), missing=["-999"]).isna().to_numpy().trace() == 2


def test_long_identifiers_keep_their_digits(write):
    ids = ["90071992547409931", "90071992547409932"]
    assert read_table(write(f"id,x\n{ids[0]},1\n{ids[1]},2\n"))["id"].tolist() == ids


@pytest.mark.parametrize(("old", "row"), [("5.1,", 2), ("4.7,", 4), ("6.4,", 8)])
def test_a_stray_word_is_named_with_its_row(write, old, row):
    with pytest.warns(UserWarning, match=f"'Länge' holds numbers, but row {row} has 'high'"):
        assert len(read_table(write(CLEAN.replace(old, "high,")))) == 7
    assert read_table(write(CLEAN.replace(old, "high,")), missing="high")["Länge"].isna().sum() == 1


def test_rows_keep_their_order_and_numbers_across_blocks(write, monkeypatch):
    monkeypatch.setattr(delimited, "PIECE_CHARACTERS", 256)
    lines = [
        {0: f"{i},{i / 4}", 1: f"{i},{i / 4},x,", 2: ""}.get(i % 7, f"{i},{i / 4},x") for i in range(3, 600)
    ]
    file = TableFile(write('Title\n"row\nnumber",value,note\n' + "\n".join(lines)))
    block = file.whole()
    assert block.rows.tolist() == [i for i in range(3, 600) if i % 7 != 2]
    assert np.array_equal(file.parsed(block, 0).values, block.rows)


REFUSED = {
    "The file is empty": "",
    "no rows of data": HEADER,
    "Row 3 has 6 cells, but the table has 5": CLEAN.replace("-3.25", "-3,25"),
    "Row 9 has 2 cells": CLEAN + "5.1,3.",
    "Row 3 opens a quote": CLEAN.replace("versicolor", '"versicolor', 1),
    "Columns 1 and 2 have the same name": CLEAN.replace("Länge", "width"),
    "Row 2 of column 'x' has '1,200'.*--decimal": 'x,y\n"1,200",a\n"3,400",b\n12,a\n',
    "'1,759 €'.*--decimal": 'x,y\n"1,759 €",a\n"1,809 €",b\n',
    "two columns, or one with decimal commas": "x\n1,5\n2,5\n3\n4,25\n",
    "not a text table": bytes(range(256)) * 4,
}


@pytest.mark.parametrize("message", REFUSED)
def test_an_unreadable_file_gets_its_cause_named(write, message):
    with pytest.raises(ValueError, match=message):
        read_table(write(REFUSED[message]))


@pytest.mark.parametrize("name", ["table.xlsx", "table.xls", "table.parquet", "table.arff"])
def test_a_file_of_another_format_than_its_name_is_refused(write, name):
    with pytest.raises(ValueError, match=name):
        read_table(write(CLEAN, name))


def test_the_decimal_option_settles_an_ambiguous_number(write):
    path = write('x,y\n"1,200",a\n12,b\n')
    assert [read_table(path, decimal=mark)["x"][0] for mark in ".,"] == [1200, 1.2]


def test_limits(write, tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(limits.MAX_FILE_BYTES + 10**6)
    with pytest.raises(ValueError, match="the limit is 2,000 MB"):
        read_table(tmp_path / "huge.csv")
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10**5)
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", bytes(10**6))
    with pytest.raises(ValueError, match="unpacked workbook is too large"):
        read_table(tmp_path / "packed.xlsx")
    monkeypatch.setattr(limits, "MAX_COLUMNS", 4)
    with pytest.raises(ValueError, match="5 columns, and the limit is 4"):
        read_table(write(CLEAN))


@settings(derandomize=True, deadline=None)
@given(st.floats(allow_nan=False))
def test_a_written_number_is_read_exactly(value):
    assert number(repr(value)) == value


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    values=st.lists(st.floats(-1e9, 1e9), min_size=8, max_size=8),
    dialect=st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ",")]),
    label=st.text("abc ,;\"'é", min_size=1, max_size=6).map(lambda text: " ".join(f"x{text}x".split())),
)
def test_tables_survive_a_round_trip(tmp_path_factory, values, dialect, label):
    frame = pd.DataFrame({"u": [0.5, *values[:4]], "v": [2.25, *values[4:]], "label": [label, *"pqpq"]})
    path = tmp_path_factory.mktemp("trip") / "table.csv"
    frame.to_csv(path, index=False, sep=dialect[0], decimal=dialect[1])
    assert_frame_equal(read_table(path), frame, check_exact=True)


def test_autocorrected_punctuation_makes_no_new_label(tmp_path):
    labels = ["d'Alba", "d'Alba", "d\u2019Alba", "non-red", "non-red", "non\u2013red"]
    (tmp_path / "t.csv").write_text("x,kind\n" + "".join(f"1.5,{label}\n" for label in labels), "utf-8")
    assert read_table(tmp_path / "t.csv")["kind"].tolist() == 3 * ["d'Alba"] + 3 * ["non-red"]


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("y;mass, dry;T\n" + "1,57;a;b\n" * 9, [1.57, "a", "b"]),
        ("y\tsite\tmass, dry\n" + "1.5\tx|y\ta, b\n" * 9, [1.5, "x|y", "a, b"]),
        ("y,tags,when\n" + "1.5,a;b;c,1 May 10:00\n" * 9, [1.5, "a;b;c", "1 May 10:00"]),
        ('"y" "size"\n' + '1,5 "5\\" nail"\n' * 9, [1.5, '5" nail']),
        ("y,folder\n" + '1.5,"C:\\data\\"\n' * 9, [1.5, "C:\\data\\"]),
    ],
)
def test_delimiters_and_quotes_within_cells(write, text, row):
    assert read_table(write(text)).to_numpy().tolist() == [row] * 9


def test_dollars():
    frame = read_table(Path(__file__).with_name("files") / "dollars.csv")
    assert frame.shape == (30, 3) and frame["income"][:2].tolist() == [40007, 69333]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("sign", ["$", "$ ", "£", "¥"])
def test_a_comma_in_a_price_groups_thousands(write, sign, delimiter):
    prices = [f"{sign}950", f"{sign}40,007", f"-{sign}1,200", f"({sign}2,500)"]
    frame = pd.DataFrame({"price": prices, "y": list("abab")})
    assert read_table(write(frame.to_csv(index=False, sep=delimiter)))["price"].tolist() == [
        950,
        40007,
        -1200,
        -2500,
    ]


def test_prices_settle_the_other_columns_but_yield_to_a_decimal_comma(write):
    assert read_table(write('n,x\n"1,200","€40,007"\n"3,400","€9,100"\n')).iloc[0].tolist() == [1200, 40007]
    assert read_table(write("x;y\n€ 1,759;a\n€ 1,809;b\n"))["x"][0] == 1.759
    assert read_table(write("x;y\n$1,759;0,5\n$1,809;2\n"))["x"][0] == 1.759
    assert read_table(write("x,y\n$3.459,a\n$3.509,b\n"))["x"][0] == 3.459


def test_all_repeated_names_are_reported_at_once(write):
    names = [f"gene{i}" for i in range(12)] * 2 + ["gene0", "y"]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 26)), columns=names).assign(
        y=list("ab") * 6
    )
    path = write(frame.to_csv(index=False))
    for read in (read_table, lambda path: labelled_table(path, "y")):
        with pytest.raises(ValueError, match="Columns 1, 13 and 25 have the same name, 'gene0'") as caught:
            read(path)
        assert all(f"{i + 1} and {i + 13}, 'gene{i}'" in str(caught.value) for i in range(1, 12))


def test_collecting_an_abandoned_reader_waits_for_no_thread(write, monkeypatch):
    file, joined = TableFile(write(CLEAN)), []
    monkeypatch.setattr(threading.Thread, "join", lambda thread: joined.append(thread))
    del file
    gc.collect()
    assert not joined
