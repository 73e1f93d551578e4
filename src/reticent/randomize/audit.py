"""``audit`` for what ``perturb`` and ``reweight`` release."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, get_args

from reticent.core.errors import InputError, UsageError
from reticent.core.findings import Findings, Note, Section, percent
from reticent.core.manifest import Manifest
from reticent.engine.sources import is_large
from reticent.io.table import Table
from reticent.io.tables import read_table
from reticent.mining.fitting import plan_fit, score
from reticent.privacy.noise.geometry import Geometry
from reticent.randomize.assessment import Case, audit_geometry, audit_randomized, audit_weights
from reticent.release.subject import AuditRequest, Subject, open_intact


def audit_release(subject: Subject, request: AuditRequest) -> Findings:
    manifest = subject.manifest
    assert manifest
    weights, mapped = manifest.command == "reweight", manifest.method in get_args(Geometry)
    used = ["memory", "spark"]
    if not mapped:
        used += ["target"] if weights else ["target", "outside", "others"]
    request.allow("original", *used, on=f"a release made by {manifest.method}")
    if (request.target or request.others) and request.original is None:
        raise UsageError("``target`` and ``other`` are tested on original rows: add ``original``.")

    def read(source: Any) -> Table | None:
        return None if source is None else request.open(source)

    case = Case(
        request.open(subject.data, ours=True),
        manifest,
        request.randomness,
        read(request.original),
        read(request.outside),
        [_other(source) for source in request.others],
    )
    large = next(
        (t for t in (case.release, case.original, case.outside) if t and is_large(t)), None
    )
    audit = audit_weights if weights else audit_geometry if mapped else audit_randomized
    examine = partial(_examine, audit, request.target)
    try:
        if not large:
            return examine(case)
        from reticent.randomize.large import on_samples

        if weights or case.outside:
            large.require_memory("Auditing weights" if weights else "``outside``")
        return on_samples(case, large, examine)
    except KeyError:
        raise InputError("The manifest lacks a field that it needs. Get it again.") from None


def _examine(audit: Callable[[Case], Findings], target: str | None, case: Case) -> Findings:
    findings = audit(case)
    if not (target and case.original):
        return findings
    accuracy = score(plan_fit(case.release, case.manifest, target).fit(), case.original, None)
    text = f"A tree learned from the release gets {percent(accuracy)} of the original rows right."
    sections = [*findings.sections, Section("Classifier", [Note(text)])]
    return replace(findings, sections=sections, facts={**findings.facts, "accuracy": accuracy})


def _other(source: Any) -> tuple[Table, Manifest]:
    other = open_intact(source)
    if other.manifest is None:
        raise InputError("``other`` needs releases, each with its .release.json beside it.")
    return read_table(other.data), other.manifest
