"""Categories' shares of the whole table, without which a recipient would misread the sets."""

import numpy as np

from reticent.privacy.cells import parse_cell
from reticent.tables.generalize.protected import Protected

#: Only a category that so many people hold gets a share, and its rows are rounded to half as many.
_FEWEST_PEOPLE = 20
_MOST_CATEGORIES = 100


def category_shares(protected: Protected) -> dict[str, dict[str, float]]:
    """For each generalized column, of the common categories that its cells name.

    The attacker is taken to know people's quasi-identifiers, so these narrow no group.
    """
    job, found = protected.job, {}
    step = max(_FEWEST_PEOPLE, job.terms.k) / 2
    for name, labelled in protected.generalized.columns.items():
        column = job.table[name]
        if job.source.stack or column.kind != "text" or not labelled.losses.any():
            continue
        people = job.source.once_each(job.table, name, job.people).counts
        common = np.argsort(-people, kind="stable")[:_MOST_CATEGORIES]
        common = common[people[common] >= 2 * step]
        cells = set(labelled.cells) if len(common) else ()
        named = {value for cell in cells for value in parse_cell(cell, labelled.meanings).values}
        rounded = np.round(column.counts[common] / step) * step / column.total
        pairs = zip(common.tolist(), rounded.tolist(), strict=True)
        shares = {column.values[code]: round(share, 5) for code, share in pairs}
        if shown := {value: shares[value] for value in sorted(named & shares.keys())}:
            found[name] = shown
    return found
