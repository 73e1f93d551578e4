"""The one disclosure rule. It is decided on shares, so nobody sees what it withholds.

A learner subtracts what it holds from what it is shown. So a figure opens only if enough people are
left behind it after that, and behind whatever else it gives away: the rest of a total that the
learner knows, and the few whose number differs from a value that most people have.

A task describes who is behind its figures as a ``Headcount``. The functions here judge it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from reticent.core.arrays import Array, Bools, Ints
from reticent.joint.engine.ordering import amin, argmin, maximum, one_hot, where
from reticent.joint.engine.party import Party
from reticent.joint.engine.secret import concatenate, stack
from reticent.joint.engine.shared import Flags, Shared

#: How many of a column's commonest values are taken as ones that a learner could guess.
USUAL_VALUES = 2
#: A mixture counts parts of people. Less than this is nobody.
_NOBODY = 0.01


@dataclass(frozen=True)
class Headcount:
    """The people behind each figure, counted in several ways along the first axis.

    The first way counts them all. Another may leave out those whom one learner holds.
    """

    ways: Shared
    #: For each way, whether nobody at all will do. A figure that rests on a learner's own people
    #: alone tells that learner about no one else.
    may_be_empty: tuple[bool, ...]

    @classmethod
    def of(cls, *counts: Shared, may_be_empty: bool = False) -> Self:
        return cls(stack(counts), (may_be_empty,) * len(counts))

    @classmethod
    def of_holders(cls, parts: Shared, learners: Sequence[int]) -> Self:
        """From each holder's own counts, along the first axis. ``learners`` are places on it."""
        total = parts.sum(0)
        others = [(total - parts[place]).assume(0, total.bounds[1]) for place in learners]
        return cls(stack([total, *others]), (False, *(True for _ in others)))

    @property
    def total(self) -> Shared:
        return self.ways[0]

    def with_ways(self, ways: Shared) -> "Headcount":
        return Headcount(ways, self.may_be_empty)

    def or_nobody(self) -> "Headcount":
        return Headcount(self.ways, (True,) * len(self.ways))

    def also(self, *others: "Headcount") -> "Headcount":
        """The same figures, counted in more ways."""
        counts = [self, *others]
        empty = tuple(flag for count in counts for flag in count.may_be_empty)
        return Headcount(concatenate([count.ways for count in counts]), empty)


def enough(people: Headcount, least: int) -> Flags:
    """Which figures may open. With no least count all may, even one that noise made negative."""
    if not least:
        return people.total >= people.total.bounds[0]
    return ~_too_few(people, least).any(0)


def beside_total(
    people: Headcount, least: int, withheld: Flags | None = None, rest: Headcount | None = None
) -> Flags:
    """Which figures may open, where a learner knows their total along the last axis.

    The total less the shown figures is the sum of the withheld ones, and of the ``rest``: people in
    the total who are in no figure. If that sum rests on too few, one more figure is withheld.
    """
    hidden = ~enough(people, least)
    hidden = hidden if withheld is None else hidden | withheld
    return ~(hidden | _cover(people, least, hidden, rest)) if least else ~hidden


def histograms_shown(people: Headcount, least: int, withheld: Flags | None = None) -> Flags:
    """As ``beside_total``. A histogram with all of the others' people in one bin is withheld."""
    if least and any(people.may_be_empty) and people.ways.shape[-1] > 1:
        others = people.ways[np.flatnonzero(people.may_be_empty)]
        alike = (~_nobody(others)).sum(-1) == 1
        whole = alike.any(0)[..., None]
        withheld = whole if withheld is None else withheld | whole
    return beside_total(people, least, withheld)


def table_shown(people: Headcount, least: int, withheld: Flags) -> Flags:
    """Which cells of a table may open, where the totals of its rows and its columns are known.

    The withheld cells form a block of whole crossings, so that no chain of totals leads to one.
    """
    if not least:
        return enough(people, least)
    hidden = _block(~enough(people, least) | withheld)
    turned = people.with_ways(people.ways.moveaxis(-1, -2))
    covers = _cover(people, least, hidden, None) | _cover(turned, least, hidden.T, None).T
    return ~_block(hidden | covers)


def beside_moments(people: Headcount, shown: Flags, moments: int) -> Flags:
    """Fewer of a histogram's bins, where each is one value and so many sums of powers are known.

    Each sum is one more equation, so it takes one more large bin to keep a small one unknown.
    """
    counts = people.total
    exposed = (~shown & ~_nobody(counts)).any(-1)[..., None]
    for _ in range(moments):
        shown = shown & ~(_smallest(counts, shown) & exposed)
    return shown


def without_the_few(people: Headcount, least: int) -> Shared:
    """The counts, less the people of a learner's others if they are too few.

    A threshold on this count gives one answer whether the others have nobody or a few.
    """
    if len(people.ways) == 1:
        return people.total
    others = people.ways[1:]
    return amin(people.total - others.kept(others < least), 0).assume(0, people.ways.high)


def usual_flags(values: Array, least: int) -> Bools:
    """Who differs from each of a column's usual values: shape (people, ``USUAL_VALUES``).

    A sum over people who nearly all have one value, such as 0, rests on the few who do not.
    """
    distinct, counts = np.unique(values, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:USUAL_VALUES]
    if len(distinct) > USUAL_VALUES:
        commonest = commonest[counts[commonest] >= max(least, 2)]
    if not len(commonest):
        return np.ones((len(values), USUAL_VALUES), bool)
    return np.asarray(values[:, None] != np.resize(np.sort(distinct[commonest]), USUAL_VALUES))


def unusual_or_all(unusual: Shared, everyone: Shared) -> Shared:
    """Those who differ from a value if most people have it, and else everyone."""
    return where(unusual * 2 < everyone, unusual, everyone)


def commonest_values(values: Ints, groups: Ints, count: int) -> Ints:
    """For each group: its size, its commonest value, how many have that, and how many the next."""
    order = np.lexsort((values, groups))
    values, groups = values[order], groups[order]
    starts = np.flatnonzero(np.diff(values, prepend=-1) | np.diff(groups, prepend=-1))
    sizes = np.diff(starts, append=len(values))
    ranked = np.lexsort((-sizes, groups[starts]))
    starts, sizes, found = starts[ranked], sizes[ranked], np.zeros((4, count), np.int64)
    owners = groups[starts]
    rank = np.arange(len(owners)) - np.searchsorted(owners, owners)
    first, second = rank == 0, rank == 1
    found[0] = np.bincount(groups, minlength=count)
    found[1:3, owners[first]] = values[starts[first]], sizes[first]
    found[3, owners[second]] = sizes[second]
    return found


def unusual_among_holders(
    party: Party, own: Ints, most: int, span: int, learners: Sequence[int], alike: bool = False
) -> Headcount:
    """Where holders have different people: those who differ from a value that most of them have.

    ``own`` is from ``commonest_values``, on values from 0 to ``span``. A value that most people
    have is some holder's commonest. ``alike`` lets a figure pass in which nobody differs.
    """
    counts = stack(party.inputs(own[[0, 2, 3]], bounds=(0, most), shape=own[:3].shape))
    modes = stack(party.inputs(own[1], bounds=(0, span), shape=own[1].shape))
    sizes, first, second = counts[:, 0], counts[:, 1], counts[:, 2]
    # By holder and candidate value. Where it is not the holder's commonest, it is at most the next.
    having = where(modes[:, None] == modes[None], first[:, None], second[:, None])
    people = Headcount.of_holders(sizes, learners)
    differing = Headcount.of_holders((sizes[:, None] - having).assume(0, most), learners)
    fewest = amin(differing.ways, 1)
    found = people.with_ways(unusual_or_all(fewest if alike else maximum(fewest, 1), people.ways))
    return found.or_nobody() if alike else found


def _too_few(people: Headcount, least: int) -> Flags:
    ways = people.ways
    if not any(people.may_be_empty):
        return ways < _just_under(ways, least)
    below = ways[..., None] < np.array([_just_under(ways, least), _just_over_none(ways)])
    empty = np.reshape(people.may_be_empty, (-1, *[1] * (ways.ndim - 1)))
    return below[..., 0] ^ (below[..., 1] & empty)


def _cover(people: Headcount, least: int, hidden: Flags, rest: Headcount | None) -> Flags:
    """For each way in which the hidden figures' sum is too small, the smallest that mends it."""
    ways = people.ways
    pooled, needed = ways.kept(hidden).sum(-1), hidden.any(-1)
    if rest is not None:
        pooled, needed = pooled + rest.ways, needed | ~enough(rest, least)
    exposed = _too_few(people.with_ways(pooled), least) & needed
    large = (ways >= _just_under(ways, least)) & ~hidden
    # With no such figure, even knowing which are empty would place those few people.
    cover = _smallest(ways, large) | ~large.any(-1)[..., None]
    return (cover & exposed[..., None]).any(0)


def _smallest(counts: Shared, among: Flags) -> Flags:
    place = argmin(where(among, counts, int(counts.bounds[1]) + 1))
    return one_hot(place, counts.shape[-1]) & among


def _block(hidden: Flags) -> Flags:
    return hidden.any(1)[:, None] & hidden.any(0)[None]


def _nobody(counts: Shared) -> Flags:
    return counts < _just_over_none(counts)


def _just_under(counts: Shared, least: int) -> float:
    return least - _NOBODY if counts.fraction else least


def _just_over_none(counts: Shared) -> float:
    return _NOBODY if counts.fraction else 1
