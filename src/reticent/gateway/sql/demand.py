"""What a question needs of a table's rows. Rows that agree in all of that may come as one."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations_with_replacement
from typing import Literal, NamedTuple

from reticent.gateway.sql.nodes import Node

Bounds = tuple[float, float]
UNBOUNDED = -math.inf, math.inf
_SECOND_MOMENTS = ("var_pop", "var_samp", "corr")


class Summary(NamedTuple):
    """A figure over the rows that came as one. It names the column that holds it."""

    kind: Literal["sum", "covariance", "min", "max"]
    subjects: tuple[Node, ...]


@dataclass(frozen=True)
class Demand:
    #: Wanted for each row.
    values: tuple[Node, ...] = ()
    #: A row that fails one of these may be left out.
    tests: tuple[Node, ...] = ()
    #: Enough, where the source can give them. Otherwise their subjects are wanted for each row.
    summaries: tuple[Summary, ...] = ()
    #: What a subject is clamped to before it is added.
    bounds: Mapping[Node, Bounds] = field(default_factory=dict)
    #: Whether one person's rows may come as one.
    merges_rows: bool = True
    #: Whether several people's may too, in a table where each row is a different person.
    merges_people: bool = False

    @classmethod
    def of(
        cls,
        where: Node | None,
        keys: Sequence[Node],
        calls: Iterable[Node],
        bounds: Mapping[Node, Bounds],
    ) -> "Demand":
        values, summaries = list(keys), []
        added: dict[Node, Bounds] = {}
        for call in calls:
            own = _summaries(call, bounds)
            summaries += own
            if not own:
                values += call.args
            elif call.op != "count":
                added |= {subject: bounds.get(subject, UNBOUNDED) for subject in call.args}
        # To count a subject is to add nothing but its presence.
        counted = {subject: (0.0, 0.0) for own in summaries for subject in own.subjects}
        return cls(
            tuple(values), conjuncts(where), tuple(dict.fromkeys(summaries)), counted | added
        )

    @property
    def columns(self) -> set[str]:
        subjects = (subject for summary in self.summaries for subject in summary.subjects)
        return {name for node in [*self.values, *self.tests, *subjects] for name in node.columns}

    def also(self, *nodes: Node | None) -> "Demand":
        return replace(self, values=(*self.values, *filter(None, nodes)))

    def as_columns(self, *, merges_rows: bool) -> "Demand":
        """The columns themselves, with no test applied and nothing computed."""
        columns = tuple(map(column_named, sorted(self.columns)))
        return Demand(columns, merges_rows=merges_rows and self.merges_rows)


def column_named(name: str) -> Node:
    """A column that is wanted as it stands, whatever its kind."""
    return Node("column", "null", value=name)


def conjuncts(node: Node | None) -> tuple[Node, ...]:
    if node and node.op == "and":
        return tuple(test for arg in node.args for test in conjuncts(arg))
    return (node,) if node else ()


def extreme_of(call: Node) -> Summary | None:
    if call.op != "quantile_disc" or call.value not in (0, 1):
        return None
    return Summary("max" if call.value else "min", call.args)


def _summaries(call: Node, bounds: Mapping[Node, Bounds]) -> list[Summary]:
    sums = [Summary("sum", (subject,)) for subject in call.args]
    if call.op in ("count", "sum", "avg"):
        return sums
    # Squares are taken from a bound. Without one, their difference could lose all its digits.
    ends = [end for subject in call.args for end in bounds.get(subject, UNBOUNDED)]
    if call.op in _SECOND_MOMENTS and all(map(math.isfinite, ends)):
        pairs = combinations_with_replacement(call.args, 2)
        return [*sums, *(Summary("covariance", pair) for pair in pairs)]
    # Only a subquery's extremes are exact, and it clamps nothing. Noisy ones need every value.
    extreme = extreme_of(call)
    return [extreme] if extreme and call.args[0] not in bounds else []
