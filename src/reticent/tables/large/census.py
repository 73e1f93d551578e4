"""The verifier on a large table: whole groups go to each part, where it runs as in memory."""

import math
from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np

from reticent.core.arrays import Bools
from reticent.engine.engine import ROWS
from reticent.engine.hashing import hash_rows, part_of
from reticent.engine.pieces import Piece
from reticent.engine.table import CHOSEN, Arrays, LargeTable, merging, unlisted
from reticent.io.table import Column, Table, group_codes
from reticent.privacy.models import Model
from reticent.tables.generalize.protected import Census
from reticent.tables.generalize.treatment import PERSON, person_column
from reticent.tables.verify import Groups, alike, group_table, shortfalls

#: What the verifier takes for each distinct row, beside the row itself.
ROW_BYTES = 200
_EVERYONE, _RARE = "\0all", "\0rare"
_MOST_COMMON_VALUES = 100_000


def count_rows(table: LargeTable, names: Sequence[str]) -> LargeTable:
    """The distinct rows of these columns and the person's. There may be none of either."""
    names = list(dict.fromkeys([*names, *filter(None, [person_column(table)])]))
    if not names:
        everyone = Column(_EVERYONE, [""], np.zeros(1, np.int32), None, np.array([len(table)]))
        names, zeros = [_EVERYONE], lambda piece: np.zeros(len(piece), np.int8)
        table = table.adding(everyone, table.names[:1], zeros)
    return table.select(names).plain().counted()


def by_groups(counts: LargeTable, quasi: Sequence[str]) -> LargeTable:
    size = counts.engine.memory.rows_in_part(ROW_BYTES + 4 * counts.row_bytes)
    parts = max(math.ceil(len(counts) / size), 1)
    return counts.in_parts(lambda piece: part_of(hash_rows(piece.table(quasi), len(piece)), parts))


def groups_in(piece: Piece, quasi: Sequence[str]) -> Groups:
    table = piece.table()
    return group_table(table, quasi, table.names, person_column(table))


def distributions(table: LargeTable, models: Sequence[Model]) -> dict[Model, Column]:
    """For each relative model."""
    found = {}
    for model in (model for model in models if model.relative):
        name, band = model.columns[0], model.band_width
        plain = table.is_listed(name) and not band
        found[model] = distribution(table, name) if plain else _common_values(table, name, band)
    return found


def _common_values(table: LargeTable, name: str, band: float | None) -> Column:
    """The distribution of a column's bands, or of values that are too many to list.

    Of those, the rarest are pooled. Each then has no share at all, which only makes a cap lower.
    """
    if band:

        def middles(piece: Piece) -> Column:
            return Column.from_numbers(
                name, (np.floor(piece.column(name).numbers / band) + 0.5) * band
            )

        table = table.adding(unlisted(name), [name], middles)
    holders = count_rows(table, [name]) if person_column(table) else table
    least = 0 if band else len(holders) // _MOST_COMMON_VALUES
    counted = holders.select([name]).plain().counted()
    common = counted.where(lambda piece: piece.extra(ROWS) > least).collect()[name]
    if band:
        return common
    people = np.append(common.counts, len(holders) - common.total)
    return Column.from_texts(name, [*common.values, _RARE]).weighted(people)


def distribution(table: LargeTable, name: str) -> Column:
    """A column's values, weighted by the people who hold them."""
    column = table[name]
    if person_column(table) and table.is_listed(name):
        # Someone who holds a value in two spellings counts once.
        merged = merging(column, np.where(column.blank, -1, alike(column)))
        table = count_rows(table.with_list(merged), [name])
    return table.select([name]).plain().recounted()[name]


def as_whole(column: Column) -> Groups:
    return group_table(Table([column]), [], [column.name])


def passing(groups: Groups, model: Model, wholes: Sequence[Mapping[Model, Column]]) -> Bools:
    """Closeness is to each of the whole tables, and never to the part that these groups are."""
    return groups.passes(model, [as_whole(whole[model]) for whole in wholes if model in whole])


def take_census(
    counts: LargeTable,
    quasi: Sequence[str],
    models: Sequence[Model],
    wholes: Sequence[Mapping[Model, Column]],
) -> tuple[Census, list[list[str]]]:
    """The groups' sizes; and for each model, a sentence if some group breaks it."""

    def measure(piece: Piece) -> tuple[Census, list[int]]:
        groups = groups_in(piece, quasi)
        return Census.of(groups), [int((~passing(groups, m, wholes)).sum()) for m in models]

    parts, failing = zip(*by_groups(counts, quasi).gather(measure, by_part=True), strict=True)
    census: Census = reduce(Census.__add__, parts)
    totals = zip(models, np.sum(failing, axis=0).tolist(), strict=True)
    return census, [shortfalls([model], [count], census.groups) for model, count in totals]


def singled_out(table: LargeTable, known: Sequence[str]) -> int:
    """How many people are the only holder of some combination of these columns."""
    counts = count_rows(table, known)
    if not person_column(table):
        return len(counts.where(lambda piece: piece.extra(ROWS) == 1))

    def alone(piece: Piece) -> Arrays:
        same, _ = group_codes([column.codes for column in piece.table(known).columns], len(piece))
        return {CHOSEN: np.bincount(same)[same] == 1}

    return len(by_groups(counts, known).marked(alone, by_part=True).select([PERSON]).counted())
