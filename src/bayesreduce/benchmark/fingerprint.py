"""Digests that change whenever data, parameters or code change, so that a stored result is never stale.

joblib hashes the values. It would take classes and functions by name, so here installed libraries count by
their version, and this package by its source. A user's own code counts by its compiled form and by the values
that it names, so it needs no file: an edit in a notebook is seen too.
"""

import site
import sys
import sysconfig
import uuid
from contextlib import suppress
from functools import cache
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import pandas as pd
from joblib.hashing import NumpyHasher

_PACKAGE = Path(__file__).parents[1]
_NO_EFFECT_ON_SCORES = (
    *("cli/", "plots/", "regression/", "report/", "io/", "evaluation/significance"),
    *(f"benchmark/{name}." for name in ("latex", "render", "result", "storage", "summary", "tables")),
    *(f"benchmark/{name}." for name in ("failures", "names", "page", "ranks", "saving")),
)
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "pandas")
_INSTALLED = (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"))
# Bookkeeping that Python attaches to classes, and which differs from one process to the next.
_CLASS_NOISE = {"__dict__", "__weakref__", "__doc__", "__slotnames__", "__firstlineno__", "_abc_impl"}

_version = cache(version)
_distributions = cache(packages_distributions)


def versions() -> dict[str, str]:
    """The versions that results depend on."""
    from bayesreduce import __version__

    python = ".".join(map(str, sys.version_info[:3]))
    return {"bayesreduce": __version__, "python": python} | {name: _version(name) for name in _LIBRARIES}


@cache
def environment() -> str:
    """A digest of this package's computing code and of the libraries' versions."""
    sources = {path.relative_to(_PACKAGE).as_posix(): path for path in _PACKAGE.rglob("*.py")}
    used = [name for name in sources if not name.startswith(_NO_EFFECT_ON_SCORES)]
    return fingerprint(versions(), {name: sources[name].read_bytes() for name in used})


def fingerprint(*values: Any) -> str:
    """A digest of the values. One that cannot be pickled gets a new digest each time."""
    try:
        return _CodeHasher().hash(values)
    except Exception:
        return uuid.uuid4().hex


class _CodeHasher(NumpyHasher):
    """joblib's hasher, which is handed a description in place of each piece of code."""

    def __init__(self) -> None:
        super().__init__()
        self._described: dict[int, tuple[Any, list[Any]]] = {}

    def save(self, value: Any) -> None:
        is_code = isinstance(value, type | FunctionType | ModuleType | CodeType | property)
        if is_code or hasattr(value, "__wrapped__"):
            if id(value) not in self._described:
                self._described[id(value)] = value, _description(value)
            value = self._described[id(value)][1]  # pickle follows one list once, which ends any cycle
        elif isinstance(value, frozenset):
            value = sorted(map(fingerprint, value))
        elif isinstance(value, pd.DataFrame):  # its pickle holds caches that use fills
            value = [pd.util.hash_pandas_object(value).to_numpy(), repr([*value.dtypes.items()])]
        super().save(value)


def _library(module: str | None) -> str | None:
    """The name and version of the installed package that holds the module; None for a user's own code."""
    top = (module or "").partition(".")[0]
    if top in ("bayesreduce", "sklearn", *_LIBRARIES, *sys.stdlib_module_names):
        return top  # `environment` covers these
    file = getattr(sys.modules.get(top), "__file__", None)
    if top == "__main__" or not str(file).startswith(_INSTALLED):
        return None
    return f"{top} {[_version(name) for name in _distributions().get(top, [])]}"


def _description(value: Any) -> list[Any]:
    if isinstance(value, ModuleType):
        return [value.__name__, _library(value.__name__)]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, type):
        if library := _library(value.__module__):
            return [library, value.__module__, value.__qualname__]
        members = {name: member for name, member in vars(value).items() if name not in _CLASS_NOISE}
        return [value.__qualname__, value.__bases__, members]
    if not isinstance(value, FunctionType):  # static methods, cached and compiled functions
        return [type(value), value.__wrapped__]
    closure = [cell.cell_contents for cell in value.__closure__ or () if cell != type(cell)()]
    if library := _library(value.__globals__.get("__name__")):
        wrapped = [part for part in closure if isinstance(part, FunctionType)]
        return [library, value.__module__, value.__qualname__, wrapped]
    return [value.__code__, value.__defaults__, value.__kwdefaults__, closure, _named(value)]


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(part) for part in code.co_consts if isinstance(part, CodeType)))


def _named(function: FunctionType) -> list[Any]:
    """All that the names in a function can stand for: globals, members of the user's modules, and imports."""
    names, scopes, found = sorted(_names(function.__code__)), [function.__globals__], []
    for scope in scopes:  # the list grows as the user's modules are found
        for value in (scope[name] for name in names if name in scope):
            found.append(value)
            is_own_module = isinstance(value, ModuleType) and not _library(value.__name__)
            if is_own_module and not any(vars(value) is known for known in scopes):
                scopes.append(vars(value))
    for name in (
        prefix + name for name in names if name not in sys.stdlib_module_names for prefix in ("", ".")
    ):
        with suppress(ImportError, ValueError):
            spec = find_spec(name, function.__globals__.get("__package__"))
            if spec and spec.has_location and spec.origin:
                found.append(Path(spec.origin).read_bytes())
    return found
