"""Attacks on noisy values. Row ``i`` of every array is the same person."""

from collections.abc import Sequence

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.findings import Attack
from reticent.mining.randomized.axes import Axis
from reticent.privacy.linkage import sample_rows

RECOVERED = "values recovered to a tenth of a standard deviation"
_NOISE_REMOVED = "noise variance removed"
#: Likelihoods looked up in one linkage attack.
_WORK = 20_000_000
#: A gap is where the density falls under this share of the peaks on both its sides.
_GAP = 0.1
#: Fewer rows than this share beyond a gap are a ripple of the reconstruction.
_ISLAND = 0.02


def recovered(true: Floats, guess: Floats, spreads: Floats | None = None) -> float:
    spreads = true.std(0) if spreads is None else spreads
    return float((np.abs(guess - true) <= 0.1 * spreads + 1e-9 * np.abs(true).max()).mean())


def face_value(true: Floats, noisy: Floats) -> Attack:
    """Slight noise needs no cleverness."""
    blind = recovered(true, np.median(true, axis=0))
    return Attack("Reading values as they are", "Nothing", RECOVERED, recovered(true, noisy), blind)


def filtering(true: Floats, noisy: Floats) -> list[Attack]:
    """Correlated columns lie near a few directions, while noise spreads evenly over all."""
    if len(true) <= true.shape[1]:
        return []
    deviations = np.sqrt(((noisy - true) ** 2).mean(0)) + 1e-300
    true, noisy = true / deviations, noisy / deviations
    centred = noisy - noisy.mean(0)
    strengths, directions = np.linalg.eigh(centred.T @ centred / len(noisy))
    # Pure noise has no eigenvalue past this edge (Marchenko and Pastur).
    edge = (1 + np.sqrt(true.shape[1] / len(true))) ** 2
    gains = {
        "Spectral filtering": (strengths > edge) * (1 - 1 / np.maximum(strengths, 1)),
        "Principal components": (strengths > 2) * 1.0,
    }

    def removed(guess: Floats) -> float:
        return max(0.0, 1 - float(((guess + noisy.mean(0) - true) ** 2).mean()))

    blind = removed(np.zeros_like(true))
    return [
        Attack(name, "The noise's width", _NOISE_REMOVED, removed(guess), blind)
        for name, gain in gains.items()
        for guess in [centred @ (directions * gain) @ directions.T]
    ]


def averaging(true: Floats, copies: Sequence[Floats]) -> Attack:
    """The best weighted mean of several copies, against the best copy alone."""
    gains = []
    for column in range(true.shape[1]):
        errors = np.column_stack([copy[:, column] - true[:, column] for copy in copies])
        covariance = errors.T @ errors / len(errors)
        weights = np.linalg.pinv(covariance, 1e-9).sum(1)
        weights /= weights.sum()
        gains.append(1 - weights @ covariance @ weights / covariance.diagonal().min())
    knows = f"Which rows of {len(copies)} copies belong together"
    measure = "the best copy's noise variance removed"
    return Attack("Averaging copies", knows, measure, max(0.0, float(np.mean(gains))), 0.0)


def density_gaps(name: str, axis: Axis, shares: Floats, cells: Ints) -> Attack | None:
    """Where the reconstruction has empty stretches, tell which side of them each value is on."""
    density = shares[: axis.ordered]
    rising, falling = np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1]
    gap = density < _GAP * np.minimum(rising, falling)
    # The sides meet in the middle of a gap, since the tail of each reaches into it.
    middles = np.flatnonzero(np.diff(gap)).reshape(-1, 2).mean(1)
    islands = np.searchsorted(middles, np.arange(len(gap)))
    present = cells < axis.ordered
    members = np.eye(islands.max() + 1)[islands]
    if (density @ members > _ISLAND).sum() < 2 or not present.any():
        return None
    guesses = ((axis.channel[:, : axis.ordered] * density) @ members).argmax(1)
    truth = islands[cells[present]]
    success = float((guesses[axis.seen[present]] == truth).mean())
    baseline = float(np.bincount(truth).max() / len(truth))
    if baseline > 1 - _ISLAND:
        return None
    measure = "values placed on the right side of a gap"
    return Attack(f"Density gaps in {name}", "The noise's width", measure, success, baseline)


def best_guess(name: str, axis: Axis, cells: Ints) -> Attack:
    """The likeliest category behind each report, for one who knows the true distribution."""
    shares = np.bincount(cells, minlength=axis.cells) / len(cells)
    if axis.seen.ndim == 1:
        guesses = (axis.channel * shares).argmax(1)[axis.seen]
    else:
        guesses = (np.where(axis.seen, axis.odds, 1) * shares).argmax(1)
    success, knows = float((guesses == cells).mean()), "The true distribution"
    return Attack(f"Best guess at {name}", knows, "values guessed", success, float(shares.max()))


def _scores(axes: Sequence[Axis], cells: Sequence[Ints], targets: Ints) -> Floats:
    """For each target (rows), the log of how well each released row (columns) fits."""
    scores = np.zeros((len(targets), len(axes[0].seen)), np.float32)
    for axis, known in zip(axes, cells, strict=True):
        if axis.seen.ndim == 1:
            overall = np.bincount(axis.seen, minlength=len(axis.channel)) + 1
            logs = np.log(axis.channel.T / overall + 1e-30).astype(np.float32)
            scores += logs[known[targets]].take(axis.seen, axis=1)
        else:
            overall = np.log1p((axis.odds - 1) * axis.seen.mean(1))
            scores += np.log(axis.odds) * axis.seen[:, known[targets]].T - overall
    return scores.astype(float)


def _targets(axes: Sequence[Axis], people: int, rng: np.random.Generator) -> list[Ints]:
    rows = len(axes[0].seen)
    targets = sample_rows(people, min(1000, max(50, _WORK // (rows * len(axes)))), rng)
    return np.array_split(targets, min(len(targets), len(targets) * rows // 2_000_000 + 1))


def linkage(axes: Sequence[Axis], cells: Sequence[Ints], rng: np.random.Generator) -> Attack:
    """Take for each person the released row that their true values most likely produced."""
    credit = []
    for targets in _targets(axes, len(cells[0]), rng):
        scores = _scores(axes, cells, targets)
        best = scores >= scores.max(1, keepdims=True)
        credit += (best[np.arange(len(targets)), targets] / best.sum(1)).tolist()
    knows, measure = "Each person's true values in the randomized columns", "people linked"
    return Attack("Likelihood linkage", knows, measure, float(np.mean(credit)), 1 / len(cells[0]))


def claimed_links(axes: Sequence[Axis], cells: Sequence[Ints], rng: np.random.Generator) -> float:
    """The share of outside people who, if in the release, have one row likelier than not."""
    sure = []
    for targets in _targets(axes, len(cells[0]), rng):
        scores = _scores(axes, cells, targets)
        sure += (np.exp(scores - scores.max(1, keepdims=True)).sum(1) < 2).tolist()
    return float(np.mean(sure))
