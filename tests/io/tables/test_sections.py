"""A second table is named, with the option that reads the first, and is never mixed into it."""

import re
from pathlib import Path

import openpyxl
import pytest
from pandas.testing import assert_frame_equal

from bayesreduce.datasets import read_table
from bayesreduce.io.tables import ReadOptions
from bayesreduce.tabular import labelled_table

STUDY = Path(__file__).with_name("files") / "study.mwtab.txt"
FIRST = "sample,x,z,y\n" + "".join(f"s{i},{i}.5,{i * 7 % 5},{'ab'[i % 2]}\n" for i in range(8))
SECOND = {
    "narrower": ("name,mass", "m{0},{0}.25"),
    "as wide": ("name,mass,time,kind", "m{0},{0}.25,3,k"),
    "wider": ("name,mass,time,kind,charge", "m{0},{0}.25,3,k,1"),
    "of words": ("name,meaning", "m{0},something"),
    "the same": ("sample,x,z,y", "t{0},{0}.25,3,a"),
}


def advised(path, row, **options):
    """The values of --skip-rows that the refusal offers."""
    with pytest.raises(ValueError, match=f"second table starts at row {row}") as caught:
        read_table(path, **options)
    return re.findall(r"--skip-rows (\S+)", str(caught.value))


@pytest.mark.parametrize("n_notes", [0, 250])
def test_the_metabolomics_workbench(write, n_notes):
    path = write(
        STUDY.read_text().replace("VERSION", "PR:SUMMARY\tMice, fed\n" * n_notes + "VERSION"), "a.txt"
    )
    first, _ = advised(path, 17 + n_notes)
    table = labelled_table(path, "Factors", options=ReadOptions(skip_rows=first))
    assert table.features.shape == (12, 6) and table.features["valine"].iloc[-1] == 95.8
    assert table.labels.tolist() == ["Diet:lean", "Diet:rich"] * 6


@pytest.mark.parametrize("n_rows", [3, 30])
@pytest.mark.parametrize("between", ["\n", "Compounds\n", "\nCompounds\n\n"])
@pytest.mark.parametrize("kind", SECOND)
def test_the_advice_reads_either_table(write, kind, between, n_rows):
    header, row = SECOND[kind]
    path = write(FIRST + between + "\n".join([header, *map(row.format, range(n_rows))]))
    first, other = advised(path, 10 + between.count("\n"))
    assert_frame_equal(read_table(path, skip_rows=first), read_table(write(FIRST, "first.csv")))
    frame = read_table(path, skip_rows=other)
    assert list(frame) == header.split(",") and len(frame) == n_rows + 8 * (kind == "the same")


def test_files_that_were_joined_repeat_their_header(write):
    path = write(FIRST * 3)
    assert advised(path, 10) == ["10-", "10"]
    assert advised(path, 19, skip_rows=10) == ["10,19-", "10,19"]
    assert len(read_table(path, skip_rows="10,19")) == 24


def test_two_tables_on_one_sheet(tmp_path):
    book = openpyxl.Workbook()
    for line in (FIRST + "\nname,mass\nurea,60\nserine,105").splitlines():
        book.active.append(line.split(","))
    book.save(path := tmp_path / "book.xlsx")
    assert read_table(path, skip_rows=advised(path, 11)[0]).shape == (8, 4)


@pytest.mark.parametrize("row", ["t,NA,?,b", "t,<LOD,BDL,b", "t,n.d.,lost,b", "t,,,b", "t,1.5,2,"])
def test_a_sample_without_numbers_under_an_empty_row_is_no_header(write, row):
    assert len(read_table(write(f"{FIRST}\n{row}\nu,1.5,2,a\n"), missing=["n.d.", "lost"])) == 10
