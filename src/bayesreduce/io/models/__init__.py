"""Model files: skops archives with a format version, written atomically and read without pickle."""

import io
import os
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bayesreduce.io.export import replacing
from bayesreduce.io.limits import MAX_FILE_BYTES, check_size
from bayesreduce.io.models.archive import FORMAT_VERSION, read_checked, readable_schema, to_file, with_schema
from bayesreduce.io.models.parts import add_missing_parameters, portable
from bayesreduce.io.models.trust import vetted_types

__all__ = ["FORMAT_VERSION", "load", "save"]

_UNREADABLE = (KeyError, IndexError, TypeError, AttributeError, ImportError, RecursionError, EOFError)


def save(model: Any, path: str | os.PathLike[str], *, trusted: Iterable[Any] = ()) -> None:
    """Write an estimator to a file. If anything fails, a file that was already there stays whole.

    Parameters
    ----------
    model : estimator
        One of this package's or scikit-learn's, or a pipeline of them. A kernel classifier holds the
        projections of its training rows, and so does its file.
    path : str or path
        The file to write.
    trusted : iterable
        Further classes or functions that the model may hold, or their full names. `load` needs them too.

    Examples
    --------
    >>> import tempfile
    >>> from bayesreduce import LinearBayes
    >>> folder = tempfile.TemporaryDirectory()
    >>> path = Path(folder.name, "model.skops")
    >>> save(LinearBayes().fit([[0], [1], [5], [6]], list("aabb")), path)
    >>> load(path).predict([[4.5]]).tolist()
    ['b']
    >>> folder.cleanup()
    """
    import skops.io
    from skops.io.exceptions import UnsupportedTypeException

    if isinstance(model, type) or not hasattr(model, "fit"):
        raise ValueError(f"save takes an estimator and then a path; got {type(model).__name__} first.")
    try:
        content = to_file(skops.io.dumps(portable(model)))
    except (UnsupportedTypeException, TypeError, RecursionError) as error:
        raise ValueError(f"The model holds something that cannot be saved: {error}") from error
    check_size(len(content), MAX_FILE_BYTES, "The model")
    try:
        _built(content, trusted, "The model")
    except _UNREADABLE as error:
        raise ValueError(
            f"The model holds something that could not be loaded again: {error}. A class or function of your "
            "own must be defined at the top level of a module, and named in trusted=."
        ) from error
    with replacing(Path(path).expanduser()) as stream:
        stream.write(content)


def load(path: str | os.PathLike[str], *, trusted: Iterable[Any] = ()) -> Any:
    """Read an estimator that `save` or ``bayesreduce fit`` wrote, in this version or an earlier one.

    Only this package's estimators, scikit-learn's, and what is named in ``trusted`` are ever built. A
    damaged, foreign or newer file raises ValueError.

    Parameters
    ----------
    path : str or path
        The model file.
    trusted : iterable
        Further classes or functions that the model may hold, or their full names.

    Returns
    -------
    estimator
        The model as it was saved.
    """
    path = Path(path).expanduser()
    content, version = read_checked(path)
    try:
        model = _built(content, trusted, str(path))
        add_missing_parameters(model)
        if version < FORMAT_VERSION:
            from bayesreduce.io.models.migration import upgrade

            upgrade(model, version)
    except _UNREADABLE as error:
        raise ValueError(f"{path} is damaged, or needs other versions of its libraries: {error!r}") from error
    return model


def _built(content: bytes, trusted: Iterable[Any], subject: str) -> Any:
    import skops.io

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        content = with_schema(archive, readable_schema(archive))
    return skops.io.loads(content, trusted=vetted_types(content, trusted, subject))
