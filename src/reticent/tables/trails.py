"""How many people their trail singles out: the values that left unchanged, over all their rows."""

from collections.abc import Sequence

import numpy as np

from reticent.io.table import group_codes
from reticent.tables.linked import Stack, multisets


def singled_out(stack: Stack, quasi: Sequence[str], trail: Sequence[str]) -> float:
    """The share of people with cells, a number of rows and values in ``trail`` all their own."""
    table, people = stack.table, stack.table[stack.person].codes
    codes = [stack.part_of_row, *(table[name].codes for name in quasi)]
    for name in trail:
        codes.append(table[name].codes * (stack.part_of_row == stack.part_of(name)))
    trails = multisets(people, group_codes(codes, len(table))[0])
    return float((np.bincount(trails)[trails] == 1).mean())
