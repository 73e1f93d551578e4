"""A clustered network on disk: as records in a table, as JSON, or as GraphML. All are versioned.

The records' columns are ``what``, ``group``, ``of`` and ``count``:

    reticent-groups,,version,1
    clustering,,percent,61
    members,0,,10
    edges,0,7,23
    attribute:sex,0,female,6
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reticent.core.arrays import Bools, Ints
from reticent.core.errors import InputError, ReticentError, UsageError
from reticent.core.stored import MAX_STORED_BYTES, StoredFormat
from reticent.graphs.io import graphml
from reticent.graphs.io.files import (
    GRAPHML,
    TEXT_TABLES,
    TYPED_TABLES,
    check_network_path,
    first_bytes,
    is_graphml,
)
from reticent.graphs.io.network import MOST_EDGES, MOST_NODES, Groups, pair_keys, unpack
from reticent.io import arrow
from reticent.io.files import extension, open_output
from reticent.io.formats import delimited
from reticent.io.table import Column, Table
from reticent.io.tables import read_table, write_table

GROUPS = StoredFormat("groups", 1)
NAME = f"reticent-{GROUPS.name}"
_HEADER = ["what", "group", "of", "count"]
_ATTRIBUTE = "attribute:"


def holds_groups(path: Path) -> bool:
    if extension(path) in TYPED_TABLES:
        return read_table(path, read={"cells": "as-is"}).names == _HEADER
    return NAME.encode() in first_bytes(path)


def write_groups(groups: Groups, path: Path) -> None:
    check_network_path(path, groups=True)
    if extension(path) == ".json":
        GROUPS.write(path, _to_content(groups))
        if path.stat().st_size > MAX_STORED_BYTES:
            raise UsageError("The release is too large for JSON. End its name in .csv or .parquet.")
    elif extension(path) in (*TEXT_TABLES, *TYPED_TABLES):
        write_table(to_records(groups), path)
    else:
        with open_output(path) as file:
            if extension(path) in GRAPHML:
                _write_graphml(groups, file)
            else:
                delimited.write(to_records(groups), file, ",")


def read_groups(path: Path) -> Groups:
    if not holds_groups(path):
        raise InputError(f"{path} is not a release of graph anonymize ``method cluster``.")
    try:
        if extension(path) == ".json":
            with GROUPS.open(path) as content:
                return _from_content(content)
        if is_graphml(path):
            return _from_graphml(path)
        return _from_records(read_table(path, read={"cells": "as-is"}))
    except ReticentError:
        raise
    except (
        KeyError,
        IndexError,
        TypeError,
        ValueError,
        AttributeError,
        OverflowError,
        RecursionError,
    ):
        raise InputError(
            f"{path} is damaged: its groups and counts do not fit together. Get it again."
        ) from None


def _checked(
    members: Any, edges: Any, attributes: Mapping[str, Any], clustering: float | None
) -> Groups:
    """Raises ValueError where no network could be behind these figures."""
    members, first, second, counts = map(_whole, (members, *edges))
    if members.sum(dtype=float) > MOST_NODES or counts.sum(dtype=float) > MOST_EDGES:
        raise InputError(f"The release is past {MOST_NODES:,} nodes or {MOST_EDGES:,} edges.")
    held = {name: (_whole(g), values, _whole(n)) for name, (g, values, n) in attributes.items()}
    keys = pair_keys(first, second)
    order = np.argsort(keys, kind="stable")
    groups = Groups(members, keys[order], counts[order], held, clustering)
    if not (
        members.min() > 0
        and len(first) == len(second) == len(counts)
        and np.maximum(first, second).max(initial=0) < len(members)
        and np.diff(groups.keys).all()
        and (groups.counts <= groups.pairs).all()
        and all(g.max() < len(members) and len(g) == len(v) for g, v, _ in held.values())
        and all(np.array_equal(np.bincount(g, n), members) for g, _, n in held.values())
        and 0 <= (clustering or 0) <= 1
    ):
        raise ValueError
    return groups


def _whole(values: Any) -> Ints:
    numbers = np.asarray(values, np.float64)
    if numbers.ndim != 1 or not ((numbers >= 0) & (numbers < 2**53) & (numbers % 1 == 0)).all():
        raise ValueError
    return numbers.astype(np.int64)


def _check_version(version: float) -> None:
    if not 1 <= version <= GROUPS.version:
        raise InputError(
            f"The release is in a later format than version {GROUPS.version}. Upgrade Reticent."
        )


def to_records(groups: Groups) -> Table:
    first, second = unpack(groups.keys)
    parts: list[tuple[str, Any, Any, Any]] = [(NAME, "", "version", [GROUPS.version])]
    if groups.clustering is not None:
        parts.append(("clustering", "", "percent", [round(100 * groups.clustering)]))
    parts.append(("members", np.arange(len(groups.members)), "", groups.members))
    parts.append(("edges", first, second, groups.counts))
    parts += [(_ATTRIBUTE + name, *held) for name, held in groups.attributes.items()]
    columns = []
    for n, name in enumerate(_HEADER):
        pieces = [_piece(part[n], len(part[-1])) for part in parts]
        offsets = np.cumsum([0, *(len(texts) for texts, _ in pieces)]).tolist()
        picks = np.concatenate([p + at for (_, p), at in zip(pieces, offsets, strict=False)])
        columns.append(Column.from_picks(name, pa.concat_arrays([t for t, _ in pieces]), picks))
    return Table(columns)


def _piece(cells: Any, length: int) -> tuple[Any, Ints]:
    """Texts and picks for one text that repeats, a column, or whole numbers."""
    if isinstance(cells, str):
        return arrow.from_list([cells]), np.zeros(length, np.int32)
    if isinstance(cells, Column):
        return cells.dictionary, cells.codes
    numbers = np.asarray(cells, np.int32)
    return arrow.from_numpy(np.arange(numbers.max(initial=0) + 1)).cast(arrow.TEXT), numbers


def _from_records(table: Table) -> Groups:
    what, group, of, count = (table[name].coded for name in _HEADER)

    def rows(kind: str) -> Bools:
        return what.for_rows(arrow.to_numpy(pc.equal(what.stock, arrow.scalar(kind))))

    def numbers(kind: str, *columns: Column) -> list[Any]:
        return [column.take(rows(kind)).numbers for column in columns]

    _check_version(numbers(NAME, count)[0][0])
    named = [kind for kind in what.values if kind.startswith(_ATTRIBUTE)]
    listed, members = numbers("members", group, count)
    if {*what.values} - {NAME, "clustering", "members", "edges", *named} or not np.array_equal(
        np.sort(listed), np.arange(len(listed))
    ):
        raise ValueError
    attributes = {}
    for kind in named:
        holders, counts = numbers(kind, group, count)
        attributes[kind.removeprefix(_ATTRIBUTE)] = holders, of.take(rows(kind)), counts
    clustering = next((float(n) / 100 for n in numbers("clustering", count)[0]), None)
    edges = numbers("edges", group, of, count)
    return _checked(members[np.argsort(listed)], edges, attributes, clustering)


def _histograms(groups: Groups) -> dict[str, list[dict[str, int]]]:
    found = {}
    for name, (holders, values, counts) in groups.attributes.items():
        found[name] = by_group = [dict[str, int]() for _ in groups.members]
        for group, value, count in zip(holders, values.texts(), counts.tolist(), strict=True):
            by_group[group][value] = count
    return found


def _held(histograms: list[dict[str, int]]) -> tuple[Any, Column, Any]:
    rows = [(group, *item) for group, held in enumerate(histograms) for item in held.items()]
    holders, values, counts = zip(*rows, strict=True)
    return holders, Column.from_texts("", values), counts


def _to_content(groups: Groups) -> dict[str, Any]:
    columns = zip(_HEADER[1:], (*unpack(groups.keys), groups.counts), strict=True)
    return {
        "clustering": groups.clustering,
        "members": groups.members.tolist(),
        "edges": {name: numbers.tolist() for name, numbers in columns},
        "attributes": _histograms(groups),
    }


def _from_content(content: Mapping[str, Any]) -> Groups:
    attributes = {name: _held(held) for name, held in content["attributes"].items()}
    edges = [content["edges"][name] for name in _HEADER[1:]]
    return _checked(content["members"], edges, attributes, content["clustering"])


def _write_graphml(groups: Groups, file: Any) -> None:
    of_graph: dict[str, int | float] = {NAME: GROUPS.version}
    if groups.clustering is not None:
        of_graph["clustering"] = groups.clustering
    of_nodes = {"members": groups.members.tolist()}
    for name, held in _histograms(groups).items():
        of_nodes[_ATTRIBUTE + name] = [json.dumps(histogram) for histogram in held]
    ends = unpack(groups.keys)
    graphml.write(file, len(groups.members), ends, of_nodes, ("edges", groups.counts), of_graph)


def _from_graphml(path: Path) -> Groups:
    document = graphml.Document(path, edge_data="edges")
    _check_version(int(document.graph_data[NAME]))
    nodes = range(len(document.nodes))
    data = {name: [texts[n] for n in nodes] for name, texts in document.node_data.items()}
    members, clustering = data.pop("members"), document.graph_data.get("clustering")
    attributes = {
        name.removeprefix(_ATTRIBUTE): _held([json.loads(text) for text in texts])
        for name, texts in data.items()
    }
    edges = *document.ends, document.edge_data
    return _checked(members, edges, attributes, None if clustering is None else float(clustering))
