"""The cipher, and totals by files."""

import json
import math
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reticent.core.errors import GuaranteeError, InputError
from reticent.joint.commands.sealed import joint_add, joint_decrypt, joint_encrypt, joint_keygen
from reticent.joint.paillier.cipher import PrivateKey
from reticent.joint.paillier.files import read_key
from tests.joint.joint_stage import rows_of, table

SAMPLES = Path(__file__).parent / "samples"
SMALL = PrivateKey(2**127 - 1, 2**107 - 1)


@settings(max_examples=30, derandomize=True)
@given(st.lists(st.lists(st.integers(0, 2**20), min_size=9, max_size=9), min_size=1, max_size=7))
def test_packed_ciphertexts_add_up(vectors):
    public = SMALL.public
    columns = zip(*(public.encrypt_all(vector, 23) for vector in vectors), strict=True)
    assert SMALL.decrypt_all(list(map(public.add, columns)), 23, 9) == np.sum(vectors, 0).tolist()


def test_the_papers_own_formulas_agree():
    n, order = SMALL.p * SMALL.q, math.lcm(SMALL.p - 1, SMALL.q - 1)
    assert SMALL.decrypt(pow(n + 1, n - 5, n * n) * pow(77, n, n * n) % n**2) == n - 5
    first, second = SMALL.public.encrypt(42), SMALL.public.encrypt(42)
    assert first != second
    assert (pow(first, order, n * n) - 1) // n * pow(order, -1, n) % n == 42


@pytest.fixture
def total(tmp_path, monkeypatch):
    key = read_key(SAMPLES / "office.paillier.key").key
    monkeypatch.setattr(PrivateKey, "generate", lambda: key)

    def find(task, parts, **options):
        made = joint_keygen(task, name="k", parties="a,b", folder=tmp_path, **options).facts
        sealed = [
            joint_encrypt(made["request"], name=name, data=part)
            for name, part in zip("ab", parts, strict=True)
        ]
        return joint_decrypt(joint_add(made["request"], *sealed), key=made["key"])

    return find


def test_itemset_counts(total):
    parts = [[["x", "y"], ["x"], ["other"]], [["x", "y", "z"], ["y"]]]
    found = total("itemsets", parts, items=["x", "y", "z"], support="40%")
    assert rows_of(found) == [("{x}", "3"), ("{y}", "3"), ("{x|y}", "2")]


def test_regression(total):
    rng = np.random.default_rng(0)
    x = np.c_[rng.normal(size=(60, 2)).round(3) * [1, 1e6], rng.integers(0, 2, 60)]
    y = (x @ [2, 3e-6, -4] + 5 + rng.normal(size=60)).round(4)
    kind = np.array(["p", "q"])[x[:, 2].astype(int)]
    halves = slice(0, 25), slice(25, 60)
    parts = [table(a=x[h, 0], b=x[h, 1].round(), kind=kind[h], y=y[h]) for h in halves]
    bounds = ["y=-99:99.0000", "a=-9:9.000", "b=-9000000:9000000"]
    facts = total("regress", parts, target="y", bounds=bounds, categories="kind=p,q").facts
    expected = np.linalg.lstsq(np.c_[np.ones(60), x], y)[0]
    assert [facts["intercept"], *facts["coefficients"].values()] == pytest.approx(expected)


def test_sums_on_the_command_line_and_what_is_refused(cli, tmp_path):
    asked = "joint keygen sum --as k --bounds pay=-50:50.0 --parties"
    assert "gives one party's figures away" in cli(*asked.split(), "k,a").err
    assert cli(*asked.split(), "a,b").code == 0
    for name, cells in (("a", "-1.5\n20\n"), ("b", "4.5\nNA\n7\n")):
        (tmp_path / f"{name}.csv").write_text("Pay\n" + cells)
        cli(*f"joint encrypt k.request.json --as {name} --data {name}.csv -o {name}.enc".split())
    assert "b 0 times" in cli("joint", "decrypt", "a.enc", "--key", "k.paillier.key").err
    adding = "joint", "add", "k.request.json", "a.enc", "b.enc"
    assert "a 2 times" in cli(*adding, "a.enc", "-o", "t").err
    cli(*adding, "-o", "t")
    (row,) = cli("joint", "decrypt", "t", "--key", "k.paillier.key", "--json").json["rows"]
    assert (row["count"], row["sum"], row["mean"]) == ("4", "30.0", "7.5")
    with pytest.raises(InputError, match="another request"):
        joint_decrypt(tmp_path / "t", key=SAMPLES / "office.paillier.key")


def test_stored_files_still_open_and_damage_shows(tmp_path):
    key, path = SAMPLES / "office.paillier.key", tmp_path / "total"
    assert rows_of(joint_decrypt(SAMPLES / "total.sealed", key=key)) == [("x", "", "3", "12", "4")]
    with pytest.raises(GuaranteeError, match="a 0 times"):
        joint_add(SAMPLES / "office.request.json")
    content = json.loads(shutil.copy(SAMPLES / "total.sealed", path).read_text())
    path.write_text(json.dumps({**content, "ciphertexts": [content["ciphertexts"][0][:-1]]}))
    with pytest.raises(InputError, match="damaged"):
        joint_decrypt(path, key=key)


def test_a_party_sees_the_columns_and_a_strangers_file_is_not_added(total, tmp_path):
    parts = [table(pay=[1]), table(pay=[2])]
    total("sum", parts, bounds="pay=0:9")
    request = tmp_path / "k.request.json"
    sealed = [joint_encrypt(request, name=name, data=parts[0]) for name in "aba"]
    assert "pay 0 to 9" in " ".join(str(sealed[0]).split())
    for parties in ([], ["c"]):
        sealed[2].data = replace(sealed[2].data, parties=parties)
        with pytest.raises(InputError, match="none of the request's parties"):
            joint_add(request, *sealed)
