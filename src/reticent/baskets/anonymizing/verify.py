"""Check anonymous baskets and logs by enumeration, and attack them."""

from collections import Counter, defaultdict

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.errors import UsageError
from reticent.core.findings import Attack, counted
from reticent.io.baskets.data import NOBODY
from reticent.io.baskets.sets import Sets, runs
from reticent.io.table import Table, group_codes
from reticent.mining.itemsets.counting import count_itemsets
from reticent.mining.itemsets.depth_first import mine_baskets

_MOST_COMBINATIONS = 60_000_000
_TARGETS = 1000


def smallest_group(baskets: Sets, m: int) -> int:
    """The fewest baskets that share a combination of up to ``m`` items that any of them holds."""
    counts = mine_baskets(baskets, 1, max_length=m, limit=_MOST_COMBINATIONS).counts
    return int(counts.min(initial=len(baskets)))


def fewest_people(baskets: Sets, person: Ints, m: int) -> int:
    """The same in people, given each basket's person. Baskets with a blank id add nobody."""
    owner, ends = person[baskets.owners], baskets.starts[1:][baskets.owners]
    # Each combination in each basket, as a number and the place of its last item.
    places, combination, fewest = np.arange(len(baskets.codes)), baskets.codes, len(baskets)
    for size in range(1, m + 1):
        if not len(places):
            break
        combination, first = group_codes([combination, baskets.codes[places]], len(places))
        known = np.flatnonzero(owner[places] != NOBODY)
        _, once = group_codes([combination[known], owner[places[known]]], len(known))
        fewest = min(fewest, int(np.bincount(combination[known[once]], minlength=len(first)).min()))
        later = ends[places] - places - 1
        if size < m:
            if later.sum() > _MOST_COMBINATIONS:
                raise UsageError("The baskets hold too many combinations to check. Lower ``m``.")
            places, combination = runs(places + 1, later), np.repeat(combination, later)
    return fewest


def singling_out(baskets: Sets, known: int, rng: np.random.Generator, where: str) -> list[Attack]:
    """Pick a basket from those that hold some items of a target's. Nothing if none has so many."""
    rows = np.flatnonzero(baskets.sizes >= known)
    if not len(rows):
        return []
    targets = rng.choice(rows, min(len(rows), _TARGETS), replace=False)
    seen = np.sort([rng.choice(baskets[row], known, replace=False) for row in targets])
    items = counted(known, "item")
    return [
        Attack(
            f"Knowing {items}, in the {where}",
            f"{items.capitalize()} of the target's basket.",
            "baskets picked rightly",
            float(np.mean(1 / count_itemsets(baskets, seen))),
            1 / len(baskets),
            shareable=where == "release",
        )
    ]


def log_groups(table: Table, person: str) -> Ints:
    """For each different log in a table, how many people have it."""
    logs = defaultdict(list)
    others = (column.texts() for column in table.columns if column.name != person)
    for who, *row in zip(table[person].texts(), *others, strict=True):
        logs[who].append(tuple(row))
    return np.array(list(Counter(tuple(sorted(log)) for log in logs.values()).values()), np.int64)


def log_attack(groups: Ints, where: str) -> Attack:
    people = int(groups.sum())
    return Attack(
        f"Knowing a whole log, in the {where}",
        "All of the target's rows.",
        "people picked rightly",
        len(groups) / people,
        1 / people,
        shareable=where == "release",
    )
