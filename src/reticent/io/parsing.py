"""What a canonically spelled text stands for: no value, a number, or a date."""

from collections.abc import Collection
from string import ascii_lowercase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reticent.core.arrays import Bools, Floats
from reticent.io import arrow
from reticent.io.arrow import Texts

_FAILED_FORMULAS = ["#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"]
_FROM_DATABASES = ["null", "\\n", "(null)", "<null>", "[null]"]
_FROM_STATISTICS = ["na", "nan", "<na>", ".", "._", *(f".{letter}" for letter in ascii_lowercase)]
#: In lower case.
MISSING = frozenset(
    ["", "?", "n/a", "n.a.", *_FAILED_FORMULAS, *_FROM_DATABASES, *_FROM_STATISTICS]
)
_LONGEST_MISSING = max(map(len, MISSING))
_MISSING_STARTS = "".join({text[:1] for text in MISSING}) + "N"

#: What may stand beside a number.
UNIT = "[%$€£¥₹]|EUR|USD|GBP|CHF|°[CF]|[km]g|lbs?|[cmk]m|mmHg|ml|years?|yrs?|days?|(?<= )[gmh]"
PLAIN_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_DAY = r"\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])"
_TIME = r"[ T](?:[01]\d|2[0-3])(?::[0-5]\d(?::[0-5]\d(?:\.\d{1,9})?)?)?"
_ZONE = r"(?:Z|[-+](?:[01]\d|2[0-3])(?::?[0-5]\d)?)"
_LEAP_YEAR = r"\d\d(?:0[48]|[2468][048]|[13579][26])|(?:[02468][048]|[13579][26])00"


def is_missing(texts: Texts, exceptions: Collection[str] | None = None) -> Bools:
    sizes = arrow.lengths(texts)
    missing: Bools = arrow.starts_with(texts, _MISSING_STARTS) & (sizes <= _LONGEST_MISSING)
    if missing.any():
        short = arrow.select(texts, missing)
        spelled = arrow.is_in(pc.ascii_lower(short), MISSING)
        missing[missing.copy()] = spelled & ~arrow.is_in(short, exceptions or ())
    missing[sizes == 0] = True
    return missing


def parse_numbers(texts: Texts) -> Floats | None:
    """The numbers that all these texts spell, unless some are codes that a number would damage."""
    if (cast := arrow.try_cast(texts, pa.float64())) is None:
        return None
    numbers = arrow.to_numpy(cast)
    data, starts = arrow.utf8_of(texts)
    second = data.take(starts[:-1] + 1, mode="clip")
    suspect = arrow.starts_with(texts, "0+") & (second != ord(".")) | (np.abs(numbers) >= 1e15)
    codes = arrow.matches(texts, r"0\d.*|\+\d{7,}|-?\d{16,}", suspect)
    return numbers if np.isfinite(numbers).all() and not codes.any() else None


def parse_dates(texts: Texts) -> Floats | None:
    """Days since 1970, if all these texts are ISO 8601 dates or times."""
    for moment in (pa.timestamp("us"), pa.timestamp("us", "UTC"), pa.timestamp("ns")):
        if (cast := arrow.try_cast(texts, moment)) is not None:
            per_day = 86400 * 10 ** (6 if moment.unit == "us" else 9)
            days, rest = np.divmod(arrow.to_numpy(cast.view(pa.int64())), per_day)
            return np.asarray(days + rest / per_day)
    return None


def parse_each(texts: Texts, kind: str) -> Floats:
    """Each text as a "number" or a "date", whatever the others are. NaN where it is none."""
    return _each_number(texts) if kind == "number" else _each_date(texts)


def _each_number(texts: Texts) -> Floats:
    if (cast := arrow.try_cast(texts, pa.float64())) is not None:
        numbers = arrow.to_numpy(cast)
    else:
        numbers, valid = np.full(len(texts), np.nan), arrow.matches(texts, PLAIN_NUMBER)
        numbers[valid] = arrow.to_numpy(arrow.select(texts, valid).cast(pa.float64()))
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _each_date(texts: Texts) -> Floats:
    if (days := parse_dates(texts)) is not None:
        return days
    past_month = arrow.matches(texts, r"\d{4}-(?:02-(?:29|3)|(?:0[469]|11)-31).*")
    real = ~past_month | arrow.matches(texts, f"(?:{_LEAP_YEAR})-02-29.*", past_month)
    days = np.full(len(texts), np.nan)
    # Arrow takes times with a zone, or without, but not both at once.
    for form in (f"{_DAY}(?:{_TIME})?", _DAY + _TIME + _ZONE):
        if (valid := arrow.matches(texts, form, real & np.isnan(days))).any():
            moments = pc.replace_substring_regex(arrow.select(texts, valid), r"(\.\d{6})\d+", r"\1")
            days[valid] = parse_dates(moments)
    return days
