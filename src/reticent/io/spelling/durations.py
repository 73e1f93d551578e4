"""Lengths of time, spelled as a spreadsheet shows them: 36:00:00 is a day and a half."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reticent.io import arrow
from reticent.io.arrow import Texts

_PLACES = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_SPELLING = r"^(?P<sign>-?)(?P<h>\d{1,9}):(?P<m>\d\d):(?P<s>\d\d)(?:\.(?P<part>\d+))?$"


def spell(array: Any) -> Texts:
    """An Arrow array of durations, with blanks for its nulls."""
    places = _PLACES[array.type.unit]
    texts = []
    for ticks in array.cast(pa.int64()).to_pylist():
        seconds, part = divmod(abs(ticks or 0), 10**places)
        fraction = f".{part:0{places}}".rstrip("0") if part else ""
        text = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{fraction}"
        texts.append("" if ticks is None else f"-{text}" if ticks < 0 else text)
    return arrow.from_list(texts)


def parse(texts: Texts, kind: Any) -> Any | None:
    """The durations of that type, or None if some text is none. Nulls stay."""
    parts, places = pc.extract_regex(texts, _SPELLING), _PLACES[kind.unit]
    if parts.null_count > texts.null_count:
        return None
    sign, hours, minutes, seconds, part = (
        each.fill_null(arrow.scalar("")) for each in parts.flatten()
    )
    part = pc.utf8_slice_codeunits(pc.utf8_rpad(part, places, "0"), 0, places)
    ticks = np.zeros(len(texts), np.int64)
    for digits, size in [(hours, 1), (minutes, 60), (seconds, 60), (part, 10**places)]:
        ticks = ticks * size + arrow.to_numpy(arrow.wrap(digits, "0").cast(pa.int64()))
    signed = arrow.from_numpy(np.where(arrow.lengths(sign) > 0, -ticks, ticks))
    return pc.if_else(texts.is_valid(), signed, pa.nulls(1, pa.int64())[0]).cast(kind)
