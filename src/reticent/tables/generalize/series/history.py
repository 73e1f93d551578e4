"""What earlier releases of the same table ask of the next one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import numpy as np

from reticent.core.errors import InputError, UsageError
from reticent.core.manifest import Manifest
from reticent.core.randomness import Randomness
from reticent.core.shares import Share
from reticent.core.stored import refuse_unknown_keys
from reticent.io.table import Column, Table
from reticent.privacy.schemes import checked_scheme
from reticent.release.recipe import Recipe
from reticent.tables.generalize.cohorts import generalize_job
from reticent.tables.generalize.households import generalize_households, shared_columns
from reticent.tables.generalize.job import Choices, Job
from reticent.tables.generalize.meanings import discreet
from reticent.tables.generalize.protected import Protected
from reticent.tables.generalize.series.earlier import Earlier
from reticent.tables.generalize.treatment import Generalized


@dataclass
class History:
    choices: Choices = field(default_factory=Choices)
    #: The release whose groups are kept where possible.
    latest: Earlier | None = None
    #: The releases that the new one must be safe beside.
    previous: Sequence[Earlier] = ()
    #: The most rows to leave out for their sake.
    withhold: Share = field(default_factory=lambda: Share(Fraction(0)))
    recipe: Recipe | None = None
    #: What came of it, for the summary.
    notes: list[str] = field(default_factory=list)

    def spelled_as(self, names: Sequence[str]) -> "History":
        """For a table whose header has changed its letter case since."""
        spelled = {name.casefold(): name for name in names}

        def own(name: str) -> str:
            return name if name in names else spelled.get(name.casefold(), name)

        def rekeyed(by_column: Mapping[str, Any]) -> dict[str, Any]:
            return {own(name): value for name, value in by_column.items()}

        def renamed(earlier: Earlier) -> Earlier:
            table = earlier.table.renamed(list(map(own, earlier.table.names)))
            return Earlier(table, rekeyed(earlier.labels))

        return replace(
            self,
            choices=Choices(**{part: rekeyed(made) for part, made in vars(self.choices).items()}),
            latest=self.latest and renamed(self.latest),
            previous=list(map(renamed, self.previous)),
        )

    def generalize(
        self, job: Job, suppress: int, key: bytes | None, randomness: Randomness
    ) -> Generalized:
        if job.survey.household and self.previous:
            raise UsageError("``previous`` cannot compare releases that show households.")
        if job.household_k > 1:
            from reticent.tables.generalize.make_ups import generalize_make_ups

            result = generalize_make_ups(job, shared_columns(job), suppress, randomness)
        # Full-domain levels are the same for everybody, and so within every household.
        elif job.treatment.method != "global" and shared_columns(job):
            result = generalize_households(job, suppress, randomness)
        elif job.having("quasi") and (self.latest or self.previous):
            from reticent.tables.generalize.series.successor import follow

            withhold = math.floor(self.withhold.of(len(job.table)))
            result, notes = follow(
                job,
                self.previous,
                self.latest,
                suppress=suppress,
                withhold=withhold,
                key=key,
                randomness=randomness,
            )
            self.notes[:] = notes
        else:
            result = generalize_job(job, suppress, randomness)
        columns = {name: discreet(job, name, cells) for name, cells in result.columns.items()}
        return replace(result, columns=columns)


def remember(protected: Protected, manifest: Manifest, *, groups: bool) -> dict[str, Any]:
    """A recipe's ``chosen`` part."""
    job, treatment = protected.job, protected.job.treatment
    banded = [model for model in treatment.models if model.band_width]
    return {
        "bands": {model.protected: model.band_width for model in banded},
        "levels": protected.generalized.facts.get("levels", {}),
        "schemes": job.schemes,
        "codes": {
            name: {end: code for end, code in recoding.terms().items() if end in ("top", "bottom")}
            for name, recoding in job.recodings.items()
            if recoding.plain
        },
        **({"groups": _groups(protected, manifest)} if groups else {}),
    }


def _groups(protected: Protected, manifest: Manifest) -> dict[str, Any]:
    """A compact copy of what the release shows."""
    job = protected.job
    named = [name for name in job.having("keep", "pseudonymize") if name == job.key]
    counts = protected.table.count([*job.having("quasi", "sensitive"), *named])
    return {
        "rows": _spelled(counts.rows),
        "labels": manifest.labels,
        "columns": {
            column.name: {"cells": column.values, "codes": _spelled(column.codes)}
            for column in counts.distinct.columns
        },
    }


def recall(recipe: Recipe) -> History:
    parts = "bands", "levels", "schemes", "codes", "groups"
    refuse_unknown_keys(recipe.chosen, parts, "A recipe's [chosen] part")
    try:
        return replace(_recall(recipe.chosen), recipe=recipe)
    except (KeyError, IndexError, TypeError, ValueError, AttributeError):
        raise InputError(
            "The recipe's [chosen] part is damaged. Restore it, or delete it."
        ) from None


def _recall(chosen: Mapping[str, Any]) -> History:
    choices = Choices(
        {name: checked_scheme(scheme) for name, scheme in chosen.get("schemes", {}).items()},
        {name: float(band) for name, band in chosen.get("bands", {}).items()},
        {name: max(int(level), 0) for name, level in chosen.get("levels", {}).items()},
        {
            name: {end: float(code) for end, code in codes.items()}
            for name, codes in chosen.get("codes", {}).items()
        },
    )
    if not (groups := chosen.get("groups")):
        return History(choices)
    rows = _read(groups["rows"])
    columns = [
        Column.from_codes(name, column["cells"], np.repeat(_read(column["codes"]), rows))
        for name, column in groups["columns"].items()
    ]
    return History(choices, Earlier(Table(columns), dict(groups["labels"])))


def _spelled(numbers: Any) -> str:
    return " ".join(map(str, numbers.tolist()))


def _read(text: str) -> Any:
    return np.array(text.split(), np.int64)
