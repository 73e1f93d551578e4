"""Give each row of a large table its group's cells: by one plan for all, or one for each part."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from reticent.core.arrays import Ints
from reticent.core.errors import UsageError
from reticent.core.randomness import Randomness
from reticent.engine.draws import Draws
from reticent.engine.engine import PART
from reticent.engine.hashing import Index, hash_rows
from reticent.engine.pieces import Piece, number_type
from reticent.engine.table import Arrays, LargeTable
from reticent.io.table import Table
from reticent.privacy.hierarchy import Hierarchy
from reticent.tables.generalize.methods import fitted, group_of_row, pose, solve
from reticent.tables.generalize.search.problem import Plan, Problem
from reticent.tables.generalize.search.rollup import CACHE_BYTES, CACHE_SLOTS
from reticent.tables.generalize.treatment import PERSON, Treatment, person_column, with_people
from reticent.tables.large import floors
from reticent.tables.large.census import count_rows, distributions
from reticent.tables.large.partition import partition

#: Whether a row is released; a row's combination; and its rank among that combination's rows.
KEPT, _COMBINATION, _RANK = "kept", "combination", "rank"
#: Counting people takes about as much memory as so many columns' counters.
_PERSON_COUNTERS = 3
#: The searches count rows in 32 bits.
_MOST_ROWS = 2**31 - 1
_POOLED = (
    "There were too many people to search with each apart, so the search counted a few too few in "
    "each group. The check counted them all. A larger ``memory`` may lose less."
)


def cell_field(place: int) -> str:
    """The field with the cells of the quasi-identifier in this place."""
    return f"cell{place}"


def ends_of(cells: Ints, tree: Hierarchy) -> tuple[Ints, Ints]:
    """A cell's number spells its first and last node."""
    span, low = np.divmod(cells.astype(np.int64), tree.root + 1)
    return low, (low + span) % (tree.root + 1)


@dataclass(frozen=True)
class Placed:
    #: The source's rows, in any order, with their cells and whether they are kept.
    table: LargeTable
    trees: Mapping[str, Hierarchy]
    facts: Mapping[str, Any]
    notes: list[str]


def place(table: LargeTable, treatment: Treatment, suppress: int, randomness: Randomness) -> Placed:
    table.engine.begin("Grouping")
    trees = treatment.hierarchies(table)
    posed, is_global = table.select(treatment.posed_columns(table)), treatment.method == "global"
    most = _most_combinations(posed, treatment)
    chain = [dict.fromkeys(trees, 0)]
    if is_global:
        posed, models = floors.in_bands(posed, treatment.models)
        treatment, chain = replace(treatment, models=models), floors.rising(posed, trees, treatment)
    levels = floors.first_to_fit(posed, trees, chain, most) if posed.columns else chain[0]
    if len(table) > _MOST_ROWS:
        levels = None
    elif is_global and levels != chain[0] and (pooled := floors.in_pools(posed, treatment)):
        finer = chain[: chain.index(levels)] if levels is not None else chain
        if (lower := floors.first_to_fit(pooled, trees, finer, most)) is not None:
            placed = _place_whole(table, pooled, treatment, trees, lower, suppress, randomness)
            facts = {**placed.facts, "optimal": False}
            return replace(placed, facts=facts, notes=[*placed.notes, _POOLED])
    if levels is not None:
        return _place_whole(table, posed, treatment, trees, levels, suppress, randomness)
    if is_global or not trees:
        raise _too_many(table)
    return _place_by_parts(table, treatment, trees, suppress, randomness)


def _most_combinations(posed: LargeTable, treatment: Treatment) -> int:
    fit, each = posed.engine.memory.rows_alone, _search_bytes(posed, treatment)
    if treatment.method != "global":
        return fit(each)
    # Its cache grows with the combinations, up to a fixed size.
    return max(fit(each + 32 * CACHE_SLOTS), fit(each) - CACHE_BYTES // each)


def _search_bytes(posed: LargeTable, treatment: Treatment) -> int:
    """What a search takes at its peak for each distinct row, as measured, with a margin."""
    counters = len(treatment.checked_columns) + (_PERSON_COUNTERS if person_column(posed) else 0)
    return 200 + 16 * len(treatment.schemes) + 60 * counters + 2 * posed.row_bytes


def _too_many(table: LargeTable) -> UsageError:
    if len(table) > _MOST_ROWS:
        why = f"it has more than {_MOST_ROWS:,} rows."
    elif person_column(table):
        why = (
            f"its people with several rows are too many for {table.engine.memory}. If each row is "
            "a different person's, name a column that tells them apart with ``person``. Or raise "
            "``memory``."
        )
    else:
        why = f"its sensitive values are too many for {table.engine.memory}. Raise ``memory``."
    return UsageError(
        f"This table cannot be searched whole: {why} ``method local`` and mondrian work part by "
        "part, where there are quasi-identifiers."
    )


def _types(trees: Mapping[str, Hierarchy], treatment: Treatment) -> dict[str, Any]:
    power = 2 if treatment.method == "mondrian" else 1
    bounds = ((tree.root + 1) ** power for tree in trees.values())
    return {cell_field(n): number_type(bound) for n, bound in enumerate(bounds)} | {KEPT: pa.int8()}


def _cells(plan: Plan, trees: Mapping[str, Hierarchy]) -> Callable[[Ints], Arrays]:
    """From rows' groups to their fields."""
    sizes = np.array([tree.root + 1 for tree in trees.values()], np.int64)
    largest = sizes.max(initial=1) ** (1 if np.array_equal(plan.low, plan.high) else 2)
    cells = np.empty(plan.low.T.shape, np.min_scalar_type(-int(largest)))
    for place, size in enumerate(sizes):
        cells[:, place] = plan.low[place] + (plan.high[place] - plan.low[place]) % size * size

    def fields(group: Ints) -> Arrays:
        found = cells.take(group, axis=0).T
        return {cell_field(n): column for n, column in enumerate(found)} | {KEPT: group >= 0}

    return fields


def _place_whole(
    table: LargeTable,
    posed: LargeTable,
    treatment: Treatment,
    trees: Mapping[str, Hierarchy],
    levels: floors.Levels,
    suppress: int,
    randomness: Randomness,
) -> Placed:
    """The very search that runs in memory, on the counts."""
    posed = floors.at_floors(posed, trees, levels)
    own = {name: fitted(tree, posed[name], table[name]) for name, tree in trees.items()}
    problem, combination_of = _pose_counts(posed, treatment, own, suppress)
    lowest = {name: max(level, problem.floors.get(name, 0)) for name, level in levels.items()}
    plan = solve(replace(problem, floors=lowest), treatment)
    table.engine.begin("Applying")
    order, fields = np.argsort(plan.combination, kind="stable"), _cells(plan, trees)
    groups, types = plan.group[order], _types(trees, treatment)
    for name in posed.names:
        table = table.beside(posed, name, f"\0{name}")
    shown, names = table.names[: len(table.names) - len(posed.names)], posed.names

    def combinations(piece: Piece) -> Ints:
        return combination_of(piece.table(f"\0{name}" for name in names), len(piece))

    if len(order) == len(problem.counts.rows):
        placed = table.marked(lambda piece: fields(groups[combinations(piece)]), types, only=shown)
    else:
        ends = np.cumsum(plan.rows[order])
        ranked, rank = _ranked(table, shown, combinations, problem.counts.rows, randomness)
        placed = ranked.marked(
            lambda piece: fields(groups[np.searchsorted(ends, rank(piece), "right")]),
            types,
            by_part=True,
        )
    notes = []
    if raised := [f"{name} {level}" for name, level in levels.items() if level]:
        notes.append(
            f"Finer levels than {', '.join(raised)} were not searched, since their combinations "
            f"do not fit in {table.engine.memory}. A larger ``memory`` may lose less."
        )
    return Placed(placed.plain(*types).kept(), trees, plan.facts, notes)


def _pose_counts(
    posed: LargeTable, treatment: Treatment, trees: Mapping[str, Hierarchy], suppress: int
) -> tuple[Problem, Callable[[Table, int], Ints]]:
    """The problem, and the way from a batch's rows to its combinations."""
    counts, names = count_rows(posed, posed.names).collect(), posed.names
    index, salt = Index.of(lambda salt: hash_rows(counts.select(names), len(counts), salt))
    if person_column(counts):
        others = counts.select(name for name in counts.names if name != PERSON)
        who = counts[PERSON]
        numbered = with_people(others, np.where(who.missing[who.codes], np.nan, who.codes))
        counts = counts.with_columns([c.weighted(counts.weights) for c in numbered.columns])
    problem = pose(counts, treatment, suppress, trees)
    of_row = problem.counts.of_row.astype(np.int32)

    def combination_of(rows: Table, size: int) -> Ints:
        return of_row[index.find(hash_rows(rows, size, salt))]

    return problem, combination_of


def _ranked(
    table: LargeTable,
    shown: list[str],
    combinations: Callable[[Piece], Ints],
    sizes: Ints,
    randomness: Randomness,
) -> tuple[LargeTable, Callable[[Piece], Ints]]:
    """Rows in parts, and their places in one order: by combination, and within that at random.

    Like rows are shared out by it, since the source's order must not decide who goes where.
    """
    size = table.engine.memory.rows_in_part(60 + 6 * table.row_bytes)
    starts, draws = np.cumsum(sizes) - sizes, Draws.of(randomness)

    def deal(piece: Piece) -> Arrays:
        combination, draw = combinations(piece), draws(piece).words(len(piece)) >> np.uint64(1)
        within = ((draw >> np.uint64(31)).view(np.int64) * sizes[combination]) >> 32
        part = (starts[combination] + within) // size
        return {PART: part, _COMBINATION: combination, _RANK: draw.view(np.int64)}

    types = {PART: pa.int32(), _COMBINATION: pa.int32(), _RANK: pa.int64()}
    dealt, parts = table.marked(deal, types, only=shown).kept(), math.ceil(len(table) / size)
    rows = sum(dealt.select([]).gather(lambda p: np.bincount(p.extra(PART), minlength=parts)))
    before = np.cumsum(rows) - rows

    def rank(piece: Piece) -> Ints:
        places = np.empty(len(piece), np.int64)
        places[np.lexsort((piece.extra(_RANK), piece.extra(_COMBINATION)))] = np.arange(len(piece))
        return places + int(before[piece.number])

    return dealt, rank


def _place_by_parts(
    table: LargeTable,
    treatment: Treatment,
    trees: Mapping[str, Hierarchy],
    suppress: int,
    randomness: Randomness,
) -> Placed:
    if not all(model.holds_by_parts for model in treatment.models):
        raise UsageError(
            "``own_level`` cannot be met part by part, and the table is past "
            f"{table.engine.memory}. Raise ``memory``, or use ``method global``."
        )
    notes, whole = [], distributions(table, treatment.models)
    if suppress and any(model.relative for model in treatment.models):
        notes.append(
            "No row was suppressed: part by part, that would move what ``t`` is measured against."
        )
        suppress = 0
    size = table.engine.memory.rows_in_part(_search_bytes(table, treatment))
    routed, parts = partition(table, treatment, trees, whole, size, randomness)
    total, draws, lists = len(table), Draws.of(randomness), Table(table.columns)

    def finish(piece: Piece) -> Arrays:
        rows = piece.table()
        own = {name: fitted(tree, rows[name], lists[name]) for name, tree in trees.items()}
        problem = pose(rows, treatment, suppress * len(piece) // total, own)
        plan = solve(replace(problem, whole=whole), treatment)
        return _cells(plan, trees)(group_of_row(problem, plan, draws(piece)))

    table.engine.begin("Forming groups")
    types = _types(trees, treatment)
    notes.append(f"The table was cut into {parts:,} parts, and each was finished on its own.")
    return Placed(
        routed.marked(finish, types, by_part=True).plain(*types).kept(),
        trees,
        {"parts": parts},
        notes,
    )
