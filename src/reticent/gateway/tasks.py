"""What an analyst may ask for, by name. Each task takes a session and JSON, and returns JSON."""

import importlib
from collections.abc import Mapping
from typing import Any

from reticent.core.errors import UsageError, suggest
from reticent.core.options import parameters
from reticent.gateway.gateway import Session

TASKS = {
    "ask": "sql.ask",
    "describe": "tasks",
    "learn": "mining.tasks",
    "itemsets": "mining.tasks",
    "places": "mining.tasks",
}


def run(session: Session, task: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """An option that is None takes its default."""
    if task not in TASKS:
        session.record("an unknown task", "refused")
        raise UsageError(f"There is no such task. The tasks are: {', '.join(TASKS)}.")
    function = getattr(importlib.import_module(f"reticent.gateway.{TASKS[task]}"), task)
    declared = {parameter.name: parameter for parameter in parameters(function)}
    given = {name: value for name, value in options.items() if value is not None}
    with session.logging(task):
        for name in given.keys() - declared.keys():
            raise UsageError(f"{task} has no option '{name}'.{suggest(name, declared)}")
        for name, parameter in declared.items():
            if parameter.required and name not in given:
                raise UsageError(f"{task} needs {parameter.mention}.")
        checked = {name: declared[name].checked(value) for name, value in given.items()}
        return dict(function(session, **checked))


def describe(session: Session) -> dict[str, Any]:
    """What the policy opens to this analyst. It reads no row, and so is free."""
    policy = session.policy
    session.record("describe", "answered")
    return {
        "table": policy.source.table,
        "person": policy.person,
        "rows_per_person": policy.rows_per_person,
        "private": policy.exact is None,
        "columns": {name: field.facts() for name, field in session.fields.items()},
        "left": session.ledger.left(session.analyst.name, session.caps).facts(),
    }
