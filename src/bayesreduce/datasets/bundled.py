"""The tables that ship with the package, and their credits."""

import csv
import lzma
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesreduce.core.types import Array

if TYPE_CHECKING:
    import pandas as pd

_FOLDER = files("bayesreduce.datasets") / "data"

LOOG_DUIN = (
    "breast_wisconsin",
    "bupa",
    "pima",
    "wdbc",
    "cleveland",
    "spectf",
    "iris",
    "new_thyroid",
    "vowel",
    "landsat",
    "mfeat_zernike",
    "glass",
)


@dataclass(frozen=True)
class Info:
    """The source of a bundled data set, and the roles of its columns.

    Parameters
    ----------
    name : str
        The name that `load` accepts.
    kind : {"classification", "regression", "multivariate"}
        The task. A multivariate data set has no response.
    title : str
        A short description.
    credit : str
        The authors or the publication to credit.
    copied_from : str
        Where the bundled copy was taken from.
    licence : str
        The terms under which the data are distributed.
    doi : str, default=None
        The digital object identifier, if there is one.
    target : str, default=None
        The name of the response column.
    group : str, default=None
        The name of the column of group labels, which is not a feature.
    index : str, default=None
        The name of the column of row labels, which is not a feature.
    outliers : tuple of int, default=()
        The positions of the documented outliers, counted from 0.
    notes : str, default=""
        Further remarks on the data.
    """

    name: str
    kind: str
    title: str
    credit: str
    copied_from: str
    licence: str
    doi: str | None = None
    target: str | None = None
    group: str | None = None
    index: str | None = None
    outliers: tuple[int, ...] = ()
    notes: str = ""


@cache
def _catalogue() -> dict[str, Info]:
    entries = tomllib.loads((_FOLDER / "catalogue.toml").read_text(encoding="utf-8"))
    return {
        name: Info(name, **entry | {"outliers": tuple(entry.get("outliers", ()))})
        for name, entry in entries.items()
    }


def names(kind: str | None = None) -> list[str]:
    """List the bundled data sets.

    Parameters
    ----------
    kind : {"classification", "regression", "multivariate"}, default=None
        The kind of data set to list. By default all are listed.

    Returns
    -------
    list of str
        The names, which `load` and `info` accept.

    Examples
    --------
    >>> names("multivariate")
    ['bushfire']
    """
    kinds = sorted({entry.kind for entry in _catalogue().values()})
    if kind is not None and kind not in kinds:
        raise ValueError(f"Unknown kind {kind!r}. Choose from {', '.join(kinds)}.")
    return [name for name, entry in _catalogue().items() if kind in (None, entry.kind)]


def info(name: str) -> Info:
    """Describe a bundled data set.

    Parameters
    ----------
    name : str
        The name of a bundled data set, as listed by `names`.

    Returns
    -------
    Info
        Its credit, licence, response and known outliers.

    Examples
    --------
    >>> info("stackloss").outliers
    (0, 2, 3, 20)
    """
    for known, entry in _catalogue().items():
        if known.lower() == str(name).lower().replace("-", "_"):
            return entry
    raise ValueError(f"Unknown data set {name!r}. Choose from {', '.join(names())}.")


def _columns(entry: Info) -> dict[str, Array]:
    text = lzma.decompress((_FOLDER / f"{entry.name}.csv.xz").read_bytes()).decode()
    rows = csv.reader(text.splitlines())
    columns = {}
    for header, *cells in zip(*rows, strict=True):
        is_label = header in (entry.group, entry.index) or (
            header == entry.target and entry.kind == "classification"
        )
        kind = (np.int64 if all(map(str.isdigit, cells)) else str) if is_label else np.float64
        columns[header] = np.array(cells, dtype=kind)
    return columns


def load_frame(name: str) -> "pd.DataFrame":
    """Load a bundled data set as one table.

    Parameters
    ----------
    name : str
        The name of a bundled data set, as listed by `names`.

    Returns
    -------
    DataFrame
        The features, together with the response and the group labels if there are any.

    Examples
    --------
    >>> list(load_frame("phones").columns)
    ['year', 'calls']
    """
    import pandas as pd

    entry = info(name)
    frame = pd.DataFrame(_columns(entry))
    return frame if entry.index is None else frame.set_index(entry.index)


def load(name: str, as_frame: bool = False) -> tuple[Any, Any]:
    """Load the features and the response of a bundled data set.

    Parameters
    ----------
    name : str
        The name of a bundled data set, as listed by `names`.
    as_frame : bool, default=False
        Return a DataFrame and a Series in place of arrays.

    Returns
    -------
    X : ndarray or DataFrame of shape (n_samples, n_features)
        The features.
    y : ndarray or Series of shape (n_samples,), or None
        The response, or None if the data set has none.

    Examples
    --------
    >>> X, y = load("iris")
    >>> X.shape, str(y[0])
    ((150, 4), 'setosa')
    """
    entry = info(name)
    table: Any = load_frame(name) if as_frame else _columns(entry)
    features = [header for header in table if header not in (entry.target, entry.group, entry.index)]
    X = table[features] if as_frame else np.column_stack([table[header] for header in features])
    return X, None if entry.target is None else table[entry.target]


def groups(name: str) -> Array | None:
    """Load the group labels of a bundled data set.

    Parameters
    ----------
    name : str
        The name of a bundled data set, as listed by `names`.

    Returns
    -------
    ndarray of shape (n_samples,) or None
        The group of each sample, such as its speaker, or None if the samples are independent.

    Examples
    --------
    >>> len(set(groups("vowel"))), groups("iris")
    (15, None)
    """
    entry = info(name)
    return None if entry.group is None else _columns(entry)[entry.group]
