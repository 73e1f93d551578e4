"""Audit tables together: solve for their hidden cells, and with the rows check every promise."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.findings import Attack, Block, Findings, Grid, Note, Section, counted
from reticent.tabulation import summary
from reticent.tabulation.checks import verify
from reticent.tabulation.checks.protection import (
    INSIDER,
    OUTSIDER,
    UNDECIDED,
    Evidence,
    label_totals,
)
from reticent.tabulation.checks.ranges import Outsider
from reticent.tabulation.claim import Claim
from reticent.tabulation.io.published import Published, spell_steps
from reticent.tabulation.io.records import Records
from reticent.tabulation.methods.problem import pose
from reticent.tabulation.methods.suppression import Cost, moves_within, suppress

#: Ranges are solved for so many hidden cells, evenly spread: with two axes, and with more.
_RANGES = 3000, 300
#: With more axes than two, fewer still where so many are hidden that each takes long.
_RANGES_TIMES_HIDDEN = 600_000
_RANGES_SHOWN = 10


def audit_tables(
    claim: Claim, figures: Sequence[Sequence[Published]], records: Records | None
) -> Findings:
    """``figures`` has, for each, all the tables."""
    tables, faults, sections = figures[0], Counter[str](), []
    facts: dict[str, Any] = {"cells": sum(table.shape.size for table in tables)}
    if claim.method == "suppress":
        blocks, facts["ranges"] = [], []
        for name, each in zip(claim.figures, figures, strict=True):
            ranges = _Ranges(claim, each, faults)
            blocks += ranges.blocks(name if len(figures) > 1 else "")
            facts["ranges"] += ranges.listed(name)
        sections.append(Section("What an outsider can work out", blocks))
    elif claim.method == "round":
        faults = verify.rounding_faults(tables[0], claim.base)
    if records is not None:
        checks = _checks(claim, figures, records)
        faults |= sum((check.faults for check in checks), Counter())
        loss, measured = summary.loss_section(claim, tables, checks[0])
        sections += [_attacks(claim, tables, checks), loss]
        facts |= measured
    verdict = _verdict(claim, +faults, had_rows=records is not None)
    holds = {"good": True, "bad": False}.get(verdict.tone)
    facts |= {"faults": dict(+faults), "guarantee_holds": holds}
    return Findings("Audit", verdict, sections, facts, broken=verdict.tone == "bad")


def _checks(
    claim: Claim, figures: Sequence[Sequence[Published]], records: Records
) -> list[verify.Check]:
    rules, pairs = claim.rules, list(zip(figures, records.measures, strict=True))
    if claim.method == "round":
        return [verify.check_rounding(figures[0][0], records, rules, claim.base, claim.bases)]
    if claim.method == "cell-key":
        return [verify.check_noise(t, records, measure, rules, claim.noise) for t, measure in pairs]

    def checked(evidence: Sequence[Any]) -> list[verify.Check]:
        offers = (Evidence(problem.layout.atoms, moves) for moves in evidence)
        return [
            verify.check_suppression(tables, records, measure, rules, offered)
            for (tables, measure), offered in zip(pairs, offers, strict=True)
        ]

    # The method's search only saves the verifier time: what it finds is tested like any other.
    problem = pose(records, rules)
    hidden = np.ones(len(problem.layout), bool)
    for tables in figures:
        hidden[np.concatenate(problem.layout.tables)[~verify.joined(tables)[1]]] = False
    checks = checked(moves_within(problem, hidden))
    costs: tuple[Cost, ...] = "cells", "value"
    for cost in costs:
        # A whole-number table can be hard to find, and the search that hid the cells met with one.
        if {fault for check in checks for fault in check.faults} == {UNDECIDED}:
            checks = checked(suppress(problem, cost).evidence)
    return checks


def _verdict(claim: Claim, faults: Counter[str], *, had_rows: bool) -> Note:
    if broken := [f"{fault} ({n:,})" for fault, n in faults.items() if fault != UNDECIDED]:
        return Note(f"Broken: there are cells {'; '.join(broken)}.", "bad", shareable=True)
    if claim.method == "cell-key":
        found = "The noise is as stated" if had_rows else "Pass ``original`` to attack it"
        text = f"This release has no guarantee. {found}."
    elif faults:
        cells = counted(faults[UNDECIDED], "cell")
        text = f"Not confirmed: for {cells}, the search in whole numbers ended with no answer."
    elif had_rows:
        return Note("The guarantee holds, checked against the rows.", "good", shareable=True)
    else:
        text = (
            "Not confirmed: the file shows no fault, but not which cells are sensitive or who "
            "knows them. Pass ``original``."
        )
    return Note(text, "warning", shareable=True)


class _Ranges:
    """The hidden cells' ranges from the files alone. What those show wrong goes into ``faults``."""

    def __init__(self, claim: Claim, tables: Sequence[Published], faults: Counter[str]) -> None:
        self._tables, self._outsider = tables, Outsider(tables, rounded=claim.rounded)
        values, least = verify.joined(tables)[0], claim.rules.min_count
        counts = claim.kind in ("people", "rows")
        hidden = np.flatnonzero(self._outsider.hidden)
        most = _RANGES[0]
        if max(len(table.shape.axes) for table in tables) > 2:
            most = min(_RANGES[1], max(_RANGES_SHOWN, _RANGES_TIMES_HIDDEN // (len(hidden) or 1)))
        self._cells = hidden[np.linspace(0, len(hidden) - 1, min(most, len(hidden))).astype(int)]
        ends = self._solve(claim, values, counts) if len(hidden) else np.zeros((0, 2))
        faults[verify.NOT_ADDING] |= int(ends is None or not self._outsider.adds_up)
        if ends is None:
            self._cells, ends = self._cells[:0], np.zeros((0, 2))
        self._ends = ends
        if counts:
            faults[verify.SHOWN] += int(((values > 0) & (values < least)).sum())
            faults[OUTSIDER] += int(((ends[:, 1] > 0) & (ends[:, 1] < least)).sum())

    def _solve(self, claim: Claim, values: Floats, counts: bool) -> Floats | None:
        floors = np.zeros(len(values))
        if counts:
            floors[:] = 0 if claim.rules.sensitive or claim.rules.zeros_hidden else 1
            shapes = [table.shape for table in self._tables]
            floors[label_totals(shapes, claim.rules)] = claim.rules.min_count
            return self._outsider.ranges(self._cells, floors)
        # Sums are taken not to be negative, unless the files show that some must be.
        ends = self._outsider.ranges(self._cells, floors) if values.min() >= 0 else None
        return self._outsider.ranges(self._cells, floors - np.inf) if ends is None else ends

    def _labels(self, cell: Ints) -> tuple[int, list[str]]:
        """Its table's place, and its labels."""
        starts = np.cumsum([0, *(table.shape.size for table in self._tables)])
        place = int(np.searchsorted(starts, cell, "right")) - 1
        return place, self._tables[place].shape.labels(cell - starts[place])

    def listed(self, figure: str) -> list[dict[str, Any]]:
        scale, found = 10**self._outsider.decimals, []
        for cell, ends in zip(self._cells, self._ends.tolist(), strict=True):
            table, labels = self._labels(cell)
            low, high = (None if np.isinf(end) else end / scale for end in ends)
            found.append(
                {"cell": labels, "low": low, "high": high, "table": table, "figure": figure}
            )
        return found

    def blocks(self, figure: str) -> list[Block]:
        if not (hidden := int(self._outsider.hidden.sum())):
            return [Note("No cell is hidden.", shareable=True)]
        decimals = self._outsider.decimals
        rows = [
            (
                ", ".join(self._labels(self._cells[at])[1]),
                *("any" if np.isinf(e) else spell_steps(int(e), decimals) for e in self._ends[at]),
            )
            for at in np.argsort(np.diff(self._ends).ravel(), kind="stable")[:_RANGES_SHOWN]
        ]
        solved = f"{len(self._cells):,} of {hidden:,}"
        text = f"The narrowest ranges, having solved for {solved} hidden cells."
        grid = Grid(rows, (figure or "Cell", "From", "To"), shareable=True)
        return [Note(text, shareable=True), grid] if rows else []


def _attacks(claim: Claim, tables: Sequence[Published], checks: Sequence[verify.Check]) -> Section:
    if claim.method == "cell-key":
        return summary.noise_attacks(claim, tables, checks[0])
    cells = sum(int((check.truth.distances > 0).sum()) for check in checks)
    if claim.method == "round" or not cells:
        return Section("Attacks", [])
    attackers = [
        ("Solving the tables", "The tables and their rules", OUTSIDER),
        ("Solving as a sole contributor", "Also their own cells", INSIDER),
    ]
    attacks = [
        Attack(
            name, knows, "sensitive cells narrowed", sum(c.faults[fault] for c in checks) / cells, 0
        )
        for name, knows, fault in attackers
    ]
    return Section(
        "Attacks", [*attacks, *map(Note, summary.whole_group_notes(claim, tables, checks[0]))]
    )
