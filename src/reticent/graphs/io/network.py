"""The network that every graph method works on, and the groups that stand for one in a release."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reticent.core.arrays import Bools, Ints
from reticent.core.errors import InputError
from reticent.core.findings import counted
from reticent.io import arrow
from reticent.io.arrow import Texts
from reticent.io.column import encode
from reticent.io.parsing import is_missing
from reticent.io.spelling.cells import usual_letters
from reticent.io.table import Column, Table

MOST_NODES, MOST_EDGES = 50_000_000, 200_000_000

_LOW_BITS = 2**32 - 1


def pack(first: Ints, second: Ints) -> Ints:
    """One number for each ordered pair, which sorts as the pairs do."""
    return first.astype(np.int64) << 32 | second


def pair_keys(first: Ints, second: Ints) -> Ints:
    """One number for each unordered pair."""
    return pack(np.minimum(first, second), np.maximum(first, second))


def unpack(keys: Ints) -> tuple[Ints, Ints]:
    return (keys >> 32).astype(np.int32), (keys & _LOW_BITS).astype(np.int32)


def tally(keys: Ints) -> tuple[Ints, Ints]:
    """The distinct numbers in order, and how often each occurs."""
    return np.unique(keys, return_counts=True)


def is_among(keys: Ints, ordered: Ints) -> Bools:
    if not len(ordered):
        return np.zeros(len(keys), bool)
    return np.asarray(ordered.take(np.searchsorted(ordered, keys), mode="clip") == keys)


@dataclass(frozen=True, eq=False)
class Network:
    """An undirected graph on the nodes 0 to ``size`` - 1, with no loops and no repeats."""

    size: int
    #: The edges' ``pair_keys``, in order.
    keys: Ints
    #: The nodes' names, in order. Without them, the numbers are the names.
    names: Texts | None = None
    #: One row a node.
    attributes: Table | None = None
    #: What the reader decided that the user should know.
    notes: Sequence[str] = ()

    @classmethod
    def from_pairs(cls, size: int, first: Ints, second: Ints) -> "Network":
        return cls(size, tally(pair_keys(first, second)[first != second])[0])

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def ends(self) -> tuple[Ints, Ints]:
        return unpack(self.keys)

    @cached_property
    def degrees(self) -> Ints:
        low, high = self.ends
        return np.bincount(low, minlength=self.size) + np.bincount(high, minlength=self.size)

    @cached_property
    def lists(self) -> tuple[Ints, Ints]:
        """Where each node's neighbours start, and all the neighbours, in order."""
        low, high = self.ends
        both = np.concatenate([self.keys, pack(high, low)])
        both.sort()
        return np.append(0, np.cumsum(self.degrees)), both.astype(np.int32)

    def neighbours(self, node: int) -> Ints:
        starts, neighbours = self.lists
        return neighbours[starts[node] : starts[node + 1]]

    def has(self, first: Ints, second: Ints) -> Bools:
        return is_among(pair_keys(first, second), self.keys)

    @property
    def labels(self) -> Texts:
        if self.names is None:
            return arrow.from_numpy(np.arange(self.size)).cast(arrow.TEXT)
        return self.names

    def renumbered(self, numbers: Ints) -> "Network":
        """The bare graph under new numbers, less the nodes whose number is -1."""
        first, second = (numbers.astype(np.int32)[end] for end in self.ends)
        keys = pair_keys(first, second)
        keys = keys[keys >= 0]
        keys.sort()
        return Network(int(numbers.max(initial=-1)) + 1, keys)


def from_columns(first: Column, second: Column, source: str, *, as_is: bool) -> Network:
    """The network of rows that each name two nodes, numbered in the order of their names."""
    if len(first) > MOST_EDGES:
        raise InputError(f"{source} is past the limit of {MOST_EDGES:,} edges.")
    names, codes = encode(pa.concat_arrays([first.stock, second.stock]), None)
    if not as_is:
        names, codes = encode(usual_names(names), codes)
        _refuse_two_spellings(names, source)
    tails, heads = (
        column.for_rows(part)
        for column, part in zip((first, second), np.split(codes, [len(first.stock)]), strict=True)
    )
    blank = arrow.lengths(names) == 0 if as_is else is_missing(names)
    partial = blank[tails] | blank[heads]
    loops = (tails == heads) & ~partial
    tails, heads = tails[~partial], heads[~partial]
    network = Network.from_pairs(len(names), tails, heads)
    linked = network.degrees > 0
    skipped = {
        "Skipped {} with a missing name.": (partial.sum(), "row"),
        "Dropped {}.": (loops.sum(), "loop"),
        "Merged {} that repeated or reversed another.": (
            len(tails) - loops.sum() - len(network),
            "edge",
        ),
        "Left out {} with no edge.": ((~linked & ~blank).sum(), "node"),
    }
    notes = [text.format(counted(int(n), noun)) for text, (n, noun) in skipped.items() if n]
    if not len(network):
        raise InputError(f"{source} holds no edge between two different, named nodes.")
    if not linked.all():
        network = network.renumbered(np.where(linked, np.cumsum(linked) - 1, -1))
    return replace(network, names=arrow.select(names, linked), notes=notes)


def usual_names(names: Texts) -> Texts:
    """Names that look the same are the same. And a frame with a blank writes 7 as 7.0."""
    return pc.replace_substring_regex(usual_letters(names), r"^(\d+)\.0$", r"\1")


def _refuse_two_spellings(names: Texts, source: str) -> None:
    """One person under two names would count twice towards k."""
    lowered = pc.utf8_lower(pc.utf8_rtrim(names, "."))
    if twice := len(names) - pc.count_distinct(lowered).as_py():
        raise InputError(
            f"{source} has {counted(twice, 'name')} that only letter case or a full stop sets "
            "apart from another. Spell each person one way, or pass ``read cells=as-is`` if they "
            "are different people."
        )


@dataclass(frozen=True, eq=False)
class Groups:
    """A network told by groups: their sizes, and the edge counts within and between them."""

    members: Ints
    #: The ``pair_keys`` of the pairs of groups that have edges, in order, and how many each has.
    keys: Ints
    counts: Ints
    #: For each attribute: groups, values, and how many of the group's members hold the value.
    attributes: Mapping[str, tuple[Ints, Column, Ints]] = field(default_factory=dict)
    #: The original's mean clustering, where the steward chose to publish it.
    clustering: float | None = None

    @classmethod
    def of(cls, network: Network, group: Ints) -> "Groups":
        """The true counts, given each node's group."""
        first, second = network.ends
        return cls(np.bincount(group), *tally(pair_keys(group[first], group[second])))

    @property
    def pairs(self) -> Ints:
        """How many edges each block has room for."""
        first, second = unpack(self.keys)
        rows, columns = self.members[first], self.members[second]
        return np.where(first == second, rows * (rows - 1) // 2, rows * columns)

    @property
    def of_node(self) -> Ints:
        """Each node's group, where nodes are numbered group by group."""
        return np.repeat(np.arange(len(self.members), dtype=np.int32), self.members)
