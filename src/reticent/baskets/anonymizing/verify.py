"""Check anonymous baskets and logs by enumeration, and attack them."""

from collections import Counter, defaultdict

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.findings import Attack, counted
from reticent.io.baskets.sets import Sets
from reticent.io.table import Table
from reticent.mining.itemsets.counting import count_itemsets
from reticent.mining.itemsets.depth_first import mine_baskets

_MOST_COMBINATIONS = 60_000_000
_TARGETS = 1000


def smallest_group(baskets: Sets, m: int) -> int:
    """The fewest baskets that share a combination of up to ``m`` items that any of them holds."""
    counts = mine_baskets(baskets, 1, max_length=m, limit=_MOST_COMBINATIONS).counts
    return int(counts.min(initial=len(baskets)))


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
