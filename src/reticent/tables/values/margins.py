"""What a column of plain values may show: its distribution, less its rare values."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, count

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.io.table import Column, group_codes
from reticent.privacy.cells import NUMBER_OR_DATE

#: Stands for the categories that too few people hold.
OTHER = "Other"
#: The owner of a row with a blank id, who may be anybody and so is not counted.
NOBODY = 0
#: The owner of a weighted row that stands for at least k people.
ENOUGH = -1
#: To avoid spelling a rare value, a mean may move so many steps of its last digit, or if that is
#: more, so many of its column's standard deviations.
_MOST_STEPS, _MOST_DEVIATIONS = 3, 0.5
_WITH_OFFSET = re.compile(r":\d\d(\.\d+)?(Z|[-+][\d:]+)$")
_SECONDS_IN_A_DAY, _MOST_DIGITS, _LONGEST_CODE = 86400, 12, 10


@dataclass(frozen=True)
class Margin:
    """Each row has a *state*: one of ``words``, or past them, a number."""

    column: Column
    words: list[str]
    states: Ints
    #: Each row's true number, or NaN; and the number that is released in its stead, for some row.
    numbers: Floats
    shown: Floats
    dates: bool

    @cached_property
    def stock(self) -> Floats:
        """The numbers to release, in order."""
        return np.sort(self.shown[~np.isnan(self.shown)])

    def spelled(self, states: Ints, numbers: Floats) -> Column:
        distinct, codes = np.unique(np.nan_to_num(numbers), return_inverse=True)
        if self.dates:
            times = np.round(distinct * _SECONDS_IN_A_DAY).astype("datetime64[s]")
            texts = np.datetime_as_string(times, "s" if (distinct % 1).any() else "D").tolist()
            zone = "Z" if any(map(_WITH_OFFSET.search, self.column.values)) else ""
            texts = [text.replace("T", " ") + zone if "T" in text else text for text in texts]
        else:
            texts = Column.from_numbers("", distinct).texts()
        codes = np.where(states < len(self.words), states, len(self.words) + codes)
        made = Column.from_codes(self.column.name, [*self.words, *texts], codes)
        if self.column.kind == "date" or set(made.values) <= set(self.column.values):
            made.origin = self.column.origin
        return made


def margin_of(
    column: Column,
    owners: Ints,
    k: int,
    *,
    numeric: bool,
    postcode: bool = False,
    whole: Column | None = None,
) -> Margin:
    """``owners`` holds each row's person. ``numeric`` says to read numbers among any words.

    Where only these rows of a ``whole`` column are released, its rare values must not show either.
    """
    whole = column if whole is None else whole
    of_value, dates = _numbers(whole) if numeric else (np.full(len(whole.values), np.nan), False)
    true, numbers = np.unique(of_value[np.isfinite(of_value)]), of_value[column.places_in(whole)]
    numbers = numbers[column.codes]
    if holders(np.isnan(numbers) * 1, owners)[0] < k:
        numbers = np.full(len(column), np.nan)
    counted = np.isfinite(numbers)
    weights = np.ones(len(column), np.int64) if column.weights is None else column.weights
    spelled = np.where(column.blank, "", column.values).tolist()
    words, whose = Column.from_codes("", spelled, column.codes[~counted]), owners[~counted]
    for length in reversed(range(1, min(max(map(len, spelled)), _LONGEST_CODE) if postcode else 0)):
        words = _pooled(words, whose, k, lambda code, n=length: code[:n].ljust(len(code), "*"))
    other = "" if numeric else _pool_name(words, whose, k, whole)
    words = _pooled(words, whose, k, lambda _: other)
    if len(words):
        commonest = words.values[int(words.weighted(weights[~counted]).counts.argmax())]
        words = _pooled(words, whose, k, lambda _: commonest)
    states, shown = np.full(len(column), len(words.values)), numbers.copy()
    states[~counted] = words.codes
    if counted.any():
        shown[counted] = _shown(numbers[counted], weights[counted], owners[counted], k, true, dates)
    return Margin(column, words.values, states, numbers, shown, dates)


def _pool_name(words: Column, owners: Ints, k: int, whole: Column) -> str:
    """``Other``, unless that is itself a rare value."""
    common = set(compress(words.values, holders(words.codes, owners) >= k))
    names = (OTHER + "*" * stars for stars in count())
    return next(name for name in names if name in common or name not in whole.values)


def _pooled(words: Column, owners: Ints, k: int, pool: Callable[..., str]) -> Column:
    """With each word that under k people hold replaced by its pool. Blanks stay."""
    pairs = zip(words.values, holders(words.codes, owners) < k, strict=True)
    return Column.from_codes("", [pool(w) if rare and w else w for w, rare in pairs], words.codes)


def holders(codes: Ints, owners: Ints) -> Floats:
    """For each code, how many people have it."""
    _, once = group_codes([codes, owners - ENOUGH], len(codes))
    people = np.where(owners[once] == ENOUGH, np.inf, owners[once] != NOBODY)
    return np.asarray(np.bincount(codes[once], people), np.float64)


def _numbers(column: Column) -> tuple[Floats, bool]:
    if column.kind != "text":
        return column.value_numbers, column.kind == "date"
    numeric = np.array([bool(NUMBER_OR_DATE.fullmatch(value)) for value in column.values])
    among = Column.from_texts("", np.array(column.values, object)[numeric].tolist())
    numbers = np.full(len(numeric), np.nan)
    numbers[numeric] = among.numbers
    return numbers, among.kind == "date"


def _shown(
    numbers: Floats, weights: Ints, owners: Ints, k: int, true: Floats, dates: bool
) -> Floats:
    """The numbers, with each run of rare neighbours replaced by its mean.

    ``true`` has every different number of the source, in order.
    """
    order = np.argsort(numbers)
    numbers, weights, owners = numbers[order], weights[order], owners[order]
    values, starts, codes = np.unique(numbers, return_index=True, return_inverse=True)
    common = holders(codes, owners) >= k
    run = _runs(np.split(owners, starts[1:]), common, k)
    in_run = run[codes] >= 0
    sums, sizes = (np.bincount(run[codes][in_run], w[in_run]) for w in (numbers * weights, weights))
    shown, allowed = values.copy(), np.isin(true, values[common])
    shown[run >= 0] = _unlike(sums / sizes, true, allowed, dates)[run[run >= 0]]
    # The few between two common values, or at an end, take the nearest number that is shown.
    placed = np.flatnonzero(common | (run >= 0))
    if not len(placed):
        mean = np.array([np.average(numbers, weights=weights)])
        return np.full(len(numbers), _unlike(mean, true, allowed, dates)[0])
    nearest = np.rint(np.interp(values, values[placed], np.arange(len(placed)))).astype(int)
    return np.asarray(shown[placed[nearest]][codes][np.argsort(order)])


def _runs(owners: list[Ints], common: Bools, k: int) -> Ints:
    """For each value, its run of rare neighbours that k people hold between them, or -1."""
    run, runs, start = np.full(len(common), -1), 0, len(common)
    people: set[int] = set()
    # From the top down, so that the longest tail's end is a run of its own.
    for value in reversed(range(len(common))):
        if not common[value]:
            people.update(owners[value].tolist())
            if len(people) - (NOBODY in people) < k:
                continue
            run[value:start], runs = runs, runs + 1
        people, start = set(), value
    return run


def _unlike(means: Floats, values: Floats, common: Bools, dates: bool) -> Floats:
    """The means, rounded as the values are, to the nearest numbers that are no rare value."""
    if dates:
        per_unit = float(_SECONDS_IN_A_DAY if (values % 1).any() else 1)
    else:
        digits = _MOST_DIGITS - int(np.log10(abs(values).max() or 1))
        decimals = Column.from_numbers("", values).decimals
        per_unit = 10.0 ** (min(decimals, digits) if decimals < _MOST_DIGITS else digits)
    rare, ticks = np.unique(np.round(values[~common] * per_unit)), np.round(means * per_unit)
    if not (taken := np.isin(ticks, rare)).any():
        return np.asarray(ticks / per_unit)
    firsts, lasts = rare[~np.isin(rare - 1, rare)], rare[~np.isin(rare + 1, rare)]
    stretch = firsts.searchsorted(ticks[taken], "right") - 1
    beside = np.array([firsts[stretch] - 1, lasts[stretch] + 1])
    steps = abs(beside - means[taken] * per_unit)
    if not dates:
        steps[(beside < values[0] * per_unit) | (beside > values[-1] * per_unit)] = np.inf
    reach = max(_MOST_STEPS, _MOST_DEVIATIONS * float(np.std(rare)))
    free = beside[steps.argmin(axis=0), np.arange(len(stretch))]
    # Where every number nearby is somebody's, the mean falls between two of them.
    between = np.floor(means[taken] * per_unit) + 0.5
    ticks[taken] = np.where(dates | (steps.min(axis=0) <= reach), free, between)
    return np.asarray(ticks / per_unit)
