"""What a survey's sampling weights and households add to the risk of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.errors import InputError
from reticent.core.findings import Note, counted, percent
from reticent.io.table import Column, Table, group_codes
from reticent.privacy.people import identity
from reticent.privacy.roles.behaviour import behaviour_within
from reticent.tables.linked import multisets

#: Within this of 1, a sampling fraction is a census, where the formulas tend to one over the count.
_CENSUS = 1e-6


@dataclass(frozen=True)
class Survey:
    """The columns that make a table a survey, where it has them."""

    household: str | None = None
    weight: str | None = None
    #: Whether a household may leave with a make-up that too few others have.
    unique_households: bool = False

    def __bool__(self) -> bool:
        return bool(self.household or self.weight)

    @property
    def columns(self) -> list[str]:
        return list(filter(None, [self.household, self.weight]))

    def within(self, names: Sequence[str]) -> "Survey":
        household, weight = (n if n in names else None for n in (self.household, self.weight))
        return replace(self, household=household, weight=weight)


def sampling_weights(column: Column) -> Floats:
    """How many people of the population each row stands for."""
    weights = column.numbers
    if column.kind != "number" or not (weights >= 0).all() or not weights.any():
        bad = ~(column.value_numbers >= 0)
        where = column.first_row(bad) if column.kind == "number" and bad.any() else ""
        raise InputError(
            f"``sampling_weight``: {column.name} must hold a number of 0 or more in every row, and "
            f"some cells do not{where}. Fill them in, or remove those rows."
        )
    return weights


def households_of(column: Column) -> Ints:
    """A number for each row's household. A row with a blank id is a household of its own."""
    column = identity(column)
    blank = column.blank[column.codes]
    return group_codes(
        [column.codes, np.where(blank, np.arange(1, len(blank) + 1), 0)], len(column)
    )[0]


def make_ups(table: Table, quasi: Sequence[str], household: str) -> tuple[Ints, Ints]:
    """For each row, its household's make-up, and how many households have that.

    A *make-up* is the cells of all the members, and so also their number.
    """
    column = table[household]
    cells = [column.blank[column.codes].astype(np.int64), *(table[name].codes for name in quasi)]
    homes = households_of(column)
    of_home = multisets(homes, group_codes(cells, len(table))[0])
    return of_home[homes], np.bincount(of_home)[of_home][homes]


def with_make_ups(table: Table, quasi: Sequence[str], household: str) -> tuple[Table, list[str]]:
    """The table and its quasi-identifiers, with the make-up as one more."""
    column = Column.from_numbers("\0make-up", make_ups(table, quasi, household)[0].astype(float))
    return table.with_columns([*table.columns, column]), [*quasi, column.name]


def rare_make_ups(table: Table, quasi: Sequence[str], household: str, k: int) -> list[str]:
    """A sentence, if some household has a make-up that fewer than k have."""
    rare = make_ups(table, quasi, household)[1] < k
    if not rare.any():
        return []
    households = counted(len(np.unique(households_of(table[household])[rare])), "household")
    return [f"Not every make-up is that of at least {k:,} households: {households} fall short."]


def individual_risks(groups: Ints, weights: Floats) -> Floats:
    """Each person's chance of being the one whom an attacker picks from the population.

    This is Benedetti and Franconi's negative binomial model: exact for groups of one and two, and
    its usual approximation above.
    """
    count = np.bincount(groups)[groups]
    sampled = count / np.maximum(np.bincount(groups, weights)[groups], count)
    census = sampled > 1 - _CENSUS
    p = np.where(census, 0.5, sampled)
    odds, surprise = p / (1 - p), -np.log(p)
    risks = np.select(
        [census, count == 1, count == 2],
        [1 / count, odds * surprise, odds - odds**2 * surprise],
        p / (count - 1 + p),
    )
    return np.asarray(risks)


def household_risks(risks: Floats, households: Ints) -> Floats:
    """For each person, the chance that some member of their household is re-identified."""
    with np.errstate(divide="ignore"):
        safe = np.bincount(households, np.log1p(-risks))
    return np.asarray(-np.expm1(safe)[households])


@dataclass(frozen=True)
class SurveyRisk:
    notes: list[Note]
    facts: dict[str, float]


def survey_risk(
    table: Table,
    quasi: Sequence[str],
    survey: Survey,
    person: Ints | None = None,
) -> SurveyRisk:
    """``person`` gives each row's, where people have several: each then counts once in a group."""
    groups, household, weight = table.count(quasi).of_row, survey.household, survey.weight
    rows = np.arange(len(table)) if person is None else group_codes([groups, person], len(table))[1]
    groups, notes, facts = groups[rows], [], {}
    homes = households_of(table[household])[rows] if household else None
    if weight:
        weights = sampling_weights(table[weight])[rows]
        risks = individual_risks(groups, weights)
        facts = {"expected_reidentifications": risks.sum(), "highest_individual_risk": risks.max()}
        text = (
            f"By its sampling weights, {risks.sum():,.1f} of the {len(rows):,} people would be "
            f"re-identified from the population, and the highest risk is {percent(risks.max())}."
        )
        if homes is not None:
            shared = household_risks(risks, homes)
            facts |= {
                "expected_with_households": shared.sum(),
                "highest_household_risk": shared.max(),
            }
            text += f" Counting whoever is found through a household member, {shared.sum():,.1f}."
        if weights.mean() < 1.001:
            text += " The weights do not add up to a larger population, so this is a census's risk."
        notes.append(Note(text))
    figures: dict[str, float] = {name: float(figure) for name, figure in facts.items()}
    if household:
        firsts = np.unique(households_of(table[household]), return_index=True)[1]
        alike = make_ups(table, quasi, household)[1][firsts]
        figures |= {
            "unique_households": float((alike == 1).mean()),
            "household_k": int(alike.min()),
        }
        notes.append(_make_up_note(alike))
    return SurveyRisk(notes, figures)


def _make_up_note(alike: Ints) -> Note:
    """``alike`` has, for each household, how many have its make-up."""
    if alike.min() > 1:
        return Note(
            f"At least {alike.min():,} households have each make-up: the same number of members, "
            "with the same cells."
        )
    text = (
        f"{percent((alike == 1).mean())} of the {counted(len(alike), 'household')} are unique in "
        "their make-up, so someone who knows a whole household can find its rows."
    )
    return Note(text, "warning", shareable=True)


def told_by_weight(table: Table, survey: Survey, hidden: Sequence[str]) -> list[str]:
    """The ``hidden`` columns that are the same wherever the weight is, such as a stratum.

    A household's members often share a weight, so each household is looked at once.
    """
    assert survey.weight is not None
    rows = np.arange(len(table))
    if survey.household:
        rows = np.unique(households_of(table[survey.household]), return_index=True)[1]
    sample = table.select([survey.weight, *hidden]).take(rows)
    return behaviour_within(sample, [survey.weight], few_codes=True).constant
