"""Whose each basket is, so that k counts people where a table tells them."""

from dataclasses import replace

import numpy as np

from reticent.core.errors import InputError, UsageError
from reticent.core.findings import counted
from reticent.io.baskets.data import NOBODY, Baskets
from reticent.io.table import Table
from reticent.privacy.people import (
    NO_PERSON,
    find_people,
    identity,
    person_columns,
    who_was_counted,
)
from reticent.privacy.roles import suggest_roles


def with_shoppers(baskets: Baskets, person: str | None) -> tuple[Baskets, str]:
    """The baskets with their people, and the sentence that says who was counted."""
    if baskets.source is None:
        if person is not None and person.casefold() != NO_PERSON:
            raise UsageError(
                "``person`` needs a table with that column: one item a row with ``basket COL`` "
                "``item COL``, or an ordinary table with ``columns COLS``."
            )
        return baskets, "Each basket was taken for a different person's."
    table, rows = baskets.source
    long = baskets.layout.kind == "long"
    items = baskets.layout.columns[1:] if long else []
    named = person_columns(table, person)
    others = [name for name in table.names if name not in items] if named is None else named
    if long:
        # What differs within an order, such as a price, tells no shopper.
        steady = _steady_columns(table, others, baskets)
        if named and steady != named:
            raise InputError(
                f"Some {baskets.layout.columns[0]} has rows of different {named[0]}. Give every "
                "order an id of its own, and the same person in all its rows."
            )
        table = table.select(steady).take(rows)
    roles = suggest_roles(table) if named is None else {}
    people = find_people(table, roles, person) if others else None
    if people is not None:
        baskets = replace(baskets, person=np.where(people.is_blank, NOBODY, people.of_row))
    return replace(baskets, source=None), who_was_counted(people, "basket")


def _steady_columns(table: Table, names: list[str], baskets: Baskets) -> list[str]:
    assert baskets.source is not None
    one_row = baskets.source[1][table[baskets.layout.columns[0]].codes]
    codes = {name: identity(table[name]).codes for name in names}
    return [name for name in names if (codes[name] == codes[name][one_row]).all()]


def per_person_epsilon(baskets: Baskets, epsilon: float) -> str:
    """What a guarantee for each basket comes to for whoever has the most."""
    assert baskets.person is not None
    most = int(np.bincount(baskets.person - NOBODY).max())
    return f"Somebody may have {counted(most, 'basket')}, and so an ε of {most * epsilon:g}."
