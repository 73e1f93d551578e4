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
from reticent.core.manifest import Manifest, read_manifest
from reticent.core.options import Names
from reticent.io.table import Column, Table
from reticent.io.tables import read_table
from reticent.privacy.cells import Cell, set_cell
from reticent.privacy.decoding import middle, middles, raked, spread
from reticent.privacy.labels import Labels, read_label

#: For each column, its categories' shares of the whole table.
Shares = Mapping[str, Mapping[str, float]]
#: Where no shares are given, a set favours its commoner members by this power of how common they
#: seem. Under 1, since rare categories are put in sets more often.
_FAVOUR = 0.75


class Features(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fit to a release (a file, a ``Release`` or a frame), then transform it or raw rows alike.

    A range becomes its middle, and a date days since 1970. Categories become indicator columns,
    at most ``max_categories`` for a column, over which a set spreads its one so that each
    category keeps its share. ``*`` becomes the mean. ``labels`` and ``shares`` are a manifest's,
    and are needed only for a frame.
    """

    def __init__(
        self,
        columns: Names | None = None,
        labels: Labels | None = None,
        max_categories: int = 100,
        shares: Shares | None = None,
    ) -> None:
        self.columns, self.labels, self.max_categories = columns, labels, max_categories
        self.shares = shares

    def fit(self, X: Any, y: Any = None) -> "Features":
        """Learn the columns and what their labels mean, from a release, a file or a frame."""
        table, manifest = _opened(X)
        labels = {**(manifest.labels if manifest else {}), **(self.labels or {})}
        shares = self.shares or (manifest.parameters.get("shares", {}) if manifest else {})
        self.encoders_ = [
            _encoder(table[name], labels.get(name, {}), self.max_categories, shares.get(name, {}))
            for name in table.find(self.columns, "columns") or table.names
        ]
        return self

    def transform(self, X: Any) -> Floats:
        """A row of numbers for each row of ``X``, whose cells may be raw or generalized."""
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
        """The name of each column that ``transform`` gives."""
        check_is_fitted(self)
        return np.array([name for encoder in self.encoders_ for name in encoder.outputs], object)


def _opened(source: Any) -> tuple[Table, Manifest | None]:
    if isinstance(source, str | os.PathLike):
        table, manifest = read_table(source), read_manifest(Path(source))
    elif "manifest" in getattr(source, "__dict__", ()):
        table, manifest = read_table(source.data), source.manifest
    else:
        table, manifest = read_table(source), None
    return table, manifest


class _Numbers:
    def __init__(self, column: Column, meanings: Mapping[str, Any]) -> None:
        self.name, self.meanings = column.name, meanings
        self.outputs = [self.name, f"{self.name}=missing"] if column.missing.any() else [self.name]
        numbers = middles(column, meanings)[column.codes]
        self.mean = np.nansum(numbers) / max(np.isfinite(numbers).sum(), 1)

    def encode(self, column: Column) -> Floats:
        numbers = np.nan_to_num(middles(column, self.meanings), nan=self.mean)
        return np.column_stack([numbers, column.missing][: len(self.outputs)])


class _Categories:
    """One indicator for each prefix, and for each set of values that no cell tells apart."""

    def __init__(
        self, column: Column, meanings: Mapping[str, Any], most: int, shares: Mapping[str, float]
    ) -> None:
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
        self.weights, self.mean = np.ones(len(kept) + 1), np.zeros(len(kept))
        self._calibrate(column, shares)

    def _calibrate(self, column: Column, shares: Mapping[str, float]) -> None:
        """Choose how sets and ``*`` are spread."""
        fits, hidden = self._fits(column), [cell.kind == "any" for _, cell in self._cells(column)]
        told = np.where(hidden, 0, column.counts) / len(column)
        self.weights = (told @ spread(fits, self.weights) + 1e-12) ** _FAVOUR
        self.mean = told @ self.encode(column) / max(told.sum(), 1e-12)
        named = [member for member in shares if member in self.place]
        if named and not self.prefixes:
            places = [self.place[member] for member in named]
            given = np.bincount(places, [shares[member] for member in named], len(self.weights))
            wanted = np.where(given > 0, given, told @ spread(fits, self.weights) + 1e-12)
            # What the shares leave over belongs to categories that no cell names.
            wanted[-1] += max(1 - wanted.sum(), 0)
            fits[hidden] = 1
            self.weights = raked(fits, column.counts, wanted)
            self.mean = self.weights[:-1] / self.weights.sum()

    def _fits(self, column: Column) -> Floats:
        """For each cell, the outputs that its members belong to. The last stands for all others."""
        fits = np.zeros((len(column.values), len(self.outputs) + 1))
        for row, (text, cell) in zip(fits, self._cells(column), strict=True):
            row[[self.place.get(member, -1) for member in _members(text, cell)]] = 1
        return fits

    def _cells(self, column: Column) -> list[tuple[str, Cell]]:
        texts = np.where(column.missing, "", np.array(column.values, object)).tolist()
        if column.kind != "text" and not self.meanings:
            return [(text, Cell("value", (text,))) for text in texts]
        return [(text, read_label(text, self.meanings)) for text in texts]

    def encode(self, column: Column) -> Floats:
        shares = spread(self._fits(column), self.weights)[:, :-1]
        for row, (_, cell) in zip(shares, self._cells(column), strict=True):
            if cell.kind == "any":
                row[:] = self.mean
            if self.prefixes and cell.kind in ("value", "prefix"):
                starts = (cell.values[0][: n + 1] for n in range(min(len(cell.values[0]), 64)))
                for start in self.prefixes.keys() & starts:
                    row[self.prefixes[start]] = 1
        return shares


def _members(text: str, cell: Cell) -> Sequence[str]:
    if cell.kind == "set" and not cell.values:
        return (text,)
    return {"value": cell.values, "set": cell.values, "range": (text,)}.get(cell.kind, ())


def _spelled(key: tuple[str, ...] | str) -> str:
    if isinstance(key, str):
        return f"{key}*"
    return set_cell(sorted(key)) if len(key) > 1 else key[0] or "missing"


def _encoder(
    column: Column, meanings: Mapping[str, Any], most: int, shares: Mapping[str, float]
) -> _Numbers | _Categories:
    if column.kind == "text" or meanings:
        present = (
            text for text, gone in zip(column.values, column.missing, strict=True) if not gone
        )
        for text in present:
            cell = read_label(text, meanings)
            code = cell.kind == "value" and text[0] == "0" and text.isdecimal() and text != "0"
            if code or (cell.kind != "any" and np.isnan(middle(cell))):
                return _Categories(column, meanings, most, shares)
    return _Numbers(column, meanings)
