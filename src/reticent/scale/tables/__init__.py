"""``anonymize`` and its audit for a large table. Every search and check is the in-memory one."""

from collections.abc import Mapping

from reticent.formats.table import Table
from reticent.scale.sources import is_large
from reticent.tables.steward import Source


def source_of(tables: Mapping[str, Table], person: str | None) -> Source:
    if not any(map(is_large, tables.values())):
        return Source.of(tables, person)
    from reticent.scale.tables.people import LargeSource

    return LargeSource.of(tables, person)
