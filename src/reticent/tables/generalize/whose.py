"""Whose each row of a job is: its person and, in a survey, its household and weight."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from reticent.core.errors import UsageError
from reticent.privacy.people import (
    People,
    person_columns,
    person_key,
    without_doubt,
)
from reticent.privacy.roles import PersonClue
from reticent.privacy.roles.headers import HOUSEHOLD, name_words
from reticent.tables.actions import Action, Decision, with_action
from reticent.tables.generalize.source import Source
from reticent.tables.generalize.treatment import Treatment
from reticent.tables.surveys import Survey, sampling_weights


def with_household(survey: Survey, pseudonymized: Sequence[str], told: Sequence[str]) -> Survey:
    """A pseudonymized column that is named for a household is one, and tells no person."""
    homes = [n for n in pseudonymized if HOUSEHOLD.search(name_words(n)) and list(told) != [n]]
    return survey if survey.household or not homes else replace(survey, household=homes[0])


def survey_decisions(survey: Survey, named: Mapping[Action, Sequence[str]]) -> dict[str, Decision]:
    usual: list[tuple[str | None, Action, str]] = [
        (survey.household, "pseudonymize", "``household``"),
        (survey.weight, "keep", "``sampling_weight``"),
    ]
    for name, action, option in usual:
        if wrong := [a for a in named if name in named[a] and a not in (action, "keep", "drop")]:
            raise UsageError(f"{name} is the {option} column, so ``{wrong[0]}`` cannot name it.")
    return {name: Decision(action, f"named by {option}") for name, action, option in usual if name}


def check_survey(survey: Survey, source: Source, treatment: Treatment, *, linked: bool) -> None:
    if survey.unique_households and not survey.household:
        raise UsageError("``unique_households`` needs a ``household`` column that is released.")
    if not survey:
        return
    option = "``household``" if survey.household else "``sampling_weight``"
    source.table.require_memory(option)
    if source.stack:
        raise UsageError(f"{option} is for one table. Join the tables first.")
    if survey.weight:
        sampling_weights(source.table[survey.weight])
    if survey.household and treatment.target:
        raise UsageError("``target`` cannot keep households together. Drop one of the two.")
    if survey.household and linked and not survey.unique_households:
        raise UsageError(
            "Households cannot be made alike while a released column links a person's rows. "
            "``drop`` that column or the household, or pass ``unique_households``."
        )


def whose_rows(
    source: Source, decisions: Mapping[str, Decision], person: str | None, survey: Survey
) -> tuple[People | None, str | None, bool]:
    """The people; the one column that tells them, if any; and whether the release links rows."""
    pseudonymized = [n for n in with_action(decisions, "pseudonymize") if n != survey.household]
    told = person_columns(source.table, person)
    # Whoever generalizes a column takes it for no identifier, and whoever pseudonymizes one does.
    roles = without_doubt(source.roles, with_action(decisions, "quasi", "sensitive"))
    for name in survey.columns:
        if not roles[name].person_with:
            roles[name] = replace(roles[name], person=PersonClue.NONE)
    for name in pseudonymized:
        roles[name] = replace(roles[name], person=max(roles[name].person, PersonClue.LIKELY))
    people = source.find_people(roles, person)
    kept = with_action(decisions, "keep")
    shown = pseudonymized + [n for n in kept if n in (told or ()) or roles[n].role == "identifier"]
    linked = people is not None and any(source.links_rows(name, people) for name in shown)
    keys = people.columns if people else told
    if keys is None:
        surest = person_key(source.table, roles)
        keys = [surest] if surest else pseudonymized[:1]
    return people, keys[0] if len(keys) == 1 else None, linked
