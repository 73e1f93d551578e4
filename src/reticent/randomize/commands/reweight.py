"""``reweight``: private weights under which a public table answers for a private one."""

from typing import Annotated

import numpy as np

from reticent.core.errors import GuaranteeError, UsageError
from reticent.core.findings import Findings, Note, Section, counted, percent
from reticent.core.manifest import Guarantee, Manifest
from reticent.core.options import Data, Names, Option, split_names
from reticent.core.randomness import Randomness
from reticent.io.codebook import Entry
from reticent.io.settings import cell_by_cell
from reticent.io.table import Column
from reticent.io.tables import read_table
from reticent.mining.reading import needed_column
from reticent.privacy.noise.aggregates import cap_rows
from reticent.randomize.commands.perturb import (
    Person,
    RowsPerPerson,
    person_gaps,
    who_was_bounded,
    whose_rows,
)
from reticent.randomize.reweighting import MAX_COLUMNS, reweight_rows
from reticent.release.command import Encoding, Reading, command
from reticent.release.results import RowsRelease


@command
def reweight(
    table: Annotated[Data, Option("The private table, to protect.", metavar="TABLE", reads=True)],
    *,
    public: Annotated[
        Data, Option("A table that anyone may see. It leaves whole.", metavar="TABLE", reads=True)
    ],
    epsilon: Annotated[
        float, Option("Differential privacy, for a whole person.", above=0, most=1e9)
    ],
    columns: Annotated[
        Names | None,
        Option("The columns to match. Default: all that both have.", takes="columns", repeat=True),
    ] = None,
    person: Person = None,
    rows_per_person: RowsPerPerson = None,
    encoding: Encoding = None,
    read: Reading = None,
) -> RowsRelease:
    """Add to a public table the weights under which its averages are those of a private one.

    Examples
    --------
    >>> import pandas
    >>> public = pandas.DataFrame({"sex": ["F", "M"] * 50, "height_cm": range(120, 220)})
    >>> reticent.reweight("examples/patients.csv", public=public, epsilon=1).save("weighted.csv")
    """
    known = read_table(public, encoding, read)
    known.require_rows("``public``")
    # The public table says what each column is, so that no private row has a say.
    entries = {column.name: _entry_like(column) for column in known.columns}
    original = read_table(
        table, encoding, cell_by_cell(read, [*entries, *split_names(person)], entries=entries)
    )
    if (original.names, len(original)) == (known.names, len(known)) and (
        read_table(table, encoding, read).digest() == known.digest()
    ):
        raise UsageError("``public`` is the private table itself, and would be released whole.")
    theirs = {name.casefold() for name in original.names}
    shared = [name for name in known.names if name.casefold() in theirs]
    names = shared if columns is None else known.find(columns, "``columns``")
    if not 1 <= len(names) <= MAX_COLUMNS:
        raise UsageError(f"The two tables must have from 1 to {MAX_COLUMNS} ``columns`` in common.")
    matched = original.with_columns([needed_column(original, n).renamed(n) for n in names])
    whose, randomness = whose_rows(original, person, rows_per_person), Randomness()
    people = whose.of_row if whose else np.arange(len(original)) if person else None
    notes: list[Note] = []
    notes += map(Note, (*original.notes, *known.notes))
    if people is not None:
        matched = matched.take(cap_rows(people, rows_per_person or 1, randomness))
    if left_out := len(original) - len(matched):
        cap = f"``rows_per_person {rows_per_person or 1}``"
        text = f"Left out {counted(left_out, 'row')} of people past {cap}."
        notes.append(Note(text, "warning"))
    found = reweight_rows(matched, known, names, epsilon, rows_per_person or 1)
    if found.epsilon > epsilon:
        raise GuaranteeError("The noise would spend more than ``epsilon``. Nothing was written.")

    name = next(
        n
        for count in range(len(known.names) + 1)
        if (n := "weight" + "_" * count) not in known.names
    )
    weighted = known.with_columns([*known.columns, Column.from_numbers(name, found.weights, 6)])
    guarantee = Guarantee(
        "by construction",
        f"Differential privacy with epsilon {epsilon:g} for each person of the private table, "
        f"with at most {counted(rows_per_person or 1, 'row')}.",
        "Anyone who sees the weights, whatever else they know.",
        [
            "The public table, which leaves as it is.",
            "The names of the private table's columns.",
            "Other releases about the same people: their epsilons add up.",
            *person_gaps(person),
        ],
        {"epsilon": epsilon, "max_rows": rows_per_person or 1},
    )
    parameters = {"weight": name, "columns": names, "tables": found.tables, "rows": found.rows}
    effective = round(len(known) / float((found.weights**2).mean()))
    notes.append(
        Note(
            f"'{name}' has a mean of 1. The weighted rows are worth {effective:,} plain ones.",
            shareable=True,
        )
    )
    if found.unmatched > 0.02:
        text = (
            f"About {percent(found.unmatched)} of private rows hold a value that public rows lack."
        )
        notes.append(Note(text, "warning", shareable=True))
    verdict = (
        f"Weighted {counted(len(known), 'public row')} to match {counted(len(names), 'column')} "
        f"and {counted(len(found.tables) - len(names), 'pair')} of them, with epsilon {epsilon:g}."
    )
    facts = {**parameters, "epsilon": found.epsilon, "effective_rows": effective}
    findings = Findings(
        "Weights",
        Note(verdict, "good", shareable=True),
        [Section("Weights", notes)],
        facts,
        counted=who_was_bounded(whose),
    )
    manifest = Manifest("reweight", "raking", guarantee, parameters)
    # The rows are the public table's.
    return RowsRelease(findings, weighted, manifest, randomness, original=original, shuffle=False)


def _entry_like(public: Column) -> Entry:
    if public.kind == "text":
        return Entry(
            "category", keep_zeros=public.entry.keep_zeros, not_missing=public.entry.not_missing
        )
    return Entry(public.kind)
