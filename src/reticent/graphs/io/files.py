"""Read and write networks: edge lists, tables, GraphML and NetworkX graphs."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reticent.core.arrays import Ints
from reticent.core.errors import InputError, ReticentError, UsageError
from reticent.core.findings import counted
from reticent.graphs.io import edge_lists, graphml, matrices
from reticent.graphs.io.network import Network, from_columns, usual_names
from reticent.io import arrow
from reticent.io.arrow import Texts
from reticent.io.files import extension, open_output, read_blocks
from reticent.io.layout import FIRST_ROWS, check_shape
from reticent.io.settings import Settings
from reticent.io.table import Column, Table
from reticent.io.tables import check_writable, read_table, write_table

#: Written as a table with a header. Text ones are read as any edge list is.
TEXT_TABLES = (".csv", ".tsv", ".tab")
TYPED_TABLES = (".parquet", ".pq", ".xlsx", ".jsonl", ".ndjson")
GRAPHML = (".graphml", ".xml")
_READ_AS_TABLES = (*TYPED_TABLES, ".json", ".xlsm", ".xlsb", ".xls", ".sav", ".dta", ".sas7bdat")
_OTHER_TOOLS = (".gml", ".gexf", ".net", ".dot", ".gv", ".adjlist", ".zip")
_DIRECTED = "The graph is directed. Direction is dropped: an edge either way is a tie."
_EDGE_DATA = "The edges' data, such as weights, is ignored and never leaves."


def first_bytes(path: Path) -> bytes:
    return next(read_blocks(path, 1 << 16), b"").removeprefix(b"\xef\xbb\xbf")


def is_graphml(path: Path) -> bool:
    opening = first_bytes(path).lstrip()
    return extension(path) in GRAPHML or opening.startswith((b"<?xml", b"<graphml", b"<!DOCTYPE"))


def is_network(source: Any) -> bool:
    """Whether something with no manifest is plainly a network, and no table of people."""
    if not isinstance(source, str | os.PathLike):
        return isinstance(source, Network) or _is_networkx(source)
    path = Path(source)
    with suppress(ReticentError):
        if extension(path) in (".edges", ".edgelist", ".mtx") or is_graphml(path):
            return True
        opening = first_bytes(path)
        if b"reticent-groups" in opening[:200]:
            return True
        return edge_lists.is_plain(opening.decode(errors="replace").encode())
    return False


def _is_networkx(source: Any) -> bool:
    return any(kind.__module__.startswith("networkx.") for kind in type(source).__mro__)


def read_network(source: Any, encoding: str | None = None, read: Any = None) -> Network:
    """A network from a path, a NetworkX graph, a frame or a list of pairs."""
    if isinstance(source, Network):
        return source
    settings = Settings.parse(read, encoding)
    settings.refuse(["skip", "fill", "decimal", "dates", "years"], "a network")
    is_file = isinstance(source, str | os.PathLike)
    where, as_is = str(source) if is_file else "The graph", bool(settings.cells)
    if is_file and extension(Path(source)) in _OTHER_TOOLS:
        raise InputError(f"Cannot read {where}. Export it as GraphML, or as an edge list.")
    nodes = None
    if is_graphml(Path(source)) if is_file else _is_networkx(source):
        settings.refuse(["encoding", "sheet", "separator", "header"], "GraphML or NetworkX")
        first, second, notes, nodes = (_from_graphml if is_file else _from_networkx)(source)
    elif is_file and extension(Path(source)) not in _READ_AS_TABLES:
        settings.refuse(["sheet"], "a text file")
        first, second, notes = edge_lists.read(Path(source), settings)
    else:
        first, second, notes = _from_table(source, settings, where)
    network = from_columns(first, second, where, as_is=as_is)
    network = replace(network, notes=[*notes, *network.notes])
    if nodes is None or len(nodes.columns) == 1:
        return network
    rows = places(network.labels, nodes.columns[0].cells())
    return replace(network, attributes=Table(nodes.columns[1:]).take(rows))


def interpreted(attributes: Table, read: Any) -> Table:
    """Attributes stay as they were written until named. Then they are read as a table's cells."""
    return read_table(pa.table({c.name: c.cells() for c in attributes.columns}), read=read)


def places(names: Texts, among: Texts) -> Ints:
    """Where each name is among the others, as it is or else in its usual spelling; or -1."""
    found = pc.index_in(names, among)
    if found.null_count:
        found = pc.coalesce(found, pc.index_in(usual_names(names), usual_names(among)))
    return arrow.to_numpy(found.fill_null(arrow.from_numpy(np.array([-1], np.int32))[0]))


def with_attributes(network: Network, table: Table) -> Network:
    """Attributes from a table whose first column names the nodes."""
    names = table.columns[0]
    if len(names.dictionary) < len(names):
        raise InputError(
            f"``nodes``: a name repeats in the first column, {names.name}. Keep one row."
        )
    rows = places(network.labels, names.cells())
    if (rows < 0).all() or len(table.columns) < 2:
        raise InputError(
            "``nodes`` takes a table with the nodes' names first, and then attributes."
        )
    columns = [
        Column.from_codes(c.name, [*c.values, ""], np.append(c.codes, len(c.values))[rows])
        for c in table.columns[1:]
    ]
    notes = [*network.notes, *table.notes]
    if lacking := int((rows < 0).sum()):
        notes.append(
            f"``nodes`` has no row for {counted(lacking, 'node')}, whose values are blank."
        )
    return replace(network, attributes=Table(columns), notes=notes)


def _from_table(source: Any, settings: Settings, where: str) -> tuple[Column, Column, list[str]]:
    if isinstance(source, list | tuple | np.ndarray):
        if not len(source) or any(isinstance(p, str) or np.shape(p) != (2,) for p in source):
            raise UsageError("A list of edges holds pairs of node names.")
        source = Table([Column.from_texts(str(n), [str(p[n]) for p in source]) for n in (0, 1)])
    given = {name: getattr(settings, name) for name in ("sheet", "separator", "header")}
    read = {name: value for name, value in given.items() if value is not None}
    table = read_table(source, settings.encoding, {**read, "cells": "as-is"})
    if len(table.columns) < 2:
        raise InputError(f"{where} has one column, and an edge needs two node names.")
    head = [
        table.names,
        *zip(*(c.cells(slice(FIRST_ROWS)).to_pylist() for c in table.columns), strict=True),
    ]
    if not edge_lists.named_ends(table.names) and matrices.is_matrix(head, len(table) + 1):
        return *matrices.edges(table.names, table.columns, where), [*table.notes, matrices.NOTE]
    ends = edge_lists.named_ends(table.names) or (0, 1)
    notes = [*table.notes, *_left_out(directed=False, edge_data=len(table.columns) > 2)]
    return table.columns[ends[0]], table.columns[ends[1]], notes


def _from_graphml(source: Any) -> tuple[Column, Column, list[str], Table]:
    document = graphml.Document(Path(source))
    names, size = list(document.nodes), len(document.nodes)
    attributes = list(dict.fromkeys([*document.node_data, *document.defaults]))
    check_shape(size, len(attributes), str(source))
    columns = [Column.from_texts("", names)]
    for name in attributes:
        texts, default = document.node_data.get(name, {}), document.defaults.get(name, "")
        columns.append(Column.from_texts(name, [texts.get(n, default) for n in range(size)]))
    notes = _left_out(directed=document.directed, edge_data=document.has_edge_data)
    first, second = (Column("", columns[0].stock, end) for end in document.ends)
    return first, second, notes, Table(columns)


def _from_networkx(graph: Any) -> tuple[Column, Column, list[str], Table]:
    numbers = {node: n for n, node in enumerate(graph)}
    columns = [Column.from_texts("", [str(node) for node in graph])]
    if len(columns[0].dictionary) < len(numbers):
        raise InputError("Two nodes are spelled alike, as 1 and '1' are. Give each its own name.")
    data = [values for _, values in graph.nodes(data=True)]
    for name in dict.fromkeys(name for values in data for name in values):
        texts = ["" if values.get(name) is None else str(values[name]) for values in data]
        columns.append(Column.from_texts(str(name), texts))
    ends = np.array([(numbers[u], numbers[v]) for u, v in graph.edges()], np.int32).reshape(-1, 2)
    weighted = any(values for *_, values in graph.edges(data=True))
    notes = _left_out(directed=graph.is_directed(), edge_data=weighted)
    first, second = (Column("", columns[0].stock, end) for end in ends.T)
    return first, second, notes, Table(columns)


def to_networkx(network: Network) -> Any:
    try:
        import networkx
    except ImportError:
        raise UsageError("This needs NetworkX. Run: pip install networkx") from None

    graph = networkx.empty_graph(network.size)
    graph.add_edges_from(zip(*(end.tolist() for end in network.ends), strict=True))
    for column in network.attributes.columns if network.attributes else ():
        networkx.set_node_attributes(graph, dict(enumerate(column.texts())), column.name)
    return graph


def check_network_path(path: Path, *, groups: bool = False) -> None:
    """Refuse an extension that would misname what is written."""
    if extension(path) in (*TEXT_TABLES, *TYPED_TABLES):
        check_writable(path)
    elif groups and path.suffix.lower() == ".json":
        return
    elif extension(path) in (*_OTHER_TOOLS, *_READ_AS_TABLES, ".mtx", ".html"):
        raise UsageError(
            f"Cannot write a network as {path.name}. End its name in .txt, .csv, .tsv or .graphml "
            "(each also with .gz), or .parquet."
        )


def edge_table(network: Network) -> Table:
    numbers = replace(network, names=None).labels
    ends = zip(("source", "target"), network.ends, strict=True)
    return Table([Column.from_picks(name, numbers, end) for name, end in ends])


def write_network(network: Network, path: Path) -> None:
    """Write the nodes' numbers, never their names. Only GraphML has a place for attributes."""
    check_network_path(path)
    if extension(path) in (*TEXT_TABLES, *TYPED_TABLES):
        write_table(edge_table(network), path)
        return
    with open_output(path) as file:
        if extension(path) in GRAPHML:
            columns = network.attributes.columns if network.attributes else ()
            graphml.write(file, network.size, network.ends, {c.name: c.texts() for c in columns})
        else:
            first, second = edge_table(network).columns
            edge_lists.write(first, second, file)


def _left_out(*, directed: bool, edge_data: bool) -> list[str]:
    return [note for note, applies in [(_DIRECTED, directed), (_EDGE_DATA, edge_data)] if applies]
