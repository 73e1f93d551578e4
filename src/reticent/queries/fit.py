"""How a source's cells fit a policy. It looks at whole columns, so it is for the steward alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from reticent.core.findings import Note, counted
from reticent.formats.files import detect_encoding, read_bytes
from reticent.formats.numerals import unit_of
from reticent.formats.tables import is_delimited
from reticent.queries.casts import from_file
from reticent.queries.fields import Field
from reticent.queries.sources import Source, opened, read_cells
from reticent.queries.values import is_null, places

_CHOICES = {
    "decimal": ("number", ("point", "comma")),
    "dates": ("date", ("day-first", "month-first")),
}
_MENDS = {
    "number": "its 'unit', or read = { decimal = ... } in [data]",
    "date": "read = { dates = ..., years = ... } in [data]",
}
_SAMPLE = 1000


def misfits(source: Source, fields: Sequence[Field]) -> list[Note]:
    """A warning for each column with cells that answers take as NULL, or as not listed."""
    fields = [field for field in fields if field.kind != "text" or field.categories]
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
            fault = f"no {field.kind}. They count as NULL. Check the cells, {mend or 'or the type'}"
        if count := np.count_nonzero(lost & ~is_null(cells)):
            words = f"'{field.name}' has {counted(int(count), 'cell')} with {fault}."
            notes.append(Note(words, "warning"))
    return notes


def with_encoding(source: Source) -> Source:
    """A text file's encoding, where it is not UTF-8."""
    path = source.place
    if source.encoding or source.engine != "file" or not isinstance(path, Path):
        return source
    if not (path.is_file() and is_delimited(path)):
        return source
    data = read_bytes(path)
    name = None if data.isascii() and b"\0" not in data else detect_encoding(data)
    return (
        source if not name or name.lower().startswith("utf-8") else replace(source, encoding=name)
    )


def with_spellings(source: Source, fields: Sequence[Field]) -> tuple[Source, dict[str, str]]:
    """A table file's decimal mark and order of dates, and its columns' units, for a draft."""
    table, settings = read_cells(source)
    if settings.cells:
        return source, {}
    units = {}
    for name in (field.name for field in fields if field.kind == "number"):
        seen = Counter(filter(None, map(unit_of, table[name].stock[:_SAMPLE].to_pylist())))
        if seen:
            units[name] = seen.most_common(1)[0][0]
    fields = [replace(field, unit=units.get(field.name)) for field in fields]

    def fitting(kind: str, **setting: Any) -> int:
        rules = replace(settings, **setting)
        read = (from_file(table[f.name], f, rules) for f in fields if f.kind == kind)
        return sum(int(np.count_nonzero(~is_null(values))) for values in read)

    for key, (kind, choices) in _CHOICES.items():
        if getattr(settings, key) is None:
            counts = {choice: fitting(kind, **{key: choice}) for choice in (None, *choices)}
            best = [choice for choice in counts if counts[choice] == max(counts.values())]
            if len(best) == 1 and best[0]:
                source = replace(source, read=(*source.read, f"{key}={best[0]}"))
    return source, units
