"""Whether new rows are unlike those that a model was fitted to, and in which columns."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from bayesreduce.core.blocks import take_rows
from bayesreduce.core.routing import pipeline_steps
from bayesreduce.core.types import Array
from bayesreduce.evaluation.columns import RankedColumns
from bayesreduce.evaluation.features import fitted_steps
from bayesreduce.evaluation.trial import Trial, ratio
from bayesreduce.prepare import ColumnEncoder
from bayesreduce.prepare.reading import matched_columns, read_cells

if TYPE_CHECKING:
    import pandas as pd

LEAST_SHARE = 0.7  # of the rows on one side of the training median: half a normal standard deviation
FALSE_ALARMS = 0.01  # of cohorts, over all columns


def novelty(model: Any, trial: Trial) -> tuple[float | None, "pd.DataFrame | None"]:
    """The share of novel rows, and the shifted columns; None if the model cannot say."""
    rows, sample = np.flatnonzero(trial.tested), RankedColumns(trial).rows
    table, novel, shifted = take_rows(trial.study.X, rows), None, None
    *head, last = pipeline_steps(getattr(model, "best_estimator_", model))
    for step in (*head, last):
        if shifted is None and isinstance(encoder := getattr(step, "encoder_", step), ColumnEncoder):
            part = take_rows(table, np.searchsorted(rows, sample))
            part = step.corrected(part) if hasattr(step, "corrected") else part
            shifted = shifted_columns(
                encoder, part, trial.study.weights[sample], trial.clusters[sample], _n_remembered(model)
            )
        if hasattr(step, "is_novel"):
            novel = float(np.average(step.is_novel(table), weights=trial.study.weights[rows]))
        if step is not last and hasattr(step, "transform"):
            table = step.transform(table)
    return novel, shifted


def _n_remembered(model: Any) -> int | None:
    """How many training rows the model keeps, which is all of them unless they were many."""
    last = fitted_steps(model)[-1]
    parts = (
        getattr(part, "neighbour_distance_", None) for part in (last, getattr(last, "classifier_", None))
    )
    return next((len(memory.rows) for memory in parts if memory is not None), None)


def column_moves(encoder: ColumnEncoder, table: Any) -> tuple[Array, "pd.DataFrame"] | None:
    """The table as numbers, and each column's ``median``, ``training_median`` and ``move``.

    A move is 1 at the end of the training range, and NaN for a category. The largest come first, and the
    index has the positions of the columns.
    """
    import pandas as pd

    if encoder.support_ is not None or sparse.issparse(table):  # bounds put the medians on another scale
        return None
    types, then = encoder.types_, encoder.medians_
    cells = np.array(
        read_cells(matched_columns(table, encoder, encoder.needed_), types, encoder.needed_), float
    )
    cells[:, types.categories] = np.nan
    now = pd.DataFrame(cells).median().to_numpy()
    with np.errstate(divide="ignore", invalid="ignore"):
        move = np.abs((now - then) / (np.where(now < then, *types.ends) - then))
    moves = pd.DataFrame({"median": now, "training_median": then, "move": move})
    return cells, moves.sort_values("move", ascending=False, kind="stable")


def shifted_columns(
    encoder: ColumnEncoder, table: Any, weights: Array, groups: Array, n_trained: int | None
) -> "pd.DataFrame | None":
    """The numeric columns in which clearly more than half of the rows lie on one side of the training median.

    The sign test counts groups, and allows for the error of a median of ``n_trained`` rows, by default as
    many as these. Dates are left out, as a later cohort has later ones.
    """
    if (measured := column_moves(encoder, table)) is None:
        return None
    (cells, moves), types, medians = measured, encoder.types_, encoder.medians_
    cells[:, types.is_date] = np.nan
    is_known, margin = ~np.isnan(cells), 1e-6 * np.abs(medians)  # a file may round a value that ties
    sides = np.maximum(weights @ (cells > medians + margin), weights @ (cells < medians - margin))
    shares = ratio(sides, weights @ is_known)
    sizes = sparse.csr_array((weights, (groups, np.arange(len(groups))))) @ is_known
    inverse = ratio(np.square(sizes).sum(axis=0), np.square(sizes.sum(axis=0)))  # of the effective number
    rows_each = len(groups) / len(np.unique(groups))
    error = 0.5 * np.sqrt(inverse + (inverse if n_trained is None else rows_each / n_trained))
    least_z = -ndtri(FALSE_ALARMS / 2 / max(is_known.any(axis=0).sum(), 1))
    is_shifted = shares >= np.maximum(LEAST_SHARE, 0.5 + least_z * error)
    found = moves[is_shifted[moves.index]].drop(columns="move")
    return found.assign(share=shares[found.index]).set_axis(types.named(found.index.to_numpy()))
