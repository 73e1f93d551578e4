"""A column's values as queries see them: floats with NaN for NULL, or coded texts.

Dates are days since 1970 in UTC, and truth values are 0 and 1.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reticent.core.arrays import Array, Bools, Floats, Ints
from reticent.io import arrow
from reticent.io.arrow import Texts
from reticent.io.column import encode

Kind = Literal["number", "date", "text", "boolean"]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
#: The first and last days that have a four-digit year.
CALENDAR = (-719162, 2932896)


@dataclass(frozen=True)
class Words:
    """Row ``i`` holds ``texts[codes[i]]``, or NULL for -1. Texts may repeat or go unused."""

    texts: Texts
    codes: Ints

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Words":
        return Words(self.texts, self.codes[rows])

    def spread(self, of_texts: Array, null: Any) -> Array:
        """Give each row what is known of its text."""
        return np.append(of_texts, null)[self.codes]

    def among(self, other: "Words") -> Ints:
        """Each row's code in the other's texts, which are distinct; or -1."""
        if self.texts is other.texts:
            return self.codes.astype(np.int64)
        return self.spread(find(self.texts, other.texts), -1)

    def joined(self, other: "Words") -> tuple[Texts, Ints, Ints]:
        """One list of texts, and both sides' codes in it."""
        shifted = np.where(other.codes < 0, -1, other.codes + len(self.texts))
        return pa.concat_arrays([self.texts, other.texts]), self.codes, shifted

    @classmethod
    def either(cls, chosen: Bools, then: "Words", otherwise: "Words") -> "Words":
        texts, first, second = then.joined(otherwise)
        return cls(texts, np.where(chosen, first, second))

    def in_order(self) -> "Words":
        """The same rows, with distinct texts in the order of their code points."""
        texts, places = encode(self.texts, None)
        return Words(texts, self.spread(places, -1))


Values: TypeAlias = Floats | Words


def is_null(values: Values) -> Bools:
    return values.codes < 0 if isinstance(values, Words) else np.isnan(values)


def appended(first: Any, second: Any) -> Values:
    """The rows of both. Texts come out distinct."""
    if not isinstance(first, Words):
        return np.concatenate([first, second])
    texts, *codes = first.joined(second)
    return Words(texts, np.concatenate(codes)).in_order()


def from_list(items: Sequence[Any], kind: str) -> Values:
    """None is NULL."""
    if kind != "text":
        return np.array(items, np.float64)
    codes = np.array([-1 if item is None else n for n, item in enumerate(items)], np.int64)
    return Words(arrow.from_list([item or "" for item in items]), codes)


def to_list(values: Values) -> list[Any]:
    if not isinstance(values, Words):
        # Adding zero takes the sign off a negative zero, which one person may hold.
        return [number + 0 if math.isfinite(number) else None for number in values.tolist()]
    texts = iter(values.texts.take(arrow.from_numpy(values.codes[values.codes >= 0])).to_pylist())
    return [next(texts) if code >= 0 else None for code in values.codes.tolist()]


def places(values: Values, listed: Sequence[Any]) -> Ints:
    """Where each row's value stands in a list, or -1."""
    if not listed:
        return np.full(len(values), -1)
    if isinstance(values, Words):
        return values.spread(find(values.texts, arrow.from_list(listed)), -1)
    if listed[0] % 1 == 0 and (np.diff(listed) == 1).all():
        held = (values >= listed[0]) & (values <= listed[-1]) & (values == np.floor(values))
        return np.where(held, values - listed[0], -1).astype(np.int64)
    order = np.argsort(listed)
    ordered = np.array(listed, np.float64)[order]
    nearest = np.searchsorted(ordered, values).clip(max=len(order) - 1)
    return np.where(ordered[nearest] == values, order[nearest], -1)


def find(texts: Texts, among: Texts) -> Ints:
    return codes_of(pc.index_in(texts, among))


def codes_of(indices: Any) -> Ints:
    """Arrow's indices, with -1 for null."""
    null = arrow.from_numpy(np.array([-1]))[0]
    return arrow.to_numpy(indices.cast(null.type).fill_null(null))


def ranks(values: Values) -> Ints:
    """Whole numbers in the order of the values, with NULL last."""
    if isinstance(values, Words):
        codes = values.in_order().codes
        return np.where(codes < 0, len(values.texts), codes)
    return np.searchsorted(np.unique(values), values)


def digest(values: Array | Words) -> str:
    parts = [values.codes, *arrow.utf8_of(values.texts)] if isinstance(values, Words) else [values]
    found = hashlib.sha256()
    for part in parts:
        found.update(np.ascontiguousarray(part).data)
    return found.hexdigest()


def days_of(text: str) -> float:
    """An ISO 8601 date or time, or else NaN."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return math.nan
    since = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH
    return since.days + (since - timedelta(since.days)) / timedelta(1)


def shown(value: Any, kind: str) -> Any:
    """A value for JSON."""
    if value is None or kind == "text":
        return value
    if kind == "boolean":
        return bool(value)
    if kind != "date":
        return int(value) if value % 1 == 0 and abs(value) < 2**53 else value
    if not CALENDAR[0] <= value <= CALENDAR[1]:
        return None
    moment = _EPOCH.replace(tzinfo=None) + timedelta(milliseconds=round(value * 86_400_000))
    return moment.isoformat(" ").removesuffix(" 00:00:00")
