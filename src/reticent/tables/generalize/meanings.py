"""What a set or a label may tell the recipient about the values under it.

Listing them would publish what generalizing hid. So a list names only values that a cell shows
anyway, and categories that several people hold. The rest become rounded ends, a prefix, or
"others". Every method's cells pass through here, in memory and out of core.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from itertools import chain, count, takewhile
from typing import Any

import numpy as np

from reticent.io.table import MISSING, Column
from reticent.privacy.cells import NUMBER_OR_DATE, parse_cell, range_cell, set_cell
from reticent.privacy.labels import number_in
from reticent.privacy.schemes import LEAST_NAMED, MAX_DECIMALS, grid_of, round_width
from reticent.tables.generalize.job import Job
from reticent.tables.generalize.labels import Labelled, merge_meanings

#: Ends are rounded outwards by up to about one such part of the distance between them.
_PARTS = 10
_DAYS_IN_MONTH = 30.5


def discreet(job: Job, name: str, labelled: Labelled) -> Labelled:
    """A quasi-identifier's groups, with cells and meanings that are safe to share."""
    labelled = _described(job, name, labelled)
    return job.recodings[name].relabelled(labelled) if name in job.recodings else labelled


def _described(job: Job, name: str, labelled: Labelled) -> Labelled:
    used = np.flatnonzero(np.bincount(labelled.codes)).tolist()
    read = {labelled.cells[n]: parse_cell(labelled.cells[n], labelled.meanings) for n in used}
    sets = {text: cell for text, cell in read.items() if cell.kind == "set" and not cell.box}
    if not sets:
        return labelled
    shown = {cell.values[0].casefold() for cell in read.values() if cell.kind == "value"}
    people = job.source.once_each(job.table, name, job.people)
    describer = _Describer(people, shown, postcode=job.source.roles[name].type == "postcode")
    respelled, taken = {}, set(read)
    meanings = [{text: meaning for text, meaning in labelled.meanings.items() if text not in sets}]
    for text, cell in sets.items():
        meaning = describer.meaning(cell.values)
        if parse_cell(text).kind == "set" and parse_cell(text) != parse_cell(text, {text: meaning}):
            respelled[text] = _unused(_spelled(meaning), taken)
            taken.add(respelled[text])
        if parse_cell(respelled.get(text, text)) != parse_cell(text, {text: meaning}):
            meanings.append({respelled.get(text, text): meaning})
    cells = [respelled.get(text, text) for text in labelled.cells]
    return replace(labelled, cells=cells, meanings=merge_meanings(meanings))


def _spelled(meaning: dict[str, Any]) -> str:
    """The cell that takes a set's place."""
    values = meaning.get("values", [])
    if "range" in meaning:
        return set_cell([*values, meaning["range"]]) if values else str(meaning["range"])
    if "prefix" in meaning:
        return f"{meaning['prefix']}*"
    return set_cell(values, others="others" in meaning)


def _unused(cell: str, taken: set[str]) -> str:
    """Two sets that were spelled alike would make their groups one."""
    spellings = chain([cell], (f"[set {number}]" for number in count(1)))
    return next(spelling for spelling in spellings if spelling not in taken)


class _Describer:
    def __init__(self, people: Column, shown: set[str], postcode: bool) -> None:
        self.people, self.shown, self.postcode = people, shown | MISSING, postcode
        self.holders: Counter[str] = Counter()
        for value, holders in zip(people.values, people.counts.tolist(), strict=True):
            self.holders[value.casefold()] += holders

    @cached_property
    def numbers(self) -> Column | None:
        """The column's numbers or dates, unless most of its values are words."""
        values = self.people.values
        numbers = Column.from_texts("", [v for v in values if NUMBER_OR_DATE.fullmatch(v)])
        mostly = self.people.kind != "text" or 2 * len(numbers) > len(values)
        return numbers if mostly and numbers.kind != "text" else None

    def meaning(self, members: Sequence[str]) -> dict[str, Any]:
        unshown = [member for member in members if member.casefold() not in self.shown]
        if self.postcode and unshown:
            # Without its last character, even one postcode is not spelled out.
            if prefix := _common_prefix([member[:-1] for member in members]):
                return {"prefix": prefix}
            return _listing(members, unshown)
        if self.numbers is not None and not all(map(_is_word, unshown)):
            ends = self._ends([member for member in members if not _is_word(member)], self.numbers)
            words = [member for member in members if _is_word(member)]
            return {"range": ends, **(self._categories(words) if words else {})}
        return self._categories(members)

    def _categories(self, members: Sequence[str]) -> dict[str, Any]:
        folded = {member: member.casefold() for member in members}
        unshown = [member for member in members if folded[member] not in self.shown]
        return _listing(members, [m for m in unshown if self.holders[folded[m]] < LEAST_NAMED])

    def _ends(self, members: Sequence[str], numbers: Column) -> str:
        ends = min(members, key=number_in), max(members, key=number_in)
        low, high = map(number_in, ends)
        if numbers.kind == "date":
            return _period(ends, (high - low) / _PARTS / _DAYS_IN_MONTH)
        unit = Decimal(10) ** -numbers.decimals
        # A short run of common whole numbers, such as grades 1 to 3, has no rounder ends.
        common = all(self.holders[end] >= LEAST_NAMED for end in ends)
        if unit == 1 and 0 < high - low < _PARTS and common:
            return range_cell(*ends)
        least = max((high - low or abs(high)) / _PARTS, 5 * float(unit))
        step = Decimal(repr(round_width(least)))
        first, last = (math.floor(Decimal(repr(end)) / step) * step for end in (low, high))
        last += step - unit if numbers.decimals <= MAX_DECIMALS else step
        return range_cell(f"{first.normalize():f}", f"{last.normalize():f}")


def _period(ends: Sequence[str], least_months: float) -> str:
    """From the start of a month, a quarter or a year to the end of one."""
    step = next((months for months in (1, 3) if months >= least_months), 12)
    cells, name = grid_of({"kind": "dates"}, Column.from_texts("", ends))
    first, last = (name(step, int(cell), 0) for cell in (cells(step).min(), cells(step).max()))
    return f"{first.partition('..')[0]}..{last.partition('..')[2]}"


def _common_prefix(texts: Sequence[str]) -> str:
    pairs = zip(min(texts), max(texts), strict=False)
    return "".join(letter for letter, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _is_word(text: str) -> bool:
    return math.isnan(number_in(text))


def _listing(members: Sequence[str], unnamed: Sequence[str]) -> dict[str, Any]:
    if not unnamed:
        return {"values": list(members)}
    hidden = set(unnamed)
    return {"values": [member for member in members if member not in hidden], "others": True}
