"""What each published cell really holds, counted again from the rows, and what the rules ask."""

import itertools
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.core.errors import InputError
from reticent.tabulation.published import Published
from reticent.tabulation.records import Records
from reticent.tabulation.rules import Rules


@dataclass(frozen=True)
class Truth:
    values: Ints
    people: Ints
    #: Cells to which nobody contributes anything but zero.
    blank: Bools
    #: For each cell of one person, that person.
    sole: dict[int, int]
    #: For each sensitive cell, how far from its value the attacker's range must reach.
    distances: dict[int, int]


def recount(published: Published, records: Records, rules: Rules) -> Truth:
    size, counts = len(published.values), records.amounts is None
    values, people = np.zeros((2, size), np.int64)
    blank = np.ones(size, bool)
    sole: dict[int, int] = {}
    distances: dict[int, int] = {}
    for cells, who, amounts in _contributions(published, records):
        heads = np.bincount(cells, minlength=size)
        people += heads
        values += np.bincount(cells, amounts, size).astype(np.int64)
        blank[cells if amounts is None else cells[amounts != 0]] = False
        alone = np.flatnonzero(heads[cells] == 1)
        sole.update(zip(cells[alone].tolist(), who[alone].tolist(), strict=True))
        if amounts is None:
            few = np.flatnonzero((heads > 0) & (heads < rules.min_count)).tolist()
            distances.update((cell, rules.min_count - int(heads[cell])) for cell in few)
            continue
        held = np.flatnonzero(heads)
        parts = np.split(np.abs(amounts)[np.argsort(cells)], np.cumsum(heads[held])[:-1])
        for cell, part in zip(held.tolist(), parts, strict=True):
            if (distance := _distance(np.sort(part)[::-1], rules, counts)) > 0:
                distances[cell] = distance
    return Truth(values, people, blank, sole, distances)


def pool_distances(published: Published, records: Records, rules: Rules) -> list[tuple[int, int]]:
    """The margin of each line whose hidden cells are sensitive together, and their distance."""
    if not rules.pooled or (records.amounts is None and records.people is None):
        return []
    hidden: dict[int, Counter[int]] = defaultdict(Counter)
    for cells, who, amounts in _contributions(published, records):
        assert amounts is not None
        chosen = published.hidden[cells]
        for cell, person, amount in np.column_stack([cells, who, amounts])[chosen].tolist():
            hidden[cell][person] = amount
    found, rules = [], replace(rules, dominance=None)
    for axis in range(len(published.shape)):
        for *cells, margin in published.lines(axis).tolist():
            pool: Counter[int] = Counter()
            for cell in (cells := [cell for cell in cells if published.hidden[cell]]):
                pool.update(hidden[cell])
            if len(cells) > 1 and any(pool.values()):
                parts = np.sort(np.abs(list(pool.values())))[::-1]
                found.append((margin, _distance(parts, rules, records.amounts is None)))
    return [(margin, distance) for margin, distance in found if distance > 0]


def _contributions(
    published: Published, records: Records
) -> Iterator[tuple[Ints, Ints, Ints | None]]:
    """For the inner cells and for each kind of margin: each person's cell and net amount."""
    places = []
    for labels, variable in zip(published.labels, records.variables, strict=True):
        if sorted(variable.labels) != sorted(labels[:-1]):
            raise InputError(
                "``original`` is not what this table was made from: its labels differ."
            )
        at = {label: place for place, label in enumerate(labels)}
        places.append(np.array([at[label] for label in variable.labels])[variable.codes])
    for summed in itertools.product((False, True), repeat=len(places)):
        cells = np.zeros(len(records), np.int64)
        for place, length, total in zip(places, published.shape, summed, strict=True):
            cells = cells * length + (length - 1 if total else place)
        if records.people is None:
            yield cells, np.arange(len(cells)), records.amounts
            continue
        pairs, pair = np.unique(cells << 32 | records.people, return_inverse=True)
        yield pairs >> 32, pairs & (2**32 - 1), np.bincount(pair, records.amounts).astype(np.int64)


def _distance(parts: Ints, rules: Rules, counts: bool) -> int:
    """``parts`` are the people's absolute contributions, the largest first."""
    total = int(parts.sum())
    asked = [rules.p * int(parts[0]) - int(parts[2:].sum())]
    if rules.dominance:
        n, k = rules.dominance
        asked.append(int(parts[:n].sum()) / k - total)
    if (lacking := rules.min_count - len(parts)) > 0:
        asked += [rules.protection * total, Fraction(lacking if counts else 1)]
    return math.ceil(max(asked))


def zero_distance(records: Records, rules: Rules) -> int:
    """What a hidden zero must be able to reach."""
    if records.amounts is None:
        return rules.min_count
    typical = statistics.median_high(np.abs(records.amounts[records.amounts != 0]).tolist() or [0])
    return max(1, math.ceil(rules.protection * typical))
