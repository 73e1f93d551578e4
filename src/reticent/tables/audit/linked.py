"""``audit`` for linked tables: the guarantee on their join, and each person's trail."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from reticent.core.errors import UsageError
from reticent.core.findings import Attack, Findings, Grid, Note, Section, Tone, counted, percent
from reticent.core.manifest import Manifest
from reticent.io.settings import as_mapping, as_typed
from reticent.io.table import Table
from reticent.privacy.models import KAnonymity, Model
from reticent.release.subject import AuditRequest, Subject
from reticent.tables.generalize.requirements import fit_models, sensitive_models
from reticent.tables.generalize.source import Source
from reticent.tables.linked import Stack
from reticent.tables.release import TableFolder, open_tables, table_name
from reticent.tables.trails import singled_out
from reticent.tables.verify import Terms, breaches, group_table

_USED = ("original", "quasi", "sensitive", "person", "k", "l", "t")


def open_stack(sources: Sequence[Any], person: str, request: AuditRequest | None = None) -> Stack:
    return Stack.of(_open_parts(sources, request, released=True), person)


def _open_parts(
    sources: Sequence[Any], request: AuditRequest | None, *, released: bool = False
) -> dict[str, Table]:
    """Linked tables from files, frames, a folder of files, or a release's data."""
    first, cells = sources[0], None
    if isinstance(first, TableFolder):
        return _in_memory({table_name(file): table for file, table in first.tables.items()})
    if isinstance(first, str | os.PathLike) and Path(first).is_dir():
        sources, cells = sorted(Path(first).iterdir()), "cells=as-is" if released else None
    encoding, read = (request.encoding, request.read) if request else (None, None)
    parts = open_tables(
        sources, encoding, read if as_typed(read) else as_mapping(read) | as_mapping(cells)
    )
    return _in_memory({name: part.table for name, part in parts.items()})


def _in_memory(tables: dict[str, Table]) -> dict[str, Table]:
    for table in tables.values():
        table.require_memory("An audit of linked tables")
    return tables


def audit_release(subject: Subject, request: AuditRequest) -> Findings:
    request.allow(*_USED, on="several tables, only to each on its own")
    manifest = subject.manifest
    person = manifest.parameters["person"] if manifest else request.person
    if manifest and "keys" in manifest.parameters:
        person = ",".join(f"{stem}.{key}" for stem, key in manifest.parameters["keys"].items())
    if person is None:
        raise UsageError("Several tables need ``person``, the column that links them.")
    stack = open_stack(
        subject.data if isinstance(subject.data, list) else [subject.data], person, request
    )
    known = {name.casefold() for s, key in stack.keys.items() for name in (key, f"{s}.{key}")}
    if manifest and request.person and request.person.split(",")[0].casefold() not in known:
        raise UsageError(f"These tables are linked by {person}, so ``person`` cannot be another.")
    promised = Terms.from_dict(manifest.guarantee.terms) if manifest else None
    asked = _asked(stack, request, promised)
    k, faults = _check(stack, asked)
    unchecked: list[Model] = []
    if promised:
        unchecked = [model for model in promised.models if model.wishes]
        checkable = [model for model in promised.models if model not in unchecked]
        faults += _check(stack, replace(promised, models=checkable))[1]

    others = [name for name in stack.table.names if name not in (stack.person, *asked.quasi)]
    kept = [name for name in others if name not in asked.sensitive]
    shares = [singled_out(stack, asked.quasi, trail) for trail in ([], kept, others)]
    people = len(stack.table[stack.person].missing)
    knows = [
        ("Number of rows", "a person's quasi-identifiers, and how many rows they have"),
        ("Trail of kept values", "that, and the kept values in all of the person's rows"),
        ("Trail with sensitive values", "that, and the person's sensitive values too"),
    ]
    attacks = [
        Attack(name, what, "people singled out", share, 1 / people, shareable=True)
        for (name, what), share in zip(knows, shares, strict=True)
    ]
    figures = [("Tables", ", ".join(stack.parts)), ("People", f"{people:,}"), ("k", str(k))]
    notes = [Note(fault, "bad", shareable=True) for fault in faults] + [
        Note(f"Not checked, as the release does not show it: {model.name}.", shareable=True)
        for model in unchecked
    ]
    claimed = promised or request.k or request.l or request.t is not None
    facts: dict[str, Any] = {
        "guarantee_holds": False if faults else True if claimed and not unchecked else None,
        "k": k,
        "people": people,
        "singled_out": dict(zip(("by_rows", "by_kept", "by_all"), shares, strict=True)),
        "breaches": faults,
        "unchecked": [model.name for model in unchecked],
    }
    tone: Tone = "warning" if shares[1] or unchecked else "good"
    state = "The guarantee holds. " if promised and not unchecked else ""
    if faults or k == 1:
        tone, state = "bad", "Broken: " if faults else "Not safe to release. "
    verdict = (
        f"{state}On the join, the smallest group holds {counted(k, 'person', 'people')}. Their "
        f"rows and kept values single out {percent(shares[1])} of the people."
    )
    sections = [
        Section("The join", [Grid(figures, shareable=True), *notes]),
        Section("Trails", attacks),
    ]
    if request.original is not None:
        lost, facts["utility"] = _utility(stack, manifest, request)
        sections[1:1] = lost
    note, whose = Note(verdict, tone, shareable=True), f"People were told apart by {stack.person}."
    return Findings("Audit of linked tables", note, sections, facts, bool(faults), whose)


def _utility(
    stack: Stack, manifest: Manifest | None, request: AuditRequest
) -> tuple[list[Section], dict[str, Any]]:
    """What each table lost. Codes, and dates that were moved or made relative, are left out."""
    from reticent.privacy.comparison import compare

    stated, meanings = (manifest.parameters, manifest.labels) if manifest else ({}, {})
    recoded = {n for key in ("pseudonymized", "shifted", "relative") for n in stated.get(key, ())}
    originals, sections, facts = _open_parts([request.original], request), [], {}
    for stem, part in stack.parts.items():
        if stem not in originals:
            raise UsageError(f"``original`` must be a folder of the tables, and lacks {stem}.")
        raw, stacked = originals[stem], stack.names[stem]
        names = [
            n for n in part.names if n in raw.names and stacked[n] not in {stack.person, *recoded}
        ]
        if names:
            labels = {name: meanings[stacked[name]] for name in names if stacked[name] in meanings}
            rng = request.randomness.generator()
            found, facts[stem] = compare(raw, part.select(names), rng, labels=labels)
            sections += [replace(section, title=f"{stem}: {section.title}") for section in found]
    return sections, facts


def _asked(stack: Stack, request: AuditRequest, promised: Terms | None) -> Terms:
    """What the options ask to measure and require; by default, the manifest's columns."""
    sensitive = stack.find(request.sensitive, "``sensitive``") or list(
        promised.sensitive if promised else []
    )
    quasi = stack.find(request.quasi, "``quasi``")
    if not quasi and promised:
        quasi = stack.find(promised.quasi, "The manifest")
    elif not quasi:
        roles = Source(stack.table, stack).roles
        unnamed = [name for name in roles if name not in (stack.person, *sensitive)]
        quasi = [name for name in unnamed if roles[name].role == "quasi-identifier"]
    if not sensitive and (request.l or request.t is not None):
        raise UsageError("l and t protect a sensitive column. Name it with ``sensitive``.")
    models: list[Model] = [KAnonymity(request.k or 1)]
    for name in sensitive:
        models += sensitive_models(name, l=request.l, t=request.t)
    return Terms(quasi, fit_models(models, stack.table, [], {}, {}), sensitive)


def _check(stack: Stack, terms: Terms) -> tuple[int, list[str]]:
    """The least number of people who share a person's whole set of cells, and what is broken."""
    checked = [name for model in terms.models for name in model.columns]
    table, smallest, faults = stack.by_person(terms.quasi), [], []
    for cohort in stack.cohorts():
        groups = group_table(table.take(cohort.rows), table.names[:1], checked, stack.person)
        smallest.append(groups.k)
        faults += breaches(groups, cohort.applicable(terms.models))
    return min(smallest), faults
