"""The HTML report: one file, with no scripts and nothing to fetch."""

from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from bayesreduce import __version__
from bayesreduce.report import axes, tables
from bayesreduce.report.analysis import Analysis
from bayesreduce.report.figures import MOST_FEATURES, MOST_IN_MATRIX, figures
from bayesreduce.report.verdict import verdict


def render(analysis: Analysis, source: str, notes: list[str], settings: dict[str, Any]) -> str:
    """The page for an analysis of the file named ``source``."""
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["tally"] = tables.count
    template = environment.from_string((files(__package__) / "page.html").read_text("utf-8"))
    described, has_classes = axes.described_axes(analysis), not analysis.is_number
    return template.render(
        analysis=analysis,
        source=source,
        notes=notes,
        settings=settings,
        version=__version__,
        verdict=verdict(analysis),
        figures=figures(analysis),
        errors=tables.errors(analysis),
        calibration=tables.calibration(analysis),
        by_class=tables.by_class(analysis) if has_classes else [],
        features=tables.features(analysis, MOST_FEATURES),
        panel=tables.panel(analysis),
        account=axes.account(analysis, described),
        axes=axes.table(described) if described else [],
        batches=tables.batches(analysis, MOST_IN_MATRIX),
        classes=list(map(str, analysis.estimate.classes)) if has_classes else [],
        confusion=analysis.estimate.confusion.tolist() if has_classes else [],
    )
