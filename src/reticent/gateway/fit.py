"""How the sources fit a policy. It looks at whole columns, so it is for the steward alone."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.findings import Note, counted, percent
from reticent.gateway.fields import Field
from reticent.gateway.policy import Policy
from reticent.gateway.rows import Rows
from reticent.gateway.schema import Table
from reticent.gateway.sources import Reader, opened
from reticent.gateway.sql.demand import Demand, column_named
from reticent.gateway.sql.nodes import Node
from reticent.gateway.sql.reduction import reduced
from reticent.gateway.store import Store
from reticent.gateway.values import is_null, places

_MENDS = {"number": "'unit' and 'decimal'", "date": "'dates', and 'years' in 'read'"}
#: A cap on rows that drops a larger share of them is worth a warning.
_NOTABLE_LOSS = 0.05


def misfits(policy: Policy) -> list[Note]:
    """Read all that the policy names, so that the steward is the first to meet its faults."""
    store, warnings = Store(), []
    for table in policy.schema.tables.values():
        warnings += [*_cells(policy, table), *_rows(policy, store, table)]
    purposes = {purpose for analyst in policy.analysts.values() for purpose in analyst.purposes}
    for purpose in sorted(purposes - set(policy.consent.not_needed_for)) if policy.consent else ():
        unmatched, refusals = store.unmatched_consent(policy, purpose)
        if unmatched:
            warnings.append(
                f"{counted(unmatched, 'consent row')} for {purpose} matched nobody, {refusals:,} "
                "of them a no. A withdrawal under a misspelled id does not hold. Check them."
            )
    return [Note(words, "warning") for words in dict.fromkeys(warnings)]


def repeated_keys(policy: Policy, store: Store, table: Table) -> Iterator[str]:
    for place in filter(policy.schema.is_unique, policy.schema.keys(table)):
        codes = store.keys(policy, place).codes
        if repeats := int(np.count_nonzero(np.bincount(codes[codes >= 0]) > 1)):
            yield (
                f"A link refers to {place}, which is no key: {counted(repeats, 'value')} of it "
                "repeat. A join would use one row of each, and no row that leads to two people "
                "counts."
            )


def _cells(policy: Policy, table: Table) -> Iterator[str]:
    """The columns with cells that answers take as NULL, or as not listed."""
    named = [*table.open_fields, table.collected_field]
    fields = [field for field in named if field and (field.kind != "text" or field.categories)]
    if not fields:
        return
    with opened(table.source) as reader:
        suspects = list(_suspects(reader, fields))
    for field, rows in zip(fields, suspects, strict=True):
        values = rows.values("value")
        if field.kind == "text":
            lost = places(values, field.categories or ()) < 0
            fault = "none of its categories. Groups show them under NULL. Check the list"
        else:
            lost, mend = is_null(values), _MENDS.get(field.kind, "the type")
            fault = f"no {field.kind}. They count as NULL. Check the cells and {mend}"
        name = f"{table.name}.{field.name}" if len(policy.schema.tables) > 1 else field.name
        if count := _size(rows.take(lost & ~is_null(rows.values("cell")))):
            yield f"'{name}' has {counted(count, 'cell')} with {fault}."


def _suspects(reader: Reader, fields: Sequence[Field]) -> Iterator[Rows]:
    """For each field, at least the cells that may not fit: as they are read, and as spelled."""
    spelled = [Field(field.name, "text", missing=field.missing) for field in fields]
    for value, cell in zip(fields, spelled, strict=True):
        if reader.source.engine == "file":
            columns: Any = dict(zip(["value", "cell"], reader.read([value, cell]), strict=True))
            yield Rows({}, columns, None, len(columns["cell"]), np.arange(len(columns["cell"])))
            continue
        is_lost = Node("is_null", "boolean", (Node("column", value.kind, value="value"),))
        tests = () if value.kind == "text" else (is_lost,)
        demand = Demand((column_named("value"), column_named("cell")), tests)
        yield reduced(demand, reader, {"value": value, "cell": cell}, [], None)


def _size(rows: Rows) -> int:
    return len(rows) if rows.counts is None else int(rows.counts.sum())


def rows_by_person(policy: Policy, store: Store, table: Table) -> tuple[Ints, int] | None:
    """How many rows each person has, and how many are nobody's. None if no row has a person."""
    if not (table.person or table.parents):
        return None
    if table.source.engine == "file":
        owners, counts = store.owners(policy, table), None
    else:
        rows = store.merged(policy, table, {}, {}, partial(reduced, Demand()))
        owners, counts = rows.owners, rows.counts
    assert owners is not None
    sizes = np.bincount(owners.codes + 1, counts, 1).astype(np.int64)
    return sizes[1:], int(sizes[0])


def _rows(policy: Policy, store: Store, table: Table) -> Iterator[str]:
    yield from repeated_keys(policy, store, table)
    if (found := rows_by_person(policy, store, table)) is None:
        return
    sizes, nobodys = found
    if nobodys:
        yield f"{table.name} has {counted(nobodys, 'row')} with no one person, which never count."
    if table.rows_per_person < math.inf and sizes.any():
        lost = float((sizes - table.rows_per_person).clip(0).sum() / sizes.sum())
        if lost > _NOTABLE_LOSS:
            yield (
                f"'rows_per_person' drops {percent(lost)} of the rows of {table.name} from every "
                "answer. Raise it, or take it out so that each answer finds its own bound."
            )
