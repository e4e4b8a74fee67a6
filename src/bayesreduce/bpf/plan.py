"""From BPF's parameters to what a fit will do: its parts, its stages, and the tables that it searches."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any, cast

import numpy as np

from bayesreduce.bpf import settings
from bayesreduce.bpf.classification import Classification
from bayesreduce.bpf.hidden import hidden_structure
from bayesreduce.bpf.long import more_rows
from bayesreduce.bpf.number_stages import density_axes, few_axes, refine_linear, refine_wide
from bayesreduce.bpf.paper import measure_maxima
from bayesreduce.bpf.plain import reducer_dimensions, reducer_starts, refine_reducer
from bayesreduce.bpf.search import Search, Stage
from bayesreduce.bpf.stages import (
    additive_curves,
    first_maps,
    learn_curves,
    narrow,
    one_axis,
    other_starts,
    screen_columns,
    tune_ridge,
    undo_warp,
    unweighted_columns,
)
from bayesreduce.bpf.table import SearchTable
from bayesreduce.bpf.training import LabelledInput, Training
from bayesreduce.classify import CLASSIFIERS
from bayesreduce.classify.base import BayesClassifier
from bayesreduce.core.names import resolve, seed_estimator
from bayesreduce.core.progress import progress_reporter
from bayesreduce.core.routing import final_step, takes_weights
from bayesreduce.core.seeds import draw_seed
from bayesreduce.core.tables import column_names
from bayesreduce.core.target import Classes
from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_choice, check_count, check_priors
from bayesreduce.core.words import locate
from bayesreduce.prepare import ColumnEncoder
from bayesreduce.reduction import REDUCERS
from bayesreduce.reduction.dependence.base import DependenceReducer
from bayesreduce.reduction.parts import dimension_parameter

# The stages, by whether the reducer climbs a measure of dependence, and whether its result is refined.
STAGES: dict[tuple[bool, bool], tuple[Stage, ...]] = {
    (True, True): (
        first_maps,
        screen_columns,
        undo_warp,
        learn_curves,
        additive_curves,
        unweighted_columns,
        narrow,
        one_axis,
        other_starts,
        hidden_structure,
        tune_ridge,
        more_rows,
    ),
    (True, False): (measure_maxima,),
    (False, False): (reducer_dimensions, reducer_starts),
    (False, True): (reducer_dimensions, reducer_starts, refine_reducer, tune_ridge, more_rows),
}


NUMBER_STAGES: tuple[Stage, ...] = (
    first_maps,
    screen_columns,
    undo_warp,
    learn_curves,
    additive_curves,
    unweighted_columns,
    refine_linear,
    refine_wide,
    narrow,
    one_axis,
    density_axes,
    few_axes,
)


def _positions(required: Any, table: Any) -> Array:
    """Of the columns that ``required_features`` names."""
    wanted, names = (
        [required] if isinstance(required, str | Integral) else list(required),
        column_names(table),
    )
    texts = [each for each in wanted if isinstance(each, str)]
    if texts and not names:
        raise ValueError("required_features holds names, but X has none. Pass a DataFrame, or positions.")
    numbers = [each for each in wanted if not isinstance(each, str)]
    if any(
        isinstance(j, bool) or not isinstance(j, Integral) or not 0 <= int(j) < table.shape[1]
        for j in numbers
    ):
        raise ValueError(
            f"required_features holds names, or positions from 0 to {table.shape[1] - 1}; got {required!r}."
        )
    return np.unique(np.array([*numbers, *(locate(texts, names) if names else ())], np.intp))


def search_options(model: Any, given: LabelledInput) -> dict[str, Any]:
    """The fields of a search that every estimator sets alike."""
    required = _positions(() if model.required_features is None else model.required_features, given.table)
    most = model.max_features
    if most is not None and check_count(most, "max_features", "None") + len(required) >= given.table.shape[1]:
        most = None
    return {
        "max_features": most,
        "required": required,
        "n_jobs": model.n_jobs,
        "progress": progress_reporter(model.verbose),
    }


def _set_priors(classifier: Any, priors: Any, classes: Array, counts: Array) -> None:
    """The classifiers of other libraries take priors as numbers only, if at all."""
    last = final_step(classifier)
    if not (name := next((name for name in ("priors", "class_prior") if name in last.get_params()), None)):
        raise ValueError(
            f"{type(last).__name__} takes no priors. This package's classifiers do, such as 'kernel', "
            "and so do scikit-learn's discriminant analyses and naive Bayes. Or pass sample_weight."
        )
    if not isinstance(last, BayesClassifier):
        priors = check_priors(priors, classes, counts)
    last.set_params(**{name: priors})


@dataclass(frozen=True, eq=False)
class Plan:
    model: Any
    reducer: Any
    task: Classification
    priors: Array | None

    @classmethod
    def of(cls, model: Any, given: LabelledInput, rng: np.random.Generator) -> "Plan":
        check_choice(model.refine, "refine", ("auto", True, False))
        check_choice(model.warp, "warp", (None, "auto", True, False))
        reducer = seed_estimator(resolve(model.reducer, REDUCERS, "reducer"), draw_seed(rng))
        classifier = seed_estimator(resolve(model.classifier, CLASSIFIERS, "classifier"), draw_seed(rng))
        for part, method in ((reducer, "transform"), (classifier, "predict")):
            if not hasattr(part, method):
                raise ValueError(f"{type(part).__name__} has no {method} method, so BPF cannot use it there.")
            if not takes_weights(part) and (given.weights != np.rint(given.weights)).any():
                raise ValueError(
                    f"{type(part).__name__} takes no sample_weight, so weights must be whole numbers."
                )
        classes, counts = cast(Classes, given.target).classes, np.bincount(given.target.strata, given.weights)
        if model.priors is not None:
            _set_priors(classifier, model.priors, classes, counts)
        priors = getattr(final_step(classifier), "priors", model.priors)
        priors = None if priors is None else check_priors(priors, classes, counts)
        return cls(model, reducer, Classification(classifier, classes), priors)

    @property
    def climbs(self) -> bool:
        return isinstance(self.reducer, DependenceReducer)

    @property
    def refined(self) -> bool:
        return (
            self.climbs and self.reducer.refined_by_default
            if self.model.refine == "auto"
            else bool(self.model.refine)
        )

    @property
    def stages(self) -> tuple[Stage, ...]:
        return STAGES[self.climbs, self.refined]

    def searches(self, given: LabelledInput, rng: np.random.Generator) -> Iterator[Search]:
        """One search; or for an unrefined one with ``warp="auto"``, two on the same rows."""
        model, reducer = self.model, self.reducer
        n_init = reducer.n_init if self.climbs and model.n_init == "auto" else model.n_init
        options: dict[str, Any] = search_options(model, given) | {
            "n_components": self._dimension(),
            "n_init": n_init if n_init == "auto" else check_count(n_init, "n_init", "'auto'"),
            "max_iter": check_count(reducer.max_iter, "max_iter") if self.climbs else 100,
            "tol": reducer.tol if self.climbs else 0.0,
            "is_refined": self.refined,
        }
        draw, seed = draw_seed(rng), draw_seed(rng)
        warp = ("auto" if self.refined else False) if model.warp is None else model.warp
        is_curved = self.refined and warp not in (False,)
        # Other reducers, and a given start, know the order of the columns.
        is_sorted = self.climbs and np.ndim(reducer.init) == 0
        for own in (False, True) if warp == "auto" and not self.refined else (warp,):
            encoder = ColumnEncoder(own, repair=is_curved, bounds=model.bounds)
            training = Training.encode(given, encoder, np.random.default_rng(draw))
            if model.scatter is not None:
                from bayesreduce.scatter import class_inliers

                training = training.without(
                    ~class_inliers(model.scatter, training.features, training.sample.codes, seed)
                )
            # Many starts that differ little are told apart better by a second round; refined maps are not.
            n_rounds = 2 if not self.refined and len(training.sample.codes) < settings.FEW_ROWS else 1
            table = SearchTable(training, self.priors, is_sorted, seed, n_rounds=n_rounds)
            yield Search(table, reducer, self.task, may_curve=is_curved, **options)

    def _dimension(self) -> int | None:
        parameter, asked = dimension_parameter(self.reducer), self.model.n_components
        if isinstance(asked, str) and asked == "auto":
            own = self.reducer.get_params()[parameter] if parameter else None
            return int(own) if isinstance(own, int | np.integer) else None
        if parameter is None:
            raise ValueError(
                f"{type(self.reducer).__name__} has no n_components to set; use n_components='auto'."
            )
        return check_count(asked, "n_components", "'auto'")
