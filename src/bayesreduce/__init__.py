"""Supervised dimension reduction with a kernel Bayes classifier.

Names load on first use, so that the command starts quickly and nobody pays for parts they do not call.
"""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

__version__ = "0.3.0"

_NAMES_BY_MODULE = {
    "core.splits": ["HonestKFold"],
    "density": ["KernelDensity", "plugin_bandwidth"],
    "scatter": ["MCD", "MRCD", "MVE", "OGK", "RegularizedMCD"],
    "reduction": [
        "ACC",
        "APAC",
        "ECVA",
        "IDA",
        "L2PDM",
        "LDA",
        "PCP",
        "ROBPCA",
        "SAVE",
        "SIR",
        "PatrickFisher",
        "ProjectionPursuit",
    ],
    "classify": [
        "KernelBayes",
        "LinearBayes",
        "MRCDFisher",
        "PCALDA",
        "PLSDA",
        "QuadraticBayes",
        "box_m",
        "discriminant_function",
    ],
    "evaluation": ["cross_validated_error", "evaluate"],
    "bpf": ["BPF", "BPFRegressor"],
    "explanation": ["explain"],
    "io.models": ["load", "save"],
    "tuning": ["Tuner", "tune"],
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
_SUBPACKAGES = tuple(module.name for module in iter_modules(__path__) if not module.name.startswith("_"))

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES, "__version__"]
