"""How a message names an option, and how each front end spells it.

A message holds the option's Python name in double backticks, with any value after a space:

    "Raise ``support``, or pass ``max_length 3``."

The command line shows ``--max-length 3``, Python ``max_length=3``, and the page a field's label.
"""

import re
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

#: From an option's name and its value, which may be empty, to the words that the user reads.
Spelling = Callable[[str, str], str]
Value = TypeVar("Value")

_MENTION = re.compile(r"``([a-z][a-z0-9_]*)(?: ([^`\n]*[^`\s]))?``")
#: Python reserves the word "as".
_OTHER_FLAGS = {"name": "--as", "analyst": "--as", "output": "-o"}
#: What the command line has a flag for, and Python a member of the result.
_MEMBERS = {
    "output": ".save()",
    "report": ".to_html()",
    "save_recipe": ".save_recipe()",
    "json": ".facts",
}
_NEEDS_NO_QUOTES = re.compile(r"[A-Z]+|-?[0-9]+(\.[0-9]+)?|'.*'")


def as_flag(name: str, value: str = "") -> str:
    flag = _OTHER_FLAGS.get(name) or "--" + name.replace("_", "-")
    return f"{flag} {value}" if value else flag


def as_keyword(name: str, value: str = "") -> str:
    if name in _MEMBERS:
        return _MEMBERS[name]
    if not value:
        return f"`{name}`"
    return f"`{name}={value if _NEEDS_NO_QUOTES.fullmatch(value) else repr(value)}`"


def mentions_in(message: str) -> list[tuple[str, str]]:
    """Each option that a message names, in its order, with its value or else an empty one."""
    return list(dict.fromkeys(_MENTION.findall(message)))


def mentioned(message: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for name, _ in mentions_in(message)))


def spelled(content: Value, spelling: Spelling) -> Value:
    """A message, or a copy of records, lists and dicts that hold messages, as a user reads it."""

    def spell(part: Any) -> Any:
        kind = type(part)
        if kind is str:
            if "``" not in part:
                return part
            return _MENTION.sub(lambda found: spelling(*found.groups("")), part)
        if kind is int or kind is float:
            return part
        if kind is list or kind is tuple:
            return kind(map(spell, part))
        if kind is dict:
            return {key: spell(item) for key, item in part.items()}
        if is_dataclass(kind):
            return replace(part, **{f.name: spell(getattr(part, f.name)) for f in fields(kind)})
        return part

    result: Value = spell(content)
    return result
