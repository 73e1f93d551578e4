"""``audit`` for networks: releases of ``graph anonymize``, and graphs with no manifest."""

from dataclasses import replace
from typing import Any

import numpy as np

from reticent.core.errors import InputError, UsageError
from reticent.core.findings import Findings, Note, Section, percent
from reticent.core.shares import parse_share
from reticent.graphs import verify
from reticent.graphs.assessment import Assessment, pair_up
from reticent.graphs.attacks import OVERLAP, Attacker, Pairing
from reticent.graphs.io.files import places, read_network
from reticent.graphs.io.network import Groups, Network
from reticent.graphs.methods import Protected, Treatment, protect
from reticent.graphs.release import breaches, read_published
from reticent.graphs.sample import sample
from reticent.graphs.signatures import DEPTHS, signatures
from reticent.graphs.summary import describe
from reticent.release.subject import AuditRequest, Subject

_USUAL_K = 10
_GUESSED = "The file was read as a network. To audit it as a table, pass ``quasi``."
_REHEARSED = (
    "The files do not say who is who. So the attacks, and the measures that follow people "
    "(edits, communities, PageRank), come from the same method and settings run again on the "
    "original, without attributes. The other figures are this file's."
)
_ITS_OWN_TRUTH = (
    "Nothing says who is who, so the attacker is taken to know this graph's own structure. "
    "Where edges were edited, the true figures may be lower."
)


def audit_release(subject: Subject, request: AuditRequest) -> Findings:
    request.allow("original", "outside", "k", "overlap", "known", "graph", on="a network")
    manifest, attacker = subject.manifest, _attacker(request)
    # The reading options describe the steward's files, and a release needs none.
    reading = (None, None) if manifest else (request.encoding, request.read)
    release = read_published(subject.data, *reading)
    treatment = Treatment.of(manifest) if manifest else None
    failures = breaches(release, manifest) if manifest else []
    failures += verify.breaches(release, request.k or 1)

    found = Assessment(request.randomness.generator())
    assumed = _assess(found, release, treatment, attacker, request)
    grid, facts = describe(release)
    checked = bool(request.k or (manifest and manifest.guarantee.kind == "checked"))
    facts["guarantee_holds"] = not failures if checked or failures else None
    sections = [
        Section("Network", [grid, *map(Note, getattr(release, "notes", ()))]),
        *found.sections("Sample" if isinstance(release, Groups) else "Release"),
        Section("Assumptions", [Note(text, shareable=True) for text in assumed]),
    ]
    verdict = _verdict(release, failures, checked, found)
    if isinstance(release, Network) and not (manifest or checked) and found.facts["unique_h2"]:
        verdict = Note(f"Not safe to release. {found.worst()}", "bad")
    if isinstance(release, Network) and not (manifest or request.graph):
        verdict = replace(verdict, text=f"{verdict.text} {_GUESSED}")
    sections = [section for section in sections if section.blocks]
    return Findings("Audit", verdict, sections, facts | found.all_facts(), verdict.tone == "bad")


def _attacker(request: AuditRequest) -> Attacker:
    if request.outside is not None:
        if request.overlap is not None:
            raise UsageError(
                "``overlap`` simulates an outside graph, and ``outside`` gives one. Choose."
            )
        return Attacker(
            read_network(request.outside, request.encoding, request.read), known=request.known
        )
    share = (
        OVERLAP if request.overlap is None else parse_share(request.overlap, "``overlap``").amount
    )
    if not share:
        raise UsageError("``overlap`` must be above 0.")
    return Attacker(None, float(share), request.known)


def _assess(
    found: Assessment,
    release: Network | Groups,
    treatment: Treatment | None,
    attacker: Attacker,
    request: AuditRequest,
) -> list[str]:
    """Run what the inputs allow. Returns what had to be assumed."""
    if isinstance(release, Network):
        own = treatment.k if treatment and treatment.k > 1 else _USUAL_K
        found.count_unique(release, request.k or own, len(DEPTHS))
    outcome, assumed = _link(found, release, treatment, request)
    if outcome is None:
        if isinstance(release, Groups):
            if request.besides("original", "k", "graph"):
                raise UsageError(
                    "To attack groups, pass ``original``, and keep the manifest beside them."
                )
            return ["Without the original and the manifest, only the counts were checked."]
        if treatment and attacker.outside:
            raise UsageError(
                "``outside`` names people, and only ``original`` can say who they are."
            )
        found.attack(Pairing(release, release, np.arange(release.size)), attacker, 2)
        return [_ITS_OWN_TRUTH]
    pairing = pair_up(outcome, request.randomness)
    if isinstance(outcome.release, Groups):
        found.attack_groups(outcome, outcome.release)
        assumed.append("Groups are attacked and measured through one sample.")
    found.attack(pairing, attacker, len(DEPTHS))
    if outcome.release is release:
        found.measure_shape(outcome.original, pairing.shown)
    found.count_edits(pairing)
    found.measure_places(pairing)
    return assumed


def _link(
    found: Assessment, release: Network | Groups, treatment: Treatment | None, request: AuditRequest
) -> tuple[Protected | None, list[str]]:
    """Who is who in this release, or failing that in one like it."""
    given: Any = request.original
    if isinstance(given, Protected) and given.release is release:
        return given, []
    if given is None:
        return None, []
    original = (
        given.original
        if isinstance(given, Protected)
        else read_network(given, request.encoding, request.read)
    )
    size = int(release.members.sum()) if isinstance(release, Groups) else release.size
    if treatment and (
        size > original.size or (isinstance(release, Groups) and size < original.size)
    ):
        raise InputError(
            f"``original`` has {original.size:,} nodes, so it is not behind a release of {size:,}."
        )
    if isinstance(release, Network) and not treatment and (outcome := _match(original, release)):
        if outcome.release is release:
            return outcome, ["Nodes with one name in both files are taken for one person."]
        found.measure_shape(original, release)
        return outcome, ["The file is the original under other names."]
    found.measure_shape(
        original, sample(release, request.randomness) if isinstance(release, Groups) else release
    )
    if treatment is None:
        return None, []
    return protect(original, treatment, request.randomness), [_REHEARSED]


def _match(original: Network, release: Network) -> Protected | None:
    """By names if most edges then agree; else as it is, if only the names have changed."""
    if original.size == release.size and len(original) == len(release):
        before, after = (np.sort(signatures(network)[-1]) for network in (original, release))
        if np.array_equal(before, after):
            return Protected(original, original, np.arange(original.size))
    truth = places(original.labels, release.labels).astype(np.int64)
    agreeing = int(release.has(*original.renumbered(truth).ends).sum())
    return (
        Protected(original, release, truth)
        if 2 * agreeing > min(len(original), len(release))
        else None
    )


def _verdict(
    release: Network | Groups, failures: list[str], checked: bool, found: Assessment
) -> Note:
    if failures:
        return Note(f"Broken: {' '.join(failures)}", "bad", shareable=True)
    least = verify.smallest_class(release)
    if isinstance(release, Groups):
        start = "Holds:" if checked else "No manifest states a guarantee, but"
        densest = percent(float(verify.densest_block(release)))
        text = f"{start} every group has {least:,} or more people, and no count is above {densest}."
        return Note(text, "good" if checked else "plain", shareable=True)
    start = f"Holds: {least:,} or more nodes share each degree." if checked else "No guarantee."
    return Note(f"{start} {found.worst()}", "warning")
