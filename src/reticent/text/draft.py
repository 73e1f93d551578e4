"""The treated documents, held aside until they are saved in random order under new names."""

import hashlib
import json
import shutil
import weakref
from array import array
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from tempfile import SpooledTemporaryFile
from typing import TYPE_CHECKING, Any

from reticent.core.errors import UsageError
from reticent.core.randomness import Randomness
from reticent.io.files import extension, open_output
from reticent.privacy.keyed import pseudonym
from reticent.text.io.corpus import JSON_LINES, Corpus, Form, as_cell
from reticent.text.io.document import TEXT, Document
from reticent.text.io.edits import Edit, edited
from reticent.text.io.files import PLAIN, open_document
from reticent.text.io.formats import Handling, format_named
from reticent.text.io.mail import mbox

if TYPE_CHECKING:
    from reticent.io.table import Table

IN_MEMORY_BYTES = 32 << 20


class Spool:
    """Entries by number. Past a size they move to a file with no name, which dies with us."""

    def __init__(self, *, spills: bool = True) -> None:
        self._file = SpooledTemporaryFile(IN_MEMORY_BYTES * spills)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._ends = array("q", [0])

    def __len__(self) -> int:
        return len(self._ends) - 1

    @property
    def size(self) -> int:
        return self._ends[-1]

    def add(self, entry: bytes) -> None:
        """Not after the first read."""
        try:
            self._file.write(entry)
        except OSError as error:
            raise UsageError(
                f"Cannot write to the temporary folder: {error.strerror}. Set TMPDIR to another."
            ) from None
        self._ends.append(self.size + len(entry))

    def __getitem__(self, number: int) -> bytes:
        self._file.seek(self._ends[number])
        return self._file.read(self._ends[number + 1] - self._ends[number])

    def __iter__(self) -> Iterator[bytes]:
        return map(self.__getitem__, range(len(self)))

    def write(self, path: Path) -> None:
        self._file.seek(0)
        with open_output(path) as file:
            shutil.copyfileobj(self._file, file)


class Draft:
    def __init__(self, corpus: Corpus, secret: bytes, randomness: Randomness) -> None:
        self.corpus = corpus
        self._secret, self._randomness = secret, randomness
        self._spool, self._digest = Spool(), hashlib.sha256()
        #: For documents that are files, their new paths.
        self._names: list[str] = []

    def __len__(self) -> int:
        return len(self._spool)

    def add(self, document: Document, edits: Sequence[Sequence[Edit]]) -> Any:
        """Takes the edits of each of its texts, and returns its new id or path, if it has one."""
        if document.file:
            entry = document.file.released(edits[0])
        else:
            pairs = zip(document.texts.items(), edits, strict=True)
            texts = {name: edited(text, own) for (name, text), own in pairs}
            if self.corpus.form in ("records", "table"):
                return self._add_record(document, texts)
            entry = texts[TEXT].encode()
        self._keep(entry)
        self._names.append(self._file_name(document))
        return self._names[-1] if self.corpus.form == "folder" else None

    def _keep(self, entry: bytes) -> None:
        self._spool.add(entry)
        self._digest.update(entry)

    def _add_record(self, document: Document, texts: dict[str, str]) -> Any:
        record = dict(document.fields)
        for name, value in record.items():
            if self.corpus.treatments[name] == "pseudonymize" and (cell := as_cell(value).strip()):
                record[name] = pseudonym(self._secret, cell.lower())
        self._keep(json_line(record | texts))
        return next((value for name, value in record.items() if name.casefold() == "id"), None)

    def _file_name(self, document: Document) -> str:
        old = PurePosixPath(document.id)
        file = document.file
        suffix = file.suffix if file else ".md" if old.suffix == ".md" else ".txt"
        if self.corpus.keeps_names:
            same = old.suffix.lower() in ((suffix,) if file else PLAIN)
            return str(old) if same else f"{old}{suffix}"
        folder = f"{pseudonym(self._secret, document.person)}/" if document.person else ""
        # Names in another encoding than the system's must not all read as "?", and collide.
        spelled = f"file\0{old}".encode(errors="backslashreplace").decode()
        return folder + pseudonym(self._secret, spelled) + suffix

    def documents(self) -> Iterator[Document]:
        """Read back from the bytes that will be saved, in the source's order."""
        columns = self.corpus.having(TEXT)
        for number, entry in enumerate(self._spool):
            if not self._names:
                record = json.loads(entry)
                yield Document(number, {n: record.pop(n, "") for n in columns}, fields=record)
            elif format_named(extension(Path(name := self._names[number]))):
                yield open_document(entry, name, "The result", Handling(released=True))
            else:
                yield Document(name, {TEXT: entry.decode()})

    @cached_property
    def _order(self) -> list[int]:
        # Under one seed and key, two releases would otherwise share their order.
        draws = self._randomness.branch(self._digest.hexdigest())
        return list(draws.permutation(len(self)).tolist())

    def table(self) -> "Table":
        from reticent.io.table import Column, Table

        records = [json.loads(self._spool[number]) for number in self._order]
        source = self.corpus.table
        columns = []
        for name in self.corpus.having(TEXT, "keep", "pseudonymize"):
            columns.append(Column.from_texts(name, [as_cell(r.get(name)) for r in records]))
            if source is not None and self.corpus.treatments[name] == "keep":
                columns[-1].origin = source[name].origin
        return Table(columns) if source is None else source.with_columns(columns)

    def write(self, path: Path) -> None:
        form = self.corpus.form
        alone = form != "folder" and len(self) == 1 and len(self.corpus.treatments) <= 1
        if alone and extension(path) in PLAIN:
            with open_output(path) as file:
                file.write("".join(next(self.documents()).texts.values()).encode())
            return
        written = extension(Path(self._names[0])) if form in ("text", "file") else None
        check_output(form, path, written)
        if form == "folder" and extension(path) in mbox.SUFFIXES:
            self._write_mailbox(path)
        elif form == "folder":
            # In this order, the files' times say nothing either.
            for number in self._order:
                (path / self._names[number]).parent.mkdir(parents=True, exist_ok=True)
                (path / self._names[number]).write_bytes(self._spool[number])
        elif written:
            self._spool.write(path)
        elif extension(path) in JSON_LINES:
            with open_output(path) as file:
                file.writelines(map(self._spool.__getitem__, self._order))
        else:
            from reticent.io.tables import write_table

            write_table(self.table(), path)

    def _write_mailbox(self, path: Path) -> None:
        if not all(name.lower().endswith(".eml") for name in self._names):
            raise UsageError("Only mail is written as a mailbox. Drop ``output``'s extension.")
        with open_output(path) as file:
            mbox.write_mailbox(map(self._spool.__getitem__, self._order), file)


def json_line(record: dict[str, Any]) -> bytes:
    return as_cell(record).encode() + b"\n"


def check_output(form: Form, path: Path, written: str | None = None) -> None:
    """Refuse an extension that would misname what is written. ``written`` is one file's own."""
    suffix = extension(path)
    if form == "folder" and (
        suffix in (*JSON_LINES, ".txt", ".csv", ".zip") or format_named(suffix)
    ):
        raise UsageError(
            "Several documents are written as a folder. Drop ``output``'s extension or, for mail "
            "alone, end it in .mbox."
        )
    if form in ("text", "file") and suffix not in PLAIN:
        if not format_named(written or ""):
            raise UsageError("Plain text is written as plain text. End ``output`` in .txt.")
        if path.suffix.lower() != written:
            raise UsageError(
                f"End ``output`` in {written} or, for the document's text alone, in .txt."
            )
    if form in ("records", "table") and suffix in PLAIN:
        raise UsageError("Several texts are written as a table. End ``output`` in .jsonl or .csv.")
    if form in ("records", "table") and suffix not in JSON_LINES:
        from reticent.io.tables import check_writable

        check_writable(path)
