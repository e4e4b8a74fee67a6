"""The search's task where the target is a class."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from bayesreduce.bpf import settings
from bayesreduce.bpf.discriminant import Discriminant, Logistic, choose_ridge
from bayesreduce.bpf.refinement import Refinement, log_posterior
from bayesreduce.bpf.scoring import HeldOutScore
from bayesreduce.bpf.task import LinearLearner, Passes, Predictor
from bayesreduce.bpf.views import View
from bayesreduce.classify.kernel import KernelBayes
from bayesreduce.core.routing import fit_with
from bayesreduce.core.sample import Sample, SampleSplit
from bayesreduce.core.target import Classes
from bayesreduce.core.types import Array
from bayesreduce.core.validation import Labelled


def read_classes(y: Array, weights: Array) -> Classes:
    """The classes of the rows that count."""
    counted = slice(None) if weights.all() else weights > 0
    own, codes = Classes.of(y[counted]), np.zeros(len(y), np.intp)
    if own.n_strata < 2:
        raise ValueError(f"y holds only one class ({own.classes[0]}); at least two classes are needed.")
    codes[counted] = own.strata
    return Classes(own.classes, codes)


def class_posteriors(classifier: Any, Z: Array, classes: Array) -> Array:
    """Posteriors of shape (K, n) over all ``classes``, whichever of them the classifier saw."""
    posteriors = np.zeros((len(classes), len(Z)))
    if hasattr(classifier, "predict_proba"):
        posteriors[np.searchsorted(classes, classifier.classes_)] = classifier.predict_proba(Z).T
    else:
        posteriors[np.searchsorted(classes, classifier.predict(Z)), np.arange(len(Z))] = 1
    return posteriors


def fit_to(estimator: Any, rows: Sample, y: Array) -> Any:
    """A fitted copy of any reducer or classifier."""
    weights = None if (rows.frequencies == 1).all() else rows.frequencies
    return fit_with(clone(estimator), rows.X, y, sample_weight=weights, groups=rows.groups)


def brier_score(target: Classes, posteriors: Array, weights: Array, rows: Array, n_rows: int) -> HeldOutScore:
    """From posteriors of shape (K, n)."""
    error = np.average(posteriors.argmax(axis=0) != target.strata, weights=weights)
    return HeldOutScore.of(
        error, target.losses(posteriors.T), target.null_loss(weights), weights, rows, n_rows
    )


@dataclass(frozen=True, eq=False)
class Classification:
    """Maps are refined for the kernel classifier's posterior, and scored by the user's classifier.

    The default classifier has stacking weights to learn on held-out rows. Rather than nest folds, it returns
    its base learners' evidence, and the weights are learnt once across all folds.
    """

    classifier: Any
    classes: Array
    is_thorough: bool = False
    refines_first = True

    @property
    def stacks(self) -> bool:
        return getattr(self.classifier, "pools", False)

    @property
    def linear_axes(self) -> int:
        return len(self.classes) - 1

    @property
    def clear_lead(self) -> float:
        return settings.CLEAR_LEAD / 2

    @property
    def widening_lead(self) -> float:
        return 0.0

    def target(self, rows: Sample) -> Classes:
        return Classes(self.classes, rows.codes)

    def column_scales(self, X: Array, rows: Sample, scales: Array) -> Array:
        return scales

    def linear_learners(self, folds: Sequence[View], d: int) -> dict[str, LinearLearner]:
        ridge = choose_ridge(folds, self.target)
        learners: dict[str, LinearLearner]
        learners = {"lda": Discriminant(self.target, ridge, d), "logistic": Logistic(self.target, ridge, d)}
        # Fisher's axes are steadier on few rows, and logistic ones fit better on many.
        is_few = len(folds[0].train.X) + len(folds[0].test.X) < settings.FEW_ROWS
        return learners if is_few else dict(reversed(learners.items()))

    def refiner(self, d: int, ridge: float, effort: float, max_iter: int, tol: float) -> Refinement:
        return Refinement(ridge, min(round(effort * settings.STEPS[d > settings.FEW_AXES]), max_iter), tol)

    def criterion(self, rows: Sample) -> float:
        return log_posterior(rows)

    def fold(self, train: Sample, test: Sample) -> Array:
        classifier = self.classifier
        if self.stacks:
            return classifier.fold_evidence(train, test.X, self.is_thorough)
        if type(classifier) is KernelBayes and classifier.bandwidth != "auto" and train.counts.all():
            # Its test of novelty costs more than its rule, and is not scored.
            rows = Labelled(train.X, train.codes, train.frequencies, train.n_classes)
            return clone(classifier).fit_rule(rows, self.classes).predict_proba(test.X).T
        return class_posteriors(fit_to(classifier, train, self.target(train).values), test.X, self.classes)

    def score(self, outputs: Array, held_out: Sample, n_rows: int) -> HeldOutScore:
        if self.stacks:
            outputs = self.classifier.pooled_posteriors(outputs, held_out.codes, held_out.weights)
        return brier_score(self.target(held_out), outputs, held_out.weights, held_out.rows, n_rows)

    def thorough(self) -> Self:
        return replace(self, is_thorough=True)

    def fit(
        self, reduced: Sample, splits: list[SampleSplit], passes: Callable[[], Passes] | None
    ) -> Predictor:
        if self.stacks:
            return clone(self.classifier).fit_on_axes(reduced, splits, self.classes, passes and passes())
        return fit_to(self.classifier, reduced, self.target(reduced).values)
