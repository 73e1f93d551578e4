import itertools
import json
import math
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomli_w

import reticent
from reticent.gateway.mining import allowance
from reticent.privacy.ledger import Ledger
from reticent.privacy.noise.aggregates import NoisyCounts
from reticent.privacy.noise.selection import chooser

SHOPS, GOODS = ["mall", "park", "port", "zoo"], ["ale", "bun", "cod", "dip", "egg"]
COLUMNS = {
    "age": {"type": "integer", "bounds": [0, 100]},
    "member": {"type": "boolean"},
    "shop": {"categories": SHOPS},
    "good": {"categories": GOODS},
    "buys": {"categories": ["no", "yes"]},
    "north": {"bounds": [50, 52]},
    "east": {"bounds": [0, 2]},
    "hour": {"type": "number"},
}
ASK = {"analyst": "ana", "purpose": "develop"}
TASKS = {
    "tree": (reticent.query_learn, {"target": "buys"}),
    "deep tree": (reticent.query_learn, {"target": "good", "depth": 4}),
    "bayes": (reticent.query_learn, {"target": "buys", "model": "bayes"}),
    "items": (reticent.query_itemsets, {"item": "good", "top": 9}),
    "baskets": (reticent.query_itemsets, {"item": "good", "basket": "shop", "top": 6}),
    "columns": (reticent.query_itemsets, {"columns": "good,shop,buys", "top": 12}),
    "places": (reticent.query_places, {"place": "shop", "time": "hour", "places_per_person": 3}),
    "grid": (reticent.query_places, {"lat": "north", "lon": "east", "grid": 2, "time": "hour"}),
}


def visits(people, each=3, seed=0, first=0):
    draw, n = np.random.default_rng(seed), people * each
    age, member = draw.integers(18, 90, n), draw.random(n) < 0.5
    return pd.DataFrame(
        {
            "who": first + np.arange(n) // each,
            "age": age,
            "member": np.where(member, "Y", "N"),
            "shop": draw.choice(SHOPS, n, p=[0.5, 0.3, 0.15, 0.05]),
            "good": draw.choice(GOODS, n, p=[0.4, 0.3, 0.15, 0.1, 0.05]),
            "buys": np.where((age >= 40) & member, "yes", "no"),
            "north": draw.uniform(50, 52.2, n).round(3),
            "east": draw.uniform(0, 1.5, n).round(3),
            "hour": draw.permutation(n),
        }
    )


def policy(folder, rows, budget=math.inf, **more):
    folder.mkdir(exist_ok=True)
    rows.to_csv(folder / "rows.csv", index=False)
    content = {
        "format": "reticent-policy",
        "version": 1,
        "data": {"source": "rows.csv", "person": "who", "rows_per_person": 3},
        "budget": {"epsilon": budget},
        "columns": {name: {**said, "purposes": ["develop"]} for name, said in COLUMNS.items()}
        | {"who": {"type": "integer", "bounds": [0, 9999], "purposes": ["admin"]}},
        "analysts": {"ana": {"recipient": "ours", "purposes": ["develop"], "epsilon": budget}},
    }
    (folder / "policy.toml").write_text(tomli_w.dumps(content | more))
    Ledger.create(folder / "policy.ledger")
    return folder / "policy.toml"


@pytest.fixture(scope="module")
def rows():
    return visits(600)


@pytest.fixture(scope="module")
def unlimited(tmp_path_factory, rows):
    return policy(tmp_path_factory.mktemp("policy"), rows)


class Tape:
    """Notes what each mechanism is asked. Given another tape, it answers as on that one."""

    def __init__(self, monkeypatch, earlier=None):
        self.asked, self.answers = [], []
        self._earlier = earlier and iter(earlier.answers)
        monkeypatch.setattr(allowance, "noisy_counts", self._counts)
        monkeypatch.setattr(allowance, "chooser", self._chooser)

    def _answer(self, kind, values, rate, fresh):
        self.asked.append((kind, values.copy(), rate))
        self.answers.append(next(self._earlier) if self._earlier else fresh)
        return self.answers[-1]

    def _counts(self, counts, sensitivity, epsilon):
        noisy = NoisyCounts(counts, sensitivity / epsilon, epsilon)
        return self._answer("counts", counts, epsilon / sensitivity, noisy)

    def _chooser(self, sensitivity, epsilon):
        return lambda scores: self._answer("choice", scores, epsilon / sensitivity, scores.argmax())

    def loss_against(self, other):
        """The most that the two runs' chances of these answers can differ, as a logarithm."""
        loss = 0
        for (kind, ours, rate), (_, theirs, _) in zip(self.asked, other.asked, strict=True):
            change = np.append(ours - theirs, 0)
            loss += rate * (np.abs(change).sum() if kind == "counts" else np.ptp(change))
        return loss


@pytest.mark.parametrize("alike", [False, True])
@pytest.mark.parametrize("task", TASKS)
def test_one_person_with_many_rows_moves_the_chances_by_at_most_epsilon(
    tmp_path, monkeypatch, rows, task, alike
):
    function, options = TASKS[task]
    extra = visits(1, each=60, seed=1, first=9000)
    if alike:
        extra = extra.assign(age=20, member="N", buys="yes", good="ale")
    tapes, outputs = [], []
    for name, table in (("without", rows), ("with", pd.concat([rows, extra]))):
        tapes.append(Tape(monkeypatch, *tapes))
        result = function(policy(tmp_path / name, table), epsilon=2, **ASK, **options)
        result.save(out := tmp_path / name / "out.csv")
        outputs.append((result.facts, out.read_text()))
    assert 0.2 < tapes[0].loss_against(tapes[1]) <= 2 + 1e-9
    # Nothing else depends on the rows.
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize(("claimed", "breach"), [(1, False), (0.5, True)])
def test_choices_on_neighbours_stay_within_epsilon_and_half_the_noise_shows(claimed, breach):
    choose = chooser(2, 1)
    ours, theirs = (
        sum(choose(np.array(scores)) == 0 for _ in range(1500)) for scores in ([0, 0], [0, 2])
    )
    assert (math.log(ours / theirs) - 3.5 * math.sqrt(1 / ours + 1 / theirs) > claimed) == breach


def test_without_noise_itemsets_are_the_true_top(unlimited, rows):
    baskets = rows.groupby("who")["good"].agg(lambda goods: sorted(set(goods)))
    true = Counter(c for b in baskets for n in (1, 2, 3) for c in itertools.combinations(b, n))
    result = reticent.query_itemsets(unlimited, epsilon="inf", item="good", top=16, **ASK)
    found = {tuple(line["items"]): line["count"] for line in result.facts["itemsets"]}
    assert found.items() <= true.items() and max(map(len, found)) == 3
    assert list(found.values()) == [n for _, n in true.most_common(16)]


def test_rows_as_baskets_are_counted_within_the_stated_error(unlimited, rows):
    items = zip("good=" + rows["good"], "shop=" + rows["shop"], strict=True)
    true = Counter(c for row in items for n in (1, 2) for c in itertools.combinations(row, n))
    within = []
    for epsilon in (math.inf, *np.linspace(1, 2, 20).tolist()):
        facts = reticent.query_itemsets(
            unlimited, epsilon=epsilon, columns="good,shop", **ASK
        ).facts
        errors = (abs(line["count"] - true[tuple(line["items"])]) for line in facts["itemsets"])
        within.append([error <= facts["error"] for error in errors])
    assert all(within[0]) and np.mean(within) > 0.9


def test_without_noise_places_and_moves_are_the_true_ones(unlimited, rows):
    options = {"place": "shop", "time": "hour", "top": 3}
    facts = reticent.query_places(unlimited, epsilon="inf", **options, **ASK).facts
    people = rows.groupby("shop")["who"].nunique().nlargest(3)
    assert [(line["place"], line["count"]) for line in facts["places"]] == list(people.items())
    traces = rows.sort_values("hour").groupby("who")["shop"].agg(list)
    true = Counter(m for t in traces for m in set(itertools.pairwise(t)) if m[0] != m[1])
    moves = {(line["from"], line["to"]): line["count"] for line in facts["moves"]}
    assert moves.items() <= true.items()
    assert list(moves.values()) == [n for _, n in true.most_common(3)]


def test_a_grid_comes_from_the_policy_and_leaves_out_what_is_beyond_it(unlimited, rows):
    options = {"lat": "north", "lon": "east", "grid": 2}
    facts = reticent.query_places(unlimited, epsilon="inf", **options, **ASK).facts
    inside = rows[rows["north"].between(51, 52) & (rows["east"] >= 1)]
    assert {"place": "[51..52] [1..2]", "count": inside["who"].nunique()} in facts["places"]


@pytest.mark.parametrize(("model", "least"), [("tree", 0.93), ("bayes", 0.85)])
def test_the_saved_model_predicts(cli, unlimited, model, least):
    words = f"--as ana --purpose develop --epsilon 20 --target buys -o m.json --model {model}"
    assert cli("query", "learn", unlimited, *words.split()).code == 0
    fresh = visits(200, seed=5).replace({"member": {"Y": "TRUE", "N": "FALSE"}})
    fresh.to_csv("new.csv", index=False)
    assert cli("predict", "m.json", "new.csv", "-o", "p.csv").code == 0
    assert (pd.read_csv("p.csv")["buys"] == fresh["buys"]).mean() > least
    assert "epsilon 20" in json.loads(Path("m.json").read_text())["about"]["guarantee"]


@pytest.mark.parametrize("task", ["tree", "items", "places"])
def test_a_repeat_is_free_and_the_budget_ends(tmp_path, rows, task):
    (function, options), path = TASKS[task], policy(tmp_path, rows, budget=1.5)
    first, again = (function(path, epsilon=1, **ASK, **options).facts for _ in range(2))
    assert again["stored_at"] and again["left"]["epsilon"] == first["left"]["epsilon"] == 0.5
    with pytest.raises(reticent.ReticentError, match="budget"):
        function(path, epsilon=0.6, **ASK, **options)


@pytest.mark.parametrize("task", TASKS)
def test_with_no_consent_no_row_counts_and_nothing_fails(tmp_path, rows, task):
    (tmp_path / "consent.csv").write_text("who,develop\n0,no\n1,no\n")
    (function, options), path = (
        TASKS[task],
        policy(tmp_path, rows, consent={"source": "consent.csv"}),
    )
    function(path, epsilon=1, **ASK, **options)
    facts = function(path, epsilon="inf", **ASK, **options).facts
    assert not any(line["count"] for line in facts.get("itemsets", []) + facts.get("places", []))
    assert task == "bayes" or len(facts.get("rules", [])) <= 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("learn --target buys --seed 1", "seed"),
        ("learn --target buys --columns who", "opens no column"),
        ("learn --target age", "no categories"),
        ("learn --target buys --columns hour", "bounds"),
        ("learn --target buys --columns buys", "is the target"),
        ("learn --target buys --model bayes --depth 2", "for --model tree"),
        ("itemsets", "Pass --item"),
        ("itemsets --item good --columns shop", "Pass --item"),
        ("itemsets --item good --rows-per-person 2", "does not apply"),
        ("places --place shop --grid 4", "Pass --place"),
        ("places --lat north", "Pass --place"),
        ("places --lat north --lon hour", "with bounds"),
        ("places --place shop --time good", "dates or numbers"),
    ],
)
def test_mistakes_are_named_and_cost_nothing(cli, tmp_path, words, message):
    task, *options = words.split()
    path = policy(tmp_path, visits(5), budget=1)
    result = cli(
        "query", task, path, "--as", "ana", "--purpose", "develop", "--epsilon", 1, *options
    )
    assert result.code == 2 and message in result.err
    assert reticent.query_describe(path, **ASK).facts["left"]["epsilon"] == 1
