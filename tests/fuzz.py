"""Coverage-guided fuzzing of our own parsers, which may answer or refuse, and nothing else.

uv run --with atheris python tests/fuzz.py cells -max_total_time=180
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["reticent"]):
    from reticent.baskets.hiding.secrets import read_secrets
    from reticent.core.errors import ReticentError
    from reticent.graphs.io.files import is_network, read_network
    from reticent.graphs.io.groups import read_groups
    from reticent.io.tables import read_table
    from reticent.joint.net.link import CAPS, HEADER, Kind, Link
    from reticent.privacy.cells import Cell, parse_cell, set_cell, value_cell
    from tests.gateway.fuzzed_sql import sql


def cells(data):
    text = data.decode(errors="replace")
    parse_cell(text)
    assert parse_cell(value_cell(text)) == Cell("value", (text,))
    assert parse_cell(set_cell(text.split(","))) == Cell("set", tuple(text.split(",")))


def secrets(data):
    items = ["a", "b", "a b", "c,d", '"', "->"]
    with suppress(ReticentError):
        for secret in read_secrets(saved(data, "secrets.txt"), items, " "):
            assert secret.antecedent
            assert all(-1 <= code < len(items) for code in secret.items)


class Trickle:
    """A socket that hands over some bytes a few at a time, and then closes."""

    def __init__(self, data, step):
        self.data, self.step = data, step

    def setblocking(self, _blocking):
        pass

    def recv_into(self, space):
        count = min(len(space), self.step, len(self.data))
        space[:count], self.data = self.data[:count], self.data[count:]
        return count


def frames(data):
    link = Link(Trickle(data, 1 + len(data) % 7))
    while not link.fault:
        link.read()
    expected = []
    while len(data) >= HEADER.size:
        (kind, length), data = HEADER.unpack(data[: HEADER.size]), data[HEADER.size :]
        if length > min(CAPS.get(kind, -1), len(data)) or kind == Kind.ABORT:
            break
        expected += [(kind, data[:length])] * (kind != Kind.ALIVE)
        data = data[length:]
    assert [(kind, body.tobytes()) for kind, body in link.inbox] == expected


def tables(data):
    with suppress(ReticentError):
        table = read_table(saved(data, "table.csv"))
        assert all(len(column.texts()) == len(table) for column in table.columns)


def edges(data, name="edges.txt"):
    is_network(path := saved(data, name))
    with suppress(ReticentError):
        network = read_network(path)
        first, second = network.ends
        assert (first < second).all() and network.degrees.all()
        assert len(set(network.labels.to_pylist())) == network.size


def graphml(data):
    edges(data, "graph.graphml")
    with suppress(ReticentError):
        read_groups(saved(data, "graph.graphml"))


def saved(data, name):
    (path := Path(folder) / name).write_bytes(data)
    return path


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        parsers = cells, secrets, frames, tables, edges, graphml, sql
        parser = {f.__name__: f for f in parsers}[sys.argv.pop(1)]
        atheris.Setup(sys.argv, parser)
        atheris.Fuzz()
