"""What every mask is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.errors import GuaranteeError
from reticent.core.findings import counted
from reticent.core.randomness import Randomness
from reticent.io.table import Column, Table
from reticent.privacy.people import People
from reticent.privacy.roles import Suggestion


@dataclass(frozen=True)
class Job:
    """A mask returns a column for each of ``masked``, with every row still in its place."""

    table: Table
    masked: Sequence[str]
    kept: Sequence[str]
    #: The method's own options as plain data, with shares as fractions.
    options: Mapping[str, Any]
    randomness: Randomness
    #: None where each row is a person of its own.
    people: People | None
    #: What the columns look like, but for masked numbers and dates.
    roles: Mapping[str, Suggestion]

    @property
    def columns(self) -> list[Column]:
        return [self.table[name] for name in self.masked]

    @property
    def kept_columns(self) -> list[Column]:
        return [self.table[name] for name in self.kept]

    @property
    def person_of_row(self) -> Ints:
        return self.people.of_row if self.people else np.arange(len(self.table))

    @property
    def group_size(self) -> int:
        """How many different values of ``person_of_row`` a group needs, to hold k people."""
        return self.people.enough_for(self.options["k"]) if self.people else int(self.options["k"])

    def require_people(self, k: int) -> None:
        people = self.people.count if self.people else len(self.table)
        if people < k:
            raise GuaranteeError(
                f"The table holds {counted(people, 'person', 'people')}, too few for groups of "
                f"{k}. Lower ``k``, or add rows."
            )

    @property
    def column_groups(self) -> list[list[str]]:
        """The sets of columns that are masked together. Those in no ``--group`` form the last."""
        groups = [list(group) for group in self.options.get("group") or ()]
        rest = [name for name in self.masked if not any(name in group for group in groups)]
        return [*groups, rest] if rest else groups
