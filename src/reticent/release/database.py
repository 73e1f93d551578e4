"""A PostgreSQL table in place of ``-o``'s file."""

from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager
from typing import Any

import pyarrow as pa

from reticent.core.manifest import Manifest
from reticent.io.databases import postgres_tables
from reticent.io.databases.postgres import Address
from reticent.io.table import Table

_BATCH_CELLS = 2_000_000


def writing_table(
    address: Address,
    table: Table,
    manifest: Manifest | None,
    *,
    force: bool,
    touched: Collection[str],
    private: bool,
) -> AbstractContextManager[None]:
    as_text = [c.name for c in table.columns if c.origin and c.origin.is_text]
    return postgres_tables.writing(
        address,
        table.names,
        _batches(table),
        manifest,
        force=force,
        touched=touched,
        as_text=as_text,
        private=private,
    )


def _batches(table: Table) -> Iterator[Any]:
    step = _BATCH_CELLS // len(table.columns)
    for part in table.parts():
        for start in range(0, len(part), step):
            cells = [column.cells(slice(start, start + step)) for column in part.columns]
            yield pa.record_batch(cells, names=table.names)
