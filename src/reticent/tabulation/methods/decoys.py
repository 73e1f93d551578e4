"""Zeros to hide, where they would show that a whole group has one value of a variable."""

from collections.abc import Iterator, Sequence

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.tabulation.methods.layout import Layout, row_of
from reticent.tabulation.methods.sensitivity import NOBODY, Tally
from reticent.tabulation.rules import Rules


def find_decoys(layout: Layout, tally: Tally, rules: Rules, frozen: Bools) -> Ints:
    """Empty atoms, such that each telling line has an empty cell that contains one.

    ``frozen`` cells are published already, so they can hold no decoy.
    """
    decoys, covered = [], np.zeros(len(layout), bool)
    for line, empty in _wanted(layout, tally, rules, frozen):
        if covered[empty].any():
            continue
        for atom in _candidates(layout, tally, line, empty[~frozen[empty]]):
            above = np.concatenate([found for found, _ in layout.above(atom[None])])
            if not (frozen[above] & (tally.people[above] == 0)).any():
                decoys.append(atom)
                covered[above] = True
                break
    return np.array(decoys, np.int64).reshape(-1, len(layout.axes))


def _wanted(
    layout: Layout, tally: Tally, rules: Rules, frozen: Bools
) -> Iterator[tuple[int, Ints]]:
    """A line, and some of its empty cells of which one must be in doubt."""
    members, margins, _ = layout.lines
    for line in _telling_lines(layout, tally, rules.sensitive).tolist():
        cells = row_of(members, line)
        yield line, cells[tally.people[cells] == 0]
    if rules.zeros_hidden:
        # Beside small cells under a published total, a zero must be as hard to solve as they are.
        has_small = members @ (tally.lacking > 0).astype(np.int64) > 0
        for line in np.flatnonzero(has_small & frozen[margins]).tolist():
            cells = row_of(members, line)
            yield from ((line, cell) for cell in cells[tally.people[cells] == 0, None])


def _telling_lines(layout: Layout, tally: Tally, sensitive: Sequence[str]) -> Ints:
    """Lines whose people are all in one cell, or would be but for one person; the smallest first.

    A small group's decoy lies in the larger groups that it is part of, and may serve them too.
    """
    members, margins, axes = layout.lines
    guarded = np.zeros(len(margins), bool)
    for k, axis in enumerate(layout.axes):
        named = np.array([axis.column_of(node) in sensitive for node in range(len(axis))])
        guarded[axes == k] = named[layout.nodes(members.indices[members.indptr[:-1]], k)][axes == k]
    shared = members @ (tally.people > 1).astype(np.int64)
    line, cell = members.nonzero()
    owned = tally.owners[cell] != NOBODY
    pairs = np.unique(line[owned].astype(np.int64) * len(layout) + tally.owners[cell[owned]])
    holders = shared + np.bincount(pairs // len(layout), minlength=len(margins))
    has_zero = members @ (tally.people == 0).astype(np.int64) > 0
    lines = np.flatnonzero(guarded & has_zero & (shared <= 1) & (holders > 0) & (holders <= 2))
    # A cell's number is lower than that of every margin that it is in.
    return lines[np.argsort(margins[lines], kind="stable")]


def _candidates(layout: Layout, tally: Tally, line: int, empty: Ints) -> Iterator[Ints]:
    """The group's fullest atom with the commonest value that it lacks, and then the others.

    The commonest value is the least likely to be impossible for the group.
    """
    k, people = int(layout.lines.axes[line]), tally.people[layout.atom_cells]
    axis, lacking = layout.axes[k], layout.nodes(empty, k)
    under = np.zeros(len(axis), bool)
    for node, first in zip(lacking.tolist(), layout.firsts[k][lacking].tolist(), strict=True):
        under[first : node + 1] = True
    leaves = axis.leaves[under[axis.leaves]]
    totals = layout.find(layout.keys[-1] + (leaves - axis.root) * layout.strides[k])
    group = row_of(layout.contains, layout.lines.margins[line])
    group = group[people[group] > 0]
    for leaf in leaves[np.argsort(-tally.people[totals], kind="stable")].tolist():
        for atom in group[np.argsort(-people[group], kind="stable")].tolist():
            candidate = layout.atoms[atom].copy()
            candidate[k] = leaf
            yield candidate
