"""``audit`` for a generalized table, ours or another tool's, and for any table with no manifest."""

from dataclasses import replace
from functools import partial
from typing import Any

from reticent.core.errors import UsageError
from reticent.core.findings import Findings, Note, Section, percent
from reticent.core.manifest import Manifest
from reticent.engine.sources import is_large
from reticent.io.table import Table
from reticent.privacy.models import DistinctDiversity, KAnonymity, Model, TCloseness
from reticent.privacy.people import who_was_counted
from reticent.privacy.utility import RATES_SHAREABLE_FROM
from reticent.release.subject import AuditRequest, Subject, open_intact
from reticent.tables.audit.attacks import attack, read_against_original
from reticent.tables.audit.case import Case
from reticent.tables.audit.exposure import risk_section, uniques_section
from reticent.tables.audit.inference import homogeneity
from reticent.tables.audit.owners import with_owners
from reticent.tables.audit.reading import (
    listed_labels,
    named_like,
    naming_columns,
    with_roles,
)
from reticent.tables.audit.record import Record
from reticent.tables.audit.verdict import Claims, assumptions, checkable, verdict
from reticent.tables.hierarchy_files import read_hierarchies
from reticent.tables.surveys import Survey, rare_make_ups, survey_risk, with_make_ups
from reticent.tables.verify import Terms, breaches, group_table

_USED = (
    *("original", "outside", "others", "quasi", "sensitive", "person", "hierarchies"),
    *("k", "l", "t", "population", "household", "sampling_weight", "target", "memory", "spark"),
)


def audit_release(subject: Subject, request: AuditRequest) -> Findings:
    _refuse_idle_options(request)
    terms = _terms(subject.manifest)
    case = _open_case(subject, request)
    others = [_open_other(source, case, request) for source in request.others]
    record = Record(len(case.release) >= RATES_SHAREABLE_FROM)
    if redacted := ", ".join(_redacted(subject.manifest)):
        unread = f"The free text in {redacted} is outside the guarantee, and was not audited."
        record.alarms.append(Note(unread, "warning", shareable=True))
    claims = Claims()
    if not subject.intact:
        claims.broken.append("The file does not match its manifest's checksum.")
    asked = _asked(case, request)
    case = replace(case, models=[*case.models, *asked])
    if not is_large(case.release) and (terms is None or terms.quasi == case.quasi):
        kept = case.shared(case.release, _kept_unrounded(subject.manifest))
        case = with_owners(case, checkable(case.models), kept)
    if terms:
        claims.check(case, terms.quasi, terms.models)
    claims.check(case, case.quasi, asked)
    examine = _examine_large if is_large(case.release) else _examine
    case, risk, found = examine(case, others, request, record)
    if survey := _survey(case.release, subject.manifest, request):
        case.release.require_memory("``household``" if survey.household else "``sampling_weight``")
        person = case.people.of_row if case.people else None
        weighed = survey_risk(case.release, case.quasi, survey, person)
        record.facts |= weighed.facts
        found = [Section("Survey", weighed.notes), *found]
        if survey.household:
            _check_households(case, survey.household, subject.manifest, claims, record)
    opening, concerns = verdict(case, claims, record)
    facts = {
        "verdict": opening.text,
        "guarantee_holds": claims.holds,
        "breaches": claims.broken,
        "unchecked": claims.gaps,
        "concerns": [note.text for note in concerns],
        "quasi": list(case.quasi),
        "rows_suppressed": case.suppressed,
        "attacks": [],
        "people_pinned": None,
        **record.facts,
    }
    guessed = not terms and request.quasi is None
    sections = [
        Section("Concerns", concerns),
        risk,
        record.section(),
        *found,
        assumptions(case, guessed),
    ]
    return Findings("Privacy audit", opening, sections, facts, bool(claims.broken), _counted(case))


def _survey(release: Table, manifest: Manifest | None, request: AuditRequest) -> Survey:
    stated, names = manifest.parameters if manifest else {}, []
    for option in ("household", "sampling_weight"):
        name = getattr(request, option) or stated.get(option)
        names.append(release.find_one(name, f"``{option}``") if name else None)
    household, weight = names
    return Survey(household, weight)


def _check_households(
    case: Case, household: str, manifest: Manifest | None, claims: Claims, record: Record
) -> None:
    terms = _terms(manifest)
    if manifest and terms and (k := manifest.parameters.get("household_k", 1)) > 1:
        claims.broken += rare_make_ups(case.release, terms.quasi, household, k)
        seen, quasi = with_make_ups(case.release, terms.quasi, household)
        groups = group_table(seen, quasi, terms.sensitive)
        models = [m for m in checkable(terms.models) if m.counts_only or terms.rows_are_people]
        claims.broken += [found for found in breaches(groups, models) if found not in claims.broken]
    if share := record.facts["unique_households"]:
        text = (
            f"{percent(share)} of the households are unique, so whoever knows one finds its rows."
        )
        record.alarm(text, "bad", public=True)


def _counted(case: Case) -> str:
    if case.rows_overstate:
        return (
            "Some people have several rows, and the release does not tell whose: rows were counted."
        )
    return who_was_counted(case.people)


def _examine(
    case: Case, others: list[Case], request: AuditRequest, record: Record
) -> tuple[Case, Section, list[Section]]:
    """The case as it was understood, its risk, and the sections that follow the attacks."""
    if case.original is not None:
        case = read_against_original(case, record)
    risk, uniques = risk_section(case, request.population, record), uniques_section(case, record)
    attack(case, others, record)
    utility, facts = _utility(case, request.target)
    record.facts |= facts
    return case, risk, [*utility, uniques]


def _examine_large(
    case: Any, _: list[Case], request: AuditRequest, record: Record
) -> tuple[Case, Section, list[Section]]:
    risk = risk_section(case, request.population, record)
    for name in case.sensitive:
        homogeneity(case, name, record)
    utility: list[Section] = []
    rows = 0
    if case.original is not None:
        measure = partial(_utility, asked=request.target, sampled=True)
        (utility, facts), rows = case.on_samples(request.randomness, measure)
        record.facts |= facts
    record.facts["rows_sampled"] = rows
    return case, risk, [*utility, case.coverage(rows)]


def _refuse_idle_options(request: AuditRequest) -> None:
    request.allow(*_USED, on="a table")
    if request.target is not None and request.original is None:
        raise UsageError("``target`` is tested on original rows, so it needs ``original``.")
    if request.others and request.original is None and request.outside is None:
        raise UsageError(
            "``other`` needs people to look for in both: add ``original`` or ``outside``."
        )


def _terms(manifest: Manifest | None) -> Terms | None:
    ours = manifest is not None and manifest.command == "anonymize"
    return Terms.from_dict(manifest.guarantee.terms) if manifest and ours else None


def _kept_unrounded(manifest: Manifest | None) -> list[str]:
    """A band or a top code fits the values that it stands for, but a rounded cell fits none."""
    parameters = manifest.parameters if manifest else {}
    recoded = parameters.get("recoded", {})
    return [name for name in parameters.get("kept", ()) if "round" not in recoded.get(name, ())]


def _redacted(manifest: Manifest | None) -> list[str]:
    return list(manifest.parameters.get("redacted", ())) if manifest else []


def _read(source: Any, request: AuditRequest, what: str, *, ours: bool = False) -> Table:
    table = request.open(source, ours=ours)
    table.require_rows(what)
    return table


def _open_case(subject: Subject, request: AuditRequest) -> Case:
    manifest = subject.manifest
    release = _read(subject.data, request, "The table", ours=manifest is not None)
    release = release.select(name for name in release.names if name not in _redacted(manifest))
    original, outside = (
        None if source is None else named_like(_read(source, request, what), release)
        for source, what in [(request.original, "``original``"), (request.outside, "``outside``")]
    )
    labels = listed_labels(read_hierarchies(request.hierarchies, release.names))
    kind: type[Case] = Case
    if large := next((t for t in (release, original, outside) if t and is_large(t)), None):
        from reticent.engine.survey import beside
        from reticent.tables.audit.large import LargeCase

        if outside or request.others:
            large.require_memory("``outside``" if outside else "``other``")
        kind, release, original = (
            LargeCase,
            beside(large, release),
            original and beside(large, original),
        )
    case = kind(
        release,
        request.randomness.generator(),
        labels={**labels, **(manifest.labels if manifest else {})},
        original=original,
        outside=outside,
    )
    terms = _terms(manifest)
    case = with_roles(
        case,
        terms,
        request.quasi,
        request.sensitive,
        request.person,
        _survey(release, manifest, request).columns,
    )
    if manifest and terms:
        kept = case.shared(release, manifest.parameters.get("kept", ()))
        case = replace(case, identifiers=naming_columns(release.select(kept)))
        stated = manifest.parameters
        outside_groups = {*kept, *stated.get("shifted", ()), *stated.get("relative", ())}
        outside_groups -= {stated.get("sampling_weight")}
        names = [name for name in case.others if name in outside_groups]
        case = replace(case, kept=names, shifted=stated.get("shifted", ()))
    return case


def _open_other(source: Any, case: Case, request: AuditRequest) -> Case:
    subject = open_intact(source)
    manifest, terms = subject.manifest, _terms(subject.manifest)
    table = _read(subject.data, request, "``other``", ours=manifest is not None)
    table.require_memory("``other``")
    known = case.original or case.outside
    assert known is not None
    table = named_like(table, known)
    quasi = case.shared(known, case.shared(table, terms.quasi if terms else case.quasi))
    if not quasi:
        raise UsageError("``other`` shares no quasi-identifier with the people to look for.")
    labels = manifest.labels if manifest else case.labels
    other = Case(table, case.rng, quasi, case.shared(table, case.sensitive), labels=labels)
    return other if terms else other.without_suppressed()


def _asked(case: Case, request: AuditRequest) -> list[Model]:
    if not case.sensitive and (request.l is not None or request.t is not None):
        raise UsageError(
            "``l`` and ``t`` are about a sensitive column. Name it with ``sensitive``."
        )
    models: list[Model] = [] if request.k is None else [KAnonymity(request.k)]
    for name in case.sensitive:
        if request.l is not None:
            models.append(DistinctDiversity(name, request.l, band=case.band(name)))
        if request.t is not None:
            models.append(
                TCloseness(
                    name, request.t, "equal" if case.release[name].kind == "text" else "ordered"
                )
            )
    return models


def _utility(
    case: Case, asked: str | None, *, sampled: bool = False
) -> tuple[list[Section], dict[str, Any]]:
    """What was lost, and its facts. ``asked`` is the target, if one was named."""
    if case.original is None:
        return [], {}
    from reticent.privacy.comparison import compare

    skipped = {*case.identifiers, *(case.people.columns if case.people else ())}
    names = [
        n
        for n in case.shared(case.original, case.release.names)
        if n not in skipped or n in case.quasi
    ]
    if not names:
        return [], {}
    release = case.release.select(names)
    usual = case.shared(release, [*case.sensitive, *case.others, *reversed(case.quasi)])
    target = release.find([asked], "``target``")[0] if asked else usual[0]
    sections, facts = compare(
        case.original, release, case.rng, target=target, labels=case.labels, sampled=sampled
    )
    return sections, {"utility": facts, "false_findings": facts["false_findings"]}
