"""``reconstruct``: the distribution behind randomized values."""

from typing import Annotated, Any

import numpy as np

from reticent.core.errors import InputError, UsageError
from reticent.core.findings import Block, Chart, Findings, Grid, Note, Section, counted, percent
from reticent.core.options import Data, Names, Option
from reticent.io.tables import read_table
from reticent.privacy.noise.fields import LocalCategory, NoisyNumber, release_fields
from reticent.privacy.noise.pram import release_prams
from reticent.randomize.distributions import MAX_BINS, Distribution, Method, estimate_columns
from reticent.release.command import Encoding, Reading, command
from reticent.release.results import Result
from reticent.release.subject import open_intact

_LINES, _BAR = 60, 30


@command
def reconstruct(
    release: Annotated[Data, Option("What perturb wrote.", takes="release", reads=True)],
    *,
    column: Annotated[
        Names,
        Option("The column; several give their joint distribution.", takes="columns", repeat=True),
    ],
    bins: Annotated[
        int | None,
        Option("For each number: 20, or 10 in a joint distribution.", least=1, most=MAX_BINS),
    ] = None,
    method: Annotated[
        Method, Option("bayes is the older approximation, without smoothing.")
    ] = "em",
    encoding: Encoding = None,
    read: Reading = None,
) -> Result:
    """Estimate the true distribution of a randomized column, or of a few together.

    Examples
    --------
    From the file that the example of `perturb` saves:

    >>> estimate = reticent.reconstruct("noisy.csv", column="sex")
    >>> estimate.to_html("estimate.html")
    """
    subject = open_intact(release)
    table = read_table(subject.data, encoding, read)
    fields, prams = release_fields(subject.manifest, table), release_prams(subject.manifest)
    if not (fields or prams):
        raise InputError(
            "reconstruct needs a release of perturb ``epsilon`` or ``privacy``, or of anonymize "
            "``pram``, with its .release.json beside it."
        )
    if not (names := table.find(column, "``column``")):
        raise UsageError("``column`` must name a column.")
    if (bins or method != "em") and all(isinstance(fields.get(n), LocalCategory) for n in names):
        raise UsageError("``bins`` and ``method`` are for numbers, and these are categories.")
    # A blank that local privacy released may stand for a value; any other does not.
    for name in names:
        if isinstance(fields.get(name), NoisyNumber) and table[name].missing.all():
            raise UsageError(f"'{name}' holds no value. Name another column.")
    bins = bins or (20 if len(names) == 1 else 10)
    whole = subject.manifest.parameters.get("whole", {}) if subject.manifest else {}
    found = estimate_columns(table.select(names).columns, fields, bins, method, whole, prams)
    # A kept column's values are in the release, so nothing here goes beyond it.
    text = (
        f"The distribution of {' and '.join(names)}, estimated from {counted(found.rows, 'row')}."
    )
    sections = [Section("Shares", _blocks(found))]
    return Result(Findings("Reconstruction", Note(text, shareable=True), sections, _facts(found)))


def _facts(found: Distribution) -> dict[str, Any]:
    scales = [{"column": scale.name, **scale.to_json()} for scale in found.scales]
    return {
        **(scales[0] if len(scales) == 1 else {"columns": scales}),
        **{name: getattr(found, name).tolist() for name in ("shares", "lower", "upper")},
        "missing": found.missing,
        "rows": found.rows,
    }


def _blocks(found: Distribution) -> list[Block]:
    largest = np.sort(np.argsort(-found.shares, axis=None, kind="stable")[:_LINES])
    rows = [
        (
            *(scale.labels[place] for scale, place in zip(found.scales, cell, strict=True)),
            percent(found.shares[cell]),
            f"{percent(found.lower[cell])} to {percent(found.upper[cell])}",
            "#" * round(_BAR * found.shares[cell] / (found.shares.max() or 1)),
        )
        for cell in zip(*np.unravel_index(largest, found.shares.shape), strict=True)
    ]
    header = *(scale.name for scale in found.scales), "Share", "95% band", ""
    blocks: list[Block] = [Grid(rows, header, shareable=True), *_chart(found)]
    if found.shares.size > _LINES:
        blocks.append(Note(f"These are the {_LINES} largest. ``json`` has all.", shareable=True))
    if found.missing:
        text = f"Shares leave out rows with a missing value, estimated at {percent(found.missing)}."
        blocks.append(Note(text, shareable=True))
    return blocks


def _chart(found: Distribution) -> list[Chart]:
    first, *rest = found.scales
    if (
        len(rest) > 1
        or found.shares[0].size > 10
        or (first.edges is None and len(first.labels) > _LINES)
    ):
        return []
    names = [f"{rest[0].name} {label}" for label in rest[0].labels] if rest else ["Estimate"]
    shares, lower, upper = (
        dict(zip(names, values.reshape(len(values), -1).T.tolist(), strict=True))
        for values in (found.shares, found.lower, found.upper)
    )
    middles = None if first.edges is None else ((first.edges[1:] + first.edges[:-1]) / 2).tolist()
    chart = Chart(
        "lines" if middles else "bars",
        first.name,
        middles or first.labels,
        shares,
        y_label="Share of rows",
        bands={} if rest else {name: (lower[name], upper[name]) for name in names},
        shareable=True,
    )
    return [chart]
