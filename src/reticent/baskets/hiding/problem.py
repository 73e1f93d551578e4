"""Which items to remove from which baskets, as a problem that a search or a solver can take."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reticent.core.arrays import Array, Bools, Ints, Words
from reticent.core.kernels import lean, trailing_zeros
from reticent.io.baskets.sets import Sets
from reticent.mining.itemsets.counting import item_bitsets

#: Past this many itemsets at risk, a random sample stands for them.
MOST_AT_RISK = 1 << 16


@dataclass(frozen=True)
class Goal:
    """Remove one of ``victims`` from ``need`` of the baskets that hold all of ``items``."""

    items: Sequence[int]
    victims: Sequence[int]
    need: int


@dataclass(frozen=True, eq=False)
class Problem:
    """Itemsets that any removal would harm alike are one *pattern*, with a weight."""

    #: The item that each victim is.
    items: Ints
    #: For each goal: its victims, the baskets that hold it, and how many of them must lose it.
    victims: Sets
    holders: Sets
    needs: Ints
    #: A bit for each pattern: those in each basket, and those that hold each victim.
    in_basket: Words
    with_victim: Words
    #: For each pattern, how many baskets it can lose and stay frequent, and its weight.
    slack: Ints
    weight: Ints


def pose(
    baskets: Sets, goals: Sequence[Goal], itemsets: Sets, slack: Ints, rng: np.random.Generator
) -> Problem:
    """The problem of meeting the goals while the fewest ``itemsets`` lose more than their slack."""
    items = np.unique(np.concatenate([goal.victims for goal in goals]))
    harm = sum(goal.need * _touches(itemsets, goal.victims) for goal in goals)
    risked = np.flatnonzero((slack >= 0) & (slack < harm))
    if len(risked) > MOST_AT_RISK:
        risked = np.sort(rng.choice(risked, MOST_AT_RISK, replace=False))
    itemsets, slack = itemsets.take(risked), slack[risked]

    held = _holders(baskets, itemsets)
    exposed = np.flatnonzero(np.bitwise_count(held).sum(axis=1) > slack)
    victim_bits = _transposed(item_bitsets(itemsets, items), len(itemsets))
    alike = np.column_stack([held, victim_bits, slack.astype(np.uint64)])[exposed]
    whole_rows = alike.view(f"V{8 * alike.shape[1]}").ravel()
    _, first, weight = np.unique(whole_rows, return_index=True, return_counts=True)
    order = np.lexsort([first, -weight])
    patterns = exposed[first[order]]
    return Problem(
        items,
        victims=Sets.from_lists([np.searchsorted(items, goal.victims).tolist() for goal in goals]),
        holders=Sets.from_lists(
            [np.flatnonzero(baskets.holding(goal.items)).tolist() for goal in goals]
        ),
        needs=np.array([goal.need for goal in goals], np.int64),
        in_basket=_transposed(held[patterns], len(baskets)),
        with_victim=_transposed(victim_bits[patterns], len(items)),
        slack=slack[patterns],
        weight=weight[order],
    )


def harm_done(baskets: Sets, rows: Ints, items: Ints, itemsets: Sets) -> Ints:
    """How many baskets each itemset loses when these (basket, item) pairs are removed."""
    edited, places = np.unique(rows, return_inverse=True)
    before = baskets.take(edited)
    after = before.changed(removed=(places, items))
    harm = np.zeros(len(itemsets), np.int64)
    touched = np.flatnonzero(_touches(itemsets, np.unique(items).tolist()))
    for block in np.array_split(touched, len(touched) // MOST_AT_RISK + 1):
        sets = itemsets.take(block)
        harm[block] = np.bitwise_count(_holders(before, sets) ^ _holders(after, sets)).sum(axis=1)
    return harm


def unpacked(bits: Words, count: int) -> Bools:
    """Rows of bits as rows of truth values."""
    return np.unpackbits(bits.view(np.uint8), axis=1, count=count, bitorder="little").view(bool)


def _touches(itemsets: Sets, items: Sequence[int]) -> Bools:
    places = np.flatnonzero(np.isin(itemsets.codes, items))
    touched = np.zeros(len(itemsets), bool)
    touched[np.searchsorted(itemsets.starts, places, "right") - 1] = True
    return touched


def _holders(baskets: Sets, itemsets: Sets) -> Words:
    """For each itemset, a bit for every basket."""
    items, rows = np.unique(itemsets.codes, return_inverse=True)
    bits = item_bitsets(baskets, items)
    held = bits[rows[itemsets.starts[:-1]]]
    for place in range(1, int(itemsets.sizes.max(initial=0))):
        longer = np.flatnonzero(itemsets.sizes > place)
        held[longer] &= bits[rows[itemsets.starts[longer] + place]]
    return held


def _transposed(bits: Words, columns: int) -> Words:
    turned = np.zeros((columns, (len(bits) + 63) // 64), np.uint64)
    _transpose(bits, turned)
    return turned


@lean
def _transpose(bits: Array, turned: Array) -> None:
    for row in range(len(bits)):
        for word in range(bits.shape[1]):
            left = bits[row, word]
            while left:
                turned[64 * word + trailing_zeros(left), row >> 6] |= np.uint64(1) << np.uint64(
                    row & 63
                )
                left &= left - np.uint64(1)
