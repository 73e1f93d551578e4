"""The manifest that travels with a release. It is safe to share."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from reticent.core.mentions import as_flag, spelled
from reticent.core.stored import StoredFormat

MANIFEST = StoredFormat("release", 1)
SEEDED = "seeded, for tests only"


@dataclass(frozen=True)
class Guarantee:
    """What holds, against whom, and what it leaves out."""

    kind: Literal["checked", "by construction", "none"]
    statement: str
    attacker: str
    not_covered: Sequence[str] = ()
    #: The guarantee as data, such as ``{"k": 5}``: what ``audit`` checks again.
    terms: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Manifest:
    """Never holds seeds, keys, paths, or a value or count that the guarantee does not cover."""

    command: str
    method: str
    guarantee: Guarantee
    parameters: Mapping[str, Any] = field(default_factory=dict)
    #: For each column, the meaning of each released label that does not explain itself.
    labels: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    randomness: str = "system"
    sha256: str = ""

    def write(self, path: Path) -> None:
        MANIFEST.write(path, asdict(replace(self, guarantee=spelled(self.guarantee, as_flag))))


def manifest_path(output: Path) -> Path:
    return output.with_name(output.name + ".release.json")


def read_manifest(output: Path) -> Manifest | None:
    """The manifest beside a release, if there is one. The caller compares the checksum."""
    path = manifest_path(output)
    if not path.exists():
        return None
    with MANIFEST.open(path) as content:
        manifest = Manifest(**{**content, "guarantee": Guarantee(**content["guarantee"])})
        _check_types(manifest)
        return manifest


def _check_types(manifest: Manifest) -> None:
    guarantee = manifest.guarantee
    texts = manifest.command, manifest.method, manifest.randomness, manifest.sha256
    promises = guarantee.kind, guarantee.statement, guarantee.attacker, *guarantee.not_covered
    tables = manifest.parameters, guarantee.terms, *manifest.labels.values()
    if not all(isinstance(text, str) for text in (*texts, *promises)):
        raise TypeError
    if not all(isinstance(table, dict) for table in tables):
        raise TypeError


def checksum(path: Path) -> str:
    """SHA-256 of a file; for a folder, of the lines ``CHECKSUM  NAME`` of its entries by name."""
    if path.is_dir():
        lines = "".join(f"{checksum(entry)}  {entry.name}\n" for entry in sorted(path.iterdir()))
        return hashlib.sha256(lines.encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
