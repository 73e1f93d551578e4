"""The codebook that ``inspect`` drafts. It holds no value of a row but likely missing codes."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from reticent.io import arrow
from reticent.io.codebook import UNDECLARED, Entry
from reticent.io.settings import Settings
from reticent.io.spelling.codes import holds_codes, likely_missing_codes
from reticent.io.table import Column, Table
from reticent.privacy.codebook import CODEBOOK, RECODINGS, ROLES, TREATMENTS
from reticent.privacy.roles import Suggestion

_INTRODUCTION = f"""\
# What each column is, for --codebook. The person, types and roles are guesses: check them.
#   type       number, category, date or text
#   role       {", ".join(ROLES)}
#   treatment  for anonymize: {", ".join(TREATMENTS)}
#   missing    codes for no value, such as ["-9", "97:99"], or [] if there are none
#   bounds = [LOW, HIGH] or categories = ["A", "B"]: from what is public, never from the rows
format = "reticent-{CODEBOOK.name}"
version = {CODEBOOK.version}
"""
_ENTRY_KEYS = ("treatment", "missing", "not_missing", "unit", "decimal", "dates", "years", "days")
_MORE_KEYS = (*RECODINGS, "bounds", "categories", "labels", "hierarchy")


@dataclass(frozen=True)
class Inspected:
    table: Table
    roles: Mapping[str, Suggestion]
    #: The columns that tell whose a row is.
    person: list[str]


@dataclass(frozen=True)
class CodebookDraft:
    #: By name.
    tables: Mapping[str, Inspected]
    #: What the steward said of the person, household and weight, and of how to read the files.
    units: Mapping[str, str | None]
    read: Mapping[str, Any]
    #: What the steward has decided since the tables were read, by table and column.
    decided: Mapping[tuple[str, str], Entry] = field(default_factory=dict)

    def write(self, path: Path) -> None:
        units = {**self.units, "person": self.person}
        parts = [_INTRODUCTION + _lines(units)]
        if not units["person"]:
            parts[0] += '# person = "COLUMN"  # Nobody was seen to have several rows.\n'
        for heading, keys in (("read", self.read), ("links", self.links)):
            if keys:
                parts.append(f"[{heading}]\n{_lines(keys)}")
        for_all = Settings.parse(
            {k: v for k, v in self.read.items() if k != "encoding"}, None
        ).entry
        uses = Counter(name.casefold() for part in self.tables.values() for name in part.roles)
        for stem, part in self.tables.items():
            for column in part.table.columns:
                name = column.name if uses[column.name.casefold()] == 1 else f"{stem}.{column.name}"
                decided = self.decided.get((stem, column.name), UNDECLARED)
                entry = _entry(column, part.roles[column.name], decided, for_all)
                parts.append(f"[columns.{_key(name)}]\n{entry}")
        path.write_text("\n".join(parts), "utf-8")

    @property
    def person(self) -> str | None:
        """In each table the column that repeats with its people, or that such a one refers to."""
        if self.units["person"]:
            return self.units["person"]
        if len(self.tables) == 1:
            return ",".join(next(iter(self.tables.values())).person) or None
        keys = [f"{stem}.{p.person[0]}" for stem, p in self.tables.items() if len(p.person) == 1]
        links = self.links
        of_table: dict[str, str] = {}
        for key in [*(links[key] for key in keys if key in links), *keys]:
            of_table.setdefault(key.partition(".")[0], key)
        keys = list(of_table.values())
        names = {key.partition(".")[2] for key in keys}
        return names.pop() if len(names) == 1 else ",".join(keys) or None

    @property
    def links(self) -> dict[str, str]:
        return dict(self._links())

    def _links(self) -> Iterator[tuple[str, str]]:
        """From each identifier to the one other table's key that has all its values."""
        yield from next(iter(self.tables.values())).table.codebook.links.items()
        ids = {
            (stem, column.name): column
            for stem, part in self.tables.items()
            for column in part.table.columns
            if part.roles[column.name].role == "identifier" and len(self.tables) > 1
        }
        keys = {place: key for place, key in ids.items() if len(key.dictionary) == len(key)}
        for (stem, name), column in ids.items():
            found = [p for p, key in keys.items() if p[0] != stem and _refers_to(column, key)]
            if len(found) == 1 and (stem, name) not in keys:
                yield f"{stem}.{name}", ".".join(found[0])


def _refers_to(column: Column, key: Column) -> bool:
    values = arrow.select(column.dictionary, ~column.blank)
    return len(values) > 1 and bool(arrow.to_numpy(pc.is_in(values, key.dictionary)).all())


def drafted_type(column: Column, role: Suggestion) -> str:
    entry = column.entry
    if entry.type:
        return entry.type
    if column.kind != "text":
        return "category" if holds_codes(column) else column.kind
    return "text" if role.role in ("identifier", "free text") and not entry.labels else "category"


def _entry(column: Column, role: Suggestion, decided: Entry, for_all: Entry) -> str:
    entry, kind = decided.over(column.entry), drafted_type(column, role)
    if decided.role == "quasi-identifier":
        role = replace(role, role="quasi-identifier")
    # A column of no values, or of respelled codes, has no type that would read it as it was read.
    is_open = not entry.type and (
        column.blank.all() or (column.kind != kind and entry.respell != "text")
    )
    text = _lines({"label": entry.label, "type": None if is_open else kind})
    text += f"role = {_toml(role.role)}{'' if entry.role else f'  # {role.reason.capitalize()}.'}\n"
    keys = {key: getattr(entry, key) for key in (*_ENTRY_KEYS, *_MORE_KEYS)}
    if kind != "number" and not is_open:
        keys["decimal"] = None
    if kind != "date" and not is_open:
        keys["dates"] = keys["years"] = None
    text += _lines({key: value for key, value in keys.items() if value != getattr(for_all, key)})
    if role.role != "identifier" and (codes := likely_missing_codes(column)):
        text += f"# missing = {_toml(codes)}  # From the rows: these may stand for no answer.\n"
    return text


def _lines(content: Mapping[str, Any]) -> str:
    return "".join(f"{_key(k)} = {_toml(v)}\n" for k, v in content.items() if v is not None)


def _toml(value: Any) -> str:
    """JSON's texts, numbers and lists are also TOML's, but for one character."""
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{_key(k)} = {_toml(v)}" for k, v in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", "\\u007f")


def _key(name: str) -> str:
    return name if name.isascii() and name.replace("_", "").isalnum() else _toml(name)
