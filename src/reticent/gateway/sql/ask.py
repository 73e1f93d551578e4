"""Answer one SQL aggregate for a session."""

import math
from typing import Annotated, Any

from reticent.core.errors import UsageError
from reticent.core.findings import counted
from reticent.core.options import Option
from reticent.gateway.gateway import Session
from reticent.gateway.options import Delta, Epsilon, GroupsPerPerson, RowsPerPerson
from reticent.gateway.policy import Controls
from reticent.gateway.sql import controls
from reticent.gateway.sql.private import Limits, Plan
from reticent.gateway.sql.results import arrange
from reticent.gateway.sql.statement import Statement, understand
from reticent.privacy.budget import Amount, Budget, Refused, exact
from reticent.privacy.ledger import Receipt

_USUAL_DELTA = exact(1e-7)


def ask(
    session: Session,
    *,
    sql: Annotated[str, Option("One SELECT of aggregates.")],
    epsilon: Epsilon = None,
    delta: Delta = None,
    rows_per_person: RowsPerPerson = None,
    groups_per_person: GroupsPerPerson = None,
) -> dict[str, Any]:
    policy = session.policy
    statement = understand(
        sql, policy.source.table, policy.person, session.field, policy.source.engine
    )
    if policy.exact:
        if {epsilon, delta, rows_per_person, groups_per_person} != {None}:
            raise UsageError("This policy gives exact answers. Leave out epsilon and its options.")
        receipt, notes = _exact(session, statement, policy.exact)
    else:
        if groups_per_person and not policy.person:
            raise UsageError(
                "In this policy each row is a person. Leave out ``groups_per_person``."
            )
        rows = session.rows_per_person(rows_per_person)
        limits = Limits(rows, groups_per_person or min(rows, policy.groups_per_person))
        receipt, notes = _private(session, statement, limits, epsilon, delta)
    facts = session.facts(receipt)
    return arrange(statement, receipt.answer, noisy=facts["private"]) | facts | {"notes": notes}


def _exact(session: Session, statement: Statement, rules: Controls) -> tuple[Receipt, list[str]]:
    controls.check(statement, rules)
    job = controls.Controlled(statement, rules)
    # An exact answer ends differential privacy for good, so the ledger must show that.
    cost, shape = Budget(math.inf, 0, 1), statement.sql(literals=False)
    receipt = session.answer(shape, statement.sql(), statement.columns, cost, job.compute, job.vet)
    return receipt, ["Groups that the controls forbid are left out."] if statement.keys else []


def _private(
    session: Session, statement: Statement, limits: Limits, epsilon: Any, delta: float | None
) -> tuple[Receipt, list[str]]:
    plan = Plan(statement, session.fields, limits)
    noisy = session.cost(epsilon).epsilon < math.inf
    thresholded = plan.lists is None and noisy
    cost = session.cost(epsilon, _delta(session, delta) if thresholded else 0)
    question = [statement.sql(), plan.misses, limits.rows, limits.groups]
    shape, columns = statement.sql(literals=False), statement.columns
    receipt = session.answer(shape, question, columns, cost, lambda rows: plan.run(rows, cost))
    notes = []
    if session.policy.person:
        notes.append(f"At most {counted(limits.rows, 'row')} of each person counted.")
    if plan.counts_people and statement.keys and session.policy.person and noisy:
        notes.append(f"As a person, each counted in at most {counted(limits.groups, 'group')}.")
    if plan.domains:
        notes.append("Values outside the policy's bounds counted as the nearest bound.")
    if thresholded:
        notes.append("The keys are not public, so groups of few people are left out.")
    elif noisy and any(None in key for key in receipt.answer["keys"]):
        notes.append("A NULL key also stands for values that the policy does not list.")
    if delta is not None and not thresholded:
        notes.append("These keys needed no delta, so none was charged.")
    return receipt, notes


def _delta(session: Session, asked: float | None) -> Amount:
    cap = min(session.caps.analyst.delta, session.caps.total.delta)
    if not cap:
        raise Refused(
            "These keys are not public, and finding them costs delta, of which your budget has "
            "none. List them in WHERE key IN (...), or ask the steward for categories or delta."
        )
    return min(_USUAL_DELTA, cap / 100) if asked is None else asked
