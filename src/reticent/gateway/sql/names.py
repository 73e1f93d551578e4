"""What the names in a query stand for. All of it comes from the policy."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from sqlglot import exp

from reticent.core.errors import UsageError, suggest
from reticent.gateway.fields import Field
from reticent.gateway.schema import Place
from reticent.gateway.sql.nodes import Node
from reticent.privacy.budget import Refused


@dataclass(frozen=True)
class Key:
    """A column that links tables. A query may join, group and count by it, and never sees it."""

    name: str
    #: Two keys hold the same values if they have the same family.
    family: Place
    #: Whether each value belongs to one person.
    private: bool
    #: Whether it tells each row's person, and so is never NULL.
    is_person: bool

    @property
    def node(self) -> Node:
        return Node("column", "text", value=self.name)


@dataclass(frozen=True)
class Binding:
    """A table or subquery in FROM. Its columns are listed by their names in folded case."""

    alias: str
    fields: Mapping[str, Field]
    keys: Mapping[str, Key]
    #: The keys that USING has merged with an earlier table's.
    merged: frozenset[str] = field(default_factory=frozenset)

    def optional(self) -> "Binding":
        """As the right side of a LEFT JOIN."""
        return replace(
            self, keys={n: replace(key, is_person=False) for n, key in self.keys.items()}
        )


@dataclass(frozen=True)
class Names:
    bindings: tuple[Binding, ...]
    purpose: str

    def field(self, column: Any) -> Field:
        """A forbidden column and one that does not exist get the same refusal."""
        holder = self._holder(column)
        if holder and (found := holder.fields.get(column.name.casefold())):
            return found
        raise Refused(
            f"The policy opens no column '{column.name}' to you for the purpose {self.purpose}."
            + suggest(column.name, (name for binding in self.bindings for name in binding.fields))
        )

    def is_open(self, column: Any) -> bool:
        holder = self._holder(column) if type(column) is exp.Column else None
        return bool(holder and column.name.casefold() in holder.fields)

    def has_field(self, name: str) -> bool:
        return any(name in binding.fields for binding in self.bindings)

    def key(self, tree: Any) -> Key | None:
        tree = tree.unnest() if type(tree) is exp.Paren else tree
        if type(tree) is not exp.Column or type(tree.this) is not exp.Identifier:
            return None
        if tree.table and not self.has_table(tree.table):
            return None
        holder = self._holder(tree)
        return holder.keys.get(tree.name.casefold()) if holder else None

    def has_table(self, alias: str) -> bool:
        return any(binding.alias == alias.casefold() for binding in self.bindings)

    def _holder(self, column: Any) -> Binding | None:
        name, table = column.name.casefold(), column.table.casefold()
        if table and not self.has_table(table):
            raise UsageError(f"The query has no table '{column.table}' at that place.")
        holders = [
            binding
            for binding in self.bindings
            if (name in binding.fields or name in binding.keys)
            and (binding.alias == table if table else name not in binding.merged)
        ]
        if len(holders) > 1:
            example = f"{holders[0].alias}.{column.name}"
            raise UsageError(f"Two tables have '{column.name}'. Say which, as in {example}.")
        return holders[0] if holders else None
