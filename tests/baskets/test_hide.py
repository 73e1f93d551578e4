import json
from itertools import combinations, product
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reticent
from reticent.baskets.hiding import border, methods
from reticent.baskets.hiding.strategies import FOR_RULES_ONLY
from tests.baskets import brute

METHODS = get_args(methods.Method)
REMOVING = ["border", "sanit", "iga", "micf", "sensitivity", "lower-rule"]
SECRETS = [["beer", "diapers"], ["basil", "pasta", "tomatoes"]]


@pytest.fixture
def shop(examples):
    return examples / "baskets.txt"


def hide(cli, shop, secrets, *options):
    Path("s.txt").write_text(secrets)
    return cli("baskets", "hide", shop, "--secrets", "s.txt", "-o", "o.txt", "--seed", 1, *options)


@pytest.mark.parametrize("method", [m for m in METHODS if m not in FOR_RULES_ONLY])
def test_itemsets_are_hidden_and_the_measures_are_right(cli, shop, method):
    text = "\n".join(map(",".join, SECRETS))
    facts = hide(cli, shop, text, "--support", "3%", "--method", method, "--json").json
    old, new = brute.read_lines(shop), [b - {"?"} for b in brute.read_lines("o.txt")]
    before, after = brute.frequent(old, 60), brute.frequent(new, 0.03 * len(new) - 1e-9)
    assert all(s in before and s not in after for s in map(frozenset, SECRETS))
    others = {p for p in before if not any(set(secret) <= p for secret in SECRETS)}
    sold, left = brute.frequent(old, longest=1), brute.frequent(new, longest=1)
    assert facts["hiding_failure"] == 0
    assert facts["misses_cost"] == len(others - set(after)) / len(others)
    assert facts["artificial_patterns"] == len(set(after) - set(before)) / len(after)
    change = sum(abs(count - left.get(item, 0)) for item, count in sold.items())
    assert facts["dissimilarity"] == change / sum(sold.values())
    assert cli("audit", "o.txt", "--secrets", "s.txt", "--support", "3%").code == 0
    if method == "replace":
        assert sorted(map(len, old)) == sorted(map(len, new))
    if method == "insert-baskets":
        assert brute.count(old, SECRETS[0]) == brute.count(new, SECRETS[0]) and len(new) > len(old)
    assert (facts["items_out"] > facts["items_in"]) == method.startswith("insert")


@pytest.mark.parametrize("method", METHODS)
def test_rules_are_hidden(cli, shop, method):
    options = ["--support", "3%", "--confidence", "35%", "--method", method, "--json"]
    assert (
        hide(cli, shop, "baby wipes -> beer\nbasil,pasta -> red wine", *options).json["hidden"] == 2
    )
    old, new = brute.read_lines(shop), brute.read_lines("o.txt")
    for left, right in [(["baby wipes"], ["beer"]), (["basil", "pasta"], ["red wine"])]:
        both, base = brute.count(new, left + right), brute.count(new, left)
        assert both < 0.03 * len(new) or both < 0.35 * base
        if method == "raise-antecedent":
            assert base > brute.count(old, left) and both == brute.count(old, left + right)
        if method == "lower-consequent":
            assert base == brute.count(old, left)


some = st.sets(st.sampled_from("abcde"), min_size=1)


@given(
    st.lists(some, min_size=4, max_size=25),
    st.lists(some, min_size=1, max_size=3),
    st.sampled_from(REMOVING),
    st.sampled_from([1, 3, "30%"]),
)
def test_removal_hides_any_secrets(baskets, secrets, method, support):
    baskets = [*baskets, set("abcdef")]
    new = reticent.baskets_hide(
        baskets, secrets=secrets, support=support, method=method, seed=1
    ).table
    least = 0.3 * len(new) - 1e-9 if support == "30%" else support
    assert all(brute.count(new, secret) < least for secret in secrets)
    before = brute.frequent(baskets)
    assert all(count <= before[part] for part, count in brute.frequent(new).items())


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("solver_alone", [False, True])
def test_small_cases_lose_the_least_possible(seed, solver_alone, monkeypatch):
    if solver_alone:
        monkeypatch.setattr(border, "search", lambda *_, **__: (None, 10**6))
    else:
        monkeypatch.setattr(border, "solve", lambda *_: None)
    rng = np.random.default_rng(seed)
    baskets = [{i for i in "cde" if rng.random() < 0.6} | set("ab") for _ in range(6)]
    baskets += [{i for i in "acde" if rng.random() < 0.6} | {"f"} for _ in range(3)]
    others = {p for p in brute.frequent(baskets, 4) if not {"a", "b"} <= p}

    def lost(rows, victims):
        gone = dict(zip(rows, victims, strict=True))
        edited = [basket - {gone.get(row)} for row, basket in enumerate(baskets)]
        return len(others - set(brute.frequent(edited, 4)))

    best = min(lost(*plan) for plan in product(combinations(range(6), 3), product("ab", repeat=3)))
    facts = reticent.baskets_hide(baskets, secrets=["a,b"], support=4, margin=0, seed=1).facts
    assert facts["misses_cost"] == best / len(others)


def test_empty_baskets_do_not_prop_up_the_threshold(cli):
    baskets = [["a", "b"]] * 10 + [[]] * 10
    reticent.baskets_hide(baskets, secrets=["a,b"], support="40%", margin=0).save("o.txt")
    assert {"a", "b"} not in list(
        reticent.baskets_mine("o.txt", support="40%").to_mlxtend().itemsets
    )


def test_many_baskets_are_planned_in_parts(shop, monkeypatch):
    monkeypatch.setattr(border, "PART", 40)
    new = reticent.baskets_hide(shop, secrets=SECRETS, support=60, margin=0, seed=1).table
    assert [brute.count(new, secret) for secret in SECRETS] == [59, 59]


def test_the_margin_is_random_and_blunts_the_attack(shop):
    def run(seed, **margin):
        release = reticent.baskets_hide(shop, secrets=SECRETS[:1], support=100, seed=seed, **margin)
        attack = release.audit().facts["attacks"]["Just under the line"]
        return brute.count(release.table, SECRETS[0]), attack["success"]

    count, success = run(0, margin=0)
    counts, successes = zip(*map(run, range(8)), strict=True)
    assert count == 99 and min(counts) >= 90 and len(set(counts)) > 3
    assert np.mean(successes) < success / 2


def test_a_question_mark_is_as_often_a_no_as_a_yes(cli):
    Path("b.csv").write_text("a,b,c\n" + "1,1,1\n" * 8 + "1,0,0\n0,1,0\n" * 8)
    hide(cli, "b.csv", "a,b", "--support", 5, "--margin", 0, "--method", "block")
    text = Path("o.txt").read_text()
    assert text.count("?") == 8 and text.count("1") == 40 - 4


def test_the_manifest_names_neither_secrets_nor_threshold(cli, shop):
    hide(cli, shop, "beer,diapers", "--support", 77, "--report", "r.html", "--shareable")
    manifest = json.loads(Path("o.txt.release.json").read_text())
    del manifest["sha256"]
    assert not any(word in json.dumps(manifest) for word in ["beer", "diapers", "77", "margin"])
    assert not any(word in Path("r.html").read_text() for word in ["beer", "77 of"])


def test_a_method_that_fails_releases_nothing(cli, shop, monkeypatch):
    monkeypatch.setattr(methods, "_edit", lambda *_: None)
    assert hide(cli, shop, "beer,diapers", "--support", 60).code == 2
    assert not Path("o.txt").exists()


def test_audit_finds_a_secret_and_passes_nothing_unchecked(cli, shop):
    hide(cli, shop, "beer,diapers", "--support", 100)
    assert cli("audit", "o.txt").code == 2
    assert cli("audit", "o.txt", "--secrets", "s.txt", "--support", 50).code == 1
    assert cli("audit", shop, "--secrets", "s.txt", "--support", 100).code == 1
    assert cli("audit", "o.txt", "--secrets", "s.txt", "--support", 100, "--l", 2).code == 2
    Path("s.txt").write_text("beer,daipers")
    assert cli("audit", "o.txt", "--secrets", "s.txt", "--support", 100).code == 2


@pytest.mark.parametrize(
    ("secrets", "options", "message"),
    [
        ("beer,daipers", [], "Line 1"),
        ("beer -> diapers", [], "--confidence"),
        ("", [], "no secrets"),
        ("beer,diapers", ["--method", "raise-antecedent"], "only rules"),
        ("beer,diapers", ["--method", "insert-baskets"], "--support 1%"),
        ("beer,diapers", ["--insert", "5%"], "insert-items"),
    ],
)
def test_mistakes(cli, shop, secrets, options, message):
    run = hide(cli, shop, secrets, "--support", 60, *options)
    assert run.code == 2 and message in run.err and "beer" not in run.err


@pytest.mark.parametrize(("case", "most"), [(2, 0), (3, 0.0018)])
def test_losses_on_public_data(shared_data, case, most):
    case = json.loads((shared_data / "baskets" / "sensitive.json").read_text())["cases"][case]
    options = {"secrets": case["sensitive"], "support": case["min_support"], "margin": 0}
    facts = reticent.baskets_hide(shared_data / "baskets" / case["file"], **options, seed=1).facts
    assert facts["misses_cost"] <= most and facts["artificial_patterns"] == 0


def test_a_secret_is_hidden_in_every_letter_case():
    baskets = [["milk", "beer"]] * 6 + [["Milk", "BEER"]] * 5
    released = reticent.baskets_hide(baskets, secrets=["milk,beer"], support=4).table
    assert sum(len(basket) == 2 for basket in released) < 4
