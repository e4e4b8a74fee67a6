"""From a user's file to features, labels and groups."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayesreduce.core.counters import classes_follow_the_rows, follows_the_rows
from bayesreduce.core.target import Numbers
from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_choice
from bayesreduce.core.words import counted, locate, quoted, rows_named
from bayesreduce.io.tables.blocks import ReadOptions
from bayesreduce.io.tables.metadata import open_table
from bayesreduce.io.tables.table import TableFile, as_place
from bayesreduce.tabular.dates import ROW_ORDER
from bayesreduce.tabular.features import IDENTIFIER, as_frame, left_out_notes, read_features
from bayesreduce.tabular.groups import group_values, held_out_together, sample_names
from bayesreduce.tabular.spool import HELD_CELLS, compacted, read_or_spool
from bayesreduce.tabular.target import Task, learnable, read_target, target_position

_NUMBERED_LEVELS = re.compile(r"(?i)plate|batch|site|cent(re|er)|(^|[\W_])(run|lab|lane|chip|id)([\W_]|$)")
Column = str | int
Columns = Column | Iterable[Column]


@dataclass(frozen=True, eq=False)
class LabelledTable:
    """A table ready for fitting. ``features`` is indexed by the rows' numbers in the file.

    Parameters
    ----------
    features : DataFrame
        The columns to learn from.
    labels : ndarray
        Each row's class, or its number.
    groups : ndarray or None
        Rows with the same entry are held out together.
    notes : list of str
        What was done to the file.
    encoding_notes : list of str
        Those of the notes that a fitted encoder also gives, in more detail.
    cautions : list of str
        Those that the evidence rests on: identifiers that repeat, and possible leaks.
    target : str
        The name of the labels' column.
    columns : list of str
        All of the file's columns.
    group_columns : list of str
        Those that ``groups`` rests on, the batch among them.
    groups_without_batch : ndarray or None
        The groups that the other columns give.
    batch : str or None
        The name of the batches' column.
    batches : ndarray or None
        Each row's batch.
    identifiers : ndarray or None
        The column that best names the rows.
    task : {"class", "number"}
        What the labels are.
    covariates, adjust : list of str
        The names of those columns, which are among the features.
    paired : str or None
        The name of the subjects' column, which is among the features too.
    """

    features: pd.DataFrame
    labels: Array
    groups: Array | None
    notes: list[str]
    encoding_notes: list[str]
    cautions: list[str]
    target: str
    columns: list[str]
    group_columns: list[str]
    groups_without_batch: Array | None
    batch: str | None
    batches: Array | None
    identifiers: Array | None
    task: Task = "class"
    covariates: list[str] = field(default_factory=list)
    adjust: list[str] = field(default_factory=list)
    paired: str | None = None

    def sample_names(self, rows: Array | slice) -> Array:
        """The identifiers of some rows, or else their numbers in the file, as in ``row 7``.

        Parameters
        ----------
        rows : ndarray or slice
            Positions in the table.

        Returns
        -------
        ndarray
            A name for each of those rows.
        """
        places = self.features.index[rows]
        names = np.full(len(places), None) if self.identifiers is None else self.identifiers[rows].copy()
        missing = pd.isna(names)
        names[missing] = [f"row {place}" for place in places[missing].tolist()]
        return names

    @property
    def samples(self) -> Array:
        """Every row's name."""
        return self.sample_names(slice(None))


def labelled_table(
    path: str | os.PathLike[str],
    target: Column,
    groups: Columns | Literal[False] | None = None,
    drop: Columns = (),
    *,
    batch: Column | None = None,
    classes: Iterable[Any] = (),
    use: Columns = (),
    categorical: Columns = (),
    options: ReadOptions | None = None,
    task: Task | None = None,
    metadata: str | os.PathLike[str] | None = None,
    covariates: Columns = (),
    adjust: Columns = (),
    paired: Column | None = None,
) -> LabelledTable:
    """Read a file, and split it into features, labels and groups.

    Columns are given by name, in any letter case, or by position from 1. Rows without a label are left out,
    as are identifiers, constant columns and dates that only follow the order of the rows, unless ``use``
    names them; ``notes`` records all of it. Other dates become timestamps.
    Missing values and categories stay in ``features``, for the model to handle inside each training fold. The
    numeric columns of a large file are kept in a temporary file that is mapped to memory.

    Parameters
    ----------
    path : str or path-like
        The file to read.
    target : column
        The column of labels.
    groups : column, several columns or False
        Rows that share a value of any of them are held out together. By default they are the identifiers
        that repeat; False means none.
    drop : columns
        Columns to leave out.
    batch : column
        One more column of groups, whose values are also returned as ``batches``.
    classes : sequence of labels
        Rows with any other label are left out.
    use : columns
        Columns to keep, though they would be left out.
    categorical : columns
        Columns to read as categories, though they hold numbers.
    options : ReadOptions, optional
        How to read the file.
    task : {"class", "number"}, optional
        What the target holds. By default it is what the target looks like.
    metadata : str or path-like, optional
        A sample sheet, whose first column names the file's rows or columns. Any column given here may be one
        of the sheet's; its others are left out.
    covariates, adjust : columns
        Columns to keep, for `BPF`'s ``required_features`` and `TableModel`'s ``adjust``.
    paired : column
        One more column of groups, which is also kept for `TableModel`'s ``paired``.

    Returns
    -------
    LabelledTable
        The features, labels and groups, with notes on what was done.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> folder = tempfile.TemporaryDirectory()
    >>> path = pathlib.Path(folder.name, "trial.csv")
    >>> _ = path.write_text("id,dose,result\\n1,0.5,ill\\n2,0.7,ill\\n3,2.5,cured\\n4,2.0,cured\\n5,1.0,\\n")
    >>> table = labelled_table(path, "result")
    >>> list(table.features), table.notes[0]
    (['dose'], 'Left out 1 row without a label (row 6).')
    >>> folder.cleanup()
    """
    check_choice(task, "task", (None, "class", "number"))
    file = open_table(path, options, [] if as_place(str(target)) is not None else [str(target)], metadata)
    label_column = target_position(file, target)
    batch_column = None if batch is None else file.position(batch)
    subjects = [] if paired is None else [file.position(paired)]
    named = list(
        dict.fromkeys([*subjects, *(() if groups is None or groups is False else file.positions(groups))])
    )
    dropped, used, as_text = (set(file.positions(given)) for given in (drop, use, categorical))
    required, removed = file.positions(covariates), file.positions(adjust)
    grouping = list(dict.fromkeys(named if batch_column is None else [*named, batch_column]))
    _check_roles(file, label_column, grouping, dropped, required, removed, subjects)
    used |= {*required, *removed}
    as_text |= {*subjects, *(j for j in removed if j in grouping or _NUMBERED_LEVELS.search(file.names[j]))}

    others = set(range(len(file.names))) - {label_column, *dropped, *grouping} | {*removed, *subjects}
    candidates = sorted(others - as_text - file.source.metadata)
    block, spooled, numbers = read_or_spool(
        file, candidates, {label_column, *grouping, *others} - {*candidates}
    )
    given = read_target(
        file, block, label_column, task or ("class" if label_column in as_text else None), classes
    )
    labels, is_kept, notes = learnable(given, file.names[label_column]), given.is_kept, given.notes
    if not is_kept.all():
        block = block[np.flatnonzero(is_kept)]
        numbers = None if numbers is None else compacted(numbers, is_kept)
    sharing = {file.names[j]: group_values(file, block, j) for j in grouping}

    codes, is_number = pd.factorize(labels)[0], given.task == "number"
    strata = pd.factorize(Numbers.of(labels, np.ones(len(labels))).strata)[0] if is_number else codes
    unread = sorted(others.difference(spooled))
    columns, left_out, day_first = read_features(file, block, unread, used, as_text, strata)
    notes += left_out_notes(file, left_out)
    if not {*columns, *spooled} - {*required, *removed, *subjects}:
        raise ValueError(" ".join(["No column is left to learn from.", *notes]))
    features = as_frame(file, block, columns)
    notes += (encoding_notes := _encoding_notes(features))
    if numbers is not None:
        held, names = features, [file.names[j] for j in spooled]
        locate([*names, *held], file.names)
        features = pd.DataFrame(numbers, held.index, names, copy=False)
        for position, name in zip(columns, held, strict=True):
            features.insert(int(np.searchsorted(sorted([*spooled, *columns]), position)), name, held[name])
    if file.units:
        features.attrs["units"] = file.units  # so that a model can refuse new rows in another unit
    if day_first:
        features.attrs["day_first"] = day_first  # so that it reads the dates of new rows alike
    notes += [] if is_number else _label_notes(features, labels, block.rows)
    notes += (leaks := _order_notes(features, strata))

    identifiers = {file.names[j]: file.text(block, j) for j in left_out.get(IDENTIFIER, ())}
    inferred = {} if named or groups is False else identifiers
    classes_of_rows = None if is_number else labels
    group_codes, group_columns, group_notes = held_out_together(sharing, inferred, classes_of_rows)
    batch_name = None if batch_column is None else file.names[batch_column]
    own = {file.names[j]: sharing[file.names[j]] for j in named}
    repeating = [
        j
        for j in left_out.get(IDENTIFIER, ())
        if pd.Series(identifiers[file.names[j]]).dropna().duplicated().any()
    ]
    doubted = {IDENTIFIER: repeating, ROW_ORDER: left_out.get(ROW_ORDER, [])}
    return LabelledTable(
        features=features,
        labels=labels,
        groups=group_codes,
        notes=file.notes + notes + group_notes,
        encoding_notes=encoding_notes,
        cautions=left_out_notes(file, doubted) + group_notes + leaks,
        target=file.names[label_column],
        columns=file.names,
        group_columns=group_columns,
        groups_without_batch=held_out_together(own, inferred, classes_of_rows)[0]
        if batch_name
        else group_codes,
        batch=batch_name,
        batches=sharing[batch_name] if batch_name else None,
        identifiers=sample_names(file, block, [*identifiers.values(), *own.values()]),
        task=given.task,
        covariates=[file.names[j] for j in required],
        adjust=[file.names[j] for j in removed],
        paired=file.names[subjects[0]] if subjects else None,
    )


def _check_roles(
    file: TableFile,
    target: int,
    grouping: list[int],
    dropped: set[int],
    covariates: list[int],
    adjust: list[int],
    subjects: list[int],
) -> None:
    """Refuse a column that is given two roles which exclude each other."""
    if target in grouping:
        raise ValueError(
            "The groups cannot be the target: each class would then be absent from a training fold."
        )
    for option, columns, others, role in [
        ("--covariates or --adjust", [*covariates, *adjust], [target], "is the target"),
        ("--covariates, --adjust or --paired", [*covariates, *adjust, *subjects], dropped, "is dropped"),
        ("--covariates", covariates, grouping, "is held out whole"),
        ("--adjust", adjust, subjects, "is centred away by --paired"),
    ]:
        if both := [file.names[j] for j in columns if j in others]:
            raise ValueError(f"{quoted(both)} {role}, so {option} cannot name it.")


def _label_notes(features: pd.DataFrame, labels: Array, rows: Array) -> list[str]:
    codes, classes = pd.factorize(labels)
    notes = []
    if len(lone := np.flatnonzero(np.bincount(codes) == 1)):
        where = rows_named(rows[np.isin(codes, lone)])
        notes.append(f"Only one row has the label {quoted(classes[lone])} ({where}); check the spelling.")
    step = 1 + features.size // HELD_CELLS
    codes, sample = pd.factorize(codes[::step])[0], features.iloc[::step]
    few = sample.iloc[: 2 * len(classes) + 1].to_numpy(object).T.tolist()
    for position, dtype in enumerate(features.dtypes):
        is_category = isinstance(dtype, pd.CategoricalDtype)
        if not is_category and len(set(few[position])) > len(classes):
            continue
        name, levels = features.columns[position], pd.factorize(sample.iloc[:, position])[0]
        if levels.min() < 0 or not np.array_equal(
            codes, codes[np.unique(levels, return_index=True)[1]][levels]
        ):
            continue
        if levels.max() + 1 == len(classes):
            notes.append(f"'{name}' gives the label away. If it is only another code for it, give --drop.")
        elif is_category and len(levels) > levels.max() + 1 > 10:
            notes.append(
                f"Each level of '{name}' is in one class. If the levels name samples, give --groups."
            )
    return notes


def _order_notes(features: pd.DataFrame, classes: Array) -> list[str]:
    """A caution about features by which the rows are sorted, if the classes follow that order too."""
    if not classes_follow_the_rows(classes):
        return []
    sample = features.iloc[:: 1 + len(features) // 200].select_dtypes(["number", "datetime"]).rank()
    ranks = sample.fillna(len(sample) / 2).to_numpy(float)
    ranks = ranks - ranks.mean(axis=0)
    places = np.arange(len(sample)) - (len(sample) - 1) / 2
    is_near = np.abs(places @ ranks) > 0.8 * np.linalg.norm(places) * np.linalg.norm(ranks, axis=0)
    if not (names := [name for name in sample.columns[is_near] if follows_the_rows(sample[name].to_numpy())]):
        return []
    return [
        f"Possible leak: the rows are in the order of {quoted(names)}, which the model learns from. If that "
        "only records when or in what order they were measured, give --drop, or --groups for specimens."
    ]


def _encoding_notes(features: pd.DataFrame) -> list[str]:
    notes, missing = [], features.isna().sum()
    if missing.any():
        notes.append(
            f"Found {counted(missing.sum(), 'missing value')} in {quoted(missing.index[missing > 0])}."
        )
    if len(names := features.select_dtypes("category").columns):
        notes.append(f"Read as categorical: {quoted(names)}.")
    if len(names := features.select_dtypes("datetime").columns):
        notes.append(f"Read as dates: {quoted(names)}.")
    return notes
