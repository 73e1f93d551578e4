"""Whom a text is about, as the other columns of its row or the fields of its record tell."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from reticent.io.table import Column, Table
from reticent.privacy.people import People, find_people
from reticent.privacy.roles import PersonClue, suggest_role, suggest_roles
from reticent.privacy.roles.headers import PERSON_WORD, name_words
from reticent.text.io.corpus import ID, Corpus, as_cell, leaves
from reticent.text.io.document import TEXT, Document, identifier_terms


def naming_columns(corpus: Corpus, person: str | None) -> list[str]:
    """A table's identifiers that do not leave as they are, and its person's column."""
    if not (table := corpus.table):
        return []
    hidden = corpus.having("drop", "pseudonymize")
    names = [name for name in hidden if suggest_role(table[name]).role == "identifier"]
    return list(dict.fromkeys(names + (table.find([person], "``person``") if person else [])))


def knowing(corpus: Corpus, naming: Sequence[str]) -> Iterator[Document]:
    """The corpus's documents, each of which knows its own identifiers."""
    columns = [corpus.table[name].texts() for name in naming] if corpus.table else []
    for row, document in enumerate(corpus.documents):
        if columns:
            document.known = identifier_terms(cells[row] for cells in columns)
        elif corpus.form == "records":
            document.known = _record_terms(document)
        yield document


def _record_terms(document: Document) -> list[tuple[str, str]]:
    values = [document.person]
    for name, content in document.withheld.items():
        own = [value for key, value in leaves(content, name) if _identifies(key)]
        # Nearly every record has an id and few quote it, so that is tested the quick way.
        is_id = name.casefold() == ID and own == [as_cell(content)] and _is_code(own[0])
        if not is_id or own[0].lower() in "\n".join(document.texts.values()).lower():
            values += own
    return identifier_terms(dict.fromkeys(values))


def _is_code(value: str) -> bool:
    return any(map(str.isdigit, value))


@lru_cache(1 << 12)
def _identifies(path: tuple[str, ...]) -> bool:
    """By the names that lead to a value: records stream by, so their values cannot be compared."""
    columns = (Column.from_texts(name, ["a", "b"]) for name in path[-2:])
    *outer, inner = (suggest_role(column) for column in columns)
    # A patient holds a ward as well as a name, but all that a name holds is a name.
    whole_person = any(PERSON_WORD.search(name_words(name)) for name in path[-2:-1])
    return inner.role == "identifier" or any(
        role.role == "identifier" and role.person < PersonClue.SURE and not whole_person
        for role in outer
    )


def repeated_people(corpus: Corpus, documents: Sequence[Document]) -> People | None:
    """Where an identifier shows that some people have several documents, whose each is."""
    names = [name for name in corpus.treatments if corpus.treatments[name] != TEXT]
    if corpus.table:
        table = corpus.table.select(names)
    else:
        records = [{**document.fields, **document.withheld} for document in documents]
        names = [name for name in names if _identifies((name,))]
        table = Table([Column.from_texts(n, [as_cell(r.get(n)) for r in records]) for n in names])
    roles = suggest_roles(table)
    return find_people(table, roles) if roles else None
