"""Figures. Every function takes ``ax=`` and returns the axes that it drew on.

Names load on first use, so that one figure does not import the methods behind all the others.
"""

from importlib import import_module
from typing import Any

_NAMES_BY_MODULE = {
    "comparison": ["plot_critical_difference", "plot_error_by_dimension"],
    "effect": ["plot_effect"],
    "features": ["plot_features"],
    "held_out": ["plot_held_out"],
    "loadings": ["plot_loadings"],
    "model": ["plot_confusion", "plot_dimension_curve", "plot_starts"],
    "posteriors": ["plot_calibration", "plot_roc"],
    "predicted": ["plot_predicted"],
    "regression": ["plot_bch", "plot_data_image", "plot_fit", "plot_mve_lts", "plot_stalactite"],
    "robust": [
        "plot_class_distances",
        "plot_distance_distance",
        "plot_outlier_map",
        "plot_tolerance_ellipses",
    ],
    "space": ["plot_densities", "plot_projection"],
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
