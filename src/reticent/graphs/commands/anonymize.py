"""``graph anonymize``: publish a network as groups, or with edited edges."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Any, Literal

from reticent.core.errors import UsageError
from reticent.core.keys import read_key
from reticent.core.options import Data, Key, Names, Option, Seed, split_settings
from reticent.core.progress import progress
from reticent.core.shares import ShareLike, parse_share
from reticent.graphs import verify
from reticent.graphs.io.files import read_network, with_attributes
from reticent.graphs.io.network import Groups, Network
from reticent.graphs.methods import Method, Treatment, protect
from reticent.graphs.release import GraphRelease, Published, breaches
from reticent.graphs.summary import summarize
from reticent.io.settings import codebook_of
from reticent.io.tables import read_table
from reticent.release.command import Encoding, Reading, command
from reticent.release.safeguards import bound_randomness, require_verified

if TYPE_CHECKING:
    from reticent.graphs.attributes import Attributes

#: What of ``--read`` is for the attributes, and not for the edges.
_VALUE_SETTINGS = "decimal", "dates", "years", "days"
_OWN_OPTIONS = {
    "cluster": {"max_density", "clustering", "nodes", "quasi", "sensitive", "l", "entropy_l", "t"},
    "degree": {"edits"},
    "random": {"edits", "change"},
}


@command
def graph_anonymize(
    edges: Annotated[
        Data,
        Option(
            "An edge list, CSV or GraphML.",
            also="In Python also a NetworkX graph, a frame or pairs.",
            metavar="EDGES",
            reads=True,
        ),
    ],
    *,
    k: Annotated[int, Option("The fewest people who look alike.", least=2, most=1e9)] = 10,
    method: Annotated[Method, Option("Publish groups, or a graph with edited edges.")] = "cluster",
    edits: Annotated[
        Literal["add", "remove", "both", "switch"] | None,
        Option("degree, random: what may happen to edges. Only random can switch. Default: both."),
    ] = None,
    max_density: Annotated[
        ShareLike | None,
        Option(
            "cluster: the most of a block's pairs that a count shows. Default: 50%.",
            takes="share",
        ),
    ] = None,
    clustering: Annotated[
        bool, Option("cluster: also publish the mean clustering, for samples to match.")
    ] = False,
    change: Annotated[
        ShareLike | None,
        Option("random: how many of the edges to edit. Default: 10%.", takes="share"),
    ] = None,
    nodes: Annotated[
        Data | None,
        Option("Nodes' attributes, with their names first.", metavar="TABLE", reads=True),
    ] = None,
    quasi: Annotated[
        Names | None,
        Option("Attributes to generalize and count by group.", takes="columns", repeat=True),
    ] = None,
    sensitive: Annotated[
        Names | None,
        Option("Attributes to count by group, protected.", takes="columns", repeat=True),
    ] = None,
    l: Annotated[
        int | None, Option("Different sensitive values in a group. Default: 2.", least=1)
    ] = None,
    entropy_l: Annotated[float | None, Option("Entropy l-diversity.", least=1)] = None,
    t: Annotated[float | None, Option("t-closeness.", least=0, most=1)] = None,
    encoding: Encoding = None,
    read: Reading = None,
    seed: Seed = None,
    key: Key = None,
) -> GraphRelease:
    """Publish a network without its names: as groups of k with edge counts, or with edits.

    Examples
    --------
    >>> reticent.graph_anonymize("examples/friends.txt", k=10).save("groups.csv")
    """
    models = {"l": l, "entropy_l": entropy_l, "t": t}
    given = {"edits": edits, "max_density": max_density, "change": change, "nodes": nodes}
    given |= {"quasi": quasi, "sensitive": sensitive, "clustering": clustering or None, **models}
    _check_options(method, {name: value for name, value in given.items() if value is not None})
    if key is not None and seed is None:
        raise UsageError("``key`` makes a seed unguessable, so it needs ``seed``.")
    cap, cap_note = _share(max_density, "50%", "``max_density``")
    share, share_note = _share(change, "10%", "``change``")
    treatment = Treatment(method, k, edits or "both", cap, share, clustering)

    progress("Reading")
    of_edges = split_settings(read, "``read``")
    of_values = {
        n: of_edges.pop(n) for n in _VALUE_SETTINGS if n in of_edges and (quasi or sensitive)
    }
    of_values["codebook"] = codebook_of(read)
    network = read_network(edges, encoding, of_edges)
    if nodes is not None:
        network = with_attributes(network, read_table(nodes, encoding, {"cells": "as-is"}))
    randomness = bound_randomness(seed, read_key(key), network.keys, network.attributes)
    attributes = None
    if (quasi or sensitive) and network.size >= k:
        from reticent.graphs.attributes import choose_attributes

        attributes = choose_attributes(
            network.attributes, quasi, sensitive, k, models, of_values, randomness
        )

    outcome = protect(network, treatment, randomness, attributes.test() if attributes else None)
    manifest = treatment.manifest()
    if attributes and isinstance(outcome.release, Groups):
        outcome = replace(outcome, release=attributes.by_group(outcome.release, outcome.places))
        manifest = attributes.promised(manifest, k)
    progress("Checking")
    require_verified(breaches(outcome.release, manifest))
    require_verified(verify.untruths(network, outcome.release, outcome.places, treatment.edits))
    if isinstance(outcome.release, Network):
        least = (k, 0) if method == "degree" else (1, math.ceil(share * len(network)))
        require_verified(verify.shortfalls(network, outcome.release, outcome.places, *least))
    notes = [cap_note, share_note, *network.notes, *_fates(network, attributes)]
    findings = summarize(outcome, treatment, [note for note in notes if note], randomness)
    published = Published(outcome.release, manifest)
    # Edges are in the order of their nodes, which were numbered at random.
    return GraphRelease(findings, published, manifest, randomness, original=outcome, shuffle=False)


def _check_options(method: str, given: dict[str, Any]) -> None:
    if method != "cluster" and given.keys() & {"nodes", "quasi", "sensitive"}:
        raise UsageError(
            f"Attacks find people in a {method} release, and would find their attributes with "
            "them. Attributes leave only by group: use ``method cluster``."
        )
    if idle := [name for name in given if name not in _OWN_OPTIONS[method]]:
        takers = " or ".join(name for name, own in _OWN_OPTIONS.items() if idle[0] in own)
        raise UsageError(f"``{idle[0]}`` is for ``method {takers}``. Add that, or drop it.")
    if method == "degree" and given.get("edits") == "switch":
        raise UsageError("A switch changes no degree. Use it with ``method random``.")
    if given.keys() & {"l", "entropy_l", "t"} and not given.get("sensitive"):
        raise UsageError("l and t protect a sensitive attribute. Name it with ``sensitive``.")
    if "nodes" in given and not (given.get("quasi") or given.get("sensitive")):
        raise UsageError(
            "An attribute leaves only if ``quasi`` or ``sensitive`` names it. Add one."
        )


def _share(value: ShareLike | None, default: str, flag: str) -> tuple[Fraction, str]:
    share = parse_share(default if value is None else value, flag)
    if not share.amount:
        raise UsageError(f"{flag} must be above 0.")
    # As the manifest will hold it.
    return Fraction(str(float(share.amount))), share.reading


def _fates(network: Network, attributes: "Attributes | None") -> list[str]:
    quasi, secret = (attributes.quasi, attributes.sensitive) if attributes else ((), ())
    names = network.attributes.names if network.attributes else []
    fates = {
        "Generalized and counted by group": quasi,
        "Counted by group as they are": secret,
        "Attributes dropped, since neither ``quasi`` nor ``sensitive`` names them": [
            name for name in names if name not in (*quasi, *secret)
        ],
    }
    return [f"{fate}: {', '.join(named)}." for fate, named in fates.items() if named]
