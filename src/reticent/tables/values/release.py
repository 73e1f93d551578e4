"""``anonymize --cells values``: verified groups, released as plain values in place of ranges."""

from dataclasses import replace
from typing import Any

import numpy as np

from reticent.core.arrays import Ints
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
from reticent.io.table import Table, group_codes
from reticent.privacy.conclusions import check_conclusions
from reticent.privacy.linkage import link_nearest
from reticent.release.fitness import with_fitness
from reticent.release.safeguards import require_verified
from reticent.tables.generalize.job import Job
from reticent.tables.generalize.series.history import History
from reticent.tables.masks.values import points
from reticent.tables.release import TableRelease
from reticent.tables.values.drawing import draw_values
from reticent.tables.values.margins import NOBODY, OTHER, Margin, margin_of
from reticent.tables.values.verify import rare_values_shown

_ADVICE = "Name fewer quasi-identifiers, lower ``k``, or move kept columns to ``quasi``."
#: Columns that stay as they are, and whose correlations are kept, have at most so many categories.
_MOST_CATEGORIES = 100


def check_values_job(job: Job, history: History) -> None:
    """Refuse, before the work, what plain values cannot be drawn for."""
    job.table.require_memory("``cells values``")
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


def linkage(original: Table, aligned: Table, randomness: Randomness) -> Attack:
    """Each person takes the released row that is nearest to their true values."""
    known = original.select(aligned.names).columns
    sides = (points(known), points(aligned.columns, known))
    found = link_nearest(*sides, randomness.generator())
    words = "Linkage by nearest record", listed(aligned.names), "people linked to their row"
    return Attack(*words, found.success, found.baseline)


class ValuesRelease(TableRelease):
    shows_groups = False

    def finish(
        self, findings: Findings, data: Any, manifest: Manifest, randomness: Randomness
    ) -> tuple[Findings, Any, Manifest]:
        job, rows = self._protected.job, self._protected.generalized.rows
        quasi, analyzed, k = job.having("quasi"), self._protected.analyzed, job.terms.k
        everyone = np.arange(1, len(job.table) + 1)
        if job.people:
            everyone = np.where(job.people.is_blank, NOBODY, job.people.of_row + 1)
        original, owners = job.table.select(analyzed).take(rows), everyone[rows]
        margins = [_margin(job, name, everyone, rows) for name in quasi]
        others = [c for c in original.columns if c.name not in quasi]
        staying = [
            margin_of(c, owners, 1, numeric=c.kind != "text")
            for c in others
            if c.kind != "text" or len(c.values) <= _MOST_CATEGORIES
        ]
        groups, _ = group_codes([data[name].codes for name in quasi], len(rows))
        drawn = {c.name: c for c in draw_values(margins, staying, groups, randomness)}
        data = data.with_columns([drawn.get(column.name, column) for column in data.columns])
        require_verified(rare_values_shown(job.table, data, quasi, everyone, k))

        attack = linkage(original, data.select(quasi), randomness)
        #: For an audit: whose each of the source's rows is, and the attack on the true pairs.
        self.owners, self.linkage = everyone, attack
        findings = _summary(findings, margins, data, attack)
        for name in job.recodings.keys() & drawn.keys():
            data = data.derived([name], job.recodings[name].spelled_out)
        manifest = _manifest(manifest, job)
        # The correlations are matched in the whole table, and not in a sample of it.
        found = check_conclusions(job.unchanged, data.select(analyzed), manifest.labels)
        findings, manifest = with_fitness(findings, manifest, found, _ADVICE)
        return findings, data, manifest

    def extra_sections(self) -> list[Section]:
        return []


def _margin(job: Job, name: str, owners: Ints, rows: Ints) -> Margin:
    column = job.table[name]
    postcode = job.source.roles[name].type == "postcode"
    ordered = job.treatment.schemes[name]["kind"] in ("numbers", "dates")
    numeric = (column.kind != "text" or ordered) and not postcode
    return margin_of(column, owners, job.terms.k, numeric=numeric, postcode=postcode, rows=rows)


def _summary(findings: Findings, margins: list[Margin], data: Table, attack: Attack) -> Findings:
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
            rows.append((raw.name, percent(pooled / len(raw)), kept))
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
    guarantee = Guarantee(
        "by construction",
        f"The rows were put in groups, each of which {clauses}. A row's {quasi} were then drawn "
        "from its group's means and spreads and from whole-table distributions and correlations, "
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
