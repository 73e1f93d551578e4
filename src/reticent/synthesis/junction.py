"""A junction tree: the distribution as small tables that agree where they overlap."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from reticent.core.arrays import Array, Bools, Floats, Ints
from reticent.core.kernels import kernel, lean
from reticent.synthesis.grid import Grid, Marginal


def _graph(grid: Grid, marginals: Sequence[Marginal]) -> Bools:
    """Variables are neighbours if they are measured together, or are adjacent levels."""
    graph = np.eye(len(grid.sizes), dtype=np.bool_)
    finer = np.flatnonzero(grid.columns[1:] == grid.columns[:-1])
    graph[finer, finer + 1] = graph[finer + 1, finer] = True
    for marginal in marginals:
        graph[np.ix_(marginal, marginal)] = True
    return graph


def cells_with(grid: Grid, marginals: Sequence[Marginal]) -> Callable[[Marginal], float]:
    """Gives a bound on the cells of the tree for these marginals and one more."""
    graph = _graph(grid, marginals)

    def cells(more: Marginal) -> float:
        larger = graph.copy()
        larger[np.ix_(more, more)] = True
        return float(_eliminate(larger, grid.sizes, grid.columns)[1])

    return cells


@kernel
def _eliminate(graph: Bools, sizes: Ints, columns: Ints) -> tuple[Ints, float]:
    """Take out the variable with the smallest clique, again and again.

    Each variable's row of ``graph`` is left as its clique. Returns the order, and all their cells.
    """
    order = np.empty(len(sizes), np.int64)
    cells = np.empty(len(sizes))
    for variable in range(len(sizes)):
        cells[variable] = _clique_cells(graph[variable], sizes, columns)
    total = 0.0
    for step in range(len(sizes)):
        chosen = 0
        for variable in range(len(sizes)):
            if cells[variable] < cells[chosen]:
                chosen = variable
        order[step] = chosen
        total += cells[chosen]
        cells[chosen] = np.inf
        for variable in range(len(sizes)):
            if graph[chosen, variable] and variable != chosen:
                for other in range(len(sizes)):
                    graph[variable, other] |= graph[chosen, other]
                graph[variable, chosen] = False
                cells[variable] = _clique_cells(graph[variable], sizes, columns)
    return order, total


@lean
def _clique_cells(members: Bools, sizes: Ints, columns: Ints) -> float:
    cells, last_column = 1.0, -1
    for variable in range(len(sizes)):
        if members[variable] and columns[variable] != last_column:
            cells *= sizes[variable]
            last_column = columns[variable]
    return cells


@dataclass
class Clique:
    variables: Marginal
    #: The place of the clique above. The root, which is first, has none.
    parent: int
    #: What it shares with that clique, and the projections onto that from each.
    separator: Marginal
    from_here: Ints
    from_parent: Ints
    #: The chance of each cell, and of each cell of the separator when a message last passed.
    chances: Floats
    message: Floats


class JunctionTree:
    """Starts with equal weight on every cell of every column."""

    def __init__(self, grid: Grid, marginals: Sequence[Marginal]) -> None:
        self.grid = grid
        nowhere = np.zeros(1, np.int32)
        self.cliques = [Clique((), -1, (), nowhere, nowhere, np.ones(1), np.ones(1))]
        graph = _graph(grid, marginals)
        order, _ = _eliminate(graph, grid.sizes, grid.columns)
        members: list[set[int]] = [set()]
        parents = [-1]
        for variable in order[::-1].tolist():
            shared = set(np.flatnonzero(graph[variable]).tolist()) - {variable}
            holders = [place for place, own in enumerate(members) if shared <= own]
            parent = min(holders, key=lambda place: grid.size(grid.finest(members[place])))
            if parent and members[parent] == shared:
                members[parent].add(variable)
            else:
                members.append({variable, *shared})
                parents.append(parent)
        for own, parent in zip(members[1:], parents[1:], strict=True):
            variables, separator = grid.finest(own), grid.finest(own & members[parent])
            self.cliques.append(
                Clique(
                    variables,
                    parent,
                    separator,
                    grid.projection(variables, separator),
                    grid.projection(self.cliques[parent].variables, separator),
                    np.ones(grid.size(variables)),
                    np.ones(grid.size(separator)),
                )
            )
        self._told = [grid.told(clique.variables) for clique in self.cliques]

    def home(self, marginal: Marginal) -> int:
        """The smallest clique that tells a marginal."""
        asked = self.grid.told(marginal)
        holders = (place for place, told in enumerate(self._told) if told & asked == asked)
        return min(holders, key=lambda place: len(self.cliques[place].chances))

    def chances(self, marginal: Marginal) -> Floats:
        clique = self.cliques[self.home(marginal)]
        index = self.grid.projection(clique.variables, marginal)
        return project(clique.chances, index, self.grid.size(marginal))

    def calibrate(self) -> None:
        """Make all cliques agree, after any change to any of them."""
        for clique in self.cliques[:0:-1]:
            self._pass_up(clique)
        for clique in self.cliques[1:]:
            self._pass_down(clique)

    def tour(self, place: int = 0) -> Iterator[int]:
        """Visit each clique when it knows of every change made at the earlier ones."""
        yield place
        for below, clique in enumerate(self.cliques):
            if clique.parent == place:
                self._pass_down(clique)
                yield from self.tour(below)
                self._pass_up(clique)

    def _pass_up(self, clique: Clique) -> None:
        above = self.cliques[clique.parent].chances
        _pass(clique.chances, clique.from_here, clique.message, above, clique.from_parent)

    def _pass_down(self, clique: Clique) -> None:
        above = self.cliques[clique.parent].chances
        _pass(above, clique.from_parent, clique.message, clique.chances, clique.from_here)

    def sample(self, count: int, generator: np.random.Generator) -> Ints:
        """Cells, a row for each column. Rows alike so far get their fair share of each outcome."""
        grid = self.grid
        coded = np.zeros((len(grid.sizes), count), np.uint16)
        # Rows stay sorted by what was drawn, so that neighbours are alike in more than one clique.
        order = np.arange(count)
        for clique in self.cliques[1:]:
            given = np.zeros(count, np.int64)
            for variable in clique.separator:
                given = given * grid.sizes[variable] + coded[variable]
            drawn = _draw(clique.chances, clique.from_here, given, order, generator.random())
            # NumPy sorts short whole numbers by radix, which is far quicker.
            keys = drawn[order].astype(np.min_scalar_type(len(clique.chances)))
            order = order[np.argsort(keys, kind="stable")]
            shape = grid.sizes[list(clique.variables)]
            for variable, groups in zip(
                clique.variables, np.unravel_index(drawn, shape), strict=True
            ):
                if variable not in clique.separator:
                    for coarser in grid.variables(grid.columns[variable]):
                        if coarser >= variable:
                            coded[coarser] = grid.coarsening(variable, coarser)[groups]
        finest = [grid.variables(column)[0] for column in range(len(grid.levels))]
        cells: Array = coded[finest][:, generator.permutation(count)]
        return cells


@kernel
def project(chances: Floats, index: Ints, size: int) -> Floats:
    """Sums that add up to 1."""
    sums = np.zeros(size)
    for cell in range(len(chances)):
        sums[np.uint32(index[cell])] += chances[cell]
    total = 0.0
    for cell in range(size):
        total += sums[cell]
    for cell in range(size):
        sums[cell] /= total
    return sums


@lean
def scale(chances: Floats, index: Ints, factors: Floats) -> None:
    for cell in range(len(chances)):
        chances[cell] *= factors[np.uint32(index[cell])]


@kernel
def _pass(source: Floats, from_source: Ints, message: Floats, target: Floats, to: Ints) -> None:
    sums = project(source, from_source, len(message))
    for cell in range(len(message)):
        news = sums[cell]
        sums[cell] = news / message[cell] if message[cell] > 0 else 0.0
        message[cell] = news
    scale(target, to, sums)


#: Multiples of this number, less their whole parts, are the most evenly spread of all.
_GOLDEN = (5**0.5 - 1) / 2


@kernel
def _draw(chances: Floats, index: Ints, given: Ints, order: Ints, start: float) -> Ints:
    """For each row, a cell of the clique that lies in the row's cell of the separator."""
    size = 0
    for cell in range(len(index)):
        size = max(size, index[cell] + 1)
    ends = np.zeros(size + 1, np.int64)
    for cell in range(len(index)):
        ends[index[cell] + 1] += 1
    for shared in range(size):
        ends[shared + 1] += ends[shared]
    filled, totals = ends[:-1].copy(), np.zeros(size)
    cells, running = np.empty(len(index), np.int64), np.empty(len(index))
    for cell in range(len(index)):
        shared = index[cell]
        totals[shared] += chances[cell]
        cells[filled[shared]], running[filled[shared]] = cell, totals[shared]
        filled[shared] += 1
    turns = np.empty(size)
    for shared in range(size):
        turns[shared] = start + shared * 2**0.5
    drawn = np.empty(len(given), np.int64)
    for row in order:
        shared = given[row]
        turns[shared] = (turns[shared] + _GOLDEN) % 1
        wanted, low, high = turns[shared] * totals[shared], ends[shared], ends[shared + 1] - 1
        while low < high:
            middle = (low + high) // 2
            if running[middle] > wanted:
                high = middle
            else:
                low = middle + 1
        drawn[row] = cells[low]
    return drawn
