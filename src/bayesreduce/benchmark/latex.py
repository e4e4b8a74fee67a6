"""Tables as LaTeX that needs only booktabs, whatever the names in them."""

import re
import textwrap
import unicodedata
from dataclasses import replace
from typing import NamedTuple

from pylatexenc.latexencode import unicode_to_latex

from bayesreduce.benchmark.render import Block, Entry, Table, one_line


class Size(NamedTuple):
    """A type size, with the characters across and the lines down the text of a standard article's page."""

    command: str
    columns: int
    lines: int


SIZES = (Size(r"\footnotesize", 84, 54), Size(r"\scriptsize", 92, 64))
WIDEST = 128  # characters in the smallest size, which reach into the margins

# pylatexenc also writes commands that need other fonts and packages, so it gets only these characters.
_IN_STANDARD_FONTS = re.compile(
    "(?![«»ÐðÞþĄąĐđĘęĮįŊŋŲųĸĦħŦŧ])"
    "[ -~¡-ž\u0391-\u03a9\u03b1-\u03c9\u2013\u2014\u2018\u2019“”†‡•‰€≤≥≈≠∞→\u2212]"
)
# Characters that it lets through or changes: brackets and stars would join a preceding \\, and - a second -.
_LITERAL = {"[": "{[}", "]": "{]}", "*": "{*}", "|": r"\textbar{}", '"': r"\texttt{\char34}", "`": r"\`{}"}
_SIGNS = {"†": r"\dagger", "‡": r"\ddagger", "•": r"\bullet", "◦": r"\circ"}


def escape(text: str) -> str:
    r"""Text that pdflatex prints as it is. A character outside its standard fonts shows as its code point.

    >>> print(escape("a_b & 5% #1, café"))
    a\_b \& 5\% \#1, caf\'e
    """
    return re.sub("-(?=-)", "-{}", "".join(map(_character, unicodedata.normalize("NFKC", one_line(text)))))


def _character(character: str) -> str:
    if character in _SIGNS:
        return f"${_SIGNS[character]}$"
    if not _IN_STANDARD_FONTS.fullmatch(character):
        return f"{{[}}U+{ord(character):04X}{{]}}"
    return _LITERAL.get(character) or unicode_to_latex(
        character, unknown_char_policy="unihex", unknown_char_warning=False
    )


def to_latex(table: Table, caption: str | None = None, label: str | None = None) -> str:
    """One ``table`` float, or several if it is too wide or too long for a page. ``caption`` is LaTeX."""
    if label is not None and not re.fullmatch(r"[\w:./+ -]+", label):
        raise ValueError(f"A label is made of letters, digits, spaces and _ : . / + -; got {label!r}.")
    size, pages = _layout(table)
    floats = []
    for number, (header, blocks) in enumerate(pages, 1):
        part = f" Part {number} of {len(pages)}." * (len(pages) > 1)
        lines = [rf"\caption{{{caption or escape(table.caption)}{part}}}"]
        lines += [rf"\label{{{label}}}"] * bool(label and number == 1)
        lines += [rf"\smallskip{size.command}\setlength{{\tabcolsep}}{{5pt}}"]
        floats.append([*lines, r"\centerline{%", *_tabular(header, blocks), "}"])
    floats[-1] += [r"\smallskip", *(rf"{escape(note)}\par" for note in table.legend("Bold"))]
    floats[-1] += [f"% {escape(line)}" for line in table.provenance]
    return "\n".join("\n".join([r"\begin{table}[htbp]", *lines, r"\end{table}", ""]) for lines in floats)


def extent(table: Table) -> tuple[int, bool]:
    """How many pages the table takes, and whether it reaches into the margins."""
    return len(_layout(table)[1]), _width(table) > SIZES[-1].columns


def document(tables: list[Table]) -> str:
    """A whole document that shows the tables."""
    body = "\\clearpage\n".join(map(to_latex, tables))
    preamble = "\\documentclass{article}\n\\usepackage{booktabs}\n"
    return f"{preamble}\\begin{{document}}\n{body}\\end{{document}}\n"


def _widths(table: Table) -> list[int]:
    return replace(table, header=[max(lines, key=len) for lines in _headings(table.header)]).widths


def _width(table: Table) -> int:
    return sum(_widths(table)) + len(table.header)


def _layout(table: Table) -> tuple[Size, list[tuple[list[str], list[Block]]]]:
    """The size that gives the fewest pages, the largest among equals, and each page's header and blocks."""
    layouts = []
    for size in [size for size in SIZES if _width(table) <= size.columns] or SIZES[-1:]:
        around = 3 + 1.5 * (1 + len(table.caption) // 70) + max(map(len, _headings(table.header)))
        around += sum(1 + len(note) // size.columns for note in table.legend("Bold"))
        pages = [
            (part.header, blocks)
            for part in table.side_by_side(WIDEST, _widths(table))
            for blocks in _pages(part.blocks, max(10, int(size.lines - around)))
        ]
        layouts.append((size, pages))
    return min(layouts, key=lambda layout: len(layout[1]))


def _height(blocks: list[Block]) -> float:
    return sum(len(block.rows) + bool(block.heading) + 0.7 for block in blocks)


def _pages(blocks: list[Block], room: int) -> list[list[Block]]:
    """The blocks, dealt to pages whole where they fit on one."""
    pages: list[list[Block]] = [[]]
    for block in blocks:
        for start in range(0, len(block.rows) or 1, room - 2):
            piece = Block(block.heading, block.rows[start : start + room - 2])
            if pages[-1] and _height([*pages[-1], piece]) > room:
                pages.append([])
            pages[-1].append(piece)
    return pages


def _tabular(header: list[str], blocks: list[Block]) -> list[str]:
    lines = [rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}", r"\toprule"]
    lines.append(" & ".join([escape(header[0]), *map(_column_heading, _headings(header)[1:])]) + r" \\")
    for block in blocks:
        lines.append(r"\midrule")
        if block.heading:
            lines.append(rf"\multicolumn{{{len(header)}}}{{l}}{{\textit{{{escape(block.heading)}}}}} \\")
        lines += [" & ".join(map(_entry, row)) + r" \\" for row in block.rows]
    return [*lines, r"\bottomrule", r"\end{tabular}%"]


def _headings(header: list[str]) -> list[list[str]]:
    """Each heading's lines, which are shorter where the columns are many."""
    width = 12 if len(header) < 8 else 7
    return [textwrap.wrap(one_line(name), width, break_long_words=False) or [""] for name in header]


def _column_heading(lines: list[str]) -> str:
    stacked = r" \\ ".join(map(escape, lines))
    return stacked if len(lines) == 1 else rf"\begin{{tabular}}[b]{{@{{}}r@{{}}}}{stacked}\end{{tabular}}"


def _entry(entry: Entry) -> str:
    signs = [(sign, sign == entry.mark[-1]) for sign in entry.mark]
    text = rf"\textbf{{{escape(entry.text)}}}" if entry.best else escape(entry.text)
    return text + "".join(
        rf"\rlap{{$^{_SIGNS[sign]}$}}" if last else f"$^{_SIGNS[sign]}$" for sign, last in signs
    )
