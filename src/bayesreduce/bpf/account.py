"""How a fitted model's axes were found, in sentences for a methods section."""

from collections.abc import Mapping
from typing import Any

from bayesreduce.bpf.search import Candidate, Search
from bayesreduce.core.names import resolve
from bayesreduce.core.routing import pipeline_steps
from bayesreduce.core.types import Array
from bayesreduce.reduction import L2PDM, REDUCERS, PatrickFisher
from bayesreduce.reduction.dependence.base import DependenceReducer

MAXIMUM = "maximum from "  # begins the name of a refined map whose start is a maximum of the measure
_POSTERIOR = "a kernel classifier's penalised leave-one-out log posterior"
_LIKELIHOOD = "a Gaussian process's penalised marginal likelihood"
_NO_MEASURE = "L2-PDM has no part in these axes."

# What the axes are, by the name of a start that owes nothing to the measure. {} is what a refinement climbs.
_STARTS = {
    "lda": "are Fisher's discriminant axes, with a ridge penalty",
    "logistic": "come from a logistic regression with a ridge penalty",
    "ridge": "come from a ridge regression",
    "additive": "come from a penalised additive model, with a curve for each column",
    "principal axes": "are the leading principal and discriminant directions of the weighted columns",
    "principal": "were fitted to maximise {}, starting from the principal and discriminant directions",
    "refined lda": "were fitted to maximise {}, starting from Fisher's discriminant axes",
    "refined logistic": "were fitted to maximise {}, starting from a logistic regression's axes",
    "refined ridge": "were fitted to maximise {}, starting from a ridge regression's axis",
    "refined additive": "were fitted to maximise {}, starting from an additive model's axes",
    "chernoff": "were fitted to maximise {}, starting from Chernoff's axes",
    "density": "were fitted to maximise the penalised leave-one-out conditional density of the response",
    "refined density": "were fitted to maximise {}, starting from a maximum of the conditional density",
    "lda of principal": "are Fisher's discriminant axes within a map that was fitted to maximise {}",
}
# Where an ascent of the measure began, by the start's name without its number.
_ORIGINS = {
    "lda": "Fisher's discriminant axes",
    "chernoff": "Chernoff's axes",
    "ida": "IDA's axes",
    "pca": "the principal axes",
    "random": "random axes",
    "init": "the given axes",
    "features": "the single features on which the class depends most",
    "ica": "independent components",
    "class ica": "one class's independent components",
    "skewness": "the directions in which the classes' skewness differs",
    "mixed": "a mixture of discriminant and screened directions",
}


def is_by_measure(search: Search, candidate: Candidate) -> bool:
    """Whether an ascent of the reducer's measure gave the candidate's axes, or their start."""
    is_climbed = isinstance(search.reducer, DependenceReducer) and not search.is_refined
    return is_climbed or candidate.start.startswith(MAXIMUM)


def _kept(results: Mapping[str, Array], column: str) -> Any:
    return results[column][results["kept"].argmax()]


def _found(start: str, criterion: str) -> str:
    how = _STARTS.get(start, "were found by BPF's search")
    return f"The axes {how.format(criterion)}. That start, '{start}', won on held-out rows."


def _measure(reducer: Any) -> str:
    if not isinstance(reducer, L2PDM | PatrickFisher):
        return f"the index of {type(reducer).__name__}"
    name = "L2-PDM" if isinstance(reducer, L2PDM) else "the Patrick-Fisher distance"
    return f"{name} (by {'an orthogonal series' if reducer.density == 'series' else 'Parzen windows'})"


def _family(start: str) -> str:
    return start.rstrip(" 0123456789")


def _origin(start: str) -> str:
    return _ORIGINS.get(_family(start), f"the start '{start}'")


def _loop(reducer: Any, label: str) -> str:
    """``label`` is the start, then the steps of a short ascent, then the smoothing if it was chosen."""
    start, *details = label.split(", ")
    steps = details.pop(0) if details and details[0].endswith(" steps") else None
    how = f"come from {steps} of an ascent of" if steps else "were fitted to maximise"
    return (
        f"The axes {how} {_measure(reducer)}, starting from {_origin(start)}, and were not refined. "
        f"That start{''.join(f', at {smoothing},' for smoothing in details)} was chosen by the classifier's "
        "error on held-out rows."
    )


def _searched(reducer: Any, results: Mapping[str, Array]) -> str:
    start = str(_kept(results, "start"))
    if "by_measure" in results:
        by_measure = _kept(results, "by_measure")
    elif (by_measure := _family(start) in _ORIGINS) == (start in _STARTS):  # an older file, with no prefix
        return (
            f"The start '{start}' won on held-out rows. The release that fitted this model did not record "
            "more than that name, so whether L2-PDM has a part in these axes is not known."
        )
    if not by_measure:
        return f"{_found(start, _POSTERIOR)} {_NO_MEASURE}"
    origin = start.removeprefix(MAXIMUM)
    return (
        f"The axes were found by maximising {_measure(reducer)}, starting from {_origin(origin)}, and then "
        f"refined to maximise {_POSTERIOR}. That start, '{start}', won on held-out rows."
    )


def _named(reducer: Any, start: str, is_refined: bool) -> str:
    name = " then ".join(type(step).__name__ for step in pipeline_steps(reducer))
    if start == "principal axes":
        return f"{_found(start, _POSTERIOR)} Neither {name} nor L2-PDM has a part in these axes."
    how = f"were fitted to maximise {_POSTERIOR}, starting from" if is_refined else "are"
    seed = start.partition(" ")[2]
    words = f"The axes {how} those of {name}."
    words += f" Its random start number {seed} won on held-out rows." * bool(seed)
    # A pipeline or a wrapper may hold the measure, and then there is no telling what it did with it.
    held = reducer.get_params().values()
    if any(isinstance(part, L2PDM) or (isinstance(part, str) and "pdm" in part.lower()) for part in held):
        return words
    return f"{words} {_NO_MEASURE}"


def account(model: Any) -> str:
    """From the model's parameters and ``search_results_``, which every model file holds."""
    results = model.search_results_
    start = str(_kept(results, "start"))
    if not hasattr(model, "reducer"):
        return f"{_found(start, _LIKELIHOOD)} {_NO_MEASURE}"
    reducer = resolve(model.reducer, REDUCERS, "reducer")
    if not isinstance(reducer, DependenceReducer):
        return _named(reducer, start, model.reducer_ is None)
    is_refined = reducer.refined_by_default if model.refine == "auto" else model.refine
    return _searched(reducer, results) if is_refined else _loop(reducer, start)
