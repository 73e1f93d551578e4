"""Three searches for spaces too large to search whole. They share a space's moves and its score.

A state has one gene for each column. The space remembers the best state that it has scored.
Nothing here protects anyone, so the choices are the same in every run.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Literal

from reticent.core.progress import progress

Search = Literal["annealing", "bees", "genetic"]
State = tuple[int, ...]
Move = Callable[[State, Random], State]

SOURCES = 6
#: A source is abandoned after so many visits that found nothing better.
PATIENCE = 80
POPULATION = 16
#: At first and at last, a step that is worse by this share is taken once in e times.
HOT, COLD = 5e-3, 1e-4
#: The share of the steps that choose columns alone.
FIRST_PHASE = 0.25


@dataclass
class Landscape:
    #: Lower is better, and none is below zero.
    score: Callable[[State], float]
    start: State
    #: Moves among columns, and moves within one.
    coarse: Move
    fine: Move
    steps: int
    #: The share of some other limit, such as time, that is used.
    spent: Callable[[], float] = float
    rng: Random = field(default_factory=lambda: Random(0))
    _known: dict[State, float] = field(default_factory=dict)
    _taken: int = 0

    @property
    def done(self) -> float:
        return max(self._taken / self.steps, self.spent())

    def visit(self, state: State) -> tuple[float, State]:
        self._taken += 1
        if state not in self._known:
            progress("Searching", min(self.done, 1))
            self._known[state] = self.score(state)
        return self._known[state], state

    def step(self, state: State) -> State:
        return (self.coarse if self.rng.random() < FIRST_PHASE else self.fine)(state, self.rng)

    def scout(self, around: State) -> tuple[float, State]:
        """A few random moves away, each kept if it does no great harm."""
        here = self.visit(around)
        for _ in range(6):
            there = self.visit(self.coarse(here[1], self.rng))
            here = there if there[0] <= 1.1 * here[0] else here
        return here

    def crossed(self, state: State, other: State, share: float) -> State:
        pairs = zip(state, other, strict=True)
        return tuple(theirs if self.rng.random() < share else own for own, theirs in pairs)


def timer(seconds: float | None) -> Callable[[], float]:
    """The share of a time limit, from now on, that is used."""
    began = time.monotonic()
    return lambda: (time.monotonic() - began) / seconds if seconds else 0.0


def anneal(land: Landscape) -> None:
    score, state = land.visit(land.start)
    while (done := land.done) < 1:
        found, there = land.visit(land.step(state))
        temperature = score * HOT * (COLD / HOT) ** done
        if found <= score - temperature * math.log(1 - land.rng.random()):
            score, state = found, there


def bees(land: Landscape) -> None:
    """The artificial bee colony: first for columns, and from those sources for their ranges."""
    sources = [land.scout(land.start) for _ in range(SOURCES)]
    forage(land, sources, lambda state: land.coarse(state, land.rng), FIRST_PHASE)
    forage(land, sources, land.step, 1)


def forage(
    land: Landscape, sources: list[tuple[float, State]], move: Callable[[State], State], end: float
) -> None:
    idle = [0] * len(sources)
    while land.done < end:
        for n in _visits(sources, land.rng):
            score, state = sources[n]
            # A bee flies towards another source, or to a place near its own.
            there = land.crossed(state, land.rng.choice(sources)[1], 1 / len(state))
            found = land.visit(move(state) if there == state else there)
            idle[n] = 0 if found[0] < score else idle[n] + 1
            sources[n] = found if found[0] <= score else sources[n]
        if idle[tired := idle.index(max(idle))] > PATIENCE:
            best = min(sources)
            idle[tired] = 0
            sources[tired] = best if sources.index(best) == tired else land.scout(best[1])


def _visits(sources: Sequence[tuple[float, State]], rng: Random) -> Iterator[int]:
    """An employed bee for each source, and then as many onlookers, who favour the richer."""
    yield from range(len(sources))
    ranked = sorted(range(len(sources)), key=lambda n: sources[n][0])
    yield from rng.choices(ranked, [0.5**rank for rank in range(len(ranked))], k=len(ranked))


def genetic(land: Landscape) -> None:
    """Tournaments, crossover by column, and a child takes the place of the worst."""
    population = sorted({land.scout(land.start) for _ in range(POPULATION)})
    while land.done < 1:
        (_, mother), (_, father) = (min(land.rng.choices(population, k=2)) for _ in range(2))
        child = land.crossed(mother, father, 0.5) if land.rng.random() < 0.4 else mother
        if child in (mother, father) or land.rng.random() < 0.3:
            child = land.step(child)
        population = sorted({*population, land.visit(child)})[:POPULATION]


SEARCHES: dict[Search, Callable[[Landscape], None]] = {
    "annealing": anneal,
    "bees": bees,
    "genetic": genetic,
}
