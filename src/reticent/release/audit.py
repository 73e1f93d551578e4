"""``audit``: check a file's guarantee, attack it, and measure what it lost."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from reticent.catalog import AUDITORS, load
from reticent.core.errors import InputError, ReticentError, UsageError
from reticent.core.findings import Findings, Note
from reticent.core.options import Data, Names, Option, Seed, as_list
from reticent.core.randomness import Randomness
from reticent.core.shares import ShareLike
from reticent.release.command import Encoding, MemoryLimit, Reading, SparkMaster, command
from reticent.release.results import Release, Result, guarantee_section
from reticent.release.subject import AuditRequest, Subject, open_together


@command
def audit(
    *files: Annotated[
        Data,
        Option(
            "A release or its zip, any table, or several linked tables.",
            metavar="FILE",
            takes="release",
            reads=True,
        ),
    ],
    original: Annotated[
        Data | None, Option("The data before it was protected.", metavar="FILE", reads=True)
    ] = None,
    outside: Annotated[
        Data | None,
        Option("An attacker's own data, such as a voter list.", metavar="FILE", reads=True),
    ] = None,
    other: Annotated[
        Data | None,
        Option(
            "Another release about the same people.",
            metavar="FILE",
            takes="release",
            reads=True,
            repeat=True,
        ),
    ] = None,
    quasi: Annotated[
        Names | None, Option("Columns that an attacker knows.", takes="columns", repeat=True)
    ] = None,
    sensitive: Annotated[
        Names | None, Option("Columns that an attacker wants.", takes="columns", repeat=True)
    ] = None,
    person: Annotated[
        str | None, Option("The column that tells whose a row is.", takes="column")
    ] = None,
    household: Annotated[
        str | None, Option("The column that tells who lives together.", takes="column")
    ] = None,
    sampling_weight: Annotated[
        str | None, Option("How many people of the population a row stands for.", takes="column")
    ] = None,
    hierarchies: Annotated[
        Data | None,
        Option("What another tool's labels mean, in ARX's format.", takes="folder", reads=True),
    ] = None,
    k: Annotated[int | None, Option("Fail unless k-anonymous.", least=1)] = None,
    l: Annotated[int | None, Option("Fail unless distinct l-diverse.", least=1)] = None,
    t: Annotated[float | None, Option("Fail unless t-close.", least=0, most=1)] = None,
    population: Annotated[
        int | None, Option("How many people the table is a sample of.", least=1)
    ] = None,
    target: Annotated[
        str | None, Option("The column that the test classifier predicts.", takes="column")
    ] = None,
    analysis: Annotated[
        Names | None,
        Option(
            "Your own model, to fit to both tables: 'y ~ a + b', or 'Surv(time, event) ~ a + b'.",
            metavar="FORMULA",
            takes="words",
            repeat=True,
        ),
    ] = None,
    secrets: Annotated[
        Data | None, Option("Patterns that baskets must hide.", metavar="FILE", reads=True)
    ] = None,
    support: Annotated[
        ShareLike | None, Option("The support at which secrets must hide.", takes="share")
    ] = None,
    confidence: Annotated[
        ShareLike | None, Option("The confidence at which rules must hide.", takes="share")
    ] = None,
    synthetic: Annotated[bool, Option("Judge the file as another tool's synthetic rows.")] = False,
    graph: Annotated[bool, Option("Read the file as a network's edges, not as a table.")] = False,
    overlap: Annotated[
        ShareLike | None,
        Option("How much of a network the attacker's own shares. Default: 75%.", takes="share"),
    ] = None,
    known: Annotated[
        int | None,
        Option("Members of a network whom the attacker has matched. Default: 150.", least=1),
    ] = None,
    sum: Annotated[
        Names | None, Option("The columns that another tool's tables add up.", takes="columns")
    ] = None,
    counts: Annotated[
        str | None, Option("In a counted original: each line's number of people.", takes="column")
    ] = None,
    largest: Annotated[
        Names | None, Option("In a counted original: its largest contributions.", takes="columns")
    ] = None,
    min_count: Annotated[
        int | None,
        Option("The fewest people behind a table's cell. Default: 5.", least=2, most=1000),
    ] = None,
    p: Annotated[
        ShareLike | None, Option("The p% rule for a table's sums. Default: 10%.", takes="share")
    ] = None,
    dominance: Annotated[
        Any, Option("The (n, k) rule for those, as in 2,85%.", metavar="N,K", takes="words")
    ] = None,
    protection: Annotated[
        ShareLike | None, Option("The least doubt around a sensitive sum.", takes="share")
    ] = None,
    memory: MemoryLimit = None,
    spark: SparkMaster = None,
    encoding: Encoding = None,
    read: Reading = None,
    seed: Seed = None,
) -> Result:
    """Check a release's checksum and guarantee, attack it, and measure it against its original.

    Examples
    --------
    Of the file that the example of `anonymize` saves:

    >>> found = reticent.audit("study.csv", original="examples/patients.csv")
    >>> found.facts["guarantee_holds"]
    True
    """
    subject = open_together(files)
    manifest = subject.manifest
    if analysis:
        _check_analysis(subject, original)
    request = AuditRequest(
        Randomness(seed),
        original=original,
        outside=outside,
        others=as_list(other),
        quasi=quasi,
        sensitive=sensitive,
        person=person,
        household=household,
        sampling_weight=sampling_weight,
        hierarchies=hierarchies,
        k=k,
        l=l,
        t=t,
        population=population,
        target=target,
        secrets=secrets,
        support=support,
        confidence=confidence,
        synthetic=synthetic or None,
        graph=graph or None,
        overlap=overlap,
        known=known,
        sum=sum,
        counts=counts,
        largest=largest,
        min_count=min_count,
        p=p,
        dominance=dominance,
        protection=protection,
        memory=memory,
        spark=spark,
        encoding=encoding,
        read=read,
    )
    try:
        findings: Findings = load(_auditor(subject, request), "audit_release")(subject, request)
        if analysis:
            compare = load("tables.analysis.compare", "with_analyses")
            findings = compare(findings, subject, request, analysis)
    except ReticentError:
        if subject.intact:
            raise
        findings = Findings("Audit", Note(""))
    if manifest:
        extra = files[0].extra_sections() if isinstance(files[0], Release) else []
        # An audit ends with what it assumed.
        found = findings.sections
        sections = [*found[:-1], *extra, *found[-1:], guarantee_section(manifest)]
        facts = {**findings.facts, "checksum_matches": subject.intact}
        findings = replace(findings, sections=sections, facts=facts)
    if not subject.intact:
        changed = "Broken: the file does not match its manifest's checksum. Do not rely on it."
        findings = replace(findings, verdict=Note(changed, "bad", shareable=True), broken=True)
    # One rule for every kind of data, so that ``audit && publish`` stops at any red verdict.
    result = Result(replace(findings, broken=findings.broken or findings.verdict.tone == "bad"))
    result.identify = subject.identify
    return result


def _check_analysis(subject: Subject, original: Any) -> None:
    manifest = subject.manifest
    if original is None:
        raise UsageError("``analysis`` is fitted to both tables, so it needs ``original``.")
    of_rows = manifest is None or manifest.command in ("anonymize", "mask", "perturb")
    several = manifest and (manifest.method == "decompose" or "tables" in manifest.parameters)
    if several or not of_rows or isinstance(subject.data, list):
        raise UsageError("``analysis`` applies to one table of rows. Leave it out.")


def _auditor(subject: Subject, request: AuditRequest) -> str:
    if (manifest := subject.manifest) is None:
        if request.synthetic:
            return AUDITORS["synthesize"]
        if isinstance(subject.data, Path) and subject.data.suffix.lower() == ".toml":
            return "gateway.audit"
        if isinstance(subject.data, Path) and subject.data.suffix.lower() == ".pdf":
            return "text.pdf_audit"
        if _seems_tabulation(subject, request):
            return AUDITORS["tabulate"]
        if isinstance(subject.data, list) and request.secrets is None:
            return "tables.audit.linked"
        if request.graph or _seems_network(subject, request):
            return AUDITORS["graph anonymize"]
        return AUDITORS["anonymize" if request.secrets is None else "baskets hide"]
    if manifest.command not in AUDITORS:
        raise InputError("The manifest names a command that this release lacks. Upgrade Reticent.")
    if manifest.method == "decompose":
        return "tables.audit.decomposed"
    if manifest.command == "anonymize" and "cells" in manifest.parameters:
        return "tables.values.audit"
    linked = manifest.command == "anonymize" and "person" in manifest.parameters
    return "tables.audit.linked" if linked else AUDITORS[manifest.command]


def _seems_tabulation(subject: Subject, request: AuditRequest) -> bool:
    rules = request.sum, request.counts, request.min_count, request.p, request.dominance
    if any(rule is not None for rule in rules):
        return True
    if request.besides("original", "others", "hierarchies", "sensitive", "person"):
        return False
    sources = subject.data if isinstance(subject.data, list) else [subject.data]
    return bool(load("tabulation.io.recognition", "is_tabulation")(sources[0]))


def _seems_network(subject: Subject, request: AuditRequest) -> bool:
    is_network = load("graphs.io.files", "is_network")
    asks_of_rows = request.besides("original", "outside", "k", "overlap", "known")
    return not (asks_of_rows or request.read) and is_network(subject.data)
