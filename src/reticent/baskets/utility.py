"""What a release of baskets lost and invented, by mining it and its original."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from reticent.baskets.threshold import Threshold
from reticent.core.arrays import Bools
from reticent.core.findings import Grid, percent
from reticent.io.baskets.sets import Sets
from reticent.mining.itemsets.depth_first import mine_baskets
from reticent.mining.itemsets.patterns import Lattice, TooManyPatterns
from reticent.mining.itemsets.rules import confident_rules

_MEANINGS = {
    "hiding_failure": "of the secrets that could be mined still can",
    "misses_cost": "of the other frequent itemsets are lost",
    "artificial_patterns": "of the release's frequent itemsets are not the original's",
    "rules_lost": "of the other rules are lost",
    "artificial_rules": "of the release's rules are not the original's",
    "dissimilarity": "change in the items' counts",
}


def innocent(itemsets: Sets, secrets: Iterable[Sequence[int]]) -> Bools:
    """Which itemsets contain no secret."""
    marked = np.ones(len(itemsets), bool)
    for items in secrets:
        marked &= ~itemsets.holding(items)
    return marked


def compare(
    original: Sets,
    release: Sets,
    threshold: Threshold,
    secrets: Iterable[Sequence[int]] = (),
    max_length: int | None = None,
) -> dict[str, float]:
    """The measures, as shares. Both sides number their items alike."""
    before, after = (
        mine_baskets(sets, threshold.least(len(sets)), max_length=max_length)
        for sets in (original, release)
    )
    lattice, wanted = Lattice(before.sets), innocent(before.sets, secrets)
    rows = lattice.find(after.sets)
    items = 1 + int(max(original.codes.max(initial=0), release.codes.max(initial=0)))
    change = np.abs(original.item_counts(items) - release.item_counts(items)).sum()
    measures = {
        "misses_cost": _share(wanted.sum() - wanted[rows[rows >= 0]].sum(), wanted.sum()),
        "artificial_patterns": _share((rows < 0).sum(), len(rows)),
        "dissimilarity": _share(change, len(original.codes)),
    }
    if threshold.confidence:
        # Too many rules to list are no reason to hold back a release.
        with suppress(TooManyPatterns):
            old = confident_rules(lattice, before.counts, threshold.sure)
            new = confident_rules(Lattice(after.sets), after.counts, threshold.sure)
            old_keys, new_keys = (
                old.whole << 32 | old.antecedent,
                rows[new.whole] << 32 | rows[new.antecedent],
            )
            lost = ~np.isin(old_keys[wanted[old.whole]], new_keys)
            measures["rules_lost"] = _share(lost.sum(), len(lost))
            measures["artificial_rules"] = _share((~np.isin(new_keys, old_keys)).sum(), len(new))
    return measures


def measures_grid(measures: dict[str, float]) -> Grid:
    return Grid(
        [
            (name.replace("_", " ").capitalize(), percent(measures[name]), meaning)
            for name, meaning in _MEANINGS.items()
            if name in measures
        ]
    )


def _share(part: int | np.integer, whole: int | np.integer) -> float:
    return int(part) / max(int(whole), 1)
