"""A command's argument parser and help, made from its function's signature."""

import argparse
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NoReturn

from reticent.cli.help import FEW_OPTIONS, HEADINGS, heading_of
from reticent.core.errors import UsageError, suggest
from reticent.core.mentions import as_flag, spelled
from reticent.core.options import Parameter, parameters
from reticent.release.documenting import summary_of
from reticent.release.recipe import RENAMED
from reticent.release.results import Product, Release

_FLAG = re.compile("--?[a-z]", re.IGNORECASE)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message[0].upper()}{message[1:]}. See: {self.prog} --help")


class _Once(argparse.Action):
    """A second value would otherwise replace the first in silence."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if hasattr(namespace, self.dest):
            parser.error(f"{flag} is given twice")
        setattr(namespace, self.dest, value)


def returned_type(function: Callable[..., Any]) -> Any:
    return inspect.signature(function).return_annotation


def parse(name: str, function: Callable[..., Any], words: Sequence[str]) -> dict[str, Any]:
    if {"-h", "--help"} & set(words):
        parser = help_parser(name, function, words)
        parser.print_help()
        parser.exit()
    lists = {each.flag for each in parameters(function) if each.option.takes == "columns"}
    for (flag, value), following in zip(pairwise(words), words[2:], strict=False):
        if flag in lists and value.endswith(",") and not _FLAG.match(following):
            raise UsageError(f"{flag} takes its columns with no space after a comma, as in a,b.")
    parser = _parser(name, function, parameters(function))
    given, unknown = parser.parse_known_intermixed_args(words)
    if wrong := next((word.partition("=")[0] for word in unknown if _FLAG.match(word)), ""):
        raise UsageError(
            f"{name} has no option {wrong}.{_meant(name, wrong, parser)} See: {parser.prog} --help"
        )
    if unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    return vars(given)


def _meant(name: str, flag: str, parser: argparse.ArgumentParser) -> str:
    renamed = {as_flag(old): as_flag(new) for old, new in RENAMED.get(name, {}).items()}
    if flag in renamed:
        return f" It is now called {renamed[flag]}."
    return suggest(flag, parser._option_string_actions)


def help_parser(
    name: str, function: Callable[..., Any], words: Sequence[str] = ()
) -> argparse.ArgumentParser:
    """Of a command with ``tasks``, it shows the options of the task in ``words`` and no other's."""
    tasks: Mapping[str, Mapping[str, Parameter]] = getattr(function, "tasks", {})
    of_tasks = {option for options in tasks.values() for option in options}
    shared = [parameter for parameter in parameters(function) if parameter.name not in of_tasks]
    if task := next((word.lower() for word in words if word.lower() in tasks), None):
        others = [parameter for parameter in shared if parameter.name != "task"]
        return _parser(f"{name} {task}", function, [*tasks[task].values(), *others])
    parser = _parser(name, function, shared)
    if tasks:
        parser.epilog = f"Each task's own options: reticent {name} TASK --help"
    return parser


def _parser(
    name: str, function: Callable[..., Any], options: Sequence[Parameter]
) -> argparse.ArgumentParser:
    parser = _Parser(
        prog=f"reticent {name}",
        description=spelled(summary_of(function), as_flag),
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    files = parser.add_argument_group("output")
    groups = {heading: parser.add_argument_group(heading) for heading in HEADINGS}
    usage = [parser.prog]
    for parameter in options:
        heading = heading_of(parameter.name)
        apart = len(options) > FEW_OPTIONS and not parameter.required
        usage.append(_add(groups[heading] if heading and apart else parser, parameter))
    returned = returned_type(function)
    path: dict[str, Any] = {"action": _Once, "metavar": "FILE"}
    if issubclass(returned, Product):
        about = spelled(returned.output_help, as_flag)
        files.add_argument("-o", "--output", required=returned.needs_output, help=about, **path)
        usage.append("-o OUT" if returned.needs_output else "")
    parser.usage = " ".join([*filter(None, usage), "[options]"]).replace("%", "%%")
    if issubclass(returned, Release):
        files.add_argument("--save-recipe", help="Save the treatment, for replay.", **path)
    if hasattr(returned, "codebook_output"):
        files.add_argument(
            "--save-codebook", help="Draft a codebook, to edit and pass back.", **path
        )
    files.add_argument("--report", help="Write an HTML report.", **path)
    for flag, about in [
        ("--shareable", "Keep from the report whatever the release itself does not show."),
        ("--force", "Replace outputs that exist."),
        ("--json", "Print one JSON object in place of the summary."),
    ]:
        files.add_argument(flag, action="store_true", help=about)
    return parser


def _add(group: Any, parameter: Parameter) -> str:
    """Returns the parameter's words in the usage line, which leaves out what is optional."""
    about = spelled(parameter.option.full_help, as_flag)
    if not parameter.required and parameter.default not in (None, False, ()):
        about += f" Default: {parameter.default}."
    settings: dict[str, Any] = {"help": about.replace("%", "%%")}
    flag, shown = parameter.flag, parameter.placeholder
    if parameter.positional:
        count = "+" if parameter.variadic else None if parameter.required else "?"
        if count:
            settings["nargs"] = count
        group.add_argument(parameter.name, metavar=shown, **settings)
        return {None: shown, "+": f"{shown}...", "?": f"[{shown}]"}[count]
    if parameter.type is bool:
        action = argparse.BooleanOptionalAction if parameter.default else "store_true"
        group.add_argument(flag, dest=parameter.name, action=action, **settings)
    else:
        aliases = [as_flag(parameter.option.alias)] if parameter.option.alias else []
        group.add_argument(
            *aliases,
            flag,
            dest=parameter.name,
            metavar=shown,
            required=parameter.required,
            action="append" if parameter.option.repeat else _Once,
            **settings,
        )
    return f"{flag} {shown}" if parameter.required else ""
