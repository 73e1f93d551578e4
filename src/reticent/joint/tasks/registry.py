"""Every task, by the name that agreements store."""

import importlib
from collections.abc import Mapping
from typing import Any

from reticent.core.errors import UsageError, suggest
from reticent.core.options import Parameter, as_list, parameters
from reticent.joint.tasks.task import Task
from reticent.joint.terms.agreement import Agreement

#: Name: module in this package, and class.
TASKS = {
    "intersect": "intersect.Intersect",
    "count": "count.Count",
    "union": "union.Union",
    "stats": "stats.Stats",
    "compare": "compare.Compare",
    "pool": "pool.Pool",
    "tally": "tally.Tally",
    "itemsets": "mining.itemsets.Itemsets",
    "tree": "mining.classifiers.TreeTask",
    "bayes": "mining.classifiers.BayesTask",
    "knn": "mining.filling.Knn",
    "svm": "mining.regression.Svm",
    "regress": "mining.regression.Regress",
    "cox": "mining.hazards.Cox",
    "survival": "survival.Survival",
    "kmeans": "mining.clustering.KMeans",
    "mixture": "mining.clustering.Mixture",
    "impute": "mining.filling.Impute",
    "predict": "mining.applying.Predict",
    "custom": "custom.Custom",
}


def task_class(name: str) -> type[Task]:
    if name not in TASKS:
        raise UsageError(
            f"There is no task '{name}'.{suggest(name, TASKS)} The tasks: {', '.join(TASKS)}."
        )
    module, _, title = TASKS[name].rpartition(".")
    found: type[Task] = getattr(importlib.import_module(f"{__package__}.{module}"), title)
    return found


def task_options(name: str) -> dict[str, Parameter]:
    return {parameter.name: parameter for parameter in parameters(task_class(name))}


def make_task(name: str, options: Mapping[str, Any]) -> Task:
    known = task_options(name)
    for option in options:
        if option not in known:
            raise UsageError(
                f"``{option}`` does not apply to {name}, which takes "
                f"{', '.join(parameter.mention for parameter in known.values())}."
            )
    checked = {option: known[option].checked(value) for option, value in options.items()}
    for option, value in checked.items():
        if known[option].type is object:
            # As text, so that the value is the same after a trip through the agreement's file.
            texts = list(map(str, as_list(value)))
            checked[option] = texts if isinstance(value, list | tuple) else texts[0]
    return task_class(name)(**checked)


def stored_options(task: Task) -> dict[str, Any]:
    """Defaults too, so that an agreement means the same under every release."""
    return {name: value for name, value in vars(task).items() if value is not None}


def task_of(agreement: Agreement) -> Task:
    """The agreement's task, once it is found to fit the rest of the agreement."""
    task = make_task(agreement.task, {**task_class(agreement.task).if_absent, **agreement.options})
    if agreement.security == "malicious" and task.refuses_malicious:
        raise UsageError(
            f"{agreement.task} cannot run with ``security malicious``: {task.refuses_malicious}."
        )
    epsilon, budget = task.noise(), agreement.budget
    if (epsilon is None) != (budget is None) or (epsilon or 0) > (budget or 0):
        raise UsageError("``budget`` goes with ``epsilon``, and must be at least as large.")
    _check_columns(task, agreement)
    task.check(agreement)
    return task


def _check_columns(task: Task, agreement: Agreement) -> None:
    needs = task.needs()
    for name in needs.numbers:
        if agreement.field(name).categories:
            raise UsageError(f"{name} must be a number here: give ``bounds {name}=LOW:HIGH``.")
    for name in needs.categories:
        if not agreement.field(name).categories:
            raise UsageError(f"{name} forms groups: give ``categories {name}=A,B``.")
    used = [agreement.field(name) for name in (*needs.numbers, *needs.categories, *needs.either)]
    for field in agreement.fields:
        if field not in used:
            raise UsageError(f"The task does not use {field.name}. Leave out its description.")
        if needs.split != bool(field.holder):
            advice = "say whose it is, as in PARTY:" if needs.split else "all hold it, so write "
            raise UsageError(f"In the bounds or categories of {field.name}, {advice}{field.name}=.")
    known = {name.casefold() for name in (*needs.free, *(field.name for field in used))}
    for member in agreement.members:
        if stray := [name for name in member.aliases if name.casefold() not in known]:
            raise UsageError(f"``alias`` names {stray[0]}, which the task does not use.")
