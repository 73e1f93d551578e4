"""Secondary suppression: hide as little as leaves every duty met. Nothing is random."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.core.errors import UsageError
from reticent.core.progress import progress
from reticent.tabulation.exact import Master
from reticent.tabulation.moves import Cover
from reticent.tabulation.problem import Duty, Problem

Cost = Literal["cells", "value"]

#: The most sensitive cells with one or two variables, and with more.
MAX_SENSITIVE = 50_000, 3000
#: The search for the optimum runs on tables with up to so many cells to choose from.
EXACT_CELLS = 600
#: It ends after so many tests of a duty, or pivots, and sooner if only ties are left to settle.
_TESTS, _PIVOTS, _PIVOTS_FOR_TIES = 2000, 10_000, 1000
_TIES, _SLACK = 0.5, 1e-5


@dataclass(frozen=True)
class Pattern:
    hidden: Bools
    #: Whether it is proved that no safe pattern costs less.
    optimal: bool
    #: Moves that meet the duties, as cells and their changes.
    evidence: list[tuple[Ints, Floats]]


def suppress(problem: Problem, cost: Cost) -> Pattern:
    most = MAX_SENSITIVE[len(problem.shape) > 2]
    if problem.primary.sum() > most:
        raise UsageError(
            f"Over {most:,} cells are sensitive, which is past the limit for suppression. "
            "Group the values, name fewer variables, or pass ``method round``."
        )
    prices, cover = _prices(problem, cost), Cover(problem)
    best = _complete(cover, prices)
    optimal = bool((best == problem.primary).all())
    small = (problem.usable & ~problem.primary).sum() <= EXACT_CELLS
    if not optimal and small and len(problem.duties) <= EXACT_CELLS:
        best, optimal = _search(cover, prices, cost, best)
    pools: list[Duty] = []
    while fresh := [duty for duty in problem.pool_duties(best) if duty not in pools]:
        pools += fresh
        cover.hide(best)
        best, optimal = _complete(cover, prices, pools), False
    return Pattern(best, optimal, cover.evidence(best))


def _search(cover: Cover, prices: Floats, cost: Cost, best: Bools) -> tuple[Bools, bool]:
    master = Master(cover.problem, prices, _SLACK)

    def proved() -> bool:
        total = float(prices @ best)
        return master.bound > (total // 1 - 1 + _TIES if cost == "cells" else total) - _SLACK

    rounds = min(_TESTS // len(cover.problem.duties), 100)
    for step in range(rounds):
        progress("Searching for the least suppression", max(step / rounds, master.work / _PIVOTS))
        if (proposal := master.propose()) is None or master.bound > prices @ best - _SLACK:
            break
        cover.hide(proposal)
        safe = not master.learn(cover)
        best = min(best, _complete(cover, prices), key=lambda hidden: prices @ hidden)
        if safe or master.work > (_PIVOTS_FOR_TIES if proved() else _PIVOTS):
            break
    return best, proved()


def _prices(problem: Problem, cost: Cost) -> Floats:
    sizes = problem.sizes * ~problem.primary
    if cost == "value":
        return np.asarray(sizes / np.median(np.append(sizes[sizes > 0], 1)))
    # Sizes only settle ties: all of them together weigh well under one cell.
    return np.asarray(~problem.primary + _TIES / 2 * sizes / max(1, sizes.sum(dtype=float)))


def _complete(cover: Cover, prices: Floats, pools: Sequence[Duty] = ()) -> Bools:
    """Meet each duty by its cheapest move, then show each cell that later moves made needless."""
    problem = cover.problem
    for done, duty in enumerate(duties := [*problem.duties, *pools]):
        progress("Choosing cells to hide", done / len(duties))
        cover.breaker(duty, prices)

    secondary = np.flatnonzero(cover.hidden & ~problem.primary)
    for done, cell in enumerate(secondary[np.argsort(-prices[secondary], kind="stable")].tolist()):
        progress("Showing cells that need not be hidden", done / len(secondary))
        cover.toggle(cell)
        if any(cover.breaker(duty) is not None for duty in list(cover.users[cell])):
            cover.toggle(cell)
    return cover.hidden.copy()
