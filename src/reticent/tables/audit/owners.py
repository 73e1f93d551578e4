"""Count people in a release whose rows do not tell whose they are, with the original's help.

The release keeps no trace of which row came from which. So each released row is given an original
row that fits it, none twice. If the models hold for those owners, the file is exactly what a
correct run would have written, and that is all that a recipient can see.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.io.table import group_codes
from reticent.privacy.cover import Matcher, unroll
from reticent.privacy.models import Model, least_people
from reticent.privacy.people import People
from reticent.tables.audit.case import Case, group_people

#: A search gives up after so many rounds without progress, and starts afresh so many times.
_PATIENCE, _STARTS = 60, 5
#: The most rows that all rounds of one search may check.
_MOST_CHECKS = 10_000_000
#: Random exchanges proposed in each round, of which those that fit are tried.
_PROPOSALS = 5_000
#: How often an exchange is kept though it spoils the other group, which may be easier to mend.
_PASSING_ON = 0.2
#: Past this many pairs of an original row and a kind of released row, the search is not tried.
_MOST_PAIRS = 50_000_000


@dataclass(frozen=True)
class _Fits:
    """Released rows that are alike are one *kind*. Each pair is an original row and a kind."""

    kind_of_row: Ints
    #: The pairs, in the order of their kinds and then their original rows.
    original: Ints
    kind: Ints
    #: How many rows the original has.
    count: int

    @cached_property
    def _keys(self) -> Ints:
        return self.kind * self.count + self.original

    def any_for(self, rows: Ints, rng: np.random.Generator) -> Ints:
        """For each released row, a random original row that fits it."""
        kinds = self.kind_of_row[rows]
        return np.asarray(self.original[rng.integers(*self.kind.searchsorted([kinds, kinds + 1]))])

    def hold(self, rows: Ints, originals: Ints) -> Bools:
        keys = self.kind_of_row[rows] * self.count + originals
        return np.asarray(self._keys.take(self._keys.searchsorted(keys), mode="wrap") == keys)


def with_owners(case: Case, models: Sequence[Model], kept: Sequence[str] = ()) -> Case:
    """The case with owners for its rows, where some satisfy the models or none could."""
    if not (case.rows_overstate and case.original and case.original_people and models):
        return case
    names = case.shared(case.original, list(dict.fromkeys([*case.quasi, *case.sensitive, *kept])))
    needed = [name for model in models for name in model.columns]
    if not names or not set(needed) <= set(names) or (fits := _fits(case, names)) is None:
        return case
    known, person = case.original_people, case.original_people.of_row
    group = case.groups.of_row

    def passing(source: Ints) -> Bools:
        groups = group_people(
            case.release, case.quasi, needed, replace(known, of_row=person[source])
        )
        return np.array([groups.passes(model) for model in models])

    def falling_short(source: Ints) -> Bools:
        return np.asarray(~passing(source).all(axis=0))

    refuted = _too_few_fit(fits, group, person, models)
    reserved = _reserved_seats(fits, group, least_people(models))
    for _ in range(_STARTS):
        source = _deal(fits, reserved, known, case.rng)
        if source is None and reserved.any():
            reserved = np.zeros_like(reserved)
            source = _deal(fits, reserved, known, case.rng)
        if source is None:
            return case
        if not refuted:
            _mend(fits, source, group, person, falling_short, case.rng)
        if refuted or passing(source).all():
            break
    assert source is not None
    unmet = [m for m, groups in zip(models, passing(source), strict=True) if not groups.all()]
    # Other owners might meet what these do not, so only a k that too few people fit is broken.
    undecided = [model for model in unmet if not (refuted and model.least_people)]
    if any(model.least_people for model in undecided):
        return case
    owners = replace(known, of_row=person[source])
    return replace(case, people=owners, rows_overstate=False, undecided=undecided)


def _fits(case: Case, names: Sequence[str]) -> _Fits | None:
    assert case.original is not None
    released, known = case.release.count(names), case.original.count(names)
    matcher = Matcher(
        [case.cover(name, case.original) for name in names],
        [case.release[name].codes[_one_of_each(released.of_row)] for name in names],
    )
    profile, kind = matcher.match(
        [case.original[name].codes[_one_of_each(known.of_row)] for name in names]
    )
    if not len(profile) or known.rows[profile].sum() > _MOST_PAIRS:
        return None
    ends = known.rows.cumsum()
    pair, place = unroll((ends - known.rows)[profile], ends[profile])
    original, kind = np.argsort(known.of_row)[place], kind[pair].astype(np.int64)
    order = np.lexsort((original, kind))
    return _Fits(released.of_row.astype(np.int64), original[order], kind[order], len(case.original))


def _one_of_each(numbers: Ints) -> Ints:
    return np.unique(numbers, return_index=True)[1]


def _too_few_fit(fits: _Fits, group: Ints, person: Ints, models: Sequence[Model]) -> bool:
    """Whether fewer than k people fit some group, so that every deal breaks the guarantee."""
    k = least_people(models)
    groups = group[_one_of_each(fits.kind_of_row)][fits.kind].astype(np.int64)
    pairs = np.unique(groups * len(person) + person[fits.original])
    return bool(np.bincount(pairs // len(person)).min() < k)


def _reserved_seats(fits: _Fits, group: Ints, k: int) -> Ints:
    """For each kind, k of its rows if it is a whole group. Other groups are left to ``_mend``."""
    seats, own = np.bincount(fits.kind_of_row), group[_one_of_each(fits.kind_of_row)]
    return np.where(np.bincount(own)[own] == 1, np.minimum(seats, k), 0)


def _deal(fits: _Fits, reserved: Ints, known: People, rng: np.random.Generator) -> Ints | None:
    """An original row for each released one, by a maximum flow; None if too few fit.

    A kind's ``reserved`` seats go to different people: the way to them leads through a gate for
    each person, which lets one row pass.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_flow

    seats, count = np.bincount(fits.kind_of_row), fits.count
    gated = np.flatnonzero((reserved[fits.kind] > 0) & ~known.is_blank[fits.original])
    gate, first = group_codes([fits.kind[gated], known.of_row[fits.original[gated]]], len(gated))
    kind_of_gate, kinds = fits.kind[gated[first]], np.arange(len(seats))
    # The nodes are rows, free seats, gates and reserved seats, and then the two ends.
    free, gates, held, start = np.cumsum([count, len(seats), len(first), len(seats)]).tolist()
    # The flow prefers low numbers, and would put a person's neighbouring rows in one group.
    node, end = rng.permutation(count), start + 1
    edges: list[tuple[Ints | int, ...]] = [
        (start, node, 1),
        (node[fits.original], free + fits.kind, 1),
        (free + kinds, end, seats - reserved),
        (node[fits.original[gated]], gates + gate, 1),
        (np.arange(gates, held), held + kind_of_gate, 1),
        (held + kinds, end, reserved),
    ]
    tails, heads, room = np.hstack([np.array(np.broadcast_arrays(*e), np.int32) for e in edges])
    found = maximum_flow(csr_array((room, (tails, heads)), (end + 1, end + 1)), start, end)
    if found.flow_value < len(fits.kind_of_row):
        return None
    givers, ways = (found.flow[:count, free:held] > 0).nonzero()
    taken = np.append(kinds, kind_of_gate)[ways]
    source = np.empty(len(givers), np.int64)
    source[np.argsort(fits.kind_of_row)] = np.argsort(node)[givers[np.argsort(taken)]]
    return source


def _any_alike(numbers: Ints, places: Ints, rng: np.random.Generator) -> Ints:
    """For each place, a random one that has the same number."""
    sizes = np.bincount(numbers)
    ends = sizes.cumsum()[numbers[places]]
    return np.argsort(numbers)[rng.integers(ends - sizes[numbers[places]], ends)]


def _mend(
    fits: _Fits,
    source: Ints,
    group: Ints,
    person: Ints,
    falling_short: Callable[[Ints], Bools],
    rng: np.random.Generator,
) -> None:
    """Exchange rows of failing groups at random, in place, while that helps."""
    short, idle = falling_short(source), 0
    fewest = short.sum()
    for _ in range(_MOST_CHECKS // len(source)):
        if not short.any() or idle > _PATIENCE:
            break
        holder = np.full(fits.count, -1)
        holder[source] = np.arange(len(source))
        rows = rng.choice(np.flatnonzero(short[group]), _PROPOSALS)
        wanted = fits.any_for(rows, rng)
        if rng.random() < 0.5:
            # Random rows bring in more people; the members' other rows even out a value's holders.
            wanted = _any_alike(person, source[_any_alike(group, rows, rng)], rng)
        # An original row that was left out is simply taken: the row is then its own partner.
        partners = np.where(holder[wanted] < 0, rows, holder[wanted])
        useful = (holder[wanted] < 0) | (group[partners] != group[rows])
        chosen = np.flatnonzero(
            useful & fits.hold(rows, wanted) & fits.hold(partners, source[rows])
        )
        # With one exchange for each group, each can be judged by itself.
        for numbers in (group[rows], group[partners], wanted):
            chosen = chosen[np.sort(_one_of_each(numbers[chosen]))]
        chosen = chosen[(rows == partners)[chosen] | ~np.isin(partners[chosen], rows[chosen])]
        rows, partners, wanted = rows[chosen], partners[chosen], wanted[chosen]
        trial = source.copy()
        trial[partners], trial[rows] = source[rows], wanted
        failing = falling_short(trial)
        spoiled = failing & ~short
        mended = short & ~failing
        kept = ~spoiled[group[partners]] | (
            mended[group[rows]] & (rng.random(len(rows)) < _PASSING_ON)
        )
        source[partners[kept]], source[rows[kept]] = source[rows[kept]], wanted[kept]
        short = falling_short(source)
        fewest, idle = (short.sum(), 0) if short.sum() < fewest else (fewest, idle + 1)
