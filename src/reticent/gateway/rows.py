"""The rows that may count for a purpose: read once, and again whenever the source changes."""

import math
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow.compute as pc

from reticent.core.arrays import Bools, Floats, Ints
from reticent.core.errors import InputError
from reticent.core.randomness import Randomness
from reticent.gateway.fields import Field
from reticent.gateway.policy import Consent, Policy
from reticent.gateway.sources import Reader, Source, opened
from reticent.gateway.values import Values, Words, digest, find, places
from reticent.privacy.noise.aggregates import cap_rows


@dataclass(frozen=True)
class Loaded:
    values: Values

    @cached_property
    def digest(self) -> str:
        return digest(self.values)


@dataclass(frozen=True)
class Rows:
    fields: Mapping[str, Field]
    #: Of the whole source, as are ``owners`` and ``total``. Only the ``chosen`` rows may be used.
    columns: Mapping[str, Values]
    owners: Words | None
    total: int
    chosen: Ints
    #: Changes with these columns, and with consent and retention. It is as private as they are.
    version: Callable[[], str]

    def __len__(self) -> int:
        return len(self.chosen)

    @property
    def people(self) -> Ints:
        return self.chosen if self.owners is None else self.owners.codes[self.chosen]

    def values(self, name: str) -> Values:
        return self.columns[name][self.chosen]

    def numbers(self, name: str) -> Floats:
        numbers = self.values(name)
        assert not isinstance(numbers, Words)
        return numbers

    def words(self, name: str) -> Words:
        words = self.values(name)
        assert isinstance(words, Words)
        return words

    def codes(self, name: str) -> Ints:
        """Each row's place among the column's categories, or -1."""
        return places(self.values(name), self.fields[name].categories or ())

    def take(self, rows: Ints | Bools) -> "Rows":
        return replace(self, chosen=self.chosen[rows])

    def bounded(self, most: int) -> "Rows":
        """A random ``most`` of each person's rows."""
        return self.take(cap_rows(self.people, most, Randomness()))


class Store:
    """Holds what was last read, for as long as its source stays the same."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stamp: object = None
        self._columns: dict[Field, Loaded] = {}
        self._consent_stamp: object = None
        self._consents: dict[str, Bools] = {}

    def rows(self, policy: Policy, purpose: str, names: Sequence[str]) -> Rows:
        fields = {name: policy.fields[name] for name in sorted(names)}
        person = Field(policy.person, "text", is_id=True) if policy.person else None
        collected = policy.collected_field
        always = [field for field in (person, collected) if field]
        with self._lock:
            columns = self._read(policy, always, list(fields.values()))
            owners: Any = columns[person].values if person else None
            count = len(next(iter(columns.values())).values)
            kept = np.ones(count, bool) if owners is None else owners.codes >= 0
            if policy.consent and purpose not in policy.consent.not_needed_for:
                kept &= self._consenting(policy.consent, purpose, owners)
        if collected and (days := _retention(policy, purpose, names)) < math.inf:
            dates: Any = columns[collected].values
            kept &= dates >= time.time() // 86400 - days

        def version() -> str:
            digests = [columns[field].digest for field in [*always, *fields.values()]]
            return " ".join([*digests, str(count), digest(np.packbits(kept))])

        values = {name: columns[field].values for name, field in fields.items()}
        return Rows(fields, values, owners, count, np.flatnonzero(kept), version)

    def _read(self, policy: Policy, always: list[Field], asked: list[Field]) -> dict[Field, Loaded]:
        source, declared = policy.source, [*always, *policy.fields.values()]
        stamp = source, declared, source.stamp()
        held = self._columns if stamp == self._stamp else {}
        wanted = [*held, *always, *asked]
        if source.engine == "file":
            # A file gives all its columns at the cost of one.
            wanted += policy.open_fields
        if not held or not held.keys() >= set(wanted):
            self._stamp, self._columns, self._consents = None, {}, {}
            self._columns, self._stamp = _load(source, declared, wanted), stamp
        return self._columns

    def _consenting(self, consent: Consent, purpose: str, owners: Words) -> Bools:
        stamp = consent, consent.source.stamp()
        if stamp != self._consent_stamp:
            self._consent_stamp, self._consents = stamp, {}
        if purpose not in self._consents:
            with opened(replace(consent.source, whole=True)) as reader:
                self._consents[purpose] = _opted_in(reader, consent, purpose, owners)
        return self._consents[purpose]


def _retention(policy: Policy, purpose: str, names: Sequence[str]) -> float:
    """The shortest of the columns used, and of the person. A row lasts as long as some column."""
    days = {name: field.days or math.inf for name, field in policy.fields.items()}
    used = [days[n] for n in days if n in names or n.casefold() == (policy.person or "").casefold()]
    kept = [field for field in policy.fields.values() if field.retention != "no-retention"]
    of_purpose = [days[field.name] for field in kept if purpose in field.purposes]
    return min([*used, max(of_purpose, default=0)])


def _load(source: Source, declared: list[Field], wanted: list[Field]) -> dict[Field, Loaded]:
    with opened(source) as reader:
        for field in declared:
            reader.require(field.name)
        # Rows are counted by some column.
        fields = list(dict.fromkeys(wanted)) or [Field(reader.names[0], "text")]
        return dict(zip(fields, map(Loaded, reader.read(fields)), strict=True))


def _opted_in(reader: Reader, consent: Consent, purpose: str, owners: Words) -> Bools:
    """Only a clear yes counts, and anything else for the same purpose outweighs it."""
    answer = consent.granted if consent.purpose else purpose
    if answer is False and len(reader.names) > 2:
        raise InputError(
            "The consent table has more columns than a person and a purpose. In [consent], name "
            "the one that says yes or no in 'granted', or write granted = true if all say yes."
        )
    wanted = {"person": Field(consent.person, "text", is_id=True)}
    if consent.purpose:
        wanted["purpose"] = Field(consent.purpose, "text")
    if isinstance(answer, str):
        wanted["yes"] = Field(answer, "boolean")
    read: dict[str, Any] = dict(zip(wanted, reader.read(list(wanted.values())), strict=True))
    people = read["person"].spread(find(read["person"].texts, owners.texts), -1)
    about = people >= 0
    if named := read.get("purpose"):
        # A withdrawal that is typed with a full stop must still count.
        typed = pc.utf8_trim(pc.utf8_lower(named.texts), ". ")
        about &= places(Words(typed, named.codes), [purpose.lower().strip(". ")]) == 0
    yes = read["yes"] == 1 if "yes" in read else np.ones(len(people), bool)
    agreed = np.zeros(len(owners.texts), bool)
    agreed[people[about & yes]] = True
    agreed[people[about & ~yes]] = False
    return owners.spread(agreed, False)
