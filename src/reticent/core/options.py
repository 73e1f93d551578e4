"""Options are declared once, in a function's signature. The command line and recipes follow it.

k: Annotated[int, Option("The fewest people in a group.", least=1)] = 5
"""

import inspect
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cache
from numbers import Integral
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Protocol, Union, get_args, get_origin

from reticent.core.errors import UsageError
from reticent.core.mentions import as_flag

#: Column names or other words: ``"a,b"`` or ``["a", "b"]``.
Names = str | Sequence[str]
#: ``"NAME=VALUE"``, a list of those, or the same as a mapping.
Settings = str | Sequence[Any] | Mapping[str, Any]


class _Frame(Protocol):
    @property
    def columns(self) -> Any: ...


class _Result(Protocol):
    @property
    def findings(self) -> Any: ...


#: A path or an address, or what such a file would hold: a frame, lists, or an earlier result.
Data = str | os.PathLike[str] | Iterable[Any] | _Frame | _Result

#: What an option's text stands for. The first four are typed words, and the rest are files.
Takes = Literal[
    "column",
    "columns",
    "share",
    "words",
    "file",
    "folder",
    "file or folder",
    "documents",
    "release",
]
_PLACEHOLDERS = {
    "column": "COL",
    "columns": "COLS",
    "share": "SHARE",
    "folder": "DIR",
    "documents": "FILE|DIR",
    "release": "RELEASE",
}


@dataclass(frozen=True)
class Option:
    help: str
    _: KW_ONLY
    #: More help, on what it takes outside the workbench, which has only uploads to give.
    also: str = ""
    #: Unset, a file is any data, and a text could be a host or a path, so that no page offers it.
    takes: Takes | None = None
    #: What stands for the value in the help, where ``takes`` does not say enough.
    metavar: str | None = None
    #: Inclusive bounds on a number, and an exclusive lower one.
    least: float | None = None
    most: float | None = None
    above: float | None = None
    #: May be given several times on the command line, which then passes a list.
    repeat: bool = False
    #: Names a file that the command reads, which no output may replace.
    reads: bool = False
    #: Stays out of recipes.
    secret: bool = False
    #: The extension of the further file that it asks the command to write.
    writes: str | None = None
    #: Another name that the command line takes for it.
    alias: str | None = None
    #: Its name on the command line, where that is not the usual one.
    flag: str | None = None

    @property
    def full_help(self) -> str:
        return f"{self.help} {self.also}".strip()

    @property
    def is_only_a_path(self) -> bool:
        return self.secret or self.takes in ("file", "folder", "file or folder")


@dataclass(frozen=True)
class Parameter:
    name: str
    option: Option
    #: ``bool``, ``int`` or ``float`` where the value is converted to one, else ``object``.
    type: type
    choices: tuple[str, ...]
    default: Any
    positional: bool
    variadic: bool

    @property
    def flag(self) -> str:
        return self.option.flag or as_flag(self.name)

    @property
    def mention(self) -> str:
        """How a message names it."""
        return f"``{self.name}``"

    @property
    def placeholder(self) -> str:
        """What stands for its value in the help."""
        option = self.option
        if shown := option.metavar or _PLACEHOLDERS.get(option.takes or ""):
            return shown
        if option.writes:
            return f"FILE{option.writes}"
        return "|".join(self.choices) or {int: "N", float: "X"}.get(self.type, self.name.upper())

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty

    def checked(self, value: Any) -> Any:
        """The value in its declared type, or an error that names the option and the choices."""
        if value is None and self.default is None:
            return None
        if self.choices:
            if (choice := str(value).lower()) not in self.choices:
                raise UsageError(
                    f"{self.mention} takes one of {', '.join(self.choices)}; not '{value}'."
                )
            return choice
        if self.type is bool and not isinstance(value, bool):
            raise UsageError(f"{self.mention} is true or false, not '{value}'.")
        return self._number(value) if self.type in (int, float) else value

    def _number(self, value: Any) -> float:
        try:
            number: float = self.type(value if isinstance(value, Integral) else str(value))
            if isinstance(value, bool) or not math.isfinite(number):
                raise ValueError
        except (ValueError, OverflowError):
            shown = "" if self.option.secret else f", not '{value}'"
            kind = "a whole number" if self.type is int else "a number"
            raise UsageError(f"{self.mention} takes {kind}{shown}.") from None
        least, most, above = self.option.least, self.option.most, self.option.above
        if least is not None and number < least:
            raise UsageError(f"{self.mention} must be at least {least:g}, not {value}.")
        if most is not None and number > most:
            raise UsageError(f"{self.mention} can be at most {most:g}, not {value}.")
        if above is not None and number <= above:
            raise UsageError(f"{self.mention} must be above {above:g}, not {value}.")
        return number


@cache
def parameters(function: Callable[..., Any]) -> tuple[Parameter, ...]:
    """The parameters that carry an ``Option``. The others exist in Python only."""
    found = []
    for declared in inspect.signature(function, eval_str=True).parameters.values():
        if get_origin(declared.annotation) is not Annotated:
            continue
        hint, option = get_args(declared.annotation)
        members = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
        only, *others = [member for member in members if member is not NoneType]
        found.append(
            Parameter(
                declared.name,
                option,
                only if not others and only in (bool, int, float) else object,
                get_args(only) if not others and get_origin(only) is Literal else (),
                declared.default,
                positional=declared.kind is not declared.KEYWORD_ONLY,
                variadic=declared.kind is declared.VAR_POSITIONAL,
            )
        )
    return tuple(found)


def as_list(value: Any) -> list[Any]:
    """An option that may be absent, single or repeated, as a list."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def split_names(value: Names | None, known: Iterable[str] = ()) -> list[str]:
    """Names given as ``a,b``, as a list, or both. A ``known`` name keeps its own commas."""
    whole = set(known)
    items = [] if value is None else [value] if isinstance(value, str) else map(str, value)
    parts = (part for item in items for part in ([item] if item in whole else item.split(",")))
    return list(dict.fromkeys(p if p in whole else p.strip() for p in parts if p.strip()))


def split_settings(value: Names | Mapping[str, Any] | None, mention: str) -> dict[str, Any]:
    """Repeated ``COLUMN=SETTING`` options, or the same as a mapping."""
    if isinstance(value, Mapping):
        return dict(value)
    settings = {}
    for item in as_list(value):
        name, equals, setting = str(item).partition("=")
        if not equals or not name.strip():
            raise UsageError(f"{mention} takes COLUMN=VALUE, not '{item}'.")
        if name.strip() in settings:
            raise UsageError(f"{mention} names {name.strip()} twice. Keep one.")
        settings[name.strip()] = setting.strip()
    return settings


Seed = Annotated[
    int | None,
    Option("Makes the run repeatable. Anyone can guess a seed, so it is for tests.", secret=True),
]
Key = Annotated[
    str | os.PathLike[str] | None,
    Option("A secret key file, created if absent.", metavar="FILE", reads=True, secret=True),
]
