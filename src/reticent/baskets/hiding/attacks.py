"""Attacks on hiding. The attacker knows the threshold, and how many secrets there are.

Hiding leaves a secret a little under the line while its subsets stay above. So the suspects are the
patterns that a lower threshold finds and that fail only by themselves, and the attacker names the
likeliest of them.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from reticent.baskets.hiding.secrets import Secret
from reticent.baskets.threshold import Threshold
from reticent.core.arrays import Bools, Floats
from reticent.core.findings import Attack, percent
from reticent.io.baskets.sets import Sets
from reticent.mining.itemsets.depth_first import mine_baskets
from reticent.mining.itemsets.patterns import Itemsets, Lattice, TooManyPatterns
from reticent.mining.itemsets.rules import confident_rules

#: The shares of the threshold to mine at, until one gives a result that fits.
_FLOORS = Fraction(1, 2), Fraction(3, 4), Fraction(9, 10)


class Suspects(NamedTuple):
    nearness: Floats
    lift: Floats
    is_secret: Bools


def attacks(release: Sets, secrets: Sequence[Secret], threshold: Threshold) -> list[Attack]:
    """No attack is returned where even a slightly lower threshold gives too many patterns."""
    for floor in _FLOORS:
        with suppress(TooManyPatterns):
            return _attacks_at(release, secrets, threshold, floor)
    return []


def _attacks_at(
    release: Sets, secrets: Sequence[Secret], threshold: Threshold, floor: Fraction
) -> list[Attack]:
    least, longest = threshold.least(len(release)), max(len(s.items) for s in secrets)
    found = mine_baskets(release, max(1, int(least * floor)), max_length=longest)
    lattice = Lattice(found.sets)
    present = [secret for secret in secrets if -1 not in secret.items]
    pools = []
    if itemsets := sum(not secret.consequent for secret in secrets):
        pools.append((itemsets, _itemset_suspects(found, lattice, present, least, len(release))))
    if rules := len(secrets) - itemsets:
        pools.append(
            (rules, _rule_suspects(found, lattice, present, threshold, floor, len(release)))
        )

    def named(score: Callable[[Suspects], Floats]) -> float:
        return sum(_hits(score(p), p.is_secret, guesses) for guesses, p in pools) / len(secrets)

    chance = named(lambda pool: np.zeros_like(pool.lift))
    wholes = lattice.find(Sets.from_lists([secret.items for secret in present]))
    shown, others = int((wholes >= 0).sum()), int((found.counts < least).sum())
    knows = "The release, the threshold, and how many secrets there are."
    listed = f"secrets at {percent(float(floor))} of the support, among {others:,} more itemsets"
    return [
        Attack("Lower threshold", "The release.", listed, shown / len(secrets), 0.0),
        Attack("Just under the line", knows, "secrets named", named(lambda p: p.nearness), chance),
        Attack("Highest lift", knows, "secrets named", named(lambda p: p.lift), chance),
    ]


def _itemset_suspects(
    found: Itemsets, lattice: Lattice, secrets: Sequence[Secret], least: int, total: int
) -> Suspects:
    counts, firsts = np.append(found.counts, total), found.sets.starts[:-1]
    singles = counts[lattice.find(Sets.from_matrix(found.sets.codes[:, None]))]
    lift = np.log(found.counts / total) - np.add.reduceat(np.log(singles / total), firsts)
    suspect = (found.counts < least) & (
        np.minimum.reduceat(counts[lattice.without], firsts) >= least
    )
    wholes = lattice.find(Sets.from_lists([s.items for s in secrets if not s.consequent]))
    is_secret = np.isin(np.flatnonzero(suspect), wholes)
    return Suspects(found.counts[suspect] / least, lift[suspect], is_secret)


def _rule_suspects(
    found: Itemsets,
    lattice: Lattice,
    secrets: Sequence[Secret],
    threshold: Threshold,
    floor: Fraction,
    total: int,
) -> Suspects:
    rules = confident_rules(lattice, found.counts, threshold.sure * floor)
    counts = found.counts[rules.whole]
    confidence = counts / found.counts[rules.antecedent]
    nearness = np.minimum(
        counts / threshold.least(total), confidence / max(float(threshold.sure), 1e-9)
    )
    lift = confidence * total / found.counts[rules.consequent]
    hidden = [secret for secret in secrets if secret.consequent]
    wholes = lattice.find(Sets.from_lists([secret.items for secret in hidden]))
    antecedents = lattice.find(Sets.from_lists([secret.antecedent for secret in hidden]))
    is_secret = np.isin(rules.whole << 32 | rules.antecedent, wholes << 32 | antecedents)
    suspect = nearness < 1 - 1e-12
    return Suspects(nearness[suspect], lift[suspect], is_secret[suspect])


def _hits(scores: Floats, is_secret: Bools, guesses: int) -> float:
    """The secrets expected among the highest scores. Ties share the last guesses."""
    if len(scores) <= guesses:
        return float(is_secret.sum())
    last = np.partition(scores, -guesses)[-guesses]
    sure, tied = scores > last, scores == last
    return float(is_secret[sure].sum() + (guesses - sure.sum()) * is_secret[tied].mean())
