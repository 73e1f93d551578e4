"""Move single values, so that a sample's small marginals are the model's and not chance's."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from reticent.core.arrays import Array, Ints
from reticent.core.kernels import inline, lean
from reticent.synthesis.grid import count
from reticent.synthesis.junction import JunctionTree

#: A sample with more values than this has little chance left in it.
_MOST_VALUES = 3_000_000
_REFERENCE_ROWS, _MOST_TRIPLES, _MOST_GROUPS = 300_000, 500, 32
_SWEEPS, _OFFERS = 2, 4
#: What is kept of each cell, side by side for the processor's cache: its rows beyond those wanted,
#: how far a real count strays from the model's, and the error that a row's coming or going adds.
_EXCESS, _BLUR, _COMING, _GOING = range(4)


class _Tables(NamedTuple):
    """The packed marginals that hold one variable, with its stride in each."""

    variables: Ints
    strides: Ints
    own_strides: Ints
    starts: Ints


def polished_sample(tree: JunctionTree, rows: int, generator: np.random.Generator) -> Ints:
    """Cells, a row for each column. It looks only at the model, and so costs no privacy."""
    grid, cells = tree.grid, tree.sample(rows, generator)
    if cells.size > _MOST_VALUES or len(cells) < 3:
        return cells
    used = [grid.within(column, _MOST_GROUPS) for column in range(len(cells))]
    triples = list(combinations(used, 3))
    marginals = [marginal for size in (1, 2) for marginal in combinations(used, size)]
    marginals += [triples[place] for place in generator.permutation(len(triples))[:_MOST_TRIPLES]]
    variables, strides, starts = grid.packed(marginals)

    reference = tree.sample(max(_REFERENCE_ROWS, 4 * rows), generator)
    wanted = count(grid.coded(reference), variables, strides, starts).astype(np.float32)
    wanted *= rows / reference.shape[1]
    coded = grid.coded(cells)
    state = np.empty((len(wanted), 4), np.float32)
    state[:, _EXCESS] = count(coded, variables, strides, starts) - wanted
    state[:, _BLUR] = np.sqrt(wanted + 0.3 + (0.2 * wanted) ** 2)
    _price_all(state)

    by_row = np.ascontiguousarray(coded.T)
    for column, variable in list(enumerate(used)) * _SWEEPS:
        holding, slots = np.nonzero((variables == variable) & (strides > 0))
        tables = _Tables(
            variables[holding], strides[holding], strides[holding, slots], starts[holding]
        )
        offers = generator.choice(reference[column], (rows, _OFFERS))
        taken, places = np.full(rows, -1), np.empty(len(holding), np.int64)
        _move(by_row, variable, grid.groups[variable][offers], taken, tables, state, places)
        moved = np.flatnonzero(taken >= 0)
        cells[column, moved] = offers[moved, taken[moved]]
    return cells


@inline
def _price(state: Array, cell: int) -> None:
    """Like the slope of the absolute error against a count that strays by chance."""
    excess, blur = state[cell, _EXCESS], state[cell, _BLUR]
    state[cell, _COMING] = (0.5 + excess) / (abs(0.5 + excess) + blur)
    state[cell, _GOING] = (0.5 - excess) / (abs(0.5 - excess) + blur)


@lean
def _price_all(state: Array) -> None:
    for cell in range(len(state)):
        _price(state, cell)


@lean
def _move(
    coded: Ints,
    variable: int,
    offers: Ints,
    taken: Ints,
    tables: _Tables,
    state: Array,
    places: Ints,
) -> None:
    """Each row takes the offer that lowers the error most, if any does."""
    variables, strides, own_strides, starts = tables
    for row in range(len(coded)):
        going = 0.0
        for table in range(len(starts)):
            places[table] = starts[table]
            for slot in range(3):
                places[table] += coded[row, variables[table, slot]] * strides[table, slot]
            going += state[places[table], _GOING]
        least, best_shift = 0.0, 0
        for offer in range(offers.shape[1]):
            shift = offers[row, offer] - np.int64(coded[row, variable])
            if shift != 0:
                change = going
                for table in range(len(starts)):
                    change += state[places[table] + shift * own_strides[table], _COMING]
                if change < least:
                    least, best_shift, taken[row] = change, shift, offer
        if best_shift:
            coded[row, variable] += best_shift
            for table in range(len(starts)):
                left, joined = places[table], places[table] + best_shift * own_strides[table]
                state[left, _EXCESS] -= 1
                state[joined, _EXCESS] += 1
                _price(state, left)
                _price(state, joined)
