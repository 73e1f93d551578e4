"""Secondary suppression: hide as little as leaves every duty met. Nothing is random."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from reticent.core.arrays import Bools, Floats
from reticent.core.errors import UsageError
from reticent.core.progress import progress
from reticent.tabulation.methods.cover import Cover
from reticent.tabulation.methods.exact import Master
from reticent.tabulation.methods.problem import Problem

Cost = Literal["cells", "value"]

MAX_SENSITIVE = 50_000
#: The search for the optimum runs on tables with up to so many cells to choose from.
EXACT_CELLS = 600
#: It ends after so many tests of a duty, or pivots, and sooner if only ties are left to settle.
_TESTS, _PIVOTS, _PIVOTS_FOR_TIES = 6000, 30_000, 1000
_MOST_ROUNDS = 100
_TIES, _SLACK = 0.5, 1e-5


@dataclass(frozen=True)
class Pattern:
    hidden: Bools
    #: Whether it is proved that no safe pattern costs less.
    optimal: bool
    #: For each measure, a matrix of the moves that meet its duties.
    evidence: list[Any]


def suppress(problem: Problem, cost: Cost) -> Pattern:
    if problem.sensitive.sum() > MAX_SENSITIVE:
        raise UsageError(
            f"Over {MAX_SENSITIVE:,} cells are sensitive, which is past the limit for suppression. "
            "Group the values, name fewer variables, or pass ``method cell-key``."
        )
    prices, cover = _prices(problem, cost), Cover(problem)
    best = _complete(cover, prices)
    optimal = bool((best == problem.forced).all())
    choices = (problem.usable & ~problem.forced).sum()
    if not (optimal or problem.frozen.any()) and max(choices, len(cover.duties)) <= EXACT_CELLS:
        best, optimal = _search(cover, prices, cost, best)
    # What is hidden for others' sake can make a line's hidden cells sensitive together.
    cover.hide(best)
    while cover.add(problem.pool_duties(cover.hidden)):
        _meet_duties(cover, prices)
    optimal = optimal and bool((cover.hidden == best).all())
    return Pattern(cover.hidden | problem.sensitive, optimal, _evidence(cover))


def moves_within(problem: Problem, hidden: Bools) -> list[Any]:
    """Evidence for a pattern that is given, as far as a quick search finds it."""
    cover = Cover(problem)
    cover.hide(hidden)
    cover.thorough = False
    if not cover.small:
        cover.add(problem.pool_duties(hidden))
        for done, duty in enumerate(cover.duties):
            progress("Searching for other tables that fit", done / len(cover.duties))
            cover.breaker(duty)
    return _evidence(cover)


def _evidence(cover: Cover) -> list[Any]:
    return [cover.evidence(n, cover.hidden) for n in range(len(cover.problem.figures))]


def _search(cover: Cover, prices: Floats, cost: Cost, best: Bools) -> tuple[Bools, bool]:
    master, cover.small = Master(cover.problem, prices, _SLACK), True

    def proved() -> bool:
        total = float(prices @ best)
        return master.bound > (total // 1 - 1 + _TIES if cost == "cells" else total) - _SLACK

    rounds = min(_TESTS // len(cover.duties), _MOST_ROUNDS)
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
    # Each measure has a unit of its own, and so counts by its shares.
    shares = sum(each.sizes / max(1, each.sizes.max()) for each in problem.figures)
    sizes = np.where(problem.forced, 0, shares)
    if not sizes.any():
        return np.where(problem.forced, 0.0, 1.0)
    if cost == "value":
        return np.asarray(sizes / np.median(sizes[sizes > 0]))
    # Sizes only settle ties: all of them together weigh well under one cell.
    return np.asarray(~problem.forced + _TIES / 2 * sizes / sizes.sum())


def _complete(cover: Cover, prices: Floats) -> Bools:
    """Meet each duty by its cheapest move, then show each cell that later moves made needless."""
    cover.thorough = len(cover.problem.layout.shapes) > 1
    _meet_duties(cover, prices)
    _show_needless(cover, prices)
    if not cover.small:
        cover.thorough = True
        _show_needless(cover, prices)
    return cover.hidden.copy()


def _meet_duties(cover: Cover, prices: Floats) -> None:
    for done, duty in enumerate(cover.duties):
        progress("Choosing cells to hide", done / len(cover.duties))
        cover.breaker(duty, prices)


def _show_needless(cover: Cover, prices: Floats) -> None:
    secondary = np.flatnonzero(cover.hidden & ~cover.problem.forced)
    cover.hide(cover.hidden)
    for done, cell in enumerate(secondary[np.argsort(-prices[secondary], kind="stable")].tolist()):
        progress("Showing cells that need not be hidden", done / len(secondary))
        if cover.thorough and not cover.small and cover.effort_left <= 0:
            break
        cover.toggle(cell)
        if any(cover.breaker(duty) is not None for duty in list(cover.users[cell])):
            cover.toggle(cell)
