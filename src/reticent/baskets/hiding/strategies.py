"""The classic ways to hide one secret: each only chooses a victim, and an order of baskets."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from reticent.baskets.hiding.editor import Editor
from reticent.baskets.hiding.problem import Goal
from reticent.baskets.hiding.secrets import Secret
from reticent.core.arrays import Array, Ints
from reticent.core.errors import GuaranteeError

#: Given the baskets that hold a goal: the victim in each or in all, and a rank for each, low first.
Chooser = Callable[[Editor, Goal, Ints], tuple[Ints | int, Array]]
Strategy = Callable[[Editor, Secret], None]


def _remove(editor: Editor, goal: Goal, choose: Chooser) -> None:
    rows = np.flatnonzero(editor.holding(goal.items))
    victims, ranks = choose(editor, goal, rows)
    first = np.lexsort([editor.sizes[rows], ranks])[: goal.need]
    chosen = np.broadcast_to(victims, len(rows))[first]
    for victim in goal.victims:
        editor.put(rows[first[chosen == victim]], victim, held=False)


def _removing(choose: Chooser) -> Strategy:
    return lambda editor, secret: _remove(editor, editor.goal(secret), choose)


def _sanit(editor: Editor, goal: Goal, rows: Ints) -> tuple[int, Array]:
    """Step down to the best-supported subset until one item is left. Short baskets first."""
    items: Sequence[int] = goal.victims
    while len(items) > 1:
        items = max(([i for i in items if i != gone] for gone in items), key=editor.count)
    return items[0], editor.sizes[rows]


def _iga(editor: Editor, goal: Goal, rows: Ints) -> tuple[int, Array]:
    """The item that groups the most secrets, or else the rarer. Baskets with most secrets first."""

    def grouping(item: int) -> tuple[int, int]:
        return sum(item in secret.items for secret in editor.secrets), -editor.count([item])

    return max(goal.victims, key=grouping), -editor.conflicts(rows)


def _micf(editor: Editor, goal: Goal, rows: Ints) -> tuple[Ints, Array]:
    """In each basket, the item in most of its secrets. Greatest conflict for its length first."""
    conflicts = np.array([editor.conflicts(rows, [victim]) for victim in goal.victims])
    victims = np.array(goal.victims)[conflicts.argmax(axis=0)]
    return victims, -conflicts.max(axis=0) / editor.sizes[rows]


def _sensitivity(editor: Editor, goal: Goal, rows: Ints) -> tuple[int, Array]:
    """The item that occurs in secrets most often. Baskets with most items of secrets first."""

    def degree(item: int) -> int:
        return sum(editor.count(secret.items) for secret in editor.secrets if item in secret.items)

    sensitive = editor.how_many(rows, editor.items.tolist())
    return max(goal.victims, key=degree), -sensitive / editor.sizes[rows]


def _commonest(editor: Editor, goal: Goal, rows: Ints) -> tuple[int, Array]:
    return max(goal.victims, key=lambda item: editor.count([item])), editor.sizes[rows]


def _lower_consequent(editor: Editor, secret: Secret) -> None:
    _remove(editor, Goal(secret.items, secret.consequent, min(editor.excess(secret))), _commonest)


def _lower_rule(editor: Editor, secret: Secret) -> None:
    _remove(editor, Goal(secret.items, secret.items, editor.excess(secret)[0]), _commonest)


def _raise_antecedent(editor: Editor, secret: Secret) -> None:
    """Complete the antecedent in baskets that lack the consequent, those nearest to it first."""
    rows = np.flatnonzero(~editor.holding(secret.antecedent) & ~editor.holding(secret.consequent))
    line = editor.line(secret)
    wanted = math.floor(editor.count(secret.items) / line) + 1 if line else math.inf
    if (need := wanted - editor.count(secret.antecedent)) > len(rows):
        raise GuaranteeError(
            f"Too few baskets lack the consequent of the rule on line {secret.line} for "
            "raise-antecedent to hide it. Use the default method."
        )
    held = editor.how_many(rows, secret.antecedent)
    for item in secret.antecedent:
        editor.put(rows[np.argsort(-held, kind="stable")[: int(need)]], item, held=True)


STRATEGIES: dict[str, Strategy] = {
    "sanit": _removing(_sanit),
    "iga": _removing(_iga),
    "micf": _removing(_micf),
    "sensitivity": _removing(_sensitivity),
    "raise-antecedent": _raise_antecedent,
    "lower-consequent": _lower_consequent,
    "lower-rule": _lower_rule,
}
FOR_RULES_ONLY = ("raise-antecedent", "lower-consequent")
