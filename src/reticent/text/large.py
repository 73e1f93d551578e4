"""``text redact`` on a large table: each batch is treated as a small table would be."""

import pickle
from base64 import b64decode, b64encode
from dataclasses import replace

import numpy as np

from reticent.core.arrays import Bools
from reticent.core.errors import InputError
from reticent.engine.draws import Draws, shuffled
from reticent.engine.engine import alone
from reticent.engine.pieces import Piece
from reticent.engine.sources import size_note
from reticent.engine.table import Arrays, LargeTable, unlisted
from reticent.io.table import Column, Table
from reticent.text.draft import Draft
from reticent.text.following import Names, followed_in_memory
from reticent.text.io.corpus import ID, open_corpus
from reticent.text.io.document import TEXT
from reticent.text.known import naming_columns
from reticent.text.release import TextJob, reads_all
from reticent.text.replacing import Redactor
from reticent.text.scan import scan
from reticent.text.spans import Spans
from reticent.text.summary import OTHER_LANGUAGES, READ, Tally

#: Holds each batch's tally, in its first row, so that it is kept with the rows that it counts.
_TALLY = "\0tally"
#: Blank in the rows that only fill the places of those left out for their language.
_RELEASED = "\0released"


def redact_large(job: TextJob, redactor: Redactor) -> LargeTable:
    """The released rows. ``job.tally`` is filled."""
    table, corpus, selection, secret = job.corpus.table, job.corpus, job.selection, job.secret
    assert isinstance(table, LargeTable)
    shown, naming = (
        corpus.having(TEXT, "keep", "pseudonymize"),
        naming_columns(corpus, selection.person),
    )
    ids = [name for name in table.names if name.casefold() == ID]
    needed = {*shown, *naming, *ids, *table.find(selection.person, "``person``")}
    draws, pool = Draws.of(job.randomness), table.engine.in_one_process
    everything = reads_all(redactor.search)

    def treat(piece: Piece) -> Arrays:
        own, randomness = open_corpus(piece.table(), selection), draws(piece)
        draft, spans, fresh = (
            Draft(own, secret, randomness),
            Spans(wanted=False, streamed=True),
            replace(redactor),
        )
        part = TextJob(None, selection, own, randomness, secret, draft, Tally(), spans, None)
        with alone():
            documents = part.readable(part.own_documents(naming), lambda _: everything)
            scanned = scan(documents, fresh.search, pool=pool)
            for document, found in followed_in_memory(scanned, Names(fresh.search.allow)):
                # A row's number in its batch would mislead whoever looks for the passage.
                document.id = document.id if ids else ""
                part.add(document, found, fresh.edits(document, found))
        open_dates = fresh.surrogates.open_dates if fresh.style == "surrogate" else 0
        part.tally.search()
        tally = b64encode(pickle.dumps((part.tally, open_dates))).decode()
        first = Column.from_codes(_TALLY, [tally, ""], np.minimum(np.arange(len(piece)), 1))
        filler = np.arange(len(piece)) >= len(draft)
        columns = draft.table().columns
        if part.foreign:
            blanks = [""] * len(part.foreign)
            columns = [Column.from_texts(c.name, [*c.texts(), *blanks]) for c in columns]
        marks = Column.from_codes(_RELEASED, ["yes", ""], filler.astype(np.intp))
        return {column.name: column for column in [*columns, first, marks]}

    table.engine.begin("Finding")
    changed = [
        unlisted(n, table[n].origin if corpus.treatments[n] == "keep" else None) for n in shown
    ]
    read = table.select(name for name in table.names if name in needed)
    extra = [_TALLY, _RELEASED]
    treated = read.rewritten(treat, [*changed, *map(unlisted, extra)], [*shown, *extra])
    tallies = treated.select([_TALLY]).where(lambda piece: ~_blank(piece.column(_TALLY)))
    job.tally, open_dates = tallies.whole(_summed)
    if open_dates:
        redactor.surrogates.open_dates += open_dates
    corpus.notes.append(size_note(table))
    if job.tally.foreign:
        if not job.tally.documents:
            raise InputError(f"Nothing here is in {READ}. {OTHER_LANGUAGES}")
        treated = treated.where(lambda piece: ~_blank(piece.column(_RELEASED))).measured()
    released = treated.select(shown)
    # Under one seed and key, two releases would otherwise share their order.
    return shuffled(released, job.randomness.branch(released.digest()))


def _blank(column: Column) -> Bools:
    return column.for_rows(column.stock_missing)


def _summed(tallies: Table) -> tuple[Tally, int]:
    """Where the rows are, since each batch's tally quotes some of them."""
    total, open_dates = Tally(), 0
    for text in tallies[_TALLY].texts():
        tally, dates = pickle.loads(b64decode(text))
        total.absorb(tally)
        open_dates += dates
    return total, open_dates
