"""Numbers as people, spreadsheets and instruments write them.

Arrow reads the numbers. What is here strips their decoration, and tells numbers from words.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from statistics import mode
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesreduce.core.types import Array
from bayesreduce.core.words import quoted, rows_named

MISSING = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>"})
_MISSING_WORDS = pa.array(sorted(MISSING))
# Among words these may be values ("Na", or "-" for a negative test). Among numbers they are missing values.
_NO_NUMBER = {word.lower() for word in MISSING} | {
    *("-", "--", "\N{EM DASH}", ".", "n.a."),
    *("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
}
_TYPOGRAPHY = str.maketrans("\xa0\u2009\u202f\u2212\u2013\u2019\u2264\u2265", "   --'<>")
_TYPOGRAPHY |= {0xFEE0 + code: code for code in range(0x21, 0x7F)}  # full-width forms
_PLAIN = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_DECORATED = re.compile(
    r"((?P<side>[<>])=? ?)?(?P<opened>\()?(?P<sign>[+-])?((?P<currency>[$€£¥]) ?)?"
    r"(?P<digits>[0-9.,]([0-9.,]|[' ](?=[0-9]))*+)(?P<exponent>[eE][+-]?[0-9]+)?(?(opened)\))(?P<minus>-)?"
    r" ?((?P<percent>%)|(?P<unit>(?![eE]$)([^\W\d_]|[°$€£¥‰])([^\W\d_]|[/²³]){0,11}))?"
)
_GROUPED = {
    mark: re.compile(rf"(\d+|[1-9]\d{{0,2}}([{other}' ]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+")
    for mark, other in (".,", ",.")
}
_UNSTATED_LIMIT = re.compile(r"[<>]=? ?[a-z]{2,5}|b(dl|lod|loq|lq|ql)")  # "<LOD", or "BDL" for below it
_SIGNS, _UNSTATED = ["<", "", ">"], ["LOD", None, "ULOQ"]
_FEW_LEVELS = 10
_PROBED = 256

Cells: TypeAlias = pa.Array | pa.ChunkedArray


class Reading(NamedTuple):
    """What one cell says."""

    values: dict[str, float]  # under each decimal mark that can read it: NaN if missing, and none for a word
    side: int = 0  # -1 for "below this", 1 for "above this"
    unit: str = ""


@lru_cache(maxsize=2**14)
def read_cell(cell: str) -> Reading:
    """The readings of one cell.

    >>> read_cell("1,5").values, read_cell("1,234").values, read_cell("high").values
    ({',': 1.5}, {'.': 1234.0, ',': 1.234}, {})
    >>> read_cell("<5 mg/l")
    Reading(values={'.': 5.0, ',': 5.0}, side=-1, unit='mg/l')
    """
    text = cell.translate(_TYPOGRAPHY).strip()
    lower = text.lower()
    if lower in _NO_NUMBER or _UNSTATED_LIMIT.fullmatch(lower):
        return Reading(dict.fromkeys(".,", math.nan), 0 if lower in _NO_NUMBER else 1 if ">" in text else -1)
    if re.fullmatch("[+-]?inf(inity)?", lower):
        return Reading(dict.fromkeys(".,", float(lower)))
    if not (parts := _DECORATED.fullmatch(text)):
        return Reading({})
    sign = "-" if parts["opened"] or parts["minus"] or parts["sign"] == "-" else ""
    values = {}
    for mark, notation in _GROUPED.items():
        if notation.fullmatch(parts["digits"]):
            digits = re.sub(f"[^0-9{mark}]", "", parts["digits"]).replace(",", ".")
            values[mark] = float(sign + digits + (parts["exponent"] or "")) / (100 if parts["percent"] else 1)
    side = {"<": -1, ">": 1}.get(parts["side"], 0)
    return Reading(values, side, parts["unit"] or parts["currency"] or "") if values else Reading({})


def number(cell: str) -> float | None:
    """The cell's value, preferring a decimal point. NaN if missing; None for a word, bound or quantity."""
    if _PLAIN.fullmatch(cell):
        return float(cell)
    values, side, unit = read_cell(cell)
    return None if side or unit else next(iter(values.values()), None)


def is_number(cell: str) -> bool:
    """Whether the cell holds a number, and neither a word nor a missing value."""
    return (value := number(cell)) is not None and not math.isnan(value)


def is_missing(cell: str) -> bool:
    """Whether the cell marks a missing value in a column of numbers or dates."""
    return cell.lower() in _NO_NUMBER


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of most of the first cells that can be read in only one way, if there are any."""
    readings = (read_cell(cell).values for cell in cells if "," in cell or "." in cell)
    votes = [mark for values in islice((v for v in readings if len(v) == 1), 50) for mark in values]
    return mode(votes) if votes else None


class StrayWord(ValueError):
    """A column of numbers holds a word."""

    def __init__(self, column: str, words: Sequence[str], rows: Sequence[Any]) -> None:
        others = f" (words are in {rows_named(rows)})" if len(rows) > 1 else ""
        remedy = (
            "Write all of the column in one unit."
            if read_cell(str(words[0])).unit
            else "Correct the cell, or name the word with --missing if it marks a missing value."
        )
        found = quoted(words[:1])
        super().__init__(f"Column '{column}' holds numbers, but row {rows[0]} has {found}{others}. {remedy}")


class ParsedColumn(NamedTuple):
    """A column of text, read as numbers."""

    kind: str  # "numbers", "categories", or "strays" for numbers with a few words among them
    values: Array  # NaN if missing or a word; for a bound its limit, or NaN if it states none, as in "<LOD"
    sides: Array  # -1 for a bound such as "<0.5", 1 for ">100", and otherwise 0
    is_word: Array
    unit: str = ""  # what was stripped from cells such as "5.1 cm"

    @classmethod
    def of(cls, values: Array) -> "ParsedColumn":
        """A column of plain numbers."""
        return cls("numbers", values, np.zeros(len(values), np.int8), np.zeros(len(values), bool))

    def as_text(self) -> Array:
        """The column as text in one notation: ``1.5``, ``<0.5 mg``, ``<LOD``, ``>ULOQ`` or None."""
        digits = pa.array(self.values, from_pandas=True).cast(pa.string())
        digits = pc.binary_join_element_wise(digits, f" {self.unit}".rstrip(), "")
        signs, unstated = (pa.array(by_side).take(self.sides + 1) for by_side in (_SIGNS, _UNSTATED))
        return np.asarray(pc.binary_join_element_wise(signs, pc.coalesce(digits, unstated), ""))

    def at_ends(self, low: float, high: float) -> Array:
        """The values, with ``low`` or ``high`` for each bound that states no limit."""
        return np.where(np.isnan(self.values), np.array([low, np.nan, high])[self.sides + 1], self.values)


def plain_numbers(cells: Cells, decimal: str = ".") -> Array | None:
    """The cells as floats if all are undecorated numbers or usual missing values, and otherwise None."""

    def around_missing(cells: Cells) -> Array:
        values, is_filled = np.full(len(cells), np.nan), pc.invert(pc.is_in(cells, _MISSING_WORDS))
        values[np.asarray(is_filled)] = _with_points(cells.filter(is_filled), decimal).cast(pa.float64())
        return values

    with suppress(pa.ArrowInvalid):  # failing is slow, so the first cells are tried alone
        if not np.isnan(around_missing(cells[:_PROBED])).any():
            with suppress(pa.ArrowInvalid):
                return np.asarray(_with_points(cells, decimal).cast(pa.float64()))
        return around_missing(cells)
    return None


def _with_points(cells: Cells, decimal: str) -> Cells:
    """Decimal commas turned into points; a cell that already had a point no longer looks like a number."""
    return pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".") if decimal == "," else cells


def parse_column(
    cells: Cells | Sequence[str | None], decimal: str = ".", numeric: bool = False
) -> ParsedColumn:
    """Read a column of text as numbers, and say whether that is what it holds.

    A cell that both decimal marks can read follows the rest of its column, and failing that ``decimal``.
    ``numeric`` says that the column is known to hold numbers, as it is at prediction.

    >>> column = parse_column(["1,5", "<LOD", None, ">100", "2"])
    >>> column.kind, column.values.tolist(), column.sides.tolist()
    ('numbers', [1.5, nan, nan, 100.0, 2.0], [0, -1, 0, 1, 0])
    """
    column = cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells], pa.string())
    if (values := plain_numbers(column, decimal)) is not None:
        return ParsedColumn.of(values)
    probe = column.take(np.linspace(0, len(column) - 1, _PROBED).astype(int)).unique().to_pylist()
    if not numeric and not any(read_cell(cell or "").values for cell in probe):
        blank = ParsedColumn.of(np.full(len(column), np.nan))
        return blank._replace(kind="categories", is_word=~blank.is_word)

    coded = column.fill_null("").dictionary_encode().combine_chunks()
    codes, spellings = coded.indices.to_numpy(), coded.dictionary
    mark = decimal_mark(spellings[: 8 * _PROBED].to_pylist()) or decimal
    pointed = pc.utf8_trim_whitespace(_with_points(spellings, mark))
    is_plain = np.asarray(pc.match_substring_regex(pointed, f"^{_PLAIN.pattern}$"))
    _, values, sides, is_word, _ = ParsedColumn.of(np.full(len(spellings), np.nan))
    values[is_plain] = pointed.filter(is_plain).cast(pa.float64())

    others, counts, words = np.flatnonzero(~is_plain), np.bincount(codes), set()
    texts = spellings.take(others).to_pylist()
    readings = list(map(read_cell, texts))
    unit = _shared_unit(texts, readings, counts[others], counts[is_plain].sum(), numeric)
    for code, text, reading in zip(others, texts, readings, strict=True):
        if reading.values and reading.unit in ("", unit):
            values[code], sides[code] = reading.values.get(mark, max(reading.values.values())), reading.side
        else:
            is_word[code] = True
            words.add(reading.unit if unit and reading.unit else text)

    is_exact = ~np.isnan(values) & (sides == 0)
    n_numbers, n_bounds, n_words = (counts[which].sum() for which in (is_exact, sides != 0, is_word))
    if numeric or not n_words:
        are_numbers = numeric or n_numbers or not n_bounds
    elif len(words) > 5 and 9 * n_words > n_numbers + n_bounds:
        are_numbers = False  # text, some of which happens to be digits, as with the numbers of tickets
    elif len(np.unique(values[is_exact])) > _FEW_LEVELS:
        are_numbers = n_words <= 9 * (n_numbers + n_bounds)
    else:  # slips are few; 2, 3, 4 and "5more" are levels
        are_numbers = n_words < n_numbers and (n_words < 3 or 9 * n_words < n_numbers)
    kind = "categories" if not are_numbers else "strays" if n_words else "numbers"
    return ParsedColumn(kind, values[codes], sides[codes], is_word[codes], unit)


def _shared_unit(texts: list[str], readings: list[Reading], counts: Array, n_bare: int, numeric: bool) -> str:
    """The unit of a column of measurements. Levels (``10 mg``, ``20 mg``) and codes (``12A``) have none."""
    units: Counter[str] = Counter()
    quantities = []
    for text, reading, count in zip(texts, readings, counts, strict=True):
        if reading.unit:
            units[reading.unit] += count
            quantities.append(text)
    if not units or len(units) > 3:
        return ""
    unit, count = units.most_common(1)[0]
    has_fraction = any(re.search(r"\d[.,]\d", text) for text in quantities)
    is_code = not has_fraction and all(re.fullmatch(r"\d+[A-Za-z]", text) for text in quantities)
    is_varied = len(quantities) > _FEW_LEVELS or (has_fraction and 2 * len(quantities) > units.total())
    return unit if count >= n_bare and (numeric or (is_varied and not is_code)) else ""
