"""Tell people who are in the data from people who are not."""

import numpy as np

from reticent.core.arrays import Array, Ints
from reticent.core.findings import percent
from reticent.io.table import Column, Table, group_codes
from reticent.privacy.linkage import sample_rows
from reticent.privacy.utility import bin_values
from reticent.tables.audit.case import common_codes
from reticent.tables.audit.lineup import Lineup, largest
from reticent.tables.audit.record import Record
from reticent.tables.audit.rehearsal import FEWEST, rehearse

_PEOPLE, _NEARBY, _NOTABLE = 2500, 30, 0.2


def membership(lineup: Lineup, record: Record) -> None:
    """Members against as many strangers: real ones from the outside table, or else made up."""
    case, rng = lineup.case, lineup.case.rng
    known = lineup.known.select(lineup.names)
    strangers = _strangers(lineup)
    real = strangers is not None
    if len(known) < FEWEST:
        return
    strangers = strangers or _decoys(known, rng)
    count = min(_PEOPLE, len(known), len(strangers))
    sides = [side.take(sample_rows(len(side), count, rng)) for side in (known, strangers)]
    mixed = known.with_columns(
        [Column.from_texts(n, sides[0][n].texts() + sides[1][n].texts()) for n in known.names]
    )
    suspects = Lineup(case, mixed, lineup.names, census=False)
    rows = np.flatnonzero(suspects.of_row >= 0)
    profile, member = suspects.of_row[rows], rows < count

    def accuracy(clues: list[Array]) -> float:
        chances = rehearse([c[profile, None] for c in clues], member[:, None], profile, rng)
        return float(np.mean((chances[:, 0] > 0.5) == member))

    # The values alone catch whatever makes the strangers differ as a crowd.
    own = [
        cover.place[values] for cover, values in zip(suspects.covers, suspects.values, strict=True)
    ]
    success, baseline = accuracy(_closeness(suspects)), max(accuracy(own), 0.5)
    against = "real" if real else "made-up"
    words = (
        "Membership",
        "a person's quasi-identifiers",
        f"members and {against} strangers told apart",
    )
    record.attack("membership", words, success, baseline, real_strangers=real)
    if success - baseline > _NOTABLE:
        record.alarm(
            f"An attacker can tell who is in the data {percent(success)} of the time, which "
            "matters if being in it is a secret."
        )


def _closeness(suspects: Lineup) -> list[Array]:
    """How tightly the release fits each profile, beside how unusual the profile is."""
    profile, density = suspects.profile, suspects.density[suspects.group]
    blurred = sum(~c.exact[cells] for c, cells in zip(suspects.covers, suspects.cells, strict=True))
    usual = np.zeros(len(suspects))
    for name, values in zip(suspects.names, suspects.values, strict=True):
        # By bins: made-up strangers borrow members' values, which exact counts would betray.
        bins, _ = bin_values(suspects.known[name])
        usual += np.log(np.bincount(bins[suspects.known[name].codes]))[bins[values]]
    tightest = suspects.best(density, -20)
    return [
        tightest,
        usual,
        tightest + usual,
        np.bincount(profile, minlength=len(suspects)),
        largest(profile, -np.asarray(blurred)[suspects.group], len(suspects), -99),
    ]


def _strangers(lineup: Lineup) -> Table | None:
    outside, original = lineup.case.outside, lineup.known
    if outside is None or not set(lineup.names) <= set(outside.names):
        return None
    inside, listed = common_codes(original, outside, lineup.case.shared(outside, original.names))
    absent = np.flatnonzero(~np.isin(listed, inside))
    return outside.select(lineup.names).take(absent) if len(absent) >= FEWEST else None


def _decoys(people: Table, rng: np.random.Generator) -> Table:
    """People as far from the members as the members are from each other.

    Each is a member, with new values wherever that member differs from their closest neighbour.
    """
    codes = np.stack([column.codes for column in people.columns])
    count = codes.shape[1]
    rows = sample_rows(count, _PEOPLE, rng)
    differs, decoys = np.ones((len(codes), len(rows)), bool), codes[:, rows]
    for _ in range(8):
        order: Ints = np.argsort(group_codes(list(rng.permutation(codes)), count)[0])
        place = np.argsort(order)[rows]
        for step in (-1, 1):
            unlike = codes[:, order[(place + step) % count]] != codes[:, rows]
            closer = unlike.sum(axis=0) < differs.sum(axis=0)
            donor = order[(place + rng.integers(1, _NEARBY, differs.shape) * step) % count]
            fresh = np.take_along_axis(codes, donor, axis=1)
            fresh = np.where(
                fresh == codes[:, rows], codes[:, rng.integers(count, size=len(rows))], fresh
            )
            differs[:, closer] = unlike[:, closer]
            decoys[:, closer] = np.where(unlike, fresh, codes[:, rows])[:, closer]
    # One who should be new but landed on a member gives way to another who did not.
    alike, _ = group_codes(list(np.hstack([codes, decoys])), count + len(rows))
    taken = np.isin(alike[count:], alike[:count])
    if not taken.all():
        landed = taken & differs.any(axis=0)
        decoys[:, landed] = decoys[:, rng.choice(np.flatnonzero(~taken), landed.sum())]
    pairs = zip(people.columns, decoys, strict=True)
    return people.with_columns([Column.from_codes(c.name, c.values, new) for c, new in pairs])
