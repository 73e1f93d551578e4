"""What commands return: findings that print well, and for some, files to save."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Unpack

from reticent.catalog import load_command
from reticent.core.errors import InputError, UsageError
from reticent.core.findings import Findings, Grid, Note, Section
from reticent.core.keywords import AuditOptions
from reticent.core.manifest import SEEDED, Guarantee, Manifest, checksum, manifest_path
from reticent.core.mentions import Spelling, as_keyword, spelled
from reticent.core.publish import Output, PathLike, publish
from reticent.core.randomness import Randomness
from reticent.io.databases import postgres_tables
from reticent.io.databases.postgres import Address
from reticent.io.formats import labelled
from reticent.io.table import Table
from reticent.io.tables import check_writable, to_frame, write_table
from reticent.release.database import writing_table
from reticent.release.identity import file_identity, table_identity, unsaved_identity
from reticent.release.recipe import Recipe
from reticent.release.report.terminal import to_text
from reticent.release.safeguards import cleared

_NOT_A_TABLE = "This result cannot be written as one table of a database. Give a file or folder."


class Result:
    """A command's findings."""

    #: The files that were read, which saving never replaces.
    inputs: tuple[Path, ...] = ()
    #: The same for a database's tables.
    relations: frozenset[str] = frozenset()
    #: Gives the name, size, date and checksum of what a report is about.
    identify: Callable[[], Section] | None = None

    def __init__(self, findings: Findings) -> None:
        self.findings = findings

    @cached_property
    def facts(self) -> Mapping[str, Any]:
        """The figures that ``--json`` prints."""
        return spelled(self.findings.facts, as_keyword)

    def __repr__(self) -> str:
        return to_text(self.findings.spelled(as_keyword))

    def _repr_html_(self) -> str:
        from reticent.release.report.html import to_fragment

        return to_fragment(self.findings.spelled(as_keyword))

    def to_html(self, path: PathLike, *, shareable: bool = False, force: bool = False) -> None:
        """Write the report. A shareable one holds nothing beyond what the release shows."""
        publish([self.report_output(Path(path), shareable)], force=force, inputs=self.inputs)

    def report_output(self, path: Path, shareable: bool, spelling: Spelling = as_keyword) -> Output:
        from reticent.release.report.html import to_page

        findings = self.report_findings().spelled(spelling)
        findings = findings.for_sharing() if shareable else findings

        def write(draft: Path) -> None:
            # A release that is saved along with its report has a checksum only by now.
            sections = [self.identify(), *findings.sections] if self.identify else findings.sections
            draft.write_text(to_page(replace(findings, sections=sections)), "utf-8")

        return Output(path, write, private=not shareable)

    def report_findings(self) -> Findings:
        return self.findings


class Product(Result):
    """A result with something to save. ``data`` is a table, or has a ``write(path)`` method."""

    #: Whether the command line insists on ``-o``.
    needs_output = True
    output_help = "Where to write the result, in the format of the extension."
    #: Whether what is saved holds raw values, and so is readable by its owner alone.
    private = False
    #: Whether ``-o`` may be a database's table.
    to_database = False

    @classmethod
    def check_output(cls, path: Path, arguments: Mapping[str, Any]) -> None:
        """Refuse, before the work, a path that the result could not be saved as."""

    @classmethod
    def check_no_output(cls, arguments: Mapping[str, Any]) -> None:
        """Refuse, before the work, to go without ``-o`` where that would lose the result."""

    def __init__(self, findings: Findings, data: Any) -> None:
        super().__init__(findings)
        self.data = data

    @cached_property
    def table(self) -> Any:
        """The rows, as the kind of frame that went in; an Arrow table where a file went in."""
        if not isinstance(self.data, Table):
            raise UsageError("This result is not a table. Its content is in .data.")
        return to_frame(self.data)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the result, whole or not at all: by the path's extension, or to an address."""
        if address := Address.parse(path):
            self.save_to_database(address, force=force)
        else:
            publish(self.outputs(Path(path)), force=force, inputs=self.inputs)

    @classmethod
    def check_database(cls, address: Address, force: bool, inputs: Iterable[Any]) -> None:
        """Refuse, before the work, what ``save_to_database`` would."""
        if not cls.to_database:
            raise UsageError(_NOT_A_TABLE)
        tables = [source for source in map(Address.parse, inputs) if source]
        postgres_tables.check_target(address, force=force, inputs=tables)

    def save_to_database(
        self, address: Address, *, force: bool, files: Sequence[Output] = ()
    ) -> None:
        """Write rows and manifest in one transaction, which ends once the files are there."""
        if not (self.to_database and isinstance(self.data, Table)):
            raise UsageError(_NOT_A_TABLE)
        manifest = self.manifest if isinstance(self, Release) else None
        with writing_table(
            address, self.data, manifest, force=force, touched=self.relations, private=self.private
        ):
            self.identify = partial(table_identity, address, len(self.data))
            publish(files, force=force, inputs=self.inputs)

    def outputs(self, path: Path) -> list[Output]:
        return [Output(path, self._write, self.private)]

    def _write(self, path: Path) -> None:
        if isinstance(self.data, Table):
            write_table(self.data, path)
        else:
            self.data.write(path)


class Release(Product):
    """Protected data that has passed its checks, with the manifest that goes beside it."""

    to_database = True

    def __init__(
        self,
        findings: Findings,
        data: Any,
        manifest: Manifest,
        randomness: Randomness,
        *,
        original: Any,
        shuffle: bool = True,
    ) -> None:
        """Without ``shuffle``, the data's order must be public already, or drawn at random."""
        data = cleared(data, manifest.guarantee, randomness, shuffle=shuffle)
        if randomness.guessable:
            manifest = replace(manifest, randomness=SEEDED)
        sections = [*findings.sections, guarantee_section(manifest)]
        super().__init__(replace(findings, sections=sections), data)
        self.manifest = manifest
        self.original = original
        self.identify = unsaved_identity
        #: The command's options, less its seed and key.
        self.options: Mapping[str, Any] | None = None

    @property
    def recipe(self) -> Recipe:
        columns = self.original.names if isinstance(self.original, Table) else ()
        return Recipe(self.manifest.command, self.options or {}, tuple(columns))

    def _write(self, path: Path) -> None:
        is_labelled = path.suffix.lower() in labelled.WRITERS
        if is_labelled and isinstance(self.data, Table) and isinstance(self.original, Table):
            write_table(labelled.with_labels_of(self.data, self.original), path)
        else:
            super()._write(path)

    def extra_sections(self) -> list[Section]:
        """Slow work that only the report shows, such as loss against k."""
        return []

    @property
    def guarantee(self) -> Guarantee:
        """Its ``kind``, ``statement``, ``attacker``, ``not_covered`` and ``terms``."""
        return spelled(self.manifest.guarantee, as_keyword)

    def audit(self, **options: Unpack[AuditOptions]) -> Result:
        """Attack the release and measure it against its original. Takes ``audit``'s options."""
        result: Result = load_command("audit")(self, **{"original": self.original, **options})
        return result

    def report_findings(self) -> Findings:
        try:
            return self.audit().findings
        except (InputError, UsageError) as error:
            start = "``report`` shows an audit, and none can be made here."
            raise UsageError(f"{start} {error.message}") from None

    def save_recipe(self, path: PathLike, *, force: bool = False) -> None:
        """Write the treatment, for ``replay``. Keep it as private as the raw data."""
        publish([self.recipe_output(Path(path))], force=force, inputs=self.inputs)

    def recipe_output(self, path: Path) -> Output:
        return Output(path, self.recipe.write, private=True)

    def outputs(self, path: Path) -> list[Output]:
        sums = []

        def write_data(draft: Path) -> None:
            self._write(draft)
            sums.append(checksum(draft))
            identity = file_identity(draft, sums[-1])
            self.identify = lambda: identity

        def write_manifest(draft: Path) -> None:
            replace(self.manifest, sha256=sums[-1]).write(draft)

        return [Output(path, write_data), Output(manifest_path(path), write_manifest)]


class RowsRelease(Release):
    """A release that is one table."""

    @classmethod
    def check_output(cls, path: Path, arguments: Mapping[str, Any]) -> None:
        check_writable(path)


def guarantee_section(manifest: Manifest) -> Section:
    guarantee = manifest.guarantee
    rows = [(guarantee.kind.capitalize(), guarantee.statement), ("Attacker", guarantee.attacker)]
    rows += [("" if n else "Not covered", gap) for n, gap in enumerate(guarantee.not_covered)]
    if fit_for := manifest.parameters.get("fit_for"):
        rows.append(("Fit for", str(fit_for)))
    blocks: list[Grid | Note] = [Grid(rows, shareable=True)]
    if manifest.randomness == SEEDED:
        warning = f"This run is {SEEDED}: whoever guesses the seed can undo its randomness."
        blocks.append(Note(warning, "warning", shareable=True))
    return Section("Guarantee", blocks)
