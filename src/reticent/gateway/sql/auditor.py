"""Auditing: refuse a sum after which a sum over fewer than ``least`` people could be derived.

Chin and Özsoyoğlu refuse once one person's value can be solved. That is too late where columns are
related: sums of weight and of BMI over two people give both weights.

A *witness* for a new sum is a set of people whose values could be changed so that the new sum moves
and no earlier one does. Whatever is derived with the new sum's help then rests on someone in that
witness. So ``least`` witnesses that share nobody prove the sum safe. Deciding this exactly is
NP-hard; the search is greedy, and errs only towards refusing.

Elimination runs modulo a prime. A rank can only fall there, so a dependence that the proof needs is
checked in whole numbers.
"""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from reticent.core.arrays import Bools, Ints

MOST_SUMS = 500
_PRIME = 2**31 - 1
#: The prime over the golden ratio, whose multiples spread most evenly.
_SCATTER = 1_327_217_885
#: How many classes of people the search for a witness tries, beyond twice the number of sums.
_SPARE_CLASSES = 200


class Auditor:
    """It sees only who is in each sum, so a refusal says nothing of any value."""

    def __init__(self, people: int, least: int) -> None:
        self.least = max(least, 2)
        #: The independent sets, packed; a person for each; and the inverse of the square they form.
        self._sets = np.zeros((0, -(-people // 8)), np.uint8)
        self.pivots: list[int] = []
        self._inverse = np.zeros((0, 0), np.int64)
        #: People of one class are in the same sets, so no answer tells them apart.
        self._classes = np.zeros(people, np.int64)

    @property
    def is_full(self) -> bool:
        return len(self.pivots) >= MOST_SUMS

    def admit(self, members: Bools) -> bool:
        """Whether the set's sum is safe. If so, it counts as answered from now on."""
        weights = self._weights(members)
        unexplained = self._residue(members, weights, 1) % _PRIME != 0
        if not unexplained.any():
            whole = _in_whole_numbers(weights)
            return whole is not None and not self._residue(members, *whole).any()
        if self.is_full or not self._has_witnesses(members, unexplained):
            return False
        self.restore(members, int(unexplained.argmax()))
        return True

    def restore(self, members: Bools, pivot: int) -> None:
        """Add an independent set, with the pivot that it was admitted with."""
        column = self._memberships(np.array([pivot]))[0].astype(np.int64)
        across, down = self._weights(members), self._inverse @ column % _PRIME
        scale = pow(int(members[pivot]) - int(across @ column), -1, _PRIME)
        left, right = np.append(down, -1) * scale % _PRIME, np.append(across, -1)
        self._inverse = (np.pad(self._inverse, (0, 1)) + np.outer(left, right)) % _PRIME
        self._sets = np.vstack([self._sets, np.packbits(members)])
        self.pivots = [*self.pivots, pivot]
        split = self._classes * 2 + members
        self._classes = (np.cumsum(np.bincount(split) > 0) - 1)[split]

    def _has_witnesses(self, members: Bools, unexplained: Bools) -> bool:
        sizes = np.bincount(self._classes)
        inside = np.bincount(self._classes[members], minlength=len(sizes))
        # The simplest witness: two people of a class, of whom the new sum takes one.
        pairs = np.minimum(inside, sizes - inside)
        found, spare = int(pairs.sum()), sizes - 2 * pairs
        if found >= self.least:
            return True
        # Those who are left of a class are all on its larger side, so one stands for all.
        is_left = members == (2 * inside > sizes)[self._classes]
        example = np.zeros(len(sizes), np.int64)
        example[self._classes[is_left]] = np.flatnonzero(is_left)
        while found < self.least:
            tried = self._classes_to_try(spare, unexplained[example])
            witness = _witness(self._memberships(example[tried]), members[example[tried]])
            if witness is None:
                return False
            copies = int(spare[tried[witness]].min())
            spare[tried[witness]] -= copies
            found += copies
        return True

    def _classes_to_try(self, spare: Ints, unexplained: Bools) -> Ints:
        """The largest first. Every witness has someone whom earlier sums do not explain."""
        # Classes with near numbers are in nearly the same sets, so ties are scattered.
        scattered = np.arange(len(spare)) * _SCATTER % _PRIME
        by_size = np.lexsort((scattered, -spare))[: np.count_nonzero(spare)]
        most = 2 * len(self.pivots) + _SPARE_CLASSES
        needed = np.flatnonzero(unexplained[by_size])[:most]
        return by_size[np.union1d(needed, np.arange(min(most, len(by_size))))]

    def _memberships(self, people: Ints) -> Bools:
        """For each of these people, which sets hold them."""
        return np.asarray((self._sets[:, people >> 3] >> (7 - people % 8) & 1).T, bool)

    def _weights(self, members: Bools) -> Ints:
        """The mix of earlier sets that agrees with this one on the pivots."""
        return np.asarray(self._inverse[members[self.pivots]].sum(0) % _PRIME)

    def _residue(self, members: Bools, weights: Ints, times: int) -> Ints:
        residue = members * np.int64(times)
        for row in np.flatnonzero(weights):
            residue -= np.unpackbits(self._sets[row], count=len(members)) * weights[row]
        return residue


def _witness(earlier: Bools, new: Bools) -> Ints | None:
    """Some people, given as rows, whose earlier memberships cancel while the new ones do not."""
    for person, basis, weights in _dependent(earlier):
        if (int(new[person]) - int(weights @ new[basis])) % _PRIME == 0:
            continue
        whole = _in_whole_numbers(weights)
        if whole is not None and _is_mix(earlier[person], earlier[basis], *whole):
            return np.append(basis[weights != 0], person)
        # At full rank the dependence is certain, though a weight of zero is not.
        if len(basis) == earlier.shape[1]:
            return np.append(basis, person)
    return None


def _dependent(rows: Bools) -> Iterator[tuple[int, Ints, Ints]]:
    """Each row that is a mix of independent rows before it, with those rows and their weights."""
    transform = np.eye(rows.shape[1], dtype=np.int64)
    basis = np.zeros(0, np.int64)
    for number, row in enumerate(rows):
        image, rank = transform[:, row].sum(1) % _PRIME, len(basis)
        if not image[rank:].any():
            yield number, basis, image[:rank]
            continue
        swap = [rank, rank + int(np.flatnonzero(image[rank:])[0])]
        transform[swap], image[swap] = transform[swap[::-1]], image[swap[::-1]]
        lead = transform[rank] * pow(int(image[rank]), -1, _PRIME) % _PRIME
        changed = np.flatnonzero(image)
        transform[changed] = (transform[changed] - np.outer(image[changed], lead)) % _PRIME
        transform[rank], basis = lead, np.append(basis, number)


def _is_mix(row: Bools, others: Bools, weights: Ints, times: int) -> bool:
    return bool((weights @ others == row * np.int64(times)).all())


def _in_whole_numbers(weights: Ints) -> tuple[Ints, int] | None:
    """Numerators and their common denominator, if the weights stand for small fractions."""
    shares = [_as_fraction(weight) for weight in weights.tolist()]
    common = math.lcm(*(share.denominator for share in shares))
    if common > 2**32:
        return None
    return np.array([int(share * common) for share in shares], np.int64), common


def _as_fraction(residue: int) -> Fraction:
    """The small fraction with this residue, if there is one, by Euclid's algorithm."""
    (before, top), (earlier, bottom) = (_PRIME, residue), (0, 1)
    while top >= 2**15:
        steps = before // top
        before, top, earlier, bottom = top, before - steps * top, bottom, earlier - steps * bottom
    return Fraction(top, bottom)
