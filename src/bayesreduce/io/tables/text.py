"""From a file's bytes to its text."""

import bz2
import gzip
import lzma
from collections.abc import Iterator
from functools import partial
from itertools import filterfalse, islice
from pathlib import Path
from typing import IO, Any

COMPRESSED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
MAX_ROW_CHARACTERS = 4_000_000
# Left to choose among all code pages, chardet reads "dose (µg)" as Thai: a table has too few words to go by.
_CANDIDATES = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


class TextFile:
    """A file of text, compressed or not, and its first lines."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        import chardet

        self.path, self._open = path, COMPRESSED.get(path.suffix.lower(), open)
        with self._open(path, "rb") as stream:
            part = next(filterfalse(bytes.isascii, iter(partial(stream.read, 2**17), b"")), b"")
            stream.seek(stream.tell() if part else 0)
            part += stream.read(2**12)  # ASCII tells no encodings apart, however much of it comes first
        if not (encoding := encoding or chardet.detect(part, include_encodings=_CANDIDATES)["encoding"]):
            raise ValueError("This is not a text table, a workbook or a Parquet file.")
        self.encoding = encoding
        with self.open() as stream:
            self.head = list(islice(lines(stream), 200))

    def open(self) -> IO[str]:
        try:
            return self._open(self.path, "rt", encoding=self.encoding)
        except LookupError as error:
            raise ValueError(f"Unknown encoding '{self.encoding}'.") from error


def first_bytes(path: Path) -> bytes:
    """The start of a file, compressed or not, where a binary format has its signature."""
    with COMPRESSED.get(path.suffix.lower(), open)(path, "rb") as stream:
        return stream.read(512)


def lines(stream: IO[str]) -> Iterator[str]:
    """The lines that are left in the stream."""
    while line := stream.readline(MAX_ROW_CHARACTERS):
        if len(line) == MAX_ROW_CHARACTERS:
            raise ValueError(f"A row is over the limit of {MAX_ROW_CHARACTERS:,} characters.")
        yield line
