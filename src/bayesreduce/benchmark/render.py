"""A table's content, and its forms for the terminal and for Markdown."""

import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Entry:
    """A cell. Its ``mark`` holds signs that the notes explain."""

    text: str
    best: bool = False
    mark: str = ""


@dataclass(frozen=True)
class Block:
    """Rows under an optional heading. The first entry of a row names it."""

    heading: str
    rows: list[list[Entry]]


@dataclass(frozen=True)
class Table:
    """Plain text only: each format escapes it in its own way, after the numbers have been formatted.

    ``best`` says what the best entries are the best of, and ``provenance`` how the numbers were made.
    """

    caption: str
    header: list[str]
    blocks: list[Block]
    notes: list[str] = field(default_factory=list)
    best: str = "the best"
    provenance: list[str] = field(default_factory=list)

    @classmethod
    def plain(cls, caption: str, header: list[str], rows: Iterable[Iterable[object]], *notes: str) -> "Table":
        """One block of entries without marks."""
        return cls(
            caption, header, [Block("", [[Entry(str(cell)) for cell in row] for row in rows])], [*notes]
        )

    @property
    def widths(self) -> list[int]:
        """Each column's width in characters, with room for a mark."""
        rows = [list(map(Entry, self.header))] + [row for block in self.blocks for row in block.rows]
        return [
            max(len(entry.text) + max(1, entry.best + len(entry.mark)) for entry in column)
            for column in zip(*rows, strict=True)
        ]

    def transposed(self, corner: str = "") -> "Table":
        """Rows for columns, within each block. ``corner`` says what the old columns were."""
        names = list(dict.fromkeys(row[0].text for block in self.blocks for row in block.rows))
        blocks = []
        for heading in dict.fromkeys(block.heading for block in self.blocks):
            by_name = {
                row[0].text: row for each in self.blocks if each.heading == heading for row in each.rows
            }
            rows = [
                [Entry(column), *(by_name[name][j] if name in by_name else Entry("") for name in names)]
                for j, column in enumerate(self.header[1:], 1)
            ]
            blocks.append(Block(heading, rows))
        return replace(self, header=[corner, *names], blocks=blocks)

    def legend(self, best: str) -> list[str]:
        """The notes, after one that explains how this format shows the ``best``."""
        marked = any(entry.best for block in self.blocks for row in block.rows for entry in row)
        return [f"{best}: {self.best}."] * marked + self.notes

    def side_by_side(self, width: int, widths: list[int]) -> list["Table"]:
        """The table cut between columns into parts of at most ``width``, each with the rows' names."""
        parts: list[list[int]] = []
        for column in range(1, len(self.header)):
            if not parts or sum(widths[j] + 1 for j in [*parts[-1], column]) > width:
                parts.append([0])
            parts[-1].append(column)
        return [self.with_columns(columns) for columns in parts] or [self]

    def with_columns(self, columns: list[int]) -> "Table":
        """These columns alone, without the rows that they leave blank."""
        blocks = []
        for block in self.blocks:
            rows = [[row[j] for j in columns] for row in block.rows]
            blocks.append(Block(block.heading, [row for row in rows if any(entry.text for entry in row[1:])]))
        return replace(self, header=[self.header[j] for j in columns], blocks=[b for b in blocks if b.rows])


def one_line(text: str) -> str:
    """The text without line breaks or control characters."""
    return "".join(character if character.isprintable() else " " for character in text)


def to_text(table: Table, width: int = 110) -> str:
    """Aligned columns, with a star on the best."""
    lines = [*textwrap.wrap(one_line(table.caption), width)]
    for part in table.side_by_side(width, table.widths):
        widths = part.widths
        for block in part.blocks:
            lines += ["", one_line(block.heading)] if block.heading else [""]
            if block.heading or block is part.blocks[0]:
                lines += [
                    _text_row(list(map(Entry, part.header)), widths),
                    "-" * (sum(widths) + len(widths) - 1),
                ]
            lines += [_text_row(row, widths) for row in block.rows]
    lines.append("")
    for note in table.legend("*") + table.provenance:
        lines += textwrap.wrap(one_line(note), width, subsequent_indent="  ")
    return "\n".join(lines).rstrip() + "\n"


def _text_row(row: list[Entry], widths: list[int]) -> str:
    marked = [one_line(entry.text) + ("*" * entry.best + entry.mark or " ") for entry in row]
    cells = [text.rjust(width) for text, width in zip(marked[1:], widths[1:], strict=True)]
    return " ".join([marked[0].ljust(widths[0]), *cells]).rstrip()


def escape_markdown(text: str) -> str:
    r"""Text that Markdown shows as it is.

    >>> print(escape_markdown("a_b | <i> *c* _d_"))
    a_b \| \<i> \*c\* \_d\_
    """
    return re.sub(
        r"[\\`*\[\]<|$~]|&(?=\S)|^[#>]|^[+-](?![\d.])|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text)
    )


def to_markdown(table: Table) -> str:
    """A pipe table, with the best in bold."""
    rows = [[escape_markdown(name) for name in table.header], [":--"] + ["--:"] * (len(table.header) - 1)]
    for block in table.blocks:
        if block.heading:
            rows.append([f"***{escape_markdown(block.heading.strip())}***"] + [""] * (len(table.header) - 1))
        rows += [[_markdown_entry(entry) for entry in row] for row in block.rows]
    body = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    notes = "\n".join(f"- {escape_markdown(note)}" for note in table.legend("Bold") + table.provenance)
    return f"{escape_markdown(table.caption)}\n\n{body}\n\n{notes}".rstrip() + "\n"


def _markdown_entry(entry: Entry) -> str:
    text = escape_markdown(entry.text)
    return (f"**{text}**" if entry.best else text) + entry.mark
