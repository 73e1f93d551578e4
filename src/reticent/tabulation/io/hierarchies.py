"""Hierarchies as files give them: ARX's listings, correspondence tables, and τ-ARGUS's .hrc."""

import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from reticent.core.errors import InputError
from reticent.io.files import read_text
from reticent.io.table import Table
from reticent.tables.hierarchy_files import read_hierarchies
from reticent.tabulation.io.axes import Trail, spell

#: The trail of every label, at any level, in the file's order. A name of the root has none.
Hierarchy = Mapping[str, Trail]

_LEAD = "@"
_MOST_LEVELS = 12


def open_hierarchies(source: Any, columns: Sequence[str]) -> dict[str, Hierarchy]:
    """From a folder of COLUMN.csv or COLUMN.hrc files, or a mapping of column to rows."""
    found: dict[str, Hierarchy] = {}
    listed = set[str]()
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        files = {
            (unquote(path.stem).casefold(), path.suffix.lower()): path
            for path in Path(source).iterdir()
        }
        for name in columns:
            if (name.casefold(), ".csv") in files:
                listed.add(name)
            elif path := files.get((name.casefold(), ".hrc")):
                found[name] = _checked(name, _from_hrc(path))
    if listed or not found:
        for name, rows in read_hierarchies(source, columns).items():
            found[name] = _from_listing(name, rows)
    return found


def declared_hierarchies(table: Table, names: Sequence[str]) -> dict[str, Hierarchy]:
    """Those in the codebook."""
    rows = {name: table[name].entry.hierarchy for name in names}
    return {name: _from_listing(name, listing) for name, listing in rows.items() if listing}


def _from_hrc(path: Path) -> Iterable[Trail]:
    """A code a line, after one @ for each level below the first."""
    trail: Trail = ()
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if line := line.strip():
            code = line.lstrip(_LEAD)
            depth = len(line) - len(code)
            if depth > len(trail) or not code.strip():
                raise InputError(
                    f"{path}, line {number}: a line is a code, after at most one {_LEAD} more than "
                    "the line above has. Mend it."
                )
            trail = (*trail[:depth], spell(code.strip()))
            yield trail


def _from_listing(name: str, rows: Sequence[Sequence[str]]) -> Hierarchy:
    """A line a value, from the finest label to the coarsest or the other way round."""
    lines = [
        line for row in rows if (line := [text for cell in row if (text := str(cell).strip())])
    ]
    if len({line[0] for line in lines}) >= len({line[-1] for line in lines}):
        lines = [line[::-1] for line in lines]
    roots = {line[0] for line in lines}
    roots = roots if len(roots) == 1 and len(lines) > 1 else {"*"}
    # A label that is repeated up the levels is one node.
    trails = (
        tuple(spell(label) for label, _ in itertools.groupby(line) if label not in {*roots, "*"})
        for line in lines
    )
    return _checked(name, trails) | dict.fromkeys(roots, ())


def _checked(name: str, trails: Iterable[Trail]) -> dict[str, Trail]:
    hierarchy: dict[str, Trail] = {}
    for trail in trails:
        if len(trail) > _MOST_LEVELS:
            raise InputError(f"The hierarchy of {name} has over {_MOST_LEVELS} levels. Drop some.")
        for depth, label in enumerate(trail, 1):
            if hierarchy.setdefault(label, trail[:depth]) != trail[:depth]:
                raise InputError(
                    f"The hierarchy of {name} has one label in two places, so a line of the table "
                    "could mean either. Give each group a label of its own."
                )
    if not hierarchy:
        raise InputError(f"The hierarchy of {name} is empty. List each value with its groups.")
    return hierarchy
