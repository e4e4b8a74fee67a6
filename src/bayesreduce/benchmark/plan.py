"""From the methods that a user lists to the rows of a table."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from bayesreduce.core.names import seed_estimator
from bayesreduce.methods import (
    Task,
    at_dimension,
    canonical,
    is_whole_model,
    labelled_methods,
    read_chain,
    read_dimension,
)
from bayesreduce.reduction.capped_pca import CappedPCA
from bayesreduce.reduction.parts import dimension_parameter

OWN_CLASSIFIER = "own"


@dataclass(frozen=True, eq=False)
class Row:
    """A reducer at one dimension, or a whole model, after the unfitted ``steps`` that come before it."""

    label: str
    n_components: int | None
    estimator: Any
    steps: tuple[Any, ...] = ()

    @property
    def pca(self) -> bool:
        return bool(self.steps) and isinstance(self.steps[0], CappedPCA)

    def at(self, n_components: int | None) -> "Row":
        return replace(self, n_components=n_components, estimator=at_dimension(self.estimator, n_components))

    def cells(self, classifiers: dict[str, Any]) -> dict[str, Any]:
        """The classifiers that follow this row; a whole model is its own."""
        return {OWN_CLASSIFIER: None} if is_whole_model(self.estimator) else classifiers


def plan_rows(reducers: Any, n_components: Any, pca: bool, seed: int, task: Task) -> list[Row]:
    """A row for each reducer and dimension; with ``pca``, a second one for each reducer, after PCA."""
    is_many = isinstance(n_components, Iterable) and not isinstance(n_components, str)
    dimensions = [read_dimension(value) for value in (n_components if is_many else [n_components])]
    if not dimensions:
        raise ValueError("Give at least one value of n_components.")
    rows: dict[tuple[str, int | None, bool], Row] = {}
    for label, method in labelled_methods(reducers, "reducer").items():
        chain, given = read_chain(method, task), method[0] if isinstance(method, tuple) else method
        if chain.name and label == canonical(given or ""):
            label = chain.name
        *steps, estimator = (seed_estimator(each, seed) for each in (*chain.steps, chain.estimator))
        for dimension in chain.pinned or (dimensions if dimension_parameter(estimator) else [None]):
            row = Row(label, None, estimator, tuple(steps)).at(dimension)
            rows.setdefault((label, dimension, row.pca), row)
            if pca and not row.pca and not is_whole_model(estimator):
                rows.setdefault((label, dimension, True), replace(row, steps=(CappedPCA(), *steps)))
    return list(rows.values())
