"""The work of one split: prepare its rows, fit a reducer once, and score each classifier after it."""

import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags

from bayesreduce.benchmark.data import Dataset
from bayesreduce.benchmark.metrics import measure, measure_numbers
from bayesreduce.benchmark.plan import Row
from bayesreduce.core.blocks import take_rows
from bayesreduce.core.routing import base_estimators, fit_with
from bayesreduce.core.target import Numbers
from bayesreduce.core.threads import recorded_warnings
from bayesreduce.core.types import Array
from bayesreduce.core.validation import NotApplicable
from bayesreduce.core.whitening import column_moments
from bayesreduce.methods import check_dimension, is_whole_model
from bayesreduce.reduction.capped_pca import CappedPCA
from bayesreduce.tabular import TableEncoder

OK, NOT_APPLICABLE, FAILED = "ok", "not applicable", "failed"
Record = dict[str, Any]
"""One cell on one split: its status, and its scores or the reason that it has none."""


@dataclass(frozen=True, eq=False)
class Sides:
    """The training and test features after some steps, and the seconds that fitting those steps took."""

    train: Any
    test: Any
    seconds: float = 0.0


@dataclass(eq=False)
class Fold:
    """One split of one data set. Steps that several rows share are fitted once in each process."""

    data: Dataset
    train: Array
    test: Array
    scale: bool
    _prepared: dict[tuple[str, ...], Sides] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("data", "train", "test", "scale")} | {"_prepared": {}}

    @cached_property
    def labels(self) -> Array:
        return self.data.y[self.train]

    @cached_property
    def groups(self) -> Array | None:
        return None if self.data.groups is None else self.data.groups[self.train]

    def takes_raw(self, model: Any) -> bool:
        """Whether the table has missing values or text, or is sparse, and the model's tags allow that."""
        return bool(self.data.needs) and _takes(model, self.data.needs)

    def input_of(self, model: Any, steps: tuple[Any, ...] = ()) -> Sides:
        """What the model is given: the table as it is, or encoded and scaled; then after ``steps``."""
        if not steps and self.takes_raw(model):
            return self._raw()
        key = tuple(map(repr, steps))
        if key not in self._prepared:
            before = self.input_of(steps[-1], steps[:-1]) if steps else None
            self._prepared[key] = self.reduce(steps[-1], before) if before else self._scaled()
        return self._prepared[key]

    def _raw(self) -> Sides:
        return Sides(take_rows(self.data.X, self.train), take_rows(self.data.X, self.test))

    def _scaled(self) -> Sides:
        raw = self._raw()
        train, test = (side.toarray() if issparse(side) else side for side in (raw.train, raw.test))
        if set(self.data.needs) - {"sparse"}:
            encoder = TableEncoder()  # fit_transform codes each row's categories without its own label
            target = Numbers.of(self.labels) if self.data.task == "number" else self.labels
            train = encoder.fit_transform(train, target, groups=self.groups)
            test = encoder.transform(test)
        if not self.scale:
            return Sides(train, test)
        train, test = np.asarray(train, np.float64), np.asarray(test, np.float64)
        mean, sd = column_moments(train, np.ones(len(train)))
        sd[sd == 0] = 1
        return Sides((train - mean) / sd, (test - mean) / sd)

    def fit(self, estimator: Any, sides: Sides) -> tuple[Any, float]:
        """A copy of the estimator fitted on a copy of the training side, and the seconds so far."""
        model, X, y = deepcopy(estimator), sides.train.copy(), self.labels.copy()
        start = time.perf_counter()
        if isinstance(model, CappedPCA) and self.data.task == "number":
            model.fit(X)
        else:
            fit_with(model, X, y, groups=self.groups)
        return model, sides.seconds + time.perf_counter() - start

    def reduce(self, reducer: Any, sides: Sides) -> Sides:
        model, seconds = self.fit(reducer, sides)
        return Sides(model.transform(sides.train.copy()), model.transform(sides.test.copy()), seconds)

    def score(self, classifier: Any, sides: Sides, scorers: dict[str, Any]) -> Record:
        """Fit on the training side, and measure on the test side."""
        model, seconds = self.fit(classifier, sides)
        truth = self.data.y[self.test]
        reduces = hasattr(model, "transform") and hasattr(model, "n_components_")
        record: Record = (
            measure_numbers(model, sides.test, truth)
            if self.data.task == "number"
            else measure(model, sides.test, truth, self.data.classes)
        )
        record |= {
            "fit_time": seconds,
            "dimension": int(model.n_components_ if reduces else sides.train.shape[1]),
        }
        for name, scorer in scorers.items():
            try:
                score = float(scorer(model, sides.test.copy(), truth.copy()))
                record[name] = score if np.isfinite(score) else None
            except Exception as error:  # the other metrics stand
                record["warning"] = _one_line(f"{name}: {error}")
        return record


def _takes(model: Any, needs: tuple[str, ...]) -> bool:
    """Whether the model accepts a table that needs these input tags.

    A first step that reads text passes on plain numbers. Any other may pass on missing values, so then
    every step must accept them.
    """

    def allows(part: Any, *tags: str) -> bool:
        return hasattr(part, "__sklearn_tags__") and all(
            getattr(get_tags(part).input_tags, tag) for tag in tags
        )

    parts = base_estimators(model)
    if any(isinstance(first, ColumnTransformer) or allows(first, "string", *needs) for first in parts[:1]):
        return True
    return hasattr(model, "predict") and all(allows(part, *needs) for part in parts)


@dataclass(frozen=True, eq=False)
class Job:
    """A row of the table on one fold, for the classifiers whose cells are still missing, by cell key."""

    fold: Fold
    row: Row
    classifiers: dict[str, Any]
    scorers: dict[str, Any]

    def run(self) -> dict[str, Record]:
        """A record for each cell. A method's exception or warning is recorded, and never passed on."""
        reduced = _attempt(lambda: {"sides": self._reduced()})
        sides = reduced.pop("sides", None)
        if reduced["status"] != OK:
            return dict.fromkeys(self.classifiers, reduced)
        return {
            key: reduced | _attempt(partial(self._score, each, sides))
            for key, each in self.classifiers.items()
        }

    def crashed(self) -> dict[str, Record]:
        record = {"status": FAILED, "reason": "Its process crashed or ran out of memory."}
        return dict.fromkeys(self.classifiers, record)

    def _reduced(self) -> Sides | None:
        """The classifiers' input. None means no reduction, so that each gets the form that it takes."""
        fold, row = self.fold, self.row
        if isinstance(row.estimator, FunctionTransformer) and row.estimator.func is None:
            return None
        sides = fold.input_of(row.estimator, row.steps)
        if row.n_components and (row.steps or not fold.takes_raw(row.estimator)):
            check_dimension(row.estimator, row.n_components, sides.train.shape, len(set(fold.labels)))
        if is_whole_model(row.estimator):
            return sides
        reduced = fold.reduce(row.estimator, sides)
        if row.n_components and (width := reduced.train.shape[1]) != row.n_components:
            raise NotApplicable(f"The reducer gave {width} columns for n_components={row.n_components}.")
        return reduced

    def _score(self, classifier: Any, sides: Sides | None) -> Record:
        model = self.row.estimator if classifier is None else classifier
        return self.fold.score(model, sides or self.fold.input_of(model, self.row.steps), self.scorers)


def _one_line(text: object) -> str:
    return " ".join(str(text).split())


def _attempt(work: Callable[[], Record]) -> Record:
    with recorded_warnings() as caught:
        try:
            record = work()
        except NotApplicable as error:
            return {"status": NOT_APPLICABLE, "reason": _one_line(error)}
        except (Exception, SystemExit) as error:
            return {"status": FAILED, "reason": _one_line(f"{type(error).__name__}: {error}")}
    return {"status": OK} | ({"warning": _one_line(caught[0])} if caught else {}) | record
