"""Baskets while they are being edited, and how far each secret still has to fall."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction

import numpy as np

from reticent.baskets.hiding.problem import Goal, unpacked
from reticent.baskets.hiding.secrets import Secret
from reticent.baskets.threshold import Threshold
from reticent.core.arrays import Array, Bools, Ints
from reticent.io.baskets.sets import Pairs, Sets
from reticent.mining.itemsets.counting import item_bitsets


class Editor:
    """Only the secrets' items change, so each is held as a truth value for every basket."""

    def __init__(
        self, baskets: Sets, depths: dict[Secret, Fraction], threshold: Threshold, emptied_go: bool
    ) -> None:
        """``depths`` gives the share of the threshold by which each secret must fall under it."""
        self.start, self.depths, self.threshold = baskets, depths, threshold
        self.secrets, self._emptied_go = list(depths), emptied_go
        self.sizes = baskets.sizes
        self.items = np.unique(np.concatenate([secret.items for secret in depths]))
        self._first = item_bitsets(baskets, self.items)
        self._now = dict(zip(self.items.tolist(), self._first.copy(), strict=True))
        # A secret that no miner would have found is left where it is.
        self._seen: set[Secret] = set()

    def holding(self, items: Iterable[int]) -> Bools:
        return self._unpacked(np.bitwise_and.reduce([self._now[item] for item in items]))

    def count(self, items: Iterable[int]) -> int:
        return int(np.count_nonzero(self.holding(items)))

    def how_many(self, rows: Ints, items: Iterable[int]) -> Ints:
        """For each of some baskets, how many of these items it holds."""
        return _tally([self.holding([item])[rows] for item in items])

    def put(self, rows: Ints, item: int, held: bool) -> None:
        column = self.holding([item])
        self.sizes[rows] += int(held) - column[rows]
        column[rows] = held
        packed = np.packbits(column, bitorder="little")
        self._now[item].view(np.uint8)[: len(packed)] = packed

    @property
    def released(self) -> Bools:
        """A basket that loses its last item is left out, since it would show the edit."""
        left_out: Bools = (self.sizes == 0) & (self.start.sizes > 0) & self._emptied_go
        return ~left_out

    @property
    def least(self) -> int:
        return self.threshold.least(int(np.count_nonzero(self.released)))

    def line(self, secret: Secret) -> Fraction:
        """The confidence that a rule must get under."""
        return self.threshold.sure * (1 - self.depths[secret])

    def excess(self, secret: Secret) -> tuple[int, int]:
        """How many baskets must lose a secret: to hide its support, or to hide its confidence."""
        count, least = self.count(secret.items), self.least
        base = self.count(secret.antecedent) if secret.consequent else 0
        if count >= least and count >= self.threshold.sure * base:
            self._seen.add(secret)
        if secret not in self._seen:
            return 0, 0
        by_support = count - max(0, least - 1 - math.floor(least * self.depths[secret]))
        if not secret.consequent or not self.line(secret):
            return by_support, by_support
        return by_support, count + 1 - math.ceil(self.line(secret) * base)

    def exposed(self) -> list[Secret]:
        return [secret for secret in self.secrets if min(self.excess(secret)) > 0]

    def goal(self, secret: Secret) -> Goal:
        """The way to hide a secret with the fewest removals."""
        by_support, by_confidence = self.excess(secret)
        victims = secret.consequent if by_confidence < by_support else secret.items
        return Goal(secret.items, victims, min(by_support, by_confidence))

    def conflicts(self, rows: Ints, items: Sequence[int] = ()) -> Ints:
        """For each of some baskets, how many secrets it holds that have all of ``items``."""
        sharing = [secret for secret in self.secrets if set(items) <= set(secret.items)]
        return _tally([self.holding(secret.items)[rows] for secret in sharing])

    def changes(self, added: bool) -> Pairs:
        """The (basket, item) pairs that were added, or those that were removed."""
        rows = [
            np.flatnonzero(self._unpacked(now & ~first if added else first & ~now))
            for first, now in zip(self._first, self._now.values(), strict=True)
        ]
        return np.concatenate(rows), np.repeat(self.items, [len(found) for found in rows])

    def baskets(self) -> Sets:
        return self.start.changed(self.changes(added=False), self.changes(added=True))

    def _unpacked(self, bits: Array) -> Bools:
        return unpacked(bits[None], len(self.start)).ravel()


def _tally(marks: Sequence[Bools]) -> Ints:
    counts: Ints = np.sum(marks, axis=0)
    return counts
