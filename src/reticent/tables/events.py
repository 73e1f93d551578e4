"""What is done by default to the event tables of an extract, in which a person has many rows.

All of a person's rows share one group. To generalize what differs from event to event would
therefore erase it, and the person's own columns with it.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from reticent.io.table import group_codes
from reticent.privacy.models import DistinctDiversity, Model
from reticent.privacy.roles import Suggestion
from reticent.tables.actions import Action, Decision
from reticent.tables.linked import Stack

#: A column belongs to the events if it differs within more than this share of the people.
_SLIPS = 0.05
#: From this many different values a person on average, people hold many.
_MANY_VALUES = 2
_BY_AGE_AND_SEX = 10.0


def event_decisions(
    stack: Stack,
    roles: Mapping[str, Suggestion],
    named: Mapping[Action, Sequence[str]],
    *,
    chosen: bool,
    harbor: bool,
) -> dict[str, Decision]:
    """``chosen`` says that the user named the quasi-identifiers or the sensitive columns."""
    differing = _differing(stack)
    decisions: dict[str, Decision] = {}
    wanted = {name for action, names in named.items() if action != "drop" for name in names}
    for names in stack.names.values():
        own = [name for name in names.values() if name != stack.person]
        varying = [name for name in own if name in differing]
        coded = [n for n in varying if roles[n].role == "sensitive" and roles[n].type == "category"]
        protected = [] if chosen else coded
        decisions |= dict.fromkeys(protected, Decision("sensitive", "what the events are"))
        for name in (name for name in varying if roles[name].role == "quasi-identifier"):
            if roles[name].type != "date":
                reason = "it differs from event to event: name it in ``sensitive`` or ``keep``"
                decisions[name] = Decision("drop", reason)
            elif not chosen or wanted & set(own):
                action: Action = "keep" if harbor else "relative-dates"
                decisions[name] = Decision(action, "the date of an event")
    return decisions


def by_age_and_sex(roles: Mapping[str, Suggestion], quasi: Sequence[str]) -> dict[str, float]:
    """Nearly every analysis of events or households is by age and sex, so those give way last."""
    return {name: _BY_AGE_AND_SEX for name in quasi if roles[name].topic in ("birth", "age", "sex")}


def _differing(stack: Stack) -> list[str]:
    """The columns that differ from one of a person's rows to another."""
    names = [name for name in stack.table.names if name != stack.person]

    def count(some: Stack) -> list[tuple[int, int]]:
        found = []
        for name in names:
            rows = np.flatnonzero(some.part_of_row == some.part_of(name))
            person = some.table[some.person].codes[rows]
            _, pairs = group_codes([person, some.table[name].codes[rows]], len(rows))
            differ, several = (np.bincount(owners) > 1 for owners in (person[pairs], person))
            found.append((int(differ.sum()), int(several.sum())))
        return found

    counts = np.sum(list(stack.each_part(names, count)), axis=0)
    pairs = zip(names, counts, strict=True)
    return [name for name, (differ, several) in pairs if differ > _SLIPS * several]


def for_many_values(model: Model, stack: Stack) -> Model:
    """Where each person has many diagnoses, a group's members always share a common one.

    That tells little which the whole table does not, so values that most people hold are set aside.
    """
    if type(model) is not DistinctDiversity or model.band:
        return model
    column = stack.table[model.column]
    common = _common_values(stack, model.column) if column.share == 1 else ()
    others = np.count_nonzero(~column.missing) - len(common)
    return replace(model, common=common) if others >= 2 * model.l else model


def _common_values(stack: Stack, name: str) -> tuple[str, ...]:
    def count(some: Stack) -> tuple[int, dict[str, int]]:
        column, person = some.table[name], some.table[some.person].codes
        known = np.flatnonzero(~column.missing[column.codes])
        held = known[group_codes([person[known], column.codes[known]], len(known))[1]]
        holders = np.bincount(column.codes[held], minlength=len(column.values)).tolist()
        return len(np.unique(person[held])), dict(zip(column.values, holders, strict=True))

    people, holders = 0, Counter[str]()
    for some, found in stack.each_part([name], count):
        people += some
        holders.update(found)
    if holders.total() < _MANY_VALUES * people:
        return ()
    return tuple(value for value in stack.table[name].values if 2 * holders[value] > people)
