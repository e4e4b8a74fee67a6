"""The training range of the features, at whose edge new values are held."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from bayesreduce.core.jit import REORDER_SUMS, compiled
from bayesreduce.core.state import State
from bayesreduce.core.types import Array
from bayesreduce.prepare.imputation import GapModel
from bayesreduce.prepare.settings import EXPECTED_DEVIATIONS


def is_within(cells: Any, low: Array, high: Array) -> bool:
    """Whether every cell is a number between its column's limits."""
    if issparse(cells):
        return bool(((low[cells.indices] <= cells.data) & (cells.data <= high[cells.indices])).all())
    if cells.flags.f_contiguous and not cells.flags.c_contiguous:
        return bool((low <= cells.min(axis=0)).all() and (cells.max(axis=0) <= high).all())
    return _is_within(cells, low, high)


@compiled(allocates=False)
def _is_within(cells: Array, low: Array, high: Array) -> bool:
    for row in range(len(cells)):
        inside = 0
        for column in range(len(low)):
            inside += (low[column] <= cells[row, column]) & (cells[row, column] <= high[column])
        if inside < len(low):
            return False
    return True


@dataclass(frozen=True, eq=False)
class FeatureRange(State):
    """Each feature's limits. No value goes further beyond them than ``reach`` times their distance."""

    low: Array
    high: Array
    reach: float

    @classmethod
    def of(cls, features: Any, is_numeric: Array) -> "FeatureRange":
        """The range of the training rows' features. Only the numeric ones that vary are limited."""
        if issparse(features):  # most columns have too few values to show their range
            low, high = (
                np.nan_to_num(end(axis=0).toarray().ravel()) for end in (features.nanmin, features.nanmax)
            )
            return cls(3 * np.minimum(low, 0), 3 * np.maximum(high, 0), 0.0)
        low, high = np.fmin.reduce(features).astype(np.float64), np.fmax.reduce(features).astype(np.float64)
        is_limited = is_numeric & (low < high)
        return cls(np.where(is_limited, low, -np.inf), np.where(is_limited, high, np.inf), 1.0)

    def held(self, features: Any, model: GapModel) -> Any:
        """The features, or a copy in which those beyond the range are brought to its edge."""
        if is_within(features, self.low, self.high):
            return features
        if issparse(features):
            features = features.copy()
            np.clip(features.data, self.low[features.indices], self.high[features.indices], out=features.data)
            return features
        features = np.array(features, order="C")
        scratch = np.empty(len(self.low), np.intp), np.empty(model.normal[2].shape[1])
        _hold(features, self.low, self.high, self.reach, *model.normal, EXPECTED_DEVIATIONS, *scratch)
        return features


@compiled(allocates=False, fastmath=REORDER_SUMS)
def _hold(
    features: Array,
    low: Array,
    high: Array,
    reach: float,
    mean: Array,
    scale: Array,
    factors: Array,
    noise: float,
    n_deviations: float,
    beyond: Array,
    scores: Array,
) -> None:
    """In place, under the normal whose standardised features have the precision ``(I - F F') / noise``."""
    width, rank = factors.shape
    for row in range(len(features)):
        cells, n_beyond = features[row], 0
        for j in range(width):
            if cells[j] < low[j] or cells[j] > high[j]:
                margin = reach * (high[j] - low[j])
                cells[j] = min(max(cells[j], low[j] - margin), high[j] + margin)
                beyond[n_beyond] = j
                n_beyond += 1
        if not n_beyond or not reach:
            continue
        scores[:] = 0
        for j in range(width):
            z = (cells[j] - mean[j]) / scale[j]
            if not np.isnan(z):
                for k in range(rank):
                    scores[k] += z * factors[j, k]
        for j in beyond[:n_beyond]:
            z, fitted, unexplained = (cells[j] - mean[j]) / scale[j], 0.0, 1.0
            for k in range(rank):
                fitted += factors[j, k] * scores[k]
                unexplained -= factors[j, k] ** 2
            expected = mean[j] + scale[j] * (z - (z - fitted) / unexplained)
            slack = scale[j] * n_deviations * np.sqrt(noise / unexplained)
            cells[j] = min(max(cells[j], min(low[j], expected - slack)), max(high[j], expected + slack))
