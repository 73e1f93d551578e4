"""From a steward's options to a job: each column's action, whose each row is, and the treatment."""

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from reticent.core.errors import UsageError
from reticent.core.findings import Attack
from reticent.core.options import Names, split_settings
from reticent.io.table import Column, Table
from reticent.privacy.models import Model, ShareCap, least_people
from reticent.privacy.people import (
    People,
    person_columns,
)
from reticent.privacy.roles import Suggestion
from reticent.privacy.schemes import Scheme, build_hierarchy, choose_scheme
from reticent.tables import safe_harbor
from reticent.tables.actions import Action, Decision, decide_actions, with_action
from reticent.tables.coarsening import ImpliedAges, coarsened, pooled_cells, with_follow_ups
from reticent.tables.events import by_age_and_sex, event_decisions, for_many_values
from reticent.tables.generalize.population import Population
from reticent.tables.generalize.recoding import Recoding
from reticent.tables.generalize.recoding_options import AskedCodes
from reticent.tables.generalize.requirements import fit_models
from reticent.tables.generalize.source import Source
from reticent.tables.generalize.treatment import Treatment, person_column
from reticent.tables.generalize.whose import (
    check_survey,
    survey_decisions,
    whose_rows,
    with_household,
)
from reticent.tables.linked import Cohort
from reticent.tables.surveys import Survey
from reticent.tables.verify import Terms

Found = TypeVar("Found")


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
    population: Population | None = None
    #: Whether values are drawn from the groups, and leave in place of their cells.
    plain_values: bool = False

    def having(self, *actions: Action) -> list[str]:
        return with_action(self.decisions, *actions)

    @property
    def released(self) -> list[str]:
        return [name for name, decision in self.decisions.items() if decision.action != "drop"]

    @property
    def household_k(self) -> int:
        """The fewest households that may have one make-up."""
        protected = self.survey.household and not self.survey.unique_households
        return least_people(self.treatment.models) if protected else 1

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
    survey = with_household(survey, found["pseudonymize"], told)
    rules = safe_harbor.harbor_rules(table, roles, told) if harbor else {}
    if harbor:
        # The key of linked tables gets random codes, which Safe Harbor allows.
        safe_harbor.refuse_contradictions(rules, found)
    usual = survey_decisions(survey, found)
    if source.stack:
        chosen = named["quasi"] is not None or bool(found["sensitive"])
        usual |= event_decisions(source.stack, roles, found, chosen=chosen, harbor=harbor)
    # A household gets a random code, as the key of linked tables does.
    withheld = _withheld(treatment.models, rules, told)
    usual |= {n: Decision("drop", why) for n, why in withheld.items() if n not in survey.columns}
    if source.stack:
        usual[source.stack.person] = Decision("pseudonymize", "it links the tables")
    decisions = decide_actions(roles, found, usual, named["quasi"] is not None)
    found["sensitive"] = with_action(decisions, "sensitive")
    _check_decisions(decisions, treatment)
    people, key, linked = whose_rows(source, decisions, person, survey)
    if key:
        _check_key(key, decisions[key].action, source, named=bool(told))
    survey = survey.within([name for name in decisions if decisions[name].action != "drop"])
    check_survey(survey, source, treatment, linked=linked)

    table, recodings = _recoded(source, decisions, codes, treatment, people, choices)
    released = [name for name in rules if decisions[name].action != "drop"]
    rules = {name: rules[name] for name in released if rules[name] not in safe_harbor.REMOVALS}
    headers = {n: own for n, (_, own) in source.own_names.items() if decisions[n].action != "drop"}
    rules = with_follow_ups(rules, source.table, headers)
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
    crowded = survey.household or (source.stack and named["quasi"] is None)
    if crowded and treatment.metric == "loss" and not treatment.weights:
        treatment = replace(treatment, weights=by_age_and_sex(roles, list(schemes)))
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
    codes = codes.with_entries(table, decisions)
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


def _check_key(key: str, action: Action, source: Source, *, named: bool) -> None:
    """Named or guessed, a person's id must not leave as it is under the word "protected"."""
    allowed = ["keep", "pseudonymize", *([] if source.stack else ["drop"])]
    # Whoever generalizes a column that we took for an id may know better.
    if action not in allowed and (named or action != "quasi"):
        raise UsageError(
            f"{key} is the ``person`` column, so ``{action}`` cannot be it. Release it with "
            "``pseudonymize`` or, if it tells nobody apart, pass another ``person`` or none."
        )


def _check_decisions(decisions: Mapping[str, Decision], treatment: Treatment) -> None:
    for name in _wishes(treatment.models):
        if decisions[name].action != "drop":
            raise UsageError(
                f"{name} holds each person's own demand, and is never released. "
                f"Take it out of ``{decisions[name].action}``."
            )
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
