"""Free text from wherever it is kept: a file, a folder, JSON Lines, a table, or Python's memory."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from reticent.core.errors import InputError, UsageError, suggest
from reticent.core.options import Names, split_names, split_settings
from reticent.io.databases.postgres import Address
from reticent.io.files import extension
from reticent.io.settings import Settings
from reticent.text.io.document import TEXT, Document, identifier_terms, whole_characters
from reticent.text.io.files import PLAIN, json_lines, list_folder
from reticent.text.io.formats import Handling, format_named
from reticent.text.io.mail.mailroom import Mailroom
from reticent.text.io.mail.mbox import is_mailbox

if TYPE_CHECKING:
    from reticent.io.table import Table

Form = Literal["text", "file", "folder", "records", "table"]

ID = "id"
JSON_LINES = ".jsonl", ".ndjson"
_OTHER_DOCUMENTS = ".doc", ".odt", ".xml", ".hl7", ".pst"
_NO_SUCH_FILE = (
    "There is no file or folder at the path given. In Python, a string is always a path: "
    "pass a text as text=..., or several as a list."
)


@dataclass(frozen=True)
class Selection:
    """What the options pick from a source."""

    column: Names | None = None
    keep: Names | None = None
    pseudonymize: Names | None = None
    person: str | None = None
    encoding: str | None = None
    read: Any = None
    #: The source is a release.
    released: bool = False
    #: See ``Handling``.
    memory: dict[bytes, tuple[Any, int]] = field(default_factory=dict, repr=False, compare=False)

    @property
    def reading(self) -> dict[str, Any]:
        """``--read`` for a table. Respelled cells would not have the offsets that the file has."""
        given = {name.lower(): v for name, v in split_settings(self.read, "``read``").items()}
        return {name: v for name, v in given.items() if name != "dates"} | {"cells": "as-is"}


@dataclass
class Corpus:
    """What was learnt while reading is complete once ``documents`` is used up."""

    form: Form
    documents: Iterator[Document] = field(default_factory=lambda: iter(()))
    #: The order of day and month that ``--read dates=`` settles.
    dates: str | None = None
    table: "Table | None" = None
    #: Each field's treatment: "text", "keep", "pseudonymize" or "drop".
    treatments: dict[str, str] = field(default_factory=dict)
    keeps_names: bool = False
    keeps_pictures: bool = False
    #: A folder's files that are not released, with the reason. Their names are private.
    left_out: list[tuple[str, str]] = field(default_factory=list)
    #: What files lose, by kind.
    losses: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    #: The share of the source that has been read, where that is known.
    done: float | None = None

    def having(self, *treatments: str) -> list[str]:
        return [name for name, treatment in self.treatments.items() if treatment in treatments]


def form_of(source: Any, column: Names | None) -> Form:
    if isinstance(source, list | tuple):
        return "records"
    if not isinstance(source, str | os.PathLike) or Address.parse(source):
        return "table"
    # Unlike Path's, these do not fail on a whole text passed by mistake.
    if os.path.isdir(source):  # noqa: PTH112
        return "table" if column else "folder"
    if not os.path.exists(source):  # noqa: PTH110
        raise InputError(_NO_SUCH_FILE)
    if (suffix := extension(Path(source))) in JSON_LINES:
        return "records"
    if not column and is_mailbox(Path(source)):
        return "folder"
    if format_named(suffix):
        return "file"
    if suffix in _OTHER_DOCUMENTS:
        instead = ".mbox or .eml" if suffix == ".pst" else ".docx, or its text alone as .txt"
        raise InputError(f"Cannot read a {suffix} document. Save it as {instead}.")
    return "text" if suffix in PLAIN and not column else "table"


def open_corpus(source: Any, selection: Selection) -> Corpus:
    settings = Settings.parse(selection.read, selection.encoding)
    corpus = Corpus(form_of(source, selection.column), dates=settings.dates)
    settings.refuse(["decimal", "years"], "free text")
    if settings.dates == "text":
        raise UsageError("For free text, ``read dates=`` takes day-first or month-first.")
    if corpus.form == "table":
        corpus.documents = _rows(corpus, source, selection)
        return corpus
    settings.refuse(["sheet", "separator", "header", "cells"], "documents")
    if isinstance(source, list | tuple):
        settings.refuse(["encoding"], "texts in memory")
        corpus.documents = _records(corpus, _in_memory(source), selection, "Item")
    elif corpus.form == "records":
        lines = json_lines(Path(source), selection.encoding, corpus.notes)
        corpus.documents = _records(corpus, lines, selection, f"{source}, line")
    else:
        format_ = format_named(extension(Path(source))) if corpus.form == "file" else None
        if format_ and not format_.takes_encoding:
            settings.refuse(["encoding"], f"{format_.name} files")
        _check_file_options(corpus, selection)
        corpus.documents = _files(corpus, Path(source), selection)
    return corpus


def _check_file_options(corpus: Corpus, selection: Selection) -> None:
    folder = corpus.form == "folder"
    kept = set(split_names(selection.keep))
    corpus.keeps_names, corpus.keeps_pictures = "names" in kept, "pictures" in kept
    kept -= {"names", "pictures"} if folder else {"pictures"}
    if selection.column or selection.pseudonymize or kept:
        hint = " ``keep names`` keeps a folder's file names." if folder else ""
        raise UsageError(
            f"Documents have no columns for ``column``, ``keep`` or ``pseudonymize``.{hint} "
            "``keep pictures`` keeps the pictures of a PDF."
        )
    if selection.person not in (None, "file", "folder" if folder else None):
        raise UsageError(
            "For documents, ``person`` takes 'file' (each is named after its person) or, for a "
            "folder, 'folder' (each person has a subfolder)."
        )


def _files(corpus: Corpus, source: Path, selection: Selection) -> Iterator[Document]:
    folder = source.is_dir()
    paths = list_folder(source, corpus.left_out) if folder else [source]
    handling = Handling(
        selection.encoding,
        corpus.keeps_pictures,
        selection.released,
        notes=corpus.notes,
        memory=selection.memory,
    )
    mailroom = Mailroom(paths if corpus.form == "folder" else [])
    for number, path in enumerate(paths):
        name = path.relative_to(source).as_posix() if folder else path.name
        corpus.done = number / len(paths) if folder else None
        try:
            for document in mailroom.documents(path, name, handling, corpus.left_out):
                if selection.person:
                    document.person = person_of(name, selection.person)
                    document.known = [*document.known, *identifier_terms([document.person])]
                if document.file:
                    corpus.losses += document.file.losses
                yield document
        except InputError as error:
            if not folder:
                raise
            corpus.left_out.append((name, error.message))


def person_of(path: str, person: str) -> str:
    """Whose a file is under ``--person file`` or ``folder``, by its path within the folder."""
    *folders, name = path.lower().split("/")
    return folders[0] if folders and person == "folder" else Path(name.removesuffix(".gz")).stem


def _in_memory(items: Sequence[Any]) -> Iterator[tuple[int, Mapping[str, Any]]]:
    for number, item in enumerate(items):
        blank = not isinstance(item, str | Mapping) and str(item) in ("nan", "<NA>")
        yield number, item if isinstance(item, Mapping) else {TEXT: None if blank else item}


def _records(
    corpus: Corpus,
    records: Iterable[tuple[int, Mapping[str, Any]]],
    selection: Selection,
    where: str,
) -> Iterator[Document]:
    """A record with no id is known by its number. A name counts in any letter case."""
    named = _named_fates(selection)
    columns = [name for name, treatment in named.items() if treatment == TEXT]
    person = selection.person and selection.person.casefold()
    spelled: dict[str, str] = {}
    for number, given in records:
        record = {whole_characters(str(name)): value for name, value in given.items()}
        values = {name.casefold(): value for name, value in record.items()}
        for name in () if values.keys() <= spelled.keys() else record:
            folded = name.casefold()
            usual = "pseudonymize" if folded == ID else "drop"
            corpus.treatments[spelled.setdefault(folded, name)] = named.get(folded, usual)
        if values.keys().isdisjoint(columns):
            raise InputError(
                f"{where} {number} has no '{columns[0]}'. Name its field with ``column``."
            )
        texts = {spelled.get(name, name): values.get(name) for name in columns}
        if not all(text is None or isinstance(text, str) for text in texts.values()):
            raise InputError(f"{where} {number}: the text is not a string. Correct it.")
        fields = {spelled[name]: value for name, value in values.items() if name not in columns}
        yield Document(
            values.get(ID, number),
            {name: whole_characters(text or "") for name, text in texts.items()},
            as_cell(values.get(person)).strip().lower() if person else "",
            {name: value for name, value in fields.items() if corpus.treatments[name] != "drop"},
            withheld={name: v for name, v in fields.items() if corpus.treatments[name] != "keep"},
        )
    for name in [*named, *filter(None, [person])] if spelled else ():
        if name not in spelled:
            raise UsageError(f"No record has the field '{name}'.{suggest(name, spelled)}")


def _named_fates(selection: Selection, table: "Table | None" = None) -> dict[str, str]:
    options = {
        TEXT: selection.column or TEXT,
        "keep": selection.keep,
        "pseudonymize": selection.pseudonymize,
    }
    treatments: dict[str, str] = {}
    for treatment, names in options.items():
        flag = "``column``" if treatment == TEXT else f"``{treatment}``"
        folded = [name.casefold() for name in split_names(names)]
        for name in folded if table is None else table.find(names, flag):
            if treatments.setdefault(name, treatment) != treatment:
                raise UsageError(
                    f"{name} is named by {flag} and has another treatment too. Choose one."
                )
    return treatments


def _rows(corpus: Corpus, source: Any, selection: Selection) -> Iterator[Document]:
    from reticent.io.table import Table
    from reticent.io.tables import read_table

    opened = isinstance(source, Table)
    table = source if opened else read_table(source, selection.encoding, selection.reading)
    corpus.table = table
    if not selection.column and TEXT not in map(str.casefold, table.names):
        raise UsageError(
            "This is read as a table, so name its free text with ``column``. If it is one plain "
            "text, end its name in .txt."
        )
    named = _named_fates(selection, table)
    corpus.treatments = {name: named.get(name, "drop") for name in table.names}
    corpus.notes += table.notes
    cells = {name: table[name].texts() for name in table.names if name in named}
    ids = next((table[name].texts() for name in table.names if name.casefold() == ID), None)
    owner = table.find([selection.person], "``person``") if selection.person else []
    people = table[owner[0]].texts() if owner else None
    columns, others = corpus.having(TEXT), corpus.having("keep", "pseudonymize")

    def documents() -> Iterator[Document]:
        for row in range(len(table.in_memory())):
            corpus.done = row / len(table)
            yield Document(
                ids[row] if ids else row + 1,
                {name: cells[name][row] for name in columns},
                people[row].strip().lower() if people else "",
                {name: cells[name][row] for name in others},
            )

    return documents()


def as_cell(value: Any) -> str:
    """A JSON value as a table's cell."""
    if value is None or isinstance(value, str):
        return whole_characters(value or "")
    return whole_characters(json.dumps(value, ensure_ascii=False, default=str))


def leaves(value: Any, name: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """Every plain value within a field, as a cell, with the keys that lead to it."""
    waiting: list[tuple[tuple[str, ...], Any]] = [((name,), value)]
    while waiting:
        path, value = waiting.pop()
        if isinstance(value, Mapping) and value:
            waiting += [((*path, str(key)), inner) for key, inner in value.items()]
        elif isinstance(value, list | tuple) and value:
            waiting += [(path, inner) for inner in value]
        else:
            yield path, as_cell(value)
