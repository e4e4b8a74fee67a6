"""A table joined to its sample sheet by the samples' names, which may head its rows or its columns."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from os import PathLike

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesreduce.core.types import Array
from bayesreduce.core.words import counted, key, match, quoted, tidy
from bayesreduce.io import limits
from bayesreduce.io.tables.blocks import Block, ReadOptions, Source
from bayesreduce.io.tables.table import TableFile
from bayesreduce.prepare.numbers import MISSING, ParsedColumn, StrayWord, is_number

# An export has several columns for each sample. These are the measurements, from the most to the least usual.
_QUANTITIES = ("lfq intensity", "area", "reporter intensity corrected", "intensity", "height", "abundance")
_NAMES_SAMPLES = re.compile(r"(?i)(^|[\W_])id$|name|sample|specimen|subject|patient")
_RAW_FILE = re.compile(r"\.(mzml|mzxml|mzdata|raw|cdf|wiff|d)\b")
_MOST_WORDS = 20  # of a heading, among which a sample's name is looked for


def open_table(
    path: str | PathLike[str],
    options: ReadOptions | None,
    names: Sequence[str],
    metadata: str | PathLike[str] | None = None,
) -> TableFile:
    """The table in a file, with the columns of the sample sheet ``metadata``, if there is one, at its right.

    ``names`` are those of columns that the table should have.
    """
    if metadata is None:
        return TableFile(path, options, names, whole=False)
    options = options or ReadOptions()
    sheet = _Sheet(metadata, options)
    # Samples may be numbered, and their numbers then look like a row of data.
    upright = replace(options, header=options.header is not False, transpose=False)
    file = TableFile(path, upright, whole=False)
    column, n_rows = (0, 0) if options.transpose else _naming_column(file, sheet)
    headings = {} if options.transpose is False else _sample_columns(file.names, sheet)
    is_plain = any(sheet.find([file.names[j]])[0] >= 0 or _quantity(file.names[j]) for j in headings)
    has_same_name = key(file.names[column]) == key(sheet.name)
    n_columns = len(set(headings.values()))
    if n_columns > n_rows or (n_columns == n_rows and is_plain and not has_same_name):
        file.source, column = _turned(file, headings, sheet), 0
    elif not n_rows:
        raise ValueError(
            f"No sample of {sheet.file.path.name} is in {file.path.name}. The sheet's first column, "
            f"'{sheet.name}', must name the samples. It has {quoted(sheet.samples, 3)}, but no column of "
            f"the table holds those names, and its headings are {quoted(file.names, 5)}."
        )
    file.source = _joined(file.source, column, sheet)
    file.names = file.source.names
    return file


class _Sheet:
    """A sample sheet. Its first column names the samples."""

    def __init__(self, path: str | PathLike[str], given: ReadOptions) -> None:
        words = [word for word in given.missing if not is_number(word)]  # an export's 0 is a sheet's class
        options = ReadOptions(header=True, missing=words, not_missing=given.not_missing, transpose=False)
        self.file = TableFile(path, options)
        self.block, self.column = self.file.whole(), next(iter(self.file.source.index), 0)
        self.name, self.samples = self.file.names[self.column], _names(self.block, self.column)
        _refuse_repeats(self.samples, self.file.path.name)
        self._exact = {name: row for row, name in enumerate(self.samples) if name}
        keys = Counter(map(key, self._exact))
        self.rows_by_key = {key(name): row for name, row in self._exact.items() if keys[key(name)] == 1}

    def find(self, names: Iterable[str]) -> Array:
        """Each name's row, in any letter case, or -1."""
        return np.array([self._exact.get(name, self.rows_by_key.get(key(name), -1)) for name in names], int)

    def cells(self, position: int, decimal: str) -> pa.ChunkedArray:
        """A column, in a form that keeps its meaning beside a table with this decimal mark."""
        cells = self.block.cells[position]
        if not pa.types.is_string(cells.type) or not pc.any(pc.match_substring_regex(cells, "[.,]")).as_py():
            return cells
        try:
            column = self.file.column(self.block, position)
        except StrayWord:  # it matters only if the column is used, and is raised again then
            return cells
        if not isinstance(column, ParsedColumn) or self.file.source.decimal in (None, decimal):
            return cells
        return pc.replace_substring(
            pc.replace_substring(cells, decimal, ""), self.file.source.decimal, decimal
        )


def _names(block: Block, position: int) -> list[str]:
    return [tidy(name or "") for name in block.cells[position].cast(pa.string()).to_pylist()]


def _refuse_repeats(names: Iterable[str], where: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise ValueError(
            f"The sample name {quoted(repeated)} is repeated in {where}. Give each sample a name of its "
            "own; a column of the sheet can say which belong together, for --groups."
        )


def _naming_column(file: TableFile, sheet: _Sheet) -> tuple[int, int]:
    """The column that names most of the sheet's samples, and how many. Measurements are not tried."""
    source, first = file.source, file.source.first_block()
    named = [j for j, name in enumerate(file.names) if _NAMES_SAMPLES.search(name)][:20]
    same = match([sheet.name], file.names)[0]
    candidates = [*same, *source.index, *source.metadata, *named, 0, *sorted(source.text_columns)[:20]]
    found = {j: len(set(sheet.find(_names(first, j))) - {-1}) for j in dict.fromkeys(candidates)}
    best = same[0] if same and found[same[0]] else max(found, key=found.__getitem__)
    is_chance = best not in [*same, *named] and 2 * found[best] < min(len(first), len(sheet.samples))
    return best, 0 if is_chance else found[best]


def _quantity(heading: str) -> int:
    """How usual a measurement the heading names, from 0 for none."""
    return max(
        (len(_QUANTITIES) - j for j, word in enumerate(_QUANTITIES) if word in key(heading)), default=0
    )


def _sample_columns(headings: list[str], sheet: _Sheet) -> dict[int, int]:
    """The sheet's row for each column that a sample heads, with the same words around every name.

    MaxQuant writes ``LFQ intensity S1``, and MZmine ``S1.mzML Peak area`` or ``datafile:S1.mzML:area``.
    """
    forms: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    for position, (heading, row) in enumerate(zip(map(key, headings), sheet.find(headings), strict=True)):
        if row >= 0:
            forms["", ""][position] = row
            continue
        words = [word.span() for word in re.finditer(r"[^\W_]+|[^\w\s]", heading)][:_MOST_WORDS]
        for place, (start, _) in enumerate(words):
            for _, end in words[place:]:
                if (row := sheet.rows_by_key.get(heading[start:end])) is not None:
                    forms[heading[:start], _RAW_FILE.sub("", heading[end:])][position] = row

    def merit(form: tuple[str, str]) -> tuple[int, ...]:
        return len(set(forms[form].values())), not any(form), _quantity("".join(form)), -len("".join(form))

    return forms[max(forms, key=merit)] if forms else {}


def _turned(file: TableFile, samples: dict[int, int], sheet: _Sheet) -> Source:
    """The samples' columns as rows. The first annotation that tells the features apart names them."""
    source, block = file.source, file.whole()
    limits.check_shape(len(samples), len(block) + 1)
    others = [j for j in range(len(file.names)) if j not in samples]
    naming = [j for j in others if j < min(samples) or j in source.text_columns or j in source.index]
    distinct = (j for j in naming if len(set(_names(block, j)) - {""}) == len(block))
    column = next(distinct, naming[0] if naming else None)
    features = [""] * len(block) if column is None else _names(block, column)
    features = [name or f"row_{row}" for name, row in zip(features, block.rows, strict=True)]

    cells = pa.chunked_array([part.cast(pa.string()) for j in samples for part in block.cells[j].chunks])
    turned = cells.take(np.arange(len(cells)).reshape(len(samples), -1).T.ravel()).fill_null("")
    names = [sheet.samples[row] for row in samples.values()]
    columns = [names, *(turned.slice(j * len(names), len(names)) for j in range(len(block)))]
    source.notes.append(
        f"Read {counted(len(samples), 'column')} as samples, such as '{file.names[min(samples)]}', so the "
        "rows named below are the file's columns."
        + ("" if column is None else f" The features are named by '{file.names[column]}'.")
    )
    if annotations := [file.names[j] for j in others if j != column]:
        source.notes.append(
            f"Left out {quoted(annotations)}: they name no sample of the sheet, and count as annotations."
        )
    return Source(
        [sheet.name, *features],
        iter([Block.of(columns, [j + 1 for j in samples])]),
        decimal=source.decimal,
        presumed=source.presumed,
        missing_words=source.missing_words | MISSING,
        has_samples_in_columns=True,
        notes=source.notes,
    )


def _joined(table: Source, column: int, sheet: _Sheet) -> Source:
    """The rows that the sheet has too. A column that both have is the sheet's."""
    names, own, places = list(table.names), sheet.file.source, {}
    for position, found in enumerate(match(own.names, table.names)):
        if position != sheet.column and found != [column]:
            places[position] = found[0] if found else len(names)
            names += [] if found else [own.names[position]]
    if shared := [names[j] for j in places.values() if j < len(table.names)]:
        table.notes.append(f"Took {quoted(shared)} from the sample sheet, though the table has them too.")
    cells = {j: sheet.cells(position, table.decimal or table.presumed) for position, j in places.items()}
    table.notes += [f"In the sample sheet: {note}" for note in own.notes if "QIIME" not in note]

    def moved(kind: str) -> frozenset[int]:
        added = {places[position] for position in getattr(own, kind) if position in places}
        return getattr(table, kind).difference(cells) | added

    missing = {j: own.declared_missing.get(position, own.missing_words) for position, j in places.items()}
    return replace(
        table,
        names=names,
        blocks=_matched(table.blocks, column, sheet, cells, table.notes),
        declared_missing=table.declared_missing | missing,
        text_columns=moved("text_columns"),
        numeric=moved("numeric"),
        strings=moved("strings") | {column},
        categorical=moved("categorical"),
        is_hand_typed=True,
        metadata=table.metadata | {column, *cells},
        from_sheet=frozenset(cells),
        sample_column=column,
    )


def _matched(
    blocks: Iterable[Block], column: int, sheet: _Sheet, cells: dict[int, pa.ChunkedArray], notes: list[str]
) -> Iterator[Block]:
    counts, strangers = np.zeros(len(sheet.samples), int), []
    for block in filter(len, blocks):
        names = _names(block, column)
        rows = sheet.find(names)
        strangers += [names[j] or f"row {block.rows[j]}" for j in np.flatnonzero(rows < 0)]
        block, rows = block[np.flatnonzero(rows >= 0)], rows[rows >= 0]
        counts += np.bincount(rows, minlength=len(counts))
        _refuse_repeats([sheet.samples[row] for row in np.flatnonzero(counts > 1)] * 2, "the table")
        columns = dict(enumerate(block.cells.columns)) | {j: part.take(rows) for j, part in cells.items()}
        yield Block.of(columns.values(), block.rows)
    notes.append(f"Matched {counted(counts.sum(), 'sample')} with {sheet.file.path.name} by name.")
    if strangers:
        notes.append(
            f"Left out {counted(len(strangers), 'sample')} that the sheet lacks: {quoted(strangers)}."
        )
    if absent := [name for name, count in zip(sheet.samples, counts, strict=True) if name and not count]:
        notes.append(f"The table lacks {counted(len(absent), 'sample')} of the sheet: {quoted(absent)}.")
