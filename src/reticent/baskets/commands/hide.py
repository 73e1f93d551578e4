"""``baskets hide``: edit baskets until mining no longer finds the secrets."""

from typing import Annotated

from reticent.baskets.commands.common import (
    BasketColumn,
    BasketInput,
    BasketRelease,
    Confidence,
    ItemColumn,
    ItemColumns,
    Support,
    advising,
    layout_parameters,
    read_subject,
    reading_notes,
)
from reticent.baskets.hiding.methods import Hiding, Method, hide
from reticent.baskets.hiding.secrets import read_secrets
from reticent.baskets.hiding.verify import check_secrets, minable
from reticent.baskets.threshold import Threshold
from reticent.baskets.utility import compare, measures_grid
from reticent.core.errors import UsageError
from reticent.core.findings import Findings, Grid, Note, Section, counted, percent
from reticent.core.keys import read_key
from reticent.core.manifest import Guarantee, Manifest
from reticent.core.options import Data, Key, Option, Seed
from reticent.core.shares import ShareLike, parse_share
from reticent.io.baskets.data import Baskets
from reticent.io.baskets.files import BasketSource
from reticent.release.command import Encoding, Reading, command
from reticent.release.safeguards import bound_randomness, require_verified
from reticent.release.subject import open_intact

MARGIN, NOISE = "10%", "10%"

GUARANTEE = Guarantee(
    "checked",
    "Mining these baskets at the steward's thresholds finds none of the steward's secret patterns.",
    "A recipient who mines at those thresholds or higher.",
    (
        "Mining at a lower threshold or by another measure, such as lift.",
        "The shoppers: a basket can still be recognized by its items.",
        "Comparison with another release of the same baskets.",
    ),
)


@command
def baskets_hide(
    source: BasketInput,
    *,
    secrets: Annotated[
        Data, Option("One itemset, or one rule a b -> c, a line.", metavar="FILE", reads=True)
    ],
    support: Support,
    confidence: Confidence = None,
    margin: Annotated[
        ShareLike | None,
        Option(
            f"Hide each secret a random depth under the threshold, up to this. Default: {MARGIN}.",
            takes="share",
        ),
    ] = None,
    method: Annotated[
        Method, Option("How to edit the baskets.", metavar="NAME", takes="words")
    ] = "border",
    insert: Annotated[
        ShareLike | None,
        Option(f"For insert-items, the share to add. Default: {NOISE}.", takes="share"),
    ] = None,
    max_length: Annotated[
        int | None, Option("Protect and measure only itemsets up to this long.", least=1)
    ] = None,
    basket: BasketColumn = None,
    item: ItemColumn = None,
    columns: ItemColumns = None,
    encoding: Encoding = None,
    read: Reading = None,
    seed: Seed = None,
    key: Key = None,
) -> BasketRelease:
    """Hide secret itemsets and rules, at the least cost to the other patterns.

    Examples
    --------
    >>> release = reticent.baskets_hide(
    ...     "examples/baskets.txt", secrets=[["diapers", "beer"]], support="3%"
    ... )
    >>> release.save("hidden.txt")
    """
    if insert is not None and method != "insert-items":
        raise UsageError("``insert`` applies only to ``method insert-items``.")
    threshold = Threshold.parse(support, confidence)
    depth = parse_share(MARGIN if margin is None else margin, "``margin``")
    added = parse_share(NOISE if insert is None else insert, "``insert``")
    baskets = read_subject(open_intact(source), BasketSource(basket, item, columns, encoding, read))
    hidden = read_secrets(secrets, baskets.items, baskets.layout.separator)
    check_secrets(hidden, threshold, all_known=True)
    job = Hiding(hidden, threshold, method, depth.amount, added.amount, max_length)
    randomness = bound_randomness(seed, read_key(key), baskets.sets, baskets.items, hidden)
    with advising("Raise ``support``, or protect only shorter itemsets with ``max_length N``."):
        released = hide(baskets, job, randomness)
        left = minable(released.sets, hidden, threshold)
        require_verified(
            [f"The secret on line {secret.line} could be mined." for secret in left[:1]]
        )
        notes = [*reading_notes(baskets), *threshold.notes()]
        notes += [Note(share.reading) for share in (depth, added) if share.reading]
        findings = _findings(baskets, released, job, notes)
    manifest = Manifest("baskets hide", method, GUARANTEE, layout_parameters(released))
    release = BasketRelease(findings, released, manifest, randomness, original=baskets)
    named = [secret.named(baskets.items) for secret in hidden]
    release.audit_options = {"secrets": named, "support": support, "confidence": confidence}
    return release


def _findings(baskets: Baskets, released: Baskets, job: Hiding, notes: list[Note]) -> Findings:
    exposed = len(minable(baskets.sets, job.secrets, job.threshold))
    wholes = [secret.items for secret in job.secrets]
    measures = compare(baskets.sets, released.sets, job.threshold, wholes, job.max_length)
    measures["hiding_failure"] = len(minable(released.sets, job.secrets, job.threshold)) / max(
        exposed, 1
    )
    sizes = {
        "baskets_in": len(baskets),
        "baskets_out": len(released),
        "items_in": len(baskets.sets.codes),
        "items_out": len(released.sets.codes),
    }
    if already := len(job.secrets) - exposed:
        notes.append(Note(f"Already under the threshold: {counted(already, 'secret')}."))
    notes.append(_margin_note(float(job.margin)))
    verdict = (
        f"Hid {counted(exposed, 'secret')} from mining at {job.threshold.describe(len(released))}, "
        f"and lost {percent(measures['misses_cost'])} of the other frequent itemsets."
    )
    changes = [
        (what.capitalize(), f"{sizes[what + '_in']:,} in, {sizes[what + '_out']:,} out")
        for what in ("baskets", "items")
    ]
    sections = [
        Section("Cost", [measures_grid(measures)]),
        Section("Notes", [Grid(changes), *notes]),
    ]
    facts = {"secrets": len(job.secrets), "hidden": exposed, **sizes, **measures}
    return Findings("Hidden patterns", Note(verdict, "good"), sections, facts)


def _margin_note(margin: float) -> Note:
    if not margin:
        return Note("With no margin, secrets sit just under the line, in plain view.", "warning")
    return Note(
        f"Each secret lies a random depth, up to {percent(margin)}, under the threshold. "
        "A smaller ``margin`` loses less, and hides less well."
    )
