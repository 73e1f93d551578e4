"""The guarantee by brute force, from rows and published lines, with none of the product's code."""

import itertools
import math
from collections import Counter, defaultdict
from fractions import Fraction

import numpy as np
import pyarrow as pa
from scipy.optimize import Bounds, LinearConstraint, milp

import reticent

NAMES = ["a", "b", "c", "d"]


def rows_of(counts):
    """A row for each person of a table of counts: labels, person and amount."""
    places = [place for place, n in np.ndenumerate(np.array(counts)) for _ in range(n)]
    return [(tuple(f"x{at}" for at in place), who, 1) for who, place in enumerate(places)]


def frame(rows):
    labels, people, amounts = zip(*rows, strict=True)
    columns = dict(zip(NAMES, zip(*labels, strict=True), strict=False))
    return pa.table({**columns, "who": people, "amount": amounts})


def run(rows, **options):
    names = NAMES[: len(rows[0][0])]
    options = {"public_labels": names, "person": "who", "missing": "amount=none", **options}
    if "method" not in options:
        options.setdefault("sensitive", "none")
    return reticent.tabulate(frame(rows), rows=names[0], cols=names[1:], **options)


def cells_of(release):
    lines = list(zip(*(column.texts() for column in release.data.columns), strict=True))
    return {line[:-1]: None if line[-1] == "*" else Fraction(str(line[-1])) for line in lines}


def hidden_of(release):
    return {cell for cell, value in cells_of(release).items() if value is None}


def covers(cell, other):
    return all(mine in ("Total", theirs) for mine, theirs in zip(cell, other, strict=True))


class Oracle:
    """With the default rules: 5 people, and for sums p = 10% and a protection of 20%.

    A cell has an entry for each label of a row: that label, or "Total". ``cells`` lists those that
    the tables have; by default, all.
    """

    def __init__(self, rows, sums=False, cells=None):
        labels = [sorted(set(column)) for column in zip(*(row[0] for row in rows), strict=True)]
        self.inner = list(itertools.product(*labels))
        self.cells = cells or list(itertools.product(*([*part, "Total"] for part in labels)))
        self.sums, self.parts = sums, defaultdict(Counter)
        for place, who, amount in rows:
            for cell in itertools.product(*((label, "Total") for label in place)):
                self.parts[cell][who] += amount
        self.true = {cell: sum(self.parts[cell].values()) for cell in [*self.cells, *self.inner]}
        self.needs = {cell: need for cell in self.cells if (need := self._need([cell])[0]) > 0}
        self.atoms = [cell for cell in self.inner if self.parts[cell]]

    def _need(self, cells):
        """The distance, and whether the p% rule fails."""
        parts = sorted(sum((self.parts[cell] for cell in cells), Counter()).values(), reverse=True)
        if not parts or not self.sums:
            return 5 - len(parts) if parts else 0, False
        few = Fraction(sum(parts), 5) if len(parts) < 5 else 0
        lacking = Fraction(parts[0], 10) - sum(parts[2:])
        return math.ceil(max(few, lacking)), lacking > 0

    def end(self, hidden, cells, sign, known=(), tight=False):
        """The most, or with -1 the least, that the cells' sum can be, in whole numbers."""
        atoms = [*self.atoms, *(c for c in self.inner if c in hidden and not self.parts[c])]
        listed = [*self.cells, *known]
        free = [cell in hidden and cell not in known for cell in listed]
        least = [int(not self.sums and self.true[cell] > 0) for cell in listed]
        true = [self.true[cell] for cell in listed]
        matrix = [[covers(cell, atom) for atom in atoms] for cell in listed]
        fits = LinearConstraint(matrix, np.where(free, least, true), np.where(free, 10**6, true))
        shared = [tight and len(self.parts[atom]) > 1 for atom in atoms]
        floors = [
            max(self.parts[a].values()) if s else 0 for a, s in zip(atoms, shared, strict=True)
        ]
        goal = [-sign * any(covers(cell, atom) for cell in cells) for atom in atoms]
        found = milp(goal, constraints=fits, integrality=1, bounds=Bounds(floors, 10**6))
        return round(-sign * found.fun)

    def safe(self, hidden):
        if not set(self.needs) <= hidden:
            return False
        own = defaultdict(set, {None: set()})
        for cell in {*hidden, *self.atoms}:
            if len(self.parts[cell]) == 1:
                own[next(iter(self.parts[cell]))].add(cell)
        for known, (cell, need) in itertools.product(own.values(), self.needs.items()):
            if cell in known:
                continue
            true, tight = self.true[cell], self._need([cell])[1]
            if self.end(hidden, [cell], 1, known, tight) < true + need:
                return False
            if any(covers(cell, part) for part in known):
                continue
            fall = (
                need if self.sums else max(self.true[a] for a in self.atoms if covers(cell, a)) - 1
            )
            if self.end(hidden, [cell], -1, known) > true - fall:
                return False
        return not self.sums or all(
            self.end(hidden, pool, 1) >= sum(map(self.true.get, pool)) + need
            for pool in self._pools(hidden)
            if (need := self._need(pool)[0]) > 0
        )

    def _pools(self, hidden):
        for chosen in (self.needs, hidden):
            lines = defaultdict(list)
            for cell, k in itertools.product(chosen, range(len(self.inner[0]))):
                margin = (*cell[:k], "Total", *cell[k + 1 :])
                if margin != cell and margin in self.cells:
                    lines[k, margin].append(cell)
            yield from (pool for pool in lines.values() if len(pool) > 1)

    def fewest(self):
        """The size of the smallest safe pattern, growing every pattern by one cell at a time."""
        patterns = {frozenset(self.needs)}
        while not any(self._next(hidden) is None and self.safe(hidden) for hidden in patterns):
            patterns = {
                hidden | {cell}
                for hidden in patterns
                for cell in self._next(hidden) or self.cells
                if self.true[cell] and cell not in hidden
            }
        return len(patterns.pop())

    def _next(self, hidden):
        """A line with a lone hidden cell, which needs another."""
        lines = [(k, c[:k] + c[k + 1 :]) for c in sorted(hidden) for k in range(len(c))]
        lone = ((k, rest) for k, rest in lines if lines.count((k, rest)) == 1)
        return next(([c for c in self.cells if c[:k] + c[k + 1 :] == r] for k, r in lone), None)
