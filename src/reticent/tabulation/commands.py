"""``tabulate``: a table of counts or sums with its margins, protected and then verified."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Annotated, Any, Literal

from reticent.core.errors import UsageError
from reticent.core.keys import read_key
from reticent.core.options import (
    Key,
    Names,
    Option,
    Seed,
    Settings,
    as_list,
    split_names,
    split_settings,
)
from reticent.core.randomness import Randomness
from reticent.core.shares import ShareLike, parse_share
from reticent.io.table import Table
from reticent.io.tables import read_table
from reticent.privacy.people import People, find_people
from reticent.privacy.roles import suggest_role
from reticent.release.command import Encoding, Reading, TableInput, command
from reticent.release.results import RowsRelease
from reticent.release.safeguards import bound_randomness
from reticent.tabulation.claim import Claim
from reticent.tabulation.protect import by_rounding, by_suppression
from reticent.tabulation.records import MAX_VARIABLES, VALUE, read_records, spell
from reticent.tabulation.rules import Rules
from reticent.tabulation.summary import summarize
from reticent.tabulation.suppression import Cost

_P, _PROTECTION, _MOST_N = "10%", "20%", 20


@command
def tabulate(
    table: TableInput,
    *,
    rows: Annotated[Names, Option("The row variables.", takes="columns", repeat=True)],
    cols: Annotated[
        Names | None, Option("The column variables.", takes="columns", repeat=True)
    ] = None,
    sum: Annotated[
        str | None, Option("The column to add up. Without it, rows are counted.", takes="column")
    ] = None,
    person: Annotated[
        str | None,
        Option("The column that tells whose a row is, or none. Default: detected.", takes="column"),
    ] = None,
    min_count: Annotated[
        int, Option("The fewest people behind a cell or label.", least=2, most=1000)
    ] = 5,
    p: Annotated[
        ShareLike | None,
        Option(f"Sums: how closely none may estimate the largest. Default: {_P}.", takes="share"),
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
            f"Sums: the doubt left around too few people. Default: {_PROTECTION}.", takes="share"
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
    method: Annotated[
        Literal["suppress", "round"], Option("Hide cells, or round them all.")
    ] = "suppress",
    metric: Annotated[
        Cost | None, Option("suppress: what to hide the least of. Default: cells.")
    ] = None,
    base: Annotated[
        float | None, Option("round: the multiple; for counts ``min_count``.", above=0, most=1e14)
    ] = None,
    encoding: Encoding = None,
    read: Reading = None,
    seed: Seed = None,
    key: Key = None,
) -> RowsRelease:
    """Publish counts or sums with all margins, so that no small or dominated cell can be solved.

    Examples
    --------
    >>> table = reticent.tabulate("examples/patients.csv", rows="occupation", cols="sex")
    >>> table.save("occupations.csv")
    """
    idle: dict[str, Any] = {"base": base, "key": key}
    if method == "round":
        idle = {"metric": metric, "sensitive": sensitive}
    if flags := [name for name, value in idle.items() if value is not None]:
        raise UsageError(f"``{flags[0]}`` does not apply to ``method {method}``. Leave it out.")
    if key is not None and seed is None:
        raise UsageError("``key`` makes a seed unguessable, so it needs ``seed``.")

    original, notes = read_table(table, encoding, read), list[str]()
    down, across = original.find(rows, "``rows``"), original.find(cols, "``cols``")
    amount = None if sum is None else original.find_one(sum, "``sum``")
    names = _variables(down, across, amount)
    people = _people(original, person, names, notes)
    magnitudes = amount is not None or people is not None
    rules = _rules(min_count, p, dominance, protection, magnitudes, notes)
    if method == "suppress":
        rules = replace(rules, sensitive=_sensitive(original, sensitive, names))
    labels = _public_labels(original, public_labels, categories, names)
    whose, of_row = (people.columns, people.of_row) if people else ([], None)
    records = read_records(original, names, amount, of_row, min_count, labels)
    claim = Claim(
        down, across, amount, whose, person is not None, list(labels), records.decimals, rules
    )

    # Suppression draws nothing, so no seed weakens it.
    randomness = Randomness()
    if method == "suppress":
        outcome = by_suppression(records, claim, metric or "cells")
    else:
        randomness = bound_randomness(seed, read_key(key), original)
        outcome = by_rounding(records, claim, _base(base, claim), randomness)
    findings = summarize(outcome, [*notes, *records.notes])
    data = original.with_columns(outcome.table.columns)
    # The cells are in the order of their labels.
    return RowsRelease(
        findings, data, outcome.claim.manifest(), randomness, original=original, shuffle=False
    )


def _says_none(table: Table, names: Names | None) -> bool:
    return split_names(names) == ["none"] and "none" not in table.names


def _variables(down: list[str], across: list[str], amount: str | None) -> list[str]:
    names = [*down, *across]
    if not down or len(names) > MAX_VARIABLES:
        raise UsageError(f"Name 1 to {MAX_VARIABLES} variables, at least one of them in ``rows``.")
    if twice := [name for name in names if [*names, amount].count(name) > 1]:
        raise UsageError(f"{twice[0]} is named twice among ``rows``, ``cols`` and ``sum``.")
    if VALUE in map(str.casefold, names):
        raise UsageError(f"The output has a column '{VALUE}' of its own. Rename that variable.")
    return names


def _people(
    table: Table, person: str | None, names: Sequence[str], notes: list[str]
) -> People | None:
    if _says_none(table, person):
        return None
    person = None if person is None else table.find_one(person, "``person``")
    others = [] if person else [column for column in table.columns if column.name not in names]
    people = find_people(table, {column.name: suggest_role(column) for column in others}, person)
    if people and not person:
        notes.append(
            f"Rows with the same {' and '.join(people.columns)} count as one person's. If they are "
            "not, pass ``person`` with another column, or ``person none``."
        )
    return people


def _rules(
    min_count: int,
    p: ShareLike | None,
    dominance: Any,
    protection: ShareLike | None,
    magnitudes: bool,
    notes: list[str],
) -> Rules:
    def share(value: ShareLike, flag: str) -> Fraction:
        found = parse_share(value, flag)
        notes.append(found.reading)
        return found.amount

    if not magnitudes:
        if (p, dominance, protection) != (None, None, None):
            raise UsageError(
                "``p``, ``dominance`` and ``protection`` are for ``sum``, or for people with "
                "several rows."
            )
        return Rules(min_count)
    top = None
    if dominance is not None:
        n, _, k = ",".join(map(str, as_list(dominance))).partition(",")
        top = (
            (int(n), share(k, "``dominance``")) if n.strip().isdecimal() and k else (0, Fraction())
        )
        if not (1 <= top[0] <= _MOST_N and top[1] >= 0.5):
            raise UsageError(
                f"``dominance`` takes 1 to {_MOST_N} people and a share from 50%, as in 2,85%."
            )
    return Rules(
        min_count,
        share(_P if p is None else p, "``p``"),
        top,
        share(_PROTECTION if protection is None else protection, "``protection``"),
    )


def _among(table: Table, given: Names | None, flag: str, names: Sequence[str]) -> list[str]:
    found = table.find(given, flag)
    if strays := [name for name in found if name not in names]:
        raise UsageError(f"{flag}: {strays[0]} is not in ``rows`` or ``cols``.")
    return found


def _sensitive(table: Table, given: Names | None, names: Sequence[str]) -> list[str]:
    if given is None:
        return list(names)
    return [] if _says_none(table, given) else _among(table, given, "``sensitive``", names)


def _public_labels(
    table: Table, public: Names | None, categories: Any, names: Sequence[str]
) -> dict[str, list[str] | None]:
    labels: dict[str, list[str] | None] = dict.fromkeys(
        _among(table, public, "``public_labels``", names)
    )
    for given, listed in split_settings(categories, "``categories``").items():
        name = _among(table, [given], "``categories``", names)[0]
        spelled = {value.casefold(): value for value in table[name].values}
        known = set(table[name].values)
        words = [
            w if w in known else spelled.get(w.casefold(), w) for w in split_names(listed, known)
        ]
        if known.isdisjoint(words):
            raise UsageError(f"``categories``: no row's {name} is among those listed.")
        labels[name] = list(map(spell, words))
    return labels


def _base(base: float | None, claim: Claim) -> int:
    """In steps of the last decimal place."""
    if base is None and claim.amount:
        raise UsageError("Rounding sums needs ``base``, in the unit of the summed column.")
    steps = Fraction(str(base or claim.rules.min_count)) * 10**claim.decimals
    if steps.denominator > 1 or not 2 <= steps <= 1e15:
        raise UsageError(f"``base`` must be a multiple of {claim.spell(1)}, above it and in scale.")
    if claim.amount is None and steps < claim.rules.min_count:
        raise UsageError("``base`` cannot be below ``min_count``. Raise one, or lower the other.")
    return int(steps)
