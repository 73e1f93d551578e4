"""Read a model's formula, in the part of R's notation that needs no code to be run."""

import re
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

from reticent.core.errors import UsageError
from reticent.io.table import Table

Change = Literal["", "category", "log", "square"]

_CALLS: dict[str, Change] = {
    r"(?:C|factor|as\.factor)\((.+)\)": "category",
    r"(?:np\.)?log\((.+)\)": "log",
    r"I\((.+?)\s*(?:\^|\*\*)\s*2\s*\)": "square",
}
_SURVIVAL = re.compile(r"Surv\((.+)\)")
#: Names in backticks and whole calls, inside which no sign divides terms.
_WHOLE = r"`[^`]*`|\((?:`[^`]*`|[^()`])*\)"
_MOST_CROSSED = 4
_HOW = (
    'Write it as "y ~ a + b" or "Surv(time, event) ~ a + b". A term is a column, C(a), log(a), '
    "I(a^2), a:b or a*b."
)


@dataclass(frozen=True)
class Variable:
    column: str
    change: Change = ""


@dataclass(frozen=True)
class Formula:
    text: str
    #: The outcome; for a Cox model, the time and the event.
    outcomes: tuple[Variable, ...]
    #: Each term is the product of its variables.
    terms: tuple[tuple[Variable, ...], ...]


def read_formula(text: str, table: Table) -> Formula:
    sides = _split(text, "~")
    if len(sides) != 2:
        raise UsageError(f"``analysis`` needs one ~. {_HOW}")
    survival = _SURVIVAL.fullmatch(sides[0])
    names = _split(survival[1], ",") if survival else sides[:1]
    if survival and len(names) != 2:
        raise UsageError(f"``analysis``: Surv takes a time and an event. {_HOW}")
    outcomes = tuple(_variable(name, table) for name in names)
    terms: list[tuple[Variable, ...]] = []
    for part in _split(sides[1], "+"):
        if part == ".":
            used = [outcome.column for outcome in outcomes]
            terms += [(Variable(name),) for name in table.names if name not in used]
        elif part != "1":
            terms += _crossed(part, table)
    if not terms:
        raise UsageError(f"``analysis`` has nothing after the ~. {_HOW}")
    return Formula(text, outcomes, tuple(sorted(dict.fromkeys(terms), key=len)))


def _crossed(part: str, table: Table) -> list[tuple[Variable, ...]]:
    """``a*b`` stands for ``a + b + a:b``."""
    factors = [[_variable(name, table) for name in _split(f, ":")] for f in _split(part, "*")]
    if sum(map(len, factors)) > _MOST_CROSSED:
        raise UsageError(f"``analysis`` crosses at most {_MOST_CROSSED} columns in one term.")
    subsets = (s for size in range(len(factors)) for s in combinations(factors, size + 1))
    return [tuple(variable for factor in subset for variable in factor) for subset in subsets]


def _variable(text: str, table: Table) -> Variable:
    change: Change = ""
    for pattern, meaning in _CALLS.items():
        if not change and (call := re.fullmatch(pattern, text)):
            text, change = call[1].strip(), meaning
    name = text.strip("`")
    if name not in table.names and (not name or re.search(r"[(|^/]|\s-|-\s", text)):
        raise UsageError(f"``analysis`` cannot read '{text}'. {_HOW}")
    return Variable(table.find_one(name, "``analysis``"), change)


def _split(text: str, sign: str) -> list[str]:
    marked = re.sub(rf"{_WHOLE}|({re.escape(sign)})", lambda m: "\0" if m[1] else m[0], text)
    return [part.strip() for part in marked.split("\0")]
