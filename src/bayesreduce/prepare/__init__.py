"""Columns to numbers: categories, missing and far values, curves, spectra and relevance."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayesreduce.prepare.encoder import ColumnEncoder

__all__ = ["ColumnEncoder"]


def __getattr__(name: str) -> Any:
    # On first use, since reading a file needs only this package's number parser.
    if name != "ColumnEncoder":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from bayesreduce.prepare.encoder import ColumnEncoder

    return ColumnEncoder
