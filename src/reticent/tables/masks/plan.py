"""From what the user asked for to a job: options settled, columns checked, people found."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from reticent.core.errors import InputError, UsageError
from reticent.core.findings import counted
from reticent.core.options import Names, as_list
from reticent.core.randomness import Randomness
from reticent.core.shares import parse_share
from reticent.io import arrow
from reticent.io.spelling.codes import ask_about_codes, holds_codes
from reticent.io.table import Column, Table
from reticent.privacy.people import find_people, person_columns
from reticent.privacy.roles import suggest_roles
from reticent.privacy.roles.headers import tells_a_trait
from reticent.tables.masks.job import Job
from reticent.tables.masks.registry import MASKS
from reticent.tables.masks.values import is_blank

SHARES = "p", "jitter", "margin"
#: Past this size or its inverse, the squares in the measures overflow or vanish.
LARGEST = 1e50
_MEASUREMENT = r"[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?|\d{4}-\d\d-\d\d.*"
_PLURALS = {"number": "numbers", "date": "dates", "text": "categories"}


def plan(
    table: Table,
    method: str,
    columns: Names,
    keep: Names | None,
    given: Mapping[str, Any],
    randomness: Randomness,
) -> Job:
    """``given`` holds the method's options, with None for a default."""
    masked, kept = table.find(columns, "``columns``"), table.find(keep, "``keep``")
    if not masked:
        raise UsageError("``columns`` names no column. Name those to mask.")
    if both := [name for name in masked if name in kept]:
        raise UsageError(f"'{both[0]}' is in both ``columns`` and ``keep``. Choose one.")
    table.require_rows()
    if MASKS[method].averages:
        table = table.with_columns(
            [_to_average(c) if c.name in masked else c for c in table.columns]
        )
    # No mask moves a word among numbers, so it would leave as it is.
    table = table.with_columns(
        [c.without_strays() if c.name in masked else c for c in table.columns]
    )
    for name in masked:
        _check_column(table[name], method)
    for name in (*masked, *kept):
        _check_scale(table[name])
    options = _options(method, given, len(masked))
    if options.get("target") is not None:
        options["target"] = table.find_one(options["target"], "``target``")
    if told := person_columns(table, options.get("person")):
        options["person"] = ",".join(told)
    if set(told or ()) & set(masked):
        raise UsageError("``person`` only tells whose a row is. Leave it out of ``columns``.")
    if options.get("group"):
        options["group"] = _groups(table, options["group"], masked)
    # Numbers that are masked are measurements, and looking at millions of them takes long.
    unsure = [c.name for c in table.columns if c.name not in masked or c.kind == "text"]
    traits = [name for name in masked if name not in unsure and tells_a_trait(name)]
    suggested = suggest_roles(table, [*unsure, *traits])
    roles = {name: suggested[name] for name in unsure}
    people = find_people(table, roles, options["person"]) if "person" in options else None
    return Job(table, masked, kept, options, randomness, people, roles)


def _to_average(column: Column) -> Column:
    """Halfway between two codes is no code."""
    if column.kind != "number":
        return column
    ask_about_codes(column)
    return column.read_as("text") if holds_codes(column) else column


def _options(method: str, given: Mapping[str, Any], columns: int) -> dict[str, Any]:
    given = {name: value for name, value in given.items() if value is not None}
    defaults, called = MASKS[method].options, method
    if method == "downgrade":
        idle = ("k", "person") if "target" in given else ("target", "margin")
        defaults = {name: value for name, value in defaults.items() if name not in idle}
        called += " with ``target``" if "target" in given else " without ``target``"
    if extra := [name for name in given if name not in (*defaults, "person")]:
        taken = ", ".join(f"``{name}``" for name in defaults) or "no options of its own"
        raise UsageError(f"``{extra[0]}`` does nothing in {called}, which takes {taken}.")
    given = {name: value for name, value in given.items() if name in defaults}
    options = {name: v(columns) if callable(v) else v for name, v in defaults.items()} | given
    for name in options.keys() & SHARES:
        options[name] = float(parse_share(options[name], f"``{name}``").amount)
    for name in ("p", "jitter", "by"):
        if options.get(name) == 0:
            raise UsageError(f"``{name} 0`` would change nothing. Raise it.")
    return options


def _check_column(column: Column, method: str) -> None:
    if is_blank(column).all():
        raise InputError(f"'{column.name}' has no values. Leave it out of ``columns``.")
    if column.kind == "text" and method != "recode":
        _refuse_strays(column)
    if column.kind not in (kinds := MASKS[method].kinds):
        wanted = " or ".join(_PLURALS[kind] for kind in kinds)
        stray = (
            " If it should hold numbers, blank the other cells." if column.kind == "text" else ""
        )
        raise UsageError(
            f"{method} takes {wanted}, and '{column.name}' holds {_PLURALS[column.kind]}.{stray}"
        )


def _check_scale(column: Column) -> None:
    size = np.nanmax(np.abs(column.numbers)) if column.kind == "number" else 0
    if size and not 1 / LARGEST <= size <= LARGEST:
        raise InputError(
            f"The largest number in '{column.name}' is not between {1 / LARGEST:g} and "
            f"{LARGEST:g} in size. Rescale the column."
        )


def _refuse_strays(column: Column) -> None:
    """A word among measurements would have them all masked as categories, and so left true."""
    if len(column.dictionary) <= 20 or arrow.matches(column.dictionary, r"0\d.*").any():
        return
    stray = ~(column.missing | arrow.matches(column.dictionary, _MEASUREMENT))[column.codes]
    if 0 < stray.sum() <= 0.05 * np.count_nonzero(~is_blank(column)):
        raise InputError(
            f"'{column.name}' holds numbers or dates, but for {counted(int(stray.sum()), 'cell')}, "
            f"first in row {stray.argmax() + 1:,} of the data. Mend or blank what is neither."
        )


def _groups(table: Table, given: Any, masked: Sequence[str]) -> list[list[str]]:
    groups = [table.find(names, "``group``") for names in as_list(given)]
    named = [name for group in groups for name in group]
    if not all(groups) or len(set(named)) < len(named) or not set(named) <= set(masked):
        raise UsageError(
            "Each ``group`` takes some of ``columns``, and no column is in two groups."
        )
    return groups
