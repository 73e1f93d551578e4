"""What a policy says of one column. All of it is public, and none of it comes from the rows."""

import math
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from typing import Any

from reticent.gateway.values import Kind, days_of, shown
from reticent.io.settings import missing_codes
from reticent.privacy.domains import LARGEST
from reticent.privacy.policy import Entries

# The vocabulary of P3P 1.0.
PURPOSES = (
    "current",
    "admin",
    "develop",
    "tailoring",
    "pseudo-analysis",
    "pseudo-decision",
    "individual-analysis",
    "individual-decision",
    "contact",
    "historical",
    "telemarketing",
    "other-purpose",
)
RECIPIENTS = ("ours", "delivery", "same", "other-recipient", "unrelated", "public")
_FOR_A_TIME = ("stated-purpose", "legal-requirement", "business-practices")
RETENTIONS = ("no-retention", *_FOR_A_TIME, "indefinitely")

#: The keys that say how a table file writes a kind of value, and what they take.
SPELLINGS = {
    "unit": ("number", None),
    "decimal": ("number", ("point", "comma")),
    "dates": ("date", ("day-first", "month-first")),
}
KEYS = (
    "type",
    "bounds",
    "per_person",
    "categories",
    "missing",
    *SPELLINGS,
    "purposes",
    "recipients",
    "retention",
    "days",
)
_TYPES = ("text", "number", "integer", "date", "boolean")


@dataclass(frozen=True)
class Field:
    name: str
    kind: Kind
    whole: bool = False
    #: Dates are days since 1970.
    bounds: tuple[float, float] | None = None
    categories: tuple[Any, ...] | None = None
    purposes: tuple[str, ...] = ()
    recipients: tuple[str, ...] = ()
    retention: str = "indefinitely"
    #: For how long after its collection a row counts.
    days: int | None = None
    #: What a table file may write beside a number, such as kg or $.
    unit: str | None = None
    #: How a table file writes them, where that is not what the source's ``read`` says.
    decimal: str | None = None
    dates: str | None = None
    #: A table file's codes for no value.
    missing: tuple[str, ...] | None = None
    is_id: bool = False
    #: The most that one person's values add up to, in size.
    per_person: float | None = None

    def allows(self, purpose: str, recipient: str) -> bool:
        kept = self.retention != "no-retention"
        return kept and purpose in self.purposes and recipient in self.recipients

    @property
    def spelling(self) -> list[Any]:
        spelling = [getattr(self, key) for key in SPELLINGS]
        return [*spelling, self.missing] if self.missing else spelling

    def facts(self) -> dict[str, Any]:
        """What an analyst is told."""
        lists = {"bounds": self.bounds, "categories": self.categories}
        return {"type": "integer" if self.whole else self.kind} | {
            key: values and [shown(value, self.kind) for value in values]
            for key, values in lists.items()
        }


def read_field(name: str, entries: Entries, purposes: Collection[str]) -> Field:
    declared: Any = entries.choice("type", _TYPES, None) or _implied_type(entries)
    kind: Kind = "number" if declared == "integer" else declared
    bounds, categories = (_values(entries, key, declared) for key in ("bounds", "categories"))
    if kind == "boolean":
        categories = (0.0, 1.0)
    if bounds and (kind == "text" or len(bounds) != 2 or not bounds[0] < bounds[1]):
        entries.fail("'bounds' takes two numbers or dates, the lower first, as in [0, 120].")
    if categories and len(set(categories)) < len(categories):
        entries.fail("'categories' lists a value twice. Keep one.")
    if categories and not bounds and kind != "text":
        bounds = min(categories), max(categories)
    retention = entries.choice("retention", RETENTIONS, "indefinitely")
    if (retention in _FOR_A_TIME) != ("days" in entries):
        entries.fail(f"'days' goes with a 'retention' of {' or '.join(_FOR_A_TIME)}. Give both.")
    return Field(
        name,
        kind,
        declared == "integer",
        bounds and (bounds[0], bounds[1]),
        categories,
        tuple(entries.names("purposes", purposes)),
        tuple(entries.names("recipients", RECIPIENTS, ["ours"])),
        retention,
        entries.whole("days", None),
        per_person=_per_person(entries, kind),
        missing=missing_codes(entries.get("missing")) if "missing" in entries else None,
        **_spellings(entries, kind),
    )


def _per_person(entries: Entries, kind: str) -> float | None:
    if "per_person" not in entries:
        return None
    if kind != "number" or not 0 < entries.amount("per_person") <= LARGEST:
        entries.fail("'per_person' is for a number, and takes one above 0.")
    return float(entries.amount("per_person"))


def _spellings(entries: Entries, kind: str) -> dict[str, Any]:
    found = {}
    for key, (meant, choices) in SPELLINGS.items():
        if key in entries:
            if kind != meant:
                entries.fail(f"'{key}' is for a {meant}. Take it out, or change the type.")
            found[key] = entries.choice(key, choices) if choices else entries.text(key)
    return found


def _implied_type(entries: Entries) -> str:
    listed = entries.get("bounds", None) or entries.get("categories", None)
    first = listed[0] if isinstance(listed, list) else None
    if first is None:
        entries.fail(f"'type' is missing. Add one of: {', '.join(_TYPES)}.")
    return "date" if isinstance(first, date) else "text" if isinstance(first, str) else "number"


def _values(entries: Entries, key: str, declared: str) -> Any:
    if key not in entries:
        return None
    listed = entries.get(key)
    values = [_value(item, declared) for item in listed] if isinstance(listed, list) else []
    if not values or None in values:
        entries.fail(f"'{key}' takes a list in brackets, of values that fit the type {declared}.")
    return tuple(values)


def _value(item: Any, declared: str) -> str | float | None:
    if declared == "text":
        return unicodedata.normalize("NFC", str(item)) if type(item) in (str, int) else None
    if declared == "date":
        days = days_of(str(item)) if isinstance(item, str | date) else math.nan
        return None if math.isnan(days) else days
    if declared != "boolean" and type(item) in (int, float) and abs(item) <= LARGEST:
        return None if declared == "integer" and item % 1 else item + 0.0
    return None
