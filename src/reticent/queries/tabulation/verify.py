"""Check a published table against its rows, with none of the code that protected it.

A cell is safe from an attacker if another table fits all that they know and differs there by the
protection distance. Such tables are solved for. Whoever has found some already may offer them;
each is tested here, and none is trusted.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.progress import progress
from reticent.queries.tabulation.attacker import Alternative, Attacker, count_floors
from reticent.queries.tabulation.published import Published
from reticent.queries.tabulation.records import MISSING, OTHER, Records
from reticent.queries.tabulation.rules import WHOLE_STEPS, Rules
from reticent.queries.tabulation.truth import Truth, recount, zero_distance

OUTSIDER, INSIDER = "narrowed by an outsider", "narrowed by another cell's sole contributor"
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
            "seen to hold a whole group": whole_groups(published, truth.people, rules.sensitive),
            **_label_faults(published, truth, rules, records.public),
        }
    )
    if hidden.any() and "not as in the rows" not in faults:
        faults.update(_Ranges(published, records, rules, truth).faults(offered))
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


def whole_groups(published: Published, people: Ints, variables: Sequence[str]) -> int:
    """Lines along these variables that have one cell with people, and show all others as empty."""
    found = 0
    for name in variables:
        cells = published.lines(published.names.index(name))[:, :-1]
        empty = people[cells] == 0
        certain = ((~empty).sum(1) == 1) & ~(empty & published.hidden[cells]).any(1)
        found += int(certain.sum()) * (cells.shape[1] > 1)
    return found


class _Ranges:
    """Whether each sensitive cell's range reaches far enough, for every attacker."""

    def __init__(self, published: Published, records: Records, rules: Rules, truth: Truth) -> None:
        self._published, self._truth, self._counts = published, truth, records.amounts is None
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

    def _change(self, cell: int, up: bool) -> int:
        """Counts need only seem large enough, and nothing need fall below its floor."""
        distance = self._distances[cell]
        if up or self._counts or self._truth.blank[cell]:
            return distance * up
        return -int(min(distance, self._truth.values[cell] - self._floors[cell]))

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
        """Not the one person whom the cell describes, nor for a fall anyone who knows a part."""
        published, truth = self._published, self._truth
        place = zip(np.unravel_index(cell, published.shape), published.shape, strict=True)
        parts = np.ravel(published.numbers[tuple(slice(-1) if a == n - 1 else a for a, n in place)])
        parts = parts[(truth.people[parts] > 0) & (published.hidden[parts] | ~truth.blank[parts])]
        holders = {truth.sole.get(part) for part in parts.tolist()}
        if not holders:
            return set()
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
