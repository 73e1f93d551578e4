"""Carry out a job: redact, generalize, replace identifiers, and verify what would leave."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from operator import add

import numpy as np

from reticent.catalog import load
from reticent.core.arrays import Ints
from reticent.core.errors import UsageError
from reticent.core.progress import progress
from reticent.core.randomness import Randomness
from reticent.engine.sources import in_one_process
from reticent.io.table import Column, Table
from reticent.release.safeguards import require_verified
from reticent.tables.generalize.households import household_breaches
from reticent.tables.generalize.job import Job
from reticent.tables.generalize.presence import generalize_within, shortfall
from reticent.tables.generalize.protected import Census, Protected
from reticent.tables.generalize.series.history import History
from reticent.tables.generalize.targeted.verify import join_breaches, projection_terms
from reticent.tables.generalize.treatment import PERSON, Generalized, person_column
from reticent.tables.identifiers import days_from_index, pseudonyms, shifted_dates
from reticent.tables.surveys import with_make_ups
from reticent.tables.verify import Terms, breaches, group_table

#: From the source's columns and each row's person, the columns to release redacted.
Redactor = Callable[[Table, Ints | None], dict[str, Column]]


@dataclass
class Protection:
    """The one sequence from a job to verified rows. A large table overrides the steps on rows."""

    job: Job
    history: History
    #: The most rows to leave out.
    suppress: int
    key: bytes | None
    max_shift: int
    randomness: Randomness
    #: What the verifier finds wrong.
    breaches: list[str] = field(default_factory=list)

    def run(self) -> Protected:
        """Raises unless the guarantee holds on the result."""
        job = self.job
        owner = [_owner_column(job)] if job.having("shift-dates", "relative-dates") else []
        checked = list(dict.fromkeys([*job.released, *job.verified_columns]))
        table = job.table.select(dict.fromkeys([*checked, *owner]))
        table, generalized = self.generalize(self.redact(table))
        table = self._replace_identifiers(table)
        table = table.select(name for name in table.names if name in checked or name not in owner)
        protected = self.verify(table, generalized)
        if job.treatment.linked and job.people:
            if self.splits_people(protected):
                self.breaches.append("Someone has only some of their rows suppressed.")
            if protected.census.people > protected.checked.distinct(PERSON):
                self.breaches.append("Someone's rows are in several groups.")
        if job.survey.household:
            self.breaches += household_breaches(job, protected.table)
        require_verified(self.breaches)
        return protected

    def _replace_identifiers(self, table: Table) -> Table:
        key = self.key or self.randomness.branch("identifiers").words(4).tobytes()
        # Dates go first, since their owner's column may be pseudonymized.
        for name in self.job.having("shift-dates"):
            shift = partial(shifted_dates, key=key, most=self.max_shift)
            table = table.derived([name, _owner_column(self.job)], shift, table[name].origin)
        if names := self.job.having("relative-dates"):
            table = self.relative_dates(table, names, _owner_column(self.job))
        for name in self.job.having("pseudonymize"):
            table = table.derived([name], partial(pseudonyms, key=key))
        return table

    @property
    def redactor(self) -> Redactor:
        # Text builds on tables, so it is reached through the catalog.
        job, redacted_columns = self.job, load("text.columns", "redacted_columns")
        return partial(redacted_columns, job.decisions, job.source.roles, in_one_process(job.table))

    # What follows goes through the rows, so a table that is not in memory has its own way.

    def redact(self, table: Table) -> Table:
        job = self.job
        if not job.having("redact"):
            return table
        redacted = self.redactor(job.source.table, job.people.of_row if job.people else None)
        return table.with_columns([redacted.get(column.name, column) for column in table.columns])

    def relative_dates(self, table: Table, names: list[str], owner: str) -> Table:
        days = days_from_index(table.select(names).columns, table[owner])
        return table.with_columns([days.get(column.name, column) for column in table.columns])

    def generalize(self, table: Table) -> tuple[Table, Generalized]:
        """The rows that are kept, with cells in place of their quasi-identifiers."""
        job = self.job
        search = partial(
            self.history.generalize,
            suppress=self.suppress,
            key=self.key,
            randomness=self.randomness,
        )
        found = generalize_within(job, job.population, search) if job.population else search(job)
        every = np.arange(len(found.rows))
        cells = {name: labelled.column(name, every) for name, labelled in found.columns.items()}
        columns = [cells[c.name] if c.name in cells else c.take(found.rows) for c in table.columns]
        return table.with_columns(columns), found

    def verify(self, table: Table, generalized: Generalized) -> Protected:
        progress("Verifying")
        job, rows, notes = self.job, generalized.rows, self.history.notes
        if job.population:
            labels = {name: cells.meanings for name, cells in generalized.columns.items()}
            if shortfall(table, job.having("quasi"), labels, job.population).fails.any():
                self.breaches.append("Some group fits too few people of the population.")
        if job.household_k > 1:
            # Someone who knows a whole household tells its members from others who look alike.
            seen, quasi = with_make_ups(table, job.terms.quasi, str(job.survey.household))
            census = self._check(replace(job.terms, quasi=quasi), seen, rows)
            return Protected(job, generalized, table, census, notes)
        if job.treatment.method != "decompose":
            return Protected(job, generalized, table, self._check(job.terms, table, rows), notes)
        target, counted = str(job.treatment.target), []
        projections: list[Table] = []
        others = [name for name in job.released if name not in job.terms.quasi]
        for quasi in generalized.facts["projections"]:
            # The first projection has whatever is no quasi-identifier.
            shown = {*quasi, *([target] if projections else others)}
            projections.append(table.select(name for name in job.released if name in shown))
            counted.append(
                self._check(projection_terms(job.terms, projections[-1], target), table, rows)
            )
        self.breaches += join_breaches(projections, job.terms, target)
        # Each projection counts everybody.
        census = replace(reduce(add, counted), people=max(each.people for each in counted))
        return Protected(job, generalized, table, census, notes, projections)

    def _check(self, terms: Terms, table: Table, rows: Ints) -> Census:
        job, person, counted = self.job, person_column(table), []
        stack = job.source.stack
        for cohort in job.cohorts():
            part = table.take(np.flatnonzero(np.isin(rows, cohort.rows))) if stack else table
            if stack and not len(part):
                continue
            models = cohort.applicable(terms.models)
            groups = group_table(part, terms.quasi, job.treatment.checked_columns, person)
            reference = None
            if closeness := [name for model in models if model.relative for name in model.columns]:
                source = job.table.take(cohort.rows) if stack else job.table
                reference = group_table(source, [], closeness, person)
            self.breaches += breaches(groups, models, reference)
            counted.append(Census.of(groups))
        return reduce(add, counted)

    def splits_people(self, protected: Protected) -> bool:
        """Whether someone has some rows released, and others suppressed."""
        people = self.job.table[PERSON].codes
        had = np.bincount(people)
        kept = np.bincount(people[protected.generalized.rows], minlength=len(had))
        return bool(((kept > 0) & (kept < had)).any())


def _owner_column(job: Job) -> str:
    if job.key is None or (job.people and job.people.columns != [job.key]):
        option = "shift_dates" if job.having("shift-dates") else "relative_dates"
        raise UsageError(f"``{option}`` treats each person's dates alike, so it needs ``person``.")
    return job.key
