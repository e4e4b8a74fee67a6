"""The notes under a table on its cells that have no score, or that drew a warning."""

import textwrap
from typing import Any

import numpy as np

from bayesreduce.benchmark.cells import FAILED, NOT_APPLICABLE
from bayesreduce.benchmark.names import Names, first_few

MISSING = {NOT_APPLICABLE: "n/a", FAILED: "failed"}
MOST_REASONS = 12  # under a table; the frame and the CSV files hold them all
_UNMEASURED = {
    "classifier": "It gives no probabilities, or this metric was not measured.",
    "regressor": "It is not defined on some split, such as one whose test rows all have the same value.",
}


def reason_notes(cells: list[Any], names: Names) -> list[str]:
    """Each distinct reason for a missing score, failures first, with the cells that it concerns."""
    concerned: dict[tuple[str, str], list[Any]] = {}
    for cell in sorted(cells, key=lambda cell: cell.status != FAILED):
        if np.isnan(cell.score):
            reason = cell.reason or cell.warning or _UNMEASURED[names.role]
            concerned.setdefault((MISSING.get(cell.status, MISSING[NOT_APPLICABLE]), reason), []).append(cell)
    lines = []
    for (mark, reason), own in list(concerned.items())[:MOST_REASONS]:
        methods = [
            names.reducer(cell) if cell.status == NOT_APPLICABLE else names.method(cell) for cell in own
        ]
        where = f"{first_few(methods)} on {first_few([cell.dataset for cell in own])}"
        lines.append(f"{mark} ({where}): {shortened(reason, 240)}")
    if len(concerned) > MOST_REASONS:
        lines.append(f"Further reasons ({len(concerned) - MOST_REASONS}) are in the CSV form of this table.")
    return lines


def warning_notes(cells: list[Any]) -> list[str]:
    warned = [cell for cell in cells if cell.warning]
    return [
        f"Cells that drew a warning: {len(warned)}. The first is {Names().method(cell)} on {cell.dataset}: "
        + shortened(cell.warning, 240)
        for cell in warned[:1]
    ]


def shortened(text: str, width: int) -> str:
    return textwrap.shorten(text, width, placeholder=" ...")
