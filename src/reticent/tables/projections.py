"""A decomposed release as ``learn`` and ``audit`` read it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from reticent.core.errors import InputError, UsageError
from reticent.core.manifest import Manifest
from reticent.io.table import Table
from reticent.io.tables import read_table
from reticent.release.subject import Subject


def is_decomposed(manifest: Manifest | None) -> bool:
    return manifest is not None and (manifest.command, manifest.method) == (
        "anonymize",
        "decompose",
    )


def read_projections(subject: Subject, asked: str | None) -> tuple[list[Table], str]:
    """The projections, and the target that each of them holds."""
    assert subject.manifest is not None
    target = str(subject.manifest.parameters.get("target"))
    if asked is not None and asked.strip().casefold() != target.casefold():
        raise UsageError(f"Only {target} links these projections, so ``target`` must name it.")
    if not isinstance(folder := subject.data, Path):
        tables = list(folder.tables.values())
    else:
        files = sorted(folder.iterdir()) if folder.is_dir() else []
        tables = [read_table(file, None, "cells=as-is") for file in files]
    if not tables or not all(len(table) and target in table.names for table in tables):
        raise InputError("A decomposed release is a folder of projections, each with the target.")
    return tables, target


def joined_at_random(tables: Sequence[Table]) -> Table:
    """One of the many tables that the projections could come from. Its rows are nobody's."""
    if len({len(table) for table in tables}) > 1:
        raise InputError("The projections differ in length. Get the release again.")
    shared = [name for name in tables[0].names if name in tables[-1].names]
    by_class = [t.take(np.argsort(t[shared[0]].codes, kind="stable")) for t in tables]
    return Table(list({c.name: c for table in by_class for c in table.columns}.values()))
