"""A random table, saved in a random way, reads back equal. Only an ambiguous decimal mark must be given."""

import csv
import io
import re

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from bayesreduce.datasets import read_table

quick = settings(derandomize=True, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck))
WORDS = ["north", "Zürich", "d'Alba", "two words", "a, b", "a;b", 'say "x"', "µg/l", "x|y", "50% off", "1st"]
NAMES = ["dose", "T (°C)", "mass, dry", "site name", "Länge", "a;b", "y"]


@st.composite
def tables(draw):
    """Measurements first, then more of them, counts or words, with gaps outside the first column."""
    rng, n_rows = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.integers(8, 30))
    columns = {}
    for name in draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=5, unique=True)):
        kind = draw(st.sampled_from(["real", "whole", "word"])) if columns else "real"
        if kind == "word":
            words = draw(st.lists(st.sampled_from(WORDS), min_size=2, max_size=3, unique=True))
            values = pd.Series(np.resize(words, n_rows))
        else:
            digits = draw(st.sampled_from([1, 2, 3, 6])) if kind == "real" else 0
            values = pd.Series(rng.normal(draw(st.sampled_from([0, 5])), size=n_rows))
            values = (values * draw(st.sampled_from([1, 100, 10**4]))).round(digits)
        columns[name] = values.mask(rng.random(n_rows) < draw(st.sampled_from([0, 0.1])) * bool(columns))
    return pd.DataFrame(columns)


def is_ambiguous(rows):
    """Whether every number with a point or a comma could be read in two ways, as 1,234 can."""
    marked = [cell for row in rows for cell in row if re.fullmatch(r"-?\d[\d\xa0']*[.,][\d.,]+", cell)]
    return bool(marked) and all(re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", cell) for cell in marked)


@quick
@given(
    frame=tables(),
    delimiter=st.sampled_from(",;\t| "),
    marks=st.sampled_from([(".", ""), (",", ""), (".", ","), (",", "."), (",", "\xa0"), (".", "'")]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"]),
    gap=st.sampled_from(["", "NA", "?"]),
    layout=st.sets(st.sampled_from(["title", "empty rows", "footnote", "trailing", "transposed"])),
)
def test_text(tmp_path_factory, frame, delimiter, marks, quoting, ending, encoding, gap, layout):
    def cell(value):
        if pd.isna(value):
            return gap or "NA" * (delimiter == " ")
        if isinstance(value, str):
            return value
        digits = f"{value:,.6f}".rstrip("0").removesuffix(".")
        return digits.translate({ord("."): marks[0], ord(","): marks[1]})

    rows = [list(frame), *([cell(value) for value in row] for row in frame.to_numpy(object))]
    rows = list(map(list, zip(*rows, strict=True))) if "transposed" in layout else rows
    if "trailing" in layout and delimiter != " ":
        rows = [[*row, ""] for row in rows]
    if "empty rows" in layout:
        rows.insert(2, [])
    rows = [["Trial of May"], []] * ("title" in layout) + rows + [[], ["By hand"]] * ("footnote" in layout)
    csv.writer(text := io.StringIO(), delimiter=delimiter, quoting=quoting, lineterminator=ending).writerows(
        rows
    )
    path = tmp_path_factory.getbasetemp() / "trip.csv"
    path.write_bytes(text.getvalue().encode(encoding))
    try:
        found = read_table(path, transpose="transposed" in layout)
    except ValueError as error:
        assert "--decimal" in str(error) and is_ambiguous(rows)
        found = read_table(path, transpose="transposed" in layout, decimal=marks[0])
    assert_frame_equal(found, frame, check_dtype=False, check_exact=True)


@settings(quick, max_examples=40)
@given(frame=tables(), separator=st.sampled_from([",", ", ", "\t"]), is_sparse=st.booleans())
def test_arff(tmp_path_factory, frame, separator, is_sparse):
    def cell(value):
        return "?" if pd.isna(value) else repr(value)

    lines = ["@relation trial"]
    for name, values in frame.items():
        levels = "{" + ",".join(map(cell, values.dropna().unique().tolist())) + "}"
        lines.append(f"@attribute {name!r} {'real' if values.dtype == float else levels}")
    lines.append("@data")
    for row in frame.to_numpy(object).tolist():
        pairs = ", ".join(f"{j} {cell(value)}" for j, value in enumerate(row) if value != 0)
        lines.append(f"{{{pairs}}}" if is_sparse else separator.join(map(cell, row)))
    path = tmp_path_factory.getbasetemp() / "trip.arff"
    path.write_text("\n".join(lines), "utf-8")
    assert_frame_equal(read_table(path), frame, check_dtype=False, check_exact=True)
