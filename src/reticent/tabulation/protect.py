"""Protect a table, write it out, and verify what was written."""

from dataclasses import dataclass, replace

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.core.errors import GuaranteeError
from reticent.core.randomness import Randomness
from reticent.io.table import Column, Table
from reticent.release.safeguards import require_verified
from reticent.tabulation.claim import Claim
from reticent.tabulation.problem import Problem
from reticent.tabulation.published import Published, read_published
from reticent.tabulation.records import HIDDEN, TOTAL, VALUE, Records
from reticent.tabulation.rounding import round_table
from reticent.tabulation.sensitivity import pose
from reticent.tabulation.suppression import Cost, suppress
from reticent.tabulation.verify import Check, check_rounding, check_suppression


@dataclass(frozen=True)
class Outcome:
    claim: Claim
    problem: Problem
    table: Table
    published: Published
    check: Check
    #: Whether the suppression is proved the least, or the rounding is unbiased.
    ideal: bool


def by_suppression(records: Records, claim: Claim, cost: Cost) -> Outcome:
    problem = pose(records, claim.rules)
    pattern = suppress(problem, cost)
    table = _written(records, claim, problem.values, pattern.hidden)
    published = read_published(table, claim.names, claim.decimals)
    check = check_suppression(published, records, claim.rules, pattern.evidence)
    return _passed(Outcome(claim, problem, table, published, check, pattern.optimal))


def by_rounding(records: Records, claim: Claim, base: int, randomness: Randomness) -> Outcome:
    problem = pose(records, claim.rules)
    if any(duty.change > base for duty in problem.duties):
        raise GuaranteeError(
            f"Rounding to {claim.spell(base)} is too fine to protect every sensitive cell. "
            "Raise ``base``, or use ``method suppress``."
        )
    rounded, unbiased = round_table(problem, base, randomness)
    # The bound that is published is a power of two, so that it says little about any one margin.
    bases = 1 << int(np.abs(rounded - problem.values).max() // base).bit_length()
    claim = replace(claim, base=base, bases=bases)
    table = _written(records, claim, rounded, np.zeros(len(rounded), bool))
    published = read_published(table, claim.names, claim.decimals)
    check = check_rounding(published, records, claim.rules, base, bases)
    return _passed(Outcome(claim, problem, table, published, check, unbiased))


def _written(records: Records, claim: Claim, values: Ints, hidden: Bools) -> Table:
    places = np.unravel_index(np.arange(len(values)), records.shape)
    columns = [
        Column.from_codes(variable.name, [*variable.labels, TOTAL], place)
        for variable, place in zip(records.variables, places, strict=True)
    ]
    cells = zip(values.tolist(), hidden.tolist(), strict=True)
    texts = [HIDDEN if hide else claim.spell(value) for value, hide in cells]
    return Table([*columns, Column.from_texts(VALUE, texts)])


def _passed(outcome: Outcome) -> Outcome:
    breaches = [f"There are cells {fault}." for fault in outcome.check.faults]
    require_verified(breaches, "Group the values, or name fewer variables.")
    return outcome
