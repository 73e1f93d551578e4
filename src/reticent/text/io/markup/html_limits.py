"""Refuse a page before parsing it, if that would take time or memory by the square of its size."""

import re
from collections import Counter
from pathlib import Path

from reticent.core.errors import InputError

MOST_CHARACTERS = 128 << 20
MOST_TAGS = 3_000_000
MOST_DEPTH = 2000
#: A parser opens unclosed formatting again in every paragraph.
MOST_REOPENED = 300_000

_TAG = re.compile(r"<(/?)([a-zA-Z][^\s/<>]*+)[^<>]*+>")
_NEVER_DEEP = re.compile(
    "area|base|br|col|dd|dt|embed|hr|img|input|li|link|meta|option|p|param|source|tbody|track|wbr"
    "|path|circle|rect|line|polygon|polyline|use|stop"
)
_FORMATTING = re.compile("b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u")
#: The standard keeps no more copies of one tag than this.
_MOST_ALIKE = 3


def check_limits(source: str, name: str | Path) -> None:
    if len(source) > MOST_CHARACTERS or source.count("<") > MOST_TAGS:
        raise InputError(
            f"{name} is past the limit for HTML of {MOST_CHARACTERS >> 20} MB and {MOST_TAGS:,} "
            "tags. Split it."
        )
    if _is_too_deep(source):
        fault = f"nests its tags past the limit of {MOST_DEPTH:,} levels"
    elif _reopens_too_much(source):
        fault = "leaves more formatting tags unclosed than the limit"
    else:
        return
    raise InputError(f"{name} {fault}. Copy its text into a .txt file.")


def _is_too_deep(source: str) -> bool:
    unclosed: list[str] = []
    counts: Counter[str] = Counter()
    for match in _TAG.finditer(source):
        closes, tag = bool(match[1]), match[2].lower()
        # A new cell or row ends the one before it, with all that was left open there.
        ends = closes or (tag in ("td", "th", "tr") and counts[tag] >= counts["table"])
        while ends and counts[tag]:
            counts[last := unclosed.pop()] -= 1
            ends = last != tag
        if not (closes or _NEVER_DEEP.fullmatch(tag)):
            unclosed.append(tag)
            counts[tag] += 1
        if len(unclosed) > MOST_DEPTH:
            return True
    return False


def _reopens_too_much(source: str) -> bool:
    unclosed: dict[str, list[str]] = {}
    reopened = 0
    for match in _TAG.finditer(source):
        closes, tag = bool(match[1]), match[2].lower()
        if tag in ("td", "th"):
            unclosed.clear()
        elif not _FORMATTING.fullmatch(tag):
            reopened += sum(map(len, unclosed.values()))
        elif closes:
            del unclosed.get(tag, [])[-1:]
        elif unclosed.setdefault(tag, [])[-MOST_DEPTH:].count(match[0]) < _MOST_ALIKE:
            unclosed[tag].append(match[0])
        if reopened > MOST_REOPENED:
            return True
    return False
