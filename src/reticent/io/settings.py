"""``--read`` and ``--encoding``: what the user settles where a file leaves it open."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from reticent.core.errors import UsageError, suggest
from reticent.core.options import as_list, split_settings

_SEPARATORS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_CHOICES = {
    "decimal": ("comma", "point"),
    "dates": ("day-first", "month-first", "text"),
    "cells": ("as-is",),
}


@dataclass(frozen=True)
class Settings:
    encoding: str | None = None
    sheet: str | None = None
    separator: str | None = None
    #: The header's line, from 1; 0 where there is none.
    header: int | None = None
    decimal: str | None = None
    dates: str | None = None
    #: The first of the hundred years that two digits can mean.
    years: int | None = None
    #: "as-is" turns off the reading of numbers and dates.
    cells: str | None = None

    @classmethod
    def parse(cls, read: Any, encoding: str | None) -> "Settings":
        if not isinstance(read, Mapping) and not all("=" in str(item) for item in as_list(read)):
            raise UsageError("``read`` takes NAME=VALUE, such as ``read dates=day-first``.")
        given = {str(name).lower(): str(v) for name, v in split_settings(read, "``read``").items()}
        return cls(encoding, **{name: _checked(name, value) for name, value in given.items()})

    def refuse(self, names: list[str], source: str) -> None:
        """Stop at a setting that this kind of source would ignore."""
        for name in names:
            if getattr(self, name) is not None:
                flag = "``encoding``" if name == "encoding" else f"``read {name}=``"
                raise UsageError(f"{flag} does not apply to {source}. Leave it out.")


def _checked(name: str, value: str) -> Any:
    known = [field.name for field in fields(Settings) if field.name != "encoding"]
    if name not in known:
        raise UsageError(f"``read`` knows {', '.join(known)}; not '{name}'.{suggest(name, known)}")
    if name == "sheet":
        return value
    word = value.lower()
    if name == "separator":
        separator = _SEPARATORS.get(word, value)
        if len(separator) == 1 and separator.isascii() and separator not in '"\r\n\0':
            return separator
        expected = "one ASCII character, or tab"
    elif name == "header":
        if word == "none" or (word.isdecimal() and len(word) < 10):
            return 0 if word == "none" else int(word)
        expected = "a line number, or none"
    elif name == "years":
        if word.isdecimal() and len(word) == 4 and 1000 <= int(word) <= 9900:
            return int(word)
        expected = "a year such as 1930"
    else:
        if word in _CHOICES[name]:
            return word
        expected = " or ".join(_CHOICES[name])
    raise UsageError(f"``read {name}=`` takes {expected}, not '{value}'.")
