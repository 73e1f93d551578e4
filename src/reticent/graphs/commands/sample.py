"""``graph sample``: an ordinary graph, drawn from a clustered release."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np

from reticent.core.errors import UsageError
from reticent.core.findings import Findings, Note, Section, counted
from reticent.core.options import Data, Option, Seed
from reticent.core.randomness import Randomness
from reticent.graphs.io.groups import read_groups
from reticent.graphs.io.network import Groups
from reticent.graphs.release import GraphProduct, Published
from reticent.graphs.sample import deal_attributes, draw, sample
from reticent.release.command import command
from reticent.release.subject import open_intact

#: A sample whose mean clustering is further than this from the published one says so.
_CLOSE = 0.05


@command
def graph_sample(
    release: Annotated[
        Data, Option("From graph anonymize ``method cluster``.", takes="release", reads=True)
    ],
    *,
    uniform: Annotated[
        bool,
        Option("Keep to the counts alone: nodes may have no edge, and clustering is not matched."),
    ] = False,
    seed: Seed = None,
) -> GraphProduct:
    """Draw a graph that has a clustered release's counts. Its edges are invented.

    Examples
    --------
    From the file that the example of `graph_anonymize` saves:

    >>> reticent.graph_sample("groups.csv").save("sample.txt")
    """
    data = open_intact(release).data
    groups = (
        read_groups(Path(data)) if isinstance(data, str | Path) else getattr(data, "content", None)
    )
    if not isinstance(groups, Groups):
        raise UsageError("Only a release of graph anonymize ``method cluster`` can be sampled.")
    randomness = Randomness(seed)
    network = deal_attributes((draw if uniform else sample)(groups, randomness), groups, randomness)
    linked = int(np.count_nonzero(network.degrees))
    facts: dict[str, Any] = {"nodes": linked, "edges": len(network), "invented": True}
    notes = [
        Note("Nodes are numbered group by group. Compare several samples to see what is chance.")
    ]
    if alone := network.size - linked:
        notes.append(Note(f"An edge list omits the {counted(alone, 'node')} with no edge."))
    if groups.attributes:
        notes.append(
            Note("Attributes are dealt out at random in each group. Only GraphML has them.")
        )
    if groups.clustering is not None:
        from reticent.graphs.utility import mean_clustering

        facts["clustering"] = found = mean_clustering(network)
        close = abs(found - groups.clustering) <= _CLOSE * max(groups.clustering, 0.1)
        text = f"Mean clustering is {found:.3f}, and the release gives {groups.clustering:g}."
        notes.append(Note(text, "plain" if close else "warning"))
    verdict = (
        f"Drew {counted(len(network), 'edge')} among {counted(linked, 'node')}. The edges are "
        "invented: no node is a person, and no edge is evidence of a tie."
    )
    findings = Findings(
        "Sample", Note(verdict, "warning", shareable=True), [Section("Notes", notes)], facts
    )
    return GraphProduct(findings, Published(network))
