"""What a table release is fit for: told to its steward in full, and to its recipient coarsely."""

from dataclasses import replace

from reticent.core.findings import Findings, Section
from reticent.core.manifest import Manifest
from reticent.privacy.conclusions import Conclusions


def with_fitness(
    findings: Findings, manifest: Manifest, found: Conclusions | None, advice: str
) -> tuple[Findings, Manifest]:
    """``advice`` is what to do where there are too many false findings."""
    if found is None:
        return replace(findings, facts={**findings.facts, "false_findings": None}), manifest
    sections = [*findings.sections, Section("Conclusions", [found.note(advice)])]
    return (
        replace(findings, sections=sections, facts={**findings.facts, **found.facts}),
        replace(manifest, parameters={**manifest.parameters, "fit_for": found.fit_for}),
    )
