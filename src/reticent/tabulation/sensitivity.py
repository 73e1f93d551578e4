"""Apply the rules to the rows: which cells are sensitive, and by what distance."""

import itertools
import math
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.io.table import group_codes
from reticent.tabulation.problem import NOBODY, Duty, Problem, inner_of, with_margins
from reticent.tabulation.records import MISSING, OTHER, Records
from reticent.tabulation.rules import Rules


class _Tally(NamedTuple):
    values: Ints
    people: Ints
    #: The sum of each person's absolute contribution, and the largest of those in order.
    gross: Ints
    largest: Ints
    owners: Ints


def pose(records: Records, rules: Rules) -> Problem:
    shape, counts = records.shape, records.amounts is None
    tally = _tally(records, max(2, rules.dominance[0] if rules.dominance else 0))
    sizes = with_margins(inner_of(tally.gross.reshape(shape))).ravel()
    needs = _needs(tally, rules, counts)
    blank = _blanks_to_hide(records, rules, tally, needs["threshold"] > 0)
    needs["zero"] = blank * (_zero_distance(records, rules) if blank.any() else 0)
    need = np.max(list(needs.values()), axis=0)

    room = sizes if (tally.values < 0).any() else tally.values - _floors(records, rules, sizes)
    drops = room.reshape(shape)
    for axis in range(len(shape)):
        drops = np.minimum(drops, drops.take([-1], axis))
    duties = [Duty(cell, int(need[cell])) for cell in np.flatnonzero(need).tolist()]
    # A least number of people says nothing of any one; a least amount, or number of rows, may.
    if not counts or records.people is not None:
        falls = with_margins(inner_of(drops), np.max).ravel() if counts else room
        duties += [
            Duty(c, -min(up, int(falls[c]))) for c, up, _ in duties if falls[c] and not blank[c]
        ]
    duties.sort(key=lambda duty: -abs(duty.change))
    reasons = {rule: distance > 0 for rule, distance in needs.items()}
    empty = tally.people == 0
    pools = partial(_pool_duties, records, rules, sizes)
    return Problem(
        shape, tally.values, sizes, room, drops.ravel(), tally.owners, empty, duties, reasons, pools
    )


def _pool_duties(records: Records, rules: Rules, sizes: Ints, hidden: Bools) -> list[Duty]:
    """A line's margin gives the sum of its hidden cells, so that sum is held to the rules too."""
    if records.amounts is None and records.people is None:
        return []  # A count that can reach the threshold takes its pool there with it.
    duties, numbers = [], np.arange(len(hidden)).reshape(records.shape)
    for axis in range(numbers.ndim):
        tally = _tally(records, 2, (axis, hidden))
        needs = _needs(tally, replace(rules, dominance=None), records.amounts is None)
        need = np.max(list(needs.values()), axis=0) * (tally.gross > 0)
        lines = np.moveaxis(numbers, axis, -1).reshape(-1, numbers.shape[axis])
        for *cells, margin in lines[need[lines[:, -1]] > 0].tolist():
            largest, *rest = sorted((c for c in cells if hidden[c]), key=lambda c: -sizes[c])
            if rest:
                duties.append(Duty(largest, int(need[margin]), tuple(rest)))
    return duties


def _tally(records: Records, top: int, pools: tuple[int, Bools] | None = None) -> _Tally:
    """With an axis and a pattern, each margin along that axis counts only its hidden cells."""
    shape, cells = records.shape, math.prod(records.shape)
    codes, people = [variable.codes for variable in records.variables], records.people
    if people is None and records.amounts is None:
        leaves = np.ravel_multi_index(codes, shape)
        inner = inner_of(np.bincount(leaves, minlength=cells).reshape(shape))
        rows = with_margins(inner).ravel()
        # Where a margin counts one person, this sum is the number of their cell.
        whose = with_margins(inner * inner_of(np.arange(cells).reshape(shape))).ravel()
        return _Tally(rows, rows, rows, np.zeros((top, cells), int), _numbered(whose, rows == 1))

    amounts = np.ones(len(records), np.int64) if records.amounts is None else records.amounts
    values, heads, gross, whose = np.zeros((4, cells), np.int64)
    largest = np.zeros((top, cells), np.int64)
    choices: list[tuple[Any, Any]] = list(zip(codes, [n - 1 for n in shape], strict=True))
    for place in itertools.product(*choices):
        cell = np.broadcast_to(np.ravel_multi_index(place, shape), len(records))
        parts, who = amounts, np.arange(len(records))
        if pools is not None:
            axis, hidden = pools
            if place[axis] is not codes[axis]:
                continue
            who = who[hidden[cell]]
            to_margin = (shape[axis] - 1 - codes[axis]) * math.prod(shape[axis + 1 :])
            cell, parts = (cell + to_margin)[who], parts[who]
        if people is not None:
            of_row, first = group_codes([cell, people[who]], len(who))
            cell, who = cell[first], people[who][first]
            parts = np.bincount(of_row, parts).astype(np.int64)
        np.add.at(values, cell, parts)
        np.add.at(gross, cell, left := np.abs(parts))
        heads += np.bincount(cell, minlength=cells)
        whose[cell] = who
        for rank in largest:
            np.maximum.at(rank, cell, left)
            level = np.flatnonzero(left == rank[cell])
            left[level[np.unique(cell[level], return_index=True)[1]]] = 0
    return _Tally(values, heads, gross, largest, _numbered(whose, heads == 1))


def _numbered(whose: Ints, sole: Bools) -> Ints:
    """Each owner is known by their first cell, so that the order of the rows changes nothing."""
    cells = np.flatnonzero(sole)
    _, first, of_cell = np.unique(whose[cells], return_index=True, return_inverse=True)
    owners = np.full(len(whose), NOBODY)
    owners[cells] = cells[first][of_cell]
    return owners


def _times(amounts: Ints, share: Fraction) -> Ints:
    """Exact, and rounded up."""
    exact = -(-amounts.astype(object) * share.numerator // share.denominator)
    return np.asarray(exact, np.int64)


def _needs(tally: _Tally, rules: Rules, counts: bool) -> dict[str, Ints]:
    """For each rule, how far each cell must be able to move; zero where the rule is content."""
    few = (tally.people > 0) & (tally.people < rules.min_count)
    least = rules.min_count - tally.people if counts else 1
    distance = np.maximum(least, _times(tally.gross, rules.protection))
    needs = {"threshold": np.where(few, distance, 0)}
    if rules.p:
        rest = tally.gross - tally.largest[:2].sum(0)
        needs["p%"] = np.maximum(_times(tally.largest[0], rules.p) - rest, 0)
    if rules.dominance:
        n, k = rules.dominance
        needs["dominance"] = np.maximum(_times(tally.largest[:n].sum(0), 1 / k) - tally.gross, 0)
    return needs


def _blanks_to_hide(records: Records, rules: Rules, tally: _Tally, few: Bools) -> Bools:
    """Zeros that a few people make up, or that would tell a group's sensitive value."""
    live = inner_of(((tally.gross > 0) | few).reshape(records.shape)).copy()
    people, owners = (cells.reshape(records.shape) for cells in (tally.people, tally.owners))
    for axis, variable in enumerate(records.variables):
        if variable.name in rules.sensitive:
            held, whose = (np.moveaxis(cells, axis, -1)[..., :-1] for cells in (people, owners))
            _add_decoys(np.moveaxis(live, axis, -1), held, whose)
    return np.asarray((with_margins(live).ravel() > 0) & (tally.gross == 0))


def _add_decoys(live: Bools, held: Ints, owners: Ints) -> None:
    """Mark an empty cell in each group that has one value, or would have but for one person.

    The last axis is the sensitive variable's. Only ``live`` has no margins.
    """
    shared = (held > 1).sum(-1)
    holders = shared + (np.diff(np.sort(owners), prepend=NOBODY) > 0).sum(-1)
    telling = (shared <= 1) & (holders > 0) & (holders <= 2) & (held == 0).any(-1)
    # The commonest value that a group lacks is the least likely to be impossible for it.
    liking = held[(-1,) * shared.ndim] + 1
    # Groups come before their margins, which their decoys may serve too.
    for group in np.argwhere(telling).tolist():
        place = zip(group, held.shape, strict=False)
        parts = tuple(slice(at) if at == n - 1 else slice(at, at + 1) for at, n in place)
        lacking = held[tuple(group)] == 0
        if not live[parts][..., lacking].any():
            sizes = held[parts].sum(-1)
            fullest = np.unravel_index(sizes.argmax(), sizes.shape)
            live[parts][(*fullest, np.argmax(lacking * liking))] = True


def _zero_distance(records: Records, rules: Rules) -> int:
    """A share of nothing is no protection, so a hidden zero goes by the median amount."""
    if records.amounts is None:
        return rules.min_count
    amounts = np.sort(np.abs(records.amounts[records.amounts != 0]))
    typical = int(amounts[len(amounts) // 2]) if len(amounts) else 0
    return max(1, math.ceil(typical * rules.protection))


def _floors(records: Records, rules: Rules, sizes: Ints) -> Ints:
    """A hidden count is not zero, and a label that was not pooled has enough people."""
    if records.amounts is not None:
        return np.zeros_like(sizes)
    floors = np.minimum(sizes, 1).reshape(records.shape)
    for axis, variable in enumerate(records.variables):
        if variable.name not in records.public:
            named = [label not in (OTHER, MISSING) for label in variable.labels]
            totals = np.moveaxis(floors, axis, -1)[(-1,) * (floors.ndim - 1)]
            totals[np.flatnonzero(named)] = rules.min_count
    return floors.ravel()
