"""Shapley values of several games among the same players: exact if they are few, and otherwise sampled."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import comb

from bayesreduce.core.types import Array

CELLS_PER_CALL = 4_000_000


def are_few(n_players: int, n_games: int, n_evaluations: int) -> bool:
    """Whether every coalition can be tried."""
    return n_players <= 3 or n_games << n_players <= n_evaluations


@dataclass(frozen=True, eq=False)
class Games:
    """``worth(games, coalitions)`` takes a game's number and a row of flags for each coalition.

    ``empty`` and ``full`` are each game's worth with no player and with all. ``width`` is the number of cells
    that one coalition takes up.
    """

    worth: Callable[[Array, Array], Array]
    n_players: int
    empty: Array
    full: Array
    width: int

    def shapley_values(self, n_evaluations: int, seed: int) -> Array:
        """Of shape (n_games, n_players). Sampled or not, a game's values sum to ``full - empty``."""
        if not self.n_players:
            return np.zeros((len(self.empty), 0))
        is_exact = are_few(self.n_players, len(self.empty), n_evaluations)
        return self._exact() if is_exact else self._sampled(n_evaluations, seed)

    def _table(self, games: Array, n_inner: int, coalitions: Callable[[Array, Array], Array]) -> Array:
        """For each of ``games``: no player, ``coalitions(line, step)`` for the steps from 1, and all."""
        inner, size = np.empty(len(games) * n_inner), CELLS_PER_CALL // self.width + 1
        for start in range(0, len(inner), size):
            lines, steps = np.divmod(np.arange(start, min(start + size, len(inner))), n_inner)
            inner[start : start + size] = self.worth(games[lines], coalitions(lines, steps + 1))
        return np.c_[self.empty[games], inner.reshape(len(games), n_inner), self.full[games]]

    def _exact(self) -> Array:
        p = self.n_players
        members = (np.arange(1 << p)[:, None] >> np.arange(p)) % 2 == 1
        worths = self._table(np.arange(len(self.empty)), len(members) - 2, lambda _, step: members[step])
        n_others = members.sum(axis=1, keepdims=True) - members
        return worths @ (np.where(members, 1, -1) / (p * comb(p - 1, n_others)))

    def _sampled(self, n_evaluations: int, seed: int) -> Array:
        """Players join in random orders and in their reverses, which is exact for interactions of two."""
        p, n_games = self.n_players, len(self.empty)
        n_orders = max(n_evaluations // (2 * p * n_games), 1)
        ranks = np.random.default_rng(seed).permuted(np.tile(np.arange(p), (n_orders * n_games, 1)), axis=1)
        ranks = np.vstack([ranks, p - 1 - ranks])
        games = np.arange(len(ranks)) % n_games
        worths = self._table(games, p - 1, lambda line, step: ranks[line] < step[:, None])
        return np.take_along_axis(np.diff(worths), ranks, axis=1).reshape(-1, n_games, p).mean(axis=0)
