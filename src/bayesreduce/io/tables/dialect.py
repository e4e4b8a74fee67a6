"""Which characters part and quote the cells of a text file."""

import re
from statistics import mode
from typing import NamedTuple

from bayesreduce.prepare.numbers import is_number, read_cell

_DELIMITERS = "\t;|, "  # among equals, the first is taken: a comma or a space is often part of a cell
_MARKED = re.compile(r"[\d\t;|,]")


class Dialect(NamedTuple):
    delimiter: str
    quote: str
    escape: str | bool
    length: int  # of the usual row, in cells


def find_dialect(head: list[str], delimiter: str | None) -> Dialect:
    """The dialect under which the first lines look most like a table.

    The dialect sniffers of `csv` and CleverCSV often split a file with decimal commas at its commas.
    """
    start = "".join(line[:2000] for line in head)
    n_single = len(re.findall(r"(?m)(^|[,;\t| ])'[^'\n]*'(?=[,;\t| ]|$)", start)) if "'" in start else 0
    quote = "'" if '"' not in start and 4 * n_single > start.count("'") else '"'
    escape = "\\" if re.search(rf"\\{quote}[^,;\t|\n{quote}]|\\{quote}{quote}([,;\t| ]|\n)", start) else False
    chosen = head[:5] + head[5 :: 1 + 2 * (len(head) // 40)]
    unescaped = (line.replace(f"\\{quote}", "") if escape else line for line in chosen)
    rows = ["q".join(line.strip(" \n").split(quote)[::2]) for line in unescaped if not line.count(quote) % 2]
    rows = rows or chosen
    while len(rows) > 2 and not _MARKED.search(rows[-1]) and any(map(_MARKED.search, rows)):
        rows.pop()  # a footnote
    scores = {mark: _likeness(rows, mark) for mark in delimiter or _DELIMITERS}
    best = max(scores, key=lambda mark: scores[mark][0])
    may_be_decimals = "," not in rows[0] and all(re.fullmatch(r"-?\d+(,\d+)?", row) for row in rows[1:])
    if best == "," and may_be_decimals and not delimiter:
        raise ValueError("This may be two columns, or one with decimal commas. Give --delimiter ',' or ';'.")
    if (best, scores[best][1]) == (" ", 2) and not delimiter and quote not in start and _are_phrases(rows):
        return Dialect("\t", quote, escape, 1)
    return Dialect(best, quote, escape, scores[best][1])


def _are_phrases(rows: list[str]) -> bool:
    """Whether rows of two words are one column, as of people's names. R's row names would all differ."""
    firsts, lasts = zip(*((words[0], words[-1]) for words in map(str.split, rows[1:] or rows)), strict=True)
    has_numbers = any(map(is_number, firsts + lasts))
    if " " in rows[0]:
        has_classes = len(set(firsts)) > 1 and 2 * len(set(lasts)) <= len(lasts)
        if not (has_numbers or has_classes or any("  " in row for row in rows)):
            raise ValueError("This may be two columns, or one of two words. Give --delimiter ' ' or ','.")
        return False
    if has_numbers and not any(map(is_number, rows[1].split())):
        return False  # a title, a header and data
    return len(set(firsts)) < len(firsts) or not (firsts[0] == "1" or any(map(is_number, lasts)))


def _likeness(rows: list[str], mark: str) -> tuple[tuple[float, ...], int]:
    """How much the rows look like a table when they are split at the mark, and its number of columns."""
    counts = [len(re.findall(" +", row)) if mark == " " else row.count(mark) for row in rows]
    lower = counts[len(rows) // 2 :]
    usual = mode([count for count in lower if count] or [0])
    proportion = lower.count(usual) / len(lower)
    if not usual or 2 * sum(map(bool, lower)) < len(lower) or (mark == " " and proportion < 0.5):
        return (-1,), 1
    fitting = [row for row, count in zip(rows, counts, strict=True) if count == usual]
    has_header = any(not re.search(r"(?<![\w.])\d", row) for row in fitting)
    cells = [cell for row in fitting[-5:] for cell in row.split(mark, 20)[:20]]
    words = [cell for cell in cells if not read_cell(cell).values]
    if mark == " " and any(re.search(r"([;|,]-?[\d.]++){4}", word) for word in words):
        return (-1,), 1  # the spaces are within samples' names, and a title may have as many
    unsplit = sum(len(re.findall(r"[;|,]|\d \d", word)) for word in words)
    unsplit += 10 * sum("\t" in cell.strip() for cell in cells)  # no cell holds a tab
    return (proportion > 0.6, has_header, -unsplit / len(fitting[-5:]), len(fitting)), usual + 1
