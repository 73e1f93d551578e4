"""The command line that does what a call does."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from reticent.catalog import load_command
from reticent.core.options import Parameter, as_list, parameters


def command_line(name: str, arguments: Mapping[str, Any], output: str | None = None) -> str:
    """``arguments`` holds inputs and options by their Python names. Defaults are left out.

    Examples
    --------
    >>> reticent.command_line("anonymize", {"tables": "in.csv", "k": 10}, "out.csv")
    'reticent anonymize in.csv -o out.csv --k 10'
    """
    inputs: list[str] = []
    options: list[str] = []
    for parameter in parameters(load_command(name)):
        value = arguments.get(parameter.name)
        if parameter.positional:
            inputs += map(_file, as_list(value))
        elif value is not None and value != parameter.default:
            options += _words(parameter, value)
    written = ["-o", _file(output)] if output else []
    return shlex.join(["reticent", *name.split(), *inputs, *written, *options])


def as_one(columns: Sequence[str]) -> list[str]:
    """Columns as one ``a,b``, unless a name holds a comma, and so must stand alone."""
    return [",".join(columns)] if columns and "," not in "".join(columns) else list(columns)


def _file(path: object) -> str:
    """So that no name can pass for an option."""
    return f"./{path}" if str(path).startswith("-") else str(path)


def _words(parameter: Parameter, value: Any) -> list[str]:
    flag = parameter.flag
    if parameter.type is bool:
        return [flag if value else f"--no-{flag[2:]}"]
    if isinstance(value, Mapping):
        value = [f"{name}={setting}" for name, setting in value.items()]
    values = [str(item) for item in as_list(value)]
    if values and not parameter.option.repeat:
        values = [",".join(values)]
    pairs = ([f"{flag}={item}"] if item.startswith("-") else [flag, item] for item in values)
    return [word for pair in pairs for word in pair]
