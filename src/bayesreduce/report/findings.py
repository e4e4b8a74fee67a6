"""The verdict on a study's other questions: covariates, the threshold, the baseline, the cohort."""

from bayesreduce.core.words import quoted
from bayesreduce.report.analysis import Analysis
from bayesreduce.tabular.novel import MANY


def p_value(p: float) -> str:
    """
    >>> p_value(0.0234), p_value(1e-9)
    ('p = 0.023', 'p < 0.001')
    """
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def of_covariates(analysis: Analysis) -> list[str]:
    """Whether the other columns add anything to the covariates."""
    added, names = analysis.added, quoted(analysis.covariates)
    if added is None:
        untested = f"In training, the other columns were not shown to add to {names}, so they are not named."
        return [untested] if names and not analysis.has_markers else []
    figures = (
        f"{'R²' if analysis.is_number else 'the AUC'} is {added.baseline:.3f} with the covariates alone, and "
        f"changes by {added.difference:+.3f} (95% interval {added.low:+.3f} to {added.high:+.3f}, "
        f"one-sided {p_value(added.p_value)})"
    )
    if added.adds:
        return [f"The other columns add to the covariates {names}: {figures}."]
    return [
        f"The other columns add nothing that can be shown to the covariates {names}: {figures}.",
        "They are therefore not named as markers. The figures below may rest on the covariates alone.",
    ]


def of_baseline(analysis: Analysis) -> list[str]:
    """The paired comparison with the baseline: by the RMSE, or by the AUC."""
    if (comparison := analysis.comparison) is None:
        return []
    metric, name = ("rmse", "RMSE") if analysis.is_number else ("auc", "AUC")
    difference, low, high = comparison.loc[metric, ["difference", "low", "high"]]
    form, rival = "+.3g" if analysis.is_number else "+.3f", analysis.baseline_name
    is_better = (difference < 0) == analysis.is_number
    finding = "is better than" if is_better else "is worse than"
    return [
        f"It {finding if low * high > 0 else 'cannot be told from'} {rival} on the same folds ({name} "
        f"{difference:{form}}, 95% interval {low:{form}} to {high:{form}})."
    ]


def of_cohort(analysis: Analysis) -> list[str]:
    """Whether the new rows are unlike the training rows, and in which columns."""
    estimate, sentences = analysis.estimate, []
    if not analysis.design.is_external:
        return []
    if estimate.shifted is not None and len(estimate.shifted):
        moved = [
            f"{quoted([name])} (median {now:.4g}, and {then:.4g} in training)"
            for name, now, then in estimate.shifted[["median", "training_median"]].head(5).itertuples()
        ]
        more = f"; and {len(estimate.shifted) - len(moved):,} more" * (len(estimate.shifted) > len(moved))
        sentences.append(f"The cohort has shifted in {'; '.join(moved)}{more}. Check units and batches.")
    if estimate.novel is not None and estimate.novel >= MANY:
        sentences.append(
            f"The cohort is unlike the training rows: {estimate.novel:.0%} of its rows are novel, where "
            "about 1% would be usual."
        )
    return sentences
