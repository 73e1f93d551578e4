"""Stand-ins for identifiers: pseudonyms, shifted dates, and days from an index date."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from reticent.core.errors import UsageError
from reticent.io import arrow
from reticent.io.table import Column
from reticent.privacy.keyed import PLACEHOLDER_DATE, day_shift, pseudonym
from reticent.privacy.people import identity

_OFFSET = r"([T ][\d:.]+)(?:Z|[-+][\d:]+)$"


def pseudonyms(column: Column, key: bytes) -> Column:
    """The same value gets the same pseudonym in any column of any file. Blanks stay blank."""
    column = identity(column)
    texts = [
        "" if gone else pseudonym(key, value)
        for value, gone in zip(column.values, column.blank.tolist(), strict=True)
    ]
    return Column.from_codes(column.name, texts, column.codes)


def clock_times(column: Column) -> Column:
    """Times as the local clock showed them, without their offsets from UTC.

    An offset changes on a day that everyone knows, so beside a shifted date it shows the shift.
    Converting to UTC would show it too, as a jump in the hour of a regular appointment.
    """
    if column.origin and getattr(column.origin.type, "tz", None) == "UTC":
        return column
    return column.respelled(lambda texts: pc.replace_substring_regex(texts, _OFFSET, r"\1"))


def shifted_dates(column: Column, person: Column, key: bytes, most: int) -> Column:
    """Move each person's dates by their own whole number of days, never 0 and at most ``most``."""
    if column.kind != "date" and not column.missing.all():
        raise UsageError(f"``shift_dates``: {column.name} holds values that are not dates.")
    # A stray may be a mistyped date, which would leave unshifted.
    column, person = clock_times(column.without_strays()), identity(person)
    days = np.array([day_shift(key, who, most) for who in person.values])
    present = ~(column.missing | arrow.matches(column.dictionary, PLACEHOLDER_DATE))[column.codes]
    moved = np.floor(np.nan_to_num(column.numbers)).astype(np.int64) + days[person.codes]
    dates = moved.astype("datetime64[D]").astype(str).tolist()
    texts = [
        date + text[len("2000-01-01") :] if known else text
        for date, text, known in zip(dates, column.texts(), present.tolist(), strict=True)
    ]
    shifted = Column.from_texts(column.name, texts)
    shifted.origin = column.origin
    return shifted


def days_from_index(columns: Sequence[Column], person: Column) -> dict[str, Column]:
    """Each date as the days since its person's earliest in any of these columns.

    A placeholder, such as 9999-12-31, becomes blank, since it would give that date away.
    """
    person = identity(person)
    index, days = np.full(len(person.dictionary), np.nan), {}
    for column in columns:
        if column.kind != "date" and not column.missing.all():
            raise UsageError(f"``relative_dates``: {column.name} holds values that are not dates.")
        column = clock_times(column)
        unreal = arrow.matches(column.dictionary, PLACEHOLDER_DATE)[column.codes]
        unknown = unreal | person.blank[person.codes]
        days[column.name] = np.where(unknown, np.nan, np.floor(column.numbers))
        np.fmin.at(index, person.codes, days[column.name])
    return {name: Column.from_numbers(name, days[name] - index[person.codes]) for name in days}
