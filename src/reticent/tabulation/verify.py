"""Check a published table against its rows, with none of the code that protected it.

A cell is safe from an attacker if another table fits all that they know and differs there by the
protection distance. Such tables are solved for. Whoever has found some already may offer them;
each is tested here, and none is trusted.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.progress import progress
from reticent.tabulation.attacker import Alternative, Attacker, count_floors
from reticent.tabulation.published import Published
from reticent.tabulation.records import MISSING, OTHER, Records
from reticent.tabulation.rules import WHOLE_STEPS, Rules
from reticent.tabulation.truth import Truth, pool_distances, recount, zero_distance

OUTSIDER, INSIDER = "narrowed by an outsider", "narrowed by another cell's sole contributor"
POOLED = "whose sum with the other hidden ones of their line is sensitive, and can be narrowed"
UNDECIDED = "undecided"

_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Check:
    truth: Truth
    #: For each way of failing, how many cells or labels do.
    faults: Counter[str] = field(default_factory=Counter)


def check_rounding(
    published: Published, records: Records, rules: Rules, base: int, bases: int
) -> Check:
    truth = recount(published, records, rules)
    error = np.abs(published.values - truth.values)
    inner = published.numbers[(slice(-1),) * len(published.shape)]
    faults = {
        **rounding_faults(published, base),
        "rounded too far": int((error >= bases * base).sum() or (error[inner] >= base).sum()),
        "in need of a larger base": sum(d > base for d in truth.distances.values()),
        **_label_faults(published, truth, rules, records.public),
    }
    return Check(truth, +Counter(faults))


def rounding_faults(published: Published, base: int) -> dict[str, int]:
    return {
        "not a multiple of the base": int(((published.values % base > 0) | published.hidden).sum()),
        "not adding up": int(not published.adds_up()),
    }


def check_suppression(
    published: Published, records: Records, rules: Rules, offered: Iterable[Alternative] = ()
) -> Check:
    truth, hidden = recount(published, records, rules), published.hidden
    faults = +Counter(
        {
            "not as in the rows": int(((published.values != truth.values) & ~hidden).sum()),
            "sensitive, yet shown": sum(not hidden[cell] for cell in truth.distances),
            "seen to hold a whole group": whole_groups(
                published, truth.people, rules.sensitive, truth.sole
            ),
            **_label_faults(published, truth, rules, records.public),
        }
    )
    if hidden.any() and "not as in the rows" not in faults:
        ranges = _Ranges(published, records, rules, truth)
        faults.update(ranges.faults(offered))
        faults.update(ranges.pool_faults(pool_distances(published, records, rules)))
    return Check(truth, faults)


def _label_faults(
    published: Published, truth: Truth, rules: Rules, public: Sequence[str]
) -> dict[str, int]:
    rare = sum(
        label not in (OTHER, MISSING) and truth.people[cell] < rules.min_count
        for axis, name in enumerate(published.names)
        if name not in public
        for label, cell in zip(published.labels[axis][:-1], published.lines(axis)[-1], strict=False)
    )
    return {"labelled with too few people's value": int(rare)}


def whole_groups(
    published: Published, people: Ints, variables: Sequence[str], sole: Mapping[int, int]
) -> int:
    """Lines along these variables that show all their empty cells, and so their people's value.

    That takes one cell with people, leaving aside the cells of any one person in ``sole``.
    """
    found = 0
    for name in variables:
        cells = published.lines(published.names.index(name))[:, :-1]
        empty = people[cells] == 0
        shown = empty.any(1) & ~(empty & published.hidden[cells]).any(1)
        for line, gaps in zip(cells[shown], empty[shown], strict=True):
            holders = [sole.get(cell) for cell in line[~gaps].tolist()]
            found += 0 < len(set(holders)) <= 2 and holders.count(None) <= 1
    return found


class _Ranges:
    """Whether each sensitive cell's range reaches far enough, for every attacker."""

    def __init__(self, published: Published, records: Records, rules: Rules, truth: Truth) -> None:
        self._published, self._truth, self._counts = published, truth, records.amounts is None
        self._counts_people = self._counts and records.people is None
        self._distances = {c: d for c, d in truth.distances.items() if published.hidden[c]}
        zeros = published.hidden & truth.blank
        if zeros.any():
            reach = zero_distance(records, rules)
            self._distances |= dict.fromkeys(np.flatnonzero(zeros).tolist(), reach)
        self._floors: Floats = (
            count_floors(published, rules, records.public)
            if self._counts
            else np.full(len(zeros), 0 if truth.values.min() >= 0 else -np.inf)
        )
        self._attacker = Attacker(published, self._floors)
        self._columns = published.sums.tocsc()
        self._own: dict[int, list[int]] = defaultdict(list)
        for cell, person in truth.sole.items():
            if published.hidden[cell]:
                self._own[person].append(cell)
        #: For a cell and a direction: who could rule out every alternative seen so far.
        self._unfooled: dict[tuple[int, bool], set[int]] = {}

    def faults(self, offered: Iterable[Alternative]) -> Iterator[str]:
        for alternative in offered:
            self._consider(alternative)
        for done, cell in enumerate(self._distances):
            progress("Verifying", done / len(self._distances))
            if fault := self._fault(cell, True) or self._fault(cell, False):
                yield fault

    def pool_faults(self, pools: Iterable[tuple[int, int]]) -> Iterator[str]:
        """The sum of a line's hidden cells is as uncertain as its margin, and no more."""
        for margin, distance in pools:
            if not self._published.hidden[margin]:
                yield POOLED
                continue
            found = self._attacker.alternative(self._truth.values, margin, distance, [])
            if isinstance(found, str):
                yield POOLED if found == "ruled out" else UNDECIDED

    def _change(self, cell: int, up: bool) -> int:
        """A count of people need only seem large enough, and nothing need pass a floor."""
        distance = self._distances[cell]
        if up or self._counts_people or self._truth.blank[cell]:
            return distance * up
        return -int(min(distance, self._spare[cell]))

    @cached_property
    def _spare(self) -> Floats:
        """How far each cell can be asked to fall. For rows, as far as one part can on its own."""
        if not self._counts:
            return self._truth.values - self._floors
        own = np.maximum(self._truth.values - np.maximum(self._floors, 1), 0)
        spare = np.zeros(len(own))
        for cell in self._distances:
            spare[cell] = own[self._above(self._parts(cell))].min(0).max()
        return spare

    def _parts(self, cell: int) -> Ints:
        published = self._published
        place = zip(np.unravel_index(cell, published.shape), published.shape, strict=True)
        return np.ravel(published.numbers[tuple(slice(-1) if a == n - 1 else a for a, n in place)])

    def _above(self, parts: Ints) -> Ints:
        """A column for each of these inner cells, with itself and its margins."""
        shape = self._published.shape
        ends = zip(np.unravel_index(parts, shape), shape, strict=True)
        places = itertools.product(*((at, np.full_like(at, n - 1)) for at, n in ends))
        return np.array([self._published.numbers[place] for place in places])

    def _fault(self, cell: int, up: bool) -> str | None:
        if not (change := self._change(cell, up)):
            return None
        while True:
            person = None
            if (unfooled := self._unfooled.get((cell, up))) is not None:
                if not (threats := unfooled and self._threats(cell, up, unfooled)):
                    return None
                person = min(threats)
            known = [] if person is None else self._own[person]
            found = self._attacker.alternative(self._truth.values, cell, change, known)
            if found == "ruled out":
                return OUTSIDER if person is None else INSIDER
            if not isinstance(found, str):
                self._consider(found)
            if person in self._unfooled.get((cell, up), {person}):
                return UNDECIDED

    def _threats(self, cell: int, up: bool, people: set[int]) -> set[int]:
        """Not whom the cell describes, who knows it empty, or for a fall who knows a part."""
        truth, parts = self._truth, self._parts(cell)
        hidden = self._published.hidden[parts]
        held = parts[(truth.people[parts] > 0) & (hidden | ~truth.blank[parts])]
        if not (holders := {truth.sole.get(part) for part in held.tolist()}):
            return people - {truth.sole.get(c) for c in self._above(parts[hidden]).ravel().tolist()}
        return people if up and len(holders) > 1 else people - holders

    def _consider(self, alternative: Alternative) -> None:
        """Credit each cell in which the table differs enough, if it truly fits."""
        cells, changes = alternative
        whole, columns = (changes == np.rint(changes)).all(), self._columns
        entries = columns.indptr[cells, None] + np.arange(len(self._published.shape))
        line = np.unique(columns.indices[entries].ravel(), return_inverse=True)[1]
        gaps = np.bincount(line, (columns.data[entries] * changes[:, None]).ravel())
        below = self._floors[cells] - self._truth.values[cells] - changes
        error = max(np.abs(gaps).max(), below.max())
        if not self._published.hidden[cells].all():
            return
        knowers = {self._truth.sole[c] for c in cells.tolist() if c in self._truth.sole}
        for cell, change in zip(cells.tolist(), changes.tolist(), strict=True):
            if cell in self._distances and (need := abs(self._change(cell, change > 0))):
                slack = _TOLERANCE * need if need > WHOLE_STEPS else 0
                if (whole or slack) and error <= slack and abs(change) >= need - slack:
                    key = cell, change > 0
                    self._unfooled[key] = self._unfooled.get(key, knowers) & knowers
