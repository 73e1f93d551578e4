"""A policy's columns as a miner's bins and items. Every bin and name comes from the policy."""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.errors import UsageError
from reticent.gateway.casts import NO, YES
from reticent.gateway.fields import Field
from reticent.gateway.rows import Rows
from reticent.gateway.values import shown
from reticent.mining.attributes import MAX_BINS, Attribute, Evidence
from reticent.mining.bayes import Bayes
from reticent.mining.tree import Split, Tree


def names_of(field: Field, flag: str, most: int) -> list[str]:
    """The column's categories as texts."""
    if not field.categories:
        raise UsageError(f"{flag}: the policy lists no categories for {field.name}. Ask for them.")
    if len(field.categories) > most:
        raise UsageError(f"{flag} takes a column of at most {most:,} categories.")
    names = [str(shown(value, field.kind)) for value in field.categories]
    return [name.lower() for name in names] if field.kind == "boolean" else names


def attribute_of(field: Field, bins: int) -> Attribute | None:
    """None where the policy gives too little to make bins from."""
    if field.kind == "text" or field.kind == "boolean":
        if not field.categories or len(field.categories) >= MAX_BINS:
            return None
        return Attribute(field.name, "text", (), tuple(names_of(field, "``columns``", MAX_BINS)))
    if field.categories and len(field.categories) <= bins:
        return Attribute(field.name, field.kind, tuple(sorted(field.categories)[1:]))
    if field.bounds is None:
        return None
    low, high = field.bounds
    width = max((high - low) / bins, field.whole or field.kind == "date", 1e-300)
    power = 10.0 ** math.floor(math.log10(width))
    step = next(size * power for size in (1, 2, 5, 10) if size * power >= width)
    cuts = (float(f"{(low // step + n) * step:.15g}") for n in range(1, bins + 1))
    return Attribute(field.name, field.kind, tuple(sorted({c for c in cuts if low < c <= high})))


def evidence_of(rows: Rows, attribute: Attribute) -> Evidence:
    if attribute.ordered:
        return Evidence(attribute, attribute.bin_numbers(rows.numbers(attribute.name)))
    return Evidence(attribute, rows.codes(attribute.name) % attribute.size)


def with_spellings(part: Tree | Bayes, truth_values: Collection[str]) -> Tree | Bayes:
    """The model, knowing these columns' yes and no in each spelling that the gateway reads."""
    attributes, bins = list(part.attributes), [np.arange(a.size) for a in part.attributes]
    for index, attribute in enumerate(part.attributes):
        if attribute.name in truth_values:
            attributes[index] = replace(attribute, categories=(*NO, *YES))
            bins[index] = np.repeat([0, 1, 2], [len(NO), len(YES), 1])
    if isinstance(part, Bayes):
        chances = [table[:, taken] for table, taken in zip(part.chances, bins, strict=True)]
        return Bayes(attributes, part.prior, chances)
    splits = {n: Split(s.attribute, s.left[bins[s.attribute]]) for n, s in part.splits.items()}
    return Tree(attributes, splits, part.leaves)


def grid_edges(field: Field, flag: str, cells: int) -> Floats:
    if field.kind != "number" or not field.bounds:
        raise UsageError(f"{flag} takes a column of numbers with bounds in the policy.")
    return np.array([float(f"{edge:.12g}") for edge in np.linspace(*field.bounds, cells + 1)])


def grid_codes(numbers: Floats, edges: Floats) -> Ints:
    """Each number's cell, or -1 outside the grid."""
    inside = (numbers >= edges[0]) & (numbers <= edges[-1])
    return np.where(inside, np.searchsorted(edges[1:-1], numbers, "right"), -1)
