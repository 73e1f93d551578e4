"""Local search for the removals that lose the fewest patterns.

A step puts back the items of a basket or two, and meets the goals again with the cheapest removals
in a sample. It stands if it lowers a smooth form of the loss, in which a pattern is partly lost as
it nears the threshold. That form sharpens into the true loss as the search goes on.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from reticent.baskets.hiding.problem import Problem
from reticent.core.arrays import Array, Bools, Floats, Ints, Words
from reticent.core.kernels import count_ones, lean, trailing_zeros
from reticent.io.baskets.sets import Sets

#: Removals are priced by counting bits, with each pattern's price spread over this many planes.
_PLANES = 6
#: How many baskets are priced for each removal.
_SAMPLE = 16
_STARTS, _STAGES, _SHARPEST, _HEAT = 12, 6, 0.3, 0.05
_MOST_WORK = 1.5e9
# The search's running totals. Work is in words and bits visited: it stands for time, and repeats.
_LOST, _EDITS, _WORK, _DRAWN = range(4)


class Fixed(NamedTuple):
    """A problem in the arrays that kernels take."""

    victim_starts: Ints
    victims: Ints
    holder_starts: Ints
    holders: Ints
    #: For each victim, the goals that its removal can serve.
    goal_starts: Ints
    goals: Ints
    holds: Bools
    in_basket: Words
    with_victim: Words
    weight: Ints
    #: The greatest weight in each word of patterns, and each pattern's share of it.
    word_weight: Ints
    share: Floats


class State(NamedTuple):
    #: Which victims each basket has lost, and a list of them as (basket, victim).
    gone: Bools
    edits: Ints
    #: For each basket and goal, how many of the goal's victims it has lost.
    cuts: Ints
    needs: Ints
    #: The patterns that each basket still holds, and each pattern's slack that is left.
    alive: Words
    slack: Ints
    prices: Ints
    planes: Words
    totals: Ints


class Curve(NamedTuple):
    """By slack, with negative slack counted from the end: how lost a pattern is, and its price."""

    loss: Floats
    price: Floats
    #: How much worse a step may be, and still often stand.
    heat: float


def search(problem: Problem, rng: np.random.Generator, effort: float = 1) -> tuple[Ints, int]:
    """The best (basket, victim) removals found, and the weight of the patterns that they lose.

    Which victims to use is settled early in a run and matters most. So several short runs start
    with different leanings, and the best few go on.
    """
    fixed = _fix(problem)
    one_pass = 3 * _SAMPLE * int(problem.needs.sum()) * (problem.in_basket.shape[1] + 8)
    work = effort * min(_MOST_WORK, 1000 * one_pass)
    widest = 0.2 * float(problem.needs.mean())

    def start(number: int, seed: int) -> _Plan:
        plan, draw = _Plan(problem, fixed, seed), np.random.default_rng(seed)
        leaning = np.exp(draw.normal(size=len(problem.items)) * (number % 3) / 2)
        plan.improve(widest, work / 80, leaning)
        return plan.sharpen(widest, work / 30)

    seeds = rng.integers(1 << 62, size=int(np.clip(work / (4 * one_pass), 1, _STARTS))).tolist()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        plans = sorted(pool.map(start, range(len(seeds)), seeds), key=_Plan.rank)
        finished = pool.map(lambda plan: plan.sharpen(widest / 2, work / 4), plans[:2])
        best = min(finished, key=_Plan.rank)
    return best.best, best.lost


class _Plan:
    """A set of removals that can be improved, and the best that it has been."""

    def __init__(self, problem: Problem, fixed: Fixed, seed: int) -> None:
        self.fixed = fixed
        baskets, words = problem.in_basket.shape
        self.state = State(
            gone=np.zeros((baskets, len(problem.items)), bool),
            # Room for twice the removals needed, and for one step past that.
            edits=np.zeros((4 * int(problem.needs.sum()), 2), np.int64),
            cuts=np.zeros(fixed.holds.shape, np.int16),
            needs=problem.needs.copy(),
            alive=problem.in_basket.copy(),
            slack=problem.slack.astype(np.int32),
            prices=np.zeros(len(problem.slack), np.int32),
            planes=np.zeros((_PLANES, words), np.uint64),
            totals=np.array([0, 0, 0, seed], np.int64),
        )
        self.best, self.lost = self.state.edits[:0], 1 << 62

    def rank(self) -> tuple[int, int]:
        return self.lost, len(self.best)

    def sharpen(self, widest: float, work: float) -> "_Plan":
        even = np.ones(self.state.gone.shape[1])
        for width in np.geomspace(max(widest, _SHARPEST), _SHARPEST, _STAGES):
            self.improve(width, work / _STAGES, even)
        return self

    def improve(self, width: float, work: float, bias: Floats) -> None:
        """Search with the loss smoothed over ``width`` baskets. ``bias`` scales victims' costs."""
        reach = len(self.state.gone) + 1
        above = np.concatenate([np.arange(reach), np.arange(-reach, 0)]) + 0.5
        loss = -0.5 * above / (width + np.abs(above))
        price = np.roll(loss, 1) - loss
        curve = Curve(loss, price * (2**_PLANES - 1) / price[0], _HEAT * price[0])
        best, log = np.empty_like(self.state.edits), np.empty_like(self.state.edits)
        lost, count = _improve(self.fixed, self.state, curve, bias, int(work), log, best, self.lost)
        if lost < self.lost:
            self.lost, self.best = lost, best[:count]


def _fix(problem: Problem) -> Fixed:
    victims, holders = problem.victims, problem.holders
    goals = Sets.from_pairs(victims.codes, victims.owners, len(problem.items))
    holds = np.zeros((len(problem.in_basket), len(holders)), bool)
    holds[holders.codes, holders.owners] = True
    word_weight = problem.weight[::64].copy()
    share = problem.weight / np.repeat(word_weight, 64)[: len(problem.weight)]
    return Fixed(
        victim_starts=victims.starts,
        victims=victims.codes,
        holder_starts=holders.starts,
        holders=holders.codes,
        goal_starts=goals.starts,
        goals=goals.codes,
        holds=holds,
        in_basket=problem.in_basket,
        with_victim=problem.with_victim,
        weight=problem.weight,
        word_weight=word_weight,
        share=share,
    )


@lean
def _improve(
    fixed: Fixed,
    state: State,
    curve: Curve,
    bias: Floats,
    work: int,
    log: Ints,
    best: Ints,
    least: int,
) -> tuple[int, int]:
    """Take steps until the work is spent. A loss under ``least`` has its edits put in ``best``."""
    totals, edits, kept = state.totals, state.edits, 0
    totals[_WORK] = 0
    for pattern in range(len(state.slack)):
        _reprice(fixed, state, curve, pattern)
    while totals[_WORK] <= work and least:
        logged, change, fresh = 0, 0.0, totals[_EDITS] == 0
        for _ in range(min(totals[_EDITS], 1 + _draw(totals, 2))):
            if totals[_EDITS]:
                basket = edits[_draw(totals, totals[_EDITS]), 0]
                for victim in range(state.gone.shape[1]):
                    if state.gone[basket, victim]:
                        change += _toggle(fixed, state, curve, basket, victim)
                        log[logged, 0], log[logged, 1] = basket, victim
                        logged += 1
        restored = logged
        while True:
            basket, victim = _cheapest(fixed, state, bias)
            if basket < 0:
                break
            change += _toggle(fixed, state, curve, basket, victim)
            log[logged, 0], log[logged, 1] = basket, victim
            logged += 1
        # Of two plans that lose the same, the one with fewer removals is better.
        change += 1e-6 * (logged - 2 * restored)
        worse = change > -curve.heat * np.log((1 + _draw(totals, 1 << 20)) / (1 << 20))
        if not fresh and (worse or 2 * totals[_EDITS] > len(edits)):
            for step in range(logged - 1, -1, -1):
                _toggle(fixed, state, curve, log[step, 0], log[step, 1])
        elif totals[_LOST] < least:
            least, kept = totals[_LOST], totals[_EDITS]
            for edit in range(kept):
                best[edit, 0], best[edit, 1] = edits[edit, 0], edits[edit, 1]
    return least, kept


@lean
def _cheapest(fixed: Fixed, state: State, bias: Floats) -> tuple[int, int]:
    """The best removal in a sample for some unmet goal, or -1 if all are met."""
    totals, goal, unmet = state.totals, -1, 0
    for other in range(len(state.needs)):
        if state.needs[other] > 0:
            unmet += state.needs[other]
            if _draw(totals, unmet) < state.needs[other]:
                goal = other
    totals[_WORK] += len(state.needs)
    if goal < 0:
        return -1, -1
    first, count = (
        fixed.holder_starts[goal],
        fixed.holder_starts[goal + 1] - fixed.holder_starts[goal],
    )
    least, chosen, chosen_victim, tries = np.inf, -1, -1, 0
    while tries < _SAMPLE or chosen < 0:
        tries += 1
        # A basket that has lost an item already has fewer patterns left to lose.
        if tries % 2 and totals[_EDITS]:
            basket = state.edits[_draw(totals, totals[_EDITS]), 0]
        else:
            basket = fixed.holders[first + _draw(totals, count)]
        if not fixed.holds[basket, goal] or state.cuts[basket, goal]:
            continue
        for victim in fixed.victims[fixed.victim_starts[goal] : fixed.victim_starts[goal + 1]]:
            served = 0
            for other in fixed.goals[fixed.goal_starts[victim] : fixed.goal_starts[victim + 1]]:
                served += (
                    fixed.holds[basket, other]
                    and not state.cuts[basket, other]
                    and state.needs[other] > 0
                )
            cost = bias[victim] * (1 + _cost(fixed, state, basket, victim)) / served
            if cost < least:
                least, chosen, chosen_victim = cost, basket, victim
    return chosen, chosen_victim


@lean
def _cost(fixed: Fixed, state: State, basket: int, victim: int) -> int:
    cost, words = 0, state.alive.shape[1]
    for word in range(words):
        harmed, price = state.alive[basket, word] & fixed.with_victim[victim, word], 0
        for plane in range(_PLANES):
            price += count_ones(harmed & state.planes[plane, word]) << plane
        cost += price * fixed.word_weight[word]
    state.totals[_WORK] += words + 8
    return cost


@lean
def _toggle(fixed: Fixed, state: State, curve: Curve, basket: int, victim: int) -> float:
    """Remove a victim from a basket, or put it back. Returns the change in the smooth loss."""
    totals, edits, words = state.totals, state.edits, state.alive.shape[1]
    step = -1 if state.gone[basket, victim] else 1
    state.gone[basket, victim] = step > 0
    place = totals[_EDITS]
    for edit in range(totals[_EDITS] if step < 0 else 0):
        if edits[edit, 0] == basket and edits[edit, 1] == victim:
            place = edit
    if step > 0:
        edits[place, 0], edits[place, 1] = basket, victim
    else:
        edits[place, 0], edits[place, 1] = (
            edits[totals[_EDITS] - 1, 0],
            edits[totals[_EDITS] - 1, 1],
        )
    totals[_EDITS] += step
    for goal in fixed.goals[fixed.goal_starts[victim] : fixed.goal_starts[victim + 1]]:
        if fixed.holds[basket, goal]:
            # Only the first of a goal's victims to go, or the last to return, changes its need.
            if state.cuts[basket, goal] + min(step, 0) == 0:
                state.needs[goal] -= step
            state.cuts[basket, goal] += step
    change, lost, visited = 0.0, 0, 0
    for word in range(words):
        changed = fixed.with_victim[victim, word] & (
            state.alive[basket, word] if step > 0 else fixed.in_basket[basket, word]
        )
        if step < 0 and changed:
            for other in range(state.gone.shape[1]):
                if state.gone[basket, other]:
                    changed &= ~fixed.with_victim[other, word]
        state.alive[basket, word] ^= changed
        while changed:
            pattern = np.uint64(64 * word + trailing_zeros(changed))
            changed &= changed - np.uint64(1)
            before = state.slack[pattern]
            state.slack[pattern] = after = before - step
            change += fixed.weight[pattern] * (curve.loss[after] - curve.loss[before])
            lost += fixed.weight[pattern] * ((after < 0) - (before < 0))
            _reprice(fixed, state, curve, pattern)
            visited += 1
    totals[_LOST] += lost
    totals[_WORK] += 2 * visited + words + totals[_EDITS] // 4
    return change


@lean
def _reprice(fixed: Fixed, state: State, curve: Curve, pattern: int | np.uint64) -> None:
    price = int(fixed.share[pattern] * curve.price[state.slack[pattern]] + 0.5)
    flipped = price ^ state.prices[pattern]
    if flipped:
        state.prices[pattern] = price
        for plane in range(_PLANES):
            state.planes[plane, np.int64(pattern) >> 6] ^= np.uint64(
                flipped >> plane & 1
            ) << np.uint64(np.int64(pattern) & 63)


@lean
def _draw(totals: Array, bound: int) -> int:
    """A number below ``bound``, from a linear congruential generator."""
    totals[_DRAWN] = np.uint64(totals[_DRAWN]) * np.uint64(6364136223846793005) + np.uint64(1)
    return int((totals[_DRAWN] >> 33 & 0x7FFFFFFF) * bound >> 31)
