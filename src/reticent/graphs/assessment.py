"""Findings on a release: what attacks recover, and what was lost."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from reticent.core.findings import Attack, Block, Chart, Grid, Note, Section, counted, percent
from reticent.core.progress import progress
from reticent.core.randomness import Randomness
from reticent.graphs import attacks, utility
from reticent.graphs.attacks import Attacker, Pairing
from reticent.graphs.communities import community_levels, modularity
from reticent.graphs.io.network import Groups, Network
from reticent.graphs.methods import Protected
from reticent.graphs.sample import sample


def pair_up(outcome: Protected, randomness: Randomness) -> Pairing:
    """Groups are attacked and measured through a sample, with members placed at random."""
    if isinstance(outcome.release, Network):
        return Pairing(outcome.original, outcome.release, outcome.places)
    progress("Sampling")
    order = np.lexsort((randomness.words(len(outcome.places)), outcome.places))
    return Pairing(outcome.original, sample(outcome.release, randomness), np.argsort(order))


@dataclass
class Assessment:
    """Sections and facts, gathered step by step."""

    generator: np.random.Generator
    attacked: list[Block] = field(default_factory=list)
    lost: list[Block] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=lambda: {"utility": {}})
    _rows: list[tuple[str, str, str]] = field(default_factory=list)

    def sections(self, released: str) -> list[Section]:
        grid = [Grid(self._rows, ("Measure", "Original", released))] if self._rows else []
        found = [Section("Attacks", self.attacked), Section("Loss", [*grid, *self.lost])]
        return [section for section in found if section.blocks]

    def all_facts(self) -> dict[str, Any]:
        made = (block for block in self.attacked if isinstance(block, Attack))
        rates = {
            attack.name: {"success": attack.success, "baseline": attack.baseline} for attack in made
        }
        return {**self.facts, "attacks": rates}

    def worst(self) -> str:
        """How exposed a graph's nodes are, as a sentence."""
        made = (b for b in self.attacked if isinstance(b, Attack) and "re-identified" in b.measure)
        best = max(made, key=lambda attack: attack.success)
        return (
            f"{percent(self.facts['unique_h2_share'])} of the nodes are unique by their "
            f"neighbours' degrees, and the best attack tried ({best.name.lower()}) re-identified "
            f"{percent(best.success)} of its targets."
        )

    def count_unique(self, shown: Network, k: int, depth: int) -> None:
        grid, facts = attacks.uniqueness(shown, k, depth)
        self.attacked.append(grid)
        self.facts |= facts

    def attack(self, pairing: Pairing, attacker: Attacker, depth: int) -> None:
        blocks, self.facts["propagation"] = attacks.by_propagation(
            pairing, attacker, self.generator
        )
        self.attacked += [*attacks.by_structure(pairing, depth), *blocks]

    def attack_groups(self, outcome: Protected, release: Groups) -> None:
        """The most that anyone can do with the groups: they are given everyone's."""
        original, knows = outcome.original, "Everyone's group"
        true = Groups.of(original, outcome.places)
        density = true.counts / true.pairs
        likely = float(true.counts[density > 0.5].sum() / len(original))
        withheld = len(original) - int(release.counts.sum())
        share, guess = len(release.members) / original.size, 1 / original.size
        self.attacked += [
            Attack("Guess within a known group", knows, attacks.PEOPLE, share, guess),
            Attack(
                "Edges by known groups", knows, attacks.EDGES, likely, attacks.density(original)
            ),
        ]
        if withheld:
            self.attacked.append(
                Note(
                    f"Regrouping left {counted(withheld, 'edge')} above the cap, which the counts "
                    f"leave out. The densest block is truly {percent(float(density.max()))} full."
                )
            )
        self.facts |= {"withheld_edges": withheld, "true_max_density": float(density.max())}

    def _compare(
        self, key: str, label: str, before: float, after: float, form: str = ".3f"
    ) -> None:
        self._rows.append((label, format(before, form), format(after, form)))
        self.facts["utility"][key] = {"original": before, "release": after}

    def _state(self, key: str, label: str, value: float, text: str) -> None:
        self._rows.append((label, "", text))
        self.facts["utility"][key] = value

    def measure_shape(self, original: Network, shown: Network) -> None:
        """What needs no knowledge of who is who."""
        progress("Measuring")
        both = original, shown
        nodes = [int(np.count_nonzero(network.degrees)) for network in both]
        paths = [utility.mean_path(network, self.generator) for network in both]
        closed = [utility.mean_clustering(network) for network in both]
        self._compare("nodes", "Nodes with an edge", nodes[0], nodes[1], ",")
        self._compare("edges", "Edges", len(original), len(shown), ",")
        self._compare("clustering", "Mean clustering", closed[0], closed[1])
        self._compare("path_length", "Mean path length", paths[0], paths[1], ".2f")
        gap = utility.degree_distance(original, shown)
        self._state("degree_distance", "Degree distributions' gap", gap, f"{gap:.3f}")
        self.lost.append(_degree_chart(original, shown))

    def count_edits(self, pairing: Pairing) -> None:
        invented, removed = utility.changes(pairing.original, pairing.shown, pairing.truth)
        self._state("invented_edges", "Invented edges", invented, f"{invented:,}")
        self._state("removed_edges", "Removed edges", removed, f"{removed:,}")

    def measure_places(self, pairing: Pairing) -> None:
        """Whether people keep their communities and their rank."""
        original, shown, truth = pairing.original, pairing.shown, pairing.truth
        before, after = (community_levels(n, self.generator)[-1] for n in (original, shown))
        scores = modularity(original, before), modularity(shown, after)
        self._compare("modularity", "Modularity", scores[0], scores[1])
        agreement = utility.mutual_information(before[truth >= 0], after[truth[truth >= 0]])
        self._state("communities", "Communities' agreement (NMI)", agreement, f"{agreement:.3f}")
        kept, count = utility.central_kept(original, shown, truth)
        self._state("central_kept", f"Top {count} by PageRank kept", kept, percent(kept))


def _degree_chart(original: Network, shown: Network) -> Chart:
    top = int(max(original.degrees.max(), shown.degrees.max())).bit_length()
    edges = 2 ** np.arange(top + 1)
    labels = [f"{low}" if low == 1 else f"{low}-{2 * low - 1}" for low in edges[:-1]]
    series = {
        name: np.histogram(network.degrees, edges)[0].tolist()
        for name, network in (("Original", original), ("Release", shown))
    }
    return Chart("bars", "Degree distribution", labels, series, x_label="Degree", y_label="Nodes")
