"""``regress`` and ``svm``. Cross products, gradients and each round's weights all stay shared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from reticent.core.arrays import Floats
from reticent.core.errors import UsageError
from reticent.core.options import Option
from reticent.joint.engine.secret import concatenate, stack
from reticent.joint.engine.shared import Shared
from reticent.joint.tasks.mining.arithmetic import Matrix, SharedArithmetic
from reticent.joint.tasks.mining.encoding import classes_of
from reticent.joint.tasks.mining.estimates import Precision, linear_result, regression_result
from reticent.joint.tasks.mining.exact import exact_regression, regression_ring
from reticent.joint.tasks.mining.fitted import FEATURE_PLACES, ROUNDS, SETTLED, Fitted, open_errors
from reticent.joint.tasks.mining.people import ROWS, People
from reticent.joint.tasks.mining.scoring import Learner
from reticent.joint.tasks.run import Opening
from reticent.joint.tasks.task import TaskResult
from reticent.joint.terms.agreement import Agreement
from reticent.mining.linear import Fit, Loss, logistic_loss, newton, squared_hinge
from reticent.mining.scores import Feature, ScoreModel


@dataclass(frozen=True, kw_only=True)
class LinearTask(Fitted, Learner):
    def reveals(self, agreement: Agreement) -> list[Opening]:
        return [self.rare, *super().reveals(agreement)]

    def learning(self) -> list[Opening]:
        return [*ROWS.only_if(not self.on), SETTLED, self.coefficients]

    @property
    def coefficients(self) -> Opening:
        return Opening(
            "model", "the coefficients, and which columns add nothing", self.audience, after="rare"
        )

    def classify(
        self,
        people: People,
        features: Sequence[Feature],
        loss: Loss,
        penalty: Any,
        slack: float,
        invert: bool = False,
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
            newton(ops, x, labels[:, n : n + 1], loss, penalties, self.rounds, invert)
            for n in range(marks.shape[1])
        ]
        gains = abs(stack([fit.last_gain for fit in fits]))
        self.require_settled(run, (gains < slack * x.shape[0]).all())
        weights = run.open("model", stack([fit.weights for fit in fits]))
        precision = self.precision(people, fits[0], features, x.shape[0])
        if (used := run.open("model", fits[0].used[1:])) is None:
            return None
        weights = np.vstack([np.zeros((int(count == 2), len(names))), weights * np.r_[True, used]])
        model = ScoreModel(
            name, classes.categories, features, weights[:, 0], weights[:, 1:], about=self.about
        )
        return linear_result(model, used, precision)

    def precision(
        self, people: People, fit: Fit, features: Sequence[Feature], count: int
    ) -> Precision | None:
        return None


@dataclass(frozen=True, kw_only=True)
class Regress(LinearTask):
    if_absent: ClassVar[Mapping[str, Any]] = {"coefficients_only": True}

    family: Annotated[
        Literal["linear", "logistic"], Option("linear for a number, logistic for two classes.")
    ] = "linear"
    ridge: Annotated[float, Option("The penalty on squared coefficients.", least=0, most=10**9)] = (
        0.0
    )

    coefficients_only: Annotated[
        bool, Option("Open neither the number of people nor standard errors.")
    ] = False

    def purpose(self) -> str:
        return f"Fit a {self.family} regression of {self.target}."

    def target_kind(self) -> str:
        return "numbers" if self.family == "linear" else "categories"

    def check(self, agreement: Agreement) -> None:
        super().check(agreement)
        if self.family == "linear" and self.rounds != ROUNDS:
            raise UsageError("A linear regression is solved at once, and takes no ``rounds``.")

    def learning(self) -> list[Opening]:
        what = "the number of people" if self.ridge else "the number of people, and standard errors"
        errors = Opening("errors", what, after="rare").only_if(not self.coefficients_only)
        fit = super().learning() if self.family == "logistic" else [self.coefficients]
        return [*fit, *errors]

    def precision(
        self, people: People, fit: Fit, features: Sequence[Feature], count: int
    ) -> Precision | None:
        if self.coefficients_only:
            return None
        people.run.audience("errors")
        errors = None if self.ridge else open_errors(people.run, fit, features, intercept=True)
        return Precision(count, errors, "odds")

    def ring_bits(self, agreement: Agreement) -> int:
        return regression_ring(agreement, self.ridge) if self.family == "linear" else 128

    def learn(self, people: People) -> TaskResult | None:
        features, name = self.features(people), self.targets[0]
        if self.family == "linear":
            self.require_people(people, features)
            fit = exact_regression(people, features, name, self.ridge, not self.coefficients_only)
            return None if fit is None else regression_result(name, features, *fit, self.about)
        if len(classes_of(people.fields[name]).categories) > 2:
            raise UsageError(
                f"Logistic regression takes two classes, and {name} has more. Use svm."
            )
        penalty: Floats = np.array([0, *(self.ridge / feature.unit**2 for feature in features)])
        if penalty.max() > 2**26:
            raise UsageError("``ridge`` is too large for a column with such small numbers.")
        constant_penalty = people.run.party.constant(penalty)
        invert = not (self.coefficients_only or self.ridge)
        return self.classify(
            people, features, logistic_loss, lambda _: constant_penalty, 1e-5, invert
        )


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
