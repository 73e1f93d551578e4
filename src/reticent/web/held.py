"""The tables on the table screen as a worker keeps them: for their columns, risk and previews."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

from reticent.core.errors import ReticentError
from reticent.core.options import split_names
from reticent.io.table import Table
from reticent.tables.commands.inspect import inspect
from reticent.tables.events import event_decisions
from reticent.tables.generalize.source import Source
from reticent.tables.linked import Stack
from reticent.tables.release import table_name
from reticent.web.store import Message

#: A guess at the pace, for the first release.
_ROWS_A_SECOND = 100_000
_MOST_LABELS_SUGGESTED = 30


class Held:
    def __init__(self, files: Sequence[str], reading: Mapping[str, Any]) -> None:
        self.inspection = inspect(*files, **reading)
        draft, facts = self.inspection.codebook, self.inspection.findings.facts
        self.linked = len(files) > 1
        self.facts: Mapping[str, Any] = facts.get("tables") or dict.fromkeys(draft.tables, facts)
        #: The table of people comes first, as ``synthesize`` needs it.
        self.files = sorted(files, key=lambda file: self._rank(table_name(file)))
        self.tables = {stem: draft.tables[stem].table for stem in map(table_name, self.files)}
        #: How long the last release took.
        self.seconds = sum(map(len, self.tables.values())) / _ROWS_A_SECOND
        self._risks: dict[tuple[Any, ...], Message] = {}

    def _rank(self, stem: str) -> tuple[bool, int]:
        facts = self.facts[stem]
        is_of_people = self._named_key(stem) is not None and facts["people"] == facts["rows"]
        return not is_of_people, -facts["people"]

    def _named_key(self, stem: str) -> str | None:
        draft = self.inspection.codebook
        named = [name.casefold() for name in split_names(draft.person)]
        names = draft.tables[stem].table.names
        keys = (n for prefix in (f"{stem}.", "") for n in names if (prefix + n).casefold() in named)
        return next(keys, None)

    @cached_property
    def person(self) -> str | None:
        """For linked tables, the option that names each one's key."""
        keys = [f"{stem}.{key}" for stem in self.tables if (key := self._named_key(stem))]
        return ",".join(keys) if self.linked and keys else None

    @cached_property
    def stack(self) -> Stack | None:
        """None too where the tables do not link yet. Their release will say why."""
        with suppress(ReticentError):
            if self.person:
                return Stack.of(self.tables, self.person, self.inspection.codebook.links)
        return None

    @property
    def table(self) -> Table:
        return self.stack.table if self.stack else next(iter(self.tables.values()))

    def key_of(self, stem: str) -> str | None:
        """A linked table's column of people, unless another table tells them."""
        key = self.stack.keys[stem] if self.stack else self._named_key(stem)
        return key if self.linked and key in self.tables[stem].names else None

    @cached_property
    def places(self) -> dict[str, tuple[str, str]]:
        """Each column's table and name there, by the name that options know it by."""
        return {
            f"{stem}.{name}" if self.linked else name: (stem, name)
            for stem, table in self.tables.items()
            for name in table.names
        }

    def columns(self) -> list[Message]:
        usual = {}
        if self.stack:
            roles = Source(self.stack.table, self.stack).roles
            usual = event_decisions(self.stack, roles, {}, chosen=False, harbor=False)
        guesses = {
            (stem, c["name"]): c for stem in self.tables for c in self.facts[stem]["columns"]
        }
        columns = []
        for name, (stem, own) in self.places.items():
            guess = guesses[stem, own]
            action = "quasi" if guess["role"] == "quasi-identifier" else "drop"
            action = usual[name].action.replace("-", "_") if name in usual else action
            place = {"name": name, "table": stem, "own": own}
            columns.append({**guess, **place, "suggested": action, "key": own == self.key_of(stem)})
        return columns

    def layout(self) -> dict[str, str]:
        """A first table to publish: the longest short list of categories, by the shortest."""
        sizes = {
            column["name"]: len(self.table[column["name"]].dictionary)
            for column in ([] if self.linked else self.columns())
            if column["suggested"] == "quasi" and column["type"] != "date"
        }
        names = sorted(
            (n for n in sizes if 1 < sizes[n] <= _MOST_LABELS_SUGGESTED), key=sizes.__getitem__
        )
        return {**dict.fromkeys(names[:1], "cols"), **dict.fromkeys(names[-1:], "rows")}

    def risk(self, quasi: Sequence[str], person: str | None) -> Message:
        person = self.stack.person if self.stack else person
        if (key := (person, *quasi)) not in self._risks:
            facts = inspect(self.table, quasi=quasi, person=person).facts
            self._risks[key] = {name: facts[name] for name in ("k", "unique_share", "people")}
        return self._risks[key]


def held_for(upload: str, arguments: Mapping[str, Any]) -> Held:
    """The last tables that were read, if they are these and are read alike."""
    files = arguments["tables"]
    reading = {name: arguments.get(name) for name in ("encoding", "read", "codebook")}
    if len(files) > 1:
        reading["person"] = arguments.get("person")
    return _read(upload, json.dumps([files, reading]))


@lru_cache(maxsize=1)
def _read(upload: str, request: str) -> Held:
    return Held(*json.loads(request))
