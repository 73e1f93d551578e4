"""What a tabulation hid or moved, in words."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from reticent.core.findings import Findings, Grid, Note, Section, counted, percent
from reticent.tabulation.claim import Claim
from reticent.tabulation.protect import Outcome
from reticent.tabulation.published import Published
from reticent.tabulation.records import HIDDEN
from reticent.tabulation.truth import Truth
from reticent.tabulation.verify import whole_groups

_SHOWN_ROWS, _SHOWN_WIDTH = 40, 96
_REASONS = {
    "threshold": "Too few people",
    "p%": "The p% rule",
    "dominance": "Dominance",
    "zero": "A telling zero",
}


def summarize(outcome: Outcome, notes: Sequence[str]) -> Findings:
    claim, published, truth = outcome.claim, outcome.published, outcome.check.truth
    cells = len(published.values)
    loss, facts = loss_section(claim, published, truth)
    facts |= {"cells": cells}
    sections = [*table_section(claim, published), loss]
    if claim.base is None:
        primary, hidden = int(outcome.problem.primary.sum()), int(published.hidden.sum())
        facts |= {"primary": primary, "secondary": hidden - primary, "optimal": outcome.ideal}
        verdict = f"Hid {hidden:,} of {counted(cells, 'cell')}. The table passed its check."
        sections.insert(-1, _hidden_section(outcome, hidden - primary))
        notes = [*notes, *whole_group_notes(claim, published, truth)]
    else:
        facts |= {"unbiased": outcome.ideal}
        verdict = f"Rounded {counted(cells, 'cell')} to multiples of {claim.spell(claim.base)}."
        verdict += " Lines add up" + ", and the rounding is unbiased" * outcome.ideal + "."
    sections.append(Section("Notes", [Note(note) for note in notes if note]))
    return Findings("Tabulation", Note(verdict, "good", shareable=True), sections, facts)


def _hidden_section(outcome: Outcome, secondary: int) -> Section:
    rows = [
        (_REASONS[rule], f"{int(cells.sum()):,}")
        for rule, cells in outcome.problem.reasons.items()
        if cells.any()
    ]
    proof = "proved the least loss" if outcome.ideal else "less may be possible"
    rows += [("To protect those", f"{secondary:,} ({proof})")] * bool(rows)
    return Section("Hidden cells", [Grid(rows)] if rows else [])


def whole_group_notes(claim: Claim, published: Published, truth: Truth) -> list[str]:
    return [
        f"In {counted(groups, 'group')} everyone has the same {name}, and the table shows it. If "
        "that is private, add it to ``sensitive``."
        for name in claim.names
        if (groups := whole_groups(published, truth.people, [name], {}))
    ]


def table_section(claim: Claim, published: Published) -> list[Section]:
    """The table as it would be printed, if it fits."""
    split = len(claim.rows)
    height = math.prod(published.shape[:split])
    if height > _SHOWN_ROWS or len(published.values) > height * _SHOWN_WIDTH:
        return []
    cells = zip(published.values.tolist(), published.hidden.tolist(), strict=True)
    texts = np.array([HIDDEN if hide else claim.spell(v) for v, hide in cells]).reshape(height, -1)
    header = [*claim.rows, *map(" ".join, itertools.product(*published.labels[split:]))]
    stubs = itertools.product(*published.labels[:split])
    rows = [[*stub, *line] for stub, line in zip(stubs, texts.tolist(), strict=True)]
    width = sum(max(map(len, column)) + 2 for column in zip(header, *rows, strict=True))
    return [Section("Table", [Grid(rows, header, shareable=True)])] * (width <= _SHOWN_WIDTH)


def loss_section(
    claim: Claim, published: Published, truth: Truth
) -> tuple[Section, dict[str, Any]]:
    if claim.base is not None:
        errors = np.abs(published.values - truth.values) / 10**claim.decimals
        facts = {"mean_error": float(errors.mean()), "largest_error": float(errors.max())}
        rows = [("Mean error", f"{errors.mean():,.2f}"), ("Largest error", f"{errors.max():,.2f}")]
        return Section("Loss", [Grid(rows)]), facts
    inner = np.ravel(published.numbers[(slice(-1),) * len(published.shape)])
    sizes, hidden = np.abs(truth.values[inner]), published.hidden[inner]
    share = float(sizes[hidden].sum() / max(1, sizes.sum()))
    total = int(published.hidden.sum())
    margins = total - int(hidden.sum())
    rows = [
        ("Inner cells hidden", f"{percent(hidden.mean())}, holding {percent(share)} of the total"),
        ("Margins hidden", f"{margins:,} of {len(published.values) - len(inner):,}"),
    ]
    facts = {"suppressed": total, "margins_suppressed": margins, "share_suppressed": share}
    return Section("Loss", [Grid(rows)]), facts
