"""What the commands that release text share: the job, and its result."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from reticent.core.errors import InputError, UsageError
from reticent.core.findings import Findings, Note, Section
from reticent.core.keys import read_key
from reticent.core.manifest import Guarantee, Manifest
from reticent.core.progress import progress
from reticent.core.publish import Output, check_targets
from reticent.core.randomness import Randomness
from reticent.io.files import extension
from reticent.io.table import Table
from reticent.io.tables import to_frame
from reticent.release.results import Release
from reticent.release.safeguards import bound_randomness
from reticent.text.draft import Draft, check_output
from reticent.text.finders.detection import language_of
from reticent.text.finders.finder import DETECT
from reticent.text.finding import Finding
from reticent.text.following import Names, followed, followed_in_memory
from reticent.text.io.corpus import JSON_LINES, Corpus, Selection, as_cell, form_of, open_corpus
from reticent.text.io.document import TEXT, Document
from reticent.text.io.edits import Edit
from reticent.text.io.formats import DocumentFile, format_named
from reticent.text.known import knowing, naming_columns
from reticent.text.scan import Identifiers, Scanned, scan
from reticent.text.spans import Spans
from reticent.text.summary import OTHER_LANGUAGES, READ, Tally, input_section, left_out_section

_MOST_NAMED = 1000


def reads_all(search: Identifiers) -> bool:
    """Whoever gives a model, or names the language, answers for it."""
    return search.model is not None or search.language != DETECT


@dataclass
class TextJob:
    """A source on its way to a release."""

    source: Any
    selection: Selection
    corpus: Corpus
    randomness: Randomness
    #: The key, or for lack of one a secret that is forgotten after the run.
    secret: bytes
    draft: Draft
    tally: Tally
    spans: Spans
    spans_path: Path | None
    #: The places in the source of the documents that are left out for their language.
    foreign: set[int] = field(default_factory=set)

    @classmethod
    def open(
        cls,
        source: Any,
        text: str | None,
        selection: Selection,
        *,
        spans: Any,
        key: Any,
        seed: int | None,
        keyed: bool = False,
    ) -> "TextJob":
        """``keyed`` says that the treatment itself uses the key."""
        if (source is None) == (text is None):
            raise UsageError("Pass a file or folder. In Python, pass that, a list, or text=.")
        source = [text] if source is None else source
        source = source.to_list() if hasattr(source, "to_list") else source
        corpus = open_corpus(source, selection)
        if selection.pseudonymize and key is None:
            raise UsageError(
                "``pseudonymize`` needs ``key FILE``. The file is created if it is absent."
            )
        named = corpus.form in ("folder", "records") or selection.pseudonymize
        if key is not None and not (keyed or named or seed is not None):
            raise UsageError(
                "``key`` is for surrogates, pseudonyms or ``seed``. Add one, or drop it."
            )
        if spans is not None and extension(Path(spans)) not in (*JSON_LINES, ".json"):
            raise UsageError("``spans`` writes JSON Lines. End its name in .jsonl.")
        stored = read_key(key)
        streamed = isinstance(source, str | os.PathLike)
        randomness = bound_randomness(
            seed, stored, corpus.table or (Path(source) if streamed else source)
        )
        secret = stored or randomness.branch("identifiers").words(4).tobytes()
        draft = Draft(corpus, secret, randomness)
        kept = Spans(wanted=spans is not None, streamed=streamed)
        path = None if spans is None else Path(spans)
        return cls(source, selection, corpus, randomness, secret, draft, Tally(), kept, path)

    def own_documents(self, naming: Sequence[str] | None = None) -> Iterator[Document]:
        """The documents, knowing the identifiers that their rows or records hold."""
        if naming is None:
            naming = naming_columns(self.corpus, self.selection.person)
        return knowing(self.corpus, naming)

    def readable(
        self, documents: Iterable[Document], wanted: Callable[[Document], bool]
    ) -> Iterator[Document]:
        """Less those in another language, unless they are ``wanted`` all the same."""
        for place, document in enumerate(documents):
            languages = set() if wanted(document) else {*map(language_of, document.parts())}
            if None not in languages:
                self.tally.languages.update(language.code for language in languages if language)
                yield document
            else:
                self.foreign.add(place)
                self.tally.foreign += 1
                if len(self.foreign) <= _MOST_NAMED:
                    self.tally.foreign_ids.append(as_cell(document.id))

    def scanned(self, search: Identifiers) -> Iterator[Scanned]:
        """The documents with their findings, each name followed through the others."""
        documents = self.readable(self.own_documents(), lambda _: reads_all(search))
        first = self.watched(scan(documents, search))
        piped = isinstance(self.source, str | os.PathLike) and Path(self.source).is_fifo()
        if piped or self.corpus.form in ("text", "file"):
            return followed_in_memory(first, Names(search.allow))
        return followed(first, self.read_again(), Names(search.allow))

    def read_again(self) -> Iterator[Document]:
        source = self.source if self.corpus.table is None else self.corpus.table
        documents = enumerate(open_corpus(source, self.selection).documents)
        yield from (document for place, document in documents if place not in self.foreign)

    def watched(self, scanned: Iterable[Scanned]) -> Iterator[Scanned]:
        """The same, with progress. An empty source is an error."""
        progress("Finding")
        count = 0
        for count, item in enumerate(scanned, 1):
            if count % 64 == 0:
                progress("Finding", self.corpus.done)
            yield item
        if not count and self.foreign:
            raise InputError(f"Nothing here is in {READ}. {OTHER_LANGUAGES}")
        if not count:
            hint = " No file there could be read as one; a folder of tables needs ``column``."
            hint = hint if self.corpus.left_out else ""
            raise InputError(f"There is no document to release.{hint}")

    def add(
        self,
        document: Document,
        found: Sequence[Sequence[Finding]],
        edits: Sequence[Sequence[Edit]],
    ) -> None:
        self.spans.add(document, found, self.draft.add(document, edits))
        self.tally.add(document, found)

    def manifest(self, command: str, method: str, guarantee: Guarantee, **public: Any) -> Manifest:
        corpus, gaps = self.corpus, list(guarantee.not_covered)
        if kept := ["the files' names"] if corpus.keeps_names else corpus.having("keep"):
            gaps.append(f"Whatever is shown by {', '.join(kept)}.")
        if corpus.keeps_pictures:
            gaps.append("Whatever the pictures show, which were kept.")
        fields = {
            "columns": corpus.having(TEXT),
            "kept": corpus.having("keep"),
            "pseudonymized": corpus.having("pseudonymize"),
            "names_kept": corpus.keeps_names,
        }
        return Manifest(command, method, replace(guarantee, not_covered=gaps), fields | public)


class TextRelease(Release):
    output_help = "Where to write the result: the same kind of file or folder, or another table."

    def __init__(
        self,
        job: TextJob,
        findings: Findings,
        manifest: Manifest,
        review: Sequence[Section] = (),
        large: Table | None = None,
    ) -> None:
        """``large`` holds the rows where an engine does, and the job's draft is empty."""
        self._job, self._review, self._large = job, review, large
        corpus, sections = job.corpus, [*findings.sections, input_section(job.corpus)]
        sections[-1:-1] = job.tally.language_sections()
        if job.spans_path:
            private = "The spans file quotes the original. Keep it as private as that."
            sections[-1] = Section("What leaves", [*sections[-1].blocks, Note(private, "warning")])
        facts = {**job.tally.facts(), "files_left_out": len(corpus.left_out), **findings.facts}
        super().__init__(
            replace(findings, sections=sections, facts=facts),
            large or (job.draft if corpus.table is None else job.draft.table()),
            manifest,
            job.randomness,
            original=job.source if corpus.table is None else corpus.table,
            # The draft draws an order of its own, which depends on the text too.
            shuffle=False,
        )

    @classmethod
    def check_output(cls, path: Path, arguments: Mapping[str, Any]) -> None:
        if (source := arguments.get("source")) is not None:
            form = form_of(source, arguments.get("column"))
            format_ = format_named(extension(Path(source))) if form == "file" else None
            # What seems plain text may prove to be in a format, which is checked once it is read.
            if not (form == "text" and format_named(extension(path))):
                check_output(form, path, format_.writes if format_ else None)
            if spans := arguments.get("spans"):
                check_targets(
                    [path, Path(spans)], force=arguments.get("force", True), inputs=[Path(source)]
                )

    @cached_property
    def table(self) -> Any:
        """The rows or records as they are saved, in random order."""
        records = self._job.corpus.form == "records"
        return to_frame(self._job.draft.table()) if records else super().table

    @cached_property
    def texts(self) -> list[Any]:
        """The texts in the source's order, which is for you alone; saved, they are shuffled.

        With several columns, each is a mapping of column to text. A row or record that was left
        out for its language is None, so that the others keep their places.
        """
        self._need_memory(".texts")
        texts = (document.texts for document in self._job.draft.documents())
        released = (dict(own) if len(own) > 1 else next(iter(own.values())) for own in texts)
        gaps = set() if self._job.corpus.form == "folder" else self._job.foreign
        places = range(len(self._job.draft) + len(gaps))
        return [None if place in gaps else next(released) for place in places]

    @property
    def text(self) -> Any:
        """The one text, where one went in."""
        if len(self.texts) != 1:
            raise UsageError("This release holds several texts, which are in .texts.")
        return self.texts[0]

    @cached_property
    def spans(self) -> list[dict[str, Any]]:
        """The lines of the spans file. They quote the original."""
        self._need_memory(".spans")
        return self._job.spans.lines()

    @cached_property
    def originals(self) -> list[str]:
        """For each of ``spans``, the text that its offsets count in. It is read again."""
        self._need_memory(".originals")
        return [text for document in self._documents for text in document.texts.values()]

    @property
    def original_files(self) -> list[DocumentFile | None]:
        """For each of ``originals``, the file that it is the text of, unless that is plain."""
        return [document.file for document in self._documents for _ in document.texts]

    @cached_property
    def _documents(self) -> list[Document]:
        return list(self._job.read_again())

    @property
    def left_out(self) -> list[tuple[str, str]]:
        """Each file that could not be read, or document in another language, and why."""
        foreign = [(name, f"It is not in {READ}.") for name in self._job.tally.foreign_ids]
        return [*self._job.corpus.left_out, *foreign]

    def _need_memory(self, what: str) -> None:
        if self._large:
            self._large.require_memory(what)

    def outputs(self, path: Path) -> list[Output]:
        spans = self._job.spans_path
        if spans and path.resolve() in spans.resolve().parents:
            raise UsageError("The spans file is private. Write it outside the released folder.")
        private = [Output(spans, self._job.spans.spool.write, private=True)] if spans else []
        return [*super().outputs(path), *private]

    def report_findings(self) -> Findings:
        """The summary, and what only the report may quote."""
        *sections, guarantee = self.findings.sections
        quoting = [*self._review, left_out_section(self.left_out)]
        sections += [section for section in quoting if section.blocks]
        return replace(self.findings, sections=[*sections, guarantee])
