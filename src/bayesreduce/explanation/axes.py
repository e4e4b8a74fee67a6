"""Shapley values on a model's axes, where a column is a short vector and a wide table costs no more."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from bayesreduce.bpf.base import AxesModel
from bayesreduce.core.matrices import dense
from bayesreduce.core.routing import pipeline_steps
from bayesreduce.core.tables import column_names
from bayesreduce.core.types import Array
from bayesreduce.core.words import match
from bayesreduce.explanation.inputs import Rows, answers
from bayesreduce.explanation.shapley import Games
from bayesreduce.tabular.model import TableModel

_EARLIER_STEPS = ("preparation_", "adjustment_")  # of a TableModel
MOST_PLAYERS = 40
PARTS = 2  # into which the lesser columns' move along each axis is cut, unless the axes are many


@dataclass(frozen=True, eq=False)
class AxisMoves:
    """``moves`` (rows, columns, axes) sum over the columns to the ``coordinates``, up to a constant."""

    predictor: Any
    coordinates: Array
    moves: Array

    @classmethod
    def of(cls, model: Any, rows: Rows) -> Self | None:
        """None unless the model is linear axes of the table's own columns, and a predictor on those."""
        model, *later = pipeline_steps(model)
        table = rows.table
        if isinstance(model, TableModel) and all(vars(model).get(step) is None for step in _EARLIER_STEPS):
            model, *later = *pipeline_steps(model.estimator_), *later
        if later or not isinstance(model, AxesModel) or model.reducer_ is not None:
            return None
        places = np.arange(model.n_features_in_)
        if model.column_names_ and (headers := column_names(table)):
            # A column may be absent only if it is not used, and then its features move nothing.
            places = np.array([(found or [0])[0] for found in match(model.column_names_, headers)])
        centred, sources = dense(model.prepare(table)) - model.mean_, places[model.encoder_.sources_]
        is_read = model.encoder_.needed_[model.encoder_.sources_]
        where, shape = (np.arange(len(sources)), sources), (len(sources), table.shape[1])
        moves = [centred @ csr_array((axis * is_read, where), shape) for axis in model.components_]
        predictor = model.classifier_ if hasattr(model, "classifier_") else model.regressor_
        return cls(predictor, centred @ model.components_.T, np.stack(moves, axis=2))

    def _answers(self, Z: Array) -> Array:
        return (
            answers(self.predictor, Z)
            if hasattr(self.predictor, "classes_")
            else self.predictor.predict(Z)[:, None]
        )

    def shapley_values(
        self,
        row: int,
        background: Array,
        columns: Array,
        output: Callable[[Array], Array],
        n_evaluations: int,
        seed: int,
    ) -> Array:
        """The values of ``columns`` for one row, as a mean over the background's rows.

        Of many columns, only those that move the row furthest are players. The others move it together, by a
        few players on each axis, and share those players' values in proportion to their own moves. That is
        exact where the output is quadratic.
        """
        moves = self.moves[row, columns] - self.moves[np.ix_(background, columns)]
        n_games, _, d = moves.shape
        sizes = np.einsum("bjk,bjk->j", moves, moves)
        parts = PARTS if 2 * PARTS * d <= MOST_PLAYERS else 1
        n_own = max(MOST_PLAYERS - parts * d, MOST_PLAYERS // 2)
        n_own = len(columns) if len(columns) <= n_own + parts * d else n_own
        own = np.sort(np.argsort(-sizes, kind="stable")[:n_own])
        own = own[sizes[own] > 0]
        steps = moves[:, own]
        moves[:, own] = 0
        if (joint := moves.sum(axis=1)).any():
            steps = np.hstack([steps, *[joint[:, None] * np.eye(d) / parts] * parts])
        starts = self.coordinates[background]

        def worth(games: Array, coalitions: Array) -> Array:
            Z, bounds = starts[games], np.flatnonzero(np.diff(games, prepend=-1, append=-1))
            for first, last in pairwise(bounds.tolist()):
                Z[first:last] += coalitions[first:last] @ steps[games[first]]
            return output(self._answers(Z))

        ends = output(self._answers(self.coordinates[np.r_[row, background]]))
        games = Games(worth, steps.shape[1], ends[1:], np.full(n_games, ends[0]), steps.shape[1] + d)
        by_game = games.shapley_values(n_evaluations, seed)
        by_axis = by_game[:, len(own) :].reshape(n_games, -1, d).sum(axis=1)
        # A slope over a very short move would be rounding error.
        slopes = by_axis / np.where(np.abs(joint) > 1e-4 * np.abs(joint).mean(axis=0), joint, np.inf)
        values = np.einsum("bjk,bk->j", moves, slopes) / n_games
        values[own] = by_game[:, : len(own)].mean(axis=0)
        return values
