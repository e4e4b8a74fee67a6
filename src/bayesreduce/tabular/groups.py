"""Which rows of a file belong together, and what they are called."""

from collections.abc import Iterable, Mapping
from functools import reduce

import pandas as pd

from bayesreduce.core.counters import specimen_codes
from bayesreduce.core.related import join_groups
from bayesreduce.core.types import Array
from bayesreduce.core.words import counted, quoted, rows_named
from bayesreduce.io.tables.blocks import Block
from bayesreduce.io.tables.table import TableFile


def group_values(file: TableFile, block: Block, position: int) -> Array:
    """A column that the user has named as groups."""
    values, name = file.text(block, position, unify=True), file.names[position]
    if (missing := pd.isna(values)).any():
        raise ValueError(f"The groups column '{name}' is empty in {rows_named(block.rows[missing])}.")
    if len(set(values)) < 2:
        raise ValueError(f"The groups column '{name}' has only one group, so no rows can be held out.")
    return values


def held_out_together(
    given: Mapping[str, Array], identifiers: Mapping[str, Array], labels: Array | None
) -> tuple[Array | None, list[str], list[str]]:
    """Each row's group, the columns that decide it, and notes. Identifiers count where they repeat."""
    codes, notes = {name: specimen_codes(values) for name, values in given.items()}, []
    for name, values in identifiers.items():
        own = specimen_codes(values)
        if own.max() + 1 == len(own):
            continue
        if labels is not None and pd.Series(own).groupby(labels).nunique().max() < 2:
            continue  # another code for the class, and not a name for samples
        codes[name] = own
        notes.append(
            f"'{name}' repeats, so rows that share it are held out together. "
            "If they are unrelated, leave it out with --drop."
        )
    if not codes:
        return None, [], notes
    joined = reduce(join_groups, codes.values())
    if not joined.any():
        raise ValueError(
            f"Every row is linked to every other through {quoted(codes)}, so no rows can be held out. "
            "Name just one of them with --groups or --batch, and leave out the rest with --drop."
        )
    if len(codes) > 1:
        notes.append(
            f"Rows that share any of {quoted(codes)} are held out together, "
            f"in {counted(joined.max() + 1, 'group')}."
        )
    return next(iter(given.values())) if len(given) == len(codes) == 1 else joined, list(codes), notes


def sample_names(file: TableFile, block: Block, candidates: Iterable[Array]) -> Array | None:
    """The sheet's names, or else the candidate that best tells the rows apart, words before numbers."""
    if file.source.sample_column is not None:
        return file.text(block, file.source.sample_column)

    def merit(values: Array) -> tuple[int, bool]:
        distinct = pd.unique(values)
        return len(distinct), not all(str(value).isdecimal() for value in distinct[:20])

    best = max(candidates, key=merit, default=None)
    return None if best is None or 10 * merit(best)[0] < len(best) else best
