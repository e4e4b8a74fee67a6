"""The one rule that tells a measurement from class labels."""

import warnings
from typing import Any

import numpy as np

from bayesreduce.core.process import one_blas_thread
from bayesreduce.core.types import Array

MOST_WHOLE_VALUES, MOST_FRACTIONAL_VALUES = 20, 10  # up to these, numbers are taken for classes


def looks_continuous(y: Any) -> bool:
    """Whether numeric labels are a measurement, such as an age or a price, and not classes.

    Many classes of a few rows each are still classes: they are numbered from 0 or 1, or else their sizes are
    alike. A measurement has values that occur once beside others that are common, or thins out at its ends.
    A count may start from 0 too, but then it rises to a mode, or ends in scattered values.

    >>> ages = np.random.default_rng(0).normal(50, 12, 300).round()
    >>> looks_continuous(ages), looks_continuous(np.arange(400) // 2), looks_continuous(ages // 10)
    (True, False, False)
    """
    labels = np.asarray(y).ravel()
    if labels.dtype.kind not in "iuf":
        return False
    values, counts = np.unique(labels[np.isfinite(labels)], return_counts=True)
    if (values % 1).any():
        return bool(len(values) > MOST_FRACTIONAL_VALUES or np.sum(counts < 3) > 1)
    if len(values) <= MOST_WHOLE_VALUES:
        return False
    if values[0] in (0, 1) and len(values) >= 0.8 * values[-1]:
        is_scattered = np.mean(np.isin(np.arange(0.8 * values[-1] // 1, values[-1]), values)) < 0.5
        return _is_smooth(counts) and (_has_hump(counts) or bool(is_scattered and _dwindles(counts)))
    lone = np.mean(counts == 1)
    usual = 1.2 / np.clip(counts.max(), 2, 6)  # a training fold leaves up to half of all pairs one row
    return bool(lone > usual or (lone > 0 and counts.max() >= 4 and _is_smooth(counts)))


def _has_hump(counts: Array) -> bool:
    """Whether the sizes rise and then dwindle to a few rows. Classes numbered by their size only dwindle."""
    mode = 1 + counts[1:].argmax()  # the first value may be an excess of zeros
    tail = counts[-len(counts) // 5 :]
    rises = mode > 1 and counts[:mode].min() < 0.6 * counts[mode]
    return bool(rises and tail.mean() < counts[mode] / 6 and tail.min() <= max(3, counts[mode] / 30))


def _dwindles(counts: Array) -> bool:
    """Whether the sizes fall to a few rows, but less strictly than those of classes numbered by size."""
    rises = counts - np.minimum.accumulate(counts)  # a training fold of such classes can rise by one row
    tail = counts[-len(counts) // 5 :]
    return bool(tail.mean() < counts.max() / 6 and tail.min() <= 2 and rises.max() > 1)


def _is_smooth(counts: Array) -> bool:
    """Whether neighbouring values are about as common as each other, by more than chance would make them."""
    excess = np.log(counts) - np.log(counts).mean()
    return bool(excess[1:] @ excess[:-1] > max(0.3, 2.5 / np.sqrt(len(counts))) * (excess @ excess))


def warn_of_doubtful(classes: Array, codes: Array) -> None:
    """Warn of labels that are taken for classes, though they may mark unlabelled rows or be a count."""
    if one_blas_thread.in_process.is_open:  # an inner fit, whose caller has warned already
        return
    # Two classes, -1 and 1, are usual.
    if len(classes) > 2 and str(classes[0]) in ("-1", "-1.0") and 2 * np.count_nonzero(codes) < len(codes):
        warnings.warn(
            "Most rows have the label -1, which scikit-learn's semi-supervised estimators take for "
            "unlabelled. Here it is a class like any other. If those rows have no label, leave them out.",
            stacklevel=1,
        )
    is_many = classes.dtype.kind in "iuf" and len(classes) > MOST_WHOLE_VALUES
    if is_many and _dwindles(counts := np.bincount(codes)) and _is_smooth(counts):
        warnings.warn(
            f"y could be either classes or a count: the larger of its {len(classes):,} values are rarer. "
            "They are taken for classes. For a count, use a regressor; for classes, pass the labels as text.",
            stacklevel=1,
        )


def check_classes(y: Any) -> None:
    """Refuse labels that look continuous."""
    if looks_continuous(y):
        raise ValueError(
            f"y looks continuous: it holds {len(np.unique(y)):,} different numbers in {len(y):,} rows, "
            "not classes. Group the numbers into ranges, or pass them as text if each really is a class."
        )
