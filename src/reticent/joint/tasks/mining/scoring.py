"""Apply a model that all parties know to people, and measure it on those who were held out."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from reticent.core.errors import UsageError
from reticent.core.findings import percent
from reticent.core.options import Option
from reticent.core.shares import ShareLike, parse_share
from reticent.joint.engine.functions import divide
from reticent.joint.engine.ordering import argmax
from reticent.joint.engine.secret import concatenate
from reticent.joint.tasks.mining.base import Own, TableTask
from reticent.joint.tasks.mining.encoding import classes_of, features_of
from reticent.joint.tasks.mining.people import People
from reticent.joint.tasks.run import Opening
from reticent.joint.tasks.task import TaskResult
from reticent.joint.terms.agreement import Agreement
from reticent.mining.bayes import Bayes
from reticent.mining.model import Model
from reticent.mining.scores import ScoreModel
from reticent.mining.tree import Node, Tree

Target = Annotated[str | None, Option("The column to predict.", takes="column")]
#: How far outside its training bounds a feature may lie, in half widths of them.
FEATURE_REACH = 1 << 10
_LEAVES = 32


def predicted(people: People, model: Model | ScoreModel) -> Any:
    """Each person's class, by its place, or number: plain by rows, and shared by columns."""
    if isinstance(model, ScoreModel):
        scores = _formula_scores(people, model)
        if not model.classes:
            return scores[:, 0]
    elif isinstance(part := model.parts[0], Tree):
        return leaf_values(people, part, {n: int(row.argmax()) for n, row in part.leaves.items()})
    else:
        scores = _bayes_scores(people, part)
    return argmax(scores) if people.split else scores.argmax(1)


def leaf_values(people: People, tree: Tree, values: dict[int, int]) -> Any:
    """The whole number of the leaf that each person reaches."""
    leaves, bins = list(_leaves(tree, Node())), list(map(people.bins, tree.attributes))
    if not tree.splits:
        same = np.full(len(people), values[1])
        return people.run.party.constant(same) if people.split else same
    total: Any = 0
    for start in range(0, len(leaves), _LEAVES):
        batch = leaves[start : start + _LEAVES]
        reached = people.all_of(people.reach(tree.attributes, bins, batch).items())
        total = total + reached @ np.array([values[leaf.number] for leaf in batch])
    return total.assume(min(values.values()), max(values.values())) if people.split else total


def _leaves(tree: Tree, node: Node) -> Iterator[Node]:
    if split := tree.splits.get(node.number):
        for child in node.children(split):
            yield from _leaves(tree, child)
    else:
        yield node


def _formula_scores(people: People, model: ScoreModel) -> Any:
    values = people.values(model.features)
    if not people.split:
        return model.scores(values)
    groups = people.by_holder([feature.column for feature in model.features])
    parts = [people.own(values[:, o], h, -FEATURE_REACH, FEATURE_REACH) for h, o in groups.items()]
    return model.scores(concatenate(parts, 1)[:, np.argsort(np.concatenate([*groups.values()]))])


def _bayes_scores(people: People, model: Bayes) -> Any:
    scores: Any = np.log(model.prior + 1e-300)
    for holder, own in people.by_holder([a.name for a in model.attributes]).items():
        logs = [np.log(model.chances[n] + 1e-300).T[people.bins(model.attributes[n])] for n in own]
        scores = people.own(np.sum(logs, 0), holder, -700 * len(own), 1) + scores
    return scores


def accuracy_on(people: People, target: str, guesses: Any, count: Any) -> float | None:
    """Opens the share of right guesses, to a thousandth, and neither count."""
    classes = classes_of(people.fields[target])
    truth = people.own(people.bins(classes), people.fields[target].holder, 0, classes.size)
    return open_accuracy(people, people.total(guesses == truth, 1), count)


def open_accuracy(people: People, right: Any, count: Any) -> float | None:
    thousandths = people.run.open("accuracy", right * 1000 // count)
    return None if thousandths is None else int(thousandths) / 1000


@dataclass(frozen=True, kw_only=True)
class Supervised(TableTask):
    """A task with a target, which can be measured on people whom it did not learn from."""

    target: Target = None
    holdout: Annotated[
        ShareLike | None,
        Option("Keep this share of people out, and open the accuracy on them.", takes="share"),
    ] = None

    @property
    def targets(self) -> list[str]:
        return [self.target.strip()] if self.target else []

    @property
    def held_share(self) -> float:
        return float(parse_share(self.holdout or 0, "``holdout``").amount)

    def check(self, agreement: Agreement) -> None:
        if not self.target:
            raise UsageError(f"{agreement.task} needs the column to predict: give ``target COL``.")
        if self.held_share > 0.5:
            raise UsageError("``holdout`` can be at most 50%.")
        super().check(agreement)
        if self.target_kind() == "categories" and self.targets[0] not in self.undescribed:
            classes_of(agreement.field(self.targets[0]))

    def measuring(self) -> list[Opening]:
        if not self.held_share:
            return []
        figure = "error" if self.target_kind() == "numbers" else "accuracy"
        enough = f"whether at least {self.least} people are held out"
        return [
            Opening("held", enough, "everyone", "check"),
            Opening("accuracy", f"the {figure} on the people held out", after="held"),
        ]

    def parted(self, people: People) -> tuple[People, People, Any]:
        """Those to learn from, those held out, and the shared number of the latter."""
        if not self.held_share:
            return people, people, None
        # Each person's draw is by place, and protects nothing.
        held = np.random.default_rng(0).random(len(people)) < self.held_share
        tested, name = people.take(held), self.targets[0]
        counts = tested.headcount("accuracy", np.array(len(tested)), tested.fields[name].holder)
        count = counts.total
        if not people.run.require("held", counts, self.least):
            raise UsageError(f"``holdout`` leaves fewer than {self.least} people to test on.")
        return people.take(~held), tested, count


@dataclass(frozen=True, kw_only=True)
class Learner(Supervised):
    """A task whose result is a model."""

    writes_table: ClassVar[bool] = False

    @abstractmethod
    def learning(self) -> list[Opening]: ...

    @abstractmethod
    def learn(self, people: People) -> TaskResult | None:
        """None at a party that does not see the model."""

    @property
    def audience(self) -> Literal["learners", "everyone"]:
        """To test a model, every party must know it."""
        return "everyone" if self.held_share else "learners"

    @property
    def about(self) -> dict[str, Any]:
        return {"learned": f"jointly, by {'columns' if self.on else 'rows'}"}

    def reveals(self, agreement: Agreement) -> list[Opening]:
        return [*self.learning(), *self.measuring()]

    def mine(self, people: People, own: Own) -> TaskResult | None:
        training, tested, count = self.parted(people)
        outcome = self.learn(training)
        if outcome is None or count is None:
            return outcome
        guesses, name = predicted(tested, outcome.data), self.targets[0]
        if outcome.data.classes:
            key, figure = "accuracy", accuracy_on(tested, name, guesses, count)
            words = f"Accuracy is {percent(figure or 0)}"
        else:
            key, figure = "rmse", _error_on(tested, name, guesses, count)
            words = f"The root mean squared error is {figure or 0:.4g}"
        verdict = f"{outcome.verdict} {words} on the people held out."
        return replace(outcome, verdict=verdict, facts={**outcome.facts, key: figure})


def _error_on(people: People, target: str, guesses: Any, count: Any) -> float | None:
    field = people.fields[target]
    (feature,) = features_of([field], False)
    truth = people.own(people.values([feature])[:, 0], field.holder, -1, 1)
    errors = (guesses - feature.origin) / feature.unit - truth
    total = people.total(errors * errors, FEATURE_REACH**2, real=True)
    mean = people.run.open("accuracy", divide(total, count, FEATURE_REACH**2))
    return None if mean is None else float(f"{max(float(mean), 0) ** 0.5 * feature.unit:.4g}")
