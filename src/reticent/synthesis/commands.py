"""``synthesize``: invented rows with the patterns of real ones, under differential privacy."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from reticent.catalog import load
from reticent.core.errors import UsageError
from reticent.core.options import Data, Names, Option, as_list, split_settings
from reticent.core.publish import Output, PathLike, check_targets, publish
from reticent.core.randomness import Randomness
from reticent.engine.needs import Needs
from reticent.engine.sources import is_large
from reticent.io.settings import cell_by_cell
from reticent.io.table import Table
from reticent.io.tables import check_writable, to_frame
from reticent.privacy.domains import ByColumn, Domain, parse_categories, parse_domains
from reticent.release.command import Encoding, MemoryLimit, Reading, SparkMaster, command
from reticent.release.describing import Person
from reticent.release.results import Release
from reticent.release.safeguards import bound_randomness, require_verified
from reticent.synthesis.model import Synthesizer
from reticent.synthesis.rules import Rule
from reticent.synthesis.sampling import sample
from reticent.synthesis.sources import Request
from reticent.synthesis.summary import manifest_of, summarize
from reticent.synthesis.training import Training
from reticent.synthesis.verify import breaches
from reticent.tables.release import TableFolder, open_tables, table_name

#: The most that are drawn in memory.
MOST_ROWS = 20_000_000


class SyntheticRelease(Release):
    #: The fitted model, and where saving the rows also saves it.
    model: Synthesizer
    model_path: Path | None = None

    @classmethod
    def check_output(cls, path: Path, arguments: Mapping[str, Any]) -> None:
        if len(arguments.get("tables", ())) == 1:
            check_writable(path)
        if saved := arguments.get("save_model"):
            check_targets([path, Path(saved)], force=arguments["force"])

    @cached_property
    def tables(self) -> dict[str, Any]:
        """Linked tables by name, each as the kind of frame that went in."""
        if not isinstance(self.data, TableFolder):
            raise UsageError("This release is one table, which is in .table.")
        return {table_name(file): to_frame(table) for file, table in self.data.tables.items()}

    def save_model(self, path: PathLike, *, force: bool = False) -> None:
        """It is as safe to share as the rows."""
        publish([Output(Path(path), self.model.write)], force=force, inputs=self.inputs)

    def outputs(self, path: Path) -> list[Output]:
        saved = [Output(self.model_path, self.model.write)] if self.model_path else []
        return [*super().outputs(path), *saved]


@command
def synthesize(
    *tables: Annotated[
        Data,
        Option(
            "A table; or the people, and then tables about them; or a saved model.",
            metavar="TABLE",
            reads=True,
        ),
    ],
    epsilon: Annotated[
        float | None, Option("Differential privacy, for a whole person.", above=0, most=1e6)
    ] = None,
    delta: Annotated[
        float, Option("The chance that the guarantee fails.", least=1e-30, most=1e-4)
    ] = 1e-9,
    rows: Annotated[
        int | None,
        Option("How many rows, or people. Default: about as many.", least=1, most=1e12),
    ] = None,
    bounds: Annotated[
        ByColumn,
        Option("A column's public range.", metavar="COL=LOW:HIGH", takes="words", repeat=True),
    ] = None,
    categories: Annotated[
        ByColumn, Option("A column's public values.", metavar="COL=A,B", takes="words", repeat=True)
    ] = None,
    drop: Annotated[
        Names | None, Option("Columns to leave out.", takes="columns", repeat=True)
    ] = None,
    target: Annotated[
        str | None, Option("Spend more on what predicts this column.", takes="column")
    ] = None,
    never: Annotated[
        Names | None,
        Option(
            "What no row may be, as in 'age<16 & married=yes'.",
            metavar="RULE",
            takes="words",
            repeat=True,
        ),
    ] = None,
    person: Person = None,
    rows_per_person: Annotated[
        int | None,
        Option(
            "The most rows of one person that count. Default: found privately.", least=1, most=500
        ),
    ] = None,
    policy: Annotated[
        PathLike | None,
        Option(
            "Charge the budget of this policy.", metavar="POLICY.toml", takes="file", reads=True
        ),
    ] = None,
    save_model: Annotated[
        PathLike | None,
        Option(
            "Also save the model, to draw from at no cost.",
            metavar="FILE.json",
            writes=".json",
            secret=True,
        ),
    ] = None,
    encoding: Encoding = None,
    read: Reading = None,
    memory: MemoryLimit = None,
    spark: SparkMaster = None,
) -> SyntheticRelease:
    """Draw invented rows from a model that was fitted under differential privacy.

    Examples
    --------
    >>> release = reticent.synthesize("examples/patients.csv", epsilon=3, rows=500)
    >>> len(release.table)
    500
    """
    randomness = bound_randomness(None, None)
    if epsilon is None and len(tables) == 1 and _is_json(tables[0]):
        if any([bounds, categories, drop, target, never, person, rows_per_person, policy]):
            raise UsageError("A saved model is fitted already, and takes only ``rows``.")
        return _release(Synthesizer.read(Path(str(tables[0]))), rows, randomness, save_model)
    if epsilon is None:
        raise UsageError("Pass ``epsilon``, such as 1: the lower, the more private and less exact.")

    domains = _domains(bounds, categories)
    needs = Needs.of([list(domains)], guesses=True)
    parts = open_tables(tables, encoding, cell_by_cell(read), memory, spark, needs=needs)
    request = Request(parts, domains, drop, target, person, rows_per_person)
    rules = [str(text) for text in as_list(never)]
    sources = request.sources([Rule.parse(text) for text in rules])
    if policy is not None:
        # Before the rows are looked at, since even a refusal tells something of them.
        load("gateway.spending", "charge_policy")(Path(policy), "synthesize", epsilon, delta)
    training = Training(sources, epsilon, delta, randomness)
    declared = all(column.entry.type for part in parts.values() for column in part.table.columns)
    fitted = Synthesizer(training.models(), epsilon, delta, dict(training.spent), rules, declared)
    return _release(fitted, rows, randomness, save_model, request, training.too_rare)


def _domains(bounds: ByColumn, categories: ByColumn) -> dict[str, Domain]:
    """A listed spelling of "no value" stays, so that the output spells it as the user does."""
    listed = split_settings(categories, "``categories``")
    spelled = {name: parse_categories(name, values) for name, values in listed.items()}
    return parse_domains(bounds, categories) | spelled


def _is_json(source: Data) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".json"


def _release(
    model: Synthesizer,
    rows: int | None,
    randomness: Randomness,
    save_model: PathLike | None,
    request: Request | None = None,
    too_rare: Sequence[str] = (),
) -> SyntheticRelease:
    manifest, generator, first = manifest_of(model), randomness.generator(), model.tables[0]
    originals = {part.file: part.table for part in request.parts.values()} if request else {}

    def draw(size: int, *, polish: bool) -> dict[str, Table]:
        drawn = sample(model, size, generator, polish=polish)
        require_verified(breaches(drawn, manifest.guarantee.terms))
        return drawn

    if originals and is_large(originals[first.file]):
        from reticent.synthesis.large import drawn_in_parts

        rows = rows or first.rows
        shape = originals[first.file], rows, len(first.cells)
        tables = {
            first.file: drawn_in_parts(*shape, lambda n: draw(n, polish=n == rows)[first.file])
        }
    elif rows and rows > MOST_ROWS:
        raise UsageError(f"``rows``: at most {MOST_ROWS:,} are drawn in memory. Ask for fewer.")
    else:
        tables = {
            file: originals[file].with_columns(table.columns) if originals else table
            for file, table in draw(rows or min(first.rows, MOST_ROWS), polish=True).items()
        }
    findings = summarize(model, tables, request, too_rare)
    data, original = (
        TableFolder(each) if len(each) > 1 else next(iter(each.values()), None)
        for each in (tables, originals)
    )
    release = SyntheticRelease(findings, data, manifest, randomness, original=original)
    release.model, release.model_path = model, Path(save_model) if save_model else None
    return release
