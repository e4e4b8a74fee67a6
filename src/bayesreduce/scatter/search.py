"""Concentration steps, and the FAST search around them (Rousseeuw and Van Driessen 1999).

The engine knows a method only by its ``evaluate(subsets, pool)``. That fits a model to each row of
``subsets`` (an integer array of row numbers), and returns the objective of each fit (lower is better) and
each fit's distances to the rows in ``pool`` (all rows if it is None). It must accept singular subsets.
"""

import math
from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from bayesreduce.core.jit import compiled
from bayesreduce.core.threads import thread_map
from bayesreduce.core.types import Array

Evaluate = Callable[[Array, Array | None], tuple[Array, Array]]

_GROUP_SIZE = 300
_MOST_GROUPS = 4
_FINALISTS = 10
_DISTANCES_PER_BATCH = 2**15
_ROWS_FOR_FINALISTS, _MOST_JUDGES = 30_000, 20_000


class ScoredSubsets(NamedTuple):
    """Subsets of equal size, one in each row, with their objectives."""

    objectives: Array
    subsets: Array

    def best(self, count: int) -> "ScoredSubsets":
        """Up to ``count`` subsets, lowest first; of those that tie within rounding, only the first."""
        order = np.argsort(self.objectives, kind="stable")
        ranked = self.objectives[order]
        is_new = np.r_[True, ~np.isclose(ranked[1:], ranked[:-1], rtol=1e-11, atol=0)]
        chosen = np.minimum.reduceat(order, np.flatnonzero(is_new))[:count]
        return ScoredSubsets(self.objectives[chosen], self.subsets[chosen])


def joined(parts: list[ScoredSubsets]) -> ScoredSubsets:
    return ScoredSubsets(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


@compiled()
def _positions_up_to(distances: Array, limits: Array, h: int) -> Array:
    count, n = distances.shape
    positions = np.empty((count, h), np.int64)
    found = np.zeros(n + 1, np.int64)
    for k in range(count):
        row = distances[k]
        margin = 1e-11 * abs(limits[k]) if limits[k] < np.inf else 0.0
        low, high = limits[k] - margin, limits[k] + margin
        ties = h
        for i in range(n):
            ties -= row[i] < low
        filled = 0
        for i in range(n):
            found[filled] = i
            if (row[i] < low) == (row[i] > high):  # at the limit, to within rounding
                filled += ties > 0
                ties -= 1
            else:
                filled += row[i] < low
        for i in range(h):
            positions[k, i] = found[i]
    return positions


def nearest(distances: Array, h: int) -> Array:
    """For each row of ``distances``, the ascending positions of its h least values; ties go to the first."""
    limits = np.partition(distances, h - 1, axis=1)[:, h - 1].copy()
    return _positions_up_to(np.ascontiguousarray(distances), limits, h)


def concentrate(
    evaluate: Evaluate, starts: Array, n: int, h: int, pool: Array | None = None, max_steps: int = 200
) -> ScoredSubsets:
    """From each start, refit on the h nearest rows until the objective stops falling.

    ``n`` is the number of rows, and ``pool`` limits the search to some of them. Starts may have any size; one
    of h rows is itself a candidate.
    """

    def run(subsets: Array) -> ScoredSubsets:
        objectives, distances = evaluate(subsets, pool)
        best = ScoredSubsets(np.full(len(subsets), np.inf), np.zeros((len(subsets), h), np.int64))
        active = np.arange(len(subsets))
        if subsets.shape[1] == h:
            best = ScoredSubsets(objectives.copy(), subsets.copy())
        for step in range(max_steps):
            subsets = nearest(distances, h) if pool is None else pool[nearest(distances, h)]
            objectives, distances = evaluate(subsets, pool)
            before = best.objectives[active]
            falls = (objectives + 1e-12 * np.abs(objectives) < before) | (step == 0) & np.isposinf(before)
            if not falls.all():
                active, objectives, subsets, distances = (
                    a[falls] for a in (active, objectives, subsets, distances)
                )
            if not len(active):
                break
            best.objectives[active], best.subsets[active] = objectives, subsets
        return best

    batch = max(1, _DISTANCES_PER_BATCH // (n if pool is None else len(pool)))
    return joined(thread_map(run, np.array_split(starts, math.ceil(len(starts) / batch))))


def elemental_subsets(n: int, size: int, count: int, rng: np.random.Generator) -> Array:
    """``count`` random subsets of ``size`` of n rows, or all of them when there are no more than that."""
    if math.comb(n, size) <= count:
        return np.array(list(combinations(range(n), size)), dtype=np.int64)
    subsets = np.empty((count, size), np.int64)
    for filled, top in enumerate(range(n - size, n)):  # Floyd's sampling, for all subsets at once
        drawn = rng.integers(top + 1, size=count)
        subsets[:, filled] = np.where((subsets[:, :filled] == drawn[:, None]).any(axis=1), top, drawn)
    return subsets


def fast_search(
    evaluate: Evaluate,
    n: int,
    h: int,
    start_size: int,
    n_starts: int,
    rng: np.random.Generator,
    max_steps: int = 200,
) -> ScoredSubsets:
    """The best few h-subsets from random starts of ``start_size`` rows, lowest objective first.

    Every start gets two concentration steps and the best run to convergence. Large samples are first searched
    in a few small groups, then in the union of the groups, and take at most ``max_steps`` on all rows.
    """
    group_size = max(_GROUP_SIZE, 5 * start_size)
    if n <= 2 * group_size:
        starts = elemental_subsets(n, start_size, n_starts, rng)
        finalists = concentrate(evaluate, starts, n, h, max_steps=3).best(_FINALISTS)
        return concentrate(evaluate, finalists.subsets, n, h).best(_FINALISTS)

    union = rng.choice(n, min(n, _MOST_GROUPS * group_size), replace=False)
    groups = np.array_split(union, len(union) // group_size)
    union = np.sort(union)

    def two_steps(starts: Array, pool: Array) -> ScoredSubsets:
        return concentrate(evaluate, starts, n, math.ceil(len(pool) * h / n), pool, 3).best(_FINALISTS)

    def search_group(job: tuple[Array, Array]) -> ScoredSubsets:
        pool, starts = job
        return two_steps(two_steps(pool[starts], pool).subsets, union)

    n_each = math.ceil(n_starts / len(groups))
    jobs = [(np.sort(group), elemental_subsets(len(group), start_size, n_each, rng)) for group in groups]
    finalists = joined(thread_map(search_group, jobs)).best(_FINALISTS)
    affordable = max(1, _ROWS_FOR_FINALISTS // n)
    if affordable < len(finalists.subsets):  # a much larger sample decides who goes on
        judges = np.sort(rng.choice(n, _MOST_JUDGES, replace=False)) if n > _MOST_JUDGES else None
        subset_size = math.ceil(min(n, _MOST_JUDGES) * h / n)
        finalists = concentrate(evaluate, finalists.subsets, n, subset_size, judges, 1).best(affordable)
    return concentrate(evaluate, finalists.subsets, n, h, max_steps=max_steps).best(_FINALISTS)


def polish(
    evaluate: Evaluate, found: ScoredSubsets, n: int, trials: int, rng: np.random.Generator, patience: int = 2
) -> ScoredSubsets:
    """Leave shallow minima: exchange a few rows of the best subsets, and concentrate again.

    Rounds of ``trials`` such restarts go on until ``patience`` rounds in a row bring nothing lower.
    """
    h = found.subsets.shape[1]
    idle = 0
    while trials and h < n and idle < patience:
        parents = np.arange(trials) % len(found.subsets)
        ranks = np.argsort(np.argsort(evaluate(found.subsets, None)[1], axis=1, kind="stable"), axis=1)
        noise_scale = np.exp(rng.uniform(0, np.log(h), size=(trials, 1)))
        starts = nearest(ranks[parents] + noise_scale * rng.standard_normal((trials, n)), h)
        record = found.objectives[0]
        found = joined([found, concentrate(evaluate, starts, n, h)]).best(_FINALISTS)
        idle = 0 if found.objectives[0] < record else idle + 1
    return found
