"""Controlled rounding: every cell goes to a multiple of a base, and every line still adds up."""

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.randomness import Randomness
from reticent.io.table import group_codes
from reticent.tabulation.methods.layout import Layout, ancestors
from reticent.tabulation.solver import Program

#: Where the draw cannot keep every margin within one base, that is a search which may fail.
_SEARCHED_CELLS, _NODES = 1500, 300


def round_table(
    layout: Layout, values: Ints, base: int, randomness: Randomness
) -> tuple[Ints, bool]:
    """The rounded cells, and whether each one's expected value is the true one."""
    inner = values[layout.atom_cells]
    rounded = layout.contains @ (
        inner - inner % base + _draw(layout, inner % base, base, randomness)
    )
    is_network = len(layout.axes) == 1 or sorted(axis.height for axis in layout.axes)[:-1] == [1]
    if is_network or len(values) > _SEARCHED_CELLS:
        return rounded, True
    # Whether a draw is corrected depends on the draw, so even one that is kept is not unbiased.
    below = values - values % base
    lines = -(layout.equations @ (below // base))
    program = Program(layout.equations, lines, lines, mip_max_nodes=_NODES, mip_rel_gap=1.0)
    costs = np.where(rounded > values, -1.0, 1.0)
    up = program.whole().solve(costs, np.zeros(len(values)), (values > below).astype(float))
    return (rounded, True) if up is None else (below + base * np.rint(up).astype(np.int64), False)


def _draw(layout: Layout, rests: Ints, base: int, randomness: Randomness) -> Ints:
    """Each atom's rest becomes 0 or the base, and two chains of margins each stay within one base.

    Atoms and those margins are the edges of a network in which flow is conserved. Pushing flow
    around a cycle, one way or the other with fair odds, settles an edge and keeps that so.
    """
    tails, heads, flows = _network(layout, rests, base)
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
    return np.array(flows[: len(rests)], np.int64)


def _network(layout: Layout, rests: Ints, base: int) -> tuple[list[int], list[int], list[int]]:
    """Flow runs from the total down through the first axes, and back up through the last."""
    levels = []
    for k, axis in enumerate(layout.axes):
        chains = np.array(ancestors(axis, layout.atoms[:, k]))
        depths, every = (chains >= 0).sum(0) - 1, np.arange(len(rests))
        levels.append([chains[np.maximum(depths - d, 0), every] for d in range(1, axis.height + 1)])
    ends, edges, nodes = [], [], 1
    for order in (1, -1):
        chain = [np.zeros_like(rests), *(level for axis in levels[::order] for level in axis)]
        node = np.zeros_like(rests)
        for level in chain[:-1]:
            group, first = group_codes([node, level], len(rests))
            pair = node[first], nodes + np.arange(len(first))
            edges.append((*pair[::order], np.bincount(group, rests).astype(np.int64) % base))
            node, nodes = nodes + group, nodes + len(first)
        ends.append(node)
    tails, heads, flows = (
        np.concatenate(part) for part in zip((*ends, rests), *edges, strict=True)
    )
    return tails.tolist(), heads.tolist(), flows.tolist()
