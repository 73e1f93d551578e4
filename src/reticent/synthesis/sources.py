"""From the user's tables and options to what is learned from: which columns, and whose rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc

from reticent.core.arrays import Ints
from reticent.core.errors import InputError, UsageError, suggest
from reticent.core.findings import listed
from reticent.core.options import Names, split_names
from reticent.engine.sources import is_large
from reticent.io import arrow
from reticent.io.table import Column, Table
from reticent.privacy.codebook import domain_of
from reticent.privacy.domains import Bounds, Categories, Domain
from reticent.privacy.people import (
    identity,
    person_columns,
    person_key,
    who_was_counted,
)
from reticent.privacy.roles import Suggestion, suggest_roles
from reticent.synthesis.discovery import MOST_LABELS
from reticent.synthesis.rows import Source
from reticent.synthesis.rules import Rule
from reticent.tables.large import source_of
from reticent.tables.release import Part

MOST_COLUMNS = 150
_WORDS_AMONG_NUMBERS, _MANY_NUMBERS = 3, 50


@dataclass
class Request:
    """A column is named bare, which means it in every table that has it, or as TABLE.COLUMN."""

    parts: Mapping[str, Part]
    domains: Mapping[str, Domain]
    drop: Names | None
    target: str | None
    person: str | None
    max_rows: int | None
    #: Each column that stays behind, with the reason.
    left_out: dict[str, str] = field(default_factory=dict)
    #: The sentence on who was taken for a person.
    counted: str = ""

    def sources(self, rules: Sequence[Rule]) -> list[Source]:
        keys = self._keys() if len(self.parts) > 1 else dict.fromkeys(self.parts)
        found = [self._source(stem, key, keys) for stem, key in keys.items()]
        for rule in rules:
            joins = [Table([*source.table.columns, *found[0].table.columns]) for source in found]
            # Tried on no rows, so that an error in a rule tells nothing of them.
            about = next((join for join in joins if rule.is_about(join.names)), joins[-1])
            rule.broken_by(about.take(np.zeros(0, np.int64)))
        return found

    def _source(self, stem: str, key: str | None, keys: Mapping[str, str | None]) -> Source:
        table = self.parts[stem].table
        if key is not None:
            table.require_memory("Synthesizing linked tables")
        roles = suggest_roles(table)
        domains = {c.name: own for c in table.columns if (own := domain_of(c.name, c.entry))}
        for name, domain in self.domains.items():
            domains |= dict.fromkeys(self._find(name, "``bounds`` or ``categories``", stem), domain)
        reasons = {
            name: f"{role.role}: {role.reason}"
            for name, role in roles.items()
            if role.role in ("identifier", "free text") and name not in domains
        }
        reasons |= dict.fromkeys(self._find(self.drop, "``drop``", stem), "dropped")
        max_rows, people, found = self.max_rows, None, None
        if key is None:
            found = source_of({stem: table}, None).find_people(roles, self.person)
            self.counted = who_was_counted(found)
            # Rows are capped even if no id repeats, since that too is a fact about a person.
            told = found.columns if found else person_columns(table, self.person)
            if told is None:
                told = list(filter(None, [person_key(table, roles)]))
            if told:
                people = found.of_row if found else np.arange(0 if is_large(table) else len(table))
            elif max_rows:
                raise UsageError(
                    "``rows_per_person`` needs ``person``, the column that tells whose a row is."
                )
            reasons |= dict.fromkeys(told, "tells the person")
        else:
            table, people = self._linked(stem, keys)
            reasons.pop(key, None)
        prefix = "" if key is None else f"{stem}."
        self.left_out |= {prefix + name: reason for name, reason in reasons.items()}

        names = [name for name in table.names if name not in reasons]
        columns = [
            _typed(table[name], domains.get(name), roles[name]) for name in names if name != key
        ]
        if not 1 <= len(columns) <= MOST_COLUMNS:
            raise InputError(
                f"Synthesis takes 1 to {MOST_COLUMNS} columns besides identifiers and free text, "
                f"and {stem} has {len(columns)}. Use ``drop``, or declare ``categories``."
            )
        target = next(iter(self._find(self.target, "``target``", stem)), None)
        if target in reasons:
            raise UsageError(f"``target``: {target} is left out ({reasons[target]}).")
        file = self.parts[stem].file
        source = Source(
            file, table.with_columns(columns), names, key, domains, people, max_rows, target
        )
        if not is_large(table):
            return source
        from reticent.synthesis.large import LargeSource

        return LargeSource.of(source, found)

    def _find(self, names: Names | None, option: str, stem: str) -> list[str]:
        """The columns of one table that an option names. Each must be in some table."""
        every = [(own, name) for own, part in self.parts.items() for name in part.table.names]
        found = []
        for asked in split_names(names, [name for _, name in every]):
            meant = [
                (own, name)
                for own, name in every
                if asked.casefold() in (name.casefold(), f"{own}.{name}".casefold())
            ]
            if not meant:
                hint = suggest(asked, [name for _, name in every])
                raise UsageError(f"{option}: there is no column '{asked}'.{hint}")
            found += [name for own, name in meant if own == stem]
        return found

    def _keys(self) -> dict[str, str | None]:
        keys: dict[str, str | None] = {}
        for stem, part in self.parts.items():
            named = self._find(self.person, "``person``", stem)
            keys[stem] = named[0] if named else person_key(part.table, suggest_roles(part.table))
            if keys[stem] is None or len(named) > 1:
                raise UsageError(
                    f"Which column of {stem} tells the person? Name one for each table, as in "
                    "``person patients.id,visits.patient``. The table of people comes first."
                )
        told = listed([f"{stem}.{key}" for stem, key in keys.items()])
        self.counted = f"People are told apart by {told} (``person`` changes that)."
        return keys

    def _linked(self, stem: str, keys: Mapping[str, str | None]) -> tuple[Table, Ints | None]:
        """Each person's first row in the first table; in another, their rows and whose each is."""
        first, table = next(iter(keys)), self.parts[stem].table
        ids, own = (identity(self.parts[name].table[str(keys[name])]) for name in (first, stem))
        firsts = np.unique(ids.codes, return_index=True)[1][~ids.blank]
        if stem == first:
            return table.take(firsts), None
        people = arrow.to_numpy(pc.index_in(own.cells(), ids.take(firsts).cells()).fill_null(-1))
        return table.take(np.flatnonzero(people >= 0)), people[people >= 0]


def _typed(column: Column, domain: Domain | None, role: Suggestion) -> Column:
    """Codes are labels: a number between two of them would mean nothing."""
    if isinstance(domain, Categories) and len(domain.values) > MOST_LABELS:
        raise UsageError(f"{column.name} may have {MOST_LABELS:,} ``categories``. Group them.")
    if isinstance(domain, Bounds):
        return column.read_as(domain.kind)
    coded = role.type == "postcode" or (role.type == "category" and role.topic == "clinical")
    if domain or coded or column.entry.type in ("category", "text"):
        return column.read_as("text")
    # Many numbers beside a word or two, such as N for "does not apply", are still numbers.
    measured = column.as_measurement()
    if measured.strays.sum() <= _WORDS_AMONG_NUMBERS and (~measured.missing).sum() > _MANY_NUMBERS:
        return measured
    return column.read_as("text") if role.type == "category" else column
