"""Stand-ins for identifiers that are stable under a key: pseudonyms, and shifted dates."""

import numpy as np

from reticent.core.errors import UsageError
from reticent.formats import arrow
from reticent.formats.table import Column
from reticent.privacy.keyed import PLACEHOLDER_DATE, day_shift, pseudonym
from reticent.tables.people import identity


def pseudonyms(column: Column, key: bytes) -> Column:
    """The same value gets the same pseudonym in any column of any file. Blanks stay blank."""
    column = identity(column)
    texts = [
        "" if gone else pseudonym(key, value)
        for value, gone in zip(column.values, column.missing.tolist(), strict=True)
    ]
    return Column.from_codes(column.name, texts, column.codes)


def shifted_dates(column: Column, person: Column, key: bytes, most: int) -> Column:
    """Move each person's dates by their own whole number of days, never 0 and at most ``most``."""
    if column.kind != "date" and not column.missing.all():
        raise UsageError(f"--shift-dates: {column.name} holds values that are not dates.")
    person = identity(person)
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
