"""kᵐ-anonymity: merge rare items up a hierarchy, and remove what is still rare."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reticent.baskets.anonymizing.suppression import suppress
from reticent.core.errors import GuaranteeError
from reticent.core.randomness import Randomness
from reticent.io.baskets.data import Baskets, item_name
from reticent.io.table import Column
from reticent.privacy.listed import listed_hierarchy


@dataclass(frozen=True)
class Anonymous:
    baskets: Baskets
    #: The released names that stand for other items.
    labels: Sequence[str]
    #: Shares of the items sold. Loss is 0 for one left as it was, and 1 for one removed.
    generalized: float
    suppressed: float
    loss: float


def anonymize(
    baskets: Baskets,
    k: int,
    m: int,
    hierarchy: Sequence[Sequence[str]] | None,
    randomness: Randomness,
) -> Anonymous:
    """The least lossy of several recodings, without its empty baskets."""
    # Shuffled first, so that which baskets give way does not follow the file's order.
    baskets = baskets.take(randomness.permutation(len(baskets)))
    if baskets.person is not None:
        baskets = baskets.take(np.argsort(baskets.person, kind="stable"))
    recodings = [list(baskets.items)] if hierarchy is None else _recodings(baskets, hierarchy, k)
    best = min((_treat(baskets, names, k, m) for names in recodings), key=lambda tried: tried.loss)
    released = best.baskets
    rows = np.flatnonzero(released.sets.sizes)
    if not len(rows):
        raise GuaranteeError(
            f"No item is left once every combination of {m} must be in {k} baskets. "
            "Lower ``k`` or ``m``, or pass ``hierarchy``."
        )
    # An item that no basket shows must not survive as the name of a column.
    sold = released.sets.item_counts(len(released.items))
    shown = [name if count else "" for name, count in zip(released.items, sold, strict=True)]
    released = released.take(rows).renamed(shown)
    labels = sorted(set(best.labels) & set(released.items))
    return replace(best, baskets=replace(released, notes=()), labels=labels)


def _recodings(baskets: Baskets, listing: Sequence[Sequence[str]], k: int) -> Iterator[list[str]]:
    """Each item's name when whatever sells less than a bar moves up, for ever higher bars."""
    sold = baskets.sets.item_counts(len(baskets.items))
    # Weighted, since its places are those of a list of items and not rows of the file.
    column = Column.from_texts("the items", list(baskets.items))
    tree = listed_hierarchy(listing, column.weighted(np.ones_like(sold)))
    leaves = tree.leaf_of_value[column.codes]
    bar, before = 0.0, None
    while bar <= 2 * len(baskets.sets.codes):
        levels = np.zeros(len(leaves), np.int64)
        # The top says nothing of an item, so to reach it is the same as to be removed.
        for level in range(tree.height - 2):
            nodes = tree.paths[levels, leaves]
            levels += (levels == level) & (np.bincount(nodes, sold)[nodes] < bar)
        if before is None or (levels != before).any():
            steps = zip(baskets.items, levels.tolist(), leaves.tolist(), strict=True)
            yield [item_name(tree.name(up, leaf)) if up else item for item, up, leaf in steps]
        bar, before = max(k, 3 * bar), levels


def _treat(baskets: Baskets, names: list[str], k: int, m: int) -> Anonymous:
    merged = baskets.renamed(names)
    sets = suppress(merged.sets, len(merged.items), k, m, merged.person)
    place = {name: code for code, name in enumerate(merged.items)}
    recode = np.array([place.get(name, len(place)) for name in names], np.int64)
    own = baskets.sets
    stays = own.codes[sets.has(own.owners, recode[own.codes])]
    # A label costs the bits that it would take to tell its items apart.
    label_loss = np.log(np.bincount(recode)[recode]) / np.log(max(len(names), 2))
    moved = np.array([new != old for new, old in zip(names, baskets.items, strict=True)], bool)
    total = max(len(own.codes), 1)
    suppressed = 1 - len(stays) / total
    return Anonymous(
        replace(merged, sets=sets),
        [name for name, is_label in zip(names, moved, strict=True) if is_label],
        float(moved[stays].sum() / total),
        suppressed,
        suppressed + float(label_loss[stays].sum() / total),
    )
