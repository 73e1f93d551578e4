"""Attacks on rotations and their kin. Row ``i`` of both arrays is the same person."""

import numpy as np

from reticent.core.arrays import Floats
from reticent.core.findings import Attack
from reticent.privacy.linkage import sample_rows, standardized
from reticent.randomize.attacks import RECOVERED, recovered

_ROWS = 10_000
_ICA_COLUMNS, _ICA_STEPS = 50, 40


def geometry_attacks(true: Floats, released: Floats, rng: np.random.Generator) -> list[Attack]:
    rows = rng.permutation(sample_rows(len(true), _ROWS, rng))
    true, released = true[rows], released[rows]
    known = true.shape[1] + 1
    if len(true) <= known:
        return []
    blind = recovered(true, np.median(true, axis=0))
    marginals = "Each column's distribution"
    guesses = [
        ("Known samples", f"{known} people's rows", _known_samples(true, released)),
        ("Column matching", marginals, _matched(true, released)),
    ]
    if released.shape[1] <= _ICA_COLUMNS and np.ptp(released, axis=0).any():
        guesses.append(("Independent components", marginals, _matched(true, _unmix(released, rng))))
    attacks = [Attack(name, knows, RECOVERED, share, blind) for name, knows, share in guesses]
    return [*attacks, _centre(true, released)]


def _known_samples(true: Floats, released: Floats) -> float:
    """Solve for the map from the first d + 1 rows: as any linear map, and as a rigid one."""
    count = true.shape[1] + 1
    here, there = true[:count].mean(0), released[:count].mean(0)
    known, seen = true[:count] - here, released[:count] - there
    left, _, right = np.linalg.svd(seen.T @ known, full_matrices=False)
    maps = np.linalg.lstsq(seen, known, rcond=1e-10)[0], left @ right
    guesses = ((released[count:] - there) @ back + here for back in maps)
    return max(recovered(true[count:], guess, true.std(0)) for guess in guesses)


def _matched(true: Floats, components: Floats) -> float:
    """Each column is rebuilt from the component most like it, as if the attacker chose rightly."""
    components = standardized(components)
    likeness = components.T @ standardized(true)
    best = np.abs(likeness).argmax(0)
    signs = np.sign(likeness[best, np.arange(len(best))])
    return recovered(true, true.mean(0) + components[:, best] * signs * true.std(0))


def _unmix(released: Floats, rng: np.random.Generator) -> Floats:
    """Hyvärinen's FastICA. Importing scikit-learn's would take longer than the whole release."""
    # Taking a row away first leaves a constant column at exactly zero.
    centred = released - released[0]
    directions, strengths, _ = np.linalg.svd(centred - centred.mean(0), full_matrices=False)
    white = directions[:, strengths > 1e-9 * strengths[0]] * np.sqrt(len(released))
    turn = rng.normal(size=(white.shape[1],) * 2)
    for _ in range(_ICA_STEPS):
        bent = np.tanh(white @ turn)
        left, _, right = np.linalg.svd(white.T @ bent / len(white) - turn * (1 - bent**2).mean(0))
        turn = left @ right
    return np.asarray(white @ turn)


def _centre(true: Floats, released: Floats) -> Attack:
    """A rotation leaves the rows near the origin near it."""
    count = max(1, len(true) // 100)
    before, after = (np.argsort((points**2).sum(1))[:count] for points in (true, released))
    found, measure = len(np.intersect1d(before, after)), "the rows nearest to zero picked out"
    return Attack("Rotation centre", "Nothing", measure, found / count, count / len(true))
