"""A corpus's ages, dates and places as a table, and that table's cells back in the text."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any

from reticent.privacy.cells import parse_cell
from reticent.text.dates import order_shown, read_date
from reticent.text.finders.detection import read_as
from reticent.text.finding import AGE, DATE, LOCATION, Finding, merge
from reticent.text.io.edits import Edit
from reticent.text.scan import Scanned
from reticent.text.terms import WORD, fold
from reticent.text.verify import LABEL

COLUMNS = {AGE: "age", DATE: "date", LOCATION: "place"}

_YEARS = re.compile(r"\D*(\d{1,3})\D*")
_INFANT = re.compile(r"\D*\d+[\s-]*(?:mo|we?e?k|day)", re.IGNORECASE)
#: A place with one is an address or a postcode.
_DIGIT = re.compile(r"\d")
_OLDEST = 125
#: A longer list would swamp its sentence, and say little.
_MOST_PLACES = 4
_EPOCH = date(1970, 1, 1)


class Mentions:
    """One document's findings, and the value of each that is an age, a whole date or a place."""

    def __init__(
        self, scanned: Scanned, order: str | None, places: Mapping[str, str] | None, language: str
    ):
        """``places`` are the only ones that count, by their folded names."""
        self.document, found = scanned
        texts = list(self.document.texts.values())
        self._language = read_as(max(texts, key=len, default=""), language)
        # What only looks like a label would be taken for one.
        self.found = [
            merge([*findings, *(Finding(*m.span(), m[1], 1.0, "label") for m in LABEL.finditer(t))])
            for t, findings in zip(texts, found, strict=True)
        ]
        pairs = list(zip(texts, self.found, strict=True))
        dates = (t[f.start : f.end] for t, findings in pairs for f in findings if f.kind == DATE)
        self._order, self._places = order or order_shown(dates), places
        self.values = [[self._value(t, f) for f in findings] for t, findings in pairs]

    def _value(self, text: str, finding: Finding) -> str:
        written = text[finding.start : finding.end]
        if finding.kind == AGE and not _INFANT.match(text, finding.start, finding.end + 8):
            years = _YEARS.fullmatch(written)
            return str(int(years[1])) if years and int(years[1]) <= _OLDEST else ""
        if (
            finding.kind == DATE
            and (day := read_date(written, self._order, self._language))
            and day.complete
        ):
            return day.when.isoformat()
        if finding.kind == LOCATION and self._places is not None:
            return self._places.get(fold(written), "")
        if finding.kind != LOCATION or _DIGIT.search(written):
            return ""
        # One spelling for all, or a rare one would point at its document.
        return " ".join(WORD.findall(written)).title()

    def of(self, kind: str) -> list[str]:
        return [
            value
            for findings, values in zip(self.found, self.values, strict=True)
            for finding, value in zip(findings, values, strict=True)
            if value and finding.kind == kind
        ]

    def edits(self, own: Mapping[str, str], labels: Mapping[str, str]) -> list[list[Edit]]:
        """Mentions of the document's ``own`` values get their labels, and all else its tag."""
        return [
            [
                (
                    f.start,
                    f.end,
                    labels[f.kind] if value and own[f.kind] == value else f"[{f.kind}]",
                )
                for f, value in zip(findings, values, strict=True)
            ]
            for findings, values in zip(self.found, self.values, strict=True)
        ]


def extract(
    corpus: Sequence[Mentions], owners: Sequence[object], least: int
) -> dict[str, list[str]]:
    """For each kind, each document's value: its first, or of places the corpus's commonest.

    A label lists its places, so one counts only if ``least`` owners mention it.
    """
    mentioned = {(p, own) for m, own in zip(corpus, owners, strict=True) for p in m.of(LOCATION)}
    spread = Counter(place for place, _ in mentioned)
    values = {kind: [next(iter(m.of(kind)), "") for m in corpus] for kind in (AGE, DATE)}
    places = [max(m.of(LOCATION), key=spread.__getitem__, default="") for m in corpus]
    return values | {LOCATION: [place if spread[place] >= least else "" for place in places]}


def label(kind: str, cell: str, meanings: Mapping[str, Any]) -> str:
    """A table's cell as it reads in a sentence."""
    parsed = parse_cell(cell)
    if parsed.kind == "any" or not cell or len(parsed.values) > _MOST_PLACES:
        return f"[{kind}]"
    if parsed.kind == "range" and kind == DATE:
        words = _period(*(_EPOCH + timedelta(days) for days in (parsed.low, parsed.high)))
    elif parsed.kind == "range":
        words = f"{parsed.low:g} to {parsed.high:g}"
    else:
        words = cell if cell in meanings else " or ".join(parsed.values)
    return f"[{kind}: {' '.join(re.sub(r'[][]', ' ', words).split())}]"


def _period(first: date, last: date) -> str:
    after = last + timedelta(1)
    length = len("2000-01-01")
    if first.day == after.day == 1:
        length = len("2000" if first.month == after.month == 1 else "2000-01")
    return " to ".join(dict.fromkeys(day.isoformat()[:length] for day in (first, last)))
