"""What the basket commands share: options, reading with a manifest, and the kind of release."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Unpack

import numpy as np

from reticent.baskets.randomizing.estimates import Randomized
from reticent.baskets.randomizing.operator import MOST_LENGTH, Operator
from reticent.core.errors import InputError
from reticent.core.findings import Note
from reticent.core.keywords import AuditOptions
from reticent.core.manifest import Manifest
from reticent.core.options import Data, Names, Option
from reticent.core.shares import ShareLike
from reticent.io.baskets.data import Baskets, Layout
from reticent.io.baskets.files import BasketSource, write_baskets
from reticent.io.baskets.sets import Sets
from reticent.io.baskets.tables import to_table
from reticent.io.tables import to_frame
from reticent.mining.itemsets.patterns import TooManyPatterns
from reticent.release.results import Release, Result
from reticent.release.subject import Subject

BasketInput = Annotated[
    Data,
    Option(
        "One basket a line, or a table.", also="In Python also lists.", metavar="FILE", reads=True
    ),
]
BasketColumn = Annotated[
    str | None, Option("In a long table, the column of order ids.", takes="column")
]
ItemColumn = Annotated[str | None, Option("In a long table, the column of items.", takes="column")]
ItemColumns = Annotated[
    Names | None,
    Option("In an ordinary table, columns whose values are items.", takes="columns", repeat=True),
]
Shopper = Annotated[
    str | None, Option("In a table, the column that tells whose a basket is.", takes="column")
]
Support = Annotated[
    ShareLike,
    Option("The least share or count of baskets that is frequent.", metavar="1%|N", takes="share"),
]
Confidence = Annotated[ShareLike | None, Option("The least confidence of a rule.", takes="share")]
MaxLength = Annotated[int | None, Option("The most items in an itemset.", least=1)]


class BasketRelease(Release):
    """Released baskets. ``data.lists()`` gives them as lists, whatever their layout."""

    #: What an audit needs and the manifest must not hold.
    audit_options: Mapping[str, Any] = {}

    @cached_property
    def table(self) -> Any:
        """The baskets in their layout, as the kind of frame that went in; lines as lists."""
        as_lists = self.data.layout.kind == "lines"
        return self.data.lists() if as_lists else to_frame(to_table(self.data))

    def audit(self, **options: Unpack[AuditOptions]) -> Result:
        return super().audit(**{**self.audit_options, **options})

    def _write(self, path: Path) -> None:
        write_baskets(self.data, path)


def layout_parameters(baskets: Baskets) -> dict[str, Any]:
    return {"layout": asdict(baskets.layout)}


def reading_notes(baskets: Baskets) -> list[Note]:
    return [Note(note) for note in baskets.notes]


@contextmanager
def manifest_fields() -> Iterator[None]:
    """A field that the block finds missing or mistyped is an error."""
    try:
        yield
    except (KeyError, TypeError, ValueError, OverflowError):
        raise InputError("The release's manifest is damaged. Get it again.") from None


def released_layout(manifest: Manifest | None) -> Layout | None:
    if manifest is None or "layout" not in manifest.parameters:
        return None
    with manifest_fields():
        layout = Layout(**manifest.parameters["layout"])
        columns = {"lines": 0, "one-hot": 0, "long": 2, "columns": len(layout.columns)}
        if len(layout.columns) != columns[layout.kind] or ord(layout.separator) > 127:
            raise ValueError
        return layout


def read_subject(subject: Subject, source: BasketSource, *, as_is: bool = False) -> Baskets:
    """A release is spelled as it should be: a group's name may differ from an item's by case."""
    layout = released_layout(subject.manifest)
    return source.open(subject.data, layout, as_is=as_is or layout is not None)


def as_randomized(baskets: Baskets, manifest: Manifest) -> tuple[Randomized, list[str]]:
    """A randomized release and its public items. Empty baskets that text cannot show come back."""
    with manifest_fields():
        stated = manifest.parameters
        operator = Operator(float(stated["background"]), [float(x) for x in stated["tilt"]])
        items, total = [str(item) for item in stated["items"]], int(stated["baskets"])
        sound = 0 < operator.background < 1 and 1 <= operator.length <= MOST_LENGTH
        if not (sound and items and np.isfinite(operator.tilt).all()):
            raise ValueError
        if not max(len(baskets), 1) <= total < 1 << 31:
            raise ValueError
    sets = baskets.over(items).sets
    padded = Sets(np.pad(sets.starts, (0, total - len(sets)), "edge"), sets.codes)
    return Randomized(padded, len(items), operator), items


@contextmanager
def advising(advice: str) -> Iterator[None]:
    """Where there are too many itemsets, name the options that this command has for it."""
    try:
        yield
    except TooManyPatterns as error:
        if "itemsets" not in error.what:
            raise
        raise TooManyPatterns(error.limit, error.what, advice) from None
