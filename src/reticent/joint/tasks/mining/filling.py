"""``impute`` and ``knn``: each party gets its own table back, with blanks filled in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.core.errors import GuaranteeError, UsageError
from reticent.core.findings import counted, percent
from reticent.core.options import split_names
from reticent.io.table import Column, Table
from reticent.joint.engine.ordering import argmax, minimum, one_hot, sort
from reticent.joint.engine.secret import concatenate
from reticent.joint.engine.shared import Shared
from reticent.joint.tasks.mining.base import Own, TableTask
from reticent.joint.tasks.mining.classifiers import SPLITS, Binned, Depth
from reticent.joint.tasks.mining.clustering import K, Scale
from reticent.joint.tasks.mining.encoding import classes_of, features_of, metric_of
from reticent.joint.tasks.mining.people import ROWS, People, filled
from reticent.joint.tasks.mining.scoring import Supervised, Target, leaf_values, open_accuracy
from reticent.joint.tasks.mining.trees import SharedSource, Tallies, tree_ring
from reticent.joint.tasks.run import Opening
from reticent.joint.tasks.task import TaskResult
from reticent.joint.terms.agreement import Agreement
from reticent.mining.tree import grow

_DISTANCE_PLACES = 16
#: Pairs of a question and an example in one step, which bounds its memory.
_PAIRS = 1 << 18


@dataclass(frozen=True, kw_only=True)
class Filling(TableTask):
    def check(self, agreement: Agreement) -> None:
        super().check(agreement)
        if not set(agreement.learners) <= set(agreement.holders):
            raise UsageError(f"{agreement.task} fills each party's own table: it has no observers.")

    def required(self, name: str, column: Column, numeric: bool) -> Bools | bool:
        return True if name in self.targets else super().required(name, column, numeric)

    def rehearsed(self, outcomes: Sequence[Any]) -> TaskResult:
        """By rows, the learners' tables one below the other. By columns, the one most filled."""
        chosen: TaskResult = max(outcomes, key=lambda outcome: outcome.facts["filled"])
        tables = [outcome.data for outcome in outcomes]
        if self.on or any(set(table.names) != set(tables[0].names) for table in tables):
            return chosen
        columns = [
            Column.from_texts(name, [text for table in tables for text in table[name].texts()])
            for name in tables[0].names
        ]
        count = sum(outcome.facts["filled"] for outcome in outcomes)
        return _outcome(Table(columns), count, chosen.facts.get("accuracy"))


def _outcome(table: Table, count: int, accuracy: float | None = None) -> TaskResult:
    verdict, facts = f"Filled {counted(count, 'blank')}.", dict[str, Any](filled=count)
    if accuracy is not None:
        verdict += f" Accuracy is {percent(accuracy)} on the people held out."
        facts["accuracy"] = accuracy
    return TaskResult(verdict, table, facts)


def _with_texts(table: Table, name: str, rows: Ints, texts: Sequence[str]) -> Table:
    cells = np.array(table[name].texts(), object)
    cells[rows] = texts
    column = Column.from_texts(name, cells.tolist())
    return table.with_columns([column if c.name == name else c for c in table.columns])


@dataclass(frozen=True, kw_only=True)
class Impute(Filling, Binned):
    target: Target = None
    depth: Depth = 4

    @property
    def targets(self) -> list[str]:
        return split_names(self.target)

    @property
    def predictors(self) -> list[str]:
        """Each target also helps to fill the others."""
        return super().predictors or self.targets[1:]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(super().names))

    def target_kind(self) -> str:
        return "either"

    def purpose(self) -> str:
        return f"Fill the blanks in {', '.join(self.targets)}, each from a jointly grown tree."

    def check(self, agreement: Agreement) -> None:
        if not self.targets:
            raise UsageError("impute needs columns with blanks to fill: give ``target COLS``.")
        super().check(agreement)

    def drafted(self, tables: Mapping[str, Table]) -> Self:
        task = super().drafted(tables)
        columns = [column for table in tables.values() for column in table.columns]
        gaps = {column.name.casefold() for column in columns if not filled(column).all()}
        blank = [name for name in task.predictors if name.casefold() in gaps]
        return replace(task, target=self.target or ",".join(blank) or None)

    def reveals(self, agreement: Agreement) -> list[Opening]:
        fills = Opening(
            "fills", "if it holds the column, the values for its own blanks", after="plenty"
        )
        return [
            SPLITS,
            Opening("leaves", "each leaf's commonest value or mean", "everyone", after="plenty"),
            *fills.only_if(self.on),
        ]

    def ring_bits(self, agreement: Agreement) -> int:
        return tree_ring(agreement, numeric=True)

    def mine(self, people: People, own: Own) -> TaskResult | None:
        table, count, run = own.table, 0, people.run
        for name in self.targets:
            field, blank = people.fields[name], ~people.present(name)
            people.require("leaves", self.least, having=name)
            tallies = Tallies(people, self.attributes(people, name), name)
            tree = grow(SharedSource(tallies, self.least), self.depth)
            leaves = {
                number: int(row.argmax())
                if field.categories
                else round(row[0] * 10**field.decimals)
                for number, row in tree.leaves.items()
            }
            values = leaf_values(people, tree, leaves)
            if people.split:
                wanted = values * people.own(blank, field.holder, 0, 1)
                values = run.open("fills", wanted, only=run.agreement.number(field.holder))
            if values is not None and name in own.columns:
                spell = (
                    classes_of(field).categories.__getitem__ if field.categories else field.spell
                )
                texts = list(map(spell, values[blank].tolist()))
                table = _with_texts(table, own.names[name], people.rows[blank], texts)
                count += len(texts)
        return _outcome(table, count)


@dataclass(frozen=True, kw_only=True)
class Knn(Filling, Supervised):
    """A learner's rows with a blank target are its questions."""

    k: K = 5
    scale: Scale = "none"

    def purpose(self) -> str:
        return f"Fill a blank {self.target} with the commonest of the {self.k} nearest people's."

    def reveals(self, agreement: Agreement) -> list[Opening]:
        asked = "which common people are" if self.on else "how many rows each party has"
        return [
            Opening("questions", f"{asked} without a {self.target}", "everyone", "check"),
            *ROWS.only_if(not self.on),
            Opening("labels", "the label for each of its own questions", after="plenty"),
            *self.measuring(),
        ]

    def caveats(self, agreement: Agreement) -> list[str]:
        probing = "Many questions map the classes' borders, and so the labels of people near them."
        return [*super().caveats(agreement), probing]

    def ring_bits(self, agreement: Agreement) -> int:
        return 64

    def mine(self, people: People, own: Own) -> TaskResult | None:
        run, name = people.run, self.targets[0]
        holder, blank = people.fields[name].holder, ~people.present(name)
        if people.split:
            blank = run.open("questions", run.party.input_flags(blank, holder, shape=blank.shape))
        asks = run.agreement.number(holder or run.party.name) in run.agreement.learners
        examples, tested, count = self.parted(people.take(~blank))
        asked, classes = people.take(blank & asks), classes_of(people.fields[name])
        sizes = None if people.split else examples.sizes()
        examples.require("labels", max(self.k, self.least))
        x = self._points(examples, sizes)
        labels = examples.stacked(examples.bins(classes), name, classes.size - 2, sizes)
        askers = {run.agreement.number(holder): len(asked)} if holder else asked.sizes("questions")
        if not (any(askers.values()) or self.held_share):
            raise UsageError(
                f"Nothing is asked. Add rows with a blank {name} to a learner's table, or measure "
                "the accuracy with ``holdout``."
            )
        if any(askers.values()) and self.k < self.least:
            raise GuaranteeError(
                f"A label would rest on fewer than {self.least} people. Raise ``k``, or lower "
                "``min_count``."
            )
        table, start = own.table, 0
        run.audience("labels")
        if any(askers.values()):
            guesses = self._vote(self._points(asked, askers), x, labels)
            for asker, size in askers.items():
                found, start = (
                    run.open("labels", guesses[start : start + size], asker),
                    start + size,
                )
                if found is not None:
                    texts = [classes.categories[place] for place in found.tolist()]
                    table = _with_texts(table, own.names[name], asked.rows, texts)
        accuracy = None
        if count is not None:
            sizes = None if people.split else tested.sizes()
            truth = tested.stacked(tested.bins(classes), name, classes.size - 2, sizes)
            right = self._vote(self._points(tested, sizes), x, labels) == truth
            accuracy = open_accuracy(people, right.sum(), count)
        return _outcome(table, len(asked) if name in own.columns else 0, accuracy)

    def _points(self, people: People, sizes: Any) -> Any:
        features = features_of([people.fields[name] for name in self.predictors], False)
        values = people.values(features) * np.sqrt(metric_of(features, people.fields, self.scale))
        x = people.matrix(values, [f.column for f in features], _DISTANCE_PLACES, sizes)
        return replace(x, blocks=[block.with_fraction(0) for block in x.blocks])

    def _vote(self, questions: Any, examples: Any, labels: Shared) -> Shared:
        """Among equally near people, and among equal votes, the first class wins."""
        lengths, bits = (examples * examples).sum(1), labels.high.bit_length()
        step, points, found = max(1, _PAIRS // len(labels)), questions.whole, []
        for start in range(0, len(points), step):
            distances = lengths[:, None] - (examples @ points[start : start + step].T) * 2
            keys = (distances - distances.low) * (1 << bits) + labels[:, None]
            digits = _smallest(keys, self.k).to_bits()[:bits].to_int().moveaxis(0, -1)
            votes = one_hot(digits @ (1 << np.arange(bits)), labels.high + 1).sum(0)
            found.append(argmax(votes))
        return concatenate(found)


def _smallest(keys: Shared, k: int) -> Shared:
    """The k least along axis 0. Of two sorted groups, they are the pairwise least, end to end."""
    padding = keys.coerced(np.full((-len(keys) % k, keys.shape[1]), keys.high))
    groups = concatenate([keys, padding]).reshape(-1, k, keys.shape[1]).assume(0, keys.high)
    while (count := len(groups)) > 1:
        pairs = sort(groups[: count // 2 * 2], 1)
        groups = concatenate([minimum(pairs[::2], pairs[1::2, ::-1]), groups[count // 2 * 2 :]])
    return groups[0]
