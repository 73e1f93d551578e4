"""``audit`` for released baskets: check the guarantee again, attack, and measure."""

from dataclasses import replace
from typing import Any

import numpy as np

from reticent.baskets.anonymizing import verify as anonymity
from reticent.baskets.commands.common import as_randomized, manifest_fields, read_subject
from reticent.baskets.hiding.attacks import attacks
from reticent.baskets.hiding.secrets import read_secrets
from reticent.baskets.hiding.verify import check_secrets, minable
from reticent.baskets.randomizing import verify as randomization
from reticent.baskets.threshold import Threshold
from reticent.baskets.utility import compare, measures_grid
from reticent.core.errors import UsageError
from reticent.core.findings import Block, Findings, Grid, Note, Section, counted, percent
from reticent.core.manifest import Manifest
from reticent.io.baskets.data import Baskets, in_order
from reticent.io.baskets.files import BasketSource
from reticent.io.tables import read_table
from reticent.mining.itemsets.patterns import TooManyPatterns
from reticent.release.subject import AuditRequest, Subject

#: Where nothing says otherwise, loss is measured on the short itemsets at this support.
SUPPORT, SHORT = "1%", 3


def audit_release(subject: Subject, request: AuditRequest) -> Findings:
    manifest = subject.manifest
    if manifest is None or manifest.command == "baskets hide":
        return _hidden(subject, request)
    if manifest.command == "baskets randomize":
        return _randomized(subject, manifest, request)
    return (_log if manifest.method == "microaggregate" else _anonymous)(subject, manifest, request)


def _read(subject: Subject, request: AuditRequest) -> tuple[Baskets, Baskets | None]:
    """The release and its original, with their items numbered alike."""
    source = BasketSource(encoding=request.encoding, read=request.read)
    release = read_subject(subject, BasketSource() if subject.manifest else source)
    if request.original is None:
        return release, None
    is_table = release.layout.kind in ("long", "columns")
    original = source.open(request.original, release.layout if is_table else None)
    items = in_order([*release.items, *original.items])
    return release.over(items), original.over(items)


def _loss(
    original: Baskets,
    release: Baskets,
    threshold: Threshold,
    secrets: Any = (),
    longest: int | None = None,
) -> tuple[list[Block], dict[str, float]]:
    """Where there are too many itemsets to compare, the short ones stand for them."""
    for length in dict.fromkeys([longest, SHORT, 1]):
        try:
            measures = compare(original.sets, release.sets, threshold, secrets, length)
            break
        except TooManyPatterns:
            if length == 1:
                raise
    scope = f", on itemsets of up to {length}" if length else ""
    return [
        Note(f"At {threshold.describe(len(original))}{scope}."),
        measures_grid(measures),
    ], measures


def _findings(
    verdict: str, broken: bool, facts: dict[str, Any], attacked: list[Any], loss: list[Block]
) -> Findings:
    rates = {a.name: {"success": a.success, "baseline": a.baseline} for a in attacked}
    note = Note(("Broken: " if broken else "Holds: ") + verdict, "bad" if broken else "good")
    sections = [Section("Attacks", attacked), Section("Loss", loss)]
    facts = {**facts, "attacks": rates}
    return Findings("Audit", note, [s for s in sections if s.blocks], facts, broken)


def _hidden(subject: Subject, request: AuditRequest) -> Findings:
    request.allow("original", "secrets", "support", "confidence", on="hidden patterns")
    if request.secrets is None or request.support is None:
        raise UsageError(
            "A release names neither its secrets nor its threshold. To check it, pass "
            "``secrets FILE`` and ``support``, and for rules ``confidence``."
        )
    threshold = Threshold.parse(request.support, request.confidence)
    release, original = _read(subject, request)
    secrets = read_secrets(request.secrets, release.items, release.layout.separator)
    check_secrets(secrets, threshold, all_known=original is not None)
    left = minable(release.sets, secrets, threshold)
    exposed = secrets if original is None else minable(original.sets, secrets, threshold)
    loss, measures = (
        ([], {})
        if original is None
        else _loss(original, release, threshold, [s.items for s in secrets])
    )
    failure = len(left) / max(len({*exposed, *left}), 1)
    found = f"{len(left):,}" if left else "none"
    at = threshold.describe(len(release))
    verdict = f"mining at {at} finds {found} of {counted(len(secrets), 'secret')}"
    verdict += f", the first on line {left[0].line}." if left else "."
    facts = {"secrets": len(secrets), "minable": len(left), "hiding_failure": failure, **measures}
    attacked = attacks(release.sets, secrets, threshold)
    findings = _findings(verdict, bool(left), facts, attacked, loss)
    if not attacked:
        skipped = Note("Not run: a lower threshold gives too many patterns to list.", "warning")
        findings = replace(findings, sections=[Section("Attacks", [skipped]), *findings.sections])
    if not left and (unknown := [secret.line for secret in secrets if -1 in secret.items]):
        raise UsageError(
            f"Line {unknown[0]} of the secrets names an item that the release lacks: it is either "
            "misspelled or wholly removed. Pass ``original`` to tell which."
        )
    return findings


def _randomized(subject: Subject, manifest: Manifest, request: AuditRequest) -> Findings:
    compared = [] if request.original is None else ["support"]
    request.allow("original", *compared, on="this audit")
    baskets, original = _read(subject, request)
    release, items = as_randomized(baskets, manifest)
    with manifest_fields():
        claimed = float(manifest.guarantee.terms["epsilon"])
    listed = None if original is None else original.over(items).sets
    epsilon, faults = release.operator.epsilon, []
    if epsilon > claimed * (1 + 1e-9):
        faults.append(f"the operator gives ε = {epsilon:.4g}, not {claimed:.4g}.")
    if len(release.baskets.codes) < len(baskets.sets.codes):
        faults.append("the release shows items that are not on its public list.")
    if listed is not None and len(listed) != len(release.baskets):
        raise UsageError("``original`` has another number of baskets, so it is not this release's.")
    if odd := randomization.implausible_items(release, listed):
        faults.append(f"the operator cannot explain the counts of {counted(odd, 'item')}.")
    measures: dict[str, float] = {}
    loss: list[Block] = []
    if listed is not None:
        threshold = Threshold.parse(request.support or SUPPORT)
        measures = randomization.accuracy(release, listed, threshold.least(len(listed)))
        rows = [
            ("Frequent items and pairs that are found again", percent(measures["found"])),
            ("True counts inside their 95% error bars", percent(measures["covered"])),
        ]
        loss = [Note(f"At {threshold.describe(len(listed))}."), Grid(rows)]
    verdict = (
        f"the operator gives ε = {epsilon:.4g} for a basket, and the counts agree with it. "
        "That the randomness was fresh and secret cannot be checked."
    )
    facts = {"epsilon": epsilon, **measures}
    return _findings(
        faults[0] if faults else verdict, bool(faults), facts, randomization.attacks(release), loss
    )


def _anonymous(subject: Subject, manifest: Manifest, request: AuditRequest) -> Findings:
    compared = [] if request.original is None else ["support", "confidence"]
    request.allow("original", "k", *compared, on="this audit")
    with manifest_fields():
        k, m = (int(manifest.guarantee.terms[name]) for name in "km")
        groups = set(manifest.parameters["groups"])
        if min(k, m) < 1:
            raise ValueError
    release, original = _read(subject, request)
    k, reached = max(k, request.k or 0), anonymity.smallest_group(release.sets, m)
    rng = request.randomness.generator()
    attacked = [
        a
        for known in (m, m + 1)
        for a in anonymity.singling_out(release.sets, known, rng, "release")
    ]
    loss: list[Block] = []
    measures: dict[str, float] = {}
    if original is not None:
        attacked += anonymity.singling_out(original.sets, m, rng, "original")
        # A group's name is no item of the original, and its patterns are not inventions.
        exact = np.array([name not in groups for name in release.items], bool)
        plain = replace(release, sets=release.sets.keep(exact[release.sets.codes]))
        stated = Threshold.parse(request.support or SUPPORT, request.confidence)
        loss, measures = _loss(original, plain, stated.fixed(len(original)), longest=SHORT)
    rarest = f"the rarest combination of up to {counted(m, 'item')}"
    verdict = f"{rarest} is in {counted(reached, 'basket')}, and k is {k}."
    return _findings(verdict, reached < k, {"k": reached, "m": m, **measures}, attacked, loss)


def _log(subject: Subject, manifest: Manifest, request: AuditRequest) -> Findings:
    request.allow("original", "k", on="a search log")
    with manifest_fields():
        k = max(int(manifest.guarantee.terms["k"]), request.k or 0)
        person = str(manifest.guarantee.terms["person"])
    table = read_table(subject.data)
    groups = anonymity.log_groups(table, table.find([person], "The manifest")[0])
    reached = int(groups.min()) if len(groups) else 0
    attacked = [anonymity.log_attack(groups, "release")] if reached else []
    if request.original is not None:
        original = read_table(request.original, request.encoding, request.read)
        original = original.select(original.find(table.names, "``original``"))
        before = anonymity.log_groups(original, original.find([person], "``original``")[0])
        attacked.append(anonymity.log_attack(before, "original"))
    verdict = f"the rarest log belongs to {counted(reached, 'person', 'people')}, and k is {k}."
    return _findings(verdict, reached < k, {"k": reached}, attacked, [])
