"""What an analyst may ask for, by name. Each task takes a session and JSON, and returns JSON."""

import importlib
import math
from collections.abc import Mapping
from typing import Any

from reticent.core.errors import UsageError, suggest
from reticent.core.options import parameters
from reticent.gateway.gateway import Session

TASKS = {
    "ask": "ask",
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
    schema = session.policy.schema
    session.record("describe", "answered")
    opened = {t.name: fields for t in schema.tables.values() if (fields := session.fields_of(t))}
    prefixes = {name: f"{name}." if len(schema.tables) > 1 else "" for name in opened}
    rows = schema.main.rows_per_person
    return {
        "table": schema.main.name,
        "person": schema.main.person,
        "rows_per_person": rows if rows < math.inf else None,
        "private": session.policy.exact is None,
        "columns": {
            prefixes[table] + name: field.facts()
            for table, fields in opened.items()
            for name, field in fields.items()
        },
        "links": {str(link.foreign): str(link.target) for link in schema.links},
        "public": [name for name in opened if schema.tables[name].public],
        "left": session.ledger.left(session.analyst.name, session.caps).facts(),
    }
