"""Check that a release of plain values shows no rare true one. Shares no logic with the drawing."""

from collections.abc import Sequence

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.findings import counted
from reticent.io.table import Column, Table, group_codes
from reticent.privacy.labels import number_in


def rare_values_shown(
    original: Table, release: Table, names: Sequence[str], owners: Ints | None, k: int
) -> list[str]:
    """A sentence for each column that shows a value which fewer than k people truly hold.

    An owner of 0 is nobody in particular. Without owners, each row is weighted by its people.
    """
    breaches = []
    for name in names:
        raw, shown = original[name], release[name]
        true, released = _comparable(raw, shown)
        if owners is None:
            people = np.bincount(true[raw.codes], raw.weights, released.max() + 1)
        else:
            _, once = group_codes([true[raw.codes], owners], len(raw))
            people = np.bincount(true[raw.codes][once], owners[once] > 0, released.max() + 1)
        held = people[np.intersect1d(released[~shown.blank], true)]
        if rare := int(np.count_nonzero(held < k)):
            breaches.append(f"{name} shows {counted(rare, 'value')} that under {k} people hold.")
    return breaches


def _comparable(raw: Column, shown: Column) -> list[Ints]:
    """A number for each value of both columns, equal for 7 and 7.0."""
    both = Column.from_texts("", [*raw.values, *shown.values])
    numbers = both.value_numbers
    if both.kind == "text":
        numbers = np.array([number_in(text) for text in both.values])
    same = np.unique(numbers, return_inverse=True, equal_nan=False)[1][both.codes]
    return np.split(same, [len(raw.values)])
