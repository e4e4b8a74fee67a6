"""What all figures share: colours, markers, axes and the treatment of users' text."""

import textwrap
from collections.abc import Iterable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, BLACK = PALETTE
GREY = "#8C8C8C"
SHADES = "viridis"  # for a number
# Their number shares no factor with the palette's, so 56 classes differ in colour or in shape.
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
# A legend outside the axes, where it hides no data.
BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}


def colour(index: int) -> str:
    """The colour of the class or series at ``index``."""
    return PALETTE[index % len(PALETTE)]


def marker(index: int) -> str:
    """The marker of the class or series at ``index``."""
    return MARKERS[index % len(MARKERS)]


def axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4.4)) -> Axes:
    """``ax``, or else the axes of a new figure of ``size`` inches, without top and right borders."""
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=size, layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def caption(ax: Axes, title: str, remarks: Iterable[str] = ()) -> None:
    """What the axes show, as the left title, above how it is drawn, as the right one."""
    small = "; ".join(remarks)
    lines = textwrap.wrap(small[:1].upper() + small[1:], int(16 * ax.bbox.width / ax.figure.dpi))
    ax.set_title(title and title + "\n" * len(lines), loc="left", fontsize="medium")
    ax.set_title("\n".join(lines), loc="right", fontsize="small", color="0.35")


def in_percent(axis: Axis) -> None:
    """Show proportions as a few round percentages."""
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda value, _: f"{100 * value:g}%")


def chance(result: Any) -> str:
    """What a title must add for a cross-validated result that shows nothing."""
    return "" if result.beats_chance else ": no better than chance"


def plain(text: Any, width: int = 40) -> str:
    r"""A user's label as matplotlib should draw it: on one line, cut to ``width``, and never as mathematics.

    >>> print(plain("from $5 to $9"))
    from \$5 to \$9
    """
    line = " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())
    if len(line) > width:
        tail = width // 3  # long names often differ only at the end
        line = f"{line[: width - tail - 1]}…{line[-tail:]}"
    line = line.replace("$", r"\$")
    return f" {line}" if line.startswith("_") else line  # legends skip labels that start with "_"
