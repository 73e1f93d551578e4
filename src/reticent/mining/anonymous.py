"""Mine, then anonymize: a tree in which every node, and every test, is about k people or more.

Each person's rows weigh 1 together, so a weight of k is at least k people.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.io.table import Column, Table
from reticent.mining.attributes import Attribute, Examples, plain_texts
from reticent.mining.model import Model, condition
from reticent.mining.rows import RowSource
from reticent.mining.splits import choose_splits
from reticent.mining.tree import Node, Split, Tree, grow, next_level

_ROUNDING = 1e-9


def person_weights(person: Ints) -> Floats:
    return np.asarray(1 / np.bincount(person)[person])


def one_spelling(column: Column) -> Column:
    """Texts that differ only in letter case as one, since a saved model takes them for one."""
    if column.kind != "text":
        return column
    spelled: dict[str, str] = {}
    for code in np.argsort(-np.bincount(column.codes), kind="stable").tolist():
        spelled.setdefault(column.values[code].casefold(), column.values[code])
    values = [spelled[value.casefold()] for value in column.values]
    return Column.from_codes(column.name, values, column.codes)


def anonymous_tree(examples: Examples, depth: int, k: int) -> Tree:
    return grow(_PoolingSource(examples, k), depth).pruned()


class _PoolingSource(RowSource):
    """The side that a category takes tells of its holders' target, so few never choose their own.

    In each node they join the bin for everything else, and if that is small too, the larger side.
    """

    def best_splits(self, level: Sequence[Node]) -> list[Split | None]:
        pooled = list(map(self._pooled, self.attributes, self._counts(level)))
        tables = zip(self.attributes, (counts for counts, _ in pooled), strict=True)
        splits, _ = choose_splits(tables, len(level), self.min_leaf, self.criterion)
        for place, split in enumerate(splits):
            if split:
                few = pooled[split.attribute][1][place]
                splits[place] = replace(split, left=np.where(few, split.left[-1], split.left))
        if any(splits):
            self._enter(next_level(level, splits), self.flow.down(self.evidence, level, splits))
        return splits

    def _pooled(self, attribute: Attribute, counts: Floats) -> tuple[Floats, Bools]:
        few = (counts.sum(1) < self.min_leaf - _ROUNDING) & (not attribute.ordered)
        few[:, -1] = True
        rest = (counts * few[:, None]).sum(2)
        counts = counts * ~few[:, None]
        counts[:, :, -1] = rest * (rest.sum(1, keepdims=True) >= self.min_leaf - _ROUNDING)
        return counts, few


def fewest_described(model: Model, table: Table, person: Ints) -> int:
    """The fewest people in any node, behind any category that a test names, or in any class.

    Raw rows are sent down the conditions that the file holds; nothing of the learner is used.
    Any difference of nodes is a union of leaves, so it holds no fewer.
    """
    [tree] = model.parts
    assert isinstance(tree, Tree)
    used = [model.target, *(attribute.name for attribute in tree.attributes)]
    texts = {name: np.array([t.casefold() for t in plain_texts(table[name])]) for name in used}
    numbers = {name: table[name].numbers for name in used}

    def holders(name: str, values: Sequence[str], rows: Ints) -> Bools:
        return np.isin(texts[name], [v.casefold() for v in values])[table[name].codes[rows]]

    everyone = np.arange(len(table))
    described = [everyone[holders(model.target, [name], everyone)] for name in model.classes]
    fewest, pending = len(table), [(1, everyone)]
    while pending:
        number, rows = pending.pop()
        if split := tree.splits.get(number):
            test = condition(tree.attributes[split.attribute], split)
            name, rest_left = test["column"], test["rest"] == "left"
            if "except" in test:
                described += [rows[holders(name, [value], rows)] for value in test["except"]]
                left = holders(name, test["except"], rows) != rest_left
            else:
                values = numbers[name][rows]
                present = values < test["below"] if "below" in test else not rest_left
                left = np.where(np.isnan(values), rest_left, present)
            pending += [(2 * number, rows[left]), (2 * number + 1, rows[~left])]
        fewest = min(fewest, *(len(np.unique(person[some])) for some in [rows, *described]))
        described = []
    return fewest
