"""Plain values in place of generalized cells, drawn so that conclusions survive.

Each row starts at its group's means, plus noise as wide as the group's spreads. Each column is then
mapped by rank onto its own distribution, and the scores are corrected until the correlations are
the original's. Swaps finish that. Only ``_Summary.of`` sees a row, so no row is more one member's
than another's.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.progress import progress
from reticent.core.randomness import Randomness
from reticent.io.table import Column, Table
from reticent.tables.values.margins import Margin, margin_of

#: A column's commonest states have scores of their own, and the others share the last.
MOST_STATES = 24
#: A column that stays as it is counts only if it has at most so many categories.
_MOST_CATEGORIES = 100
#: The noise, in units of a group's spread. The corrections add what the variances still lack.
_NOISE = 0.6
#: Noise that breaks ties even where a group's members agree, in standard units.
_JITTER = 1e-3
#: The share of a correction that a score takes where its group's members agree.
_AGREED = 0.4
#: Each round corrects by this share of the last round's step, so that the ranks settle.
_ROUNDS, _COOLING = 60, 0.96
#: Correlations count as matched when they are typically within so many standard errors.
_CLOSE_ENOUGH = 0.05
#: A direction with less variance than the first, in standard units, has none. The second keeps
#: such directions from outweighing all others in the measure of the match.
_FLOOR, _RIDGE = 1e-6, 1e-3
#: So many rows are corrected at once, and stay in the processor's cache.
_BLOCK = 4096

#: For each column, every row's state and number.
Deal = list[tuple[Ints, Floats]]


class _Scores:
    """One column as scores: one for each state if it has several, and one for its number."""

    def __init__(self, margin: Margin) -> None:
        self.margin, self.numeric = margin, len(margin.stock) > 0
        counts = np.bincount(margin.states, minlength=len(margin.words) + self.numeric)
        order = np.argsort(-counts, kind="stable")
        if self.numeric:
            # Having a number comes first, as the state of the rows that are left over.
            order = np.append(len(margin.words), order[order != len(margin.words)])
        self.state_of_score = order
        self.score_of_row = np.minimum(np.argsort(order), MOST_STATES - 1)[margin.states]
        self.counts = np.bincount(self.score_of_row)
        self.states = len(self.counts) if len(self.counts) > 1 else 0
        #: Keeps the squares of very large or small numbers within range.
        self.unit = float(abs(margin.stock).max(initial=0)) or 1.0
        self.width = self.states + self.numeric

    def encode(self, scored: Ints, numbers: Floats, lines: Floats) -> None:
        """Fill in the column's lines, in standard units."""
        if self.states:
            # Dealing keeps each state's share, so its mean and spread are known.
            shares = self.counts / len(scored)
            spreads = np.where(shares % 1, np.sqrt(shares * (1 - shares)), np.inf)
            lines[: self.states] = (-shares / spreads)[:, None]
            lines[scored, np.arange(len(scored))] = ((1 - shares) / spreads)[scored]
        if self.numeric:
            centred = np.nan_to_num(numbers - np.nanmean(numbers)) / self.unit
            lines[-1:] = _standardized(centred[None])

    def deal(self, scores: Floats) -> tuple[Ints, Floats]:
        """Each state goes to the rows that score highest for it, and each number by rank."""
        size = scores.shape[1]
        scored, numbers = np.zeros(size, np.int8), np.full(size, np.nan)
        # A row that is served goes to the back, which is quicker than listing the others.
        handicap, places = np.zeros(size, np.float32), np.empty(size, np.float32)
        for state in reversed(range(1, self.states)):
            count = self.counts[state]
            np.subtract(handicap, scores[state], out=places)
            served = np.argpartition(places, count)[:count]
            scored[served], handicap[served] = state, np.inf
        if self.numeric:
            rows = np.flatnonzero(scored == 0)
            numbers[rows[np.argsort(scores[-1][rows])]] = self.margin.stock
        return scored, numbers

    def column(self, scored: Ints, numbers: Floats, groups: Ints, randomness: Randomness) -> Column:
        states = self.state_of_score[scored]
        # States that share a score stay in their holders' groups where they can.
        sharing = (np.flatnonzero(s == MOST_STATES - 1) for s in (self.score_of_row, scored))
        givers, takers = _paired_by_group(*sharing, groups=groups, randomness=randomness)
        states[takers] = self.margin.states[givers]
        return self.margin.spelled(states, numbers)


def _paired_by_group(*sides: Ints, groups: Ints, randomness: Randomness) -> list[Ints]:
    """Two equally long lists of rows, in random orders that pair as many as can be by group."""
    ordered, seats = [], []
    for rows in sides:
        rows = rows[np.lexsort((randomness.words(len(rows)), groups[rows]))]
        ordered.append(rows)
        place = np.arange(len(rows)) - groups[rows].searchsorted(groups[rows])
        seats.append(groups[rows].astype(np.int64) * len(groups) + place)
    unpaired = (~np.isin(seats[0], seats[1]), ~np.isin(seats[1], seats[0]))
    return [
        np.append(rows[~left], rows[left][randomness.permutation(int(left.sum()))])
        for rows, left in zip(ordered, unpaired, strict=True)
    ]


@dataclass(frozen=True)
class _Summary:
    """All that the drawing knows of the original, in standard units. Each line is a score."""

    #: For each row, its group's means and spreads; and the means of the columns that stay.
    means: Floats
    spreads: Floats
    anchors: Floats
    #: The correlations within groups, pooled; and those to reach, the anchors' included.
    within: Floats
    target: Floats

    @classmethod
    def of(cls, drawn: Sequence[_Scores], staying: Sequence[_Scores], groups: Ints) -> "_Summary":
        columns, sizes = [*drawn, *staying], np.bincount(groups)
        held = [(column.score_of_row, column.margin.numbers) for column in columns]
        true = _shown(columns, held, np.zeros((0, len(groups))))

        def by_group(lines: Floats) -> Floats:
            return np.array([(np.bincount(groups, line) / sizes)[groups] for line in lines])

        width, means = sum(column.width for column in drawn), by_group(true)
        deviations, target = true[:width] - means[:width], _covariance(true)
        # A drawn value may follow its group's mean of a column that stays, but not its own row's.
        target[width:, width:] = _covariance(means[width:])
        within = _covariance(_standardized(deviations))
        return cls(means[:width], np.sqrt(by_group(deviations**2)), means[width:], within, target)


def staying_margins(rows: Table) -> list[Margin]:
    """For the columns that leave as they are, and whose correlations are kept."""
    owners = np.arange(1, len(rows) + 1)
    columns = (c for c in rows.columns if c.kind != "text" or len(c.values) <= _MOST_CATEGORIES)
    return [margin_of(column, owners, 1, numeric=column.kind != "text") for column in columns]


def draw_values(
    margins: Sequence[Margin], staying: Sequence[Margin], groups: Ints, randomness: Randomness
) -> list[Column]:
    """New columns for ``margins``, which keep their correlations with the ``staying`` ones too."""
    from reticent.tables.values.swapping import swap_closer

    columns = list(map(_Scores, margins))
    ends = np.cumsum([column.width for column in columns])
    if not ends[-1]:
        dealt = _dealt(columns, np.zeros((0, len(groups))))
    else:
        summary = _Summary.of(columns, list(map(_Scores, staying)), groups)
        dealt = _matched(columns, summary, randomness)
        # In random order within a group, so that a row's place in the file has no say.
        order, target = np.lexsort((randomness.words(len(groups)), groups)), summary.target
        precision = _power(target + _RIDGE * np.eye(len(target)), -1)
        shown = _shown(columns, dealt, summary.anchors)[:, order]
        sources = swap_closer(shown, ends, target, precision, _CLOSE_ENOUGH, randomness.generator())
        for (scored, numbers), source in zip(dealt, sources, strict=True):
            scored[order], numbers[order] = scored[order[source]], numbers[order[source]]
    pairs = zip(columns, dealt, strict=True)
    return [column.column(*own, groups, randomness) for column, own in pairs]


def _dealt(columns: Sequence[_Scores], scores: Floats) -> Deal:
    parts = _by_column(columns, scores)
    return [column.deal(part) for column, part in zip(columns, parts, strict=True)]


def _shown(columns: Sequence[_Scores], dealt: Deal, anchors: Floats) -> Floats:
    """The scores of the values that were dealt, and then the anchors."""
    width = sum(column.width for column in columns)
    shown = np.empty((width + len(anchors), anchors.shape[1]))
    shown[width:] = anchors
    _encode(columns, dealt, shown)
    return shown


def _encode(columns: Sequence[_Scores], dealt: Deal, shown: Floats) -> None:
    for column, own, lines in zip(columns, dealt, _by_column(columns, shown), strict=True):
        column.encode(*own, lines)


def _by_column(columns: Sequence[_Scores], lines: Floats) -> list[Floats]:
    return np.split(lines, np.cumsum([column.width for column in columns]))[:-1]


def _first_scores(summary: _Summary, randomness: Randomness) -> Floats:
    shape = summary.means.shape
    noise = _power(summary.within, 0.5) @ randomness.normal(shape) * summary.spreads
    scores = summary.means + _NOISE * noise + _JITTER * randomness.normal(shape)
    # Scores only rank the rows, and half the bytes take half the time.
    return np.asarray(scores, np.float32)


def _matched(columns: Sequence[_Scores], summary: _Summary, randomness: Randomness) -> Deal:
    """The deal whose correlations came closest."""
    (width, size), target = summary.means.shape, summary.target
    scores = _first_scores(summary, randomness)
    steps = np.where(summary.spreads > _FLOOR, np.float32(1), np.float32(_AGREED))
    whitening = _power(target + _RIDGE * np.eye(len(target)), -0.5)
    shown = np.vstack([np.empty((width, size)), summary.anchors])
    best, least = [], np.inf
    for number in range(_ROUNDS):
        progress("Drawing values", number / _ROUNDS)
        dealt = _dealt(columns, scores)
        _encode(columns, dealt, shown)
        reached = _covariance(shown)
        error = np.sqrt(np.mean((whitening @ (reached - target) @ whitening) ** 2) * size)
        if error < least:
            best, least = dealt, error
        if error < _CLOSE_ENOUGH:
            break
        correction = (_COOLING**number * _correction(reached, target, width)).astype(np.float32)
        for start in range(0, size, _BLOCK):
            rows = slice(start, start + _BLOCK)
            scores[:, rows] += correction @ shown[:, rows].astype(np.float32) * steps[:, rows]
    return best


def _correction(reached: Floats, target: Floats, width: int) -> Floats:
    """The least linear change to the first ``width`` scores that gives the target covariances."""
    drawn, anchors = slice(width), slice(width, None)
    inverse = _power(target[anchors, anchors], -1)
    slope, wanted_slope = (matrix[drawn, anchors] @ inverse for matrix in (reached, target))
    # What the anchors leave unexplained moves as in optimal transport between two Gaussians.
    left = reached[drawn, drawn] - slope @ reached[anchors, drawn]
    wanted = target[drawn, drawn] - wanted_slope @ target[anchors, drawn]
    root, shrinking = _power(left, 0.5), _power(left, -0.5)
    change = shrinking @ _power(root @ wanted @ root, 0.5, floor=0) @ shrinking
    return np.hstack([change - np.eye(width), wanted_slope - change @ slope])


def _standardized(lines: Floats) -> Floats:
    spread = lines.std(axis=1, keepdims=True)
    return np.asarray(
        (lines - lines.mean(axis=1, keepdims=True)) / np.where(spread > 1e-12, spread, np.inf)
    )


def _covariance(centred: Floats) -> Floats:
    return np.asarray(centred @ centred.T / centred.shape[1])


def _power(matrix: Floats, exponent: float, floor: float = _FLOOR) -> Floats:
    sizes, axes = np.linalg.eigh(matrix)
    kept = sizes > floor
    return np.asarray(axes[:, kept] * sizes[kept] ** exponent @ axes[:, kept].T)
