"""A survey by a cluster's executors, which keeps the values that no job needs off the driver.

Spelling and roles are settled where the values are. In place of an unneeded column, the driver
gets a *veiled* one: the same counts and blanks, of made-up values. Only batches read its cells.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from reticent.core.arrays import Bools, Words
from reticent.engine.hashing import hash_texts
from reticent.engine.needs import Needs
from reticent.engine.survey import (
    Raw,
    Surveyed,
    ValueCounts,
    fairly_weighted,
    first_look,
    sampled_values,
)
from reticent.engine.table import LargeTable
from reticent.engine.together import opened, reduced
from reticent.io import arrow
from reticent.io.settings import Settings
from reticent.io.table import Column, Table
from reticent.privacy.roles import Suggestion
from reticent.privacy.roles.behaviour import Picked, joined_repeats, pick_repeats, some_repeating
from reticent.privacy.roles.tables import roles_alone, roles_together


@dataclass(frozen=True, kw_only=True)
class _Lists(Table):
    rows: int

    @property
    def total(self) -> int:
        return self.rows


@dataclass(frozen=True)
class _Answer:
    surveyed: Surveyed
    roles: Mapping[str, Suggestion]
    #: The mean length of each column's true values.
    lengths: Sequence[int]
    #: While keys are still to be tried: hashes of the values to follow, and the columns to watch.
    followed: Mapping[str, tuple[Words, float]]
    witnesses: Sequence[str]


def survey_veiled(raw: Raw, settings: Settings, needs: Needs) -> LargeTable:
    raw.rows.engine.begin("Surveying")
    shares, sheet, verbatim = first_look(raw.rows, counting=False)[1], raw.sheet, raw.verbatim
    values = reduced(raw.rows, partial(sampled_values, list(raw.rows.schema), shares), _summed)
    rows = len(raw.rows)

    def settle(counts: list[Column], picked: list[Picked] | None = None) -> _Answer:
        counted = list(map(fairly_weighted, counts, shares))
        found = Surveyed.of(sheet, counted, shares, settings, verbatim=verbatim)
        return _answer(found, _Lists(found.columns, rows=rows), needs, picked)

    def table(answer: _Answer) -> LargeTable:
        made = answer.surveyed.over(raw, settings)
        pairs = zip(made.fields.items(), answer.lengths, strict=True)
        fields = {name: replace(field, text_bytes=length) for (name, field), length in pairs}
        return replace(made, fields=fields, suggested=answer.roles)

    if not (first := opened([values], settle)).followed:
        return table(first)
    followed = {n: (partial(_among, hashes), rate) for n, (hashes, rate) in first.followed.items()}
    watched = table(first).select(first.witnesses)
    rows_watched, piece = watched.readable()
    picked = reduced(
        rows_watched, lambda *batch: [pick_repeats(followed, piece(*batch).table())], _chained
    )
    return table(opened([values, picked], settle))


def _summed(parts: list[list[Column]]) -> list[Column]:
    totals = [ValueCounts() for _ in parts[0]]
    for part in parts:
        for total, values in zip(totals, part, strict=True):
            total.add(values)
    return [total.merged() for total in totals]


def _chained(parts: list[list[Picked]]) -> list[Picked]:
    return [each for part in parts for each in part]


def _among(hashes: Words, texts: arrow.Texts) -> Bools:
    return np.isin(hash_texts(texts), hashes)


def _answer(found: Surveyed, lists: Table, needs: Needs, picked: list[Picked] | None) -> _Answer:
    """Until the keys are tried, any column may turn out to be an identifier."""
    roles, tried, witnesses = roles_alone(lists)
    followed = {}
    for name in tried if picked is None else ():
        texts, rate = some_repeating(lists[name])
        followed[name] = hash_texts(texts), rate
    if not followed:
        roles = roles_together(lists, roles, joined_repeats(picked or [], witnesses))
    shown = [not followed and needs.include(c, roles[c.name].role) for c in found.columns]
    surveyed = Surveyed(
        [c if known else _veiled(c) for c, known in zip(found.columns, shown, strict=True)],
        [c if known else None for c, known in zip(found.written, shown, strict=True)],
        found.notes,
    )
    lengths = [column.stock.nbytes // max(len(column.stock), 1) for column in found.columns]
    return _Answer(surveyed, roles, lengths, followed, witnesses)


def _veiled(column: Column) -> Column:
    """Of the same kind. Its counts are in order of size, since the values' order would tell."""
    counts = np.sort(column.counts[~column.blank])
    texts = arrow.from_numpy(np.arange(len(counts), dtype=np.int32))
    if column.kind == "date":
        timed = arrow.holds_any(column.stock, ":")
        texts = texts.cast(pa.int64()).cast(pa.timestamp("s")) if timed else texts.cast(pa.date32())
    texts = texts.cast(arrow.TEXT)
    texts = arrow.wrap(texts, "value ") if column.kind == "text" else texts
    if blanks := int(column.counts[column.blank].sum()):
        texts, counts = pa.concat_arrays([texts, arrow.from_list([""])]), np.append(counts, blanks)
    veiled = column.with_cells(texts, None, counts).coded
    veiled.share = column.share
    return veiled
