"""What ``perturb`` was asked to do, checked against the table, and what came of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.core.errors import UsageError
from reticent.core.findings import Attack, Findings, Grid, Note, Section, percent
from reticent.core.manifest import Manifest
from reticent.core.options import Names
from reticent.core.randomness import Randomness
from reticent.io.spelling.codes import ask_about_codes
from reticent.io.table import Column, Table
from reticent.privacy.codebook import domain_of
from reticent.privacy.domains import Bounds, Categories, Domain
from reticent.privacy.noise.aggregates import cap_rows
from reticent.randomize.evaluation import attack_facts, attack_section

#: Kept columns that single out more rows than this get a warning.
_SINGLED_OUT = 0.01

#: Gives the new columns of some rows; and attacks those, knowing the rows that they were.
Randomizer = Callable[[Table, Randomness], Table]
Attacker = Callable[[Table, Table, np.random.Generator], Sequence[Attack]]


@dataclass(frozen=True)
class Job:
    table: Table
    columns: Sequence[str]
    kept: Sequence[str]
    domains: Mapping[str, Domain]

    @property
    def bounds(self) -> dict[str, Bounds]:
        """For the methods that take numbers only."""
        for name, domain in self.domains.items():
            if isinstance(domain, Categories):
                raise UsageError(f"'{name}' has ``categories``, which only ``epsilon`` randomizes.")
        return {name: d for name, d in self.domains.items() if isinstance(d, Bounds)}

    def require_domains(self) -> None:
        wanted = [
            f"``categories {name}=A,B,C``"
            if self.table[name].kind == "text"
            else f"``bounds {name}=LOW:HIGH``"
            for name in self.columns
            if name not in self.domains
        ]
        if wanted:
            raise UsageError(
                f"Pass {' '.join(wanted)}. These are published, so take them from what is "
                "publicly known, and not from the data."
            )

    # What follows goes through the rows, so a table that is not in memory has its own way.

    def capped(self, people: Ints, most: int, randomness: Randomness) -> "Job":
        """With at most so many rows of each person."""
        rows = cap_rows(people, most, randomness)
        return replace(self, table=self.table.take(rows)) if len(rows) < len(people) else self

    def randomized(self, work: Randomizer, names: Sequence[str], randomness: Randomness) -> Table:
        """``names`` are the columns that the work reads."""
        return work(self.table.select(names), randomness)

    def attacked(
        self,
        attack: Attacker,
        changed: Table,
        work: Randomizer,
        names: Sequence[str],
        randomness: Randomness,
    ) -> Sequence[Attack]:
        return attack(self.table, changed, randomness.generator())

    def rows_where(self, name: str, test: Callable[[Column], Bools]) -> int:
        return int(test(self.table[name]).sum())

    def singled_out(self) -> int:
        """The rows that the kept columns alone tell from all others."""
        return int(np.sum(self.table.count(self.kept).rows == 1))

    def with_kept(self, changed: Table) -> Table:
        table = self.table
        columns = {c.name: c for c in (*changed.columns, *table.select(self.kept).columns)}
        ordered = [columns.pop(name) for name in table.names if name in columns]
        return table.with_columns([*columns.values(), *ordered])

    def kept_gap(self) -> list[str]:
        return [f"These columns leave unchanged: {', '.join(self.kept)}."] if self.kept else []


def plan(
    table: Table, columns: Names, keep: Names | None, given: Mapping[str, Domain], *, declared: bool
) -> Job:
    """``declared`` takes the domains that are not ``given`` from the codebook."""
    chosen, kept = table.find(columns, "``columns``"), table.find(keep, "``keep``")
    table.require_rows()
    if not chosen:
        raise UsageError("``columns`` must name at least one column.")
    if both := [name for name in chosen if name in kept]:
        raise UsageError(f"'{both[0]}' is in both ``columns`` and ``keep``. Choose one.")
    domains = {}
    for spelled, domain in given.items():
        flag = "``bounds``" if isinstance(domain, Bounds) else "``categories``"
        name = table.find_one(spelled, flag)
        if name not in chosen or name in domains:
            raise UsageError(
                f"{flag} names '{name}', which must be in ``columns``, and declared once."
            )
        domains[name] = domain
    for name in chosen:
        if declared and name not in domains and (found := domain_of(name, table[name].entry)):
            domains[name] = found.answers if isinstance(found, Categories) else found
        if isinstance(domains.get(name), Bounds):
            # No single row may stop a release that is meant to hide it.
            ask_about_codes(table[name], least_rows=2)
    return Job(table, chosen, kept, {name: domains[name] for name in chosen if name in domains})


@dataclass(frozen=True)
class Perturbed:
    """``changed`` holds the new columns of ``job.table``, in its order."""

    job: Job
    changed: Table
    manifest: Manifest
    randomness: Randomness
    verdict: Note
    #: What happened to each changed column, in words.
    treatments: Mapping[str, str]
    notes: Sequence[Note] = ()
    attacks: Sequence[Attack] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)

    def summary(self, rows_in: int) -> Findings:
        table, kept = self.job.table, self.job.kept
        treatments = dict.fromkeys(table.names, "dropped; ``keep`` releases it unchanged")
        treatments |= dict.fromkeys(kept, "unchanged") | dict(self.treatments)
        notes = [*map(Note, table.notes), *self.notes]
        if kept and (alone := self.job.singled_out() / len(table)) > _SINGLED_OUT:
            text = f"The kept columns alone single out {percent(alone)} of the rows."
            notes.append(Note(text, "warning"))
        sections = [Section("Columns", [Grid(list(treatments.items())), *notes])]
        if self.attacks:
            sections.append(attack_section(self.attacks, len(table)))
        facts = {"method": self.manifest.method, "rows_in": rows_in, "rows_out": len(table)}
        facts |= {**self.facts, **attack_facts(self.attacks)}
        return Findings("Randomization", self.verdict, sections, facts)
