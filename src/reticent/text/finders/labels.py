"""Labelled documents, and how well findings match their labels."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from reticent.core.errors import InputError
from reticent.io.files import read_text
from reticent.io.spelling.cells import usual_text
from reticent.text import finding
from reticent.text.finding import DIRECT, KINDS, OTHER, Finding

_OTHER_NAMES = {
    finding.PERSON: "PER NAME PATIENT DOCTOR STAFF HCW FIRSTNAME LASTNAME SURNAME GIVENNAME",
    finding.LOCATION: "LOC GPE FAC ADDRESS STREET CITY STATE COUNTRY ZIP ZIPCODE POSTCODE PLACE",
    finding.ORGANIZATION: "ORG ORGANISATION COMPANY CORPORATION HOSPITAL HOSP",
    finding.DATE: "DATETIME TIME DOB",
    finding.PHONE: "FAX TELEPHONE",
    finding.URL: "DOMAIN",
    finding.ID: "CODE NUMBER IDENTIFIER IDNUM MRN MEDICALRECORD SSN ACCOUNT LICENSE CARD IBAN",
    finding.AMOUNT: "MONEY QUANTITY",
    finding.DEMOGRAPHIC: "DEM NRP NORP NATIONALITY PROFESSION OCCUPATION",
}
_KIND_OF = {name: kind for kind in KINDS for name in (kind, *_OTHER_NAMES.get(kind, "").split())}
_WORD = re.compile(r"[^\W_]+")
_SHAPE = '{"text": "...", "spans": [{"start": 0, "end": 4, "kind": "PERSON"}]}'


class Span(NamedTuple):
    start: int
    end: int
    #: The nearest of our kinds, and the name that the file gave it.
    kind: str
    label: str


class Labelled(NamedTuple):
    text: str
    spans: Sequence[Span]


def kind_of(label: str) -> str:
    """Our kind for another scheme's label, by its first word that we know; else ``OTHER``."""
    words = re.findall("[A-Z]+", label.upper())
    return next((_KIND_OF[word] for word in words if word in _KIND_OF), OTHER)


def read_labelled(source: Any, encoding: str | None = None) -> list[Labelled]:
    """The documents of a JSON Lines file, or of the same records in Python."""
    if isinstance(source, str | os.PathLike):
        lines = enumerate(re.split("\r\n?|\n", read_text(Path(source), encoding)), 1)
        documents = [_parse(line, f"{source}, line {n}") for n, line in lines if line.strip()]
    else:
        documents = [_parse(record, f"Record {n}") for n, record in enumerate(source, 1)]
    if not any(document.spans for document in documents):
        raise InputError(f"No span is labelled. Give one document a line, as {_SHAPE}.")
    return _one_spelling(documents)


def _one_spelling(documents: Sequence[Labelled]) -> list[Labelled]:
    """A label that is typed in several ways takes the commonest."""
    typed = Counter(span.label for document in documents for span in document.spans)
    first: dict[str, str] = {}
    usual = {
        label: first.setdefault(usual_text(label).removesuffix(".").casefold(), usual_text(label))
        for label, _ in typed.most_common()
    }
    return [
        Labelled(text, [Span(s.start, s.end, kind_of(usual[s.label]), usual[s.label]) for s in own])
        for text, own in documents
    ]


def _parse(record: str | Mapping[str, Any], where: str) -> Labelled:
    try:
        fields = json.loads(record) if isinstance(record, str) else record
        text = fields["text"] + ""
        spans = [Span(s["start"], s["end"], kind_of(s["kind"]), s["kind"]) for s in fields["spans"]]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{where} is not of the form {_SHAPE}.") from None
    for start, end, *_ in spans:
        if not (type(start) is type(end) is int and 0 <= start < end <= len(text)):
            raise InputError(
                f"{where}: a span is empty or lies outside the text. Offsets are whole numbers "
                "that count characters from 0, and the end is exclusive."
            )
    return Labelled(text, spans)


@dataclass
class Tally:
    """Counts of words. A labelled word is found only if all of it is, under whatever kind."""

    flagged: int = 0
    labelled: int = 0
    found: int = 0
    labelled_as: Counter[str] = field(default_factory=Counter)
    found_as: Counter[str] = field(default_factory=Counter)
    #: Documents that have labels, and those of them in which a labelled word was missed.
    documents: int = 0
    leaking: int = 0
    #: Those in which the missed word was of a name, a number or a contact.
    leaking_directly: int = 0

    @property
    def recall(self) -> float:
        return self.found / max(self.labelled, 1)

    @property
    def precision(self) -> float:
        return self.found / max(self.flagged, 1)

    def add(self, documents: Iterable[Labelled], findings: Iterable[Sequence[Finding]]) -> "Tally":
        for document, found in zip(documents, findings, strict=True):
            missed = self.labelled - self.found
            self._add(document, found)
            self.documents += bool(document.spans)
            self.leaking += self.labelled - self.found > missed
        return self

    def _add(self, document: Labelled, findings: Sequence[Finding]) -> None:
        covered = bytearray(len(document.text))
        for start, end, *_ in findings:
            covered[start:end] = b"\1" * (end - start)
        labels = {n: span.label for span in document.spans for n in range(span.start, span.end)}
        direct, leaks = {span.label for span in document.spans if span.kind in DIRECT}, False
        for word in _WORD.finditer(document.text):
            part = covered[word.start() : word.end()]
            self.flagged += any(part)
            if names := {labels[n] for n in range(*word.span()) if n in labels}:
                self.labelled += 1
                self.found += all(part)
                self.labelled_as.update(names)
                self.found_as.update(names if all(part) else ())
                leaks = leaks or not (all(part) or direct.isdisjoint(names))
        self.leaking_directly += leaks
