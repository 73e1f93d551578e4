"""``audit`` for what ``perturb`` and ``reweight`` release."""

from dataclasses import replace
from typing import Any, get_args

from reticent.api.audit_sources import open_for_audit
from reticent.api.lessons import plan_lesson, score
from reticent.api.subject import AuditRequest, Subject, open_intact
from reticent.core.errors import InputError, UsageError
from reticent.core.findings import Findings, Note, Section, percent
from reticent.core.manifest import Manifest
from reticent.formats.table import Table
from reticent.formats.tables import read_table
from reticent.noise.audit import Case, audit_geometry, audit_randomized, audit_weights
from reticent.noise.geometry import Geometry
from reticent.scale.sources import is_large, needs_memory


def audit_release(subject: Subject, request: AuditRequest) -> Findings:
    manifest = subject.manifest
    assert manifest
    weights, mapped = manifest.command == "reweight", manifest.method in get_args(Geometry)
    used = [*["outside", "others"] * (not weights and not mapped), *["target"] * (not mapped)]
    used += ["memory", "spark"]
    request.allow("original", *used, on=f"a release made by {manifest.method}")
    if (request.target or request.others) and request.original is None:
        raise UsageError("--target and --other are tested on original rows: add --original.")

    def read(source: Any) -> Table | None:
        return None if source is None else open_for_audit(source, request)

    case = Case(
        open_for_audit(subject.data, request, ours=True),
        manifest,
        request.randomness,
        read(request.original),
        read(request.outside),
        [_other(source) for source in request.others],
    )
    large = next(
        (t for t in (case.release, case.original, case.outside) if t and is_large(t)), None
    )
    try:
        if large:
            from reticent.scale.noise import sampled_case

            if weights or case.outside:
                raise needs_memory("Auditing weights" if weights else "--outside", large)
            case, coverage = sampled_case(case, large)
        findings = (audit_weights if weights else audit_geometry if mapped else audit_randomized)(
            case
        )
    except KeyError:
        raise InputError("The manifest lacks a field that it needs. Get it again.") from None
    if large:
        facts = {**findings.facts, "rows_sampled": len(case.release)}
        findings = replace(findings, sections=[*findings.sections, coverage], facts=facts)
    if request.target and case.original:
        model = plan_lesson(case.release, manifest, request.target).fit()
        accuracy = score(model, case.original, None)
        text = (
            f"A tree learned from the release gets {percent(accuracy)} of the original rows right."
        )
        sections = [*findings.sections, Section("Classifier", [Note(text)])]
        return replace(findings, sections=sections, facts={**findings.facts, "accuracy": accuracy})
    return findings


def _other(source: Any) -> tuple[Table, Manifest]:
    other = open_intact(source)
    if other.manifest is None:
        raise InputError("--other needs releases, each with its .release.json beside it.")
    return read_table(other.data), other.manifest
