"""The rows that may count for a purpose. Whole columns are held until their source changes."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.gateway.consent import opted_in
from reticent.gateway.fields import Field
from reticent.gateway.policy import Policy
from reticent.gateway.rows import Rows, key_name
from reticent.gateway.schema import Link, Place, Table
from reticent.gateway.sources import Reader, Source, opened
from reticent.gateway.values import Values, Words, digest, ranks, to_list
from reticent.io.databases.keys import Equality
from reticent.io.databases.postgres import one_snapshot

Found = TypeVar("Found")
#: One table's keys, row by row.
Keys = Callable[[Place], Words]
#: Takes a table, its fields by name, the names of the keys, and any date column with its first day.
Reduce = Callable[[Reader, Mapping[str, Field], Sequence[str], tuple[Field, float] | None], Rows]

#: A public column with more values than this is not listed as categories.
_MOST_LISTED = 10_000


@dataclass(frozen=True)
class Loaded:
    values: Values

    @cached_property
    def digest(self) -> str:
        return digest(self.values)


class Store:
    """Holds what was last read, for as long as its source stays the same."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stamps: dict[Source, object] = {}
        self._terms: object = None
        self._columns: dict[Source, dict[Field, Loaded]] = {}
        #: What follows from the columns: keys, owners and consent.
        self._derived: dict[object, Any] = {}

    def rows(
        self,
        policy: Policy,
        purpose: str,
        names: Sequence[str],
        table: Table | None = None,
        keys: Sequence[str] = (),
    ) -> Rows:
        table = table or policy.schema.main
        fields = {name: table.fields[name] for name in sorted(names)}
        with self._current(policy):
            loaded = self._load(policy, table, [*map(_as_key, keys), *fields.values()])
            values = {name: loaded[field].values for name, field in fields.items()}
            values |= {key_name(key): self._key(policy, Place(table.name, key)) for key in keys}
            count, owners = len(next(iter(loaded.values())).values), self._owners(policy, table)
            kept = np.ones(count, bool)
            if owners:
                kept &= self._derive(
                    (table.name, purpose), partial(self._willing, policy, purpose, owners)
                )
            if policy.schema.is_dated(table):
                kept &= self._retained(policy, table, _retention(table, purpose, names))

        def version() -> str:
            used = [*_always(table), *map(_as_key, keys), *fields.values()]
            digests = [loaded[field].digest for field in used]
            if owners and table.parents:
                digests.append(digest(owners))
            return " ".join([*digests, str(count), digest(np.packbits(kept))])

        return Rows(fields, dict(values.items()), owners, count, np.flatnonzero(kept), version)

    def reduced(
        self,
        policy: Policy,
        purpose: str,
        table: Table,
        columns: Mapping[str, str],
        keys: Mapping[str, str],
        reduce: Reduce,
    ) -> Rows:
        """Like ``rows``, but merged by the database. The mappings go from the caller's names."""
        fields = {name: table.fields[own] for name, own in columns.items()}
        days, dates = _retention(table, purpose, list(columns.values())), table.collected_field
        since = (dates, _today() - days) if dates and days < math.inf else None
        with one_snapshot():
            rows = self.merged(policy, table, fields, keys, reduce, since)
            kept = np.ones(rows.total, bool)
            with self._current(policy):
                if rows.owners:
                    kept &= self._willing(policy, purpose, rows.owners)
                if policy.schema.is_dated(table):
                    # Its own dates have been tested. That leaves its parents'.
                    days, key = math.inf if dates else days, _keys_in(rows)
                    kept &= self._retained(policy, table, days, key)
        return rows if kept.all() else rows.take(kept[rows.chosen])

    def merged(
        self,
        policy: Policy,
        table: Table,
        fields: Mapping[str, Field],
        keys: Mapping[str, str],
        reduce: Reduce,
        since: tuple[Field, float] | None = None,
    ) -> Rows:
        """With their owners, whether they count or not. Nothing of them is held."""
        keys = {**keys, **{key_name(own): own for own in [*keys.values(), *_to_person(table)]}}
        fields = {**fields, **{name: _as_key(own) for name, own in keys.items()}}
        with one_snapshot():
            # Not under the lock, so that other analysts' questions need not wait.
            with opened(table.source) as reader:
                _require(reader, policy, table)
                rows = reduce(reader, fields, list(keys), since)
            with self._current(policy):
                spelled: Any = {own: rows.columns[name] for name, own in keys.items()}
                folded = {
                    own: _folded(words, self._equality(policy, Place(table.name, own)))
                    for own, words in spelled.items()
                }
                columns = dict(rows.columns)
                columns.update((name, folded[own]) for name, own in keys.items())
                rows = replace(rows, columns=columns)
                return replace(rows, owners=self._owners_by(policy, table, _keys_in(rows)))

    def version(self, policy: Policy) -> str:
        """Changes whenever any row, consent or retention may have."""
        with self._current(policy):
            return repr([_today(), *self._stamps.values()])

    def public_fields(self, policy: Policy, table: Table) -> list[Field]:
        """A public table's columns, with its own values as their bounds and categories."""
        with self._current(policy):
            loaded = self._load(policy, table, table.open_fields)
            return self._derive(
                (table.name,), lambda: [_described(f, loaded[f].values) for f in table.open_fields]
            )

    def keys(self, policy: Policy, place: Place) -> Words:
        with self._current(policy):
            return self._key(policy, place)

    def owners(self, policy: Policy, table: Table) -> Words | None:
        """Whose each row is. None where each is a person, or nobody's."""
        with self._current(policy):
            self._load(policy, table, [])
            return self._owners(policy, table)

    def unmatched_consent(self, policy: Policy, purpose: str) -> tuple[int, int]:
        """For the steward: the rows of the consent table that match nobody, and the noes there."""
        with self._current(policy):
            people, yes = self._answers(policy, purpose)
            known = [people.among(self._key(policy, place)) >= 0 for place in policy.schema.people]
        unmatched = ~np.any(known, 0)
        return int(unmatched.sum()), int((unmatched & ~yes).sum())

    @contextmanager
    def _current(self, policy: Policy) -> Iterator[None]:
        """Within this, what is held is up to date, and each database is read as of one moment."""
        with self._lock, one_snapshot():
            self._refresh(policy)
            yield

    def _refresh(self, policy: Policy) -> None:
        tables = policy.schema.tables.values()
        if (terms := [policy.terms, *tables]) != self._terms:
            self._terms, self._stamps, self._columns = terms, {}, {}
        # The tables of one database change together.
        stamps: dict[object, object] = {}
        for source in policy.sources:
            if source.database not in stamps:
                stamps[source.database] = source.stamp()
            if self._stamps.get(source) != stamps[source.database]:
                self._stamps[source], self._derived = stamps[source.database], {}
                self._columns.pop(source, None)

    def _derive(self, name: object, compute: Callable[[], Found]) -> Found:
        if name not in self._derived:
            found = compute()
            self._derived[name] = found
        kept: Found = self._derived[name]
        return kept

    def _load(self, policy: Policy, table: Table, asked: Sequence[Field]) -> dict[Field, Loaded]:
        """All of a table's columns come from one read, since two need not have the same order."""
        held, wanted = self._columns.get(table.source, {}), [*_always(table), *asked]
        links = policy.schema.links
        wanted += [_as_key(link.target.column) for link in links if link.target.table == table.name]
        if held and held.keys() >= set(wanted):
            return held
        keys = [_as_key(place.column) for place in policy.schema.keys(table)]
        if table.source.engine == "file":
            # A file gives all its columns at the cost of one.
            wanted += [*table.open_fields, *keys]
        wanted, held = [*held, *wanted], {}
        self._columns[table.source], self._derived = held, {}
        with opened(table.source) as reader:
            _require(reader, policy, table)
            # Rows are counted by some column.
            fields = list(dict.fromkeys(wanted)) or [Field(reader.names[0], "text")]
            held.update(zip(fields, map(Loaded, reader.read(fields)), strict=True))
        return held

    def _key(self, policy: Policy, place: Place) -> Words:
        def folded() -> Words:
            field = _as_key(place.column)
            words: Any = self._load(policy, policy.schema.tables[place.table], [field])[
                field
            ].values
            return _folded(words, self._equality(policy, place))

        return self._derive(place, folded)

    def _equality(self, policy: Policy, place: Place) -> Equality:
        """Two ids are one wherever any table that holds them would take them for one."""
        family, consent = policy.schema.family(place), policy.consent
        columns = [(policy.schema.tables[table].source, column) for table, column in family]
        if consent and place in policy.schema.people:
            columns.append((consent.source, consent.person))
        return self._derive(tuple(family), lambda: Equality.joined(_equalities(columns)))

    def _answers(self, policy: Policy, purpose: str) -> tuple[Words, Bools]:
        assert policy.consent
        people, yes = policy.consent.answers(purpose)
        return _folded(people, self._equality(policy, policy.schema.people[0])), yes

    def _owners(self, policy: Policy, table: Table) -> Words | None:
        return self._derive(
            table.name, partial(self._owners_by, policy, table, partial(self._key, policy))
        )

    def _owners_by(self, policy: Policy, table: Table, key: Keys) -> Words | None:
        if table.person:
            return key(Place(table.name, table.person.casefold()))
        return self._inherited_owners(policy, table, key) if table.parents else None

    def _willing(self, policy: Policy, purpose: str, owners: Words) -> Bools:
        """The rows that have a person, who has opted in if that is needed."""
        if policy.consent and purpose not in policy.consent.not_needed_for:
            answers = self._derive(
                ("consent", purpose, None), partial(self._answers, policy, purpose)
            )
            return opted_in(owners, *answers)
        return owners.codes >= 0

    def _inherited_owners(self, policy: Policy, table: Table, key: Keys) -> Words:
        """A row that leads to two people is about both, and so never counts."""
        found = None
        for link in table.parents:
            of_rows, of_parents, keys = self._follow(policy, link, key)
            owners = self._owners(policy, policy.schema.tables[link.target.table])
            assert owners is not None
            least, most = (_by_key(owners.codes, of_parents, keys, end) for end in (-1, 1))
            # A parent that is nobody's has the least code, and so makes its key doubtful too.
            own = Words(owners.texts, np.where(least == most, most, -1).astype(np.int64)[of_rows])
            is_linked = ~np.isnan(most[of_rows])
            if found is None:
                found, has_parent = own, is_linked
                continue
            first = ~has_parent
            is_against = is_linked & has_parent & (own.among(found) != found.codes)
            found = Words.either(first, own, found).in_order()
            found, has_parent = (
                Words(found.texts, np.where(is_against, -1, found.codes)),
                has_parent | is_linked,
            )
        assert found is not None
        return found

    def _follow(self, policy: Policy, link: Link, key: Keys | None) -> tuple[Ints, Ints, int]:
        """Each row's key, and each parent's, as one of so many numbers or -1."""
        target = self._key(policy, link.target)
        foreign = key(link.foreign) if key else self._key(policy, link.foreign)
        return foreign.among(target), target.codes, len(target.texts)

    def _retained(
        self, policy: Policy, table: Table, days: float, key: Keys | None = None
    ) -> Bools | bool:
        """A row also ends with the row that it belongs to, once no column of that is kept."""
        kept = days == math.inf or self._collected(policy, table, key) >= _today() - days
        for link, parent in _dated_parents(policy, table):
            longest = max((field.days or math.inf for field in _kept(parent)), default=math.inf)
            of_rows, of_parents, keys = self._follow(policy, link, key)
            alive = np.broadcast_to(self._retained(policy, parent, longest), len(of_parents))
            kept &= _by_key(alive, of_parents, keys, -1)[of_rows] != 0
        return kept

    def _collected(self, policy: Policy, table: Table, key: Keys | None = None) -> Floats:
        if field := table.collected_field:
            own: Any = self._load(policy, table, [])[field].values
            return np.asarray(own)
        dates = []
        for link, parent in _dated_parents(policy, table):
            of_rows, of_parents, keys = self._follow(policy, link, key)
            dates.append(_by_key(self._collected(policy, parent), of_parents, keys, -1)[of_rows])
        return np.asarray(np.min(dates, 0))


def _as_key(column: str) -> Field:
    return Field(column.casefold(), "text", is_id=True)


def _keys_in(rows: Rows) -> Keys:
    columns: Any = rows.columns
    return lambda place: columns[key_name(place.column)]


def _today() -> float:
    return time.time() // 86400


def _to_person(table: Table) -> list[str]:
    if table.person:
        return [table.person.casefold()]
    return [link.foreign.column for link in table.parents]


def _always(table: Table) -> list[Field]:
    return [*map(_as_key, _to_person(table)), *filter(None, [table.collected_field])]


def _require(reader: Reader, policy: Policy, table: Table) -> None:
    for name in [*(place.column for place in policy.schema.keys(table)), *table.fields]:
        reader.require(name)


def _equalities(columns: Sequence[tuple[Source, str]]) -> list[Equality]:
    found = []
    for source, name in columns:
        if source.engine != "file":
            with opened(source) as reader:
                found.append(reader.equality(name))
    return found


def _folded(words: Words, equality: Equality) -> Words:
    texts = equality.fold(words.texts)
    return words if texts is words.texts else Words(texts, words.codes).in_order()


def _by_key(values: Any, keys: Ints, count: int, end: int) -> Floats:
    """The least (-1) or greatest (1) value of each key's rows. NaN for none, and last for -1."""
    found = np.full(count + 1, np.nan)
    (np.fmin if end < 0 else np.fmax).at(found, keys, values.astype(np.float64))
    found[-1] = np.nan
    return found


def _dated_parents(policy: Policy, table: Table) -> list[tuple[Link, Table]]:
    parents = ((link, policy.schema.tables[link.target.table]) for link in table.parents)
    return [(link, parent) for link, parent in parents if policy.schema.is_dated(parent)]


def _kept(table: Table) -> list[Field]:
    return [field for field in table.open_fields if field.retention != "no-retention"]


def _retention(table: Table, purpose: str, names: Sequence[str]) -> float:
    """The shortest of the columns used, and of the person. A row lasts as long as some column."""
    days = {name: field.days or math.inf for name, field in table.fields.items()}
    used = [days[n] for n in days if n in names or n.casefold() == (table.person or "").casefold()]
    of_purpose = [days[field.name] for field in _kept(table) if purpose in field.purposes]
    return min([*used, max(of_purpose, default=0)])


def _described(field: Field, values: Values) -> Field:
    first = np.unique(ranks(values), return_index=True)[1]
    held = [value for value in to_list(values[first]) if value is not None]
    if not held:
        return field
    bounds = None if field.kind == "text" else (held[0], held[-1])
    categories = tuple(held) if len(held) <= _MOST_LISTED else None
    return replace(field, bounds=field.bounds or bounds, categories=field.categories or categories)
