"""``inspect``: what each column is, how exposed people are today, and what to run next."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np

from reticent.core.errors import UsageError
from reticent.core.findings import Findings, Grid, Note, Section, counted, percent
from reticent.core.options import Names, Option, split_names
from reticent.core.publish import Output, PathLike, publish
from reticent.io.settings import as_typed, codebook_of
from reticent.io.spelling.codes import likely_missing_codes
from reticent.io.table import Table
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
from reticent.release.describing import Household, Weight
from reticent.release.results import Product
from reticent.tables.codebook_draft import CodebookDraft, Inspected
from reticent.tables.generalize.source import Source
from reticent.tables.generalize.treatment import person_column, with_people
from reticent.tables.hierarchy_files import HierarchyFolder
from reticent.tables.release import open_tables
from reticent.tables.verify import group_table


class _Part(NamedTuple):
    """What was found of one table."""

    findings: Findings
    source: Source
    people: People | None


class Inspection(Product):
    """Saving it writes the automatic hierarchies as a folder, to edit and pass back."""

    needs_output = False
    output_help = "A folder to write the automatic hierarchies to, for editing."
    private = True

    def __init__(self, findings: Findings, parts: Sequence[_Part], codebook: CodebookDraft) -> None:
        quasi = dict.fromkeys(name for part in parts for name in part.findings.facts["quasi"])
        super().__init__(findings, HierarchyFolder(list(quasi), self.hierarchy))
        self._parts, self.codebook = parts, codebook

    def save_codebook(self, path: PathLike, *, force: bool = False) -> None:
        """Write what each column seems to be, to edit and pass to any command as ``codebook``."""
        publish([self.codebook_output(Path(path))], force=force, inputs=self.inputs)

    def codebook_output(self, path: Path) -> Output:
        return Output(path, self.codebook.write, private=True)

    def _holder(self, column: str) -> _Part:
        having = (part for part in self._parts if _has(part.source.table, column))
        return next(having, self._parts[0])

    def hierarchy(self, column: str) -> list[list[str]]:
        """A column's automatic hierarchy: a row for each value, the most specific level first."""
        _, source, people = self._holder(column)
        (name,) = source.find([column], "hierarchy")
        cells, postcode = source.table[name], source.roles[name].type == "postcode"
        scheme = choose_scheme(once_each(cells, people), postcode=postcode)
        return build_hierarchy(scheme, cells).rows()

    def check_hierarchy(self, column: str, rows: Sequence[Sequence[str]]) -> None:
        """Raises unless ``anonymize`` could use these rows as the column's hierarchy."""
        source = self._holder(column).source
        (name,) = source.find([column], "hierarchy")
        listed_hierarchy(rows, source.table[name])


@command
def inspect(
    *tables: TableInput,
    quasi: Annotated[
        Names | None,
        Option("The quasi-identifiers, if not those suggested.", takes="columns", repeat=True),
    ] = None,
    person: Annotated[
        str | None, Option("The column that tells whose a row is.", takes="column")
    ] = None,
    household: Household = None,
    sampling_weight: Weight = None,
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
    opened = open_tables(tables, encoding, read, in_memory=True)
    if len(opened) > 1 and quasi is not None:
        raise UsageError(
            "``quasi`` goes with one table. Inspect each alone, or give roles in a ``codebook``."
        )
    design = split_names([name for name in (household, sampling_weight) if name])
    parts = {
        stem: _inspect_one(
            part.table,
            quasi,
            _own(person, stem, part.table) if len(opened) > 1 else person,
            [name for name in design if len(opened) == 1 or _has(part.table, name)],
        )
        for stem, part in opened.items()
    }
    codebook = codebook_of(read)
    draft = CodebookDraft(
        {
            stem: Inspected(p.source.table, p.source.roles, p.people.columns if p.people else [])
            for stem, p in parts.items()
        },
        {
            "person": person,
            "household": household,
            "sampling_weight": sampling_weight,
        },
        as_typed(read) | ({"encoding": encoding} if encoding else {}),
    )
    first, *others = (part.findings for part in parts.values())
    findings = _together({stem: part.findings for stem, part in parts.items()}) if others else first
    roles = [column for part in parts.values() for column in part.findings.facts["columns"]]
    known = first.facts["quasi"]
    sensitive = [c["name"] for c in roles if c["role"] == "sensitive" and c["name"] not in known]
    arguments = {
        "tables": [t if isinstance(t, str | os.PathLike) else "TABLE" for t in tables],
        "quasi": None if quasi is None else as_one(known),
        "sensitive": sensitive[:1],
        "person": draft.person if others else person,
        "household": household,
        "sampling_weight": sampling_weight,
        **(codebook.options or {"encoding": encoding, "read": read}),
    }
    following = command_line("anonymize", arguments, "safe" if others else "safe.csv")
    advice = "The roles are guesses: check them. A sensitive column is dropped unless you name it."
    sections = [*findings.sections, Section("Next", [Note(advice), Note(following, command=True)])]
    findings = replace(findings, sections=sections, facts={**findings.facts, "next": following})
    return Inspection(findings, list(parts.values()), draft)


def _has(table: Table, name: str) -> bool:
    return name.casefold() in map(str.casefold, table.names)


def _own(person: str | None, stem: str, table: Table) -> str | None:
    """Of COL or TABLE.COL,..., the column that this table has."""
    names = (name.removeprefix(f"{stem}.") for name in split_names(person))
    return next((name for name in names if _has(table, name)), None)


def _together(found: Mapping[str, Findings]) -> Findings:
    sections = [
        Section(stem, [each.verdict, *(block for part in each.sections for block in part.blocks)])
        for stem, each in found.items()
    ]
    verdict = Note(f"Inspected {counted(len(found), 'table')}, each on its own.")
    facts = {"tables": {stem: each.facts for stem, each in found.items()}}
    return Findings("Inspection", verdict, sections, facts)


def _inspect_one(table: Table, quasi: Names | None, person: str | None, design: list[str]) -> _Part:
    """``design`` names a survey's household and weight, which are no quasi-identifiers."""
    source = Source.of({"": table}, None)
    design = source.find(design, "``household`` or ``sampling_weight``")
    data, roles = source.table, without_doubt(source.roles, design)
    suggested = [n for n in roles if roles[n].role == "quasi-identifier" and n not in design]
    known = suggested if quasi is None else source.find(quasi, "``quasi``")
    asked = question(roles) if person is None else None
    people = find_people(data, without_doubt(roles, roles), person)
    owners = people.of_row if people else np.arange(len(data))
    counted_table = with_people(data, people.numbers) if people else data
    groups = group_table(counted_table, known, person=person_column(counted_table))
    everyone = people.count if people else len(data)
    alone = np.count_nonzero(np.bincount(owners[groups.people[groups.of_row] == 1]))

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
    }
    verdict = (
        f"{percent(alone / everyone)} of {counted(everyone, 'person', 'people')} are unique on "
        f"{counted(len(known), 'quasi-identifier')}, even with every identifier removed."
    )
    notes = [Note(note) for note in data.notes]
    if asked:
        notes.append(Note(asked, "warning"))
    for column in data.columns:
        if roles[column.name].role != "identifier" and (codes := likely_missing_codes(column)):
            option = f"``missing {column.name}={','.join(codes)}``"
            notes.append(
                Note(f"'{column.name}' may hold codes for no answer. If so: {option}.", "warning")
            )
    of_design = ("survey design", "named by ``household`` or ``sampling_weight``")
    rows = [
        (name, role.type, *(of_design if name in design else (role.role, role.reason)))
        for name, role in roles.items()
    ]
    sections = [
        Section("Columns", [Grid(rows, ("Column", "Type", "Role", "Why"))]),
        Section("Input", notes),
    ]
    findings = Findings(
        "Inspection",
        Note(verdict, "warning" if alone else "plain"),
        sections,
        facts,
        counted=who_was_counted(people),
    )
    return _Part(findings, source, people)
