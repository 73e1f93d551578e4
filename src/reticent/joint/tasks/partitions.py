"""Data split by rows or by columns, behind one question: the cross products of its columns.

By rows, each holder multiplies its own columns, and the products are added. By columns, the
holders first line up the people whom all of them have, and so learn who those are.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reticent.core.arrays import Array, Ints
from reticent.core.errors import GuaranteeError
from reticent.joint.engine.pairwise import Pairwise
from reticent.joint.engine.secret import concatenate
from reticent.joint.engine.shared import Shared
from reticent.joint.sets.keys import Keys
from reticent.joint.tasks.keyed import NO_KEYS, SIZES, common_keys, meet
from reticent.joint.tasks.run import Opening, Run

#: Taking one bit out of a packed sum costs about as much as this many transfers.
_UNPACKING = 30
#: Products of fewer terms are over before the unpacking's rounds are.
_SHORT = 1 << 21


@dataclass(frozen=True)
class Block:
    """Whole numbers of shape (own rows, width), in the order of the party's own table."""

    #: None at a party that does not hold them.
    values: Array | None
    width: int
    bounds: tuple[int, int]
    #: Where data is split by columns, the party that holds them.
    holder: str = ""


class ByRows:
    def __init__(self, run: Run) -> None:
        self._run = run

    def cross(self, left: Sequence[Block], right: Sequence[Block]) -> Shared:
        """``left.T @ right`` over all rows, with each side's blocks set side by side."""
        corners = [0] + [a * b for x in left for a in x.bounds for y in right for b in y.bounds]
        rows, own = self._run.agreement.max_rows, None
        if self._run.party.index in self._run.party.holders:
            first, second = (np.hstack([_own(block) for block in side]) for side in (left, right))
            own = exact_product(first.T, second)
        shape = tuple(sum(block.width for block in side) for side in (left, right))
        return self._run.party.total(
            own, bounds=(rows * min(corners), rows * max(corners)), shape=shape
        )


class ByColumns:
    def __init__(self, run: Run, keys: Keys | None, least: int) -> None:
        """Needs ``openings(least)``. No two rows may have one key."""
        keys, sizes = meet(run, keys or NO_KEYS)
        own, enough = common_keys(run, keys, sizes, least)
        if not enough:
            raise GuaranteeError(
                f"The parties have fewer than the agreed {least} people in common."
            )
        self._run = run
        #: This party's rows for the common people, in the order that all parties use.
        self.rows: Ints = keys.first_rows[own]
        self.count = max(run.sizes("members", len(own)).values())
        run.matched = self.count, {run.party.names[h]: size for h, size in sizes.items()}

    @staticmethod
    def openings(least: int) -> list[Opening]:
        enough = Opening(
            "enough", f"whether at least {least} people are common", "everyone", "check"
        )
        what = "how many people all parties have and, if it holds data, who they are"
        return [SIZES, *enough.only_if(least), Opening("members", what, "everyone", "answer")]

    def aligned(self, count: int) -> "ByColumns":
        """For blocks of so many rows, which the parties have already put in one order."""
        other = copy.copy(self)
        other.rows, other.count = np.arange(count), count
        return other

    def share(self, block: Block) -> Shared:
        """The block's rows for the common people. Products with it cost only its own bits."""
        own = None if block.values is None else block.values[self.rows]
        shape = self.count, block.width
        return self._run.party.input(own, block.holder, bounds=block.bounds, shape=shape)

    def cross(self, left: Sequence[Block], right: Sequence[Block]) -> Shared:
        """``left.T @ right`` over the common people. One block for each holder is quickest."""
        shared = {
            id(block): self.share(block) for block in {id(b): b for b in (*left, *right)}.values()
        }
        done: dict[tuple[int, int], Shared] = {}
        for a in map(id, left):
            for b in map(id, right):
                done[a, b] = done[b, a].T if (b, a) in done else product(shared[a].T, shared[b])
        return concatenate([concatenate([done[id(a), id(b)] for b in right], 1) for a in left])


def _own(block: Block) -> Array:
    assert block.values is not None
    return block.values


def product(left: Shared, right: Shared) -> Shared:
    """``left @ right`` for whole numbers, where one party knows ``left``.

    A transfer pays for whole shares, so as many columns as fit travel in each.
    """
    protocol, (height, inner), columns = left.protocol, left.shape, right.shape[1]
    largest = left.high * right.high * inner
    width = max(1, largest.bit_length())
    packed = min((protocol.bits - 2) // width, columns)
    transfers = isinstance(protocol, Pairwise) and left.owner not in (None, right.owner)
    terms = inner * left.high.bit_length()
    long = terms >= _UNPACKING * width and terms * height * columns >= _SHORT
    if not (transfers and long and packed > 1 and min(left.low, right.low) >= 0):
        return left @ right
    groups = -(-columns // packed)
    places = np.arange(groups * packed).reshape(groups, packed) % columns
    sums = left @ (right[:, places] @ _powers(packed, width))
    digits = sums.assume(0, (1 << packed * width) - 1).to_bits().to_int()
    digits = digits.moveaxis(0, -1).reshape(height, groups * packed, width)
    return (digits @ _powers(width, 1))[:, :columns].assume(0, largest)


def _powers(count: int, step: int) -> Array:
    return np.array([1 << step * place for place in range(count)], object)


def exact_product(left: Array, right: Array) -> Array:
    """Of machine integers, in pieces small enough for floats, since those are far quicker."""
    step = (52 - left.shape[1].bit_length()) // 2

    def pieces(values: Array) -> list[Array]:
        values, found = values.astype(np.int64), []
        while np.abs(values).max(initial=0) >> step:
            found.append((values & (1 << step) - 1).astype(float))
            values >>= step
        return [*found, values.astype(float)]

    seconds = pieces(right)
    parts = [
        ((first @ second).astype(np.int64), step * (a + b))
        for a, first in enumerate(pieces(left))
        for b, second in enumerate(seconds)
    ]
    if len(parts) == 1:
        return parts[0][0]
    return np.asarray(sum(part.astype(object) << shift for part, shift in parts))
