"""``baskets mine``: frequent itemsets and rules, from plain or protected baskets."""

from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from reticent.baskets.commands.common import (
    BasketColumn,
    BasketInput,
    Confidence,
    ItemColumn,
    ItemColumns,
    MaxLength,
    Shopper,
    Support,
    advising,
    as_randomized,
    read_subject,
    reading_notes,
)
from reticent.baskets.mined import Mined
from reticent.baskets.safe_patterns import safe_itemsets
from reticent.baskets.shoppers import with_shoppers
from reticent.baskets.threshold import Threshold
from reticent.core.errors import UsageError
from reticent.core.findings import Findings, Note, Section, counted
from reticent.core.manifest import Manifest
from reticent.core.options import Option
from reticent.io.baskets.data import Baskets
from reticent.io.baskets.files import BasketSource
from reticent.io.table import Table
from reticent.mining.itemsets.depth_first import Kind, mine_baskets
from reticent.mining.itemsets.patterns import LIMIT, Lattice
from reticent.release.command import Encoding, Reading, command
from reticent.release.results import Product, Result
from reticent.release.subject import open_intact


class Patterns(Product):
    """Itemsets or rules. They are spelled out only when they are asked for."""

    needs_output = False

    def __init__(self, findings: Findings, mined: Mined, frame: str) -> None:
        Result.__init__(self, findings)
        self._mined, self._frame = mined, frame

    def __len__(self) -> int:
        return len(self._mined)

    @cached_property
    def data(self) -> Table:
        return replace(self._mined.table(), frame=self._frame)

    def to_mlxtend(self) -> Any:
        """A pandas frame with frozensets, as from ``fpgrowth`` or ``association_rules``."""
        try:
            import pandas
        except ImportError:
            raise UsageError("This needs pandas. Install it, or use .table.") from None
        return pandas.DataFrame(self._mined.mlxtend_columns())


@command
def baskets_mine(
    source: BasketInput,
    *,
    support: Support,
    confidence: Confidence = None,
    kind: Annotated[
        Kind, Option("Closed: no superset has the same count. Maximal: none is frequent.")
    ] = "frequent",
    max_length: MaxLength = None,
    k: Annotated[
        int | None, Option("Withhold patterns that reveal a group of under k people.", least=2)
    ] = None,
    limit: Annotated[
        int, Option("Stop rather than find more patterns than this.", least=1, most=200_000_000)
    ] = LIMIT,
    person: Shopper = None,
    basket: BasketColumn = None,
    item: ItemColumn = None,
    columns: ItemColumns = None,
    encoding: Encoding = None,
    read: Reading = None,
) -> Patterns:
    """Find frequent itemsets, or with ``confidence`` rules. Randomized baskets are corrected for.

    Examples
    --------
    >>> rules = reticent.baskets_mine("examples/baskets.txt", support="2%", confidence="60%")
    >>> rules.save("rules.csv")
    """
    threshold, subject = Threshold.parse(support, confidence), open_intact(source)
    made_by = subject.manifest.command if subject.manifest else None
    if made_by == "perturb":
        raise UsageError(
            "This table was randomized by perturb, so its counts are not the true ones. Use "
            "reconstruct or learn on it; for itemsets, randomize with baskets randomize."
        )
    baskets = read_subject(subject, BasketSource(basket, item, columns, encoding, read))
    baskets, whose = with_shoppers(baskets, person) if k else (baskets, "")
    notes = [*reading_notes(baskets), *threshold.notes()]
    condensable = not (k or confidence is not None or made_by == "baskets randomize")
    with advising(_advice(condensable and kind == "frequent", max_length)):
        if subject.manifest and made_by == "baskets randomize":
            if k or kind == "closed":
                raise UsageError(
                    "``k`` and ``kind closed`` need exact counts, not randomized ones."
                )
            mined, note = _estimated(baskets, subject.manifest, threshold, max_length, limit)
            mined = mined.condensed(kind)
            notes.append(note)
        elif k:
            least = threshold.least(len(baskets))
            safe = safe_itemsets(baskets.sets, least, k, max_length, limit, baskets.person)
            mined = Mined(safe, baskets.items, len(baskets)).condensed(kind)
            every = mine_baskets(baskets.sets, least, "frequent", max_length, limit)
            withheld = counted(len(every) - len(safe), "frequent itemset")
            notes.append(Note(f"Withheld for ``k {k}``: {withheld}. The other counts are exact."))
        else:
            mined = _plain(baskets, threshold, kind, max_length, limit)
    if made_by not in (None, "baskets randomize"):
        notes.append(Note(f"This is a release of {made_by}: counts are of what it shows."))
    if threshold.confidence:
        mined = mined.with_rules(threshold.sure, limit)
    findings = replace(_findings(mined, threshold, kind, notes), counted=whose)
    return Patterns(findings, mined, baskets.frame)


def _advice(condensable: bool, max_length: int | None) -> str:
    options = ["``kind closed``", "``kind maximal``"] if condensable else []
    if max_length is None or max_length > 2:
        options.append("a lower ``max_length``" if max_length else "``max_length N``")
    listed = " or ".join(filter(None, [", ".join(options[:-1]), *options[-1:]]))
    return f"Raise ``support``{f', or pass {listed}' if listed else ''}. ``limit`` allows more."


def _plain(
    baskets: Baskets, threshold: Threshold, kind: Kind, max_length: int | None, limit: int
) -> Mined:
    least = threshold.least(len(baskets))
    found = mine_baskets(baskets.sets, least, kind, max_length, limit)
    if kind == "frequent" or not threshold.confidence:
        return Mined(found, baskets.items, len(baskets))
    # A rule needs the counts of its sides, whatever kind they are.
    every = mine_baskets(baskets.sets, least, "frequent", max_length, limit)
    wanted = np.isin(np.arange(len(every)), Lattice(every.sets).find(found.sets))
    return Mined(every, baskets.items, len(baskets), wanted=wanted)


def _estimated(
    baskets: Baskets, manifest: Manifest, threshold: Threshold, max_length: int | None, limit: int
) -> tuple[Mined, Note]:
    release, items = as_randomized(baskets, manifest)
    total = len(release.baskets)
    itemsets, errors, doubtful = release.mine(threshold.least(total), max_length, limit)
    text = (
        "The baskets are randomized, so counts are estimates, with 95% error bars, for baskets cut "
        f"to {counted(release.operator.length, 'item')}."
    )
    if doubtful:
        text += f" Left out because their bars reach zero: {counted(doubtful, 'itemset')}."
    return Mined(itemsets, items, total, errors), Note(text, "warning" if doubtful else "plain")


def _findings(mined: Mined, threshold: Threshold, kind: Kind, notes: list[Note]) -> Findings:
    facts = {
        "baskets": mined.baskets,
        "items": len(mined.items),
        "min_count": threshold.least(mined.baskets),
        "itemsets": mined.itemset_count,
    }
    found = counted(mined.itemset_count, f"{kind} itemset")
    if mined.rules is not None:
        facts["rules"] = len(mined)
        found = f"{counted(len(mined), 'rule')} from {found}"
    verdict = Note(f"Found {found}, at {threshold.describe(mined.baskets)}.")
    first = [Section("The strongest", [mined.first_rows()])] if len(mined) else []
    return Findings("Patterns", verdict, [*first, Section("Notes", notes)], facts)
