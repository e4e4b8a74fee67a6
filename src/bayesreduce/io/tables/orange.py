"""Orange's headers: a row of types and a row of roles under the names, or prefixes as in ``cD#species``."""

import re
from dataclasses import replace

from bayesreduce.io.tables.blocks import Block, ReadOptions, Source
from bayesreduce.io.tables.sheet import find_table

_WORDS, _LETTERS = {"continuous", "discrete", "string", "text", "time"}, {"c", "d", "s", "t"}
_ROLE_WORDS, _ROLE_LETTERS = {"class", "meta", "ignore", "weight"}, {"c", "m", "i", "w"}
_UNUSED = (_ROLE_WORDS | _ROLE_LETTERS) - {"class", "c"}
_MISSING = {".", "~"}  # besides the usual marks
# Roles in lower case, on either side of a type in upper case.
_PREFIXED = re.compile(r"(?s)^(?:(?=[^#])([cmiw]*)([CDTS]?)([cmiw]*)#)?(.*)")


def open_orange(sheet: Source, options: ReadOptions, is_tab: bool) -> Source | None:
    """The table with the types and roles that its header declares, or None if it declares none."""
    first, names = sheet.first_block(), []
    if options.header is False or options.transpose or not len(first):
        return None
    if len(first) > 3 and _has_declarations(first, is_tab):
        kinds, roles = ([cell.strip() for cell in first.row(position)] for position in (1, 2))
        sheet.skip(first.rows[1:3])
    else:
        parts = [_PREFIXED.findall(name.strip())[0] for name in (first.row(0) if is_tab else ())]
        kinds, names = [kind.lower() for _, kind, _, _ in parts], [name.strip() for *_, name in parts]
        roles = [" ".join(before + after) for before, _, after, _ in parts]
        if not any(kinds + roles):
            return None
    source = find_table(sheet, replace(options, header=True, transpose=False))
    source.names[: len(names)] = [name or usual for name, usual in zip(names, source.names, strict=False)]
    levels = {j: _split(kind) for j, kind in enumerate(kinds) if " " in kind}
    source.declared_missing = {
        j: (source.missing_words | _MISSING).difference(levels.get(j, ())) for j in range(len(source.names))
    }
    source.categorical = frozenset(j for j, k in enumerate(kinds) if k in ("d", "discrete") or j in levels)
    source.numeric = frozenset(j for j, kind in enumerate(kinds) if kind in ("c", "continuous"))
    source.strings = frozenset(j for j, kind in enumerate(kinds) if kind in ("s", "string", "text"))
    source.metadata = source.strings | {j for j, role in enumerate(roles) if _UNUSED & _split(role)}
    return source


def _split(cell: str) -> set[str]:
    """The levels or roles that a cell lists. A backslash makes a space part of one."""
    return {part.replace("\\ ", " ") for part in re.split(r"(?<!\\) ", cell) if part}


def _has_declarations(block: Block, is_tab: bool) -> bool:
    """Whether the second and third rows can be types and roles, and hold something that data would not."""
    kinds, roles = ({cell.strip() for cell in block.row(position, most=100)} for position in (1, 2))
    if not all(" " in kind for kind in kinds - _WORDS - _LETTERS - {""}):  # a list of levels is a type too
        return False
    if not all("=" in role or _split(role) <= _ROLE_WORDS | _ROLE_LETTERS for role in roles):
        return False
    if kinds & _WORDS or any(_ROLE_WORDS & _split(role) for role in roles):
        return True
    return is_tab and (any("=" in role for role in roles) or bool(kinds & _LETTERS and "" in roles))
