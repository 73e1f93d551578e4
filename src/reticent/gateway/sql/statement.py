"""A whole SELECT: the part that reads rows, and the part that only rearranges the answer."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from reticent.gateway.fields import Field
from reticent.gateway.sql.nodes import Node, Ordering
from reticent.gateway.sql.relations import Relation


@dataclass(frozen=True)
class Statement:
    relation: Relation
    #: What is known of each column, by the name that the nodes give it.
    fields: Mapping[str, Field]
    outputs: Mapping[str, Node]
    where: Node | None
    keys: tuple[Node, ...]
    #: The keys of each kind of total: several with ROLLUP.
    sets: tuple[tuple[Node, ...], ...]
    having: Node | None
    order: tuple[Ordering, ...]
    limit: slice

    @property
    def results(self) -> list[Node]:
        """The expressions over keys and aggregates."""
        ordered = (ordering.node for ordering in self.order)
        return [*self.outputs.values(), *filter(None, [self.having]), *ordered]

    @property
    def aggregates(self) -> list[Node]:
        return sorted({call for node in self.results for call in node.aggregates}, key=Node.sql)

    @property
    def columns(self) -> list[str]:
        nodes = [*self.aggregates, *self.keys, *filter(None, [self.where])]
        return sorted({name for node in nodes for name in node.columns})

    @property
    def names_people(self) -> bool:
        """Whether some key is a column that tells people apart."""
        return any(key.op == "column" and self.fields[key.value].is_id for key in self.keys)

    @property
    def parts(self) -> list["Statement"]:
        """A statement for each grouping set."""
        return [replace(self, keys=keys, sets=(keys,)) for keys in self.sets]

    def sql(self, literals: bool = True) -> str:
        """What is asked of the rows. Names, order and HAVING are no part of that."""
        listed = ", ".join(node.sql(literals) for node in [*self.keys, *self.aggregates])
        return f"SELECT {listed} {self._groups_sql(literals)}"

    def grouping_sql(self) -> str:
        """The same for statements whose groups hold the same rows. Retention has a say in that."""
        expiring = [name for name in self.columns if self.fields[name].days]
        return f"{self._groups_sql(True)} {expiring}"

    def _groups_sql(self, literals: bool) -> str:
        text = f"FROM {self.relation.sql(literals)}"
        if self.where:
            text += f" WHERE {self.where.sql(literals)}"
        if self.keys:
            text += f" GROUP BY {', '.join(key.sql(literals) for key in self.keys)}"
        return text
