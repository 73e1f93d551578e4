"""Chin and Özsoyoğlu's auditing: refuse a sum after which one person's value could be solved.

A value can be solved exactly when that person's unit vector lies in the span of the answered sets.
The span is kept modulo a prime, which can err only towards refusing. While the rank is the same as
over the rationals, a vector in the true span is in the modular one; and a set is taken to add no
rank only once its combination has been checked in whole numbers.
"""

import math
from fractions import Fraction

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.core.randomness import Randomness

MOST_SUMS = 500
_PRIME = 2**31 - 1


class Auditor:
    """It sees only who is in each sum, so a refusal says nothing of any value."""

    def __init__(self, people: int) -> None:
        self._probe = Randomness().integers(_PRIME, people)
        #: The independent sets, packed; a person for each; and the inverse of the square they form.
        self._sets = np.zeros((0, -(-people // 8)), np.uint8)
        self.pivots: list[int] = []
        self._inverse = np.zeros((0, 0), np.int64)
        #: Each set's total of the probe, over the people who are not pivots.
        self._probed = np.zeros(0, np.int64)

    @property
    def is_full(self) -> bool:
        return len(self.pivots) >= MOST_SUMS

    def admit(self, members: Bools) -> bool:
        """Whether the set's sum is safe. If so, it counts as answered from now on."""
        weights = self._weights(members)
        left = np.flatnonzero(self._residue(members, weights, 1) % _PRIME)
        if not len(left):
            return self._is_combination(members, weights)
        before = self._sets, self.pivots, self._inverse, self._probed
        if not self.is_full:
            self.restore(members, int(left[0]))
            # A reduced row that holds its pivot alone gives any probe a total of zero.
            if _times(self._inverse, self._probed).all():
                return True
        self._sets, self.pivots, self._inverse, self._probed = before
        return False

    def restore(self, members: Bools, pivot: int) -> None:
        """Add an independent set, with the pivot that it was admitted with."""
        column = (self._sets[:, pivot >> 3] >> (7 - pivot % 8) & 1).astype(np.int64)
        across, down = self._weights(members), self._inverse @ column % _PRIME
        scale = pow(int(members[pivot]) - int(across @ column), -1, _PRIME)
        left, right = np.append(down, -1) * scale % _PRIME, np.append(across, -1)
        self._inverse = (np.pad(self._inverse, (0, 1)) + np.outer(left, right)) % _PRIME
        self._sets, self.pivots = (
            np.vstack([self._sets, np.packbits(members)]),
            [*self.pivots, pivot],
        )
        own = self._probe[members].sum() - self._probe[self.pivots] @ members[self.pivots]
        self._probed = np.append(self._probed - column * self._probe[pivot], own) % _PRIME

    def _weights(self, members: Bools) -> Ints:
        """The mix of earlier sets that agrees with this one on the pivots."""
        return np.asarray(self._inverse[members[self.pivots]].sum(0) % _PRIME)

    def _residue(self, members: Bools, weights: Ints, times: int) -> Ints:
        residue = members * np.int64(times)
        for row in np.flatnonzero(weights):
            residue -= np.unpackbits(self._sets[row], count=len(members)) * weights[row]
        return residue

    def _is_combination(self, members: Bools, weights: Ints) -> bool:
        shares = [_as_fraction(weight) for weight in weights.tolist()]
        common = math.lcm(*(share.denominator for share in shares))
        if common > 2**32:
            return False
        whole = np.array([int(share * common) for share in shares], np.int64)
        return not self._residue(members, whole, common).any()


def _times(matrix: Ints, vector: Ints) -> Ints:
    return np.asarray((matrix * vector % _PRIME).sum(1) % _PRIME)


def _as_fraction(residue: int) -> Fraction:
    """The small fraction with this residue, if there is one, by Euclid's algorithm."""
    (before, top), (earlier, bottom) = (_PRIME, residue), (0, 1)
    while top >= 2**15:
        steps = before // top
        before, top, earlier, bottom = top, before - steps * top, bottom, earlier - steps * bottom
    return Fraction(top, bottom)
