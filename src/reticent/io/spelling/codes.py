"""Codes that pass for values: for "no answer", for a category, and Namibia's."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from reticent.core.arrays import Bools, Floats
from reticent.core.errors import UsageError
from reticent.io import arrow
from reticent.io.arrow import Texts
from reticent.io.codebook import Entry
from reticent.io.column import Column

#: Mean "no value" unless a plus sign shows that they are answers.
_PLACEHOLDERS = ("-", "--", "---", "\u2013", "\u2014", "NaT")
_MISSING_CODE = re.compile(r"-[1-9]|-?(?:9+[6-9]?|[78]|77+|88+)")
_MOST_MISSING_CODES = 4
#: A column of more different whole numbers, or of larger ones, counts or measures something.
_MOST_CODES, _LARGEST_CODE = 9, 99
#: ISO 3166-1, by first letter, with the codes that the EU and lists of continents add.
_COUNTRIES = frozenset(
    row[0] + second
    for row in """ADEFGILMNOQRSTUWXZ BABDEFGHIJLMNOQRSTVWYZ CACDFGHIKLMNORUVWXYZ DEJKMOZ ECEGHLRSTU
    FIJKMOR GABDEFGHILMNPQRSTUWY HKMNRTU IDELMNOQRST JEMOP KEGHIMNPRWYZ LABCIKRSTUVY
    MACDEFGHKLMNOPQRSTUVWXYZ NACEFGILOPRUZ OCM PAEFGHKLMNRSTWY QA REOSUW SABCDEGHIJKLMNORSTVXYZ
    TCDFGHJKLMNORTVWZ UAGKMSYZ VACEGINU WFS XK YET ZAMW""".split()  # noqa: SIM905
    for second in row[1:]
)
#: The countries' codes that are also those of states or provinces in North America.
_ALSO_STATES = frozenset(
    re.findall("..", "ALARAZCACODEGAIDILINKYLAMAMDMEMNMOMSMTNANCNEPASCSDTNVANLNUPESKYTPRGUVI")
)


def lists_countries(values: Collection[str]) -> bool:
    """Whether NA among these values is Namibia."""
    others = set(values) - {"NA", ""}
    return (
        "NA" in values
        and others <= _COUNTRIES
        and len(others) > 1
        and others - _ALSO_STATES != set()
    )


def with_drafted_missing(column: Column) -> Entry:
    """The entry, with what the whole column shows of its dashes and of NA."""
    entry, stock = column.entry, column.stock
    short = arrow.starts_with(stock, "-N+") | (arrow.lengths(stock) == len("\u2013".encode()))
    if entry.is_key or not short.any():
        return entry
    marks = arrow.select(stock, short & (arrow.lengths(stock) <= 3)).unique().to_pylist()
    found = [
        mark for mark in _PLACEHOLDERS if mark in marks and mark not in (entry.not_missing or ())
    ]
    if found and entry.missing != () and not {"+", "++"} & set(marks):
        entry = replace(entry, missing=tuple(dict.fromkeys([*(entry.missing or ()), *found])))
    if "NA" in marks and entry.not_missing is None and "NA" not in (entry.missing or ()):
        two_letters = arrow.lengths(stock).max() == 2
        if two_letters and lists_countries(stock.unique().to_pylist()):
            entry = replace(entry, not_missing=("NA",))
    return entry


def holds_codes(column: Column) -> bool:
    """Whether a column of undeclared numbers is a flag, or a few small codes that rows share."""
    if column.kind != "number" or column.entry.unit or column.decimals:
        return False
    if column.entry.type == "number" and not column.strays.any():
        return False
    if len(column.stock[:1000].unique()) > 2 * _MOST_CODES:
        return False
    numbers = column.value_numbers[~column.missing]
    if set(numbers.tolist()) == {0, 1}:
        return True
    few = 1 < len(numbers) <= min(_MOST_CODES, column.total / 4)
    return few and 0 <= numbers.min() <= 1 and numbers.max() <= _LARGEST_CODE


def ask_about_codes(column: Column, least_rows: int = 1) -> None:
    """Stop where a column that is sensitive, summed or averaged seems to hold missing codes."""
    codes = likely_missing_codes(column)
    if codes and _rows_of(column.read_as("number"), np.array(codes, float)) >= least_rows:
        name = column.name
        raise UsageError(
            f"In '{name}', {' and '.join(codes)} may stand for \"no answer\", and would count as "
            f"real. If so, pass ``missing {name}={','.join(codes)}``; if not, "
            f"``missing {name}=none``."
        )


def likely_missing_codes(column: Column) -> list[str]:
    """Values such as -9, or a 99 far beyond the rest, in a column that declares no codes."""
    declared = column.entry.missing
    if column.kind == "date" or declared == () or set(declared or ()) - set(_PLACEHOLDERS):
        return []
    numeric = column.read_as("number")
    numbers = numeric.stock_numbers
    values = np.unique(numbers[~np.isnan(numbers)])
    if column.kind == "text" and _are_codes(values) and numeric.strays.any():
        return list(map(_spelled, values))  # A lone number among words.
    below = _below_zero(numeric, values)
    return list(map(_spelled, [*below, *_far_above(numeric, values[len(below) :])]))


def may_be_code(texts: Texts) -> Bools:
    short = arrow.lengths(texts) <= len("-999999.0")
    return arrow.matches(texts, rf"(?:{_MISSING_CODE.pattern})(?:\.0+)?", short)


def _spelled(number: float) -> str:
    return f"{number:.15g}"


def _are_codes(values: Floats) -> bool:
    few = 0 < len(values) <= _MOST_MISSING_CODES
    return few and all(_MISSING_CODE.fullmatch(_spelled(value)) for value in values)


def _below_zero(column: Column, values: Floats) -> Floats:
    below = values[values < 0]
    if len(below) == len(values) or not _are_codes(below):
        return below[:0]
    # A scale from -2 to 2, and a few losses among gains, are real.
    runs_to_zero = below[0] == -len(below)
    is_scale = runs_to_zero and (values[-1] <= 2 * len(below) or (len(below) > 1 and 0 in values))
    is_chance = below[0] > -9 and _rows_of(column, below) == len(below)
    return below[:0] if is_scale or is_chance else below


def _rows_of(column: Column, values: Floats) -> int:
    return column.rows_with(np.isin(column.stock_numbers, values))


def _far_above(column: Column, values: Floats) -> Floats:
    for start in range(max(len(values) - _MOST_MISSING_CODES, 1), len(values)):
        last, codes = values[start - 1], values[start:]
        if not _are_codes(codes) or _spelled(codes[-1]) == "7":
            continue
        gap, spread = codes[0] - last, last - values[0]
        # Amounts have long tails, while answers end where the question does.
        far = gap > (2 * last if codes[0] > _LARGEST_CODE else max(spread, 2))
        rows = _rows_of(column, codes)
        if rows == len(codes) and codes[0] < 10:
            continue  # A few rows' 8 or 9 is chance.
        heaped = rows > max(_rows_of(column, values[start - 1 : start]), 1)
        is_heap = heaped and gap > max(spread / 2, 2)
        if far or (is_heap and codes[0] <= _LARGEST_CODE):
            return codes
    return values[:0]
