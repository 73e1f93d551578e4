"""Plain values for a table that is not in memory.

What each value is shown as is settled once, from the counts. The values are then dealt out within
parts of whole groups, each a random share of the table, as they would be within a small table.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from reticent.core.arrays import Floats, Ints
from reticent.core.findings import Attack
from reticent.core.randomness import Randomness
from reticent.engine.draws import Draws
from reticent.engine.engine import PART
from reticent.engine.hashing import hash_rows, part_of
from reticent.engine.pieces import Piece
from reticent.engine.table import Arrays, LargeTable
from reticent.io.table import Column, Table, group_codes
from reticent.privacy.conclusions import Conclusions, check_conclusions
from reticent.privacy.labels import Labels
from reticent.tables.generalize.protected import Protected
from reticent.tables.generalize.treatment import PERSON, person_column
from reticent.tables.large.cells import TRUE, UNCHANGED
from reticent.tables.large.census import count_rows
from reticent.tables.values.drawing import MOST_STATES, draw_values, staying_margins
from reticent.tables.values.drawn import Drawn, linkage, margin_in, spelled_out
from reticent.tables.values.margins import ENOUGH, NOBODY, Margin
from reticent.tables.values.verify import rare_values_shown

#: What drawing takes for each score of each row.
_SCORE_BYTES = 100
#: Larger parts match the correlations no better, and leave the processor's cache.
_MOST_ROWS = 100_000
#: Groups are hashed to so many buckets for each part, which are then dealt out evenly.
_BUCKETS = 16


def draw_in_parts(protected: Protected, labels: Labels, randomness: Randomness) -> Drawn:
    job, table, analyzed = protected.job, protected.checked, protected.analyzed
    assert isinstance(table, LargeTable) and isinstance(job.table, LargeTable)
    quasi, k, recodings = job.having("quasi"), job.terms.k, job.recodings
    others = [name for name in analyzed if name not in quasi]
    table.engine.begin("Drawing values")
    margins = []
    for name in quasi:
        column, owners = _condensed(table, TRUE + name, k)
        margins.append(margin_in(job, column.renamed(name), owners))
    wholes = [_Whole.of(margin, table[TRUE + margin.column.name]) for margin in margins]
    draws = Draws.of(randomness)

    def draw(piece: Piece) -> Arrays:
        own = [whole.of_part(piece.codes(TRUE + whole.shown.name)) for whole in wholes]
        groups, _ = group_codes([piece.codes(name) for name in quasi], len(piece))
        drawn = draw_values(own, staying_margins(piece.table(others)), groups, draws(piece))
        return {f"drawn{n}": column.codes for n, column in enumerate(drawn)}

    scores = sum(min(len(m.words), MOST_STATES) + 1 for m in margins) + MOST_STATES * len(others)
    size = min(
        table.engine.memory.rows_in_part(_SCORE_BYTES * scores + table.row_bytes), _MOST_ROWS
    )
    types = {f"drawn{n}": pa.int32() for n in range(len(quasi))}
    # Each core draws a part of its own, so BLAS's threads would only wait for each other.
    with threadpool_limits(1, "blas"):
        stored = _in_even_parts(table, quasi, size).marked(draw, types, by_part=True).kept()
    for field, whole in zip(types, wholes, strict=True):
        stored = stored.adding(whole.shown, [], _reader(field))
    release = stored.select(job.released).plain().recounted()
    true = [next(filter(stored.names.count, [UNCHANGED + n, TRUE + n, n])) for n in analyzed]

    def check(rows: Table) -> tuple[Attack, Conclusions | None]:
        known = rows.select(TRUE + name for name in quasi).renamed(quasi)
        shown = spelled_out(rows.select(analyzed), quasi, recodings)
        found = check_conclusions(rows.select(true).renamed(analyzed), shown, labels)
        return linkage(known, rows.select(quasi), Randomness(0)), found

    held = Table([_by_people(job.table, name) for name in quasi])
    checks = stored.where(lambda piece: piece.extra(PART) == 0).plain().whole(check)
    return Drawn(release, margins, rare_values_shown(held, release, quasi, None, k), *checks)


def _reader(field: str) -> Callable[[Piece], Ints]:
    return lambda piece: piece.extra(field)


def _by_people(table: LargeTable, name: str) -> Column:
    """A listed column's values, each weighted by the people who hold it."""
    column, size = table[name], len(table[name].dictionary)
    people = column.counts
    if person_column(table):

        def count(piece: Piece) -> Ints:
            who = piece.column(PERSON)
            return np.bincount(piece.codes(name)[~who.for_rows(who.stock_blank)], minlength=size)

        people = np.asarray(sum(count_rows(table, [name]).gather(count)))
    return column.with_cells(column.dictionary, np.arange(size), people)


def _condensed(table: LargeTable, name: str, k: int) -> tuple[Column, Ints]:
    """A weighted row for each common value, and for each holder of a rare one; and their owners."""
    column, rare = table[name], _by_people(table, name).counts < k
    common = np.flatnonzero(~rare)
    if person_column(table) and rare.any():
        pairs = count_rows(table, [name]).where(lambda piece: rare[piece.codes(name)]).collect()
        codes, weights = pairs[name].places_in(column)[pairs[name].codes], np.asarray(pairs.weights)
        owners = np.where(pairs[PERSON].blank[pairs[PERSON].codes], NOBODY, pairs[PERSON].codes + 1)
    else:
        codes = np.repeat(np.flatnonzero(rare), column.counts[rare])
        weights, owners = np.ones(len(codes), np.int64), np.arange(1, len(codes) + 1)
    weights = np.append(column.counts[common], weights)
    rows = column.with_cells(column.dictionary, np.append(common, codes), weights)
    return rows, np.append(np.full(len(common), ENOUGH), owners)


@dataclass(frozen=True)
class _Whole:
    """A column's margin with one row for each true value, and a list of the values to show."""

    margin: Margin
    shown: Column
    #: The place in that list of each word, and of each different number in order.
    of_word: Ints
    numbers: Floats
    of_number: Ints

    @classmethod
    def of(cls, margin: Margin, listed: Column) -> "_Whole":
        rows = np.unique(margin.column.codes, return_index=True)[1]
        states, shown = margin.states[rows], margin.shown[rows]
        spelled = margin.spelled(states, shown)
        of_word, known = np.zeros(len(margin.words) + 1, np.int64), ~np.isnan(shown)
        of_word[states] = spelled.codes
        numbers, first = np.unique(shown[known], return_index=True)
        counts = np.bincount(spelled.codes, listed.counts).astype(np.int64)
        return cls(
            replace(margin, states=states, numbers=margin.numbers[rows], shown=shown),
            spelled.with_cells(spelled.dictionary, np.arange(len(counts)), counts),
            of_word,
            numbers,
            spelled.codes[known][first],
        )

    def of_part(self, codes: Ints) -> Margin:
        margin = self.margin
        states, numbers, shown = margin.states[codes], margin.numbers[codes], margin.shown[codes]
        return _PartMargin(margin.column, margin.words, states, numbers, shown, margin.dates, self)


@dataclass(frozen=True)
class _PartMargin(Margin):
    whole: _Whole

    def spelled(self, states: Ints, numbers: Floats) -> Column:
        """With the whole column's list, so that its codes mean the same in every part."""
        codes, known = self.whole.of_word[states], states == len(self.words)
        codes[known] = self.whole.of_number[self.whole.numbers.searchsorted(numbers[known])]
        return Column(self.column.name, self.whole.shown.dictionary, codes)


def _in_even_parts(table: LargeTable, quasi: Sequence[str], size: int) -> LargeTable:
    """Of whole groups. A part of only a few small groups would show their rows too well."""
    parts = -(-len(table) // size)

    def bucket(piece: Piece) -> Ints:
        return part_of(hash_rows(piece.table(quasi), len(piece)), _BUCKETS * parts)

    found = table.select(quasi).gather(lambda p: np.bincount(bucket(p), minlength=_BUCKETS * parts))
    part_of_bucket, part, filled, left = [], 0, 0, len(table)
    for rows in np.asarray(sum(found)).tolist():
        if filled >= len(table) / parts and left >= len(table) / parts / 2:
            part, filled = part + 1, 0
        part_of_bucket.append(part)
        filled, left = filled + rows, left - rows
    places = np.array(part_of_bucket, np.int32)
    return table.in_parts(lambda piece: places[bucket(piece)])
