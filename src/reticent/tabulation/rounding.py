"""Controlled rounding: every cell goes to a multiple of a base, and every line still adds up."""

import itertools

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.randomness import Randomness
from reticent.tabulation.problem import Problem, inner_of, with_margins
from reticent.tabulation.solver import Program

#: With three variables or more, bringing every margin within one base is a search that may fail.
_SEARCHED_CELLS, _NODES = 1500, 300


def round_table(problem: Problem, base: int, randomness: Randomness) -> tuple[Ints, bool]:
    """The rounded cells, and whether each one's expected value is the true one."""
    values = problem.values
    inner = inner_of(values.reshape(problem.shape))
    drawn = inner - inner % base + _draw(inner % base, base, randomness)
    rounded = with_margins(drawn).ravel()
    if len(problem.shape) < 3 or len(values) > _SEARCHED_CELLS:
        return rounded, True
    # Whether a draw is corrected depends on the draw, so even one that is kept is not unbiased.
    below = values - values % base
    lines = -(problem.equations @ (below // base))
    program = Program(problem.equations, lines, lines, mip_max_nodes=_NODES, mip_rel_gap=1.0)
    costs = np.where(rounded > values, -1.0, 1.0)
    up = program.whole().solve(costs, np.zeros(len(values)), 1.0 * (values > below))
    return (rounded, True) if up is None else (below + base * np.rint(up).astype(np.int64), False)


def _draw(rests: Ints, base: int, randomness: Randomness) -> Ints:
    """Each rest becomes 0 or the base, and two chains of margins each stay within one base.

    Cells and those margins are the edges of a network in which flow is conserved. Pushing flow
    around a cycle, one way or the other with fair odds, settles an edge and keeps that so.
    """
    tails, heads, flows = _network(rests, base)
    unsettled: dict[int, dict[int, None]] = {}
    for edge in np.flatnonzero(flows).tolist():
        for node in (tails[edge], heads[edge]):
            unsettled.setdefault(node, {})[edge] = None
    for start in list(unsettled):
        nodes, path = {start: 0}, list[tuple[int, int]]()
        while path or unsettled[start]:
            here = next(reversed(nodes))
            edge = next(e for e in reversed(unsettled[here]) if not path or e != path[-1][0])
            path.append((edge, 1 if tails[edge] == here else -1))
            if (there := tails[edge] + heads[edge] - here) not in nodes:
                nodes[there] = len(path)
                continue
            cycle, path = path[nodes[there] :], path[: nodes[there]]
            for _ in cycle[1:]:
                nodes.popitem()
            levels = [flows[e] if way > 0 else base - flows[e] for e, way in cycle]
            forth, back = base - max(levels), min(levels)
            push = forth if randomness.integers(forth + back, 1)[0] < back else -back
            for e, way in cycle:
                flows[e] += way * push
                if flows[e] in (0, base):
                    del unsettled[tails[e]][e], unsettled[heads[e]][e]
    return np.array(flows[: rests.size], np.int64).reshape(rests.shape)


def _network(rests: Ints, base: int) -> tuple[list[int], list[int], list[int]]:
    """Flow runs from the total down through the first variables, and back up through the last."""
    numbers = itertools.count(1)
    ends, edges = [], []
    for order in (1, -1):
        table = rests if order > 0 else rests.T
        nodes = np.array(next(numbers))
        edges.append((0, int(nodes), int(table.sum() % base)))
        first = len(edges) - 1
        for depth in range(1, table.ndim):
            sums = table.sum(tuple(range(depth, table.ndim))) % base
            parents = np.broadcast_to(nodes[..., None], sums.shape)
            nodes = np.fromiter(numbers, np.int64, sums.size).reshape(sums.shape)
            edges += zip(*(part.ravel().tolist() for part in (parents, nodes, sums)), strict=True)
        nodes = np.broadcast_to(nodes[..., None], table.shape)
        ends.append((nodes if order > 0 else nodes.T).ravel().tolist())
        if order < 0:
            edges[first:] = [(head, tail, flow) for tail, head, flow in edges[first:]]
    tails, heads, flows = zip(*edges, strict=True)
    return [*ends[0], *tails], [*ends[1], *heads], [*rests.ravel().tolist(), *flows]
