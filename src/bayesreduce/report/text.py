"""The summary that ``bayesreduce fit`` and ``evaluate`` print."""

from rich.cells import cell_len, set_cell_size

from bayesreduce.report import axes, tables
from bayesreduce.report.analysis import Analysis
from bayesreduce.report.verdict import verdict

_MOST_CLASSES, _MOST_FEATURES = 30, 10
_WIDTH, _WIDEST_NAME = 100, 40


def summary(analysis: Analysis) -> str:
    """The verdict, the errors, the confusion matrix and, if they are evidence, the leading features."""
    dimension = [f"Chosen dimension: {analysis.n_components}"] * (not analysis.design.is_external)
    has_rates = not analysis.is_number and len(analysis.class_sizes) <= _MOST_CLASSES
    sections = [
        verdict(analysis),
        [analysis.overview(), *dimension, analysis.method()],
        analysis.overruled_cells,
        [*_aligned(tables.errors(analysis), left=2), *tables.calibration(analysis)],
        _aligned(tables.by_class(analysis), left=5) if has_rates else [],
        [] if analysis.is_number else _confusion(analysis),
        _batches(analysis),
        _features(analysis),
        _axes(analysis),
        [analysis.fit_method] if analysis.fit_method else [],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _aligned(rows: tables.Rows, left: int = 1, gap: int = 2) -> list[str]:
    """The first ``left`` columns flush left, and the others flush right."""
    lines = [""] * len(rows)
    for place, cells in enumerate(zip(*rows, strict=True)):
        column = [cell.replace("\n", " ") for cell in cells]
        width = max(map(cell_len, column))
        if place < left:
            padded = [set_cell_size(cell, width if place else min(width, _WIDEST_NAME)) for cell in column]
        else:
            padded = [" " * (width - cell_len(cell)) + cell for cell in column]
        lines = [line + " " * gap + cell for line, cell in zip(lines, padded, strict=True)]
    return [line.rstrip() for line in lines]


def _confusion(analysis: Analysis) -> list[str]:
    counts, names = analysis.estimate.confusion, list(map(str, analysis.estimate.classes))
    if len(names) > _MOST_CLASSES:
        return [f"Commonest confusions ({analysis.rows})"] + [
            f"  {true} taken for {predicted}: {tables.count(n)}"
            for true, predicted, n in analysis.confusions()
        ]
    headers = names
    if sum(cell_len(name) + 2 for name in names) > _WIDTH:
        headers = [str(place) for place in range(1, len(names) + 1)]
        names = [f"{header:>2} {name}" for header, name in zip(headers, names, strict=True)]
    rows = [[name, *map(tables.count, row)] for name, row in zip(names, counts, strict=True)]
    mean = ", mean of the repeats" * (analysis.design.request.repeats > 1)
    return [
        f"Confusion matrix ({analysis.rows}{mean}; true classes down, predicted across)",
        *_aligned([["", *headers], *rows], gap=2 if len(names) < 15 else 1),
    ]


def _batches(analysis: Analysis) -> list[str]:
    rows = tables.batches(analysis, _MOST_CLASSES)
    return ["Classes by batch", *_aligned(rows)] if rows else []


def _features(analysis: Analysis) -> list[str]:
    if analysis.features.empty:
        return []
    rows = tables.features(analysis, _MOST_FEATURES)
    frequency = " (frequency: the proportion of the fits in which it led)" * ("Frequency" in rows[0])
    return [f"Leading features{frequency}", *_aligned(rows, left=len(rows[0])), *tables.panel(analysis)]


def _axes(analysis: Analysis) -> list[str]:
    if not (described := axes.described_axes(analysis)):
        return []
    return [*axes.account(analysis, described), *_aligned(axes.table(described), left=4)]
