"""Generalized cells as numbers and indicator columns, for pandas and scikit-learn."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from reticent.core.arrays import Array, Floats, Ints
from reticent.core.manifest import read_manifest
from reticent.core.options import Names
from reticent.io.table import Column, Table
from reticent.io.tables import read_table
from reticent.privacy.cells import Cell, set_cell
from reticent.privacy.labels import Labels, number_in, read_label


class Features(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fit to a release (a file, a ``Release`` or a frame), then transform it or raw rows alike.

    A range becomes its middle, and a date days since 1970. Categories become indicator columns,
    at most ``max_categories`` for a column, over which a set spreads its one. ``*`` becomes the
    mean. ``labels`` is a manifest's, and is needed only for a frame.
    """

    def __init__(
        self, columns: Names | None = None, labels: Labels | None = None, max_categories: int = 100
    ) -> None:
        self.columns, self.labels, self.max_categories = columns, labels, max_categories

    def fit(self, X: Any, y: Any = None) -> "Features":
        table, labels = _opened(X)
        labels = {**labels, **(self.labels or {})}
        self.encoders_ = [
            _encoder(table[name], labels.get(name, {}), self.max_categories)
            for name in table.find(self.columns, "columns") or table.names
        ]
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.encode(_opened(X)[0])

    def encode(self, table: Table, rows: Ints | None = None) -> Floats:
        """The features of a table's rows, or of some of them."""
        table = table.select(table.find([e.name for e in self.encoders_], "Features"))
        pairs = zip(
            self.encoders_, (table if rows is None else table.take(rows)).columns, strict=True
        )
        return np.hstack([encoder.encode(column)[column.codes] for encoder, column in pairs])

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return np.array([name for encoder in self.encoders_ for name in encoder.outputs], object)


def _opened(source: Any) -> tuple[Table, Labels]:
    if isinstance(source, str | os.PathLike):
        table, manifest = read_table(source), read_manifest(Path(source))
    elif "manifest" in getattr(source, "__dict__", ()):
        table, manifest = read_table(source.data), source.manifest
    else:
        table, manifest = read_table(source), None
    return table, manifest.labels if manifest else {}


class _Numbers:
    def __init__(self, column: Column, meanings: Mapping[str, Any]) -> None:
        self.name, self.meanings = column.name, meanings
        self.outputs = [self.name, f"{self.name}=missing"] if column.missing.any() else [self.name]
        middles = self.middles(column)[column.codes]
        self.mean = np.nansum(middles) / max(np.isfinite(middles).sum(), 1)

    def middles(self, column: Column) -> Floats:
        if column.kind != "text" and not self.meanings:
            return column.value_numbers
        return np.array([_middle(read_label(text, self.meanings)) for text in column.values])

    def encode(self, column: Column) -> Floats:
        numbers = np.nan_to_num(self.middles(column), nan=self.mean)
        return np.column_stack([numbers, column.missing][: len(self.outputs)])


def _middle(cell: Cell) -> float:
    """The middle of a range, or the one end of an open one; NaN for a cell that is no number."""
    if cell.kind in ("value", "set"):
        return sum(map(number_in, cell.values)) / len(cell.values) if cell.values else np.nan
    ends = [end for end in (cell.low, cell.high) if np.isfinite(end)]
    return sum(ends) / len(ends) if ends else np.nan


class _Categories:
    """One indicator for each prefix, and for each set of values that no cell tells apart."""

    def __init__(self, column: Column, meanings: Mapping[str, Any], most: int) -> None:
        self.name, self.meanings = column.name, meanings
        counts = np.bincount(column.codes).tolist()
        cells_of: dict[str, list[int]] = {}
        weights: Counter[tuple[str, ...] | str] = Counter()
        for code, (text, cell) in enumerate(self._cells(column)):
            if cell.kind == "prefix":
                weights[cell.values[0]] += counts[code]
            for member in _members(text, cell):
                cells_of.setdefault(member, []).append(code)
        alike: dict[tuple[int, ...], list[str]] = {}
        for member, codes in cells_of.items():
            alike.setdefault(tuple(codes), []).append(member)
        weights.update({tuple(v): sum(counts[c] for c in codes) for codes, v in alike.items()})
        kept = sorted((key for key, _ in weights.most_common(most)), key=_spelled)
        self.outputs = [f"{self.name}={_spelled(key)}" for key in kept]
        self.prefixes = {key: n for n, key in enumerate(kept) if isinstance(key, str)}
        self.place = {v: n for n, key in enumerate(kept) if isinstance(key, tuple) for v in key}
        self.mean = np.zeros(len(kept))
        told = np.array([cell.kind != "any" for _, cell in self._cells(column)]) * counts
        self.mean = told @ self.encode(column) / max(told.sum(), 1)

    def _cells(self, column: Column) -> list[tuple[str, Cell]]:
        texts = np.where(column.missing, "", np.array(column.values, object)).tolist()
        if column.kind != "text" and not self.meanings:
            return [(text, Cell("value", (text,))) for text in texts]
        return [(text, read_label(text, self.meanings)) for text in texts]

    def encode(self, column: Column) -> Floats:
        shares = np.zeros((len(column.values), len(self.outputs)))
        for row, (text, cell) in zip(shares, self._cells(column), strict=True):
            if cell.kind == "any":
                row[:] = self.mean
            for member in (members := _members(text, cell)):
                if member in self.place:
                    row[self.place[member]] += 1 / len(members)
            if self.prefixes and cell.kind in ("value", "prefix"):
                starts = (cell.values[0][: n + 1] for n in range(min(len(cell.values[0]), 64)))
                for start in self.prefixes.keys() & starts:
                    row[self.prefixes[start]] = 1
        return shares


def _members(text: str, cell: Cell) -> Sequence[str]:
    if cell.others and not cell.values:
        return (text,)
    return {"value": cell.values, "set": cell.values, "range": (text,)}.get(cell.kind, ())


def _spelled(key: tuple[str, ...] | str) -> str:
    if isinstance(key, str):
        return f"{key}*"
    return set_cell(sorted(key)) if len(key) > 1 else key[0] or "missing"


def _encoder(column: Column, meanings: Mapping[str, Any], most: int) -> _Numbers | _Categories:
    if column.kind == "text" or meanings:
        present = (
            text for text, gone in zip(column.values, column.missing, strict=True) if not gone
        )
        for text in present:
            cell = read_label(text, meanings)
            code = cell.kind == "value" and text[0] == "0" and text.isdecimal() and text != "0"
            if code or (cell.kind != "any" and np.isnan(_middle(cell))):
                return _Categories(column, meanings, most)
    return _Numbers(column, meanings)
