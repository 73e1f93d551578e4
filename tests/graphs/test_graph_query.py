from collections import deque
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given

import reticent
from reticent.graphs import answers
from reticent.privacy.budget import Exhausted
from tests.graphs.graph_cases import network_of, small_graphs

POLICY = """
format = "reticent-graph-policy"
version = 1
neighbours_shown = 5

[data]
source = "{graph}"

[budget]
lookups = 30
epsilon = 1002

[analysts.ann]
lookups = 20
epsilon = 1

[analysts.bo]
lookups = 20
epsilon = 1001
"""


@pytest.fixture
def ask(tmp_path, examples):
    policy = tmp_path / "policy.toml"
    policy.write_text(POLICY.format(graph=examples / "friends.txt"))
    reticent.graph_query(policy, analyst="ann", neighbours="m000", start=True)
    return lambda analyst, **question: (
        reticent.graph_query(policy, analyst=analyst, **question).facts
    )


def test_a_crawl_maps_only_a_small_share_even_when_askers_pool(ask, examples):
    mapped, queue, seen, lookups = set(), deque(["m000"]), {"m000"}, {"ann": 0, "bo": 0}
    for analyst in lookups:
        with pytest.raises(Exhausted):
            while True:
                others = ask(analyst, neighbours=queue[0])["neighbours"]
                lookups[analyst] += 1
                mapped |= {frozenset((queue[0], other)) for other in others}
                queue.popleft()
                queue.extend(sorted(set(others) - seen))
                seen.update(others)
    graph = nx.read_edgelist(examples / "friends.txt")
    assert lookups == {"ann": 20, "bo": 10}
    assert all(graph.has_edge(*edge) for edge in mapped)
    assert 50 < len(mapped) <= 30 * 5 < 0.07 * len(graph.edges)


def test_asking_again_shows_nothing_new_and_a_stranger_costs_as_much(ask, examples):
    hub = max(nx.read_edgelist(examples / "friends.txt").degree, key=lambda item: item[1])[0]
    first, again, other = (ask(name, neighbours=hub) for name in ("ann", "ANN", "bo"))
    assert len(first["neighbours"]) == 5
    assert first["neighbours"] == again["neighbours"] == other["neighbours"]
    assert [a["charged"]["lookups"] for a in (first, again, other)] == [1, 0, 1]
    nobody = ask("ann", neighbours="nobody")
    assert nobody["neighbours"] == [] and nobody["charged"]["lookups"] == 1


def test_statistics_are_noisy_stored_and_charged(ask, examples):
    graph = nx.read_edgelist(examples / "friends.txt")
    assert ask("bo", statistic="edges", epsilon=300)["value"] == len(graph.edges)
    assert ask("bo", degree="m001", epsilon=300)["value"] == graph.degree["m001"]
    found = ask("bo", statistic="degrees", epsilon=300)
    degrees = np.array([degree for _, degree in graph.degree])
    assert found["nodes"] == [(degrees >= least).sum() for least in found["degree_at_least"]]
    noisy = [
        ask("ann", statistic="edges", epsilon=e)["value"] for e in (0.01, 0.01, 0.02, 0.03, 0.04)
    ]
    assert noisy[0] == noisy[1] and len(set(noisy)) > 1
    assert ask("ann", degree="nobody", epsilon=0.9)["left"]["epsilon"] == 0
    with pytest.raises(Exhausted):
        ask("ann", statistic="degrees", epsilon=0.001)


def test_a_repeated_statistic_does_not_show_that_an_edge_changed(ask, tmp_path):
    policy = POLICY.format(graph="g.txt")
    charges = []
    for edges, edition in [("a b\n", 1), ("a b\nb c\n", 1), ("a b\nb c\n", 2)]:
        (tmp_path / "g.txt").write_text(edges)
        (tmp_path / "policy.toml").write_text(
            policy.replace("[data]", f"[data]\nedition = {edition}")
        )
        charges.append(ask("bo", statistic="edges", epsilon=1)["charged"]["epsilon"])
    assert charges == [1, 0, 1]


@given(small_graphs())
def test_one_edge_moves_the_degree_counts_by_at_most_two(graph):
    whole = answers.reaching(network_of(graph))
    for edge in graph.edges:
        less = nx.Graph([other for other in graph.edges if other != edge])
        assert np.abs(whole - answers.reaching(network_of(less))).sum() <= 2


def test_the_noise_has_the_scale_that_epsilon_asks():
    network = network_of(nx.complete_graph(40))
    drawn = [answers.edge_count(network, 0.5) for _ in range(400)]
    errors = np.abs([answer["value"] - 780 for answer in drawn])
    assert errors.mean() == pytest.approx(1 / np.sinh(0.5), rel=0.3)
    assert (errors <= drawn[0]["margin"]).mean() > 0.9
    assert answers.degree_distribution(network, 1)["margin"] == drawn[0]["margin"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--as ann --statistic edges --epsilon 1 --seed 1", "no --seed"),
        ("--as ann --statistic edges", "need --epsilon"),
        ("--as ann --neighbours m001 --epsilon 1", "takes none"),
        ("--as ann", "one question"),
        ("--as eve --neighbours m001", "names no analyst"),
        ("--as ann --neighbours m001 --start", "never replaced"),
    ],
)
def test_refusals(ask, cli, words, message):
    run = cli("graph", "query", "policy.toml", *words.split())
    assert run.code == 2 and message in run.err


def test_the_ledger_is_needed_and_its_log_names_no_node(ask, cli):
    ask("ann", neighbours="unheard-of")
    assert b"unheard" not in Path("policy.ledger").read_bytes()
    Path("policy.ledger").unlink()
    assert (
        "no ledger"
        in cli("graph", "query", "policy.toml", "--as", "ann", "--neighbours", "m001").err
    )
