"""``text generalize``: blur a corpus's ages, dates and places in place, by the tables' search."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from reticent.core.errors import GuaranteeError
from reticent.core.findings import Findings, Grid, Note, Section, counted, percent
from reticent.core.manifest import Guarantee
from reticent.core.options import Data, Key, Option, Seed
from reticent.core.progress import progress
from reticent.io.table import Column, Table
from reticent.privacy.models import KAnonymity
from reticent.privacy.people import NO_PERSON, People, once_each, who_was_counted
from reticent.privacy.schemes import LEAST_NAMED, Scheme, choose_scheme
from reticent.release.command import Encoding, Reading, command
from reticent.release.safeguards import require_verified
from reticent.tables.generalize.methods import generalize
from reticent.tables.generalize.treatment import Treatment, with_people
from reticent.tables.hierarchy_files import Listing, read_hierarchies
from reticent.text.commands.options import (
    Allowed,
    Denied,
    Kept,
    Language,
    Model,
    ModelOnly,
    Person,
    Pseudonymized,
    SpansFile,
    TextColumns,
    TextInput,
    identifiers,
)
from reticent.text.finding import LOCATION
from reticent.text.generalizing import COLUMNS, Mentions, extract, label
from reticent.text.io.corpus import Selection
from reticent.text.io.document import Document
from reticent.text.known import repeated_people
from reticent.text.release import TextJob, TextRelease
from reticent.text.terms import fold
from reticent.text.verify import smallest_group


@command
def text_generalize(
    source: TextInput = None,
    *,
    k: Annotated[int, Option("The fewest people who look alike.", least=2, most=1e9)] = 5,
    column: TextColumns = None,
    person: Person = None,
    hierarchies: Annotated[
        Data | None, Option("A folder with place.csv, in ARX's format.", takes="folder", reads=True)
    ] = None,
    spans: SpansFile = None,
    keep: Kept = None,
    pseudonymize: Pseudonymized = None,
    allow: Allowed = None,
    deny: Denied = None,
    model: Model = None,
    model_only: ModelOnly = False,
    language: Language = "detect",
    encoding: Encoding = None,
    read: Reading = None,
    key: Key = None,
    seed: Seed = None,
) -> TextRelease:
    """Keep each document's age, date and place, as coarse as k-anonymity needs. Tag the rest.

    Examples
    --------
    >>> release = reticent.text_generalize("examples/notes.jsonl", k=5, person="patient")
    >>> release.save("general.jsonl")
    """
    search = identifiers(allow, deny, model, ages_from=0, language=language, model_only=model_only)
    listing = read_hierarchies(hierarchies, [COLUMNS[LOCATION]]).get(COLUMNS[LOCATION])
    places = None if listing is None else {fold(row[0]): row[0].strip() for row in listing}
    apart = person is not None and person.casefold() == NO_PERSON
    selection = Selection(column, keep, pseudonymize, None if apart else person, encoding, read)
    job = TextJob.open(source, None, selection, spans=spans, key=key, seed=seed)
    scanned = job.scanned(search)
    corpus = [Mentions(item, job.corpus.dates, places, language) for item in scanned]

    person, names = _owners(job, [mentions.document for mentions in corpus], apart=apart)
    # A blank sorts first, as ``People`` has it.
    people = People([person or ""], Column.from_texts("", names).codes, names.count(""))
    unit = ("person", "people") if person else ("document", "documents")
    if (count := people.count) < k:
        raise GuaranteeError(
            f"The corpus has {counted(count, *unit)}, fewer than k = {k}. Lower ``k``, add "
            "documents, or use text redact."
        )
    shown_as = _person_shown(job, person)
    values = extract(corpus, names, max(k, LEAST_NAMED) if listing is None else 1)
    labels, losses = _labels(job, values, people, k, listing, linked=bool(shown_as))
    for row, mentions in enumerate(corpus):
        own, cells = ({kind: by[kind][row] for kind in COLUMNS} for by in (values, labels))
        job.add(mentions.document, mentions.found, mentions.edits(own, cells))

    progress("Verifying")
    achieved, groups = smallest_group(zip(job.draft.documents(), names, strict=True))
    require_verified([f"A group holds only {counted(achieved, *unit)}."] if achieved < k else [])
    verdict = (
        f"Verified: {counted(len(corpus), 'document')} in {counted(groups, 'group')} of at least "
        f"{counted(achieved, *unit)} that show the same age, date and place. Finding is "
        "statistical: what was missed is outside that guarantee."
    )
    attacks, left, success = job.tally.attacked()
    findings = Findings(
        "Generalized text",
        Note(verdict, "warning"),
        [_kept_section(values, labels, losses), job.tally.section(), attacks],
        {"k": achieved, "groups": groups, "column_loss": losses, "still_found": success},
        counted=who_was_counted(people if person else None, "document"),
    )
    terms = {"k": k, "counts_people": bool(person), "person": shown_as}
    manifest = job.manifest("text generalize", "local", _guarantee(k, unit[1], terms))
    return TextRelease(job, findings, manifest, [job.tally.passages(), left])


def _owners(
    job: TextJob, documents: Sequence[Document], *, apart: bool
) -> tuple[str | None, list[str]]:
    """What tells whose a document is, if anything does, and each one's owner."""
    if job.selection.person:
        return job.selection.person, [document.person for document in documents]
    if not apart and (people := repeated_people(job.corpus, documents)):
        owners = np.where(people.is_blank, "", people.of_row.astype(str))
        return " and ".join(people.columns), owners.tolist()
    return None, list(map(str, range(len(documents))))


def _person_shown(job: TextJob, person: str | None) -> str | None:
    """The released field that links a person's documents, or what in their paths does."""
    if person and job.corpus.form == "folder":
        return person if job.corpus.keeps_names else "folder"
    released = job.corpus.having("keep", "pseudonymize")
    return next((name for name in released if name.casefold() == str(person).casefold()), None)


def _labels(
    job: TextJob,
    values: Mapping[str, list[str]],
    people: People,
    k: int,
    places: Listing | None,
    *,
    linked: bool,
) -> tuple[dict[str, list[str]], dict[str, float]]:
    """Each document's label for each kind, and each kind's mean loss where it is mentioned."""
    labels = {kind: [f"[{kind}]"] * len(people.of_row) for kind in COLUMNS}
    table = Table([Column.from_texts(kind, own) for kind, own in values.items() if any(own)])
    if not table.columns:
        return labels, {}
    schemes: dict[str, Scheme] = {}
    for column in table.columns:
        given = places is not None and column.name == LOCATION
        listed = {"kind": "listed", "given": True, "rows": places}
        schemes[column.name] = listed if given else choose_scheme(once_each(column, people))
    treatment = Treatment("local", schemes, [KAnonymity(k)])
    if people.count < len(table):
        table, treatment = with_people(table, people.numbers), replace(treatment, linked=linked)
    result = generalize(table, treatment, 0, job.randomness.branch("groups"))
    losses = {}
    for kind, cells in result.columns.items():
        worded = [label(kind, cell, cells.meanings) for cell in cells.cells]
        for row, code in zip(result.rows.tolist(), cells.codes.tolist(), strict=True):
            labels[kind][row] = worded[code]
        lost = np.where([":" in words for words in worded], cells.losses, 1)
        mentioned = np.array(list(map(bool, values[kind])))[result.rows]
        losses[COLUMNS[kind]] = float(lost[cells.codes][mentioned].mean())
    return labels, losses


def _kept_section(
    values: Mapping[str, Sequence[str]],
    labels: Mapping[str, Sequence[str]],
    losses: Mapping[str, float],
) -> Section:
    rows = []
    for kind, name in COLUMNS.items():
        had, shown = sum(map(bool, values[kind])), sum(":" in text for text in labels[kind])
        loss = f"{losses[name]:.2f}" if had else ""
        rows.append((name, f"{had:,}", percent(shown / had) if had else "", loss))
    note = Note("Loss runs from 0, the value itself, to 1, a bare tag. Other findings are tagged.")
    return Section("What was kept", [Grid(rows, ("Kind", "Documents", "Labelled", "Loss")), note])


def _guarantee(k: int, unit: str, terms: Mapping[str, Any]) -> Guarantee:
    gaps = [
        "Ages, dates, places and other identifiers that were missed: finding is statistical.",
        "The rest of the text, and the number and position of its tags.",
        "A group whose documents all tell the same secret.",
        "Comparing this release with another about the same people.",
    ]
    if not terms["counts_people"]:
        gaps.append("A person with several documents: nothing told whose each is (see ``person``).")
    return Guarantee(
        "checked",
        f"Every set of age, date and place labels is shown by at least {k} {unit}.",
        "Knows a person's age, dates and places, and wants their document.",
        gaps,
        terms,
    )
