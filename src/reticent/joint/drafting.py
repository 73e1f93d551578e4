"""Turn cards and options into an agreement. A rehearsal also drafts the columns from the data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from reticent.core.errors import UsageError
from reticent.core.options import Names, split_names, split_settings
from reticent.io.table import Column, Table
from reticent.joint.net.identity import Card
from reticent.joint.tasks.holding import find_column
from reticent.joint.tasks.registry import stored_options, task_of
from reticent.joint.tasks.task import Needs, Task
from reticent.joint.terms.agreement import Agreement, Member, find_party
from reticent.joint.terms.schema import MAX_CATEGORIES, Field, split_holder
from reticent.privacy.domains import folded

#: Digits of drafted bounds. Finer decimals are rounded away.
_DRAFT_DIGITS = 12


def seat_members(
    cards: Sequence[Card],
    dealer: str | None,
    observers: Names | None,
    learners: Names | None,
    alias: Any,
) -> list[Member]:
    """By default the observers learn the result, and where there is none, all holders."""
    names = [card.name for card in cards]
    roles = {find_party(name, names): "observer" for name in split_names(observers)}
    default = list(roles) or range(len(cards))
    if dealer:
        if find_party(dealer, names) in roles:
            raise UsageError("The dealer cannot also be an observer: it must learn nothing.")
        roles[find_party(dealer, names)] = "dealer"
    learning = [find_party(name, names) for name in split_names(learners)]
    learning = learning or [n for n in default if roles.get(n) != "dealer"]
    aliases: dict[str, dict[str, str]] = {name: {} for name in names}
    for target, own in split_settings(alias, "``alias``").items():
        holder, column = split_holder(target, names)
        if not holder:
            raise UsageError(f"``alias`` takes PARTY:COL=OWN_NAME, for one of {', '.join(names)}.")
        aliases[holder][column] = own
    return [
        Member(card, roles.get(n, "holder"), n in learning, aliases[card.name])
        for n, card in enumerate(cards)
    ]


def with_described_columns(task: Task, fields: Sequence[Field]) -> Task:
    """Unless it names its columns, a task works on those described that have no other part."""
    if getattr(task, "columns", True):
        return task
    needs = task.needs()
    taken = {name.casefold() for name in (*needs.numbers, *needs.categories, *needs.either)}
    chosen: dict[str, Any] = {"columns": [f.name for f in fields if f.name.casefold() not in taken]}
    return replace(task, **chosen) if chosen["columns"] else task


def draw_up(
    name: str, task: Task, members: Sequence[Member], fields: Sequence[Field], **terms: Any
) -> Agreement:
    """By default it allows one run: two exact ones that differ by a person reveal that person."""
    terms["budget"] = terms.get("budget") or task.noise()
    if not task.noise():
        terms["runs"] = terms.get("runs") or 1
    agreement = Agreement.draw_up(name, stored_options(task), members, fields, **terms)
    task_of(agreement)
    return agreement


def draft_fields(
    needs: Needs, members: Sequence[Member], tables: Mapping[str, Table], declared: Sequence[Field]
) -> list[Field]:
    """The declared fields, and one that fits the data for each other column that is needed."""
    fields = {field.name.casefold(): field for field in declared}
    for name in (*needs.numbers, *needs.categories, *needs.either):
        found = {
            member.name: column
            for member in members
            if member.name in tables
            and (column := find_column(tables[member.name], member, name)) is not None
        }
        field = fields.get(name.casefold())
        if not found:
            raise UsageError(f"None of the files has a column '{name}'.")
        if needs.split and len(found) > 1 and not (field and field.holder):
            raise UsageError(
                f"{' and '.join(found)} each have {name}. Say whose counts, as in "
                f"``bounds PARTY:{name}=LOW:HIGH`` or ``categories PARTY:{name}=A,B``."
            )
        if field is None:
            columns = [
                column
                for column in found.values()
                if column.kind != "text" or not column.missing.all()
            ]
            numbers = all(column.kind == "number" for column in columns)
            if name in needs.numbers or (numbers and name not in needs.categories):
                field = _bounds(name, columns)
            else:
                field = _categories(name, list(found.values()))
        if needs.split and not field.holder:
            field = replace(field, holder=next(iter(found)))
        fields[name.casefold()] = field
    return list(fields.values())


def _bounds(name: str, columns: Sequence[Column]) -> Field:
    """Round bounds. Text in the column is left for its holder to report."""
    columns = [column for column in columns if column.kind == "number"]
    low = min((float(np.nanmin(column.numbers)) for column in columns), default=0.0)
    high = max((float(np.nanmax(column.numbers)) for column in columns), default=1.0)
    if not max(-low, high) < 1e14:
        raise UsageError(f"{name} has numbers of more than 14 digits. Use a larger unit.")
    whole_digits = math.floor(math.log10(max(-low, high) or 1)) + 1
    needed = max((column.decimals for column in columns), default=0)
    decimals = max(0, min(needed, _DRAFT_DIGITS - whole_digits))
    first, last = round(low * 10**decimals), round(high * 10**decimals)
    step = 10 ** (len(str(last - first)) - 1)
    return Field(
        name, "", first // step * step, max(-(-last // step), first // step + 1) * step, decimals
    )


def _categories(name: str, columns: Sequence[Column]) -> Field:
    spelled = {folded(v): v.strip() for column in reversed(columns) for v in column.values}
    if len(spelled) > MAX_CATEGORIES:
        raise UsageError(
            f"{name} has more than {MAX_CATEGORIES:,} values: too many for categories."
        )
    return Field(
        name, categories=tuple("?" if key == "?" else spelled[key] for key in sorted(spelled))
    )
