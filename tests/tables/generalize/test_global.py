"""``global`` against brute force, and against ARX's answers."""

import itertools
import json
import math
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reticent
from reticent.io.tables import read_table
from tests.tables.generalize.by_hand import (
    MODELS,
    grouped,
    holds,
    named,
    patients,
    sensitive_in,
    table_of,
)


def random_tree(draw, size):
    rows = [[f"v{n}"] for n in range(size)]
    for level in range(draw.randint(0, 2)):
        parent = {row[-1]: f"n{level}-{draw.randrange(size // (level + 2) + 1)}" for row in rows}
        rows = [[*row, parent[row[-1]]] for row in rows]
    return [[*row, "*"] for row in rows]


def score_of(rows, trees, levels, models, limit, metric, weights):
    labels = {n: {row[0]: row[level] for row in trees[n]} for n, level in zip(trees, levels)}  # noqa: B905
    cells = [{**row, **{name: labels[name][row[name]] for name in trees}} for row in rows]
    kept = [g for g in grouped(cells, trees) if all(holds(g, model, rows) for model in models)]
    while True:
        released = [row for group in kept for row in group]
        close = [g for g in kept if all(holds(g, model, released) for model in models)]
        if len(close) == len(kept):
            break
        kept = close
    lost = len(rows) - len(released)
    if lost > limit:
        return math.inf
    if metric == "discernibility":
        return sum(len(group) ** 2 for group in kept) + lost * len(rows)
    score = 1
    for name, tree in trees.items():
        leaves = Counter(labels[name].values())
        loss = sum((leaves[row[name]] - 1) / (len(tree) - 1) for row in released)
        score *= (1 + (loss + lost) / len(rows)) ** (weights[name] / sum(weights.values()))
    return score - 1


@pytest.mark.parametrize("models", MODELS, ids=named)
@settings(max_examples=12)
@given(
    seed=st.integers(0, 10**6),
    visits=st.sampled_from([1, 1, 2]),
    limit=st.sampled_from([0, 3, 12]),
    metric=st.sampled_from(["loss", "discernibility"]),
)
def test_the_optimum_is_that_of_brute_force(models, seed, visits, limit, metric):
    draw = random.Random(seed)
    trees = {name: random_tree(draw, draw.randint(2, 7)) for name in "abcd"}
    weights = {name: draw.choice([1, 1, 3]) if metric == "loss" else 1 for name in trees}
    rows = patients(50, seed, visits, blanks=0.03)
    for row, (name, tree) in itertools.product(rows, trees.items()):
        row[name] = tree[int(len(tree) * draw.random() ** 2)][0]
    lattice = itertools.product(*(range(len(tree[0])) for tree in trees.values()))
    scores = {
        levels: score_of(rows, trees, levels, models, limit, metric, weights) for levels in lattice
    }
    options = {"quasi": list(trees), "sensitive": sensitive_in(models), "person": "who"}
    options |= {"hierarchies": trees, "models": models, "suppress": limit, "metric": metric}
    options |= {"weights": weights} if metric == "loss" else {}
    if min(scores.values()) == math.inf:
        with pytest.raises(reticent.GuaranteeError):
            reticent.anonymize(table_of(rows), method="global", **options)
        return
    facts = reticent.anonymize(table_of(rows), method="global", **options).facts
    assert facts["optimal"]
    assert facts[metric] == pytest.approx(min(scores.values()))
    assert facts[metric] == pytest.approx(scores[tuple(facts["levels"].values())])


def test_every_reference_case(shared_data):
    folder, tables = shared_data / "tables", {}
    for case in json.loads((folder / "arx_reference.json").read_text())["cases"]:
        model = case["model"]
        option = {
            "k-anonymity": {"k": model.get("k")},
            "distinct-l-diversity": {"l": model.get("l")},
            "entropy-l-diversity": {"entropy_l": model.get("l")},
            "recursive-cl-diversity": {"recursive_l": (model.get("c"), model.get("l"))},
            "equal-distance-t-closeness": {"t": model.get("t")},
        }[model["name"]]
        if case["data"] not in tables:
            tables[case["data"]] = read_table(folder / case["data"])
        facts = reticent.anonymize(
            tables[case["data"]],
            method="global",
            quasi=case["quasi_identifiers"],
            sensitive=case["sensitive"],
            hierarchies=folder / case["hierarchies"],
            suppress=case["suppression_limit"],
            metric=case["metric"],
            **{"k": 1, **({"l": 1, "t": 1} if case["sensitive"] else {}), **option},
        ).facts
        expected = case.get("exact_optimum", case)["score"]
        assert facts[case["metric"]] == pytest.approx(expected, abs=1e-8), case["id"]
        assert facts["optimal"]


def wide(columns, count=400):
    draw = random.Random(0)
    return table_of([{f"c{n}": draw.randrange(60) for n in range(columns)} for _ in range(count)])


def test_a_huge_lattice_gives_its_best_and_says_so():
    release = reticent.anonymize(wide(30), method="global", time_limit=1)
    assert release.facts["k"] >= 5
    assert release.facts["loss"] < 1
    assert not release.facts["optimal"]
    assert "not proven optimal" in " ".join(repr(release).split())


def test_a_time_limit_stops_the_search():
    facts = reticent.anonymize(wide(6), method="global", time_limit=1e-9).facts
    assert facts["k"] >= 5
    assert not facts["optimal"]
