"""The work of one fold: fit a copy of the model, and read what it says about the rows left out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from scipy import sparse
from sklearn.base import clone

from bayesreduce.core.blocks import row_blocks, take_rows
from bayesreduce.core.routing import fit_with, takes_weights
from bayesreduce.core.splits import Split
from bayesreduce.core.target import Target
from bayesreduce.core.types import Array
from bayesreduce.evaluation.axes import FoldCoordinates
from bayesreduce.evaluation.features import fitted_steps, input_importances, n_leading
from bayesreduce.evaluation.metrics import Estimate

if TYPE_CHECKING:
    from bayesreduce.evaluation.columns import RankedColumns
    from bayesreduce.evaluation.trial import Trial

MAX_AXES = 128  # a wider output is a table of features, and no picture


@dataclass(frozen=True, eq=False)
class Study:
    """A table and its target. ``groups`` are the user's; fits are compared on the ``landmarks`` rows.

    With ``batches``, the groups join them with the ``subjects``, which are single rows if none were given.
    """

    X: Any
    target: Target
    judge: "Judge"
    weights: Array
    groups: Array | None
    landmarks: Array
    batches: Array | None = None
    subjects: Array | None = None

    @property
    def codes(self) -> Array:
        """Each row's stratum of the target."""
        return self.target.strata


@dataclass(frozen=True, eq=False)
class FoldOutput:
    """What a fit says about its test ``rows``.

    ``support`` has a column for each class. Its ``kind`` is the best that the model gives: "posteriors",
    "decisions" or, as zeros and ones, "predictions". For a number it has one column, of "predictions".
    """

    rows: Array
    predicted: Array
    support: Array
    kind: str
    coordinates: FoldCoordinates | None = None
    importances: Array | None = None
    n_leading: int = 0


class Judge(Protocol):
    """The part of the evidence that depends on the kind of target.

    ``strata`` are the sets of rows within which predictions may be compared, as from `strata_of`.
    """

    gain: str
    """The one of the `estimates` by which added value is measured. Higher is better."""

    def predict(self, fitted: Any, study: Study, test: Array) -> FoldOutput:
        """What a fitted model says about the test rows."""

    def result(self, trial: "Trial", twins: str | None) -> Any:
        """The user's result. ``twins`` names what it was found to rest on, if anything."""

    def stretch(self, trial: "Trial") -> float:
        """The factor by which intervals allow for the folds' sharing of training rows."""

    def estimates(self, trial: "Trial") -> dict[str, Estimate]:
        """The metrics on which two trials can be compared."""

    def describe(self, columns: "RankedColumns") -> dict[str, Array]:
        """What each input column shows of the target by itself, as columns for ``features``."""

    def statistic(self, outputs: list[FoldOutput], study: Study, strata: Array | None) -> float:
        """The statistic of the permutation test, which is higher for better predictions."""

    def association(
        self, output: FoldOutput, study: Study, groups: Array, copies: Array, strata: Array | None
    ) -> float:
        """The z statistic of the predictions' association with the target. The arrays are by tested row."""

    def design(self, output: FoldOutput, study: Study, strata: Array) -> tuple[Array, Array]:
        """The tested rows' target, and their predictions, as the two sides of a linear regression."""


def run_fold(model: Any, study: Study, split: Split, explain: bool = True) -> FoldOutput:
    """Fit on one side and predict the other. ``explain`` adds coordinates and the columns' importances."""
    train, test = split
    fitted = _fitted(clone(model), study, train)
    output = study.judge.predict(fitted, study, test)
    trained = np.isin(study.landmarks, train)
    return explained(output, fitted, study, trained) if explain and trained.any() else output


def explained(output: FoldOutput, fitted: Any, study: Study, trained: Array) -> FoldOutput:
    """The output with coordinates and importances, which are scaled on the ``trained`` landmarks."""
    steps, inputs = fitted_steps(fitted), [take_rows(study.X, study.landmarks[trained])]
    for step in steps[:-1]:
        inputs.append(step.transform(inputs[-1]) if hasattr(step, "transform") else inputs[-1])
    importances = None
    if all(len(getattr(rows, "shape", ())) == 2 for rows in inputs):
        importances = input_importances(steps, inputs, study.codes[study.landmarks[trained]])
    coordinates = _coordinates(steps, study, output.rows, trained)
    return replace(output, coordinates=coordinates, importances=importances, n_leading=n_leading(steps))


def _fitted(model: Any, study: Study, train: Array) -> Any:
    X, y, weights, groups = study.X, study.target.values, study.weights, study.groups
    if isinstance(X, np.memmap) and takes_weights(model):  # a weight of 0 leaves a row out without a copy
        masked = np.zeros_like(weights)
        masked[train] = weights[train]
        # The labels of the rows left out are withheld, in case the model looks at them all the same.
        return fit_with(model, X, np.where(masked > 0, y, y[train[0]]), sample_weight=masked, groups=groups)
    groups = None if groups is None else groups[train]
    return fit_with(model, take_rows(X, train), y[train], sample_weight=weights[train], groups=groups)


def in_blocks(method: Callable[[Any], Any], X: Any, rows: Array) -> Array:
    blocks = row_blocks(len(rows), X.shape[1], 4096) if isinstance(X, np.memmap) else [slice(None)]
    return np.concatenate([np.asarray(method(take_rows(X, rows[block]))) for block in blocks])


def _coordinates(steps: list[Any], study: Study, test: Array, trained: Array) -> FoldCoordinates | None:
    """The output of the model's last transformer, if that is a few axes and not just the columns rescaled."""
    transformers = [step for step in steps if hasattr(step, "transform")]

    def transform(rows: Any) -> Any:
        for step in transformers:
            rows = step.transform(rows)
        return rows

    if not transformers:
        return None
    landmarks = transform(take_rows(study.X, study.landmarks))
    if sparse.issparse(landmarks) or np.ndim(landmarks) != 2 or not 0 < landmarks.shape[1] <= MAX_AXES:
        return None
    reduces = hasattr(steps[-1], "transform") or any(hasattr(step, "components_") for step in transformers)
    landmarks = np.asarray(landmarks)
    if landmarks.dtype.kind != "f" or not (reduces or landmarks.shape[1:] < study.X.shape[1:]):
        return None
    landmarks, held_out = (
        landmarks.astype(np.float64),
        in_blocks(transform, study.X, test).astype(np.float64),
    )
    is_finite = np.isfinite(landmarks).all() and np.isfinite(held_out).all()
    return FoldCoordinates(held_out, landmarks, trained) if is_finite else None
