"""What a steward reads after a text command. Only the report quotes the text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from heapq import nsmallest
from typing import Any

from reticent.core.findings import Attack, Block, Grid, Note, Section, counted, listed, percent
from reticent.text.attacks import Value, search_attack, survivors_in_each, values_of
from reticent.text.finders.language import ENGLISH
from reticent.text.finders.locales import LANGUAGES
from reticent.text.finding import DIRECT, Finding
from reticent.text.io.corpus import Corpus, as_cell
from reticent.text.io.document import Document, whole_characters
from reticent.text.io.edits import edited

#: The attack runs on the first so many characters.
SAMPLE = 200_000
MOST_PASSAGES = 40
_CONTEXT = 60
_MOST_FIELDS = 50
READ = "English, Spanish, German or French"
OTHER_LANGUAGES = (
    "In another language the finders miss names and take ordinary words. Pass a ``model`` for "
    "the language, or name the nearest of the four, such as ``language en``, to read all as that."
)
_TREATMENTS = {
    "text": "Treated",
    "keep": "Unchanged",
    "pseudonymize": "Pseudonymized",
    "drop": "Dropped",
}
_PLURALS = {
    "picture or shape": "pictures or shapes",
    "unused header or note": "unused headers or notes",
}


class Tally:
    """Counts the findings as they pass, and keeps a sample and the least certain."""

    def __init__(self) -> None:
        self.documents = self.characters = self.replaced = 0
        #: How many documents were left out for their language, and the first ones' ids.
        self.foreign = 0
        self.foreign_ids: list[str] = []
        #: How many documents had a text in each language, where that was detected.
        self.languages: Counter[str] = Counter()
        self.kinds: Counter[str] = Counter()
        self._values: set[Value] = set()
        self._direct: set[Value] = set()
        #: What is left of each document of the sample.
        self._remains: list[str] = []
        #: The share of those in which a direct identifier still stands.
        self._leaking = 0.0
        self._searched: tuple[set[Value], Attack] | None = None
        #: By what was found: its score, and a row for the report.
        self._least_certain: dict[str, tuple[float, tuple[str, ...]]] = {}
        self._score_to_beat = 1.0

    def add(self, document: Document, found: Sequence[Sequence[Finding]]) -> None:
        self.documents += 1
        remains = []
        for text, findings in zip(document.texts.values(), found, strict=True):
            if (room := SAMPLE - self.characters) > 0 and text:
                early = [finding for finding in findings if finding.start < room]
                self._values.update(values_of(text, early))
                self._direct.update(values_of(text, (f for f in early if f.kind in DIRECT)))
                remains.append(edited(text[:room], [(f.start, f.end, "\0") for f in early]))
            self.characters += len(text)
            for finding in findings:
                self.kinds[finding.kind] += 1
                self.replaced += finding.end - finding.start
                if finding.score < self._score_to_beat:
                    self._keep_passage(document, text, finding)
        if remains:
            self._remains.append("\0".join(remains))

    def search(self) -> tuple[set[Value], Attack]:
        """The attack, and the values that it found. The sample is then forgotten."""
        if self._searched is None:
            in_each = list(survivors_in_each(self._values, self._remains))
            found = set[Value]().union(*in_each)
            leaking = sum(not self._direct.isdisjoint(own) for own in in_each)
            self._leaking = leaking / max(len(self._remains), 1)
            self._searched = found, search_attack(found, self._values)
            self._values, self._direct, self._remains = set(), set(), []
        return self._searched

    def leaks(self) -> dict[str, float]:
        self.search()
        return {"share_with_a_known_identifier": self._leaking}

    def absorb(self, other: "Tally") -> None:
        """Take in the tally of the documents that came next. The sample stays the first one."""
        if not self.characters:
            self._searched = other.search()
            self._leaking = other._leaking
        self.documents += other.documents
        self.foreign += other.foreign
        self.characters += other.characters
        self.replaced += other.replaced
        self.kinds += other.kinds
        self.languages += other.languages
        passages = (other._least_certain | self._least_certain).items()
        self._least_certain = dict(nsmallest(MOST_PASSAGES, passages, key=lambda item: item[1]))

    def _keep_passage(self, document: Document, text: str, finding: Finding) -> None:
        start, end, kind, score, reason = finding
        value = text[start : min(end, start + 3 * _CONTEXT)]
        passage = f"{text[max(start - _CONTEXT, 0) : start]}«{value}»{text[end : end + _CONTEXT]}"
        row = as_cell(document.id), kind, f"{score:.2f}", reason, " ".join(passage.split())
        self._least_certain.setdefault(value, (score, row))
        if len(self._least_certain) >= 2 * MOST_PASSAGES:
            least = nsmallest(MOST_PASSAGES, self._least_certain.items(), key=lambda item: item[1])
            self._least_certain, self._score_to_beat = dict(least), least[-1][1][0]

    def facts(self) -> dict[str, Any]:
        return {
            "documents": self.documents,
            "documents_in_other_languages": self.foreign,
            "languages": dict(sorted(self.languages.items())),
            "characters": self.characters,
            "findings": self.kinds.total(),
            "kinds": dict(self.kinds.most_common()),
            "replaced_share": self.replaced / max(self.characters, 1),
        }

    def language_sections(self) -> list[Section]:
        text = (
            f"{counted(self.foreign, 'document is', 'documents are')} not in {READ}, and so left "
            f"out. {OTHER_LANGUAGES}"
        )
        blocks: list[Block] = [Note(text, "warning")] if self.foreign else []
        if self.languages.keys() - {ENGLISH.code}:
            rows = [(LANGUAGES[code].name, f"{n:,}") for code, n in self.languages.most_common()]
            blocks.insert(0, Grid(rows, ("Read as", "Documents")))
        return [Section("Languages", blocks)] if blocks else []

    def section(self) -> Section:
        rows = [(kind, f"{count:,}") for kind, count in self.kinds.most_common()]
        share = percent(self.facts()["replaced_share"])
        note = Note(f"{share} of the {self.characters:,} characters were replaced.")
        return Section("Replaced", [Grid(rows, ("Kind", "Count")), note] if rows else [note])

    def attacked(self) -> tuple[Section, Section, float]:
        """The attack's section, the report's on what it found, and its success."""
        found, attack = self.search()
        blocks: list[Block] = [
            attack,
            Note(
                f"In {percent(self._leaking)} of the documents stands a name, number or contact "
                "that was found elsewhere. One that was found nowhere is not counted: text "
                "evaluate measures those, on a labelled sample."
            ),
        ]
        if self.characters > SAMPLE:
            blocks.append(Note(f"That is on the first {SAMPLE:,} characters; audit searches all."))
        if found:
            text = (
                f"{counted(len(found), 'value was', 'values were')} replaced in one place and left "
                "in another. ``report`` lists them, and ``deny`` removes them everywhere."
            )
            blocks.append(Note(text, "warning"))
        rows = [(" ".join(value),) for value in sorted(found)[: 5 * MOST_PASSAGES]]
        left = Section("Replaced in one place, left in another", [Grid(rows)] if rows else [])
        return Section("Attacks", blocks), left, attack.success

    def passages(self) -> Section:
        rows = [row for _, row in sorted(self._least_certain.values())[:MOST_PASSAGES]]
        blocks: list[Block] = [
            Note("These quote the original, so keep this report as private as it is.", "warning"),
            Grid(rows, ("Document", "Kind", "Score", "Why", "Passage")),
        ]
        return Section("Least certain passages", blocks if rows else [])


def input_section(corpus: Corpus) -> Section:
    return Section("What leaves", list(_input_blocks(corpus)))


def _input_blocks(corpus: Corpus) -> Iterator[Block]:
    if corpus.having("keep", "pseudonymize", "drop"):
        yield Grid(
            [
                (words, listed(names, _MOST_FIELDS))
                for treatment, words in _TREATMENTS.items()
                if (names := corpus.having(treatment))
            ]
        )
        yield Note(
            "The order is random. ``keep`` releases a field as it is, and ``pseudonymize`` as a "
            "code."
        )
    if kept := corpus.having("keep"):
        yield Note(f"Nothing was removed from {', '.join(kept)}.", "warning")
    if corpus.keeps_names:
        yield Note("File and folder names are unchanged. Check that they name nobody.", "warning")
    elif corpus.form == "folder":
        yield Note(
            "Files have new names. ``spans`` records which is which, and ``keep names`` keeps them."
        )
    if corpus.keeps_pictures:
        yield Note("The pictures of PDFs were kept. Look at each: it may show somebody.", "warning")
    if corpus.left_out:
        files = counted(len(corpus.left_out), "file was", "files were")
        yield Note(f"{files} not read, and so left out. ``report`` says which and why.", "warning")
    if corpus.losses:
        lost = (counted(n, what, _PLURALS.get(what, "")) for what, n in corpus.losses.items())
        yield Note(f"Left out of the files, besides their properties: {', '.join(lost)}.")
    yield from map(Note, corpus.notes)


def left_out_section(left_out: Sequence[tuple[str, str]]) -> Section:
    rows = [(whole_characters(name), why) for name, why in left_out[:1000]]
    return Section("Files left out", [Grid(rows, ("File", "Why"))] if rows else [])
