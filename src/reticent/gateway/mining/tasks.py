"""The mining tasks: JSON in, JSON out. Whatever can be refused is refused before rows are read."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.errors import UsageError
from reticent.core.options import Names, as_list, split_names
from reticent.core.randomness import Randomness
from reticent.gateway.fields import Field
from reticent.gateway.gateway import Session
from reticent.gateway.mining import options as o
from reticent.gateway.mining.allowance import Allowance, reach
from reticent.gateway.mining.classifiers import private_bayes, private_tree
from reticent.gateway.mining.columns import (
    attribute_of,
    evidence_of,
    grid_codes,
    grid_edges,
    names_of,
    with_spellings,
)
from reticent.gateway.mining.places import Traces, frequent_places
from reticent.gateway.options import Epsilon, RowsPerPerson
from reticent.gateway.rows import Rows
from reticent.gateway.values import is_null, ranks
from reticent.io.baskets.sets import Sets
from reticent.io.table import group_codes
from reticent.mining.attributes import MAX_BINS, Examples
from reticent.mining.model import Model
from reticent.mining.reading import MAX_CLASSES
from reticent.mining.wording import model_rules
from reticent.privacy.cells import range_cell
from reticent.privacy.noise.aggregates import cap_rows

MAX_PREDICTORS, MAX_NAMES = 100, 100_000
#: Each bin of naive Bayes gets its own noise, while a tree only chooses among its cuts.
_BINS = {"tree": 100, "bayes": 25}
_GRID = 32

Json = dict[str, Any]


def _answer(
    session: Session,
    shape: str,
    question: Json,
    fields: Sequence[Field],
    epsilon: Any,
    compute: Callable[[Rows, Allowance], Json],
) -> Json:
    cost, names = session.cost(epsilon), [field.name for field in fields]
    rows, allowance = session.rows(names), Allowance(float(cost.epsilon))
    receipt = session.answer(
        shape, [question, names], [rows], cost, lambda: compute(rows, allowance)
    )
    return {**receipt.answer, **session.facts(receipt)}


def _fields(session: Session, names: Names | None) -> list[Field]:
    given = split_names([str(name) for name in as_list(names)], session.fields)
    return sorted({session.field(name) for name in given}, key=lambda field: field.name)


def learn(
    session: Session,
    *,
    epsilon: Epsilon = None,
    target: o.Target,
    model: o.Learner = "tree",
    columns: o.Predictors = None,
    depth: o.Depth = None,
    rows_per_person: RowsPerPerson = None,
) -> Json:
    if depth and model == "bayes":
        raise UsageError("``depth`` is for ``model tree``.")
    goal, most = session.field(str(target)), session.rows_per_person(rows_per_person)
    classes, named = names_of(goal, "``target``", MAX_CLASSES), _fields(session, columns)
    if goal in named:
        raise UsageError(f"{goal.name} is the target, so it cannot be in ``columns``.")
    offered = named or _fields(session, [name for name in session.fields if name != goal.name])
    binned = {field: attribute_of(field, _BINS[model]) for field in offered}
    attributes = [attribute for attribute in binned.values() if attribute]
    if (named and len(attributes) < len(named)) or not 0 < len(attributes) <= MAX_PREDICTORS:
        raise UsageError(
            f"``columns`` takes 1 to {MAX_PREDICTORS} columns, each with bounds or with fewer than "
            f"{MAX_BINS} categories in the policy."
        )

    def compute(rows: Rows, allowance: Allowance) -> Json:
        rows = rows.take(rows.codes(goal.name) >= 0).bounded(most)
        evidence = [evidence_of(rows, attribute) for attribute in attributes]
        examples = Examples(evidence, rows.codes(goal.name), classes, np.ones(len(rows)))
        part = (
            private_tree(examples, most, allowance, depth)
            if model == "tree"
            else private_bayes(examples, most, allowance)
        )
        about = {"learned_from": "private queries"}
        if np.isfinite(allowance.epsilon):
            about["guarantee"] = (
                f"Differential privacy for each person, epsilon {allowance.epsilon:g}."
            )
        spelled = with_spellings(part, [f.name for f in offered if f.kind == "boolean"])
        return {
            "model": Model(goal.name, classes, [spelled], about=about).to_json(),
            "rules": model_rules(Model(goal.name, classes, [part]).as_saved()),
        }

    used = [goal, *(field for field in offered if binned[field])]
    question = {"depth": depth, "rows": most}
    return _answer(session, f"learn {model}", question, used, epsilon, compute)


def itemsets(
    session: Session,
    *,
    epsilon: Epsilon = None,
    item: o.Item = None,
    basket: o.Basket = None,
    columns: o.ItemColumns = None,
    top: o.Top = 20,
    max_length: o.MaxLength = None,
    rows_per_person: RowsPerPerson = None,
) -> Json:
    from reticent.gateway.mining.itemsets import top_itemsets

    fields = _fields(session, columns) if item is None else [session.field(str(item))]
    if not fields or (columns is not None and (item, basket) != (None, None)):
        raise UsageError("Pass ``item``, perhaps with ``basket``; or else ``columns``.")
    if item is not None and not session.policy.schema.main.person:
        raise UsageError("``item`` joins a person's rows, and this policy has one row a person.")
    by_person = item is not None and basket is None
    if by_person and rows_per_person:
        raise UsageError("Each person is one basket here, so ``rows_per_person`` does not apply.")
    most = 1 if by_person else session.rows_per_person(rows_per_person)
    parting = [] if basket is None else [session.field(str(basket))]
    listed = [
        names_of(field, "``item`` or ``columns``", MAX_NAMES // len(fields)) for field in fields
    ]
    column_of = np.repeat(np.arange(len(fields)), list(map(len, listed)))
    names = [
        name if item else f"{field.name}={name}"
        for field, part in zip(fields, listed, strict=True)
        for name in part
    ]

    def compute(rows: Rows, allowance: Allowance) -> Json:
        for field in parting:
            rows = rows.take(~is_null(rows.values(field.name)))
        parts = [ranks(rows.values(f.name)) for f in parting] if item else [np.arange(len(rows))]
        of_row, first = group_codes([rows.people, *parts], len(rows))
        codes = np.array([rows.codes(field.name) for field in fields])
        column, row = np.nonzero(codes >= 0)
        items = codes[column, row] + np.searchsorted(column_of, np.arange(len(fields)))[column]
        baskets = Sets.from_pairs(of_row[row], items, len(first))
        baskets = baskets.take(cap_rows(rows.people[first], most, Randomness()))
        exclusive = None if item else column_of
        found, noisy = top_itemsets(
            baskets, len(names), top, most, allowance, max_length, exclusive
        )
        ranked = sorted(zip(noisy.values.tolist(), found, strict=True), key=lambda pair: -pair[0])
        lines = [{"items": [names[i] for i in one], "count": max(n, 0)} for n, one in ranked]
        return {"itemsets": lines, "error": reach(noisy, 0.025) - 1}

    question = {"long": item is not None, "top": top, "length": max_length, "rows": most}
    return _answer(session, "itemsets", question, [*fields, *parting], epsilon, compute)


def places(
    session: Session,
    *,
    epsilon: Epsilon = None,
    place: o.Place = None,
    lat: o.Latitude = None,
    lon: o.Longitude = None,
    grid: o.GridSize = None,
    time: o.Time = None,
    top: o.Top = 20,
    places_per_person: o.PlacesPerPerson = 4,
) -> Json:
    if (lat, lon, grid) != (None, None, None) if place is not None else None in (lat, lon):
        raise UsageError("Pass ``place``; or else ``lat`` and ``lon``, perhaps with ``grid``.")
    fields = [session.field(str(name)) for name in ([lat, lon] if place is None else [place])]
    clock = None if time is None else session.field(str(time))
    if clock and (clock.kind not in ("number", "date") or not session.policy.schema.main.person):
        raise UsageError("``time`` takes dates or numbers, and a policy that names the person.")
    names, locate = _listed(fields[0]) if place is not None else _gridded(fields, grid or _GRID)
    most = places_per_person if session.policy.schema.main.person else 1

    def compute(rows: Rows, allowance: Allowance) -> Json:
        traces = Traces(rows.people, locate(rows), rows.numbers(clock.name) if clock else None)
        visited, moves = frequent_places(traces, len(names), top, most, allowance)
        return {
            "places": [{"place": names[at], "count": n} for (at,), n in visited.counts.items()],
            "moves": [
                {"from": names[source], "to": names[target], "count": n}
                for (source, target), n in moves.counts.items()
            ],
            "error": max(visited.error, moves.error),
        }

    question = {"grid": place is None and (grid or _GRID), "top": top, "most": most}
    return _answer(session, "places", question, [*fields, *filter(None, [clock])], epsilon, compute)


def _listed(field: Field) -> tuple[list[str], Callable[[Rows], Ints]]:
    return names_of(field, "``place``", MAX_NAMES), lambda rows: rows.codes(field.name)


def _gridded(fields: Sequence[Field], side: int) -> tuple[list[str], Callable[[Rows], Ints]]:
    edges = [grid_edges(field, "Each of ``lat`` and ``lon``", side) for field in fields]
    down, across = ([range_cell(f"{a:.12g}", f"{b:.12g}") for a, b in pairwise(e)] for e in edges)

    def locate(rows: Rows) -> Ints:
        row, column = map(grid_codes, (rows.numbers(field.name) for field in fields), edges)
        return np.where((row < 0) | (column < 0), -1, row * side + column)

    return [f"{row} {column}" for row in down for column in across], locate
