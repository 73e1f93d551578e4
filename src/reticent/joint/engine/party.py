"""One party's door into and out of a computation. Every party runs the same program."""

import json
import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from reticent.core.arrays import Array
from reticent.core.errors import UsageError, suggest
from reticent.joint.engine import circuits
from reticent.joint.engine.functions import divide, floor_divide
from reticent.joint.engine.plain import Plain
from reticent.joint.engine.protocol import Protocol
from reticent.joint.engine.rings import BITS, Shape, pack, unpack, word_count
from reticent.joint.engine.secret import stack
from reticent.joint.engine.shared import Flags, Shared
from reticent.joint.errors import BoundsError, CheatingError

#: A party, by name or by number.
Who = str | int
Bounds = tuple[float, float]
MAX_ANNOUNCED_ELEMENTS = 1 << 30


class Party:
    """One party's side of a program: it enters values, and opens results."""

    def __init__(self, protocol: Protocol) -> None:
        self.protocol, self.network = protocol, protocol.network
        protocol.divisions = {"/": divide, "//": floor_divide}
        self.index, self.holders = protocol.me, protocol.holders
        self.names = list(self.network.names[: protocol.parties])
        self.name = self.names[self.index]
        #: Who sees what is opened, unless ``open`` is told otherwise.
        self.learners = list(range(len(self.names)))

    def input(
        self,
        values: Any,
        owner: Who,
        *,
        bounds: Bounds,
        shape: Shape | None = None,
        dtype: type = int,
    ) -> Shared:
        """Share the owner's numbers. What the others pass is not used.

        ``dtype=float`` gives fixed point. Without ``shape``, the owner tells the others its own.
        """
        protocol, owner = self.protocol, self._holder(owner)
        fraction = protocol.precision if dtype is float else 0
        # NumPy's numbers would overflow, where Python's own grow.
        least, most = (Fraction(np.asarray(end).item()) * 2**fraction for end in bounds)
        low, high = math.floor(least), math.ceil(most)
        own = None
        if owner == self.index:
            own = protocol.ring.encode(_within(values, low, high, fraction).raw)
        data = protocol.input(protocol.ring, owner, own, self._shape(own, owner, shape))
        shared = Shared(protocol, data, low, high, fraction, self._known_to(owner))
        shared.width(spare=not protocol.trusts_inputs)
        if not protocol.trusts_inputs:
            raw = shared.with_fraction(0)
            outside = stack([raw - low, high - raw]).test(circuits.top_bit, protocol.bits)
            if self.open(outside.any(), self.names):
                raise CheatingError(f"{self.names[owner]} gave an input outside the agreed bounds.")
        return shared

    def input_flags(self, values: Any, owner: Who, *, shape: Shape | None = None) -> Flags:
        """As ``input``, for truth values."""
        owner = self._holder(owner)
        own = np.asarray(values, bool) if owner == self.index else None
        shape = self._shape(own, owner, shape)
        packed = None if own is None else pack(own.reshape(-1))
        words = self.protocol.input(BITS, owner, packed, (word_count(math.prod(shape)),))
        return Flags.from_words(self.protocol, words, shape, self._known_to(owner))

    def inputs(
        self, values: Any, *, bounds: Bounds, shape: Shape | None = None, dtype: type = int
    ) -> list[Shared]:
        """Every holder's own numbers, in the holders' order."""
        return [
            self.input(values, owner, bounds=bounds, shape=shape, dtype=dtype)
            for owner in self.holders
        ]

    def total(
        self, values: Any, *, bounds: Bounds, shape: Shape | None = None, dtype: type = int
    ) -> Shared:
        """The sum of every holder's own numbers, each within ``bounds``. It stays shared."""
        first, *others = self.inputs(values, bounds=bounds, shape=shape, dtype=dtype)
        if any(other.shape != first.shape for other in others):
            raise UsageError("The parties' arrays differ in shape, so they cannot be added.")
        return sum(others, first)

    def constant(self, values: Any) -> Shared:
        """Numbers that every party knows, as shares."""
        return Shared.constant(self.protocol, values)

    def open(self, secret: Shared | Flags, to: Who | Sequence[Who] | None = None) -> Any:
        """A NumPy array at the parties in ``to`` (by default the learners), and else None."""
        protocol = self.protocol
        named = self.learners if to is None else [to] if isinstance(to, str | int) else to
        receivers = sorted({self._number(who) for who in named})
        if isinstance(secret, Flags):
            words = protocol.open(BITS, secret.words, receivers)
            return None if words is None else unpack(words, secret.size).reshape(secret.shape)
        width = secret.width()
        if (opened := protocol.open(protocol.ring, secret.data, receivers)) is None:
            return None
        raw = protocol.ring.decode(opened, width)
        return np.ldexp(raw.astype(float), -secret.fraction) if secret.fraction else raw

    def announce(self, value: Any, owner: Who, fits: Callable[[Any], bool]) -> Any:
        """Tell everyone a JSON value in the clear. Receivers refuse one that ``fits`` rejects."""
        if (owner := self._number(owner)) == self.index:
            for peer in range(len(self.names)):
                if peer != owner:
                    self.network.send_json(peer, value)
        else:
            value = self.network.receive_json(owner, fits)
        self.protocol.witness(json.dumps(value).encode())
        return value

    def _shape(self, own: Array | None, owner: int, shape: Shape | None) -> Shape:
        if shape is None:
            return tuple(self.announce(None if own is None else own.shape, owner, _is_shape))
        if own is not None and own.shape != tuple(shape):
            raise UsageError(f"The input has shape {own.shape}, and not the declared {shape}.")
        return tuple(shape)

    def _known_to(self, owner: int) -> int | None:
        return owner if self.protocol.inputs_stay_private else None

    def _holder(self, who: Who) -> int:
        if (number := self._number(who)) not in self.holders:
            raise UsageError(f"{self.names[number]} holds no data in this agreement.")
        return number

    def _number(self, who: Who) -> int:
        if who in self.names:
            return self.names.index(str(who))
        if isinstance(who, str) or not 0 <= who < len(self.names):
            raise UsageError(f"There is no party '{who}'.{suggest(str(who), self.names)}")
        return int(who)


def _within(values: Any, low: int, high: int, fraction: int) -> Plain:
    plain = Plain.of(values, fraction or 1)
    if plain.fraction > fraction:
        raise BoundsError("An input has a fraction. Pass dtype=float to share real numbers.")
    plain = plain.rescaled(fraction)
    if plain.raw.size and not low <= plain.low <= plain.high <= high:
        raise BoundsError("An input is outside its declared bounds. Widen them, or correct it.")
    return plain


def _is_shape(value: Any) -> bool:
    sizes = isinstance(value, list) and all(type(size) is int and size >= 0 for size in value)
    return sizes and len(value) <= 16 and math.prod(filter(None, value)) <= MAX_ANNOUNCED_ELEMENTS
