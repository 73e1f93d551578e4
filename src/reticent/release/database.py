"""A PostgreSQL table in place of ``-o``'s file."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import Any

import pyarrow as pa

from reticent.core.errors import UsageError
from reticent.core.findings import counted
from reticent.core.publish import Output, publish
from reticent.engine.sources import is_large
from reticent.io.databases import postgres_tables
from reticent.io.databases.postgres import Address
from reticent.io.table import Table
from reticent.release.identity import identity
from reticent.release.results import Product, Release

_BATCH_CELLS = 2_000_000
_IN_ITS_COMMENT = "In the table's comment, with its manifest."
_NOT_A_TABLE = "This result cannot be written as one table of a database. Give a file or folder."


def check_table(kind: type[Product], address: Address, force: bool, inputs: Iterable[Any]) -> None:
    """Refuse, before the work, what ``save_table`` would."""
    if not kind.to_database:
        raise UsageError(_NOT_A_TABLE)
    tables = [source for source in map(Address.parse, inputs) if source]
    postgres_tables.check_target(address, force=force, inputs=tables)


def save_table(
    product: Product, address: Address, *, force: bool, files: Sequence[Output] = ()
) -> None:
    """Write the rows and their manifest in one transaction, which ends once the files are there."""
    table = product.data
    if not (product.to_database and isinstance(table, Table)):
        raise UsageError(_NOT_A_TABLE)
    with postgres_tables.writing(
        address,
        table.names,
        _batches(table),
        product.manifest if isinstance(product, Release) else None,
        force=force,
        touched=product.relations,
        as_text=[c.name for c in table.columns if c.origin and c.origin.is_text],
        private=product.private,
    ):
        size = counted(len(table), "row")
        product.identify = lambda: identity(str(address), size, date.today(), _IN_ITS_COMMENT)
        publish(files, force=force, inputs=product.inputs)


def _batches(table: Any) -> Iterator[Any]:
    step = _BATCH_CELLS // len(table.columns)
    for part in (piece.table() for piece in table.pieces()) if is_large(table) else [table]:
        for start in range(0, len(part), step):
            cells = [column.cells(slice(start, start + step)) for column in part.columns]
            yield pa.record_batch(cells, names=table.names)
