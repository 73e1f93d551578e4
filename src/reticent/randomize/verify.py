"""Check a locally private release: its tables give its epsilon, and its reports fit its tables."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from reticent.core.arrays import Array, Floats, Ints
from reticent.core.errors import InputError
from reticent.io.table import Table
from reticent.privacy.noise.fields import Field, LocalField, LocalNumber, NoisyNumber
from reticent.privacy.noise.mechanisms import Hashing, Oracle, Window

#: By Chernoff's bound, an honest count is this surprising with a chance under e^-32.
_SURPRISE = 32


def local_fields(fields: Mapping[str, Field]) -> dict[str, LocalField]:
    local = {name: field for name, field in fields.items() if not isinstance(field, NoisyNumber)}
    if not local or len(local) < len(fields):
        raise InputError("Differential privacy is claimed for a column whose noise gives none.")
    return local


def worst_odds(oracle: Oracle) -> Fraction:
    """The most that any one report favours one true value over another."""
    if isinstance(oracle, Hashing):
        return worst_odds(oracle.response)
    if isinstance(oracle, Window):
        # Randomized response has the same two weights at any size.
        table = (oracle if oracle.reach else Window(2, 0, oracle.high, oracle.low)).table()
        pairs = set(zip(table.max(1).tolist(), table.min(1).tolist(), strict=True))
        return max(Fraction(*pair) for pair in pairs)
    # Two values' reports differ in how two bits are drawn.
    odds = oracle.hit * (1 - oracle.miss) / (oracle.miss * (1 - oracle.hit))
    return max(odds, 1 / odds)


def row_epsilon(fields: Iterable[LocalField]) -> float:
    return sum(math.log1p(worst_odds(field.mechanism) - 1) for field in fields)


@dataclass(frozen=True)
class Tallies:
    """For each column, how many of some rows support each report, or hold each value."""

    rows: int
    counts: Mapping[str, Array]

    @classmethod
    def of_reports(cls, fields: Mapping[str, LocalField], release: Table) -> "Tallies":
        found = {name: f.mechanism.tally(f.parse(release[name])) for name, f in fields.items()}
        return cls(len(release), found)

    @classmethod
    def of_values(cls, fields: Mapping[str, LocalField], original: Table) -> "Tallies":
        found = {
            name: np.bincount(field.encode(original[name]), minlength=field.mechanism.size)
            for name, field in fields.items()
        }
        return cls(len(original), found)

    def __add__(self, other: "Tallies") -> "Tallies":
        both = {name: counts + other.counts[name] for name, counts in self.counts.items()}
        return Tallies(self.rows + other.rows, both)


def faults(
    fields: Mapping[str, LocalField],
    epsilon: float,
    max_rows: int,
    reports: Tallies,
    truth: Tallies | None = None,
    pair: tuple[Table, Table] | None = None,
) -> list[str]:
    """What is wrong, in words. ``pair`` is the release and the original in the same order."""
    found = []
    if (spent := max_rows * row_epsilon(fields.values())) > epsilon:
        found.append(f"The probability tables give an epsilon of {spent:.4g}, not {epsilon:g}.")
    for name, field in fields.items():
        shares = truth.counts[name] / truth.rows if truth else None
        fits = _counts_fit(field, reports.counts[name], reports.rows, shares)
        if pair:
            said, true = (table[name].take(np.arange(min(len(table), 50_000))) for table in pair)
            fits &= _agreement_fits(field, field.parse(said), field.encode(true))
        if not fits:
            found.append(f"'{name}' does not look randomized by its probability table.")
    return found


def _counts_fit(field: LocalField, counts: Array, rows: int, shares: Floats | None) -> bool:
    oracle = field.mechanism
    if isinstance(field, LocalNumber):
        table = field.mechanism.table() / field.mechanism.total
        # Cumulative counts show a shift that single reports are too thin to show.
        table, counts = table.cumsum(0)[:-1], counts.cumsum()[:-1]
        least, most = (table.min(1), table.max(1)) if shares is None else [table @ shares] * 2
    else:
        hit, miss = float(oracle.hit), float(oracle.miss)
        least, most = (miss, hit) if shares is None else [miss + (hit - miss) * shares] * 2
    return _plausible(counts / rows, np.clip(counts / rows, least, most), rows)


def _agreement_fits(field: LocalField, reports: Array, truth: Ints) -> bool:
    oracle = field.mechanism
    if isinstance(oracle, Window):
        last = truth == oracle.size - 1
        near = (reports >= truth) & (reports < truth + oracle.width)
        agree = np.where(last, reports == oracle.outputs - 1, near)
    else:
        rows = np.arange(min(len(truth), 20_000_000 // oracle.size))
        agree = oracle.supports(reports[rows])[rows, truth[rows]]
    return _plausible(np.array([agree.mean()]), np.array([float(oracle.hit)]), len(agree))


def _plausible(seen: Floats, expected: Floats, rows: int) -> bool:
    seen, expected = (np.clip(shares, 1e-15, 1 - 1e-15) for shares in (seen, expected))
    surprise = seen * np.log(seen / expected) + (1 - seen) * np.log((1 - seen) / (1 - expected))
    return bool(rows * surprise.max() < _SURPRISE)
