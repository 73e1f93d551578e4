"""A command's argument parser, made from its function's signature."""

import argparse
import inspect
from collections.abc import Callable
from typing import Any, NoReturn

from reticent.core.errors import UsageError
from reticent.core.options import Parameter, parameters
from reticent.release.results import Product, Release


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
    return inspect.signature(function, eval_str=True).return_annotation


def build_parser(name: str, function: Callable[..., Any]) -> argparse.ArgumentParser:
    parser = _Parser(
        prog=f"reticent {name}",
        description=(inspect.getdoc(function) or "").split("\n\n")[0],
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    inputs = [_add(parser, parameter) for parameter in parameters(function)]
    returned = returned_type(function)
    files = parser.add_argument_group("output")
    path: dict[str, Any] = {"action": _Once, "metavar": "FILE"}
    if issubclass(returned, Product):
        about = returned.output_help
        files.add_argument("-o", "--output", required=returned.needs_output, help=about, **path)
        inputs.append("-o OUT" if returned.needs_output else "")
    parser.usage = " ".join([parser.prog, *filter(None, inputs), "[options]"]).replace("%", "%%")
    if issubclass(returned, Release):
        files.add_argument("--save-recipe", help="Save the treatment, for replay.", **path)
    files.add_argument("--report", help="Write an HTML report.", **path)
    for flag, about in [
        ("--shareable", "Keep from the report whatever the release itself does not show."),
        ("--force", "Replace outputs that exist."),
        ("--json", "Print one JSON object in place of the summary."),
    ]:
        files.add_argument(flag, action="store_true", help=about)
    return parser


def _add(parser: argparse.ArgumentParser, parameter: Parameter) -> str:
    """Returns the parameter's words in the usage line, which leaves out what is optional."""
    option = parameter.option
    about = option.help
    if not parameter.required and parameter.default not in (None, False, ()):
        about += f" Default: {parameter.default}."
    settings: dict[str, Any] = {"help": about.replace("%", "%%")}
    numeric = {int: "N", float: "X"}.get(parameter.type)
    metavar = option.metavar or "|".join(parameter.choices) or numeric or parameter.name.upper()
    if parameter.positional:
        count = "+" if parameter.variadic else None if parameter.required else "?"
        if count:
            settings["nargs"] = count
        parser.add_argument(parameter.name, metavar=metavar, **settings)
        return {None: metavar, "+": f"{metavar}...", "?": f"[{metavar}]"}[count]
    if parameter.type is bool:
        action = argparse.BooleanOptionalAction if parameter.default else "store_true"
        parser.add_argument(parameter.flag, dest=parameter.name, action=action, **settings)
    else:
        parser.add_argument(
            parameter.flag,
            dest=parameter.name,
            metavar=metavar,
            required=parameter.required,
            action="append" if option.repeat else _Once,
            **settings,
        )
    return f"{parameter.flag} {metavar}" if parameter.required else ""
