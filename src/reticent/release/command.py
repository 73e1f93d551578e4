"""The decorator that makes a function a command: options checked, inputs noted, recipe kept."""

import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, ParamSpec, Protocol, TypeVar, cast, overload

from reticent.core.errors import UsageError
from reticent.core.findings import Findings, Note, Section
from reticent.core.keys import fingerprint
from reticent.core.options import Data, Option, Parameter, Settings, as_list, parameters
from reticent.io.databases.postgres import Address, one_snapshot
from reticent.release.describing import (
    CodebookFile,
    ColumnTypes,
    Description,
    MissingCodes,
    added_options,
    with_added_options,
)
from reticent.release.documenting import document
from reticent.release.results import Release, Result
from reticent.release.safeguards import running

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned", bound=Result, covariant=True)

TableInput = Annotated[
    Data,
    Option(
        "A table file.",
        also="Or postgresql://HOST/DATABASE#TABLE; in Python also a frame.",
        metavar="TABLE",
        reads=True,
    ),
]
Reading = Annotated[
    Settings | None,
    Option(
        "Settles what a file leaves open: sheet=NAME, table=NAME, separator=;, "
        "decimal=comma|point, "
        "dates=day-first|month-first|text, years=1930, days=excel|sas|unix, missing=-9, "
        "header=LINE|none, skip=LINES|none, fill=COLS|none, cells=as-is.",
        metavar="NAME=VALUE",
        takes="words",
        repeat=True,
    ),
]
Encoding = Annotated[
    str | None,
    Option("The text encoding, if the detected one is wrong.", metavar="NAME", takes="words"),
]
MemoryLimit = Annotated[
    str | None,
    Option(
        "Work on disk past this much, such as 4GB. Default: half of the machine's.",
        metavar="SIZE",
        takes="words",
        secret=True,
    ),
]
SparkMaster = Annotated[
    str | None,
    Option("Work on Spark: local[*], spark://HOST:7077 or yarn.", metavar="MASTER", secret=True),
]


class Command(Protocol[Arguments, Returned]):
    """A command's own arguments, or any where they come with one that describes columns."""

    __name__: str

    @overload
    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned: ...
    @overload
    def __call__(self, *args: Any, codebook: CodebookFile, **kwargs: Any) -> Returned: ...
    @overload
    def __call__(self, *args: Any, type: ColumnTypes, **kwargs: Any) -> Returned: ...
    @overload
    def __call__(self, *args: Any, missing: MissingCodes, **kwargs: Any) -> Returned: ...


def command(function: Callable[Arguments, Returned]) -> Command[Arguments, Returned]:
    own = inspect.signature(function, eval_str=True)
    signature, added = with_added_options(own), added_options(own)

    @wraps(function)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        for parameter in parameters(run):
            value = parameter.checked(bound.arguments[parameter.name])
            bound.arguments[parameter.name] = _with_addresses(parameter, value)
        given = dict(bound.arguments)
        description = Description(bound.arguments, added)
        settings = {
            parameter.name: bound.arguments[parameter.name]
            for parameter in parameters(function)
            if not parameter.option.reads
        }
        settings["codebook"] = description.codebook.columns
        key = given.get("key")
        key_is_new = key is not None and not Path(key).exists()
        with one_snapshot() as relations, running(function.__name__, settings):
            result = function(*bound.args, **bound.kwargs)
        description.refuse_unknown_columns()
        result.findings = description.noted(result.findings)
        result.relations = frozenset(relations)
        result.inputs = (*result.inputs, *input_paths(run, given))
        if isinstance(result, Release) and result.options is None:
            result.options = _options(run, given)
            if key is not None and Path(key).exists():
                result.findings = _with_key_section(result.findings, key, key_is_new)
        return result

    run.__signature__ = signature  # type: ignore[attr-defined]
    document(run)
    return cast(Command[Arguments, Returned], run)


def _with_key_section(findings: Findings, key: Any, is_new: bool) -> Findings:
    """A mistyped path makes a new key, which would otherwise pass for last month's."""
    note = Note(f"Its fingerprint is {fingerprint(key)}.")
    if is_new:
        note = Note(
            f"The key is new, so nothing matches an earlier release. {note.text}", "warning"
        )
    *sections, guarantee = findings.sections
    return replace(findings, sections=[*sections, Section("Key", [note]), guarantee])


def _with_addresses(parameter: Parameter, value: Any) -> Any:
    """A database's address stops being text, so that nothing takes it for a path or shows it."""
    option = parameter.option
    if not option.reads:
        return value
    if (option.repeat or parameter.variadic) and isinstance(value, list | tuple):
        return type(value)(_with_addresses(parameter, item) for item in value)
    address = Address.parse(value)
    if address and option.is_only_a_path:
        raise UsageError(f"{parameter.placeholder} is a path here, not a database's address.")
    return address or value


def input_values(function: Callable[..., Any], arguments: Mapping[str, Any]) -> list[Any]:
    values: list[Any] = []
    for parameter in parameters(function):
        if parameter.option.reads:
            value = arguments.get(parameter.name)
            values += as_list(value) if parameter.option.repeat or parameter.variadic else [value]
    return values


def input_paths(function: Callable[..., Any], arguments: Mapping[str, Any]) -> list[Path]:
    values = (value for value in input_values(function, arguments) if not Address.parse(value))
    return [Path(value) for value in values if isinstance(value, str | os.PathLike)]


def _options(function: Callable[..., Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The options that a recipe keeps. Of a key, it keeps only that there was one."""
    keyed = {"key": True} if arguments.get("key") is not None else {}
    return keyed | {
        parameter.name: arguments[parameter.name]
        for parameter in parameters(function)
        if not (parameter.positional or parameter.option.secret)
        and arguments[parameter.name] is not None
    }
