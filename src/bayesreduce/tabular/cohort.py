"""A new cohort's file, read as the saved model expects its columns and its target."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from bayesreduce.core.types import Array
from bayesreduce.core.words import match, quoted
from bayesreduce.tabular.features import IDENTIFIER, read_features
from bayesreduce.tabular.groups import group_values, held_out_together, sample_names
from bayesreduce.tabular.labelled import Columns, LabelledTable
from bayesreduce.tabular.new_rows import NewRows
from bayesreduce.tabular.target import Task, as_labels, read_target, target_position


def cohort_table(
    rows: NewRows,
    model: Any,
    target: str,
    groups: Columns = (),
    drop: Columns = (),
    classes: Iterable[Any] = (),
) -> LabelledTable:
    """The rows that have a target. As in training, identifiers that repeat are the default groups."""
    file, position = rows.file, target_position(rows.file, target)
    task: Task = "number" if is_regressor(model) else "class"
    given = read_target(file, block := file.whole(), position, task, classes)
    block, name = block[np.flatnonzero(given.is_kept)], file.names[position]
    labels = given.values if task == "number" else _known_classes(given.values, model.classes_, name)
    features = rows.table(block)
    if not isinstance(features, pd.DataFrame):  # the model knows its columns by their positions
        features = pd.DataFrame(features, block.rows)

    named = file.positions(groups) or rows.subjects
    sharing = {file.names[j]: group_values(file, block, j) for j in named}
    others = set(range(len(file.names))) - {position, *named, *rows.positions, *file.positions(drop)}
    identifiers = {}
    for j in sorted(others):
        with suppress(ValueError):  # the model does not read the column, so a stray word there is no matter
            if read_features(file, block, [j])[1].get(IDENTIFIER):
                identifiers[file.names[j]] = file.text(block, j)
    codes, columns, cautions = held_out_together(
        sharing, {} if named else identifiers, None if task == "number" else labels
    )
    return LabelledTable(
        features=features,
        labels=labels,
        groups=codes,
        notes=[*rows.notes(), *given.notes, *cautions],
        encoding_notes=[],
        cautions=[],
        target=name,
        columns=file.names,
        group_columns=columns,
        groups_without_batch=codes,
        batch=None,
        batches=None,
        identifiers=sample_names(file, block, [*identifiers.values(), *sharing.values()]),
        task=task,
    )


def _known_classes(texts: Array, classes: Array, name: str) -> Array:
    """The model's own labels, however the file spells them."""
    codes, found = pd.factorize(texts)
    places = [
        as_written or as_number
        for as_written, as_number in zip(
            match(found, list(classes)), match(as_labels(found), list(classes)), strict=True
        )
    ]
    if unknown := [label for label, place in zip(found, places, strict=True) if not place]:
        raise ValueError(
            f"The target '{name}' has the class {quoted(unknown)}, which the model does not know. It knows "
            f"{quoted(classes)}. Rename the class, or keep only the others with --classes."
        )
    return np.asarray(classes)[[place[0] for place in places]][codes]
