"""Nodes' attributes, published by group and held to the table family's models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.core.errors import InputError, UsageError
from reticent.core.manifest import Manifest
from reticent.core.options import Names
from reticent.core.randomness import Randomness
from reticent.graphs.io import network
from reticent.graphs.io.files import interpreted
from reticent.graphs.regrouping import Test
from reticent.io.table import Column, Table, group_codes
from reticent.privacy.models import KAnonymity, Model, model_from_terms
from reticent.tables import verify
from reticent.tables.commands.anonymize import anonymize
from reticent.tables.generalize.requirements import fit_models, sensitive_models, unreachable

_GROUP = "\0group"


@dataclass(frozen=True)
class Attributes:
    #: One row a node: generalized quasi-identifiers, and sensitive values as they are.
    table: Table
    quasi: Sequence[str]
    sensitive: Sequence[str]
    models: Sequence[Model]
    labels: Mapping[str, Mapping[str, Any]]

    def test(self) -> Test | None:
        if not self.models:
            return None
        whole = _grouped(self.table.select(self.sensitive), np.zeros(len(self.table), np.int32))
        if error := unreachable(whole, self.models):
            raise error

        def passes(group: Ints) -> Bools:
            groups = _grouped(self.table.select(self.sensitive), group)
            found = np.zeros(len(groups), bool)
            passed = np.all([groups.passes(model) for model in self.models], 0)
            found[groups.table[_GROUP].numbers[groups.first].astype(int)] = passed
            return found

        return Test(passes, whole.counts.of_row)

    def by_group(self, groups: network.Groups, group: Ints) -> network.Groups:
        """Each attribute is counted on its own, so no value is tied to another."""
        held = {}
        for column in self.table.columns:
            pair, first = group_codes([group, column.codes], len(group))
            held[column.name] = group[first], column.take(first), np.bincount(pair)
        return replace(groups, attributes=held)

    def promised(self, manifest: Manifest, k: int) -> Manifest:
        guarantee = manifest.guarantee
        said = [f"Every group {model.statement()}." for model in self.models]
        said += [f"At least {k} people share each value of {name}." for name in self.quasi]
        terms = {"quasi": list(self.quasi), "sensitive": list(self.sensitive)}
        guarantee = replace(
            guarantee,
            statement=" ".join([guarantee.statement, *said]),
            not_covered=[*guarantee.not_covered, "What most of a group share is likely of each"],
            terms={**guarantee.terms, **terms, "models": [m.terms() for m in self.models]},
        )
        return replace(manifest, guarantee=guarantee, labels=self.labels)


def choose_attributes(
    table: Table | None,
    quasi: Names | None,
    sensitive: Names | None,
    k: int,
    asked: Mapping[str, Any],
    read: Mapping[str, Any],
    randomness: Randomness,
) -> Attributes:
    """``asked`` holds the options that name models for the sensitive attributes."""
    if table is None:
        raise UsageError("The network has no attributes. Pass them with ``nodes TABLE``.")
    known, secret = table.find(quasi, "``quasi``"), table.find(sensitive, "``sensitive``")
    if both := [name for name in known if name in secret]:
        raise UsageError(f"{both[0]} is in both ``quasi`` and ``sensitive``. Choose one.")
    table = interpreted(table.select([*known, *secret]), read)
    named = [model for name in secret for model in sensitive_models(name, **asked)]
    models = fit_models(named, table, secret, {}, {})
    columns, labels = [], dict[str, Mapping[str, Any]]()
    for name in known:
        # A table's release is shuffled, so each row carries its node along.
        rows = Column.from_numbers(f"{name} row", np.arange(len(table), dtype=float))
        release = anonymize(
            Table([table[name], rows]),
            k=k,
            method="global",
            suppress=0,
            quasi=[name],
            keep=[rows.name],
            seed=int(randomness.integers(2**62, 1)[0]),
        )
        columns.append(release.data[name].take(np.argsort(release.data[rows.name].numbers)))
        labels |= release.manifest.labels
    return Attributes(
        Table([*columns, *table.select(secret).columns]), known, secret, models, labels
    )


def _grouped(table: Table, group: Ints) -> verify.Groups:
    numbers = Column.from_codes(_GROUP, list(map(str, range(int(group.max()) + 1))), group)
    return verify.group_table(Table([numbers, *table.columns]), [_GROUP], table.names)


def attribute_breaches(groups: network.Groups, terms: Mapping[str, Any]) -> list[str]:
    """Check the published counts of values against a manifest's terms."""
    try:
        quasi, k = list(terms.get("quasi", ())), int(terms["k"])
        named = {*quasi, *terms.get("sensitive", ())}
        models = [model_from_terms(model) for model in terms.get("models", ())]
    except (KeyError, TypeError, ValueError):
        raise InputError("The manifest's guarantee is damaged. Get it again.") from None
    if named != set(groups.attributes):
        return ["The release's attributes are not those that its manifest names."]
    found = []
    for name, (holders, values, counts) in groups.attributes.items():
        rows = np.repeat(np.arange(len(counts)), counts)
        table = Table([values.take(rows).renamed(name)])
        own = [model for model in models if name in model.columns]
        found += verify.breaches(_grouped(table, holders[rows]), own)
        if name in quasi and verify.breaches(verify.group_table(table, [name]), [KAnonymity(k)]):
            found.append(f"Fewer than {k} people share some value of {name}.")
    return found
