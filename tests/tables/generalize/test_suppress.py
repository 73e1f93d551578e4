"""Blanking cells, and the people whom blanks fail to hide."""

import random
from collections import Counter
from itertools import permutations, product

import numpy as np
import pytest

import reticent
from reticent.tables.audit.pinning import people_pinned
from tests.tables.generalize.by_hand import grouped, patients, rows_of, table_of, write_csv


def fewest_blanks(rows, k):
    """By trying every way to split the rows into groups."""
    if not rows:
        return 0
    best, (first, *rest) = np.inf, rows
    for chosen in product([False, True], repeat=len(rest)):
        group = [first, *(row for row, take in zip(rest, chosen, strict=True) if take)]
        if k <= len(group) < 2 * k:
            others = [row for row, take in zip(rest, chosen, strict=True) if not take]
            blanks = len(group) * sum(len(set(cells)) > 1 for cells in zip(*group, strict=True))
            best = min(best, blanks + fewest_blanks(others, k))
    return best


@pytest.mark.parametrize("seed", range(8))
def test_small_tables_lose_at_most_a_cell_more_than_they_must(seed):
    draw, k = random.Random(seed), 2 + seed % 2
    rows = [tuple(draw.choice("xyz") for _ in "abcd") for _ in range(9)]
    table = table_of([dict(zip("abcd", row, strict=True)) for row in rows])
    release = reticent.anonymize(table, quasi="a,b,c,d", method="suppress", k=k)
    stars = sum(cell == "*" for row in rows_of(release.data) for cell in row.values())
    assert stars == release.facts["cells_blanked"] <= fewest_blanks(rows, k) + 1


def test_a_cell_is_its_value_or_a_star_and_weights_say_which_go():
    rows = patients(300)
    source = {row["row"]: row for row in rows}

    def stars(**options):
        tree = {"job": [[job, "work"] for job in "abcde"]}
        options |= {"quasi": "age,zip,job", "keep": "row", "hierarchies": tree}
        released = rows_of(reticent.anonymize(table_of(rows), method="suppress", **options).data)
        assert all(row[n] in ("*", source[row["row"]][n]) for row in released for n in row)
        return Counter(name for row in released for name in row if row[name] == "*")

    assert stars(weights={"age": 20})["age"] < 0.6 * stars()["age"]


def test_many_blocks_and_linked_people(monkeypatch):
    monkeypatch.setattr("reticent.tables.generalize.search.blanking.suppression._BLOCK_POINTS", 40)
    rows = patients(300, visits=3)
    options = {"quasi": "age,sex,job", "sensitive": "ill", "person": "who", "keep": "who"}
    release = reticent.anonymize(table_of(rows), method="suppress", **options)
    groups = grouped(rows_of(release.data), ["age", "sex", "job"])
    people = [{row["who"] for row in group} for group in groups]
    assert min(map(len, people)) >= 5 and sum(map(len, people)) == 300
    assert release.audit().facts["people_pinned"] == 0


@pytest.mark.parametrize("seed", range(40))
def test_pinned_people_are_those_with_one_row_in_every_largest_matching(seed):
    rng = np.random.default_rng(seed)
    people, rows = (
        rng.integers(1, 3, 4) ** (np.arange(4) < 2),
        rng.integers(1, 3, 4) ** (np.arange(4) < 1),
    )
    fits = rng.random((4, 4)) < 0.45
    each = fits[np.repeat(range(4), people)][:, np.repeat(range(4), rows)]
    size = max(each.shape)
    each = np.pad(each, [(0, size - length) for length in each.shape])
    ways = np.array(
        [np.where(each[range(size), way], way, -1) for way in permutations(range(size))]
    )
    ways = ways[(ways >= 0).sum(1) == (ways >= 0).sum(1).max()]
    expected = np.count_nonzero((ways == ways[0]).all(0) & (ways[0] >= 0))
    assert people_pinned(people, rows, *np.nonzero(fits)) == expected


def test_audit_finds_whom_another_tool_s_wildcards_pin(cli):
    # The blank row could be any of the three, but only the odd one needs it.
    write_csv("in.csv", [{"a": a, "b": 1} for a in (1, 1, 2)])
    write_csv("out.csv", [{"a": a, "b": 1} for a in ("", 1, 1)])
    done = cli("audit", "out.csv", "--original", "in.csv", "--quasi", "a,b", "--json")
    assert done.json["people_pinned"] == 1
