"""``audit`` for a release of plain values, whose groups the file does not show."""

from typing import Any

import numpy as np

from reticent.catalog import load_command
from reticent.core.errors import InputError, UsageError
from reticent.core.findings import Attack, Findings, Note, Section, percent, with_bands
from reticent.io.table import Table
from reticent.privacy.comparison import compare
from reticent.release.subject import AuditRequest, Subject
from reticent.tables.audit.reading import named_like
from reticent.tables.values.drawn import owners_of
from reticent.tables.values.verify import rare_values_shown
from reticent.tables.verify import Terms

_UNSEEN = "The guarantee is true by construction, and the file does not show its groups."
_REHEARSED = "No row says whose it is, so the attack ran on a fresh release of the original."


def audit_release(subject: Subject, request: AuditRequest) -> Findings:
    assert subject.manifest is not None
    request.allow("original", "person", "target", on="a release of ``cells values``")
    manifest, release = subject.manifest, request.open(subject.data, ours=True)
    terms, kept = Terms.from_dict(manifest.guarantee.terms), manifest.parameters.get("kept", [])
    facts: dict[str, Any] = {"guarantee_holds": None, "rows": len(release), "attacks": []}
    if request.original is None:
        if request.target:
            raise UsageError("``target`` is tested on original rows, so it needs ``original``.")
        text = f"Not confirmed. {_UNSEEN} To attack it and measure its loss, add ``original``."
        return Findings("Privacy audit", Note(text, "warning", shareable=True), facts=facts)

    original = named_like(request.open(request.original), release)
    for table in (release, original):
        table.require_memory("Comparing plain values with ``original``")
    names = [name for name in release.names if name in (*terms.quasi, *terms.sensitive, *kept)]
    if absent := [name for name in names if name not in original.names]:
        raise InputError(
            f"``original`` has no column '{absent[0]}'. Check that it is the right file."
        )
    fresh = _rehearse(original, terms, manifest.method, request)
    owners = owners_of(fresh.job)
    breaches = rare_values_shown(original, release, terms.quasi, owners, terms.k)
    attack: Attack = fresh.linkage
    target = request.target and release.find_one(request.target, "``target``")
    sections, utility = compare(
        original,
        release.select(names),
        request.randomness.generator(),
        target=target,
        labels=manifest.labels,
    )
    facts |= {"breaches": breaches, "utility": utility, "false_findings": utility["false_findings"]}
    facts["attacks"] = [
        {"attack": "nearest record", "success": attack.success, "baseline": attack.baseline}
    ]
    if breaches:
        verdict = Note(
            " ".join(["Broken.", *breaches]), "bad", coarse="Broken: it shows rare values."
        )
        facts["guarantee_holds"] = False
    else:
        linked = f"Linkage finds the row of {percent(attack.success)} of people."
        text = f"No rare value is shown. {_UNSEEN} {linked}"
        verdict = Note(text, "good", coarse=with_bands(text))
    attacks = Section("Attacks", [attack, Note(_REHEARSED, shareable=True)])
    return Findings("Privacy audit", verdict, [attacks, *sections], facts)


def _rehearse(original: Table, terms: Terms, method: str, request: AuditRequest) -> Any:
    """With the k of the release. Its other models could only make the groups larger."""
    return load_command("anonymize")(
        original,
        cells="values",
        method=method,
        k=terms.k,
        quasi=list(terms.quasi),
        person=request.person or ("none" if terms.rows_are_people else None),
        seed=int(request.randomness.integers(np.iinfo(np.int64).max, 1)[0]),
    )
