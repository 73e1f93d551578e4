"""The same inputs in shapes that methods find hard: skewed, wide, and with many values."""

import json

import numpy as np
import pyarrow as pa
from pyarrow import csv

from .generated import SYLLABLES, joined, write

SHAPES = ("skewed", "wide", "many-valued")
#: Policies and parties list the values of the others.
_OPEN_COLUMNS = ("zip", "job", "region")
_RARE, _EXTRA_COLUMNS = 0.002, 30


def table(path, shape, rng):
    """One value in nearly every row; thirty more columns; or a value for every few rows."""
    rows = csv.read_csv(path, convert_options=csv.ConvertOptions(column_types={"zip": "string"}))
    columns, count = dict(zip(rows.column_names, rows.columns, strict=True)), len(rows)
    for name, column in list(columns.items()):
        if shape == "skewed" and name in ("diagnosis", "insured", "age", *_OPEN_COLUMNS):
            kept = rng.random(count) < (2 * _RARE if name in ("diagnosis", "insured") else 0.1)
            columns[name] = column.take(np.where(kept, np.arange(count), 1))
        if shape == "many-valued" and name in _OPEN_COLUMNS:
            drawn = rng.integers(min(count // 4, 89_999), size=count) + 10_000
            columns[name] = joined("" if name == "zip" else name, drawn)
    for n in range(_EXTRA_COLUMNS if shape == "wide" else 0):
        answers = rng.binomial(4 + n, 0.3, count)
        columns[f"question{n}"] = joined("answer" * (n % 2), answers)
    write(pa.table(columns), path)


def baskets(path, shape, rng):
    """One item in every basket; forty items in each; or an item for every two baskets."""
    lines = path.read_text().splitlines()
    if shape == "skewed":
        lines = [f"{line} bag" for line in lines]
    else:
        kinds, each = (3000, 34) if shape == "wide" else (len(lines) // 2, 3)
        more = rng.integers(kinds, size=(len(lines), each)).tolist()
        lines = [" more".join([a, *map(str, b)]) for a, b in zip(lines, more, strict=True)]
    path.write_text("\n".join(lines) + "\n")


def edges(path, shape, rng):
    """A hub beside every node; a hundred edges a node; or two."""
    count = len(path.read_text().splitlines())
    nodes = max(count // {"skewed": 10, "wide": 100, "many-valued": 2}[shape], 60)
    first, second = rng.integers(nodes, size=(2, count))
    if shape == "skewed":
        first[:nodes], second[:nodes] = 0, np.arange(nodes)
    path.write_text("\n".join(joined("n", first, " n", second).to_pylist()) + "\n")


def notes(path, shape, rng):
    """Half of the text in one note; a hundred notes in each; or new words in every note."""
    records = [json.loads(line) for line in path.read_text().splitlines()]
    if shape == "many-valued":
        for record in records:
            record["text"] += "".join(f" {''.join(w)}" for w in rng.choice(SYLLABLES, (5, 5)))
    else:
        starts = [*range(0, len(records), 100)]
        if shape == "skewed":
            starts = [0, *range(len(records) // 2, len(records))]
        records = [
            {**records[start], "text": "\n".join(each["text"] for each in records[start:end])}
            for start, end in zip(starts, [*starts[1:], None], strict=True)
        ]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


_BY_NAME = {"baskets.txt": baskets, "edges.txt": edges, "notes.jsonl": notes}


def reshape(path, shape):
    """Rewrite a generated file. Any other kind stays as it is."""
    if change := _BY_NAME.get(path.name, table if path.suffix == ".csv" else None):
        change(path, shape, np.random.default_rng(len(path.name)))
