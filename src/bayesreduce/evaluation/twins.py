"""Whether a result rests on twins: rows that repeat one sample, though nothing held them out together.

The search for replicates has a limit of power, so the verdict does not rely on it. Where the rows give cause
for doubt, the model is fitted again without what may be each test row's twins, and must still beat chance.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from math import isqrt

import numpy as np

from bayesreduce.core.neighbours import Neighbours, embeddings, nearest
from bayesreduce.core.process import one_blas_thread
from bayesreduce.core.related import RelatedRows
from bayesreduce.core.rows import comparable_table, duplicate_ids
from bayesreduce.core.settings import MAX_COPIES
from bayesreduce.core.splits import Split, balanced_subsample
from bayesreduce.core.types import Array
from bayesreduce.evaluation.chance import critical_z
from bayesreduce.evaluation.folds import FoldOutput, Study
from bayesreduce.evaluation.interpolation import interpolated_rows
from bayesreduce.evaluation.shared_shift import shift_z
from bayesreduce.evaluation.trial import repeats_of

N_PROBES, FEWEST_ROWS = 500, 20
DOUBTFUL_Z, CLEAR_Z, SHIFTED_Z = 2.5, 4.0, 2.5
MOST_FITS, FEWEST_TESTED = 25, 40
FALLEN, STANDING = 0.65, 0.85  # shares of its strength that a result keeps without the nearest rows

ADVICE = {
    "replicates": (
        "The result rests on twins: it falls to chance when each test row's few nearest rows leave the "
        "training set. If the rows are replicates of fewer samples, give groups that name each row's sample."
    ),
    "interpolated": (
        "Many rows lie exactly between two others, as SMOTE makes them, so the figures are too good. Give "
        "the measured rows alone, and oversample inside a pipeline or set priors."
    ),
}


@dataclass(frozen=True, eq=False)
class Signs:
    """What the classes of the probes' neighbours say of twins.

    ``z`` tests whether the nearest rows share a row's class more than the next ones do. If that is for twins,
    a row has ``n_twins``, among its ``count`` nearest. ``z_beyond`` tests whether the rows past those share
    its class more than by chance, which twins cannot cause.
    """

    found: Neighbours
    z: float
    n_twins: float
    count: int
    z_beyond: float


@dataclass(frozen=True, eq=False)
class Retrial:
    """One round of ``splits`` to be tried again on fewer rows.

    ``first`` joins its folds' outputs, and ``run`` fits and predicts for other splits.
    """

    study: Study
    splits: list[Split]
    first: FoldOutput
    strata: Array | None
    run: Callable[[list[Split]], list[FoldOutput]]

    @property
    def trained_share(self) -> float:
        return float(np.mean([len(train) for train, _ in self.splits]) / np.count_nonzero(self.study.weights))

    def outputs(self, splits: list[Split]) -> list[FoldOutput]:
        codes = self.study.codes
        try:
            return self.run([(a, b) for a, b in splits if len(b) and len(np.unique(codes[a])) > 1])
        except ValueError:  # too few rows are left for this model, so they can show nothing
            return []

    def strength(self, outputs: list[FoldOutput], copies: Array) -> float:
        """The judge's `association` in these folds, as a multiple of the one that is significant."""
        if not outputs:
            return 0.0
        study, (joined,) = self.study, repeats_of(outputs, len(copies))
        rows = joined.rows
        groups = study.groups if self.strata is None or study.subjects is None else study.subjects
        groups = copies if groups is None else groups
        within = None if self.strata is None else self.strata[rows]
        z = study.judge.association(joined, study, groups[rows], copies[rows], within)
        return z / critical_z(2)  # the stricter one, whatever the number of splits

    def before(self, outputs: list[FoldOutput]) -> FoldOutput:
        """What the first fits said of the rows that these folds test."""
        first = self.first
        same = np.isin(first.rows, [row for output in outputs for row in output.rows])
        return FoldOutput(first.rows[same], first.predicted[same], first.support[same], first.kind)

    def residuals(self) -> Array:
        """The part of each row's target that the first fits leave unexplained; 0 for a row not tested."""
        first = self.first
        strata = np.zeros_like(first.rows) if self.strata is None else self.strata[first.rows]
        truth, said = self.study.judge.design(first, self.study, strata)
        for stratum in np.unique(strata):
            for side in (truth, said):
                side[strata == stratum] -= side[strata == stratum].mean(axis=0)
        residuals = np.zeros((len(self.study.codes), truth.shape[1]))
        residuals[first.rows] = truth - said @ np.linalg.lstsq(said, truth, rcond=1e-6)[0]
        return residuals


def twins_behind(retrial: Retrial, related: RelatedRows) -> str | None:
    """The key in `ADVICE` of what a result rests on, if anything. Ordinary tables need no further fit."""
    study = retrial.study
    rows = np.flatnonzero((study.weights > 0) & ~related.by_chance)
    if len(rows) < FEWEST_ROWS:
        return None
    X, is_text = comparable_table(study.X)
    codes, (*others, plain) = study.codes[rows], embeddings(X, is_text, rows)
    if isinstance(X, np.ndarray) and len(made := rows[interpolated_rows(X, plain, rows, codes)]):
        measured = [(np.setdiff1d(a, made), np.setdiff1d(b, made)) for a, b in retrial.splits]
        if retrial.strength(retrial.outputs(measured), related.copies) <= 1:
            return "interpolated"
        warnings.warn(ADVICE["interpolated"], stacklevel=4)
        return None

    copies = duplicate_ids(X)
    known = copies if study.groups is None else study.groups
    samples = _samples(study, copies)
    rows = np.sort(rows[np.unique(samples[rows], return_index=True)[1]])
    codes, known = study.codes[rows], known[rows]
    # Rows that make up much of a class are that class, and in few columns many neighbours are a region.
    class_size = np.median(np.bincount(codes)[codes])
    most = min(
        MAX_COPIES, isqrt(int(1.25 * len(rows) * retrial.trained_share)), int(class_size) // 4, 3 * X.shape[1]
    )
    if most < 1 or len(rows) < FEWEST_ROWS:
        return None
    probes = balanced_subsample(codes, N_PROBES, np.random.default_rng(0))
    strata = np.zeros_like(probes) if retrial.strata is None else retrial.strata[rows[probes]]
    with one_blas_thread:
        seen = {
            embed: _signs(nearest(X, embed, rows, probes, 3 * most, known), codes, known, most)
            for embed in (plain, *others)
        }
        embed, signs = max(seen.items(), key=lambda each: each[1].z)
        if (
            signs.z < DOUBTFUL_Z
            or signs.z_beyond > CLEAR_Z
            or shift_z(embed(X[rows[probes]]), codes[probes], strata, most) > SHIFTED_Z
        ):
            return None
    return None if _holds_alone(retrial, signs, rows, samples, copies) else "replicates"


def _samples(study: Study, copies: Array) -> Array:
    """Numbers shared by the rows known to be one sample: copies of one class, or a group of one class."""
    for groups in (study.subjects, study.groups):
        if groups is not None:
            is_pure = np.bincount(np.unique(np.c_[groups, study.codes], axis=0)[:, 0]) == 1
            copies = np.where(is_pure[groups], copies.max() + 1 + groups, copies)
    return copies * study.target.n_strata + study.codes


def _signs(found: Neighbours, codes: Array, groups: Array, most: int) -> Signs:
    own, groups = codes[found.probes, None], groups[found.probes]
    chance = ((np.bincount(codes) - 1) / (len(codes) - 1))[own]
    excess = ((codes[found.positions] == own) - chance) * np.isfinite(found.distances)
    falls = [excess[:, :k].mean(axis=1) - excess[:, k : 3 * k].mean(axis=1) for k in range(1, most + 1)]
    # Twins that mingle with other samples lie some times as far down the ranks as their number. A long table
    # can spare more, and must, as it has the power to show what a few stragglers leak.
    count = min(max(3 * int(np.argmax(np.mean(falls, axis=1))) + 5, len(codes) // 50), most)
    beyond = excess[:, 2 * most :].mean(axis=1)
    n_twins = np.clip(
        np.sum(excess[:, : 2 * count].mean(axis=0) - beyond.mean()) / np.mean(1 - chance), 0, count
    )
    z_beyond = _z(beyond, groups) / np.sqrt(1 + n_twins * len(own) / len(codes))
    return Signs(found, max(_z(fall, groups) for fall in falls), n_twins, count, z_beyond)


def _z(values: Array, groups: Array) -> float:
    """The mean over its standard error between groups, or between rows if that is larger."""
    deviations = values - values.mean()
    variance = max(np.square(np.bincount(groups, deviations)).sum(), deviations @ deviations, 1e-12)
    return float(values.sum() / np.sqrt(variance))


def _holds_alone(retrial: Retrial, signs: Signs, rows: Array, samples: Array, copies: Array) -> bool:
    """Whether the result beats chance without twins in training, and with those under test counted as one.

    The probes are tested without their nearest rows, in rounds of so few that most training rows stay. If the
    result falls, what is left of it must do. If not, only neighbours that share their errors count as twins.
    """
    probes, near = rows[signs.found.probes], rows[signs.found.positions[:, : signs.count]]
    tested = np.flatnonzero(np.isin(probes, np.concatenate([test for _, test in retrial.splits])))
    order = np.random.default_rng(0).permutation(tested)
    n_splits, n_trained = len(retrial.splits), len(rows) * retrial.trained_share
    size, outputs, kept = int(np.ceil(n_splits * n_trained / (3 * signs.count))), [], 0.0
    order = order[: size * max(1, MOST_FITS // n_splits)]
    for start in range(0, len(order), size):
        drawn = order[start : start + size]
        tests = [drawn[np.isin(probes[drawn], test)] for _, test in retrial.splits]
        outputs += retrial.outputs(
            [
                (train[~np.isin(samples[train], samples[near[test]])], np.sort(probes[test]))
                for (train, _), test in zip(retrial.splits, tests, strict=True)
            ]
        )
        if start + size < min(FEWEST_TESTED, len(order)):
            continue
        strength = retrial.strength(outputs, copies)
        kept = strength / max(retrial.strength([retrial.before(outputs)], copies), 1e-9) if outputs else 0.0
        alone = strength / np.sqrt(1 + signs.n_twins * min(start + size, len(order)) / len(rows))
        if alone > (1 if start + size >= len(order) else 1.5):
            return True
        if kept > STANDING and strength > 1:
            break
    residuals = retrial.residuals()
    own = residuals[probes]
    n_twins = np.sum(own * residuals[near].sum(axis=1)) / max(np.sum(own**2), 1e-12)
    left = min(kept, 1) * retrial.strength([retrial.first], copies)
    return kept > FALLEN and left > np.sqrt(1 + max(n_twins, 0))
