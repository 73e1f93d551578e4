"""Every mask: its options, what is checked of it, how it is attacked, and where it falls short."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from reticent.core.findings import Attack
from reticent.io.table import Column, Kind, Table
from reticent.tables.masks import aggregate, attacks, downgrade, guided, simple, verify
from reticent.tables.masks.job import Job

Method = Callable[[Job], list[Column]]
#: The options that a manifest has under another name.
STORED_AS = {"jitter": "noise"}


@dataclass(frozen=True)
class Undoing:
    knows: str
    apply: Callable[[Job, Table], list[Column]]


@dataclass(frozen=True)
class Mask:
    apply: Method
    #: What a masked column holds afterwards.
    effect: str
    weaknesses: Sequence[str]
    #: The options that the mask takes, with their defaults. A function gets the column count.
    options: Mapping[str, Any] = field(default_factory=dict)
    _: KW_ONLY
    kinds: Sequence[Kind] = ("number", "date", "text")
    #: Whether it makes new numbers from several rows, which flags and codes must not become.
    averages: bool = False
    #: Whether, with these options, the masked columns become k-anonymous.
    anonymizes: Callable[[Mapping[str, Any]], bool] = lambda _: False
    check: Callable[[Job, Table], str] | None = None
    attack: Callable[[Job, Table], Attack | None] | None = None
    undoing: Undoing | None = None


def _compiled(name: str) -> Method:
    """A method whose module loads Numba, which the other masks should not wait for."""
    return lambda job: list(getattr(importlib.import_module(f"{__package__}.{name}"), name)(job))


_REAL_VALUES = "Every released value is someone's true one, the extremes included."
_TREE = {"k": 10, "depth": 12}

MASKS = {
    "microaggregate": Mask(
        aggregate.microaggregate,
        "its group's mean, or commonest value",
        [
            "Where a group's members are alike, or one far outweighs the rest, its mean is close "
            "to the truth. Members who pool their values can work out the last one's."
        ],
        {"k": 3, "group": None, "person": None},
        averages=True,
        anonymizes=lambda _: True,
    ),
    "condense": Mask(
        aggregate.condense,
        "drawn afresh, keeping its group's statistics",
        [
            "Unless k is well above the number of columns, a group's covariance lets whoever "
            "knows most of a person's values work out the rest.",
            "A far outlier shows in its group's spread.",
        ],
        {"k": lambda columns: max(10, 2 * columns), "person": None},
        averages=True,
        attack=attacks.copied_rows,
    ),
    "rank-swap": Mask(
        _compiled("rank_swap"),
        "swapped with a value of nearby rank",
        [_REAL_VALUES, "Each further column narrows down which row is a person's."],
        {"p": "5%"},
        check=verify.ranks_near,
        attack=attacks.rank_windows,
    ),
    "approximate-swap": Mask(
        _compiled("count_swap"),
        "shuffled, keeping the counts of values and, nearly, of pairs",
        [_REAL_VALUES, "The pair counts of a rare value give the rest of its row away."],
        check=verify.counts_near,
        attack=attacks.copied_rows,
    ),
    "class-swap": Mask(
        guided.class_swap,
        "shuffled within the leaves of a tree",
        ["The tree still tells a person's likely class, and a pure leaf tells it for certain."],
        _TREE,
        check=verify.leaves_kept,
        attack=attacks.induced_tree,
    ),
    "tree-noise": Mask(
        guided.tree_noise,
        "noisy, or for categories shuffled, within its leaf of a tree",
        ["Each row stays in its leaf, and a narrow leaf leaves little room for noise."],
        {**_TREE, "target": None, "jitter": "50%"},
        averages=True,
        check=verify.leaves_kept,
    ),
    "downgrade": Mask(
        downgrade.downgrade,
        "blank where it told too much, and otherwise unchanged",
        [
            "Cells that are not blank are true, and which are blank depends on the data.",
            "Another classifier, or outside knowledge, may infer what these could not.",
        ],
        {"target": None, "margin": "5%", "k": 3, "person": None, "blank": "cells"},
        anonymizes=lambda options: "k" in options,
        attack=attacks.another_classifier,
    ),
    "shift": Mask(
        simple.shift,
        "moved by one secret amount",
        ["One known value, or the column's mean, undoes it."],
        {"by": None},
        kinds=("number", "date"),
        undoing=Undoing("Each column's mean", simple.unshift),
    ),
    "recode": Mask(
        simple.recode,
        "a random label for each category",
        ["How common each category is gives its label away."],
        kinds=("text",),
        undoing=Undoing("How common each category is", simple.match_frequencies),
    ),
    "resample": Mask(
        simple.resample,
        "the value of a random row",
        [_REAL_VALUES],
        attack=attacks.copied_rows,
    ),
    "row-mean": Mask(
        simple.row_mean,
        "the mean of its row's released numbers",
        ["With the row's other numbers, the mean gives the masked one back."],
        kinds=("number",),
        undoing=Undoing("Each column's mean and variance", simple.solve_row_mean),
    ),
    "discretize": Mask(
        simple.discretize,
        "the middle of its band",
        ["A rare band, or a rare combination of bands, still singles a person out."],
        {"bins": 10},
        kinds=("number", "date"),
        attack=attacks.singled_out,
    ),
}
