"""Attacks that put a name to a row: by its values, its place in the file, or a kept column."""

import numpy as np

from reticent.core.arrays import Array, Bools, Ints
from reticent.core.findings import listed, percent
from reticent.io.table import Table
from reticent.privacy.linkage import link_nearest, sample_rows
from reticent.tables.audit.case import Case, common_codes
from reticent.tables.audit.lineup import Lineup
from reticent.tables.audit.record import Record
from reticent.tables.kept import kept_warnings, share_alone

_ROWS, _ALIGNED, _KEPT_COLUMNS = 20_000, 500, 3


def link(lineup: Lineup, record: Record, *, outside: bool) -> None:
    """Each person takes a row of the group in which that is likeliest to be right."""
    groups, weight = lineup.groups, lineup.weight[lineup.profile]
    claimants = np.bincount(lineup.group, weight, len(groups))[lineup.group]
    members = groups.owners[lineup.group]
    if outside:
        rivals = weight + (claimants - weight) / lineup.sampled
        credit = 1 / np.maximum(members, rivals)
    else:
        credit = lineup.chance / members
    credit, released = lineup.best(credit), len(lineup.case.release)
    shared = min(len(lineup.known), released) * lineup.sampled
    certain = round(float(lineup.weight @ (credit > 0.99)) / lineup.sampled)
    success = float(lineup.weight @ credit) / shared
    source = "the outside table" if outside else "everyone's true values"
    words = f"Linkage with {source}", listed(list(lineup.names)), "people linked to their row"
    key = "outside linkage" if outside else "linkage"
    baseline = 1 / max(len(lineup.known), released)
    record.attack(key, words, success, baseline, certain=certain, highest=float(credit.max()))
    if outside:
        _report_outside(lineup, claimants, certain, record)


def _report_outside(lineup: Lineup, claimants: Array, certain: int, record: Record) -> None:
    fits = np.bincount(lineup.profile, minlength=len(lineup))
    full = (claimants / lineup.sampled <= lineup.groups.rows[lineup.group]).astype(float)
    record.remark(
        f"Of the people in the outside table, {percent(lineup.mean(fits == 0))} fit no row, and "
        f"so are not in the release. If that table lists everyone, "
        f"{percent(lineup.mean(lineup.best(full)))} are surely in it."
    )
    if certain:
        share = percent(min(certain / len(lineup.case.release), 1))
        record.alarm(f"The outside table puts a name to {share} of the rows.", "bad")


def link_numbers(case: Case, known: Table, names: list[str], record: Record) -> bool:
    """Nearest-record linkage for masked numbers. Returns whether its links could be marked."""
    theirs, ours = (np.column_stack([t[n].numbers for n in names]) for t in (known, case.release))
    own = _own_rows(
        case, known, [n for n in case.shared(known, case.release.names) if n not in names]
    )
    marked = np.flatnonzero(own >= 0)
    by_order = not len(marked) and len(known) == len(case.release)
    if by_order:
        marked = own = np.arange(len(known))
    found = link_nearest(theirs[marked], ours, case.rng, own[marked]) if len(marked) else None
    if found is None or (by_order and found.success < 10 * found.baseline):
        return False
    words = "Linkage by nearest record", listed(names), "people linked to their row"
    record.attack("nearest record", words, found.success, found.baseline)
    if found.success > 0.2:
        record.alarm(
            f"Their nearest row is their own for {percent(found.success)} of people.", "bad"
        )
    return True


def _own_rows(case: Case, known: Table, names: list[str]) -> Ints:
    """Each known row's released row where these columns tell it, or else -1."""
    own = np.full(len(known), -1)
    keys = [[name] for name in names]
    for key in [*keys, names] if len(names) > 1 else keys:
        found = _joined(case.release, known, key)
        own = found if (found >= 0).sum() > (own >= 0).sum() else own
    return (
        own if (own >= 0).sum() >= min(len(known), len(case.release)) / 2 else np.full(len(own), -1)
    )


def _joined(release: Table, known: Table, names: list[str]) -> Ints:
    """For each known row, the released row with the same values, if no other of either has them."""
    ours, theirs = common_codes(release, known, names)
    size = len(ours) + len(theirs)
    row = np.full(size, -1)
    row[ours] = np.arange(len(ours))
    once = (np.bincount(ours, minlength=size) == 1) & (np.bincount(theirs, minlength=size) == 1)
    return np.where(once, row, -1)[theirs]


def by_kept_columns(case: Case, record: Record) -> None:
    """A column that left unchanged relinks whoever has a value of their own in it."""
    known = case.original or case.outside
    if not known:
        return
    owner = case.people.of_row if case.people else None

    def singled_out(*names: str) -> float:
        return share_alone(case.release, [*case.quasi, *names], owner)

    for warning in kept_warnings(case.kept or (), case.shifted, singled_out):
        record.alarm(warning)
    # A shifted date equals a true one only by chance.
    names = [name for name in case.shared(known, case.others) if name not in case.shifted]
    shared = min(len(known), len(case.release))
    shares = {name: (_joined(case.release, known, [name]) >= 0).sum() / shared for name in names}
    for name in sorted(names, key=lambda name: -shares[name])[:_KEPT_COLUMNS]:
        words = f"Kept column: {name}", f"a person's {name}", "people linked to their row"
        record.attack("kept column", words, shares[name], 1 / len(case.release), column=name)
    if telling := [name for name in names if shares[name] > 0 and name not in (case.kept or ())]:
        most = percent(max(shares[name] for name in telling))
        record.alarm(f"Whoever knows {listed(telling)} finds the rows of up to {most} of people.")


def by_order(case: Case, record: Record) -> bool:
    """Whether the rows kept the original's order, so that a row's number names its person."""
    assert case.original is not None
    rng, count = case.rng, len(case.release)
    places = np.arange(count) if case.places is None else case.places
    if len(case.original) == count + case.suppressed:
        rows = sample_rows(count, _ROWS, rng)
        tries = [places[rows], *(rng.permutation(places[rows]) for _ in range(3))]
        success, *chance = (_fit(case, rows, theirs).mean() for theirs in tries)
    else:
        rows, theirs = (np.arange(min(len(t), _ALIGNED)) for t in (case.release, case.original))
        fits = _fit(case, np.repeat(rows, len(theirs)), np.tile(theirs, len(rows)))
        fits = fits.reshape(len(rows), len(theirs))
        expected = min(len(rows), len(theirs) * count / len(case.original))
        orders = [fits, *(rng.permutation(fits) for _ in range(3))]
        success, *chance = (_longest_in_order(order) / expected for order in orders)
    baseline = float(np.mean(chance))
    words = "Row order", "the order of the source's rows", "rows that fit the person in their place"
    record.attack("row order", words, success, baseline)
    room = 1 - baseline
    kept = bool(success - baseline > room / 2 and room * len(rows) >= 10)
    if kept:
        text = "The rows are in the source's order, so anyone who knows it can name them all."
        record.alarm(text, "bad", public=True)
    return kept


def _fit(case: Case, rows: Ints, theirs: Ints) -> Bools:
    """For pairs of a released and an original row, whether they fit. Unreadable cells fit all."""
    assert case.original is not None
    fit = np.ones(len(rows), bool)
    for name in case.shared(case.original, case.release.names):
        cover, cells = case.cover(name, case.original), case.release[name].codes[rows[fit]]
        holds = cover.holds(cells, case.original[name].codes[theirs[fit]])
        fit[fit] = holds | (cover.width == 0)[cells]
    return fit


def _longest_in_order(fits: Bools) -> int:
    """The most rows that can each be given a column that fits, left to right."""
    longest = np.zeros(fits.shape[1] + 1, np.int64)
    for row in fits:
        longest[1:] = np.maximum.accumulate(np.maximum(longest[1:], longest[:-1] + row))
    return int(longest[-1])
