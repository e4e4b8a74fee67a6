"""QIIME's sample sheets: comments start with ``#``, and rows such as ``#q2:types`` describe the columns."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from bayesreduce.core.types import Array
from bayesreduce.core.words import key, rows_named
from bayesreduce.io.tables.blocks import Block, ReadOptions, Source
from bayesreduce.io.tables.sheet import find_table

_HEADER = re.compile(r"#(sample|otu) ?id")  # the only headers that start like a comment
_DIRECTIVE = re.compile(r"#(?:q2|sk):(types|missing)")
_INSDC_MISSING = {"not applicable", "missing", "not collected", "not provided", "restricted access"}


def open_qiime(sheet: Source, options: ReadOptions) -> Source | None:
    """The table without its comments and with the types that it declares, or None if it is not QIIME's."""
    first = sheet.first_block()[:200]
    if options.header is False or options.transpose or not len(first):
        return None
    marked = {position: key(first.row(position, most=1)[0]) for position in _marked(first).tolist()}
    declared = {
        found[1]: list(map(key, first.row(position)))
        for position, cell in marked.items()
        if (found := _DIRECTIVE.fullmatch(cell))
    }
    if not (declared or "#sampleid" in marked.values()):
        return None
    header = [first.rows[position] for position, cell in marked.items() if _HEADER.fullmatch(cell)]
    sheet.blocks = _without_comments(sheet.blocks, header, sheet.notes)
    source = find_table(sheet, replace(options, header=True, transpose=False))
    kinds, schemes = (list(enumerate(declared.get(name, ()))) for name in ("types", "missing"))
    source.categorical = frozenset(j for j, kind in kinds if kind == "categorical")
    source.numeric = frozenset(j for j, kind in kinds if kind == "numeric")
    source.declared_missing = {
        j: source.missing_words | _INSDC_MISSING for j, s in schemes if s == "insdc:missing"
    }
    source.strings = source.metadata = frozenset({0})
    source.is_hand_typed = True
    return source


def _marked(block: Block) -> Array:
    return np.flatnonzero(pc.match_substring_regex(block.cells[0], r"^\s*#").fill_null(False))


def _without_comments(blocks: Iterable[Block], header: list[int], notes: list[str]) -> Iterator[Block]:
    for block in blocks:
        if comments := [position for position in _marked(block) if block.rows[position] not in header]:
            notes.append(f"Skipped {rows_named(block.rows[comments])} (QIIME's comments and declarations).")
        yield block.without(comments)
