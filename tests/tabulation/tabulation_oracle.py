"""The guarantee by brute force, from rows and published lines, with none of the product's code."""

import itertools
import math
from collections import defaultdict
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
    options = {"public_labels": names, "person": "who", **options}
    if "method" not in options:
        options.setdefault("sensitive", "none")
    return reticent.tabulate(frame(rows), rows=names[0], cols=names[1:], **options)


def cells_of(release):
    lines = [tuple(line.values()) for line in release.table.to_pylist()]
    return {line[:-1]: None if line[-1] == "*" else Fraction(str(line[-1])) for line in lines}


def hidden_of(release):
    return {cell for cell, value in cells_of(release).items() if value is None}


def covers(cell, other):
    return all(mine in ("Total", theirs) for mine, theirs in zip(cell, other, strict=True))


class Oracle:
    """With the default rules: 5 people, and for sums p = 10% and a protection of 20%."""

    def __init__(self, rows, sums=False):
        labels = [sorted(set(column)) for column in zip(*(row[0] for row in rows), strict=True)]
        self.inner = list(itertools.product(*labels))
        self.cells = list(itertools.product(*([*part, "Total"] for part in labels)))
        self.sums, self.parts = sums, {cell: defaultdict(int) for cell in self.cells}
        for place, who, amount in rows:
            for cell in itertools.product(*((label, "Total") for label in place)):
                self.parts[cell][who] += amount
        self.true = {cell: sum(parts.values()) for cell, parts in self.parts.items()}
        self.matrix = {c: [int(covers(c, i)) for i in self.inner] for c in self.cells}
        self.needs = {cell: need for cell in self.cells if (need := self._need(cell)) > 0}

    def _need(self, cell):
        parts = sorted(self.parts[cell].values(), reverse=True)
        if not parts or not self.sums:
            return 5 - len(parts) if parts else 0
        few = Fraction(sum(parts), 5) if len(parts) < 5 else 0
        return math.ceil(max(few, Fraction(parts[0], 10) - sum(parts[2:])))

    def end(self, hidden, cell, sign):
        """The most, or with -1 the least, that the cell can be, in whole numbers."""
        low = [(not self.sums) if c in hidden else self.true[c] for c in self.cells]
        high = [10**6 if c in hidden else self.true[c] for c in self.cells]
        known = LinearConstraint([self.matrix[c] for c in self.cells], low, high)
        goal = -sign * np.array(self.matrix[cell])
        found = milp(goal, constraints=known, integrality=1, bounds=Bounds(0, np.inf))
        return round(-sign * found.fun)

    def safe(self, hidden):
        if not set(self.needs) <= hidden:
            return False
        own = defaultdict(set, {None: set()})
        for cell in hidden:
            if len(self.parts[cell]) == 1:
                own[next(iter(self.parts[cell]))].add(cell)
        for known, (cell, need) in itertools.product(own.values(), self.needs.items()):
            if cell in known:
                continue
            if self.end(hidden - known, cell, 1) < self.true[cell] + need:
                return False
            falls = self.sums and not any(covers(cell, part) for part in known)
            if falls and self.end(hidden - known, cell, -1) > self.true[cell] - need:
                return False
        return True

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
