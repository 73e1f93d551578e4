"""Look for the secrets as a recipient would: by mining."""

from collections.abc import Sequence

import numpy as np

from reticent.baskets.hiding.secrets import Secret
from reticent.baskets.threshold import Threshold
from reticent.core.errors import InputError, UsageError
from reticent.io.baskets.sets import Sets
from reticent.mining.itemsets.depth_first import mine_baskets
from reticent.mining.itemsets.patterns import Lattice


def check_secrets(secrets: Sequence[Secret], threshold: Threshold, all_known: bool) -> None:
    """A misspelled item would count as hidden, and leave the real secret in view."""
    for secret in secrets:
        if all_known and -1 in secret.items:
            raise InputError(
                f"Line {secret.line} of the secrets names an item that no basket holds. "
                "Spell and separate its items as in the baskets."
            )
        if secret.consequent and not threshold.confidence:
            raise UsageError(
                f"Line {secret.line} of the secrets is a rule. Pass ``confidence`` too."
            )


def minable(baskets: Sets, secrets: Sequence[Secret], threshold: Threshold) -> list[Secret]:
    """The secrets that mining at the threshold finds. No other item affects their counts."""
    secrets = [secret for secret in secrets if -1 not in secret.items]
    wholes = Sets.from_lists([secret.items for secret in secrets])
    theirs = baskets.keep(np.isin(baskets.codes, wholes.codes))
    longest = int(wholes.sizes.max(initial=1))
    frequent = mine_baskets(theirs, threshold.least(len(baskets)), max_length=longest)
    lattice, counts = Lattice(frequent.sets), frequent.counts.tolist()
    antecedents = lattice.find(Sets.from_lists([secret.antecedent for secret in secrets]))
    return [
        secret
        for secret, whole, antecedent in zip(
            secrets, lattice.find(wholes), antecedents, strict=True
        )
        if whole >= 0 and counts[whole] >= threshold.sure * counts[antecedent]
    ]
