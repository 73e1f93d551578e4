"""``tabulate``: tables of counts or sums with their subtotals, protected and then verified."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Annotated, Any, Literal

from reticent.core.errors import InputError, UsageError
from reticent.core.keys import read_key
from reticent.core.options import Data, Key, Names, Option, Seed, Settings, as_list
from reticent.core.randomness import Randomness
from reticent.core.shares import ShareLike
from reticent.engine.needs import Needs
from reticent.engine.sources import is_large, open_source, size_note
from reticent.io.table import Table
from reticent.release.command import (
    Encoding,
    MemoryLimit,
    Reading,
    SparkMaster,
    TableInput,
    command,
)
from reticent.release.safeguards import bound_randomness
from reticent.release.subject import open_intact
from reticent.tabulation import options, protect
from reticent.tabulation.claim import MAX_CELLS, Claim
from reticent.tabulation.io.axes import Axis, Shape
from reticent.tabulation.io.hierarchies import Hierarchy, declared_hierarchies, open_hierarchies
from reticent.tabulation.io.published import VALUE, Published, spell_steps
from reticent.tabulation.io.records import Counting, Records, read_records
from reticent.tabulation.io.variables import Labelling, build_axis, nests
from reticent.tabulation.methods.cell_key import Keying
from reticent.tabulation.methods.suppression import Cost
from reticent.tabulation.release import LinkedTables, TabulationRelease, open_foreign, open_ours
from reticent.tabulation.summary import summarize

MAX_VARIABLES, _MOST_TABLES = 8, 100
_IDLE = {
    "suppress": ("base", "max_noise", "key"),
    "round": ("metric", "sensitive", "max_noise", "previous", "decimals"),
    "cell-key": ("metric", "sensitive", "base", "previous", "counts", "p", "dominance", "seed"),
}


@command
def tabulate(
    table: TableInput,
    *,
    rows: Annotated[
        Names | None, Option("The row variables.", takes="columns", repeat=True)
    ] = None,
    cols: Annotated[
        Names | None, Option("The column variables.", takes="columns", repeat=True)
    ] = None,
    tables: Annotated[
        Sequence[Names] | str | None,
        Option(
            "The variables of one of several tables that are protected together.",
            metavar="COLS",
            takes="words",
            repeat=True,
            alias="table",
        ),
    ] = None,
    sum: Annotated[
        Names | None,
        Option(
            "The columns to add up. Without any, rows are counted.", takes="columns", repeat=True
        ),
    ] = None,
    person: Annotated[
        str | None,
        Option("The column that tells whose a row is, or none. Default: detected.", takes="column"),
    ] = None,
    min_count: Annotated[
        int, Option("The fewest people behind a cell or label.", least=2, most=1000)
    ] = options.MIN_COUNT,
    p: Annotated[
        ShareLike | None,
        Option(
            f"Sums: how closely none may estimate the largest. Default: {options.P}.", takes="share"
        ),
    ] = None,
    dominance: Annotated[
        Any,
        Option(
            "Sums: hide a cell if N people hold over K, as in 2,85%.", metavar="N,K", takes="words"
        ),
    ] = None,
    protection: Annotated[
        ShareLike | None,
        Option(
            f"Sums: the least doubt around a sensitive cell. Default: {options.PROTECTION}, where "
            "it has too few people.",
            takes="share",
        ),
    ] = None,
    sensitive: Annotated[
        Names | None,
        Option(
            "Variables that no whole group may be seen to share, or none. Default: all.",
            takes="columns",
            repeat=True,
        ),
    ] = None,
    public_labels: Annotated[
        Names | None,
        Option("Variables whose rare labels may be shown.", takes="columns", repeat=True),
    ] = None,
    categories: Annotated[
        Settings | None,
        Option(
            "A variable's public labels, in order.", metavar="COL=A,B", takes="words", repeat=True
        ),
    ] = None,
    hierarchies: Annotated[
        Data | None,
        Option(
            "Subtotals: a folder of COLUMN.csv files in ARX's format, or of COLUMN.hrc files.",
            takes="folder",
            reads=True,
        ),
    ] = None,
    sampling_weight: Annotated[
        str | None, Option("The column of sampling weights.", takes="column")
    ] = None,
    counts: Annotated[
        str | None,
        Option("In a table that is already counted: each line's number of people.", takes="column"),
    ] = None,
    largest: Annotated[
        Names | None,
        Option(
            "In a counted table: each line's largest contributions, in order.",
            takes="columns",
            repeat=True,
        ),
    ] = None,
    previous: Annotated[
        Data | None,
        Option(
            "A table of the same rows that is published already, by any tool.",
            metavar="FILE",
            takes="release",
            reads=True,
            repeat=True,
            secret=True,
        ),
    ] = None,
    method: Annotated[
        Literal["suppress", "round", "cell-key"],
        Option("Hide cells, round them all, or add noise that a key fixes."),
    ] = "suppress",
    metric: Annotated[
        Cost | None, Option("suppress: what to hide the least of. Default: cells.")
    ] = None,
    base: Annotated[
        float | None, Option("round: the multiple; for counts ``min_count``.", above=0, most=1e14)
    ] = None,
    max_noise: Annotated[
        int | None,
        Option(
            "cell-key: the most by which a count is off. Default: ``min_count``.",
            least=2,
            most=1000,
        ),
    ] = None,
    decimals: Annotated[
        int | None,
        Option("Round figures to so many places. Default: the column's own.", least=0, most=15),
    ] = None,
    layout: Annotated[
        Literal["long", "wide"] | None,
        Option("A line a cell, or for printing. Default: long, unless the file cannot be."),
    ] = None,
    encoding: Encoding = None,
    read: Reading = None,
    memory: MemoryLimit = None,
    spark: SparkMaster = None,
    seed: Seed = None,
    key: Key = None,
) -> TabulationRelease:
    """Publish counts or sums with all margins, so that no small or dominated cell can be solved.

    Examples
    --------
    >>> table = reticent.tabulate("examples/patients.csv", rows="occupation", cols="sex")
    >>> table.save("occupations.csv")
    """
    _refuse_idle(method, locals())
    named = [rows, cols, sum, sampling_weight, *as_list(tables)]
    # An earlier table may have other variables.
    needs = Needs.of(named, guesses=previous is not None)
    original, notes = open_source(table, encoding, read, memory, spark, needs=needs), list[str]()
    counting = options.counting_of(original, sum, sampling_weight, counts, largest)
    sides = _sides(original, rows, cols, tables, counting)
    names = list(dict.fromkeys(name for down, across in sides for name in (*down, *(across or []))))
    trees = declared_hierarchies(original, names) | open_hierarchies(hierarchies, original.names)
    earlier = _earlier(as_list(previous), counting, trees, original)
    every = original.find(
        [*names, *(n for old in earlier[0] for n in old.shape.columns)], "``previous``"
    )
    chosen = options.choose_rows(original, every, counting, person, trees, notes)

    kind = counting.kind(repeated=bool(chosen.person))
    rules = options.rules_of(kind, min_count, p, dominance, protection, notes)
    options.check_largest(counting, rules, notes)
    keying = (
        _keying(chosen, original, read_key(key) or b"", notes) if method == "cell-key" else None
    )
    chosen = options.gathered(chosen, every, counting, rules, keying)
    if is_large(original):
        notes.append(size_note(original))
    guarded = []
    if sensitive is not None and not options.says_none(original, sensitive):
        guarded = options.among(original, sensitive, "``sensitive``", every)
    public = options.public_labels_of(original, public_labels, categories, names)
    labelling = Labelling(min_count, public, trees, crossed=guarded)
    shapes = _shapes(chosen, sides, labelling, method, notes)
    rules = replace(
        rules,
        sensitive=every if sensitive is None and method == "suppress" else guarded,
        public=[name for name in every if name in public or name in trees or name not in names],
    )
    all_shapes = [*shapes, *(old.shape for old in earlier[0])]
    records = read_records(chosen.table, all_shapes, counting, chosen.holders, trees, notes)
    places = _decimals(records, None if method == "round" else decimals)
    claim = Claim(
        method=method,
        shapes=shapes,
        variables=names,
        counting=counting,
        rules=rules,
        person=chosen.person,
        person_named=person is not None,
        decimals=[m.decimals for m in records.measures] if method == "round" else places,
        rounded=method != "round" and places != [m.decimals for m in records.measures],
        wide=layout == "wide",
        earlier=len(earlier[0]),
    )

    # Only rounding draws at random, so no seed weakens the others.
    randomness = Randomness()
    if method == "suppress":
        protected = protect.by_suppression(records, claim, metric or "cells", earlier)
    elif method == "round":
        randomness = bound_randomness(seed, read_key(key), original)
        protected = protect.by_rounding(
            records, replace(claim, base=_base(base, claim)), randomness
        )
    else:
        assert keying and chosen.keys is not None
        claim = replace(claim, noise=max_noise or min_count)
        protected = protect.by_cell_key(records, claim, keying.secret, chosen.keys)
    written = [Table(each.columns, original.frame) for each in protected.tables]
    data = LinkedTables(dict(zip(claim.names, written, strict=True))) if written[1:] else written[0]
    findings = replace(summarize(protected, notes), counted=chosen.counted)
    manifest = protected.claim.manifest()
    # The cells are in the order of their labels.
    release = TabulationRelease(
        findings, data, manifest, randomness, original=original, shuffle=False
    )
    release.sensitive = protected.sensitive
    return release


def _refuse_idle(method: str, given: Mapping[str, Any]) -> None:
    if idle := [name for name in _IDLE[method] if given[name] is not None]:
        raise UsageError(f"``{idle[0]}`` does not apply to ``method {method}``. Leave it out.")
    if method == "round":
        if given["key"] is not None and given["seed"] is None:
            raise UsageError("``key`` makes a seed unguessable, so it needs ``seed``.")
    elif method == "cell-key" and given["key"] is None:
        raise UsageError(
            "``method cell-key`` needs a ``key`` file, which is created if absent. Keep it, and "
            "use it for every table about these people."
        )
    if (given["max_noise"] or given["min_count"]) < given["min_count"]:
        raise UsageError(
            "``max_noise`` cannot be below ``min_count``. Raise one, or lower the other."
        )


def _sides(
    table: Table, rows: Names | None, cols: Names | None, tables: Any, counting: Counting
) -> list[tuple[list[str], list[str] | None]]:
    """Each table's variables, down and across. Of ``tables``, the last axis will go across."""
    sides: list[tuple[list[str], list[str] | None]]
    if not (listed := as_list(tables)):
        sides = [(table.find(rows, "``rows``"), table.find(cols, "``cols``"))]
    elif rows is None and cols is None and len(listed) <= _MOST_TABLES:
        sides = [(table.find(names, "``tables``"), None) for names in listed]
    else:
        raise UsageError(f"Pass ``rows`` and ``cols``, or else up to {_MOST_TABLES} ``tables``.")
    for down, across in sides:
        names = [*down, *(across or [])]
        if not down or len(names) > MAX_VARIABLES:
            raise UsageError(
                f"Name 1 to {MAX_VARIABLES} variables in ``rows`` and ``cols``, at least one of "
                "them in ``rows``; or pass ``tables``."
            )
        names += counting.columns
        if twice := [name for name in names if names.count(name) > 1]:
            raise UsageError(
                f"{twice[0]} is named twice. A column is a variable or a figure, once."
            )
        if VALUE in map(str.casefold, [*down, *(across or [])]):
            raise UsageError(f"The output has a column '{VALUE}' of its own. Rename that variable.")
    return sides


def _shapes(
    rows: options.Rows,
    sides: Sequence[tuple[list[str], list[str] | None]],
    labelling: Labelling,
    method: str,
    notes: list[str],
) -> list[Shape]:
    built: dict[tuple[str, ...], Axis] = {}

    def axes(names: Sequence[str]) -> tuple[Axis, ...]:
        runs = [tuple(run) for run in nests(rows.table, names, labelling)]
        for run in runs:
            if run not in built:
                built[run] = build_axis(rows.table, run, rows.holders, labelling, notes)
        return tuple(built[run] for run in runs)

    shapes = []
    for down, across in sides:
        first = axes(down)
        if across is None and len(first) > 1:
            shapes.append(Shape(first[:-1], first[-1:]))
        else:
            shapes.append(Shape(first, axes(across or [])))
    if (cells := sum(shape.size for shape in shapes)) > MAX_CELLS[method]:
        raise UsageError(
            f"That is {cells:,} cells with the margins, past the limit of {MAX_CELLS[method]:,} "
            f"for ``method {method}``. Name fewer variables, or group their values first."
        )
    if method == "round" and len(shapes) > 1:
        raise UsageError("``method round`` takes one table. For several, use ``method cell-key``.")
    return list(dict.fromkeys(shapes))


def _earlier(
    sources: Sequence[Any], counting: Counting, trees: Mapping[str, Hierarchy], original: Table
) -> list[list[Published]]:
    """For each figure, the tables that are published already."""
    earlier: list[list[Published]] = [[] for _ in range(len(counting.sums) or 1)]
    for subject in map(open_intact, sources):
        if subject.manifest is None:
            found = open_foreign(subject.data, counting, trees, original.names)
        else:
            claim, found = open_ours(subject)
            if claim.method != "suppress" or not claim.counting.same_figures(counting):
                raise InputError(
                    "``previous`` takes tables of the same sums or counts, whose cells are exact "
                    "or hidden. Leave the others out."
                )
        for tables, more in zip(earlier, found, strict=True):
            tables += more
    return earlier


def _decimals(records: Records, asked: int | None) -> list[int]:
    """Weights add places that mean nothing, so a weighted figure has its own column's."""
    exact = [measure.decimals for measure in records.measures]
    if asked is not None:
        return [min(asked, places) for places in exact]
    return [min(measure.places, measure.decimals) for measure in records.measures]


def _keying(rows: options.Rows, original: Table, secret: bytes, notes: list[str]) -> Keying:
    def has_blanks(ids: Table) -> bool:
        return any(column.missing.any() for column in ids.columns)

    if rows.person or (rows.ids and not any(rows.table.select(rows.ids).each_part(has_blanks))):
        notes.append(f"Each person's noise follows from their {' and '.join(rows.ids)}.")
        return Keying(secret, rows.ids, are_ids=True)
    notes.append(
        "No column tells every person, so each one's noise follows from their whole row. It "
        "changes if the row does, and then two tables average out. Pass ``person``."
    )
    return Keying(secret, original.names, are_ids=False)


def _base(base: float | None, claim: Claim) -> int:
    """In steps of the last decimal place."""
    if len(claim.figures) > 1:
        raise UsageError("``method round`` takes one ``sum``. Round each by itself.")
    counts, decimals = claim.kind in ("people", "rows"), claim.decimals[0]
    if base is None and not counts:
        raise UsageError("Rounding sums needs ``base``, in the unit of the summed column.")
    steps = Fraction(str(base or claim.rules.min_count)) * 10**decimals
    if steps.denominator > 1 or not 2 <= steps <= 1e15:
        raise UsageError(
            f"``base`` must be a multiple of {spell_steps(1, decimals)}, above it and in scale."
        )
    if counts and steps < claim.rules.min_count:
        raise UsageError("``base`` cannot be below ``min_count``. Raise one, or lower the other.")
    return int(steps)
