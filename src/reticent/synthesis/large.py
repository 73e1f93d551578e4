"""Synthesis from a table that is not in memory, into one that is not either."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.randomness import Randomness
from reticent.engine.survey import loaded
from reticent.engine.table import LargeTable
from reticent.io.table import Table
from reticent.privacy.people import People
from reticent.synthesis.rows import Source
from reticent.tables.generalize.treatment import PERSON
from reticent.tables.large.people import LargePeople, capped

#: What drawing takes for each cell.
_CELL_BYTES = 200


@dataclass(frozen=True)
class LargeSource(Source):
    """``people`` is empty, or None where no column tells them."""

    table: LargeTable
    #: The people, if some have several rows.
    repeated: LargePeople | None = None

    @classmethod
    def of(cls, source: Source, repeated: People | None) -> "LargeSource":
        # A batch by itself might take a column of codes for numbers.
        columns = [c.described(replace(c.entry, type=c.kind)) for c in source.table.columns]
        table = source.table.with_columns(columns)
        assert isinstance(table, LargeTable) and isinstance(repeated, LargePeople | None)
        return cls(
            **{**vars(source), "table": table if repeated else table.kept()}, repeated=repeated
        )

    def people_by_rows(self, count: Callable[[Ints], Ints]) -> Iterable[Ints]:
        if self.repeated is None:
            return [count(np.ones(1, np.int64)) * len(self.table)]
        sizes = self.repeated.table.select([PERSON]).counted()
        return sizes.gather(lambda piece: count(np.asarray(piece.weights)))

    def capped(self, most: int, randomness: Randomness) -> Self:
        if self.repeated is None:
            return self
        return replace(self, table=capped(self.table, self.repeated, most, randomness))


def drawn_in_parts(beside: Table, rows: int, width: int, draw: Callable[[int], Table]) -> Table:
    """So many rows, a few at a time, into the engine that holds another table."""
    assert isinstance(beside, LargeTable)
    size = beside.engine.memory.rows_alone(_CELL_BYTES * (width + 1))
    count = -(-rows // size)

    def parts() -> Iterator[Table]:
        for number in range(count):
            yield draw((rows + number) // count)

    return loaded(beside.engine, parts())
