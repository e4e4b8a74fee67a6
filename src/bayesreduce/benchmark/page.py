"""The choice among a comparison's tables for a printed page."""

from typing import TYPE_CHECKING, Any

from bayesreduce.benchmark import latex
from bayesreduce.benchmark.render import Table

if TYPE_CHECKING:
    from bayesreduce.benchmark.result import Comparison


def for_a_page(comparison: "Comparison", options: dict[str, Any]) -> Table:
    """The layout of the fewest floats; among equals, the usual one or one that keeps to the margins."""
    if options.get("table"):
        return comparison.table(**options)
    has_usual = bool(options.get("reference")) or len(comparison.datasets) == 1

    def built(name: str | None, **defaults: Any) -> Table:
        layout: dict[str, Any] = defaults | options | {"table": name}
        return comparison.table(**layout)

    tried = []
    for name in (None if has_usual else "overview", "grid", "stacked", "dimensions"):
        tried.append(table := built(name))
        floats, in_margins = latex.extent(table)
        if floats == 1 and (has_usual or not in_margins):
            return table
    best = min(tried, key=latex.extent)
    if latex.extent(best)[0] == 1 or has_usual:
        return best
    bare = built("stacked", spread=False)
    return bare if latex.extent(bare)[0] == 1 else best
