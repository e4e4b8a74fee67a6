"""What ``fit`` or ``evaluate`` found, for other programs: a JSON summary, and tables for CSV files."""

import json
from typing import Any

import numpy as np
import pandas as pd

from bayesreduce import __version__
from bayesreduce.report.analysis import Analysis
from bayesreduce.report.axes import described_axes
from bayesreduce.report.verdict import verdict

_OF_NUMBERS = ("interval", "r2", "mae", "bias")
_OF_CLASSES = (
    "interval",
    "balanced_error",
    "auc",
    "auc_interval",
    "log_loss",
    "brier",
    "calibration_slope",
    "bayes_error",
)
_OF_ADDED_VALUE = ("difference", "low", "high", "p_value", "baseline", "adds")


def _plain(value: Any) -> Any:
    """Built-in types only, with None for the NaN that JSON lacks."""
    if isinstance(value, dict):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value


def _metrics(result: Any, is_number: bool) -> dict[str, Any]:
    if is_number:
        return {"rmse": result.mean} | {name: getattr(result, name) for name in _OF_NUMBERS}
    return {"error": result.mean} | {name: getattr(result, name) for name in _OF_CLASSES}


def _of_classes(analysis: Analysis) -> dict[str, Any]:
    estimate = analysis.estimate
    content = {
        "majority_error": 1 - analysis.class_sizes.max() / analysis.class_sizes.sum(),
        "classes": estimate.classes,
        "positive": None if analysis.positive is None else estimate.classes[analysis.positive],
        "per_class": estimate.per_class.to_dict("index"),
        "confusion": estimate.confusion,
    }
    if analysis.threshold is not None:
        content["threshold"] = analysis.threshold[1]
    if analysis.threshold_rates is not None:
        content["threshold_rates"] = analysis.threshold_rates.to_dict("index")
    return content


def _of_study(analysis: Analysis) -> dict[str, Any]:
    """The comparisons that were made: with the baseline, the covariates or the training rows."""
    estimate, content = analysis.estimate, dict[str, Any]()
    if analysis.comparison is not None:
        content["baseline"] = {
            "name": analysis.baseline_name,
            **_metrics(analysis.baseline, analysis.is_number),
            "comparison": analysis.comparison.to_dict("index"),
        }
    if (added := analysis.added) is not None:
        content["added_value"] = {name: getattr(added, name) for name in _OF_ADDED_VALUE}
    if analysis.design.is_external:
        content["novel"] = estimate.novel
        content["shifted"] = None if estimate.shifted is None else estimate.shifted.to_dict("index")
    return content


def json_summary(analysis: Analysis, notes: list[str], settings: dict[str, Any]) -> str:
    """Everything in the printed summary."""
    estimate, design, table = analysis.estimate, analysis.design, analysis.table
    content = {
        "verdict": " ".join(verdict(analysis)),
        "beats_chance": analysis.is_evidence,
        "twins": estimate.twins,
        "task": table.task,
        **_metrics(estimate, analysis.is_number),
        "p_value": estimate.p_value,
        **_of_study(analysis),
        "n_components": analysis.n_components,
        "axes": [axis._asdict() for axis in described_axes(analysis)],
        "n_rows": len(table.labels),
        "n_held_out": np.sum(estimate.folds >= 0),
        "n_groups": design.n_groups,
        "n_features": analysis.n_features,
        "method": analysis.method(),
        "fit_method": analysis.fit_method,
        "target": table.target,
        "groups": design.group_columns,
        "batch": table.batch,
        "confounded": analysis.is_confounded,
        **({} if analysis.is_number else _of_classes(analysis)),
        "notes": notes,
        "settings": settings,
        "version": __version__,
        "features": analysis.panel or list(analysis.features.index),
    }
    return json.dumps(_plain(content), indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def feature_table(analysis: Analysis) -> pd.DataFrame:
    """A row for each column that the fits used, most important first."""
    table = analysis.features
    table = table.assign(in_panel=table.index.isin(analysis.panel)) if analysis.panel else table
    return table.rename_axis("feature").reset_index()


def prediction_table(analysis: Analysis) -> pd.DataFrame:
    """A row for each held-out row: what it is, and what a model that had not seen it said."""
    estimate, tested = analysis.estimate, analysis.estimate.folds >= 0
    columns = {
        "file_row": analysis.X.index,
        "sample": analysis.table.sample_names(analysis.design.rows),
        "fold": estimate.folds + 1,
        "actual": estimate.labels,
        "predicted": estimate.predictions,
    }
    if not analysis.is_number and estimate.posteriors is not None:
        columns |= {f"p_{label}": p for label, p in zip(estimate.classes, estimate.posteriors.T, strict=True)}
    if estimate.scores is not None:
        columns |= {f"axis_{axis}": values for axis, values in enumerate(estimate.scores.T, 1)}
    return pd.DataFrame({name: np.asarray(values)[tested] for name, values in columns.items()})
