"""From verified groups to rows of plain values, with their checks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.findings import Attack, listed
from reticent.core.randomness import Randomness
from reticent.io.table import Column, Table, group_codes
from reticent.privacy.conclusions import Conclusions, check_conclusions
from reticent.privacy.labels import Labels
from reticent.privacy.linkage import link_nearest
from reticent.tables.generalize.job import Job
from reticent.tables.generalize.protected import Protected
from reticent.tables.generalize.recoding import Recoding
from reticent.tables.masks.values import points
from reticent.tables.values.drawing import draw_values, staying_margins
from reticent.tables.values.margins import NOBODY, Margin, margin_of
from reticent.tables.values.verify import rare_values_shown


@dataclass(frozen=True)
class Drawn:
    #: The release, before its bands and codes are spelled out.
    table: Table
    margins: Sequence[Margin]
    breaches: Sequence[str]
    linkage: Attack
    conclusions: Conclusions | None


def draw_in_memory(protected: Protected, labels: Labels, randomness: Randomness) -> Drawn:
    job, rows, cells = protected.job, protected.generalized.rows, protected.table
    quasi, everyone = job.having("quasi"), owners_of(job)
    original = job.table.select(protected.analyzed).take(rows)
    margins = [margin_in(job, original[name], everyone[rows]) for name in quasi]
    staying = staying_margins(original.select(n for n in original.names if n not in quasi))
    groups, _ = group_codes([cells[name].codes for name in quasi], len(rows))
    drawn = {c.name: c for c in draw_values(margins, staying, groups, randomness)}
    table = cells.with_columns([drawn.get(column.name, column) for column in cells.columns])
    # The correlations are matched in the whole table, and not in a sample of it.
    shown = spelled_out(table.select(original.names), quasi, job.recodings)
    return Drawn(
        table,
        margins,
        rare_values_shown(job.table, table, quasi, everyone, job.terms.k),
        linkage(original, table.select(quasi), randomness),
        check_conclusions(job.unchanged, shown, labels),
    )


def owners_of(job: Job) -> Ints:
    if job.people:
        return np.where(job.people.is_blank, NOBODY, job.people.of_row + 1)
    return np.arange(1, len(job.table) + 1)


def margin_in(job: Job, released: Column, owners: Ints) -> Margin:
    """Of a quasi-identifier's true values in the rows that are released."""
    whole, k = job.table[released.name], job.terms.k
    postcode = job.source.roles[whole.name].type == "postcode"
    ordered = job.treatment.schemes[whole.name]["kind"] in ("numbers", "dates")
    numeric = (whole.kind != "text" or ordered) and not postcode
    return margin_of(released, owners, k, numeric=numeric, postcode=postcode, whole=whole)


def spelled_out(table: Table, quasi: Sequence[str], recodings: Mapping[str, Recoding]) -> Table:
    for name in recodings.keys() & quasi:
        table = table.derived([name], recodings[name].spelled_out)
    return table


def linkage(original: Table, aligned: Table, randomness: Randomness) -> Attack:
    """Each person takes the released row that is nearest to their true values."""
    known = original.select(aligned.names).columns
    sides = (points(known), points(aligned.columns, known))
    found = link_nearest(*sides, randomness.generator())
    words = "Linkage by nearest record", listed(aligned.names), "people linked to their row"
    return Attack(*words, found.success, found.baseline)
