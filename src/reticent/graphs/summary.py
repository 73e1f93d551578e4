"""The summary of a release: what it holds, and the quicker attacks and measures."""

from collections.abc import Sequence
from typing import Any, cast

from reticent.core.findings import Findings, Grid, Note, Section, counted, percent
from reticent.core.randomness import Randomness
from reticent.graphs import verify
from reticent.graphs.assessment import Assessment, pair_up
from reticent.graphs.attacks import Attacker
from reticent.graphs.degree.plan import Edits, fewest_edits
from reticent.graphs.io.network import Groups, Network
from reticent.graphs.methods import Protected, Treatment

_DEPTH = 2


def describe(release: Network | Groups) -> tuple[Grid, dict[str, Any]]:
    """What anyone can read from the release."""
    least = verify.smallest_class(release)
    if isinstance(release, Network):
        facts: dict[str, Any] = {"nodes": release.size, "edges": len(release)}
        rows = [("Fewest nodes with one degree", f"{least:,}")]
    else:
        facts = {"nodes": int(release.members.sum()), "edges": int(release.counts.sum())}
        facts |= {
            "groups": len(release.members),
            "max_density": float(verify.densest_block(release)),
        }
        rows = [
            ("Groups", f"{facts['groups']:,}"),
            ("Fewest and most members", f"{least:,} and {release.members.max():,}"),
            ("Blocks with edges", f"{len(release.counts):,}"),
            ("Densest count", percent(facts["max_density"])),
        ]
    sizes = [("Nodes", f"{facts['nodes']:,}"), ("Edges", f"{facts['edges']:,}")]
    return Grid([*sizes, *rows], shareable=True), {**facts, "k": least}


def summarize(
    outcome: Protected, treatment: Treatment, notes: Sequence[str], randomness: Randomness
) -> Findings:
    original, release = outcome.original, outcome.release
    grid, facts = describe(release)
    found, pairing = Assessment(randomness.generator()), pair_up(outcome, randomness)
    found.measure_shape(original, pairing.shown)
    if isinstance(release, Groups):
        found.attack_groups(outcome, release)
        verdict = Note(
            f"Released {counted(facts['nodes'], 'person', 'people')} as "
            f"{counted(facts['groups'], 'group')} of {facts['k']:,} or more, with no invented "
            "edge. Draw ordinary graphs from it with: reticent graph sample",
            "good",
            shareable=True,
        )
        facts |= {"invented_edges": 0, "removed_edges": len(original) - facts["edges"]}
    else:
        found.count_unique(release, treatment.k, _DEPTH)
        found.attack(pairing, Attacker(), _DEPTH)
        found.count_edits(pairing)
        facts |= {
            name: found.facts["utility"][name] for name in ("invented_edges", "removed_edges")
        }
        facts["edits"] = facts["invented_edges"] + facts["removed_edges"]
        held = "There is no guarantee."
        if treatment.method == "degree":
            least = facts["fewest_edits"] = fewest_edits(
                original, treatment.k, cast(Edits, treatment.edits)
            )
            found.lost.append(Note(f"No method could do with fewer than {counted(least, 'edit')}."))
            held = f"At least {facts['k']:,} nodes share each degree, but that hides nothing else."
        verdict = Note(
            f"Released a graph with {counted(facts['edits'], 'edit')}. {held} {found.worst()} "
            "Only ``method cluster`` stops such attacks.",
            "warning",
        )
    sections = [
        Section("Release", [grid, *map(Note, notes)]),
        *found.sections("Sample" if isinstance(release, Groups) else "Release"),
    ]
    facts |= {"method": treatment.method, "nodes_in": original.size, "edges_in": len(original)}
    return Findings("Network release", verdict, sections, facts | found.all_facts())
