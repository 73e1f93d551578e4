"""What every policy says, of tables or of a graph: who may ask, the caps, and the ledger.

People type policies, so each error names the place and the fix.
"""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from reticent.core.errors import InputError, UsageError, suggest
from reticent.core.options import split_names
from reticent.core.stored import StoredFormat
from reticent.privacy.budget import Amount, Budget, Caps, Refused, exact
from reticent.privacy.ledger import Ledger, Request

_REQUIRED: Any = object()


class Entries:
    """One table of the file."""

    def __init__(self, content: Any, file: str, place: str, keys: Collection[str] | None) -> None:
        self._file, self._place = file, place
        if not isinstance(content, Mapping):
            self.fail(f"this must be a table, which starts with the line [{place}].")
        self._content: Mapping[str, Any] = content
        for key in content:
            if keys is not None and key not in keys:
                hint = suggest(key.lower(), keys) or f" The keys are: {', '.join(keys)}."
                self.fail(f"there is no key '{key}'.{hint}")

    def fail(self, problem: str) -> NoReturn:
        raise InputError(f"{self._file}{f', [{self._place}]' if self._place else ''}: {problem}")

    def __contains__(self, key: str) -> bool:
        return key in self._content

    def get(self, key: str, default: Any = _REQUIRED) -> Any:
        if key not in self._content and default is _REQUIRED:
            self.fail(f"'{key}' is missing. Add it.")
        return self._content.get(key, default)

    def table(self, key: str, keys: Collection[str] | None) -> "Entries":
        place = f"{self._place}.{key}" if self._place else key
        return Entries(self.get(key, {}), self._file, place, keys)

    def tables(self, key: str, keys: Collection[str] | None) -> Iterator[tuple[str, "Entries"]]:
        """The tables under a key, by names that differ in more than letter case."""
        outer = self.table(key, None)
        names = list(outer._content)
        if len({name.casefold() for name in names}) < len(names) or "" in names:
            outer.fail("a name is empty, or two differ only in letter case. Rename one.")
        return ((name, outer.table(name, keys)) for name in names)

    def text(self, key: str, default: Any = _REQUIRED) -> Any:
        value = self.get(key, default)
        if key in self and not (isinstance(value, str) and value.strip() and "\0" not in value):
            self.fail(f"'{key}' takes a text in quotes.")
        return value

    def flag(self, key: str, default: bool) -> bool:
        if not isinstance(value := self.get(key, default), bool):
            self.fail(f"'{key}' takes true or false, without quotes.")
        return value

    def whole(self, key: str, default: Any = _REQUIRED, least: int = 1, most: int = 10**9) -> Any:
        value = self.get(key, default)
        if key in self and not (type(value) is int and least <= value <= most):
            self.fail(f"'{key}' takes a whole number from {least} to {most:,}, without quotes.")
        return value

    def amount(self, key: str, default: Any = _REQUIRED, below: float = math.inf) -> Amount:
        value = self.get(key, default)
        if type(value) not in (int, float) or not (0 <= value < below or value == math.inf):
            limit = f" and below {below:g}" if below < math.inf else ""
            self.fail(f"'{key}' takes a number from 0{limit}, or inf, without quotes.")
        return exact(value)

    def choice(self, key: str, choices: Collection[str], default: Any = _REQUIRED) -> Any:
        value = self.text(key, default)
        return self._among(key, value, choices) if key in self else value

    def names(self, key: str, choices: Collection[str] | None, default: Any = ()) -> list[str]:
        """A list of words, in any letter case, as ``choices`` spells them."""
        value = self.get(key, default)
        items = value if isinstance(value, list | tuple) else [value]
        if not all(isinstance(item, str) for item in items):
            self.fail(f'\'{key}\' takes a list of texts, such as ["a", "b"].')
        words = split_names(items, choices or ())
        return words if choices is None else [self._among(key, word, choices) for word in words]

    def _among(self, key: str, word: str, choices: Collection[str]) -> str:
        spelled = {choice.casefold(): choice for choice in choices}
        if word.strip().casefold() not in spelled:
            hint = suggest(word, choices) or f" It takes: {', '.join(choices)}."
            self.fail(f"'{key}' does not know '{word}'.{hint}")
        return spelled[word.strip().casefold()]


@dataclass(frozen=True)
class Accounts:
    ledger: Path
    #: For all analysts together.
    total: Budget
    analysts: Mapping[str, Budget]

    def caps(self, analyst: str) -> Caps:
        return Caps(self.analysts[analyst], self.total)

    def start(self) -> Ledger:
        if self.ledger.exists():
            raise UsageError(f"{self.ledger} exists, and is never replaced. Leave out ``start``.")
        return Ledger.create(self.ledger)

    def identify(self, name: str, ledger: Ledger) -> str:
        """The analyst, as the policy spells them."""
        for analyst in self.analysts:
            if analyst.casefold() == name.strip().casefold():
                return analyst
        ledger.record(Request("", "(an unknown analyst)"), "refused")
        raise Refused(
            f"The policy names no analyst '{name}'. The steward adds one under [analysts]."
        )


class PolicyFile(Entries):
    def __init__(self, content: Any, path: Path, keys: Collection[str]) -> None:
        super().__init__(content, str(path), "", ("ledger", "budget", "analysts", *keys))
        self.path = path

    @classmethod
    def read(cls, kind: StoredFormat, path: Path, keys: Collection[str]) -> "PolicyFile":
        with kind.open(path) as content:
            return cls(content, path, keys)

    def accounts(
        self, cap: Callable[[Entries], Budget], amounts: Collection[str], more: Collection[str] = ()
    ) -> Accounts:
        """``cap`` reads the keys in ``amounts``. An analyst may also have those in ``more``."""
        return Accounts(
            self.path.parent / self.text("ledger", self.path.with_suffix(".ledger").name),
            cap(self.table("budget", amounts)),
            {name: cap(own) for name, own in self.tables("analysts", (*amounts, *more))},
        )
