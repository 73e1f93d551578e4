from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

from reticent.core.errors import GuaranteeError, UsageError
from reticent.tables.commands.mask import mask
from tests.tables.masks.test_grouping import table_of

ROWS = 4000


def clinic():
    rng = np.random.default_rng(0)
    ill = rng.random(ROWS) < 0.3
    sign = np.where(rng.random(ROWS) < 0.4, ill, rng.integers(2, size=ROWS))
    left = rng.integers(2, size=ROWS)
    right = np.where(rng.random(ROWS) < 0.5, left ^ ill, rng.integers(2, size=ROWS))
    idle = rng.integers(5, size=ROWS)
    return table_of(ill=ill, sign=sign, left=left, right=right, idle=idle, twin=ill)


def blanks(release):
    return {name: each["blanked"] for name, each in release.facts["loss_by_column"].items()}


@pytest.mark.parametrize("columns", ["sign,idle", "left,right,idle"])
def test_a_stock_classifier_no_longer_infers_the_target(columns, monkeypatch):
    monkeypatch.setattr("reticent.io.table.Table.shuffled", lambda table, _: table)
    table = clinic()
    release = mask(table, method="downgrade", columns=columns, target="ill", seed=1)

    def inferred(seen):
        features = np.column_stack([seen[name].codes for name in columns.split(",")])
        tree = DecisionTreeClassifier(min_samples_leaf=30, class_weight="balanced")
        return cross_val_score(
            tree, features, table["ill"].codes, scoring="balanced_accuracy"
        ).mean()

    assert inferred(table) > 0.68 and inferred(release.data) < 0.58
    assert "ill" not in release.data.names and max(blanks(release).values()) < 1


def test_cells_cost_near_the_least_that_can_hide_the_target():
    # The classes' distributions of sign overlap by 60%, so 40% of it hides everything.
    options = {"method": "downgrade", "columns": "sign,idle", "target": "ill", "seed": 1}
    cells, columns = (blanks(mask(clinic(), blank=how, **options)) for how in ("cells", "columns"))
    assert 0.25 < cells["sign"] < 0.42 and cells["idle"] == 0
    assert columns == {"sign": 1, "idle": 0}


def test_kept_columns_that_tell_the_target_stop_the_release():
    with pytest.raises(GuaranteeError, match="kept columns alone"):
        mask(clinic(), method="downgrade", columns="idle", keep="twin", target="ill")
    with pytest.raises(UsageError, match="leave it out"):
        mask(clinic(), method="downgrade", columns="idle", keep="ill", target="ill")
    with pytest.raises(UsageError, match="`k` does nothing"):
        mask(clinic(), method="downgrade", columns="idle", target="ill", k=4)


def test_the_most_informative_column_goes_first_to_hide_the_person():
    table = table_of(fine=range(60), coarse=np.arange(60) % 4)
    release = mask(table, method="downgrade", columns="fine,coarse", blank="columns")
    assert blanks(release) == {"fine": 1, "coarse": 0} and release.facts["k"] == 15


def test_one_odd_cell_costs_k_cells_or_rows():
    table = table_of(a=["x"] * 30 + ["y", "z", "w"], b=["u"] * 33)
    assert blanks(mask(table, method="downgrade", columns="a,b")) == {"a": 3 / 33, "b": 0}


cell = st.sampled_from(["a", "a", "b", "c", ""])


@given(st.lists(st.tuples(cell, cell, cell, st.integers(0, 15)), max_size=50), st.integers(2, 4))
def test_no_row_points_to_fewer_than_k_people(rows, k):
    a, b, c, who = zip(*rows, *[("a", "a", "a", person) for person in range(8)], strict=True)
    table = table_of(a=a, b=b, c=c, who=who)
    out = mask(table, method="downgrade", columns="a,b,c", keep="who", person="who", k=k).data
    members = defaultdict(set)
    for *cells, person in zip(*(column.texts() for column in out.columns), strict=True):
        members[tuple(cells)].add(person)
    assert min(map(len, members.values())) >= k
