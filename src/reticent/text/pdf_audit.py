"""``audit`` for a PDF that another tool redacted: what is still there, but is not seen."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from reticent.core.findings import Findings, Grid, Note, Section, Tone, counted, listed
from reticent.io.files import read_bytes
from reticent.release.subject import AuditRequest, Subject
from reticent.text.commands.sanitize import holding
from reticent.text.io.document import TEXT, Document
from reticent.text.io.files import read_terms
from reticent.text.io.pdf.remains import BOXED, EARLIER, HIDDEN, remains_of, strings_in
from reticent.text.sanitizing import Secrets
from reticent.text.scan import Identifiers, scan

_FACTS = {BOXED: "words_under_boxes", HIDDEN: "words_hidden", EARLIER: "words_in_earlier_revisions"}
_LIMITS = (
    "Pictures and attachments were not read. Nor was the width of a box measured, from which a "
    "removed name can often be guessed. text redact writes a new PDF without any of these."
)


def audit_release(subject: Subject, request: AuditRequest) -> Findings:
    request.allow("secrets", on="a PDF with no manifest")
    path: Path = subject.data
    remains = remains_of(data := read_bytes(path), path)
    breaches: list[str] = []
    concerns: list[str] = []
    rows, words = [], dict.fromkeys(_FACTS.values(), 0)
    for place, fact in _FACTS.items():
        if not (pieces := remains.unseen.get(place)):
            continue
        words[fact] = sum(len(text.split()) for _, text in pieces)
        kinds, pages = _suspects(text for _, text in pieces), _pages(page for page, _ in pieces)
        rows.append((place, f"{words[fact]:,}", pages, ", ".join(kinds) or "none found"))
        told = f"{place}, {counted(words[fact], 'word')} can still be read."
        (breaches if place == BOXED or kinds else concerns).append(told)
    if remains.painted_over:
        breaches.append(
            f"A box lies over a scan that is whole beneath it: {_pages(remains.painted_over)}."
        )
    unchecked = [f"No text could be read on {_pages(remains.unread)}."] if remains.unread else []
    if request.secrets is not None:
        secrets = Secrets.parse(read_terms(request.secrets, "``secrets``"))
        unseen = (text for pieces in remains.unseen.values() for _, text in pieces)
        whole = "\n".join([*remains.shown, *unseen, *strings_in(data, path)])
        if holding([Document(None, {TEXT: whole})], secrets, [], named=False):
            breaches.append("A secret term is in the file.")
    if remains.extras:
        plural = {"document property": "document properties"}
        held = [counted(n, what, plural.get(what, "")) for what, n in remains.extras.items()]
        concerns.append(f"Beside its pages, it holds {listed(held)}.")
    if suspects := _suspects(remains.shown):
        concerns.append(
            f"In what it shows, the finders suspect {counted(suspects.total(), 'passage')}."
        )

    tone: Tone = "bad" if breaches else "warning"
    if breaches or unchecked:
        verdict = " ".join(["Broken.", *breaches] if breaches else ["Not confirmed.", *unchecked])
    else:
        verdict = (
            f"No text lies under a box in {counted(remains.pages, 'page')}. That is no guarantee."
        )
    header = "Where", "Words", "On", "Identifiers"
    sections = [
        Section("Text that is not seen", [Grid(rows, header)] if rows else []),
        Section("Concerns", [Note(text, "warning") for text in concerns]),
        Section("What was assumed", [Note(_LIMITS, shareable=True)]),
    ]
    facts = {
        "guarantee_holds": False if breaches else None,
        "breaches": breaches,
        "unchecked": unchecked,
        "concerns": concerns,
        "pages": remains.pages,
        "suspects": dict(suspects),
        **words,
    }
    shown = [section for section in sections if section.blocks]
    return Findings(
        "Audit of a PDF", Note(verdict, tone, shareable=True), shown, facts, bool(breaches)
    )


def _suspects(texts: Iterable[str]) -> Counter[str]:
    documents = (Document(None, {TEXT: text}) for text in texts)
    return Counter(f.kind for _, (found,) in scan(documents, Identifiers()) for f in found)


def _pages(numbers: Iterable[int]) -> str:
    pages = [str(number) for number in sorted(set(numbers))]
    return f"{'page' if len(pages) == 1 else 'pages'} {listed(pages)}"
