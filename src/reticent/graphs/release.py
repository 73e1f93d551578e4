"""What the graph commands return, and the check that a release passes before and as it is saved."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from reticent.core.errors import UsageError
from reticent.core.manifest import Manifest
from reticent.graphs import verify
from reticent.graphs.io import files as networks
from reticent.graphs.io.groups import holds_groups, read_groups, to_records, write_groups
from reticent.graphs.io.network import Groups, Network
from reticent.graphs.methods import Treatment
from reticent.io.tables import to_frame
from reticent.release.results import Product, Release
from reticent.release.safeguards import require_verified


@dataclass(frozen=True)
class Published:
    """A graph or its groups, as a recipient gets them."""

    content: Network | Groups
    #: With a manifest, what is written is read back and held to it.
    manifest: Manifest | None = None

    def write(self, path: Path) -> None:
        if isinstance(self.content, Groups):
            write_groups(self.content, path)
        else:
            networks.write_network(self.content, path)
        if self.manifest:
            require_verified(breaches(read_published(path), self.manifest))


def read_published(source: Any, encoding: str | None = None, read: Any = None) -> Network | Groups:
    if isinstance(source, GraphProduct):
        source = source.data
    if isinstance(source, Published):
        return source.content
    if isinstance(source, str | Path) and holds_groups(Path(source)):
        return read_groups(Path(source))
    return networks.read_network(source, encoding, read)


def breaches(release: Network | Groups, manifest: Manifest) -> list[str]:
    treatment = Treatment.of(manifest)
    if isinstance(release, Groups) != (treatment.method == "cluster"):
        return ["The release is not of the kind that its manifest describes."]
    found = verify.breaches(release, treatment.k, treatment.cap)
    if isinstance(release, Groups) and (release.attributes or "models" in manifest.guarantee.terms):
        from reticent.graphs.attributes import attribute_breaches

        found += attribute_breaches(release, manifest.guarantee.terms)
    return found


class GraphProduct(Product):
    data: Published
    output_help = "Where to write it: an edge list, or by its extension CSV, Parquet or GraphML."

    @classmethod
    def check_output(cls, path: Path, arguments: Mapping[str, Any]) -> None:
        networks.check_network_path(path)

    @cached_property
    def table(self) -> Any:
        """The edges, or the groups' records, as an Arrow table."""
        content = self.data.content
        return to_frame(
            to_records(content) if isinstance(content, Groups) else networks.edge_table(content)
        )

    @cached_property
    def graph(self) -> Any:
        """The graph in NetworkX."""
        if isinstance(self.data.content, Groups):
            raise UsageError("This release is groups. Draw a graph with graph_sample(release).")
        return networks.to_networkx(self.data.content)


class GraphRelease(GraphProduct, Release):
    @classmethod
    def check_output(cls, path: Path, arguments: Mapping[str, Any]) -> None:
        grouped = str(arguments.get("method", "cluster")).lower() == "cluster"
        networks.check_network_path(path, groups=grouped)
