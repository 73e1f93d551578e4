"""``replay``: the same treatment on next month's file, verified again."""

from pathlib import Path
from typing import Annotated

from reticent.catalog import AUDITORS, load, load_command
from reticent.core.errors import InputError, UsageError, suggest
from reticent.core.options import Data, Key, Option, Seed, as_list, parameters
from reticent.core.publish import PathLike
from reticent.core.shares import ShareLike
from reticent.io.table import Table
from reticent.release.command import Encoding, MemoryLimit, Reading, SparkMaster, command
from reticent.release.describing import CodebookFile, ColumnTypes, MissingCodes, Person
from reticent.release.recipe import Recipe, read_recipe
from reticent.release.results import Release


@command
def replay(
    recipe: Annotated[
        PathLike, Option("A file from ``save_recipe``.", metavar="RECIPE", takes="file", reads=True)
    ],
    *inputs: Annotated[Data, Option("The new data.", metavar="INPUT", reads=True)],
    previous: Annotated[
        Data | None,
        Option(
            "An earlier release that recipients still hold, oldest first.",
            takes="release",
            reads=True,
            repeat=True,
        ),
    ] = None,
    withhold: Annotated[
        ShareLike | None,
        Option("The most rows to leave out because of ``previous``.", takes="share"),
    ] = None,
    encoding: Encoding = None,
    read: Reading = None,
    codebook: CodebookFile = None,
    type: ColumnTypes = None,
    missing: MissingCodes = None,
    person: Person = None,
    memory: MemoryLimit = None,
    spark: SparkMaster = None,
    key: Key = None,
    seed: Seed = None,
) -> Release:
    """Treat new data as a recipe says. A new column or an unseen category stops the run.

    Examples
    --------
    With the recipe that the example of `anonymize` saves:

    >>> reticent.replay("recipe.toml", "examples/patients.csv").save("again.csv")
    """
    saved = recipe if isinstance(recipe, Recipe) else read_recipe(Path(recipe))
    if saved.command not in AUDITORS:
        fix = suggest(saved.command, AUDITORS) or " Upgrade Reticent."
        raise InputError(f"The recipe names a command that this release lacks.{fix}")
    if withhold is not None and not previous:
        raise UsageError(
            "``withhold`` leaves out the rows that ``previous`` finds exposed: pass both."
        )
    if key is not None and not Path(key).exists():
        raise UsageError(f"There is no key {key}. Pass the file that the first release used.")
    function = load_command(saved.command)
    known = {p.name for p in parameters(function) if not p.positional}
    options = dict(saved.options)
    if options.pop("key", False) and key is None:
        raise UsageError(
            "The first release used a key, and without it this one would not match. Pass ``key``, "
            "or delete the line 'key = true' from the recipe."
        )
    given = {"encoding": encoding, "read": read, "key": key, "seed": seed}
    given |= {"memory": memory, "spark": spark}
    given |= {"codebook": codebook, "type": type, "missing": missing, "person": person}
    options |= {name: value for name, value in given.items() if value is not None}
    if saved.command == "anonymize":
        known.add("models")
    if unknown := [name for name in options if name not in known]:
        raise UsageError(
            f"{saved.command} has no option '{unknown[0]}'.{suggest(unknown[0], known)}"
        )
    if saved.command == "anonymize":
        options["history"] = load("tables.commands.replay", "read_history")(
            saved, as_list(previous), withhold
        )
    elif previous:
        raise UsageError(
            f"``previous`` checks anonymize's groups, and this recipe is {saved.command}."
        )
    elif len(inputs) != 1 and not any(p.variadic for p in parameters(function)):
        raise UsageError(f"A recipe for {saved.command} takes one input.")
    elif lacking := [
        p for p in parameters(function) if p.required and p.name in known - {*options}
    ]:
        raise InputError(f"The recipe lacks the option '{lacking[0].name}'. Add it.")
    release: Release = function(*inputs, **options)
    if isinstance(release.original, Table):
        saved.refuse_new_columns(release.original.names)
    return release
