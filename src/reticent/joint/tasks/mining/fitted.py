"""What the tasks that fit a formula have alike: who may stand behind it, and its errors."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Self

import numpy as np

from reticent.core.arrays import Floats
from reticent.core.errors import GuaranteeError, UsageError
from reticent.core.findings import counted
from reticent.core.options import Option, split_names
from reticent.io.table import Table
from reticent.joint.engine.secret import concatenate
from reticent.joint.engine.shared import Flags
from reticent.joint.tasks.disclosure import Headcount, commonest_values, unusual_among_holders
from reticent.joint.tasks.mining.base import TableTask
from reticent.joint.tasks.mining.encoding import attribute_of, features_of
from reticent.joint.tasks.mining.people import People
from reticent.joint.tasks.run import Opening, Run
from reticent.joint.terms.agreement import Agreement
from reticent.mining.linear import Fit
from reticent.mining.scores import Feature
from reticent.privacy.domains import folded

Rounds = Annotated[int, Option("Rounds of fitting. All of them run.", least=1, most=1000)]
FEATURE_PLACES = 24
ROUNDS = 10
SETTLED = Opening("settled", "whether the fit has settled", "everyone", "check")


@dataclass(frozen=True, kw_only=True)
class Fitted(TableTask):
    writes_table: ClassVar[bool] = False
    figures_by_category: ClassVar[bool] = True

    rounds: Rounds = ROUNDS

    @property
    def rare(self) -> Opening:
        what = f"which columns, if any, single out fewer than {self.least} people"
        return Opening("rare", what, "everyone", "check")

    def ring_bits(self, agreement: Agreement) -> int:
        return 128

    def features(self, people: People, baseline: bool = True) -> list[Feature]:
        return features_of([people.fields[name] for name in self.predictors], baseline)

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

    def require_settled(self, run: Run, settled: Flags) -> None:
        if not run.open(SETTLED.label, settled):
            raise UsageError(
                f"The fit had not settled after {counted(self.rounds, 'round')}, so nothing was "
                "opened. Agree on more ``rounds``. If a column foretells the outcome perfectly, "
                "leave it out or agree on a penalty."
            )


def open_errors(run: Run, fit: Fit, features: Sequence[Feature], intercept: bool) -> Floats | None:
    """Standard errors in the columns' own units, the intercept's first. Covariances stay shared."""
    units, origins = np.array([(f.unit, f.origin) for f in features]).T
    diagonal = np.arange(len(fit.inverse))
    variances, scales = fit.inverse[diagonal, diagonal], 1 / units
    if intercept:
        # The intercept is the score where every column is zero, which may lie far from the data.
        zero = np.r_[1, -origins / units]
        length = np.abs(zero).sum()
        at_zero = (fit.inverse @ (zero / length)) @ (zero / length)
        variances, scales = concatenate([at_zero[None], variances[1:]]), np.r_[length, scales]
    if (opened := run.open("errors", variances)) is None:
        return None
    errors: Floats = np.sqrt(np.maximum(opened, 0) / fit.inverse_unit) * scales
    return errors if intercept else np.r_[0, errors]
