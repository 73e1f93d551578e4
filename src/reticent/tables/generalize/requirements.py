"""The privacy models that the options ask for, and the nearest setting where they cannot hold."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import singledispatch
from typing import Any, Protocol

import numpy as np

from reticent.core.errors import GuaranteeError, UsageError
from reticent.core.findings import counted
from reticent.core.options import Names, split_settings
from reticent.io.spelling.codes import ask_about_codes
from reticent.io.table import Column, Table
from reticent.privacy import models as m
from reticent.privacy.listed import listed_hierarchy
from reticent.privacy.schemes import Scheme, build_hierarchy, choose_scheme, round_width
from reticent.tables.verify import Groups

DEFAULT_K, DEFAULT_L = 5, 2
#: A number or date column with more values than this is continuous, and counts by bands.
MOST_DISCRETE_VALUES = 20


class _Named(Protocol):
    """Finds the columns that an option names."""

    def find(self, names: Names | None, flag: str) -> list[str]: ...

    def find_one(self, name: str | None, flag: str) -> str | None: ...


def sensitive_models(name: str, **options: Any) -> list[m.Model]:
    """The models that options such as ``l`` and ``t`` ask for, on one sensitive column."""
    return [
        model.from_option(name, options[model.option], options)
        for model in m.COLUMN_MODELS
        if model.option and options.get(model.option) is not None
    ]


def asked_models(
    source: _Named,
    sensitive: Names | None,
    *,
    k: int,
    models: Sequence[m.Model | Mapping[str, Any]],
    own_k: str | None,
    own_level: Any,
    **per_column: Any,
) -> list[m.Model]:
    """All that the options ask for."""
    secrets = source.find(sensitive, "``sensitive``")
    asked = [m.model_from_terms(model) if isinstance(model, Mapping) else model for model in models]
    if k != DEFAULT_K or not any(model.least_people for model in asked):
        asked.insert(0, m.KAnonymity(k))
    if column := source.find_one(own_k, "``own_k``"):
        asked.append(m.OwnK(column))
    if own_level and "=" not in str(own_level) and not isinstance(own_level, Mapping):
        if len(secrets) != 1:
            raise UsageError("``own_level`` needs one ``sensitive`` column, or SENSITIVE=COL.")
        own_level = {secrets[0]: own_level}
    for names in split_settings(own_level, "``own_level``").items():
        guarded, levels = (str(source.find_one(name, "``own_level``")) for name in names)
        asked.append(m.OwnGuard(guarded, levels, max(per_column.get("l") or 0, DEFAULT_L)))
    for model in asked:
        if model.protected and model.protected not in secrets:
            raise UsageError(f"{model.protected} has a model, so ``sensitive`` must name it.")
    if per_column.get("distance") and per_column.get("t") is None:
        raise UsageError("``distance`` says how ``t`` is measured, so it needs ``t``.")
    if not secrets and any(setting is not None for setting in per_column.values()):
        raise UsageError("l and t protect a sensitive column. Name it with ``sensitive``.")
    return asked + [model for name in secrets for model in sensitive_models(name, **per_column)]


def fit_models(
    models: Sequence[m.Model],
    table: Table,
    sensitive: Sequence[str],
    schemes: Mapping[str, Scheme],
    bands: Mapping[str, float],
) -> list[m.Model]:
    """Add the default models, and settle bands, distances and hierarchies from the columns."""
    for name in sensitive:
        ask_about_codes(table[name])
    diverse = {model.protected for model in models if model.least_values}
    capped = {model.protected for model in models if model.relative}
    defaults = [
        *(m.DistinctDiversity(name, DEFAULT_L) for name in sensitive if name not in diverse),
        *(m.ShareCap(name) for name in sensitive if name not in capped),
    ]
    columns = _Columns(table, schemes, bands)
    wanted = dict.fromkeys([*models, *defaults])
    return [model.fitted(columns) for model in wanted if not model.is_off]


@dataclass(frozen=True)
class _Columns:
    table: Table
    schemes: Mapping[str, Scheme]
    #: The bands of an earlier run.
    bands: Mapping[str, float]

    def is_text(self, name: str) -> bool:
        return self.table[name].kind == "text"

    def band(self, name: str, given: float | None) -> float | None:
        band = given or self.bands.get(name) or default_band(self.table[name])
        if band and self.is_text(name):
            raise UsageError(f"{name} is counted by bands, so it must hold numbers or dates.")
        return band

    def hierarchy(self, name: str, given: m.Rows, *, flat: bool) -> m.Rows:
        """The hierarchy of just the values that the column holds."""
        column = self.table[name]
        if given:
            hierarchy = listed_hierarchy(given, column)
        elif name in self.schemes or choose_scheme(column)["kind"] != "listed":
            hierarchy = build_hierarchy(self.schemes.get(name) or choose_scheme(column), column)
        elif flat:
            hierarchy = listed_hierarchy([[value] for value in column.values], column)
        else:
            raise UsageError(
                f"Hierarchical distance needs to know which values of {name} are alike. "
                f"Pass ``hierarchies`` with a file {name}.csv."
            )
        # Numbers stand for the nodes, since a label could name a value that is not released.
        paths = zip(column.values, hierarchy.paths[1:, hierarchy.leaf_of_value].T, strict=True)
        return tuple((value, *map(str, path.tolist())) for value, path in paths)

    def check_wishes(self, name: str, most: float) -> None:
        column = self.table[name]
        numbers = column.value_numbers
        wrong = ~column.missing & ~((numbers >= 0) & (numbers <= most) & (numbers % 1 == 0))
        if wrong.any():
            allowed = f"from 0 to {most}" if math.isfinite(most) else "of 0 or more"
            where = "" if column.kind == "text" else f"; some do not{column.first_row(wrong)}"
            raise UsageError(f"{name} must hold whole numbers {allowed}, or blanks{where}.")


def default_band(column: Column) -> float | None:
    """A round width near a tenth of a continuous column's usual spread."""
    numbers = np.unique(column.value_numbers[~column.missing])
    if column.kind == "text" or len(numbers) <= min(MOST_DISCRETE_VALUES, max(column.total / 2, 2)):
        return None
    return round_width((numbers[-1 - len(numbers) // 10] - numbers[len(numbers) // 10]) / 12)


def unreachable(whole: Groups, models: Sequence[m.Model]) -> GuaranteeError | None:
    """The reason that the table fails even as one group, with the nearest setting that works."""
    failing = [_advice(model, whole) for model in models if not whole.passes(model).all()]
    return GuaranteeError(" ".join(failing)) if failing else None


@singledispatch
def _advice(model: m.Model, whole: Groups) -> str:
    return f"Not even the whole table {model.statement()}."


@_advice.register
def _(model: m.KAnonymity, whole: Groups) -> str:
    return (
        f"k = {model.k} cannot be met among {counted(whole.k, 'person', 'people')}. "
        f"The nearest setting that works is ``k {whole.k}``."
    )


@_advice.register
def _(model: m.OwnK, whole: Groups) -> str:
    people = counted(whole.k, "person", "people")
    return f"Someone's k in {model.column} is above the table's {people}. Lower it."


@_advice.register
def _(model: m.OwnGuard, whole: Groups) -> str:
    return (
        f"Someone guards a class of {model.column} that more than 1 in {model.l:g} of all "
        f"people are in. Lower their level in {model.levels}, or lower ``l``."
    )


@_advice.register
def _(model: m.DistinctDiversity, whole: Groups) -> str:
    distinct = int(whole.distinct_l(model.column, model.band)[0])
    kind = "bands" if model.band else "different values"
    return _too_uniform(model, whole, f"has only {distinct} {kind}", f"``l {distinct}``")


@_advice.register
def _(model: m.EntropyDiversity, whole: Groups) -> str:
    counted_as = model.column, model.band
    most = min(whole.entropy_l(*counted_as)[0], whole.distinct_l(*counted_as)[0])
    most = math.floor(100 * most) / 100
    return _too_uniform(
        model, whole, f"has an entropy of only ln {most:g}", f"``entropy_l {most:g}``"
    )


@_advice.register
def _(model: m.RecursiveDiversity, whole: Groups) -> str:
    l = min(int(model.l), int(whole.distinct_l(model.column, model.band)[0]))
    c = max(np.floor(100 * whole.recursive_c(model.column, l, model.band)[0] + 1) / 100, model.c)
    reason = "is too uneven or has too few values"
    return _too_uniform(model, whole, reason, f"``recursive_l {c:g},{l}``")


def _too_uniform(model: m.Diversity, whole: Groups, reason: str, setting: str) -> str:
    name = model.column
    start = f"{model.name.capitalize()} with l = {model.l:g} cannot be met: among all people,"
    if whole.distinct_l(name, model.band)[0] < 2:
        return (
            f"{start} {name} has no value that some people hold and others do not. "
            "Leave it out of the release, or release it unprotected with ``l 1``."
        )
    return f"{start} {name} {reason}. The nearest setting that works is {setting}."
