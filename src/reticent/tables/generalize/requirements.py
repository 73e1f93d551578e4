"""The privacy models that the options ask for, and the nearest setting where they cannot hold."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from reticent.core.errors import GuaranteeError, UsageError
from reticent.core.findings import counted
from reticent.io.table import Column, Table
from reticent.privacy import models as m
from reticent.privacy.listed import listed_hierarchy
from reticent.privacy.schemes import Scheme, build_hierarchy, choose_scheme, round_width
from reticent.tables.verify import Groups

DEFAULT_L = 2
#: A number or date column with more values than this is continuous, and counts by bands.
MOST_DISCRETE_VALUES = 20


def sensitive_models(
    name: str,
    *,
    l: int | None = None,
    entropy_l: float | None = None,
    recursive_l: Any = None,
    t: float | None = None,
    distance: m.Distance | None = None,
) -> list[m.Model]:
    """The models that the options name for one sensitive column."""
    models: list[m.Model] = []
    if l is not None:
        models.append(m.DistinctDiversity(name, l))
    if entropy_l is not None:
        models.append(m.EntropyDiversity(name, entropy_l))
    if recursive_l is not None:
        parts = recursive_l.split(",") if isinstance(recursive_l, str) else recursive_l
        try:
            c, count = map(float, parts)
        except (TypeError, ValueError):
            raise UsageError("``recursive_l`` takes C,N, as in 4,3.") from None
        models.append(m.RecursiveDiversity(name, count, c))
    if t is not None:
        models.append(m.TCloseness(name, t, distance))
    return models


def fit_models(
    models: Sequence[m.Model],
    table: Table,
    sensitive: Sequence[str],
    schemes: Mapping[str, Scheme],
    bands: Mapping[str, float],
) -> list[m.Model]:
    """Add the default model, and settle bands, distances and hierarchies from the columns."""
    # Guarding protects only those who ask, so it does not stand in for the default.
    modelled = {model.column for model in models if isinstance(model, m.Diversity | m.TCloseness)}
    defaults = [m.DistinctDiversity(name, DEFAULT_L) for name in sensitive if name not in modelled]
    fitted = []
    for model in dict.fromkeys([*models, *defaults]):
        if isinstance(model, m.Diversity):
            if model.l == 1 and not isinstance(model, m.RecursiveDiversity):
                continue
            model = _fit_band(model, table[model.column], bands)
        elif isinstance(model, m.TCloseness):
            model = _fit_distance(model, table[model.column], schemes)
        elif isinstance(model, m.OwnGuard):
            model = replace(model, hierarchy=_rows(model, table[model.column], schemes))
            _check_wishes(table[model.levels], 0, len(model.hierarchy[0]) - 2)
        elif isinstance(model, m.OwnK):
            _check_wishes(table[model.column], 0, math.inf)
        fitted.append(model)
    return fitted


def _fit_band(model: m.Diversity, column: Column, bands: Mapping[str, float]) -> m.Diversity:
    band = model.band or bands.get(column.name) or default_band(column)
    if band and column.kind == "text":
        raise UsageError(f"{column.name} is counted by bands, so it must hold numbers or dates.")
    return replace(model, band=band)


def default_band(column: Column) -> float | None:
    """A round width near a tenth of a continuous column's usual spread."""
    numbers = np.unique(column.value_numbers[~column.missing])
    if column.kind == "text" or len(numbers) <= min(MOST_DISCRETE_VALUES, max(column.total / 2, 2)):
        return None
    return round_width((numbers[-1 - len(numbers) // 10] - numbers[len(numbers) // 10]) / 12)


def _fit_distance(model: m.TCloseness, column: Column, schemes: Mapping[str, Scheme]) -> m.Model:
    if model.distance == "hierarchical":
        return replace(model, hierarchy=_rows(model, column, schemes))
    if model.distance == "ordered" and column.kind == "text":
        raise UsageError(f"Ordered distance needs numbers or dates, and {column.name} holds text.")
    default: m.Distance = "equal" if column.kind == "text" else "ordered"
    return replace(model, distance=model.distance or default)


def _rows(
    model: m.TCloseness | m.OwnGuard, column: Column, schemes: Mapping[str, Scheme]
) -> m.Rows:
    """The hierarchy of just the values that the column holds."""
    if model.hierarchy:
        hierarchy = listed_hierarchy(model.hierarchy, column)
    elif column.name in schemes or column.kind != "text":
        hierarchy = build_hierarchy(schemes.get(column.name) or choose_scheme(column), column)
    elif isinstance(model, m.OwnGuard):
        hierarchy = listed_hierarchy([[value] for value in column.values], column)
    else:
        raise UsageError(
            f"Hierarchical distance needs to know which values of {column.name} are alike. "
            f"Pass ``hierarchies`` with a file {column.name}.csv."
        )
    # Numbers stand for the nodes, since a label could name a value that is not released.
    paths = hierarchy.paths[1:, hierarchy.leaf_of_value].T.tolist()
    return tuple((value, *map(str, path)) for value, path in zip(column.values, paths, strict=True))


def _check_wishes(column: Column, least: int, most: float) -> None:
    numbers = column.value_numbers
    wrong = ~column.missing & ~((numbers >= least) & (numbers <= most) & (numbers % 1 == 0))
    if wrong.any():
        allowed = f"from {least} to {most}" if math.isfinite(most) else f"of {least} or more"
        where = "" if column.kind == "text" else f"; some do not{column.first_row(wrong)}"
        raise UsageError(f"{column.name} must hold whole numbers {allowed}, or blanks{where}.")


def unreachable(whole: Groups, models: Sequence[m.Model]) -> GuaranteeError | None:
    """The reason that the table fails even as one group, with the nearest setting that works."""
    failing = [_advice(whole, model) for model in models if not whole.passes(model).all()]
    return GuaranteeError(" ".join(failing)) if failing else None


def _advice(whole: Groups, model: m.Model) -> str:
    people = counted(whole.k, "person", "people")
    if isinstance(model, m.KAnonymity):
        return (
            f"k = {model.k} cannot be met: the table holds {people}. "
            f"The nearest setting that works is ``k {whole.k}``."
        )
    if isinstance(model, m.OwnK):
        return f"Someone's k in {model.column} is above the table's {people}. Lower it."
    if isinstance(model, m.OwnGuard):
        return (
            f"Someone guards a class of {model.column} that more than 1 in {model.l:g} of all "
            f"people are in. Lower their level in {model.levels}, or lower ``l``."
        )
    assert isinstance(model, m.Diversity)
    name, distinct = model.column, int(whole.distinct_l(model.column, model.band)[0])
    start = f"{model.name.capitalize()} with l = {model.l:g} cannot be met: in the whole table,"
    if distinct < 2:
        return (
            f"{start} {name} has no value that some people hold and others do not. "
            f"Leave it out with ``drop {name}``, or release it unprotected with ``l 1``."
        )
    if isinstance(model, m.EntropyDiversity):
        most = math.floor(100 * min(whole.entropy_l(name, model.band)[0], distinct)) / 100
        reason, setting = f"has an entropy of only ln {most:g}", f"``entropy_l {most:g}``"
    elif isinstance(model, m.RecursiveDiversity):
        l = min(int(model.l), distinct)
        c = max(math.floor(100 * whole.recursive_c(name, l, model.band)[0] + 1) / 100, model.c)
        reason, setting = "is too uneven or has too few values", f"``recursive_l {c:g},{l}``"
    else:
        kind = "bands" if model.band else "different values"
        reason, setting = f"has only {distinct} {kind}", f"``l {distinct}``"
    return f"{start} {name} {reason}. The nearest setting that works is {setting}."
