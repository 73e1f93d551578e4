"""What is being audited or mined: a file or a release in memory, with its manifest."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reticent.core.errors import InputError, UsageError
from reticent.core.findings import Section
from reticent.core.manifest import Manifest, checksum, manifest_path, read_manifest
from reticent.core.options import Names
from reticent.core.randomness import Randomness
from reticent.core.shares import ShareLike
from reticent.engine.sources import open_source
from reticent.io.databases.postgres import Address
from reticent.io.databases.postgres_tables import reading
from reticent.io.table import Table
from reticent.release.archive import unpacked
from reticent.release.identity import file_identity, identity
from reticent.release.results import Release


@dataclass(frozen=True)
class Subject:
    #: A path, a frame, or a release's ``data``: whatever the family's reader takes.
    data: Any
    manifest: Manifest | None = None
    #: False where the file no longer has the checksum in its manifest.
    intact: bool = True
    #: Gives its name, size, date and checksum, for a report.
    identify: Callable[[], Section] | None = None


def open_subject(source: Any) -> Subject:
    if isinstance(source, Release):
        return Subject(source.data, source.manifest, identify=source.identify)
    if address := Address.parse(source):
        with reading(address) as table:
            manifest, intact = table.manifest, table.manifest is None or table.is_release
        sha256 = manifest.sha256 if manifest else ""
        return Subject(address, manifest, intact, lambda: identity(str(address), sha256=sha256))
    if not isinstance(source, str | os.PathLike) or not (path := Path(source)).exists():
        return Subject(source)
    path = unpacked(path)
    manifest = read_manifest(path) if path.name else None
    if manifest is None:
        return Subject(path, identify=lambda: file_identity(path, checksum(path)))
    sha256 = checksum(path)
    return Subject(path, manifest, manifest.sha256 == sha256, lambda: file_identity(path, sha256))


def open_together(sources: Sequence[Any]) -> Subject:
    """One source; or several, which stand for their folder if they are all of a release."""
    if not sources:
        raise UsageError("Pass a file, a frame or a release.")
    if len(sources) == 1:
        return open_subject(sources[0])
    paths = {Path(source).resolve() for source in sources if isinstance(source, str | os.PathLike)}
    for folder in {path.parent for path in paths if path.parent.name}:
        if manifest_path(folder).exists() and paths == set(folder.iterdir()):
            return open_subject(folder)
    return Subject(list(sources))


def open_intact(source: Any) -> Subject:
    """A subject whose manifest, if it has one, can be trusted to describe it."""
    subject = open_subject(source)
    if not subject.intact:
        raise InputError(
            f"The checksum in its manifest does not match {subject.data}: it was changed, or its "
            "writing was interrupted. Get the release again, with its manifest."
        )
    return subject


@dataclass(frozen=True)
class AuditRequest:
    """``audit``'s options, as each family's ``audit_release(subject, request)`` gets them."""

    randomness: Randomness
    original: Any = None
    outside: Any = None
    others: Sequence[Any] = ()
    quasi: Names | None = None
    sensitive: Names | None = None
    person: str | None = None
    household: str | None = None
    sampling_weight: str | None = None
    hierarchies: Any = None
    k: int | None = None
    l: int | None = None
    t: float | None = None
    population: int | None = None
    target: str | None = None
    secrets: Any = None
    support: ShareLike | None = None
    confidence: ShareLike | None = None
    synthetic: bool | None = None
    graph: bool | None = None
    overlap: ShareLike | None = None
    known: int | None = None
    sum: Names | None = None
    counts: str | None = None
    largest: Names | None = None
    min_count: int | None = None
    p: ShareLike | None = None
    dominance: Any = None
    protection: ShareLike | None = None
    memory: str | None = None
    spark: str | None = None
    encoding: str | None = None
    read: Any = None

    def open(self, source: Any, *, ours: bool = False) -> Table:
        """The reading options are for the user's own files, and not for a release of ``ours``."""
        encoding, read = (None, None) if ours else (self.encoding, self.read)
        return open_source(source, encoding, read, self.memory, self.spark)

    def besides(self, *used: str) -> list[str]:
        """The flags that were given, apart from these and the ones that any audit takes."""
        return [
            "``other``" if name == "others" else f"``{name}``"
            for name, value in vars(self).items()
            if name not in ("randomness", "encoding", "read", *used)
            and (len(value) if isinstance(value, list | tuple) else value is not None)
        ]

    def allow(self, *used: str, on: str) -> None:
        """Refuse every other option, since ignoring one would pass a check that never ran."""
        if idle := self.besides(*used):
            raise UsageError(f"{idle[0]} does not apply to {on}. Leave it out.")
