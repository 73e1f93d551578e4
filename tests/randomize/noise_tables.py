"""Small tables for the randomization tests."""

import numpy as np

from reticent.io.table import Column, Table


def table_of(**columns):
    return Table(
        [
            Column.from_numbers(name, values)
            if np.asarray(values).dtype.kind in "fi"
            else Column.from_texts(name, [str(value) for value in values])
            for name, values in columns.items()
        ]
    )


def people(rows=4000, seed=0):
    """The young and the old are in group A. ``row`` survives a shuffle."""
    rng = np.random.default_rng(seed)
    age = rng.uniform(20, 80, rows).round(1)
    return table_of(
        row=np.arange(rows),
        age=age,
        pay=(age + rng.normal(0, 3, rows)).clip(0, 100).round(2),
        town=rng.choice(["Ash", "Birch", "Cedar"], rows, p=[0.6, 0.3, 0.1]),
        group=np.where((age < 40) | (age >= 60), "A", "B"),
    )


def in_order(release, name):
    return release.data[name].numbers[np.argsort(release.data["row"].numbers)]


def attack(result, name):
    return result.facts["attacks"][name]
