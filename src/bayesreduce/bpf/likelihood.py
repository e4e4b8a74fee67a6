"""Refinement for a number: maximise a Gaussian process's marginal likelihood over a map, or over scales.

The likelihood is a sum over blocks of rows, as if those were independent, so its time is linear in the rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesreduce.bpf import settings
from bayesreduce.bpf.views import View, mean_squares
from bayesreduce.core.optimise import maximise
from bayesreduce.core.sample import Sample
from bayesreduce.core.threads import thread_map
from bayesreduce.core.types import Array
from bayesreduce.density.matern import log_likelihood

LEAST_NOISE = 1e-4  # that single precision allows
LEAST_BLOCK_ROWS = 40


def _bounded_exp(logs: Any) -> Array:
    """The likelihood of pure noise rises without end, toward factors that single precision cannot hold."""
    return np.exp(np.minimum(np.maximum(logs, -20), 10))


def _neighbourhoods(Z: Array, members: Array, count: int) -> list[Array]:
    """Equal parts of the members, by repeated cuts across their widest coordinate."""
    if count == 1:
        return [members]
    points, half = Z[members], count // 2
    members = members[np.argsort(points[:, points.var(axis=0).argmax()], kind="stable")]
    cut = len(members) * half // count
    return _neighbourhoods(Z, members[:cut], half) + _neighbourhoods(Z, members[cut:], count - half)


class Blocks:
    """Rows in blocks, those of a group in different ones. At most ``most`` are kept.

    Each block is a sample of the whole. With coordinates ``near``, only the first is, and all rows are also
    cut into blocks of neighbours, which show finer detail, but not how far apart clusters lie.
    """

    def __init__(self, rows: Sample, most: int | None = None, near: Array | None = None) -> None:
        n, values = len(rows.X), rows.values - np.average(rows.values, weights=rows.weights)
        values = (values / (np.abs(values).mean() + 1e-300)).astype(np.float32)
        per_group = max(1, min(round(n / len(np.unique(rows.groups))), n // LEAST_BLOCK_ROWS))
        count, order = max(-(-n // settings.PROCESS_ROWS), per_group), np.argsort(rows.groups, kind="stable")
        centre, weights = rows.X.mean(axis=0), (rows.weights / rows.weights.mean()).astype(np.float32)
        members = [order[first::count] for first in range(count)][:most]
        if near is not None and count > per_group:
            layers, each = (order[first::per_group] for first in range(per_group)), -(-count // per_group)
            local = [own for layer in layers for own in _neighbourhoods(near, layer, each)]
            kept = min(most - 1, len(local)) if most else len(local)
            members[1:] = [local[(2 * i + 1) * len(local) // (2 * kept)] for i in range(kept)]
        self.parts = [
            ((rows.X[own] - centre).astype(np.float32), values[own], weights[own]) for own in members
        ]
        self.n_rows = sum(map(len, members))

    def evaluate(
        self, mapped: Callable[[Array], Array], back: Callable[[Array, Array], Array], log_noise: float
    ) -> tuple[float, Array, float]:
        """The likelihood of ``mapped(X)``, the sum of ``back(X, gradient)``, and the slope in log noise."""
        free = float(_bounded_exp(log_noise))

        def of_block(part: tuple[Array, Array, Array]) -> tuple[float, Array, float]:
            value, by_rows, by_noise = log_likelihood(mapped(part[0]), *part[1:], free + LEAST_NOISE)
            return value, back(part[0], by_rows), by_noise * free / (free + LEAST_NOISE)

        try:
            values, gradients, slopes = zip(*thread_map(of_block, self.parts), strict=True)
        except np.linalg.LinAlgError:
            return -np.inf, np.zeros(1), 0.0
        return sum(values), np.array(gradients, np.float64).sum(axis=0), sum(slopes)

    def first_guess(self, W: Array) -> tuple[float, float, float]:
        """The best of a few factors for the map and log noises on the first block, and its likelihood.

        The factor 1 is among them, since a map that was fitted before has its scale already.
        """
        X, y, weights = self.parts[0]
        Z = X @ W.astype(np.float32)
        unit = 1 / (np.sqrt(Z.var(axis=0).sum()) + 1e-30)
        guesses = [(zoom * unit, noise) for zoom, noise in settings.FIRST_GUESSES]
        value, factor, noise = max(
            (log_likelihood(Z * np.float32(factor), y, weights, noise, gradients=False)[0], factor, noise)
            for factor, noise in (*guesses, *((1, noise) for noise in settings.OWN_NOISES))
        )
        return float(factor), float(np.log(noise)), value


def best_scales(blocks: Blocks, start: Array, steps: int) -> tuple[Array, float]:
    """A factor for each column, and the noise: automatic relevance determination (MacKay 1992).

    The factors' logarithms, less their mean, have a standard normal prior about those of ``start``.
    """
    factor, log_noise, _ = blocks.first_guess(np.diag(start))

    def criterion(point: Array) -> tuple[float, Array]:
        shifts = point[:-1] - 1
        scales = (factor * start * _bounded_exp(shifts)).astype(np.float32)
        value, gradient, by_noise = blocks.evaluate(
            lambda X: X * scales, lambda X, by_rows: np.einsum("ij,ij->j", X, by_rows), point[-1]
        )
        shifts = shifts - shifts.sum() / len(shifts)
        return value - shifts @ shifts / 2 - blocks.n_rows, np.append(gradient * scales - shifts, by_noise)

    point = maximise(criterion, np.r_[np.ones(len(start)), log_noise], steps, settings.PROCESS_TOL).point
    return factor * start * _bounded_exp(point[:-1] - 1), float(_bounded_exp(point[-1])) + LEAST_NOISE


@dataclass(frozen=True)
class LikelihoodRefinement:
    """Climbs from a start, on blocks of rows that are neighbours there.

    The scale must stay free, so the two penalties are ratios: the logarithm of the map's squared size over
    its output's, and the squared sine of its angle to the start, which keeps few rows from overturning that.
    """

    ridge: float
    steps: int

    def __call__(self, view: View, start: Array) -> Array:
        rows = view.few if len(view.test.rows) else view.train
        blocks, variances = Blocks(rows, near=rows.X @ start), mean_squares(rows)[:, None]
        factor, log_noise, _ = blocks.first_guess(start)
        conditioner = np.sqrt(variances + settings.DAMPING * variances.sum() / blocks.n_rows)
        conditioner = conditioner / np.linalg.norm(factor * start * conditioner) * 2
        direction = start / np.linalg.norm(start)

        def criterion(point: Array) -> tuple[float, Array]:
            W = point[:-1].reshape(start.shape) / conditioner
            single = W.astype(np.float32)
            value, gradient, by_noise = blocks.evaluate(lambda X: X @ single, lambda X, G: X.T @ G, point[-1])
            size, spread = np.vdot(W, W), np.vdot(W, variances * W) + 1e-300
            value -= self.ridge * np.log(size / spread) + blocks.n_rows
            gradient = gradient - 2 * self.ridge * (W / size - variances * W / spread)
            overlap, pull = np.vdot(W, direction), settings.PROCESS_PULL * W.size
            value -= pull * (1 - overlap**2 / size)
            gradient += 2 * pull * overlap / size * (direction - overlap / size * W)
            return value, np.append(gradient / conditioner, by_noise)

        first = np.r_[(factor * start * conditioner).ravel(), log_noise]
        return (
            maximise(criterion, first, self.steps, settings.PROCESS_TOL).point[:-1].reshape(start.shape)
            / conditioner
        )
