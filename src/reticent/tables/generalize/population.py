"""k-map and delta-presence: models about the population that a table's people come from."""

from dataclasses import dataclass
from typing import Any

from reticent.core.errors import InputError, UsageError
from reticent.io.table import Table
from reticent.io.tables import read_table
from reticent.privacy.models import DeltaPresence, KMap, Model


@dataclass(frozen=True)
class Population:
    #: One row a person, the table's own people among them.
    table: Table
    k: int | None
    delta: float | None

    @classmethod
    def read(
        cls, source: Any, k: int | None, delta: float | None, encoding: str | None, read: Any
    ) -> "Population | None":
        if (source is None) != (k is None and delta is None):
            raise UsageError(
                "``k_map`` and ``delta_presence`` count people in ``population``. Pass it with at "
                "least one of them."
            )
        if source is None:
            return None
        table = read_table(source, encoding, read)
        table.require_rows("``population``")
        return cls(table, k, delta)

    @property
    def models(self) -> list[Model]:
        models: list[Model] = [KMap(self.k)] if self.k else []
        return [*models, DeltaPresence(self.delta)] if self.delta else models

    def columns(self, names: list[str]) -> Table:
        """Its columns with these names, in any letter case."""
        spelled = {name.casefold(): name for name in self.table.names}
        if lacking := [name for name in names if name.casefold() not in spelled]:
            raise InputError(
                f"``population`` needs every quasi-identifier, and lacks {lacking[0]}."
            )
        return self.table.select(spelled[name.casefold()] for name in names).renamed(names)
