"""Whether what is to be audited is a tabulation, where nothing says so."""

import os
from pathlib import Path
from typing import Any

from reticent.core.errors import ReticentError
from reticent.core.manifest import read_manifest
from reticent.tabulation.io.counted import MARGIN
from reticent.tabulation.io.published import HIDDEN, read_every_line

#: A larger file is not read just to see what it is.
_MOST_BYTES = 1_000_000


def is_tabulation(source: Any) -> bool:
    """By its manifest, or by a total in each column but the last, which no table of rows has."""
    if not isinstance(source, str | os.PathLike):
        return getattr(getattr(source, "manifest", None), "command", None) == "tabulate"
    if not ((path := Path(source)).name and path.exists()):
        return False
    if manifest := read_manifest(path):
        return manifest.command == "tabulate"
    if not path.is_file() or path.stat().st_size > _MOST_BYTES:
        return False
    try:
        *labels, figures = read_every_line(path, ours=True).columns
    except ReticentError:
        return False
    has_totals = all(any(map(MARGIN.fullmatch, column.values)) for column in labels)
    return has_totals and (len(labels) > 1 or (bool(labels) and HIDDEN in figures.values))
