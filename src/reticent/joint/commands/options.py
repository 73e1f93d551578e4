"""Options of the joint commands. Those of the tasks come from the tasks themselves."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, TypeVar

from reticent.core.options import Names, Option, Parameter, Settings
from reticent.core.publish import PathLike
from reticent.joint.tasks.registry import TASKS, task_options

Function = TypeVar("Function", bound=Callable[..., Any])

TaskName = Annotated[str, Option(f"One of {', '.join(TASKS)}.", metavar="TASK")]
AgreementFile = Annotated[
    PathLike, Option("The agreement.", metavar="AGREEMENT.toml", takes="file", reads=True)
]
As = Annotated[str, Option("This party's name.", metavar="NAME", takes="words")]
PartyKey = Annotated[
    PathLike | None,
    Option("This party's key, if not NAME.key.", metavar="FILE", reads=True, secret=True),
]
Listen = Annotated[
    str | None, Option("Listen here, and not on the agreed address.", metavar="HOST:PORT")
]
Wait = Annotated[float, Option("Seconds to wait for the others to start.", above=0, most=10**6)]
Timeout = Annotated[float, Option("Seconds of silence that end the run.", least=1, most=10**6)]
Observers = Annotated[
    Names | None,
    Option("Parties with no data, who learn the result.", metavar="NAMES", repeat=True),
]
Learners = Annotated[
    Names | None,
    Option(
        "Who learns the result. Default: the observers, or else all.",
        metavar="NAMES",
        repeat=True,
    ),
]
Security = Annotated[
    Literal["semi-honest", "malicious"],
    Option("Whether parties are trusted to follow the protocol. malicious needs a dealer."),
]
Bounds = Annotated[
    Settings | None,
    Option(
        "A number column's public bounds, with its decimal places, as in cost=0:999.99.",
        metavar="[PARTY:]COL=LOW:HIGH",
        repeat=True,
    ),
]
Categories = Annotated[
    Settings | None, Option("A column's public categories.", metavar="[PARTY:]COL=A,B", repeat=True)
]
Alias = Annotated[
    Settings | None,
    Option("A party's own name for a column.", metavar="PARTY:COL=OWN_NAME", repeat=True),
]
MaxRows = Annotated[int, Option("The most rows that a party may bring.", least=1, most=10**9)]


def with_task_options(function: Function) -> Function:
    """Put every task's options in the place of ``**options``, each unset by default."""
    tasks = {task: task_options(task) for task in TASKS}
    takers: dict[str, dict[str, Parameter]] = {}
    for task, options in tasks.items():
        for name, parameter in options.items():
            takers.setdefault(name, {})[task] = parameter
    signature = inspect.signature(function)
    own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
    added = [_unset(name, uses) for name, uses in takers.items()]
    # The help reads ``tasks``, to show each task with only its own options.
    vars(function).update(__signature__=signature.replace(parameters=own + added), tasks=tasks)
    return function


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _unset(name: str, tasks: Mapping[str, Parameter]) -> inspect.Parameter:
    first = next(iter(tasks.values()))
    uses = [
        task if p.default is None or p.type is bool else f"{task} (default {p.default})"
        for task, p in tasks.items()
    ]
    about = f"{first.option.help} For {', '.join(uses)}."
    # Values are checked by the task that takes them, since tasks may differ in their limits.
    hint: Any = bool if first.type is bool else object
    annotation = Annotated[hint, replace(first.option, help=about, metavar=first.placeholder)]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
