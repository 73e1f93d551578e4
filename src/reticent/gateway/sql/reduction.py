"""Has the database reduce a table to one row for each person and group.

Each row that comes back is made from one person's rows. Their part is bounded afterwards, so the
guarantee does not rest on the database's arithmetic. What has no SQL is grouped by the columns
that it needs, which gives more rows and the same answer.
"""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from reticent.gateway import casts
from reticent.gateway.fields import Field
from reticent.gateway.rows import MERGED, Rows
from reticent.gateway.sources import Reader
from reticent.gateway.sql.demand import Demand, Summary, column_named
from reticent.gateway.sql.groups import values_of
from reticent.gateway.sql.nodes import Node
from reticent.gateway.sql.translation import NoSql, Number, Translator, arithmetic, constant
from reticent.gateway.values import Values, Words, appended, is_null
from reticent.io.databases.table import DatabaseTable
from reticent.io.settings import Settings

#: DuckDB adds whole numbers of so many bits, which leaves room in 128 for 2^31 rows.
_FIXED_BITS = 95
#: Past this, too few of those bits would lie after the point.
_MOST_UNBOUNDED = 2.0**44
#: A covariance that is so much smaller than its products is their rounding.
_ROUNDING = 1e-13


def reduced(
    demand: Demand,
    reader: Reader,
    fields: Mapping[str, Field],
    keys: Sequence[str],
    since: tuple[Field, float] | None,
) -> Rows:
    """``keys`` come as they stand. ``since`` is a date column, and its first day that counts."""
    tests = list(demand.tests)
    if since:
        fields = {**fields, "\0": since[0]}
        ends = Node("column", "date", value="\0"), Node("const", "date", value=since[1])
        tests.append(Node("not", "boolean", (Node("<", "boolean", ends),)))
    return _Reduction(demand.also(*map(column_named, keys)), tests, reader, fields).rows()


class _Reduction:
    def __init__(
        self, demand: Demand, tests: Sequence[Node], reader: Reader, fields: Mapping[str, Field]
    ) -> None:
        assert isinstance(reader.table, DatabaseTable)
        self._table, self._fields, self._bounds = reader.table, fields, demand.bounds
        self._names = {name: reader.require(field.name) for name, field in fields.items()}
        self._sql = Translator(self._table, {n: (self._names[n], fields[n]) for n in fields})
        self._own_tests = [test for test in tests if test.columns <= fields.keys()]
        self._tests = [test for test in self._own_tests if self._sql.has_sql(test)]
        self._figures, by_value = self._summarized(demand)
        left = [test for test in tests if test not in self._tests]
        parts = dict.fromkeys(self._parts([*demand.values, *left, *by_value]))
        raw = dict.fromkeys(part.value for part in parts if part.op == "column")
        # A database sorts quickest by what tells most rows apart.
        self._raw = sorted(raw, key=lambda name: not fields[name].is_id)
        self._computed = [part for part in parts if part.op != "column"]
        self._subjects = list(dict.fromkeys(s for own in self._figures for s in own.subjects))

    def _summarized(self, demand: Demand) -> tuple[dict[Summary, tuple[str, float]], list[Node]]:
        """Each summary's SQL and scale; and the subjects that are wanted row by row instead."""
        found = {}
        for summary in demand.summaries:
            with suppress(NoSql):
                found[summary] = self._figure(summary)
        by_value = list(demand.values)
        for summary in demand.summaries:
            by_value += [] if summary in found else summary.subjects
        return {
            s: own for s, own in found.items() if set(by_value).isdisjoint(s.subjects)
        }, by_value

    def _figure(self, summary: Summary) -> tuple[str, float]:
        first = summary.subjects[0]
        if not all(subject.columns for subject in summary.subjects):
            raise NoSql
        if first.kind == "text" and self._sql.has_sql(_is_null(first)):
            return "", 1
        if not all(map(self._sql.has_sql, summary.subjects)):
            raise NoSql
        if summary.kind in ("min", "max"):
            return f"{summary.kind}({self._sql.number(first).sql})", 1
        if self._bounds[first][0] == self._bounds[first][1]:
            return "", 1
        term, *others = map(self._shifted, summary.subjects)
        term = arithmetic("*", term, others[0]) if others else term
        if self._table.engine != "duckdb":
            return f"{'total' if self._table.engine == 'sqlite' else 'sum'}({term.sql})", 1
        # DuckDB adds in an order that other people's rows sway. Whole numbers do not show that.
        is_bounded = all(math.isfinite(end) for s in summary.subjects for end in self._bounds[s])
        if term.most > _MOST_UNBOUNDED ** (len(summary.subjects) if is_bounded else 1):
            raise NoSql
        scale = 2.0 ** (_FIXED_BITS - math.ceil(math.log2(term.most)))
        return f"CAST(sum(TRY_CAST({term.sql} * {scale:.17e} AS HUGEINT)) AS DOUBLE)", scale

    def _origin(self, subject: Node) -> float:
        """The value nearest zero that a subject can have."""
        return float(np.clip(0, *self._bounds[subject]))

    def _shifted(self, subject: Node) -> Number:
        (low, high), origin = self._bounds[subject], self._origin(subject)
        number = self._sql.clamped(self._sql.number(subject), low, high)
        number = arithmetic("-", number, constant(origin)) if origin else number
        return number._replace(most=min(number.most, max(origin - low, high - origin) or 1))

    def _parts(self, nodes: Iterable[Node]) -> Iterator[Node]:
        """The largest expressions within these that have SQL, and the columns of the rest."""
        for node in nodes:
            if node.columns.isdisjoint(self._fields):
                continue
            if node.op == "column" or self._sql.has_sql(node):
                yield node
            else:
                yield from self._parts(node.args)

    def rows(self) -> Rows:
        translated = [*self._tests, *self._computed, *self._subjects]
        unusual = self._sql.unusual(translated)
        columns = self._ordinary(unusual)
        if unusual:
            names = {*self._raw, *(name for node in translated for name in node.columns)}
            if len(others := self._unusual(unusual, sorted(names))):
                columns = {
                    name: appended(values, self._as_reduced(name, others))
                    for name, values in columns.items()
                }
        count = len(columns[MERGED])
        columns |= dict.fromkeys(self._tests, np.broadcast_to(1.0, count))
        rows = Rows({}, columns, None, count, np.arange(count))
        return _passing(rows, [test for test in self._own_tests if test not in self._tests])

    def _ordinary(self, unusual: str) -> dict[Hashable, Any]:
        sql = self._sql
        tests = " AND ".join(map(sql.test, self._tests)) or "1 = 1"
        # Only CASE promises that one test comes before another.
        where = f"CASE WHEN {unusual} THEN 1 = 0 ELSE {tests} END" if unusual else tests
        groups: dict[Hashable, str] = {name: self._exact(name) for name in self._raw}
        groups |= {node: sql.number(node).sql for node in self._computed}
        absences = [_is_null(subject) for subject in self._subjects]
        groups |= {node: f"CAST({sql.test(node)} AS INTEGER)" for node in absences}
        figures: dict[Hashable, str] = {
            own: text for own, (text, _) in self._figures.items() if text
        }
        columns = self._grouped(groups, figures, where)
        merged = columns[MERGED]
        shifted = {
            own: columns.get(own, merged * 0.0) / scale for own, (_, scale) in self._figures.items()
        }
        for summary, values in shifted.items():
            if summary.kind == "covariance":
                x, y = (
                    shifted[Summary("sum", (subject,))] / merged for subject in summary.subjects
                )
                mean = values / merged
                values = np.where(np.abs(mean - x * y) > _ROUNDING * np.abs(mean), mean - x * y, 0)
            elif summary.kind == "sum":
                (subject,) = summary.subjects
                is_absent = columns[_is_null(subject)] == 1
                values = np.where(is_absent, np.nan, values + self._origin(subject) * merged)
            columns[summary] = values
        for node in set(absences) - set(self._computed):
            del columns[node]
        return columns

    def _unusual(self, unusual: str, names: Sequence[str]) -> Rows:
        columns = self._grouped({name: self._exact(name) for name in names}, {}, unusual)
        count = len(columns[MERGED])
        return _passing(Rows({}, columns, None, count, np.arange(count)), self._tests)

    def _as_reduced(self, name: Hashable, rows: Rows) -> Values:
        """One of the database's columns, for rows that came as they stand."""
        if isinstance(name, Node):
            return values_of(name, rows)  # type: ignore[no-any-return]
        if not isinstance(name, Summary):
            return rows.values(name)
        if name.kind == "covariance":
            return np.zeros(len(rows))
        values: Any = values_of(name.subjects[0], rows)
        values = np.where(is_null(values), np.nan, 0) if isinstance(values, Words) else values
        if name.kind == "sum":
            values = values.clip(*self._bounds[name.subjects[0]]) * rows.values(MERGED)
        return np.asarray(values)

    def _exact(self, name: str) -> str:
        return self._table.exact(self._names[name])

    def _grouped(
        self, groups: Mapping[Hashable, str], figures: Mapping[Hashable, str], where: str
    ) -> dict[Hashable, Any]:
        keys, totals = (list(dict.fromkeys(own.values())) for own in (groups, figures))
        first = self._names[self._raw[0]] if self._raw else None
        counts, *arrays = self._table.grouped(keys, totals, where, first)
        if not keys and not counts[0].as_py():
            counts, *arrays = (array[:0] for array in [counts, *arrays])
        found = dict(zip([*keys, *totals], arrays, strict=True))
        columns: dict[Hashable, Any] = {MERGED: casts.floats(counts)}
        read: dict[Field, Values] = {}
        for name, sql in {**groups, **figures}.items():
            if not isinstance(name, str):
                columns[name] = casts.floats(found[sql])
                continue
            if (field := self._fields[name]) not in read:
                read[field] = casts.from_array(
                    found[sql], field, self._table.kind(self._names[name]), Settings()
                )
            columns[name] = read[field]
        return columns


def _is_null(node: Node) -> Node:
    return Node("is_null", "boolean", (node,))


def _passing(rows: Rows, tests: Iterable[Node]) -> Rows:
    for test in tests:
        rows = rows.take(values_of(test, rows) == 1)
    return rows
