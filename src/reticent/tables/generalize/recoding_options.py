"""From the options that name single columns, and the defaults, to each column's recoding."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from reticent.core.errors import UsageError
from reticent.core.options import split_settings
from reticent.io.table import Column, Table
from reticent.privacy.codebook import RECODINGS
from reticent.privacy.schemes import LEAST_NAMED
from reticent.tables.actions import Action, Decision, with_action
from reticent.tables.generalize.extremes import Leaders, code_for, leaders
from reticent.tables.generalize.recoding import Recoding
from reticent.tables.generalize.requirements import default_band

#: Each option's field in a ``Recoding``.
_FIELDS = {"top_code": "top", "bottom_code": "bottom", "bands": "bands", "round": "round"}
_SIGNS = {"top": 1, "bottom": -1}
_LARGEST = 1e15
_RECODED: tuple[Action, ...] = ("quasi", "sensitive", "keep")

#: Runs some work on each part of a column's rows, beside the people whose they are.
EachPart = Callable[[str, Callable[[Table], Leaders]], Iterable[Leaders]]


@dataclass(frozen=True)
class AskedCodes:
    """For each column, its settings by field. None turns a default off."""

    settings: Mapping[str, Mapping[str, float | None]] = field(default_factory=dict)

    @classmethod
    def read(cls, find: Callable[[str, str], str | None], **options: Any) -> "AskedCodes":
        settings: dict[str, dict[str, float | None]] = {}
        for option, given in options.items():
            for name, text in split_settings(given, f"``{option}``").items():
                own = settings.setdefault(str(find(name, f"``{option}``")), {})
                own[_FIELDS[option]] = _number(option, name, text)
        return cls(settings)

    def with_entries(self, table: Table, decisions: Mapping[str, Decision]) -> "AskedCodes":
        """With the codebook's, for the columns that leave as numbers. An option goes first."""
        settings = dict(self.settings)
        for name in with_action(decisions, *_RECODED):
            declared = {
                _FIELDS[option]: _number(option, name, value)
                for option in RECODINGS
                if (value := getattr(table[name].entry, option)) is not None
                and (option, value) != ("bands", "none")
            }
            if declared:
                settings[name] = {**declared, **settings.get(name, {})}
        return AskedCodes(settings)

    def recodings(
        self,
        table: Table,
        decisions: Mapping[str, Decision],
        k: int,
        each_part: EachPart,
        earlier: Mapping[str, Mapping[str, float]],
    ) -> dict[str, Recoding]:
        """``earlier`` has the default codes of the run that a recipe came from."""
        found = {}
        for name, decision in decisions.items():
            own = self.settings.get(name, {})
            given = {part: value for part, value in own.items() if value is not None}
            if given:
                _check(table[name], decision, given)
            defaults: dict[str, float] = {}
            if decision.action == "sensitive" and table[name].kind == "number":
                for part in _SIGNS.keys() - own.keys():
                    code = earlier.get(name, {}).get(part)
                    code = _default_code(table[name], part, k, each_part) if code is None else code
                    defaults |= {} if code is None else {part: code}
            settings = defaults | given
            if settings.get("bottom", -math.inf) >= settings.get("top", math.inf):
                settings = given
            if settings:
                numbers = Column.from_numbers("", np.array(list(settings.values())))
                decimals = max(table[name].read_as("number").decimals, numbers.decimals)
                plain = not given.keys() - {"round"}
                found[name] = Recoding(**settings, decimals=decimals, plain=plain)
        return found


def _number(option: str, name: str, text: Any) -> float | None:
    is_code = _FIELDS[option] in _SIGNS
    if is_code and str(text).lower() == "none":
        return None
    try:
        number = float(text)
    except (TypeError, ValueError):
        number = math.nan
    if not (-_LARGEST if is_code else 1 / _LARGEST) < number < _LARGEST:
        wanted = "a number, or none" if is_code else "a number above 0"
        raise UsageError(f"``{option}``: give {name} {wanted}, as in {name}=5.")
    return number


def _check(column: Column, decision: Decision, given: Mapping[str, float]) -> None:
    name = column.name
    option = next(option for option, part in _FIELDS.items() if part in given)
    if decision.action not in _RECODED:
        raise UsageError(
            f"``{option}`` names {name}, which is {decision.words}. Name it in ``quasi``, "
            "``sensitive`` or ``keep`` too."
        )
    numbers = column.read_as("number")
    if 2 * numbers.counts[numbers.strays].sum() >= numbers.counts[~numbers.blank].sum():
        raise UsageError(
            f"``{option}`` is for numbers, and {name} holds none. For dates, postcodes and "
            "categories, use ``least_level``."
        )
    if given.get("bottom", -math.inf) >= given.get("top", math.inf):
        raise UsageError(f"``bottom_code`` must be below ``top_code``, and for {name} it is not.")
    if "round" in given and (decision.action == "quasi" or "bands" in given):
        raise UsageError(
            f"``round`` moves values, and the ranges of {name} must cover the true ones. Use "
            "``bands`` alone."
        )


def _default_code(column: Column, part: str, k: int, each_part: EachPart) -> float | None:
    if (band := default_band(column)) is None:
        return None
    sign, count = _SIGNS[part], max(k, LEAST_NAMED)
    found = each_part(column.name, partial(leaders, name=column.name, sign=sign, count=count))
    return code_for(column, found, sign, count, band)


def read_levels(find: Callable[[str, str], str | None], given: Any) -> dict[str, int]:
    levels = {}
    for name, text in split_settings(given, "``least_level``").items():
        if not str(text).isdecimal():
            raise UsageError(f"``least_level``: give {name} a whole number, as in {name}=1.")
        levels[str(find(name, "``least_level``"))] = int(text)
    return levels
