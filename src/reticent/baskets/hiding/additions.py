"""What some methods add to baskets: fakes, noise, harmless stand-ins, and decoy unknowns."""

import math

import numpy as np

from reticent.baskets.hiding.editor import Editor
from reticent.core.arrays import Ints
from reticent.core.errors import GuaranteeError, UsageError
from reticent.core.randomness import Randomness
from reticent.io.baskets.sets import Pairs, Sets

#: The most fake baskets for each real one.
MOST_FAKES = 20
_TRIES = 50


def fake_baskets(editor: Editor, randomness: Randomness) -> Sets:
    """As many baskets as the maximum safety bound asks, so that every secret's share is too low.

    They are copies of random baskets with each secret broken, so other patterns keep their share.
    """
    support, real = editor.threshold.support, len(editor.start)
    if support.is_count or not support.amount:
        raise UsageError("insert-baskets dilutes a share, so it needs one: ``support 1%``.")
    bounds = [
        math.floor(editor.count(s.items) / (support.amount * (1 - editor.depths[s]))) + 1 - real
        for s in editor.secrets
        if editor.count(s.items) >= editor.least
    ]
    if (count := max(bounds, default=0)) > MOST_FAKES * real:
        raise GuaranteeError(
            f"insert-baskets would need over {MOST_FAKES} fake baskets for each real one. "
            "Use the default method."
        )
    fakes = editor.start.take(randomness.integers(real, 2 * count))
    copies = Editor(fakes, editor.depths, editor.threshold, emptied_go=True)
    for secret in editor.secrets:
        rows = np.flatnonzero(copies.holding(secret.items))
        victims = randomness.integers(len(secret.items), len(rows))
        for place, item in enumerate(secret.items):
            copies.put(rows[victims == place], item, held=False)
    return copies.baskets().take(np.flatnonzero(copies.sizes)[:count])


def harmless_items(baskets: Sets, rows: Ints, secret_items: Ints, randomness: Randomness) -> Pairs:
    """For each row, an item in no secret that its basket lacks, drawn as often as it is sold."""
    stock = baskets.codes[~np.isin(baskets.codes, secret_items)]
    if len(rows) and not len(stock):
        raise GuaranteeError("Every item is in a secret, so none is harmless. Use another method.")
    touched = np.unique(rows)
    own = baskets.take(touched)
    before = taken = touched[own.owners] << 32 | own.codes
    # A basket that holds nearly every harmless item may get none.
    for _ in range(_TRIES):
        if len(rows):
            drawn = rows << 32 | stock[randomness.integers(len(stock), len(rows))]
            fresh = np.zeros(len(rows), bool)
            fresh[np.unique(drawn, return_index=True)[1]] = True
            fresh &= ~np.isin(drawn, taken)
            taken, rows = np.append(taken, drawn[fresh]), rows[~fresh]
    return taken[len(before) :] >> 32, taken[len(before) :] & 0xFFFFFFFF


def unknowns(editor: Editor, randomness: Randomness) -> Sets:
    """The removed items, and as many that were never there, so that a ``?`` is not always a yes.

    Decoys go first to baskets where the item would complete a secret, as a removed one would.
    """
    rows, items = editor.changes(added=False)
    for item in np.unique(items).tolist():
        completes = np.zeros(len(editor.start), bool)
        for secret in editor.secrets:
            if item in secret.items and len(secret.items) > 1:
                completes |= editor.holding(set(secret.items) - {item})
        free = np.flatnonzero(~editor.start.holding([item]))
        free = free[randomness.permutation(len(free))]
        decoys = free[np.argsort(~completes[free], kind="stable")][
            : np.count_nonzero(items == item)
        ]
        rows, items = np.append(rows, decoys), np.append(items, np.full(len(decoys), item))
    return Sets.from_pairs(rows, items, len(editor.start))
