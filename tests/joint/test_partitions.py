"""A task of a few lines, added as any other is, over both splits."""

from dataclasses import dataclass

import numpy as np
import pytest

from reticent.core.errors import GuaranteeError
from reticent.joint.tasks import registry
from reticent.joint.tasks.keyed import MatchingTask
from reticent.joint.tasks.partitions import Block, ByColumns, ByRows
from reticent.joint.tasks.run import Opening
from reticent.joint.tasks.task import Needs, TaskResult
from tests.joint.joint_stage import rehearse, table

DATA = np.random.default_rng(5).integers(-40, 1000, (60, 3))
NAMES = ["x", "y", "z"]


@dataclass(frozen=True, kw_only=True)
class Gram(MatchingTask):
    def purpose(self):
        return "Multiply the columns."

    def needs(self):
        return Needs(numbers=NAMES, free=["id"], split=bool(self.on))

    def opens(self, agreement):
        return [
            *(ByColumns.openings(10) if self.on else []),
            Opening("gram", "the products", kind="answer"),
        ]

    def prepare(self, own):
        keys = self.keys_of(own, distinct=True) if self.on else None
        return keys, {name: own.steps(name)[0][:, None] for name in NAMES if own.has(name)}

    def run(self, run, prepared):
        keys, values = prepared or (None, {})
        split = ByColumns(run, keys, 10) if self.on else ByRows(run)
        fields = map(run.agreement.field, NAMES)
        blocks = [Block(values.get(f.name), 1, (f.low, f.high), f.holder) for f in fields]
        gram = run.open("gram", split.cross(blocks, blocks))
        return None if gram is None else TaskResult("", None, {"gram": gram})


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setattr(registry, "task_class", lambda name: Gram)


@pytest.mark.parametrize("options", [{}, {"dealer": True}, {"observers": "o"}])
def test_both_splits_give_the_pooled_products(options):
    by_rows = [table(**dict(zip(NAMES, part.T, strict=True))) for part in np.split(DATA, 3)]
    assert (rehearse("gram", *by_rows, **options).facts["gram"] == DATA.T @ DATA).all()
    people = [np.arange(50), np.arange(60)[:4:-1], np.arange(60)]
    by_columns = [table(id=ids, **{NAMES[n]: DATA[ids, n]}) for n, ids in enumerate(people)]
    found = rehearse("gram", *by_columns, on="id", **options).facts["gram"]
    assert (found == DATA[5:50].T @ DATA[5:50]).all()


def test_too_small_an_overlap_is_refused():
    first, second = (
        table(id=range(20), x=range(20)),
        table(id=range(11, 40), y=range(29), z=range(29)),
    )
    with pytest.raises(GuaranteeError, match="fewer than the agreed 10"):
        rehearse("gram", first, second, on="id")
