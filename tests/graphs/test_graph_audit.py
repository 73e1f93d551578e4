import json
from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given

import reticent
from reticent.graphs import attacks, utility
from reticent.graphs.communities import community_levels, modularity
from reticent.graphs.io.files import is_network, read_network
from reticent.graphs.signatures import classes, disclosed_share, found_share, signatures
from tests.graphs.graph_cases import network_of, small_graphs, social

RNG = np.random.default_rng


@given(small_graphs())
def test_measures_equal_networkx(graph):
    network = network_of(graph)
    assert utility.mean_clustering(network) == pytest.approx(nx.average_clustering(graph))
    lengths = [d for _, row in nx.shortest_path_length(graph) for d in row.values() if d]
    assert utility.mean_path(network, RNG(0)) == pytest.approx(np.mean(lengths))
    ranks = nx.pagerank(graph, tol=1e-10, max_iter=1000)
    assert utility.page_rank(network) == pytest.approx(list(ranks.values()), abs=1e-4)


def test_paths_from_more_than_one_word_of_sources():
    graph = social(200)
    expected = nx.average_shortest_path_length(graph)
    assert utility.mean_path(network_of(graph), RNG(0)) == pytest.approx(expected)
    assert utility.mean_path(network_of(graph), RNG(0), 1) == pytest.approx(expected, rel=0.05)


def test_communities_are_as_good_as_networkx_finds():
    graph = nx.planted_partition_graph(8, 25, 0.4, 0.02, seed=1)
    found = community_levels(network := network_of(graph), RNG(0))[-1]
    sets = [set(np.flatnonzero(found == c).tolist()) for c in np.unique(found)]
    assert modularity(network, found) == pytest.approx(nx.community.modularity(graph, sets))
    theirs = nx.community.louvain_communities(graph, seed=1)
    assert modularity(network, found) > 0.98 * nx.community.modularity(graph, theirs)


def test_distances_between_distributions_and_partitions():
    from scipy.stats import ks_2samp
    from sklearn.metrics import normalized_mutual_info_score

    one, other = network_of(social()), network_of(nx.barabasi_albert_graph(90, 2, seed=1))
    expected = ks_2samp(one.degrees, other.degrees, method="asymp").statistic
    assert utility.degree_distance(one, other) == pytest.approx(expected)
    a = RNG(0).integers(5, size=200)
    b = (a + RNG(1).integers(2, size=200)) % 7
    assert utility.mutual_information(a, b) == pytest.approx(normalized_mutual_info_score(a, b))


@given(small_graphs())
def test_signatures_split_nodes_as_their_definition_does(graph):
    known = dict(graph.degree)
    for signature in signatures(network_of(graph)):
        of_node, sizes = classes(signature)
        counts = Counter(known.values())
        assert sizes[of_node].tolist() == [counts[known[node]] for node in graph]
        known = {node: tuple(sorted(known[other] for other in graph[node])) for node in graph}


def test_found_and_disclosed_shares_by_hand():
    # Degrees 1, 2, 2, 2, 1: two classes. Only the middle class's block (2 of 3) is over half full.
    path, truth = network_of(nx.path_graph(5)), np.arange(5)
    (degrees,) = signatures(path, 1)
    assert found_share(degrees, degrees, truth) == pytest.approx(2 / 5)
    assert disclosed_share(path, path, degrees, degrees, truth) == pytest.approx(2 / 4)


def test_public_figures(shared_data):
    folder = shared_data / "graphs"
    for case in json.loads((folder / "degree_bounds.json").read_text())["graphs"]:
        _, facts = attacks.uniqueness(read_network(folder / case["file"]), 2, 2)
        assert (facts["unique_h1"], facts["unique_h2"]) == (case["unique_h1"], case["unique_h2"])
    found = reticent.audit(folder / "facebook_combined.txt.gz", seed=1).facts["propagation"]
    assert found["found"] > 0.55 and found["wrong"] < 0.03


@pytest.mark.parametrize("sampled", [False, True])
def test_propagation_breaks_edited_graphs_and_not_groups(examples, monkeypatch, sampled):
    if sampled:
        monkeypatch.setattr(attacks, "MOST_ROUND_WORK", 0)
    options = {"seed": 1} if sampled else {"seed": 1, "known": 60}
    found = {}
    for method in ("degree", "random", "cluster"):
        release = reticent.graph_anonymize(examples / "friends.txt", method=method, seed=1)
        assert ("propagation" in release.facts) == (method != "cluster")
        found[method] = release.audit(**options).facts["propagation"]
        assert found[method]["sampled"] == sampled
    assert min(found["degree"]["found"], found["random"]["found"]) > 0.4
    assert found["cluster"]["found"] < 0.1


def test_a_renumbered_graph_is_audited_with_no_manifest(cli, examples):
    original = examples / "friends.txt"
    graph = nx.read_edgelist(original)
    numbers = dict(zip(graph, RNG(0).permutation(400).tolist(), strict=True))
    nx.write_edgelist(nx.relabel_nodes(graph, numbers), "naive.txt", data=False)
    nx.write_edgelist(graph.subgraph(sorted(graph)[:330]), "outside.txt")
    run = cli("audit", "naive.txt", "--original", original, "--outside", "outside.txt", "--json")
    assert run.code == 1 and run.json["guarantee_holds"] is None
    assert run.json["unique_h2"] == 400 and run.json["propagation"]["found"] > 0.7
    assert run.json["utility"]["invented_edges"] == 0
    assert cli("audit", "naive.txt", "--k", 2).code == 1
    nx.write_edgelist(nx.cycle_graph(40), "ring.txt", data=False)
    assert cli("audit", "ring.txt").code == 0
    assert "shares no node" in cli("audit", "naive.txt", "--outside", "outside.txt").err
    assert "does not apply" in cli("audit", "naive.txt", "--graph", "--l", 2).err


def test_edits_are_counted_where_names_were_kept():
    graph = social()
    edited = nx.Graph(list(graph.edges)[7:] + list(nx.non_edges(graph))[:4])
    lost = reticent.audit(edited, original=graph).facts["utility"]
    assert (lost["invented_edges"], lost["removed_edges"]) == (4, 7)


@pytest.mark.parametrize("method", ["cluster", "degree"])
def test_files_are_audited_against_their_manifest_and_original(cli, examples, method):
    original = examples / "friends.txt"
    cli("graph", "anonymize", original, "-o", "out.csv", "--method", method, "--k", 5)
    facts = cli("audit", "out.csv", "--original", original, "--json").json
    assert facts["guarantee_holds"] and facts["k"] >= 5 and facts["utility"]["communities"] > 0.7
    assert cli("audit", "out.csv", "--k", 50).code == 1
    Path("small.txt").write_text("1 2\n2 3\n")
    assert "not behind" in cli("audit", "out.csv", "--original", "small.txt").err
    manifest = Path("out.csv.release.json")
    manifest.write_text(manifest.read_text().replace('"k": 5', '"k": 50'))
    assert cli("audit", "out.csv").code == 1
    manifest.unlink()
    assert cli("audit", "out.csv", "--json").json["k"] == facts["k"]


@pytest.mark.parametrize(
    ("content", "network"),
    [
        ("".join(f"{20 + n},0213{n % 5}\n" for n in range(70)), False),
        ("".join(f"{n % 7},{n % 5}\n" for n in range(70)), False),
        ("".join(f"{n}\t{n + 1}\t{n % 2}\n" for n in range(70)), False),
        ("from,to,diagnosis\nOslo,Rome,flu\nRome,Lima,gout\nLima,Oslo,flu\n", False),
        ("name1,name2\nAnn,Lee\nBo,Kim\nCy,Day\n", False),
        ("from,to\nann,bo\nbo,cy\ncy,ann\n", True),
        ("Source,Target,Weight\n1,7,2\n2,8,1\n3,9,1\n", True),
        ("# Ties\n1\t2\n2\t3\n3\t1\n", True),
        ("1 7\n2 8\n3 9\n", True),
    ],
)
def test_two_columns_of_people_do_not_pass_as_a_network(cli, content, network):
    Path("t.csv").write_text(content)
    assert is_network("t.csv") == network
    said = " ".join(cli("audit", "t.csv", "--k", 2).out.split())
    assert ("read as a network" in said) == network


def test_tables_are_not_taken_for_networks(examples, tmp_path):
    (tmp_path / "t.csv").write_text("age,zip\n30,12345\n31,12345\n40,54321\n")
    assert not any(map(is_network, [tmp_path / "t.csv", examples / "patients.csv", tmp_path]))
    assert is_network(examples / "friends.txt")
