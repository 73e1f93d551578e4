"""Undo generalization by asking which values would have made the algorithm act as it did."""

import numpy as np

from reticent.core.arrays import Array, Ints
from reticent.core.findings import percent
from reticent.privacy.cover import Cover, unroll
from reticent.tables.audit.inference import NOTABLE
from reticent.tables.audit.lineup import Lineup, largest
from reticent.tables.audit.record import Record
from reticent.tables.audit.rehearsal import FEWEST, rehearse

_CELLS, _GUESSES = 6000, 6


def downcode(lineup: Lineup, record: Record) -> None:
    """Guess the values behind generalized cells. The lineup only marks the answers.

    A value that would have put its row in a tighter group is unlikely to be behind this one.
    """
    rng = lineup.case.rng
    columns = list(zip(lineup.covers, lineup.cells, strict=True))
    blurred = np.column_stack(
        [(cover.width > 1)[cells] & ~cover.exact[cells] for cover, cells in columns]
    )
    mass = lineup.likely * lineup.weight[lineup.profile] * blurred.sum(axis=1)[lineup.group]
    if mass.sum() < FEWEST:
        return
    pairs = rng.choice(len(mass), _CELLS, p=mass / mass.sum())
    profile, group = lineup.profile[pairs], lineup.group[pairs]
    column = (blurred[group] * rng.random(blurred[group].shape)).argmax(axis=1)
    asked = np.arange(_CELLS)

    ranked = [
        _commonest(cover, cells[group], np.bincount(lineup.known[name].codes))
        for name, (cover, cells) in zip(lineup.names, columns, strict=True)
    ]
    guesses, shares, positions = (
        np.stack(part)[column, asked] for part in zip(*ranked, strict=True)
    )
    right = (guesses == np.stack(lineup.values)[column, profile][:, None]) & (shares > 0)
    probes = [
        np.where((column == n)[:, None], guesses, values[:, :1]).ravel()
        for n, (values, _, _) in enumerate(ranked)
    ]
    clues = [shares, shares[:, :1], positions, column[:, None], lineup.groups.rows[group][:, None]]
    clues += _rivals(lineup, probes, np.repeat(group, _GUESSES))
    guess = np.where(shares > 0, rehearse(clues, right, group, rng), 0).argmax(axis=1)

    success, baseline = right[asked, guess].mean(), right[:, 0].mean()
    knows = "the algorithm, and similar data; the baseline takes each cell's commonest value"
    words = "Downcoding", knows, "generalized cells guessed exactly"
    record.attack("downcoding", words, success, baseline)
    if success - baseline > NOTABLE:
        record.alarm(
            f"Knowing the algorithm undoes {percent(success)} of the generalized cells, against "
            f"{percent(baseline)} by guessing."
        )


def _commonest(cover: Cover, cells: Ints, counts: Ints) -> tuple[Array, Array, Array]:
    """For each cell: its commonest values, their shares of it, and their places in it."""
    distinct, of_cell = np.unique(cells, return_inverse=True)
    value_at = np.argsort(cover.place)
    values = np.zeros((len(distinct), _GUESSES), np.int64)
    shares, positions = np.zeros((2, *values.shape))
    for n, cell in enumerate(distinct):
        runs = slice(cover.first[cell], cover.first[cell + 1])
        inside = value_at[unroll(cover.start[runs], cover.stop[runs])[1]]
        top = np.argsort(-counts[inside])[:_GUESSES]
        values[n, : len(top)] = inside[top]
        shares[n, : len(top)] = counts[inside[top]] / max(counts[inside].sum(), 1)
        positions[n, : len(top)] = top / max(len(inside) - 1, 1)
    return values[of_cell], shares[of_cell], positions[of_cell]


def _rivals(lineup: Lineup, probes: list[Ints], own: Ints) -> list[Array]:
    """How many other groups each guess fits and how tightly, also beside the other guesses."""
    probe, group = lineup.matcher.match(probes)
    other = group != own[probe]
    probe, gain = probe[other], (lineup.density[group] - lineup.density[own[probe]])[other]
    figures = [
        largest(probe, gain, len(own), -20),
        np.bincount(probe, minlength=len(own)),
        np.bincount(probe[gain > 0], minlength=len(own)),
    ]
    clues = [figure.reshape(-1, _GUESSES) for figure in figures]
    return clues + [clue - clue[:, :1] for clue in clues] + [c[:, 1:2] - c for c in clues]
