"""Which columns hold the time for which a person was followed, and in what unit."""

import re
from collections.abc import Mapping
from typing import Literal

import numpy as np

from reticent.core.arrays import Floats
from reticent.io.table import Column
from reticent.privacy.roles.headers import any_word, name_words

FollowUp = Literal[
    "follow-up in years", "follow-up in months", "follow-up in weeks", "follow-up in days"
]

_UNIT_WORDS: Mapping[FollowUp, str] = {
    "follow-up in years": "p?years? | yrs? | jahren? | annees? | ans | anos",
    "follow-up in months": "months? | mos? | mths? | monaten? | mois | meses",
    "follow-up in weeks": "weeks? | wks? | wochen | semaines? | semanas?",
    "follow-up in days": "days? | tagen? | jours? | dias?",
}
_UNIT = " | ".join(_UNIT_WORDS.values())
_FOLLOWED = any_word(
    r"""(?:[a-z]{0,3}(?<!pro)|surv|followup)time | follow ?up | fu | surv | survival | os | pfs |
    dfs | rfs | efs | tstart | tstop | (?:p|person ?)year | nachbeobachtung\w* | uberleben\w* |
    suivi | survie | seguimiento | supervivencia"""
)
#: Any other word makes it another thing, as in "reaction time" and "follow-up weight".
_FILLER = any_word(
    rf"""{_UNIT} | \d+ | overall | total | length | duration | period | of | in | de | en | free |
    disease | progression | relapse | recurrence | event | death | censoring | last | duree |
    tiempo"""
)
_UNTIL = re.compile(rf"{any_word(f'time | {_UNIT}').pattern} (?:to|until|till|bis|hasta) ")
#: Few studies last longer, which tells the unit where the header does not.
_MOST_YEARS = 50
#: Up to here, whole numbers are a status such as "survival: 0 or 1".
_MOST_STATUS = 2
_UNKNOWN = (99, 999, 9999, 99999)
#: A time that is so many times longer than nine in ten of the others is taken for an error.
_FAR = 5


def follow_up_of(column: Column, header: str) -> FollowUp | None:
    """An unstated unit is taken to be the largest that fits, which errs towards pooling."""
    titles = [name_words(title) for title in (header, column.entry.label or "")]
    if column.kind == "date" or not any(map(_names_follow_up, titles)):
        return None
    if stated := _stated_unit([name_words(column.entry.unit or ""), *titles]):
        return stated
    # Words such as "lost" may stand among the times.
    numbers = column.read_as("number")
    longest = _longest(numbers.value_numbers)
    if longest <= _MOST_STATUS and not numbers.decimals:
        return None
    if longest <= _MOST_YEARS:
        return "follow-up in years"
    return "follow-up in months" if longest <= 12 * _MOST_YEARS else "follow-up in days"


def _longest(times: Floats) -> float:
    """Less codes for "unknown" and typing errors, one of which would make years look like days."""
    times = times[np.isfinite(times) & ~np.isin(times, _UNKNOWN)]
    if not len(times):
        return 0
    usual = np.quantile(times, 0.9, method="lower")
    return float(times[times <= _FAR * usual].max() if usual > 0 else times.max())


def _names_follow_up(title: str) -> bool:
    rest, found = _FOLLOWED.subn("", title)
    return bool(_UNTIL.search(title) or (found and not _FILLER.sub("", rest).strip()))


def _stated_unit(titles: list[str]) -> FollowUp | None:
    units = (
        unit
        for title in titles
        for unit, words in _UNIT_WORDS.items()
        if any_word(words).search(title)
    )
    return next(units, None)
