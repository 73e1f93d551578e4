"""Cut a table into parts of similar rows, each of which fits in memory and meets the models."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from reticent.core.arrays import Bools, Ints, Words
from reticent.core.errors import GuaranteeError
from reticent.core.randomness import Randomness
from reticent.engine.draws import Draws, sample
from reticent.engine.engine import PART
from reticent.engine.hashing import hash_rows
from reticent.engine.pieces import Piece
from reticent.engine.table import Arrays, LargeTable
from reticent.io.table import Column, Table, group_codes
from reticent.privacy.hierarchy import Hierarchy
from reticent.privacy.models import Model
from reticent.tables.generalize.requirements import unreachable
from reticent.tables.generalize.treatment import PERSON, Treatment, person_column
from reticent.tables.large.census import as_whole, by_groups, count_rows, groups_in, passing
from reticent.tables.large.people import by_people
from reticent.tables.verify import group_table

SAMPLE_ROWS = 200_000
#: Each side of a cut holds at least this share of the rows.
_LEAST_SIDE = 0.15
_PART = "\0part"

#: The sides that lead to a region, from the whole table on.
Path = tuple[bool, ...]


@dataclass
class Cuts:
    #: For each region that is cut: a column and the last leaf of its lower side; None if at random.
    inner: dict[Path, tuple[str, int] | None] = field(default_factory=dict)
    parts: list[Path] = field(default_factory=list)

    def route(self, leaves: Mapping[str, Ints], luck: Words) -> Ints:
        part, waiting = np.empty(len(luck), np.int32), {Path(): np.arange(len(luck))}
        for path, cut in self.inner.items():
            rows = waiting.pop(path)
            upper = leaves[cut[0]][rows] > cut[1] if cut else _coin(luck[rows], path)
            waiting[(*path, False)], waiting[(*path, True)] = rows[~upper], rows[upper]
        for number, path in enumerate(self.parts):
            part[waiting[path]] = number
        return part


def _coin(luck: Words, path: Path) -> Bools:
    return np.not_equal(luck >> np.uint64(len(path) % 64) & np.uint64(1), 0)


@dataclass(frozen=True)
class _Cutter:
    """Chooses cuts on a sample.

    Where no clean cut leaves both sides able to meet the models, a random one does: it keeps each
    sensitive value's share.
    """

    lists: Table
    treatment: Treatment
    trees: Mapping[str, Hierarchy]
    whole: Mapping[Model, Column]
    #: The most that a part may be of the table.
    share: float
    #: The regions whose clean cut failed on the rows themselves.
    unclean: set[Path] = field(default_factory=set)

    def plan(self, rows: Table) -> Cuts:
        leaves = {
            name: tree.leaf_of_value[rows[name].places_in(self.lists[name])][rows[name].codes]
            for name, tree in self.trees.items()
        }
        checked = rows.select(name for name in rows.names if name not in self.trees)
        cuts, waiting = Cuts(), [(Path(), np.arange(len(rows)))]
        while waiting:
            path, region = waiting.pop()
            if len(region) <= max(self.share * len(rows), 1):
                cuts.parts.append(path)
                continue
            cuts.inner[path], upper = None, np.arange(len(region)) % 2 == 1
            for name, last in () if path in self.unclean else self._candidates(leaves, region):
                if self._sides_pass(checked.take(region), above := leaves[name][region] > last):
                    cuts.inner[path], upper = (name, last), above
                    break
            waiting += [((*path, True), region[upper]), ((*path, False), region[~upper])]
        return cuts

    def _candidates(self, leaves: Mapping[str, Ints], region: Ints) -> Iterator[tuple[str, int]]:
        """Each column's best cut, the best first: one that is even, with far-apart sides."""
        found = []
        for name, tree in self.trees.items():
            values, counts = np.unique(leaves[name][region], return_counts=True)
            below = np.cumsum(counts)[:-1] / len(region)
            nodes = tree.common(values[:-1], values[1:])
            evenness = np.minimum(below, 1 - below)
            merits = np.where(evenness >= _LEAST_SIDE, (tree.loss[nodes] + 1e-9) * evenness, 0)
            if merits.any():
                best = int(merits.argmax())
                last = tree.last[tree.paths[tree.level[nodes[best]] - 1, values[best]]]
                found.append((merits[best] * self.treatment.weights.get(name, 1), name, int(last)))
        return ((name, last) for _, name, last in sorted(found, reverse=True))

    def _sides_pass(self, rows: Table, upper: Bools) -> bool:
        """A sample says nothing of how many people a side has."""
        models = [m for m in self.treatment.models if m.protected]
        if not models:
            return True
        sides = rows.with_columns([*rows.columns, Column.from_codes(_PART, ["0", "1"], upper * 1)])
        groups = group_table(sides, [_PART], rows.names, person_column(rows))
        return all(passing(groups, model, [self.whole]).all() for model in models)


def partition(
    table: LargeTable,
    treatment: Treatment,
    trees: Mapping[str, Hierarchy],
    whole: Mapping[Model, Column],
    size: int,
    randomness: Randomness,
) -> tuple[LargeTable, int]:
    """The table with each row's part, of about ``size`` rows at most; and the number of parts."""
    table.engine.begin("Partitioning")
    posed = table.select(treatment.posed_columns(table))
    cutter = _Cutter(Table(posed.columns), treatment, trees, whole, size / len(table))
    rows = sample(posed, SAMPLE_ROWS, randomness)
    while True:
        cuts = rows.whole(cutter.plan)
        routed = _routed(table, cuts, trees, treatment.linked, Draws.of(randomness))
        if not (failing := _failing(routed, len(cuts.parts), treatment, whole)):
            return routed, len(cuts.parts)
        for path in (cuts.parts[number] for number in failing):
            if not (clean := [path[:n] for n in range(len(path)) if cuts.inner[path[:n]]]):
                raise _hopeless(posed, treatment)
            cutter.unclean.add(clean[-1])


def _routed(
    table: LargeTable,
    cuts: Cuts,
    trees: Mapping[str, Hierarchy],
    linked: bool,
    draws: Draws,
) -> LargeTable:
    """Where a person's rows are linked, all follow one of them."""
    person = person_column(table)

    def luck(piece: Piece) -> Words:
        if person:
            return hash_rows(piece.table([PERSON]), len(piece), salt=1)
        return draws(piece).words(len(piece))

    def route(piece: Piece) -> Arrays:
        leaves = {name: tree.leaf_of_value[piece.codes(name)] for name, tree in trees.items()}
        part = cuts.route(leaves, luck(piece))
        if not linked:
            return {PART: part}
        owner, first = group_codes([piece.column(PERSON).codes], len(piece))
        return {PART: part[first][owner]}

    table = by_people(table, 100 + 4 * table.row_bytes) if linked else table
    return table.marked(route, {PART: pa.int32()}, by_part=linked).kept()


def _failing(
    routed: LargeTable, parts: int, treatment: Treatment, whole: Mapping[Model, Column]
) -> list[int]:
    """The parts that would not meet the models even as one group."""
    numbers = Column.from_numbers(_PART, np.arange(parts, dtype=float)).weighted(
        np.ones(parts, int)
    )
    table = routed.adding(numbers.coded, [], lambda piece: piece.extra(PART))

    def failing(piece: Piece) -> list[int]:
        groups = groups_in(piece, [_PART])
        passes = np.all([passing(groups, model, [whole]) for model in treatment.models], axis=0)
        return list(map(int, groups.table[_PART].numbers[groups.first[~passes]]))

    counts = count_rows(table, [_PART, *treatment.checked_columns])
    return [n for found in by_groups(counts, [_PART]).gather(failing, by_part=True) for n in found]


def _hopeless(table: LargeTable, treatment: Treatment) -> GuaranteeError:
    for model in treatment.models:
        name = (*model.columns, *table.names)[0]
        if table.is_listed(name) and (error := unreachable(as_whole(table[name]), [model])):
            return error
    return GuaranteeError(
        f"A part of the table that fits in {table.engine.memory} cannot meet the models by itself. "
        "Raise ``memory``, or use ``method global``."
    )
