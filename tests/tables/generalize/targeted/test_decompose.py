from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pyarrow as pa
import pytest

import reticent
from reticent.core.errors import GuaranteeError
from reticent.io.table import Column
from reticent.tables.generalize.targeted import grids
from reticent.tables.release import TableFolder
from tests.tables.generalize.targeted.target_tables import groups

QUASI = [f"c{n}" for n in range(8)]


@pytest.fixture(autouse=True)
def short_searches(monkeypatch):
    monkeypatch.setattr(grids, "STEPS", 400)


def wide(size, seed=0):
    """Eight columns that each tell a little, and independently."""
    rng = np.random.default_rng(seed)
    label = rng.integers(0, 2, size)
    columns = {name: np.round(rng.normal(0.8 * label, 1) * 10) for name in QUASI}
    ill = rng.choice(["flu", "cold", "gout"], size)
    return pa.table({**columns, "ill": ill, "class": np.array(["no", "yes"])[label]})


def decomposed(table=None, **options):
    named = {} if options.get("sensitive") == "class" else {"keep": "class"}
    options = {"method": "decompose", "k": 100, "suppress": "5%", **named, **options}
    return reticent.anonymize(table or wide(2000), target="class", quasi=QUASI, **options)


@pytest.mark.parametrize("model", ["tree", "bayes"])
def test_projections_teach_more_than_one_table(model):
    def accuracy(release):
        return reticent.learn(release, target="class", model=model, test=wide(4000, 1)).facts

    ours, single = accuracy(decomposed()), accuracy(decomposed(method="global"))
    assert ours["accuracy"] > 0.8 and ours["accuracy"] > single["accuracy"] + 0.03


@pytest.mark.parametrize("options", [{}, {"sensitive": "class"}, {"sensitive": "ill", "l": 3}])
def test_no_join_leaves_room_for_fewer_than_k(options):
    tables = list(decomposed(**options).data.tables.values())
    assert len(tables) > 2 and len({len(table) for table in tables}) == 1
    assert len(tables[0]) >= 1900
    assert ["ill" in table.names for table in tables[1:]] == [False] * (len(tables) - 1)
    counts = [
        [Counter(row["class"] for row in rows) for rows in found.values()]
        for found in (groups(t, [n for n in QUASI if n in t.names]) for t in tables[:4])
    ]
    for joined in product(*counts):
        room = [min(group[label] for group in joined) for label in ("no", "yes")]
        assert all(most == 0 or most >= 100 for most in room)
        assert options.get("sensitive") != "class" or all(room)


def test_each_projection_is_shuffled_on_its_own():
    first, second, *_ = decomposed().data.tables.values()
    agree = np.mean(first["class"].codes == second["class"].codes)
    assert 0.44 < agree < 0.56


def test_the_recipe_holds_no_joined_rows():
    assert "groups" not in decomposed().recipe.chosen


def test_a_class_under_k_is_suppressed_or_refused():
    table = wide(600)
    labels = ["rare"] * 3 + table["class"].to_pylist()[3:]
    table = table.set_column(9, "class", pa.array(labels))
    with pytest.raises(GuaranteeError, match="within each of its classes"):
        decomposed(table, k=10, suppress=0)
    release = decomposed(table, k=10)
    assert all(t["class"].values == ["no", "yes"] for t in release.data.tables.values())


def with_first(release, change):
    (name, first), *others = release.data.tables.items()
    release.data = TableFolder({name: change(first, others[0][1]), **dict(others)})
    return release.audit()


def test_the_audit_catches_what_only_the_join_shows():
    def lone_class(table, _):
        """Every group keeps its size, and one holds a single person of a class."""
        return table.with_columns(
            [*table.columns[:-1], Column.from_texts("class", ["odd", *table["class"].texts()[1:]])]
        )

    def shared_column(table, other):
        return replace(table, columns=[*table.columns, other.columns[0]])

    assert decomposed().audit().facts["guarantee_holds"]
    for change, words in [
        (lone_class, "fall short"),
        (lambda table, _: table.take(np.arange(1, len(table))), "class counts"),
        (shared_column, "share a column"),
    ]:
        findings = with_first(decomposed(), change).findings
        assert findings.broken and words in findings.verdict.text
    assert decomposed().audit(k=1500).findings.broken


@pytest.mark.parametrize("keep", [["class"], ["class", "who"]])
def test_k_counts_people_in_every_projection(keep):
    owner = np.repeat(np.arange(300), 4)
    table = wide(300).take(owner).append_column("who", pa.array([f"p{n}" for n in owner]))
    release = decomposed(table, k=20, person="who", keep=keep)
    for part in release.data.tables.values():
        assert min(map(len, groups(part, [n for n in part.names if n != "who"]).values())) >= 80
    facts = release.audit().facts
    assert len(facts["projections"]) > 1 and facts["guarantee_holds"]
