"""The commands as parties use them, and the files that they keep."""

import json
import shutil
import stat
from pathlib import Path

import pandas as pd
import pytest

from reticent import joint
from reticent.core.errors import GuaranteeError, InputError
from reticent.joint.commands.parties import joint_answer, joint_check, joint_run
from reticent.joint.net.identity import read_card, read_identity
from reticent.joint.tasks.ballots import read_ballots
from reticent.joint.tasks.registry import task_of
from reticent.joint.terms.agreement import read_agreement
from reticent.joint.terms.schema import Field
from reticent.privacy.ledger import Ledger
from tests.joint.joint_stage import rehearse, rows_of, table, together

SAMPLES = Path(__file__).parent / "samples"
FUEL = {"north": [10, 20], "south": [1.5], "east": [300, 400]}
STATS = ["stats", "--columns", "fuel", "--bounds", "fuel=0:999.9", "--statistics", "sum"]


@pytest.fixture
def agree(cli):
    for name in [*FUEL, "notary"]:
        assert cli("joint", "init", "--as", name).code == 0
    for name, values in FUEL.items():
        Path(f"{name}.csv").write_text("\n".join(["Fuel", *map(str, values)]) + "\n")

    def run(task, *options, parties=FUEL):
        cards = [f"{name}.card" for name in parties]
        return cli("joint", "agree", task, *cards, *options, "-o", "deal.toml", "--force")

    return run


def run_all(names=FUEL, data="{}.csv"):
    def one(name):
        own = data.format(name) if name in FUEL else None
        return lambda: joint_run("deal.toml", name=name, data=own, wait=200)

    return together(*map(one, names))


def test_init_keeps_the_key_private_and_never_replaces_it(agree, cli):
    assert stat.S_IMODE(Path("north.key").stat().st_mode) == 0o600
    assert (
        json.loads(Path("north.key").read_text())["secrets"]["signing"]
        not in Path("north.card").read_text()
    )
    assert "never replaced" in cli("joint", "init", "--as", "north", "--force").err
    assert "A party's name" in cli("joint", "init", "--as", "../x").err


def test_agree_check_and_run_with_a_dealer_against_malicious_parties(agree, capsys):
    names = ["notary", *FUEL]
    options = ["--dealer", "notary", "--security", "malicious", "--learners", "north"]
    assert agree(*STATS, *options, "--min-count", "0", parties=names).code == 0
    checks = together(*(lambda n=n: joint_check("deal.toml", name=n, wait=200) for n in names))
    assert all("All 4 parties connect" in str(check) for check in checks)
    assert "You learn the sum" in str(checks[1])
    assert "You do not learn the result" in str(checks[2])
    notary, north, south, _ = run_all(names)
    assert rows_of(north) == [("fuel", "sum", "731.5")]
    assert notary.outputs(Path("out.csv")) == south.outputs(Path("out.csv")) == []
    assert capsys.readouterr().err.count("What is revealed") == 4
    events = [entry.outcome for entry in Ledger(Path("south.ledger")).entries()]
    assert events == ["started", "finished"]


@pytest.mark.parametrize(
    ("limit", "words"),
    [(["--runs", "2"], "allows 2 runs"), (["--epsilon", "0.1", "--budget", "0.2"], "overspend")],
)
def test_the_log_holds_a_party_to_the_limits(agree, limit, words):
    agree(*STATS, *limit)
    for _ in range(2):
        assert not any(isinstance(result, Exception) for result in run_all())
    with pytest.raises(GuaranteeError, match=words):
        joint_run("deal.toml", name="north", data="north.csv", wait=1)
    assert "2 earlier runs" in str(joint_check("deal.toml", name="east", offline=True))
    Path("north.ledger").unlink()
    with pytest.raises(InputError, match="no ledger"):
        joint_run("deal.toml", name="north", data="north.csv", wait=1)


def test_an_agreement_allows_one_exact_run_and_one_that_opens_nothing_is_free(agree):
    agree("count", "--on", "fuel", "--register")
    assert all("differ" in str(refusal) for refusal in run_all())
    assert not any(isinstance(result, Exception) for result in run_all(data="north.csv"))
    with pytest.raises(GuaranteeError, match="allows 1 run"):
        joint_run("deal.toml", name="north", data="north.csv", wait=1)


def test_described_columns_are_used_and_data_is_checked_alone(agree, cli):
    assert agree("stats", "--bounds", "fuel=0:500.0").code == 0
    assert read_agreement("deal.toml").options["columns"] == ["fuel"]
    check = ["joint", "check", "deal.toml", "--as", "north", "--offline", "--data", "north.csv"]
    assert "Your data fits" in cli(*check).out
    Path("north.csv").write_text("fuel\n501\n")
    assert "outside the agreed bounds" in cli(*check).err


def test_a_program_of_your_own(agree):
    agree("custom", "--about", "The largest stock.", "--learners", "east")

    def program(name):
        with joint.connect("deal.toml", name, wait=200) as party:
            stocks = party.inputs(sum(FUEL[name]), bounds=(0, 1000), dtype=float)
            return party.open(joint.amax(joint.stack(stocks)))

    assert together(*(lambda n=n: program(n) for n in FUEL)) == [None, None, 700]


def test_respondents_send_ballots(agree):
    agree("tally", "--columns", "vote", "--categories", "vote=yes,no", "--min-count", "0")
    Path("box").mkdir()
    for number, vote in enumerate(["yes", "YES", "no"]):
        joint_answer("deal.toml", answer=f"vote={vote}").save(f"box/{number}.json")
    Path("box/readme.txt").write_text("not a ballot")
    assert [row["value"] for row in run_all(data="box")[0].facts["rows"]] == [2, 1]
    with pytest.raises(InputError, match="outside the agreed categories"):
        joint_answer("deal.toml", answer="vote=maybe")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run deal.toml --as north --data north.csv --seed 1 -o out.csv", "refuses --seed"),
        ("run deal.toml --as north -o out.csv", "needs --data"),
        ("run deal.toml --as north --data north.csv", "pass -o"),
        ("run deal.toml --as west --data north.csv", "There is no party 'west'"),
        (
            "run deal.toml --as north --data north.csv --key south.key -o out.csv",
            "is the key of south",
        ),
        ("run deal.toml --as north --data north.csv -o out.docx", "docx"),
        ("run north.card --as north", "not valid TOML"),
        (
            "run deal.toml --as north --data north.csv --wait 0.2 -o out.csv",
            "south did not connect",
        ),
        (
            "agree stats north.card south.card east.card --columns x -o new.toml",
            "--bounds x=LOW:HIGH",
        ),
        ("agree intersect north.card north.card --on id -o new.toml", "same name or key"),
        (
            "agree count north.card south.card --on id --sum x --bounds x=0:9 -o new.toml",
            "whose it is",
        ),
        ("agree intersec north.card south.card -o new.toml", "Did you mean 'intersect'"),
        ("agree intersect north.card south.card --on id --epsilon 1 -o new.toml", "does not apply"),
    ],
)
def test_mistakes_get_a_message_and_leave_no_file(agree, cli, words, message):
    agree(*STATS)
    result = cli("joint", *words.split())
    assert (result.code, message in result.err) == (2, True), result.err
    assert not [*Path().glob("out.*"), *Path().glob("new.*")]


@pytest.mark.parametrize(
    ("old", "new"),
    [("max_rows =", "max_row ="), ('"semi-honest"', '"none"'), ("learns = true", "learns = 1"),
     ("min_count = 5", "min_count = -1"), ('certificate = "', 'certificate = "AAAA')],
)  # fmt: skip
def test_an_edited_agreement_is_checked_again(agree, cli, old, new):
    agree(*STATS)
    Path("deal.toml").write_text(Path("deal.toml").read_text().replace(old, new))
    assert cli("joint", "check", "deal.toml", "--as", "north", "--offline").code == 2


def test_local_runs_real_processes(cli):
    Path("a.csv").write_text("id,x\n007,1\n7,2\n9,3\n")
    Path("b.csv").write_text("ID;y\n9;1\n007;2\n")
    result = cli(
        "joint", "local", "intersect", "a.csv", "b.csv", "--on", "id", "-o", "both.csv", "--json"
    )
    assert (result.json["count"], Path("both.csv").read_text()) == (2, "id\n007\n9\n")
    failed = cli("joint", "local", "intersect", "a.csv", "b.csv", "--on", "x", "-o", "none.csv")
    assert (failed.code, Path("none.csv").exists()) == (2, False)
    assert "b has no column 'x'" in failed.err


def test_frames_go_in_and_come_out_and_a_seed_repeats_a_rehearsal():
    frames = [pd.DataFrame({"x": range(start, start + 9)}) for start in (0, 10, 20)]
    first, second = (rehearse("pool", *frames, dealer=True, seed=1).table for _ in range(2))
    assert first.equals(second)
    assert rehearse("compare", table(x=[1]), table(x=[2])).facts["largest"] == {"x": ["party2"]}


def test_files_of_the_first_release_still_open(tmp_path):
    agreement = read_agreement(shutil.copy(SAMPLES / "tally.toml", tmp_path))
    identities = [read_identity(SAMPLES / f"{name}.key") for name in agreement.names]
    assert read_card(SAMPLES / "left.card") == identities[0].card == agreement.members[0].card
    assert task_of(agreement).epsilon == 0.5
    ballots = read_ballots(SAMPLES / "ballots.json")
    left, right = (ballots.unseal(agreement, identity, 2)[1] for identity in identities)
    assert (left ^ right).tolist() == [[1, 75]]


def test_the_terms_show_every_column_that_takes_part(agree):
    agree("pool", "--columns", "town", "--alias", "north:town=diagnosis")
    assert "north's column diagnosis is used as town" in str(
        joint_check("deal.toml", name="north", offline=True)
    )
    agree("itemsets", "--support", "1%", "--columns", "diagnosis", "--min-count", "0")
    terms = " ".join(str(joint_check("deal.toml", name="north", offline=True)).split())
    assert "`columns='diagnosis'` `min_count=0`" in terms


def test_categories_typed_as_one_text_are_not_read_letter_by_letter():
    assert Field.from_dict({"name": "vote", "categories": "yes,no"}).categories == ("yes", "no")
