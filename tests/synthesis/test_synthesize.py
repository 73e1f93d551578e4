import json
from pathlib import Path

import numpy as np
import pandas
import pytest

import reticent
from reticent.io.tables import read_table
from reticent.privacy.ledger import Ledger
from reticent.synthesis import sampling
from reticent.synthesis.attacks import copies, stands_out

STORED = Path(__file__).parent / "stored" / "synthesizer-1.json"


def people(count=6000, seed=0):
    rng = np.random.default_rng(seed)
    age = rng.integers(0, 90, count)
    came = np.datetime64("2019-01-01") + rng.integers(0, 900, count)
    works = (age >= 18) & (age < 65)
    return pandas.DataFrame(
        {
            "patient_id": [f"P{n:05}" for n in range(count)],
            "age": age,
            "married": np.where((age >= 18) & (rng.random(count) < 0.6), "yes", "no"),
            "hours": np.where(
                works, np.where(rng.random(count) < 0.6, 40, rng.integers(5, 60, count)), 0
            ),
            "weight": np.where(rng.random(count) < 0.1, np.nan, rng.normal(70, 9, count).round(1)),
            "admitted": came.astype(str),
            "discharged": (came + rng.integers(0, 10, count)).astype(str),
        }
    )


@pytest.fixture(scope="module")
def release():
    return reticent.synthesize(people(), epsilon=8, never="age<18 & married=yes", target="married")


def test_a_raw_table_keeps_its_shapes_spikes_precision_and_rules(release):
    real, rows = people(), release.table
    assert list(rows) == list(real)[1:]
    assert len(rows) == pytest.approx(len(real), rel=0.03)
    for value in (0, 40):
        assert (rows.hours == value).mean() == pytest.approx((real.hours == value).mean(), abs=0.03)
    assert rows.weight.isna().mean() == pytest.approx(0.1, abs=0.03)
    assert rows.weight.mean() == pytest.approx(70, abs=1)
    assert rows.weight.std() == pytest.approx(9, abs=2)
    assert rows.weight.dropna().equals(rows.weight.dropna().round(1))
    assert (rows.weight % 1 > 0).mean() > 0.7
    stays = (pandas.to_datetime(rows.discharged) - pandas.to_datetime(rows.admitted)).dt.days
    assert stays.min() == 0
    assert stays.mean() == pytest.approx(4.5, abs=0.7)
    assert not ((rows.age < 18) & (rows.married == "yes")).any()
    assert (rows.hours[rows.age < 10] == 0).mean() > 0.9


def test_a_saved_model_gives_more_rows_under_the_same_guarantee(cli, release):
    release.save_model("model.json")
    assert cli("synthesize", "model.json", "--rows", 9000, "-o", "more.csv").code == 0
    rows = pandas.read_csv("more.csv")
    assert len(rows) == 9000
    assert rows.age.mean() == pytest.approx(release.table.age.mean(), abs=1.5)
    assert not ((rows.age < 18) & (rows.married == "yes")).any()
    manifest = json.loads(Path("more.csv.release.json").read_text())
    assert manifest["guarantee"]["terms"] == release.manifest.guarantee.terms


def test_a_model_of_version_1_still_opens():
    rows = reticent.synthesize(STORED, rows=4000).table.to_pandas()
    assert rows.groupby("sex").height.mean().to_dict() == pytest.approx({"F": 160, "M": 180}, abs=2)


@pytest.mark.parametrize(
    "damage",
    [
        {"levels": [[[0, 5]], [[0, 1]]]},
        {"marginals": [[99]]},
        {"weights": [[1.0]]},
        {"names": ["nothing"]},
        {"max_rows": "1"},
        {"delta": -1},
        {"never": [[1]]},
        {"file": "../elsewhere.csv"},
    ],
)
def test_a_damaged_model_is_refused(tmp_path, damage):
    content = json.loads(STORED.read_text())
    (content if damage.keys() <= content.keys() else content["tables"][0]).update(damage)
    (tmp_path / "model.json").write_text(json.dumps(content))
    with pytest.raises(reticent.InputError, match="damaged"):
        reticent.synthesize(tmp_path / "model.json")


def test_the_verifier_stops_rows_that_break_a_rule(monkeypatch):
    monkeypatch.setattr(sampling._Sampler, "_unlawful", lambda _, own, __: np.zeros(len(own), bool))
    with pytest.raises(reticent.GuaranteeError, match="breaks rule 1"):
        reticent.synthesize(people()[["age", "married"]], epsilon=3, never="age>30 & married=yes")


def test_linked_tables_have_working_keys_and_follow_their_people(cli):
    rng, patients = np.random.default_rng(1), people(4000)[["patient_id", "age", "admitted"]]
    visits = patients.loc[patients.index.repeat(np.where(patients.age > 50, 4, 1))]
    visits = pandas.DataFrame(
        {
            "patient": visits.patient_id,
            "clinic": np.where(visits.age < 20, "children", "adults"),
            "seen": pandas.to_datetime(visits.admitted)
            + pandas.to_timedelta(rng.integers(0, 900, len(visits)), "D"),
        }
    )
    patients.to_csv("patients.csv", index=False)
    visits.to_csv("visits.csv", index=False)
    tables = "patients.csv visits.csv --person patients.patient_id,visits.patient"
    facts = cli("synthesize", *tables.split(), "--epsilon", 6, "-o", "out", "--json").json
    assert facts["tables"]["visits.csv"]["max_rows"] == 4
    ours = pandas.read_csv("out/patients.csv")
    joined = pandas.read_csv("out/visits.csv").merge(
        ours, "left", left_on="patient", right_on="patient_id"
    )
    assert ours.patient_id.is_unique and joined.age.notna().all()
    assert (joined.seen >= joined.admitted).all()
    assert (joined.clinic[joined.age < 8] == "children").mean() > 0.8
    assert (joined.age > 60).sum() / (ours.age > 60).sum() == pytest.approx(4, abs=0.4)
    assert cli("audit", "out", "--original", ".").code == 0


def test_audit_passes_our_rows_and_a_fresh_sample_and_catches_copies(release):
    real, fresh = people().drop(columns="patient_id"), people(seed=1).drop(columns="patient_id")
    facts = release.audit(outside=fresh, target="married").facts
    assert facts["leaks"] == []
    assert facts["classifier"]["release"] > facts["classifier"]["original"] - 0.03
    assert facts["marginal_errors"]["synthetic"][0] < 0.05

    def leaks(rows):
        return reticent.audit(rows, original=real, synthetic=True).facts["leaks"]

    assert leaks(fresh) == []
    assert "Copies" in leaks(pandas.concat([fresh[60:], real[:60]]))
    assert "Membership" in leaks(real.assign(weight=real.weight + 0.1))


@pytest.mark.parametrize("seed", range(8))
def test_a_fresh_sample_of_few_categories_passes(seed):
    def sample(rng):
        sex = rng.integers(2, size=3000)
        return pandas.DataFrame({"sex": sex, "smokes": sex ^ (rng.random(3000) < 0.3)})

    rng = np.random.default_rng(seed)
    facts = reticent.audit(sample(rng), original=sample(rng), synthetic=True).facts
    assert facts["leaks"] == []


def test_rows_that_fall_on_a_full_grid_by_chance_are_no_copies():
    grid = pandas.DataFrame(
        [(a, b, c) for a in range(12) for b in range(12) for c in range(12)], columns=[*"abc"]
    )
    rng = np.random.default_rng(0)
    drawn = pandas.DataFrame(rng.integers(12, size=grid.shape), columns=grid.columns)
    attack, people = copies(read_table(grid), read_table(drawn), rng, private=True)
    assert attack.baseline == pytest.approx(1 - np.exp(-1), abs=0.04)
    assert not stands_out(attack, people)
    assert stands_out(*copies(read_table(grid), read_table(grid), rng, private=True))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Pass `epsilon`"),
        ({"epsilon": 0.001}, "too few rows|common enough"),
        ({"epsilon": 1, "never": "wage<3"}, "no column 'wage'"),
        ({"epsilon": 5, "never": "age>=0"}, "Hardly any row"),
        ({"epsilon": 1, "target": "patient_id"}, "is left out"),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises(reticent.ReticentError, match=message):
        reticent.synthesize(people(2000)[["patient_id", "age", "married"]], **options)


def test_a_policys_budget_is_charged_until_it_is_spent(cli):
    people(2000)[["patient_id", "age", "married"]].to_csv("t.csv", index=False)
    Path("policy.toml").write_text(
        'format = "reticent-policy"\nversion = 1\n'
        'data = { source = "t.csv", person = "patient_id", rows_per_person = 1 }\n'
        "budget = { epsilon = 6, delta = 1e-8 }\n"
        'columns.age = { bounds = [0, 90], purposes = ["develop"] }\n'
    )
    Ledger.create(Path("policy.ledger"))
    job = ["synthesize", "t.csv", "--epsilon", 5, "--policy", "policy.toml", "-o"]
    assert cli(*job, "first.csv").code == 0
    refused = cli(*job, "second.csv")
    assert (refused.code, "budget" in refused.err, Path("second.csv").exists()) == (2, True, False)
