"""What classifiers learn from one choice of cuts, and how well they then do on every row.

Two are judged, so that neither kind is favoured: naive Bayes, and the table of groups, which is
what a full tree comes to. They learn from the rows that are kept, and answer for all.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from reticent.core.arrays import Array, Floats, Ints, Words
from reticent.core.kernels import kernel, leading_zeros, lean
from reticent.tables.generalize.targeted.survivors import survivors
from reticent.tables.generalize.targeted.task import Task

#: What a group costs, in rows. It makes up for scoring on the rows that were learned from.
GROUP_COST = 0.5


class View(NamedTuple):
    """One table's groups."""

    #: Each unit's group, and one unit of each group.
    group: Ints
    sample: Ints
    #: Rows by group and class, and how many must be suppressed.
    counts: Floats
    lost: int
    #: By classifier, group and class, how many times likelier the class is there than anywhere.
    lifts: Floats


class Viewer:
    def __init__(self, task: Task) -> None:
        self.task = task
        size, widest = len(task.labels), max(scale.size for scale in task.scales)
        # A group is known by the sum of its cells' random marks, as in a full-domain search.
        self._marks = np.random.default_rng(0).integers(
            0, 2**64, (len(task.scales), widest), np.uint64
        )
        self._marks[:, 0] = 0
        self._keys, self._table = np.zeros(size, np.uint64), np.zeros(4 * size + 4, np.int32)
        self.pieces = lru_cache(1024)(self._pieces)
        self._cuts: Mapping[int, int] = {}
        self._rows = task.problem.counts.rows.astype(np.float64)

    def _pieces(self, column: int, cuts: int) -> Ints:
        """The cell of each atom. Bit ``b`` of ``cuts`` parts atom ``b`` from the next."""
        size = self.task.scales[column].size
        spelled = np.frombuffer((cuts << 1).to_bytes(size // 8 + 1, "little"), np.uint8)
        return np.cumsum(np.unpackbits(spelled, count=size, bitorder="little"), dtype=np.int64)

    def view(self, cuts: Mapping[int, int]) -> View:
        """``cuts`` holds the columns that have any."""
        task, k = self.task, self.task.problem.counters[1].k
        self._rekey(cuts)
        group, sample, counts = _number(
            self._keys, self._table, task.labels, self._rows, task.prior
        )
        kept = np.where((counts if task.joinable else counts.sum(1, keepdims=True)) >= k, counts, 0)
        lost = task.problem.rows - int(kept.sum())
        if (task.everywhere or not task.plain) and lost <= task.room:
            weights = self._rows * survivors(task, [group])
            kept = np.bincount(group * task.classes + task.labels, weights, counts.size)
            lost = task.problem.rows - int(kept.sum())
        lifts = np.ones((2, *counts.shape))
        kept = np.asarray(kept, float).reshape(counts.shape)
        for column, bits in cuts.items():
            apply_lifts(self.pieces(column, bits)[task.atoms[column, sample]], kept, lifts[0])
        apply_lifts(np.arange(len(kept)), kept, lifts[1])
        unseen = ~kept.any(1)
        lifts[1, unseen] = lifts[0, unseen]
        return View(group=group, sample=sample, counts=counts, lost=lost, lifts=lifts)

    def _rekey(self, cuts: Mapping[int, int]) -> None:
        changed = [c for c in {*cuts, *self._cuts} if cuts.get(c) != self._cuts.get(c)]
        if len(changed) > len(cuts):
            self._keys[:], self._cuts, changed = 0, {}, list(cuts)
        for column in changed:
            new, old = (self.pieces(column, of.get(column, 0)) for of in (cuts, self._cuts))
            marks = self._marks[column]
            _add_marks(self._keys, self.task.atoms[column], marks[new] - marks[old])
        self._cuts = cuts


@lean
def _add_marks(keys: Words, atoms: Array, marks: Words) -> None:
    for unit in range(len(keys)):
        keys[unit] += marks[atoms[unit]]


@kernel
def _number(
    keys: Words, table: Ints, labels: Ints, rows: Floats, prior: Floats
) -> tuple[Ints, Ints, Floats]:
    """Each unit's group, one unit of each group, and their counts. ``table`` is left empty."""
    shift = np.uint64(leading_zeros(np.uint64(len(table))) + 1)
    mask, groups = ~np.uint64(0) >> shift, 0
    group, sample = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    known, places = np.empty(len(keys), np.uint64), np.empty(len(keys), np.uint64)
    for unit in range(len(keys)):
        place = keys[unit] >> shift
        while table[place] and known[np.uint32(table[place] - 1)] != keys[unit]:
            place = (place + np.uint64(1)) & mask
        if not table[place]:
            known[groups], sample[groups], places[groups] = keys[unit], unit, place
            table[place] = groups = groups + 1
        group[unit] = table[place] - 1
    for n in range(groups):
        table[places[n]] = 0
    counts = np.zeros((groups, len(prior)))
    for unit in range(len(keys)):
        counts[np.uint32(group[unit]), np.uint32(labels[unit])] += rows[unit]
    return group, sample[:groups], counts


@kernel
def apply_lifts(cell: Ints, counts: Floats, lifts: Floats) -> None:
    """Multiply in what each group's cell says about each class. Few rows say little."""
    cells, classes, total = 0, counts.shape[1], 1e-9
    for n in cell:
        cells = max(cells, n + 1)
    table, whole = np.zeros((cells, classes)), np.zeros(classes)
    for group in range(len(cell)):
        for label in range(classes):
            table[cell[group], label] += counts[group, label]
            whole[label] += counts[group, label]
            total += counts[group, label]
    for n in range(cells):
        rows = 0.0
        for label in range(classes):
            rows += table[n, label]
        for label in range(classes):
            share = (whole[label] + 1e-9) / total
            table[n, label] = (table[n, label] / share + classes) / (rows + classes)
    for group in range(len(cell)):
        for label in range(classes):
            lifts[group, label] *= table[cell[group], label]


@lean
def error(lifts: Floats, prior: Floats, counts: Floats) -> float:
    """The mean over both classifiers of two measures: the error rate, and half of Brier's score.

    The first is what users see, and the second also rewards steps that change no answer yet.
    """
    total = rows = 0.0
    for lift in lifts:
        for group in range(len(counts)):
            top = whole = squares = size = right = expected = 0.0
            for label in range(len(prior)):
                share, count = min(prior[label] * lift[group, label], 1e150), counts[group, label]
                right, top = count if share > top else right, max(top, share)
                whole, squares = whole + share, squares + share * share
                size, expected = size + count, expected + count * share
            scale = 1 / (whole + 1e-150)
            total += size * (1.5 + squares * scale * scale / 2) - expected * scale - right
            rows += size
    return total / rows
