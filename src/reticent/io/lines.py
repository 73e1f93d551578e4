"""Join columns into lines of text, a batch at a time."""

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from reticent.io import arrow
from reticent.io.arrow import Texts
from reticent.io.column import Column

_BATCH_CELLS = 1 << 15
_MOST_PAIRED_BYTES = 1 << 19


def join_rows(columns: list[Column], separator: str = "") -> Iterator[Texts]:
    between = arrow.scalar(separator)
    merged = columns[:1]
    # The cost is in the number of pieces, so neighbours with few values become one piece.
    for column in columns[1:]:
        last = merged[-1]
        size = last.stock.nbytes * len(column.stock) + column.stock.nbytes * len(last.stock)
        if last.picks is None or column.picks is None or size > min(_MOST_PAIRED_BYTES, len(last)):
            merged.append(column)
            continue
        left, right = np.divmod(np.arange(len(last.stock) * len(column.stock)), len(column.stock))
        pairs = last.stock.take(arrow.from_numpy(left)), column.stock.take(arrow.from_numpy(right))
        picks = last.picks.astype(np.int32) * len(column.stock) + column.picks
        merged[-1] = Column("", pc.binary_join_element_wise(*pairs, between), picks)
    step = max(_BATCH_CELLS // len(merged), 2000)
    for start in range(0, len(merged[0]), step):
        cells = (column.cells(slice(start, start + step)) for column in merged)
        yield pc.binary_join_element_wise(*cells, between)
