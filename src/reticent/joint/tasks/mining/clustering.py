"""``kmeans`` and ``mixture``. No row's cluster, and no round's centres, are ever opened."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from reticent.core.arrays import Floats
from reticent.core.errors import GuaranteeError, UsageError
from reticent.core.findings import Grid, Note, Section, counted
from reticent.core.options import Option, Settings, split_settings
from reticent.joint.tasks.figures import withholding
from reticent.joint.tasks.mining.arithmetic import Matrix, SharedArithmetic
from reticent.joint.tasks.mining.base import Own, TableTask
from reticent.joint.tasks.mining.cluster_disclosure import open_clusters
from reticent.joint.tasks.mining.encoding import features_of, metric_of
from reticent.joint.tasks.mining.fitted import FEATURE_PLACES, Rounds
from reticent.joint.tasks.mining.people import ROWS, People
from reticent.joint.tasks.run import Opening
from reticent.joint.tasks.task import TaskResult
from reticent.joint.terms.agreement import Agreement
from reticent.mining import clusters as miner
from reticent.mining.arithmetic import Arithmetic
from reticent.mining.clusters import Clusters
from reticent.mining.scores import Feature, ScoreModel

K = Annotated[int, Option("How many clusters, or neighbours.", least=1, most=100)]
Scale = Annotated[
    Literal["none", "bounds"],
    Option("Measure distances in the columns' own units, or in the widths of their bounds."),
]


@dataclass(frozen=True, kw_only=True)
class KMeans(TableTask):
    writes_table: ClassVar[bool] = False
    figures_by_category: ClassVar[bool] = True
    opened: ClassVar[str] = "size and centre"

    k: K = 3
    rounds: Rounds = 10
    scale: Scale = "none"
    start: Annotated[
        Settings | None,
        Option(
            "A column's value at each starting centre.",
            metavar="COL=A,B,C",
            takes="words",
            repeat=True,
        ),
    ] = None

    def purpose(self) -> str:
        return f"Find {counted(self.k, 'cluster')} in {counted(self.rounds, 'round')}."

    def reveals(self, agreement: Agreement) -> list[Opening]:
        what = f"the final {self.opened} of each cluster{withholding(self.min_count)}"
        return [*ROWS.only_if(not self.on), Opening("clusters", what)]

    def caveats(self, agreement: Agreement) -> list[str]:
        pair = (
            "With two parties, each can take its own rows from a cluster and has the other's mean."
        )
        caveats = super().caveats(agreement)
        return [*caveats, pair] if len(agreement.holders) == 2 and not self.on else caveats

    def ring_bits(self, agreement: Agreement) -> int:
        return 128

    def check(self, agreement: Agreement) -> None:
        super().check(agreement)
        if self.start and not self.unlisted:
            self._start(features_of(list(map(agreement.field, self.predictors)), False))

    def _start(self, features: Sequence[Feature]) -> Floats:
        given = {n.casefold(): v for n, v in split_settings(self.start, "``start``").items()}
        try:
            lists = [given.pop(feature.name.casefold()).split(",") for feature in features]
            units, origins = np.array([(f.unit, f.origin) for f in features]).T
            centres: Floats = (np.array(lists, float).T - origins) / units
        except (KeyError, ValueError):
            centres = np.zeros(0)
        if given or len(centres) != self.k or not (np.abs(centres) <= 3).all():
            raise UsageError(
                f"``start`` takes COL=A,B,... for every column, each with {self.k} numbers within "
                "its bounds. The columns must be numbers."
            )
        return centres

    def mine(self, people: People, own: Own) -> TaskResult | None:
        ops = SharedArithmetic(people.run.party)
        features = features_of([people.fields[name] for name in self.predictors], False)
        sizes = None if people.split else people.sizes()
        people.require("clusters", max(self.k, self.least, 2))
        names = [feature.column for feature in features]
        x = people.matrix(people.values(features), names, FEATURE_PLACES, sizes)
        metric = metric_of(features, people.fields, self.scale)
        if self.start:
            start = ops.constant(self._start(features))
        else:
            start = miner.spread_centres(ops, x, self.k, metric)
        found = self.refined(ops, x, miner.kmeans(ops, x, start, metric, self.rounds), metric)
        if (opened := open_clusters(people, features, found, sizes, self.least)) is None:
            return None
        shown, rounded = opened
        if not len(shown.sizes):
            raise GuaranteeError(
                f"Every cluster would give away fewer than {self.least} people. Lower ``k``."
            )
        return self._outcome(shown, rounded, features, metric)

    def refined(self, ops: Arithmetic, x: Matrix, found: Clusters, metric: Floats) -> Clusters:
        return found

    def _outcome(
        self, found: Clusters, rounded: list[str], features: Sequence[Feature], metric: Floats
    ) -> TaskResult:
        units, origins = np.array([(f.unit, f.origin) for f in features]).T
        centres, names = found.centres * units + origins, [f.name for f in features]
        facts = {"columns": names, "sizes": found.sizes.round(2).tolist()}
        facts |= {
            "centres": centres.tolist(),
            "withheld": self.k - len(centres),
            "rounded": rounded,
        }
        formula: tuple[Any, ...]
        if found.covariances is None:
            weighted = found.centres * metric
            formula = -(weighted * found.centres).sum(1), 2 * weighted, None
        else:
            formula = miner.log_densities(Arithmetic(), found)
            facts["covariances"] = (found.covariances * np.outer(units, units)).tolist()
        labels = [str(number + 1) for number in range(len(centres))]
        model = ScoreModel("cluster", labels, features, *formula[:2], formula[2], facts)
        rows = [
            (label, f"{size:,.0f}", *(f"{value:.5g}" for value in centre))
            for label, size, centre in zip(labels, found.sizes, centres, strict=True)
        ]
        blocks: list[Grid | Note] = [Grid(rows, ["Cluster", "People", *names])]
        if withheld := facts["withheld"]:
            why = f"a learner could narrow them down to fewer than {self.least} people"
            blocks.append(Note(f"Withheld {counted(withheld, 'cluster')}: {why}."))
        if rounded:
            why = f"each sets fewer than {self.least} people of some cluster apart"
            blocks.append(Note(f"Rounded the figures of {', '.join(rounded)}: {why}."))
        verdict = f"Found {counted(len(centres), 'cluster')}."
        return TaskResult(verdict, model, facts, [Section("Centres", blocks)])


@dataclass(frozen=True, kw_only=True)
class Mixture(KMeans):
    """Starts from the clusters of k-means."""

    opened: ClassVar[str] = "size, centre and covariance"

    covariance: Annotated[
        Literal["full", "diagonal"], Option("Whether columns may go together within a cluster.")
    ] = "full"

    def refined(self, ops: Arithmetic, x: Matrix, found: Clusters, metric: Floats) -> Clusters:
        members = miner.nearest_centres(ops, x, found.centres, metric)
        return miner.mixture(ops, x.whole, members, self.covariance == "full", self.rounds)
