"""What a back end provides, and the parts that all back ends on plain additive shares have alike.

A share is an array whose first axis is its *lanes*: the share of the value, and then, against
malicious parties, the shares of its authentication codes. Linear steps treat all lanes alike.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from reticent.core.arrays import Array, Words
from reticent.core.randomness import Randomness
from reticent.joint.engine.rings import Ring, Shape
from reticent.joint.net.network import Network

if TYPE_CHECKING:
    from reticent.joint.ot.extension import Transfers


@dataclass(frozen=True)
class Factor:
    """Shares of a stack of matrices. One party may own it all, as numbers of ``width`` bits."""

    data: Array
    owner: int | None
    width: int
    signed: bool = False

    def transposed(self) -> "Factor":
        return Factor(self.data.swapaxes(-1, -2), self.owner, self.width, self.signed)


class Protocol(ABC):
    #: Whether an input stays whole with its owner, as a sharing in which the others hold zero.
    inputs_stay_private = True
    #: Whether parties are trusted to keep their inputs within the declared bounds.
    trusts_inputs = True

    def __init__(self, network: Network, parties: int, holders: Sequence[int], bits: int) -> None:
        self.network, self.me, self.parties, self.bits = network, network.me, parties, bits
        #: The parties that bring data, and those whose shares need not be zero.
        self.holders = list(holders)
        self.computing = list(range(parties))
        self.ring = Ring(bits // 64)
        #: Binary places of a real number.
        self.precision = min(bits // 4, 40)
        self.randomness = Randomness()
        #: What ``/`` and ``//`` call. They are written on shared arrays, so ``Party`` sets them.
        self.divisions: dict[str, Callable[..., Any]] = {}
        # Not cached properties: in Python 3.11 those of all instances share a lock.
        self._transfers: dict[int, Transfers] = {}
        self._streams: dict[int, Randomness] = {}

    @property
    def peers(self) -> list[int]:
        """The others that compute with this party."""
        return [p for p in self.computing if p != self.me and self.me in self.computing]

    @property
    def transfers(self) -> dict[int, "Transfers"]:
        """Oblivious transfers among the holders. All of them must first ask at the same step."""
        if not self._transfers and self.me in self.holders:
            from reticent.joint.ot.extension import set_up

            others = [peer for peer in self.holders if peer != self.me]
            self._transfers = set_up(self.network, others, self.randomness)
        return self._transfers

    def constant(self, ring: Ring, value: Array, owner: int | None = None) -> Array:
        """Shares of a public value, that leave a private array private when added to it."""
        keeper = self.computing[0] if owner is None else owner
        return (value if self.me == keeper else ring.zeros(value.shape))[None]

    def input(self, ring: Ring, owner: int, value: Array | None, shape: Shape) -> Array:
        return (ring.zeros(shape) if value is None else value)[None]

    def adopt(self, ring: Ring, share: Array) -> Array:
        """Shares that another protocol left with the parties."""
        return share[None]

    def open(self, ring: Ring, data: Array, to: Sequence[int]) -> Array | None:
        """Pairwise masks that add up to zero hide each party's part, even from its neighbours."""
        share = data.reshape(-1)
        for peer, stream in self._pair_streams.items():
            mask = ring.random(stream, share.shape)
            share = ring.add(share, mask) if self.me < peer else ring.subtract(share, mask)
        for peer in to:
            if peer != self.me and self.me in self.computing:
                self.network.send(peer, share)
        if self.me not in to:
            return None
        others = [peer for peer in self.computing if peer != self.me]
        parts = [self.network.receive(peer, share.shape, ring.dtype) for peer in others]
        return ring.total([share, *parts]).reshape(data.shape[1:])

    def witness(self, public: bytes) -> None:  # noqa: B027
        """Note something that every party must have seen alike."""

    def confirm_bounds(self, data: Array, low: int, high: int) -> None:  # noqa: B027
        """Only a back end that sees values can test a programmer's promise."""

    def finish(self) -> None:  # noqa: B027
        """The computation is over."""

    @property
    def _pair_streams(self) -> dict[int, Randomness]:
        halves = {peer: self.randomness.words(4) for peer in self.peers if not self._streams}
        for peer, half in halves.items():
            self.network.send(peer, half)
        for peer, half in halves.items():
            self._streams[peer] = Randomness(0, (half ^ self.network.receive(peer, (4,))).tobytes())
        return self._streams

    def planes(self, numbers: Array, width: int) -> Words:
        """The lowest bit planes of a flat array that this party sees."""
        from reticent.joint.ot.planes import to_planes

        return to_planes(self.ring.words(numbers), width)

    @abstractmethod
    def multiply(self, left: Factor, right: Factor) -> Array:
        """(lanes, stack, p, q) times (lanes, stack, q, m)."""

    @abstractmethod
    def conjoin(self, left: Words, right: Words) -> Words:
        """AND of packed bits: (lanes, 1, words) with each row of (lanes, rows, words)."""

    @abstractmethod
    def addends(self, data: Array, width: int) -> tuple[Words | None, list[Words]]:
        """Bit planes, one set public and the others shared, that add up to flat shared numbers."""

    @abstractmethod
    def lift(self, bits: Words, count: int) -> Array:
        """Packed shared bits as the shared numbers 0 and 1."""

    @abstractmethod
    def truncate(self, data: Array, shift: int) -> Array:
        """Flat numbers from 0 to 2^bits / (2 parties), shifted down to within parties / 2."""

    def keep_rows(self, bits: Words, rows: Factor) -> Array:
        """Each row of (lanes, count, 1, m), times its bit."""
        ones = self.lift(bits, rows.data.shape[1])
        return self.multiply(Factor(ones[..., np.newaxis, np.newaxis], None, self.bits), rows)
