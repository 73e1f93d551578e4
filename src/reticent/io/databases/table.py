"""A table of any database, as every command reads it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal

from reticent.io.databases.keys import Equality

#: What a column holds, by the name of its SQL type. Any other holds texts.
_KINDS = {
    "integer": r"u?(tiny|small|big|huge)?int(eger|\d+)?",
    "number": r"(float|double|real|numeric|decimal|money).*",
    "date": r"(date|timestamp).*",
    "boolean": r"bool(ean)?",
}


class DatabaseTable(ABC):
    names: Sequence[str]
    #: The name of each column's SQL type.
    types: Sequence[str]
    engine: Literal["duckdb", "postgres", "sqlite"]
    #: Whether its SQL has floor, ceil, trunc and sign.
    has_rounding = True

    def kind(self, name: str) -> str:
        declared = self.types[self.names.index(name)].lower()
        return next((kind for kind, form in _KINDS.items() if re.fullmatch(form, declared)), "text")

    @abstractmethod
    def fetch(self, names: Sequence[str]) -> list[Any]:
        """Whole columns as Arrow arrays, from one read. No value can make that fail.

        What Arrow holds exactly keeps its type. The rest comes as text, and bytes in hexadecimal.
        """

    @abstractmethod
    def reference(self, name: str) -> str:
        """A column in SQL."""

    @abstractmethod
    def exact(self, name: str) -> str:
        """SQL for a column as ``fetch`` gives it, whose texts are equal only if their bytes are."""

    @abstractmethod
    def grouped(
        self, keys: Sequence[str], totals: Sequence[str], where: str, apart: str | None
    ) -> list[Any]:
        """The rows that pass, grouped by SQL: their counts, keys and totals as Arrow arrays.

        ``apart`` is a column among the keys, by which the work may be shared out.
        """

    @abstractmethod
    def equality(self, name: str) -> Equality: ...


def grouping(relation: str, keys: Sequence[str], totals: Sequence[str], where: str) -> str:
    cells = (f"{cell} AS reticent_{n}" for n, cell in enumerate(["count(*)", *keys, *totals]))
    sql = f"SELECT {', '.join(cells)} FROM {relation} WHERE {where}"
    return f"{sql} GROUP BY {', '.join(str(n + 2) for n in range(len(keys)))}" if keys else sql


def spelled_alike(column: str) -> str:
    """SQL that gives one spelling to all of a column's texts that the database holds equal."""
    return f"min({column}) OVER (PARTITION BY {column})"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
