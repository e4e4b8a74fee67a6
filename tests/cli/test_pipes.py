"""A reader that leaves early, as in ``| head`` or ``| true``, costs no file."""

import os
import sys
from pathlib import Path

import pytest

COMMANDS = {
    "fit iris.csv -t last --reducer lda --classifier linear -o m --json s.json": ["m", "s.json"],
    "benchmark iris --reducers lda --classifiers linear --repeats 1 --jobs 1 --out tables": ["tables/*.tex"],
    "outliers iris.csv --out o.csv": ["o.csv"],
}


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX pipes")
@pytest.mark.parametrize("command", COMMANDS)
def test_files_are_written_when_nobody_reads_the_output(run, monkeypatch, command):
    ends = [os.pipe(), os.pipe()]
    for reader, _ in ends:
        os.close(reader)
    with open(ends[0][1], "w") as out, open(ends[1][1], "w") as err, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", out)
        patch.setattr(sys, "stderr", err)
        run(*command.split())
    assert all(list(Path().glob(pattern)) for pattern in COMMANDS[command])
