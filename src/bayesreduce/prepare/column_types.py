"""How each column of a table is read."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesreduce.core.state import State
from bayesreduce.core.types import Array

if TYPE_CHECKING:
    from bayesreduce.prepare.levels import LevelIndex


@dataclass(frozen=True, eq=False)
class ColumnTypes(State):
    """Numbers, dates (read as days) and categories.

    ``levels`` has a category's levels from the commonest down, and None for other columns; ``categories`` are
    the positions of the former. ``ends`` has the values that stand for cells such as ``<LOD`` (first row) and
    ``>ULOQ``, and ``units`` what was cut from cells such as ``5 cm``. ``idle`` are the positions of the
    columns that were empty or constant in training, whose new cells are never refused. ``day_first`` and
    ``month_first`` are those of the dates that were written like 31/12/2020, and like 12/31/2020.
    """

    names: list[str] | None
    levels: list[list[str] | None]
    is_date: Array
    ends: Array
    categories: Array
    units: dict[int, str]
    idle: tuple[int, ...] = ()
    day_first: tuple[int, ...] = ()
    month_first: tuple[int, ...] = ()

    def needed(self, sources: Array, used: Array | None) -> Array:
        """Whether new rows must have each column: it is ``used``, gives a feature, and is not idle."""
        is_needed = np.zeros(len(self.levels), bool)
        is_needed[sources] = True
        is_needed[list(self.idle)] = False
        is_needed = is_needed if used is None else is_needed & used
        return is_needed if is_needed.any() else ~is_needed if used is None else used

    def named(self, positions: Any) -> list[str]:
        """The names of some columns, or ``x0, x1, ...``."""
        return [self.names[j] if self.names else f"x{j}" for j in np.asarray(positions).tolist()]

    def input_names(self, input_features: Any = None) -> list[str]:
        """The names of all columns. ``input_features`` count only if the training table had no names."""
        if input_features is None or self.names:
            return self.named(range(len(self.levels)))
        if len(input_features) != len(self.levels):
            raise ValueError(f"input_features should have length equal to the {len(self.levels)} columns.")
        return [str(name) for name in input_features]

    @cached_property
    def level_indexes(self) -> "dict[int, LevelIndex]":
        """Of each category, by its position."""
        from bayesreduce.prepare.levels import LevelIndex

        return {j: LevelIndex(self.levels[j] or []) for j in self.categories.tolist()}


def idle_columns(cells: Array) -> Array:
    """The positions of the columns whose cells are all blank, or all one number."""
    columns = np.arange(cells.shape[1])
    for rows in (cells[:32], cells):  # the first rows settle nearly every column
        part = rows[:, columns]
        columns = columns[(part == part[0]).all(axis=0) | np.isnan(part).all(axis=0)]
    return columns


def column_ends(cells: Array) -> Array:
    """Values a little below and above all the numbers of each column."""
    low, high = np.fmin.reduce(cells).astype(np.float64), np.fmax.reduce(cells).astype(np.float64)
    with np.errstate(invalid="ignore", over="ignore"):
        margin = np.where(high > low, (high - low) / 100, np.abs(low) / 2 + (low == 0))
        return np.array([low - margin, high + margin])
