"""How predictions of classes are read from a model and judged."""

from functools import partial
from typing import Any

import numpy as np

from bayesreduce.core.types import Array
from bayesreduce.evaluation.answers import predicted_classes
from bayesreduce.evaluation.chance import association_z
from bayesreduce.evaluation.class_metrics import classes_of, gather, mean_auc
from bayesreduce.evaluation.class_result import CrossValidatedError
from bayesreduce.evaluation.columns import RankedColumns, false_discovery_rates
from bayesreduce.evaluation.comparison import mean_loss
from bayesreduce.evaluation.features import highest_classes
from bayesreduce.evaluation.folds import FoldOutput, Study, in_blocks
from bayesreduce.evaluation.metrics import Estimate, log_losses, placements, stretch_for
from bayesreduce.evaluation.trial import Trial, repeats_of


class ClassJudge:
    """The `Judge` for classes. Its statistics rest on the ranks of the posteriors."""

    gain = "auc"

    def predict(self, fitted: Any, study: Study, test: Array) -> FoldOutput:
        ask = partial(in_blocks, X=study.X, rows=test)
        return FoldOutput(test, *predicted_classes(fitted, ask, len(test), classes_of(study)))

    def result(self, trial: Trial, twins: str | None) -> CrossValidatedError:
        return gather(trial, twins)

    def stretch(self, trial: Trial) -> float:
        return stretch_for(trial.study.codes[trial.tested], trial.ranked[trial.tested], len(trial.outputs))

    def estimates(self, trial: Trial) -> dict[str, Estimate]:
        study, repeats, kinds = trial.study, trial.repeats, {output.kind for output in trial.outputs}
        error = mean_loss(trial, [repeat.predicted != study.codes[repeat.rows] for repeat in repeats])
        estimates = {"error": error._replace(grain=1 / study.weights[trial.tested].sum())}
        if "predictions" not in kinds:
            estimates["auc"] = Estimate(*mean_auc(repeats, study, trial.strata), trial.ranked)
        if kinds == {"posteriors"}:
            estimates["log_loss"] = mean_loss(
                trial, [log_losses(repeat.support, study.codes[repeat.rows]) for repeat in repeats]
            )
        return estimates

    def describe(self, columns: RankedColumns) -> dict[str, Array]:
        study = columns.trial.study
        classes, highest = (
            classes_of(study),
            highest_classes(study.X, study.codes, study.weights, study.landmarks),
        )
        members = study.codes[columns.rows, None] == np.arange(len(classes))
        own, is_known = (highest, np.arange(len(highest))), highest >= 0
        # The class was picked from among several, which two classes' one contrast allows for by itself.
        p_values = columns.p_values(members * 1.0)[own] * (len(classes) if len(classes) > 2 else 1)
        areas, ratios = columns.contrasts(members)
        return {
            "direction": (classes if is_known.all() else np.array([*classes.tolist(), None], object))[
                highest
            ],
            "auc": np.where(is_known, areas[own], np.nan),
            "fold_change": np.where(is_known, ratios[own], np.nan),
            "fdr": false_discovery_rates(np.where(is_known, p_values, np.nan)),
        }

    def statistic(self, outputs: list[FoldOutput], study: Study, strata: Array | None) -> float:
        return mean_auc(repeats_of(outputs, len(study.codes)), study, strata)[0]

    def association(
        self, output: FoldOutput, study: Study, groups: Array, copies: Array, strata: Array | None
    ) -> float:
        return association_z(output.support, study.codes[output.rows], groups, copies, strata)

    def design(self, output: FoldOutput, study: Study, strata: Array) -> tuple[Array, Array]:
        indicators = np.eye(study.target.n_strata)
        ranks = [placements(column, np.ones(len(strata)), strata) for column in output.support.T]
        return indicators[study.codes[output.rows]], np.column_stack([indicators[output.predicted], *ranks])
