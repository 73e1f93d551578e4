"""Check a release as its recipient reads it. Shares no logic with the methods."""

from fractions import Fraction
from typing import Any

import numpy as np

from reticent.core.arrays import Ints
from reticent.graphs.io.network import Groups, Network, unpack


def smallest_class(release: Network | Groups) -> int:
    """The fewest members of a group, or the fewest nodes with one degree."""
    if isinstance(release, Groups):
        return int(release.members.min())
    degrees = np.unique(np.concatenate(release.ends), return_counts=True)[1]
    return int(np.unique(degrees, return_counts=True)[1].min())


def densest_block(release: Groups) -> Fraction:
    first, second = unpack(release.keys)
    ordered_pairs = release.members[first] * (release.members[second] - (first == second))
    ends = release.counts * (1 + (first == second))
    at = int(np.argmax(ends / ordered_pairs)) if len(ends) else None
    return Fraction(0) if at is None else Fraction(int(ends[at]), int(ordered_pairs[at]))


def breaches(release: Network | Groups, k: int, cap: Fraction = Fraction(1)) -> list[str]:
    """One sentence for each term that does not hold."""
    found, grouped = [], isinstance(release, Groups)
    if (least := smallest_class(release)) < k:
        what = "Some group holds" if grouped else "Some degree is held by"
        found.append(f"{what} only {least:,} of the {k:,} nodes required.")
    if isinstance(release, Groups) and densest_block(release) > cap:
        found.append(f"Some count is above {float(100 * cap):g}% of its block's pairs.")
    return found


def untruths(original: Network, release: Network | Groups, places: Ints, edits: str) -> list[str]:
    """What the steward alone can check: that no edge came or went against the method's word."""
    if isinstance(release, Groups):
        size, counts, edits = len(release.members), release.counts, "remove"
        if not np.array_equal(np.bincount(places), release.members):
            return ["The groups' sizes are not their members' numbers."]
    elif edits in ("add", "remove"):
        size, counts = release.size + 1, np.ones(len(release), np.int32)
    else:
        return []
    first, second = (places[end] % size for end in original.ends)
    true = _matrix(np.ones(len(original), np.int32), first, second, size)
    excess = (_matrix(counts, *unpack(release.keys), size) - true).data
    if edits == "add":
        return ["An edge was lost."] if (excess < 0).any() else []
    return ["An edge was invented."] if (excess > 0).any() else []


def shortfalls(original: Network, release: Network, places: Ints, k: int, edits: int) -> list[str]:
    """That k or none lost all their edges, and that so many edges came or went."""
    if 0 < int((places < 0).sum()) < k:
        return [f"Fewer than {k:,} nodes were left with no edge."]
    kept = int(release.has(*(places[end] for end in original.ends)).sum()) if edits else 0
    edited = max(len(original), len(release)) - kept
    return ["Too few edges were edited."] if edited < edits else []


def _matrix(counts: Ints, first: Ints, second: Ints, size: int) -> Any:
    from scipy.sparse import csr_array

    ends = np.minimum(first, second), np.maximum(first, second)
    return csr_array((counts, ends), (size, size))
