"""A test of one column, as a user types it: COLUMN=A|B, or with != < <= > >=."""

import operator
import re
from dataclasses import dataclass

import numpy as np

from reticent.core.arrays import Bools
from reticent.core.errors import InputError, UsageError
from reticent.io.table import Column
from reticent.privacy.domains import folded

_CONDITION = re.compile(r"([^<>=!]+)(!=|<=|>=|==?|<|>)(.*)", re.DOTALL)
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class Condition:
    #: The option that gave it, for messages.
    option: str
    column: str
    relation: str
    value: str

    @classmethod
    def from_text(cls, text: str, option: str) -> "Condition":
        if not (match := _CONDITION.fullmatch(text)):
            raise UsageError(f"{option} takes COLUMN=VALUE, or != < <= > >=; not '{text}'.")
        column, relation, value = (part.strip() for part in match.groups())
        if relation in _ORDER and Column.from_texts("", [value]).kind == "text":
            raise UsageError(f"{option}: in '{text}', {relation} needs a number or an ISO date.")
        return cls(option, column, relation, value)

    def passes(self, column: Column) -> Bools:
        """A missing value passes only a test for ``?``."""
        wanted = Column.from_texts("", [value.strip() for value in self.value.split("|")])
        # Whether a row passes must not depend on what the other rows hold.
        measured = column.read_as(wanted.kind)
        if self.relation in _ORDER:
            if measured.missing.all() and not column.missing.all():
                raise InputError(
                    f"{self.option} compares {column.name}, which must hold a {wanted.kind}."
                )
            return np.asarray(_ORDER[self.relation](measured.numbers, wanted.numbers[0]))
        texts = set(map(folded, wanted.values))
        equal = np.array([folded(value) in texts for value in column.values], bool)
        if wanted.kind != "text":
            equal |= np.isin(measured.value_numbers, wanted.value_numbers)
        return np.asarray(
            (~equal & ~column.blank if self.relation == "!=" else equal)[column.codes]
        )
