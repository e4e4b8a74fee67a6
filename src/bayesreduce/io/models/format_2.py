"""From the fitted state of format 2 to that of format 3.

The answers stay the same, except for a row with a value beyond the stored fences. Format 2 took such a
value for a missing one. It is now held at the fence, unless it is a stored code such as -999.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayesreduce.prepare.encoder import ColumnEncoder
from bayesreduce.prepare.far_values import Fences
from bayesreduce.prepare.ranges import FeatureRange


def _range_of_fences(encoder: ColumnEncoder) -> FeatureRange | None:
    """The features' values at the fences. Levels, missing indicators and unused columns have no limits."""
    fences, sources = encoder.fences_, encoder.sources_
    is_fenced = fences.high < np.finfo(np.float64).max
    if encoder.used_ is not None:
        is_fenced &= encoder.used_
    is_limited = is_fenced[sources] & (np.arange(len(sources)) < len(sources) - len(encoder.flagged_))
    if not is_limited.any():
        return None
    ends = np.where(is_fenced, [fences.low, fences.high], 0)
    low, high = (ends if encoder.warp_ is None else encoder.warp_.apply(ends))[:, sources]
    return FeatureRange(np.where(is_limited, low, -np.inf), np.where(is_limited, high, np.inf), reach=0.0)


def _encoder(encoder: ColumnEncoder) -> None:
    encoder.note_topics_ = ["unknown"] * len(encoder.notes_)
    old = encoder.fences_
    is_code = ~np.isnan(old.codes)
    encoder.fences_ = Fences(old.low, old.high, old.codes, np.zeros_like(is_code), is_code, old.usual_excess)
    encoder.range_, encoder.donors_, encoder.curves_ = _range_of_fences(encoder), None, None


def _table_model(model: Any) -> None:
    model.pairing_, model.adjustment_, model.kept_ = None, None, np.arange(model.n_features_in_)


UPGRADES: dict[str, Callable[[Any], None]] = {"ColumnEncoder": _encoder, "TableModel": _table_model}
