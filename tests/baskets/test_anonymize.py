import csv
from collections import Counter, defaultdict
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reticent
from reticent.baskets.anonymizing import grouping, methods
from tests.baskets import brute

GROUPS = [[item, group, "*"] for group in ("abc", "defg") for item in group]
LOG = ["--person", "user", "--time", "time", "--query", "query", "--site", "site"]


@given(
    st.lists(st.sets(st.sampled_from("abcdefg")), min_size=1, max_size=40),
    st.integers(2, 4),
    st.integers(1, 4),
    st.sampled_from([None, GROUPS]),
)
def test_every_combination_is_in_k_baskets(baskets, k, m, hierarchy):
    try:
        release = reticent.baskets_anonymize(baskets, k=k, m=m, hierarchy=hierarchy, seed=1)
    except reticent.GuaranteeError:
        assert m > 1 or not brute.frequent(baskets, k, 1)
        return
    counts = brute.frequent(release.table, longest=m)
    assert min(counts.values()) == release.facts["k"] >= k
    for names, count in counts.items():
        assert count <= sum(all(set(name) & basket for name in names) for basket in baskets)


def test_what_is_already_anonymous_is_left_alone():
    baskets = [["a", "b"]] * 3 + [["d"]] * 3
    release = reticent.baskets_anonymize(baskets, k=3, hierarchy=GROUPS)
    assert sorted(release.table) == baskets and release.facts["loss"] == 0


def test_only_the_rare_items_become_their_group():
    baskets = [["a"]] * 5 + [["b"], ["b"], ["c"], ["c"], ["d"]]
    release = reticent.baskets_anonymize(baskets, k=3, hierarchy=GROUPS)
    assert sorted(release.table) == [["a"]] * 5 + [["abc"]] * 4
    assert (release.facts["generalized"], release.facts["suppressed"]) == pytest.approx((0.4, 0.1))


def test_a_rare_item_leaves_no_trace(cli):
    Path("b.csv").write_text("bread,rare\n1,1\n" + "1,0\n" * 5)
    assert cli("baskets", "anonymize", "b.csv", "-o", "o.csv").code == 0
    assert "rare" not in Path("o.csv").read_text() + Path("o.csv.release.json").read_text()


def test_audit_enumerates_and_attacks(cli, examples):
    shop, groups = examples / "baskets.txt", examples / "item_groups.csv"
    cli("baskets", "anonymize", shop, "--hierarchy", groups, "-o", "o.txt", "--seed", 1)
    facts = cli("audit", "o.txt", "--original", shop, "--json").json
    assert facts["k"] == min(brute.frequent(brute.read_lines("o.txt"), longest=2).values()) >= 5
    rates = [attack["success"] for attack in facts["attacks"].values()]
    assert rates[0] <= 0.2 and rates[0] < rates[1] and facts["artificial_patterns"] == 0
    assert cli("audit", "o.txt", "--k", 50).code == 1


def test_a_method_that_fails_releases_nothing(examples, monkeypatch):
    monkeypatch.setattr(methods, "suppress", lambda baskets, *_: baskets)
    with pytest.raises(reticent.GuaranteeError):
        reticent.baskets_anonymize(examples / "baskets.txt")


def test_too_many_combinations_are_refused():
    with pytest.raises(reticent.UsageError, match="Lower `m"):
        reticent.baskets_anonymize([range(9000)] * 2, k=2)


@pytest.mark.parametrize("block", [1024, 16])
def test_every_log_is_shared_and_holds_nothing_rare(cli, examples, block, monkeypatch):
    monkeypatch.setattr(grouping, "_BLOCK", block)
    source = examples / "searches.csv"
    facts = cli("baskets", "anonymize", source, *LOG, "-o", "o.csv", "--seed", 1, "--json").json
    header, *rows = csv.reader(Path("o.csv").read_text().splitlines())
    logs = defaultdict(list)
    for user, *search in rows:
        logs[user].append(tuple(search))
    assert header == ["user", "time", "query", "site"]
    assert set(logs) == {str(n) for n in range(1, 101)}
    assert min(Counter(map(tuple, logs.values())).values()) == facts["k"] >= 5
    for _, time, query, site in rows:
        assert len(time) == 10 and not any(map(str.isdigit, query)) and "/" not in site
    # People are grouped by topic, so most still find their own searches in their log.
    assert facts["retained"] > 0.7
    assert cli("audit", "o.csv", "--original", source).code == 0
    assert cli("audit", "o.csv", "--k", 50).code == 1


@given(
    st.lists(
        st.tuples(st.integers(1, 9), st.sampled_from(["x", "X y", "y z", "w", "!", ""])),
        min_size=1,
        max_size=40,
    )
)
def test_any_log(rows):
    frame = pd.DataFrame(rows, columns=["u", "q"]).assign(t=range(len(rows)), note="private")
    try:
        out = reticent.baskets_anonymize(frame, person="u", query="q", time="t", k=3, seed=1).table
    except reticent.GuaranteeError:
        assert frame[frame.q != ""].groupby("q").u.nunique().lt(3).all()
        return
    logs = Counter(tuple(zip(log.q, log.t, strict=True)) for _, log in out.groupby("u"))
    assert list(out) == ["u", "q", "t"] and min(logs.values()) >= 3
    for query in set(out.q):
        assert len({user for user, typed in rows if query in typed.lower()}) >= 3


def test_one_searcher_in_several_letter_cases_is_one_person():
    users = ["ab1", "AB1", "Ab1", "c", "d", "e"]
    frame = pd.DataFrame({"u": users, "q": ["private"] * 3 + ["news"] * 3})
    assert set(reticent.baskets_anonymize(frame, person="u", query="q", k=3).table.q) == {"news"}
