"""What an audit needs to know of all of a table's groups. Those of its parts add up."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reticent.core.arrays import Ints
from reticent.privacy.models import Model, ShareCap, TCloseness
from reticent.tables.verify import ROUNDING, Groups


@dataclass(frozen=True)
class Variety:
    """A sensitive column's worst groups."""

    l: int
    entropy_l: float
    t: float
    #: The people whose group alone gives their value away.
    certain: int
    #: In the other groups, the people whose value is far commoner there than in the table.
    lopsided: int

    def __add__(self, other: "Variety") -> "Variety":
        fewest = min(self.l, other.l), min(self.entropy_l, other.entropy_l)
        people = self.certain + other.certain, self.lopsided + other.lopsided
        return Variety(*fewest, max(self.t, other.t), *people)


@dataclass(frozen=True)
class Spread:
    #: How many groups hold each number of people.
    groups: Counter[int]
    rows: int
    sensitive: Mapping[str, Variety]

    @classmethod
    def of(
        cls,
        groups: Groups,
        sensitive: Sequence[str],
        models: Sequence[Model],
        wholes: Mapping[str, Groups],
    ) -> "Spread":
        """``wholes`` has each sensitive column's distribution, where these groups are a part."""
        sizes, counts = np.unique(groups.owners, return_counts=True)
        return cls(
            Counter(dict(zip(sizes.tolist(), counts.tolist(), strict=True))),
            int(groups.rows.sum()),
            {name: _variety(groups, name, models, wholes.get(name)) for name in sensitive},
        )

    def __add__(self, other: "Spread") -> "Spread":
        both = {name: own + other.sensitive[name] for name, own in self.sensitive.items()}
        return Spread(self.groups + other.groups, self.rows + other.rows, both)

    @property
    def k(self) -> int:
        return min(self.groups)

    @property
    def sizes(self) -> Ints:
        return np.array(sorted(self.groups))

    @property
    def people(self) -> Ints:
        """For each of ``sizes``, the people in groups of it."""
        return np.array([size * count for size, count in sorted(self.groups.items())])


def band_of(models: Sequence[Model], name: str) -> float | None:
    """The width by which a guarantee counts a sensitive column's numbers."""
    return next((m.band_width for m in models if m.band_width and m.protected == name), None)


def _variety(groups: Groups, name: str, models: Sequence[Model], whole: Groups | None) -> Variety:
    band = band_of(models, name)
    claimed = (m for m in models if isinstance(m, TCloseness) and m.column == name)
    distinct = groups.distinct_l(name, band)
    group, _, people = groups.holders(groups.classes(name, band))
    exposed = np.where(distinct == 1, np.bincount(group, people, len(groups)), 0)
    found = groups.shares(name, band, whole or groups)
    lopsided = found.rises > ShareCap(name).margin + ROUNDING
    lopsided &= distinct[found.groups] > 1
    return Variety(
        int(np.where(groups.people, distinct, 1).min()),
        float(groups.entropy_l(name, band).min()),
        max(float(groups.t(next(claimed, TCloseness(name, 1)), whole).max()), 0),
        int(np.minimum(exposed, groups.people).sum()),
        round(float(found.shares[lopsided] @ groups.people[found.groups[lopsided]])),
    )
