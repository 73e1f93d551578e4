"""A table that is not in memory, condensed to the records that the disclosure rules look at.

Each combination of labels keeps its largest contributors, and everybody who is in another
combination too. The others become *crowds*, of which only the number and the sums are kept.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from reticent.core.arrays import Array, Bools, Ints, Words
from reticent.core.errors import InputError
from reticent.engine.hashing import hash_rows, part_of
from reticent.engine.pieces import Piece
from reticent.engine.table import LargeTable
from reticent.io.table import Table, group_codes
from reticent.tables.generalize.treatment import PERSON, person_column
from reticent.tables.large.people import by_people
from reticent.tabulation.io.records import (
    Counting,
    contributions,
    in_steps,
    scale_of,
    sizes_of,
    with_amounts,
)
from reticent.tabulation.io.variables import Amounts, Holders
from reticent.tabulation.methods.cell_key import Keying
from reticent.tabulation.rules import Rules

#: What work on a record takes at its peak, and for each of its labels and amounts.
_RECORD_BYTES, _FIELD_BYTES = 300, 40
#: The median amount is rounded up to so many binary digits, which only asks more of a hidden zero.
_MEDIAN_BITS = 12
_UNNAMED = 0


@dataclass(frozen=True)
class _Records:
    """The last axis of each array runs through them."""

    #: A line for each variable, and one for each figure.
    labels: Ints
    steps: Ints
    known: Bools
    people: Ints
    heads: Ints
    keys: Words
    #: Whether its people are in no other record.
    alone: Bools

    def __len__(self) -> int:
        return len(self.heads)

    def __add__(self, other: "_Records") -> "_Records":
        pairs = ((getattr(self, each.name), getattr(other, each.name)) for each in fields(self))
        return _Records(*(np.concatenate(pair, axis=-1) for pair in pairs))

    def merged(self, codes: Sequence[Ints], *, crowds: bool) -> "_Records":
        """One record for those with the same labels and codes: of one person, or of a crowd."""
        group, first = group_codes([*self.labels, *codes], len(self))

        def added(values: Array) -> Array:
            sums = np.zeros((*values.shape[:-1], len(first)), values.dtype)
            for total, line in zip(np.atleast_2d(sums), np.atleast_2d(values), strict=True):
                np.add.at(total, group, line)
            return sums

        one = _Records(*(getattr(self, each.name)[..., first] for each in fields(self)))
        one = replace(one, steps=added(self.steps), known=added(self.known.astype(np.int64)) > 0)
        return replace(one, heads=added(self.heads), keys=added(self.keys)) if crowds else one

    def condensed(self, ranks: int) -> "_Records":
        combination, _ = group_codes(list(self.labels), len(self))
        apart = ~self.alone
        for steps, known in zip(self.steps, self.known, strict=True):
            ranked = np.flatnonzero(known & self.alone & (self.heads == 1))
            ranked = ranked[np.argsort(-np.abs(steps[ranked]))]
            ranked = ranked[np.argsort(combination[ranked], kind="stable")]
            place = np.arange(len(ranked)) - combination[ranked].searchsorted(combination[ranked])
            apart[ranked[place < ranks]] = True
        # A crowd's amounts have one sign, so that the size of their sum is the sum of their sizes.
        signs = np.where(self.known, 1 + (self.steps < 0), 0)
        return self.merged([*signs, np.where(apart, np.cumsum(apart), 0)], crowds=True)


def contributing(table: Table, counting: Counting) -> LargeTable:
    """The rows that add to some figure."""
    assert isinstance(table, LargeTable)
    # A batch of blanks would not be taken for numbers.
    table = table.with_columns(
        [
            c.described(replace(c.entry, type=c.kind)) if c.name in counting.columns else c
            for c in table.columns
        ]
    )
    if not (counting.sums and all(table[name].missing.any() for name in counting.sums)):
        return table
    return table.where(lambda piece: with_amounts(piece.table(counting.sums), counting.sums))


def condensed(
    table: Table, variables: Sequence[str], counting: Counting, rules: Rules, keying: Keying | None
) -> tuple[Table, Holders, Words | None]:
    """The records as a table of their labels; who is behind them; and each person's key."""
    assert isinstance(table, LargeTable)
    for name in (name for name in variables if not table.is_listed(name)):
        table.require_memory(f"Tabulating so many different values of {name}")
    person = person_column(table)
    needed = [*variables, *counting.columns, *filter(None, [person])]
    table = table.select(dict.fromkeys([*needed, *(keying.columns if keying else ())]))
    plain = counting.kind(repeated=bool(person)) == "people"
    figures: Sequence[str | None] = [] if plain else counting.sums or [None]
    table.engine.begin("Adding up")
    table = table.kept() if figures else table
    if not len(table):
        raise InputError("The table has no rows to tabulate.")
    scales = [_scale(table, name, counting) for name in figures]
    # With several figures, a label's people are counted over all of them, which crowds would blur.
    ranks = max(
        2, rules.dominance[0] if rules.dominance else 0, rules.min_count * (len(scales) > 1)
    )
    record_bytes = _RECORD_BYTES + _FIELD_BYTES * (len(variables) + len(figures))

    def condense(piece: Piece) -> tuple[_Records, list[Counter[int]]]:
        rows, shape = piece.table(), (len(figures), len(piece))
        numbers = np.reshape([contributions(rows, name, counting) for name in figures], shape)
        pairs = zip(np.nan_to_num(numbers), scales, strict=True)
        steps = np.array([in_steps(line, scale.decimals) for line, scale in pairs], np.int64)
        people = rows[PERSON].codes if person else np.arange(len(piece))
        records = _Records(
            np.array([piece.codes(name) for name in variables]),
            steps.reshape(shape),
            ~np.isnan(numbers),
            people.astype(np.int64) + 1,
            np.ones(len(piece), np.int64),
            keying.keys(rows, people)[people] if keying else np.zeros(len(piece), np.uint64),
            np.ones(len(piece), bool),
        )
        if person:
            who = np.where(rows[PERSON].blank[people], _UNNAMED, records.people)
            records = replace(records, people=who).merged([who], crowds=False)
            alone = (np.bincount(records.people)[records.people] == 1) & (records.people > _UNNAMED)
            records = replace(records, alone=alone)
        return records.condensed(ranks), list(map(_by_size, steps))

    parts = _in_parts(table, keying, record_bytes + 4 * table.row_bytes)
    found, sizes, numbered, settled = None, [Counter[int]() for _ in figures], 0, 0
    for records, counted in (parts or table).gather(condense, by_part=parts is not None):
        people = np.where(records.people > _UNNAMED, records.people + numbered, _UNNAMED)
        records, numbered = replace(records, people=people), max(numbered, int(people.max()))
        found = records if found is None else found + records
        sizes = [total + more for total, more in zip(sizes, counted, strict=True)]
        if len(found) > 2 * settled:
            settled = len(found := found.condensed(ranks))
        if settled > table.engine.memory.rows_alone(record_bytes):
            table.require_memory("Tabulating so many cells, or people who are in several,")
    assert found is not None
    found = found.condensed(ranks)
    amounts = {
        name: replace(scale, steps=steps[known], known=known, median=_median(counts))
        for name, scale, steps, known, counts in zip(
            figures, scales, found.steps, found.known, sizes, strict=True
        )
    }
    _, first, of_row = np.unique(found.people, return_index=True, return_inverse=True)
    unnamed = _UNNAMED if (found.people == _UNNAMED).any() else None
    holders = Holders(of_row if person else None, found.heads, unnamed, amounts)
    lists = (c.with_cells(c.dictionary, np.arange(len(c.counts))) for c in table.columns)
    labels = Table([column.take(codes) for codes, column in zip(found.labels, lists, strict=False)])
    return labels, holders, (found.keys[first] if person else found.keys) if keying else None


def _in_parts(table: LargeTable, keying: Keying | None, row_bytes: int) -> LargeTable | None:
    """So that a person's rows come together, and so do people who are keyed by the same values."""
    if person_column(table):
        return by_people(table, row_bytes)
    if keying is None:
        return None
    parts = -(-len(table) // table.engine.memory.rows_in_part(row_bytes))
    return table.in_parts(lambda p: part_of(hash_rows(keying.values(p.table()), len(p)), parts))


def _scale(table: LargeTable, name: str | None, counting: Counting) -> Amounts:
    """A figure's decimal places, from all of its rows. It has no amounts yet."""

    def measure(rows: Table) -> tuple[float, int, int]:
        numbers = contributions(rows, name, counting)
        return *sizes_of(numbers[~np.isnan(numbers)]), rows[name].decimals if name else 0

    names = list(filter(None, [name, counting.weight]))
    found = list(table.select(names).each_part(measure)) if names else [(len(table), 0, 0)]
    gross, needed, places = zip(*found, strict=True)
    decimals, exact = scale_of(sum(gross), max(needed), name or counting.weight or "")
    return Amounts(np.zeros(0, np.int64), np.zeros(0, bool), decimals, exact, max(places))


def _by_size(steps: Ints) -> Counter[int]:
    sizes = np.abs(steps[steps != 0])
    shift = np.maximum(np.frexp(sizes)[1] - _MEDIAN_BITS, 0)
    rounded, counts = np.unique(-(-sizes >> shift) << shift, return_counts=True)
    return Counter(dict(zip(rounded.tolist(), counts.tolist(), strict=True)))


def _median(counts: Counter[int]) -> int | None:
    sizes = sorted(counts)
    below = np.cumsum([counts[size] for size in sizes])
    return sizes[np.searchsorted(below, below[-1] // 2, "right")] if sizes else None
