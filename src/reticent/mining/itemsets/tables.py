"""Itemsets and rules as tables, and as the frames that mlxtend's users know."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from reticent.core.arrays import Array, Floats, Ints
from reticent.io import arrow
from reticent.io.baskets.sets import Sets
from reticent.io.column import spell_numbers
from reticent.io.table import Column, Table
from reticent.mining.itemsets.patterns import Itemsets
from reticent.mining.itemsets.rules import Rules
from reticent.privacy.cells import value_cell


def sets_column(name: str, sets: Sets, items: Sequence[str], rows: Ints) -> Column:
    """Some of the sets, none of them empty, each as ``{a|b}``."""
    names, used = [""] * len(items), np.zeros(len(items), bool)
    used[sets.codes] = True
    for code in np.flatnonzero(used).tolist():
        names[code] = value_cell(items[code])
    # Each item is spelled with the marks around it, so that a set is a run of the members' bytes.
    spellings = [a + name + b for b in "|}" for a in ("", "{") for name in names]
    picks = sets.codes.copy()
    picks[sets.starts[:-1]] += len(items)
    picks[sets.starts[1:] - 1] += 2 * len(items)
    data, starts = arrow.utf8_of(arrow.from_list(spellings).take(arrow.from_numpy(picks)))
    buffers = [None, pa.py_buffer(starts[sets.starts]), pa.py_buffer(data)]
    cells = pa.Array.from_buffers(arrow.TEXT, len(sets), buffers)
    return Column(name, cells.take(arrow.from_numpy(rows)), None)


def rule_figures(itemsets: Itemsets, rules: Rules, total: int) -> dict[str, Array]:
    counts = itemsets.counts[rules.whole]
    # Estimated counts can put a whole above its part.
    confidence: Floats = np.minimum(counts / itemsets.counts[rules.antecedent], 1)
    lift = confidence * total / itemsets.counts[rules.consequent]
    return {"count": counts, "support": counts / total, "confidence": confidence, "lift": lift}


def itemsets_table(
    sets: Sets, items: Sequence[str], figures: Mapping[str, Array], order: Ints
) -> Table:
    """The sets that ``order`` picks, beside their figures."""
    return Table([sets_column("items", sets, items, order), *_columns(figures, order)])


def rules_table(
    sets: Sets, items: Sequence[str], rules: Rules, figures: Mapping[str, Array], order: Ints
) -> Table:
    antecedents = sets_column("antecedent", sets, items, rules.antecedent[order])
    consequents = sets_column("consequent", sets, items, rules.consequent[order])
    return Table([antecedents, consequents, *_columns(figures, order)])


def _columns(figures: Mapping[str, Array], order: Ints) -> list[Column]:
    return [Column(name, spell_numbers(values[order]), None) for name, values in figures.items()]


def mlxtend_columns(
    itemsets: Itemsets, items: Sequence[str], rules: Rules | None, total: int, order: Ints
) -> dict[str, Any]:
    """The columns of mlxtend's ``fpgrowth``, or with rules of its ``association_rules``."""
    members = np.fromiter(map(frozenset, itemsets.sets.lists(items)), object, len(itemsets))
    support = itemsets.counts / total
    if rules is None:
        return {"support": support[order], "itemsets": members[order]}
    rules = rules.take(order)
    figures = rule_figures(itemsets, rules, total)
    left, right = support[rules.antecedent], support[rules.consequent]
    doubt = 1 - figures["confidence"]
    return {
        "antecedents": members[rules.antecedent],
        "consequents": members[rules.consequent],
        "antecedent support": left,
        "consequent support": right,
        **{name: figures[name] for name in ("support", "confidence", "lift")},
        "leverage": figures["support"] - left * right,
        "conviction": np.divide(1 - right, doubt, np.full(len(rules), np.inf), where=doubt > 0),
    }
