"""Attack a released graph, and count what is recovered against the truth."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.errors import UsageError
from reticent.core.findings import Attack, Block, Grid, Note, counted, percent
from reticent.core.progress import progress
from reticent.graphs import propagation
from reticent.graphs.io.files import places
from reticent.graphs.io.network import Network, unpack
from reticent.graphs.signatures import DEPTHS, classes, disclosed_share, found_share, signatures

KNOWN, OVERLAP = 150, 0.75
#: Past this many steps a round, the propagation attack runs on a sample of so many targets.
MOST_ROUND_WORK, TARGETS = 60_000_000, 1000
PEOPLE, EDGES = "people re-identified", "true edges disclosed"


@dataclass(frozen=True)
class Pairing:
    """A graph as an attacker sees it, and the truth."""

    original: Network
    shown: Network
    #: Each original node's number in ``shown``, or -1.
    truth: Ints


@dataclass(frozen=True)
class Attacker:
    """Holds an outside graph: the one given, whose names are the original's, or a simulated one."""

    outside: Network | None = None
    overlap: float = OVERLAP
    known: int | None = None


def uniqueness(network: Network, k: int, depth: int) -> tuple[Grid, dict[str, Any]]:
    """How far the graph's own structure sets its nodes apart."""
    rows, facts = [], dict[str, Any]()
    size = max(int(np.count_nonzero(network.degrees)), 1)
    for n, signature in enumerate(signatures(network, depth)):
        _, sizes = classes(signature[network.degrees > 0])
        alone, few = int((sizes == 1).sum()), int(sizes[sizes < k].sum())
        facts |= {f"unique_h{n + 1}": alone, f"unique_h{n + 1}_share": alone / size}
        rows.append((DEPTHS[n], f"{alone:,} ({percent(alone / size)})", percent(few / size)))
    return Grid(rows, ("Known", "Unique nodes", f"Among fewer than {k}"), shareable=True), facts


def by_structure(pairing: Pairing, depth: int) -> list[Attack]:
    original, shown, truth = pairing.original, pairing.shown, pairing.truth
    both = zip(DEPTHS, signatures(original, depth), signatures(shown, depth), strict=False)
    people, edges = list[Attack](), list[Attack]()
    for name, known, seen in both:
        knows = f"Each person's true place in the network, to: {name}"
        found = found_share(known, seen, truth)
        people.append(Attack(f"By {name}", knows, PEOPLE, found, 1 / original.size))
        if len(edges) < 2:
            share = disclosed_share(original, shown, known, seen, truth)
            edges.append(Attack(f"Edges by {name}", knows, EDGES, share, density(original)))
    return people + edges


def density(network: Network) -> float:
    return 2 * len(network) / (network.size * (network.size - 1))


def simulate(
    original: Network, overlap: float, generator: np.random.Generator
) -> tuple[Network, Ints]:
    """An outside graph with that share of the nodes and of their edges; and who is who."""
    people = generator.permutation(original.size)[: max(round(overlap * original.size), 2)]
    numbers = np.full(original.size, -1)
    numbers[people] = np.arange(len(people))
    thinned = Network(original.size, original.keys[generator.random(len(original)) < overlap])
    return thinned.renumbered(numbers), people


def choose_seeds(
    outside: Network, answers: Ints, known: int | None, generator: np.random.Generator
) -> Ints:
    """The matches that the attacker starts with: some of the top quarter by degree."""
    shared = np.flatnonzero(answers >= 0)
    count = known or min(KNOWN, len(shared) // 16)
    if count and count >= len(shared):
        raise UsageError(
            f"``known {count}`` leaves nobody to find: the graphs share {len(shared):,}."
        )
    top = shared[np.argsort(-outside.degrees[shared], kind="stable")][
        : max(len(shared) // 4, count)
    ]
    seeds, chosen = np.full(outside.size, -1), generator.choice(top, count, replace=False)
    seeds[chosen] = answers[chosen]
    return seeds


def by_propagation(
    pairing: Pairing, attacker: Attacker, generator: np.random.Generator
) -> tuple[list[Block], dict[str, Any]]:
    progress("Attacking")
    original, shown = pairing.original, pairing.shown
    if (outside := attacker.outside) is None:
        outside, people = simulate(original, attacker.overlap, generator)
        holds = f"a simulated graph with {percent(attacker.overlap)} of the people and their edges"
    else:
        people, holds = places(outside.labels, original.labels), "the outside graph"
        if not (people >= 0).any():
            raise UsageError(
                "``outside`` shares no node's name with the original. Spell them alike."
            )
    answers = np.where(people >= 0, pairing.truth[people], -1)
    secrets = _unknown_edges(original, outside, people)
    sampled = propagation.round_work(shown) > MOST_ROUND_WORK and attacker.known is None
    if sampled:
        targets, secrets = (
            generator.choice(pool, min(TARGETS, len(pool)), replace=False)
            for pool in (np.flatnonzero(answers >= 0), secrets)
        )
        asked = np.unique(np.concatenate([targets, *unpack(secrets)]))
        best, lead = propagation.judge(outside, shown, answers, asked)
        claims = np.full(outside.size, -1)
        claims[asked] = np.where(lead > propagation.FINAL_LEAD, best, -1)
        starts = f"has matched everyone else (the worst case, on {len(targets):,} targets)"
    else:
        seeds = choose_seeds(outside, answers, attacker.known, generator)
        claims, targets = propagation.propagate(outside, shown, seeds), np.flatnonzero(seeds < 0)
        starts = f"starts from {counted(int((seeds >= 0).sum()), 'person', 'people')} matched"
    right = (claims >= 0) & (claims == answers)
    hits, made = int(right[targets].sum()), int((claims[targets] >= 0).sum())
    found, wrong = hits / max(int((answers[targets] >= 0).sum()), 1), (made - hits) / max(made, 1)
    first, second = unpack(secrets)
    learned = right[first] & right[second] & shown.has(claims[first], claims[second])
    edges, knows = int(learned.sum()) / max(len(secrets), 1), f"Holds {holds}, and {starts}"
    blocks: list[Block] = [
        Attack("Propagation", knows, "shared people re-identified", found, 1 / original.size),
        Attack(
            "Edges by propagation", knows, "their other edges learned", edges, density(original)
        ),
        Note(
            f"The propagating attacker holds {holds}, and {starts}. "
            f"{percent(wrong)} of its {counted(made, 'claim')} are wrong."
        ),
    ]
    return blocks, {"found": found, "wrong": wrong, "claims": made, "sampled": sampled}


def _unknown_edges(original: Network, outside: Network, people: Ints) -> Ints:
    """The true edges between the outside graph's people that it lacks, in its numbers."""
    numbers = np.full(original.size, -1)
    numbers[people[people >= 0]] = np.flatnonzero(people >= 0)
    true = original.renumbered(numbers)
    return true.keys[~outside.has(*true.ends)]
