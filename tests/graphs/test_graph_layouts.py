"""A network saved as a matrix, or after a line of counts, is the same network."""

import networkx
import pytest

from reticent.core.errors import InputError
from reticent.graphs.io.files import read_network

GRAPH = networkx.gnm_random_graph(14, 30, seed=1)
NAMED = networkx.relabel_nodes(GRAPH, "n{}".format)


def edges(source):
    network = read_network(source)
    names = network.labels.to_pylist()
    return {frozenset((names[a], names[b])) for a, b in zip(*network.ends, strict=True)}


def expected(graph):
    return {frozenset(map(str, edge)) for edge in graph.edges}


@pytest.mark.parametrize("graph", [GRAPH, NAMED])
@pytest.mark.parametrize("form", ["pandas", "R", "no index", "semicolons", "xlsx", "frame"])
def test_an_adjacency_matrix(tmp_path, graph, form):
    frame, path = networkx.to_pandas_adjacency(graph), tmp_path / "m.csv"
    if form == "xlsx":
        frame.to_excel(path := tmp_path / "m.xlsx")
    elif form == "semicolons":
        frame.replace(0, None).to_csv(path, sep=";", index_label="name")
    elif form == "R":
        frame.astype(int).to_csv(path, sep=" ", index_label=False)
    else:
        frame.to_csv(path, index=form == "pandas")
    assert edges(frame if form == "frame" else path) == expected(graph)


def test_a_bare_matrix_numbers_its_nodes_and_a_crooked_one_is_refused(tmp_path):
    frame, path = networkx.to_pandas_adjacency(NAMED, dtype=int), tmp_path / "m.txt"
    frame.to_csv(path, sep=" ", header=False, index=False)
    assert edges(path) == expected(GRAPH)
    frame.rename(columns={"n3": "other"}).to_csv(path)
    with pytest.raises(InputError, match="adjacency matrix"):
        read_network(path)


def test_a_matrix_with_a_title_and_totals_is_never_read_as_edges(tmp_path):
    frame, path = networkx.to_pandas_adjacency(NAMED, dtype=int), tmp_path / "m.csv"
    frame["Total"] = frame.sum(axis=1)
    frame.loc["Total"] = frame.sum()
    path.write_text("Who knows whom\n\n" + frame.to_csv())
    assert edges(path) == expected(NAMED)
    for broken in (frame.iloc[:9], frame.assign(n3="yes")):
        broken.to_csv(path)
        with pytest.raises(InputError, match="adjacency matrix"):
            read_network(path)


@pytest.mark.parametrize("counts", ["14 30\n", "20 30\n", "14 14 30\n", "14\n30\n", ""])
def test_a_first_line_of_counts_is_no_edge(tmp_path, counts):
    path = tmp_path / "g.txt"
    path.write_text(counts + "".join(f"{a} {b}\n" for a, b in GRAPH.edges))
    assert edges(path) == expected(GRAPH)
