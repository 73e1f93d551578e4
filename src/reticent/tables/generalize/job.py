"""From a steward's options to a job: each column's action, whose each row is, and the treatment."""

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from reticent.core.errors import UsageError
from reticent.core.findings import Attack
from reticent.core.options import Names, split_settings
from reticent.io.table import Column, Table, only_column
from reticent.privacy.models import Model, ShareCap, least_people
from reticent.privacy.people import (
    People,
    find_people,
    links_rows,
    once_each,
    person_columns,
    person_key,
    without_doubt,
)
from reticent.privacy.roles import PersonClue, Suggestion, suggest_roles
from reticent.privacy.roles.headers import HOUSEHOLD, name_words
from reticent.privacy.schemes import Scheme, build_hierarchy, choose_scheme
from reticent.tables import safe_harbor
from reticent.tables.actions import Action, Decision, decide_actions, with_action
from reticent.tables.coarsening import ImpliedAges, coarsened, pooled_cells, with_pooled_years
from reticent.tables.events import event_decisions, extract_weights, for_many_values
from reticent.tables.generalize.recoding import Recoding
from reticent.tables.generalize.recoding_options import AskedCodes
from reticent.tables.generalize.requirements import fit_models
from reticent.tables.generalize.treatment import Treatment, person_column, with_people
from reticent.tables.hierarchy_files import read_hierarchies
from reticent.tables.linked import Cohort, Stack
from reticent.tables.surveys import Survey, sampling_weights
from reticent.tables.verify import Terms

Found = TypeVar("Found")


@dataclass(frozen=True)
class Source:
    """The table to release, which is a stack where several are linked."""

    table: Table
    stack: Stack | None = None

    @classmethod
    def of(
        cls, tables: Mapping[str, Table], person: str | None, links: Mapping[str, str] | None = None
    ) -> "Source":
        for name, table in tables.items():
            table.require_rows(f"The table {name}" if len(tables) > 1 else "The table")
        if len(tables) == 1:
            if links:
                raise UsageError("``link`` joins several tables, and there is one.")
            return cls(next(iter(tables.values())))
        if person is None:
            raise UsageError("Several tables need ``person``, the column that links them.")
        stack = Stack.of(tables, person, links)
        return cls(stack.table, stack)

    def find(self, names: Names | None, flag: str) -> list[str]:
        return (self.stack or self.table).find(names, flag)

    def find_one(self, name: str | None, flag: str) -> str | None:
        return None if name is None else only_column(self.find(name, flag), flag)

    @cached_property
    def own_names(self) -> dict[str, tuple[Table, str]]:
        """Each column's table, and its name there."""
        if self.stack is None:
            return {name: (self.table, name) for name in self.table.names}
        return {
            stacked: (self.stack.parts[stem], name)
            for stem, names in self.stack.names.items()
            for name, stacked in names.items()
        }

    @cached_property
    def roles(self) -> dict[str, Suggestion]:
        if self.stack is None:
            return suggest_roles(self.table)
        return {
            self.stack.names[stem][name]: role
            for stem, part in self.stack.parts.items()
            for name, role in suggest_roles(part).items()
        }

    # What follows looks at whole rows, so a source that is not in memory has its own way.

    def find_people(self, roles: Mapping[str, Suggestion], person: str | None) -> People | None:
        return find_people(self.table, roles, person)

    def links_rows(self, name: str, people: People) -> bool:
        return links_rows(self.table[name], people)

    def once_each(self, table: Table, name: str, people: People | None) -> Column:
        return once_each(table[name], people)

    def each_part(self, table: Table, work: Callable[[Table], Found]) -> Iterable[Found]:
        return [work(table)]

    def rewritten(self, table: Table, name: str, change: Callable[[Column], Column]) -> Table:
        """With a column in which each value is changed on its own."""
        return table.derived([name], change)

    def with_people(self, table: Table, people: People) -> Table:
        return with_people(table, people.numbers)

    def without_implied_ages(self, table: Table, ages: ImpliedAges, people: People | None) -> Table:
        late = ages.too_late(table, people.of_row if people else None)
        return table.with_columns(
            [with_pooled_years(c, late[c.name]) if c.name in late else c for c in table.columns]
        )

    def listings(self, hierarchies: Any) -> dict[str, Scheme]:
        own = {name: own for name, (_, own) in self.own_names.items()}
        found = read_hierarchies(
            hierarchies, list(dict.fromkeys([*own.values(), *own])), self.table
        )
        rows = {name: found.get(name, found.get(own[name])) for name in own}
        rows = {name: rows[name] or self.table[name].entry.hierarchy for name in own}
        given = {"kind": "listed", "given": True}
        return {name: {**given, "rows": r} for name, r in rows.items() if r is not None}


@dataclass(frozen=True)
class Perturbed:
    """What was done at random to a kept column."""

    words: str
    #: The manifest's parameter, and this column's entry in it.
    parameter: str
    terms: Any
    attack: Attack


@dataclass(frozen=True)
class Job:
    source: Source
    #: The source's table, coarsened where Safe Harbor asks, with the people's own column.
    table: Table
    decisions: Mapping[str, Decision]
    treatment: Treatment
    people: People | None
    #: The column that names each row's person, if one does.
    key: str | None
    harbor: Mapping[str, safe_harbor.Rule]
    #: The treatment's schemes, and any that were given for sensitive columns.
    schemes: Mapping[str, Scheme]
    #: Whether Safe Harbor was asked for.
    screened: bool
    #: Those of a survey's columns that are released.
    survey: Survey = field(default_factory=Survey)
    recodings: Mapping[str, Recoding] = field(default_factory=dict)
    perturbed: Mapping[str, Perturbed] = field(default_factory=dict)

    def having(self, *actions: Action) -> list[str]:
        return with_action(self.decisions, *actions)

    @property
    def released(self) -> list[str]:
        return [name for name, decision in self.decisions.items() if decision.action != "drop"]

    @property
    def unchanged(self) -> Table:
        """The table without its recodings, PRAM and masks, to measure what those have cost."""
        true = [name for name in {*self.recodings, *self.perturbed} if name not in self.harbor]
        columns = [self.source.table[c.name] if c.name in true else c for c in self.table.columns]
        return self.table.with_columns(columns)

    @property
    def verified_columns(self) -> list[str]:
        """What the verifier needs besides the quasi-identifiers. Some of it never leaves."""
        return [*self.treatment.checked_columns, *filter(None, [person_column(self.table)])]

    def cohorts(self) -> list[Cohort]:
        """The sets of rows that no group may span."""
        if self.source.stack:
            return list(self.source.stack.cohorts())
        return [Cohort(np.arange(len(self.table)), self.table.names)]

    @property
    def terms(self) -> Terms:
        shown = self.people and self.key in self.having("keep", "pseudonymize")
        return Terms(
            self.having("quasi"),
            self.treatment.models,
            self.having("sensitive"),
            rows_are_people=self.people is None,
            person=self.key if shown else None,
        )


@dataclass(frozen=True)
class Choices:
    """What an earlier run chose from its data, and a replay keeps to."""

    schemes: Mapping[str, Scheme] = field(default_factory=dict)
    bands: Mapping[str, float] = field(default_factory=dict)
    levels: Mapping[str, int] = field(default_factory=dict)
    #: The top and bottom codes that nobody asked for.
    codes: Mapping[str, Mapping[str, float]] = field(default_factory=dict)


def plan_job(
    source: Source,
    named: Mapping[Action, Names | None],
    treatment: Treatment,
    *,
    person: str | None,
    hierarchies: Any,
    harbor: bool,
    survey: Survey,
    codes: AskedCodes,
    choices: Choices,
) -> Job:
    """Complete a treatment that holds only what the options say."""
    table, roles = source.table, source.roles
    found = {action: source.find(names, f"``{action}``") for action, names in named.items()}
    person = source.stack.person if source.stack else person
    told = person_columns(table, person) or []
    survey = _with_household(survey, found["pseudonymize"], told)
    rules = safe_harbor.harbor_rules(table, roles, told) if harbor else {}
    if harbor:
        # The key of linked tables gets random codes, which Safe Harbor allows.
        safe_harbor.refuse_contradictions(rules, found)
    if source.stack and not any(source.stack.person in names for names in found.values()):
        found["pseudonymize"] = [*found["pseudonymize"], source.stack.person]
    usual = _survey_decisions(survey, found)
    if source.stack:
        chosen = named["quasi"] is not None or bool(found["sensitive"])
        usual |= event_decisions(source.stack, roles, found, chosen=chosen, harbor=harbor)
    # A household gets a random code, as the key of linked tables does.
    withheld = _withheld(treatment.models, rules, told)
    usual |= {n: Decision("drop", why) for n, why in withheld.items() if n not in survey.columns}
    decisions = decide_actions(roles, found, usual, named["quasi"] is not None)
    found["sensitive"] = with_action(decisions, "sensitive")
    _check_decisions(decisions, treatment, told, source)
    people, key, linked = _whose_rows(source, decisions, person, survey)
    survey = survey.within([name for name in decisions if decisions[name].action != "drop"])
    _check_survey(survey, source, treatment)
    if found["relative-dates"]:
        table.require_memory("``relative_dates``")

    table, recodings = _recoded(source, decisions, codes, treatment, people, choices)
    released = [name for name in rules if decisions[name].action != "drop"]
    rules = {name: rules[name] for name in released if rules[name] not in safe_harbor.REMOVALS}
    table = table.with_columns(
        [
            coarsened(c, rules[c.name]) if c.name in rules else _typed(c, roles[c.name])
            for c in table.columns
        ]
    )
    if ages := ImpliedAges.of(rules, roles):
        table = source.without_implied_ages(table, ages, people)
    listed = {**choices.schemes, **source.listings(hierarchies)}
    schemes = {
        name: listed.get(name)
        or choose_scheme(
            source.once_each(table, name, people), postcode=roles[name].type == "postcode"
        )
        for name in with_action(decisions, "quasi")
    }
    for name in rules.keys() & schemes:
        if schemes[name]["kind"] == "numbers":
            schemes[name] = {**schemes[name], "aside": pooled_cells(rules[name])}
    # What projections tell about their target adds up in a join, so no cap on it could hold.
    uncapped = [ShareCap(str(treatment.target), 1)] if treatment.method == "decompose" else []
    models = fit_models(
        [*treatment.models, *uncapped], table, found["sensitive"], listed, choices.bands
    )
    if source.stack:
        models = [for_many_values(model, source.stack) for model in models]
        if named["quasi"] is None and treatment.metric == "loss" and not treatment.weights:
            treatment = replace(treatment, weights=extract_weights(roles, list(schemes)))
    treatment = replace(
        treatment, schemes=schemes, models=models, linked=linked, levels=choices.levels
    )
    _check_floors(treatment, table)
    table = source.with_people(table, people) if people else table
    given = {name: listed[name] for name in found["sensitive"] if name in listed}
    return Job(
        source,
        table,
        decisions,
        treatment,
        people,
        key,
        rules,
        schemes | given,
        harbor,
        survey,
        recodings,
    )


def _recoded(
    source: Source,
    decisions: Mapping[str, Decision],
    codes: AskedCodes,
    treatment: Treatment,
    people: People | None,
    choices: Choices,
) -> tuple[Table, dict[str, Recoding]]:
    def each_part(name: str, work: Callable[[Table], Found]) -> Iterable[Found]:
        column = source.table.select([name])
        return source.each_part(source.with_people(column, people) if people else column, work)

    table, k = source.table, least_people(treatment.models)
    # Clinical codes are no measurements, even where they are spelled in digits.
    measured = {
        n: d
        for n, d in decisions.items()
        if source.roles[n].topic != "clinical" or n in codes.settings
    }
    recodings = codes.recodings(table, measured, k, each_part, choices.codes)
    for name, recoding in recodings.items():
        generalized = decisions[name].action == "quasi"
        table = source.rewritten(
            table, name, recoding.stand_ins if generalized else recoding.spelled_out
        )
    return table, recodings


def _check_floors(treatment: Treatment, table: Table) -> None:
    for name, level in treatment.floors.items():
        if name not in treatment.schemes:
            raise UsageError(
                f"``least_level``: {name} is no quasi-identifier, so it has no levels."
            )
        if treatment.target:
            raise UsageError(
                "``target`` cuts where it likes, so use ``bands`` for ``least_level``."
            )
        if level >= (height := build_hierarchy(treatment.schemes[name], table[name]).height):
            raise UsageError(
                f"``least_level``: the levels of {name} go from 0 to {height - 1}. "
                "`reticent inspect -o FOLDER` writes them out."
            )


def _typed(column: Column, role: Suggestion) -> Column:
    """Clinical codes that are spelled in digits have no ranges, and no bands."""
    return column.read_as("text") if role.topic == "clinical" else column


def _with_household(survey: Survey, pseudonymized: Sequence[str], told: Sequence[str]) -> Survey:
    """A pseudonymized column that is named for a household is one, and tells no person."""
    homes = [n for n in pseudonymized if HOUSEHOLD.search(name_words(n)) and list(told) != [n]]
    return survey if survey.household or not homes else replace(survey, household=homes[0])


def _survey_decisions(survey: Survey, named: Mapping[Action, Sequence[str]]) -> dict[str, Decision]:
    usual: list[tuple[str | None, Action, str]] = [
        (survey.household, "pseudonymize", "``household``"),
        (survey.weight, "keep", "``sampling_weight``"),
    ]
    for name, action, option in usual:
        if wrong := [a for a in named if name in named[a] and a not in (action, "keep", "drop")]:
            raise UsageError(f"{name} is the {option} column, so ``{wrong[0]}`` cannot name it.")
    return {name: Decision(action, f"named by {option}") for name, action, option in usual if name}


def _check_survey(survey: Survey, source: Source, treatment: Treatment) -> None:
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


def _whose_rows(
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


def _wishes(models: Sequence[Model]) -> list[str]:
    """The columns that hold each person's own demands."""
    return [name for model in models for name in model.wishes]


def _withheld(
    models: Sequence[Model], rules: Mapping[str, safe_harbor.Rule], told: Sequence[str]
) -> dict[str, str]:
    reasons = safe_harbor.REMOVALS
    withheld = {name: reasons[rule] for name, rule in rules.items() if rule in reasons}
    withheld |= dict.fromkeys(_wishes(models), "each person's own demand is never released")
    return withheld | dict.fromkeys(told, "named by ``person``")


def _check_decisions(
    decisions: Mapping[str, Decision], treatment: Treatment, told: Sequence[str], source: Source
) -> None:
    for name in _wishes(treatment.models):
        if decisions[name].action != "drop":
            raise UsageError(
                f"{name} holds each person's own demand, and is never released. "
                f"Take it out of ``{decisions[name].action}``."
            )
    allowed = ("keep", "pseudonymize") if source.stack else ("keep", "pseudonymize", "drop")
    if len(told) == 1 and (action := decisions[told[0]].action) not in allowed:
        raise UsageError(f"{told[0]} is the ``person`` column, so ``{action}`` cannot be it.")
    if (target := treatment.target) and decisions[target].action not in ("keep", "sensitive"):
        raise UsageError(
            f"``target`` must be released: add ``sensitive {shlex.quote(target)}`` to protect it, "
            f"or ``keep {shlex.quote(target)}``."
        )
    if target and not with_action(decisions, "quasi"):
        raise UsageError(
            "``target`` steers how quasi-identifiers are cut. Name some with ``quasi``."
        )
    if strays := [name for name in treatment.weights if decisions[name].action != "quasi"]:
        raise UsageError(f"``weights``: {strays[0]} is not a quasi-identifier, so it has no loss.")
    if all(decision.action == "drop" for decision in decisions.values()):
        raise UsageError(
            "Every column would be dropped. Name what to release with ``quasi``, ``sensitive`` or "
            "``keep``; `reticent inspect` says what each column looks like."
        )


def read_weights(source: Source, weights: Any) -> dict[str, float]:
    found: dict[str, float] = {}
    for name, text in split_settings(weights, "``weights``").items():
        try:
            weight = float(text)
        except (TypeError, ValueError):
            weight = 0
        if not 1e-3 <= weight <= 1e3:
            raise UsageError(
                f"``weights``: give {name} a number from 0.001 to 1000, as in {name}=2."
            )
        found |= dict.fromkeys(source.find([name], "``weights``"), weight)
    return found
