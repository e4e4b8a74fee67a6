"""Names and labels: when two spellings mean the same thing, and how messages quote them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_INVISIBLE = dict.fromkeys([0, 0x200B, 0xFEFF])
_AS_TYPED = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014", "''\"\"---")  # undoes autocorrection


def tidy(text: str) -> str:
    """The text without stray spaces or invisible marks, and with its accents composed."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def key(text: Any) -> str:
    """What spellings share that differ only in case, spaces, width, curly punctuation or a final period."""
    return unicodedata.normalize("NFKC", tidy(str(text))).translate(_AS_TYPED).casefold().removesuffix(".")


def quoted(values: Iterable[Any], most: int = 8) -> str:
    """The first few values, quoted and kept short, for a message."""
    texts = [str(value) for value in values]
    shown = [f"'{text}'" if len(text) <= 60 else f"'{text[:57]}...'" for text in texts[:most]]
    return ", ".join(shown) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def counted(count: int, noun: str) -> str:
    """``1 row``, ``2 rows``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rows_named(numbers: Iterable[int], most: int = 8, noun: str = "row") -> str:
    """``row 3``, or ``rows 3, 7 and 2 more``."""
    listed = list(numbers)
    return f"{noun}{'' if len(listed) == 1 else 's'} " + quoted(listed, most).replace("'", "")


def listed(entries: Any, known: Iterable[Any]) -> list[str]:
    """One entry or several, each of which may list more with commas between them, unless it is ``known``."""
    texts = list(
        map(str, entries if isinstance(entries, Iterable) and not isinstance(entries, str) else [entries])
    )
    keys = set(map(key, known)) if any("," in text for text in texts) else set()
    return [part for text in texts for part in ([text] if key(text) in keys else text.split(","))]


def match(wanted: Iterable[Any], available: Sequence[Any]) -> list[list[int]]:
    """For each wanted name, where ``available`` has it: spelled exactly so, or else with the same `key`."""
    exact, loose = defaultdict(list), defaultdict(list)
    for position, name in enumerate(available):
        exact[str(name)].append(position)
        loose[key(name)].append(position)
    names = [str(name) for name in wanted]
    claimed = set(names)
    return [
        exact.get(name) or [p for p in loose.get(key(name), []) if str(available[p]) not in claimed]
        for name in names
    ]


def locate(wanted: Sequence[Any], available: Sequence[Any]) -> list[int]:
    """The position of each wanted column, or an error naming those that are missing or doubled."""
    found = match(wanted, available)
    if missing := [name for name, positions in zip(wanted, found, strict=True) if not positions]:
        raise ValueError(
            f"The table has no column {quoted(missing)}. Its columns are {quoted(available, 20)}."
        )
    if repeated := {tuple(places): name for name, places in zip(wanted, found, strict=True) if places[1:]}:
        raise ValueError(_repeated_names(repeated))
    return [positions[0] for positions in found]


def _repeated_names(repeated: Mapping[tuple[int, ...], Any], most: int = 100) -> str:
    """The message for names that several columns share, given by those columns' positions."""
    shown = [
        (quoted(place + 1 for place in places[:-1]).replace("'", "") + f" and {places[-1] + 1}", name)
        for places, name in list(repeated.items())[:most]
    ]
    (columns, name), *others = shown
    message = f"Columns {columns} have the same name, '{name}'."
    if others:
        message += " So do " + "; ".join(f"{columns}, '{name}'" for columns, name in others)
        message += (
            f"; and those of {counted(len(repeated) - most, 'more name')}." if len(repeated) > most else "."
        )
    return f"{message} Give each column a name of its own."


def spelling_groups(counts: Mapping[str, int]) -> list[list[str]]:
    """The sets of values that share a `key`, each from the most to the least frequent."""
    groups = defaultdict(list)
    for value in sorted(counts, key=lambda value: -counts[value]):
        groups[key(value)].append(value)
    return [group for group in groups.values() if len(group) > 1]


def case_has_meaning(group: Sequence[str], counts: Mapping[str, int]) -> bool:
    """Whether spellings that share a key look like codes (``AA``, ``Aa``; ``hid``, ``hId``), not slips."""
    shared = key(group[0])
    if re.fullmatch(r"(([a-z])/?\2)+", shared):
        return True
    irregular = any(value not in (value.lower(), value.upper(), value.title()) for value in group)
    is_code = len(shared) == 1 or (irregular and len(shared) <= 4)
    return is_code and 4 * counts[group[1]] >= counts[group[0]]
