"""``anonymize --cells values``: verified groups, released as plain values in place of ranges."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from reticent.core.errors import UsageError
from reticent.core.findings import (
    Attack,
    Block,
    Findings,
    Grid,
    Note,
    Section,
    counted,
    listed,
    percent,
)
from reticent.core.manifest import Guarantee, Manifest
from reticent.core.randomness import Randomness
from reticent.engine.sources import is_large
from reticent.io.table import Table
from reticent.release.fitness import with_fitness
from reticent.release.safeguards import require_verified
from reticent.tables.generalize.job import Job
from reticent.tables.generalize.series.history import History
from reticent.tables.release import TableRelease
from reticent.tables.values.drawn import draw_in_memory, spelled_out
from reticent.tables.values.margins import OTHER, Margin

_ADVICE = "Name fewer quasi-identifiers, lower ``k``, or move kept columns to ``quasi``."


def check_values_job(job: Job, history: History) -> None:
    """Refuse, before the work, what plain values cannot be drawn for."""
    obstacles = {
        "has no quasi-identifier to draw. Name some with ``quasi``": not job.having("quasi"),
        "takes one table. Join the tables first": job.source.stack,
        "draws rows anew, so ``drop`` what links a person's rows": job.treatment.linked,
        "draws each row apart, so ``drop`` the household": job.survey.household,
        "shows no levels, so it takes no ``least_level``. Use ``bands``": job.treatment.floors,
        "keeps every correlation, so it takes no ``target``": job.treatment.target,
        "shows no groups to compare with ``previous``": history.previous,
    }
    for reason, stands in obstacles.items():
        if stands:
            raise UsageError(f"``cells values`` {reason}.")


class ValuesRelease(TableRelease):
    shows_groups = False

    def finish(
        self, findings: Findings, data: Any, manifest: Manifest, randomness: Randomness
    ) -> tuple[Findings, Any, Manifest]:
        job, draw = self._protected.job, draw_in_memory
        if is_large(data):
            from reticent.tables.values.large import draw_in_parts as draw
        manifest = _manifest(manifest, job)
        drawn = draw(self._protected, manifest.labels, randomness)
        require_verified(drawn.breaches)
        #: For an audit: the job, and the attack on the true pairs.
        self.job, self.linkage = job, drawn.linkage
        findings = _summary(findings, drawn.margins, drawn.table, drawn.linkage)
        findings, manifest = with_fitness(findings, manifest, drawn.conclusions, _ADVICE)
        return findings, spelled_out(drawn.table, job.having("quasi"), job.recodings), manifest

    def extra_sections(self) -> list[Section]:
        return []


def _summary(
    findings: Findings, margins: Sequence[Margin], data: Table, attack: Attack
) -> Findings:
    facts = findings.facts
    verdict = (
        f"{counted(facts['rows_out'], 'row')} of plain values, drawn from "
        f"{counted(facts['groups'], 'verified group')} of at least "
        f"{counted(facts['k'], 'person', 'people')}."
    )
    if facts["rows_suppressed"]:
        verdict += f" {facts['rows_suppressed']:,} of {facts['rows_in']:,} are suppressed."
    rows = []
    for margin in margins:
        raw, shown = margin.column, data[margin.column.name]
        if pooled := raw.counts[~raw.blank & ~np.isin(raw.values, shown.values)].sum():
            kept = "means of neighbours" if len(margin.stock) else f"'{OTHER}', or a prefix"
            rows.append((raw.name, percent(pooled / raw.total), kept))
    actions, *more = findings.sections[0].blocks
    assert isinstance(actions, Grid)
    drawn = [
        (name, action.replace("generalized", "drawn anew"), why)
        for name, action, why in actions.rows
    ]
    lost = Note(
        "Each column keeps its distribution, and the table its correlations. A row is nobody's, "
        "and may break a rule between columns, such as that one date follows another."
    )
    blocks: list[Block] = (
        [lost, Grid(rows, ("Column", "Rare values", "Replaced by"))] if rows else [lost]
    )
    changed: dict[str, list[Block]] = {
        "Columns": [replace(actions, rows=drawn), *more],
        "What was lost": blocks,
    }
    sections = [Section(s.title, changed.get(s.title, s.blocks)) for s in findings.sections]
    return replace(
        findings,
        verdict=replace(findings.verdict, text=verdict),
        sections=[*sections, Section("Attacks", [attack])],
        facts={**facts, "cells": "values", "linkage": attack.success},
    )


def _manifest(grouped: Manifest, job: Job) -> Manifest:
    """From the manifest that the groups would have had."""
    k, quasi = job.terms.k, listed(job.having("quasi"), 99)
    clauses = ", and ".join(model.statement() for model in job.terms.models)
    whole = "a random part of the table's" if is_large(job.table) else "whole-table"
    guarantee = Guarantee(
        "by construction",
        f"The rows were put in groups, each of which {clauses}. A row's {quasi} were then drawn "
        f"from its group's means and spreads and from {whole} distributions and correlations, "
        "so no row is more one member's than another's. They show no true value that under "
        f"{k} people hold.",
        grouped.guarantee.attacker,
        [
            *grouped.guarantee.not_covered,
            "What the group and whole-table figures tell someone who knows nearly everybody else.",
        ],
        grouped.guarantee.terms,
    )
    parameters = {name: value for name, value in grouped.parameters.items() if name != "shares"}
    labels = {name: codes for name, each in job.recodings.items() if (codes := each.meanings())}
    return Manifest(
        grouped.command, grouped.method, guarantee, {**parameters, "cells": "values"}, labels
    )
