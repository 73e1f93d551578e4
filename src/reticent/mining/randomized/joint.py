"""The default learner: reconstruct the few columns that matter together, and draw rows from that.

Every released row is redrawn from its posterior, so its kept columns stay beside it.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from reticent.core.arrays import Array, Floats, Ints
from reticent.mining.attributes import Evidence, Examples, number_evidence
from reticent.mining.randomized.axes import Axis, exact_axis
from reticent.mining.randomized.training import CELLS, Noisy, Training, pick, reconstruct
from reticent.mining.rows import RowSource, learn_tree, tree_shares
from reticent.mining.tree import grow
from reticent.privacy.linkage import standardized

#: The most cells, and randomized columns, in one reconstruction.
_GRID, _COLUMNS = 250_000, 4
_FEWEST_CELLS = 11
#: Past so many classes, what the kept columns say would make the grid too large.
_MOST_LINKED_CLASSES = 10
#: Small tables are redrawn several times, to about this many rows.
_DRAWS = 300_000
#: A column matters if it brings this share of all that a tree learns from the randomized rows.
_MATTERS = 0.002
#: And if chance alone would seem to tell as much no more often than this.
_CHANCE = 0.02


def joint_examples(training: Training, rng: np.random.Generator) -> Examples:
    rows = np.tile(np.arange(len(training)), min(20, math.ceil(_DRAWS / len(training))))
    context = [training.target, *_summary(training)]
    evidence, labels = [column.take(rows) for column in training.kept], None
    for group in _groups(_important(training), math.prod(axis.cells for axis in context)):
        cells = _resolution(group, math.prod(axis.cells for axis in context))
        axes = [*context, *(column.axis(cells) for column in group)]
        drawn = draw_posterior(reconstruct(axes), axes, rows, rng, labels)
        labels = drawn[0]
        for column, axis, codes in zip(
            group, axes[len(context) :], drawn[len(context) :], strict=True
        ):
            evidence.append(Evidence(column.attribute, column.draw_bins(axis, codes, rows, rng)))
    assert labels is not None
    return training.examples(evidence, labels, len(training) / len(rows))


def draw_posterior(
    shares: Floats, axes: Sequence[Axis], rows: Ints, rng: np.random.Generator, first: Ints | None
) -> list[Ints]:
    """For each of ``rows``, a true cell on each axis. ``first`` fixes those of the first axis."""
    seen = [axis.one_bin()[rows] for axis in axes]
    channels: list[Array] = [(axis.channel + 1e-9).astype(np.float32) for axis in axes]
    if first is not None:
        seen[0], channels[0] = first, np.eye(axes[0].cells, dtype=np.float32)
    # Stage n is the distribution with its first n axes observed.
    stages: list[Array] = [shares.astype(np.float32)]
    for place, channel in enumerate(channels[:-1]):
        stages.append(np.moveaxis(np.tensordot(channel, stages[-1], (1, place)), 0, place))
    for place in reversed(range(len(axes))):
        stage = np.ascontiguousarray(np.moveaxis(stages[place], place, -1))
        drawn = np.empty(len(rows), np.intp)
        for start in range(0, len(rows), 1 << 14):
            part = slice(start, start + (1 << 14))
            others = tuple(codes[part] for n, codes in enumerate(seen) if n != place)
            drawn[part] = pick(stage[others] * channels[place][seen[place][part]], rng)
        seen[place] = drawn
    return seen


def _important(training: Training) -> list[Noisy]:
    """The randomized columns that a tree on the released rows gains from, the best first."""
    evidence = [
        Evidence(column.attribute, column.released.one_bin())
        if isinstance(column.released, Axis)
        else number_evidence(column.attribute.name, column.released, bins=16)
        for column in training.noisy
    ]
    source = RowSource(
        training.examples([*evidence, *training.kept], training.target.one_bin()), 30
    )
    gains = np.zeros(len(source.attributes))
    # What the best of many useless splits gains by chance.
    luck = 2 * math.log(16 * len(gains) + 1) + len(training.classes) - 2
    proven = np.array([_tells_alone(source.examples, column) for column in source.evidence], bool)
    for number, split in grow(source, 8).splits.items():
        gains[split.attribute] += max(0, source.gains[number] - luck)
        proven[split.attribute] |= _split_tells(source, number, split.attribute)
    gains, proven = (gains * proven)[: len(evidence)], proven[: len(evidence)]
    # Where each split could be luck, the proven columns count alike.
    gains = gains if gains.any() else proven.astype(float)
    # A column that moves with an important one helps to see through that one's noise.
    lines = [n for n, column in enumerate(evidence) if column.attribute.ordered]
    if lines:
        scores = standardized(np.column_stack([evidence[n].codes for n in lines]).astype(float))
        shared = np.maximum((scores.T @ scores / len(scores)) ** 2 - 9 / len(scores), 0)
        gains[lines] = shared @ gains[lines]
    order = np.argsort(-gains, kind="stable").tolist()
    return [training.noisy[n] for n in order if gains[n] > _MATTERS * gains.sum()][: 3 * _COLUMNS]


def _tells_alone(examples: Examples, column: Evidence) -> bool:
    """Whether the class differs over the column's fifths, though no one cut may show it."""
    counts = examples.counts(column)
    if column.attribute.ordered:
        last = column.attribute.size - 1
        counts = np.add.reduceat(counts, np.unique(np.arange(6) * last // 5), axis=1)
    expected = np.outer(counts.sum(1), counts.sum(0)) / (counts.sum() + 1e-300)
    gain = float((counts * np.log((counts + 1e-300) / (expected + 1e-300))).sum())
    return _beats_chance(gain, (len(counts) - 1) * (counts.shape[1] - 1), len(examples.evidence))


def _split_tells(source: RowSource, node: int, index: int) -> bool:
    attribute = source.attributes[index]
    ways, cuts = (1, attribute.size) if attribute.ordered else (attribute.size - 1, 1)
    freedom = (len(source.examples.classes) - 1) * ways
    return _beats_chance(source.gains[node], freedom, len(source.attributes) * cuts * node)


def _beats_chance(gain: float, freedom: int, tries: int) -> bool:
    """Twice a useless gain is chi-squared, whose quantiles Wilson and Hilferty approximate."""
    spread = 2 / 9 / max(freedom, 1)
    root = 1 - spread - NormalDist().inv_cdf(_CHANCE / tries) * math.sqrt(spread)
    return 2 * gain > max(freedom, 1) * root**3


def _summary(training: Training) -> list[Axis]:
    """What the kept columns say about the class, as one small axis.

    Without it, a randomized column would be credited again with what a kept one already tells.
    """
    if not training.kept:
        return []
    examples = training.examples(training.kept, training.target.one_bin())
    tree = learn_tree(examples, 6, max(30, len(training) / 100))
    shares = tree_shares(tree, training.kept, len(training))
    if len(training.classes) > 2:
        classes = shares.shape[1]
        return [exact_axis(shares.argmax(1), classes)] if classes <= _MOST_LINKED_CLASSES else []
    codes = number_evidence("", shares[:, 0], bins=5).codes
    return [exact_axis(codes, int(codes.max()) + 1)]


def _size(group: Sequence[Noisy], cells: int) -> int:
    return math.prod(c.released.cells if isinstance(c.released, Axis) else cells for c in group)


def _groups(columns: Sequence[Noisy], context: int) -> list[list[Noisy]]:
    groups: list[list[Noisy]] = [[]]
    for column in columns:
        full = context * _size([*groups[-1], column], _FEWEST_CELLS) > _GRID
        if groups[-1] and (full or len(groups[-1]) == _COLUMNS):
            groups.append([])
        groups[-1].append(column)
    return groups


def _resolution(group: Sequence[Noisy], context: int) -> int:
    finest = range(CELLS, _FEWEST_CELLS, -1)
    return next((n for n in finest if context * _size(group, n) <= _GRID), _FEWEST_CELLS)
