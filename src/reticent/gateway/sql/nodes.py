"""A query's expressions, rebuilt from a few operations. No other part of its text is kept."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from reticent.core.errors import UsageError
from reticent.gateway.values import shown

MOST_TERMS = 1000
MOST_DEPTH = 100
TOO_LARGE = (
    f"The query is past the limit of {MOST_TERMS:,} terms, or of {MOST_DEPTH} levels. "
    "Simplify it: IN (...) stands for many ORs."
)

#: "distinct_keys" counts values that each belong to one person, such as the keys of orders.
COUNTS = ("count", "people", "distinct", "distinct_keys")
AGGREGATES = (*COUNTS, "sum", "avg", "var_pop", "var_samp", "corr", "quantile", "quantile_disc")
_INFIX = ("+", "-", "*", "/", "%", "=", "<", "and", "or")


def check_size(terms: int, depth: int = 0) -> None:
    if terms > MOST_TERMS or depth > MOST_DEPTH:
        raise UsageError(TOO_LARGE)


@dataclass(frozen=True)
class Node:
    op: str
    #: A column's kind, or "null" for a bare NULL.
    kind: str
    args: tuple["Node", ...] = ()
    #: A column's name, a constant, or an operation's fixed argument.
    value: Any = None
    #: Whether a column or a constant has an integer type.
    integer: bool = field(default=False, compare=False)
    size: int = field(init=False, compare=False)
    depth: int = field(init=False, compare=False)

    def __post_init__(self) -> None:
        # Rebuilding repeats some arguments, so the limit is on the result and not on the text.
        object.__setattr__(self, "size", 1 + sum(arg.size for arg in self.args))
        object.__setattr__(self, "depth", 1 + max((arg.depth for arg in self.args), default=0))
        check_size(self.size, self.depth)

    def walk(self, stop: Collection[object] = ()) -> Iterator["Node"]:
        """This node and those below it, but not below any in ``stop``."""
        yield self
        if self not in stop:
            for arg in self.args:
                yield from arg.walk(stop)

    @property
    def columns(self) -> set[str]:
        return {node.value for node in self.walk() if node.op == "column"}

    @property
    def aggregates(self) -> list["Node"]:
        return list(dict.fromkeys(node for node in self.walk() if node.op in AGGREGATES))

    @property
    def windows(self) -> list["Node"]:
        return [node for node in self.walk() if node.op == "window"]

    def sql(self, literals: bool = True) -> str:
        if self.op == "column":
            name = self.value
            return (
                str(name)
                if name.replace(".", "_").isidentifier() or "(" in name
                else '"' + name.replace('"', '""') + '"'
            )
        fixed = repr(shown(self.value, self.kind) if self.op == "const" else self.value)
        if self.op == "const":
            return "NULL" if self.value is None else fixed if literals else "?"
        args = [arg.sql(literals) for arg in self.args]
        if self.op in _INFIX:
            return f"({args[0]} {self.op.upper()} {args[1]})"
        if self.value is not None:
            args.append(fixed if literals else "?")
        return f"{self.op.upper()}({', '.join(args) or '*'})"


class Ordering(NamedTuple):
    node: Node
    descending: bool
    nulls_first: bool


NULL = Node("const", "null")
COUNT = Node("count", "number")
PEOPLE = Node("people", "number")


def number(value: float) -> Node:
    return Node("const", "number", value=value + 0.0)
