"""Set operations against Python's own sets."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reticent.core.errors import GuaranteeError, InputError, UsageError
from reticent.core.randomness import Randomness
from reticent.joint.sets import cuckoo, store
from reticent.joint.sets.keys import read_keys
from tests.joint.joint_stage import ThreadStage, rehearse, rows_of, table

RNG = np.random.default_rng(3)
IDS = [[f"P{n}" for n in RNG.choice(900, size, replace=False)] for size in (600, 450, 700)]
TABLES = [table(id=ids) for ids in IDS]
POLICE = table(id=IDS[0], record=RNG.choice(["yes", "no"], 600), fine=RNG.integers(-5, 90, 600) / 4)
INSURER = table(id=IDS[1], age=RNG.integers(18, 90, 450), cost=RNG.integers(0, 10**6, 450))


def records(source):
    return {row[0]: row[1:] for row in zip(*(c.texts() for c in source.columns), strict=True)}


@pytest.mark.parametrize(
    ("parties", "options"),
    [
        (2, {}),
        (2, {"learners": "party2"}),
        (2, {"min_count": 5}),
        (2, {"observers": "eve", "learners": "eve,party2", "dealer": True}),
        (2, {"observers": "eve"}),
        (3, {}),
        (3, {"observers": "eve", "dealer": True}),
    ],
)
def test_intersection_is_exact_and_only_learners_get_it(parties, options):
    rehearse("intersect", *TABLES[:parties], on="id", **options)
    common = sorted(key.lower() for key in set.intersection(*map(set, IDS[:parties])))
    for number, done in enumerate(ThreadStage.done):
        if number in ThreadStage.agreement.learners:
            assert sorted(key.lower() for (key,) in rows_of(done.outcome)) == common
        else:
            assert done.outcome is None


def test_keys_match_as_agreed_under_each_partys_names():
    first = table(Name=["José  Ruiz", "ANN", "ann", "", "NA", "ab"], born=[1, 2, 2, 3, 4, "c"])
    second = table(who=["jose\u0301 ruiz", "Ann", "", "NA", "a"], born=[1, 2, 3, 4, "bc"])
    result = rehearse(
        "intersect", first, second, on="name,born", alias="party2:name=who", own_rows=True
    )
    assert rows_of(result) == [("José  Ruiz", "1"), ("ANN", "2"), ("ann", "2")]
    assert "2 rows with a blank key" in str(result)
    assert "1 row repeated" in str(result)


def test_a_whole_number_matches_however_it_was_written():
    first, second = (
        table(id=["7.0", "10.0", "1.5", ""], kind=["1.0", "1", "1", "1"]),
        table(id=[7, 1, 15, 10]),
    )
    options = {"on": "id", "by": "kind", "min_count": 0, "dealer": True}
    assert rehearse("count", first, second, **options).facts["rows"][0]["count"] == 2


def test_each_normalizer():
    column = table(k=["0 07-É", "7e"]).columns[0]
    assert len(read_keys([column], ["case", "accents", "punctuation", "zeros"])) == 1
    for missing in ("case", "accents", "punctuation", "zeros"):
        assert (
            len(read_keys([column], {"case", "accents", "punctuation", "zeros"} - {missing})) == 2
        )


@given(st.lists(st.text("aB é\0-", max_size=3) | st.text("xy", min_size=14, max_size=18)))
def test_keys_are_equal_exactly_where_their_texts_are(cells):
    keys = read_keys([table(k=cells).columns[0]], ["case", "spaces"])
    texts = [" ".join(cell.replace("\0", "\ufffd").casefold().split()) for cell in cells]
    assert [keys.texts[key] if key >= 0 else "" for key in keys.of_row] == texts
    assert len(set(map(bytes, keys.digests))) == len(keys) == len(set(texts) - {""})


def test_a_small_or_empty_intersection():
    few = table(id=IDS[0][:4])
    withheld = rehearse("intersect", TABLES[0], few, on="id", min_count=5)
    assert (withheld.facts["count"], rows_of(withheld)) == (None, [])
    for task in ("intersect", "count"):
        assert rehearse(task, few, table(id=[]), on="id", min_count=0).facts["count"] == 0


@pytest.mark.parametrize(("parties", "dealer"), [(2, False), (3, False), (3, True)])
def test_union(parties, dealer):
    result = rehearse("union", *TABLES[:parties], on="id", dealer=dealer)
    assert [key for (key,) in rows_of(result)] == sorted(set().union(*IDS[:parties]))


def test_union_folds_spellings():
    result = rehearse("union", table(k=["Åsa", "bo", "x" * 40]), table(k=["ÅSA ", ""]), on="k")
    assert rows_of(result) == [("bo",), ("x" * 40,), ("åsa",)]


@pytest.mark.parametrize(
    ("dealer", "amount", "third"),
    [
        (False, "cost", []),
        (True, "fine", []),
        (False, "fine", TABLES[2:]),
        (True, "cost", TABLES[2:]),
    ],
)
def test_count_with_filter_groups_and_sum(dealer, amount, third):
    options = {"where": "age>=40", "by": "record", "sum": amount, "observers": "scientist"}
    result = rehearse("count", POLICE, INSURER, *third, on="id", dealer=dealer, **options)
    police, insurer = records(POLICE), records(INSURER)
    people = [p for p in police if p in insurer and int(insurer[p][0]) >= 40]
    for row in result.facts["rows"]:
        group = [p for p in people if police[p][0] == row["record"] and (p in IDS[2] or not third)]
        total = sum(float((insurer if amount == "cost" else police)[p][1]) for p in group)
        assert (row["count"], row["sum"]) == (len(group), total)


def test_count_on_a_shared_register():
    ill = RNG.choice(["yes", "no"], 600)
    insurer = table(id=IDS[0][::-1], ill=ill[::-1])
    options = {"on": "id", "register": True, "where": "ill=YES"}
    result = rehearse("count", POLICE, insurer, by="record", **options)
    record = np.array(POLICE["record"].texts())
    assert rows_of(result) == [
        (r, str(((record == r) & (ill == "yes")).sum())) for r in ("no", "yes")
    ]
    with pytest.raises(GuaranteeError, match="lists of people differ"):
        rehearse("count", POLICE, table(id=["stranger", *IDS[0][1:]], ill=ill), **options)


def test_a_person_counts_once_and_their_rows_add_up():
    visits = table(id="aabc", cost=[1, 2, 4, 8], kind="xyxx")
    options = {"on": "id", "min_count": 0, "bounds": "cost=0:10"}
    facts = rehearse("count", visits, table(id="abd"), sum="cost", **options).facts
    assert (facts["count"], facts["sum"]) == (2, 7)
    with pytest.raises(InputError, match="different groups"):
        rehearse("count", visits, table(id="abd"), sum="cost", by="kind", **options)


@pytest.mark.parametrize("task", ["intersect", "count", "union"])
def test_set_operations_refuse_malicious_security(task):
    with pytest.raises(UsageError, match="cannot run with `security='malicious"):
        rehearse(task, *TABLES[:2], on="id", dealer=True, security="malicious")


@given(st.integers(0, 3000), st.integers(1, 3))
@settings(max_examples=20)
def test_store_and_cuckoo_table_hold_every_key(count, words):
    randomness = Randomness(count)
    keys, values = randomness.words((count, 2)), randomness.words((count, words))
    encoded = store.encode(keys, values, store.store_rows(count), b"salt", randomness)
    assert np.array_equal(store.decode(encoded, keys, b"salt"), values)
    candidates = cuckoo.candidate_bins(keys, bins := cuckoo.bin_count(count), b"salt")
    occupants = cuckoo.place(candidates, bins)
    used = np.flatnonzero(occupants >= 0)
    assert sorted(occupants[used]) == list(range(count))
    assert (candidates[occupants[used]] == used[:, None]).any(1).all()
