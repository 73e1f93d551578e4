"""Networks: speed beside the one public k-degree tool, edits, attacks, samples, and a large graph.

The peer is github.com/blextar/graph-k-degree-anonymity, which is in no registry. Set KDEGREE to a
folder that holds its kdegree.py.
"""

import json
import os
import resource
import subprocess
import tempfile
import time
from fractions import Fraction
from pathlib import Path

import numpy as np
from harness import RETICENT, arguments, beside, peer_python, print_table, time_call, time_process

from reticent.core.randomness import Randomness
from reticent.graphs import attacks, propagation, utility
from reticent.graphs.assessment import pair_up
from reticent.graphs.degree.plan import fewest_edits
from reticent.graphs.io.files import read_network, write_network
from reticent.graphs.io.network import Network
from reticent.graphs.methods import Treatment, protect
from reticent.graphs.sample import draw, sample

FACEBOOK, RUNS = "facebook_combined.txt.gz", 5
PEER = """
import sys, time
sys.path.insert(0, sys.argv[1])
import kdegree, networkx
graph = networkx.read_edgelist(sys.argv[2], nodetype=int)
started = time.perf_counter()
edited = kdegree.graph_anonymiser(graph, k=10, noise=1, with_deletions=True)
seconds = time.perf_counter() - started
pairs = [set(map(frozenset, g.edges)) for g in (graph, edited)]
print(seconds, len(pairs[0] ^ pairs[1]))
"""


def edits_of(outcome):
    return sum(utility.changes(outcome.original, outcome.release, outcome.places))


def speed(data):
    path, network = data / FACEBOOK, read_network(data / FACEBOOK)
    ours, outcome = time_call(lambda: protect(network, Treatment("degree", 10), Randomness()))
    with tempfile.TemporaryDirectory() as folder:
        command = [*RETICENT, "graph", "anonymize", path, "-o", f"{folder}/out.txt", "--force"]
        whole, _ = time_process([*command, "--method", "degree"])
    rows = [["Reticent", f"{edits_of(outcome):,}", f"{ours:.3f}", f"{whole:.1f}"]]
    if peer := os.environ.get("KDEGREE"):
        started = time.perf_counter()
        printed = subprocess.check_output([peer_python("kdegree"), "-c", PEER, peer, path])
        theirs, edits = map(float, printed.split()[-2:])
        rows.append(
            ["kdegree", f"{edits:,.0f}", f"{theirs:.1f}", f"{time.perf_counter() - started:.1f}"]
        )
        beside("k-degree anonymity, Facebook, k = 10", ours, "kdegree", theirs, 10)
    print_table(["Tool", "Edits", "Method s", "Command s"], rows)


def bound_on_adding(network, k):
    """No method adds fewer edges: any s nodes need their whole rise, less their s(s-1)/2 pairs.

    The sum of the s largest rises is the least, over t, of s t plus the rises' excess over t. For
    each t, runs of the sorted degrees make that excess least.
    """
    degrees = np.sort(network.degrees)[::-1][:600]
    t = np.arange(degrees[0])
    least = np.full((len(degrees) + 1, len(t)), np.inf)
    least[0] = 0
    for start in range(len(degrees) - k + 1):
        rises = degrees[start] - degrees[start : start + 2 * k - 1, None]
        excess = least[start] + np.cumsum(np.maximum(rises - t, 0), 0)[k - 1 :]
        ends = least[start + k : start + 2 * k]
        np.minimum(ends, excess, out=ends)
    excess = least[-2 * k :].min(0)
    bounds = [int((s * t + excess).min()) - s * (s - 1) // 2 for s in range(1, 300)]
    return max(*bounds, fewest_edits(network, k, "add"))


def edits(data):
    rows = []
    for case in json.loads((data / "degree_bounds.json").read_text())["graphs"]:
        network = read_network(data / case["file"])
        _, facts = attacks.uniqueness(network, 2, 2)
        assert all(facts[name] == case[name] for name in ("unique_h1", "unique_h2"))
        for bound in case["bounds"]:
            k, greedy = bound["k"], bound["greedy_edges_added"]
            made = [
                edits_of(protect(network, Treatment("degree", k, way), Randomness()))
                for way in ("add", "remove", "both")
            ]
            figures = [f"{n:,}" for n in (greedy, bound_on_adding(network, k), *made)]
            rows.append([case["file"].split(".")[0], k, *figures, f"{1 - made[0] / greedy:.1%}"])
    print_table(
        ["Graph", "k", "Greedy add", "Bound on add", "add", "remove", "both", "add saves"], rows
    )


def overlapping(network, rng):
    """Two graphs whose nodes, and whose edges among shared nodes, have a Jaccard index of 75%."""
    side = rng.permutation(np.arange(network.size) % 8)
    graphs, numbers = [], []
    for lacks in (0, 1):
        numbers.append(np.full(network.size, -1))
        numbers[-1][side != lacks] = rng.permutation((side != lacks).sum())
        thinned = Network(network.size, network.keys[rng.random(len(network)) > 1 / 7])
        graphs.append(thinned.renumbered(numbers[-1]))
    answers = np.full(graphs[0].size, -1)
    answers[numbers[0][side > 1]] = numbers[1][side > 1]
    return *graphs, answers


def attack(data):
    network, rng, scores = read_network(data / FACEBOOK), np.random.default_rng(0), []
    for _ in range(RUNS):
        outside, release, answers = overlapping(network, rng)
        seeds = attacks.choose_seeds(outside, answers, 150, rng)
        claims = propagation.propagate(outside, release, seeds)
        made = (claims >= 0) & (seeds < 0)
        right = (made & (claims == answers)).sum()
        scores.append((right / ((answers >= 0).sum() - 150), 1 - right / made.sum()))
    rows = [["Renumbered, both graphs thinned", *(f"{s:.1%}" for s in np.mean(scores, 0))]]
    whole = attacks.Pairing(network, network, np.arange(network.size))
    pairings = {"Renumbered": whole}
    for method in ("degree", "random", "cluster"):
        outcome = protect(network, Treatment(method, 10), Randomness())
        pairings[f"`{method}`"] = pair_up(outcome, Randomness())
    for name, pairing in pairings.items():
        runs = [attacks.by_propagation(pairing, attacks.Attacker(), rng)[1] for _ in range(RUNS)]
        rows.append(
            [name, *(f"{np.mean([r[key] for r in runs]):.1%}" for key in ("found", "wrong"))]
        )
    print_table(["Release", "Shared nodes found", "Claims wrong"], rows)


def samples(data, files=(FACEBOOK,), runs=3):
    rng, rows = np.random.default_rng(0), []

    def shape(network):
        return utility.mean_clustering(network), utility.mean_path(network, rng, 10**8)

    for file in files:
        network = read_network(data / file)
        rows.append(
            [file.split(".")[0], "original", "{:.3f}, {:.2f}".format(*shape(network)), "", ""]
        )
        for cap in (Fraction(1), Fraction(1, 2)):
            figures, withheld = [], 0
            for _ in range(runs):
                treatment = Treatment("cluster", 10, cap=cap, clustering=True)
                groups = protect(network, treatment, Randomness()).release
                figures.append([shape(way(groups, Randomness())) for way in (draw, sample)])
                withheld += (len(network) - groups.counts.sum()) / runs
            cells = ["{:.3f}, {:.2f}".format(*mean) for mean in np.mean(figures, 0)]
            rows.append(["", f"{float(cap):.0%}", *cells, f"{withheld:.0f}"])
    print_table(["Graph", "Cap", "Uniform", "With `--clustering`", "Edges capped"], rows)


def other_samples(data):
    samples(data, ("polblogs.txt", "ca-GrQc.txt", "email-Enron.txt.gz"), 1)


def generate(nodes, draws, rng):
    """Heavy-tailed degrees, with 70% of the edges inside communities of 200."""
    totals = np.append(0, np.cumsum(rng.pareto(1.6, nodes) + 1))
    first = np.searchsorted(totals, rng.random(draws) * totals[-1]) - 1
    local = rng.random(draws) < 0.7
    low = np.where(local, totals[first // 200 * 200], 0)
    high = np.where(local, totals[first // 200 * 200 + 200], totals[-1])
    second = np.searchsorted(totals, rng.uniform(low, high)) - 1
    return Network.from_pairs(nodes, first, second).renumbered(rng.permutation(nodes))


def large(_data):
    with tempfile.TemporaryDirectory() as folder:
        network = generate(10**6, 12_100_000, np.random.default_rng(0))
        source, groups = Path(folder, "edges.txt"), Path(folder, "groups.csv")
        write_network(network, source)
        jobs = {
            "cluster": ["anonymize", source, "-o", groups],
            "degree": ["anonymize", source, "-o", f"{folder}/d.txt", "--method", "degree"],
            "random": ["anonymize", source, "-o", f"{folder}/r.txt", "--method", "random"],
            "sample": ["sample", groups, "-o", f"{folder}/s.txt"],
        }
        rows = []
        for name, words in jobs.items():
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            seconds, peak = time_process([*RETICENT, "graph", *words], runs=1)
            cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
            rows.append([name, f"{len(network):,}", f"{seconds:.0f}", f"{cpu:.0f}", f"{peak:,.0f}"])
    print_table(["Job", "Edges", "Wall s", "CPU s", "Peak MB"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, edits, attack, samples, other_samples, large)}
    options = arguments(__doc__, parts)
    for name in options.only:
        parts[name](options.data / "graphs")
