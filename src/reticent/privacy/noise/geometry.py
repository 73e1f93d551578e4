"""Secret linear maps that keep distances, for distance-based mining. They carry no guarantee."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from reticent.core.arrays import Floats
from reticent.core.errors import InputError
from reticent.core.publish import Output, publish
from reticent.core.randomness import Randomness
from reticent.core.stored import StoredFormat
from reticent.io.table import Column, Table
from reticent.privacy.domains import Bounds

Geometry = Literal["rotate", "project", "geometric", "translate", "scale"]

TRANSFORM = StoredFormat("transform", 1)
MAX_COLUMNS = 1000

_CLIMBING_STEPS = 2000


@dataclass(frozen=True)
class Transform:
    """A row ``x`` leaves as ``matrix @ x + shift``, plus Gaussian noise of deviation ``jitter``."""

    matrix: Floats
    shift: Floats
    jitter: float = 0.0

    def apply(self, points: Floats, randomness: Randomness) -> Floats:
        moved = points @ self.matrix.T + self.shift
        return moved + self.jitter * randomness.normal(moved.shape) if self.jitter else moved


def read_points(table: Table, names: Sequence[str], bounds: Mapping[str, Bounds]) -> Floats:
    """The columns as coordinates. One with bounds is measured in shares of their range."""
    columns = []
    for name in names:
        numbers = table[name].numbers
        if table[name].kind == "text" or np.isnan(numbers).any() or np.abs(numbers).max() > 1e100:
            raise InputError(
                f"This method needs a number in every cell of '{name}'. Fill or drop the other "
                "rows, or leave the column out."
            )
        scale = bounds.get(name, Bounds(0, 1))
        columns.append((numbers - scale.low) / scale.width)
    return np.column_stack(columns)


def point_columns(names: Sequence[str], points: Floats) -> list[Column]:
    """To twelve digits: enough to keep every neighbour, and short of floating-point residue."""
    decimals = 11 - math.floor(math.log10(float(np.abs(points).max()) + 1e-100))
    pairs = zip(names, points.T, strict=True)
    return [Column.from_numbers(name, values, decimals) for name, values in pairs]


def draw_transform(
    method: Geometry, points: Floats, dimensions: int, jitter: float, randomness: Randomness
) -> Transform:
    """``jitter`` is a share of the narrowest column's standard deviation."""
    width, spreads = points.shape[1], points.std(0)
    reach = float(np.abs(points).max()) or 1.0
    shift, still = reach * 10 * (2 * randomness.uniform(width) - 1), np.zeros(width)
    if method == "translate":
        return Transform(np.eye(width), shift)
    if method == "scale":
        return Transform(np.eye(width) * 10 ** (2 * randomness.uniform(1) - 1), still)
    rotation = _rotation(width, randomness)
    if method == "project":
        return Transform(rotation[:dimensions] * math.sqrt(width / dimensions), still[:dimensions])
    if method == "rotate":
        return Transform(rotation, still)
    narrowest = float(spreads[spreads > 0].min()) if spreads.any() else 1.0
    covariance = np.cov(points, rowvar=False, bias=True)
    return Transform(climb(rotation, covariance, randomness), shift, jitter * narrowest)


def _rotation(width: int, randomness: Randomness) -> Floats:
    """Uniform over all orthogonal matrices."""
    orthogonal, triangle = np.linalg.qr(randomness.normal((width, width)))
    return np.asarray(orthogonal * np.sign(np.diag(triangle)))


def weakest_difference(matrix: Floats, covariance: Floats) -> float:
    """The least variance of difference, in standard units, that any column is left with.

    The attacker takes the released column most like it, and restores its mean and scale. ICA and
    known rows fare the same against every rotation, so the search cannot hinder them.
    """
    cross = matrix @ covariance
    return float(2 - 2 * _likeness(cross, matrix, np.diag(covariance)).max())


def _likeness(cross: Floats, rows: Floats, variances: Floats) -> Floats:
    """For each released column, its strongest correlation with an original one."""
    scales = np.sqrt(np.abs(np.outer((cross * rows).sum(1), variances))) + 1e-300
    return np.asarray((np.abs(cross) / scales).max(1))


def climb(rotation: Floats, covariance: Floats, randomness: Randomness) -> Floats:
    """Turn the most telling released column against another, for as long as that helps."""
    rotation, variances = rotation.copy(), np.diag(covariance)
    cross = rotation @ covariance
    likeness = _likeness(cross, rotation, variances)
    angles = randomness.normal(_CLIMBING_STEPS) * 0.5
    offsets = 1 + randomness.integers(len(rotation) - 1, _CLIMBING_STEPS)
    for angle, offset in zip(angles.tolist(), offsets.tolist(), strict=True):
        worst = int(likeness.argmax())
        pair = [worst, (worst + offset) % len(rotation)]
        turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        rows, turned = turn @ rotation[pair], turn @ cross[pair]
        if (after := _likeness(turned, rows, variances)).max() < likeness[worst]:
            rotation[pair], cross[pair], likeness[pair] = rows, turned, after
    return rotation


def write_transform(
    path: Path, transform: Transform, secret: bytes, settings: Mapping[str, object]
) -> None:
    """A key is never replaced, and only its owner can read it."""
    content = {
        "settings": settings,
        "matrix": transform.matrix.tolist(),
        "shift": transform.shift.tolist(),
        "jitter": transform.jitter,
        "secret": secret.hex(),
    }
    publish([Output(path, lambda draft: TRANSFORM.write(draft, content), True)], force=False)


def read_transform(
    path: Path, settings: Mapping[str, object], shape: tuple[int, int]
) -> tuple[Transform, bytes]:
    """The transform, and a secret to mix into a seed."""
    with TRANSFORM.open(path) as content:
        if differing := [name for name in settings if content["settings"][name] != settings[name]]:
            raise InputError(
                f"The transform in {path} was made with other {' and '.join(differing)}. "
                "Repeat the first run's options, or name a new key file."
            )
        matrix, shift = (np.array(content[name], float) for name in ("matrix", "shift"))
        if (
            matrix.shape != shape
            or shift.shape != shape[:1]
            or not np.isfinite(matrix.T + shift).all()
        ):
            raise ValueError
        return Transform(matrix, shift, float(content["jitter"])), bytes.fromhex(content["secret"])
