"""``audit`` for projections: the guarantee in each, and what joining them on the target gives."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from reticent.core.errors import UsageError
from reticent.core.findings import (
    Attack,
    Block,
    Findings,
    Grid,
    Note,
    Section,
    counted,
    percent,
    with_bands,
)
from reticent.core.manifest import Manifest
from reticent.io.table import Table
from reticent.io.tables import read_table
from reticent.mining.fitting import projected_trees, score
from reticent.mining.reading import read_examples
from reticent.mining.rows import DEPTH
from reticent.privacy.models import DistinctDiversity, KAnonymity, Model
from reticent.privacy.utility import RATES_SHAREABLE_FROM
from reticent.release.subject import AuditRequest, Subject
from reticent.tables.audit.case import Case
from reticent.tables.audit.owners import with_owners
from reticent.tables.audit.reading import named_like, with_roles
from reticent.tables.audit.verdict import Claims, checkable
from reticent.tables.generalize.targeted.verify import join_breaches, projection_terms
from reticent.tables.projections import joined_at_random, read_projections
from reticent.tables.verify import Terms


def audit_release(subject: Subject, request: AuditRequest) -> Findings:
    assert subject.manifest is not None
    tables, target = read_projections(subject, request.target)
    terms = _terms(subject.manifest, request)
    rng, original = request.randomness.generator(), None
    if request.original is not None:
        original = read_table(request.original, request.encoding, request.read)
        original = reduce(named_like, tables, original)
    claims, rows, ks = Claims(), [], []
    for number, table in enumerate(tables, 1):
        own = projection_terms(terms, table, target)
        absent = [name for name in terms.sensitive if name not in table.names]
        shown = [model for model in own.models if model.protected not in absent]
        sensitive = [name for name in terms.sensitive if name in table.names and name != target]
        person = terms.person if terms.person in table.names else None
        own = replace(own, models=shown, sensitive=sensitive, person=person)
        case = Case(table, rng, labels=subject.manifest.labels, original=original)
        case = with_roles(case, own, None, None, request.person)
        case = with_owners(case, checkable(own.models))
        claims.check(case, own.quasi, own.models)
        ks.append(case.groups.k)
        rows.append((str(number), ", ".join(table.names), str(ks[-1])))
    claims.broken += join_breaches(tables, terms, target)
    facts: dict[str, Any] = {
        "k": min(ks),
        "guarantee_holds": claims.holds,
        "breaches": claims.broken,
        "unchecked": claims.gaps,
        "projections": [table.names for table in tables],
    }
    grid = Grid(rows, ("Projection", "Columns", "Smallest group within a class"), shareable=True)
    sections = [Section("The join", [grid])]
    if original is not None and not claims.broken:
        guessing = _guessing(tables, subject.manifest, target, original, facts)
        sections.append(Section("Attacks", guessing))
    verdict = _verdict(claims, target, min(ks), not case.rows_overstate)
    return Findings("Audit of projections", verdict, sections, facts, bool(claims.broken))


def _terms(manifest: Manifest, request: AuditRequest) -> Terms:
    """What the manifest promises, and what the options ask for."""
    request.allow(
        "original", "person", "k", "l", "target", on="several tables, only to each on its own"
    )
    terms = Terms.from_dict(manifest.guarantee.terms)
    asked: list[Model] = [KAnonymity(request.k)] if request.k else []
    if request.l:
        if not terms.sensitive:
            raise UsageError("``l`` is about a sensitive column, and this release has none.")
        bands = {m.protected: m.band_width for m in terms.models if m.band_width}
        asked += [DistinctDiversity(n, request.l, band=bands.get(n)) for n in terms.sensitive]
    return replace(terms, models=[*terms.models, *asked])


def _verdict(claims: Claims, target: str, k: int, rows_are_people: bool) -> Note:
    if claims.broken:
        return Note(" ".join(["Broken.", *dict.fromkeys(claims.broken)]), "bad", shareable=True)
    if claims.unchecked:
        text = f"Not confirmed. No breach was found, but {'; and '.join(claims.gaps)}."
        return Note(text, "warning", shareable=True)
    unit = ("person", "people") if rows_are_people else ("row", "rows")
    text = f"The guarantee holds. Joining on {target} narrows no group below {counted(k, *unit)}."
    return Note(text, "good" if k > 1 else "warning", shareable=True)


def _guessing(
    tables: Sequence[Table], manifest: Manifest, target: str, original: Table, facts: dict[str, Any]
) -> list[Block]:
    """The release's use, which is also an attack: a classifier applied to the people in it."""
    joined = joined_at_random(tables)
    examples = read_examples(joined, target, labels=manifest.labels)
    model = projected_trees(examples, [table.names for table in tables], target, DEPTH, 1)
    success = score(model, original, None)
    column = original[target]
    counts = np.bincount(column.codes)[~column.missing]
    baseline, shareable = float(counts.max() / counts.sum()), len(original) >= RATES_SHAREABLE_FROM
    facts["attacks"] = [{"attack": "join", "success": success, "baseline": baseline}]
    words = "Classifier from the join", "a person's other columns", f"people's {target} guessed"
    text = f"That is also the release's use: its classifier is right for {percent(success)}."
    return [
        Attack(*words, success, baseline, shareable=shareable),
        Note(text, shareable=shareable, coarse=with_bands(text)),
    ]
