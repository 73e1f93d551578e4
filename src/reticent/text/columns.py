"""``anonymize --redact``: a table's free text, less its identifiers and its rows' own values."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date

from reticent.core.arrays import Ints
from reticent.core.progress import progress
from reticent.io.table import Column, Table
from reticent.privacy.roles import Suggestion
from reticent.tables.actions import Decision, with_action
from reticent.text.finders.detection import language_of
from reticent.text.finding import DATE, LOCATION, OTHER
from reticent.text.following import Names, followed_in_memory
from reticent.text.io.document import LONGEST_KNOWN, TEXT, Document, identifier_terms
from reticent.text.io.edits import edited
from reticent.text.replacing import tags
from reticent.text.scan import Identifiers, scan

OTHER_LANGUAGE = "[OTHER LANGUAGE]"
#: A tag in the place of such a word would show the value, and reverse what the sentence says.
_ANSWERS = frozenset(["yes", "no", "true", "false", "none", "other", "unknown"])
_DATE_SPELLINGS = "%d %m %Y", "%m %d %Y", "%d %B %Y", "%B %d %Y", "%d %b %Y", "%b %d %Y"


def redacted_columns(
    decisions: Mapping[str, Decision],
    roles: Mapping[str, Suggestion],
    pool: bool,
    table: Table,
    people: Ints | None,
) -> dict[str, Column]:
    """Each column whose action is ``redact``, for all of some people's rows."""
    names = with_action(decisions, "redact")
    owners = list(range(len(table))) if people is None else people.tolist()
    hidden = with_action(decisions, "quasi", "drop", "pseudonymize", "shift-dates")
    own = _own_values(table.select(hidden), roles, owners)
    columns = {}
    for name in names:
        texts = table[name].texts()
        # The finders would miss the names of a language that they do not read.
        texts = [text if language_of(text) else OTHER_LANGUAGE for text in texts]
        # One person's rows in a run share the work of indexing that person's values.
        rows = sorted(
            (row for row, text in enumerate(texts) if text not in ("", OTHER_LANGUAGE)),
            key=owners.__getitem__,
        )
        documents = [
            Document(row, {TEXT: texts[row]}, str(owners[row]), known=own[owners[row]])
            for row in rows
        ]
        scanned = scan(_watched(documents), Identifiers(), pool=pool)
        # Only within a person, so that the result does not depend on who shares a batch.
        for document, (found,) in followed_in_memory(scanned, Names(across_people=False)):
            texts[document.id] = edited(document.texts[TEXT], tags(found))
        columns[name] = Column.from_texts(name, texts)
    return columns


def _watched(documents: list[Document]) -> Iterator[Document]:
    for done, document in enumerate(documents):
        if done % 1000 == 0:
            progress("Redacting", done / len(documents))
        yield document


def _own_values(
    table: Table, roles: Mapping[str, Suggestion], owners: list[int]
) -> dict[int, list[tuple[str, str]]]:
    """For each person, their values in every column that does not leave as it is."""
    found: dict[int, dict[tuple[str, str], None]] = defaultdict(dict)
    for column in table.columns:
        role = roles[column.name]
        if role.role == "free text":
            continue
        terms = [
            {} if gone else _terms(value, role)
            for value, gone in zip(column.values, column.blank.tolist(), strict=True)
        ]
        for owner, code in zip(owners, column.codes.tolist(), strict=True):
            found[owner] |= terms[code]
    return defaultdict(list, {owner: list(terms) for owner, terms in found.items()})


def _terms(value: str, role: Suggestion) -> dict[tuple[str, str], None]:
    if role.role == "identifier":
        return dict.fromkeys(identifier_terms([value]))
    kind = {"date": DATE, "postcode": LOCATION}.get(role.type, OTHER)
    return {(spelled, kind): None for spelled in _spellings(value, kind)}


def _spellings(value: str, kind: str) -> Iterator[str]:
    if not 1 < len(value) <= LONGEST_KNOWN or value.lower() in _ANSWERS:
        return
    yield value
    if kind == DATE:
        # A large table's column is judged by a sample, so a stray cell may be no date.
        with suppress(ValueError):
            day = date.fromisoformat(value[:10])
            yield day.isoformat()
            for spelling in _DATE_SPELLINGS:
                padded = day.strftime(spelling).lower()
                yield from (padded, " ".join(part.lstrip("0") for part in padded.split()))
