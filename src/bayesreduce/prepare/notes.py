"""Sentences that tell the user what an encoder did to the training table."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import issparse

from bayesreduce.core.types import Array
from bayesreduce.core.words import counted, quoted
from bayesreduce.prepare.training import TrainingRows

if TYPE_CHECKING:
    from bayesreduce.prepare.encoder import ColumnEncoder

_MOST_CELLS = 20


def training_notes(
    encoder: "ColumnEncoder",
    raw: Any,
    names: Any,
    training: TrainingRows,
    varies: Array,
    is_clean: bool,
    is_sample: bool,
) -> list[str]:
    """What was done to the ``raw`` cells. ``names`` are the rows' labels, or their positions in the table."""
    n_gaps, rows = np.zeros(len(varies), np.intp), np.zeros(0, np.intp)
    columns, values = rows, np.zeros(0)
    if not is_clean:
        is_gap = np.isnan(raw.data if issparse(raw) else raw)
        n_gaps = (
            np.bincount(raw.indices[is_gap], minlength=len(varies)) if issparse(raw) else is_gap.sum(axis=0)
        )
        rows, columns, values = encoder.fences_.far(training.cells)
    order = np.argsort(-encoder.fences_.excess(columns, values), kind="stable")
    rows, columns, values = rows[order], columns[order], values[order]
    is_error = encoder.fences_.are_errors[(values > encoder.fences_.high[columns]).astype(np.intp), columns]
    far = names[rows], columns, values if encoder.support_ is None else raw[rows, columns], is_error
    return _sentences(encoder, n_gaps * varies, far, len(names) if is_sample else None)


def _sentences(
    encoder: "ColumnEncoder", n_gaps: Array, far: tuple[Any, Array, Array, Array], n_sampled: int | None
) -> list[str]:
    """A sentence for each thing that was done.

    ``n_gaps`` counts each column's missing values. ``far`` has the far cells' rows, columns and values, and
    whether they are errors. ``n_sampled`` is the number of rows, if they are a sample of the table.
    """
    among = "" if n_sampled is None else f", in a sample of {n_sampled:,} rows"
    types, codings, notes = encoder.types_, encoder.codings_, []

    used = np.ones(encoder.n_features_in_, bool) if encoder.used_ is None else encoder.used_

    def say(template: str, columns: Any) -> None:
        if len(columns := np.extract(used[columns], columns)):
            notes.append(template.format(quoted(types.named(columns))))

    say("Read {} as dates, in days.", np.flatnonzero(types.is_date))
    say(
        "Read as categorical, with indicators for the levels: {}.",
        [coding.column for coding in codings if coding.suffixes and not coding.uses_labels],
    )
    say(
        "Coded the many levels of {} by indicators of the frequent ones, and profiles from other rows.",
        [coding.column for coding in codings if coding.suffixes and coding.uses_labels],
    )
    say(
        "Left out the levels of {}, which are many and say nothing of other rows.",
        [coding.column for coding in codings if not coding.suffixes and len(coding.table) > 2],
    )
    codes = np.where(encoder.fences_.codes_are_missing, encoder.fences_.codes, np.nan)
    for code in np.unique(codes[~np.isnan(codes)])[:_MOST_CELLS]:
        say(f"Took {code:g} in {{}} for a missing value.", np.flatnonzero((codes == code).any(axis=0)))
    for are_errors, template in (
        (True, "Treated {} as missing, since the training rows show such values to be errors{}: {}."),
        (False, "Kept {}, since the training rows do not show such values to be errors{}: {}."),
    ):
        rows, columns, values = (np.asarray(part)[used[far[1]] & (far[3] == are_errors)] for part in far[:3])
        if len(rows):
            shown = zip(rows[:_MOST_CELLS], types.named(columns[:_MOST_CELLS]), values, strict=False)
            cells = ", ".join(f"{value:g} in {quoted([name])} (row {row})" for row, name, value in shown)
            more = f" and {len(rows) - _MOST_CELLS:,} more" if len(rows) > _MOST_CELLS else ""
            notes.append(template.format(counted(len(rows), "far value"), among, cells + more))
    n_gaps = n_gaps * used
    n_gaps[[coding.column for coding in codings if not coding.suffixes]] = 0
    source = "from the other columns" if encoder.gaps_.components else "with typical values"
    say(
        f"Filled {counted(int(n_gaps.sum()), 'missing value')} in {{}} {source}{among}.",
        np.flatnonzero(n_gaps),
    )
    say("Being blank is a feature of its own in {}.", encoder.flagged_)
    if encoder.warp_ is not None:
        say("Transformed {} toward the normal by a monotone curve.", encoder.warp_.columns)
    return notes


def curve_notes(encoder: "ColumnEncoder") -> list[str]:
    names = encoder.types_.named(np.unique(encoder.sources_[encoder.n_plain_ :]))
    return [f"Learnt curves for {quoted(names)}, which are further features."] if names else []
