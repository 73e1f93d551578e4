"""Pooled data, cut by rows or by columns for a rehearsal."""

import re
from pathlib import Path

import numpy as np
import pytest

from reticent.joint.tasks.registry import task_of
from tests.joint.joint_stage import ThreadStage, rehearse, table

GUIDE = Path(__file__).parents[3] / "docs/reference/joint-mining.md"
SPLITS = pytest.mark.parametrize(
    "split, parties", [("rows", 2), ("rows", 3), ("columns", 2), ("columns", 3)]
)


def cut(columns, split, parties):
    """By columns, each party has its own order, and some people whom the others lack."""
    columns = {name: np.asarray(values) for name, values in columns.items()}
    count, rng = len(next(iter(columns.values()))), np.random.default_rng(1)
    if split == "rows":
        parts = np.array_split(np.arange(count), parties)
        return [table(**{name: v[part] for name, v in columns.items()}) for part in parts]
    tables = []
    for party in range(parties):
        rows = np.r_[rng.permutation(count), 0, 1]
        keys = [*rows[:count], f"only{party}a", f"only{party}b"]
        own = {name: columns[name][rows] for name in list(columns)[party::parties]}
        tables.append(table(id=keys, **own))
    return tables


def mined(task, data, split, parties, **options):
    keyed = {"on": "id"} if split == "columns" else {}
    return checked(task, *cut(data, split, parties), **keyed, **options)


def checked(task, *tables, **options):
    """A rehearsal, which must open just what its parties were told and the guide lists."""
    result, agreement = rehearse(task, *tables, **options), ThreadStage.agreement
    told = {opening.label for opening in task_of(agreement).opens(agreement)}
    assert set(result.facts["opened"]) == told
    assert told <= documented(task)
    return result


def documented(task):
    """The labels in the guide's table of openings, for this task or for every task."""
    section = GUIDE.read_text().partition("## What is opened")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \| ([^|]+) \|", section, re.MULTILINE)
    return {label for label, tasks in rows if {task, "all"} & set(re.findall(r"\w+", tasks))}


def people(count, seed=0):
    rng = np.random.default_rng(seed)
    age, dose = rng.integers(20, 80, count), rng.integers(0, 12, count)
    ward = rng.choice(["east", "north", "west"], count)
    risk = (age - 50) / 12 + (dose - 6) / 4 + 1.5 * (ward == "east") + rng.logistic(size=count)
    return {"age": age, "dose": dose, "ward": ward, "ill": np.where(risk > 0.5, "yes", "no")}
