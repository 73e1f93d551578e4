"""``audit`` for released text: check what was promised, and search for what is left."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reticent.core.errors import InputError
from reticent.core.findings import Findings, Grid, Note, Section, Tone, counted, percent
from reticent.core.manifest import Manifest
from reticent.release.subject import AuditRequest, Subject
from reticent.text.attacks import Value, search_attack, survivors, values_of
from reticent.text.commands.sanitize import holding
from reticent.text.draft import Draft
from reticent.text.io.corpus import Selection, as_cell, form_of, open_corpus, person_of
from reticent.text.io.document import Document
from reticent.text.io.edits import edited
from reticent.text.io.files import read_terms
from reticent.text.sanitizing import Secrets
from reticent.text.scan import Identifiers, scan
from reticent.text.summary import Tally
from reticent.text.verify import PLACEHOLDER, smallest_group

Reader = Callable[[], Iterator[Document]]


@dataclass
class _Checks:
    held: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    concerns: list[str] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)


def audit_release(subject: Subject, request: AuditRequest) -> Findings:
    manifest = subject.manifest
    assert manifest is not None
    generalized = manifest.command == "text generalize"
    allowed = ["original", "secrets", "k"] if generalized else ["original", "secrets"]
    request.allow(*allowed, on=f"{manifest.command}'s release")
    release, checks = _reader(subject.data, manifest), _Checks()
    if generalized:
        _check_groups(release, manifest, request.k, checks)
    if request.secrets is not None:
        _check_secrets(release, manifest, request.secrets, checks)
    elif manifest.command == "text sanitize":
        checks.unchecked.append("The release does not list its secret terms: pass ``secrets``.")
    # Surrogates look like what they replace.
    if manifest.method != "surrogate":
        _look_again(release, checks)
    if request.original is not None:
        _search(release, _reader(request.original, manifest, request), manifest, checks)
    return _findings(checks, manifest, compared=request.original is not None)


def _reader(source: Any, manifest: Manifest, request: AuditRequest | None = None) -> Reader:
    if isinstance(source, Draft):
        return source.documents
    said = manifest.parameters
    if not all(isinstance(said.get(key), list) for key in ("columns", "kept", "pseudonymized")):
        raise InputError("The manifest is damaged: it does not list its fields. Get it again.")
    tables = isinstance(source, str | os.PathLike) and Path(source).is_dir() and said["columns"]
    has_fields = tables or form_of(source, None) in ("records", "table")
    columns = said["columns"] if has_fields else None
    if request:
        selection = Selection(columns, encoding=request.encoding, read=request.read)
    else:
        fields = said["kept"] + said["pseudonymized"] if has_fields else None
        selection = Selection(columns, fields, released=True)
    return lambda: open_corpus(source, selection).documents


def _check_groups(release: Reader, manifest: Manifest, k: int | None, checks: _Checks) -> None:
    terms = manifest.guarantee.terms
    if not isinstance(terms.get("k"), int):
        raise InputError("The manifest is damaged: it gives no k. Get it again.")

    def owner(number: int, document: Document) -> object:
        if terms.get("person") in document.fields:
            return as_cell(document.fields[terms["person"]]).strip().lower()
        return person_of(str(document.id), terms["person"]) if terms.get("person") else number

    least, groups = smallest_group((d, owner(n, d)) for n, d in enumerate(release()))
    checks.facts |= {"k": least, "groups": groups}
    standing = f"The rarest age, date and place are shown by {least:,}"
    if least < (wanted := max(terms["k"], k or 0)):
        checks.broken.append(f"{standing}, not {wanted}.")
    elif terms.get("counts_people") and not terms.get("person"):
        checks.unchecked.append(f"{standing} documents, and nothing released tells whose they are.")
    else:
        checks.held.append(f"{standing}.")


def _check_secrets(release: Reader, manifest: Manifest, source: Any, checks: _Checks) -> None:
    secrets, said = Secrets.parse(read_terms(source, "``secrets``")), manifest.parameters
    count = holding(release(), secrets, said["pseudonymized"], named=bool(said.get("names_kept")))
    checks.facts["documents_with_secrets"] = count
    if count:
        checks.broken.append(f"A secret term is in {counted(count, 'document')}.")
    else:
        checks.held.append("No secret term is left.")


def _remains(document: Document) -> dict[str, str]:
    """Its texts, with a gap where a tag, a label or a mask is."""
    return {name: PLACEHOLDER.sub("\0", text) for name, text in document.texts.items()}


def _look_again(release: Reader, checks: _Checks) -> None:
    tally = Tally()
    for document, found in scan(release(), Identifiers()):
        fresh = []
        for text, findings in zip(document.texts.values(), found, strict=True):
            gaps = [(*m.span(), " " * len(m[0])) for m in PLACEHOLDER.finditer(text)]
            bare = edited(text, gaps)
            fresh.append([f for f in findings if bare[f.start : f.end] == text[f.start : f.end]])
        tally.add(document, fresh)
    checks.facts |= {"documents": tally.documents, "suspects": dict(tally.kinds)}
    if total := tally.kinds.total():
        checks.concerns.append(f"The finders still suspect {counted(total, 'passage')}.")
        rows = [(kind, f"{count:,}") for kind, count in tally.kinds.most_common()]
        checks.sections.append(Section("Still suspected", [Grid(rows, ("Kind", "Count"))]))


def _search(release: Reader, original: Reader, manifest: Manifest, checks: _Checks) -> None:
    values: set[Value] = set()
    before = 0
    for document, found in scan(original(), Identifiers()):
        for text, findings in zip(document.texts.values(), found, strict=True):
            values.update(values_of(text, findings))
            before += len(text)
    after = sum(len(text.replace("\0", "")) for d in release() for text in _remains(d).values())
    left = survivors(values, (text for d in release() for text in _remains(d).values()))
    attack = search_attack(left, values)
    checks.facts["still_found"] = attack.success
    if manifest.method == "surrogate":
        note = Note("A surrogate that happens to be somebody else's real name counts too.")
    else:
        checks.facts["kept_share"] = share = after / max(before, 1)
        note = Note(f"{percent(share)} of the original's characters were kept.")
    checks.sections.append(Section("Against the original", [attack, note]))
    if left:
        checks.concerns.append(
            f"{counted(len(left), 'identifier')} of the original can be found in the release."
        )


def _uncounted(concern: str) -> str:
    return re.sub(r"\d[\d,]*", "some", concern).capitalize()


def _findings(checks: _Checks, manifest: Manifest, *, compared: bool) -> Findings:
    tone: Tone = "warning"
    holds = None
    if checks.broken:
        tone, holds, words = "bad", False, ["Broken.", *checks.broken]
    elif checks.unchecked:
        words = ["Not confirmed.", *checks.unchecked]
    elif manifest.guarantee.kind == "none":
        words = ["There is no guarantee to check: finding is statistical.", *checks.held]
    else:
        tone, holds = "warning" if checks.concerns else "good", True
        words = ["The guarantee holds.", *checks.held]
    concerns = Section(
        "Concerns", [Note(text, "warning", coarse=_uncounted(text)) for text in checks.concerns]
    )
    limits = "This audit uses the default finders, so it cannot see what they always miss."
    if not compared:
        limits += " To search for the original's identifiers, add ``original``."
    assumed = Section("What was assumed", [Note(limits, shareable=True)])
    facts = {
        "guarantee_holds": holds,
        "breaches": checks.broken,
        "unchecked": checks.unchecked,
        "concerns": checks.concerns,
        **checks.facts,
    }
    verdict = Note(" ".join(words), tone, shareable=True)
    sections = [concerns, *checks.sections, assumed]
    return Findings("Audit of text", verdict, sections, facts, bool(checks.broken))
