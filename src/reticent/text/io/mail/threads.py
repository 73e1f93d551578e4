"""Which messages answer each other, and so whose names each may hold."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from reticent.text.io.mail.message import Heading
from reticent.text.io.mail.people import Correspondents

_PREFIXES = re.compile(r"(?:\s*(?:(?:re|fwd?|aw|wg|sv|tr)(?:\[\d+\])?\s*:|\[[^][]*\]))*", re.I)


class Threads:
    """The headings are read when they are first needed."""

    def __init__(self, headings: Callable[[], Iterable[Heading]]) -> None:
        self._headings = headings
        self._parents: dict[str, str] = {}

    def people(self, heading: Heading) -> Correspondents | None:
        people, keys = self._people, _keys(heading)
        return people.get(self._root(keys[0])) if keys else None

    @cached_property
    def _people(self) -> dict[str, Correspondents]:
        by_key: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
        for heading in self._headings():
            if keys := _keys(heading):
                by_key[keys[0]].update(heading.everybody())
                for key in keys:
                    self._parents[self._root(key)] = self._root(keys[0])
        people: defaultdict[str, Correspondents] = defaultdict(Correspondents)
        for key, mailboxes in by_key.items():
            people[self._root(key)].add(mailboxes)
        return people

    def _root(self, key: str) -> str:
        while (parent := self._parents.get(key, key)) != key:
            # Each step shortens the path for the next time.
            self._parents[key] = self._parents.get(parent, parent)
            key = parent
        return key


def _keys(heading: Heading) -> list[str]:
    """Exports often lose the ids, so a subject counts too. Too wide a thread only removes more."""
    subject = _PREFIXES.sub("", heading.subject, count=1).strip().casefold()
    return [f"subject {subject}"] * bool(subject) + [*heading.ids, *heading.answers]
