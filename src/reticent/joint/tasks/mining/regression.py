"""``regress`` and ``svm``. Cross products, gradients and each round's weights all stay shared."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np

from reticent.core.arrays import Bools, Floats
from reticent.core.errors import GuaranteeError, UsageError
from reticent.core.findings import Grid, Note, Section, counted
from reticent.core.options import Option, split_names
from reticent.io.table import Table
from reticent.joint.engine.secret import concatenate, stack
from reticent.joint.engine.shared import Shared
from reticent.joint.tasks.disclosure import Headcount, commonest_values, unusual_among_holders
from reticent.joint.tasks.mining.arithmetic import Matrix, SharedArithmetic
from reticent.joint.tasks.mining.encoding import attribute_of, classes_of, features_of
from reticent.joint.tasks.mining.exact import exact_regression, regression_ring
from reticent.joint.tasks.mining.people import ROWS, People
from reticent.joint.tasks.mining.scoring import Learner
from reticent.joint.tasks.run import Opening
from reticent.joint.tasks.task import TaskResult
from reticent.joint.terms.agreement import Agreement
from reticent.mining.linear import Fit, Loss, logistic_loss, newton, squared_hinge
from reticent.mining.scores import Feature, ScoreModel
from reticent.privacy.domains import folded

Rounds = Annotated[int, Option("Rounds of fitting. All of them run.", least=1, most=1000)]
FEATURE_PLACES = 24
_ROUNDS = 10
_SETTLED = Opening("settled", "whether the fit has settled", "everyone", "check")


def linear_outcome(model: ScoreModel, used: Bools) -> TaskResult:
    """In the columns' own units. With two classes, a positive score speaks for the second."""
    units, origins = np.array([(f.unit, f.origin) for f in model.features]).T
    slopes = model.linear / units
    intercepts, names = model.constant - slopes @ origins, [f.name for f in model.features]
    shown = [1] if len(slopes) == 2 else list(range(len(slopes)))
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
    return TaskResult(verdict, model, {**facts, "dropped": dropped}, [Section("Model", blocks)])


def regression_outcome(
    target: str,
    features: Sequence[Feature],
    intercept: float,
    slopes: Floats,
    used: Bools,
    about: dict[str, Any],
) -> TaskResult:
    """From a fit in the columns' own units."""
    units, origins = np.array([(f.unit, f.origin) for f in features]).T
    constant = np.array([intercept + slopes @ origins])
    model = ScoreModel(target, (), features, constant, slopes[None] * units, about=about)
    return linear_outcome(model, used)


@dataclass(frozen=True, kw_only=True)
class LinearTask(Learner):
    figures_by_category: ClassVar[bool] = True

    rounds: Rounds = _ROUNDS

    def reveals(self, agreement: Agreement) -> list[Opening]:
        what = f"which columns, if any, single out fewer than {self.least} people"
        return [Opening("rare", what, "everyone", "check"), *super().reveals(agreement)]

    def drafted(self, tables: Mapping[str, Table]) -> Self:
        """A column with a rare category is left to the private union, which does not name it."""
        task, rare = super().drafted(tables), split_names(self.unlisted)
        columns = [c for table in tables.values() for c in table.columns if c.kind == "text"]
        for name in task.predictors:
            held = [c for c in columns if c.name.casefold() == name.casefold()]
            parts = [Counter(map(folded, column.texts())) for column in held]
            total = sum(parts, Counter())
            counts = [n for own in (Counter(), *parts) for n in (total - own).values()]
            if min(counts, default=self.least) < self.least:
                rare.append(name)
        return replace(task, unlisted=split_names(rare) or None)

    def require_people(self, people: People, features: Sequence[Feature]) -> None:
        """The coefficient of a column in which one person stands out is that person's target."""
        run, names = people.run, list(people.fields)
        people.require("model", len(features) + self.least)
        counts = [self._singled_out(people, name) for name in names]
        every = counts[0].with_ways(concatenate([count.ways for count in counts], 1))
        passed = run.require("rare", every, self.least)
        owners = np.repeat(names, [count.ways.shape[1] for count in counts])
        if rare := list(dict.fromkeys(owners[~passed].tolist())):
            raise GuaranteeError(
                f"In {' and '.join(rare)}, fewer than {self.least} people (besides a learner's "
                "own) have some category, or differ from the rest, so the fit would give them "
                "away. Name a column of categories in ``unlisted``, or leave the column out."
            )

    def _singled_out(self, people: People, name: str) -> Headcount:
        """The people of each category, or those whose number differs from that of most."""
        run, field = people.run, people.fields[name]
        if field.categories:
            bins = people.bins(attribute_of(field, 0, {}))
            tally = np.bincount(bins, minlength=len(field.categories) + 1)
            return people.headcount("model", tally, field.holder).or_nobody()
        steps = people.steps(name) if name in people.columns else np.zeros(0, np.int64)
        own = commonest_values(steps, np.zeros_like(steps), 1)
        learners = [] if people.split else run.subtracting("model")
        most, span = run.agreement.max_rows, field.high - field.low
        return unusual_among_holders(run.party, own, most, span, learners, alike=True)

    def learning(self) -> list[Opening]:
        return [*ROWS.only_if(not self.on), _SETTLED, self.coefficients]

    @property
    def coefficients(self) -> Opening:
        return Opening(
            "model", "the coefficients, and which columns add nothing", self.audience, after="rare"
        )

    def ring_bits(self, agreement: Agreement) -> int:
        return 128

    def features(self, people: People, baseline: bool = True) -> list[Feature]:
        return features_of([people.fields[name] for name in self.predictors], baseline)

    def classify(
        self, people: People, features: Sequence[Feature], loss: Loss, penalty: Any, slack: float
    ) -> TaskResult | None:
        """``penalty`` gives one for each column of the shared rows, ones first."""
        run, name, ops = people.run, self.targets[0], SharedArithmetic(people.run.party)
        classes, sizes = classes_of(people.fields[name]), None if people.split else people.sizes()
        self.require_people(people, features)
        names = [feature.column for feature in (features[0], *features)]
        values = np.c_[np.ones(len(people)), people.values(features)]
        x, count = people.matrix(values, names, FEATURE_PLACES, sizes), len(classes.categories)
        marks = people.bins(classes)[:, None] == (np.array([1]) if count == 2 else np.arange(count))
        labels, penalties = people.stacked(marks.astype(np.int8), name, 1, sizes), penalty(x)
        fits: list[Fit] = [
            newton(ops, x, labels[:, n : n + 1], loss, penalties, self.rounds)
            for n in range(marks.shape[1])
        ]
        gains = abs(stack([fit.last_gain for fit in fits]))
        if not run.open(_SETTLED.label, (gains < slack * x.shape[0]).all()):
            raise UsageError(
                f"The fit had not settled after {counted(self.rounds, 'round')}, so nothing was "
                "opened. Agree on more ``rounds`` or, if the classes lie wholly apart, on a "
                "penalty."
            )
        weights = run.open("model", stack([fit.weights for fit in fits]))
        if (used := run.open("model", fits[0].used[1:])) is None:
            return None
        weights = np.vstack([np.zeros((int(count == 2), len(names))), weights * np.r_[True, used]])
        model = ScoreModel(
            name, classes.categories, features, weights[:, 0], weights[:, 1:], about=self.about
        )
        return linear_outcome(model, used)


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
            raise UsageError("A linear regression is solved at once, and takes no ``rounds``.")

    def learning(self) -> list[Opening]:
        if self.family == "logistic":
            return super().learning()
        return [self.coefficients]

    def ring_bits(self, agreement: Agreement) -> int:
        return regression_ring(agreement, self.ridge) if self.family == "linear" else 128

    def learn(self, people: People) -> TaskResult | None:
        features, name = self.features(people), self.targets[0]
        if self.family == "linear":
            self.require_people(people, features)
            if (fit := exact_regression(people, features, name, self.ridge)) is None:
                return None
            return regression_outcome(name, features, *fit, self.about)
        if len(classes_of(people.fields[name]).categories) > 2:
            raise UsageError(
                f"Logistic regression takes two classes, and {name} has more. Use svm."
            )
        penalty: Floats = np.array([0, *(self.ridge / feature.unit**2 for feature in features)])
        if penalty.max() > 2**26:
            raise UsageError("``ridge`` is too large for a column with such small numbers.")
        constant_penalty = people.run.party.constant(penalty)
        return self.classify(people, features, logistic_loss, lambda _: constant_penalty, 1e-5)


@dataclass(frozen=True, kw_only=True)
class Svm(LinearTask):
    cost: Annotated[
        float, Option("What a row inside the margin costs (C).", least=1e-6, most=10**4)
    ] = 1.0

    def purpose(self) -> str:
        return f"Fit a linear support vector machine for {self.target}."

    def learn(self, people: People) -> TaskResult | None:
        def penalty(x: Matrix) -> Shared:
            """As if each column were standardized."""
            means = concatenate([x.whole.mean(0)[None], (x * x).mean(0)[None]])
            return (means[1] - means[0] * means[0]) * (0.5 / self.cost)

        return self.classify(people, self.features(people, False), squared_hinge, penalty, 1e-3)
