"""Post-randomization: a category is released as another, with chances that the recipient knows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.errors import InputError
from reticent.core.manifest import Manifest
from reticent.io.table import Column
from reticent.privacy.domains import Categories

#: A matrix has the square of this many entries, and the manifest holds them.
MAX_CATEGORIES = 200
#: How far from 1 the sum of a line may be, since people round what they type.
_SLACK = 0.005


@dataclass(frozen=True)
class Pram:
    domain: Categories
    #: The chance of each released category (columns) for each true one (rows).
    matrix: Floats

    @classmethod
    def invariant(cls, categories: Sequence[str], counts: Ints, stay: float) -> "Pram":
        """A value that does not stay is drawn from the column, whose shares so stay the same."""
        # Rounded, since the manifest should not give exact counts.
        shares = np.maximum(np.round(counts / counts.sum(), 3), 0.001)
        matrix = stay * np.eye(len(shares)) + (1 - stay) * shares / shares.sum()
        return cls(Categories(tuple(categories)), matrix)

    @classmethod
    def from_rows(cls, name: str, rows: Sequence[Sequence[str]]) -> "Pram":
        """A header of released categories, then a line for each true one, in any order."""
        domain = Categories(tuple(cell.strip() for cell in rows[0][1:]) if rows else ())
        size = len(domain.values)
        places = [domain.read_one(row[0]) for row in rows[1:]]
        if not 1 < size <= MAX_CATEGORIES or sorted(places) != list(range(size)):
            raise InputError(
                f"The matrix for {name} needs a header with 2 to {MAX_CATEGORIES} categories after "
                "its first cell, and one line that starts with each of them."
            )
        try:
            matrix = np.array(
                [[float(c.replace(",", ".") or 0) for c in row[1:]] for row in rows[1:]]
            )
            return cls(domain, _checked(matrix[np.argsort(places)], size))
        except ValueError:
            raise InputError(
                f"Each line of the matrix for {name} needs a chance from 0 to 1 for every "
                "category, and they must add up to 1."
            ) from None

    def draw(self, true: Ints, draws: Floats) -> Ints:
        """From uniform draws. The code after the categories is for no value, and stays."""
        released = true.copy()
        for code, ends in enumerate(self.matrix.cumsum(axis=1)):
            rows = true == code
            released[rows] = np.searchsorted(ends, draws[rows] * ends[-1], side="right")
        return released

    def read(self, column: Column) -> Ints:
        return self.domain.read(column)

    @property
    def channel(self) -> Floats:
        """The chance of each released code (rows) for each true one, with no value last."""
        channel = np.eye(self.domain.size)
        channel[:-1, :-1] = self.matrix.T
        return channel

    def to_json(self) -> dict[str, Any]:
        return {"categories": list(self.domain.values), "matrix": self.matrix.round(9).tolist()}


def _checked(matrix: Floats, size: int) -> Floats:
    if matrix.shape != (size, size) or not (
        (matrix >= 0).all() and (abs(matrix.sum(1) - 1) <= _SLACK).all()
    ):
        raise ValueError
    return np.asarray(matrix / matrix.sum(axis=1, keepdims=True))


def release_prams(manifest: Manifest | None) -> dict[str, Pram]:
    """The columns of a release that were post-randomized."""
    stored: Mapping[str, Any] = manifest.parameters.get("pram", {}) if manifest else {}
    try:
        return {
            name: Pram(
                Categories(tuple(map(str, each["categories"]))),
                _checked(np.array(each["matrix"], float), len(each["categories"])),
            )
            for name, each in stored.items()
        }
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError("The manifest's PRAM matrices are damaged. Get it again.") from None
