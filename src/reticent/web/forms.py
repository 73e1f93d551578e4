"""A command's form, made from its signature, and the arguments that a filled form stands for."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from reticent.catalog import COMMANDS, GROUPS, load_command
from reticent.core.errors import InputError, ReticentError, UsageError
from reticent.core.mentions import spelled
from reticent.core.options import Parameter, as_list, parameters
from reticent.release.command_line import as_one
from reticent.release.documenting import summary_of
from reticent.release.recipe import read_recipe
from reticent.release.results import Product
from reticent.web.codebooks import confine_codebook, linked_codebook
from reticent.web.job import Job
from reticent.web.labels import as_label

_LEDGER = "A privacy budget is kept in a ledger, which must outlast the workbench's folder."
#: Commands, or groups of them, that have no form, and why.
TERMINAL_ONLY = {
    "query": _LEDGER,
    "graph query": _LEDGER,
    "joint": "It connects to other parties, and keeps lasting keys and logs.",
}
_TYPED = ("column", "columns", "share", "words")
_FOLDERS = ("folder", "file or folder", "documents")
#: A policy names a data source and a ledger, so it works only in a terminal.
_POLICY = "policy"
#: Files of a few lines, which can be typed in their place.
_LISTS = ("secrets", "allow", "deny", "patterns", "items")
#: For ``replay``, the upload with the files that the recipe's own options name.
RECIPE_FILES = "recipe_files"


def catalog() -> list[dict[str, Any]]:
    """Every command, by group."""
    groups: dict[str, list[dict[str, Any]]] = {}
    for name, (_, line) in COMMANDS.items():
        group = name.split()[0] if " " in name else "tables"
        groups.setdefault(group, []).append({"name": name, "line": line, "barred": _barred(name)})
    lines = {"tables": "Protect, attack and mine rows", **GROUPS}
    return [{"name": g, "line": lines[g], "commands": found} for g, found in groups.items()]


def _barred(name: str) -> str | None:
    return TERMINAL_ONLY.get(name) or TERMINAL_ONLY.get(name.split()[0])


def function_of(name: object) -> Callable[..., Any]:
    if not isinstance(name, str) or name not in COMMANDS:
        raise UsageError("There is no such command.")
    if reason := _barred(name):
        raise UsageError(f"Run {name} in a terminal. {reason}")
    return load_command(name)


def offered(function: Callable[..., Any]) -> dict[str, Parameter]:
    return {
        parameter.name: parameter
        for parameter in parameters(function)
        if (not _may_name_place(parameter) or _side_file(parameter)) and parameter.name != _POLICY
    }


def _may_name_place(parameter: Parameter) -> bool:
    free = parameter.type is object and not (parameter.choices or parameter.option.reads)
    return free and parameter.option.takes not in _TYPED


def _side_file(parameter: Parameter) -> str | None:
    """Where an option asks for one more output, the page has a switch and the name is ours."""
    return parameter.option.writes and parameter.name + parameter.option.writes


def _needed(parameter: Parameter) -> bool:
    """Python callers may have another way to give an input, and a page has none."""
    return parameter.required or (parameter.positional and parameter.option.reads)


def describe(name: str) -> dict[str, Any]:
    function = function_of(name)
    fields = [_field(parameter) for parameter in offered(function).values()]
    if name == "replay":
        about = "Any files that the first run was given beside its data, under the same names."
        fields.append({"name": RECIPE_FILES, "kind": "file", "help": about})
    returned = inspect.signature(function, eval_str=True).return_annotation
    return {
        "about": " ".join(spelled(summary_of(function), as_label).split()),
        "fields": fields,
        "saves": issubclass(returned, Product),
    }


def _field(parameter: Parameter) -> dict[str, Any]:
    option = parameter.option
    about = spelled(option.help, as_label)
    if option.takes == "release":
        about += " Choose a release's zip, or its data and manifest together."
    return {
        "name": parameter.name,
        "kind": _kind(parameter),
        "flag": None if parameter.positional else parameter.flag,
        "help": about,
        "example": parameter.placeholder if parameter.type is object else None,
        "choices": parameter.choices,
        "default": None if parameter.required else parameter.default,
        "required": _needed(parameter),
    }


def _kind(parameter: Parameter) -> str:
    if parameter.option.reads:
        return "key" if parameter.name == "key" else "list" if parameter.name in _LISTS else "file"
    if parameter.choices:
        return "choice"
    if _side_file(parameter):
        return "switch"
    plain = "lines" if parameter.option.repeat else "text"
    if parameter.option.takes in ("column", "columns"):
        return parameter.option.takes
    return {bool: "switch", int: "number", float: "number"}.get(parameter.type, plain)


class FieldError(UsageError):
    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


def arguments_for(name: str, values: Mapping[str, Any], job: Job) -> dict[str, Any]:
    """A file can only be an upload, and everything else only plain words and numbers."""
    known = offered(function_of(name))
    if unknown := set(values) - set(known) - ({RECIPE_FILES} if name == "replay" else set()):
        raise UsageError(f"The form for {name} has no field '{min(unknown)}'.")
    arguments: dict[str, Any] = {}
    for field, parameter in known.items():
        if (value := values.get(field)) not in (None, "", []):
            reads = parameter.option.reads
            arguments[field] = _files(parameter, value, job) if reads else _plain(parameter, value)
        elif _needed(parameter):
            asked = {"file": "Choose a file.", "list": "Choose a file, or type its lines."}
            raise FieldError(field, asked.get(_kind(parameter), "Fill this in."))
    if name == "replay":
        if values.get(RECIPE_FILES):
            job.link_upload(values[RECIPE_FILES], RECIPE_FILES)
        takes_several = _confine_recipe(Path(arguments["recipe"]))
        if len(arguments["inputs"]) > 1 and not takes_several:
            arguments["inputs"] = job.link_upload(values["inputs"], "files", as_folder=True)
    return arguments


def _files(parameter: Parameter, upload: Any, job: Job) -> Any:
    if parameter.name == "codebook":
        return _codebook(upload, job)
    if parameter.name in _LISTS and isinstance(upload, Mapping):
        typed = job.subfolder("typed") / f"{parameter.name}.txt"
        typed.write_text(f"{upload.get('typed')}\n", "utf-8", errors="replace")
        return job.link_file(typed)
    takes, names = parameter.option.takes, job.names_in(upload)
    if parameter.name != "recipe" and any(name.lower().endswith(".toml") for name in names):
        reason = "A policy names a data source and a ledger, so it works only in a terminal."
        raise FieldError(parameter.name, f"This takes no TOML file. {reason}")
    if parameter.variadic or parameter.option.repeat:
        return job.link_upload(upload, parameter.name)
    several = len(names) > 1
    if several and takes not in _FOLDERS and parameter.name != "original":
        raise FieldError(parameter.name, "Choose one file here, with its manifest if it has one.")
    return job.link_upload(upload, parameter.name, as_folder=several or takes == "folder")[0]


def _codebook(given: Any, job: Job) -> Any:
    """An upload, or the content that the table screen has edited."""
    try:
        if not isinstance(given, Mapping):
            return linked_codebook(job, given)
        confine_codebook(given)
    except InputError as error:
        raise FieldError("codebook", error.message) from None
    return given


def _plain(parameter: Parameter, value: Any) -> Any:
    if side_file := _side_file(parameter):
        return side_file if value else None
    items = as_list(value) if parameter.option.repeat else [value]
    if not all(isinstance(item, str | int | float) for item in items):
        raise FieldError(parameter.name, "This takes plain words or numbers.")
    if parameter.option.repeat:
        words = [str(item) for item in items]
        return as_one(words) if parameter.option.takes == "columns" else words
    return str(value) if parameter.type is object else parameter.checked(value)


def _confine_recipe(path: Path) -> bool:
    """A recipe could name a path or an address that a form cannot.

    Returns whether its command takes several inputs.
    """
    recipe = read_recipe(path)
    function = function_of(recipe.command)
    uploaded = {str(entry) for entry in Path().rglob("*")}
    for parameter in parameters(function):
        value = recipe.options.get(parameter.name)
        if value is None or (parameter.name == "key" and value is True):
            continue
        if _may_name_place(parameter) or parameter.name == _POLICY:
            raise InputError(f"The recipe sets {parameter.mention}. Replay it in a terminal.")
        is_content = parameter.name == "codebook" and isinstance(value, Mapping)
        if (
            parameter.option.reads
            and not is_content
            and not {str(item) for item in as_list(value)} <= uploaded
        ):
            raise FieldError(
                RECIPE_FILES,
                f"The recipe's {parameter.mention} is {value}. Choose that file here; a recipe "
                "that names a whole path must be replayed in a terminal.",
            )
        if parameter.name == "codebook":
            confine_codebook(value)
    return any(parameter.variadic for parameter in parameters(function))


def inputs_of(name: str, arguments: Mapping[str, Any]) -> list[Any]:
    given = [arguments.get(p.name) for p in parameters(function_of(name)) if p.positional]
    return [item for value in given for item in as_list(value)]


def call(name: str, arguments: Mapping[str, Any]) -> Any:
    function = function_of(name)
    named = {p.name for p in parameters(function) if not p.positional} & set(arguments)
    return function(*inputs_of(name, arguments), **{option: arguments[option] for option in named})


def field_at_fault(name: str, arguments: Mapping[str, Any], error: ReticentError) -> str | None:
    """The field that an error names first, or the key that it lacks, or its only file."""
    fields = offered(function_of(name))
    named = [option for option in error.options if option in fields]
    files = [field for field in arguments if fields[field].option.reads]
    if not named and isinstance(error, InputError) and len(files) == 1:
        return files[0]
    if "key" in named and "key" not in arguments:
        return "key"
    return named[0] if named else None
