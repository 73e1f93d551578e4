"""How to generalize, and what comes of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.io.table import Column, Table
from reticent.privacy.hierarchy import Hierarchy
from reticent.privacy.models import Model
from reticent.privacy.schemes import Scheme, build_hierarchy
from reticent.tables.generalize.labels import Labelled, concatenate
from reticent.tables.generalize.search.heuristics import Search

Method = Literal["local", "global", "mondrian"]
#: Cells may also be blanked whole, and with a target, a table may be split into several.
AnyMethod = Literal[Method, "suppress", "decompose"]
Metric = Literal["loss", "discernibility"]

#: The column that tells people apart while a table is worked on. No file can have this name.
PERSON = "\0person"


@dataclass(frozen=True)
class Treatment:
    """How to generalize, whichever rows it is applied to."""

    method: AnyMethod
    #: One for each quasi-identifier.
    schemes: Mapping[str, Scheme]
    models: Sequence[Model]
    weights: Mapping[str, float] = field(default_factory=dict)
    metric: Metric = "loss"
    time_limit: float | None = None
    #: Whether a person's rows must share a group, because something released links them.
    linked: bool = False
    #: For ``global``, levels to keep to if they still work.
    levels: Mapping[str, int] = field(default_factory=dict)
    #: The least level of some columns.
    floors: Mapping[str, int] = field(default_factory=dict)
    #: Gives up some loss for time, where many alternatives are compared.
    quick: bool = False
    #: The column whose classifiers must stay accurate, in place of keeping loss low.
    target: str | None = None
    search: Search | None = None
    #: For some of a table's rows: the whole one's people by value, for each relative model.
    whole: Mapping[Model, Column] = field(default_factory=dict)

    @property
    def checked_columns(self) -> list[str]:
        return list(dict.fromkeys(name for model in self.models for name in model.columns))

    def hierarchies(self, table: Table) -> dict[str, Hierarchy]:
        trees = {
            name: build_hierarchy(scheme, table[name]) for name, scheme in self.schemes.items()
        }
        if self.method == "suppress":
            return {name: tree.topped_by_any() for name, tree in trees.items()}
        return trees

    def posed_columns(self, table: Table) -> list[str]:
        """The columns that a search sees."""
        others = filter(None, [person_column(table), self.target])
        return list(dict.fromkeys([*self.schemes, *self.checked_columns, *others]))


@dataclass(frozen=True)
class Generalized:
    #: The table's rows that are released.
    rows: Ints
    #: Each quasi-identifier's cells for those rows.
    columns: Mapping[str, Labelled]
    facts: Mapping[str, Any]

    def take(self, chosen: Bools) -> "Generalized":
        columns = {
            n: replace(cells, codes=cells.codes[chosen]) for n, cells in self.columns.items()
        }
        return Generalized(self.rows[chosen], columns, self.facts)


def combine(parts: Sequence[tuple[Ints, Generalized]], quasi: Sequence[str]) -> Generalized:
    """One result from those for some rows each. A column that a part lacks is blank there."""

    def cells(part: Generalized, name: str) -> Labelled:
        blank = Labelled([""], np.zeros(len(part.rows), np.int32), np.zeros(1), {})
        return part.columns.get(name, blank)

    facts = dict(max(parts, key=lambda part: len(part[0]))[1].facts)
    if "optimal" in facts:
        facts["optimal"] = len(parts) == 1 and facts["optimal"]
    return Generalized(
        np.concatenate([rows[part.rows] for rows, part in parts]),
        {name: concatenate([cells(part, name) for _, part in parts]) for name in quasi},
        facts,
    )


def person_column(table: Table) -> str | None:
    return PERSON if PERSON in table.names else None


def with_people(table: Table, of_row: Ints | Floats) -> Table:
    """NaN is a blank id, which counts as nobody."""
    column = Column.from_numbers(PERSON, of_row.astype(np.float64)).coded
    return table.with_columns([*table.columns, column])
