import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reticent

QUASI = ["age", "sex", "zip"]


def attacks(file, **options):
    return {
        found["attack"]: found for found in reticent.audit(file, seed=1, **options).facts["attacks"]
    }


def shuffled(frame):
    return frame.sample(frac=1, random_state=0)


@given(
    st.lists(st.tuples(*[st.sampled_from(["a", "b", ""])] * 2, st.sampled_from("xyz")), min_size=1)
)
def test_k_l_t_and_risks_agree_with_pandas(rows):
    frame = pd.DataFrame(rows, columns=["p", "q", "s"])
    facts = reticent.audit(frame, quasi="p,q", sensitive="s").facts
    groups, whole = frame.groupby(["p", "q"]).s, frame.s.value_counts(normalize=True)
    gaps = (whole.sub(s.value_counts(normalize=True), fill_value=0) for _, s in groups)
    assert facts["k"] == groups.size().min()
    assert facts["l"] == groups.nunique().min()
    assert facts["t"] == pytest.approx(max(gap.abs().sum() / 2 for gap in gaps))
    assert facts["marketer"] == pytest.approx((1 / groups.transform("size")).mean())


@pytest.mark.parametrize(
    ("option", "met", "missed"), [("--k", 2, 3), ("--l", 2, 3), ("--t", 0.2, 0.1)]
)
def test_a_model_that_is_asked_for_decides_the_exit(cli, tmp_path, option, met, missed):
    (tmp_path / "t.csv").write_text("age,illness\n1,a\n1,b\n2,a\n2,a\n2,a\n2,b\n")
    assert cli("audit", "t.csv", option, met, "--json").json["guarantee_holds"] is True
    run = cli("audit", "t.csv", option, missed)
    assert (run.code, "Broken" in run.out) == (1, True)


def test_suppressed_rows_are_not_a_group():
    frame = pd.DataFrame({"age": ["*"] * 50 + ["1", "2"], "sex": ["*"] * 50 + ["F", "M"]})
    facts = reticent.audit(frame).facts
    assert (facts["marketer"], facts["rows_suppressed"]) == (1, 50)


def test_people_are_counted_and_not_rows():
    visits = pd.DataFrame({"patient_id": list("aaabbbcdefgh"), "age": [1] * 6 + [2] * 6})
    assert reticent.audit(visits).facts["k"] == 2
    facts = reticent.audit(visits[["age"]], original=visits, k=5).facts
    assert (facts["guarantee_holds"], facts["k"]) == (False, 2)


def test_a_column_of_names_is_never_passed(banded):
    named = banded.assign(name=[f"Person {n}" for n in range(len(banded))])
    assert reticent.audit(banded).facts["verdict"].count("name") == 0
    assert reticent.audit(named).facts["verdict"].startswith("Not safe")


def test_linkage_finds_every_unique_row(people):
    voters = people[QUASI].rename(columns=str.upper)
    found = attacks(shuffled(people), outside=voters)["outside linkage"]
    assert found["certain"] == (~people.duplicated(QUASI, keep=False)).sum() > 500


def test_an_outside_table_may_list_few_of_the_people_and_spell_otherwise(people):
    voters = pd.concat([people[:100], people.assign(age=people.age + 100)])[QUASI]
    assert attacks(people, outside=voters)["outside linkage"]["certain"] > 50
    facts = reticent.audit(people, outside=voters.replace({"F": "woman", "M": "man"})).facts
    assert facts["attacks"][0]["certain"] > 30
    assert "spells sex otherwise" in " ".join(facts["concerns"])


def test_linkage_reads_another_tools_labels(people, banded):
    sizes = banded.groupby(QUASI).size()
    facts = reticent.audit(shuffled(banded), outside=people[QUASI]).facts
    found = facts["attacks"][0]
    assert found["success"] == pytest.approx(len(sizes) / len(people))
    assert found["highest"] == facts["journalist"]["highest"] == pytest.approx(1 / sizes.min())
    thrice = reticent.audit(banded, outside=pd.concat([people[QUASI]] * 3)).facts
    assert thrice["marketer"] == pytest.approx(facts["marketer"] / 3)


@pytest.mark.parametrize("step", [1, 2])
def test_a_kept_order_is_caught_even_with_rows_left_out(people, banded, step):
    kept, mixed = (
        reticent.audit(rows, original=people).facts
        for rows in (banded[::step], shuffled(banded[::step]))
    )
    assert "source's order" in kept["verdict"]
    assert not any("order" in concern for concern in mixed["concerns"])


def test_named_labels_are_learned_from_the_order_or_a_hierarchy(people):
    release = people.assign(age=np.where(people.age < 50, "young", "old"), zip="*")
    listing = [[age, "young" if age < 50 else "old", "*"] for age in range(20, 80)]
    for rows, options in [(release, {}), (shuffled(release), {"hierarchies": {"age": listing}})]:
        facts = reticent.audit(rows, original=people, **options).facts
        assert facts["utility"]["columns"]["age"]["loss"] == pytest.approx(29 / 59)
    assert "`hierarchies`" in " ".join(
        reticent.audit(shuffled(release), original=people).facts["concerns"]
    )


def test_a_kept_column_relinks(people, banded):
    bill = np.arange(len(people)) * 1.37
    found = attacks(
        shuffled(banded.assign(bill=bill)), original=people.assign(bill=bill), quasi=QUASI
    )
    assert found["kept column"]["success"] == 1


@pytest.mark.parametrize(("noise", "low", "high"), [(0.01, 0.95, 1), (1, 0, 0.2)])
def test_masked_numbers_are_linked_by_the_nearest_record(noise, low, high):
    rng = np.random.default_rng(0)
    original = pd.DataFrame(rng.normal(size=(150, 3)), columns=list("abc"))
    masked = original + rng.normal(size=original.shape) * noise
    key = {"code": [f"c{n}" for n in range(150)]}
    found = attacks(shuffled(masked.assign(**key)), original=original.assign(**key))
    assert low <= found["nearest record"]["success"] <= high


def test_two_diverse_releases_intersect():
    original = pd.DataFrame({"age": [1, 2, 3, 4], "illness": list("abcd")})
    first = original.assign(age=["1-2", "1-2", "3-4", "3-4"])
    second = original.assign(age=["{1|3}", "{2|4}", "{1|3}", "{2|4}"])
    found = attacks(first, original=original, other=second)["intersection"]
    assert (found["success"], found["baseline"]) == (1, 0)
    assert attacks(first, original=original, other=first)["intersection"]["success"] == 0


def test_minimality_finds_the_member_who_was_added_for_diversity():
    rng, group = np.random.default_rng(0), np.repeat(np.arange(300), 5)
    odd = np.tile([0, 0, 0, 0, 1], 300)
    illness = np.where(odd == rng.integers(2, size=300)[group], "flu", "gout")
    town = (rng.integers(2, size=300)[group] + odd) % 2
    original = pd.DataFrame(
        {"block": group % 20, "lane": group // 20, "town": town, "illness": illness}
    )
    found = attacks(shuffled(original.assign(town="*")), original=original)
    assert found["group"]["success"] == pytest.approx(0.8)
    assert found["minimality"]["success"] > 0.98


def test_de_finetti_sorts_a_groups_values_among_its_members():
    rng, group = np.random.default_rng(0), np.repeat(np.arange(400), 2)
    weight = rng.integers(100, size=800)
    illness = np.where(weight + rng.normal(size=800) * 5 > 50, "gout", "flu")
    original = pd.DataFrame(
        {"home": group % 20, "lane": group // 20, "kg": weight, "illness": illness}
    )
    ends = original.groupby(group).kg
    release = original.assign(
        kg=ends.transform("min").astype(str) + "-" + ends.transform("max").astype(str)
    )
    found = attacks(shuffled(release), original=original)
    assert found["de Finetti"]["success"] > found["group"]["success"] + 0.15


def test_downcoding_rules_out_values_that_have_a_group_of_their_own():
    rng, rows = np.random.default_rng(0), []
    for block in range(300):
        first, second, third = rng.permutation(list("abc"))
        rows += [(block, first, first)] * 2 + [(block, second, second)] * 2 + [(block, third, "*")]
    frame = pd.DataFrame(rows, columns=["block", "job", "released"])
    original = frame[["block", "job"]]
    found = attacks(shuffled(original.assign(job=frame.released)), original=original)["downcoding"]
    assert found["baseline"] < 0.45 < 0.95 < found["success"]


def test_membership_shows_in_exact_rows_and_not_in_coarse_ones(people, banded):
    inside = slice(0, 600)
    exact, coarse = (
        attacks(shuffled(release[inside]), original=people[inside], outside=people)["membership"]
        for release in (people, banded)
    )
    assert exact["real_strangers"]
    assert coarse["success"] < 0.58 < 0.85 < exact["success"]


def test_a_shareable_report_shows_nothing_of_the_original(cli, tmp_path):
    jobs = ["cook", "nurse"] * 38 + ["astronaut"]
    original = pd.DataFrame(
        {"job": jobs, "illness": ["flu", "flu", "gout"] * 25 + ["flu", "rabies"]}
    )
    original.to_csv(tmp_path / "raw.csv", index=False)
    shuffled(original[:-1]).to_csv(tmp_path / "out.csv", index=False)
    for name, flags in [("own.html", []), ("board.html", ["--shareable"])]:
        assert cli("audit", "out.csv", "--original", "raw.csv", "--report", name, *flags).code == 0
    own, board = ((tmp_path / name).read_text() for name in ("own.html", "board.html"))
    for private in ["astronaut", "rabies", "1.3%"]:
        assert private in own
        assert private not in board
    assert "Nobody stands out" in board


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(*[st.sampled_from(["1", "2", "*", "1-2", "", "a"])] * 3), min_size=1, max_size=14
    )
)
def test_any_small_table_can_be_audited_against_any_other(rows):
    frame = pd.DataFrame(rows, columns=["p", "q", "illness"])
    other = frame[len(frame) // 2 :].set_axis(["q", "p", "illness"], axis=1)
    result = reticent.audit(frame, original=other, outside=other, other=frame, population=99)
    json.dumps(result.facts, allow_nan=False)
    assert all(0 <= found["success"] <= 1 for found in result.facts["attacks"])
    assert "Privacy audit" in result._repr_html_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"support": "1%"}, "does not apply to a table"),
        ({"target": "illness"}, "needs `original"),
        ({"other": "x.csv"}, "add `original` or `outside"),
        ({"population": 10}, "less than the number of people"),
        ({"quasi": "age,illness", "l": 2}, "Name it with `sensitive"),
        ({"quasi": "age", "sensitive": "age"}, "cannot be in both"),
        ({"quasi": "aeg"}, "Did you mean 'age'"),
        ({"person": "who"}, "no column 'who'"),
        ({"original": pd.DataFrame({"age": [1]})}, "`original` has no column 'sex'"),
        ({"outside": pd.DataFrame({"x": [1]})}, "shares no quasi-identifier"),
    ],
)
def test_mistakes_name_their_fix(people, options, message):
    with pytest.raises(reticent.ReticentError, match=message):
        reticent.audit(people, **options)
