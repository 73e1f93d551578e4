"""The noise: its error bars, its guarantee, and the keys that may show."""

import math

import numpy as np
import pytest
from scipy.stats import beta

from reticent.gateway.gateway import Session
from reticent.gateway.policy import Analyst, policy_of
from reticent.gateway.private.plan import Limits, Plan
from reticent.gateway.rows import Rows
from reticent.gateway.sql.results import arrange
from reticent.gateway.sql.understand import understand
from reticent.gateway.values import Words
from reticent.privacy.budget import Budget, Refused
from reticent.privacy.noise.amounts import Noise
from tests.gateway.gateway_kit import asker, visits, write_policy


def answer(select, people, groups, x, epsilon, *, keys=None, most=1, delta=0, gaussian=False):
    """Each group is a trial of its own, since nobody is in two."""
    columns = {
        "g": {
            "type": "number",
            "purposes": ["develop"],
            **({"categories": list(range(keys))} if keys else {}),
        },
        "x": {"bounds": [-20, 100], "purposes": ["develop"]},
    }
    content = {
        "data": {"source": "t.csv", "person": "id"},
        "budget": {"epsilon": 1},
        "columns": columns,
    }
    analyst = Analyst("ann", "ours", ("develop",), Budget())
    session = Session(policy_of(content, "test"), None, None, analyst, "develop")
    statement = understand(f"SELECT g, {select} FROM t GROUP BY g", session)
    values = {"g": np.asarray(groups, float), "x": np.asarray(x, float)}
    rows = Rows({}, values, Words(None, np.asarray(people, int)), len(x), np.arange(len(x)))
    plan = Plan(statement, Limits(most, most))
    found = (
        plan.without_noise(rows)
        if epsilon == math.inf
        else plan.run(rows, Noise(epsilon, gaussian), delta)
    )
    return arrange(statement, found, noisy=epsilon < math.inf)


def coverage(select, size, epsilon, trials, shape="skewed", **options):
    draw = np.random.default_rng(size)
    x = (
        draw.exponential(15, size).clip(0, 100)
        if shape == "skewed"
        else draw.choice([-20, 100], size)
    )
    x = np.where(np.arange(size) % 10 == 3, np.nan, x)
    truths = answer(select, range(size), [0] * size, x, math.inf)["rows"][0][1:]
    groups = np.repeat(np.arange(trials), size)
    found = answer(
        select, np.arange(len(groups)), groups, np.tile(x, trials), epsilon, keys=trials, **options
    )
    ends = np.array([row[1:] for row in found["intervals"][:trials]], float)
    return (~(ends[..., 0] > truths) & ~(ends[..., 1] < truths)).mean(0)


@pytest.mark.parametrize(
    "select", ["COUNT(*)", "SUM(x)", "AVG(x), SUM(x), COUNT(x), COUNT(*)", "COUNT(DISTINCT id)"]
)
@pytest.mark.parametrize("gaussian", [False, True])
def test_error_bars_of_totals_and_means_cover_at_their_rate_and_not_far_above(select, gaussian):
    rates = coverage(select, 200, 0.02 if gaussian else 0.3, 4000, gaussian=gaussian)
    assert (rates > 0.933).all()
    assert (rates < 0.985).all()


@pytest.mark.parametrize(("size", "shape"), [(10, "skewed"), (400, "skewed"), (400, "ends")])
@pytest.mark.parametrize(
    "select", ["VARIANCE(x), STDDEV_POP(x), AVG(x), SUM(x) / COUNT(*)", "MEDIAN(x), MIN(x), MAX(x)"]
)
def test_other_error_bars_cover_at_least_at_their_rate(select, size, shape):
    trials = 150 if "MEDIAN" in select else 1000
    assert (coverage(select, size, 1, trials, shape) > 0.92).all()


def test_a_medians_interval_covers_at_its_rate_and_is_not_far_wider_than_its_error():
    x, trials = np.random.default_rng(1).uniform(-20, 100, 601), 500
    groups = np.repeat(np.arange(trials), len(x))
    found = answer(
        "MEDIAN(x)", np.arange(len(groups)), groups, np.tile(x, trials), 0.9, keys=trials
    )
    low, high = np.array([row[1] for row in found["intervals"][:trials]]).T
    errors = np.abs(np.array([row[1] for row in found["rows"][:trials]]) - np.median(x))
    assert ((low <= np.median(x)) & (np.median(x) <= high)).mean() > 0.95
    assert np.median(high - low) / 2 < 2 * np.quantile(errors, 0.95)


def test_quantiles_are_close_on_ample_data():
    x = np.random.default_rng(0).normal(40, 10, 50_000)
    found = answer("MEDIAN(x), QUANTILE(x, 0.9), MAX(x)", range(len(x)), [0] * len(x), x, 1, keys=1)
    assert found["rows"][0][1:3] == pytest.approx(np.quantile(x, [0.5, 0.9]), abs=0.15)
    assert found["rows"][0][3] > np.quantile(x, 0.99)
    assert np.ptp(found["intervals"][0][1]) < 0.3


def proven_loss(first, second):
    """A lower bound on epsilon from threshold events, wrong by a chance under one in a million."""

    def bound(these, those):
        hits, others = these.sum(), those.sum()
        low = beta.ppf(1e-8, hits, len(these) - hits + 1) if hits else 1e-9
        return math.log(low / beta.isf(1e-8, others + 1, max(len(those) - others, 1e-9)))

    cuts = np.unique(np.nanquantile([first, second], np.linspace(0.1, 0.9, 9)))
    return max(max(bound(second >= c, first >= c), bound(first <= c, second <= c)) for c in cuts)


def halve_noise(monkeypatch):
    add = Noise.add
    monkeypatch.setattr(Noise, "add", lambda noise, *given: add(noise.share(2), *given))


@pytest.mark.parametrize("halved", [False, True])
@pytest.mark.parametrize("select", ["COUNT(*)", "SUM(x)", "SUM(x) + 20 * COUNT(x)"])
def test_neighbouring_tables_show_a_breach_only_when_the_noise_is_halved(
    monkeypatch, select, halved
):
    """The neighbour has one more person, with too many rows and too large a value."""
    if halved:
        halve_noise(monkeypatch)
    trials, samples = 4000, []
    for owners, values in [
        (range(1, 9), [30] * 8),
        ([*range(1, 9), *[0] * 5], [30] * 8 + [1e6] * 5),
    ]:
        groups = np.repeat(np.arange(trials), len(values))
        people = groups * 9 + np.tile(owners, trials)
        found = answer(select, people, groups, np.tile(values, trials), 1, keys=trials, most=2)
        samples.append(np.array([row[1] for row in found["rows"][:trials]], float))
    assert (proven_loss(*samples) > 1) == halved


@pytest.mark.parametrize("halved", [False, True])
def test_neighbouring_tables_show_a_quantiles_breach_only_when_the_noise_is_halved(
    monkeypatch, halved
):
    """Only noise in the lowest range gives a table without the person their median."""
    if halved:
        halve_noise(monkeypatch)
    trials, samples = 4000, []
    for values in ([-1e6] * 5, [math.nan]):
        groups = np.repeat(np.arange(trials), len(values))
        found = answer("MEDIAN(SIGN(x))", groups, groups, np.tile(values, trials), 4, keys=trials)
        samples.append(np.array([row[1] for row in found["rows"][:trials]], float))
    assert (proven_loss(*samples) > 4) == halved


def test_a_private_key_of_one_person_never_shows_and_of_two_only_by_delta():
    groups = np.repeat(np.arange(6000), np.repeat([1, 2, 30], 2000))
    found = answer("COUNT(*)", np.arange(len(groups)), groups, groups, 1, delta=0.05)
    shown = np.bincount([row[0] // 2000 for row in found["rows"]]) / 2000
    assert shown[0] == 0
    assert 0.01 < shown[1] < 0.06
    assert shown[2] == 1
    assert (
        answer("COUNT(*)", [0] * 999, [7] * 999, [0] * 999, 1e6, most=999, delta=0.05)["rows"] == []
    )


@pytest.mark.parametrize(
    ("key", "where", "keys"),
    [
        ("sex", "", ["F", "M"]),
        ("sex", "AND sex <> 'F'", ["M"]),
        ("city", "AND city IN ('Rome', 'Bern')", ["Bern", "Rome"]),
        ("FLOOR(pay / 500) * 500", "", [-500, 0, 500, 1000]),
        ("age", "AND age BETWEEN 3 AND 5", [3, 4, 5]),
        ("YEAR(seen)", "", [2019, 2020, 2021, 2022, 2023]),
        ("DATE_TRUNC('year', seen)", "AND seen < '2020-06-01'", None),
        ("IF(pay > 0, 'gain', 'loss')", "", ["gain", "loss"]),
        ("smokes", "", [False, True]),
    ],
)
def test_public_keys_show_whether_or_not_anyone_holds_them(tmp_path, key, where, keys):
    ask = asker(write_policy(tmp_path, visits(20)))
    found = ask(f"SELECT {key}, COUNT(*) FROM t WHERE pay > 5000 {where} GROUP BY 1", 1)
    assert [row[0] for row in found["rows"]] == (keys or [f"{y}-01-01" for y in range(2019, 2024)])
    assert found["delta"] == 0


def test_unlisted_values_go_under_null_and_private_keys_need_delta(tmp_path):
    columns = {"city": {"categories": ["Oslo"]}, "sex": {"type": "text"}}
    path = write_policy(tmp_path, visits(), columns)
    sql = "SELECT {}, COUNT(*) FROM t GROUP BY 1"
    found = asker(path)(sql.format("city"), 1e6)["rows"]
    assert ([row[0] for row in found], sum(row[1] for row in found)) == (["Oslo", None], 600)
    assert asker(path)(sql.format("sex"), 1)["delta"] == 1e-7
    write_policy(tmp_path, "t.csv", columns, budget={"epsilon": 1e9})
    with pytest.raises(Refused, match="costs delta"):
        asker(path)(sql.format("sex"), 2)


def test_bounds_and_the_cap_on_rows_bind(tmp_path):
    table = {"id": [1] * 9 + [2, None], "x": [50] * 9 + [-7, 1]}
    path = write_policy(tmp_path, table, {"x": {"bounds": [0, 10]}}, data={"rows_per_person": 3})
    for epsilon in (1e9, math.inf):
        assert asker(path)("SELECT COUNT(*), SUM(x) FROM t", epsilon)["rows"][0] == pytest.approx(
            [4, 30]
        )
    assert asker(path)("SELECT COUNT(*) FROM t", rows_per_person=5)["rows"] == [[6]]
