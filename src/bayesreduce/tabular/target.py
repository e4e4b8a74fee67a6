"""A file's target: whether it holds classes or numbers, and which rows have one."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from bayesreduce.core.label_kinds import MOST_WHOLE_VALUES, looks_continuous
from bayesreduce.core.target import read_numbers
from bayesreduce.core.types import Array
from bayesreduce.core.words import counted, listed, match, quoted, rows_named
from bayesreduce.io.tables.blocks import Block
from bayesreduce.io.tables.table import TableFile
from bayesreduce.prepare.numbers import StrayWord, parse_column
from bayesreduce.prepare.reading import refuse_infinite

MAX_CLASSES = 500
# Whole numbers as programs write them: 2, +1, 2.0, 1.1e+01. Not 01, 1E3 or 1.000, which may be names.
_INTEGER = re.compile(r"[+-]?(0|[1-9][0-9]*)([.,](?!000$)0*|\.[0-9]+e\+[0-9]{2})?")
Task = Literal["class", "number"]


class FileTarget(NamedTuple):
    """``values`` are those of the rows that are kept."""

    task: Task
    values: Array
    is_kept: Array
    notes: list[str]


def target_position(file: TableFile, target: str | int) -> int:
    """Where the one target is."""
    if len(positions := file.positions(target)) > 1:
        names = quoted(file.names[j] for j in positions)
        raise ValueError(f"A model has one target, but {names} were given. Fit a model to each.")
    return positions[0]


def read_target(
    file: TableFile, block: Block, position: int, task: Task | None, classes: Iterable[Any] = ()
) -> FileTarget:
    """The target, as the kind that it looks like unless ``task`` says. Other ``classes`` are left out."""
    name, texts, notes = file.names[position], file.text(block, position, unify=True), list[str]()
    if pd.isna(texts).all():
        raise ValueError(f"The target '{name}' is empty.")
    wanted = listed(classes, pd.unique(texts))
    if task is None and not wanted and position not in file.source.categorical:
        task, notes = _likely_task(texts[pd.notna(texts)], name)
    if task == "number" and wanted:
        raise ValueError(f"--classes chooses among classes, but '{name}' is read as a number.")
    values = _numbers(file, block, position) if task == "number" else texts
    is_kept = pd.notna(values)
    if not is_kept.all():
        where = rows_named(block.rows[~is_kept])
        what = f"a value of '{name}'" if task == "number" else "a label"
        notes.insert(0, f"Left out {counted(np.sum(~is_kept), 'row')} without {what} ({where}).")
    if wanted:
        is_other = is_kept & ~_is_among(texts, wanted, name)
        if is_other.any():
            others = quoted(pd.unique(texts[is_other]))
            notes.append(f"Left out {counted(is_other.sum(), 'row')} of other classes ({others}).")
        is_kept &= ~is_other
    return FileTarget(task or "class", values[is_kept], is_kept, notes)


def _likely_task(labels: Array, name: str) -> tuple[Task, list[str]]:
    """With a note if the numbers could be either."""
    codes, texts = pd.factorize(labels)
    values = parse_column(texts.tolist()).values
    if 2 * np.isnan(values).sum() >= len(texts) or len(texts) < 3:
        return "class", []
    either = (
        f"The target '{name}' could be either classes or a number: it has {len(texts):,} different values."
    )
    if not looks_continuous(values[codes]):
        return "class", [f"{either} They are taken for classes; for a number, give --task number."]
    is_plain = np.any(values % 1 > 0) and len(texts) > MOST_WHOLE_VALUES
    note = f"{either} They are taken for a number; for classes, give --task class."
    return "number", [] if is_plain or len(texts) > MAX_CLASSES else [note]


def _numbers(file: TableFile, block: Block, position: int) -> Array:
    name = file.names[position]
    try:
        column = file.parsed(block, position, numeric=True)
    except StrayWord as stray:
        raise ValueError(f"The target must hold numbers, or else give --task class. {stray}") from None
    if column.sides.any():
        raise ValueError(
            f"The target '{name}' has a bound such as <LOD, and no number, in "
            f"{rows_named(block.rows[column.sides != 0])}. Give those rows a number, or leave them out."
        )
    refuse_infinite(name, column.values, block.rows)
    return column.values


def _is_among(labels: Array, wanted: list[str], name: str) -> Array:
    codes, found = pd.factorize(labels)
    as_written, as_numbers = match(wanted, found), match(wanted, list(as_labels(found)))  # 2 for 2.0
    matches = [one or other for one, other in zip(as_written, as_numbers, strict=True)]
    if unknown := [label for label, places in zip(wanted, matches, strict=True) if not places]:
        raise ValueError(f"The target '{name}' has no class {quoted(unknown)}. It has {quoted(found)}.")
    return np.isin(codes, np.concatenate(matches))


def as_labels(texts: Array) -> Array:
    """Classes as integers if they all are, and as text otherwise."""
    codes, found = pd.factorize(texts)
    if all(map(_INTEGER.fullmatch, found)):
        exact = [Decimal(text.replace(",", ".")) for text in found]
        is_whole = all(abs(value) < 2**63 and value == int(value) for value in exact)
        # Integers that look like a measurement stay text, which no classifier refuses.
        if is_whole and not looks_continuous(integers := np.array(list(map(int, exact)))[codes]):
            return integers
    return texts


def learnable(target: FileTarget, name: str) -> Array:
    """The labels or the numbers. Refuses those from which nothing can be learnt."""
    if target.task == "number":
        try:
            return read_numbers(target.values, np.ones(len(target.values))).values
        except ValueError as error:
            raise ValueError(f"The target '{name}' cannot be learnt: {error}") from None
    labels = as_labels(target.values)
    counts = np.bincount(pd.factorize(labels)[0])
    if len(counts) > MAX_CLASSES:
        raise ValueError(f"The target '{name}' has {len(counts):,} classes, and the limit is {MAX_CLASSES}.")
    if len(counts) < 2:
        raise ValueError(f"The target '{name}' has only one class, '{labels[0]}'; at least two are needed.")
    if 2 * np.sum(counts == 1) > len(labels):
        raise ValueError(
            f"The target '{name}' has {len(counts):,} different values in {len(labels):,} rows, so it holds "
            "identifiers or a measurement, and not classes."
        )
    return labels
