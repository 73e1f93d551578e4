"""Whether a release would lead an analyst to findings that the original does not support.

Each column is regressed on all the others, in both tables. A *false finding* is a coefficient that
is significant at 5% in the release, and in the original is not, or has the other sign.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.core.findings import Note, band, counted, percent
from reticent.io.table import Column, Table
from reticent.privacy.cover import Cover
from reticent.privacy.decoding import middles, raked, spread
from reticent.privacy.labels import Labels
from reticent.privacy.linkage import sample_rows

#: A coefficient is significant at 5% when it is so many standard errors from 0.
SIGNIFICANT = 1.959964
#: A release is checked on at most so many of its rows, and on the same people in the original.
SAMPLE_ROWS = 20_000
#: With more false findings than this, a release is not fit for regression.
TOLERATED = 0.05
#: The commonest categories of a column that get a coefficient, and the fewest rows that one needs.
_CATEGORIES, _FEWEST_ROWS = 10, 10
_MOST_COLUMNS, _BATCH_ROWS = 60, 50_000
#: A term is left out where the earlier ones explain all but this share of its variance.
_COLLINEAR = 1e-7


@dataclass(frozen=True)
class Terms:
    """One column as terms of a regression: a row of numbers for each of its values or cells."""

    names: Sequence[str]
    before: Floats
    after: Floats


def number_terms(raw: Column, cells: Column, labels: Labels) -> Terms:
    """A range is its middle and ``*`` the mean, as for ``Features``. A missing number is NaN."""
    numbers = middles(cells, labels.get(cells.name))
    known = np.isfinite(numbers)
    mean = cells.counts[known] @ numbers[known] / max(cells.counts[known].sum(), 1)
    after = np.where(known | cells.missing, numbers, mean)
    return Terms([raw.name], raw.value_numbers[:, None], after[:, None])


def category_terms(raw: Column, cells: Column, labels: Labels, levels: Ints) -> Terms:
    """An indicator for each of these values. A set spreads its one as for ``Features``."""
    level_of_value = np.full(len(raw.missing), len(levels))
    level_of_value[levels] = np.arange(len(levels))
    before = np.eye(len(levels) + 1)[level_of_value]
    cover, counts = Cover.of(cells, raw, labels.get(cells.name)), raw.counts
    held = np.column_stack([cover.total(counts * level) for level in before.T])
    fits = held / np.maximum(counts @ before, 1)
    fits[cover.width == 0, -1] = 1
    shares = np.maximum(counts @ before / counts.sum(), 1e-12)
    after = spread(fits, raked(fits, cells.counts, shares))
    names = [f"{raw.name}={raw.values[level] or 'missing'}" for level in levels.tolist()]
    return Terms(names, before[:, :-1], after[:, :-1])


def _terms(raw: Column, cells: Column, labels: Labels) -> Terms:
    if raw.kind == "text":
        # The commonest category is the one that the others are compared with.
        levels = np.argsort(-raw.counts, kind="stable")[1 : _CATEGORIES + 1]
        return category_terms(raw, cells, labels, levels[raw.counts[levels] >= _FEWEST_ROWS])
    terms, sides = number_terms(raw, cells, labels), []
    # Keeps the squares of very large or small numbers within range.
    unit = np.nanmax(abs(terms.before), initial=0) or 1
    for column, numbers in [(raw, terms.before[:, 0] / unit), (cells, terms.after[:, 0] / unit)]:
        blank = np.isnan(numbers)
        mean = column.counts[~blank] @ numbers[~blank] / max(column.counts[~blank].sum(), 1)
        sides.append(np.column_stack([np.where(blank, 0, numbers - mean), blank]))
    width = 2 if raw.counts[raw.missing].sum() >= _FEWEST_ROWS else 1
    return Terms([raw.name, f"{raw.name}=missing"][:width], *(side[:, :width] for side in sides))


@dataclass(frozen=True)
class Conclusions:
    coefficients: int
    #: The shares of them that are false findings, and whose interval holds the original's value.
    false: float
    covered: float
    #: The columns of the most significant false finding: its outcome, and its predictor.
    worst: tuple[str, str] | None

    def __add__(self, other: "Conclusions") -> "Conclusions":
        """Of two tables together."""
        total = self.coefficients + other.coefficients
        false, covered = (
            (getattr(self, name) * self.coefficients + getattr(other, name) * other.coefficients)
            / total
            for name in ("false", "covered")
        )
        return Conclusions(total, false, covered, self.worst or other.worst)

    @property
    def facts(self) -> dict[str, Any]:
        return {"false_findings": self.false, "coefficients_covered": self.covered}

    @property
    def fit_for(self) -> str:
        """For the recipient. Too coarse to give a count of the original away."""
        if self.false <= TOLERATED:
            return (
                "Counts, distributions and linear regression: at most "
                f"{percent(TOLERATED)} of the coefficients tried were false findings."
            )
        share = band(self.false) if self.false >= 0.1 else f"over {percent(TOLERATED)}"
        return (
            f"Rough counts and distributions. Not regression or significance tests: {share} of "
            "the coefficients tried were false findings."
        )

    def note(self, advice: str = "") -> Note:
        text = (
            f"False findings: {percent(self.false)} of {counted(self.coefficients, 'coefficient')}"
            " (each column regressed on the others) are significant in the release, and in the "
            "original are not or have the other sign."
        )
        if self.false <= TOLERATED or not self.worst:
            return Note(text, coarse=f"Fit for: {self.fit_for}")
        example = "One is the effect of {1} on {0}.".format(*self.worst)
        return Note(
            f"{text} {example} {advice}".strip(), "warning", coarse=f"Fit for: {self.fit_for}"
        )


def check_paired(original: Table, release: Table, rows: Ints, labels: Labels) -> Conclusions | None:
    """``rows`` holds the original's row behind each released one."""
    # Two different samples would disagree by chance alone.
    chosen = sample_rows(len(original), SAMPLE_ROWS, np.random.default_rng(0))
    if len(chosen) < len(original):
        original = original.select(release.names).take(chosen)
        release = release.take(np.flatnonzero(np.isin(rows, chosen)))
    return check_conclusions(original, release, labels)


def check_conclusions(original: Table, release: Table, labels: Labels) -> Conclusions | None:
    """Of the release's columns. None where there is nothing to regress."""
    names = release.names[:_MOST_COLUMNS]
    if len(names) < 2 or not len(release):
        return None
    terms = [_terms(original[name], release[name], labels) for name in names]
    owner = np.repeat(np.arange(len(names)), [len(each.names) for each in terms])
    before = _covariance(original.select(names), [each.before for each in terms])
    after = _covariance(release.select(names), [each.after for each in terms])
    usable = independent(before)
    owner, both = owner[usable], np.ix_(usable, usable)
    if len(set(owner.tolist())) < 2 or len(release) < 2 * len(owner) + _FEWEST_ROWS:
        return None
    truth, truth_error = _regressions(before[both], owner, len(original))
    found, error = _regressions(after[both], owner, len(release))
    tried = owner[:, None] != owner
    supported = (abs(truth) > SIGNIFICANT * truth_error) & (truth * found > 0)
    strength = np.where(tried & ~supported, abs(found) / error, 0)
    outcome, predictor = np.unravel_index(strength.argmax(), strength.shape)
    false = float((strength > SIGNIFICANT)[tried].mean())
    covered = np.isfinite(error) & (abs(found - truth) <= SIGNIFICANT * error)
    worst = (names[owner[outcome]], names[owner[predictor]]) if false else None
    return Conclusions(int(tried.sum()), false, float(covered[tried].mean()), worst)


def _covariance(table: Table, terms: Sequence[Floats]) -> Floats:
    pairs = list(zip(table.columns, terms, strict=True))
    centred = [(column.codes, each - column.counts @ each / len(table)) for column, each in pairs]
    total = np.zeros((sum(each.shape[1] for each in terms),) * 2)
    for start in range(0, len(table), _BATCH_ROWS):
        rows = np.hstack([each[codes[start : start + _BATCH_ROWS]] for codes, each in centred])
        total += rows.T @ rows
    return total / len(table)


def independent(covariance: Floats) -> Bools:
    """The terms that vary, and do not follow from earlier ones."""
    left, usable = covariance.copy(), np.zeros(len(covariance), bool)
    for term in range(len(left)):
        if left[term, term] > max(_COLLINEAR * covariance[term, term], 1e-24):
            usable[term] = True
            left -= np.outer(left[term], left[term]) / left[term, term]
    return usable


def _regressions(covariance: Floats, owner: Ints, rows: int) -> tuple[Floats, Floats]:
    """Coefficients and standard errors, by outcome and predictor, from one matrix inverse.

    The terms of one column do not predict each other. A term that is constant gets no finding.
    """
    coefficients, errors = np.zeros_like(covariance), np.full_like(covariance, np.inf)
    terms = np.flatnonzero(independent(covariance))
    unit = np.sqrt(covariance.diagonal()[terms])
    precision = np.linalg.inv(covariance[np.ix_(terms, terms)] / np.outer(unit, unit))
    for column in np.unique(owner[terms]):
        own = owner[terms] == column
        residual = np.linalg.inv(precision[np.ix_(own, own)])
        across = precision[np.ix_(own, ~own)]
        slopes = -residual @ across
        inflation = precision.diagonal()[~own] + (across * slopes).sum(axis=0)
        variance = np.outer(residual.diagonal(), inflation) / (rows - (~own).sum() - 1)
        scale, place = unit[own, None] / unit[~own], np.ix_(terms[own], terms[~own])
        coefficients[place], errors[place] = slopes * scale, np.sqrt(abs(variance)) * scale
    return coefficients, errors
