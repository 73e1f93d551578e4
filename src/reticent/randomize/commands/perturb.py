"""``perturb``: randomize values, so that only their distribution is left."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import numpy as np

from reticent.core.errors import UsageError
from reticent.core.findings import Note
from reticent.core.keys import read_key
from reticent.core.options import Key, Names, Option, Seed, Settings, as_list, split_names
from reticent.core.shares import ShareLike, parse_share
from reticent.engine.needs import Needs
from reticent.engine.sources import is_large, open_source, size_note
from reticent.io.settings import cell_by_cell
from reticent.io.table import Table, only_column
from reticent.privacy.codebook import domain_entries
from reticent.privacy.conclusions import check_paired
from reticent.privacy.domains import parse_domains
from reticent.privacy.noise.additive import Shape
from reticent.privacy.noise.geometry import Geometry
from reticent.privacy.people import People, person_columns, who_was_counted
from reticent.randomize.job import plan
from reticent.randomize.perturbation import perturb_geometry, perturb_locally, perturb_with_noise
from reticent.release.command import (
    Encoding,
    MemoryLimit,
    Reading,
    SparkMaster,
    TableInput,
    command,
)
from reticent.release.fitness import with_fitness
from reticent.release.results import RowsRelease
from reticent.tables.large import source_of

Person = Annotated[str | None, Option("The column that tells whose a row is.", takes="column")]
RowsPerPerson = Annotated[
    int | None,
    Option(
        "The most rows of one person that count. Epsilon is split over them. Default: 1.",
        least=1,
        most=10_000,
    ),
]

#: The options that belong to each way of perturbing.
_WAYS = {
    "``epsilon``": {"rows_per_person", "mechanism"},
    "``privacy``": {"noise", "levels"},
    **{f"``method {method}``": set[str]() for method in get_args(Geometry)},
    "``method project``": {"dimensions"},
    "``method geometric``": {"jitter"},
}


@command
def perturb(
    table: TableInput,
    *,
    columns: Annotated[Names, Option("The columns to randomize.", takes="columns", repeat=True)],
    keep: Annotated[
        Names | None,
        Option("Columns that leave unchanged. Others are dropped.", takes="columns", repeat=True),
    ] = None,
    bounds: Annotated[
        Settings | None,
        Option(
            "A number's or date's public range.", metavar="COL=LOW:HIGH", takes="words", repeat=True
        ),
    ] = None,
    categories: Annotated[
        Settings | None,
        Option("A column's public list of values.", metavar="COL=A,B", takes="words", repeat=True),
    ] = None,
    epsilon: Annotated[
        float | None, Option("Local differential privacy, for a whole person.", above=0)
    ] = None,
    person: Person = None,
    rows_per_person: RowsPerPerson = None,
    mechanism: Annotated[
        Literal["response", "unary", "hashing"] | None,
        Option("For categories. Default: whichever has the least variance."),
    ] = None,
    privacy: Annotated[
        ShareLike | None,
        Option("Noise whose 95% interval is this share of the bounds.", takes="share"),
    ] = None,
    noise: Annotated[
        Shape | None, Option("The kind of noise for ``privacy``. Default: gaussian.")
    ] = None,
    levels: Annotated[
        str | None,
        Option("The column of each person's own level: low, medium, high or top.", takes="column"),
    ] = None,
    method: Annotated[Geometry | None, Option("A secret map that keeps distances.")] = None,
    dimensions: Annotated[
        int | None, Option("project: how many columns come out. Default: half.", least=1)
    ] = None,
    jitter: Annotated[
        ShareLike | None,
        Option(
            "geometric: noise, over the narrowest column's deviation. Default: 10%.",
            takes="share",
        ),
    ] = None,
    encoding: Encoding = None,
    read: Reading = None,
    memory: MemoryLimit = None,
    spark: SparkMaster = None,
    seed: Seed = None,
    key: Key = None,
) -> RowsRelease:
    """Randomize columns by ``epsilon``, ``privacy`` or ``method``. Rows leave shuffled.

    Examples
    --------
    >>> release = reticent.perturb(
    ...     "examples/patients.csv", columns="sex", categories={"sex": "F,M"}, epsilon=2
    ... )
    >>> release.save("noisy.csv")
    """
    ways = {"``epsilon``": epsilon, "``privacy``": privacy, f"``method {method}``": method}
    options = {"rows_per_person": rows_per_person, "mechanism": mechanism, "noise": noise}
    _check_options(ways, options | {"levels": levels, "dimensions": dimensions, "jitter": jitter})
    if key is not None and seed is None and not method and (epsilon or not person):
        raise UsageError(
            "``key`` needs ``seed``, or ``privacy`` and ``person``: the noise that it fixes."
        )
    domains = parse_domains(bounds, categories)
    if epsilon is not None:
        covered = [*as_list(columns), *split_names(columns), *split_names(person)]
        read = cell_by_cell(read, covered, entries=domain_entries(domains))
    needs = Needs.of([columns, keep, levels], guesses=False)
    original = open_source(table, encoding, read, memory, spark, needs=needs)
    job = plan(original, columns, keep, domains, declared=not method)
    people = whose_rows(original, person, rows_per_person) if epsilon is not None else None
    notes: list[Note] = []
    if is_large(original):
        from reticent.randomize.large import LargeJob

        if method:
            original.require_memory(f"``method {method}``")
        job = LargeJob(**vars(job), people=people)  # type: ignore[arg-type]
        sampled = " The attacks took a sample." if privacy else ""
        notes.append(Note(size_note(original) + sampled))
    if epsilon is not None:
        owners = people.of_row if people else None
        perturbed = perturb_locally(
            job,
            epsilon,
            owners,
            person_gaps(person),
            rows_per_person or 1,
            mechanism,
            seed,
            read_key(key),
        )
    elif privacy is not None:
        share = parse_share(privacy, "``privacy``", most=100)
        told = person_columns(original, person)
        person = only_column(told, "``person``") if told else None
        levels = levels and original.find_one(levels, "``levels``")
        if share.reading:
            notes.append(Note(share.reading))
        perturbed = perturb_with_noise(
            job, float(share.amount), noise or "gaussian", person, levels, seed, read_key(key)
        )
    else:
        assert method
        share = parse_share("10%" if jitter is None else jitter, "``jitter``", most=100)
        if share.reading:
            notes.append(Note(share.reading))
        amount = float(share.amount) if method == "geometric" else 0.0
        perturbed = perturb_geometry(
            job, method, dimensions, amount, seed, Path(key) if key else None
        )
    findings = replace(perturbed, notes=[*notes, *perturbed.notes]).summary(len(original))
    if epsilon is not None:
        findings = replace(findings, counted=who_was_bounded(people))
    released = perturbed.job.with_kept(perturbed.changed)
    if privacy is not None and not is_large(original):
        found = check_paired(original, released, np.arange(len(original)), {})
        advice = "Use reconstruct and learn, which allow for the noise."
        findings, _ = with_fitness(findings, perturbed.manifest, found, advice)
    return RowsRelease(
        findings, released, perturbed.manifest, perturbed.randomness, original=original
    )


def _check_options(ways: dict[str, Any], options: dict[str, Any]) -> None:
    chosen = [way for way, value in ways.items() if value is not None]
    if len(chosen) != 1:
        raise UsageError(
            "Give one of ``epsilon`` (differential privacy: the only one with a guarantee), "
            "``privacy`` and ``method``."
        )
    for name, value in options.items():
        if value is not None and name not in _WAYS[chosen[0]]:
            raise UsageError(f"``{name}`` does not go with {chosen[0]}.")


def person_gaps(person: str | None) -> list[str]:
    """A guess at who is who comes from the data, so no guarantee can rest on it."""
    gap = "People with several rows, or who share a name or id, unless ``person`` is given."
    return [] if person else [gap]


def whose_rows(table: Table, person: str | None, rows_per_person: int | None) -> People | None:
    source = source_of({"": table}, None)
    people = source.find_people({} if person else source.roles, person)
    if rows_per_person is not None and not (person or people):
        raise UsageError(
            "``rows_per_person`` needs ``person``, the column that tells whose a row is."
        )
    return people


def who_was_bounded(people: People | None) -> str:
    """Rows with a blank id may all be one person's, so together they get one person's bound."""
    return who_was_counted(people, blanks="one person's")
