"""How predictions of a number are read from a model and judged."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import stdtrit

from bayesreduce.core.types import Array
from bayesreduce.evaluation.answers import predicted_numbers
from bayesreduce.evaluation.chance import covariance_z, critical_z
from bayesreduce.evaluation.columns import RankedColumns, false_discovery_rates
from bayesreduce.evaluation.comparison import mean_loss
from bayesreduce.evaluation.folds import FoldOutput, Study, in_blocks
from bayesreduce.evaluation.metrics import Estimate, placements, standard_error, stretch_for
from bayesreduce.evaluation.result import HeldOutResult, common_attributes
from bayesreduce.evaluation.trial import Trial, ratio, repeats_of

MOST_LAGS = 8  # of the autoregression that takes the memory out of a series


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CrossValidatedRMSE(HeldOutResult):
    """A regressor's `HeldOutResult`, whose ``mean`` is the root mean squared error.

    Attributes
    ----------
    r2 : one less the mean squared error over the variance of the tested rows
    mae : the mean absolute error
    bias : the mean of the predicted less the true values
    """

    r2: float
    mae: float
    bias: float

    def __repr__(self) -> str:
        low, high = self.interval
        figures = f"{self.mean:.4g}, 95% interval {low:.4g} to {high:.4g}, R2 {self.r2:.3f}"
        return f"CrossValidatedRMSE({figures}{self._caveats()})"


class NumberJudge:
    """The `Judge` for a number. Its tests rest on the ranks of the predictions and of the response."""

    gain = "r2"

    def predict(self, fitted: Any, study: Study, test: Array) -> FoldOutput:
        predicted = predicted_numbers(fitted, partial(in_blocks, X=study.X, rows=test), len(test))
        return FoldOutput(test, predicted, predicted[:, None], "predictions")

    def result(self, trial: Trial, twins: str | None) -> CrossValidatedRMSE:
        study, estimates = trial.study, self.estimates(trial)
        predictions = trial.mean_by_row([repeat.support for repeat in trial.repeats])[:, 0]
        beats_chance = _association(trial, predictions) > critical_z(len(trial.outputs)) and twins is None
        errors = [_errors(repeat, study) for repeat in trial.repeats]
        return CrossValidatedRMSE(
            mean=estimates["rmse"].value,
            interval=_interval(estimates["rmse"], trial, self.stretch(trial)),
            r2=estimates["r2"].value,
            mae=mean_loss(trial, [np.abs(each) for each in errors]).value,
            bias=mean_loss(trial, errors).value,
            predictions=predictions,
            fold_errors=np.array([_rmse(output, study) for output in trial.outputs]),
            **common_attributes(trial, beats_chance, twins),
        )

    def stretch(self, trial: Trial) -> float:
        ranked = trial.ranked[trial.tested]
        return stretch_for(np.zeros_like(ranked), ranked, len(trial.outputs))

    def estimates(self, trial: Trial) -> dict[str, Estimate]:
        study, repeats, values = trial.study, trial.repeats, trial.study.target.values
        squared = mean_loss(trial, [_errors(repeat, study) ** 2 for repeat in repeats])
        centre = np.average(values, weights=study.weights * trial.tested)
        null = mean_loss(trial, [(values[repeat.rows] - centre) ** 2 for repeat in repeats])
        rmse, variance = float(np.mean([_rmse(repeat, study) for repeat in repeats])), null.value or np.nan
        left = squared.value / variance
        return {
            "rmse": Estimate(rmse, squared.influence / (2 * rmse or 1), trial.clusters),
            "r2": Estimate(1 - left, (left * null.influence - squared.influence) / variance, trial.clusters),
        }

    def describe(self, columns: RankedColumns) -> dict[str, Array]:
        values = columns.trial.study.target.values
        correlations = columns.correlations(values[:, None])[:, 0]
        ranks = placements(values[columns.rows], columns.weights)[:, None]
        p_values = np.where(np.isnan(correlations), np.nan, columns.p_values(ranks)[0])
        signs = np.sign(np.where(p_values < 0.05, correlations, 0)).astype(np.intp)  # a U has no direction
        return {
            "direction": np.array([None, "positive", "negative"], object)[signs],
            "correlation": correlations,
            "fold_change": np.where(np.isnan(correlations), np.nan, columns.contrasts(ranks > 0.5)[1][0]),
            "fdr": false_discovery_rates(p_values),
        }

    def statistic(self, outputs: list[FoldOutput], study: Study, strata: Array | None) -> float:
        correlations = []
        for repeat in repeats_of(outputs, len(study.codes)):
            rows, weights = repeat.rows, study.weights[repeat.rows]
            within = None if strata is None else strata[rows]
            said, truth = _ranks(repeat.predicted, study.target.values[rows], weights, within).T
            scale = np.sqrt((weights @ said**2) * (weights @ truth**2))
            correlations.append(np.nan_to_num(ratio(weights @ (said * truth), scale)))
        return float(np.mean(correlations))

    def association(
        self, output: FoldOutput, study: Study, groups: Array, copies: Array, strata: Array | None
    ) -> float:
        ranks = _ranks(output.predicted, study.target.values[output.rows], np.ones(len(groups)), strata)
        return covariance_z(ranks[:, :1], ranks[:, 1:], groups, copies, strata).item()

    def design(self, output: FoldOutput, study: Study, strata: Array) -> tuple[Array, Array]:
        ranks = _ranks(output.predicted, study.target.values[output.rows], np.ones(len(strata)), strata)
        return ranks[:, 1:], ranks[:, :1]


def _errors(output: FoldOutput, study: Study) -> Array:
    return output.predicted - study.target.values[output.rows]


def _rmse(output: FoldOutput, study: Study) -> float:
    return float(np.sqrt(np.average(_errors(output, study) ** 2, weights=study.weights[output.rows])))


def _ranks(predicted: Array, truth: Array, weights: Array, strata: Array | None) -> Array:
    """Two columns, each centred within the strata."""
    return np.column_stack([placements(values, weights, strata) - 0.5 for values in (predicted, truth)])


def _association(trial: Trial, predictions: Array) -> float:
    """The z statistic of the verdict. A series counts only by what its own past does not predict."""
    rows, values = np.flatnonzero(trial.tested), trial.study.target.values
    strata = None if trial.strata is None else trial.strata[rows]
    groups, copies = trial.ranked[rows], trial.related.copies[rows]
    ranks = _ranks(predictions[rows], values[rows], np.ones(len(rows)), strata)
    if trial.is_series and (lags := min(MOST_LAGS, len(rows) // 20 + 1, len(rows) - 1)):
        windows = sliding_window_view(
            np.c_[predictions[rows], values[rows] - values[rows].mean()], lags + 1, 0
        )
        memory = np.linalg.lstsq(windows[:, 1, :-1], windows[:, 1, -1])[0]
        news = windows @ np.r_[-memory, 1]
        groups, copies, strata = copies[lags:], copies[lags:], trial.folds[rows][lags:]
        ranks = _ranks(news[:, 0], news[:, 1], np.ones(len(news)), strata)
    return covariance_z(ranks[:, :1], ranks[:, 1:], groups, copies, strata).item()


def _interval(rmse: Estimate, trial: Trial, stretch: float) -> tuple[float, float]:
    """A t interval on the log scale, no narrower than for independent normal errors.

    A sample that happens to lack large errors understates both their mean square and its variance.
    """
    error, freedom = standard_error(rmse.influence[trial.tested], rmse.clusters[trial.tested])
    relative = max(error / (rmse.value or 1), np.sqrt(0.5 / trial.study.weights[trial.tested].sum()))
    factor = np.exp(stretch * stdtrit(freedom, 0.975) * relative)
    return float(rmse.value / factor), float(rmse.value * factor)
