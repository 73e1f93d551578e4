"""What must hold of projections, as their recipient reads them. Shares no logic with the search.

Only the target links them. So whoever knows a person can rule out classes, one projection at a
time, and at best learns the person's class. The models must therefore hold within each class.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reticent.io.table import Table
from reticent.tables.verify import Terms, group_table


def projection_terms(terms: Terms, table: Table, target: str) -> Terms:
    """What must hold in one projection, where the target counts as a quasi-identifier."""
    quasi = [name for name in terms.quasi if name in table.names]
    models = [model for model in terms.models if target not in model.columns]
    return replace(terms, quasi=[*quasi, target], models=models)


def least_classes(terms: Terms, target: str) -> float:
    """How many classes must stay open to whoever knows a person's groups."""
    asked = (m.least_values for m in terms.models if m.counts_only and m.protected == target)
    return max(asked, default=0)


def join_breaches(tables: Sequence[Table], terms: Terms, target: str) -> list[str]:
    """What is wrong with the projections taken together."""
    faults = []
    names = [name for table in tables for name in table.names if name != target]
    if len(set(names)) < len(names):
        faults.append(f"Two projections share a column besides {target}, which links their rows.")
    totals = [(t[target].values, np.bincount(t[target].codes).tolist()) for t in tables]
    if any(total != totals[0] for total in totals):
        faults.append("The projections differ in their class counts, which tells who is left out.")
    if len(common := classes_everywhere(tables, terms, target)) < least_classes(terms, target):
        faults.append(
            f"Only {len(common)} of the values of {target} are in every group, so a join may rule "
            "out the others."
        )
    return faults


def classes_everywhere(tables: Sequence[Table], terms: Terms, target: str) -> set[str]:
    found = []
    for table in tables:
        groups = group_table(table, [name for name in terms.quasi if name in table.names], [target])
        column = groups.table[target]
        held = np.bincount(column.codes) == len(groups)
        found.append({column.values[n].casefold() for n in np.flatnonzero(held & ~column.missing)})
    return set.intersection(*found)
