"""The tables that the summary and the page share, as rows of text with the header first."""

from typing import Any

import numpy as np

from bayesreduce.core.words import quoted
from bayesreduce.evaluation.features import N_LEADING
from bayesreduce.report.analysis import Analysis

Rows = list[list[str]]


def _cell(value: float | None, form: str, interval: Any = None) -> str:
    if value is None or np.isnan(value):
        return "-"
    return format(value, form) + (
        "" if interval is None else f" ({interval[0]:{form}} to {interval[1]:{form}})"
    )


def count(value: float) -> str:
    """A number of rows, which has a decimal if it is a mean over repeats."""
    return f"{value:,.1f}".removesuffix(".0")


def errors(analysis: Analysis) -> Rows:
    """The model beside two baselines."""
    results = {"This model": analysis.estimate}
    if analysis.baseline is not None:
        results[analysis.baseline_name[0].upper() + analysis.baseline_name[1:]] = analysis.baseline
    if analysis.is_number:
        rows = [["", "RMSE (95% interval)", "R²", "MAE", "Bias"]]
        for name, result in results.items():
            error = _cell(result.mean, ".3g", result.interval)
            rows.append([name, error, f"{result.r2:.3f}", f"{result.mae:.3g}", f"{result.bias:+.2g}"])
        return [*rows, ["Always the mean", f"{analysis.spread:.3g}", "0.000", "-", "-"]]
    rows = [["", "Error (95% interval)", "Balanced error", "AUC", "Log loss", "Brier"]]
    for name, result in results.items():
        error, balanced = _cell(result.mean, ".1%", result.interval), _cell(result.balanced_error, ".1%")
        scores = [_cell(score, ".3f") for score in (result.auc, result.log_loss, result.brier)]
        rows.append([name, error, balanced, *scores])
    shares = analysis.class_sizes[analysis.class_sizes > 0] / analysis.class_sizes.sum()
    guess = [
        f"{1 - shares.max():.1%}",
        f"{1 - 1 / len(shares):.1%}",
        "0.500",
        f"{-shares @ np.log(shares):.3f}",
        f"{(1 - shares @ shares) / (2 if len(shares) == 2 else 1):.3f}",
    ]
    return [*rows, ["Majority-class baseline", *guess]]


def calibration(analysis: Analysis) -> list[str]:
    """A sentence on the calibration slope, which two classes have."""
    slope = None if analysis.is_number else analysis.estimate.calibration_slope
    if slope is None or not np.isfinite(slope) or not analysis.is_evidence:
        return []
    return [f"Calibration slope: {slope:.2f} (1 is right; less is overconfident, and more too cautious)."]


def by_class(analysis: Analysis) -> Rows:
    """Each class's rates, with their intervals."""
    names = ["sensitivity", "specificity", "precision"]
    rows = [["Class", "Rows", *map(str.capitalize, names)]]
    for label, rates in analysis.estimate.per_class.iterrows():
        cells = [_cell(rates[name], ".1%", rates[[f"{name}_low", f"{name}_high"]].tolist()) for name in names]
        rows.append([str(label), count(rates["n"]), *cells])
    return rows


def features(analysis: Analysis, most: int) -> Rows:
    """The leading features. One split gives no frequency, nor do columns so few that all of them lead."""
    leading, own = analysis.leading_features(most), "correlation" if analysis.is_number else "auc"
    columns: dict[str, Any] = {"Feature": map(str, leading.index)}
    columns["Importance"] = map("{:.1%}".format, leading["importance"])
    ranked = analysis.estimate.features
    all_lead = not analysis.panel and ranked is not None and len(ranked) <= N_LEADING
    if not (analysis.design.is_one_split or all_lead):
        columns["Frequency"] = map("{:.0%}".format, leading["frequency"])
    if analysis.panel:
        columns["In panel"] = ["yes" if name in analysis.panel else "no" for name in leading.index]
    if own in leading:
        columns["Own correlation" if analysis.is_number else "Own AUC"] = [
            _cell(v, ".2f") for v in leading[own]
        ]
    columns["Direction"] = leading["words"]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def panel(analysis: Analysis) -> list[str]:
    """Which list is the panel, where the folds chose other columns than the fit to all rows."""
    if not analysis.panel:
        return []
    return [
        f"The panel to publish is the saved model's, which uses only {quoted(analysis.panel, 200)}.",
        "Each fold chose a panel of its own; the leading features combine those, to show what recurs.",
    ]


def batches(analysis: Analysis, most: int) -> Rows:
    """The rows of each class in each batch, if there are batches and the table is small enough to read."""
    if (found := analysis.design.batches) is None or max(found.counts.shape) > most:
        return []
    rows = [[str(batch), *map(count, sizes)] for batch, *sizes in found.counts.itertuples()]
    return [[found.column, *map(str, found.counts.columns)], *rows]
