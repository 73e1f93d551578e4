"""What a tabulation hid or moved, in words."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from reticent.core.findings import Block, Findings, Grid, Note, Section, counted, percent
from reticent.tabulation.checks.estimates import attack_noise
from reticent.tabulation.checks.truth import lines_of
from reticent.tabulation.checks.verify import Check, joined
from reticent.tabulation.claim import Claim
from reticent.tabulation.io.published import Published, spell_steps
from reticent.tabulation.io.wide import Wide
from reticent.tabulation.protect import Protected

_SHOWN_CELLS, _SHOWN_ROWS, _SHOWN_WIDTH = 1000, 40, 96
_REASONS = {
    "threshold": "Too few people",
    "p%": "The p% rule",
    "dominance": "Dominance",
    "zero": "Empty, and telling",
}


def summarize(protected: Protected, notes: Sequence[str]) -> Findings:
    claim, published, check = protected.claim, protected.published[0], protected.checks[0]
    cells = sum(shape.size for shape in claim.shapes)
    loss, facts = loss_section(claim, published, check)
    facts |= {"cells": cells, "tables": claim.names, **protected.facts}
    sections = [_table_section(protected)]
    blocks = [Note(note) for note in notes if note]
    if claim.method == "suppress":
        checked = "The table passed its" if len(published) == 1 else "Together they passed their"
        where = "" if len(published) == 1 else f" in {len(published)} tables"
        text = f"Hid {facts['suppressed']:,} of {counted(cells, 'cell')}{where}. {checked} check."
        verdict = Note(text, "good", shareable=True)
        sections.append(_hidden_section(protected.facts))
        blocks += map(Note, whole_group_notes(claim, published, check))
        if claim.earlier:
            facts["narrowed_earlier"] = lost = sum(c.lost_earlier for c in protected.checks)
            if lost:
                text = (
                    f"The earlier tables alone already narrow {counted(lost, 'sensitive figure')}. "
                    "Nothing that is hidden now can undo that."
                )
                blocks.append(Note(text, "warning"))
    elif claim.method == "round":
        base = spell_steps(claim.base, claim.decimals[0])
        unbiased = ", and the rounding is unbiased" if facts["unbiased"] else ""
        text = f"Rounded {counted(cells, 'cell')} to multiples of {base}. Lines add up{unbiased}."
        verdict = Note(text, "good", shareable=True)
    else:
        text = (
            f"Added noise by cell key to {counted(cells, 'cell')}. That guarantees nothing: each "
            "further table about these people helps to average it out."
        )
        verdict = Note(text, "warning", shareable=True)
        sections.append(noise_attacks(claim, published, check))
    return Findings("Tabulation", verdict, [*sections, loss, Section("Notes", blocks)], facts)


def noise_attacks(claim: Claim, published: Sequence[Published], check: Check) -> Section:
    attacks: Sequence[Block] = attack_noise(
        published, check, claim.rules.min_count, counts=claim.kind == "people"
    )
    return Section("Attacks", attacks or [Note("No cell has so few people as to be a target.")])


def _hidden_section(facts: dict[str, Any]) -> Section:
    rows = [(_REASONS[rule], f"{count:,}") for rule, count in facts["reasons"].items() if count]
    if not rows:
        return Section("Hidden cells", [])
    proof = "proved the least loss" if facts["optimal"] else "less may be possible"
    others = facts["secondary"] - facts["reasons"]["zero"]
    return Section("Hidden cells", [Grid([*rows, ("To protect those", f"{others:,} ({proof})")])])


def whole_group_notes(claim: Claim, published: Sequence[Published], check: Check) -> list[str]:
    """For the variables that the steward left unguarded."""
    if not (unguarded := [name for name in claim.variables if name not in claim.rules.sensitive]):
        return []
    members, _, along = lines_of([table.shape for table in published])
    hidden = joined(published)[1]
    empty = check.truth.people[: len(hidden)] == 0
    held, shown_empty, hidden_empty = (
        members @ cells.astype(np.int64) for cells in (~empty, empty & ~hidden, empty & hidden)
    )
    whole = np.array(along)[(held == 1) & (shown_empty > 0) & (hidden_empty == 0)].tolist()
    return [
        f"In {counted(whole.count(name), 'group')} everyone has the same {name}, and the table "
        "shows it. If that is private, add it to ``sensitive``."
        for name in unguarded
        if name in whole
    ]


def _table_section(protected: Protected) -> Section:
    """Each table as it would be printed, if it fits."""
    grids = []
    for shape, table in zip(protected.claim.shapes, protected.tables, strict=True):
        wide = Wide(shape, protected.claim.figures)
        if shape.size > _SHOWN_CELLS or len(wide.stubs) > _SHOWN_ROWS:
            continue
        header = [" ".join(filter(None, texts)) for texts in zip(*wide.header, strict=True)]
        rows = [
            [*("  " * stub.indent + stub.text for stub in stubs), *figures]
            for stubs, figures in zip(wide.stubs, wide.body(table), strict=True)
        ]
        columns = zip(header, *rows, strict=True)
        if sum(max(map(len, column)) + 2 for column in columns) <= _SHOWN_WIDTH:
            grids.append(Grid(rows, header, shareable=True))
    return Section("Table", grids)


def loss_section(
    claim: Claim, published: Sequence[Published], check: Check
) -> tuple[Section, dict[str, Any]]:
    """Of the first figure, where there are several."""
    values, hidden = joined(published)
    true = check.values[: len(values)]
    if claim.method != "suppress":
        errors = np.where(hidden, 0, np.abs(values - true))
        mean, largest = float(errors.sum() / max(1, (~hidden).sum())), float(errors.max())
        rows = [("Mean error", f"{mean:,.2f}"), ("Largest error", f"{largest:,.2f}")]
        return Section("Loss", [Grid(rows)]), {"mean_error": mean, "largest_error": largest}
    starts = np.cumsum([0, *(table.shape.size for table in published)])
    inner = np.concatenate([t.shape.inner + at for t, at in zip(published, starts, strict=False)])
    sizes, lost = np.abs(true[inner]), hidden[inner]
    share = float(sizes[lost].sum() / (sizes.sum() or 1))
    total = int(hidden.sum())
    margins = total - int(lost.sum())
    rows = [
        ("Inner cells hidden", f"{percent(lost.mean())}, holding {percent(share)} of the total"),
        ("Margins hidden", f"{margins:,} of {len(values) - len(inner):,}"),
    ]
    facts = {"suppressed": total, "margins_suppressed": margins, "share_suppressed": share}
    return Section("Loss", [Grid(rows)]), facts
