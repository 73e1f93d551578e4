"""Run one command: call its function, write its files, and show its findings."""

import json
from pathlib import Path
from typing import Any, cast

from reticent.catalog import load_command
from reticent.cli.parser import parse, returned_type
from reticent.cli.progress import show_progress
from reticent.core.errors import UsageError
from reticent.core.mentions import as_flag, spelled
from reticent.core.options import parameters
from reticent.core.progress import progress
from reticent.core.publish import Output, check_targets, publish
from reticent.io.databases.postgres import Address
from reticent.release.command import input_paths, input_values
from reticent.release.report.terminal import printable, to_text
from reticent.release.results import Product, Result

_FILE_OPTIONS = ("output", "report", "save_recipe", "save_codebook")


def run(name: str, words: list[str]) -> int:
    function = load_command(name)
    given = parse(name, function, words)
    if table := Address.parse(given.get("output")):
        del given["output"]
    files = {option: Path(given.pop(option)) for option in _FILE_OPTIONS if option in given}
    force, as_json, shareable = (given.pop(flag, False) for flag in ("force", "json", "shareable"))
    if shareable and "report" not in files:
        raise UsageError("--shareable changes the report, so it needs --report FILE.html.")
    check_targets(list(files.values()), force=force, inputs=input_paths(function, given))

    if table:
        returned_type(function).check_database(table, force, input_values(function, given))
    elif "output" in files:
        returned_type(function).check_output(files["output"], given | {"force": force})
    elif issubclass(returned := returned_type(function), Product):
        returned.check_no_output(given)

    positional: list[Any] = []
    for parameter in parameters(function):
        if parameter.positional and parameter.name in given:
            value = given.pop(parameter.name)
            positional += value if parameter.variadic else [value]
    with show_progress():
        result: Result = function(*positional, **given)
        outputs = _outputs(result, files, shareable)
        if written := [str(place) for place in (table, *(o.path for o in outputs)) if place]:
            progress("Writing")
        if table:
            cast(Product, result).save_to_database(table, force=force, files=outputs)
        else:
            publish(outputs, force=force, inputs=result.inputs)

    if as_json:
        print(json.dumps(spelled(result.findings.facts, as_flag), default=_plain, allow_nan=False))
    else:
        print(to_text(result.findings.spelled(as_flag)))
        if written:
            print("\nWrote", printable(", ".join(written)))
    return int(result.findings.broken)


def _outputs(result: Any, files: dict[str, Path], shareable: bool) -> list[Output]:
    outputs: list[Output] = result.outputs(files["output"]) if "output" in files else []
    if "save_recipe" in files:
        outputs.append(result.recipe_output(files["save_recipe"]))
    if "save_codebook" in files:
        outputs.append(result.codebook_output(files["save_codebook"]))
    if "report" in files:
        outputs.append(result.report_output(files["report"], shareable, as_flag))
    return outputs


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays as JSON's."""
    return value.tolist()
