"""Every object that a model holds, and a copy of it without what belongs to this process."""

from collections.abc import Iterator
from copy import deepcopy
from inspect import Parameter, signature
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.metadata_routing import MetadataRequest


def parts(value: Any, seen: dict[int, Any] | None = None) -> Iterator[Any]:
    """Each object within ``value``, once and before whatever holds it; then ``value`` itself."""
    seen = {} if seen is None else seen
    if isinstance(value, str | int | float) or id(value) in seen:
        return
    seen[id(value)] = value
    inner: Any = ()
    if isinstance(value, dict):
        inner = value.values()
    elif isinstance(value, list | tuple | set):
        inner = value
    elif isinstance(value, np.ndarray):
        inner = value.flat if value.dtype == object else ()
    elif not isinstance(value, type) and hasattr(value, "__dict__"):
        callbacks = _callbacks(value)
        inner = [part for name, part in vars(value).items() if name not in callbacks]
    for part in list(inner):
        yield from parts(part, seen)
    yield value


def add_defaults(part: Any, kind: type) -> None:
    """Give an object the default of each parameter of ``kind`` that it lacks."""
    for name, parameter in signature(kind).parameters.items():
        if parameter.default is not Parameter.empty:
            vars(part).setdefault(name, parameter.default)


def add_missing_parameters(model: Any) -> None:
    """Complete the estimators that another release of scikit-learn saved, so that they print and clone."""
    for part in parts(model):
        if isinstance(part, BaseEstimator) and type(part).__module__.startswith("sklearn."):
            add_defaults(part, type(part))


def portable(model: Any) -> Any:
    """A copy that shares the arrays, with no progress callback and no reference that runs in a circle."""
    replacements: dict[int, Any] = {}
    for part in parts(model):
        if isinstance(part, np.ndarray) and part.dtype != object:
            replacements[id(part)] = part
        elif isinstance(part, BaseEstimator) and (callbacks := _callbacks(part)):
            replacements |= {id(callback): callback for callback in callbacks.values()}  # never copied
    copy = deepcopy(model, replacements)
    for part in list(parts(copy)):
        if isinstance(part, BaseEstimator):
            for name in _callbacks(part):
                del vars(part)[name]
                if name == "verbose":
                    part.verbose = 0
        # A request for metadata points back to its estimator, only to name it in messages.
        elif type(part).__module__ == MetadataRequest.__module__ and hasattr(part, "owner"):
            part.owner = part.owner if isinstance(part.owner, str) else type(part.owner).__name__
    return copy


def _callbacks(holder: Any) -> dict[str, Any]:
    """The attributes that report progress: a ``verbose`` function, and scikit-learn's own callbacks."""
    return {
        name: part
        for name, part in vars(holder).items()
        if name == "_skl_callbacks" or (name == "verbose" and callable(part))
    }
