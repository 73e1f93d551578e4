"""``learn --k``: whose each row is, the tree, its check, and what it guarantees."""

from dataclasses import dataclass, replace

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.errors import GuaranteeError, UsageError
from reticent.core.findings import Note, Section, counted
from reticent.core.manifest import Guarantee, Manifest
from reticent.core.mentions import as_flag, spelled
from reticent.io.table import Table, group_codes
from reticent.mining.anonymous import fewest_described, one_spelling, person_weights
from reticent.mining.attributes import Examples
from reticent.mining.fitting import FitPlan
from reticent.mining.model import Model
from reticent.privacy.people import People, find_people, person_columns
from reticent.release.results import guarantee_section
from reticent.tables.generalize.source import Source


def _enough(k: int, people: People | None) -> int:
    return people.enough_for(k) if people else k


@dataclass(frozen=True)
class Anonymity:
    k: int
    #: The rows to learn from, without the columns that tell people apart, and whose each is.
    table: Table
    person: Ints
    notes: list[str]
    people: People | None

    @classmethod
    def of(cls, table: Table, target: str, k: int, person: str | None) -> "Anonymity":
        """A model names its classes, so those of under k people are left out."""
        source = Source(table)
        target = source.find_one(target, "``target``") or target
        named = person_columns(table, person) or []
        if target in named:
            raise UsageError("``person`` and ``target`` must be different columns.")
        roles = {name: role for name, role in source.roles.items() if name != target}
        people, notes = find_people(table, roles, person), []
        owner = people.of_row if people else np.arange(len(table))
        if people:
            notes.append("Each person weighs the same, however many rows they have.")
        hidden = [*named, *(people.columns if people else ())]
        table = table.with_columns([one_spelling(c) for c in table.columns if c.name not in hidden])
        column = table[target]
        pairs = group_codes([column.codes, owner], len(table))[1]
        rare = (np.bincount(column.codes[pairs]) < _enough(k, people)) & ~column.missing
        if not len(rows := np.flatnonzero(~(rare | column.missing)[column.codes])):
            raise GuaranteeError(f"No value of {target} is held by {k} people. Lower ``k``.")
        if rare.any():
            classes = counted(int(rare.sum()), "class", "classes")
            notes.append(f"Left out, as held by fewer than {k} people: {classes} of {target}.")
        return cls(k, table.take(rows), owner[rows], notes, people)

    def applied(self, plan: FitPlan) -> FitPlan:
        rows = plan.rows
        if not isinstance(rows, Examples) or any(c.spread is not None for c in rows.evidence):
            raise UsageError("``k`` counts people in exact rows, and these are generalized.")
        guarantee = spelled(self.guarantee, as_flag)
        about = {"k": self.k, "guarantee": guarantee.statement, "attacker": guarantee.attacker}
        about = {**plan.about, **about, "not_covered": list(guarantee.not_covered)}
        weighted = replace(rows, weights=person_weights(self.person))
        return replace(plan, rows=weighted, about=about, k=_enough(self.k, self.people))

    def checked(self, model: Model) -> int:
        """The fewest people that any part of the model describes."""
        blank = _enough(0, self.people)
        if (fewest := fewest_described(model, self.table, self.person) - blank) < self.k:
            raise GuaranteeError(
                "The tree failed its check, so nothing was released. This is a fault in Reticent: "
                "please report it."
            )
        return fewest

    @property
    def guarantee(self) -> Guarantee:
        people = counted(self.k, "person", "people")
        return Guarantee(
            "checked",
            f"The rows in every node, and so in every difference of nodes, belong to at least "
            f"{people}. So do the rows of every class, and within its node those of every "
            "category that a test names.",
            "Holds the model, and knows a person's columns other than the target.",
            [
                "Guessing the target from a leaf's class shares, which may be 100%, or may stand "
                f"for fewer than {people}.",
                "What a threshold tells: it lies between two values that some rows hold.",
                "Comparing this model with another about the same people.",
            ],
        )

    def section(self) -> Section:
        section = guarantee_section(Manifest("learn", "tree", self.guarantee))
        return replace(section, blocks=[*section.blocks, *map(Note, self.notes)])
