"""How a source's cells fit a policy. It looks at whole columns, so it is for the steward alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from reticent.core.findings import Note, counted
from reticent.gateway.casts import from_file
from reticent.gateway.fields import SPELLINGS, Field
from reticent.gateway.sources import Source, opened, read_cells
from reticent.gateway.values import is_null, places
from reticent.io.column import Column
from reticent.io.files import detect_encoding, read_bytes
from reticent.io.settings import Settings
from reticent.io.spelling.numerals import unit_of
from reticent.io.tables import is_delimited, read_table

_MENDS = {"number": "'unit' and 'decimal'", "date": "'dates', and 'years' in 'read'"}
_SAMPLE = 1000


def misfits(source: Source, named: Sequence[Field | None]) -> list[Note]:
    """A warning for each column with cells that answers take as NULL, or as not listed."""
    fields = [field for field in named if field and (field.kind != "text" or field.categories)]
    if not fields:
        return []
    with opened(source) as reader:
        read = reader.read([*fields, *(Field(field.name, "text") for field in fields)])
    notes = []
    for field, values, cells in zip(fields, read, read[len(fields) :], strict=False):
        if field.kind == "text":
            lost = places(values, field.categories or ()) < 0
            fault = "none of its categories. Groups show them under NULL. Check the list"
        else:
            lost = is_null(values)
            mend = _MENDS.get(field.kind) if source.engine == "file" else None
            fault = f"no {field.kind}. They count as NULL. Check the cells and {mend or 'the type'}"
        if count := np.count_nonzero(lost & ~is_null(cells)):
            words = f"'{field.name}' has {counted(int(count), 'cell')} with {fault}."
            notes.append(Note(words, "warning"))
    return list(dict.fromkeys(notes))


def with_encoding(source: Source) -> Source:
    """A text file's encoding, where it is not UTF-8."""
    path = source.place
    if source.encoding or source.engine != "file" or not isinstance(path, Path):
        return source
    if not (path.is_file() and is_delimited(path)):
        return source
    name = detect_encoding(read_bytes(path))
    is_plain = name is None or name.lower().startswith(("ascii", "utf-8"))
    return source if is_plain else replace(source, encoding=name)


def spellings(source: Source, fields: Sequence[Field]) -> dict[str, dict[str, str]]:
    """For a draft: the keys by which each cell of a table file is read as its whole column is."""
    cells, settings = read_cells(source)
    if settings.cells:
        return {}
    usual = read_table(source.place, source.encoding, source.read or None)
    return {f.name: _spelling(cells[f.name], usual[f.name], f, settings) for f in fields}


def _spelling(cells: Column, usual: Column, field: Field, settings: Settings) -> dict[str, str]:
    found: dict[str, Any] = {}
    if field.kind == "number":
        units = Counter(filter(None, map(unit_of, cells.stock[:_SAMPLE].to_pylist())))
        found = {"unit": units.most_common(1)[0][0]} if units else {}

    def fitting(**more: Any) -> int:
        values = from_file(cells, replace(field, whole=False, **found, **more), settings)
        # Where a stray cell makes the column a text, there is nothing to compare with.
        fits = values == usual.numbers if usual.kind == field.kind else ~is_null(values)
        return int(np.count_nonzero(fits))

    for key, (kind, choices) in SPELLINGS.items():
        if kind == field.kind and choices:
            counts = {choice: fitting(**{key: choice}) for choice in choices}
            best = [choice for choice in choices if counts[choice] == max(counts.values())]
            if len(best) == 1 and counts[best[0]] > fitting():
                found[key] = best[0]
    return found
