"""Audit a tabulation: solve for its hidden cells, and with its rows check every promise."""

from collections import Counter
from typing import Any

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.findings import Attack, Block, Findings, Grid, Note, Section, counted
from reticent.tabulation import summary, verify
from reticent.tabulation.attacker import Attacker, count_floors
from reticent.tabulation.claim import Claim
from reticent.tabulation.published import Published
from reticent.tabulation.records import Records
from reticent.tabulation.sensitivity import pose
from reticent.tabulation.suppression import Cost, suppress

#: Ranges are solved for so many hidden cells, evenly spread: with two variables, and with more.
_RANGES = 3000, 300
_RANGES_SHOWN = 10


def audit_table(published: Published, claim: Claim, records: Records | None) -> Findings:
    facts: dict[str, Any] = {"cells": len(published.values)}
    sections = summary.table_section(claim, published)
    if claim.base is None:
        faults, blocks, facts["ranges"] = _from_the_file(published, claim)
        sections.append(Section("What an outsider can work out", blocks))
    else:
        faults = +Counter(verify.rounding_faults(published, claim.base))
    if records is not None:
        check = _check(published, claim, records)
        faults |= check.faults
        loss, measured = summary.loss_section(claim, published, check.truth)
        sections += [Section("Attacks", _attacks(published, claim, check)), loss]
        facts |= measured
    verdict = _verdict(faults, records is not None)
    facts |= {
        "faults": dict(faults),
        "guarantee_holds": {"good": True, "bad": False}.get(verdict.tone),
    }
    return Findings("Audit", verdict, sections, facts, broken=verdict.tone == "bad")


def _check(published: Published, claim: Claim, records: Records) -> verify.Check:
    if claim.base is not None:
        return verify.check_rounding(published, records, claim.rules, claim.base, claim.bases)
    check = verify.check_suppression(published, records, claim.rules)
    costs: tuple[Cost, ...] = "cells", "value"
    for cost in costs:
        # A whole-number table can be hard to find, and the search that hid the cells met with one.
        if list(check.faults) == [verify.UNDECIDED]:
            evidence = suppress(pose(records, claim.rules), cost).evidence
            check = verify.check_suppression(published, records, claim.rules, evidence)
    return check


def _verdict(faults: Counter[str], had_rows: bool) -> Note:
    if broken := [f"{fault} ({n:,})" for fault, n in faults.items() if fault != verify.UNDECIDED]:
        return Note(f"Broken: there are cells {'; '.join(broken)}.", "bad", shareable=True)
    if faults:
        cells = counted(faults[verify.UNDECIDED], "cell")
        text = f"Not confirmed: for {cells}, the search in whole numbers ended with no answer."
    elif had_rows:
        return Note("The guarantee holds, checked against the rows.", "good", shareable=True)
    else:
        text = (
            "Not confirmed: the file shows no fault, but not which cells are sensitive or who "
            "knows them. Pass ``original``."
        )
    return Note(text, "warning", shareable=True)


def _from_the_file(
    published: Published, claim: Claim
) -> tuple[Counter[str], list[Block], list[dict[str, Any]]]:
    values, least = published.values, claim.rules.min_count
    faults = Counter({"not adding up": int(not published.adds_up())})
    if claim.amount is None:
        faults["sensitive, yet shown"] = int(((values > 0) & (values < least)).sum())
    hidden = np.flatnonzero(published.hidden)
    if not len(hidden):
        return +faults, [Note("No cell is hidden.", shareable=True)], []
    most = min(len(hidden), _RANGES[len(published.shape) > 2])
    cells = hidden[np.linspace(0, len(hidden) - 1, most).astype(int)]
    if (ranges := _ranges(published, claim, cells)) is None:
        return +faults | Counter({"not adding up": 1}), [], []
    if claim.amount is None:
        faults[verify.OUTSIDER] = int((ranges[:, 1] < least).sum())

    ends = [[None if np.isinf(e) else e / 10**claim.decimals for e in r] for r in ranges.tolist()]
    listed = [
        {"cell": published.labels_of(cell), "low": low, "high": high}
        for cell, (low, high) in zip(cells.tolist(), ends, strict=True)
    ]
    rows = [
        (
            ", ".join(published.labels_of(cells[at])),
            *("any" if np.isinf(end) else claim.spell(int(end)) for end in ranges[at]),
        )
        for at in np.argsort(np.diff(ranges).ravel(), kind="stable")[:_RANGES_SHOWN]
    ]
    text = f"The narrowest ranges, having solved for {most:,} of {len(hidden):,} hidden cells."
    grid = Grid(rows, ("Cell", "From", "To"), shareable=True)
    return +faults, [Note(text, shareable=True), grid], listed


def _ranges(published: Published, claim: Claim, cells: Ints) -> Floats | None:
    """Sums are taken not to be negative, unless the file shows that some must be."""
    if claim.amount is None:
        return Attacker(published, count_floors(published, claim.rules, claim.public)).ranges(cells)
    zeros = np.zeros(len(published.values))
    ranges = Attacker(published, zeros).ranges(cells) if published.values.min() >= 0 else None
    return Attacker(published, zeros - np.inf).ranges(cells) if ranges is None else ranges


def _attacks(published: Published, claim: Claim, check: verify.Check) -> list[Block]:
    truth = check.truth
    if claim.base is not None or not truth.distances:
        return []
    cells = len(truth.distances) + int((published.hidden & truth.blank).sum())
    attackers = [
        ("Solving the table", "The table and its rules", verify.OUTSIDER),
        ("Solving as a sole contributor", "Also their own cells", verify.INSIDER),
    ]
    attacks = [
        Attack(name, knows, "sensitive cells narrowed", check.faults[fault] / cells, 0)
        for name, knows, fault in attackers
    ]
    return [*attacks, *map(Note, summary.whole_group_notes(claim, published, truth))]
