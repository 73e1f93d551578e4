"""Small networks, and plain ways to look at them."""

from collections import Counter
from itertools import combinations

import networkx as nx
import numpy as np
from hypothesis import strategies as st

from reticent.graphs.io.network import Network


def network_of(graph):
    first, second = np.array(list(nx.convert_node_labels_to_integers(graph).edges)).T
    return Network.from_pairs(len(graph), first, second)


def pairs(network):
    return set(zip(*(end.tolist() for end in network.ends), strict=True))


def named(network):
    names = network.labels.to_pylist()
    return {frozenset((names[u], names[v])) for u, v in pairs(network)}


def smallest_degree_class(edges):
    return min(Counter(Counter(node for edge in edges for node in edge).values()).values())


def social(size=120, seed=1):
    return nx.powerlaw_cluster_graph(size, 4, 0.7, seed=seed)


@st.composite
def small_graphs(draw, most=12):
    """Of any density, with every node on an edge."""
    every = list(combinations(range(draw(st.integers(3, most))), 2))
    chosen = draw(st.sets(st.sampled_from(every), min_size=2))
    rest = [edge for edge in every if edge not in chosen]
    return nx.Graph(rest if len(rest) > 1 and draw(st.booleans()) else sorted(chosen))
