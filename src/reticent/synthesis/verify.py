"""Check synthetic tables as their recipient reads them, with none of the sampler's logic.

Differential privacy cannot be seen in the output. The budget, the rules and the keys can.
"""

import math
import operator
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from reticent.io.table import Column, Table
from reticent.privacy.conditions import Condition
from reticent.privacy.noise.gaussian import epsilon_for


def breaches(tables: Mapping[str, Table], terms: Mapping[str, Any]) -> list[str]:
    """``terms`` is the manifest's. Tables are by file, with the table of people first."""
    found = []
    if epsilon_for(math.fsum(terms["rho"].values()), terms["delta"] / 2) > terms["epsilon"]:
        found.append("More was spent than epsilon allows.")
    first = next(iter(tables))
    for file, table in tables.items():
        stated = terms["tables"][file]
        columns = {column.name.casefold(): column for column in table.columns}
        if file != first:
            ids = tables[first][terms["tables"][first]["key"]].texts()
            row_of = {key: row for row, key in enumerate(ids)}
            owners = [row_of.get(key, -1) for key in table[stated["key"]].texts()]
            if -1 in owners or len(row_of) < len(ids):
                found.append(f"A row of {file} does not belong to exactly one person.")
                continue
            if max(Counter(owners).values(), default=0) > stated["max_rows"]:
                found.append(f"A person has more rows in {file} than the cap.")
            theirs = tables[first].take(np.array(owners, np.int64)).columns
            columns = {column.name.casefold(): column for column in theirs} | columns
        for earlier, later in stated["orders"]:
            days = (columns[name.casefold()].read_as("date").numbers for name in (earlier, later))
            if any(map(operator.gt, *days)):
                found.append(f"In a row of {file}, {later} is before {earlier}.")
        found += [
            f"A row of {file} breaks rule {number}."
            for number, rule in enumerate(terms["never"], 1)
            if _is_broken(
                [Condition.from_text(part, "A rule") for part in rule.split(" & ")], columns
            )
        ]
    return found


def _is_broken(conditions: Sequence[Condition], columns: Mapping[str, Column]) -> bool:
    if not all(condition.column.casefold() in columns for condition in conditions):
        return False
    holds = (condition.passes(columns[condition.column.casefold()]) for condition in conditions)
    return any(map(all, zip(*holds, strict=True)))
