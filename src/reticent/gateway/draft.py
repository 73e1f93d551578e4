"""A first policy. It opens no column, and lists no value, that the steward did not name."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from reticent.core.errors import InputError, UsageError, suggest
from reticent.core.findings import Findings, Grid, Note, Section, counted
from reticent.core.options import Names, split_names
from reticent.gateway import fields, fit
from reticent.gateway.policy import policy_of
from reticent.gateway.policy_text import policy_text
from reticent.gateway.schema import split_name
from reticent.gateway.sources import Source, opened
from reticent.gateway.store import Store
from reticent.gateway.values import shown
from reticent.io.codebook import Codebook, Entry
from reticent.io.column import Column
from reticent.io.databases.postgres import Address
from reticent.io.databases.table import DatabaseTable
from reticent.io.files import detect_encoding, read_bytes
from reticent.io.settings import as_mapping
from reticent.io.table import Table
from reticent.io.tables import is_delimited, read_table
from reticent.privacy.domains import parse_bounds, parse_categories

_DELTA = 1e-5
Keys = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The steward's say. A column is NAME, or TABLE.NAME."""

    people: Sequence[str]
    one_row_each: bool
    rows_per_person: int | None
    links: Mapping[str, str]
    public: Sequence[str]
    columns: Names | None
    bounds: Mapping[str, Any]
    categories: Mapping[str, Any]
    purposes: Sequence[str]
    analysts: Sequence[str]
    budget: float
    codebook: Codebook

    @property
    def tables(self) -> list[str]:
        """Those that are named, the person's first."""
        qualified = [*self.people, *self.links, *self.links.values()]
        named = [*(name.strip().rpartition(".")[0] for name in qualified), *self.public]
        first = {name.casefold(): name for name in reversed(named)}
        return list(dict.fromkeys(first[name.casefold()] for name in named if name))


class Draft:
    def __init__(self, sources: Sequence[Source], choices: Choices) -> None:
        self._sources = {source.table: _with_encoding(source) for source in sources}
        self._choices, self._main = choices, sources[0].table
        self._columns = {
            (table, name): keys
            for table, source in self._sources.items()
            for name, keys in _described(source, choices.codebook).items()
        }
        self._people = dict(self._find(name, "person") for name in choices.people)
        self._public = {name.casefold() for name in choices.public}
        known = [self._name(*column) for column in self._columns]
        self._open = {self._find(name, "columns") for name in split_names(choices.columns, known)}
        self._open |= {column for column in self._columns if column[0].casefold() in self._public}
        for key in ("bounds", "categories"):
            for name, given in getattr(choices, key).items():
                self._open.add(column := self._find(name, key))
                _declare(self._columns[column], name, key, given)
        if (self._open or choices.analysts) and not choices.purposes:
            raise UsageError("Say what the data may be used for, with ``purpose``.")
        self._rows: dict[str, int] = {}
        self._misfits = self._check()

    def _name(self, table: str, column: str) -> str:
        return f"{table}.{column}" if len(self._sources) > 1 else column

    def _find(self, given: str, option: str) -> tuple[str, str]:
        table, name = split_name(given, list(self._sources))
        wanted = {(table, name.casefold()), (None, given.strip().casefold())}
        found = [
            (own, column)
            for own, column in self._columns
            if wanted & {(own, column.casefold()), (None, column.casefold())}
        ]
        if len(found) == 1:
            return found[0]
        if found:
            raise UsageError(f"``{option}``: several tables have '{given}'. Write TABLE.{given}.")
        hint = suggest(given, (self._name(*column) for column in self._columns))
        raise UsageError(f"``{option}``: there is no column '{given}'.{hint}")

    def _check(self) -> list[Note]:
        """Read the draft as a policy, which refuses now what was typed wrongly."""
        content = self._content(Path("policy.toml"))
        content["data"].setdefault("person", False)
        policy, store = policy_of(content, "query init"), Store()
        for table in policy.schema.tables.values():
            for problem in fit.repeated_keys(policy, store, table):
                raise InputError(f"{problem} A ``link`` goes from a foreign key to a key.")
            found = fit.rows_by_person(policy, store, table)
            if found and found[0].max(initial=0) == 1:
                self._rows[table.name] = 1
        return fit.misfits(policy)

    def findings(self) -> Findings:
        choices = self._choices
        single = [] if choices.rows_per_person else list(self._rows)
        steps = {
            "Say whose a row is, in [data].": not (self._people or choices.one_row_each),
            "Give columns their purposes, and public bounds or categories.": not self._open,
            "Add analysts.": not choices.analysts,
            f"Nobody has two rows in {', '.join(single)}, so only one counts. If that may change, "
            "take out rows_per_person.": bool(single),
            "Check each type, the budget, retention and consent. Then audit the policy.": True,
        }
        types = {self._name(*column): keys["type"] for column, keys in self._columns.items()}
        opened = sorted(self._name(*column) for column in self._open)
        rows = [
            (name, kind, "open" if name in opened else "closed") for name, kind in types.items()
        ]
        sections = [
            Section("Columns", [Grid(rows, ("Column", "Type", "To analysts")), *self._misfits]),
            Section("Next", [Note(step) for step, due in steps.items() if due]),
        ]
        verdict = Note(f"Drafted a policy that opens {counted(len(opened), 'column')}.")
        return Findings("Policy", verdict, sections, {"columns": types, "open": opened})

    def text(self, path: Path) -> str:
        return policy_text(self._content(path))

    def _content(self, path: Path) -> Keys:
        choices, purposes = self._choices, list(self._choices.purposes)
        budget = {"epsilon": choices.budget, "delta": _DELTA}
        content: Keys = {
            "ledger": path.with_suffix(".ledger").name,
            "other_purposes": [word for word in purposes if word.casefold() not in fields.PURPOSES],
            "data": _source(self._sources[self._main], path.parent) | self._table(self._main),
            "budget": budget,
            "analysts": {
                n: {"recipient": "ours", "purposes": purposes, **budget} for n in choices.analysts
            },
            "columns": {
                self._name(*column): keys
                | {"purposes": purposes if column in self._open else []}
                | {"recipients": ["ours"], "retention": "indefinitely"}
                for column, keys in self._columns.items()
                if column in self._open or column not in self._people.items()
            },
        }
        if len(self._sources) > 1:
            content["tables"] = {
                name: self._table(name) for name in self._sources if name != self._main
            }
        if choices.links:
            links = ((self._find(end, "link") for end in link) for link in choices.links.items())
            content["links"] = {".".join(foreign): ".".join(target) for foreign, target in links}
        return content

    def _table(self, name: str) -> Keys:
        if name.casefold() in self._public:
            return {"public": True}
        if self._choices.one_row_each:
            return {"person": False} if name == self._main else {}
        rows = self._rows.get(name) if len(self._sources) > 1 else None
        rows = rows or self._choices.rows_per_person or self._rows.get(name)
        given = {"person": self._people.get(name), "rows_per_person": rows}
        return {key: value for key, value in given.items() if value}


def _source(source: Source, folder: Path) -> Keys:
    if isinstance(source.place, Address):
        place = f"{source.place.server}#{source.place.target}"
    else:
        place = Path(os.path.relpath(source.place.resolve(), folder.resolve())).as_posix()
    given = {
        "source": place,
        "table": source.table,
        "encoding": source.encoding,
        "read": as_mapping(source.read),
    }
    return {key: value for key, value in given.items() if value}


def _with_encoding(source: Source) -> Source:
    """A text file's encoding, where it is not UTF-8."""
    path = source.place
    if source.encoding or not (isinstance(path, Path) and path.is_file() and is_delimited(path)):
        return source
    name = detect_encoding(read_bytes(path))
    is_plain = name is None or name.lower().startswith(("ascii", "utf-8"))
    return source if is_plain else replace(source, encoding=name)


def _described(source: Source, codebook: Codebook) -> dict[str, Keys]:
    """Each column's type, and the keys by which each cell is read as its whole column is."""
    if source.engine == "file":
        read = as_mapping(source.read) | {"codebook": codebook}
        table = read_table(source.place, source.encoding, read)
        _refuse_extra_rows(source, table)
        return {
            c.name: _keys(c.name, _kind(c), c.entry, codebook.entry(c.name, source.table))
            for c in table.columns
        }
    with opened(source) as reader:
        assert isinstance(reader.table, DatabaseTable)
        entries = {name: codebook.entry(name, source.table) for name in reader.names}
        return {name: _keys(name, reader.table.kind(name), e, e) for name, e in entries.items()}


def _refuse_extra_rows(source: Source, table: Table) -> None:
    """Answers guess at no row, so one of totals or units would count as a person's."""
    with opened(source) as reader:
        assert isinstance(reader.table, Table)
        if extra := len(reader.table) - len(table):
            skipped = " ".join(note for note in table.notes if note.startswith("Skipped"))
            raise InputError(
                f"{source.place} has {counted(extra, 'row')} about nobody, which answers would "
                f"count. Delete them, or pass ``read skip=LINES``. Elsewhere: {skipped}"
            )


def _kind(column: Column) -> str:
    return "integer" if column.kind == "number" and not column.decimals else column.kind


def _keys(name: str, kind: str, found: Entry, declared: Entry) -> Keys:
    if declared.type and (declared.type, kind) != ("number", "integer"):
        kind = "text" if declared.type == "category" else declared.type
    keys: Keys = {"type": kind}
    for key, (meant, choices) in fields.SPELLINGS.items():
        value = getattr(declared if found.respell == "text" else found, key)
        if value and kind.replace("integer", "number") == meant and value in (choices or [value]):
            keys[key] = value
    if declared.missing:
        keys["missing"] = list(declared.missing)
    for key in ("bounds", "categories"):
        if given := getattr(declared, key):
            _declare(keys, name, key, given)
    return keys


def _declare(column: Keys, name: str, key: str, given: Any) -> None:
    if key == "categories":
        items = list(parse_categories(name, given).values)
    else:
        bounds = parse_bounds(name, given)
        items = [str(shown(end, bounds.kind)) for end in (bounds.low, bounds.high)]
        if bounds.decimals:
            items = [str(bounds.low), str(bounds.high)]
    numbers = list(map(_number, items))
    if None in numbers or column["type"] == "date":
        column[key] = items
        column["type"] = "date" if key == "bounds" or column["type"] == "date" else "text"
    elif key == "categories" and column["type"] == "text":
        column[key] = items
    else:
        is_whole = column["type"] == "integer" and all(type(n) is int for n in numbers)
        column[key], column["type"] = numbers, "integer" if is_whole else "number"
    for spelling, (meant, _) in fields.SPELLINGS.items():
        if column["type"].replace("integer", "number") != meant:
            column.pop(spelling, None)


def _number(text: str) -> float | None:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return None
