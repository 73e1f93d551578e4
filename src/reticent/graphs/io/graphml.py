"""GraphML, read as a stream. It comes from strangers, so no document type or entity is allowed."""

import re
from array import array
from collections.abc import Iterable, Mapping
from html import escape
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NoReturn
from xml.parsers import expat

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.errors import InputError, UsageError
from reticent.io.files import read_blocks

MOST_DEPTH, MOST_TAG_BYTES = 100, 16 << 20
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_TYPES = {int: "long", float: "double", str: "string"}

Data = Mapping[str, int | float | str]


class Document:
    """A file's nodes and edges. Nested graphs are read as one."""

    def __init__(self, path: Path, edge_data: str | None = None) -> None:
        """Of the edges' data, only the attribute that ``edge_data`` names is kept."""
        self._path, self._wanted = path, edge_data
        #: Each node's number, by its id.
        self.nodes: dict[str, int] = {}
        self._ends = array("i")
        #: For each attribute, its texts by node; and the text of a node that has none.
        self.node_data: dict[str, dict[int, str]] = {}
        self.defaults: dict[str, str] = {}
        self.graph_data: dict[str, str] = {}
        self.edge_data: list[str] = []
        self.directed = self.has_edge_data = False
        self._keys: dict[str, str] = {}
        self._open: list[tuple[str, Mapping[str, str]]] = []
        self._text: list[str] = []
        self._parser = expat.ParserCreate(namespace_separator=" ")
        self._parse()

    @property
    def ends(self) -> tuple[Ints, Ints]:
        ends = np.array(self._ends, np.int32)
        return ends[::2], ends[1::2]

    def _parse(self) -> None:
        parser, fed = self._parser, 0
        parser.buffer_text = True
        parser.StartDoctypeDeclHandler = lambda *_: self._refuse(
            "it declares a document type, whose entities could read other files or fill the "
            "memory. Remove the <!DOCTYPE> declaration"
        )
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        try:
            for part in read_blocks(self._path, 1 << 22):
                parser.Parse(part)
                fed += len(part)
                if fed - parser.CurrentByteIndex > MOST_TAG_BYTES:
                    self._refuse(f"a tag is past the limit of {MOST_TAG_BYTES >> 20} MB")
            parser.Parse(b"", True)
        except expat.ExpatError as error:
            self._refuse(f"it is not valid XML ({expat.ErrorString(error.code)}). Export it again")
        except KeyError:
            self._refuse("a node or key has no id, or an edge no source or target. Export it again")
        except InputError:
            raise
        except (ValueError, LookupError):
            self._refuse("its encoding cannot be read. Save it as UTF-8")

    def _refuse(self, reason: str) -> NoReturn:
        raise InputError(f"{self._path}, line {self._parser.CurrentLineNumber}: {reason}.")

    def _start(self, name: str, given: dict[str, str]) -> None:
        tag, nodes = name.rpartition(" ")[2], self.nodes
        if not self._open and tag != "graphml":
            self._refuse("it is XML, but not GraphML. Export it as GraphML or an edge list")
        if len(self._open) >= MOST_DEPTH:
            self._refuse(f"it nests past the limit of {MOST_DEPTH} levels")
        if self._open and self._open[-1][0] in ("data", "default", ""):
            tag = ""  # A drawing tool's own markup.
        elif tag == "edge":
            self._ends.append(nodes.setdefault(given["source"], len(nodes)))
            self._ends.append(nodes.setdefault(given["target"], len(nodes)))
        elif tag == "node":
            nodes.setdefault(given["id"], len(nodes))
        elif tag in ("data", "default"):
            self._text = []
            self._parser.CharacterDataHandler = self._text.append
        elif tag == "key":
            self._keys[given["id"]] = given.get("attr.name", given["id"])
        elif tag == "graph":
            self.directed |= given.get("edgedefault") == "directed"
        elif tag == "hyperedge":
            self._refuse("it has a hyperedge. Write each pair of its nodes as an edge")
        self._open.append((tag, given))

    def _end(self, _name: str) -> None:
        tag, given = self._open.pop()
        if tag not in ("data", "default"):
            return
        self._parser.CharacterDataHandler = None
        text, (owner, of_owner) = "".join(self._text).strip(), self._open[-1]
        if tag == "default":
            if owner == "key" and of_owner.get("for", "all") in ("node", "all"):
                self.defaults[self._keys[of_owner["id"]]] = text
            return
        name = self._keys.get(given["key"], given["key"])
        if owner == "node":
            self.node_data.setdefault(name, {})[self.nodes[of_owner["id"]]] = text
        elif owner == "edge":
            self.has_edge_data = True
            if name == self._wanted:
                self.edge_data.append(text)
        else:
            self.graph_data[name] = text


def write(
    file: BinaryIO,
    size: int,
    ends: tuple[Ints, Ints],
    of_nodes: Mapping[str, list[int] | list[str]],
    of_edges: tuple[str, Ints] | None = None,
    of_graph: Data | None = None,
) -> None:
    """Nodes' ids are their numbers. A node's empty text is left out."""
    from xml.sax.saxutils import quoteattr  # It loads all of urllib.

    of_graph = of_graph or {}
    keys = [(f"g{n}", "graph", name, type(v)) for n, (name, v) in enumerate(of_graph.items())]
    keys += [(f"n{n}", "node", name, type(v[0])) for n, (name, v) in enumerate(of_nodes.items())]
    keys += [("e", "edge", of_edges[0], int)] if of_edges else []
    head = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
        *(
            f'<key id="{key}" for="{of}" attr.name={quoteattr(name)} attr.type="{_TYPES[kind]}"/>'
            for key, of, name, kind in keys
        ),
        '<graph edgedefault="undirected">',
        _data("g", of_graph.values()),
    ]
    _write_lines(file, head)
    columns = list(of_nodes.values())
    nodes = (f'<node id="{n}">{_data("n", (c[n] for c in columns))}</node>' for n in range(size))
    _write_lines(file, nodes)
    if of_edges:
        line = '<edge source="{}" target="{}"><data key="e">{}</data></edge>'
        _write_lines(file, map(line.format, *ends, of_edges[1]))
    else:
        _write_lines(file, map('<edge source="{}" target="{}"/>'.format, *ends))
    _write_lines(file, ["</graph>", "</graphml>"])


def _data(prefix: str, values: Iterable[object]) -> str:
    texts = enumerate(escape(str(value), quote=False) for value in values)
    return "".join(f'<data key="{prefix}{n}">{text}</data>' for n, text in texts if text)


def _write_lines(file: BinaryIO, lines: Iterable[str]) -> None:
    lines = iter(lines)
    while batch := list(islice(lines, 100_000)):
        text = "\n".join(batch) + "\n"
        if _NOT_XML.search(text):
            raise UsageError("An attribute holds a control character that XML forbids. Write CSV.")
        file.write(text.encode())
