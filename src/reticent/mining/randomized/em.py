"""Undo a known channel by expectation maximization, in one dimension or several.

Run to its end, EM fits the noise. So each style and each stopping point is scored on
held-out rows, and the estimates are averaged by how well they predicted those rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from reticent.core.arrays import Array, Floats
from reticent.core.progress import progress
from reticent.mining.randomized.axes import Axis

FOLDS = 10


class Style(NamedTuple):
    """What an estimate is nudged towards where the data leave room."""

    smoothing: float = 0.0
    #: Whether the first guess tapers towards the bounds.
    tapered: bool = False
    #: A penalty on total variation, which levels ripples and keeps the steps that a tree seeks.
    levelling: float = 0.0
    #: The share that the first guess piles on the lowest cell, and on the highest.
    at_low: float = 0.0
    at_high: float = 0.0


STYLES = tuple(
    Style(amount, tapered) for amount in (0, 0.01, 0.1, 0.5) for tapered in (False, True)
)

#: For one column, whose zeros or clamped values may make a spike that the noise hides.
PILED = (Style(at_low=0.3), Style(at_low=0.8), Style(at_low=0.5, at_high=0.1), Style(at_high=0.5))

_TINY = 1e-12
#: Stop once held-out rows are this much less likely (in nats) than at the best point so far.
_PATIENCE = 8.0


@dataclass(frozen=True)
class Estimate:
    shares: Floats
    #: For error bands: the same with each fold left out, and every candidate with its weight.
    replicates: Floats
    candidates: Floats
    plausible: Floats
    #: The best log-likelihood of held-out rows.
    score: float


def through(tensor: Array, matrices: Sequence[Array]) -> Array:
    """Apply one matrix along each axis but the first, which is a batch."""
    batch = len(tensor)
    if len(matrices) == 1:
        return np.asarray(tensor @ matrices[0].T)
    for matrix in matrices:
        tensor = tensor.reshape(batch, matrix.shape[1], -1).transpose(0, 2, 1) @ matrix.T
    return tensor.reshape(batch, *(len(matrix) for matrix in matrices))


def iterate(counts: Array, axes: Sequence[Axis], styles: Sequence[Style]) -> Iterator[Array]:
    """Successive estimates for a batch of counts, each in its own style.

    Momentum makes step ``n`` worth about ``n * n / 8`` plain ones.
    """
    forward = _channels(axes, counts.dtype)
    backward = [np.ascontiguousarray(channel.T) for channel in forward]
    blurs = [_blur(axis).astype(counts.dtype) for axis in axes]
    cells = tuple(range(1, counts.ndim))
    smoothing, tapered, levelling, at_low, at_high = np.array(styles, counts.dtype).T.reshape(
        len(Style._fields), -1, *(1 for _ in cells)
    )
    flat, bell = (reduce(np.multiply.outer, [_start(a, taper) for a in axes]) for taper in (0, 1))
    scale = (1 / flat).astype(counts.dtype)
    shares = (np.where(tapered, bell, flat) * (1 - at_low - at_high)).astype(counts.dtype)
    shares[:, [0]] += at_low
    shares[:, [axes[0].ordered - 1]] += at_high
    ahead = shares
    step = 0
    while True:
        before, shares = shares, ahead * through(counts / through(ahead, forward), backward)
        if smoothing.any():
            shares += smoothing * (through(shares, blurs) - shares)
        shares += _TINY
        shares /= shares.sum(cells, keepdims=True)
        if levelling.any():
            shares *= np.clip(1 + levelling * _pull(shares * scale, axes), 0.5, 1.5)
            shares /= shares.sum(cells, keepdims=True)
        np.maximum(shares, _TINY, out=shares)
        yield shares
        ahead = shares * np.clip(shares / before, 0.5, 2) ** (step / (step + 3))
        step += 1


def _channels(axes: Sequence[Axis], kind: np.dtype[Any]) -> list[Array]:
    """No observation is impossible, or so unlikely that a product of them underflows."""
    least = 1e-14 if kind == np.float64 else 1e-6
    return [np.maximum(axis.channel / axis.channel.sum(0), least).astype(kind) for axis in axes]


def _start(axis: Axis, taper: int) -> Floats:
    shares = np.full(axis.cells, 1 / axis.cells)
    if axis.edges is not None:
        ends = (axis.edges - axis.edges[0]) / (axis.edges[-1] - axis.edges[0])
        shares[: axis.ordered] = np.diff(ends**2 * (3 - 2 * ends) if taper else ends)
    return np.asarray(shares / shares.sum())


def _pull(density: Array, axes: Sequence[Axis]) -> Array:
    """Which way each cell's neighbours pull it. A large step pulls no harder than a small one."""
    pull = np.zeros_like(density)
    for place, axis in enumerate(axes, 1):
        if axis.ordered:
            line, total = (np.moveaxis(t, place, 0)[: axis.ordered] for t in (density, pull))
            rise = line[1:] - line[:-1]
            rise *= axis.ordered / (np.abs(rise) + 0.1)
            total[:-1] += rise
            total[1:] -= rise
    return pull


def _blur(axis: Axis) -> Floats:
    """Each ordered cell trades with its neighbours, in a way that keeps a flat density flat."""
    blur = np.eye(axis.cells)
    if axis.edges is not None:
        widths, left = np.diff(axis.edges), np.arange(axis.ordered - 1)
        traded = np.minimum(widths[:-1], widths[1:]) / 4
        blur[left + 1, left], blur[left, left + 1] = traded / widths[:-1], traded / widths[1:]
    return np.asarray(blur + np.diag(1 - blur.sum(0)))


def deconvolve(
    counts: Floats,
    axes: Sequence[Axis],
    *,
    styles: Sequence[Style] = STYLES,
    folds: int = FOLDS,
    most_steps: int = 300,
) -> Estimate:
    """With one fold, a fifth of the rows is held out once, which is quicker and gives no bands."""
    kind = float if counts.size < 2000 else np.float32
    held = _held_out(counts, folds).astype(kind)
    samples = np.concatenate([counts[None], counts - held]).astype(kind)
    batch = np.concatenate([samples] * len(styles))
    channels = _channels(axes, batch.dtype)
    scores: list[float] = []
    kept: list[Array] = []
    steps: list[int] = []
    check = 1
    for step, shares in enumerate(iterate(batch, axes, [s for s in styles for _ in samples]), 1):
        if step < check:
            continue
        progress("Reconstructing", step / most_steps)
        check = step + 1 + step // 5
        for group in np.split(shares, len(styles)):
            scores.append(float((held * np.log(through(group[1:], channels))).sum(dtype=float)))
            kept.append(group)
            steps.append(step)
        if step >= most_steps or max(scores[-len(styles) :]) < max(scores) - _PATIENCE:
            break
    # Of candidates that predict equally well, the earlier and so the smoother counts for more.
    weights = np.exp(np.array(scores) - max(scores)) / np.sqrt(steps)
    weights /= weights.sum()
    mean = np.tensordot(weights, np.array(kept), 1)
    candidates = np.array([group[0] for group in kept], float)
    plausible = np.exp((np.array(scores) - max(scores)) / 2) * steps
    return Estimate(mean[0], mean[1:], candidates, plausible / plausible.sum(), max(scores))


def _held_out(counts: Floats, folds: int) -> Array:
    rng, whole = np.random.default_rng(0), np.rint(counts).astype(np.int64)
    if folds == 1:
        return np.asarray(rng.binomial(whole, 0.2))[None]
    return np.moveaxis(rng.multinomial(whole, np.full(folds, 1 / folds)), -1, 0)
