"""Typed columns in and out: pandas, Polars and Arrow frames, and with them Parquet."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import singledispatch
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reticent.core.errors import InputError, UsageError
from reticent.io import arrow, layout
from reticent.io.arrow import Texts
from reticent.io.codebook import Entry
from reticent.io.column import Column, spell_numbers
from reticent.io.layout import Sheet
from reticent.io.spelling import durations
from reticent.io.spelling.dates import without_midnight
from reticent.io.table import Table

#: A field's note of how many decimals its numbers were padded to, as in 80.0 or 12.50.
_PADDING = b"reticent.decimals"
_NO_TEXT = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffd]")
_TEXT_TYPES = [pa.string(), pa.large_string(), pa.string_view()]
_PLAIN_TYPES = [pa.int64(), pa.float64(), pa.date32(), pa.timestamp("us"), pa.bool_()]


@dataclass(frozen=True)
class Origin:
    """The type that a column came with."""

    type: Any
    #: The order of a categorical column's values, where it has one.
    order: Texts | None = None
    #: A pandas type that Arrow's does not determine, such as nullable integers.
    dtype: Any = None

    @property
    def is_text(self) -> bool:
        return _plain(self.type) in _TEXT_TYPES

    @property
    def plain(self) -> "Origin":
        """Without the categories, which differ from one piece of a table to the next."""
        return Origin(_plain(self.type)) if pa.types.is_dictionary(self.type) else self


#: The origin of cells that are known to be numbers, though of no particular type.
NUMBERS = Origin(pa.null())
#: Lists and objects are read as JSON. Anything may be inside, so they leave only when named.
NESTED = Entry(type="text", role="free text")


def is_spark_frame(frame: Any) -> bool:
    return type(frame).__module__.startswith("pyspark.sql.") and hasattr(frame, "sparkSession")


def read_frame(frame: Any) -> tuple[Sheet, str]:
    """The frame's columns, never its index, and the library that it belongs to."""
    if is_spark_frame(frame):
        raise UsageError(
            "This works in memory, and would collect the Spark DataFrame on the driver. "
            "If that is what you want, pass frame.toArrow()."
        )
    libraries = {kind.__module__.partition(".")[0] for kind in type(frame).__mro__}
    if "pandas" in libraries and hasattr(frame, "columns"):
        layout.check_shape(len(frame), frame.shape[1], "The frame")
        columns = [_from_series(str(name), series) for name, series in frame.items()]
        return Sheet("The frame", columns, np.arange(1, len(frame) + 1)), "pandas"
    if "polars" in libraries and hasattr(frame, "lazy"):
        return read_arrow(frame.lazy().collect().to_arrow(), "The frame"), "polars"
    try:
        table = pa.table(frame)
    except (TypeError, ValueError, pa.ArrowException):
        raise UsageError(
            f"A table is a path or a pandas, Polars or Arrow frame, not {type(frame).__name__}."
        ) from None
    return read_arrow(table, "The frame"), "pyarrow"


def read_arrow(table: Any, source: str, schema: Any = None) -> Sheet:
    """``schema`` has the true types, where texts were read as codes."""
    layout.check_shape(table.num_rows, table.num_columns, source)
    columns = []
    for field, array in zip(schema or table.schema, table.columns, strict=True):
        # pandas stores its index as columns. One with no name is only the source's row numbers.
        if not field.name.startswith("__index_level_"):
            columns.append(from_array(field.name, array, _padding(field)))
            if field.type != array.type:
                columns[-1].origin = Origin(field.type)
    return Sheet(source, columns, np.arange(1, table.num_rows + 1))


def _padding(field: Any) -> int:
    padding = (field.metadata or {}).get(_PADDING, b"")[:2]
    return int(padding) if padding.isdigit() else 0


def spell_field(field: Any, array: Any) -> Texts:
    """Some of a field's values, as texts."""
    return pad(_spell(field.name, array), _padding(field))


def _from_series(name: str, series: Any) -> Column:
    try:
        array = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        cells = zip(series, series.isna(), strict=True)
        return Column.from_texts(name, ["" if gone else str(cell) for cell, gone in cells])
    if isinstance(_plain(array.type), pa.BaseExtensionType):
        # Periods and intervals, such as the bands of pandas.cut, are known by their labels.
        return _from_series(name, series.astype("string"))
    column = from_array(name, array)
    if not pa.types.is_dictionary(array.type):
        column.origin = replace(column.origin, dtype=series.dtype)
    return column


def _plain(kind: Any) -> Any:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def from_array(name: str, array: Any, padding: int = 0) -> Column:
    origin = Origin(array.type)
    if pa.types.is_nested(array.type):
        return Column(name, _spell(name, array), None, Origin(arrow.TEXT)).described(NESTED)
    if array.type in _TEXT_TYPES:
        array = array.cast(arrow.TEXT)
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    if pa.types.is_dictionary(array.type):
        origin = replace(origin, order=_spell(name, array.dictionary))
    elif not pa.types.is_floating(array.type) and _repeats(array):
        array = array.dictionary_encode()
    else:
        return Column(name, pad(_spell(name, array), padding), None, origin)
    texts = pa.concat_arrays([_spell(name, array.dictionary), arrow.from_list([""])])
    blank = arrow.from_numpy(np.array([len(texts) - 1], np.int32))[0]
    picks = arrow.to_numpy(array.indices.cast(pa.int32()).fill_null(blank))
    return Column.from_picks(name, texts, picks, origin)


def _repeats(array: Any) -> bool:
    try:
        return 2 * len(array[:2000].unique()) < len(array[:2000]) and array.type != pa.null()
    except pa.ArrowNotImplementedError:
        return False


def _spell(name: str, array: Any) -> Texts:
    blank = arrow.scalar("")
    if pa.types.is_floating(array.type):
        floats = array if array.type == pa.float64() else array.cast(pa.float32())
        nan = arrow.from_numpy(np.array([np.nan]))[0].cast(floats.type)
        return spell_numbers(arrow.to_numpy(floats.fill_null(nan)))
    if pa.types.is_duration(array.type):
        return durations.spell(array)
    if pa.types.is_nested(array.type):
        return arrow.from_list(["" if v is None else as_json(v, str) for v in array.to_pylist()])
    if pa.types.is_decimal(array.type):
        return _without_exponents(array.cast(arrow.TEXT).fill_null(blank))
    if _is_binary(array.type):
        return arrow.from_list(list(map(_spell_bytes, array.to_pylist())))
    if isinstance(array.type, pa.UuidType):
        return arrow.from_list([str(value or "") for value in array.to_pylist()])
    if (texts := arrow.try_cast(array, arrow.TEXT)) is None:
        raise InputError(
            f"Column '{name}' holds {array.type}, and a cell must be one number, date or text. "
            "Convert the column, or leave it out of the table."
        )
    texts = texts.fill_null(blank)
    if pa.types.is_timestamp(array.type) or pa.types.is_time(array.type):
        texts = pc.replace_substring_regex(texts, r"\.0+($|[-+Z])", r"\1")
        # A zone's midnight is not UTC's, so other rows must not decide whether it is a day.
        return texts if getattr(array.type, "tz", None) else without_midnight(texts)
    return texts


def _without_exponents(texts: Texts) -> Texts:
    """Arrow writes a decimal's zero as 0E-10."""
    small = arrow.to_numpy(pc.match_substring(texts, "E"))
    plain = [f"{Decimal(text):f}" for text in arrow.select(texts, small).to_pylist()]
    return arrow.put(texts, small, arrow.from_list(plain))


def _is_binary(kind: Any) -> bool:
    return kind in (
        pa.binary(),
        pa.large_binary(),
        pa.binary_view(),
    ) or pa.types.is_fixed_size_binary(kind)


def _spell_bytes(cell: bytes | None) -> str:
    """Older files hold their texts as bytes. What is no text is written as PostgreSQL would."""
    text = (cell or b"").decode(errors="replace")
    return f"\\x{(cell or b'').hex()}" if _NO_TEXT.search(text) else text


def as_json(value: Any, plain: Callable[[Any], Any]) -> str:
    return json.dumps(value, ensure_ascii=False, default=plain)


def _is_moment(column: Column) -> bool:
    return bool(column.origin and pa.types.is_timestamp(column.origin.type))


def with_midnight(column: Column) -> Column:
    """A piece of a column of times, which cannot tell whether the other pieces hold only dates."""
    if not _is_moment(column) or arrow.holds_any(column.stock, ":"):
        return column
    return column.respelled(lambda texts: pc.replace_substring_regex(texts, "(.)$", r"\1 00:00:00"))


def as_dates(column: Column) -> Column:
    """Such pieces together: dates, if all their times are midnight."""
    return column.respelled(without_midnight) if _is_moment(column) else column


def pad(texts: Texts, decimals: int) -> Texts:
    """Numbers with zeros added, up to so many decimals."""
    if decimals:
        texts = pc.replace_substring_regex(texts, r"^(-?\d+)$", r"\1.")
        texts = pc.replace_substring_regex(texts, r"(\.\d*)$", r"\1" + "0" * decimals)
        texts = pc.replace_substring_regex(texts, rf"(\.\d{{{decimals}}}\d*?)0*$", r"\1")
    return texts


def typed(column: Column) -> tuple[Any, int]:
    """The column's stock in the type that it came with or plainly has, and its padding."""
    return next(typings(column))


def typings(column: Column) -> Iterator[tuple[Any, int]]:
    """The stock in each type that fits it, the best first, and last as text.

    A type fits only if it gives the same texts back, so that no two cells become one.
    """
    texts = with_nulls(column.stock)
    origin = column.origin and _plain(column.origin.type)
    if column.origin and column.origin.is_text:
        yield texts.cast(pa.string() if origin == pa.string() else arrow.TEXT), 0
        return
    for kind in [origin, *_PLAIN_TYPES] if column.origin else _PLAIN_TYPES:
        values = cast_texts(texts, kind)
        if values is None or (kind is not origin and values.null_count == len(values)):
            continue
        spelled = _spell(column.name, values)
        is_zoned = getattr(kind, "tz", None)
        if spelled.equals(column.stock) or (
            is_zoned and without_midnight(spelled).equals(column.stock)
        ):
            yield values, 0
        elif kind == pa.float64():
            padding = _least_decimals(column.stock)
            if padding and pad(spelled, padding).equals(column.stock):
                yield values, padding
    yield texts, 0


def with_nulls(texts: Texts) -> Any:
    blank = arrow.from_numpy(arrow.lengths(texts) == 0)
    return pc.if_else(blank, pa.nulls(1, arrow.TEXT)[0], texts)


def typed_field(name: str, kind: Any, padding: int) -> Any:
    return pa.field(name, kind, metadata={_PADDING: str(padding)} if padding else None)


def cast_texts(texts: Texts, kind: Any) -> Any | None:
    if pa.types.is_duration(kind):
        return durations.parse(texts, kind)
    if getattr(kind, "tz", None) and (days := arrow.try_cast(texts, pa.date32())) is not None:
        midnights = days.cast(pa.timestamp(kind.unit))
        return pc.assume_timezone(midnights, kind.tz, ambiguous="earliest", nonexistent="latest")
    return arrow.try_cast(texts, kind)


def _least_decimals(texts: Texts) -> int:
    present = arrow.select(texts, arrow.lengths(texts) > 0)
    points = arrow.to_numpy(pc.find_substring(present, "."))
    return int(np.where(points < 0, 0, arrow.lengths(present) - points - 1).min(initial=30))


def to_arrow(table: Table) -> Any:
    arrays, fields = [], []
    for column in table.columns:
        values, padding = typed(column)
        if column.picks is not None:
            values = values.take(arrow.from_numpy(column.picks))
        if column.origin and column.origin.order is not None:
            values = _categorical(column, values)
        arrays.append(values)
        fields.append(typed_field(column.name, values.type, padding))
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields))


def _categorical(column: Column, values: Any) -> Any:
    """Only the categories that some row holds: the others may be a removed person's."""
    cells = column.cells()
    held = pa.concat_arrays([column.origin.order, column.dictionary]).unique()
    held = held.filter(pc.is_in(held, column.dictionary))
    held = arrow.select(held, arrow.lengths(held) > 0)
    categories = values.take(pc.index_in(held, cells))
    codes = pc.index_in(cells, held)
    return pa.DictionaryArray.from_arrays(codes, categories, ordered=column.origin.type.ordered)


@singledispatch
def to_frame(table: Table) -> Any:
    """The table as the kind of frame that went in. Blanks are nulls."""
    result = to_arrow(table)
    if table.frame == "polars":
        import polars

        return polars.from_arrow(result)
    if table.frame != "pandas":
        return result
    import pandas

    pairs = zip(table.columns, result.columns, strict=True)
    return pandas.DataFrame({column.name: _series(array, column.origin) for column, array in pairs})


def _series(array: Any, origin: Origin | None) -> Any:
    import pandas

    dtype = origin.dtype if origin and origin.type == array.type else None
    # NumPy's integers and truth values have no way to be missing.
    if array.null_count and (pa.types.is_integer(array.type) or array.type == pa.bool_()):
        nullable = pandas.array(np.zeros(0, array.type.to_pandas_dtype())).dtype
        kept = nullable if dtype is None or isinstance(dtype, np.dtype) else dtype
        return array.to_pandas(types_mapper=lambda _: nullable).astype(kept)
    values = array.to_pandas()
    return values if dtype is None else values.astype(dtype)
