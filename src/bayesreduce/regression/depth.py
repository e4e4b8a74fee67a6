"""Deepest regression: exact for a line through few rows, and by MEDSWEEP otherwise."""

import numpy as np

from bayesreduce.core.seeds import generator
from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import check_count
from bayesreduce.regression.cutoff import flag_residuals
from bayesreduce.regression.elemental import elemental_fits, in_blocks
from bayesreduce.regression.kernels import least_depths
from bayesreduce.regression.method import Finding, method
from bayesreduce.regression.problem import Problem
from bayesreduce.regression.subsets import spanning_rows
from bayesreduce.scatter.search import elemental_subsets

_EXACT_ROWS = 500
_DIRECTIONS, _MOST_PROJECTED_VALUES = 500, 4_000_000
_SWEEPS = 100
_WALKING_CELLS, _PATIENCE = 2000, 15
_TIE = 1e-9


class Projections:
    """The rows sorted along several directions, over which a fit's depth is the least."""

    def __init__(self, problem: Problem, directions: Array) -> None:
        self.problem, self.directions = problem, directions
        values = directions @ problem.columns
        self.orders = np.argsort(values, axis=1).astype(np.int32)
        values.sort(axis=1)
        self.can_cut = np.diff(values, axis=1, append=np.inf) > _TIE

    def depths(self, betas: Array) -> Array:
        """Each fit's depth, its worst direction and the position of the cut."""

        def block_depths(block: Array) -> Array:
            signs = np.array([np.sign(self.problem.residuals(beta)) for beta in block], np.int8)
            return least_depths(signs, self.orders, self.can_cut)

        return in_blocks(block_depths, betas, self.orders.size // 8)

    def hinge(self, direction: int, cut: int) -> Array:
        """The change of fit that turns it about a cut, or shifts it if all rows are on one side."""
        change = np.eye(self.problem.p)[0]
        if cut + 1 == self.problem.n:
            return change
        beside = self.problem.design[self.orders[direction, cut : cut + 2]] @ self.directions[direction]
        return self.directions[direction] - beside.mean() * change


def depth_directions(problem: Problem, rng: np.random.Generator) -> Array:
    """The regressors themselves, then the normals of hyperplanes through random rows of them."""
    q = problem.p - 1
    axes = np.linalg.lstsq(problem.design, problem.Z)[0].T
    if q == 1:
        return axes
    count = max(min(_DIRECTIONS, _MOST_PROJECTED_VALUES // problem.n), 20)
    rows = elemental_subsets(problem.n, q, count, rng)
    normals = in_blocks(lambda block: np.linalg.svd(problem.design[block])[2][:, -1], rows, q * q)
    return np.vstack([axes, normals])


def _median_slope(v: Array, w: Array) -> float:
    run = w - np.median(w)
    usable = np.abs(run) > _TIE
    return float(np.median((v - np.median(v))[usable] / run[usable])) if usable.any() else 0.0


def _sweep(problem: Problem) -> Array:
    """Free each regressor of the earlier ones by median slopes, then sweep y by them all until it settles."""
    swept = problem.Z.T.copy()
    for later in range(1, len(swept)):
        for earlier in swept[:later]:
            swept[later] -= _median_slope(swept[later], earlier) * earlier
    rest = problem.y.copy()
    for _ in range(_SWEEPS):
        before = rest.copy()
        for column in swept:
            rest -= _median_slope(rest, column) * column
        if np.median(np.abs(rest - before)) <= 1e-4 * np.median(np.abs(rest - np.median(rest))):
            break
    fitted = (
        problem.y - rest + np.quantile(rest, 0.5, method="lower")
    )  # a row, so that no tie is left to break
    return np.linalg.lstsq(problem.design, fitted)[0]


def _pin(problem: Problem, beta: Array) -> Array:
    """Shift, then tilt one column at a time, until the fit passes through p rows. No row changes sides."""
    moves, changes = problem.columns.copy(), np.eye(problem.p)
    residuals = problem.residuals(beta)
    for j, move in enumerate(moves):
        lengths = np.divide(residuals, move, out=np.full(problem.n, np.inf), where=np.abs(move) > _TIE)
        row = np.abs(lengths).argmin()
        beta, residuals = beta + lengths[row] * changes[j], residuals - lengths[row] * move
        factors = moves[j + 1 :, row, None] / move[row]  # later moves must leave this row on the fit
        changes[j + 1 :] -= factors * changes[j]
        moves[j + 1 :] -= factors * move
    return beta


def _tilts(problem: Problem, beta: Array, hinge: Array, reach: int) -> list[Array]:
    """The fit turned either way up to the 1st, 2nd, 4th, ... row that it meets, ``reach`` times a side."""
    move, residuals = hinge @ problem.columns, problem.residuals(beta)
    movable = (np.abs(move) > _TIE) & (residuals != 0)
    lengths = residuals[movable] / move[movable]
    places = 2 ** np.arange(reach) - 1
    sides = [side * np.sort(side * lengths[side * lengths > 0]) for side in (1, -1)]
    return [beta + length * hinge for side in sides for length in side[places[places < len(side)]]]


def _neighbours(problem: Problem, beta: Array, hinge: Array) -> list[Array]:
    """Tilts about the worst cut, and for few rows also about any p - 1 of the rows on the fit."""
    trials = [_pin(problem, tilt) for tilt in _tilts(problem, beta, hinge, 2 + problem.n.bit_length() // 2)]
    if problem.n * problem.p <= _WALKING_CELLS:
        through = spanning_rows(problem, np.argsort(np.abs(problem.residuals(beta)), kind="stable"))
        for edge in np.linalg.inv(problem.design[through]).T:
            trials += _tilts(problem, beta, edge, 2)
    return trials


def _medsweep(problem: Problem, projections: Projections, max_steps: int) -> tuple[Array, int]:
    """From the swept fit, move to the deepest new neighbour. On few rows, persist without a gain."""
    best = beta = _pin(problem, _sweep(problem))
    record, *worst = projections.depths(beta[None])[0]
    patience = _PATIENCE if problem.n * problem.p <= _WALKING_CELLS else 0
    seen, idle = {_rows_on(problem, beta)}, 0
    for _ in range(max_steps):
        neighbours = _neighbours(problem, beta, projections.hinge(*worst))
        trials = [trial for trial in neighbours if _rows_on(problem, trial) not in seen]
        if not trials or idle > patience:
            break
        answers = projections.depths(np.array(trials))
        deepest = answers[:, 0].argmax()
        beta, (depth, *worst) = trials[deepest], answers[deepest]
        seen.add(_rows_on(problem, beta))
        best, record, idle = (beta, depth, 0) if depth > record else (best, record, idle + 1)
    return best, record


def _rows_on(problem: Problem, beta: Array) -> bytes:
    return np.flatnonzero(problem.residuals(beta) == 0).tobytes()


def _deepest_line(problem: Problem, projections: Projections, rng: np.random.Generator) -> tuple[Array, int]:
    """The average of the distinct deepest lines through two rows, and their depth."""
    lines = elemental_fits(problem, problem.n**2, rng)
    depths = projections.depths(lines)[:, 0]
    deepest = lines[depths == depths.max()]
    distinct = {_rows_on(problem, line): line for line in deepest}
    return np.mean(list(distinct.values()), axis=0), depths.max()


@method
def deepestregression(problem: Problem, *, max_steps: int = 1000, random_state: Seed = None) -> Finding:
    """The fit of greatest regression depth (Van Aelst, Rousseeuw, Hubert and Struyf 2002).

    Exact for one regressor and up to 500 rows, where ``depth`` is that of the deepest lines, whose average
    is returned. With several regressors, ``depth`` is an upper bound from up to 500 directions.

    Parameters
    ----------
    max_steps : int, default=1000
        The maximum number of steps in which the MEDSWEEP algorithm tilts the fit.
    random_state : int, Generator or None, default=None
        The seed of the random draws. Pass an integer for a reproducible result.

    References
    ----------
    .. [1] Van Aelst, Rousseeuw, Hubert and Struyf (2002), Journal of Multivariate Analysis 81, 138-166.

    Examples
    --------
    >>> from bayesreduce.datasets import load
    >>> deepestregression(*load("phones")).depth
    9
    """
    if not problem.table.intercept or problem.p == 1:
        raise ValueError("deepestregression needs an intercept and at least one regressor.")
    max_steps, rng = check_count(max_steps, "max_steps"), generator(random_state)
    projections = Projections(problem, depth_directions(problem, rng))
    exact = problem.p == 2 and problem.n <= _EXACT_ROWS
    beta, depth = (
        _deepest_line(problem, projections, rng) if exact else _medsweep(problem, projections, max_steps)
    )
    return flag_residuals(problem, beta, depth=int(depth), exact=exact)
