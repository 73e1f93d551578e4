"""The privacy models straight from their definitions, and small tables to try them on."""

import csv
import math
import random
from collections import Counter, defaultdict
from fractions import Fraction
from pathlib import Path

from reticent.io.table import Column, Table
from reticent.privacy import models as m

BLANK = ("", "?")
ILLNESSES = (
    ("flu", "mild", "*"),
    ("cold", "mild", "*"),
    ("hiv", "grave", "*"),
    ("als", "grave", "*"),
)


def table_of(rows):
    return Table([Column.from_texts(name, [str(row[name]) for row in rows]) for name in rows[0]])


def rows_of(table):
    cells = zip(*(column.texts() for column in table.columns), strict=True)
    return [dict(zip(table.names, row, strict=True)) for row in cells]


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_csv(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def patients(count, seed=0, visits=1, blanks=0.0):
    """``row`` tells the rows apart, and ``who`` the people."""
    draw, rows = random.Random(seed), []
    for who in range(count):
        own = {"age": draw.randint(18, 80), "sex": draw.choice("FM")}
        own["zip"] = f"02{draw.randint(1, 3)}{draw.randint(10, 13)}"
        for _ in range(draw.randint(1, visits)):
            row = {**own, "job": draw.choice("aaaabbbccde")}
            row["ill"] = draw.choice(["flu", "flu", "flu", "cold", "cold", "hiv", "als"])
            row["pain"] = draw.randint(1, 6)
            row = {name: "" if draw.random() < blanks else str(cell) for name, cell in row.items()}
            rows.append({"who": f"w{who}", "row": f"r{len(rows)}", **row})
    return rows


def grouped(rows, quasi):
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[name] for name in quasi)].append(row)
    return list(groups.values())


def _holders(rows, column):
    return Counter(value for _, value in {(row["who"], row[column]) for row in rows})


def distance(group, whole, model):
    counts = [_holders(rows, model.column) for rows in (group, whole)]
    values = sorted(counts[1], key=lambda v: (v in BLANK, float(v) if v.isdigit() else 0, v))
    extra = {v: Fraction(counts[0][v], counts[0].total()) for v in values}
    extra = {v: share - Fraction(counts[1][v], counts[1].total()) for v, share in extra.items()}
    if model.distance == "ordered":
        running = [sum(extra[v] for v in values[: n + 1]) for n in range(len(values))]
        return sum(map(abs, running)) / max(len(values) - 1, 1)
    if model.distance != "hierarchical":
        return sum(map(abs, extra.values())) / 2
    # Li, Li and Venkatasubramanian: each node moves what its children have too much and too little.
    height = len(model.hierarchy[0]) - 1
    paths = {row[0]: row for row in model.hierarchy} | {"": ("",) * height + ("*",)}
    total = 0
    for level in range(1, height + 1):
        children = defaultdict(Counter)
        for value in values:
            children[paths[value][level]][paths[value][level - 1]] += extra[value]
        for amounts in children.values():
            over = sum(amount for amount in amounts.values() if amount > 0)
            total += Fraction(level, height) * min(over, over - sum(amounts.values()))
    return total


def _shares(group, whole, column):
    """Each value's share of the group, and of the whole."""
    own, usual = (_holders(rows, column) for rows in (group, whole))
    return [(Fraction(own[v], own.total()), Fraction(usual[v], usual.total())) for v in own]


def holds(group, model, whole):
    if isinstance(model, m.KAnonymity):
        return len({row["who"] for row in group}) >= model.k
    if isinstance(model, m.TCloseness):
        return distance(group, whole, model) <= Fraction(str(model.t))
    if isinstance(model, m.ShareCap):
        return all(
            share - usual <= Fraction(str(model.margin))
            for share, usual in _shares(group, whole, model.column)
        )
    if isinstance(model, m.BetaLikeness):
        return all(
            (share - usual) / usual <= min(Fraction(str(model.beta)), -math.log(usual))
            for share, usual in _shares(group, whole, model.column)
        )
    known = [row for row in group if row[model.column] not in BLANK]
    people = len({row["who"] for row in known})
    counts = sorted(_holders(known, model.column).values(), reverse=True)
    if min(len(counts), people) < model.l or counts[0] == people:
        return False
    if isinstance(model, m.EntropyDiversity):
        total = sum(counts)
        return total**total >= model.l**total * math.prod(count**count for count in counts)
    if isinstance(model, m.RecursiveDiversity):
        return counts[0] < model.c * sum(counts[model.l - 1 :])
    return True


MODELS = [
    [m.KAnonymity(4)],
    [m.KAnonymity(3), m.DistinctDiversity("ill", 2)],
    [m.KAnonymity(1), m.EntropyDiversity("ill", 2)],
    [m.KAnonymity(2), m.RecursiveDiversity("ill", 2, 2)],
    [m.KAnonymity(2), m.TCloseness("ill", 0.25, "equal")],
    [m.KAnonymity(2), m.ShareCap("ill", 0.2)],
    [m.KAnonymity(2), m.BetaLikeness("ill", 1.0)],
    [m.KAnonymity(1), m.TCloseness("pain", 0.15, "ordered")],
    [m.KAnonymity(2), m.TCloseness("ill", 0.2, "hierarchical", hierarchy=ILLNESSES)],
    [m.KAnonymity(3), m.DistinctDiversity("ill", 3), m.TCloseness("pain", 0.3, "ordered")],
]


def sensitive_in(models):
    return [model.column for model in models if not isinstance(model, m.KAnonymity)]


def named(models):
    return "+".join(f"{model.name[:9]}{getattr(model, 'distance', '')}" for model in models)
