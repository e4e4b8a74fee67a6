"""The parts of a fitted model that are handed a table's columns as they are."""

from typing import Any, NamedTuple

import numpy as np

from bayesreduce.core.types import Array
from bayesreduce.prepare import ColumnEncoder
from bayesreduce.tabular.model import TableModel


def readers(model: Any) -> list[Any]:
    """The model itself, or the parts to which scikit-learn's wrappers pass the table on."""
    kinds = {kind.__name__ for kind in type(model).__mro__}  # by name, which saves importing them all
    if "FrozenEstimator" in kinds:
        inner = [model.estimator]
    elif "Pipeline" in kinds:
        inner = [step for _, step in model.steps if hasattr(step, "fit")][:1]
    elif "best_estimator_" in vars(model):
        inner = [model.best_estimator_]
    elif "BaseThresholdClassifier" in kinds:
        inner = [getattr(model, "estimator_", model.estimator)]
    elif "CalibratedClassifierCV" in kinds:
        inner = [each.estimator for each in model.calibrated_classifiers_]
    elif kinds & {"VotingClassifier", "StackingClassifier", "OneVsRestClassifier"}:
        inner = [*model.estimators_, *[model] * getattr(model, "passthrough", False)]
    else:
        return [model]
    return [reader for part in inner for reader in ([part] if part is model else readers(part))]


def encoder_of(reader: Any) -> ColumnEncoder | None:
    """What knows the types of the reader's columns, if anything does."""
    encoder = getattr(reader, "encoder_", reader)
    return encoder if isinstance(encoder, ColumnEncoder) else None


class ColumnType(NamedTuple):
    """How a column was read in training. Subjects and the columns that are adjusted for are no features."""

    levels: list[str] | None = None
    is_date: bool = False
    has_unit: bool = False
    is_feature: bool = True


def column_types(reader: Any) -> list[ColumnType]:
    """Of each of the reader's columns. They are plain numbers if nothing knows better."""
    found = [ColumnType()] * reader.n_features_in_
    encoder, names = encoder_of(reader), getattr(reader, "column_names_", None) or []
    places = {name: position for position, name in enumerate(names)}
    for step in (getattr(reader, "pairing_", None), getattr(reader, "adjustment_", None), encoder):
        if step is not None:
            types = step.types_
            is_whole = len(types.levels) == len(found)
            for j, levels in enumerate(types.levels):
                kind = ColumnType(levels, types.is_date[j], j in types.units, step is encoder)
                found[j if is_whole else places[types.named([j])[0]]] = kind
    return found


def needed_columns(reader: Any) -> Array:
    """Whether the reader's answers rest on each of its columns."""
    owner = reader if isinstance(reader, TableModel) else encoder_of(reader)
    needed = getattr(owner, "needed_", None)
    return np.ones(reader.n_features_in_, bool) if needed is None else needed
