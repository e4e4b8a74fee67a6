"""Columns to numbers: categories, missing and far values, curves, spectra, covariates and relevance."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayesreduce.prepare.adjust import Adjust
    from bayesreduce.prepare.encoder import ColumnEncoder

__all__ = ["Adjust", "ColumnEncoder"]
_MODULE_OF = {"Adjust": "adjust", "ColumnEncoder": "encoder"}


def __getattr__(name: str) -> Any:
    # On first use, since reading a file needs only this package's number parser.
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
