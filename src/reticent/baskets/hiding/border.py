"""Border-aware removal: meet the goals while the fewest other itemsets cross the threshold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reticent.baskets.hiding.exact import solve
from reticent.baskets.hiding.problem import Goal, harm_done, pose
from reticent.baskets.hiding.search import search
from reticent.core.arrays import Ints
from reticent.core.progress import progress
from reticent.io.baskets.sets import Sets

#: More baskets than this are split at random, and each part takes its share of what is left.
PART = 8192


def plan_removals(
    baskets: Sets, goals: Sequence[Goal], itemsets: Sets, slack: Ints, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """The removals, as baskets and items. ``slack`` is how many baskets each itemset can lose."""
    needs = np.array([goal.need for goal in goals])
    holding = np.array([baskets.holding(goal.items) for goal in goals])
    rows = rng.permutation(np.flatnonzero(holding.any(axis=0)))
    parts = np.array_split(rows, -(-len(rows) // PART))
    left, slack, removals = holding.sum(axis=1), slack.copy(), []
    for done, part in enumerate(parts):
        progress("Choosing the items to remove", done / len(parts))
        here = holding[:, part].sum(axis=1)
        shares = -(-needs * here // np.maximum(left, 1))
        left -= here
        if not (
            own := [replace(g, need=int(n)) for g, n in zip(goals, shares, strict=True) if n > 0]
        ):
            continue
        sets = baskets.take(part)
        problem = pose(sets, own, itemsets, slack // (len(parts) - done), rng)
        edits, lost = search(problem, rng, effort=1 / len(parts))
        if lost and (better := solve(problem, lost)) is not None:
            edits = better
        edited, items = edits[:, 0], problem.items[edits[:, 1]]
        removals.append(np.stack([part[edited], items]))
        for number, goal in enumerate(goals):
            needs[number] -= holding[
                number, part[np.unique(edited[np.isin(items, goal.victims)])]
            ].sum()
        if done + 1 < len(parts):
            slack -= harm_done(sets, edited, items, itemsets)
    edited, items = np.concatenate(removals, axis=1)
    return edited, items
