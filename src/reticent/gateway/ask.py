"""Answer SQL for a session: one question, or several under one charge."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from reticent.core.errors import UsageError
from reticent.core.findings import counted
from reticent.core.options import Option
from reticent.gateway.gateway import Session
from reticent.gateway.options import Delta, DryRun, Epsilon, GroupsPerPerson, Rho, RowsPerPerson
from reticent.gateway.policy import Controls
from reticent.gateway.private.batch import Batch
from reticent.gateway.private.plan import Limits, Plan
from reticent.gateway.sql import controls
from reticent.gateway.sql.reading import Reading
from reticent.gateway.sql.results import arrange
from reticent.gateway.sql.statement import Statement
from reticent.gateway.sql.understand import understand
from reticent.privacy.budget import CONVERTING, Amount, Budget, Exhausted, Refused, exact

MOST_QUESTIONS = 100
_USUAL_DELTA = exact(1e-7)
Json = dict[str, Any]


def ask(
    session: Session,
    *,
    sql: Annotated[str | Sequence[str], Option("One SELECT of aggregates, or a list of them.")],
    epsilon: Epsilon = None,
    delta: Delta = None,
    rho: Rho = None,
    rows_per_person: RowsPerPerson = None,
    groups_per_person: GroupsPerPerson = None,
    dry_run: DryRun = False,
) -> Json:
    is_batch = isinstance(sql, list | tuple)
    questions = _understand_all(sql, session) if is_batch else [understand(sql, session)]
    if rules := session.policy.exact:
        if is_batch or {epsilon, delta, rho, rows_per_person, groups_per_person} != {None}:
            raise UsageError(
                "This policy gives exact answers, one at a time. Leave out epsilon and its options."
            )
        return _exact(session, questions[0], rules, dry_run)
    if (rows_per_person or groups_per_person) and not session.policy.schema.people:
        option = "``rows_per_person``" if rows_per_person else "``groups_per_person``"
        raise UsageError(f"In this policy each row is a person. Leave out {option}.")

    def limits(statement: Statement) -> Limits:
        rows = rows_per_person or statement.relation.rows_per_person
        return Limits(rows, groups_per_person or min(rows, session.policy.groups_per_person))

    request = _Request(session, questions, Batch(questions, limits), epsilon, delta, rho)
    respond = request.forecast if dry_run else request.answer
    try:
        shared, answers = respond()
    except Exhausted:
        if not request.do_without_delta():
            raise
        shared, answers = respond()
    if is_batch:
        answers = [{"sql": text, **own} for text, own in zip(sql, answers, strict=True)]
        return {"answers": answers, **shared}
    return answers[0] | shared


def _understand_all(texts: Sequence[object], session: Session) -> list[Statement]:
    if not 0 < len(texts) <= MOST_QUESTIONS:
        raise UsageError(f"A batch has from 1 to {MOST_QUESTIONS} questions.")
    questions: list[Statement] = []
    try:
        for text in texts:
            questions.append(understand(text, session))
    except (UsageError, Refused) as error:
        raise type(error)(f"Question {len(questions) + 1}: {error.message}") from None
    return questions


def _exact(session: Session, statement: Statement, rules: Controls, dry_run: bool) -> Json:
    controls.check(statement, rules)
    # An exact answer ends differential privacy for good, so the ledger must show that.
    cost, shape = Budget(math.inf, 0, 1), statement.sql(literals=False)
    notes = ["Groups that the controls forbid are left out."] if statement.keys else []
    if dry_run:
        notes.append("Whether the controls allow the answer depends on the rows.")
        return session.quote(cost) | {
            "noise": None,
            "errors": [],
            "threshold": None,
            "notes": notes,
        }
    job, rows = controls.Controlled(statement, rules), session.rows(statement.columns)
    receipt = session.answer(
        shape, statement.sql(), [rows], cost, lambda: job.compute(rows), job.vet
    )
    return (
        arrange(statement, receipt.answer, noisy=False) | session.facts(receipt) | {"notes": notes}
    )


class _Request:
    """Differentially private questions, with their charge and their kind of noise."""

    def __init__(
        self,
        session: Session,
        questions: list[Statement],
        batch: Batch,
        epsilon: Any,
        delta: float | None,
        rho: float | None,
    ) -> None:
        self._session, self._questions, self._batch = session, questions, batch
        self._cap = min(session.caps.analyst.delta, session.caps.total.delta)
        self._asked = None if delta is None else exact(delta)
        self._cost, self._gaussian = (
            self._in_rho(epsilon, rho) if rho else self._in_epsilon(epsilon)
        )
        self._noisy = self._cost.epsilon < math.inf

    def _in_rho(self, epsilon: Any, rho: float) -> tuple[Budget, bool]:
        if epsilon is not None:
            raise UsageError("Pass ``epsilon`` or ``rho``, and not both.")
        if not self._cap:
            raise Refused("Spending rho needs a delta in your budget. Pass ``epsilon``.")
        return Budget(0, self._for_keys(1 - CONVERTING), 1, rho), True

    def _in_epsilon(self, epsilon: Any) -> tuple[Budget, bool]:
        cost, caps = self._session.cost(epsilon), self._session.caps
        if cost.epsilon == math.inf:
            return cost, False
        # By default a question takes no larger share of the delta than of the epsilon.
        shares = [
            cap.delta * min(cost.epsilon / cap.epsilon, 1)
            for cap in (caps.analyst, caps.total)
            if 0 < cap.epsilon < math.inf and cap.delta < math.inf
        ]
        delta = self._asked or min(shares, default=min(_USUAL_DELTA, self._cap))
        if self._cap and self._batch.gains_by_gaussian(cost.epsilon, delta):
            return replace(cost, delta=delta), True
        return replace(cost, delta=self._for_keys(1)), False

    def do_without_delta(self) -> bool:
        """Turn to Laplace noise, if only the default chose Gaussian. Its delta may be spent."""
        if self._asked or self._cost.rho or not self._gaussian:
            return False
        self._cost, self._gaussian = replace(self._cost, delta=self._for_keys(1)), False
        return True

    def _for_keys(self, share: Amount) -> Amount:
        if not self._batch.thresholded:
            return 0
        if not self._cap:
            raise Refused(
                "These keys are not public, and finding them costs delta, of which your budget has "
                "none. List them in WHERE key IN (...), or ask the steward for categories or delta."
            )
        return self._asked or min(_USUAL_DELTA, self._cap * share / 100)

    def _levels(self) -> list[float | None]:
        if not self._noisy:
            return [None] * len(self._batch.plans)
        shares = self._batch.shares(self._cost, gaussian=self._gaussian)
        return [plan.level(*own) for plan, own in zip(self._batch.plans, shares, strict=True)]

    def _why_empty(self, question: Statement) -> str | None:
        """From public facts alone."""
        if question.limit.start == question.limit.stop:
            return "its LIMIT is 0"
        levels = self._levels()
        reasons = [
            _why_empty(self._batch.plans[place], levels[place], self._session.policy.people)
            for place in self._batch.places(question)
        ]
        return reasons[0] if self._noisy and all(reasons) else None

    def forecast(self) -> tuple[Json, list[Json]]:
        batch, levels, answers = self._batch, self._levels(), []
        shares = batch.shares(self._cost, gaussian=self._gaussian) if self._noisy else []
        for question in self._questions:
            places = batch.places(question) if self._noisy else []
            errors = [e for place in places for e in batch.plans[place].forecast(shares[place][0])]
            empty = self._why_empty(question)
            answers.append(
                {
                    "errors": [error._asdict() for error in errors],
                    "threshold": max((levels[place] or 0 for place in places), default=0) or None,
                    "notes": [f"It would return nothing: {empty}."] if empty else [],
                }
            )
        return self._session.quote(self._cost) | self._noise(), answers

    def answer(self) -> tuple[Json, list[Json]]:
        session, batch = self._session, self._batch
        for number, question in enumerate(self._questions, 1):
            if empty := self._why_empty(question):
                which = f"Question {number}" if len(self._questions) > 1 else "This question"
                raise Refused(f"{which} would return nothing, so nothing was charged: {empty}.")
        reading, statements = Reading(session), [plan.statement for plan in batch.plans]
        makers = [plan.statement.relation.load(plan.demand, reading) for plan in batch.plans]
        asked = [
            [plan.statement.sql(), list(plan.misses.values()), *plan.asked] for plan in batch.plans
        ]

        def compute() -> Any:
            found = batch.run(makers, self._cost, gaussian=self._gaussian)
            return found if len(found) > 1 else found[0]

        shape = "; ".join(own.sql(literals=False) for own in statements)
        key: list[Any] = asked if len(asked) > 1 else asked[0]
        receipt = session.answer(
            shape,
            [*key, "gaussian"] if self._gaussian else key,
            reading.inputs,
            self._cost,
            compute,
        )
        found = receipt.answer if len(asked) > 1 else [receipt.answer]
        answers = [
            arrange(own, batch.answer_to(own, found), noisy=self._noisy)
            | {"notes": self._notes(own, found)}
            for own in self._questions
        ]
        return session.facts(receipt) | self._noise(), answers

    def _noise(self) -> Json:
        return {"noise": ("Gaussian" if self._gaussian else "Laplace") if self._noisy else None}

    def _notes(self, question: Statement, found: list[Json]) -> list[str]:
        notes, levels = [], self._levels()
        for place in self._batch.places(question):
            plan, answer = self._batch.plans[place], found[place]
            if self._session.policy.schema.people:
                notes += _limit_notes(plan, self._noisy)
            subjects = {subject for call in question.aggregates for subject in call.args}
            if any(plan.domains[own].is_bounded for own in subjects & plan.domains.keys()):
                notes.append("Values outside the policy's bounds counted as the nearest bound.")
            notes += plan.notes(answer, question.aggregates)
            if level := levels[place]:
                notes.append(_threshold_note(plan, level, not answer["keys"]))
            elif self._noisy and any(None in key for key in answer["keys"]):
                notes.append("A NULL key also stands for values that the policy does not list.")
        if self._asked and not self._cost.delta:
            notes.append("This answer needed no delta, so none was charged.")
        return list(dict.fromkeys(notes))


def _why_empty(plan: Plan, level: float | None, people: float) -> str | None:
    if level is None:
        return None
    if plan.statement.names_people:
        return "each group would be one person, and such a group never shows"
    if level > people:
        return (
            f"its keys are not public, a group would need {level:,.0f} people to show, and the "
            f"policy says that there are at most {people:,}. Spend more, or list the keys in "
            "WHERE key IN (...)"
        )
    return None


def _limit_notes(plan: Plan, noisy: bool) -> list[str]:
    notes = []
    if plan.limits.rows < math.inf:
        notes.append(f"At most {counted(int(plan.limits.rows), 'row')} of each person counted.")
    if noisy and plan.statement.keys and plan.counts_people:
        groups = counted(int(plan.limits.groups), "group")
        notes.append(f"As a person, each counted in at most {groups}.")
    return notes


def _threshold_note(plan: Plan, level: float, is_empty: bool) -> str:
    note = (
        f"The keys are not public, so groups of fewer than about {level:,.0f} people are left out."
    )
    if plan.limits.groups > 1 and not plan.counts_people:
        note += " A person who is in several groups counts as a part in each."
    if is_empty:
        note += " To see some, use coarser keys, list them in WHERE key IN (...), or spend more."
    return note
