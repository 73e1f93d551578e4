"""Between Arrow, NumPy and lists, by buffers: Arrow's own conversions import pandas if present."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reticent.core.arrays import Array, Bools, Ints
from reticent.core.errors import InputError

#: An Arrow array of ``TEXT`` with no nulls.
Texts: TypeAlias = Any
TEXT = pa.large_string()


def from_list(texts: Sequence[str]) -> Texts:
    try:
        data = "".join(texts).encode()
    except UnicodeEncodeError:
        raise InputError("A cell holds half a Unicode character. Export the data again.") from None
    sizes = map(len, texts if data.isascii() else map(str.encode, texts))
    ends = np.zeros(len(texts) + 1, np.int64)
    np.cumsum(np.fromiter(sizes, np.int64, len(texts)), out=ends[1:])
    return pa.Array.from_buffers(TEXT, len(texts), [None, pa.py_buffer(ends), pa.py_buffer(data)])


def scalar(text: str) -> Any:
    return from_list([text])[0]


def from_numpy(array: Array) -> Any:
    packed = np.packbits(array, bitorder="little") if array.dtype == bool else array
    buffers = [None, pa.py_buffer(np.ascontiguousarray(packed))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(array.dtype), len(array), buffers)


def to_numpy(array: Any) -> Array:
    """A read-only view of numbers or truth values with no nulls."""
    if array.type == pa.bool_():
        return to_numpy(array.cast(pa.uint8())).view(bool)
    return np.from_dlpack(array)


def utf8_of(texts: Texts) -> tuple[Array, Ints]:
    """All the texts' bytes end to end, and where each starts, with the last one's end."""
    if not len(texts):
        return np.zeros(0, np.uint8), np.zeros(1, np.int64)
    _, offsets, data = texts.buffers()
    starts = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset)
    held = np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]]
    return held, starts - starts[0] if starts[0] else starts


def lengths(texts: Texts) -> Ints:
    return to_numpy(pc.binary_length(texts))


def holds_any(texts: Texts, characters: str) -> bool:
    """Whether some text holds one of these ASCII characters. Far quicker than a pattern."""
    data = utf8_of(texts)[0].tobytes()
    return any(byte in data for byte in characters.encode())


def contains(texts: Texts, part: str) -> Bools:
    return to_numpy(pc.match_substring(texts, part))


def starts_with(texts: Texts, characters: str) -> Bools:
    """Which texts start with one of these ASCII characters."""
    return _has_at_edge(texts, characters, last=False)


def ends_with(texts: Texts, characters: str) -> Bools:
    return _has_at_edge(texts, characters, last=True)


def _has_at_edge(texts: Texts, characters: str, *, last: bool) -> Bools:
    data, starts = utf8_of(texts)
    places = starts[1:] - 1 if last else starts[:-1]
    wanted = np.zeros(256, bool)
    wanted[list(characters.encode())] = len(data) > 0
    edges = data.take(places, mode="clip") if len(data) else starts[:-1]
    found: Bools = wanted.take(edges) & (starts[1:] > starts[:-1])
    return found


def matches(texts: Texts, pattern: str, among: Bools | None = None) -> Bools:
    """Which texts match as a whole. Only those ``among`` are tried."""
    if among is None:
        return to_numpy(pc.match_substring_regex(texts, f"^(?:{pattern})$"))
    found = np.zeros(len(texts), bool)
    if among.any():
        found[among] = matches(select(texts, among), pattern)
    return found


def select(texts: Texts, chosen: Bools) -> Texts:
    return texts if chosen.all() else texts.filter(from_numpy(chosen))


def put(texts: Texts, chosen: Bools, others: Texts) -> Texts:
    """The texts, with the chosen ones replaced by ``others`` in order."""
    return pc.replace_with_mask(texts, from_numpy(chosen), others) if len(others) else texts


def blanked(texts: Texts, chosen: Bools) -> Texts:
    return pc.if_else(from_numpy(chosen), scalar(""), texts) if chosen.any() else texts


def is_in(texts: Texts, listed: Iterable[str]) -> Bools:
    return to_numpy(pc.is_in(texts, from_list(list(listed))))


def wrap(texts: Texts, before: str, after: str = "") -> Texts:
    return pc.binary_join_element_wise(scalar(before), texts, scalar(after), scalar(""))


def try_cast(array: Any, to: Any) -> Any | None:
    """The array in another type, or None where some value does not fit."""
    try:
        # A cast goes on past its first failure, slowly, so a few values go ahead.
        array[:32].cast(to)
        return array.cast(to)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
