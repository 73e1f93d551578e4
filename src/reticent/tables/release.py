"""What ``anonymize`` returns, for one table or for a folder of linked ones."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from reticent.core.errors import UsageError
from reticent.core.findings import Findings, Section
from reticent.core.keywords import AuditOptions
from reticent.core.manifest import Manifest
from reticent.core.progress import progress
from reticent.core.randomness import Randomness
from reticent.engine.needs import Needs
from reticent.engine.sources import open_source
from reticent.io.databases.postgres import Address
from reticent.io.settings import for_table
from reticent.io.table import Table
from reticent.io.tables import check_writable, read_table, to_frame, write_table
from reticent.privacy.models import Model
from reticent.release.fitness import with_fitness
from reticent.release.recipe import Recipe
from reticent.release.results import Release, Result
from reticent.release.safeguards import in_random_order
from reticent.tables.generalize.protected import Protected
from reticent.tables.generalize.series.history import remember
from reticent.tables.generalize.shares import category_shares
from reticent.tables.generalize.summary import manifest_of, summarize

_ADVICE = (
    "For analysts who fit models, release with ``cells values``, or name fewer quasi-identifiers."
)


class Part(NamedTuple):
    table: Table
    #: The name of its file in a linked release.
    file: str


def table_name(file: str) -> str:
    return Path(file.removesuffix(".gz")).stem


def _file_name(source: Any) -> str | None:
    if isinstance(source, Address) and not source.is_query:
        return f"{source.name[-1]}.csv"
    return Path(source).name if isinstance(source, str | os.PathLike) else None


def open_tables(
    sources: Sequence[Any],
    encoding: str | None,
    read: Any,
    memory: str | None = None,
    spark: str | None = None,
    *,
    in_memory: bool = False,
    needs: Needs | None = None,
) -> dict[str, Part]:
    """Tables by name: a file's stem, a mapping's key, or ``table1``, ``table2``..."""
    if len(sources) == 1 and isinstance(sources[0], Mapping):
        named = [(f"{name}.csv", source) for name, source in sources[0].items()]
    else:
        named = [
            (_file_name(source) or f"table{n}.csv", source) for n, source in enumerate(sources, 1)
        ]
    if not named:
        raise UsageError("Pass a table: a file's path, or a frame.")
    progress("Reading")
    parts = {}
    for file, source in named:
        stem = table_name(file)
        if stem in parts:
            raise UsageError(f"Two tables are named {stem}. Rename one.")
        try:
            check_writable(Path(file))
        except UsageError:
            file = f"{stem}.csv"
        reading = source, encoding, for_table(read, stem)
        opened = partial(open_source, *reading, memory, spark, among=len(named), needs=needs)
        parts[stem] = Part(read_table(*reading) if in_memory else opened(), Path(file).name)
    return parts


@dataclass(frozen=True)
class TableFolder:
    """Linked tables or projections, by the names of their files."""

    tables: Mapping[str, Table]

    def shuffled(self, randomness: Randomness) -> "TableFolder":
        """Each table in an order of its own."""
        return TableFolder(
            {file: in_random_order(t, randomness) for file, t in self.tables.items()}
        )

    def write(self, folder: Path) -> None:
        folder.mkdir()
        for file, table in self.tables.items():
            write_table(table, folder / file)


class TableRelease(Release):
    #: Whether the cells show which rows share a group.
    shows_groups = True

    def __init__(
        self,
        protected: Protected,
        parts: Mapping[str, Part],
        randomness: Randomness,
        notes: Sequence[str],
        models: Sequence[Any],
    ) -> None:
        self._protected, self._models = protected, models
        source, manifest = protected.job.source, manifest_of(protected)
        data: Any = protected.table
        original: Any = source.table
        if source.stack:
            released = protected.split()
            data = TableFolder({parts[stem].file: table for stem, table in released.items()})
            original = TableFolder({parts[s].file: part for s, part in source.stack.parts.items()})
            linked: dict[str, Any] = {"tables": list(data.tables), "person": source.stack.person}
            if len(set(source.stack.keys.values())) > 1:
                linked["keys"] = source.stack.keys
            manifest = replace(manifest, parameters={**manifest.parameters, **linked})
        if protected.projections:
            data = TableFolder(
                {f"projection{n}.csv": t for n, t in enumerate(protected.projections, 1)}
            )
        finished = self.finish(summarize(protected, notes), data, manifest, randomness)
        super().__init__(*finished, randomness, original=original)

    def finish(
        self, findings: Findings, data: Any, manifest: Manifest, randomness: Randomness
    ) -> tuple[Findings, Any, Manifest]:
        """Add what the recipient needs to analyze the cells."""
        if shares := category_shares(self._protected):
            manifest = replace(manifest, parameters={**manifest.parameters, "shares": shares})
        findings, manifest = with_fitness(
            findings, manifest, self._protected.conclusions(), _ADVICE
        )
        if target := self._protected.job.treatment.target:
            # Columns that do not predict it are blanked, and a blank causes no false finding.
            fit_for = f"Predicting {target}. Not other analyses: the cells keep little else."
            manifest = replace(manifest, parameters={**manifest.parameters, "fit_for": fit_for})
        return findings, data, manifest

    @classmethod
    def check_output(cls, path: Path, arguments: Mapping[str, Any]) -> None:
        if len(arguments["tables"]) == 1 and str(arguments.get("method")).lower() != "decompose":
            check_writable(path)

    @cached_property
    def tables(self) -> dict[str, Any]:
        """Linked tables or projections by name, each as the kind of frame that went in."""
        if not isinstance(self.data, TableFolder):
            raise UsageError("This release is one table, which is in .table.")
        return {table_name(file): to_frame(table) for file, table in self.data.tables.items()}

    @property
    def recipe(self) -> Recipe:
        """Every column's action is named in it, so next month's values cannot change one."""
        job = self._protected.job
        options = {name: v for name, v in (self.options or {}).items() if name != "hierarchies"}
        for action in ("quasi", "sensitive", "keep", "drop"):
            options[action] = job.having(action)
        options["relative_dates"] = job.having("relative-dates") or None
        if job.key and job.decisions[job.key].action != "quasi" and not job.source.stack:
            # A guessed key's blanks may be people without one, which naming it would change.
            sure = not job.source.table[job.key].missing.any()
            options["person"] = options.get("person") or (job.key if sure else None)
        options["weights"] = dict(job.treatment.weights) or None
        options["models"] = [m.terms() if isinstance(m, Model) else m for m in self._models]
        columns = tuple(job.source.table.names)
        # The groups of projections' true join are not anonymous, and a large table's are too many.
        groups = len(self._protected.generalized.rows) > 0 and not self._protected.projections
        chosen = remember(self._protected, self.manifest, groups=groups and self.shows_groups)
        return Recipe("anonymize", options | {"method": job.treatment.method}, columns, chosen)

    def audit(self, **options: Unpack[AuditOptions]) -> Result:
        job = self._protected.job
        if named := (self.options or {}).get("person"):
            options.setdefault("person", named)
        elif job.people and job.people.columns == [job.key]:
            options.setdefault("person", job.key)
        return super().audit(**options)

    def extra_sections(self) -> list[Section]:
        from reticent.tables.generalize.alternatives import loss_against_k

        job = self._protected.job
        comparable = job.having("quasi") and not (job.source.stack or job.treatment.target)
        return [loss_against_k(self._protected)] if comparable else []
