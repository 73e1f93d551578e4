"""``anonymize`` and its audit for a large table. Every search and check is the in-memory one."""

from collections.abc import Mapping

from reticent.engine.sources import is_large
from reticent.io.table import Table
from reticent.tables.generalize.protect import Protection
from reticent.tables.generalize.source import Source


def source_of(
    tables: Mapping[str, Table], person: str | None, links: Mapping[str, str] | None = None
) -> Source:
    if not any(map(is_large, tables.values())):
        return Source.of(tables, person, links)
    from reticent.tables.large.people import LargeSource

    return LargeSource.of(tables, person, links)


def protection_of(source: Source) -> type[Protection]:
    if not is_large(source.table):
        return Protection
    from reticent.tables.large.protect import LargeProtection

    return LargeProtection
