"""SPSS, Stata and SAS files, as input."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from reticent.core.errors import InputError, import_extra
from reticent.io import frames, layout
from reticent.io.column import Column
from reticent.io.files import read_bytes
from reticent.io.layout import Sheet

READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read(path: Path, extension: str, encoding: str | None) -> Sheet:
    library = import_extra("pyreadstat", "stats")
    reader, data = getattr(library, READERS[extension]), read_bytes(path)
    options = {"encoding": encoding, "output_format": "dict"}
    try:
        facts = reader(io.BytesIO(data), metadataonly=True, **options)[1]
        layout.check_shape(facts.number_rows or 0, facts.number_columns, str(path))
        cells, facts = reader(io.BytesIO(data), **options)
    except (library.ReadstatError, library.PyreadstatError, UnicodeError, OverflowError):
        raise InputError(
            f"{path} is damaged or is not a {extension} file. Export it again or, if it is old, "
            "name its encoding with ``encoding``."
        ) from None
    labels = facts.variable_value_labels
    columns = [_column(name, list(values), labels.get(name, {})) for name, values in cells.items()]
    return Sheet(str(path), columns, np.arange(len(columns[0]) if columns else 0) + 1)


def _column(name: str, values: list[Any], labels: dict[Any, str]) -> Column:
    """Codes give way to their labels only where each has one of its own."""
    present = {value for value in values if value is not None and value == value and value != ""}
    if present and len({labels[code] for code in present if labels.get(code)}) == len(present):
        return Column.from_texts(name, [labels.get(value, "") for value in values])
    column = frames.from_array(name, pa.array(values))
    # These programs store whole numbers as floats too.
    if pa.types.is_floating(column.origin.type):
        column.origin = frames.NUMBERS
    return column
