"""The report's figures, as images that a page can hold."""

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesreduce.plots.effect import plot_effect
from bayesreduce.plots.features import is_spectrum, plot_features
from bayesreduce.plots.held_out import draw_held_out, strips_height
from bayesreduce.plots.model import plot_confusion, plot_dimension_curve, plot_starts
from bayesreduce.plots.posteriors import plot_calibration, plot_roc
from bayesreduce.plots.predicted import draw_predicted
from bayesreduce.report.analysis import Analysis

MOST_FEATURES, MOST_IN_MATRIX = 15, 40
_WIDE = 8.6  # inches
_STYLE: Any = {
    "svg.fonttype": "none",  # the browser sets the text, and has fonts for every script
    "svg.hashsalt": "bayesreduce",
    "text.usetex": False,
    "text.parse_math": True,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
}


@dataclass(frozen=True)
class Image:
    """A ``data:`` address, and the ``spots`` that show a text on hover. Lengths are in points."""

    source: str
    description: str
    size: tuple[float, float]
    spots: list[tuple[float, float, str]] = field(default_factory=list)


def _image(description: str, inches: tuple[float, float], draw: Callable[..., Any]) -> tuple[Image, Any]:
    """The image of ``draw(ax=...)``, and what that returns."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure, svg = Figure(inches, layout="constrained"), io.BytesIO()
        drawn = draw(ax=figure.subplots())
        figure.savefig(svg, format="svg", dpi=150, metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return Image(source, description, (72 * inches[0], 72 * inches[1])), drawn


def _with_names(
    analysis: Analysis, description: str, inches: tuple[float, float], draw: Any, colour_by: Any = None
) -> Image:
    """A picture of rows, each of which tells its name on hover."""
    estimate, samples = analysis.estimate, analysis.table.sample_names(analysis.design.rows)
    image, (ax, rows, places) = _image(description, inches, draw)

    def text(row: int) -> str:
        label, predicted = estimate.labels[row], estimate.predictions[row]
        batch = "" if colour_by is None else f", {colour_by.name} {colour_by.iloc[row]}"
        if analysis.is_number:
            return f"{samples[row]}: {label:.4g}{batch}, predicted {predicted:.4g}"
        return f"{samples[row]}: {label}{batch}" + f", taken for {predicted}" * bool(predicted != label)

    spots = zip(*_on_page(ax, places, image.size).T.tolist(), map(text, rows), strict=True)
    return replace(image, spots=list(spots))


def _held_out(analysis: Analysis, axes: list[int], colour_by: pd.Series | None = None) -> Image:
    estimate = analysis.estimate
    height = 5.4 if len(axes) == 2 else 4.4 if analysis.is_number else strips_height(len(estimate.classes))
    description = f"{analysis.rows.capitalize()} on axis {' and '.join(str(axis + 1) for axis in axes)}"
    description += ", coloured by batch" * (colour_by is not None)
    draw = partial(draw_held_out, estimate, tuple(axes), colour_by, True)
    return _with_names(analysis, description, (_WIDE, height), draw, colour_by)


def _on_page(ax: Axes, places: Any, size: tuple[float, float]) -> Any:
    shares = ax.figure.transSubfigure.inverted().transform(ax.transData.transform(places))
    return np.round((shares * [1, -1] + [0, 1]) * size, 1)


def _effects(analysis: Analysis, leading: pd.Index) -> list[str]:
    """The first two columns that the saved model uses. Under pairing, one row's value says nothing alone."""
    model = analysis.model
    if analysis.design.is_external or model.paired or model.preparation is not None:
        return []
    return [name for name in leading if name in model.feature_names_in_[model.needed_]][:2]


def figures(analysis: Analysis) -> dict[str, list[Image]]:
    """The images of each section of the page."""
    estimate, model, table = analysis.estimate, analysis.model, analysis.table
    sections: dict[str, list[Image]] = {
        name: [] for name in ("rows", "batches", "predictions", "features", "effects", "confusion", "search")
    }

    def add(
        section: str, description: str, inches: tuple[float, float], plot: Any, *of: Any, **how: Any
    ) -> None:
        sections[section].append(_image(description, inches, partial(plot, *of, **how))[0])

    if axes := analysis.shown_axes():
        planes = [axes[:2], axes[2:] if len(axes) > 3 else axes[::2]][: 1 + (len(axes) > 2)]
        sections["rows"] = [_held_out(analysis, plane) for plane in planes]
        if table.batches is not None:
            batches = pd.Series(table.batches[analysis.design.rows], name=table.batch)
            sections["batches"] = [_held_out(analysis, planes[0], batches)]
    if analysis.is_number:
        draw = partial(draw_predicted, estimate)
        sections["predictions"] = [_with_names(analysis, "Predicted against measured", (5, 4.8), draw)]
    elif estimate.posteriors is not None:
        positive = analysis.design.request.positive
        add("predictions", "ROC curves", (5, 4.8), plot_roc, estimate, positive=positive)
        add("predictions", "Calibration", (5, 4.8), plot_calibration, estimate, positive=positive)
    if len(leading := analysis.leading_features(MOST_FEATURES)):
        drawn, height = estimate, 3.8
        named = estimate.features[analysis.may_name(estimate.features.index)]
        if not is_spectrum(named.index):  # coloured only where the table gives a direction
            drawn = replace(estimate, features=named.assign(direction=leading["direction"]))
            height = max(2.2, 1.5 + 0.25 * len(leading))
            found = (
                None
                if analysis.is_number or analysis.positive is None
                else estimate.classes[analysis.positive]
            )
            for name in _effects(analysis, leading.index):
                add(
                    "effects",
                    f"The prediction along {name}",
                    (5, 3.6),
                    plot_effect,
                    model,
                    table.features,
                    name,
                    positive=found,
                )
        add("features", "Importance of the features", (_WIDE, height), plot_features, drawn, top=len(leading))
    if not analysis.is_number and len(estimate.classes) > MOST_IN_MATRIX:
        add("confusion", "Confusion matrix", (_WIDE, 8), plot_confusion, estimate)
    if (
        analysis.is_evidence and not analysis.design.is_external
    ):  # on noise, the search's low errors are all luck
        if len(model.dimension_curve_["error"]) > 1:
            add("search", "Error against the number of axes", (5, 3.4), plot_dimension_curve, model)
        if (n_starts := len(model.search_results_["start"])) > 1:
            add("search", "Error of each start", (5, max(3.4, 0.2 * min(25, n_starts))), plot_starts, model)
    return sections
