"""One column's figures over all parties' data. The totals behind them stay shared."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.joint.engine.secret import concatenate, stack
from reticent.joint.engine.shared import Shared
from reticent.joint.tasks.figures import WITHHELD, large_enough, shown_cells
from reticent.joint.tasks.holding import Holding
from reticent.joint.tasks.run import Run, noise_reach
from reticent.joint.tasks.samples import CrossedSample, Sample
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
    least: int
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
        return self._powers + bool(self.field.categories or self.bins)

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
            return self._histogram(run, sample, sample.values, names)
        figures = self._moments(run, sample) if self._powers else {}
        if self.quantiles:
            figures |= self._quantiles(run, sample)
        if self.bins:
            low, span = self.field.low, self.field.high - self.field.low
            edges = sorted({low + -(-span * n // self.bins) for n in range(self.bins)})
            ends = [*(edge - 1 for edge in edges[1:]), self.field.high]
            spell = self.field.spell
            names = [f"count in [{spell(a)}..{spell(b)}]" for a, b in zip(edges, ends, strict=True)]
            codes = np.searchsorted(edges, sample.values, "right") - 1
            figures |= self._histogram(run, sample, codes, names)
        return figures

    def _moments(self, run: Run, sample: Sample) -> Figures:
        """With the count, totals that say no more than the figures are opened; else quotients."""
        field, wanted = self.field, [name for name in STATISTICS if name in self.statistics]
        centre, span = (field.low + field.high) // 2, field.high - field.low
        unit = -(-span // _NOISY_LEVELS) if self.epsilon else 1
        values, reach = (sample.values - centre + unit // 2) // unit, span // (2 * unit) + 1
        if reach ** (self._powers - 1) >= 2**63:
            values = values.astype(object)
        count, *sums = (
            run.noisy(sample.sums(values**n, -reach * (n == 1), reach**n), reach**n, self.epsilon)
            for n in range(self._powers)
        )
        tops = {"count": count}
        if sums:
            tops["sum"] = tops["mean"] = sums[0] * unit + count * centre
        if len(sums) > 1:
            tops["variance"] = (count * sums[1] - sums[0] * sums[0]) * unit**2
        counted, least = self._counted, self.least
        if not counted:
            least = max(least, "mean" in wanted, 2 * ("variance" in wanted))
            for name in (name for name in wanted if name in ("mean", "variance")):
                bottom = count if name == "mean" else abs(count * (count - 1))
                tops[name] = (tops[name] * (2 * _FINER) + bottom) // (bottom * 2)
        # A party that holds all the values has their total, from which to take the shown groups.
        shown = (shown_cells if isinstance(sample, CrossedSample) else large_enough)(count, least)
        hidden = stack([tops[name] for name in ["count"] * counted + wanted], 1).kept(
            shown[:, None]
        )
        opened = run.open("moments", concatenate([shown.to_int()[:, None], hidden], 1))
        if opened is None:
            return {}
        return {
            name: [
                self._spell(name, row[place], row[1] if counted else None) if row[0] else WITHHELD
                for row in opened.tolist()
            ]
            for place, name in enumerate(wanted, 1 + counted)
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

    def _histogram(self, run: Run, sample: Sample, codes: Ints, names: list[str]) -> Figures:
        counts = run.noisy(sample.counts(codes, len(names)), 1, self.epsilon)
        return open_cells(run, "histograms", counts, self.least, names)

    def _quantiles(self, run: Run, sample: Sample) -> Figures:
        """Search the agreed range, digit by digit. The digits are the quantile and nothing more."""
        count = sample.sums(np.ones_like(sample.values), 0, 1)
        shown = run.open("quantiles", count >= max(self.least, 1))
        ratios = np.array([share.as_integer_ratio() for share in self.quantiles])
        ranks, scales = count[:, None, None] * ratios[:, :1], ratios[:, 1:]
        found = np.full((sample.group_count, len(ratios)), self.field.low)
        for shift in reversed(
            range(0, (self.field.high - self.field.low).bit_length(), _SEARCH_BITS)
        ):
            pivots = found[..., None] + (np.arange(1, 1 << _SEARCH_BITS) << shift)
            below = sample.below(pivots.reshape(len(found), -1)).reshape(*pivots.shape)
            short = (below * scales < ranks) & shown[:, None, None]
            found += run.open("quantiles", short.sum(-1)) << shift
        return {
            f"quantile {float(share * 100):g}%": [
                self.field.spell(int(steps)) if visible else WITHHELD
                for steps, visible in zip(column, shown, strict=True)
            ]
            for share, column in zip(self.quantiles, found.T, strict=True)
        }


def open_cells(run: Run, label: str, counts: Shared, least: int, names: Sequence[str]) -> Figures:
    """Open histograms of shape (groups, cells), but for the small cells."""
    shown = shown_cells(counts, least)
    if (opened := run.open(label, stack([shown.to_int(), counts.kept(shown)], -1))) is None:
        return {}
    return {
        name: [str(count) if visible else WITHHELD for visible, count in opened[:, cell].tolist()]
        for cell, name in enumerate(names)
    }
