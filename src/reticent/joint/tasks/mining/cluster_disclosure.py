"""Take clusters through the disclosure rule, and open what passes.

A cluster of too few people is withheld. A column that sets a few of a cluster's people apart is
rounded in every cluster and loses its covariances, which would spell out those people's rows.
"""

from collections.abc import Sequence

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.joint.engine.functions import divide
from reticent.joint.engine.ordering import maximum, where
from reticent.joint.engine.secret import concatenate, stack
from reticent.joint.engine.shared import Flags, Shared
from reticent.joint.tasks import disclosure
from reticent.joint.tasks.disclosure import USUAL_VALUES, Headcount
from reticent.joint.tasks.mining.people import People
from reticent.mining.clusters import Clusters
from reticent.mining.scores import Feature


def open_clusters(
    people: People,
    features: Sequence[Feature],
    found: Clusters,
    sizes: dict[int, int] | None,
    least: int,
) -> tuple[Clusters, list[str]] | None:
    """The clusters that are shown, and the columns that were rounded. Rows need ``sizes``."""
    run, count = people.run, len(found.sizes)
    columns = list(dict.fromkeys(feature.column for feature in features))
    marks, owners = _marks(people, features, columns, least)
    cells = _headcount(people, found.members, marks, [columns[n] for n in owners], sizes)
    shown = disclosure.beside_total(cells.with_ways(cells.ways[..., 0]), least)
    centres, covariances = found.centres, found.covariances
    coarse = np.zeros(len(columns), bool)
    if least > 1:
        numbers = np.array([not people.fields[columns[n]].categories for n in owners[1:]])
        apart = _sets_apart(cells, shown, numbers, least, soft=covariances is not None)
        flags = stack([apart[owners[1:] == n].any() for n in range(len(columns))])
        places = [columns.index(feature.column) for feature in features]
        centres, covariances = _rounded(found, features, flags[places], least)
        if opened := run.open_shown("clusters", flags.to_int(), shown.any()):
            coarse = opened[0] > 0
    parts = [found.sizes, centres] if covariances is None else [found.sizes, centres, covariances]
    figures = concatenate([part.reshape(count, -1) for part in parts], 1)
    if (opened := run.open_shown("clusters", figures, shown[:, None])) is None:
        return None
    rows, width = opened[0][opened[1][:, 0]], len(features)
    spread = None if covariances is None else rows[:, 1 + width :].reshape(len(rows), width, width)
    rounded = [columns[n] for n in np.flatnonzero(coarse)]
    # Rounding can carry a centre past its column's bounds.
    return Clusters(rows[:, 0], rows[:, 1 : 1 + width].clip(-1, 1), spread), rounded


def _marks(
    people: People, features: Sequence[Feature], columns: list[str], least: int
) -> tuple[Bools, Ints]:
    """The subgroups that figures single out, after a first of everyone, and the column of each."""
    marks, owners = [np.ones((len(people), 1), bool)], [0]
    for feature, values in zip(features, people.values(features).T, strict=True):
        number = feature.category is None
        marks.append(disclosure.usual_flags(values, least) if number else values[:, None] > 0)
        owners += [columns.index(feature.column)] * (USUAL_VALUES if number else 1)
    return np.hstack(marks), np.array(owners)


def _headcount(
    people: People, members: Shared, marks: Bools, names: list[str], sizes: dict[int, int] | None
) -> Headcount:
    """Of shape (clusters, subgroups)."""
    party, width = people.run.party, marks.shape[1]

    def counted(own: Bools, holder: int | str, shares: Shared) -> Shared:
        shared = party.input(own, holder, bounds=(0, 1), shape=(len(shares), own.shape[1]))
        return (shared.T @ shares).T.assume(0, len(shares) + 1)

    if sizes is None:
        groups = people.by_holder(names).items()
        parts = [counted(marks[:, own], holder, members) for holder, own in groups]
        return Headcount.of(concatenate(parts, 1))
    parts, start = [], 0
    for holder, size in sizes.items():
        nobody = party.constant(np.zeros((members.shape[1], width), np.int64))
        parts.append(counted(marks, holder, members[start : start + size]) if size else nobody)
        start += size
    return Headcount.of_holders(stack(parts), people.run.subtracting("clusters"))


def _sets_apart(cells: Headcount, shown: Flags, numbers: Bools, least: int, soft: bool) -> Flags:
    """Which subgroups are too few in a shown cluster, or in the withheld ones together."""
    withheld = cells.ways.kept(~shown[:, None]).sum(1)[:, None]
    ways = concatenate([cells.ways, withheld], 1)
    everyone, subgroups = ways[..., :1], ways[..., 1:]
    subgroups = subgroups + (
        disclosure.unusual_or_all(subgroups, everyone) - subgroups
    ) * numbers.astype(int)
    people = cells.with_ways(subgroups)
    # In a mixture everyone has some share in every cluster, and even a tiny one can be read.
    allowed = disclosure.enough(people if soft else people.or_nobody(), least)
    return (~allowed & concatenate([shown, (~shown).any()[None]])[:, None]).any(0)


def _rounded(
    found: Clusters, features: Sequence[Feature], coarse: Flags, least: int
) -> tuple[Shared, Shared | None]:
    """Sums move in steps as large as ``least`` people can make, so that fewer cannot be told."""
    reach = np.array([2 if feature.category is None else 1 for feature in features])
    sizes = maximum(found.sizes, 1)[:, None]

    def stepped(means: Shared, steps: Ints, up: float, bound: int) -> Shared:
        whole = (means * sizes + steps * up) // steps
        return divide(whole * steps, sizes, bound + int(steps.max()))

    centres = where(coarse, stepped(found.centres, least * reach, 0.5, 3), found.centres)
    if found.covariances is None:
        return centres, None
    diagonal = np.arange(len(features))
    variances = stepped(
        maximum(found.covariances[:, diagonal, diagonal], 0), least * reach**2, 1, 12
    )
    spread = found.covariances.kept(~coarse[:, None] & ~coarse[None])
    return centres, spread + variances.kept(coarse)[..., None] * np.eye(len(features), dtype=int)
