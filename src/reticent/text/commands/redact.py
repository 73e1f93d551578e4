"""``text redact``: find identifiers in free text, and replace them."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from reticent.core.errors import UsageError
from reticent.core.findings import Findings, Note, Section, counted
from reticent.core.manifest import Guarantee
from reticent.core.options import Data, Key, Names, Option, Seed, split_names
from reticent.engine.memory import Memory
from reticent.engine.sources import is_large, open_source, outgrows
from reticent.privacy.keyed import DEFAULT_SHIFT
from reticent.release.command import Encoding, MemoryLimit, Reading, SparkMaster, command
from reticent.text.commands.options import (
    Allowed,
    Denied,
    Kept,
    Language,
    MinScore,
    Model,
    ModelOnly,
    Patterns,
    Person,
    Pseudonymized,
    SpansFile,
    TextColumns,
    TextInput,
    identifiers,
)
from reticent.text.io.corpus import Selection, form_of
from reticent.text.io.document import TEXT
from reticent.text.release import TextJob, TextRelease
from reticent.text.replacing import Redactor, Style
from reticent.text.scan import Identifiers
from reticent.text.spans import reviewed as read_review

_NOUNS = {"tag": "tags", "mask": "masks", "surrogate": "surrogates"}


@command
def text_redact(
    source: TextInput = None,
    *,
    column: TextColumns = None,
    replace: Annotated[Style, Option("What takes a finding's place.")] = "tag",
    spans: SpansFile = None,
    reviewed: Annotated[
        Data | None,
        Option(
            "A corrected spans file: replace exactly its spans.",
            metavar="FILE.jsonl",
            reads=True,
            secret=True,
        ),
    ] = None,
    keep: Kept = None,
    pseudonymize: Pseudonymized = None,
    person: Person = None,
    max_shift: Annotated[
        int, Option("The most days by which surrogate dates move.", least=1, most=36500)
    ] = DEFAULT_SHIFT,
    kinds: Annotated[
        Names | None,
        Option(
            "Replace only these, such as PERSON,ID.", metavar="KINDS", takes="words", repeat=True
        ),
    ] = None,
    ages_from: Annotated[
        int, Option("The lowest age to replace.", least=0, most=150)
    ] = Identifiers.ages_from,
    allow: Allowed = None,
    deny: Denied = None,
    patterns: Patterns = None,
    min_score: MinScore = 0.0,
    model: Model = None,
    model_only: ModelOnly = False,
    language: Language = "detect",
    encoding: Encoding = None,
    read: Reading = None,
    memory: MemoryLimit = None,
    spark: SparkMaster = None,
    key: Key = None,
    seed: Seed = None,
    text: str | None = None,
) -> TextRelease:
    """Replace names, places, dates and numbers in free text. Some will be missed.

    A string is always a path. Pass one text as ``text``, and several as a list of strings or of
    records. ``spans`` is written when the release is saved.

    Examples
    --------
    >>> reticent.text_redact(text="Write to ann@example.org.").texts
    ['Write to [EMAIL].']
    >>> reticent.text_redact("examples/notes.jsonl").save("redacted.jsonl")
    """
    search = identifiers(
        allow,
        deny,
        model,
        split_names(kinds),
        ages_from,
        patterns,
        min_score,
        language=language,
        model_only=model_only,
    )
    if reviewed is not None and search != Identifiers(language=language):
        raise UsageError(
            "``reviewed`` replaces its own spans and runs no finder. Drop ``kinds``, "
            "``ages_from``, ``allow``, ``deny``, ``patterns``, ``min_score`` and ``model``."
        )
    selection = Selection(column, keep, pseudonymize, person, encoding, read)
    shifts = replace == "surrogate"
    source = _opened(source, selection, memory, spark)
    if is_large(source) and (spans is not None or reviewed is not None):
        source.require_memory("``reviewed``" if spans is None else "``spans``")
    job = TextJob.open(source, text, selection, spans=spans, key=key, seed=seed, keyed=shifts)
    if not shifts and (max_shift != DEFAULT_SHIFT or job.corpus.dates):
        raise UsageError(
            "``max_shift`` and ``read dates=`` steer how dates shift. Add "
            "``replace surrogate``, or drop them."
        )
    redactor = Redactor(job.secret, search, replace, max_shift, job.corpus.dates)
    large = None
    if is_large(source):
        from reticent.text.large import redact_large

        large = redact_large(job, redactor)
    else:
        scanned = (
            job.scanned(search)
            if reviewed is None
            else job.watched(read_review(partial(job.readable, job.own_documents()), reviewed))
        )
        for document, found in scanned:
            job.add(document, found, redactor.edits(document, found))

    attacks, left, success = job.tally.attacked()
    verdict = (
        f"Replaced {counted(job.tally.kinds.total(), 'finding')} in "
        f"{counted(job.tally.documents, 'document')} by {_NOUNS[replace]}. "
        + ("Finding is statistical" if reviewed is None else "A review can miss things")
        + ", so there is no guarantee: read the result before you release it."
    )
    sections = [job.tally.section(), attacks]
    if shifts:
        sections.append(_surrogate_notes(redactor, keyed=key is not None, by_person=bool(person)))
    findings = Findings(
        "Redacted text",
        Note(verdict, "warning"),
        sections,
        {"still_found": success, **job.tally.leaks()},
    )
    public = {"kinds": search.kinds, "ages_from": ages_from, "reviewed": reviewed is not None}
    manifest = job.manifest("text redact", replace, guarantee(redactor), **public)
    return TextRelease(job, findings, manifest, [job.tally.passages(), left], large)


def _opened(source: Any, selection: Selection, memory: str | None, spark: str | None) -> Any:
    """A table, in memory or held by an engine; or a source that the corpus opens itself."""
    if source is None or form_of(source, selection.column) != "table":
        if memory or spark:
            raise UsageError(
                "``memory`` and ``spark`` are for tables. Documents and JSON Lines are streamed "
                "anyway."
            )
        return source
    # A frame's column is a list of texts, and in memory already.
    if hasattr(source, "to_list"):
        return source
    if isinstance(source, str | os.PathLike) and not (
        spark or outgrows(Path(source), Memory.parse(memory))
    ):
        return source
    prose = split_names(selection.column or TEXT)
    return open_source(source, selection.encoding, selection.reading, memory, spark, prose)


def _surrogate_notes(redactor: Redactor, *, keyed: bool, by_person: bool) -> Section:
    notes = []
    if not keyed:
        notes.append(Note("They agree within this release only. ``key FILE`` fixes them for good."))
    if not by_person:
        notes.append(
            Note("Each document's dates move alike. ``person`` moves each person's alike.")
        )
    if count := redactor.surrogates.open_dates:
        text = (
            f"{counted(count, 'date')} could have the day or the month first, and got a tag. To "
            "shift those too, pass ``read dates=day-first`` or dates=month-first."
        )
        notes.append(Note(text, "warning"))
    return Section("Surrogates", notes)


def guarantee(redactor: Redactor) -> Guarantee:
    gaps = [
        "Identifiers that were missed.",
        "Whoever recognizes a person by their story, a rare event, or a way of writing.",
    ]
    if kinds := redactor.search.kinds:
        gaps.append(f"Anything but {', '.join(kinds)}: no other kind was looked for.")
    if least := redactor.search.min_score:
        gaps.append(f"Whatever was found with a score under {least:g}: it was left in.")
    if redactor.style == "mask":
        gaps.append("The length of what was masked.")
    if redactor.style == "surrogate":
        gaps += [
            "Whoever holds the key, or knows one true date of a person and so all the others.",
            "Guessing a name from how often its surrogate occurs, or linking documents by it.",
        ]
    return Guarantee(
        "none",
        f"What was found was replaced by {_NOUNS[redactor.style]}. Finding is statistical.",
        "Reads the text, and wants to know whom it is about.",
        gaps,
    )
