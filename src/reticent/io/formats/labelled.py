"""Write SPSS and Stata files, whose columns keep the labels that they came with."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from reticent.core.errors import UsageError, import_extra
from reticent.io import arrow, frames
from reticent.io.codebook import Entry
from reticent.io.column import Column
from reticent.io.table import Table

WRITERS = {".sav": "write_sav", ".dta": "write_dta"}
#: Marks a file in which a column's label may be its name, where these programs allow no such name.
FILE_LABEL = "Written by Reticent"

#: The lower of the two programs' limits, in bytes.
_LONGEST_NAME, _LONGEST_LABEL, _LONGEST_VALUE_LABEL, _LONGEST_TEXT = 32, 80, 120, 32_767
_RESERVED = re.compile(
    r"(?i)all|and|by|eq|ge|gt|le|lt|ne|not|or|to|with|byte|double|float|if|in|int|long|using|"
    r"str\d+|strl"
)
_WHOLE_CODE = re.compile(r"0|-?[1-9]\d{0,8}")


def with_labels_of(table: Table, original: Table) -> Table:
    """A release's columns, each with the label and value labels of its namesake."""
    entries = {c.name: Entry(label=c.entry.label, labels=c.entry.labels) for c in original.columns}
    return table.with_columns(
        [c.described(c.entry.over(entries.get(c.name, Entry()))) for c in table.columns]
    )


def allowed_name(name: str) -> str:
    plain = re.sub(r"\W", "_", name, flags=re.ASCII)
    needs_letter = not plain[:1].isalpha() or _RESERVED.fullmatch(plain)
    return (f"v_{plain}" if needs_letter else plain)[:_LONGEST_NAME]


def write(table: Table, path: Path) -> None:
    library, pandas = (import_extra(module, "stats") for module in ("pyreadstat", "pandas"))
    names = _names(table.names, path)
    cells, labels, value_labels = {}, {}, {}
    for name, column in zip(names, table.columns, strict=True):
        cells[name], words = _cells(column, path)
        label = column.entry.label if name == column.name else column.name
        labels[name] = (label or "").encode()[:_LONGEST_LABEL].decode(errors="ignore")
        if words:
            value_labels[name] = words
    writer = getattr(library, WRITERS[path.suffix.lower()])
    try:
        writer(
            pandas.DataFrame(cells),
            str(path),
            file_label=FILE_LABEL,
            column_labels=labels,
            variable_value_labels=value_labels,
        )
    except (library.ReadstatError, library.PyreadstatError):
        raise UsageError(
            f"The table could not be written as {path.suffix}. Check the free space, or write .csv."
        ) from None


def _names(given: Sequence[str], path: Path) -> list[str]:
    names: dict[str, str] = {}
    for name in given:
        short = allowed_name(name)
        if short.lower() in names or len(name.encode()) > _LONGEST_LABEL:
            raise UsageError(
                f"A {path.suffix} file cannot name the column '{name}', or tell it from another. "
                f"Give it a name of up to {_LONGEST_NAME} letters and digits, or write .csv."
            )
        names[short.lower()] = short
    return list(names.values())


def _cells(column: Column, path: Path) -> tuple[Any, dict[int, str]]:
    """Each row's value, and the label of each code if they are codes."""
    column = column.coded
    if codes := _codes(column):
        numbers = np.array([codes.get(value, np.nan) for value in column.values], float)
        return column.for_rows(numbers), {code: value for value, code in codes.items()}
    # Numbers and dates have one way to be missing.
    known = column.respelled(lambda texts: arrow.blanked(texts, column.stock_blank))
    values = frames.typed(known)[0]
    if known.kind == "number" and not frames.Origin(values.type).is_text:
        return known.numbers, _named_numbers(known)
    if values.type == pa.date32():
        return known.for_rows(np.array(values.to_pylist(), object)), {}
    if arrow.lengths(column.stock).max(initial=0) > _LONGEST_TEXT:
        raise UsageError(f"'{column.name}' has a cell too long for {path.suffix}. Write .csv.")
    return np.array(column.texts(), object), {}


def _whole_labels(column: Column) -> dict[int, str]:
    labels = (column.entry.labels or {}).items()
    return {int(code): label for code, label in labels if _WHOLE_CODE.fullmatch(code)}


def _codes(column: Column) -> dict[str, int]:
    """A label gets its code back, and a set of labels a new one.

    Only the labels that some row holds are written: another may be a removed person's.
    """
    known = {label: code for code, label in _whole_labels(column).items()}
    values = [value for value in column.values if value]
    if (
        not known
        or column.kind != "text"
        or any(len(v.encode()) > _LONGEST_VALUE_LABEL for v in values)
    ):
        return {}
    if not any(value in known or value[0] in "{*" for value in values):
        return {}
    new = iter(range(max(known.values()) + 1, 2**31))
    return {value: known[value] if value in known else next(new) for value in values}


def _named_numbers(column: Column) -> dict[int, str]:
    """The named ends of a scale, unless the labels alone would be read back in its place."""
    labels, held = _whole_labels(column), set(column.value_numbers[~column.missing].tolist())
    named = {code: label for code, label in labels.items() if code in held}
    return named if len(named) < len(held) else {}
