"""Outliers in a user's file: by a regression, or by robust distance on all numeric columns."""

import re

import numpy as np
import pandas as pd

from bayesreduce import regression
from bayesreduce.core.names import resolve, seed_estimator
from bayesreduce.core.words import counted, key, quoted, rows_named
from bayesreduce.io.tables.blocks import Block
from bayesreduce.io.tables.table import TableFile
from bayesreduce.prepare.dates import days_since_1970
from bayesreduce.scatter import MRCD, SCATTERS
from bayesreduce.tabular.features import as_frame, left_out_notes, read_features

_ROWS_PER_COLUMN = 3  # with fewer, a covariance needs regularising


def flag_rows(
    file: TableFile,
    block: Block,
    formula: str | None,
    target: str | None,
    methods: list[str],
    drop: list[str],
    use: list[str],
    seed: int,
) -> tuple[pd.DataFrame, list[str]]:
    """A verdict for each row of the block (none for one with a missing value), and notes for the user."""
    dropped, used = set(file.positions(drop)), set(file.positions(use))
    chosen = [position for position in range(len(file.names)) if position not in dropped]
    if formula:
        formula = _with_file_spelling(formula, file.names)
        named = regression.formula_columns(formula, pd.DataFrame(columns=[file.names[j] for j in chosen]))
        used = set(map(file.position, named))
        chosen = sorted(used)
    elif target:
        used.add(file.position(target))
        chosen, target = sorted({*chosen, file.position(target)}), file.names[file.position(target)]
    frame, notes = _measurements(file, block, chosen, used)
    if target and frame.shape[1] == 1:
        raise ValueError(" ".join([f"No column is left to explain '{target}'.", *notes]))
    if not (formula or target) and len(words := frame.select_dtypes("category").columns):
        notes.append(f"Left out {quoted(words)}: not numeric.")
        frame = frame.drop(columns=words)
        if frame.empty:
            raise ValueError("The table has no numeric column.")
    if (missing := frame.isna().any(axis=1)).all():
        raise ValueError(
            f"Every row has a missing value. Those are in {quoted(frame.columns[frame.isna().any()])}."
        )
    if missing.any():
        where = rows_named(frame.index[missing])
        notes.append(f"No verdict on {counted(missing.sum(), 'row')} with missing values ({where}).")

    if formula or target:
        verdicts, method_notes = _by_regression(frame[~missing], formula, target, methods, seed)
    else:
        verdicts, method_notes = _by_distance(frame[~missing], methods, seed)
    flags = verdicts.convert_dtypes().reindex(frame.index)
    flags.insert(1, "observation", np.arange(1, len(flags) + 1))
    flags.insert(2, "file_row", block.rows)
    found = flags[flags["outlier"].fillna(False)]
    outcome = f"{counted(len(found), 'outlier')} in {counted(len(verdicts), 'row')}"
    if len(found):
        outcome += f": {rows_named(found['observation'], 30, 'observation')}"
    return flags, [*notes, *method_notes, f"{outcome}."]


def _measurements(
    file: TableFile, block: Block, chosen: list[int], used: set[int]
) -> tuple[pd.DataFrame, list[str]]:
    """The columns, with each bound at its limit or at the end of its column, and notes."""
    columns, left_out, _ = read_features(file, block, chosen, used)
    for position in [j for j, values in columns.items() if values.dtype.kind == "M"]:
        if position in used:
            columns[position] = days_since_1970(columns[position])
        else:
            left_out.setdefault("dates", []).append(position)
            del columns[position]
    bounded = [position for position, values in columns.items() if values.dtype == object]
    for position in bounded:
        column = file.parsed(block, position, numeric=True)
        columns[position] = column.at_ends(np.nanmin(column.values), np.nanmax(column.values))
    for position in [j for j, values in columns.items() if pd.Series(values).nunique() < 2 and j not in used]:
        left_out.setdefault("constant", []).append(position)  # where it is not blank
        del columns[position]
    notes = left_out_notes(file, left_out)
    if not columns:
        raise ValueError(" ".join(["No column is left to judge the rows by.", *notes]))
    if bounded:
        names = quoted(file.names[position] for position in bounded)
        notes.append(f"In {names}, a bound such as <0.5 counts as its limit, and <LOD as the lowest value.")
    return as_frame(file, block, columns), notes


def _by_regression(
    frame: pd.DataFrame, formula: str | None, target: str | None, methods: list[str], seed: int
) -> tuple[pd.DataFrame, list[str]]:
    arguments = {"X": formula, "data": frame} if formula else {"X": frame, "y": target}
    detection = regression.detect(**arguments, methods=methods or None, random_state=seed)
    verdicts = detection.to_frame()[["outlier", "votes", *detection.results]]
    notes = [f"{name} could not run: {reason}" for name, reason in detection.failures.items()]
    return verdicts, [
        *notes,
        f"An outlier is a row flagged by more than half of: {', '.join(detection.results)}.",
    ]


def _by_distance(frame: pd.DataFrame, methods: list[str], seed: int) -> tuple[pd.DataFrame, list[str]]:
    if len(methods) > 1:
        raise ValueError("Without --formula or --target, give only one --method.")
    # Rows that share one value of a column in most of the table lie on a plane, which defeats the plain MCD.
    is_tied = any(2 * column.value_counts().max() >= len(frame) for _, column in frame.items())
    usual = "mrcd" if is_tied or len(frame) < _ROWS_PER_COLUMN * frame.shape[1] else "mcd"
    name = methods[0] if methods else usual
    scatter = seed_estimator(resolve(name, SCATTERS, "method"), seed).fit_quietly(frame)
    if not methods and name == "mcd" and scatter.exact_fit_:  # rounded values, too, put most rows on a plane
        name, scatter = "mrcd", seed_estimator(MRCD(), seed).fit_quietly(frame)
    scatter.warn_of_doubts()
    verdicts = pd.DataFrame(
        {"outlier": scatter.predict(frame) == -1, "distance": np.sqrt(scatter.mahalanobis(frame))},
        frame.index,
    )
    basis = f"{name}, on {counted(frame.shape[1], 'column')}"
    return verdicts, [
        f"An outlier is a row whose robust distance ({basis}) is over {scatter.cutoff_**0.5:.3g}."
    ]


def _with_file_spelling(formula: str, names: list[str]) -> str:
    """The formula with each column that it names in another letter case spelled as in the file."""
    spelling = {key(name): name for name in names}

    def respell(word: re.Match[str]) -> str:
        return word[0] if word[0] in names else spelling.get(key(word[0]), word[0])

    return re.sub(r"(?<=`)[^`]+(?=`)|(?<![\w.])[^\W\d][\w.]*+(?!\s*\()", respell, formula)
