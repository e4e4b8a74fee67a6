"""LIBSVM's and SVMlight's sparse text, read by scikit-learn."""

import io
import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from bayesreduce.core.words import quoted
from bayesreduce.io import limits
from bayesreduce.io.tables.blocks import BLOCK_CELLS, Block, Source
from bayesreduce.io.tables.text import TextFile

_LABELS = r"[-+]?[\d.]++(, ?[-+]?[\d.]++)++"  # of a row of a multilabel file, which may also have none
_PAIR = r"\d++:[^\s:,;]++"
_ROW = re.compile(rf"({_PAIR}|{_LABELS}|[-+.\deE]++)(\s++qid:\d++)?+(\s++{_PAIR})*+")
_SIZES = re.compile(r"\d+ \d+ \d+")  # the counts of rows, features and labels that head some multilabel files


def is_libsvm(file: TextFile) -> bool:
    """Whether the first rows are each a label and ``index:value`` pairs."""
    rows = [row for line in file.head[:20] if (row := line.partition("#")[0].strip())]
    is_named = file.path.suffix.lower() in (".libsvm", ".svm", ".svmlight")
    rows = rows[1:] if rows and _SIZES.fullmatch(rows[0]) else rows
    has_both = any(re.match(r"[^:]+\s\w+:", row) for row in rows)
    return is_named or (has_both and all(map(_ROW.fullmatch, rows)))


def open_libsvm(file: TextFile, expected: Sequence[str]) -> Source:
    """The columns ``label``, ``feature_1`` and so on, up to the last that the file or ``expected`` has."""
    from sklearn.datasets import load_svmlight_file

    with file.open() as stream:
        text = stream.read(limits.MAX_FILE_BYTES)
        limits.check_size(len(text) + len(stream.read(1)), limits.MAX_FILE_BYTES, "The file")
    try:
        X, labels = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    except (ValueError, OverflowError) as error:
        if found := re.search(rf"(?m)^ *({_LABELS})", text):
            line = text.count("\n", 0, found.start()) + 1
            raise ValueError(
                f"Line {line} has several labels, {quoted([found[1]])}. This is a multilabel LIBSVM file, "
                "and a model needs one label for each row."
            ) from None
        raise ValueError(f"The LIBSVM file cannot be read: {error}") from error
    wanted = [int(found[1]) for name in expected if (found := re.fullmatch(r"feature_(\d+)", name))]
    first, end = min(1, X.indices.min(initial=1), *wanted), 1 + max([X.shape[1] - 1, *wanted])
    limits.check_shape(0, end - first)
    X.resize(len(labels), end)

    def blocks() -> Iterator[Block]:
        for start in range(0, len(labels), step := max(200, BLOCK_CELLS // end)):
            columns = X[start : start + step, first:].toarray(order="F").T
            label = pa.array(labels[start : start + step]).cast(pa.string())
            yield Block.of([label, *map(pa.array, columns)], np.arange(len(label)) + start + 1)

    return Source(["label", *(f"feature_{index}" for index in range(first, end))], blocks())
