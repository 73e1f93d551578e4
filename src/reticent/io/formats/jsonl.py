"""JSON Lines: one object a line. One array of such objects is read too."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from reticent.core.errors import InputError
from reticent.io import arrow, frames, layout
from reticent.io.column import Column
from reticent.io.files import read_utf8
from reticent.io.layout import Sheet
from reticent.io.lines import join_rows
from reticent.io.spelling import numerals
from reticent.io.table import Table

_BATCH_ROWS = 20_000
_NUMBER = r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?"
# Numbers stay as spelled, so that none loses digits; as bytes, they differ from texts.
_DECODER = json.JSONDecoder(
    parse_float=str.encode, parse_int=str.encode, parse_constant=lambda _: None
)
_WORDS = {None: "", True: "true", False: "false"}


def read(path: Path, encoding: str | None) -> Sheet:
    lines: list[int] = []
    parts: dict[str, list[Any]] = {}
    with_texts, nested = set(), set()
    #: The rows that hold a number with a point, by column.
    typed: dict[str, list[int]] = {}
    data, notes = read_utf8(path, encoding)
    is_array = bool(re.match(rb"\s*\[", data))
    unit = "record" if is_array else "line"
    records = _records(data, is_array, f"{path}, {unit}")
    while batch := list(islice(records, _BATCH_ROWS)):
        numbers, objects = zip(*batch, strict=True)
        new = [name for name in dict.fromkeys(chain.from_iterable(objects)) if name not in parts]
        layout.check_shape(len(lines) + len(batch), len(parts) + len(new), str(path))
        parts.update({name: [arrow.from_list([""] * len(lines))] for name in new})
        first = len(lines)
        lines += numbers
        for name, part in parts.items():
            cells = [record.get(name) for record in objects]
            kinds = set(map(type, cells))
            if kinds & {list, dict}:
                nested.add(name)
                cells = [
                    frames.as_json(c, json.loads) if type(c) in (list, dict) else c for c in cells
                ]
                kinds.add(str)
            if str in kinds:
                with_texts.add(name)
            if bytes in kinds:
                typed.setdefault(name, []).extend(
                    first + n for n, c in enumerate(cells) if type(c) is bytes and b"." in c
                )
            if kinds != {str}:
                cells = [c.decode() if type(c) is bytes else _WORDS.get(c, c) for c in cells]
            part.append(arrow.from_list(cells))
    columns = [
        Column(name, _mixed(pa.concat_arrays(part), typed.get(name, [])), None)
        if name in with_texts
        else Column(name, pa.concat_arrays(part), None, frames.NUMBERS)
        for name, part in parts.items()
    ]
    columns = [c.described(frames.NESTED) if c.name in nested else c for c in columns]
    return Sheet(str(path), columns, np.array(lines, np.int32), unit, notes)


def _mixed(texts: Any, typed_rows: list[int]) -> Any:
    return numerals.unmistakable(texts, np.isin(np.arange(len(texts)), typed_rows))


def _records(data: bytes, is_array: bool, where: str) -> Iterator[tuple[int, dict[str, Any]]]:
    records: Iterable[tuple[int, Any]]
    if is_array:
        records = enumerate(_decode(data.decode()) or [None], 1)
    else:
        lines = enumerate(io.TextIOWrapper(io.BytesIO(data), "utf-8"), 1)
        records = ((number, _decode(line)) for number, line in lines if not line.isspace())
    for number, record in records:
        if not isinstance(record, dict):
            raise InputError(
                f"{where} {number} is not a JSON object. JSON Lines has one object a line."
            )
        yield number, record


def _decode(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        return None


def write(table: Table, file: BinaryIO) -> None:
    columns = []
    for n, column in enumerate(table.columns):
        key = ("," if n else "{") + json.dumps(column.name, ensure_ascii=False) + ":"
        end = "}\n" if n == len(table.columns) - 1 else ""
        columns.append(Column(column.name, arrow.wrap(_tokens(column), key, end), column.picks))
    for lines in join_rows(columns):
        file.write(arrow.utf8_of(lines)[0].data)


def _tokens(column: Column) -> Any:
    blank = arrow.lengths(column.stock) == 0
    is_text = column.origin and column.origin.is_text
    bare = _NUMBER if column.kind == "number" else "true|false"
    if is_text or not (blank | arrow.matches(column.stock, bare)).all():
        spell = json.JSONEncoder(ensure_ascii=False).encode
        return arrow.from_list(
            [spell(text) if text else "null" for text in column.stock.to_pylist()]
        )
    return arrow.put(column.stock, blank, arrow.from_list(["null"] * int(blank.sum())))
