"""Every task, against a learner that subtracts what it holds.

Each case has a victim whom a figure would single out. It is run in two worlds that differ only in
the victim's secret. If the learner sees the same in both, no arithmetic can find that secret.
"""

import numpy as np
import pytest
from scipy.linalg import null_space

from reticent import joint
from reticent.core.errors import GuaranteeError, UsageError
from reticent.joint.tasks import disclosure
from reticent.joint.tasks.disclosure import Headcount
from reticent.joint.tasks.registry import TASKS, task_of
from reticent.joint.tasks.run import Run
from tests.joint.joint_stage import ThreadStage, rehearse, rows_of, table

IDS = np.arange(60)
RNG = np.random.default_rng(8)
AGE, PAY = RNG.integers(20, 60, 60), RNG.integers(100, 400, 60)
HALF = np.array(["a", "b"] * 30)
BOUNDS = {"bounds": ["pay=0:999"]}
BOTH = {"bounds": ["age=0:99", "pay=0:999"]}


def changed(values, value, place=-1):
    values = np.array(values, object)
    values[place] = value
    return values


def sites(**columns):
    """Three holders of twenty rows. The victim is the last one's last."""
    return [table(**{n: v[s : s + 20] for n, v in columns.items()}) for s in (0, 20, 40)]


#: Four chiefs at the first site, and the victim.
CHIEFS = changed(HALF, "chief", [0, 1, 2, 3, 59])
LONE = changed(HALF, "lone")
KEYED = {"on": "id"}


def filtered_register(s):
    insurer = table(id=IDS, ill=np.where(IDS % 2, "yes", "no"), pay=PAY)
    police = table(id=IDS, record=changed(["no"] * 60, "yes", [0, 2, 4, 6, 8, 11 + 2 * s]))
    options = {"register": True, "where": "party2:ill=yes", "by": "record", "sum": "pay"}
    return [police, insurer], {**KEYED, **options}


def all_but_one_match(s):
    """The second party would have the amount of the one person whom the first lacks."""
    return [table(id=np.delete(IDS, s)), table(id=IDS, pay=PAY)], {**KEYED, "sum": "pay"}


def one_amount_in_a_group(s):
    pay = changed(np.where(HALF == "a", PAY, 0), 500 + s)
    return [table(id=IDS, g=HALF), table(id=IDS, pay=pay)], {
        **KEYED,
        "by": "g",
        "sum": "pay",
        **BOUNDS,
    }


def chiefs(s):
    options = {"by": "job", "columns": "pay", "quantiles": "50%", "bins": 2, **BOUNDS}
    return sites(job=CHIEFS, pay=changed(PAY, 50 + 900 * s)), options


def one_who_is_not_zero(s):
    return sites(pay=changed(PAY * (IDS < 20), 500 + s)), BOUNDS


def highest_quantile(s):
    options = {"statistics": "none", "quantiles": "99%", **BOUNDS}
    return sites(pay=changed(PAY, 500 + 400 * s)), options


def board_member(s):
    hiv = changed(np.where(IDS % 3, "no", "yes"), ["no", "yes"][s])
    options = {**KEYED, "by": "dept", "columns": "hiv", "learners": "party1"}
    return [table(id=IDS, dept=LONE), table(id=IDS, hiv=hiv)], options


def group_of_a_rare_value(s):
    """The clinic knows its one rare patient, and would find that person's department."""
    dept = changed(HALF, "ab"[s])
    kind = changed(np.where(IDS % 3, "x", "y"), "rare")
    return [table(id=IDS, dept=dept), table(id=IDS, kind=kind)], {
        **KEYED,
        "by": "dept",
        "columns": "kind",
    }


def one_ballot(s):
    return sites(pay=changed([7] * 60, 500 + s)), BOUNDS


def outlier_beside_own(s):
    pay = changed(changed(PAY, [950, 960, 970, 980, 990], range(5)), 955 + 20 * s)
    return sites(age=AGE, pay=pay), {
        "k": 3,
        "rounds": 2,
        "start": ["age=40,40,40", "pay=150,350,970"],
        **BOTH,
    }


def alone_in_a_category(column):
    def case(s):
        """Who it is changes, among two people of one site."""
        data = {"age": AGE, "pay": PAY, "home": changed(column[0], column[1], -1 - 2 * s)}
        return sites(**data), {"k": 1, "rounds": 1, **BOTH}

    return case


def coefficient(column, target):
    def case(s):
        y = changed(PAY, 500 + s) if target == "pay" else changed(HALF, "ab"[s])
        listed = {"categories": "x=a,b,chief"} if column is CHIEFS else {}
        return sites(x=column, y=y), {"target": "y", "columns": "x", **listed}

    return case


def casting_vote(s):
    """Four own people split evenly, so that a leaf or a label of five would be the victim's."""
    y = changed(changed(["p"] * 60, "q", [0, 1, *range(4, 16, 2)]), "pq"[s])
    return sites(job=CHIEFS, y=y), {"target": "y", "columns": "job", "depth": 2}


def counted_class(s):
    y = changed(changed(np.where(IDS % 4 < 2, "p", "q"), "q", range(4)), "pq"[s])
    y[58] = "qp"[s]
    return sites(job=changed(["a"] * 60, "chief", [0, 1, 2, 3, 59]), y=y), {
        "target": "y",
        "columns": "job",
    }


def mean_of_a_leaf(s):
    pay = changed(changed(changed(PAY // 100, 900, range(4)), 500 + 50 * s), "", 4)
    job = changed(["a"] * 60, "chief", [0, 1, 2, 3, 4, 59])
    return sites(job=job, pay=pay), {"target": "pay", "columns": "job", "depth": 1, **BOUNDS}


def nearest_one(s):
    y = changed(changed(HALF, "ab"[s]), "", 0)
    return sites(pay=changed(PAY, 999, [0, 59]), y=y), {"target": "y", "k": 1}


def one_more_basket(own):
    def case(s):
        first = [["tea", "gin"]] * own + [["tea"]] * (20 - own)
        last = [["tea"]] * 19 + [["tea", "gin"][: 1 + s]]
        return [first, [["tea"]] * 20, last], {"support": 5, "counts": True}

    return case


def one_event_between_two_times(s):
    weeks = changed(np.where(IDS % 2, 5, 50), 15 + 10 * s)
    options = {"time": "weeks", "event": "died", "times": "10,20,30", "bounds": "weeks=0:50"}
    return sites(weeks=weeks, died=(weeks < 50).astype(int)), options


def hazard_of_one(s):
    data = sites(x=FLAG, days=changed(PAY, 200 + 100 * s), died=(IDS % 3 > 0).astype(int))
    return data, {"time": "days", "event": "died", "columns": "x"}


FLAG = changed([40] * 60, 41)
CASES = {
    "count": [filtered_register, all_but_one_match, one_amount_in_a_group],
    "stats": [chiefs, one_who_is_not_zero, highest_quantile, board_member, group_of_a_rare_value],
    "tally": [one_ballot],
    "kmeans": [outlier_beside_own],
    "mixture": [alone_in_a_category((HALF, "shelter")), alone_in_a_category(([40] * 60, 41))],
    "regress": [coefficient(FLAG, "pay")],
    "svm": [coefficient(FLAG, "class")],
    "cox": [hazard_of_one],
    "survival": [one_event_between_two_times],
    "tree": [casting_vote],
    "bayes": [counted_class],
    "knn": [nearest_one],
    "itemsets": [one_more_basket(4)],
}


def seen(task, tables, options):
    """What the first party has at the end."""
    try:
        result = rehearse(task, *tables, dealer=True, **options)
    except (GuaranteeError, UsageError) as refusal:
        assert "fewer than" in str(refusal)
        return "refused"
    if task in ("kmeans", "mixture"):
        figures = [result.facts.get(name, []) for name in ("sizes", "centres", "covariances")]
        return np.concatenate([np.ravel(part) for part in figures]).round(2).tolist()
    if task == "bayes":
        return [np.round(chances, 6).tolist() for chances in result.data.parts[0].chances]
    if task in ("tree", "svm", "regress", "cox"):
        return [result.facts.get(name) for name in ("rules", "coefficients")]
    return rows_of(result)


@pytest.mark.parametrize(
    ("task", "case"), [(task, case) for task, cases in CASES.items() for case in cases]
)
def test_the_victims_secret_changes_nothing_that_a_learner_sees(task, case):
    assert seen(task, *case(0)) == seen(task, *case(1))
    unguarded = [seen(task, case(s)[0], {**case(s)[1], "min_count": 0}) for s in (0, 1)]
    assert unguarded[0] != unguarded[1]


def test_a_leafs_mean_is_never_one_persons_beside_a_learners_own():
    def filled(**more):
        tables, options = mean_of_a_leaf(0)
        return rehearse("impute", *tables, dealer=True, **options, **more).data["pay"].numbers[4]

    assert 5 * filled(min_count=0) - 4 * 900 == 500
    assert filled() < 100


def test_a_category_that_only_a_learners_own_people_fill_gets_no_coefficient():
    data = sites(x=CHIEFS, y=PAY)
    assert list(rehearse("regress", *data, target="y", dealer=True).facts["coefficients"]) == [
        "x=b"
    ]


def test_an_itemsets_count_is_withheld_beside_own_baskets_and_beside_a_subsets():
    tables, options = one_more_basket(10)(1)
    found = dict(rows_of(rehearse("itemsets", *tables, dealer=True, **options)))
    assert found == {"{tea}": "60", "{gin}": "", "{gin|tea}": ""}
    most = [["tea", "jam"]] * 9 + [["tea"]] + [["gin"]] * 10
    found = dict(rows_of(rehearse("itemsets", most, most, most, dealer=True, **options)))
    assert found == {"{tea}": "30", "{jam}": "27", "{gin}": "30", "{jam|tea}": ""}


def test_the_sums_do_not_solve_a_histograms_withheld_bins():
    score = changed(IDS % 5 + 1, 6)
    found = rehearse("stats", *sites(score=score), bins=6, bounds="score=1:7", dealer=True)
    assert sum(row["value"] is None for row in found.facts["rows"]) > 3


def test_a_quantile_of_another_partys_group_is_no_one_persons_value():
    """Its holder cannot tell which of five neighbouring values is in the group."""
    medians = set()
    for low in range(5):
        group = np.where((IDS < 10) | (10 + low == IDS) | (IDS >= 50), "a", "b")
        tables = table(id=IDS, g=group), table(id=IDS, pay=IDS)
        options = {"by": "g", "columns": "pay", "statistics": "none", "quantiles": "50%"}
        medians.add(rows_of(rehearse("stats", *tables, dealer=True, **KEYED, **options))[0][-1])
    assert medians == {"12"}


def test_every_task_that_opens_figures_has_an_attacker():
    """The others give keys, rows, ranks or predictions, which is all that they are for."""
    plain = {"intersect", "union", "pool", "compare", "predict", "custom"}
    assert set(TASKS) == {*CASES, "impute", *plain}


def test_no_figure_opens_around_the_rule():
    rehearse("stats", *sites(pay=PAY), dealer=True)
    agreement = ThreadStage.agreement
    run = Run(None, agreement, task_of(agreement).opens(agreement), b"", 5)
    with pytest.raises(RuntimeError, match="disclosure rule"):
        run.open("moments", None)


def on_shares(decide, counts):
    def program(party):
        return party.open(decide(party.input(counts, 0, bounds=(0, 99), shape=counts.shape)))

    return joint.simulate(program, 2, backend="clear", bits=64)[0]


@pytest.mark.parametrize("seed", range(25))
def test_no_chain_of_totals_solves_a_small_cell_of_a_table(seed):
    counts = np.random.default_rng(seed).choice(
        [1, 3, 9, 20, 40], (4, 5), p=[0.05, 0.05, 0.3, 0.3, 0.3]
    )
    shown = on_shares(lambda c: disclosure.table_shown(Headcount.of(c), 5, c < 0), counts)
    known = [
        np.kron(np.eye(4), np.ones(5)),
        np.kron(np.ones(4), np.eye(5)),
        np.eye(20)[shown.ravel()],
    ]
    free = np.abs(null_space(np.vstack(known))).sum(1) > 1e-9
    assert free[counts.ravel() < 5].all()
    for pooled in ((counts * ~shown).sum(0), (counts * ~shown).sum(1)):
        assert ((pooled == 0) | (pooled >= 5)).all()


def test_every_learner_is_left_with_nobody_or_enough_in_each_bin_and_in_the_withheld_ones():
    parts = np.random.default_rng(0).choice([0, 1, 4, 8, 20], (3, 400, 4))
    shown = on_shares(
        lambda c: disclosure.histograms_shown(Headcount.of_holders(c, [0, 1, 2]), 5), parts
    )
    assert 0.2 < shown.mean() < 0.8
    assert (parts.sum(0)[shown] >= 5).all()
    for others in parts.sum(0) - parts:
        left = np.r_[others[shown], (others * ~shown).sum(1)[shown.any(1)]]
        assert not ((left > 0) & (left < 5)).any()
