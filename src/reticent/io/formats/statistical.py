"""SPSS, Stata and SAS files, as input."""

import io
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from reticent.core.errors import InputError, import_extra
from reticent.io import frames, layout
from reticent.io.codebook import Entry
from reticent.io.column import Column
from reticent.io.files import read_bytes
from reticent.io.formats import labelled
from reticent.io.layout import Sheet

READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
#: Stata counts weeks, months, quarters and half-years from 1960.
_PERIOD = re.compile(r"%-?t([wmqh])")
_MONTHS_IN = {"m": 1, "q": 3, "h": 6}


def read(path: Path, extension: str, encoding: str | None) -> Sheet:
    library = import_extra("pyreadstat", "stats")
    reader, data = getattr(library, READERS[extension]), read_bytes(path)
    options: dict[str, Any] = {"encoding": encoding, "output_format": "dict"}
    if READERS[extension] == "read_sav":
        options["user_missing"] = True
    try:
        facts = reader(io.BytesIO(data), metadataonly=True, **options)[1]
        layout.check_shape(facts.number_rows or 0, facts.number_columns, str(path))
        cells, facts = reader(io.BytesIO(data), **options)
    except (library.ReadstatError, library.PyreadstatError, UnicodeError, OverflowError):
        raise InputError(
            f"{path} is damaged or is not a {extension} file. Export it again or, if it is old, "
            "name its encoding with ``encoding``."
        ) from None
    columns = [_column(name, list(values), facts) for name, values in cells.items()]
    if facts.file_label == labelled.FILE_LABEL:
        columns = list(map(_with_full_name, columns))
    return Sheet(str(path), columns, np.arange(len(columns[0]) if columns else 0) + 1)


def _column(name: str, values: list[Any], facts: Any) -> Column:
    """Its codes, with the labels and missing codes that the file declares as its entry."""
    array = pa.array(values)
    # Stata's 0.1 has 32 bits, and would be 0.10000000149 with 64.
    if facts.readstat_variable_types.get(name) == "float" and array.type == pa.float64():
        array = array.cast(pa.float32())
    period = _PERIOD.match(facts.original_variable_types.get(name) or "")
    if period and array.type != pa.null() and not pa.types.is_string(array.type):
        array = _first_days(array, period[1])
    column = frames.from_array(name, array)
    # These programs store whole numbers as floats too.
    if pa.types.is_floating(column.origin.type):
        column.origin = frames.NUMBERS
    ranges = [(_spelled(r["lo"]), _spelled(r["hi"])) for r in facts.missing_ranges.get(name, ())]
    missing = tuple(low if low == high else f"{low}:{high}" for low, high in ranges)
    labels = {_spelled(c): label for c, label in facts.variable_value_labels.get(name, {}).items()}
    if len(set(labels.values())) < len(labels):
        # Two codes with one label must stay apart.
        shared = {label for label, count in Counter(labels.values()).items() if count > 1}
        labels = {c: f"{label} ({c})" if label in shared else label for c, label in labels.items()}
    label = facts.column_names_to_labels.get(name)
    return column.described(Entry(label=label, missing=missing or None, labels=labels or None))


def _with_full_name(column: Column) -> Column:
    label = column.entry.label
    return (
        column.renamed(label) if label and labelled.allowed_name(label) == column.name else column
    )


def _first_days(counts: Any, period: str) -> Any:
    numbers = counts.cast(pa.float64()).to_numpy(zero_copy_only=False)
    whole = np.floor(np.nan_to_num(numbers).clip(-20_000, 15_000)).astype(np.int64)
    if period == "w":
        # Every year has 52, and the first starts on 1 January.
        days = (np.datetime64("1960") + whole // 52).astype("datetime64[D]") + whole % 52 * 7
    else:
        days = (np.datetime64("1960-01") + whole * _MONTHS_IN[period]).astype("datetime64[D]")
    return pa.array(days, mask=np.isnan(numbers))


def _spelled(code: Any) -> str:
    return code.strip() if isinstance(code, str) else repr(float(code)).removesuffix(".0")
