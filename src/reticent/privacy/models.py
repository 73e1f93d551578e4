"""Privacy models: small immutable objects that any search accepts. All of them count people.

A model declares what it needs, so that no caller asks for its class. Its test is written twice, on
purpose: as counters for the searches (``search/counters.py``), and in ``tables/verify.py``.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, replace
from typing import Any, ClassVar, Literal, Protocol, Self

from reticent.core.errors import UsageError

Distance = Literal["equal", "ordered", "hierarchical"]
#: A hierarchy in ARX's layout: one row a value, most specific level first.
Rows = tuple[tuple[str, ...], ...]


class Columns(Protocol):
    """What a model may ask of the table that it is to hold on."""

    def is_text(self, name: str) -> bool: ...

    def band(self, name: str, given: float | None) -> float | None:
        """The width of the bands by which a continuous column is counted."""

    def hierarchy(self, name: str, given: Rows, *, flat: bool) -> Rows:
        """With ``flat``, categories that have no hierarchy get one of a single level."""

    def check_wishes(self, name: str, most: float) -> None:
        """Refuse a column that holds anything but blanks and whole numbers up to ``most``."""


@dataclass(frozen=True)
class Model:
    name: ClassVar[str]
    #: The option that asks for this model on each sensitive column.
    option: ClassVar[str | None] = None
    #: It compares each group with the whole table, which changes when rows are left out.
    relative: ClassVar[bool] = False
    #: It asks only for enough different people or values. So counting some people as one never
    #: makes a group pass, and counting rows for people never makes it fail.
    counts_only: ClassVar[bool] = False
    #: It needs a list of all of its columns' values, however many they are.
    needs_all_values: ClassVar[bool] = False
    #: It can be met in the parts of a table, one at a time.
    holds_by_parts: ClassVar[bool] = True
    #: It is checked against a table of the population, which no release holds.
    needs_population: ClassVar[bool] = False

    @property
    def protected(self) -> str | None:
        """The sensitive column, or None for a model about the size of a group."""
        return None

    @property
    def wishes(self) -> tuple[str, ...]:
        """The columns with each person's own demand. They are never released."""
        return ()

    @property
    def columns(self) -> tuple[str, ...]:
        """What checking it needs, besides the quasi-identifiers."""
        return (self.protected, *self.wishes) if self.protected else self.wishes

    @property
    def least_people(self) -> int:
        """The people that it asks of every group, or 0."""
        return 0

    @property
    def least_values(self) -> float:
        """The different sensitive values that it asks of every group, or 0."""
        return 0

    @property
    def band_width(self) -> float | None:
        """The width of the bands by which it counts numbers, or dates in days."""
        return None

    @property
    def is_off(self) -> bool:
        """Whether every group passes, so that naming it only turns a default off."""
        return False

    def fitted(self, columns: Columns) -> Self:
        """With whatever was left open settled from the table."""
        return self

    def public(self, released: Sequence[str]) -> Self:
        """As a manifest may hold it, given the sensitive values that are released."""
        return self

    def terms(self) -> dict[str, Any]:
        """The model as a manifest or a recipe holds it."""
        fields = {name: value for name, value in asdict(self).items() if value not in (None, ())}
        return {"name": self.name, **fields}

    def statement(self) -> str:
        """What holds in every group, as a clause that follows "Every group"."""
        raise NotImplementedError

    def _require(self, condition: bool, rule: str) -> None:
        if not condition:
            raise UsageError(f"In {self.name}, {rule}.")


@dataclass(frozen=True)
class ColumnModel(Model):
    """A model about the values of one sensitive column."""

    column: str

    @classmethod
    def from_option(cls, column: str, setting: Any, options: Mapping[str, Any]) -> Self:
        return cls(column, setting)  # type: ignore[call-arg]

    @property
    def protected(self) -> str:
        return self.column


@dataclass(frozen=True)
class Banded(ColumnModel):
    """Close numbers tell much the same, so a continuous column is counted by bands."""

    _: KW_ONLY
    band: float | None = None

    def __post_init__(self) -> None:
        self._require(self.band is None or self.band > 0, "a band is wider than 0")

    @property
    def band_width(self) -> float | None:
        return self.band

    def fitted(self, columns: Columns) -> Self:
        return replace(self, band=columns.band(self.column, self.band))

    @property
    def _values(self) -> str:
        return f"{self.column} values" + (f" (in bands of {self.band:g})" if self.band else "")


@dataclass(frozen=True)
class Hierarchical(ColumnModel):
    """A model that may need to know which values are alike."""

    needs_all_values = True
    _: KW_ONLY
    hierarchy: Rows = ()

    def public(self, released: Sequence[str]) -> Self:
        held = set(released)
        return replace(self, hierarchy=tuple(row for row in self.hierarchy if row[0] in held))


@dataclass(frozen=True)
class KAnonymity(Model):
    """Every group holds ``k`` people."""

    name = "k-anonymity"
    counts_only = True
    k: int

    def __post_init__(self) -> None:
        self._require(isinstance(self.k, int) and self.k >= 1, "k is a whole number, 1 or more")

    @property
    def least_people(self) -> int:
        return self.k

    def statement(self) -> str:
        return f"holds at least {self.k} {'person' if self.k == 1 else 'people'}"


@dataclass(frozen=True)
class Diversity(Banded):
    """Missing values never count, and no value is shared by everyone whose value is known."""

    l: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(1 <= self.l < math.inf, "l is 1 or more")

    @property
    def least_values(self) -> float:
        return self.l

    @property
    def set_aside(self) -> tuple[str, ...]:
        """The values that count no more than a missing one."""
        return ()

    @property
    def is_off(self) -> bool:
        return self.l == 1


@dataclass(frozen=True)
class DistinctDiversity(Diversity):
    """Every group holds ``l`` different values of ``column``."""

    name = "distinct l-diversity"
    option = "l"
    counts_only = True
    _: KW_ONLY
    #: Where people hold many values each, those that most of them hold.
    common: tuple[str, ...] = ()

    @property
    def set_aside(self) -> tuple[str, ...]:
        return self.common

    def public(self, released: Sequence[str]) -> Self:
        return replace(self, common=tuple(value for value in self.common if value in released))

    def statement(self) -> str:
        besides = f", besides the {len(self.common)} that most people have" if self.common else ""
        return f"holds at least {self.l:g} different {self._values}{besides}"


@dataclass(frozen=True)
class EntropyDiversity(Diversity):
    """In every group, the values of ``column`` have an entropy of at least ln ``l``."""

    name = "entropy l-diversity"
    option = "entropy_l"

    def statement(self) -> str:
        return f"has {self._values} with an entropy of at least ln {self.l:g}"


@dataclass(frozen=True)
class RecursiveDiversity(Diversity):
    """A group's commonest value is under ``c`` times all those from the ``l``-th commonest on."""

    name = "recursive (c,l)-diversity"
    option = "recursive_l"
    c: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(0 < self.c < math.inf and self.l % 1 == 0, "c is above 0, and l is whole")

    @classmethod
    def from_option(cls, column: str, setting: Any, options: Mapping[str, Any]) -> Self:
        try:
            c, l = map(float, setting.split(",") if isinstance(setting, str) else setting)
        except (TypeError, ValueError):
            raise UsageError("``recursive_l`` takes C,N, as in 4,3.") from None
        return cls(column, l, c)

    @property
    def is_off(self) -> bool:
        return False

    def statement(self) -> str:
        return f"has {self._values} that are recursively ({self.c:g}, {self.l:g})-diverse"


@dataclass(frozen=True)
class TCloseness(Hierarchical):
    """Every group's distribution of ``column`` is within ``t`` of the table's.

    A missing value is a value of its own, and comes last in the order.
    """

    name = "t-closeness"
    option = "t"
    relative = True
    t: float
    #: By default, ordered for numbers and dates, and equal for the rest.
    distance: Distance | None = None

    def __post_init__(self) -> None:
        self._require(0 <= self.t <= 1, "t is between 0 and 1")
        known = (None, "equal", "ordered", "hierarchical")
        self._require(self.distance in known, "the distance is equal, ordered or hierarchical")

    @classmethod
    def from_option(cls, column: str, setting: Any, options: Mapping[str, Any]) -> Self:
        return cls(column, setting, options.get("distance"))

    @property
    def is_off(self) -> bool:
        return self.t == 1

    def fitted(self, columns: Columns) -> Self:
        name, text = self.column, columns.is_text(self.column)
        if self.distance == "hierarchical":
            return replace(self, hierarchy=columns.hierarchy(name, self.hierarchy, flat=False))
        if self.distance == "ordered" and text:
            raise UsageError(f"Ordered distance needs numbers or dates, and {name} holds text.")
        return replace(self, distance=self.distance or ("equal" if text else "ordered"))

    def statement(self) -> str:
        return (
            f"has a distribution of {self.column} within {self.t:g} of the whole table's "
            f"({self.distance} distance)"
        )


@dataclass(frozen=True)
class ShareCap(Banded):
    """No value is far commoner in a group than in the table. A missing value counts as one."""

    name = "share cap"
    relative = True
    #: The most by which a share may rise.
    margin: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(0 <= self.margin <= 1, "the margin is between 0 and 1")

    @property
    def is_off(self) -> bool:
        return self.margin == 1

    def statement(self) -> str:
        return (
            f"has no share of its {self._values} more than {100 * self.margin:g} points above "
            "that in the whole table"
        )


@dataclass(frozen=True)
class BetaLikeness(ColumnModel):
    """Cao and Karras's enhanced form: a share p may rise to p (1 + min(beta, -ln p)).

    That implies their basic form, which lets a common value fill a whole group.
    """

    name = "beta-likeness"
    option = "beta"
    relative = True
    needs_all_values = True
    beta: float

    def __post_init__(self) -> None:
        self._require(0 <= self.beta < math.inf, "beta is 0 or more")

    def statement(self) -> str:
        return (
            f"has no share of its {self.column} values above {1 + self.beta:g} times that in the "
            f"whole table (enhanced {self.beta:g}-likeness)"
        )


@dataclass(frozen=True)
class OwnK(Model):
    """Each person's group holds at least as many people as their own value in ``column`` asks."""

    name = "personal k-anonymity"
    column: str

    @property
    def wishes(self) -> tuple[str, ...]:
        return (self.column,)

    def fitted(self, columns: Columns) -> Self:
        columns.check_wishes(self.column, math.inf)
        return self

    def statement(self) -> str:
        return "holds at least as many people as each of its members asked for"


@dataclass(frozen=True)
class OwnGuard(Hierarchical):
    """Each person's ``levels`` value names a level of ``column``'s hierarchy, 0 being the value.

    At most one in ``l`` of their group may have a value under their own node at that level.
    """

    name = "personal guarding"
    holds_by_parts = False
    levels: str
    l: float = 2

    def __post_init__(self) -> None:
        self._require(1 < self.l < math.inf, "l is above 1")

    @property
    def wishes(self) -> tuple[str, ...]:
        return (self.levels,)

    def fitted(self, columns: Columns) -> Self:
        hierarchy = columns.hierarchy(self.column, self.hierarchy, flat=True)
        columns.check_wishes(self.levels, len(hierarchy[0]) - 2)
        return replace(self, hierarchy=hierarchy)

    def statement(self) -> str:
        return (
            f"has at most 1 in {self.l:g} of its people under the class of {self.column} that "
            "any of its members asked to guard"
        )


@dataclass(frozen=True)
class KMap(Model):
    name = "k-map"
    needs_population = True
    k: int

    def statement(self) -> str:
        return f"fits at least {self.k} people of the population"


@dataclass(frozen=True)
class DeltaPresence(Model):
    """The upper bound only: it limits how sure anyone can be that a person is in the table."""

    name = "delta-presence"
    needs_population = True
    delta: float

    def statement(self) -> str:
        return f"holds at most {100 * self.delta:g}% of the people of the population whom it fits"


COLUMN_MODELS: list[type[ColumnModel]] = [
    DistinctDiversity,
    EntropyDiversity,
    RecursiveDiversity,
    TCloseness,
    ShareCap,
    BetaLikeness,
    OwnGuard,
]
_MODELS: list[type[Model]] = [KAnonymity, OwnK, KMap, DeltaPresence, *COLUMN_MODELS]


def least_people(models: Sequence[Model]) -> int:
    """The k that some models come to."""
    return max([1, *(model.least_people for model in models)])


def model_from_terms(terms: Mapping[str, Any]) -> Model:
    fields = dict(terms)
    name = fields.pop("name", None)
    if "hierarchy" in fields:
        fields["hierarchy"] = tuple(map(tuple, fields["hierarchy"]))
    if "common" in fields:
        fields["common"] = tuple(fields["common"])
    try:
        return {model.name: model for model in _MODELS}[name](**fields)
    except (KeyError, TypeError):
        raise UsageError(
            "A privacy model is damaged, or newer than this release. Restore the file, or upgrade."
        ) from None
