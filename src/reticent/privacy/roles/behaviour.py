"""How the other columns behave among the rows that share a code.

Within one person, sex and birth date stay the same, and no year or visit comes twice. Within a
household, a school or a measurement that coincides, they do as chance has it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reticent.core.arrays import Bools, Ints
from reticent.io import arrow
from reticent.io.table import Column, Table, group_codes

#: For each column that is tried, so many of its repeating values are followed, in so many rows.
_CODES, _ROWS = 400, 4000
#: A pattern counts once chance alone would have broken it so many times.
_CHANCES = 6
#: Agreement beyond chance, as Cohen's kappa. Real files have typing errors, so constant is not 1.
_CONSTANT, _VARYING = 0.93, 0.6
#: The rank correlation from which one number only restates another.
_RESTATES = 0.95


@dataclass
class Behaviour:
    """The other columns, by what they do within a code, where they have enough to show."""

    constant: list[str] = field(default_factory=list)
    varying: list[str] = field(default_factory=list)
    #: Those whose values never come twice within a code, as the waves of a panel do not.
    occasions: list[str] = field(default_factory=list)


#: For each column that is tried: which of some texts are followed, and in what share of their rows.
Followed = Mapping[str, tuple[Callable[[arrow.Texts], Bools], float]]
#: For each column that is tried, every column's cells in some rows.
Picked = dict[str, list[arrow.Texts]]


def sample_repeats(table: Table, names: Sequence[str]) -> dict[str, Table]:
    """For each of these columns, the rows that hold some of its repeating values. One pass."""
    wanted = {name: some_repeating(table[name]) for name in names}
    followed = {name: (partial(_among, texts), rate) for name, (texts, rate) in wanted.items()}
    parts = list(table.each_part(partial(pick_repeats, followed))) if names else []
    return joined_repeats(parts, table.names)


def _among(wanted: arrow.Texts, texts: arrow.Texts) -> Bools:
    return arrow.to_numpy(pc.is_in(texts, wanted))


def pick_repeats(followed: Followed, part: Table) -> Picked:
    picked = {}
    for name, (is_followed, rate) in followed.items():
        rows = np.flatnonzero(part[name].for_rows(is_followed(part[name].stock)))
        rows = rows[np.random.default_rng(0).random(len(rows)) < rate]
        picked[name] = [column.take(rows).cells() for column in part.columns]
    return picked


def joined_repeats(parts: Sequence[Picked], columns: Sequence[str]) -> dict[str, Table]:
    return {
        name: Table(
            [
                Column(other, pa.concat_arrays([part[name][at] for part in parts]), None).coded
                for at, other in enumerate(columns)
            ]
        )
        for name in (parts[0] if parts else ())
    }


def some_repeating(column: Column) -> tuple[arrow.Texts, float]:
    """Values to follow, and the share of their rows to take where even a few have too many."""
    counts = column.counts
    repeating = np.random.default_rng(0).permutation(np.flatnonzero((counts > 1) & ~column.missing))
    fitting = int(np.searchsorted(np.cumsum(counts[repeating]), _ROWS))
    chosen = repeating[: min(max(fitting, _CODES // 10), _CODES)]
    return column.dictionary.take(arrow.from_numpy(chosen)), _ROWS / max(counts[chosen].sum(), 1)


def behaviour_within(sample: Table, key: Sequence[str], *, few_codes: bool = False) -> Behaviour:
    """With ``few_codes``, a pattern counts however few different codes show it."""
    groups, _ = group_codes([sample[name].codes for name in key], len(sample))
    found = Behaviour()
    for column in sample.columns:
        if column.name not in key:
            known = ~column.missing[column.codes]
            _classify(found, column.name, groups[known], column.codes[known], few_codes)
    return found


def _classify(found: Behaviour, name: str, groups: Ints, values: Ints, few_codes: bool) -> None:
    sizes = np.bincount(groups)[groups]
    groups, values, others = groups[sizes > 1], values[sizes > 1], sizes[sizes > 1] - 1
    if not len(groups):
        return
    pairs, _ = group_codes([groups, values], len(groups))
    alike = np.bincount(pairs)[pairs] - 1
    counts = np.bincount(values)
    by_chance = float(counts @ (counts - 1)) / (len(values) * (len(values) - 1))
    # The first row of each code is free to hold anything.
    repeats = len(groups) - len(np.unique(groups))
    if repeats * (1 - by_chance) >= _CHANCES:
        kappa = (np.mean(alike / others) - by_chance) / (1 - by_chance)
        # One odd code among many alike is no pattern, so codes must be many as well as rows.
        enough = few_codes or 2 * (len(groups) - repeats) * (1 - by_chance) >= _CHANCES
        if kappa >= _CONSTANT and enough:
            found.constant.append(name)
        elif kappa < _VARYING:
            found.varying.append(name)
    expected = others.sum() / 2 * by_chance
    if expected >= _CHANCES and alike.sum() / 2 <= expected / 20:
        found.occasions.append(name)


def is_recoding(sample: Table, name: str, other: str) -> bool:
    """Whether a constant column only restates a code, as an age group, a logarithm or a chapter."""
    known = ~sample[other].missing[sample[other].codes]
    keys = sample[name].numbers if sample[name].kind == "number" else sample[name].codes
    _, first = np.unique(keys[known], return_index=True)
    in_order = sample[other].codes[known][first]
    kinds = len(np.unique(in_order))
    if sample[other].kind == "number" and kinds > len(in_order) / 2:
        ranks = np.argsort(np.argsort(sample[other].value_numbers[in_order]))
        return bool(abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) > _RESTATES)
    return kinds < len(in_order) and int(np.count_nonzero(np.diff(in_order))) <= kinds


def usual_spread(sample: Table, name: str, other: str) -> float:
    """The mean range of a number among the rows that share a code."""
    numbers, codes = sample[other].numbers, sample[name].codes
    low, high = (np.full(len(sample[name].dictionary), np.nan) for _ in range(2))
    np.fmin.at(low, codes, numbers)
    np.fmax.at(high, codes, numbers)
    spread = (high - low)[~np.isnan(low)]
    return float(spread.mean()) if len(spread) else 0.0
