"""``audit`` for what ``perturb`` and ``reweight`` release."""

from dataclasses import replace
from typing import Any, get_args

from reticent.api.lessons import plan_lesson, score
from reticent.api.subject import AuditRequest, Subject, open_intact
from reticent.core.errors import InputError, UsageError
from reticent.core.findings import Findings, Note, Section, percent
from reticent.core.manifest import Manifest
from reticent.formats.table import Table
from reticent.formats.tables import read_table
from reticent.noise.audit import Case, audit_geometry, audit_randomized, audit_weights
from reticent.noise.geometry import Geometry


def audit_release(subject: Subject, request: AuditRequest) -> Findings:
    manifest = subject.manifest
    assert manifest
    weights, mapped = manifest.command == "reweight", manifest.method in get_args(Geometry)
    used = [*["outside", "others"] * (not weights and not mapped), *["target"] * (not mapped)]
    request.allow("original", *used, on=f"a release made by {manifest.method}")
    if (request.target or request.others) and request.original is None:
        raise UsageError("--target and --other are tested on original rows: add --original.")

    def read(source: Any) -> Table | None:
        return None if source is None else read_table(source, request.encoding, request.read)

    case = Case(
        read_table(subject.data),
        manifest,
        request.randomness,
        read(request.original),
        read(request.outside),
        [_other(source) for source in request.others],
    )
    try:
        findings = (audit_weights if weights else audit_geometry if mapped else audit_randomized)(
            case
        )
    except KeyError:
        raise InputError("The manifest lacks a field that it needs. Get it again.") from None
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
