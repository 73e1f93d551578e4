import gzip
from pathlib import Path

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest

from reticent.core.errors import InputError, UsageError
from reticent.graphs.io import graphml
from reticent.graphs.io.files import read_network, write_network
from reticent.graphs.io.groups import read_groups, write_groups
from reticent.graphs.io.network import unpack
from tests.graphs.graph_cases import named, network_of, social

TRIANGLE = {frozenset(edge) for edge in ("12", "23", "13")}
STORED = Path(__file__).parent / "stored"


@pytest.fixture
def read(tmp_path):
    def saved(content, name="edges.txt", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_network(tmp_path / name, **options)

    return saved


@pytest.mark.parametrize(
    "content",
    [
        "1 2\n2 3\n1 3",
        "# FromNodeId\tToNodeId\n% more\n1\t2\r\n\r\n2\t3\r\n1\t3\r\n",
        "  1   2\n2\t3\n1 3  # old friends\n",
        "1 2\n2 1\n2 3\n3 2\n3 1\n1 1\n4 4\n",
        "1 2 0.5\n2 3 1\n1 3 2e3\n",
        "1 2 0,5\n2 3 1,5\n1 3 2\n",
        "1 2 {'weight': 1, 'kind': 'a b'}\n2 3 {}\n1 3 {'weight': 2, 'kind': 'c'}\n",
        "source,target\n1,2\n2,3\nsource,target\n1,3\n",
        "\ufeffId;Target;Source;Weight\n7;1;2;0,5\n8;2;3;1\n;;;\n9;1;3;2\n",
        "Friends in 2026\n\nfrom|to\n1|2\n2|3\n1|3\n",
        "Friends of the club\n1 2\n2 3\n1 3\n",
        "caller callee\n1 2\n2 3\n1 3\n",
        'sep=;\n"node 1";"node 2"\n"1";"2"\n"2"; "3"\n"1";"3"\n',
        ",a,b\n0,1,2.0\n1,2,3.0\n2,1,3.0\n3,4,\n4,5,NA\n",
        "%%MatrixMarket matrix coordinate pattern symmetric\n9 8 3\n1 2\n2 3\n1 3\n",
        gzip.compress(b"1, 2\r2, 3\r1, 3\r", mtime=0),
        "1 2\n2 3\n1 3\n".encode("utf-16"),
    ],
)
def test_edge_lists_as_people_save_them(read, content):
    assert named(read(content)) == TRIANGLE


def test_names_stay_text_and_what_was_dropped_is_said(read):
    network = read('007,7\n7,007\n"Lee, Ann",Bo Ek\n7,7\nBo Ek,7\n9,9\n')
    assert named(network) == set(
        map(frozenset, [("007", "7"), ("Lee, Ann", "Bo Ek"), ("Bo Ek", "7")])
    )
    assert [note.split()[:2] for note in network.notes] == [
        ["Dropped", "2"],
        ["Merged", "1"],
        ["Left", "out"],
    ]


@pytest.mark.parametrize(
    ("content", "message", "settled"),
    [
        ("", "no edges", None),
        ("source,target\n", "no edges", None),
        ("1 1\n", "no edge between", None),
        pytest.param("secret " * 200_000, "line 1", None, id="wide"),
        ("1 2\n2 3\nsecret\n3 4\n", "line 3", None),
        ("1 2\n2 3 4 5\n3 4\n", "line 2", None),
        ("ann secret bo\nann cy ek\n", "line 1", None),
        ('1,2\n"secret,3\n4,5\n', "quote", None),
        ("ann bo\nAnn secret\nbo cy\n", "letter case", "cells=as-is"),
        ("secret other\nann bo\nbo cy\n", "header or an edge", "header=none"),
    ],
)
def test_doubtful_lists_are_refused_without_quoting_them(read, content, message, settled):
    with pytest.raises(InputError, match=message) as error:
        read(content)
    assert "secret" not in str(error.value)
    assert not settled or len(read(content, read=settled)) == 3


@pytest.mark.parametrize("at", [0, 1])
def test_an_edge_that_looks_like_a_header_stays(read, at):
    lines = ["user2 user3", "user3 user4"]
    lines.insert(at, "user1 user2")
    assert len(read("\n".join(lines))) == 3


def test_a_name_that_is_taken_for_a_comment_is_not_lost_in_silence(read):
    assert "for comments" in read("ann #tag\n#tag bo\nann bo\n").notes[0]
    assert not read("#Ties\n# of friends\n1 2\n2 3\n").notes


def test_names_that_look_the_same_are_one_node(read):
    assert read("Zoe\u0308,Bo\nZo\u00eb,Ann Lee\nBo,Ann\u00a0Lee\n").size == 3


def test_graphs_frames_and_pairs():
    directed = nx.MultiDiGraph([(1, 2), (2, 1), (1, 2), (2, 3), (3, 1, {"weight": 2})])
    directed.add_node(9, age=3)
    network = read_network(directed)
    assert named(network) == TRIANGLE and "Direction is dropped" in network.notes[0]
    frame = pa.table({"weight": [5, 6, 7], "src": [1, 2, 1], "dst": [2, 3, 3]})
    assert named(read_network(frame)) == named(read_network([(1, 2), (2, 3), (1, 3)])) == TRIANGLE


@pytest.mark.parametrize(
    "name", ["g.txt", "g", "g.edges.gz", "g.csv", "g.tsv", "g.parquet", "g.xlsx", "g.graphml.gz"]
)
def test_what_is_written_reads_back(tmp_path, name):
    network = network_of(social(30))
    write_network(network, tmp_path / name)
    assert named(read_network(tmp_path / name)) == named(network)


def test_an_extension_that_would_mislead_is_refused(tmp_path):
    with pytest.raises(UsageError, match="graphml"):
        write_network(network_of(social(30)), tmp_path / "g.gexf")


def test_graphml_agrees_with_networkx(tmp_path):
    graph = nx.DiGraph([("a&b", "<c>"), ("<c>", "é")], node_default={"age": 1})
    graph.nodes["é"]["age"] = 40
    nx.write_graphml(graph, tmp_path / "in.graphml")
    network = read_network(tmp_path / "in.graphml")
    assert named(network) == set(map(frozenset, graph.edges))
    ages = dict(zip(network.labels.to_pylist(), network.attributes["age"].texts(), strict=True))
    assert ages == {"a&b": "1", "<c>": "1", "é": "40"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            '<!DOCTYPE g [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><graphml>&b;</graphml>',
            "document type",
        ),
        ('<!DOCTYPE g [<!ENTITY x SYSTEM "other.txt">]><graphml>&x;</graphml>', "document type"),
        ("<graphml>&x;</graphml>", "not valid XML"),
        ("<graphml>" + "<graph>" * 200, "nests"),
        ('<graphml><graph><edge source="a"/></graph></graphml>', "no source or target"),
        ('<graphml><graph><edge source="a" target="b"/>', "not valid XML"),
        ("<graphml><graph><hyperedge/></graph></graphml>", "hyperedge"),
        ('<?xml version="1.0" encoding="none"?><graphml/>', "encoding"),
        ("<graphml><graph/></graphml>", "no edge"),
        ("<gexf/>", "not GraphML"),
    ],
)
def test_hostile_or_broken_graphml_is_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content, "g.graphml")


def test_an_endless_tag_is_refused(read, monkeypatch):
    monkeypatch.setattr(graphml, "MOST_TAG_BYTES", 1000)
    with pytest.raises(InputError, match="past the limit"):
        read('<graphml><node id="' + "a" * 5000, "g.graphml")


def plain(groups):
    held = {
        name: sorted(zip(holders.tolist(), values.texts(), counts.tolist(), strict=True))
        for name, (holders, values, counts) in groups.attributes.items()
    }
    edges = np.stack([*unpack(groups.keys), groups.counts], 1).tolist()
    return groups.members.tolist(), edges, held, groups.clustering


VERSION_1 = (
    [3, 4],
    [[0, 0, 1], [0, 1, 6]],
    {"vote": [(0, "", 1), (0, "=a, <b>", 2), (1, "007", 3), (1, "=a, <b>", 1)]},
    0.29,
)


@pytest.mark.parametrize("name", ["groups.csv", "groups.json", "groups.graphml"])
def test_stored_groups_still_open(name):
    assert plain(read_groups(STORED / name)) == VERSION_1


@pytest.mark.parametrize(
    "name", ["g.txt", "g.tsv.gz", "g.json", "g.jsonl", "g.parquet", "g.xlsx", "g.graphml"]
)
def test_groups_read_back(tmp_path, name):
    write_groups(read_groups(STORED / "groups.csv"), tmp_path / name)
    assert plain(read_groups(tmp_path / name)) == VERSION_1
    if name.endswith("graphml"):
        assert nx.read_graphml(tmp_path / name).edges["0", "1"]["edges"] == 6


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version,1", "version,2", "Upgrade"),
        ("edges,0,1,6", "edges,0,1,13", "damaged"),
        ("edges,0,1,6", "edges,0,2,6", "damaged"),
        ("edges,0,1,6", "edges,0,0,1", "damaged"),
        ("edges,0,1,6", "edges,0,1,-1", "damaged"),
        ("edges,0,1,6", "names,0,1,6", "damaged"),
        ("007,3", "007,2", "damaged"),
        ("members,1,,4", "members,1,,4000000000", "past"),
    ],
)
def test_damaged_groups_are_refused(tmp_path, old, new, message):
    (tmp_path / "g.csv").write_text((STORED / "groups.csv").read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        read_groups(tmp_path / "g.csv")
