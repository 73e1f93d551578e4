"""Protect tables by one of the methods, write them out, and verify what was written."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from reticent.core.arrays import Bools, Ints, Words
from reticent.core.errors import GuaranteeError, InputError
from reticent.core.randomness import Randomness
from reticent.io.table import Table
from reticent.release.safeguards import require_verified
from reticent.tabulation.checks.protection import Evidence
from reticent.tabulation.checks.verify import (
    UNTRUE,
    Check,
    check_noise,
    check_rounding,
    check_suppression,
)
from reticent.tabulation.claim import Claim
from reticent.tabulation.io.published import Published, figures_column, label_columns, spell_steps
from reticent.tabulation.io.records import Records
from reticent.tabulation.methods.cell_key import keys_of_cells, with_noise
from reticent.tabulation.methods.layout import Layout
from reticent.tabulation.methods.problem import Problem, pose
from reticent.tabulation.methods.rounding import round_table
from reticent.tabulation.methods.suppression import Cost, suppress
from reticent.tabulation.release import as_published


@dataclass(frozen=True)
class Protected:
    claim: Claim
    tables: Sequence[Table]
    #: For each figure: the tables as they are read, and their check.
    published: Sequence[Sequence[Published]]
    checks: Sequence[Check]
    #: What only the method knows, for ``json``.
    facts: dict[str, Any] = field(default_factory=dict)
    #: For each table, the cells that are hidden for their own sake. For the steward alone.
    sensitive: Sequence[Bools] = ()

    def __post_init__(self) -> None:
        faults = dict.fromkeys(fault for check in self.checks for fault in check.faults)
        breaches = [f"There are cells {fault}." for fault in faults]
        advice = "Group the values, or name fewer variables."
        if self.claim.earlier:
            advice = f"The tables in ``previous`` leave this one too little room. {advice}"
        require_verified(breaches, advice)


def by_suppression(
    records: Records, claim: Claim, cost: Cost, earlier: Sequence[Sequence[Published]]
) -> Protected:
    """``earlier`` has, for each figure, the tables that are published already."""
    problem = pose(records, claim.rules, [table for tables in earlier for table in tables])
    pattern, layout = suppress(problem, cost), problem.layout
    hidden = pattern.hidden
    if claim.rules.zeros_hidden:
        hidden = hidden | ((problem.figures[0].tally.people == 0) & ~problem.frozen)
    figures = [(each.tally.values, hidden) for each in problem.figures]
    tables = _written(records, claim, layout, figures)
    published = as_published(claim, tables)
    checks = [
        check_suppression(
            [*new, *old], records, measure, claim.rules, Evidence(layout.atoms, moves), len(old)
        )
        for new, old, measure, moves in zip(
            published, earlier, records.measures, pattern.evidence, strict=True
        )
    ]
    if earlier[0] and any(UNTRUE in check.faults for check in checks):
        raise InputError(
            "A table in ``previous`` was not made from these rows, or holds other figures than "
            "``sum`` asks for. Pass the rows that it came from, or leave it out."
        )
    if (
        earlier[0]
        and checks[0].faults
        and not claim.rules.zeros_hidden
        and records.measures[0].counts
    ):
        # A count that was published may split into so many hidden ones that each must be small.
        # That no longer follows if the empty ones are hidden too.
        rules = replace(claim.rules, zeros_hidden=True)
        return by_suppression(records, replace(claim, rules=rules), cost, earlier)
    facts = _reasons(problem, np.concatenate(layout.tables[: len(tables)]), hidden)
    facts["optimal"] = pattern.optimal
    sensitive = [problem.sensitive[cells] for cells in layout.tables[: len(tables)]]
    return Protected(claim, tables, published, checks, facts, sensitive)


def _reasons(problem: Problem, cells: Ints, hidden: Bools) -> dict[str, Any]:
    """How many of these cells are hidden for each reason."""
    primary, reasons = int(problem.sensitive[cells].sum()), {}
    for rule in problem.figures[0].reasons:
        failing = np.any([each.reasons[rule][cells] for each in problem.figures], axis=0)
        reasons[rule] = int(failing.sum())
    zeros = (
        np.any([each.tally.people[cells] == 0 for each in problem.figures], axis=0) & hidden[cells]
    )
    reasons["zero"] = int((zeros & ~problem.sensitive[cells]).sum())
    return {"primary": primary, "secondary": int(hidden[cells].sum()) - primary, "reasons": reasons}


def by_rounding(records: Records, claim: Claim, randomness: Randomness) -> Protected:
    problem, base = pose(records, claim.rules), claim.base
    figures = problem.figures[0]
    if figures.needs.max() > base:
        raise GuaranteeError(
            f"Rounding to {spell_steps(base, claim.decimals[0])} is too fine to protect every "
            "sensitive cell. Raise ``base``, or use ``method suppress``."
        )
    rounded, unbiased = round_table(problem.layout, figures.tally.values, base, randomness)
    # The bound that is published is a power of two, so that it says little about any one margin.
    bases = 1 << int(np.abs(rounded - figures.tally.values).max() // base).bit_length()
    claim = replace(claim, bases=bases)
    tables = _written(records, claim, problem.layout, [(rounded, np.zeros(len(rounded), bool))])
    published = as_published(claim, tables)
    check = check_rounding(published[0][0], records, claim.rules, base, bases)
    return Protected(claim, tables, published, [check], {"unbiased": unbiased})


def by_cell_key(records: Records, claim: Claim, key: bytes, person_keys: Words) -> Protected:
    layout, figures = Layout(records.axes, records.shapes, records.atoms), []
    for measure in records.measures:
        if measure.kind == "people":
            keys = keys_of_cells(layout, records.atom_of_row, None, person_keys)
        elif claim.person:
            keys = keys_of_cells(layout, measure.atoms, measure.people, person_keys)
        else:
            keys = keys_of_cells(layout, measure.atoms, None, person_keys[measure.people])
        figures.append(with_noise(layout, measure, claim.rules, claim.noise, key, keys))
    tables = _written(records, claim, layout, figures)
    published = as_published(claim, tables)
    pairs = zip(published, records.measures, strict=True)
    checks = [
        check_noise(each, records, measure, claim.rules, claim.noise) for each, measure in pairs
    ]
    return Protected(claim, tables, published, checks)


def _written(
    records: Records, claim: Claim, layout: Layout, figures: Sequence[tuple[Ints, Bools]]
) -> list[Table]:
    """``figures`` has each measure's steps in every cell, and which are hidden."""
    tables = []
    for shape, cells in zip(claim.shapes, layout.tables, strict=False):
        columns = label_columns(shape)
        for name, places, measure, (steps, hidden) in zip(
            claim.figures, claim.decimals, records.measures, figures, strict=True
        ):
            unit = 10 ** (measure.decimals - places)
            shown = np.sign(steps[cells]) * ((np.abs(steps[cells]) + unit // 2) // unit)
            columns.append(figures_column(name, shown, hidden[cells], places))
        tables.append(Table(columns))
    return tables
