"""What the held-out rows show, in plain words."""

from typing import Any

import numpy as np

from bayesreduce.core.words import quoted
from bayesreduce.evaluation.positive import has_rare_class
from bayesreduce.evaluation.twins import ADVICE
from bayesreduce.report import findings
from bayesreduce.report.analysis import Analysis
from bayesreduce.report.design import Batches

_LOOKS_GOOD = 0.8  # an AUC beside which "no better than chance" needs a reason
_UNEVEN = 0.25  # between two batches' shares of a class
_NO_FEATURES = "No features are named, as their ranking would be noise. A weak effect may need more rows."
_FEWEST_TO_TRADE = 5  # rows of a class


def percent(share: float) -> str:
    """A share in whole percent, with decimals where rounding would claim none or all.

    >>> [percent(share) for share in (0.434, 0, 0.0004, 0.996)]
    ['43%', '0%', '0.04%', '99.6%']
    """
    nearest_end = min(share, 1 - share)
    digits = int(np.ceil(-np.log10(nearest_end) - 2)) if 1e-9 < nearest_end < 0.01 else 0
    return f"{share:.{digits}%}"


def verdict(analysis: Analysis) -> list[str]:
    """Sentences, of which the first is the finding."""
    sentences = _of_number(analysis) if analysis.is_number else _of_classes(analysis)
    if analysis.is_evidence:
        covariates = findings.of_covariates(analysis)
        sentences = [*covariates, *sentences] if analysis.added else [*sentences, *covariates]
        sentences += findings.of_baseline(analysis)
    return sentences + findings.of_cohort(analysis)


def _of_number(analysis: Analysis) -> list[str]:
    estimate, target, rows = analysis.estimate, quoted([analysis.table.target]), analysis.rows
    low, high = estimate.interval
    error = f"an RMSE of {estimate.mean:.3g} (95% interval {low:.3g} to {high:.3g})"
    guess = f"always guessing their mean gives {analysis.spread:.3g}"
    caution = [
        f"Batch and target cannot be told apart: {quoted([analysis.table.batch])} accounts for "
        f"{percent(analysis.batch_share)} of the variance of {target}."
    ] * analysis.is_confounded
    if estimate.twins:
        return _twins(analysis) + caution
    if not estimate.beats_chance:
        return [
            *caution,
            f"The model is no better than chance at predicting {target} on {rows}.",
            f"It has {error}{_figures(estimate)}, and {guess}.",
            _NO_FEATURES,
        ]
    sentences = [
        f"On {rows}, the model predicts {target} with {error}, where {guess}.",
        f"R² is {estimate.r2:.3f}, and the bias {estimate.bias:+.2g}. {_strength(analysis)}",
    ]
    if estimate.r2 <= 0:
        sentences.append("Yet its numbers are further off than that guess, so do not use them as they are.")
    return sentences + caution


def _of_classes(analysis: Analysis) -> list[str]:
    batches = analysis.design.batches
    caution = [] if batches is None else _of_batches(batches)
    if batches is not None and analysis.estimate.strata is not None and batches.imbalance > _UNEVEN:
        caution.append(
            f"The classes' shares differ between the batches of {quoted([batches.column])}, so each was "
            "predicted under the others' priors. That moves the error rates, but not the AUC within batches."
        )
    if analysis.estimate.twins:
        return _twins(analysis) + caution
    if not analysis.estimate.beats_chance:
        return caution + _chance(analysis)
    if analysis.design.splits_batches:
        return [
            *caution,
            "No features are named. Only samples of each class in the same batches can settle it.",
        ]
    finding = [_accuracy(analysis)] if len(analysis.class_sizes) > 2 else []
    if analysis.positive is not None:
        finding[:0] = _at_threshold(analysis) or [_detection(analysis, analysis.positive)]
    return [*finding, _strength(analysis), *_weakest(analysis), *_at_equal_priors(analysis), *caution]


def _name(analysis: Analysis, code: Any) -> str:
    """A class as a sentence can hold it: a bare 0 or 1 means nothing without the target's name."""
    label = analysis.estimate.classes[code]
    is_code = len(str(label)) < 2 or str(label).lower() in ("yes", "no", "true", "false", "-1")
    return quoted([f"{analysis.table.target} = {label}" if is_code else label])


def _figures(estimate: Any) -> str:
    figures = []
    if getattr(estimate, "auc", None) is not None:
        figures.append(
            "AUC {:.3f}, 95% interval {:.2f} to {:.2f}".format(estimate.auc, *estimate.auc_interval)
        )
    if estimate.p_value is not None:
        figures.append(f"permutation test p = {estimate.p_value:.2g}")
    return f" ({'; '.join(figures)})" if figures else ""


def _chance(analysis: Analysis) -> list[str]:
    estimate, design = analysis.estimate, analysis.design
    finding = (
        f"model is no better than chance at telling {quoted([analysis.table.target])} on {analysis.rows}."
    )
    figures = (
        f"It gets {percent(estimate.mean)} of them wrong{_figures(estimate)}, and {_guessing(analysis)} gets "
        f"{percent(1 - _largest_share(analysis))} wrong."
    )
    if estimate.auc is None or estimate.auc < _LOOKS_GOOD:
        return [f"The {finding}", figures, _NO_FEATURES]
    units = "groups" if design.n_groups else "runs of one class" if design.request.ordered else "rows"
    return [
        f"As far as this table can show, the {finding}",
        figures,
        f"That looks good, but there are too few {units} to rule out luck, so no features are named.",
    ]


def _twins(analysis: Analysis) -> list[str]:
    target, kind = quoted([analysis.table.target]), analysis.estimate.twins
    return [
        f"On new samples, the model may be no better than chance at telling {target}.",
        ADVICE[kind].replace("give groups that name", "give --groups a column that names"),
        f"The figures below{_figures(analysis.estimate)} are no evidence, and no features are named.",
    ]


def _guessing(analysis: Analysis) -> str:
    return f"always guessing {_name(analysis, analysis.class_sizes.argmax())}"


def _largest_share(analysis: Analysis) -> float:
    return analysis.class_sizes.max() / analysis.class_sizes.sum()


def _detection(analysis: Analysis, code: int) -> str:
    rates = analysis.estimate.per_class.iloc[code]
    if not rates["n"]:
        return f"No row of {_name(analysis, code)} was held out, so it is not known how many the model finds."
    saved = f", at its saved threshold of {analysis.threshold[1]:.3g}" if analysis.threshold else ""
    return (
        f"On {analysis.rows}{saved}, the model finds {percent(rates['sensitivity'])} of the "
        f"{rates['n']:,.0f} cases of {_name(analysis, code)}, with {percent(1 - rates['specificity'])} false "
        f"alarms among the other {analysis.class_sizes.sum() - rates['n']:,.0f}."
    )


def _at_threshold(analysis: Analysis) -> list[str]:
    if (rates := analysis.threshold_rates) is None or analysis.threshold is None:
        return []
    found, low, high = map(percent, rates.loc["sensitivity"])
    alarms, most, least = map(percent, 1 - rates.loc["specificity"])
    name = _name(analysis, analysis.positive)
    return [
        f"At a threshold for {100 * (analysis.design.request.sensitivity or 0):g}% sensitivity, the model "
        f"finds {found} of {name} (95% interval {low} to {high}), with {alarms} false alarms "
        f"({least} to {most}).",
        f"Those rates come from held-out rows that did not choose the threshold. The saved model says {name} "
        f"from a probability of {analysis.threshold[1]:.3g}; the tables below are for the likeliest class.",
    ]


def _accuracy(analysis: Analysis) -> str:
    high, low = (percent(1 - end) for end in analysis.estimate.interval)
    return (
        f"The model gives the right class for {percent(1 - analysis.estimate.mean)} of {analysis.rows} (95% "
        f"interval {low} to {high}), where {_guessing(analysis)} gives {percent(_largest_share(analysis))}."
    )


def _strength(analysis: Analysis) -> str:
    estimate, permutations = analysis.estimate, analysis.design.request.permutations
    text = f"Its ranking of the rows beats chance{_figures(estimate)}."
    if permutations and estimate.p_value > max(0.05, 1 / (1 + permutations)):
        text += " The permutation test, which is exact, does not confirm it: take the finding as unproven."
    return text


def _weakest(analysis: Analysis) -> list[str]:
    found = analysis.estimate.per_class["sensitivity"].to_numpy()
    code = np.nanargmin(found)
    if len(found) == 2 or found[code] == 1 or code == analysis.positive:
        return []
    return [
        f"It does worst on {_name(analysis, code)}, finding {percent(found[code])} of "
        f"{analysis.class_sizes[code]:,.0f}."
    ]


def _at_equal_priors(analysis: Analysis) -> list[str]:
    """The same held-out posteriors, divided by the priors that they rest on."""
    if analysis.design.is_external or analysis.threshold:
        return []
    estimate, sizes, priors = analysis.estimate, analysis.class_sizes, analysis.model.priors_
    if estimate.posteriors is None or priors.shape != sizes.shape or not sizes.all():
        return []
    if not has_rare_class(sizes) or np.allclose(priors, priors.mean()):
        return []
    code = sizes.argmin() if analysis.positive is None else analysis.positive
    if sizes[code] < _FEWEST_TO_TRADE:
        return []
    tested = estimate.folds >= 0
    called = (estimate.posteriors_by_repeat[:, tested] / priors).argmax(axis=2) == code
    inside = estimate.labels[tested] == estimate.classes[code]
    return [
        f"At equal priors (--priors equal), it would find {percent(called[:, inside].mean())} of "
        f"{_name(analysis, code)}, with {percent(called[:, ~inside].mean())} false alarms."
    ]


def _of_batches(batches: Batches) -> list[str]:
    column, lone = quoted([batches.column]), quoted(batches.lone_classes)
    if not batches.can_be_held_out:
        return [
            "Batch and class cannot be told apart, so this table is no evidence about the class.",
            f"{'Each of ' * (len(batches.lone_classes) > 1)}{lone} lies in a single batch of {column}. "
            "Batches could not be held out, and the figures below may measure the batch alone.",
        ]
    sentences = []
    if batches.are_confounded:
        sentences.append(
            f"Batch and class cannot be told apart: {column} alone gives the class of "
            f"{percent(batches.agreement)} of the rows. Batches were held out whole, so the evidence rests "
            f"on {len(batches.counts):,} batches, and anything else that sets them apart looks the same."
        )
    if batches.lone_classes:
        sentences.append(
            f"For {lone}, batch and class cannot be told apart: all its rows share one value of {column}, so "
            "it is never found when that batch is held out. To judge the others, name them with --classes."
        )
    return sentences
