"""Attacks on noisy tables: estimate the cells of a few people from the other cells."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from reticent.core.arrays import Floats
from reticent.core.findings import Attack
from reticent.tabulation.checks.truth import children_of
from reticent.tabulation.checks.verify import Check
from reticent.tabulation.io.published import Published

#: An estimate of a sum is a hit within this share of it.
_CLOSE = 0.1


def attack_noise(
    tables: Sequence[Published], check: Check, min_count: int, *, counts: bool
) -> list[Attack]:
    people = check.truth.people
    few = (people > 0) & (people < min_count)
    if not few.any():
        return []
    true = check.values[few]

    def hits(estimates: Floats) -> float:
        if counts:
            return float((np.clip(np.rint(estimates), 1, min_count - 1) == true).mean())
        return float((np.abs(estimates - true) <= _CLOSE * np.abs(true)).mean())

    guesses = np.unique(np.quantile(true, np.linspace(0, 1, 21), method="nearest"))
    baseline = max(hits(np.full(len(true), guess)) for guess in guesses)
    measure = "small counts guessed exactly" if counts else "small cells estimated within 10%"
    attacks = {
        "Averaging each cell with its margins": _averaged,
        "Subtracting the rest of a line from its margin": _differenced,
    }
    return [
        Attack(name, "Which cells have few people", measure, hits(estimates[few]), baseline)
        for name, estimate in attacks.items()
        for estimates in [np.concatenate([estimate(table) for table in tables])]
    ]


def _averaged(table: Published) -> Floats:
    """The nearest table that adds up, by least squares. That can be done an axis at a time."""
    values = table.values.reshape(table.shape.lengths)
    for k, axis in enumerate(table.shape.axes):
        inner = np.unique(axis.parents[:-1])
        sums = sparse.csr_array(children_of(axis) - sparse.eye_array(len(axis)))[inner]
        lines = np.moveaxis(values, k, 0)
        flat = lines.reshape(len(axis), -1)
        flat = flat - sums.T @ splu((sums @ sums.T).tocsc()).solve(sums @ flat)
        values = np.moveaxis(flat.reshape(lines.shape), 0, k)
    return values.ravel()


def _differenced(table: Published) -> Floats:
    """Along the axis where a cell has the fewest neighbours, and so the least noise beside it."""
    values = table.values.reshape(table.shape.lengths)
    best, fewest = values, np.full(values.shape, np.inf)
    for k, axis in enumerate(table.shape.axes):
        children, lines = children_of(axis), np.moveaxis(values, k, 0)
        flat = lines.reshape(len(axis), -1)
        rest = (flat - children @ flat)[axis.parents] + flat
        siblings = np.where(axis.parents < 0, np.inf, np.diff(children.indptr)[axis.parents])
        siblings = np.expand_dims(siblings, [n for n in range(values.ndim) if n != k])
        best = np.where(siblings < fewest, np.moveaxis(rest.reshape(lines.shape), 0, k), best)
        fewest = np.minimum(fewest, siblings)
    return best.ravel()
