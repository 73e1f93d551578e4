"""Suggest the roles of a table's columns together, which shows the column that tells the person.

A header misleads both ways: ``Hospital No`` may be the patient, and ``pid`` a party. So each column
of many repeating codes is judged by how the others behave within it.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

from reticent.io.column import code_side_by_side
from reticent.io.table import Column, Table
from reticent.privacy.roles import headers
from reticent.privacy.roles.behaviour import sample_repeats
from reticent.privacy.roles.columns import suggest_role
from reticent.privacy.roles.keys import (
    FEWEST_CODES,
    TRAITS,
    Finding,
    judge_key,
    may_number_few_people,
)
from reticent.privacy.roles.suggestion import PersonClue, Suggestion
from reticent.privacy.roles.values import Values

#: Wide tables have many columns of whole numbers. Only the likeliest are tried, against so many.
_MOST_TRIED, _MOST_WITNESSES = 12, 60
#: With fewer than this share of another column's codes, a column is no mere copy of it.
_NESTED = 0.9


def suggest_roles(table: Table, names: Iterable[str] | None = None) -> dict[str, Suggestion]:
    """A suggestion for each of these columns, or for all."""
    table = table if names is None else table.select(names)
    if known := table.suggested:
        return {c.name: known.get(c.name) or suggest_role(c) for c in table.columns}
    roles, tried, witnesses = roles_alone(table)
    return roles_together(table, roles, sample_repeats(table.select(witnesses), tried))


def roles_alone(table: Table) -> tuple[dict[str, Suggestion], list[str], list[str]]:
    """Each column's role by itself; the columns to try as keys; and those to try them against."""
    code_side_by_side(table.columns)
    roles = {column.name: suggest_role(column) for column in table.columns}
    tried = _candidates(table, roles)
    topical = sorted(roles, key=lambda name: (name not in tried, roles[name].topic is None))
    witnesses = [name for name in topical if roles[name].role != "free text"][:_MOST_WITNESSES]
    return roles, tried, witnesses


def roles_together(
    table: Table, roles: dict[str, Suggestion], samples: Mapping[str, Table]
) -> dict[str, Suggestion]:
    """``samples`` has, for each column that is tried, rows with some of its repeating values."""
    findings = {name: judge_key(table[name], samples[name], roles) for name in samples}
    settled = roles | _settled(table, roles, findings)
    # A declared role stands, though its column may still be seen to tell the person.
    return {
        name: replace(found, role=roles[name].role) if table[name].entry.role else found
        for name, found in settled.items()
    }


def _candidates(table: Table, roles: Mapping[str, Suggestion]) -> list[str]:
    """The columns of repeating codes, the likeliest first."""
    ranks = {}
    for column in table.columns:
        role, seen = roles[column.name], Values(column)
        if seen.rows == seen.distinct or role.role == "free text":
            continue
        header, codes = headers.name_words(column.name), seen.distinct / column.share
        keyed = bool(headers.NUMBERED.search(header)) or role.role == "identifier"
        coded = column.kind == "text" or seen.whole_numbers
        other_topic = role.topic in (*TRAITS, "age", "name part", "clinical") or (
            role.topic == "time" and not keyed
        )
        # A million rows with a hundred values hold a category, whatever else they do.
        many = codes >= max(FEWEST_CODES, math.sqrt(column.total) / 4)
        filled = seen.rows / column.share > table.total / 2
        if (
            role.person
            or may_number_few_people(column)
            or (coded and many and filled and not other_topic)
        ):
            ranks[column.name] = (role.person, keyed, column.kind == "text", codes)
    return sorted(ranks, key=ranks.__getitem__, reverse=True)[:_MOST_TRIED]


def _settled(
    table: Table, roles: Mapping[str, Suggestion], findings: Mapping[str, Finding]
) -> dict[str, Suggestion]:
    """One column tells the person. A measurement taken once of each person behaves just like it."""
    best = _best(table, roles, findings)
    # A key that is named for the person and never repeats may in truth number the visits.
    rival = any(role.person == PersonClue.SURE and n not in findings for n, role in roles.items())
    changed = {}
    for name, found in findings.items():
        role = roles[name]
        if name == best and found.reason:
            in_doubt = rival and not role.person and not found.within
            changed[name] = replace(
                role,
                role="identifier",
                reason=found.reason.replace("it tells", "it may tell")
                if in_doubt
                else found.reason,
                type="text" if table[name].kind == "text" else role.type,
                person=PersonClue.DOUBTFUL if in_doubt else found.clue,
                person_with=found.within,
            )
        elif found.clue == PersonClue.SURE and not role.person and _is_second_key(table[name]):
            reason = "it is a code that goes with the person"
            changed[name] = replace(role, role="identifier", reason=reason)
        elif role.person >= PersonClue.LIKELY and not found.clue:
            reason = "it numbers the members of a household"
            changed[name] = Suggestion("quasi-identifier", reason, role.type)
        else:
            changed[name] = replace(role, person=min(role.person, found.clue))
    return changed


def _best(
    table: Table, roles: Mapping[str, Suggestion], findings: Mapping[str, Finding]
) -> str | None:
    def rank(name: str) -> tuple[int, ...]:
        found, said = findings[name], roles[name].person
        named = min(said, found.clue) >= PersonClue.LIKELY and not found.contradicted
        return named, found.clue, said, found.support, len(table[name].dictionary)

    def holds(outer: str, inner: str) -> bool:
        """A visit's number behaves like a person too, but lies within one."""
        fewer = _codes(table[outer]) < _NESTED * _codes(table[inner])
        sure = findings[outer].clue >= PersonClue.LIKELY and not findings[outer].contradicted
        coded = roles[outer].role == "identifier" or _is_second_key(table[outer])
        return (
            outer in findings[inner].constant
            and fewer
            and sure
            and (coded or bool(findings[outer].traits))
        )

    best = max(findings, key=rank, default=None)
    if best is None or roles[best].person == PersonClue.SURE:
        return best
    return max((name for name in findings if holds(name, best)), key=rank, default=best)


def _codes(column: Column) -> float:
    return len(column.dictionary) / column.share


def _is_second_key(column: Column) -> bool:
    if column.kind == "text" or headers.NUMBERED.search(headers.name_words(column.name)):
        return True
    lengths = {len(value) for value in Values(column).of_values}
    return len(lengths) == 1 and min(lengths) >= 5
