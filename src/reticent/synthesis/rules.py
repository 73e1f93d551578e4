"""What no synthetic row may be: ``age<16 & marital=Married|Widowed``."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reticent.core.arrays import Bools
from reticent.io.table import Table
from reticent.privacy.conditions import Condition

_OPTION = "``never``"


@dataclass(frozen=True)
class Rule:
    """Conditions that never hold together."""

    text: str
    conditions: Sequence[Condition]

    @classmethod
    def parse(cls, text: str) -> "Rule":
        return cls(text, [Condition.from_text(part, _OPTION) for part in text.split(" & ")])

    def is_about(self, names: Sequence[str]) -> bool:
        known = {name.casefold() for name in names}
        return all(condition.column.casefold() in known for condition in self.conditions)

    def broken_by(self, table: Table) -> Bools:
        passed = [
            condition.passes(table[table.find_one(condition.column, _OPTION)])
            for condition in self.conditions
        ]
        return np.asarray(np.logical_and.reduce(passed))
