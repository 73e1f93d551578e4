"""Check that a release looks as its operator would make it, and attack it."""

import numpy as np

from reticent.baskets.randomizing.estimates import REACH, Randomized
from reticent.core.arrays import Floats
from reticent.core.findings import Attack
from reticent.io.baskets.sets import Sets
from reticent.mining.itemsets.depth_first import mine_baskets

#: A sound release fails the check with at most this chance.
_FALSE_ALARM = 1e-9


def implausible_items(release: Randomized, original: Sets | None = None) -> int:
    """How many items are shown more or less often than the operator can explain."""
    operator, total = release.operator, len(release.baskets)
    fewest: Floats = np.zeros(release.items)
    most: Floats = np.full(release.items, float(total))
    if original is not None:
        staying = np.minimum(1, operator.length / np.maximum(original.sizes, 1))
        sold = np.bincount(original.codes, staying[original.owners], release.items)
        fewest = most = sold.astype(np.float64)
    low, high = (
        total * operator.background + held * (operator.keep - operator.background)
        for held in (fewest, most)
    )
    shown = release.baskets.item_counts(release.items)
    expected = np.clip(shown, low, high)
    # Bernstein's inequality, for a sum of independent draws of 0 or 1.
    gap, log_odds = np.abs(shown - expected), np.log(2 * release.items / _FALSE_ALARM)
    variance = expected * (1 - expected / total)
    return int(np.count_nonzero(gap**2 > 2 * log_odds * (variance + gap / 3)))


def attacks(release: Randomized) -> list[Attack]:
    """Believe what a basket shows. The rates follow from the operator and the estimated counts."""
    total = len(release.baskets)
    shown = release.baskets.item_counts(release.items)
    if not shown.any():
        return []
    held = np.clip(np.nan_to_num(release.estimate(np.arange(release.items)[:, None])[0]), 0, total)
    right = np.minimum(held * release.operator.keep, shown).sum() / shown.sum()
    blind = (held / total) @ shown / shown.sum()
    knows, measure = "Which released basket is the target's.", "shown items really bought"
    return [
        Attack("Believe the basket", knows, measure, float(right), float(blind), shareable=True)
    ]


def accuracy(release: Randomized, original: Sets, least: int) -> dict[str, float]:
    """Of the original's frequent items and pairs, the shares found again and inside their bars."""
    true = mine_baskets(original, least, max_length=min(2, release.operator.length))
    found = covered = 0
    for size in np.unique(true.sets.sizes).tolist():
        level = true.take(np.flatnonzero(true.sets.sizes == size))
        counts, errors = release.estimate(level.sets.codes.reshape(-1, size))
        found += int(((counts >= least) & (counts > REACH * errors)).sum())
        covered += int((np.abs(counts - level.counts) <= REACH * errors).sum())
    return {"found": found / max(len(true), 1), "covered": covered / max(len(true), 1)}
