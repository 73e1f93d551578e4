"""Which column of each linked table tells the person, by itself or by way of another table."""

from collections.abc import Mapping

import numpy as np
import pyarrow.compute as pc

from reticent.core.arrays import Ints
from reticent.core.errors import InputError, UsageError
from reticent.core.options import split_names
from reticent.io import arrow
from reticent.io.table import Column, Table
from reticent.privacy.people import identity

#: A table's name and one of its columns.
Place = tuple[str, str]
#: Texts this long are in two columns because they are keys; short ones may be by chance.
_DISTINCTIVE = 8


def with_keys(
    parts: Mapping[str, Table], person: str, links: Mapping[str, str]
) -> tuple[dict[str, Table], dict[str, str]]:
    """The tables, and each one's column of people. A table that has none is given one.

    ``links`` goes from a foreign key to the key that it refers to, both as ``TABLE.COLUMN``.
    """
    tables, keys, routes = dict(parts), named_keys(parts, person), stated_routes(parts, links)
    first = next(iter(keys))
    for stem, name in list(keys.items())[1:]:
        # A key that shares nothing with the people's may number their visits instead.
        if (_rows_in(tables[stem][name], tables[first][keys[first]]) < 0).all():
            others = {other: key for other, key in keys.items() if other != stem}
            if route := _likely_route(tables, others, stem, [name]):
                routes.setdefault(*route)
                del keys[stem]
    while pending := [stem for stem in tables if stem not in keys]:
        stated = [(a, b) for a, b in routes.items() if a[0] in pending and b[0] in keys]
        likely = (_likely_route(tables, keys, stem, tables[stem].names) for stem in pending)
        if (route := stated[0] if stated else next(filter(None, likely), None)) is None:
            raise unlinked(pending[0], keys)
        _follow(tables, keys, *route)
    for stem, name in keys.items():
        _require_filled(tables[stem][name], stem)
    return tables, {stem: keys[stem] for stem in tables}


def unlinked(stem: str, keys: Mapping[str, str]) -> UsageError:
    first = next(iter(keys))
    return UsageError(
        f"``person``: {stem} has no column that tells the person. Name each table's, as in "
        f"``person {first}.{keys[first]},{stem}.COL``, or pass ``link {stem}.COL=TABLE.COL`` if it "
        "refers to another table's rows."
    )


def stated_routes(parts: Mapping[str, Table], links: Mapping[str, str]) -> dict[Place, Place]:
    return {_place(parts, a, "``link``"): _place(parts, b, "``link``") for a, b in links.items()}


def key_name(table: Table, other: str, key: str) -> str:
    """What the person column of another table is called once this one has it too."""
    return key if key.casefold() not in map(str.casefold, table.names) else f"{other}_{key}"


def named_keys(parts: Mapping[str, Table], person: str) -> dict[str, str]:
    keys: dict[str, str] = {}
    for entry in split_names(person, [name for table in parts.values() for name in table.names]):
        bare = {s: n for s, t in parts.items() for n in t.names if n.casefold() == entry.casefold()}
        # A name with its table's goes before a bare one.
        keys = (
            {**keys, **bare, **keys} if bare else keys | dict([_place(parts, entry, "``person``")])
        )
    if not keys:
        raise UsageError("Several tables need ``person``, the column that links them.")
    return keys


def _place(parts: Mapping[str, Table], text: str, flag: str) -> Place:
    for stem, table in parts.items():
        if text.casefold().startswith(f"{stem.casefold()}."):
            return stem, table.find([text[len(stem) + 1 :]], flag)[0]
    raise UsageError(
        f"{flag}: no table has a column '{text}'. Write TABLE.COL, where the tables are "
        f"{', '.join(parts)}."
    )


def _likely_route(
    tables: Mapping[str, Table], keys: Mapping[str, str], stem: str, names: list[str]
) -> tuple[Place, Place] | None:
    """A column whose values are all among a known table's keys, if they are too long for chance."""
    for column in tables[stem].select(names).columns:
        present = ~column.blank
        lengths = arrow.lengths(column.dictionary)[present]
        if column.kind != "text" or not len(lengths) or lengths.min() < _DISTINCTIVE:
            continue
        for other, key in keys.items():
            unique = [c for c in tables[other].columns if len(c.dictionary) == len(c) > 1]
            for target in [tables[other][key], *unique]:
                if (_rows_in(column, target)[present[column.codes]] >= 0).all():
                    return (stem, column.name), (other, target.name)
    return None


def _rows_in(column: Column, target: Column) -> Ints:
    """For each row, a row of the target with the same value, or -1."""
    found = pc.index_in(identity(column).cells(), identity(target).cells())
    return arrow.to_numpy(found.fill_null(arrow.from_numpy(np.array([-1], np.int32))[0]))


def _follow(tables: dict[str, Table], keys: dict[str, str], start: Place, end: Place) -> None:
    (stem, name), (other, target) = start, end
    if target == keys[other]:
        keys[stem] = name
        return
    column, key = tables[stem][name], tables[other][target]
    _require_filled(column, stem)
    owners, rows = identity(tables[other][keys[other]]), _rows_in(column, key)
    if (owners.codes[_rows_in(key, key)] != owners.codes)[~key.blank[key.codes]].any():
        raise InputError(f"Some {target} of {other} belongs to several people, so it tells none.")
    if (rows < 0).any():
        raise InputError(
            f"Data row {(rows < 0).argmax() + 1:,} of {stem} has a {name} that {other} lacks, so "
            "it cannot be linked. Add that, or remove the row."
        )
    keys[stem] = key_name(tables[stem], other, keys[other])
    tables[stem] = tables[stem].with_columns(
        [owners.take(rows).renamed(keys[stem]), *tables[stem].columns]
    )


def _require_filled(key: Column, stem: str) -> None:
    if (blank := key.blank[key.codes]).any():
        raise InputError(
            f"Data row {blank.argmax() + 1:,} of {stem} has no {key.name}, so it cannot be linked. "
            "Fill it in, or remove the row."
        )
