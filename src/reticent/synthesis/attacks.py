"""Attack synthetic rows, ours or another tool's. Each attack is also run on other real rows.

What those give away about a person is true of people in general, and is the baseline.
"""

from collections.abc import Sequence

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.findings import Attack
from reticent.io.table import Column, Table, group_codes
from reticent.privacy.domains import folded
from reticent.privacy.features import Features
from reticent.privacy.linkage import nearest, sample_rows, standardized
from reticent.privacy.utility import bin_values

_TARGETS, _SEARCHED_ROWS, _CATEGORIES = 1000, 100_000, 30
#: An attack matters once it gains so much, or half of its baseline.
_MARGIN = 0.05


def copies(
    original: Table, synthetic: Table, rng: np.random.Generator, *, private: bool
) -> tuple[Attack, int]:
    """Rows that are one real person's alone. Returns the attack, and how many people it tried.

    A fresh sample meets a lone row about as often as the original has pairs (Good and Turing).
    A grid, such as a row for each day and site, has no pairs and is met by chance. So where each
    column alone is known to be ``private``, the columns shuffled apart are a baseline too.
    """
    size = len(original)
    codes = [_alike(original[name], synthetic[name]) for name in synthetic.names]
    real, success = _lone_rows_met(codes, size)
    lone = int((real == 1).sum())
    rate = 2 * ((real == 2).sum() + 1) / max(lone, 1) * len(synthetic) / size
    baseline = float(-np.expm1(-rate))
    if private:
        apart = [np.append(own[:size], rng.permutation(own[size:])) for own in codes]
        baseline = max(baseline, _lone_rows_met(apart, size)[1])
    words = "Copies", "nothing", "unique people whose whole row is there"
    return Attack(*words, success, baseline), lone


def _lone_rows_met(codes: Sequence[Ints], size: int) -> tuple[Ints, float]:
    """Each row's count in the first ``size``, and the share of the lone ones that recur later."""
    rows, _ = group_codes(codes, len(codes[0]))
    real = np.bincount(rows[:size], minlength=rows.max() + 1)
    met = np.bincount(rows[size:], minlength=len(real))[real == 1] > 0
    return real, float(met.mean()) if len(met) else 0.0


def _alike(real: Column, synthetic: Column) -> Ints:
    """Codes for both columns' rows in turn, equal however a value is spelled."""
    texts = [folded(value) for value in (*real.values, *synthetic.values)]
    if real.kind != "text":
        numbers = [*real.value_numbers, *synthetic.read_as(real.kind).value_numbers]
        texts = [text if np.isnan(n) else repr(n) for text, n in zip(texts, numbers, strict=True)]
    codes = np.unique(texts, return_inverse=True)[1]
    return np.concatenate([codes[real.codes], codes[len(real.values) + synthetic.codes]])


class Neighbours:
    """Some real people, each beside the nearest synthetic row and the nearest other real row."""

    def __init__(self, original: Table, synthetic: Table, rng: np.random.Generator) -> None:
        order = rng.permutation(len(original))
        targets, others = np.split(order, [min(_TARGETS, len(order) // 5)])
        # Both are searched at one size, or the larger would be nearer by chance.
        size = min(len(others), len(synthetic), _SEARCHED_ROWS)
        self.targets, self.others = original.take(targets), original.take(others[:size])
        self.synthetic = synthetic.take(sample_rows(len(synthetic), size, rng))

    def membership(self) -> Attack:
        """A row that was learned from should be no nearer to synthetic rows than to real ones."""
        known, drawn, real = self._points(self.synthetic.names)
        to_drawn, to_real = (
            ((known - among[nearest(known, among)]) ** 2).sum(axis=1) for among in (drawn, real)
        )
        nearer = np.where(np.isclose(to_drawn, to_real), 0.5, to_drawn < to_real)
        words = (
            "Membership",
            "a person's whole row",
            "people nearer to these rows than to real ones",
        )
        return Attack(*words, float(nearer.mean()), 0.5)

    def attribute(self, name: str) -> Attack:
        """Guess a column, on a few bins if it is a number, from the row nearest in the others."""
        known, drawn, real = self._points([n for n in self.synthetic.names if n != name])
        tables = self.targets, self.synthetic, self.others
        texts = [text for table in tables for text in table[name].texts()]
        pooled = Column.from_texts(name, texts).read_as(self.targets[name].kind).coded
        bins = bin_values(pooled)[0][pooled.codes]
        truth, *told = np.split(bins, np.cumsum([len(table) for table in tables[:2]]))
        success, baseline = (
            _share_right(known, truth, among, own)
            for own, among in zip(told, (drawn, real), strict=True)
        )
        words = f"Inferring {name}", "a person's other columns", "people guessed rightly"
        return Attack(*words, success, baseline)

    def _points(self, names: Sequence[str]) -> list[Floats]:
        features = Features(names, {}, _CATEGORIES).fit(self.others)
        points = [features.encode(table) for table in (self.targets, self.synthetic, self.others)]
        # Numbers count in standard units, and indicators as they are.
        numeric = np.isin(features.get_feature_names_out(), names)
        units = points[-1][:, numeric]
        for each in points:
            each[:, numeric] = standardized(each[:, numeric], units)
        return points


def _share_right(known: Floats, truth: Ints, among: Floats, told: Ints) -> float:
    """Equal rows share the guess, or one row's luck would decide for all who are near it."""
    distinct, alike = np.unique(among, axis=0, return_inverse=True)
    counts = np.zeros((len(distinct), max(truth.max(), told.max()) + 1))
    np.add.at(counts, (alike.ravel(), told), 1)
    found = counts[nearest(known, distinct)]
    return float((found[np.arange(len(truth)), truth] / found.sum(axis=1)).mean())


def stands_out(attack: Attack, people: int) -> bool:
    """Whether an attack beats its baseline by four standard errors, and by enough to matter."""
    people, margin = max(people, 1), min(attack.baseline / 2, _MARGIN)
    # Both rates are estimates, and Good and Turing's has twice the variance of a plain one.
    error = np.sqrt(3 * max(attack.baseline * (1 - attack.baseline), 1 / people) / people)
    return bool(attack.success > attack.baseline + max(4 * error, margin))
