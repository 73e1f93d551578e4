"""Run every attack that the given tables allow."""

from collections.abc import Sequence

import numpy as np

from reticent.core.findings import listed, percent
from reticent.core.progress import progress
from reticent.io.table import Table
from reticent.tables.audit import inference, relinking
from reticent.tables.audit.case import Case
from reticent.tables.audit.downcoding import downcode
from reticent.tables.audit.lineup import Lineup
from reticent.tables.audit.membership import membership
from reticent.tables.audit.pinning import pin
from reticent.tables.audit.reading import with_blanks_as_any, with_inferred_labels
from reticent.tables.audit.record import Record

_SENSITIVE_COLUMNS = 3


def read_against_original(case: Case, record: Record) -> Case:
    """Try the rows' order, and work out the labels that nothing has explained."""
    assert case.original is not None
    in_order = relinking.by_order(case, record)
    aligned = in_order and len(case.original) == len(case.release) + case.suppressed
    case, guessed = with_inferred_labels(with_blanks_as_any(case), aligned)
    if guessed:
        record.alarm(
            f"Some labels in {listed(guessed)} fit no original value, so the attacks and measures "
            "took them to hide everything. Explain them with ``hierarchies``.",
            public=True,
        )
    return case


def attack(case: Case, others: Sequence[Case], record: Record) -> None:
    progress("Attacking")
    tables = {"original": case.original, "outside table": case.outside}
    linked = (_link(case, known, what, record) for what, known in tables.items() if known)
    lineups = [lineup for lineup in linked if lineup is not None]
    relinking.by_kept_columns(case, record)
    for name in case.sensitive:
        inference.homogeneity(case, name, record)
    if lineups:
        _reason(lineups[0], record)
    if others:
        _intersect(case, others, lineups, record)


def _link(case: Case, known: Table, what: str, record: Record) -> Lineup | None:
    """Link a table's people to the release. Returns their lineup if it is fit to reason from."""
    outside, shared = what != "original", case.shared(known, case.quasi)
    numbers = [name for name in shared if case.release[name].kind == known[name].kind != "text"]
    strange = [name for name in shared if _unmatched(case, known, name) > 0.9]
    if misspelled := [name for name in strange if name not in numbers]:
        record.alarm(
            f"The {what} spells {listed(misspelled)} otherwise, so the attacks did without, and "
            "understate the risk. Use the same spelling, or explain labels with ``hierarchies``.",
            public=True,
        )
    if not (names := [name for name in shared if name not in misspelled]):
        return None
    lineup = Lineup(case, known, names, census=not outside)
    relinking.link(lineup, record, outside=outside)
    if lineup.sampled < 1:
        left_out = " De Finetti, minimality and downcoding need everyone, and were left out."
        sampled = f"The attacks took a sample of {percent(lineup.sampled)} of the {what}."
        record.remark(sampled if outside else sampled + left_out)
    if lineup.fitted() >= 0.5:
        return lineup
    if numbers and relinking.link_numbers(case, known, numbers, record):
        return None
    # An outside table may simply list other people.
    if outside and strange == misspelled:
        return lineup
    record.alarm(
        f"Few rows fit anyone in the {what}, and neither a column nor the rows' order tells whose "
        "each is. It is another file, or the values are masked: the attacks understate the risk.",
        public=True,
    )
    return None


def _unmatched(case: Case, known: Table, name: str) -> float:
    """The share of released cells that fit nobody, or of known people who fit no cell if less."""
    cover, cells = case.cover(name, known), case.release[name]
    fitted = min(cover.total(np.bincount(known[name].codes)).sum() / len(known), 1)
    return float(min((cover.width == 0)[cells.codes].mean(), 1 - fitted))


def _reason(lineup: Lineup, record: Record) -> None:
    case = lineup.case
    marked = case.shared(lineup.known, case.sensitive)
    for name in marked[:_SENSITIVE_COLUMNS]:
        inference.infer(lineup, name, record)
    if left := marked[_SENSITIVE_COLUMNS:]:
        record.remark(f"To guess at {listed(left)} too, name it in ``sensitive``.", public=True)
    if lineup.known is case.original:
        membership(lineup, record)
    if lineup.census:
        pin(lineup, record)
        downcode(lineup, record)


def _intersect(case: Case, others: Sequence[Case], ours: Sequence[Lineup], record: Record) -> None:
    names = [n for n in case.sensitive if any(n in other.release.names for other in others)]
    if not ours or not names:
        reason = "share no sensitive column" if ours else "fit too few people"
        record.alarm(f"The releases {reason}, so their intersection was not tried.", public=True)
        return
    known = ours[0].known
    theirs = [
        Lineup(other, known, other.shared(known, other.quasi), census=_same_people(case, other))
        for other in others
    ]
    for name in names:
        holding = [lineup for lineup in theirs if name in lineup.case.release.names]
        inference.intersect([ours[0], *holding], name, record)


def _same_people(case: Case, other: Case) -> bool:
    return case.original is not None and len(other.release) <= len(case.original)
