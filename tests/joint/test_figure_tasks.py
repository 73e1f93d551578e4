"""stats, compare, pool and tally, against NumPy on the pooled data."""

from itertools import pairwise

import numpy as np
import pytest

from reticent.core.errors import GuaranteeError, UsageError
from reticent.joint.errors import BoundsError, CheatingError
from reticent.joint.tasks import tally, texts
from reticent.joint.tasks.ballots import Ballots, seal
from tests.joint.joint_stage import ThreadStage, rehearse, rows_of, table

RNG = np.random.default_rng(4)
SEX, PAY = RNG.choice(["F", "m"], 150), RNG.integers(-5000, 10**9, 150) / 100
SITES = [table(sex=SEX[part], pay=PAY[part]) for part in np.split(np.arange(150), [20, 90])]
BACKENDS = [{}, {"dealer": True}, {"dealer": True, "security": "malicious"}]


def figures(result, *keys):
    return {
        tuple(row[k] for k in (*keys, "statistic")): row["value"] for row in result.facts["rows"]
    }


@pytest.mark.parametrize("backend", BACKENDS[::2])
def test_stats_by_group(backend):
    options = {"quantiles": "30%,50%", "bins": 2, "bounds": "pay=-50:9999949.99"}
    found = figures(rehearse("stats", *SITES, by="sex", **options, **backend), "sex")
    for sex in "Fm":
        pay = PAY[sex == SEX]
        expected = {
            "count": len(pay),
            "sum": pay.sum(),
            "mean": pay.mean(),
            "variance": pay.var(ddof=1),
            "quantile 30%": np.quantile(pay, 0.3, method="inverted_cdf"),
            "quantile 50%": np.quantile(pay, 0.5, method="inverted_cdf"),
            "count in [-50.00..4999949.99]": (pay < 4999950).sum(),
            "count in [4999950.00..9999949.99]": (pay >= 4999950).sum(),
        }
        assert {name: found[sex, name] for name in expected} == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize("options", [{}, {"dealer": True, "observers": "o"}])
def test_stats_over_split_columns_equal_those_over_the_joined_rows(options):
    ids, age = np.arange(150), np.where(np.arange(150) % 9, np.arange(150) % 60, "NA")
    first = table(id=ids[:140], sex=SEX[:140], age=age[:140])
    second = table(id=ids[:9:-1], pay=PAY[:9:-1])
    joined = [
        table(sex=SEX[part], age=age[part], pay=PAY[part])
        for part in np.split(ids[10:140], [9, 70])
    ]
    asked = {
        "by": "sex",
        "quantiles": "50%",
        "bins": 3,
        "min_count": 1,
        "bounds": ["age=0:99", "pay=-50:9999999.99"],
    }
    found = rehearse("stats", first, second, on="id", **asked, **options)
    assert rows_of(found) == rows_of(rehearse("stats", *joined, dealer=True, **asked))


def test_a_mean_and_variance_without_their_count():
    sites = [table(x=values) for values in ([1, "NA", -7], [2, 2], [-9, ""])]
    found = figures(rehearse("stats", *sites, statistics="mean,variance", min_count=0, dealer=True))
    assert found == {("mean",): -2.2, ("variance",): round(np.var([1, -7, 2, 2, -9], ddof=1), 4)}


@pytest.mark.parametrize(
    "options", [{}, {"statistics": "variance"}, {"statistics": "mean"}, {"epsilon": 10**9}]
)
@pytest.mark.parametrize("digits", [1, 15])
def test_shares_are_wide_enough_for_any_bounds(digits, options):
    top = 10**digits - 1
    sites = [table(x=values) for values in ([top, top], [-top, top], [top])]
    options = {"bounds": f"x=-{top}:{top}", "min_count": 0, **options}
    found = figures(rehearse("stats", *sites, dealer=True, **options))
    expected = {"count": 5, "sum": 3 * top, "mean": 0.6 * top, "variance": 0.8 * top**2}
    assert found == pytest.approx({key: expected[key[0]] for key in found}, rel=1e-3)


def test_small_counts_are_withheld_and_cannot_be_subtracted_out():
    sites = [table(kind="a" * 9 + "b" * 3 + "c" * n, x=range(12 + n)) for n in (0, 1, 1)]
    found = figures(rehearse("stats", *sites, columns="kind"))
    assert found == {("count of a",): 27, ("count of b",): None, ("count of c",): None}
    found = figures(rehearse("stats", *sites, by="kind", quantiles="50%"), "kind")
    assert {value for (kind, _), value in found.items() if kind == "c"} == {None}
    assert found["b", "count"] == 9


def test_two_parties_are_refused_unless_neither_can_subtract():
    with pytest.raises(GuaranteeError, match="`accept_disclosure"):
        rehearse("stats", *SITES[:2])
    with pytest.raises(GuaranteeError, match="`accept_disclosure"):
        rehearse("pool", *SITES[:2])
    for way_out in ({"accept_disclosure": True}, {"observers": "auditor"}):
        assert figures(rehearse("stats", *SITES[:2], **way_out))["count",] == 90


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"bounds": "pay=0:100.00"}, BoundsError, "outside the agreed bounds"),
        ({"bounds": "pay=-50:10000000"}, BoundsError, "more decimal places"),
        ({"by": "sex", "categories": "sex=F,X"}, BoundsError, "outside the agreed categories"),
        ({"columns": "pay", "categories": "sex=F,M"}, UsageError, "does not use sex"),
        ({"rank": True}, UsageError, "`rank` does not apply to stats"),
        ({"max_rows": 60}, ValueError, "more than the agreed 60 rows"),
        ({"epsilon": 1, "quantiles": "50%"}, UsageError, "cannot go with `epsilon"),
        ({"security": "malicious"}, UsageError, "needs a trusted dealer"),
    ],
)
def test_bad_data_and_options_stop_before_the_run(options, error, words):
    with pytest.raises(error, match=words):
        rehearse("stats", *SITES, **options)


def test_noise_has_the_stated_size():
    sites = [table(g=np.arange(400), x=np.ones(400, int))] * 2
    options = {"by": "g", "statistics": "count,sum", "bounds": "x=0:20", "min_count": 0}
    result = rehearse("stats", *sites, epsilon=0.5, dealer=True, **options)
    counts = [value for (_, name), value in figures(result, "g").items() if name == "count"]
    # Two holders each add Laplace noise of scale 1 / 0.25, whose variance is about 2 * 4^2.
    assert np.std(counts) == pytest.approx(8, rel=0.3)
    assert np.mean(counts) == pytest.approx(2, abs=2.5)
    assert "deviation is 7.98" in " ".join(str(result).split())


@pytest.mark.parametrize("backend", BACKENDS[::2])
def test_compare(backend):
    rich = [table(worth=values) for values in ([3.5, 4], [7.5], [-9])]
    assert rehearse("compare", *rich, **backend).facts["largest"] == {"worth": ["party1", "party2"]}
    ranks = rehearse("compare", *rich, rank=True, **backend).facts["ranks"]
    assert ranks == {"worth": {"party1": 1, "party2": 1, "party3": 3}}


@pytest.mark.parametrize("backend", BACKENDS)
def test_pool_keeps_every_row_and_hides_its_origin(backend):
    sites = [
        table(site=[name] * 8, x=[f"{n}.50" for n in range(8)], secret=range(8)) for name in "aéc"
    ]
    rows = rows_of(rehearse("pool", *sites, columns="site,x", **backend))
    assert sorted(rows) == sorted((name, f"{n}.5") for name in "aéc" for n in range(8))
    origins = [site for site, _ in rows]
    assert sum(a != b for a, b in pairwise(origins)) > 4


def test_tally_rejects_invalid_ballots_unseen(monkeypatch):
    def ballots(_task, agreement, _tables):
        honest = seal(agreement, np.array([[0, 10]] * 7 + [[1, 20]] * 6 + [[2, 40]] * 5)).sealed
        invalid = seal(agreement, np.array([[3, 10], [0, 41], [0, 63]])).sealed
        garbled = [{**seal(agreement, np.array([[0, 0]])).sealed[0], "party2": "AAAA"}, "junk"]
        sealed = [*honest, *invalid, *garbled, honest[0]]
        return [Ballots(sealed), Ballots(sealed[::-1])]

    monkeypatch.setattr(tally.Tally, "rehearsal_data", ballots)
    form = table(vote=["a"], hours=[10])
    result = rehearse(
        "tally", form, form, categories="vote=a,b,c", bounds="hours=10:50", observers="o"
    )
    assert (result.facts["valid"], result.facts["rejected"]) == (18, 3)
    assert [row["value"] for row in result.facts["rows"]] == [7, 6, 5, 570, 570 / 18]
    assert "Set aside 3 ballots" in ThreadStage.done[1].notes[0]


def test_tally_rehearses_on_every_row():
    found = figures(rehearse("tally", *SITES, dealer=True), "column")
    assert found["sex", "count of F"] == (SEX == "F").sum()
    assert found["pay", "sum"] == pytest.approx(PAY.sum(), rel=1e-14)


KINDS = table(id=range(21), kind="a" * 12 + "b" * 8 + "c")


def test_a_small_group_cannot_be_taken_from_a_total_that_a_party_has():
    pay = table(id=range(21), pay=range(21))
    found = figures(rehearse("stats", KINDS, pay, on="id", by="kind", statistics="sum"), "kind")
    assert found == {("a", "sum"): 66, ("b", "sum"): None, ("c", "sum"): None}
    counts = rehearse("count", KINDS, pay, on="id", by="kind", register=True, observers="o")
    assert rows_of(counts) == [("a", "12"), ("b", "*"), ("c", "*")]


def test_a_length_that_cannot_be_is_refused(monkeypatch):
    monkeypatch.setattr(texts, "amax", lambda widths: widths[0] + 2**40)
    with pytest.raises(CheatingError, match="do not fit"):
        rehearse("pool", *SITES)
