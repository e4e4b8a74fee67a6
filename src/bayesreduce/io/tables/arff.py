"""Weka's ARFF, dense or sparse, and KEEL's extension of it."""

import re
from collections.abc import Iterator
from itertools import islice

from bayesreduce.core.words import quoted
from bayesreduce.io.tables.blocks import BLOCK_CELLS, Block, Source
from bayesreduce.io.tables.text import TextFile, lines

# A quoted value, a comment, a mark, a bare word, or the rest of a line whose quote is never closed.
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|%.*|[{},]|[^\s{},%'"][^\s{},%]*|\S.*""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_GAPS = {"", "?", "<null>"}

Cell = str | None


def is_arff(file: TextFile) -> bool:
    """Whether the file declares a relation or an attribute before anything else."""
    first = next((line for line in map(str.strip, file.head) if line and line[0] != "%"), "")
    return file.path.suffix.lower() == ".arff" or bool(re.match(r"(?i)@(relation|attribute)\s", first))


def open_arff(file: TextFile) -> Source:
    """The table. Attributes that KEEL's ``@inputs`` and ``@outputs`` leave out are not learned from."""
    statements, names, kinds, levels = _statements(file), list[str](), [], {}
    inputs, outputs = list[Cell](), list[Cell]()
    for place, (keyword, *rest) in statements:
        keyword = keyword.lower()
        if keyword == "@data" and names:
            break
        if keyword == "@attribute" and len(rest) > 1:
            kind = rest[1].lower().partition("[")[0]  # a range may follow
            if kind == "{" and rest[-1] == "}":
                levels[len(names)] = dict.fromkeys(_cells(rest[2:-1]))
            elif kind not in ("numeric", "real", "integer", "string", "date"):
                raise ValueError(f"Line {place} has an attribute of type '{kind}', which no column can hold.")
            names.append(_unquoted(rest[0]))
            kinds.append(kind)
        elif keyword.startswith(("@input", "@output")):
            (inputs if keyword.startswith("@input") else outputs).extend(_cells(rest))
        elif keyword != "@relation":
            raise ValueError(f"Line {place} is not an ARFF declaration, and no @data line comes before it.")
    else:
        raise ValueError("The ARFF file has no @attribute lines followed by @data.")

    text = frozenset(j for j, kind in enumerate(kinds) if kind in ("{", "string", "date"))
    source = Source(names, iter(()), text_columns=text, strings=text, categorical=frozenset(levels))
    source.numeric = frozenset(range(len(names))) - text
    if (named := {*inputs, *outputs}) <= set(names) and inputs and outputs:
        source.metadata = frozenset(j for j, name in enumerate(names) if name not in named)
    zeros = [next(iter(levels[j]), None) if j in levels else "0" for j in range(len(names))]

    def blocks() -> Iterator[Block]:
        numbered, is_weighted = enumerate(statements, 1), False
        while batch := list(islice(numbered, max(200, BLOCK_CELLS // len(names)))):
            rows = []
            for row, (place, tokens) in batch:
                if tokens[-4:-2] == [",", "{"] and tokens[-1] == "}":
                    tokens, is_weighted = tokens[:-4], True
                try:
                    rows.append(_row(tokens, zeros, levels, names))
                except ValueError as error:
                    raise ValueError(f"Row {row} (line {place}) {error}.") from None
            yield Block.of(zip(*rows, strict=True), [row for row, _ in batch])
        source.notes.extend(["The rows' weights, in braces, were not used."] * is_weighted)

    source.blocks = blocks()
    return source


def _statements(file: TextFile) -> Iterator[tuple[int, list[str]]]:
    """The tokens of each line that has any, with the line's number."""
    with file.open() as stream:
        for place, line in enumerate(lines(stream), 1):
            if tokens := [token for token in _TOKEN.findall(line.rstrip()) if token[0] != "%"]:
                if (last := tokens[-1])[0] in "'\"" and (len(last) == 1 or last[-1] != last[0]):
                    raise ValueError(f"Line {place} opens a quote and does not close it.")
                yield place, tokens


def _unquoted(token: str) -> str:
    if not token.startswith(("'", '"')):
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _cell(tokens: list[str]) -> Cell:
    return None if " ".join(tokens) in _GAPS else " ".join(map(_unquoted, tokens))


def _fields(tokens: list[str]) -> list[list[str]]:
    """The tokens between commas."""
    fields: list[list[str]] = [[]]
    for token in tokens:
        if token == ",":
            fields.append([])
        else:
            fields[-1].append(token)
    return fields


def _cells(tokens: list[str]) -> list[Cell]:
    """Values parted by commas, or by spaces if there is no comma."""
    return list(map(_cell, _fields(tokens) if "," in tokens else ([token] for token in tokens)))


def _row(
    tokens: list[str], zeros: list[Cell], levels: dict[int, dict[Cell, None]], names: list[str]
) -> list[Cell]:
    if tokens[:1] == ["{"] and tokens[-1] == "}":
        cells = zeros.copy()
        for index, *value in filter(None, _fields(tokens[1:-1])):
            if not (index.isdecimal() and int(index) < len(cells) and value):
                raise ValueError(f"has '{index}' where an attribute's index and its value belong")
            cells[int(index)] = _cell(value)
    elif len(cells := _cells(tokens)) != len(names):
        raise ValueError(f"has {len(cells)} values, but {len(names)} attributes are declared")
    for position, declared in levels.items():
        if (cell := cells[position]) is not None and cell not in declared:
            raise ValueError(f"has {quoted([cell])}, which is not among the levels of '{names[position]}'")
    return cells
