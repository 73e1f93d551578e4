"""Whom the columns that leave outside the groups single out, for a summary and an audit alike."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.findings import listed, percent
from reticent.io.table import Table, group_codes


def share_alone(table: Table, known: Sequence[str], owner: Ints | None) -> float:
    """The share of people who are the only holder of some combination of these columns."""
    alike, _ = group_codes([table[name].codes for name in known], len(table))
    if owner is None:
        return float((np.bincount(alike) == 1).sum() / len(table))
    _, holders = group_codes([alike, owner], len(table))
    alone = holders[np.bincount(alike[holders])[alike[holders]] == 1]
    return len(np.unique(owner[alone])) / len(np.unique(owner))


def kept_warnings(
    names: Sequence[str], shifted: Sequence[str], singled_out: Callable[..., float]
) -> Iterator[str]:
    """``singled_out`` gives the share of people who are alone in their group with some columns."""
    shares = {name: singled_out(name) for name in names}
    for name, share in shares.items():
        if share:
            what = "the shifted date" if name in shifted else "it too"
            yield f"{name} singles out {percent(share)} of the people, for anyone who knows {what}."
    unshifted = [name for name in names if name not in shifted]
    share = singled_out(*unshifted) if len(unshifted) > 1 else 0
    if share > max((shares[name] for name in unshifted), default=0):
        yield f"Together, {listed(unshifted)} single out {percent(share)} of the people."
