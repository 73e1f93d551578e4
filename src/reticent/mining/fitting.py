"""From a table and its manifest to a model: each kind of release has its own way to learn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.errors import InputError, UsageError
from reticent.core.manifest import SEEDED, Manifest
from reticent.core.mentions import as_flag, spelled
from reticent.core.options import Names
from reticent.io.table import Column, Table
from reticent.mining.anonymous import anonymous_tree
from reticent.mining.attributes import Attribute, Evidence, Examples, plain_texts
from reticent.mining.bayes import Bayes, learn_bayes
from reticent.mining.model import Model
from reticent.mining.randomized.learners import Method, noisy_bayes, noisy_tree
from reticent.mining.randomized.training import Training, read_training
from reticent.mining.reading import needed_column, read_examples, table_shares
from reticent.mining.rows import DEPTH, MIN_LEAF, RowSource, learn_tree
from reticent.mining.tree import MAX_DEPTH, Tree, grow
from reticent.privacy.noise.fields import release_fields
from reticent.privacy.noise.geometry import Geometry
from reticent.privacy.roles import suggest_role

Kind = Literal["tree", "bayes"]


@dataclass(frozen=True)
class Settings:
    model: Kind = "tree"
    method: Method = "joint"
    depth: int = DEPTH
    min_leaf: int = MIN_LEAF

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            raise UsageError(
                f"method is one of {', '.join(get_args(Method))}; not '{self.method}'."
            )
        if not 1 <= self.depth <= MAX_DEPTH or self.min_leaf < 1:
            raise UsageError(f"depth goes from 1 to {MAX_DEPTH}, and min_leaf from 1 up.")


_DEFAULTS = Settings()


@dataclass(frozen=True)
class FitPlan:
    """What there is to learn from. ``left_out`` are the columns that were not looked at."""

    rows: Examples | Training
    target: str
    about: Mapping[str, Any]
    settings: Settings
    left_out: list[str]
    #: The fewest people whom any part of a tree may describe.
    k: int | None = None
    #: The columns of each projection, where the rows were joined at random.
    projections: Sequence[Sequence[str]] = ()

    def fit(self, rows: Ints | None = None) -> Model:
        data, how = self.rows if rows is None else self.rows.take(rows), self.settings
        part: Tree | Bayes
        if isinstance(data, Examples) and self.projections and how.model == "tree":
            model = projected_trees(data, self.projections, self.target, how.depth, how.min_leaf)
            return replace(model, about=self.about)
        if isinstance(data, Examples) and self.k:
            part = anonymous_tree(data, how.depth, max(self.k, how.min_leaf))
        elif isinstance(data, Examples):
            part = (
                learn_tree(data, how.depth, how.min_leaf)
                if how.model == "tree"
                else learn_bayes(data, how.min_leaf)
            )
        elif how.model == "tree":
            part = noisy_tree(data, how.method, how.depth, how.min_leaf)
        else:
            part = noisy_bayes(data, how.min_leaf)
        return Model(self.target, data.classes, [part], about=self.about)

    def cross_validate(self) -> float | None:
        """On the rows as they were released. None for a single row."""
        count = len(self.rows)
        folds = np.random.default_rng(0).permutation(count) % (
            5 if isinstance(self.rows, Examples) else 3
        )
        predicted = np.empty(count, np.intp)
        evidence = {column.attribute.name: column for column in self.rows.evidence}
        for fold in np.unique(folds).tolist() if count > 1 else ():
            held = np.flatnonzero(folds == fold)

            def read(attribute: Attribute, held: Ints = held) -> Evidence:
                return evidence[attribute.name].take(held).coarsened(attribute)

            predicted[held] = (
                self.fit(np.flatnonzero(folds != fold)).shares(read, len(held)).argmax(1)
            )
        return self.rows.accuracy(predicted) if count > 1 else None


def plan_fit(
    table: Table,
    manifest: Manifest | None,
    target: str,
    settings: Settings = _DEFAULTS,
    columns: Names | None = None,
    weights: str | None = None,
) -> FitPlan:
    target, fields = table.find_one(target, "``target``"), release_fields(manifest, table)
    labels = manifest.labels if manifest else {}
    if manifest and manifest.command == "reweight":
        weights = weights or manifest.parameters.get("weight")
    weights = weights and table.find_one(weights, "``sampling_weight``")
    if fields and weights:
        raise UsageError("``sampling_weight`` does not go with randomized rows.")
    if target not in fields and table[target].missing.any():
        table = table.take(np.flatnonzero(~table[target].missing[table[target].codes]))
    if not len(table):
        raise InputError(f"No row has a value in '{target}', so there is nothing to learn.")
    others = [name for name in table.names if name not in (target, weights)]
    if columns is None:
        protected = {*fields, *labels}
        used = [name for name in others if name in protected or not _identifies(table[name])]
    else:
        used = [name for name in table.find(columns, "``columns``") if name in others]
    chosen = table.select([*used, target])
    rows: Examples | Training
    if fields.keys() & set(chosen.names):
        rows = read_training(chosen, fields, target, settings.min_leaf)
    else:
        mass = _weights(table[weights]) if weights else None
        rows = read_examples(chosen, target, least=settings.min_leaf, labels=labels, weights=mass)
    looked_at = {attribute.name for attribute in rows.attributes}
    left_out = [
        name for name in others if name not in looked_at and (columns is None or name in used)
    ]
    return FitPlan(rows, target, _about(manifest), settings, left_out)


def _identifies(column: Column) -> bool:
    return suggest_role(column).role in ("identifier", "free text")


def _weights(column: Column) -> Floats:
    """Scaled to a mean of 1, so that ``min_leaf`` still speaks of rows."""
    weights = column.numbers
    if column.kind != "number" or not (weights >= 0).all() or not 0 < weights.sum() < np.inf:
        raise InputError(f"Every weight in '{column.name}' must be a number from zero up.")
    return weights / float(weights.mean())


def _about(manifest: Manifest | None) -> dict[str, Any]:
    if manifest is None:
        return {"learned_from": "plain rows"}
    about: dict[str, Any] = {"learned_from": f"a release of {manifest.command} ({manifest.method})"}
    if manifest.guarantee.kind != "none" and manifest.randomness != SEEDED:
        about["guarantee"] = manifest.guarantee.statement
        about["not_covered"] = spelled(list(manifest.guarantee.not_covered), as_flag)
    return about | ({"mapped": True} if _is_mapped(manifest) else {})


def _is_mapped(manifest: Manifest | None) -> bool:
    return bool(
        manifest and manifest.command == "perturb" and manifest.method in get_args(Geometry)
    )


def classify(model: Model, table: Table, manifest: Manifest | None) -> Floats:
    """Each row's chance of each class."""
    if bool(model.about.get("mapped")) != _is_mapped(manifest):
        raise UsageError(
            "A model and the rows that it classifies must both be plain, or both have been "
            "through perturb ``method`` with the same ``key``."
        )
    if release_fields(manifest, table):
        raise UsageError("A model classifies true values, and these rows are randomized.")
    return table_shares(model, table, manifest.labels if manifest else None)


def score(model: Model, table: Table, manifest: Manifest | None) -> float:
    """The share of the rows with a class that the model gets right."""
    column = needed_column(table, model.target)
    known = ~column.missing[column.codes]
    if not known.any():
        raise InputError(f"No test row has a value in '{model.target}'.")
    classes = Attribute("", "text", categories=tuple(model.classes))
    truth = classes.bin_texts(plain_texts(column))[column.codes]
    return float((classify(model, table, manifest).argmax(1) == truth)[known].mean())


def projected_trees(
    examples: Examples, projections: Sequence[Sequence[str]], target: str, depth: int, least: int
) -> Model:
    """A tree for each projection. None is pruned: a lean that decides nothing alone still adds."""
    parts = []
    for names in projections:
        own = [column for column in examples.evidence if column.attribute.name in names]
        parts.append(grow(RowSource(replace(examples, evidence=own), least), depth))
    totals = np.bincount(examples.labels, examples.weights, len(examples.classes))
    return Model(target, examples.classes, parts, totals / totals.sum())
