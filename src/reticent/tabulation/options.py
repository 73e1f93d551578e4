"""From the options of ``tabulate`` and ``audit`` to rules, people and the rows that count."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from reticent.core.arrays import Words
from reticent.core.errors import InputError, UsageError
from reticent.core.options import Names, as_list, split_names, split_settings
from reticent.core.shares import ShareLike, parse_share
from reticent.engine.sources import is_large
from reticent.io.table import Table
from reticent.privacy.people import (
    person_columns,
    person_key,
    who_was_counted,
    without_doubt,
)
from reticent.privacy.roles import suggest_roles
from reticent.tables.large import source_of
from reticent.tabulation.io.axes import spell
from reticent.tabulation.io.counted import ask_if_counted, heads_of, inner_lines
from reticent.tabulation.io.hierarchies import Hierarchy
from reticent.tabulation.io.records import Counting, Kind, check_sums, with_amounts
from reticent.tabulation.io.variables import Holders
from reticent.tabulation.methods.cell_key import Keying
from reticent.tabulation.rules import Rules

MIN_COUNT, P, PROTECTION = 5, "10%", "20%"
_MOST_N = 20


@dataclass(frozen=True)
class Rows:
    """The rows that contribute to some cell."""

    table: Table
    holders: Holders
    #: The columns that tell whose a row is, if some person has several.
    person: Sequence[str]
    #: The same, even if each has one.
    ids: Sequence[str]
    #: Who was counted, in a sentence.
    counted: str
    #: For cell keys: each person's.
    keys: Words | None = None


def says_none(table: Table, names: Names | None) -> bool:
    return split_names(names) == ["none"] and "none" not in table.names


def counting_of(
    table: Table, sums: Names | None, weight: str | None, counts: str | None, largest: Names | None
) -> Counting:
    counting = Counting(
        table.find(sums, "``sum``"),
        weight and table.find_one(weight, "``sampling_weight``"),
        counts and table.find_one(counts, "``counts``"),
        table.find(largest, "``largest``"),
    )
    if counting.counts and counting.weight:
        raise UsageError("A counted table has no rows to weight. Leave ``sampling_weight`` out.")
    if counting.largest and not (counting.counts and len(counting.sums) == 1):
        raise UsageError("``largest`` is for a counted table: pass ``counts`` and one ``sum``.")
    return counting


def choose_rows(
    table: Table,
    variables: Sequence[str],
    counting: Counting,
    person: Names | None,
    hierarchies: Mapping[str, Hierarchy],
    notes: list[str],
) -> Rows:
    if not len(table):
        raise InputError("The table has no rows to tabulate.")
    check_sums(table, counting.sums, notes)
    people, key, source = None, None, source_of({"": table}, None)
    if counting.counts:
        table.require_memory("``counts``")
        if person_columns(table, person):
            raise UsageError("A counted table has no people's rows. Leave ``person`` out.")
    elif person is None:
        ask_if_counted(table, variables)
        roles = without_doubt(suggest_roles(table), variables)
        people, key = source.find_people(roles, None), person_key(table, roles)
    else:
        people = source.find_people({}, person)
    ids = people.columns if people else person_columns(table, person) or ([key] if key else [])
    if is_large(table):
        from reticent.tabulation.large import contributing

        table = contributing(source.with_people(table, people) if people else table, counting)
        return Rows(table, Holders(), ids if people else [], ids, who_was_counted(people))
    kept = with_amounts(table, counting.sums)
    if counting.counts:
        kept &= inner_lines(table, variables, counting, hierarchies)
    if not kept.any():
        raise InputError("The table has no rows to tabulate.")
    table = table if kept.all() else table.take(np.flatnonzero(kept))
    if counting.counts:
        said = f"Each line stands for the number of people in {counting.counts}."
        return Rows(table, Holders(heads=heads_of(table[counting.counts])), [], [], said)
    if people is None:
        return Rows(table, Holders(), [], ids, who_was_counted(None))
    of_row = np.unique(people.of_row[kept], return_inverse=True)[1]
    holders = Holders(of_row, unnamed=0 if people.is_blank[kept].any() else None)
    return Rows(table, holders, people.columns, people.columns, who_was_counted(people))


def gathered(
    rows: Rows,
    variables: Sequence[str],
    counting: Counting,
    rules: Rules,
    keying: Keying | None = None,
) -> Rows:
    """The rows in memory, condensed if they were not, and with their people's keys."""
    if not is_large(rows.table):
        return replace(rows, keys=keying.keys(rows.table, rows.holders.of_row) if keying else None)
    from reticent.tabulation.large import condensed

    table, holders, keys = condensed(rows.table, variables, counting, rules, keying)
    return replace(rows, table=table, holders=holders, keys=keys)


def rules_of(
    kind: Kind,
    min_count: int,
    p: ShareLike | None,
    dominance: Any,
    protection: ShareLike | None,
    notes: list[str],
) -> Rules:
    def share(value: ShareLike, option: str) -> Fraction:
        found = parse_share(value, option)
        notes.append(found.reading)
        return found.amount

    if kind == "people":
        if (p, dominance, protection) != (None, None, None):
            raise UsageError(
                "``p``, ``dominance`` and ``protection`` are for ``sum``, or for people with "
                "several rows."
            )
        return Rules(min_count)
    top = None
    if dominance is not None:
        n, _, k = ",".join(map(str, as_list(dominance))).partition(",")
        if n.strip().isdecimal() and k:
            top = int(n), share(k, "``dominance``")
        if not (top and 1 <= top[0] <= _MOST_N and top[1] >= 0.5):
            raise UsageError(
                f"``dominance`` takes 1 to {_MOST_N} people and a share from 50%, as in 2,85%."
            )
    return Rules(
        min_count,
        p=share(P if p is None else p, "``p``"),
        dominance=top,
        protection=share(PROTECTION if protection is None else protection, "``protection``"),
        protect_all=protection is not None,
    )


def check_largest(counting: Counting, rules: Rules, notes: list[str]) -> None:
    """The rules on shares need the contributions that they speak of."""
    needed = max(2 if rules.p else 0, rules.dominance[0] if rules.dominance else 0)
    if not (counting.counts and counting.sums) or len(counting.largest) >= needed:
        return
    if not counting.largest:
        raise UsageError(
            "Name the column of each line's largest contribution in ``largest``. Without one, "
            "pass ``p 0`` and no ``dominance``, which leaves a dominant contributor unprotected."
        )
    notes.append(
        f"The rules need the {needed} largest contributions, so those that ``largest`` lacks "
        "are taken to be as large as they can be. That may hide more cells."
    )


def among(table: Table, given: Names | None, option: str, variables: Sequence[str]) -> list[str]:
    found = table.find(given, option)
    if strays := [name for name in found if name not in variables]:
        raise UsageError(f"{option}: {strays[0]} is not a variable of the table.")
    return found


def public_labels_of(
    table: Table, public: Names | None, categories: Any, variables: Sequence[str]
) -> dict[str, list[str] | None]:
    labels: dict[str, list[str] | None] = dict.fromkeys(
        among(table, public, "``public_labels``", variables)
    )
    declared = {name: listed for name in variables if (listed := table[name].entry.categories)}
    for given, listed in (declared | split_settings(categories, "``categories``")).items():
        name = among(table, [given], "``categories``", variables)[0]
        spelled = {value.casefold(): value for value in table[name].values}
        known = set(table[name].values)
        words = [
            w if w in known else spelled.get(w.casefold(), w) for w in split_names(listed, known)
        ]
        if known.isdisjoint(words):
            raise UsageError(f"``categories``: no row's {name} is among those listed.")
        labels[name] = list(map(spell, words))
    return labels
