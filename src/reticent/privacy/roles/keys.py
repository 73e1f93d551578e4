"""Whether one column of repeating codes tells the person, weighed from how the others behave."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reticent.io.table import Column, Table, group_codes
from reticent.privacy.roles import headers
from reticent.privacy.roles.behaviour import behaviour_within, is_recoding, usual_spread
from reticent.privacy.roles.suggestion import PersonClue, Suggestion
from reticent.privacy.roles.values import Values

#: What a person keeps for life.
TRAITS = ("sex", "birth", "ancestry")
#: A column with fewer values is a scale or a category, unless its header says otherwise.
FEWEST_CODES = 10
#: One person's ages lie about so many years apart at most, where no column tells the time.
_AGE_SPREAD = 3
#: A household seldom has more members, nor a person more rows with nothing to tell them apart.
_MOST_MEMBERS = 30


@dataclass(frozen=True)
class Finding:
    clue: PersonClue
    #: What was seen, if it bears the clue out.
    reason: str = ""
    #: The column that tells people apart within this one.
    within: str | None = None
    #: Whether rows with one code are plainly different people's.
    contradicted: bool = False
    #: The columns that stay the same within a code, and the traits among them.
    constant: Sequence[str] = ()
    traits: Sequence[str] = ()
    #: How many columns bear the clue out.
    support: int = 0


def judge_key(column: Column, sample: Table, roles: Mapping[str, Suggestion]) -> Finding:
    """``sample`` holds all columns, for the rows with some of this one's repeating codes."""
    return _Candidate(column, sample, roles).finding()


def may_number_few_people(column: Column) -> bool:
    """Six codes under ``subject`` may be the people of a small trial, or six school subjects."""
    if not headers.PERSON_WORD.search(headers.name_words(column.name)):
        return False
    seen = Values(column)
    coded = seen.whole_numbers or (column.kind == "text" and not seen.plain_words)
    return coded and seen.distinct > 2


class _Candidate:
    def __init__(self, column: Column, sample: Table, roles: Mapping[str, Suggestion]) -> None:
        self.column, self.sample, self.roles = column, sample, roles
        self.name, self.role = column.name, roles[column.name]
        self.header, self.values = headers.name_words(column.name), Values(column)
        self.seen = behaviour_within(sample, [column.name])
        self.constant = [n for n in self.seen.constant if not is_recoding(sample, self.name, n)]
        self.traits = self._about(self.constant, "sex", "birth", "age")

    def _about(self, names: Sequence[str], *topics: str) -> list[str]:
        return [name for name in names if self.roles[name].topic in topics]

    def finding(self) -> Finding:
        # A child's sex or a partner's birth year may vary while the person's own do not.
        varying = len(self._about(self.seen.varying, *TRAITS))
        steady = len(self._about(self.seen.constant, "sex", "birth"))
        if varying > steady or self._ages_differ():
            return self._with_another() or replace(self._despite_behaviour(), contradicted=True)
        support = len(self.constant) + len(self.seen.occasions)
        return replace(
            self._weighed(), constant=self.seen.constant, traits=self.traits, support=support
        )

    def _weighed(self) -> Finding:
        role, occasions = self.role, self.seen.occasions
        times = self._about(occasions, "time", "age")
        shared = _is_shared(self.name)
        unlikely = shared or self._is_measure_or_category()
        if self.traits and (not unlikely or times or len(self.traits) > 1):
            return Finding(PersonClue.SURE, f"it tells the person: {_stay(self.traits)}")
        if unlikely:
            return Finding(PersonClue.NONE if shared else role.person)
        if times:
            reason = f"it tells the person: each code has one row for each {times[0]}"
            return Finding(PersonClue.SURE, reason)
        if role.person:
            return Finding(role.person)
        if may_number_few_people(self.column):
            return _doubtful("its name says so, though it has few values")
        if len(self.constant) > 1 and occasions:
            return Finding(PersonClue.SURE, f"it tells the person: {_stay(self.constant)}")
        if not (self._could_be_people() or (self.constant and occasions)):
            return Finding(PersonClue.NONE)
        if self.constant:
            return _doubtful(_stay(self.constant))
        # A panel has more people than waves.
        if occasions and self._sampled(self.name) > self._sampled(occasions[0]):
            return _doubtful(f"each code has one row for each {occasions[0]}")
        few_rows = self.values.rows < _MOST_MEMBERS * self.values.distinct
        if role.role == "identifier" and role.topic is None and few_rows:
            return _doubtful("it is an identifier, and it repeats")
        return Finding(PersonClue.NONE)

    def _sampled(self, name: str) -> int:
        return len(self.sample[name].dictionary)

    def _is_measure_or_category(self) -> bool:
        if self.role.role == "sensitive" or self.role.type == "postcode":
            return True
        if self.column.kind == "text":
            return self.role.role != "identifier" and self.values.plain_words
        return not self.role.person and bool(headers.SAMPLING_WEIGHT.search(self.header))

    def _could_be_people(self) -> bool:
        """Whether most rows repeat a code, and the codes look handed out and not measured."""
        if self.values.once > self.values.rows / 2:
            return False
        if headers.NUMBERED.search(self.header):
            return True
        if self.column.kind == "text":
            return self.role.topic != "place"
        low, high = np.nanmin(self.column.value_numbers), np.nanmax(self.column.value_numbers)
        dense = self.values.distinct / self.column.share > (high - low) / 3
        return bool(low >= 0 and (dense or len(str(int(low))) == len(str(int(high))) > 3))

    def _ages_differ(self) -> bool:
        """Whether the ages within a code lie further apart than the passing of time explains."""
        sample, seen = self.sample, self.seen
        ages = [n for n in self._about(sample.names, "age") if sample[n].kind == "number"]
        if not ages or seen.occasions or not set(ages) <= set(seen.varying):
            return False
        spread = usual_spread(sample, self.name, ages[0])
        times = set(self._about(sample.names, "time")) - set(seen.constant)
        usual = float(np.nanstd(sample[ages[0]].numbers)) if times else 0
        return spread > max(_AGE_SPREAD, usual)

    def _despite_behaviour(self) -> Finding:
        """Taking two people for one only makes groups larger, so a clear header is believed."""
        if self.role.person < PersonClue.LIKELY or self._numbers_members():
            return Finding(PersonClue.NONE)
        # Unless that leaves next to nobody, and it may be a number within something else.
        crowded = self.values.rows > _MOST_MEMBERS * self.values.distinct
        if crowded and self.values.whole_numbers and not self.header.endswith("id"):
            return _doubtful("its name says so, but sex or age differs within a code")
        return Finding(self.role.person)

    def _numbers_members(self) -> bool:
        """Whether it is a line number in a household: each has a first, and few have a ninth."""
        if not self.values.whole_numbers:
            return False
        first = int(self.values.counts[self.column.value_numbers <= 2].sum())
        evenly = 2 * self.values.rows / self.values.distinct
        return first > max(1.2 * evenly, self.values.rows / 10, 2 * math.sqrt(self.values.rows))

    def _with_another(self) -> Finding | None:
        """A person whom two columns tell, such as a household and the line number in it."""
        sample = self.sample
        if self.role.role != "identifier" or self._numbers_members():
            return None
        for other in sample.names:
            if other == self.name or self.roles[other].topic in (*TRAITS, "age", "time"):
                continue
            pairs, _ = group_codes([sample[self.name].codes, sample[other].codes], len(sample))
            repeating = (np.bincount(pairs)[pairs] > 1).mean()
            if repeating < 0.01 and self.role.person >= PersonClue.LIKELY and _is_shared(other):
                return Finding(PersonClue.SURE, f"it numbers the people in each {other}", other)
            if repeating < 0.5 or not 1 < self._sampled(other) <= _MOST_MEMBERS:
                continue
            seen, alone = (behaviour_within(sample, key) for key in ([self.name, other], [other]))
            steadied = set(seen.constant) & set(self.seen.varying) - set(alone.constant)
            traits = self._about(sorted(steadied), *TRAITS)
            if traits and not self._about(seen.varying, *TRAITS):
                return Finding(PersonClue.SURE, f"with {other}, it tells the person", other)
        return None


def _is_shared(name: str) -> bool:
    header = headers.name_words(name)
    return bool(headers.CLUSTER.search(header) or headers.HOUSEHOLD.search(header))


def _stay(names: Sequence[str]) -> str:
    verb = "stay" if len(names) > 1 else "stays"
    return f"{' and '.join(names[:2])} {verb} the same within each code"


def _doubtful(seen: str) -> Finding:
    return Finding(PersonClue.DOUBTFUL, f"it may tell the person: {seen}")
