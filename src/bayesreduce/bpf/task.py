"""The seams of the search: what it asks of a learner, a reducer, and the kind of target."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, Self, TypeAlias

from bayesreduce.bpf.scoring import HeldOutScore
from bayesreduce.bpf.views import View
from bayesreduce.core.sample import Sample, SampleSplit
from bayesreduce.core.target import Target
from bayesreduce.core.types import Array


class Reducer(Protocol):
    """A scikit-learn transformer."""

    def transform(self, X: Any) -> Any: ...

    def get_params(self, deep: bool = True) -> dict[str, Any]: ...


class Predictor(Protocol):
    """A scikit-learn classifier or regressor."""

    def predict(self, X: Any) -> Array: ...


Map: TypeAlias = Array | Reducer
"""A matrix that acts on a view's rows, or a fitted reducer."""

Passes: TypeAlias = Callable[[Callable[..., Any]], Iterator[Any]]
"""``passes(summarise)`` yields ``summarise(Z, y, weights)`` for each block of a long table's rows."""


class Learner(Protocol):
    def __call__(self, view: View, start: Any, /) -> Map:
        """From a view's training rows, and a start if it needs one, to a map."""


class LinearLearner(Protocol):
    def __call__(self, view: View, start: Any, /) -> Array: ...


class Refiner(LinearLearner, Protocol):
    """A learner that climbs a penalised criterion from its start."""

    @property
    def ridge(self) -> float: ...


class Task(Protocol):
    """Everything in a search that depends on the kind of target."""

    @property
    def linear_axes(self) -> int:
        """How many axes a linear model of the target has."""

    @property
    def clear_lead(self) -> float:
        """The standard errors by which another form of the columns must be better; raw ones twice that."""

    @property
    def widening_lead(self) -> float:
        """The least standard errors by which more axes must be better than a refined map's."""

    @property
    def refines_first(self) -> bool:
        """Whether the forms of the columns are compared by refined maps, or by the columns' own distance."""

    def target(self, rows: Sample) -> Target: ...

    def column_scales(self, X: Array, rows: Sample, scales: Array) -> Array:
        """The columns' weights, from those of their tests. ``rows.rows`` are the training rows of X."""

    def linear_learners(self, folds: Sequence[View], d: int) -> dict[str, LinearLearner]:
        """Linear models by name, the usual best first, with their ridge chosen on the folds."""

    def refiner(self, d: int, ridge: float, effort: float, max_iter: int, tol: float) -> Refiner:
        """The refinement of a map of ``d`` axes, with ``effort`` times the usual number of steps."""

    def criterion(self, rows: Sample) -> float:
        """The refinement's criterion, without its penalty, of rows that are already mapped."""

    def fold(self, train: Sample, test: Sample) -> Array:
        """What a model of the training rows says of the test rows, which run along the last axis."""

    def score(self, outputs: Array, held_out: Sample, n_rows: int) -> HeldOutScore:
        """From the outputs of `fold`, joined. ``held_out.rows`` count within ``n_rows``."""

    def thorough(self) -> Self:
        """The same task, whose folds are judged by the whole of the final model."""

    def fit(
        self, reduced: Sample, splits: list[SampleSplit], passes: Callable[[], Passes] | None
    ) -> Predictor:
        """The final model. ``splits`` are folds under maps that saw none of their test rows."""
