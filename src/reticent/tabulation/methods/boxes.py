"""The simplest moves, found without a solver: the corners of a box rise and fall by turns.

A box starts from an atom. Along each axis the change is passed to a partner leaf, and reaches the
subtotals between the two; or it has no partner, and reaches every total up to the root.
"""

import math
from typing import NamedTuple

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.core.kernels import kernel, lean
from reticent.tabulation.methods.moves import HIDDEN_COST, OWNED_COST, Changes
from reticent.tabulation.methods.problem import Duty, Problem
from reticent.tabulation.methods.sensitivity import NOBODY

#: How many atoms are tried as the start, and leaves of each axis as its partner.
_STARTS, _PARTNERS = 8, 48
#: How many boxes one move may add up.
_BOXES = 8
#: How many partial boxes are tried from one start; and how many if one hides nothing new.
_TRIES, _TRIES_IF_FREE = 4000, 60
_NO_PARTNER = -1


class _Grid(NamedTuple):
    """The layout. The arrays of nodes and of leaves run through all axes, from ``*_at``."""

    keys: Ints
    strides: Ints
    nodes_at: Ints
    parents: Ints
    firsts: Ints
    leaves_at: Ints
    leaves: Ints


class _Terms(NamedTuple):
    """What a box may use, and at what price."""

    usable: Bools
    hidden: Bools
    prices: Floats
    may_hide: bool
    owners: Ints
    #: Whose cells must stay as they are.
    attacker: int
    room: Ints
    #: The change that is asked for, and the least that is worth a box.
    change: int
    least: int


class _Box(NamedTuple):
    """The corners so far. A corner's bit for an axis is set if its node there is a leaf."""

    keys: Ints
    cells: Ints
    ways: Ints
    leaf_bits: Ints


class Boxes:
    def __init__(self, problem: Problem) -> None:
        self._problem, layout = problem, problem.layout
        axes = layout.axes
        self._grid = _Grid(
            keys=layout.keys,
            strides=layout.strides,
            nodes_at=np.cumsum([0, *map(len, axes)]),
            parents=np.concatenate([axis.parents for axis in axes]),
            firsts=np.concatenate(layout.firsts),
            leaves_at=np.cumsum([0, *(len(axis.leaves) for axis in axes)]),
            leaves=np.concatenate([axis.leaves for axis in axes]),
        )
        self._most_corners = math.prod(2 * axis.height for axis in axes)
        self._usable = [each.usable & ~problem.frozen for each in problem.figures]
        self._no_prices = np.zeros(0)

    def find(self, duty: Duty, owner: int, hidden: Bools, prices: Floats | None) -> Changes | None:
        """With ``prices``, cells that are not hidden yet may move too."""
        figures, keys = self._problem.figures[duty.measure], self._problem.layout.keys
        room = figures.room_for(duty)
        if len(duty.cells) > 1:
            room = room.copy()
            room[list(duty.cells)] = 0
        carriers = [self._problem.layout.atom_cells[figures.carriers(c)] for c in duty.cells]
        atoms, targets = np.concatenate(carriers), np.repeat(duty.cells, [*map(len, carriers)])
        way, left, boxes = int(np.sign(duty.change)), abs(duty.change), []
        while left:
            order = np.lexsort((-room[atoms], ~hidden[atoms] & (room[atoms] >= left)))
            if way < 0:
                order = order[room[atoms[order]] > 0]
            terms = _Terms(
                usable=self._usable[duty.measure],
                hidden=hidden,
                prices=self._no_prices if prices is None else prices,
                may_hide=prices is not None,
                owners=figures.owners,
                attacker=owner,
                room=room,
                change=way * left,
                least=min(left, -(-abs(duty.change) // _BOXES)),
            )
            starts = keys[atoms[order[:_STARTS]]], keys[targets[order[:_STARTS]]]
            cells, changes = _best_box(self._grid, terms, *starts, self._most_corners)
            if not len(cells):
                return None
            boxes.append((cells, changes))
            if left := left - abs(int(changes[0])):
                room, hidden = room.copy(), hidden.copy()
                room[cells] += np.minimum(changes, 0)
                hidden[cells] = True
        cells, changes = map(np.concatenate, zip(*boxes, strict=True))
        if len(boxes) > 1:
            cells, place = np.unique(cells, return_inverse=True)
            changes = np.bincount(place, changes)
        return Changes(cells[changes != 0], changes[changes != 0].astype(float))


@kernel
def _best_box(
    grid: _Grid, terms: _Terms, atoms: Ints, targets: Ints, most_corners: int
) -> tuple[Ints, Ints]:
    """The cells and changes of the box with the least cost for the share of the change it makes."""
    axes, wanted = len(grid.strides), abs(terms.change)
    corners = np.zeros((4, most_corners), np.int64)
    box = _Box(corners[0], corners[1], corners[2], corners[3])
    best, best_score, best_count = np.zeros((2, most_corners), np.int64), np.inf, 0
    partners, alone = np.zeros((axes, _PARTNERS), np.int64), np.zeros((axes, _PARTNERS))
    choices, tried = np.zeros(axes, np.int64), np.zeros(axes + 1, np.int64)
    counts, reaches = np.zeros(axes + 1, np.int64), np.zeros(axes + 1, np.int64)
    costs, floor, free = np.zeros(axes + 1), np.zeros(axes + 1), False
    for start in range(len(atoms)):
        atom, target = atoms[start], targets[start]
        counts[0], costs[0], reaches[0] = _spine(grid, terms, box, atom, target)
        if free or costs[0] >= best_score:
            continue
        for axis in range(axes - 1, -1, -1):
            choices[axis] = _rank_partners(
                grid, terms, box, counts[0], axis, (atom, target), (partners[axis], alone[axis])
            )
            floor[axis] = floor[axis + 1] + (alone[axis, 0] if choices[axis] else np.inf)
        # Depth first, one axis a level. What a partner costs alone, it costs at least in any box.
        axis, tries, tried[0] = 0, 0, 0
        while axis >= 0 and tries < (_TRIES_IF_FREE if free else _TRIES):
            choice = tried[axis]
            if choice == choices[axis] or (
                costs[axis] + alone[axis, choice] + floor[axis + 1] >= best_score
            ):
                axis -= 1
                continue
            tried[axis], tries = choice + 1, tries + 1
            count, cost, reach = _extend(
                grid, terms, box, counts[axis], axis, (atom, target), partners[axis, choice]
            )
            cost, reach = cost + costs[axis], min(reach, reaches[axis])
            score = (cost + floor[axis + 1]) * wanted / max(reach, 1)
            if score >= best_score:
                continue
            if axis + 1 < axes:
                axis += 1
                counts[axis], costs[axis], reaches[axis], tried[axis] = count, cost, reach, 0
                continue
            best_score, best_count, free = score, 0, reach == wanted
            for corner in range(count):
                cell = box.cells[corner]
                if cell >= 0:
                    best[0, best_count], best[1, best_count] = cell, box.ways[corner] * reach
                    best_count, free = best_count + 1, free and terms.hidden[cell]
    return best[0, :best_count], best[1, :best_count]


@lean
def _spine(grid: _Grid, terms: _Terms, box: _Box, atom: int, target: int) -> tuple[int, float, int]:
    """Start the box with the cells from the atom up to the target. Returns as ``_extend`` does."""
    axes, way = len(grid.strides), 1 if terms.change > 0 else -1
    cost, reach = _add(grid, terms, box, 0, atom, way, (1 << axes) - 1)
    count = 1
    for axis in range(axes):
        leaf = node = _node(grid, atom, axis)
        before = count
        while node != _node(grid, target, axis):
            node = grid.parents[grid.nodes_at[axis] + node]
            for corner in range(before):
                key = box.keys[corner] + (node - leaf) * grid.strides[axis]
                bits = box.leaf_bits[corner] & ~(1 << axis)
                price, room = _add(grid, terms, box, count, key, way, bits)
                count, cost, reach = count + 1, cost + price, min(reach, room)
    return count, cost, reach


@lean
def _rank_partners(
    grid: _Grid,
    terms: _Terms,
    box: _Box,
    count: int,
    axis: int,
    ends: tuple[int, int],
    ranking: tuple[Ints, Floats],
) -> int:
    """Fill in the cheapest partners with what each adds to the spine, and return how many."""
    partners, costs = ranking
    top, found = _node(grid, ends[1], axis), 0
    first = grid.firsts[grid.nodes_at[axis] + top]
    for at in range(grid.leaves_at[axis] - 1, grid.leaves_at[axis + 1]):
        partner = grid.leaves[at] if at >= grid.leaves_at[axis] else _NO_PARTNER
        if first <= partner <= top:
            continue
        cost = _extend(grid, terms, box, count, axis, ends, partner)[1]
        if cost == np.inf or (found == _PARTNERS and cost >= costs[-1]):
            continue
        found = min(found + 1, _PARTNERS)
        place = found - 1
        while place > 0 and costs[place - 1] > cost:
            partners[place], costs[place] = partners[place - 1], costs[place - 1]
            place -= 1
        partners[place], costs[place] = partner, cost
    return found


@lean
def _extend(
    grid: _Grid,
    terms: _Terms,
    box: _Box,
    count: int,
    axis: int,
    ends: tuple[int, int],
    partner: int,
) -> tuple[int, float, int]:
    """Pass the change to a partner. Returns the corners now, and the new ones' cost and reach."""
    at, leaf, top = grid.nodes_at[axis], _node(grid, ends[0], axis), _node(grid, ends[1], axis)
    meeting = top
    while meeting >= 0 and not grid.firsts[at + meeting] <= partner <= meeting:
        meeting = grid.parents[at + meeting]
    before, cost, reach = count, 0.0, abs(terms.change)
    for way in (-1, 1):
        node = partner if way < 0 else grid.parents[at + top]
        while node != meeting:
            for corner in range(before):
                if box.leaf_bits[corner] >> axis & 1:
                    key = box.keys[corner] + (node - leaf) * grid.strides[axis]
                    bits = box.leaf_bits[corner] & ~(0 if node == partner else 1 << axis)
                    price, room = _add(grid, terms, box, count, key, box.ways[corner] * way, bits)
                    if price == np.inf:
                        return count, np.inf, 0
                    count, cost, reach = count + 1, cost + price, min(reach, room)
            node = grid.parents[at + node]
    return count, cost, reach


@lean
def _add(
    grid: _Grid, terms: _Terms, box: _Box, corner: int, key: int, way: int, leaf_bits: int
) -> tuple[float, int]:
    """Put a corner in. Returns its cost, infinite if it cannot move, and how far it can."""
    cell, wanted = _cell(grid, key), abs(terms.change)
    box.keys[corner], box.cells[corner] = key, cell
    box.ways[corner], box.leaf_bits[corner] = way, leaf_bits
    if cell < 0:
        is_atom = leaf_bits + 1 == 1 << len(grid.strides)
        return np.inf if is_atom else 0.0, wanted
    if not (terms.usable[cell] and (terms.hidden[cell] or terms.may_hide)):
        return np.inf, 0
    owner, reach = terms.owners[cell], wanted if way > 0 else min(wanted, terms.room[cell])
    if reach < terms.least or (owner != NOBODY and owner == terms.attacker):
        return np.inf, 0
    cost = HIDDEN_COST if owner == NOBODY else OWNED_COST
    return cost if terms.hidden[cell] else cost + terms.prices[cell], reach


@lean
def _node(grid: _Grid, key: int, axis: int) -> int:
    return int(key // grid.strides[axis] % (grid.nodes_at[axis + 1] - grid.nodes_at[axis]))


@lean
def _cell(grid: _Grid, key: int) -> int:
    """Its number, or -1 if no table has it."""
    low, high = 0, len(grid.keys) - 1
    if grid.keys[high] == high:
        return key
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if grid.keys[middle] < key else (low, middle)
    return low if grid.keys[low] == key else -1
