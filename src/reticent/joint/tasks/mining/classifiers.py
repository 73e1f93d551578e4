"""``tree`` and ``bayes``: classifiers from counts over agreed bins."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np

from reticent.core.errors import UsageError
from reticent.core.findings import Grid, Note, Section, counted
from reticent.core.options import Option, Settings
from reticent.joint.engine.secret import concatenate
from reticent.joint.engine.shared import Shared
from reticent.joint.tasks.disclosure import Headcount, without_the_few
from reticent.joint.tasks.figures import refuse_disclosure
from reticent.joint.tasks.mining.base import TableTask
from reticent.joint.tasks.mining.encoding import attribute_of, classes_of, read_cuts
from reticent.joint.tasks.mining.people import People
from reticent.joint.tasks.mining.scoring import Learner
from reticent.joint.tasks.mining.trees import SharedSource, Tallies, tree_ring
from reticent.joint.tasks.run import Opening
from reticent.joint.tasks.task import AcceptDisclosure, TaskResult
from reticent.joint.terms.agreement import Agreement
from reticent.mining.attributes import MAX_BINS, Attribute
from reticent.mining.bayes import Bayes
from reticent.mining.model import Model
from reticent.mining.tree import Node, Tree, grow
from reticent.mining.wording import model_rules

Depth = Annotated[int, Option("The tree's most levels.", least=1, most=16)]
SPLITS = Opening(
    "splits", "each split of the tree, without the counts behind it", "everyone", after="plenty"
)
_RULES_SHOWN = 20


@dataclass(frozen=True, kw_only=True)
class Binned(TableTask):
    takes_gaps: ClassVar[bool] = True

    bins: Annotated[
        int, Option("The most bins between a number's bounds.", least=2, most=MAX_BINS)
    ] = 32
    cuts: Annotated[
        Settings | None,
        Option("Where a number's bins meet.", metavar="COL=A,B,C", takes="words", repeat=True),
    ] = None

    def check(self, agreement: Agreement) -> None:
        super().check(agreement)
        numbers = {field.name.casefold() for field in agreement.fields if not field.categories}
        if stray := sorted(set(read_cuts(self.cuts)) - numbers):
            raise UsageError(f"``cuts`` names {stray[0]}, which is not one of the task's numbers.")

    def attributes(self, people: People, target: str) -> list[Attribute]:
        cuts, names = read_cuts(self.cuts), [name for name in self.names if name != target]
        return [attribute_of(people.fields[name], self.bins, cuts) for name in names]


@dataclass(frozen=True, kw_only=True)
class Classifier(Binned, Learner):
    def outcome(self, people: People, part: Tree | Bayes) -> TaskResult:
        name = self.targets[0]
        classes = classes_of(people.fields[name]).categories
        model = Model(name, classes, [part], about=self.about).as_saved()
        # A leaf holds its class alone, so a share would be a false 100%.
        rules = [(then.removesuffix(" (100%)"), when) for then, when in model_rules(model)]
        more = [Note("``json`` has all the rules.")] if len(rules) > _RULES_SHOWN else []
        return TaskResult(
            f"Learned {counted(len(rules), 'rule')} for {name}.",
            model,
            {"rules": [f"{then} {when}" for then, when in rules], "columns": self.predictors},
            [Section("Rules", [Grid(rules[:_RULES_SHOWN]), *more])],
        )


@dataclass(frozen=True, kw_only=True)
class TreeTask(Classifier):
    depth: Depth = 5
    criterion: Annotated[
        Literal["gini", "entropy"], Option("What a split lowers. entropy is far slower.")
    ] = "gini"

    def purpose(self) -> str:
        return (
            f"Grow a tree of up to {counted(self.depth, 'level')} for {self.target}, with "
            f"{self.least} or more people on each side of a split."
        )

    def learning(self) -> list[Opening]:
        return [
            SPLITS,
            Opening("leaves", "each leaf's commonest class", self.audience, after="plenty"),
        ]

    def ring_bits(self, agreement: Agreement) -> int:
        return tree_ring(agreement, numeric=False)

    def learn(self, people: People) -> TaskResult | None:
        name = self.targets[0]
        people.require("splits", self.least)
        tallies = Tallies(people, self.attributes(people, name), name)
        tree = grow(SharedSource(tallies, self.least, self.criterion), self.depth)
        seen = people.run.learns or self.held_share
        return self.outcome(people, tree.pruned(0)) if seen else None


@dataclass(frozen=True, kw_only=True)
class BayesTask(Classifier):
    accept_disclosure: AcceptDisclosure = False

    def purpose(self) -> str:
        return f"Learn naive Bayes for {self.target}."

    def check(self, agreement: Agreement) -> None:
        super().check(agreement)
        if not self.on:
            refuse_disclosure(agreement, self.accept_disclosure)
            if self.held_share and len(agreement.holders) == 2 and not self.accept_disclosure:
                raise UsageError(
                    "``holdout`` shows both parties the counts, and so each the other's. Leave it "
                    "out, or pass ``accept_disclosure``."
                )

    def learning(self) -> list[Opening]:
        what = "how many people of each class there are, in all and in each bin of each column"
        if self.least > 1:
            what += f", rounded down to a multiple of {self.least}"
        return [Opening("counts", what, self.audience, after="plenty")]

    def ring_bits(self, agreement: Agreement) -> int:
        return 128 if self.on and self.held_share else 64

    def learn(self, people: People) -> TaskResult | None:
        name = self.targets[0]
        tallies = Tallies(people, attributes := self.attributes(people, name), name)
        people.require("counts", self.least)
        table = tallies.at([Node()])[:, 0]
        totals = table[..., : attributes[0].size].sum(-1)[..., None]
        learners = [] if people.split else people.run.subtracting("counts")
        cells = Headcount.of_holders(concatenate([table, totals], -1), learners)
        cells = cells.with_ways(cells.ways.assume(0, people.most))
        whole = without_the_few(cells, self.least)
        if (counts := people.run.open("counts", _rounded_down(whole, self.least))) is None:
            return None
        *tables, sizes = np.split(counts.astype(float), tallies.starts[1:], axis=1)
        return self.outcome(people, Bayes.from_counts(attributes, sizes[:, 0], tables))


def _rounded_down(counts: Shared, step: int) -> Shared:
    """Withholding small cells would not do: each column's table adds up to the same totals."""
    if step == 1:
        return counts
    digits = counts.to_bits().to_int().moveaxis(0, -1)
    small = digits @ np.array([pow(2, place, step) for place in range(digits.shape[-1])])
    return counts - small + small // step * step
