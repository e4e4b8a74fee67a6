"""What ``bayesreduce fit`` found, for other programs: a JSON summary, and tables for CSV files."""

import json
from typing import Any

import numpy as np
import pandas as pd

from bayesreduce import __version__
from bayesreduce.report.analysis import Analysis
from bayesreduce.report.verdict import verdict


def _plain(value: Any) -> Any:
    """Built-in types only, with None for the NaN that JSON lacks."""
    if isinstance(value, dict):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value


def json_summary(analysis: Analysis, notes: list[str], settings: dict[str, Any]) -> str:
    """Everything in the printed summary."""
    estimate, design, table = analysis.estimate, analysis.design, analysis.table
    content = {
        "verdict": " ".join(verdict(analysis)),
        "beats_chance": analysis.is_evidence,
        "twins": estimate.twins,
        "error": estimate.mean,
        "interval": estimate.interval,
        **{name: getattr(estimate, name) for name in ("balanced_error", "auc", "auc_interval", "log_loss")},
        "p_value": estimate.p_value,
        "lda_error": analysis.lda.mean,
        "majority_error": 1 - analysis.class_sizes.max() / analysis.class_sizes.sum(),
        "n_components": analysis.model.n_components_,
        "n_rows": len(table.labels),
        "n_held_out": np.sum(estimate.folds >= 0),
        "n_groups": design.n_groups,
        "n_features": table.features.shape[1],
        "method": analysis.method(),
        "target": table.target,
        "groups": design.group_columns,
        "batch": table.batch,
        "confounded": analysis.is_confounded,
        "classes": estimate.classes,
        "positive": None if analysis.positive is None else estimate.classes[analysis.positive],
        "per_class": estimate.per_class.to_dict("index"),
        "confusion": estimate.confusion,
        "notes": notes,
        "settings": settings,
        "version": __version__,
        "features": analysis.chosen_columns or list(analysis.features.index),
    }
    return json.dumps(_plain(content), indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def feature_table(analysis: Analysis) -> pd.DataFrame:
    """A row for each column that the fits used, most important first."""
    return analysis.features.rename_axis("feature").reset_index()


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
    if estimate.posteriors is not None:
        columns |= {f"p_{label}": p for label, p in zip(estimate.classes, estimate.posteriors.T, strict=True)}
    if estimate.scores is not None:
        columns |= {f"axis_{axis}": values for axis, values in enumerate(estimate.scores.T, 1)}
    return pd.DataFrame({name: np.asarray(values)[tested] for name, values in columns.items()})
