"""``inspect``: what each column is, how exposed people are today, and what to run next."""

import os
from collections.abc import Sequence
from typing import Annotated

import numpy as np

from reticent.core.findings import Findings, Grid, Note, Section, counted, percent
from reticent.core.options import Names, Option
from reticent.io.tables import read_table
from reticent.privacy.listed import listed_hierarchy
from reticent.privacy.people import (
    People,
    find_people,
    once_each,
    question,
    who_was_counted,
    without_doubt,
)
from reticent.privacy.schemes import build_hierarchy, choose_scheme
from reticent.release.command import Encoding, Reading, TableInput, command
from reticent.release.command_line import as_one, command_line
from reticent.release.results import Product
from reticent.tables.generalize.job import Source
from reticent.tables.generalize.treatment import person_column, with_people
from reticent.tables.hierarchy_files import HierarchyFolder
from reticent.tables.verify import group_table


class Inspection(Product):
    """Saving it writes the automatic hierarchies as a folder, to edit and pass back."""

    needs_output = False
    output_help = "A folder to write the automatic hierarchies to, for editing."
    private = True

    def __init__(self, findings: Findings, source: Source, people: People | None) -> None:
        super().__init__(findings, HierarchyFolder(findings.facts["quasi"], self.hierarchy))
        self._source, self._people = source, people

    def hierarchy(self, column: str) -> list[list[str]]:
        """A column's automatic hierarchy: a row for each value, the most specific level first."""
        (name,) = self._source.find([column], "hierarchy")
        cells, postcode = self._source.table[name], self._source.roles[name].type == "postcode"
        scheme = choose_scheme(once_each(cells, self._people), postcode=postcode)
        return build_hierarchy(scheme, cells).rows()

    def check_hierarchy(self, column: str, rows: Sequence[Sequence[str]]) -> None:
        """Raises unless ``anonymize`` could use these rows as the column's hierarchy."""
        (name,) = self._source.find([column], "hierarchy")
        listed_hierarchy(rows, self._source.table[name])


@command
def inspect(
    table: TableInput,
    *,
    quasi: Annotated[
        Names | None,
        Option("The quasi-identifiers, if not those suggested.", takes="columns", repeat=True),
    ] = None,
    person: Annotated[
        str | None, Option("The column that tells whose a row is.", takes="column")
    ] = None,
    encoding: Encoding = None,
    read: Reading = None,
) -> Inspection:
    """Suggest each column's type and role, and count the people whom those columns single out.

    Examples
    --------
    >>> found = reticent.inspect("examples/patients.csv")
    >>> found.facts["k"]
    1
    """
    source = Source.of({"": read_table(table, encoding, read)}, None)
    data, roles = source.table, source.roles
    suggested = [name for name, role in roles.items() if role.role == "quasi-identifier"]
    known = suggested if quasi is None else source.find(quasi, "``quasi``")
    asked = question(roles) if person is None else None
    people = find_people(data, without_doubt(roles, roles), person)
    owners = people.of_row if people else np.arange(len(data))
    counted_table = with_people(data, people.numbers) if people else data
    groups = group_table(counted_table, known, person=person_column(counted_table))
    everyone = people.count if people else len(data)
    alone = np.count_nonzero(np.bincount(owners[groups.people[groups.of_row] == 1]))

    sensitive = [name for name in roles if roles[name].role == "sensitive" and name not in known]
    arguments = {
        "tables": table if isinstance(table, str | os.PathLike) else "TABLE",
        "quasi": None if quasi is None else as_one(known),
        "sensitive": sensitive[:1],
        "person": person,
        "encoding": encoding,
        "read": read,
    }
    following = command_line("anonymize", arguments, "safe.csv")
    facts = {
        "rows": len(data),
        "people": everyone,
        "person": people.columns if people else [],
        "k": groups.k,
        "unique_share": alone / everyone,
        "quasi": known,
        "columns": [
            {"name": name, "type": role.type, "role": role.role, "reason": role.reason}
            for name, role in roles.items()
        ],
        "next": following,
    }
    verdict = (
        f"{percent(alone / everyone)} of {counted(everyone, 'person', 'people')} are unique on "
        f"{counted(len(known), 'quasi-identifier')}, even with every identifier removed."
    )
    notes = [Note(note) for note in data.notes]
    if asked:
        notes.append(Note(asked, "warning"))
    rows = [(name, role.type, role.role, role.reason) for name, role in roles.items()]
    advice = "The roles are guesses: check them. A sensitive column is dropped unless you name it."
    sections = [
        Section("Columns", [Grid(rows, ("Column", "Type", "Role", "Why"))]),
        Section("Input", notes),
        Section("Next", [Note(advice), Note(following, command=True)]),
    ]
    findings = Findings(
        "Inspection",
        Note(verdict, "warning" if alone else "plain"),
        sections,
        facts,
        counted=who_was_counted(people),
    )
    return Inspection(findings, source, people)
