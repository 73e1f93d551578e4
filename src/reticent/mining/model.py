"""A trained classifier and its file.

The file holds conditions and rounded shares: no row, no count, and no cut that is not used.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from reticent.core.arrays import Floats
from reticent.core.stored import StoredFormat
from reticent.mining.attributes import Attribute, Evidence
from reticent.mining.bayes import Bayes, bayes_shares, normalized
from reticent.mining.rows import tree_shares
from reticent.mining.tree import MAX_DEPTH, Split, Tree

MODEL = StoredFormat("model", 1)

Json = dict[str, Any]


@dataclass(frozen=True)
class Model:
    """One classifier, or several on different columns, which count as independent witnesses."""

    target: str
    classes: Sequence[str]
    parts: Sequence[Tree | Bayes]
    #: The classes' shares, which combining several parts needs.
    prior: Floats | None = None
    #: How it was learned and what protects it, in words that are safe to share.
    about: Mapping[str, Any] = field(default_factory=dict)

    def shares(self, read: Callable[[Attribute], Evidence], rows: int) -> Floats:
        """Each row's chance of each class. ``read`` puts the rows into an attribute's bins."""
        votes = []
        for part in self.parts:
            evidence = [read(attribute) for attribute in part.attributes]
            if isinstance(part, Tree):
                votes.append(tree_shares(part, evidence, rows))
            else:
                votes.append(bayes_shares(part, evidence, rows))
        if len(votes) == 1:
            return votes[0]
        repeats = 0 if self.prior is None else (len(votes) - 1) * np.log(self.prior + 1e-9)
        return normalized(np.log(np.array(votes) + 1e-3).sum(0) - repeats)

    def as_saved(self) -> "Model":
        """The model as its file gives it back: rounded, and with only the columns that it uses."""
        return classifier_from_json(self.to_json())

    def write(self, path: Path) -> None:
        MODEL.write(path, self.to_json())

    def to_json(self) -> Json:
        return {
            "target": self.target,
            "classes": list(self.classes),
            "about": dict(self.about),
            "prior": None if self.prior is None else _rounded(self.prior),
            "parts": [
                {"tree": _node_to_json(part, 1)} if isinstance(part, Tree) else _bayes_to_json(part)
                for part in self.parts
            ],
        }


def classifier_from_json(content: Json) -> Model:
    classes = [str(name) for name in content["classes"]]
    parts = [
        _tree_from_json(part["tree"], len(classes))
        if "tree" in part
        else _bayes_from_json(part["bayes"], len(classes))
        for part in content["parts"]
    ]
    if not parts or not classes:
        raise ValueError
    prior = None if content["prior"] is None else _shares(content["prior"], len(classes))
    return Model(str(content["target"]), classes, parts, prior, dict(content["about"]))


def _rounded(shares: Floats) -> list[float]:
    return [float(f"{share:.3g}") for share in shares.tolist()]


def _shares(values: Any, *shape: int) -> Floats:
    shares = np.array(values, float)
    if shares.shape != shape or not ((shares >= 0) & (shares <= 1)).all():
        raise ValueError
    return shares


def condition(attribute: Attribute, split: Split) -> Json:
    """A split as the file holds it. ``rest`` is the side for missing or unlisted values."""
    rest = bool(split.left[-1])
    found: Json = {"column": attribute.name, "kind": attribute.kind}
    if attribute.ordered:
        bins = int(split.left[:-1].sum())
        if 0 < bins <= len(attribute.cuts):
            found["below"] = attribute.cuts[bins - 1]
    else:
        sides = zip(attribute.categories, split.left[:-1], strict=True)
        found["except"] = [category for category, left in sides if left != rest]
    return found | {"rest": "left" if rest else "right"}


def _node_to_json(tree: Tree, number: int) -> Json:
    if number in tree.leaves:
        weights = np.maximum(tree.leaves[number], 0) + 1e-12
        shares = np.round(weights / weights.sum(), 2)
        # Rounding must not hand the leaf to another class.
        if shares.argmax() != weights.argmax():
            shares[weights.argmax()] = round(shares.max() + 0.01, 2)
        return {"shares": shares.tolist()}
    split = tree.splits[number]
    return condition(tree.attributes[split.attribute], split) | {
        "left": _node_to_json(tree, 2 * number),
        "right": _node_to_json(tree, 2 * number + 1),
    }


def _tree_from_json(root: Json, classes: int) -> Tree:
    tests: dict[int, Json] = {}
    by_column: dict[str, list[Json]] = {}
    leaves, pending = {}, [(1, root)]
    while pending:
        number, node = pending.pop()
        if number.bit_length() > MAX_DEPTH + 1:
            raise ValueError
        if "shares" in node:
            leaves[number] = _shares(node["shares"], classes)
        else:
            tests[number] = node
            by_column.setdefault(node["column"], []).append(node)
            pending += [(2 * number + 1, node["right"]), (2 * number, node["left"])]
    attributes = [
        _attribute(
            nodes[0],
            sorted({node["below"] for node in nodes if "below" in node}),
            sorted({category for node in nodes for category in node.get("except", ())}),
        )
        for nodes in by_column.values()
    ]
    index = {name: place for place, name in enumerate(by_column)}
    splits = {n: _split(attributes, index[node["column"]], node) for n, node in tests.items()}
    return Tree(attributes, splits, leaves)


def _split(attributes: Sequence[Attribute], index: int, node: Json) -> Split:
    attribute, rest = attributes[index], {"left": True, "right": False}[node["rest"]]
    if not attribute.ordered:
        left = np.isin(np.array(attribute.categories, str), node["except"]) != rest
    elif "below" in node:
        left = np.array([*attribute.cuts, math.inf]) <= node["below"]
    else:
        left = np.full(attribute.size - 1, not rest)
    return Split(index, np.append(left, rest))


def _attribute(node: Json, cuts: Sequence[float], categories: Sequence[str]) -> Attribute:
    if node["kind"] not in ("number", "date", "text") or not np.isfinite(cuts).all():
        raise ValueError
    if node["kind"] == "date" and np.abs(cuts).max(initial=0) > 1e9:
        raise ValueError
    return Attribute(str(node["column"]), node["kind"], tuple(cuts), tuple(map(str, categories)))


def _bayes_to_json(model: Bayes) -> Json:
    columns = [
        {"column": attribute.name, "kind": attribute.kind}
        | ({"cuts": attribute.cuts} if attribute.ordered else {"categories": attribute.categories})
        | {"chances": [_rounded(row) for row in chances]}
        for attribute, chances in zip(model.attributes, model.chances, strict=True)
    ]
    return {"bayes": {"prior": _rounded(model.prior), "columns": columns}}


def _bayes_from_json(content: Json, classes: int) -> Bayes:
    columns = content["columns"]
    attributes = [
        _attribute(c, sorted(c.get("cuts", ())), c.get("categories", ())) for c in columns
    ]
    chances = [
        _shares(column["chances"], classes, attribute.size)
        for column, attribute in zip(columns, attributes, strict=True)
    ]
    return Bayes(attributes, _shares(content["prior"], classes), chances)
