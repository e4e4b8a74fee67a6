"""Files that are not read, known by their signatures so that the refusal can name the format."""

import re
from pathlib import Path

_EXPORT = "Export the table as CSV."
_FORMATS = {
    rb"\$FL[23]@\(#\)|(?s:.{40})ASCII SPSS PORT FILE": (
        "an SPSS file",
        "Save it from SPSS as CSV, Excel or Stata.",
    ),
    rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}": ("a SAS file", _EXPORT),
    rb"MATLAB \d\.\d MAT-file": ("a MATLAB file", "Save the table with writetable."),
    rb"\x89HDF\r\n": ("an HDF5 file", _EXPORT),
    rb"\x93NUMPY": ("a NumPy array", _EXPORT),
    rb"\x80[\x02-\x05][\x95c}\](]": ("a Python pickle", _EXPORT),
    rb"ARROW1\x00|FEA1\x00": ("an Arrow or Feather file", "Save the table as Parquet or CSV."),
    rb"SQLite format 3\x00": ("an SQLite database", _EXPORT),
    rb"%PDF-\d": ("a PDF document", _EXPORT),
    rb"PAR1\x15": ("a Parquet file", "Give it the extension .parquet."),
    rb"PK\x03\x04": (
        "a zip archive",
        "Unpack it or, if it is a workbook, give it the extension .xlsx or .ods.",
    ),
    rb"\xd0\xcf\x11\xe0": ("an Office file", "If it is a workbook, give it the extension .xls."),
    rb"\x1f\x8b\x08": ("compressed by gzip", "Give it the extension .gz."),
    rb"BZh[1-9]1AY&SY": ("compressed by bzip2", "Give it the extension .bz2."),
    rb"\xfd7zXZ\x00": ("compressed by xz", "Give it the extension .xz."),
    rb"\x28\xb5\x2f\xfd": ("compressed by Zstandard", "Unpack it."),
}


def refuse(path: Path, start: bytes) -> None:
    """Raise a ValueError if the file, which has these first bytes, is of a known format that is not text."""
    if path.suffix.lower() in (".rds", ".rdata", ".rda"):  # R compresses these, which hides their signature
        raise ValueError("This is an R data file, and not a text table. Save the table with write.csv.")
    for signature, (name, remedy) in _FORMATS.items():
        if re.match(signature, start):
            raise ValueError(f"This is {name}, and not a text table. {remedy}")
