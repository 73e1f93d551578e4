"""``regress`` and ``svm``. Cross products, gradients and each round's weights all stay shared."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

import numpy as np

from reticent.core.arrays import Bools, Floats
from reticent.core.errors import GuaranteeError, UsageError
from reticent.core.findings import Grid, Note, Section, counted
from reticent.core.options import Option, split_names
from reticent.io.table import Table
from reticent.joint.engine.secret import concatenate, stack
from reticent.joint.engine.shared import Shared
from reticent.joint.tasks.mining.arithmetic import Matrix, SharedArithmetic
from reticent.joint.tasks.mining.encoding import attribute_of, classes_of, features_of
from reticent.joint.tasks.mining.exact import exact_regression, regression_ring
from reticent.joint.tasks.mining.people import ROWS, People
from reticent.joint.tasks.mining.scoring import Learner
from reticent.joint.tasks.task import Opening, Outcome
from reticent.joint.terms.agreement import Agreement
from reticent.joint.terms.schema import Field, folded
from reticent.mining.linear import Fit, Loss, logistic_loss, newton, squared_hinge
from reticent.mining.scores import Feature, ScoreModel

Rounds = Annotated[int, Option("Rounds of fitting. All of them run.", least=1, most=1000)]
FEATURE_PLACES = 24
_ROUNDS = 10
_SETTLED = Opening("settled", "whether the fit has settled", "everyone")


def linear_outcome(model: ScoreModel, used: Bools) -> Outcome:
    """In the columns' own units. With two classes, a positive score speaks for the second."""
    units, origins = np.array([(f.unit, f.origin) for f in model.features]).T
    slopes = model.linear / units
    intercepts, names = model.constant - slopes @ origins, [f.name for f in model.features]
    shown = range(len(slopes))[len(slopes) == 2 :]
    fits: list[dict[str, Any]] = [
        {
            "intercept": float(intercepts[n]),
            "coefficients": dict(zip(names, slopes[n].tolist(), strict=True)),
        }
        for n in shown
    ]
    facts = fits[0] if len(fits) == 1 else {"classes": dict(zip(model.classes, fits, strict=True))}
    table = np.c_[intercepts, slopes][shown].T
    rows = [
        (name, *(f"{value:.6g}" for value in row))
        for name, row in zip(["(intercept)", *names], table, strict=True)
    ]
    header = [
        f"{model.target}={model.classes[n]}" if model.classes else model.target for n in shown
    ]
    blocks: list[Grid | Note] = [Grid(rows, ["Column", *header])]
    if dropped := [name for name, kept in zip(names, used, strict=True) if not kept]:
        text = "These repeat earlier columns, or hardly vary within their bounds, and got 0"
        blocks.append(Note(f"{text}: {', '.join(dropped)}.", "warning"))
    verdict = f"Fitted {model.target} on {counted(len(names), 'column')}."
    return Outcome(verdict, model, {**facts, "dropped": dropped}, [Section("Model", blocks)])


def regression_outcome(
    target: str,
    features: Sequence[Feature],
    intercept: float,
    slopes: Floats,
    used: Bools,
    about: dict[str, Any],
) -> Outcome:
    """From a fit in the columns' own units."""
    units, origins = np.array([(f.unit, f.origin) for f in features]).T
    constant = np.array([intercept + slopes @ origins])
    model = ScoreModel(target, (), features, constant, slopes[None] * units, about=about)
    return linear_outcome(model, used)


@dataclass(frozen=True, kw_only=True)
class LinearTask(Learner):
    rounds: Rounds = _ROUNDS

    def _listed(self, agreement: Agreement) -> list[Field]:
        fields = (agreement.field(n) for n in self.predictors if n not in self.undescribed)
        return [field for field in fields if field.categories and self.least > 1]

    def reveals(self, agreement: Agreement) -> list[Opening]:
        what = f"whether any listed category has people, but fewer than {self.least}"
        rare = [Opening("rare", what, "everyone")] if self._listed(agreement) else []
        return [*rare, *super().reveals(agreement)]

    def drafted(self, tables: Mapping[str, Table]) -> Self:
        """A column with a rare category is left to the private union, which does not name it."""
        task, rare = super().drafted(tables), split_names(self.unlisted)
        columns = [c for table in tables.values() for c in table.columns if c.kind == "text"]
        for name in task.predictors:
            counts: Counter[str] = Counter()
            for column in (c for c in columns if c.name.casefold() == name.casefold()):
                counts.update(map(folded, column.texts()))
            rare += [name] * (min(counts.values(), default=self.least) < self.least)
        return replace(task, unlisted=split_names(rare) or None)

    def parted(self, people: People) -> tuple[People, People, Any]:
        training, tested, count = super().parted(people)
        self._refuse_rare(training)
        return training, tested, count

    def _refuse_rare(self, people: People) -> None:
        """The coefficient of a category of one person would be that person's own target."""
        counts = []
        for field in self._listed(people.run.agreement):
            name = next(n for n in self.predictors if n.casefold() == field.name.casefold())
            bins = people.bins(attribute_of(people.fields[name], 0, {}))
            tally = np.bincount(bins, minlength=len(field.categories))[None]
            counts.append(people.total(people.own(tally, field.holder, 0, len(people)), 1))
        if counts:
            every = concatenate(counts)
            if people.run.open("rare", ((every > 0) & (every < self.least)).any()):
                raise GuaranteeError(
                    f"A category has fewer than {self.least} people, and its coefficient would "
                    "give them away. Name its column in --unlisted, or lower --min-count."
                )

    def learning(self) -> list[Opening]:
        return [*[ROWS] * (not self.on), _SETTLED, self.coefficients]

    @property
    def coefficients(self) -> Opening:
        return Opening("model", "the coefficients, and which columns add nothing", self.audience)

    def ring_bits(self, agreement: Agreement) -> int:
        return 128

    def features(self, people: People, baseline: bool = True) -> list[Feature]:
        return features_of([people.fields[name] for name in self.predictors], baseline)

    def classify(
        self, people: People, features: Sequence[Feature], loss: Loss, penalty: Any, slack: float
    ) -> Outcome | None:
        """``penalty`` gives one for each column of the shared rows, ones first."""
        run, name, ops = people.run, self.targets[0], SharedArithmetic(people.run.party)
        classes, sizes = classes_of(people.fields[name]), None if people.split else people.sizes()
        refuse_few(sum(sizes.values()) if sizes else len(people), len(features) + self.least)
        names = [feature.column for feature in (features[0], *features)]
        values = np.c_[np.ones(len(people)), people.values(features)]
        x, count = people.matrix(values, names, FEATURE_PLACES, sizes), len(classes.categories)
        marks = people.bins(classes)[:, None] == np.arange(count == 2, count)
        labels, penalties = people.stacked(marks.astype(np.int8), name, 1, sizes), penalty(x)
        fits: list[Fit] = [
            newton(ops, x, labels[:, n : n + 1], loss, penalties, self.rounds)
            for n in range(marks.shape[1])
        ]
        gains = abs(stack([fit.last_gain for fit in fits]))
        if not run.open(_SETTLED.label, (gains < slack * x.shape[0]).all()):
            raise UsageError(
                f"The fit had not settled after {counted(self.rounds, 'round')}, so nothing was "
                "opened. Agree on more --rounds or, if the classes lie wholly apart, on a penalty."
            )
        weights = run.open("model", stack([fit.weights for fit in fits]))
        if (used := run.open("model", fits[0].used[1:])) is None:
            return None
        weights = np.vstack([np.zeros((int(count == 2), len(names))), weights * np.r_[True, used]])
        model = ScoreModel(
            name, classes.categories, features, weights[:, 0], weights[:, 1:], about=self.about
        )
        return linear_outcome(model, used)


def refuse_few(people: int, least: int) -> None:
    if people < least:
        raise GuaranteeError(
            f"This needs at least {least:,} people with every value, or the result would give "
            "their rows away. Bring more, or use fewer --columns."
        )


@dataclass(frozen=True, kw_only=True)
class Regress(LinearTask):
    family: Annotated[
        Literal["linear", "logistic"], Option("linear for a number, logistic for two classes.")
    ] = "linear"
    ridge: Annotated[float, Option("The penalty on squared coefficients.", least=0, most=10**9)] = (
        0.0
    )

    def purpose(self) -> str:
        return f"Fit a {self.family} regression of {self.target}."

    def target_kind(self) -> str:
        return "numbers" if self.family == "linear" else "categories"

    def check(self, agreement: Agreement) -> None:
        super().check(agreement)
        if self.family == "linear" and self.rounds != _ROUNDS:
            raise UsageError("A linear regression is solved at once, and takes no --rounds.")

    def learning(self) -> list[Opening]:
        if self.family == "logistic":
            return super().learning()
        what = f"whether there are {self.least} more people than columns"
        return [Opening("plenty", what, "everyone"), self.coefficients]

    def ring_bits(self, agreement: Agreement) -> int:
        return regression_ring(agreement, self.ridge) if self.family == "linear" else 128

    def learn(self, people: People) -> Outcome | None:
        features, name = self.features(people), self.targets[0]
        if self.family == "linear":
            if (fit := exact_regression(people, features, name, self.ridge, self.least)) is None:
                return None
            return regression_outcome(name, features, *fit, self.about)
        if len(classes_of(people.fields[name]).categories) > 2:
            raise UsageError(
                f"Logistic regression takes two classes, and {name} has more. Use svm."
            )
        penalty: Floats = np.array([0, *(self.ridge / feature.unit**2 for feature in features)])
        if penalty.max() > 2**26:
            raise UsageError("--ridge is too large for a column with such small numbers.")
        constant_penalty = people.run.party.constant(penalty)
        return self.classify(people, features, logistic_loss, lambda _: constant_penalty, 1e-5)


@dataclass(frozen=True, kw_only=True)
class Svm(LinearTask):
    cost: Annotated[
        float, Option("What a row inside the margin costs (C).", least=1e-6, most=10**4)
    ] = 1.0

    def purpose(self) -> str:
        return f"Fit a linear support vector machine for {self.target}."

    def learn(self, people: People) -> Outcome | None:
        def penalty(x: Matrix) -> Shared:
            """As if each column were standardized."""
            means = concatenate([x.whole.mean(0)[None], (x * x).mean(0)[None]])
            return (means[1] - means[0] * means[0]) * (0.5 / self.cost)

        return self.classify(people, self.features(people, False), squared_hinge, penalty, 1e-3)
