"""A recipe: a command and its options, to run again on another file. For the steward alone."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from reticent.core.errors import InputError, UsageError
from reticent.core.options import split_names
from reticent.core.stored import StoredFormat, refuse_unknown_keys


def _keep_first_defaults(recipe: dict[str, Any]) -> None:
    """Version 1 had no cap on shares and no top codes, and its t replaced the default l."""
    options = recipe.get("options", {})
    if recipe.get("command") not in ("anonymize", "graph anonymize") or not options.get(
        "sensitive"
    ):
        return
    if recipe["command"] == "anonymize":
        for option in ("top_code", "bottom_code"):
            options.setdefault(
                option,
                dict.fromkeys(split_names(options["sensitive"], recipe.get("columns", ())), "none"),
            )
    if "t" in options:
        options.setdefault("l", 1)
    options.setdefault("t", 1)
    for model in list(options.get("models", ())):
        if model["name"] == "t-closeness":
            options["models"].append(
                {"name": "distinct l-diversity", "column": model["column"], "l": 1}
            )


#: For each command, the options that had another name in version 2, and their names now.
RENAMED = {
    **{name: {"max_rows": "rows_per_person"} for name in ("perturb", "reweight", "synthesize")},
    "mask": {"noise": "jitter"},
    "baskets hide": {"noise": "insert"},
    "tabulate": {"noise": "max_noise"},
    "learn": {"weights": "sampling_weight"},
}


def _rename_options(recipe: dict[str, Any]) -> None:
    # A file with a slip in these names is left for the reader, which says what was meant.
    if (renamed := RENAMED.get(recipe.get("command", ""))) and "options" in recipe:
        recipe["options"] = {renamed.get(name, name): v for name, v in recipe["options"].items()}


RECIPE = StoredFormat("recipe", 3, "toml", {1: _keep_first_defaults, 2: _rename_options})


@dataclass(frozen=True)
class Recipe:
    """Never holds seeds or keys."""

    command: str
    options: Mapping[str, Any]
    #: The columns of the first input: a replay stops at any other.
    columns: tuple[str, ...] = ()
    #: What the first run chose from the data, for the command's own replay to keep to.
    chosen: Mapping[str, Any] = field(default_factory=dict)

    def refuse_new_columns(self, names: Iterable[str]) -> None:
        known = {name.casefold() for name in self.columns}
        if known and (new := [name for name in names if name.casefold() not in known]):
            raise InputError(
                f"The recipe does not know the column {new[0]}, so nothing was released. Remove "
                "the column, or run the command again and save a new recipe."
            )

    def write(self, path: Path) -> None:
        RECIPE.write(path, _plain(vars(self)))


def _plain(value: Any) -> Any:
    """The value as TOML holds it."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, str | int | float):
        return value
    raise UsageError(f"A recipe cannot hold a {type(value).__name__}. Pass a file in its place.")


def read_recipe(path: Path) -> Recipe:
    with RECIPE.open(path) as content:
        refuse_unknown_keys(content, [part.name for part in fields(Recipe)], "A recipe")
        return Recipe(
            str(content["command"]),
            dict(content["options"]),
            tuple(map(str, content.get("columns", ()))),
            dict(content.get("chosen", {})),
        )
