"""The rows as a tabulation sees them: a label for each variable, a person, and an amount."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.core.errors import InputError, UsageError
from reticent.core.findings import counted
from reticent.io.table import Column, Table, group_codes

TOTAL, OTHER, MISSING, HIDDEN, VALUE = "Total", "(other)", "(missing)", "*", "value"
MAX_CELLS = 100_000
MAX_VARIABLES = 8

_LIKE_TOTAL = re.compile(r"total( \(category\))*", re.IGNORECASE)
#: Floats hold whole numbers exactly up to here.
_MOST_STEPS = 1e15


@dataclass(frozen=True)
class Variable:
    name: str
    #: Without the margin's.
    labels: Sequence[str]
    codes: Ints


@dataclass(frozen=True)
class Records:
    variables: Sequence[Variable]
    #: The variables whose labels are known to all, and so tell nothing.
    public: Sequence[str]
    #: None where each row is another person.
    people: Ints | None
    #: In steps of the last decimal place. None where rows are counted.
    amounts: Ints | None
    decimals: int
    notes: Sequence[str]

    def __len__(self) -> int:
        return len(self.variables[0].codes)

    @property
    def shape(self) -> tuple[int, ...]:
        """The margin comes last along each variable."""
        return tuple(len(variable.labels) + 1 for variable in self.variables)


def spell(text: str) -> str:
    """A category's label, which is never taken for the margin's."""
    return f"{text} (category)" if _LIKE_TOTAL.fullmatch(text) else text


def read_records(
    table: Table,
    names: Sequence[str],
    amount: str | None,
    people: Ints | None,
    min_count: int,
    public: Mapping[str, Sequence[str] | None],
) -> Records:
    """``public`` gives a variable its list of labels, or None if all that occur may be shown."""
    notes = list(table.notes)
    amounts, decimals = None, 0
    if amount is not None and len(table):
        known, amounts, decimals = _amounts(table[amount], notes)
        table = table.select(names).take(np.flatnonzero(known))
        people = None if people is None else people[known]
    if not len(table):
        raise InputError("The table has no rows to tabulate.")
    variables = [
        _variable(table[name], people, 1 if name in public else min_count, public.get(name), notes)
        for name in names
    ]
    records = Records(variables, list(public), people, amounts, decimals, notes)
    if (cells := math.prod(records.shape)) > MAX_CELLS:
        raise UsageError(
            f"That table has {cells:,} cells with its margins, past the limit of {MAX_CELLS:,}. "
            "Name fewer variables, or group their values first."
        )
    return records


def _amounts(column: Column, notes: list[str]) -> tuple[Bools, Ints, int]:
    if column.kind != "number":
        raise InputError(
            f"``sum``: {column.name} is not a column of numbers. Mend or blank the cells that hold "
            "anything else, or name another column."
        )
    numbers = column.numbers
    known = ~np.isnan(numbers)
    if blank := int((~known).sum()):
        notes.append(f"Left out {counted(blank, 'row')} with no {column.name}.")
    with np.errstate(over="ignore"):
        gross = max(float(np.abs(numbers[known]).sum()), 1)
    if gross >= _MOST_STEPS:
        raise InputError(f"``sum``: {column.name} adds up to over 15 digits. Use a larger unit.")
    decimals = min(column.decimals, int(math.log10(_MOST_STEPS / gross)))
    if decimals < column.decimals:
        notes.append(f"Rounded {column.name} to {counted(decimals, 'place')}, to add exactly.")
    return known, np.rint(numbers[known] * 10.0**decimals).astype(np.int64), decimals


def _variable(
    column: Column, people: Ints | None, least: int, listed: Sequence[str] | None, notes: list[str]
) -> Variable:
    """Labels that fewer than ``least`` people hold, or that are not listed, become one."""
    codes, values = column.codes, column.values
    if listed is None:
        held = codes if people is None else codes[group_codes([codes, people], len(codes))[1]]
        shown = (np.bincount(held) >= least) & ~column.blank
        order = np.argsort(column.value_numbers, kind="stable")
        listed = [spell(values[code]) for code in order[shown[order]].tolist()]
    places = {label: place for place, label in enumerate(dict.fromkeys(listed))}
    texts = [
        MISSING if gone else label if (label := spell(value)) in places else OTHER
        for value, gone in zip(values, column.blank.tolist(), strict=True)
    ]
    for label in (OTHER, MISSING):
        if label in texts:
            places.setdefault(label, len(places))
    if pooled := texts.count(OTHER) - (OTHER in values):
        notes.append(
            f"{column.name}: {counted(pooled, 'rare or unlisted label')} became {OTHER}. "
            "If anyone may know them, name the column in ``public_labels``."
        )
    if any(label.endswith(" (category)") and spell(label) != label for label in places):
        notes.append(f"{column.name} has a value called {TOTAL}, shown as '{spell(TOTAL)}'.")
    return Variable(column.name, list(places), np.array([places[t] for t in texts])[codes])
