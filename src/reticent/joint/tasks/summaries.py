"""One column's figures over all parties' data. The totals behind them stay shared."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.joint.engine.secret import stack
from reticent.joint.engine.shared import Flags
from reticent.joint.tasks import disclosure
from reticent.joint.tasks.disclosure import Headcount
from reticent.joint.tasks.figures import WITHHELD
from reticent.joint.tasks.holding import Holding
from reticent.joint.tasks.run import Run, noise_reach
from reticent.joint.tasks.samples import Sample
from reticent.joint.terms.agreement import Agreement
from reticent.joint.terms.schema import Field

STATISTICS = ("count", "sum", "mean", "variance")
#: A mean or variance that is opened without its count is rounded to this part of a step.
_FINER = 10**4
#: Under noise, values are rounded to this many levels, which keeps the noise's scale in range.
_NOISY_LEVELS = 1 << 16
_SEARCH_BITS = 4

#: For each statistic, its text in each group. Empty at a party that learns nothing.
Figures = dict[str, list[str]]


@dataclass(frozen=True)
class Summary:
    field: Field
    agreement: Agreement
    statistics: Sequence[str]
    quantiles: Sequence[Fraction]
    bins: int | None
    #: Spent on each of the noisy parts.
    epsilon: float | None = None

    @property
    def _powers(self) -> int:
        """How many of the sums of 1, x and x^2 are needed."""
        needed = {"count": 1, "sum": 2, "mean": 2, "variance": 3}
        return 0 if self.field.categories else max((needed[s] for s in self.statistics), default=0)

    @property
    def _counted(self) -> bool:
        """Whether the count is opened. With noise it always is, since that costs no epsilon."""
        return "count" in self.statistics or bool(self.epsilon)

    @property
    def noisy_parts(self) -> int:
        return self._powers + (1 if self.field.categories or self.bins else 0)

    def largest(self) -> int:
        """A bound on every number that ``compute`` meets."""
        size = 2 * max(-self.field.low, self.field.high, 1)
        rows = len(self.agreement.holders) * (
            self.agreement.max_rows + noise_reach(1, self.epsilon)
        )
        top = (rows * size) ** max(1, self._powers - 1)
        # Long division compares with multiples of the count, or of its square.
        divided = top * rows ** max(1, self._powers - 1) * _FINER << 10
        return max(rows * 10**6, top << 3 if self._counted else divided)

    def read(self, own: Holding) -> tuple[Ints, Bools]:
        """Each row's value, in steps or as a category's code, and whether it has one."""
        if self.field.categories:
            return own.codes(self.field.name), np.ones(len(own.table), bool)
        return own.steps(self.field.name)

    def compute(self, run: Run, sample: Sample) -> Figures:
        if self.field.categories:
            names = [f"count of {category}" for category in self.field.categories]
            return self._histogram(run, sample, sample.values, names, 0)
        figures = self._moments(run, sample) if self._powers else {}
        if self.quantiles:
            figures |= self._quantiles(run, sample.for_quantiles())
        if self.bins:
            low, span = self.field.low, self.field.high - self.field.low
            edges = sorted({low + -(-span * n // self.bins) for n in range(self.bins)})
            ends = [*(edge - 1 for edge in edges[1:]), self.field.high]
            spell = self.field.spell
            names = [f"count in [{spell(a)}..{spell(b)}]" for a, b in zip(edges, ends, strict=True)]
            codes = np.searchsorted(edges, sample.values, "right") - 1
            # Bins of one value each can be solved from the sums.
            sums = max(self._powers - 1, 0) if len(edges) >= span else 0
            figures |= self._histogram(run, sample, codes, names, sums)
        return figures

    def _moments(self, run: Run, sample: Sample) -> Figures:
        """With the count, totals that say no more than the figures are opened; else quotients."""
        field, wanted = self.field, [name for name in STATISTICS if name in self.statistics]
        centre, span = (field.low + field.high) // 2, field.high - field.low
        unit = -(-span // _NOISY_LEVELS) if self.epsilon else 1
        values, reach = (sample.values - centre + unit // 2) // unit, span // (2 * unit) + 1
        if reach ** (self._powers - 1) >= 2**63:
            values = values.astype(object)
        people = sample.people("moments")
        count = run.noisy(people.total, 1, self.epsilon)
        sums = [
            run.noisy(
                sample.sums(values**n, -reach if n == 1 else 0, reach**n), reach**n, self.epsilon
            )
            for n in range(1, self._powers)
        ]
        tops = {"count": count}
        if sums:
            tops["sum"] = tops["mean"] = sums[0] * unit + count * centre
        if len(sums) > 1:
            tops["variance"] = (count * sums[1] - sums[0] * sums[0]) * unit**2
        count_shown = sums_shown = sample.counts_shown(
            Headcount.of(count) if self.epsilon else people
        )
        if sums and run.least > 1 and not self.epsilon:
            sums_shown = sample.sums_shown("moments", field, people, count_shown)
        if not self._counted:
            sums_shown &= count >= (2 if "variance" in wanted else int("mean" in wanted))
            for name in (name for name in wanted if name in ("mean", "variance")):
                bottom = count if name == "mean" else abs(count * (count - 1))
                tops[name] = (tops[name] * (2 * _FINER) + bottom) // (bottom * 2)
        names = list(dict.fromkeys(["count", *wanted] if self._counted else wanted))
        shown = stack([count_shown if name == "count" else sums_shown for name in names])
        if (opened := run.open_shown("moments", stack([tops[n] for n in names]), shown)) is None:
            return {}
        found, visible = (dict(zip(names, part.tolist(), strict=True)) for part in opened)
        counts = found.get("count", [None] * sample.group_count)
        return {
            name: [
                self._spell(name, top, size) if seen else WITHHELD
                for top, size, seen in zip(found[name], counts, visible[name], strict=True)
            ]
            for name in wanted
        }

    def _spell(self, name: str, top: int, count: int | None) -> str:
        if name in ("count", "sum"):
            return str(top) if name == "count" else self.field.spell(top)
        power = 1 if name == "mean" else 2
        if count is not None and count < power:
            return ""
        bottom = _FINER if count is None else count * (count - 1) ** (power - 1)
        top = top if name == "mean" else max(top, 0)
        return repr(top / (bottom * 10 ** (power * self.field.decimals))).removesuffix(".0")

    def _histogram(
        self, run: Run, sample: Sample, codes: Ints, names: list[str], known_sums: int
    ) -> Figures:
        people = sample.counts("histograms", codes, len(names))
        if self.epsilon:
            people = Headcount.of(run.noisy(people.total, 1, self.epsilon))
            return open_cells(
                run, "histograms", people, disclosure.enough(people, run.least), names
            )
        if sample.withheld is None:
            shown = disclosure.histograms_shown(people, run.least)
        else:
            groups = sample.counts_shown(people.with_ways(people.ways.sum(-1)))
            shown = disclosure.table_shown(people, run.least, ~groups[:, None])
        if known_sums:
            shown = disclosure.beside_moments(people, shown, known_sums + 1)
        return open_cells(run, "histograms", people, shown, names)

    def _quantiles(self, run: Run, sample: Sample) -> Figures:
        """Search the agreed range, digit by digit. The digits are the quantile and nothing more.

        The search stops where a digit would leave too few people on one side of it.
        """
        people = sample.people("quantiles")
        everyone, steps = people.ways[:, :, None], np.arange((1 << _SEARCH_BITS) + 1)
        allowed = (sample.counts_shown(people) & (people.total > 0))[:, None]
        ratios = np.array([share.as_integer_ratio() for share in self.quantiles])
        ranks, scales = people.total[:, None, None] * ratios[:, :1], ratios[:, 1:]
        found = np.full((sample.group_count, len(ratios)), self.field.low)
        shown = np.ones(found.shape, bool)
        span = self.field.high - self.field.low
        for shift in reversed(range(0, span.bit_length(), _SEARCH_BITS)):
            pivots = found[..., None] + (steps << shift)
            below = sample.below("quantiles", pivots.reshape(len(found), -1)).ways
            below = below.reshape(len(below), *pivots.shape)
            short = below[0, ..., 1:-1] * scales < ranks
            between = below[..., 1:] - below[..., :-1]
            under = below[..., 0] + between[..., :-1].kept(short).sum(-1)
            through = below[..., 1] + between[..., 1:].kept(short).sum(-1)
            sides = stack([through, everyone - under], -1).assume(0, people.ways.high)
            safe = disclosure.enough(people.with_ways(sides), run.least).all(-1) & allowed & shown
            opened = run.open_shown("quantiles", short.sum(-1), safe)
            assert opened is not None
            found, shown = found + (opened[0] << shift), opened[1]
        return {
            f"quantile {float(share * 100):g}%": [
                self.field.spell(int(value)) if visible else WITHHELD
                for value, visible in zip(found[:, place], shown[:, place], strict=True)
            ]
            for place, share in enumerate(self.quantiles)
        }


def open_cells(
    run: Run, label: str, people: Headcount, shown: Flags, names: Sequence[str]
) -> Figures:
    """Open the shown counts of histograms of shape (groups, cells)."""
    if (opened := run.open_shown(label, people.total, shown)) is None:
        return {}
    texts = np.where(opened[1], opened[0].astype(str), WITHHELD)
    return dict(zip(names, texts.T.tolist(), strict=True))
