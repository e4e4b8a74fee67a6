"""How predictions of classes are read from a model and judged."""

from typing import Any

import numpy as np

from bayesreduce.core.related import RelatedRows
from bayesreduce.core.types import Array
from bayesreduce.evaluation.chance import association_z
from bayesreduce.evaluation.features import fitted_steps
from bayesreduce.evaluation.folds import FoldOutput, Study, in_blocks
from bayesreduce.evaluation.metrics import placements
from bayesreduce.evaluation.result import CrossValidatedError, classes_of, gather, mean_auc, repeats_of


class ClassJudge:
    """The `Judge` for classes. Its statistics rest on the ranks of the posteriors."""

    def predict(self, fitted: Any, study: Study, test: Array) -> FoldOutput:
        predicted = _positions(in_blocks(fitted.predict, study.X, test), classes_of(study))
        if predicted.shape != test.shape:
            raise ValueError(f"predict gave shape {predicted.shape} for {len(test)} rows.")
        return FoldOutput(test, predicted, *_support(fitted, study, test, predicted))

    def result(
        self, outputs: list[FoldOutput], study: Study, related: RelatedRows, ordered: bool, twins: str | None
    ) -> CrossValidatedError:
        return gather(outputs, study, related, ordered, twins)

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


def _positions(labels: Array, classes: Array) -> Array:
    if not (known := np.isin(labels, classes)).all():
        raise ValueError(f"The model gave {labels[~known].tolist()[0]!r}, which is not one of the classes.")
    return np.searchsorted(classes, labels)


def _support(fitted: Any, study: Study, test: Array, predicted: Array) -> tuple[Array, str]:
    classes = classes_of(study)
    support = np.zeros((len(test), len(classes)))
    columns = _positions(np.asarray(getattr(fitted, "classes_", classes)), classes)
    if hasattr(fitted, "predict_proba"):
        support[:, columns] = in_blocks(fitted.predict_proba, study.X, test)
        if not np.isfinite(support).all():
            raise ValueError("predict_proba gave values that are not finite.")
        return support, "posteriors"
    by_pairs = (
        getattr(fitted_steps(fitted)[-1], "decision_function_shape", None) == "ovo" and len(columns) > 2
    )
    if hasattr(fitted, "decision_function") and not by_pairs:
        decisions = in_blocks(fitted.decision_function, study.X, test)
        support[:] = -np.inf
        support[:, columns] = decisions if decisions.ndim == 2 else np.outer(decisions, [-1, 1])
        return support, "decisions"
    support[np.arange(len(test)), predicted] = 1
    return support, "predictions"
