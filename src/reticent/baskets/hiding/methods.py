"""One loop hides every secret: while any is exposed, let the method edit the baskets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

import numpy as np

from reticent.baskets.hiding import additions
from reticent.baskets.hiding.border import plan_removals
from reticent.baskets.hiding.editor import Editor
from reticent.baskets.hiding.secrets import Secret
from reticent.baskets.hiding.strategies import FOR_RULES_ONLY, STRATEGIES
from reticent.baskets.threshold import Threshold
from reticent.baskets.utility import innocent
from reticent.core.errors import GuaranteeError, UsageError
from reticent.core.randomness import Randomness
from reticent.io.baskets.data import Baskets
from reticent.io.baskets.sets import Sets
from reticent.mining.itemsets.depth_first import mine_baskets

Method = Literal[
    "border", "sanit", "iga", "micf", "sensitivity", "raise-antecedent", "lower-consequent",
    "lower-rule", "block", "replace", "insert-items", "insert-baskets",
]  # fmt: skip

_ADDING = ("raise-antecedent", "replace", "insert-items")
#: Hiding one rule can expose another, so the loop may not settle.
_MOST_ROUNDS = 100


@dataclass(frozen=True)
class Hiding:
    secrets: Sequence[Secret]
    threshold: Threshold
    method: str = "border"
    #: Each secret falls under the threshold by a random share of it, up to this.
    margin: Fraction = Fraction(0)
    #: For insert-items: noisy items for each real one.
    noise: Fraction = Fraction(0)
    #: The longest itemsets that are protected and measured.
    max_length: int | None = None


def hide(baskets: Baskets, job: Hiding, randomness: Randomness) -> Baskets:
    """The edited baskets."""
    _check(baskets, job)
    draws = randomness.uniform(len(job.secrets)).tolist()
    depths = {s: job.margin * Fraction(draw) for s, draw in zip(job.secrets, draws, strict=True)}
    # Shuffled first, so that no method's choice among equals follows the file's order.
    order = randomness.permutation(len(baskets))
    if baskets.layout.kind in ("lines", "columns"):
        # A reader skips a blank line, so an empty basket must not count towards the threshold.
        order = order[baskets.sets.sizes[order] > 0]
    sets = baskets.sets.take(order)
    editor = Editor(sets, depths, job.threshold, emptied_go=job.method != "block")
    if job.method == "insert-baskets":
        sets = Sets.joined([sets, additions.fake_baskets(editor, randomness)])
        editor = Editor(sets, depths, job.threshold, emptied_go=True)
    _edit(editor, job, randomness)

    sets, released = editor.baskets(), editor.released
    if job.method in ("replace", "insert-items"):
        rows = editor.changes(added=False)[0]
        if job.method == "insert-items":
            rows = sets.owners[randomness.chance(job.noise, len(sets.codes))].astype(np.int64)
        sets = sets.changed(added=additions.harmless_items(sets, rows, editor.items, randomness))
    unknown = additions.unknowns(editor, randomness) if job.method == "block" else None
    kept = np.flatnonzero(released)
    if not len(kept):
        raise GuaranteeError("Hiding these secrets leaves no basket. Raise ``support``.")
    edited = replace(baskets, sets=sets, unknown=unknown, notes=())
    return edited.take(kept)


def _check(baskets: Baskets, job: Hiding) -> None:
    if job.method in FOR_RULES_ONLY and (plain := [s for s in job.secrets if not s.consequent]):
        raise UsageError(
            f"{job.method} hides only rules, and line {plain[0].line} of the secrets is an "
            "itemset. Use the default method."
        )
    if job.method in _ADDING and baskets.layout.kind == "columns":
        raise UsageError(
            f"{job.method} adds items, and a cell of an ordinary table holds only one. "
            "Use a method that removes items, such as the default."
        )


def _edit(editor: Editor, job: Hiding, randomness: Randomness) -> None:
    for _ in range(_MOST_ROUNDS):
        if not (exposed := editor.exposed()):
            return
        if job.method not in STRATEGIES:
            _remove_by_border(editor, exposed, job, randomness)
            continue
        for secret in exposed:
            if min(editor.excess(secret)) > 0:
                STRATEGIES[job.method](editor, secret)
    raise GuaranteeError(
        f"With {job.method}, hiding one secret keeps exposing another. Use ``method lower-rule``."
    )


def _remove_by_border(
    editor: Editor, exposed: Sequence[Secret], job: Hiding, randomness: Randomness
) -> None:
    sets, least = editor.baskets(), editor.least
    goals = [editor.goal(secret) for secret in exposed]
    frequent = mine_baskets(sets, least, max_length=job.max_length)
    # What holds a rule that is hidden by its confidence may stay frequent, and is worth keeping.
    doomed = [goal.items for goal in goals if goal.victims == goal.items]
    others = frequent.take(np.flatnonzero(innocent(frequent.sets, doomed)))
    rows, items = plan_removals(
        sets, goals, others.sets, others.counts - least, randomness.generator()
    )
    for item in np.unique(items).tolist():
        editor.put(rows[items == item], item, held=False)
