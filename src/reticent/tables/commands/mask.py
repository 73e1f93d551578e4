"""``mask``: change values so that they keep their type, then attack and measure the result."""

from typing import Annotated, Any, Literal

import numpy as np

from reticent.core.errors import UsageError
from reticent.core.keys import read_key
from reticent.core.options import Key, Names, Option, Seed
from reticent.core.shares import ShareLike, parse_share
from reticent.io.tables import read_table
from reticent.privacy.conclusions import check_paired
from reticent.release.command import Encoding, Reading, TableInput, command
from reticent.release.fitness import with_fitness
from reticent.release.results import RowsRelease
from reticent.release.safeguards import bound_randomness
from reticent.tables.masks.plan import LARGEST, SHARES, plan
from reticent.tables.masks.run import manifest, run
from reticent.tables.masks.summary import summarize

Method = Literal[
    "microaggregate",
    "condense",
    "rank-swap",
    "approximate-swap",
    "class-swap",
    "tree-noise",
    "downgrade",
    "shift",
    "recode",
    "resample",
    "row-mean",
    "discretize",
]


@command
def mask(
    table: TableInput,
    *,
    columns: Annotated[Names, Option("The columns to mask.", takes="columns", repeat=True)],
    method: Annotated[Method, Option("How to mask them.")] = "microaggregate",
    keep: Annotated[
        Names | None,
        Option("Columns that leave unchanged. Others are dropped.", takes="columns", repeat=True),
    ] = None,
    k: Annotated[
        int | None,
        Option("The smallest group or leaf: 3, or for condense and the trees 10.", least=2),
    ] = None,
    group: Annotated[
        Any,
        Option(
            "microaggregate: columns to group on their own. k then holds for each set alone.",
            takes="columns",
            repeat=True,
        ),
    ] = None,
    person: Annotated[
        str | None, Option("The column that tells whose a row is.", takes="column")
    ] = None,
    p: Annotated[
        ShareLike | None,
        Option("rank-swap: how far a rank may move. Default: 5%.", takes="share"),
    ] = None,
    target: Annotated[
        str | None,
        Option("tree-noise: the tree's class. downgrade: the column to hide.", takes="column"),
    ] = None,
    depth: Annotated[
        int | None,
        Option(
            "class-swap, tree-noise: a shallower tree mixes more. Default: 12.", least=1, most=30
        ),
    ] = None,
    jitter: Annotated[
        ShareLike | None,
        Option("tree-noise: noise, over a leaf's deviation. Default: 50%.", takes="share"),
    ] = None,
    margin: Annotated[
        ShareLike | None,
        Option("downgrade: by how much a classifier may beat a guess. Default: 5%.", takes="share"),
    ] = None,
    blank: Annotated[
        Literal["cells", "columns"] | None, Option("downgrade: what to blank. Default: cells.")
    ] = None,
    by: Annotated[
        float | None,
        Option(
            "shift: the amount, in days for dates. Default: random.", least=-LARGEST, most=LARGEST
        ),
    ] = None,
    bins: Annotated[
        int | None,
        Option("discretize: about the most bands. Default: 10.", least=2, most=1_000_000),
    ] = None,
    encoding: Encoding = None,
    read: Reading = None,
    seed: Seed = None,
    key: Key = None,
) -> RowsRelease:
    """Mask columns, keeping numbers as numbers. Rows leave shuffled.

    Examples
    --------
    >>> masked = reticent.mask("examples/patients.csv", columns="height_cm,weight_kg", k=5)
    >>> masked.save("masked.csv")
    """
    if key is not None and seed is None:
        raise UsageError("``key`` makes a seed unguessable, so it needs ``seed``.")
    given: dict[str, Any] = {"k": k, "group": group, "person": person, "p": p, "target": target}
    given.update(depth=depth, jitter=jitter, margin=margin, blank=blank, by=by, bins=bins)
    notes = [parse_share(given[n], f"``{n}``").reading for n in SHARES if given[n] is not None]
    original = read_table(table, encoding, read)
    randomness = bound_randomness(seed, read_key(key), original)
    job = plan(original, method, columns, keep, given, randomness)
    outcome = run(method, job)
    findings = summarize(outcome, notes)
    found = check_paired(original, outcome.aligned, np.arange(len(original)), {})
    advice = "For regression, try anonymize with ``cells values``."
    findings, described = with_fitness(findings, manifest(method, job), found, advice)
    return RowsRelease(findings, outcome.aligned, described, randomness, original=original)
