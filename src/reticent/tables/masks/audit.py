"""``audit`` for what ``mask`` releases."""

from dataclasses import replace

from reticent.catalog import AUDITORS, load
from reticent.core.findings import Findings, Note
from reticent.io.tables import read_table
from reticent.release.subject import AuditRequest, Subject
from reticent.tables.masks.assessment import audit_masked, read_claim

_GRAVITY = "good", "plain", "warning", "bad"


def audit_release(subject: Subject, request: AuditRequest) -> Findings:
    assert subject.manifest is not None
    claim, original = read_claim(subject.manifest), request.original
    if original is not None:
        original = read_table(original, request.encoding, request.read)
    release = read_table(subject.data)
    if request.person and original is not None and claim.k:
        claim = replace(claim, options={**claim.options, "person": request.person})
        request = replace(request, person=None)
    findings = audit_masked(release, claim, original, request.target, request.randomness)
    if not request.besides("original", "target"):
        return findings

    # The remaining options ask what may be asked of any table.
    asked = replace(request, quasi=request.quasi or claim.columns, original=None, target=None)
    plain: Findings = load(AUDITORS["anonymize"], "audit_release")(Subject(release), asked)
    worse = max(findings.verdict, plain.verdict, key=lambda note: _GRAVITY.index(note.tone))
    shareable = findings.verdict.shareable and plain.verdict.shareable
    broken = findings.broken or plain.broken
    holds = False if broken else findings.facts["guarantee_holds"]
    return Findings(
        findings.title,
        Note(
            f"{findings.verdict.text} As a plain table: {plain.verdict.text}",
            worse.tone,
            shareable=shareable,
        ),
        [*findings.sections, *plain.sections],
        {**findings.facts, **plain.facts, "guarantee_holds": holds},
        broken,
    )
