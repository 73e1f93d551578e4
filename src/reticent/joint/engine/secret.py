"""What shared numbers and shared flags have alike: a shape, and NumPy's ways to rearrange it."""

import copy
import math
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, Self, TypeVar

import numpy as np

from reticent.core.arrays import Array
from reticent.core.errors import UsageError
from reticent.joint.engine.protocol import Protocol
from reticent.joint.engine.rings import Shape


class Secret:
    """Immutable. ``owner`` is the party that knows it all, if one does, which saves work."""

    #: Makes NumPy leave ``array * secret`` to the secret.
    __array_ufunc__ = None

    def __init__(self, protocol: Protocol, data: Array, owner: int | None = None) -> None:
        self.protocol, self.data, self.owner = protocol, data, owner

    @property
    def shape(self) -> Shape:
        return tuple(self.data.shape[1:])

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def T(self) -> Self:
        return self.rearranged(np.transpose)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of shape {self.shape}>"

    def __bool__(self) -> NoReturn:
        raise UsageError("A shared value cannot steer an 'if'. Use where(), or open it.")

    def __getitem__(self, index: Any) -> Self:
        return self.rearranged(lambda lane: lane[index])

    def reshape(self, *shape: int) -> Self:
        return self.rearranged(lambda lane: lane.reshape(shape))

    def broadcast_to(self, shape: Shape) -> Self:
        return self.rearranged(lambda lane: np.broadcast_to(lane, shape))

    def moveaxis(self, source: int, destination: int) -> Self:
        return self.rearranged(lambda lane: np.moveaxis(lane, source, destination))

    def rearranged(self, move: Callable[[Array], Any]) -> Self:
        """Apply a NumPy function that only moves, repeats or drops elements."""
        lanes = [np.asarray(move(self.data[lane, ...])) for lane in range(len(self.data))]
        return self.with_data(lanes[0][None] if len(lanes) == 1 else np.stack(lanes))

    def with_data(self, data: Array) -> Self:
        other = copy.copy(self)
        other.data = data
        return other

    def lanes(self, ndim: int) -> Array:
        """The shares with leading axes added, so that they broadcast as the values would."""
        return self.data.reshape(len(self.data), *[1] * (ndim - self.ndim), *self.shape)

    def last_axis(self, axis: int | None) -> Self:
        return self.reshape(self.size) if axis is None else self.moveaxis(axis, -1)

    @classmethod
    def joined(cls, parts: Sequence[Self], axis: int) -> Self:
        data = np.concatenate([part.data for part in parts], axis % parts[0].ndim + 1)
        whole = parts[0].with_data(data)
        whole.owner = common_owner(*parts)
        return whole


Secrets = TypeVar("Secrets", bound=Secret)


def concatenate(parts: Sequence[Secrets], axis: int = 0) -> Secrets:
    return parts[0].joined(parts, axis)


def stack(parts: Sequence[Secrets], axis: int = 0) -> Secrets:
    widened = [part.rearranged(lambda lane: np.expand_dims(lane, axis)) for part in parts]
    return concatenate(widened, axis)


def common_owner(*secrets: Secret) -> int | None:
    return secrets[0].owner if len({secret.owner for secret in secrets}) == 1 else None
