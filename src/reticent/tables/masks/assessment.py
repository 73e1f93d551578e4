"""Audit a masked file: recount its groups, and attack a fresh masking of its original."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reticent.core.errors import InputError, UsageError
from reticent.core.findings import Findings, Note, Section, Tone, counted, with_bands
from reticent.core.manifest import Manifest
from reticent.core.randomness import Randomness
from reticent.io.table import Table
from reticent.privacy.comparison import compare
from reticent.tables.audit.case import common_codes
from reticent.tables.masks import summary
from reticent.tables.masks.plan import SHARES, plan
from reticent.tables.masks.registry import MASKS, STORED_AS
from reticent.tables.masks.run import SECRET_OPTIONS, Masking, run
from reticent.tables.masks.verify import smallest_group

_REHEARSED = (
    "No released row says whose it is, so these figures come from masking the original again with "
    "the same options."
)


@dataclass(frozen=True)
class Claim:
    """What a manifest says was done."""

    method: str
    columns: Sequence[str]
    kept: Sequence[str]
    options: Mapping[str, Any]
    #: None where no k is promised.
    k: int | None = None
    groups: Sequence[Sequence[str]] = ()
    rows_are_people: bool = True


def read_claim(manifest: Manifest) -> Claim:
    if manifest.method not in MASKS:
        raise InputError("The manifest names a mask that this release lacks. Upgrade Reticent.")
    said, terms = manifest.parameters, manifest.guarantee.terms
    try:
        columns, kept = ([str(name) for name in said[key]] for key in ("columns", "kept"))
        option_of = {stored: name for name, stored in STORED_AS.items()}
        stated = {option_of.get(name, name): value for name, value in said["options"].items()}
        options = {
            name: f"{100 * float(value):.12g}%" if name in SHARES else value
            for name, value in stated.items()
        }
        if manifest.guarantee.kind == "none":
            return Claim(manifest.method, columns, kept, options)
        groups = [[str(name) for name in group] for group in terms["groups"]]
        promise = int(terms["k"]), groups or [columns], bool(terms["rows_are_people"])
        return Claim(manifest.method, columns, kept, options, *promise)
    except (KeyError, TypeError, ValueError, AttributeError):
        raise InputError("The manifest is damaged. Get it again.") from None


def audit_masked(
    release: Table, claim: Claim, original: Table | None, target: str | None, randomness: Randomness
) -> Findings:
    sizes = [smallest_group(release, release.find(g, "The manifest")) for g in claim.groups]
    k = min(sizes, default=None)
    facts: dict[str, Any] = {"method": claim.method, "rows": len(release), "k": k}
    verdict, sections = _verdict(claim, k), []
    facts["guarantee_holds"] = {"good": True, "bad": False}.get(verdict.tone)
    if original is None:
        if target:
            raise UsageError("``target`` compares classifiers, so it needs ``original``.")
        unmeasured = Note("Attacks and loss were not measured. Pass ``original`` to measure them.")
        sections.append(Section("Attacks", [unmeasured]))
    else:
        masking = _rehearse(release, claim, original, randomness)
        if claim.k and masking.job.people and _same_rows(release, masking.aligned, claim.columns):
            # The rehearsal counted people, and came to the same file.
            verdict = _verdict(replace(claim, rows_are_people=True), masking.k, "person", "people")
            facts |= {"k": masking.k, "guarantee_holds": verdict.tone == "good"}
        attacks = summary.attack_section(masking)
        sections.append(Section(attacks.title, [*attacks.blocks, Note(_REHEARSED)]))
        facts |= summary.attack_facts(masking)
        # With a secret option, the rehearsal's loss is not this file's.
        if not SECRET_OPTIONS & MASKS[claim.method].options.keys():
            sections.append(summary.loss_section(masking))
            facts |= summary.loss_facts(masking)
        target = release.find(target, "``target``")[0] if target else None
        compared, facts["utility"] = compare(
            original, release, randomness.generator(), target=target
        )
        sections += compared
        if alarm := summary.worst_attack(masking):
            tone: Tone = "bad" if verdict.tone == "bad" else "warning"
            coarse = f"{verdict.text} {with_bands(alarm)}"
            verdict = Note(f"{verdict.text} {alarm}", tone, coarse=coarse)
    return Findings("Audit", verdict, sections, facts, broken=verdict.tone == "bad")


def _same_rows(release: Table, rehearsed: Table, names: Sequence[str]) -> bool:
    ours, theirs = common_codes(release, rehearsed, names)
    return np.array_equal(np.sort(ours), np.sort(theirs))


def _verdict(claim: Claim, k: int | None, *unit: str) -> Note:
    if k is None or claim.k is None:
        return Note(f"{claim.method} has no guarantee to check.", "warning", shareable=True)
    found = f"the smallest group in the masked columns has {counted(k, *(unit or ['row']))}"
    if len(claim.groups) > 1:
        found += ", taking each set of columns alone"
    if k < claim.k:
        return Note(f"Broken: {found}, where {claim.k} were promised.", "bad", shareable=True)
    if claim.rows_are_people:
        return Note(f"The guarantee holds: {found}.", "good", shareable=True)
    gap = f"only ``original``, with its ``person``, can show that those are {claim.k} people"
    return Note(f"Not confirmed: {found}, but {gap}.", "warning", shareable=True)


def _rehearse(release: Table, claim: Claim, original: Table, randomness: Randomness) -> Masking:
    if len(original) != len(release) or not set(release.names) <= set(original.names):
        raise InputError(
            "``original`` is not what this release was made from: a mask keeps every row, and each "
            "column's name."
        )
    job = plan(original, claim.method, claim.columns, claim.kept, claim.options, randomness)
    return run(claim.method, job)
