"""What one column's values are sorted into: ranges of numbers or days, and then labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.io.table import Column, Kind

#: Stands for every label that was too rare to be shown.
OTHER = "*"


@dataclass(frozen=True)
class Cells:
    """All of it is public, or was measured with noise."""

    name: str
    kind: Kind
    labels: Sequence[str]
    #: Range ``i`` holds the whole steps from ``edges[i]`` up to, but without, ``edges[i + 1]``.
    edges: Sequence[int] = ()
    #: A step is a day, or a number's last decimal place.
    decimals: int = 0

    @property
    def ranges(self) -> int:
        return max(len(self.edges) - 1, 0)

    def __len__(self) -> int:
        return self.ranges + len(self.labels)

    def numbers(self, cells: Ints, generator: np.random.Generator) -> Floats:
        """A random number in each row's range; NaN for a label."""
        numbers = np.full(len(cells), np.nan)
        if self.ranges:
            edges, ranged = np.array(self.edges), cells < self.ranges
            steps = generator.integers(edges[cells[ranged]], edges[cells[ranged] + 1])
            numbers[ranged] = steps / 10**self.decimals
        return numbers

    def column(self, cells: Ints, numbers: Floats) -> Column:
        values, codes = np.unique(numbers, return_inverse=True)
        if self.kind == "date":
            days = values[~np.isnan(values)].astype(np.int64).astype("datetime64[D]")
            texts = [*days.astype(str).tolist(), ""]
        else:
            texts = Column.from_numbers("", values, self.decimals).texts()
        labelled = cells.astype(np.int64) - self.ranges
        codes = np.where(labelled < 0, codes, len(texts) + labelled)
        return Column.from_codes(self.name, [*texts, *self.labels], codes).read_as(self.kind)
