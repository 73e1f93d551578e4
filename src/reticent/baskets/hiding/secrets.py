"""Secrets: one itemset, or one rule ``a b -> c``, a line. Errors give a line, never its items."""

import csv
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reticent.core.errors import InputError
from reticent.io.baskets.data import item_finder, item_name
from reticent.io.baskets.lines import SEPARATORS
from reticent.io.files import read_text

MOST_SECRETS = 10_000
MOST_CHARACTERS = 10_000

_ARROW = re.compile("==>|-->|->|=>|→|⇒")


@dataclass(frozen=True)
class Secret:
    """An itemset, or with a consequent a rule. An item that the baskets lack is -1."""

    line: int
    antecedent: tuple[int, ...]
    consequent: tuple[int, ...] = ()

    @property
    def items(self) -> tuple[int, ...]:
        return tuple(sorted({*self.antecedent, *self.consequent}))

    def named(self, items: Sequence[str]) -> list[list[str]]:
        """The secret as ``read_secrets`` takes it."""
        return [
            [items[code] for code in side] for side in (self.antecedent, self.consequent) if side
        ]


def read_secrets(source: Any, items: Sequence[str], separator: str) -> list[Secret]:
    """Read a file, or a list of lines, of lists of items, and of (antecedent, consequent) pairs."""
    is_file = isinstance(source, str | os.PathLike)
    entries = read_text(Path(source)).splitlines() if is_file else list(source)
    code_of = item_finder(items)
    secrets: dict[object, Secret] = {}
    for line, entry in enumerate(entries, 1):
        if isinstance(entry, str) and not entry.strip(" \t;,"):
            continue
        sides = [_side(side, code_of, separator) for side in _sides(entry, line)]
        shared = set(sides[0]).intersection(*sides[1:]) - {-1} if sides[1:] else ()
        if len(sides) > 2 or not all(sides) or shared:
            raise InputError(
                f"Line {line} of the secrets is neither an itemset nor a rule. A rule has one "
                "arrow, with other items on each side: a b -> c."
            )
        secrets.setdefault(
            line if -1 in sides[0] + sides[-1] else tuple(sides), Secret(line, *sides)
        )
        if len(secrets) > MOST_SECRETS:
            raise InputError(f"The secrets are past the limit of {MOST_SECRETS:,}.")
    if not secrets:
        raise InputError("There are no secrets. Give one itemset, or one rule a b -> c, a line.")
    return list(secrets.values())


def _sides(entry: Any, line: int) -> list[Any]:
    if isinstance(entry, str):
        if len(entry) > MOST_CHARACTERS:
            raise InputError(f"Line {line} of the secrets is over {MOST_CHARACTERS:,} characters.")
        return _ARROW.split(entry)
    parts = list(entry) if isinstance(entry, Iterable) else [entry]
    is_rule = all(isinstance(part, Iterable) and not isinstance(part, str) for part in parts)
    return parts if parts and is_rule else [parts]


def _side(side: Any, code_of: Callable[[str], int], separator: str) -> tuple[int, ...]:
    """Split as the baskets are split, unless another way leaves fewer items unknown."""
    splits = [side]
    if isinstance(side, str):
        text = " ".join(side.replace("\N{NO-BREAK SPACE}", " ").strip().splitlines())
        marks = dict.fromkeys([separator, *SEPARATORS, "|"])
        splits = [
            next(csv.reader([spelling], delimiter=mark, skipinitialspace=True))
            for spelling in (text, text.replace('"', ""), text.removeprefix("{").removesuffix("}"))
            for mark in marks
        ]
    readings = [[code_of(n) for item in split if (n := item_name(str(item)))] for split in splits]
    best = min(readings, key=lambda codes: codes.count(-1) / max(len(codes), 1))
    return tuple(sorted(set(best)))
