"""What each published cell really holds, counted again from the records, and what the rules ask."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from reticent.core.arrays import Bools, Ints
from reticent.tabulation.io.axes import Axis, Shape
from reticent.tabulation.io.records import Measure
from reticent.tabulation.rules import Rules

SHARED = -1
#: Sets are counted in batches of about so many records.
_BATCH = 2_000_000


def children_of(axis: Axis) -> Any:
    """A matrix that marks each node's children."""
    below = np.arange(axis.root)
    marks = np.ones(axis.root, np.int64), (axis.parents[below], below)
    return sparse.csr_array(marks, (len(axis), len(axis)))


def atoms_in(shapes: Sequence[Shape], axes: Sequence[Axis], atoms: Ints) -> Any:
    """A matrix with a row for each cell of one table after another, which marks its atoms."""
    tables = []
    for shape in shapes:
        atom, cell = np.arange(len(atoms)), np.zeros(len(atoms), np.int64)
        for axis in shape.axes:
            prefixes = [[trail[:n] for n in range(len(trail) + 1)] for trail in axis.trails]
            above = np.array([axis.nodes[prefix] for each in prefixes for prefix in each])
            ends = np.cumsum([0, *map(len, prefixes)])
            marks = sparse.csr_array((np.ones(len(above), bool), above, ends))
            entry, node = marks[atoms[atom, axes.index(axis)]].tocoo().coords
            atom, cell = atom[entry], cell[entry] * len(axis) + node
        tables.append(
            sparse.csr_array((np.ones_like(cell), (cell, atom)), (shape.size, len(atoms)))
        )
    return sparse.vstack(tables, "csr")


def lines_of(shapes: Sequence[Shape]) -> tuple[Any, Ints, list[str]]:
    """A matrix that marks each line's cells; each line's margin; and the variable along it."""
    tables, margins, names, start = [], [], [], 0
    for shape in shapes:
        blocks = []
        for k, axis in enumerate(shape.axes):
            inner = np.unique(axis.parents[:-1])
            before, after = math.prod(shape.lengths[:k]), math.prod(shape.lengths[k + 1 :])
            factors = sparse.eye_array(before), children_of(axis)[inner], sparse.eye_array(after)
            blocks.append(reduce(lambda a, b: sparse.kron(a, b, "csr"), factors))
            cells = np.arange(shape.size).reshape(before, len(axis), after)
            margins.append(start + cells[:, inner].ravel())
            # The node before a total is its last child.
            names += (
                np.repeat([axis.column_of(node - 1) for node in inner], after).tolist() * before
            )
        tables.append(sparse.vstack(blocks))
        start += shape.size
    return sparse.block_diag(tables, "csr", np.int64), np.concatenate(margins), names


def true_values(sets: Any, measure: Measure) -> Ints:
    totals = np.zeros(sets.shape[1], np.int64)
    np.add.at(totals, measure.atoms, measure.amounts)
    return np.asarray(sets @ totals)


@dataclass(frozen=True)
class Truth:
    """For each of some sets of atoms."""

    values: Ints
    people: Ints
    #: Less those whose id is blank, who may be any of the others.
    surely: Ints
    #: Whether nobody contributes anything but zero.
    blank: Bools
    #: The one person in it, or SHARED.
    sole: Ints
    largest: Ints
    #: How far from its value the attacker's range must reach. Zero if it is not sensitive.
    distances: Ints
    #: Whether it fails the p% rule.
    estimable: Bools


def recount(sets: Any, measure: Measure, rules: Rules | None) -> Truth:
    """Without rules, nothing is sensitive."""
    count, alone = sets.shape[0], measure.heads == 1
    size = sets.shape[1], measure.people.max(initial=0) + 1
    # People are numbered anew by their atoms, which keeps the products below within the cache.
    homes = np.zeros(size[1], np.int64)
    homes[measure.people] = measure.atoms
    by_home, numbers = np.argsort(homes, kind="stable"), np.empty_like(homes)
    numbers[by_home] = np.arange(size[1])
    places = measure.atoms[alone], numbers[measure.people[alone]]
    amounts = sparse.csr_array((measure.amounts[alone], places), size)
    rows = sparse.csr_array((np.ones(len(places[0])), places), size)
    in_crowds = (
        sets @ np.bincount(measure.atoms[~alone], each[~alone], size[0]).astype(np.int64)
        for each in (measure.heads, np.abs(measure.amounts))
    )
    people, gross = in_crowds
    unnamed = measure.atoms[measure.people == measure.unnamed]
    has_unnamed = sets @ np.bincount(unnamed, minlength=size[0]) > 0
    sole, estimable = np.full(count, SHARED), np.zeros(count, bool)
    largest, distances = np.zeros((2, count), np.int64)
    batches = np.cumsum(sets @ np.diff(rows.indptr)) // _BATCH
    for batch in np.split(np.arange(count), np.flatnonzero(np.diff(batches)) + 1):
        who, parts = sets[batch] @ rows, sets[batch] @ amounts
        parts.data = np.abs(parts.data)
        people[batch] += np.diff(who.indptr)
        gross[batch] += parts.sum(axis=1)
        np.maximum.at(largest, np.repeat(batch, np.diff(parts.indptr)), parts.data)
        one = np.flatnonzero(people[batch] == 1)
        sole[batch[one]] = by_home[who.indices[who.indptr[one]]]
        if rules is None:
            continue
        n, k = rules.dominance or (0, 1)
        # A set that is so many times its largest part passes every rule on shares.
        spread = gross[batch] > largest[batch] * (1 + max(2 + float(rules.p), n / float(k)))
        doubtful = (people[batch] > 0) & ((people[batch] <= rules.min_count) | ~spread)
        for row, at in zip(
            np.flatnonzero(doubtful).tolist(), batch[doubtful].tolist(), strict=True
        ):
            own = np.sort(parts.data[parts.indptr[row] : parts.indptr[row + 1]])[::-1]
            top = own[: max(n, 2)].tolist()
            distances[at], estimable[at] = _distance(
                top,
                int(gross[at]),
                int(people[at]),
                rules.min_count - int(people[at] - has_unnamed[at]),
                measure,
                rules,
            )
    values = true_values(sets, measure)
    return Truth(
        values, people, people - has_unnamed, gross == 0, sole, largest, distances, estimable
    )


def _distance(
    top: list[int], total: int, people: int, lacking: int, measure: Measure, rules: Rules
) -> tuple[int, bool]:
    """``top`` has the largest absolute contributions, and ``total`` adds up all of them."""
    asked: list[Fraction | int] = [
        rules.p * sum(top[:1]) - (total - sum(top[:2])) if rules.p else 0
    ]
    if rules.dominance:
        n, k = rules.dominance
        asked.append(sum(top[:n]) / k - total)
    if lacking > 0:
        units = {"sum": 1, "weights": lacking * math.ceil(total / people)}
        asked.append(units.get(measure.kind, lacking))
    if lacking > 0 or (rules.protect_all and max(asked) > 0):
        asked.append(rules.protection * total)
    return max(math.ceil(max(asked)), 0), asked[0] > 0


def zero_distance(measure: Measure, rules: Rules) -> int:
    """What a hidden zero must be able to reach."""
    if measure.counts:
        return rules.min_count
    means = np.abs(measure.amounts) // measure.heads
    typical = measure.median or statistics.median_high(means[means > 0].tolist() or [0])
    share = rules.min_count if measure.kind == "weights" else rules.protection
    return max(1, math.ceil(share * typical))
