import json
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import networkx as nx
import pytest

import reticent
from reticent.core.errors import GuaranteeError, InputError
from reticent.graphs import attributes as graph_attributes
from reticent.graphs import grouping
from reticent.graphs.release import breaches


@pytest.fixture(autouse=True)
def short_searches(monkeypatch):
    monkeypatch.setattr(grouping, "OFFERS", 20)


def cliques(value):
    graph = nx.ring_of_cliques(12, 10)
    for node, data in graph.nodes(data=True):
        data.update(secret=value(node), age=20 + node // 3, name=f"someone {node}")
    return graph


def histograms(release, name):
    found = defaultdict(Counter)
    for row in release.table.to_pylist():
        if row["what"] == f"attribute:{name}":
            found[row["group"]][row["of"]] = int(row["count"])
    return list(found.values())


def test_only_named_attributes_leave():
    graph = cliques(lambda n: "abc"[n % 3])
    plain = reticent.graph_anonymize(graph)
    assert "attribute" not in str(plain.table.to_pylist()) and "secret, age, name" in str(plain)
    release = reticent.graph_anonymize(graph, quasi="AGE", sensitive="secret")
    assert "someone" not in str(release.table.to_pylist()) + str(release.manifest)
    ages = sum(histograms(release, "age"), Counter())
    assert ages.total() == 120 and min(ages.values()) >= 10
    # Each band is counted in the groups of the people who are in it.
    for node, group in zip(sorted(graph, key=str), release.original.places, strict=True):
        bands = [b.strip("[]").split("..") for b in histograms(release, "age")[group]]
        assert any(int(low) <= graph.nodes[node]["age"] <= int(high) for low, high in bands)


def test_friends_who_share_a_secret_are_mixed_by_swaps():
    graph = cliques(lambda n: "ab"[n // 10 % 2])
    release = reticent.graph_anonymize(graph, sensitive="secret", max_density="100%")
    assert [len(held) for held in histograms(release, "secret")] == [2] * 12
    close = reticent.graph_anonymize(graph, sensitive="secret", max_density="100%", t=0.2)
    assert all(0.3 <= held["a"] / held.total() <= 0.7 for held in histograms(close, "secret"))


def test_a_rare_value_merges_groups_and_blanks_do_not_count():
    graph = cliques(lambda n: "rare" if n < 3 else "" if n % 2 else "usual")
    found = histograms(reticent.graph_anonymize(graph, sensitive="secret"), "secret")
    assert 1 <= len(found) <= 3 and all(held["rare"] and held["usual"] for held in found)


def test_diversity_that_cannot_hold_is_refused():
    with pytest.raises(GuaranteeError, match="`l=2"):
        reticent.graph_anonymize(cliques(lambda n: "ab"[n % 2]), sensitive="secret", l=3)


def test_the_check_catches_a_shared_secret_and_an_unnamed_attribute(monkeypatch):
    graph = cliques(lambda n: "ab"[n // 10 % 2])
    release = reticent.graph_anonymize(graph, sensitive="secret")
    groups = release.data.content
    more = {**groups.attributes, "other": groups.attributes["secret"]}
    assert breaches(replace(groups, attributes=more), release.manifest)
    monkeypatch.setattr(graph_attributes.Attributes, "test", lambda _: None)
    with pytest.raises(GuaranteeError, match="different secret values"):
        reticent.graph_anonymize(graph, sensitive="secret", max_density="100%")


def test_attributes_from_a_table_reach_a_sample(cli, examples):
    words = "graph", "anonymize", examples / "friends.txt", "--sensitive", "vote", "--nodes"
    assert cli(*words, examples / "members.csv", "-o", "g.json").code == 0
    assert cli("audit", "g.json", "--json").json["guarantee_holds"]
    assert cli("graph", "sample", "g.json", "-o", "s.graphml").code == 0
    votes = [vote for _, vote in nx.read_graphml("s.graphml").nodes(data="vote")]
    published = json.loads(Path("g.json").read_text())["attributes"]["vote"]
    assert [Counter(votes[at : at + 10]) for at in range(0, 400, 10)] == published


def test_a_node_with_two_rows_is_refused(tmp_path):
    (tmp_path / "n.csv").write_text("id,vote\n1,a\n1,b\n2,a\n")
    with pytest.raises(InputError, match="repeats"):
        reticent.graph_anonymize(nx.path_graph(20), nodes=tmp_path / "n.csv", sensitive="vote")


def test_an_attribute_is_interpreted_only_if_it_is_named():
    graph = cliques(lambda n: f"0{1 + n % 2}/03/2020")
    assert reticent.graph_anonymize(graph, quasi="age").facts["k"] == 10
    with pytest.raises(InputError, match="dates="):
        reticent.graph_anonymize(graph, sensitive="secret")
    release = reticent.graph_anonymize(graph, sensitive="secret", read="dates=day-first")
    assert set(histograms(release, "secret")[0]) == {"2020-03-01", "2020-03-02"}
