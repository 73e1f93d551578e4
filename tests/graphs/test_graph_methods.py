"""One suite that every method passes, and then what each promises besides."""

import json
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, product
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import reticent
from reticent.core.errors import GuaranteeError, UsageError
from reticent.core.randomness import Randomness
from reticent.graphs import grouping, methods, utility
from reticent.graphs.annealing import anneal
from reticent.graphs.degree.editing import equalize_degrees
from reticent.graphs.degree.plan import fewest_edits, plan_degrees
from reticent.graphs.io.files import read_network
from reticent.graphs.io.network import Groups, pair_keys, unpack
from reticent.graphs.methods import Treatment, protect
from reticent.graphs.sample import draw, sample
from tests.graphs.graph_cases import network_of, pairs, small_graphs, smallest_degree_class, social

every_method = pytest.mark.parametrize("method", ["cluster", "degree", "random"])


@pytest.fixture(autouse=True)
def short_searches(monkeypatch):
    monkeypatch.setattr(grouping, "OFFERS", 40)


def write_edges(path, edges):
    Path(path).write_text("".join(f"person{u} person{v}\n" for u, v in edges))


@every_method
def test_nothing_of_the_input_leaves(cli, method):
    write_edges("secret.txt", social().edges)
    words = "graph", "anonymize", "secret.txt", "--method", method, "--seed", 987654
    run = cli(
        *words, "-o", "out.txt", "--save-recipe", "r.toml", "--report", "r.html", "--shareable"
    )
    assert run.code == 0, run.err
    for text in (
        run.out,
        *(Path(n).read_text() for n in ("out.txt", "out.txt.release.json", "r.html")),
    ):
        assert "person1" not in text and "secret" not in text and "987654" not in text
    assert json.loads(Path("out.txt.release.json").read_text())["randomness"].startswith("seeded")
    assert cli("replay", "r.toml", "secret.txt", "-o", "again.txt", "--seed", 987654).code == 0
    assert Path("again.txt").read_bytes() == Path("out.txt").read_bytes()
    assert cli("audit", "out.txt").code == 0


@every_method
def test_the_order_of_lines_and_ends_changes_nothing(method):
    edges = list(social().edges)
    one, other = (
        reticent.graph_anonymize(given, method=method, seed=1).table
        for given in (edges, [(v, u) for u, v in reversed(edges)])
    )
    assert one.equals(other)


@every_method
def test_numbers_follow_neither_names_nor_degrees(method):
    # Here early nodes are hubs, and a ring keeps neighbours' names close.
    network = network_of(nx.compose(social(300), nx.cycle_graph(300)))
    runs = [protect(network, Treatment(method, 3), Randomness()).places for _ in range(2)]
    for other in (np.arange(300), network.degrees, runs[1]):
        assert abs(np.corrcoef(runs[0], other)[0, 1]) < 0.3


@pytest.mark.parametrize(
    ("method", "sparse", "spoil"),
    [
        (
            "degree",
            True,
            lambda m: m.setattr(methods, "equalize_degrees", lambda network, *_: network),
        ),
        ("cluster", False, lambda m: m.setattr(methods, "_capped", lambda groups, _: groups)),
        (
            "cluster",
            True,
            lambda m: m.setattr(methods, "choose_groups", lambda n, *_: np.arange(n.size) // 9),
        ),
        (
            "cluster",
            True,
            lambda m: m.setattr(methods, "_capped", lambda g, _: replace(g, counts=g.pairs // 2)),
        ),
    ],
)
def test_a_broken_method_releases_nothing(cli, monkeypatch, method, sparse, spoil):
    write_edges("in.txt", (social() if sparse else nx.complete_graph(40)).edges)
    spoil(monkeypatch)
    run = cli("graph", "anonymize", "in.txt", "-o", "out.txt", "--method", method)
    assert run.code == 2 and "failed its check" in run.err
    assert [path.name for path in Path().iterdir()] == ["in.txt"]


@pytest.mark.parametrize("edits", ["add", "remove"])
def test_random_edits_of_another_kind_release_nothing(monkeypatch, edits):
    edit = methods.edit_at_random
    monkeypatch.setattr(methods, "edit_at_random", lambda n, _, *rest: edit(n, "both", *rest))
    with pytest.raises(GuaranteeError, match="failed its check"):
        reticent.graph_anonymize(social(), method="random", edits=edits)


@pytest.mark.parametrize("edits", ["both", "switch"])
def test_a_graph_that_was_not_edited_is_not_released_as_random(monkeypatch, edits):
    monkeypatch.setattr(methods, "edit_at_random", lambda network, *_: network)
    with pytest.raises(GuaranteeError, match="failed its check"):
        reticent.graph_anonymize(social(), method="random", edits=edits)


def test_a_lone_node_left_with_no_edge_is_caught(monkeypatch):
    def drop_the_leaf(network, *_):
        first, second = (network.degrees[end] for end in network.ends)
        return replace(network, keys=network.keys[(first > 1) & (second > 1)])

    monkeypatch.setattr(methods, "equalize_degrees", drop_the_leaf)
    graph = nx.cycle_graph(20)
    graph.add_edge(0, 20)
    with pytest.raises(GuaranteeError, match="no edge"):
        reticent.graph_anonymize(graph, method="degree", edits="remove")


def test_what_is_written_is_read_back_and_checked(tmp_path, monkeypatch):
    release = reticent.graph_anonymize(social(), method="degree")
    star = "0 1\n0 2\n0 3\n"
    monkeypatch.setattr("reticent.graphs.io.files.write_network", lambda _, p: p.write_text(star))
    with pytest.raises(GuaranteeError):
        release.save(tmp_path / "out.txt")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"edits": "add"}, "`edits` is for"),
        ({"method": "degree", "max_density": "40%"}, "`max_density` is for"),
        ({"method": "degree", "edits": "switch"}, "changes no degree"),
        ({"method": "random", "sensitive": "club"}, "only by group"),
        ({"l": 3}, "`sensitive"),
        ({"max_density": 0}, "above 0"),
        ({"sensitive": "clubs"}, "Did you mean 'club'"),
    ],
)
def test_no_option_is_ignored(options, message):
    with pytest.raises(UsageError, match=message):
        reticent.graph_anonymize(nx.karate_club_graph(), **options)


@pytest.mark.parametrize("method", ["cluster", "degree"])
def test_an_impossible_k_names_one_that_works(method):
    with pytest.raises(GuaranteeError, match="`k=6"):
        reticent.graph_anonymize(nx.path_graph(6), method=method)
    assert reticent.graph_anonymize(nx.path_graph(6), method=method, k=6).facts["k"] == 6


@given(small_graphs(), st.integers(2, 6), st.sampled_from(["add", "remove", "both"]))
def test_degrees_become_anonymous_by_the_allowed_edits(graph, k, edits):
    assume(k <= len(graph))
    check_equalized(network_of(graph), k, edits)


@pytest.mark.parametrize("edits", ["remove", "both"])
def test_the_same_where_edits_must_be_forced(edits):
    rng = np.random.default_rng(0)
    for seed in range(60):
        network = read_network(nx.gnp_random_graph(14, rng.uniform(0.2, 0.9), seed=seed))
        check_equalized(network, int(rng.integers(2, 8)), edits)


def check_equalized(network, k, edits):
    edited = equalize_degrees(network, k, edits, np.random.default_rng(0))
    before, after = pairs(network), pairs(edited)
    assert min(Counter(edited.degrees.tolist()).values()) >= k
    assert all(u < v for u, v in after)
    assert {"add": before <= after, "remove": after <= before, "both": edited.degrees.all()}[edits]
    assert len(before ^ after) >= fewest_edits(network, k, edits)


@given(st.lists(st.integers(1, 4), min_size=3, max_size=6), st.integers(2, 3))
def test_the_plan_is_the_cheapest(degrees, k):
    allowed = {"add": int.__ge__, "remove": int.__le__, "both": lambda *_: True}
    plans = [p for p in product(range(1, 5), repeat=len(degrees)) if min(Counter(p).values()) >= k]
    for edits, fits in allowed.items():
        least = min(
            np.abs(np.subtract(p, degrees)).sum() for p in plans if all(map(fits, p, degrees))
        )
        assert np.abs(plan_degrees(np.array(degrees), k, edits) - degrees).sum() == least


def test_edits_on_the_public_graphs(shared_data):
    cases = json.loads((shared_data / "graphs" / "degree_bounds.json").read_text())["graphs"]
    for case in cases[:3]:
        network = read_network(shared_data / "graphs" / case["file"])
        for bound in case["bounds"]:
            plan = plan_degrees(network.degrees, bound["k"], "add")
            assert (plan - network.degrees).sum() == bound["degree_cost"]
        bound = case["bounds"][1]
        added, both = (
            equalize_degrees(network, 10, e, np.random.default_rng(0)) for e in ("add", "both")
        )
        assert len(added) - len(network) <= 1.002 * bound["greedy_edges_added"]
        assert len(pairs(both) ^ pairs(network)) < 0.55 * bound["greedy_edges_added"]


def test_a_hub_of_leaves_keeps_everyone():
    release = reticent.graph_anonymize(nx.star_graph(200), method="degree")
    assert len(release.graph) == 201 and smallest_degree_class(release.graph.edges) >= 10


@pytest.mark.parametrize(
    ("edits", "invented", "removed"),
    [("add", 1, 0), ("remove", 0, 1), ("both", 1, 1), ("switch", 1, 1)],
)
def test_random_edits_change_what_was_asked(edits, invented, removed):
    network = network_of(nx.gnm_random_graph(40, 400, seed=1))
    outcome = protect(network, Treatment("random", 2, edits, change=Fraction(1, 4)), Randomness())
    before, after = pairs(network.renumbered(outcome.places)), pairs(outcome.release)
    assert (len(after - before), len(before - after)) == (100 * invented, 100 * removed)
    kept = np.array_equal(outcome.release.degrees[outcome.places], network.degrees)
    assert kept == (edits == "switch")


@pytest.mark.parametrize("edits", ["add", "switch"])
def test_a_complete_graph_has_no_room_for_edits(edits):
    with pytest.raises(GuaranteeError, match="`change"):
        reticent.graph_anonymize(nx.complete_graph(8), method="random", edits=edits)


@given(small_graphs(14), st.integers(3, 5), st.sampled_from([Fraction(1, 2), Fraction(1)]))
def test_counts_are_true_up_to_the_cap(graph, k, cap):
    assume(k <= len(graph))
    network = network_of(graph)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(grouping, "STAGES", 2)
        outcome = protect(network, Treatment("cluster", k, cap=cap), Randomness(1))
    block = {
        (u, v): tuple(sorted(outcome.places[[u, v]]))
        for u, v in combinations(range(network.size), 2)
    }
    room, true = Counter(block.values()), Counter(block[edge] for edge in pairs(network))
    release = outcome.release
    shown = dict(zip(zip(*unpack(release.keys), strict=True), release.counts, strict=True))
    assert shown == {b: n for b in true if (n := min(true[b], int(cap * room[b])))}
    assert min(Counter(outcome.places).values()) >= k


def test_planted_groups_are_found_and_the_cap_splits_them():
    network = network_of(nx.ring_of_cliques(12, 10))
    free = protect(network, Treatment("cluster", 10, cap=Fraction(1)), Randomness())
    assert all(len(set(clique)) == 1 for clique in free.places.reshape(12, 10).tolist())
    capped = protect(network, Treatment("cluster", 10), Randomness())
    assert capped.release.counts.sum() > 0.98 * len(network)


def test_a_cold_search_never_raises_its_cost():
    network, rng = network_of(social(53)), np.random.default_rng(0)
    bounds, members = np.arange(11) * 53 // 10, rng.permutation(53)
    sizes, group = np.diff(bounds), np.empty(53, np.int32)
    group[members] = np.repeat(np.arange(10), sizes)
    costs, state = grouping._costs(5, Fraction(1, 2), 4.0, len(network)), np.array([7], np.uint64)

    def cost():
        blocks = Groups.of(network, group)
        a, b = unpack(blocks.keys)
        kinds = np.where(a == b, sizes[a] - 2, sizes[a] + sizes[b] - 10)
        means = np.bincount(group, network.degrees) / sizes
        return (
            costs[kinds, blocks.counts].sum() + 0.1 * ((network.degrees - means[group]) ** 2).sum()
        )

    history, scratch = [cost()], np.zeros((2, 400, 2), np.int32)
    for _ in range(300):
        anneal(
            network.lists,
            group,
            members,
            bounds,
            sizes - 5,
            np.arange(10),
            costs,
            (0.0, 0.1, 60.0),
            state,
            scratch,
        )
        history.append(cost())
    assert np.diff(history).max() < 1e-9 and history[-1] < 0.9 * history[0]


@pytest.mark.parametrize("count", [2, 5])
def test_draws_are_uniform(count):
    # 3,000 copies of one block within a group of 4, and one between groups of 2 and 3.
    at = 3 * np.arange(3000)
    keys = np.sort(np.concatenate([pair_keys(at, at), pair_keys(at + 1, at + 2)]))
    network = draw(Groups(np.tile([4, 2, 3], 3000), keys, np.full(6000, count)), Randomness())
    ends = np.stack(network.ends, 1).reshape(6000, 2 * count) % 9
    seen = Counter(map(tuple, ends.tolist()))
    ways = len(list(combinations(range(6), count)))
    assert len(seen) == 2 * ways
    assert all(abs(n - 3000 / ways) < 4.5 * (3000 / ways) ** 0.5 for n in seen.values())


@pytest.mark.parametrize("factor", [None, 1.6, 0.6])
def test_samples_keep_the_counts_link_everyone_and_match_clustering(factor):
    network = network_of(nx.compose(social(200), nx.Graph((n, n + 200) for n in range(100))))
    groups = protect(network, Treatment("cluster", 10), Randomness()).release
    wanted = factor and factor * utility.mean_clustering(draw(groups, Randomness()))
    drawn = sample(replace(groups, clustering=wanted), Randomness())
    counted = Groups.of(drawn, groups.of_node)
    assert np.array_equal(counted.keys, groups.keys) and np.array_equal(
        counted.counts, groups.counts
    )
    assert drawn.degrees.all() and not draw(groups, Randomness()).degrees.all()
    if factor:
        assert nx.average_clustering(nx.Graph(pairs(drawn))) == pytest.approx(wanted, rel=0.05)


def test_sampling_says_that_edges_are_invented_and_checks_the_checksum(cli, examples):
    assert cli("graph", "anonymize", examples / "friends.txt", "-o", "g.csv").code == 0
    assert "invented" in cli("graph", "sample", "g.csv", "-o", "s.txt").out
    assert len(nx.read_edgelist("s.txt")) == 400
    assert "not a release" in cli("graph", "sample", "s.txt", "-o", "t.txt").err
    Path("g.csv").write_text(Path("g.csv").read_text().replace("members,0,,10", "members,0,,9"))
    assert "checksum" in cli("graph", "sample", "g.csv", "-o", "t.txt").err
    assert cli("audit", "g.csv").code == 1
