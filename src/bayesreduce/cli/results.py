"""What ``fit`` and ``evaluate`` print and write of an analysis."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from bayesreduce.cli.console import say

if TYPE_CHECKING:
    from bayesreduce.report.analysis import Analysis


class Outputs(NamedTuple):
    """The files that the user asked for."""

    report: Path | None
    json: Path | None
    features: Path | None
    predictions: Path | None

    def check_names(self) -> None:
        from bayesreduce.cli.output import check_csv_name

        for path in filter(None, (self.features, self.predictions)):
            check_csv_name(path)

    def write(self, analysis: "Analysis", source: str, notes: list[str], settings: dict[str, Any]) -> None:
        from bayesreduce.io.export import replacing, text_cells
        from bayesreduce.report import exports

        def page() -> str:
            from bayesreduce.report.page import render

            return render(analysis, source, notes, settings)

        def csv(table: Any) -> str:
            return text_cells(table(analysis)).to_csv(index=False)

        for path, what, content in [
            (self.json, "summary", lambda: exports.json_summary(analysis, notes, settings)),
            (self.features, "features", lambda: csv(exports.feature_table)),
            (self.predictions, "predictions", lambda: csv(exports.prediction_table)),
            (self.report, "report", page),
        ]:
            if path:
                with replacing(path) as stream:
                    stream.write(content().encode())
                say(f"Wrote the {what} to {path}.")
