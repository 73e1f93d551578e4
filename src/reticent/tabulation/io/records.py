"""The rows as tables see them: who contributes how much to each atom.

An atom is a combination of one leaf of every axis. Every cell of every table is a sum of atoms.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.core.errors import InputError, UsageError
from reticent.core.findings import counted
from reticent.io.spelling.codes import ask_about_codes
from reticent.io.table import Column, Table, group_codes
from reticent.tabulation.io.axes import Axis, Shape
from reticent.tabulation.io.hierarchies import Hierarchy
from reticent.tabulation.io.variables import Amounts, Holders, place_rows

#: What a cell holds: a count of people or of their rows, or a sum of weights or of amounts.
Kind = Literal["people", "rows", "weights", "sum"]

#: Floats hold whole numbers exactly up to here.
_MOST_STEPS, _MOST_PLACES = 1e15, 16
#: A spreadsheet's sums end in noise of about this relative size, which is no decimal place.
_FLOAT_NOISE = 4e-15


@dataclass(frozen=True)
class Counting:
    """The columns that say what the cells hold."""

    sums: Sequence[str] = ()
    weight: str | None = None
    #: In a table that is already counted: its contributors, and its largest contributions.
    counts: str | None = None
    largest: Sequence[str] = ()

    @property
    def columns(self) -> list[str]:
        return [*self.sums, *filter(None, (self.weight, self.counts)), *self.largest]

    def same_figures(self, other: "Counting") -> bool:
        mine, theirs = (
            [name.casefold() for name in (*each.sums, each.weight or "")] for each in (self, other)
        )
        return mine == theirs

    def kind(self, *, repeated: bool) -> Kind:
        """``repeated``: whether some person has several rows."""
        if self.sums:
            return "sum"
        if self.weight:
            return "weights"
        return "rows" if repeated else "people"


@dataclass(frozen=True)
class Measure:
    """One figure of every cell. Each array has an entry for each record."""

    kind: Kind
    decimals: int
    atoms: Ints
    people: Ints
    #: In steps of the last decimal place.
    amounts: Ints
    #: Above 1, the record is a crowd: so many people, none of them among the largest.
    heads: Ints
    #: False where the amounts had to be rounded to whole steps.
    exact: bool = True
    #: Who the rows with a blank id are taken for. They may be anyone's, so they add nobody.
    unnamed: int | None = None
    #: As in ``Amounts``.
    places: int = 0
    median: int | None = None

    @classmethod
    def together(cls, measures: Sequence["Measure"]) -> "Measure":
        """The contributors to any of them."""
        arrays = zip(*((m.atoms, m.people, m.amounts, m.heads) for m in measures), strict=True)
        atoms, people, amounts, heads = map(np.concatenate, arrays)
        return cls("sum", 0, atoms, people, amounts, heads, unnamed=measures[0].unnamed)

    @property
    def counts(self) -> bool:
        return self.kind in ("people", "rows")


@dataclass(frozen=True)
class Records:
    shapes: Sequence[Shape]
    #: Those of all the shapes, each once.
    axes: Sequence[Axis]
    #: A row for each atom that holds someone: its leaf on each axis.
    atoms: Ints
    atom_of_row: Ints
    measures: Sequence[Measure]


def read_records(
    table: Table,
    shapes: Sequence[Shape],
    counting: Counting,
    holders: Holders,
    hierarchies: Mapping[str, Hierarchy],
    notes: list[str],
) -> Records:
    axes = list(dict.fromkeys(axis for shape in shapes for axis in shape.axes))
    if math.prod(map(len, axes)) >= 2**62:
        raise UsageError("These tables have too many variables between them. Link fewer at once.")
    places = [place_rows(table, axis, hierarchies) for axis in axes]
    for axis, place in zip(axes, places, strict=True):
        if place.min() < 0:
            raise InputError(
                f"A published table was not made from these rows: it has no label for some of "
                f"their {axis.columns[-1]}. If it groups them, pass ``hierarchies``."
            )
    of_row, first = group_codes(places, len(table))
    atoms = np.column_stack([place[first] for place in places])
    names: Sequence[str | None] = counting.sums or [None]
    measures = [_measure(table, name, counting, holders, of_row, notes) for name in names]
    return Records(shapes, axes, atoms, of_row, measures)


def _measure(
    table: Table,
    name: str | None,
    counting: Counting,
    holders: Holders,
    atoms: Ints,
    notes: list[str],
) -> Measure:
    kind = counting.kind(repeated=holders.of_row is not None)
    if kind == "people":
        heads = holders.count(atoms)
        every = np.arange(len(heads))
        return Measure(kind, 0, every, every, heads, heads)
    if (own := holders.amounts.get(name)) is None:
        numbers = contributions(table, name, counting)
        known = ~np.isnan(numbers)
        decimals, exact = scale_of(*sizes_of(numbers[known]), name or counting.weight or "")
        places = table[name].decimals if name else 0
        own = Amounts(in_steps(numbers[known], decimals), known, decimals, exact, places)
    known, amounts = own.known, own.steps
    if not (own.exact or counting.weight):
        notes.append(f"Rounded {name} to {counted(own.decimals, 'place')}, to add exactly.")
    people = np.arange(len(table)) if holders.of_row is None else holders.of_row
    heads = np.ones_like(amounts) if holders.heads is None else holders.heads[known]
    measure = Measure(kind, own.decimals, atoms[known], people[known], amounts, heads, own.exact)
    measure = replace(measure, unnamed=holders.unnamed, places=own.places, median=own.median)
    if not counting.counts:
        return measure
    unit = 10.0**own.decimals
    largest = [numbers_of(table[c], "largest")[known] * unit for c in counting.largest]
    atoms, amounts, heads = _from_counted(measure.atoms, heads, amounts, largest)
    return replace(measure, atoms=atoms, people=np.arange(len(atoms)), amounts=amounts, heads=heads)


def contributions(table: Table, name: str | None, counting: Counting) -> Floats:
    """What each row adds to the sum of this column, or to a count. NaN where it is blank."""
    numbers = np.ones(len(table)) if name is None else numbers_of(table[name], "sum")
    return numbers * _weights(table[counting.weight]) if counting.weight else numbers


def numbers_of(column: Column, option: str) -> Floats:
    """NaN where blank."""
    if column.kind != "number" or column.strays.any():
        raise InputError(
            f"``{option}``: {column.name} is not a column of numbers. Mend or blank the cells that "
            "hold anything else, or name another column."
        )
    return column.numbers


def check_sums(table: Table, sums: Sequence[str], notes: list[str]) -> None:
    for name in sums:
        numbers_of(column := table[name], "sum")
        ask_about_codes(column)
        if blank := column.rows_with(column.stock_missing):
            notes.append(f"Left out {counted(blank, 'row')} with no {name}.")


def with_amounts(table: Table, sums: Sequence[str]) -> Bools:
    """The rows that contribute to some sum."""
    kept = np.full(len(table), not sums)
    for name in sums:
        kept |= ~np.isnan(numbers_of(table[name], "sum"))
    return kept


def _weights(column: Column) -> Floats:
    weights = numbers_of(column, "sampling_weight")
    if not (weights > 0).all():
        raise InputError(
            f"``sampling_weight``: {column.name} is blank, zero or negative in some rows. Give "
            "each a weight, or leave it out."
        )
    return weights


def sizes_of(numbers: Floats) -> tuple[float, int]:
    """The sum of their sizes, and the decimal places that they need, if floats can hold those."""
    with np.errstate(over="ignore", invalid="ignore"):
        gross = float(np.abs(numbers).sum())
        for decimals in range(_MOST_PLACES):
            scaled = numbers * 10.0**decimals
            if (np.abs(scaled - np.rint(scaled)) <= _FLOAT_NOISE * np.abs(scaled)).all():
                return gross, decimals
    return gross, _MOST_PLACES


def scale_of(gross: float, needed: int, name: str) -> tuple[int, bool]:
    """The decimal place of a step, and whether no number needs a finer one."""
    if gross >= _MOST_STEPS:
        raise InputError(f"{name} adds up to over 15 digits. Use a larger unit.")
    most = int(math.log10(_MOST_STEPS / max(gross, 1)))
    return min(needed, most), needed <= most


def in_steps(numbers: Floats, decimals: int) -> Ints:
    return np.rint(numbers * 10.0**decimals).astype(np.int64)


def _from_counted(
    atoms: Ints, heads: Ints, totals: Ints, largest: Sequence[Floats]
) -> tuple[Ints, Ints, Ints]:
    """Each line as its largest contributors and a crowd: their atoms, amounts and heads.

    Whatever the line leaves open is taken at its worst: the next contributor is as large as can be.
    """
    if largest and (totals < 0).any():
        raise InputError(
            "A counted table cannot show who dominates a negative total. Use its rows."
        )
    records = []
    left, ceiling = totals, np.abs(totals)
    for rank in range(len(largest) + 1 if largest else 0):
        part = most = np.minimum(ceiling, left)
        if rank < len(largest):
            given = np.rint(np.where(np.isnan(largest[rank]), most, largest[rank]))
            if ((given < 0) | (given > most + 1 + rank))[heads > 0].any():
                raise InputError(
                    "``largest``: a contribution is negative, or more than the one before it or "
                    "than its line's total. Name the columns in order, the largest first."
                )
            part = np.minimum(given.astype(np.int64), most)
        part = np.where(heads > 1, part, 0)
        records.append((atoms[heads > 1], part[heads > 1], np.ones_like(heads[heads > 1])))
        left, ceiling, heads = left - part, part, np.where(heads > 1, heads - 1, heads)
    records.append((atoms, left, heads))
    atoms, amounts, heads = map(np.concatenate, zip(*records, strict=True))
    return atoms, amounts, heads
