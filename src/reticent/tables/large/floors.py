"""Whether a table's combinations fit in memory, and for ``global``, from which levels on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from reticent.core.arrays import Floats, Words
from reticent.core.entropy import entropy
from reticent.engine.hashing import hash_rows, part_of, within
from reticent.engine.pieces import Piece
from reticent.engine.table import LargeTable, merging, unlisted
from reticent.io.table import Column
from reticent.privacy.hierarchy import Hierarchy
from reticent.privacy.models import Model, least_people
from reticent.tables.generalize.treatment import PERSON, Treatment, person_column

Levels = dict[str, int]
#: So many hashes are expected of a table that just fits, which tells that within a few percent.
_WITNESSES = 4096
#: Pools for each of k. A group of k people is then counted about 3% short.
_POOLS = 16


def first_to_fit(
    table: LargeTable, trees: Mapping[str, Hierarchy], chain: Sequence[Levels], most: int
) -> Levels | None:
    """The first levels at which the table has at most so many distinct rows, in one pass."""
    if len(table) <= most:
        return chain[0]
    others, draws = [name for name in table.names if name not in trees], np.random.default_rng(0)
    marks = {
        name: draws.integers(0, 2**64, tree.root + 1, np.uint64)[tree.paths[:, tree.leaf_of_value]]
        for name, tree in trees.items()
    }
    share = min(_WITNESSES / most, 1)

    def witnesses(piece: Piece) -> list[Words]:
        hashes, found, before = hash_rows(piece.table(others), len(piece)), [], Levels()
        codes = {name: piece.codes(name).astype(np.intp) for name in trees}
        for levels in chain:
            for name in (name for name in trees if levels[name] != before.get(name)):
                old = marks[name][before[name]] if before else 0
                hashes += (marks[name][levels[name]] - old)[codes[name]]
            found.append(np.unique(hashes[within(hashes, share)]))
            before = levels
        return found

    seen = [np.zeros(0, np.uint64)] * len(chain)
    for found in table.gather(witnesses):
        seen = [np.union1d(*pair)[: 2 * _WITNESSES] for pair in zip(seen, found, strict=True)]
    fitting = (
        levels for levels, hashes in zip(chain, seen, strict=True) if len(hashes) <= share * most
    )
    return next(fitting, None)


def rising(table: LargeTable, trees: Mapping[str, Hierarchy], treatment: Treatment) -> list[Levels]:
    """From the finest levels to the top. Each step merges the most rows for what it loses."""
    curves = {name: _curves(table[name], tree) for name, tree in trees.items()}
    earlier = treatment.levels if set(treatment.levels) >= set(trees) else {}
    levels = {name: min(earlier.get(name, 0), tree.height - 1) for name, tree in trees.items()}
    chain = [dict.fromkeys(trees, 0), levels]

    def price(name: str) -> float:
        loss, spread = (curve[levels[name] :] - curve[levels[name]] for curve in curves[name])
        return treatment.weights.get(name, 1.0) * float((loss[1:] / (1e-9 - spread[1:])).min())

    while lower := [name for name, tree in trees.items() if levels[name] < tree.height - 1]:
        name = min(lower, key=price)
        chain.append(levels := {**levels, name: levels[name] + 1})
    return chain


def _curves(column: Column, tree: Hierarchy) -> tuple[Floats, Floats]:
    """For each level, the loss as the search scores it, and the entropy of the nodes."""
    shares, nodes = column.counts / column.total, tree.paths[:, tree.leaf_of_value]
    held = (np.bincount(level - level.min(), shares) for level in nodes)
    return np.log1p(tree.loss[nodes] @ shares), np.array([*map(entropy, held)])


def at_floors(table: LargeTable, trees: Mapping[str, Hierarchy], floors: Levels) -> LargeTable:
    """Each value replaced by the first one under the same node."""
    for name, tree in trees.items():
        table = table.with_list(merging(table[name], tree.paths[floors[name], tree.leaf_of_value]))
    return table


def in_pools(table: LargeTable, treatment: Treatment) -> LargeTable | None:
    """With people dealt to a few pools, each of which the search takes for one person.

    A group has at least as many people as pools, so k and distinct l still hold. None where a
    model weighs people, or where a person's rows must stay together.
    """
    models = treatment.models
    counting = all(model.counts_only for model in models)
    if treatment.linked or not (counting and person_column(table)):
        return None
    pools = _POOLS * least_people(models)
    listed = Column.from_numbers(PERSON, np.arange(pools, dtype=float)).coded
    return table.adding(
        listed.weighted(np.ones(pools, np.int64)),
        [PERSON],
        lambda piece: part_of(hash_rows(piece.table(), len(piece), salt=2), pools),
    )


def in_bands(table: LargeTable, models: Sequence[Model]) -> tuple[LargeTable, list[Model]]:
    """Numbers that only count by bands, as the bands' numbers. ``global`` finds the same."""
    models = list(models)
    for name in table.names:
        own = [model for model in models if name in model.columns]
        bands = {model.band_width for model in own}
        if len(bands) == 1 and (band := bands.pop()):

            def banded(piece: Piece, name: str = name, band: float = band) -> Column:
                return Column.from_numbers(name, np.floor(piece.column(name).numbers / band))

            table = table.adding(unlisted(name), [name], banded)
            models = [replace(m, band=1.0) if m in own else m for m in models]  # type: ignore[call-arg]
    return table, models
