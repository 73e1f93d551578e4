"""An masking in words and figures."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from reticent.core.findings import Block, Findings, Grid, Note, Section, counted, percent
from reticent.privacy.people import who_was_counted
from reticent.tables.masks.registry import MASKS
from reticent.tables.masks.run import Masking
from reticent.tables.masks.verify import smallest_group

#: An attack that does this much better than a guess, and than k allows, is named in the verdict.
ALARMING = 0.1


def summarize(masking: Masking, notes: list[str]) -> Findings:
    job = masking.job
    people = job.people.numbers if job.people else None
    k_all = masking.k
    if masking.k and (job.kept or len(job.column_groups) > 1):
        k_all = smallest_group(masking.aligned, masking.aligned.names, people)
    blocks: list[Block] = [_columns(masking), *_warnings(masking, k_all)]
    blocks += [Note(note) for note in (*job.table.notes, *notes, masking.checked) if note]
    facts = {
        "method": masking.method,
        "rows_in": len(job.table),
        "rows_out": len(job.table),
        "masked": list(job.masked),
        "kept": list(job.kept),
        "dropped": [name for name in job.table.names if name not in masking.aligned.names],
        "k": masking.k,
        "k_all_columns": k_all,
        **attack_facts(masking),
        **loss_facts(masking),
    }
    sections = [Section("Columns", blocks), attack_section(masking), loss_section(masking)]
    whose = who_was_counted(job.people) if "person" in job.options else ""
    return Findings("Masking", _verdict(masking), sections, facts, counted=whose)


def _verdict(masking: Masking) -> Note:
    job, alarm = masking.job, worst_attack(masking)
    done = f"Masked {counted(len(job.masked), 'column')} of {counted(len(job.table), 'row')}"
    promise = "There is no guarantee."
    if masking.k:
        scope = "in each set of columns" if len(job.column_groups) > 1 else "in the masked columns"
        promise = f"Checked: at least {masking.k} people look alike {scope}."
    text = f"{done} by {masking.method}, with a loss of {percent(masking.loss)}. {promise} {alarm}"
    return Note(text.strip(), "good" if masking.k and not alarm else "warning")


def worst_attack(masking: Masking) -> str:
    """A sentence on the attack that gains most, if any gains much."""
    # Interval disclosure takes the link for granted, so it is no success by itself.
    gains = [
        (attack.success - max(attack.baseline, 1 / masking.k if masking.k else 0), attack)
        for attack in (masking.linkage, *masking.other_attacks)
    ]
    gain, attack = max(gains, key=lambda pair: pair[0])
    if gain < ALARMING:
        return ""
    return f"An attack succeeds. {attack.name}: {percent(attack.success)} of {attack.measure}."


def _columns(masking: Masking) -> Grid:
    job, rows = masking.job, []
    for column in job.table.columns:
        if column.name in job.masked:
            kind = "category" if column.kind == "text" else column.kind
            rows.append((column.name, "masked", f"{kind}: {MASKS[masking.method].effect}"))
        elif column.name in job.kept:
            rows.append((column.name, "kept", "unchanged; move it to ``columns`` to mask it"))
        else:
            rows.append(
                (column.name, "dropped", "name it in ``columns`` or ``keep`` to release it")
            )
    return Grid(rows)


def _warnings(masking: Masking, k_all: int | None) -> Iterator[Note]:
    job = masking.job
    for name in masking.aligned.names:
        role = job.roles.get(name)
        if role and role.role in ("identifier", "free text") and masking.method != "recode":
            yield Note(f"{name} releases true values, and {role.reason}. Leave it out.", "warning")
    for column in job.kept_columns:
        if alone := int(np.count_nonzero(np.bincount(column.codes) == 1)):
            yield Note(f"The kept {column.name} singles out {counted(alone, 'row')}.", "warning")
    if k_all and k_all < job.options["k"]:
        fewest = counted(k_all, "person", "people")
        yield Note(f"Over all released columns, the smallest group is {fewest}.", "warning")


def attack_section(masking: Masking) -> Section:
    note = "A baseline is a guess without the release."
    if MASKS[masking.method].undoing:
        note += " Linkage and interval disclosure are measured after the undoing."
    return Section("Attacks", [*masking.attacks, Note(note)])


def attack_facts(masking: Masking) -> dict[str, Any]:
    return {
        "record_linkage": masking.linkage.success,
        "interval_disclosure": masking.interval.success,
        "attacks": {
            attack.name.lower().replace(" ", "_"): {
                "success": attack.success,
                "baseline": attack.baseline,
            }
            for attack in masking.attacks
        },
    }


def loss_section(masking: Masking) -> Section:
    rows = [
        (
            name,
            "" if each.loss is None else percent(each.loss),
            percent(each.changed),
            percent(each.blanked),
            "" if each.mean_shift is None else f"{round(each.mean_shift, 3) + 0:+.3f} SD",
            "" if each.spread_kept is None else percent(each.spread_kept),
        )
        for name, each in masking.losses.items()
    ]
    note = "A loss of 100% is that of giving every row the column's mean or commonest value."
    if masking.correlation_change is not None:
        note += f" No correlation moved by more than {masking.correlation_change:.3f}."
    header = "Column", "Loss", "Changed", "Blanked", "Mean moved", "Spread left"
    return Section("Information loss", [Grid(rows, header), Note(note)])


def loss_facts(masking: Masking) -> dict[str, Any]:
    return {
        "loss": masking.loss,
        "loss_by_column": {name: asdict(each) for name, each in masking.losses.items()},
        "largest_correlation_change": masking.correlation_change,
    }
