"""Lay products of any shapes out as the stacks of matrices that a back end multiplies."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from reticent.core.arrays import Array
from reticent.core.errors import UsageError
from reticent.joint.engine.rings import Shape
from reticent.joint.engine.secret import Secrets


def elementwise(left: Any, right: Secrets, multiply: Callable[[Any, Secrets], Secrets]) -> Secrets:
    """As a stack of outer products, so that what is broadcast is paid for once."""
    shape = np.broadcast_shapes(left.shape, right.shape)
    first, second = ((1,) * (len(shape) - side.ndim) + side.shape for side in (left, right))
    kinds = [0 if a == b else 1 if b == 1 else 2 for a, b in zip(first, second, strict=True)]
    order = sorted(range(len(shape)), key=kinds.__getitem__)
    both, tall, wide = (
        math.prod(size for size, own in zip(shape, kinds, strict=True) if own == kind)
        for kind in range(3)
    )
    columns = left.rearranged(
        lambda lane: lane.reshape(first).transpose(order).reshape(both, tall, 1)
    )
    rows = right.rearranged(
        lambda lane: lane.reshape(second).transpose(order).reshape(both, 1, wide)
    )
    sorted_shape, back = [shape[axis] for axis in order], np.argsort(order)
    return multiply(columns, rows).rearranged(
        lambda lane: lane.reshape(sorted_shape).transpose(back)
    )


def as_stacks(left: Array, right: Array) -> tuple[Shape, Array, Array]:
    """The result's shape by NumPy's rules, and both sides as (lanes, stack, rows, columns)."""
    if (
        min(left.ndim, right.ndim) < 2
        or left.shape[-1] != right.shape[1 if right.ndim == 2 else -2]
    ):
        raise UsageError(f"Shapes {left.shape[1:]} and {right.shape[1:]} do not fit for @.")
    tail = left.shape[1:][-2:-1] + (right.shape[-1:] if right.ndim > 2 else ())
    left, right = (
        left[:, None] if left.ndim == 2 else left,
        right[..., None] if right.ndim == 2 else right,
    )
    stack = np.broadcast_shapes(left.shape[1:-2], right.shape[1:-2])

    def stacked(side: Array) -> Array:
        lanes, matrix = len(side), side.shape[-2:]
        padded = side.reshape(lanes, *[1] * (len(stack) + 3 - side.ndim), *side.shape[1:])
        spread = np.broadcast_to(padded, (lanes, *stack, *matrix))
        return spread.reshape(lanes, math.prod(stack), *matrix)

    return stack + tail, stacked(left), stacked(right)
